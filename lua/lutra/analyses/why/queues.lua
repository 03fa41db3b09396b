-- On which CPU a runnable thread waited, and who had that CPU.
local overlaps = require "lutra.models.common.overlaps"

local queues = {}

---`sched_waking` comes before the kernel chooses a CPU, and names only the one that the thread last ran on.
---@param trace lutra.Trace
---@return lutra.Table # ts, tid, cpu: from then on the thread is in that CPU's queue
local function placements(trace)
  local woken = trace
    :optional("wakeups", "ts", "tid", "event", "target_cpu")
    :where("target_cpu and not ends(event, 'sched_waking')")
  local moved = trace:optional("migrations", "ts", "tid", "to_cpu")
  return woken
    :select("ts", "tid", "cpu = target_cpu")
    :concat(moved:select("ts", "tid", "cpu = to_cpu"))
end

---@param starts lutra.Table # ts, tid, state_id, stop, next_cpu, and `cpu` if it is known
---@return lutra.Table # each with the `dur` until the next, its `cpu`, and `moved_to`
local function as_ranges(starts)
  return starts
    :sort("state_id", "ts")
    :over("state_id", { "dur = (next(ts) or stop) - ts", "cpu = cpu or next(cpu) or next_cpu" })
    :with "moved_to = if next_cpu ~= cpu then next_cpu end"
end

---@param trace lutra.Trace
---@return lutra.Table # ts, dur, cpu, and `other_tid`: the tid that has the CPU
local function holders(trace)
  return trace
    :optional("sched", "ts", "dur", "cpu", "tid")
    :select("ts", "dur", "cpu", "other_tid = tid")
end

---A CPU does not go idle while a thread is in its queue, so a move that no event tells of is over by then.
---@param trace lutra.Trace
---@param ranges lutra.Table
---@return lutra.Table # the starts of more ranges
local function unrecorded_moves(trace, ranges)
  local idle = holders(trace):where("other_tid == 0"):select("ts", "dur", "cpu", "idle_since = ts")
  return ranges
    :where("moved_to and ts + dur == stop")
    :with("queued_since = ts")
    :intersect(idle, "cpu")
    :where("idle_since > queued_since")
    :distinct("state_id")
    :select("ts", "tid", "state_id", "stop", "next_cpu", "cpu = next_cpu")
end

---A preempted thread stays on the CPU that it had. Where nothing says more, a wait is on the CPU that it ends on.
---@param trace lutra.Trace
---@param waits lutra.Table # whole states: ts, dur, tid, `state_id`, and `prev_cpu` and `next_cpu` of the runs around
---@return lutra.Table # their ranges: ts, dur, tid, state_id, cpu, and `moved_to` if the wait ends on another
function queues.of(trace, waits)
  local own = waits:select("ts", "tid", "state_id", "stop = ts + dur", "next_cpu")
  local placed = placements(trace):asof(own, "tid"):where "ts <= stop"
  local ranges = as_ranges(own:beside(waits:select "cpu = prev_cpu"):concat(placed))
  return as_ranges(ranges:concat(unrecorded_moves(trace, ranges))):select(
    "ts",
    "dur",
    "tid",
    "state_id",
    "cpu",
    "moved_to"
  )
end

---@param trace lutra.Trace
---@param ranges lutra.Table # with ts, dur and cpu
---@return lutra.Table # cut further, with `other_tid`: the tid that had the CPU, or null where that is unknown
function queues.with_holders(trace, ranges)
  return overlaps.cut_by(ranges, holders(trace), "cpu")
end

return queues
