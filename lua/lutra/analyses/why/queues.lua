-- On which CPU a runnable thread waited, and who had that CPU.
local handlers = require "lutra.models.kernel.handlers"
local kernel = require "lutra.models.kernel.threads"
local overlaps = require "lutra.models.common.overlaps"

local queues = {}

---`sched_waking` comes before the kernel chooses a CPU, and names only the one that the thread last ran on.
---@param trace lutra.Trace
---@param threads lutra.Table # with `tid`
---@return lutra.Table # ts, tid, cpu: from then on one of those threads is in that CPU's queue
local function placements(trace, threads)
  local woken = trace
    :optional("wakeups", "ts", "tid", "event", "target_cpu")
    :semi_join(threads, "tid")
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

---@param states lutra.Table # all those of some threads
---@return lutra.Table # with `prev_cpu` and `next_cpu` for `queues.of`; and of the wake-up that ends each, its time
---`woken_at`, and its event `woken_with`
function queues.with_neighbours(states)
  return states:ensure("cpu", "wake_event", "prio"):over("tid", {
    "prev_cpu = if not wake_event then prev(cpu) end",
    "next_cpu = next(cpu)",
    "woken_at = next(ts)",
    "woken_with = next(wake_event)",
  })
end

---A preempted thread stays on the CPU that it had. Where nothing says more, a wait is on the CPU that it ends on.
---@param trace lutra.Trace
---@param waits lutra.Table # whole states: ts, dur, tid, `state_id`, and `prev_cpu` and `next_cpu` of the runs around
---@return lutra.Table # their ranges: ts, dur, tid, state_id, cpu, and `moved_to` if the wait ends on another
function queues.of(trace, waits)
  local own = waits:select("ts", "tid", "state_id", "stop = ts + dur", "next_cpu")
  local placed = placements(trace, own):asof(own, "tid"):where "ts <= stop"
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
---@return lutra.Table # cut further, with the `cause` of the wait. That is a `handler`, or else the thread `other_tid`
---of priority `other_prio`, or null where it is unknown
function queues.with_holders(trace, ranges)
  local switches = trace:optional("switches", "ts", "cpu", "next_prio")
  local held = overlaps.cut_by(ranges, holders(trace), "cpu"):asof(switches, "cpu")
  local rows = handlers.cut(trace, held)
  return rows
    :beside(kernel.labels(trace, rows:select "tid = other_tid"))
    :with({
      "other_tid = if not handler then other_tid end",
      "other_prio = if other_tid > 0 then next_prio end",
      [[cause =
        if handler then 'behind ' .. handler
        elseif other_tid == 0 then 'for an idle CPU to start it'
        elseif other_tid then 'behind ' .. label end]],
    })
    :drop("label", "next_prio")
end

---@param ranges lutra.Table # from `with_holders`
---@param key string # which is equal in the ranges of one wait
---@return lutra.Table # for each key, the cause that took the most time: cause, handler, other_tid, other_prio, `total`
function queues.main_causes(ranges, key)
  return ranges
    :group({ key, "cause", "handler", "other_tid", "other_prio" }, "total = sum(dur)")
    :sort("-total")
    :distinct(key)
end

return queues
