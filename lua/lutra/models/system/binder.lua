-- The methods of binder calls, for the model `system`.
local losses = require "lutra.models.kernel.losses"
local lutra = require "lutra"

local binder = {}

local METHODS = lutra.editable("models/system/binder_methods", { list = "pattern" })

---@param name string # of a slice
---@return boolean
local function is_method(name)
  for _, pattern in ipairs(METHODS) do
    if name:find(pattern) then
      return true
    end
  end
  return false
end

---@type fun(trace: lutra.Trace): lutra.Table
local method_begins = lutra.cached(function(trace)
  local unfinished = trace:optional("marks", "ts", "tid", "name", "kind"):where "kind ~= 'instant'"
  return trace
    :optional("slices", "ts", "tid", "name", "async")
    :concat(unfinished)
    :map("name", "is_method:bool", is_method)
    :where("is_method and not async")
    :by_time()
end)

---A call's method is the first such slice to begin on the server, between the receipt and its next receipt or reply.
---@param trace lutra.Trace
---@param given lutra.Given
---@param calls lutra.Table
---@return lutra.Table # for each, its `method`
function binder.methods(trace, given, calls)
  if calls:value "count(received)" == 0 then
    return calls:select "method = tostring(nil)"
  end
  local turns = losses
    .count(given.binder_events:where "phase ~= 'call'", given.losses)
    :select("ts", "tid", "losses", "id", "received = if phase == 'receive' then ts end")
  local methods = losses
    .count(method_begins(trace), given.losses)
    :asof(turns, { "tid", "losses" }, { ties = "capture" })
    :group({ "id", "received" }, "method = first(name)")
  return calls:select("id", "received"):join(methods, { "id", "received" })
end

return binder
