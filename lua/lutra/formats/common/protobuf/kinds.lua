-- The kinds of kernel event that are protobuf messages.
local field_map = require "lutra.formats.common.field_map"
local lutra = require "lutra"
local schemas = require "lutra.formats.common.protobuf.schemas"

local kinds = {}

---@param schema lutra.Schema
---@param events fun(): lutra.Table
---@return lutra.EventKind
function kinds.with_schema(schema, events)
  local kind = { id = schema.id, name = schema.name, events = events }
  local group = field_map.group_of(schema.name)
  local fields ---@type lutra.EventField[]?
  -- A search for the fields in use reads every event. The most frequent kinds are spared that.
  if field_map.frequent[schema.name] then
    fields = schema
  elseif schema.name == "print" then
    kind.declared = schema
  end
  function kind.fields()
    fields = fields or schemas.fields_in_use(schema, events())
    return fields
  end
  function kind.read(rows, columns)
    return schemas.read(schema, rows, columns, group ~= nil) -- the models take signed numbers
  end
  return kind
end

---Such an event is called by its number, and its payload is its bytes in hex.
---@param id integer
---@param events fun(): lutra.Table
---@return lutra.EventKind
function kinds.unknown(id, events)
  local kind = kinds.with_schema({ id = id, name = tostring(id), by_name = {} }, events)
  function kind.payloads(rows)
    local bodies = rows:match("raw", lutra.protobuf { { "body", "bytes", id } })
    return lutra.template("{body|hexdump}"):each(bodies, "payload")
  end
  return kind
end

return kinds
