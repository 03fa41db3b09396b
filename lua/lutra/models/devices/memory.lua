-- A device's memory: what is allocated and reserved over time, and which operator changed it.
local context = require "lutra.models.devices.context"

local memory = {}

---@param trace lutra.Trace
---@param samples lutra.Table # `device_memory`, as the format gives it
---@return lutra.Table # with the `operator` that was running on the allocating thread, if the format names none
function memory.with_operators(trace, samples)
  return samples
    :with({ "allocated = bytes(allocated)", "reserved = bytes(reserved)" })
    :defer("operator", function(rows)
      local instants = rows:select("ts", "track", "device"):drop "raw"
      return context
        .around(instants, trace.host_work, "operator")
        :beside(rows:select "operator")
        :select "operator = operator or found"
    end)
end

---@param samples lutra.Table # `device_memory`
---@return lutra.Table # ts, name, value, unit: two series for each device, such as "device 0 allocated"
function memory.counters(samples)
  local function series(column)
    return samples:where(column):select(
      "ts",
      ("name = 'device ' .. device .. ' %s'"):format(column),
      ("value = number(%s)"):format(column),
      "unit = 'bytes'"
    )
  end
  if #samples == 0 then
    return samples:select("ts"):ensure("name", "value", "unit")
  end
  return series("allocated"):concat(series "reserved")
end

return memory
