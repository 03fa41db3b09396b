-- The time that interrupt handlers took from each thread. `interrupts` and `threads` both need it.
local interrupts = require "lutra.analyses.interrupts"

---@param trace lutra.Trace # with `sched`
---@param window lutra.Window
---@return lutra.Table # each `tid` that was interrupted, with its time in `handlers`; 0 stands for idle CPUs
return function(trace, window)
  return interrupts
    .times(trace, window)
    :select("ts", "dur", "cpu")
    :intersect(trace.sched:select("ts", "dur", "cpu", "tid"), "cpu")
    :group("tid", "handlers = sum(dur)")
end
