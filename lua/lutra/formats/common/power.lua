-- The kernel tells that a CPU leaves idle by a state of -1, which it records as an unsigned number of 32 bits.

---@param events lutra.Table # ts, cpu, name, value: each `cpu_frequency` and `cpu_idle`, as recorded
---@return lutra.Table # the same, as the kernel's model takes them
return function(events)
  return events
    :with("leaves_idle = name == 'cpu_idle' and value == 0xffffffff")
    :select("ts", "cpu", "name", "value = leaves_idle and -1 or value")
end
