-- A sched slice is a thread's time on a CPU, from the switch that brings it in to that CPU's next switch.
local sched = {}

---A slice's end is known only if the next switch takes the same thread out, with no loss between.
---@param trace lutra.Trace
---@param switches lutra.Table # in order of time, with `cpu_losses`
---@return lutra.Table # with the `dur` and `end_state` of the slice that each starts, or a null `dur`
---@return lutra.Table # ts, dur, cpu: the holes, in which switches are missing
function sched.with_ends(trace, switches)
  local rows = switches:over({ "cpu", "cpu_losses" }, {
    dur = "next(ts) - ts",
    leaving = "next(prev_tid)",
    end_state = "next(prev_state)",
  })
  local mismatched = rows:where "next_tid and leaving and leaving ~= next_tid"
  trace:report {
    kind = "mismatched_switch",
    message = "slices left out because the CPU's next switch names another thread",
    rows = mismatched,
  }
  local ended = rows:with("dur = if leaving and leaving == next_tid then dur end"):drop "leaving"
  return ended, mismatched:select("ts", "dur", "cpu"):drop "raw"
end

---@param switches lutra.Table # from `with_ends`
---@return lutra.Table # ts, dur, cpu, tid, end_state
function sched.slices(switches)
  return switches:where("dur"):select("ts", "dur", "cpu", "tid = next_tid", "end_state")
end

return sched
