-- The kinds of kernel event in an .htrace.
local addresses = require "lutra.formats.common.ring_buffer.addresses"
local lutra = require "lutra"
local messages = require "lutra.formats.htrace.messages"
local numbered = require "lutra.formats.common.protobuf.kinds"
local schemas = require "lutra.formats.common.protobuf.schemas"

local LISTED = lutra.editable("formats/htrace/events", schemas.LIST)

local SYMBOL = lutra.protobuf { { "address", "uint", "5.1" }, { "symbol", "bytes", "5.2" } }

local symbols_of = lutra.cached(function(trace)
  local listed = messages.of(trace, "kernel"):select("data"):explode("data", SYMBOL)
  return addresses.ordered(listed:where "address and symbol")
end)

---A newer recorder names the function in which a thread is blocked. An older one gives only its address.
---@param trace lutra.Trace
---@param kind lutra.EventKind
---@param schema lutra.Schema
---@param rows lutra.Table # with `caller_address`
---@return lutra.Table # with `caller`
local function with_functions(trace, kind, schema, rows)
  local found = addresses.with_functions(symbols_of(trace), rows, "caller_address", "function_name")
  if schema.by_name.caller_str then
    found = kind.read(found, { stated = "caller_str" })
  end
  local callers = found
    :ensure("stated")
    :select "caller = if #stated > 0 then stated elseif caller_address ~= 0 then function_name end"
  return rows:beside(callers)
end

---@param trace lutra.Trace
---@param schema lutra.Schema
---@param events fun(): lutra.Table
---@return lutra.EventKind
local function listed_kind(trace, schema, events)
  local kind = numbered.with_schema(schema, events)
  -- The recorder leaves out zeros, so a field that no event has is in use all the same.
  function kind.fields()
    return schema
  end
  function kind.with_functions(rows)
    return with_functions(trace, kind, schema, rows)
  end
  return kind
end

---@param trace lutra.Trace
---@param all lutra.Table # the kernel's events
---@return lutra.EventKind[]
return function(trace, all)
  local kinds = {}
  for index, id in all:group("kind"):sort("kind"):rows() do
    local function events()
      return all:where("kind == $id", { id = id }):select("ts", "cpu", "tid", "kind", "flags")
    end
    local schema = schemas.listed(LISTED, id)
    if schema then
      kinds[index] = listed_kind(trace, schema, events)
    else
      kinds[index] = numbered.unknown(id, events)
    end
  end
  return kinds
end
