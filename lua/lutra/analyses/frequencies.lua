-- How fast each CPU ran, and when.

---@param trace lutra.Trace
---@return lutra.Table # ts, dur, cpu, and its `frequency` in kHz
return function(trace)
  return trace
    :optional("counters", "ts", "dur", "name", "cpu", "value")
    :where("name == 'cpu_frequency' and cpu")
    :select("ts", "dur", "cpu", "frequency = round(value)")
end
