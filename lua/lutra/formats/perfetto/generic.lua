-- An older recorder writes the name of an event that it does not know, and those of its fields, into each
-- such event.
local field_map = require "lutra.formats.common.field_map"
local lutra = require "lutra"

local generic = {}

local GENERIC = 327 -- the number of all those events
local FIRST_GENERIC = -3 -- each name gets a number from here down
local MOST_FIELDS = 60

local BODY = lutra.protobuf { { "body", "which_bytes" } }
local GENERIC_NAME = lutra.protobuf { { "generic_name", "bytes", GENERIC .. ".1" } }

local GENERIC_FIELD = lutra.protobuf {
  { "field", "bytes", "2.1" },
  { "text", "bytes", "2.3" },
  { "signed", "int", "2.4" },
  { "unsigned", "uint", "2.5" },
  { "bits", "int", "2.5" },
}

---@param plain lutra.Table # events
---@return lutra.Table # in which each such name has a `kind` of its own
---@return table<integer, string> # those names
function generic.numbered(plain)
  local is_generic = "kind == " .. GENERIC
  local rows, names = plain:where(is_generic):select "kind", {}
  if #rows == 0 then
    return plain, names
  end
  local numbered = rows:match("raw", GENERIC_NAME):per("generic_name", function(distinct)
    for row, name in distinct:rows() do
      names[FIRST_GENERIC + 1 - row] = name or "generic"
    end
    return distinct:select({ "own_kind = $first + 1 - row()" }, { first = FIRST_GENERIC })
  end)
  return plain
    :beside(numbered:select "own_kind", is_generic)
    :with("kind = own_kind or kind")
    :drop "own_kind",
    names
end

---@param rows lutra.Table # generic events
---@return lutra.Table # `place`, the event's row, and GENERIC_FIELD's columns
local function generic_fields(rows)
  return (rows:select("place = row()"):match("raw", BODY):explode("body", GENERIC_FIELD))
end

---@param rows lutra.Table # generic events
---@param columns table<string, string> # for each column to add, the field
---@return lutra.Table
local function with_fields(rows, columns)
  local fields, places = generic_fields(rows), rows:select "place = row()"
  for column, field in pairs(columns) do
    local own = fields:where("field == $field", { field = field })
    local value = "last(signed or bits)"
    if own:value "count(text)" > 0 then
      value = "last(text)"
    end
    local values = own:group("place", { [column] = value })
    rows = rows:beside(places:join(values, "place"):drop "place")
  end
  return rows
end

---@param rows lutra.Table # generic events
---@return lutra.Table # `payload`: each one's own fields, as name=value
local function payloads_of(rows)
  local texts = generic_fields(rows)
    :with("value = text or tostring(signed) or tostring(unsigned) or ''")
    :group("place", "payload = concat(field .. '=' .. value, ' ')")
  return rows:select("place = row()"):join(texts, "place"):select "payload = payload or ''"
end

---@param id integer
---@param name string
---@param events fun(): lutra.Table
---@return lutra.EventKind
function generic.kind(id, name, events)
  local kind = { id = id, name = name, events = events, read = with_fields }
  function kind.fields()
    local fields = generic_fields(events()):where "field"
    return fields:group("name = field", "is_text = count(text) > 0"):head(MOST_FIELDS):records()
  end
  if not field_map.group_of(name) then
    kind.payloads = payloads_of
  end
  return kind
end

return generic
