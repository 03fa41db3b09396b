-- Why a step of a chain took its time: a handler paused the thread, it waited behind another, or a handler woke it.
local handlers = require "lutra.models.kernel.handlers"
local overlaps = require "lutra.models.common.overlaps"
local queues = require "lutra.analyses.why.queues"

---A wait is cut where a handler has the CPU. Each other part names the thread that had the CPU for the longest.
---@param trace lutra.Trace
---@param steps lutra.Table
---@param states lutra.Table # the whole states of those
---@return lutra.Table
local function runnable(trace, steps, states)
  local ranges = queues.with_holders(trace, queues.of(trace, states))
  local in_handlers = ranges:where("handler"):select("ts", "dur", "state_id")
  local parts = overlaps.cut_by(steps, in_handlers, "state_id"):with "part = row()"
  local causes = parts:select("ts", "dur", "state_id", "part"):intersect(ranges, "state_id")
  return parts
    :join(queues.main_causes(causes, "part"), "part")
    :join(states:select("state_id", "prio"), "state_id")
    :with {
      "cause = if total < dur then 'most of all ' .. cause else cause end",
      "prio = if other_tid > 0 then prio end",
    }
end

---@param trace lutra.Trace
---@param steps lutra.Table
---@param states lutra.Table # the whole states of those
---@return lutra.Table
local function asleep(trace, steps, states)
  local woken = states:select("ts = woken_at", "tid", "event = woken_with")
  local wakers = states:select("state_id"):beside(handlers.waking(trace, woken))
  return steps:join(wakers, "state_id"):with "cause = 'woken by ' .. handler"
end

---@param trace lutra.Trace
---@param steps lutra.Table # ts, dur, tid, state, cpu, and `state_id`: the state's number in order of time
---@return lutra.Table # cut further and in no order, with cause, handler, other_tid, prio and other_prio
return function(trace, steps)
  local numbered = trace.states:by_time():with "state_id = row()"
  local states = queues.with_neighbours(numbered:semi_join(steps, "tid"))
  local waits = steps:where "state == 'runnable'"
  local sleeps = steps:where "state ~= 'running' and state ~= 'runnable'"
  return handlers.interrupting(trace, steps:where "state == 'running'"):concat(
    runnable(trace, waits, states:semi_join(waits, "state_id")),
    asleep(trace, sleeps, states:semi_join(sleeps, "state_id"))
  )
end
