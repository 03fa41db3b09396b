-- How fast each CPU ran, and when.
local optional = require "lutra.models.common.optional"

---@param trace lutra.Trace
---@return lutra.Table # ts, dur, cpu, and its `frequency` in kHz
return function(trace)
  return optional(trace, "counters", "ts", "dur", "name", "cpu", "value")
    :where("name == 'cpu_frequency' and cpu")
    :select("ts", "dur", "cpu", "frequency = round(value)")
end
