-- What a thread's time went to: where it ran, whom it waited behind, and what it slept for.
local cpus = require "lutra.analyses.cpus"
local handlers = require "lutra.models.kernel.handlers"
local kernel = require "lutra.models.kernel.threads"
local overlaps = require "lutra.models.common.overlaps"
local queues = require "lutra.analyses.why.queues"
local slices = require "lutra.analyses.slices"

local causes = {}

---@param trace lutra.Trace
---@param rows lutra.Table
---@param tid string # a column
---@return lutra.Table # with `who`: that thread's name and id
local function with_who(trace, rows, tid)
  return rows:beside(kernel.labels(trace, rows:select("tid = " .. tid)):select "who = label")
end

---@param trace lutra.Trace
---@param runs lutra.Table
---@return lutra.Table
local function running(trace, runs)
  local ranges = overlaps.cut_by(
    runs:select("ts", "dur", "tid", "state_id", "state", "cpu"),
    cpus.frequencies(trace),
    "cpu"
  )
  return handlers.interrupting(trace, ranges):select(
    "ts",
    "dur",
    "tid",
    "state_id",
    "state",
    "cause = cause or 'on CPU ' .. cpu",
    "handler",
    "handler_run",
    "cpu",
    "frequency"
  )
end

---@param trace lutra.Trace
---@param waits lutra.Table # whole states
---@param spans lutra.Table
---@return lutra.Table
local function runnable(trace, waits, spans)
  local ranges = queues.with_holders(trace, queues.of(trace, waits):intersect(spans, "tid"))
  return ranges
    :join(waits:select("state_id", "prio"):semi_join(ranges, "state_id"), "state_id")
    :select {
      "ts",
      "dur",
      "tid",
      "state_id",
      "state = 'runnable'",
      "cause",
      "handler",
      "handler_run",
      "prio = if other_tid > 0 then prio end",
      "other_prio",
      "other_tid",
      "cpu",
      "moved_to",
    }
end

---@param trace lutra.Trace
---@return lutra.Table # ts, dur, tid, and in words what the thread is `waiting_for`
local function calls_and_locks(trace)
  local calls = trace:optional("binder", "ts", "dur", "client", "server", "code", "method")
  local locks = trace:optional("locks", "ts", "dur", "tid", "owner", "owner_name", "lock")
  local in_calls = with_who(trace, calls:where "dur", "server"):with {
    "to_server = if who then ' to ' .. who else '' end",
    "with_method = if method then ', ' .. method elseif code then ', code ' .. code else '' end",
    "waiting_for = 'binder call' .. to_server .. with_method",
  }
  local on_locks = with_who(trace, locks, "owner"):with {
    "holder = who or owner_name",
    "waiting_for = if holder then lock .. ' held by ' .. holder else lock end",
  }
  return in_calls
    :select("ts", "dur", "tid = client", "waiting_for")
    :concat(on_locks:select("ts", "dur", "tid", "waiting_for"))
end

-- A sleep is told by its waker, unless it is a wait for IO or in the kernel, whose function says more.
local SLEEP_CAUSE = {
  "waker_name = if other_tid > 0 then who elseif is_woken then handler or 'an interrupt' end",
  "woken = 'woken by ' .. waker_name",
  "place = 'in ' .. blocked_function",
  "in_io = if io_wait == 1 and place then 'IO wait ' .. place elseif io_wait == 1 then 'IO wait' end",
  "in_kernel = if state == 'blocked' then place end",
  "cause = in_io or in_kernel or woken or place",
  "other_tid = if cause == woken then other_tid end",
}

---@param trace lutra.Trace
---@param sleeps lutra.Table
---@return lutra.Table
local function asleep(trace, sleeps)
  sleeps = sleeps:beside(
    handlers.waking(trace, sleeps:select("ts = woken_at", "tid", "event = woken_with"))
  )
  return with_who(trace, slices.cut_by(sleeps, calls_and_locks(trace)), "other_tid")
    :with(SLEEP_CAUSE)
    :select(
      "ts",
      "dur",
      "tid",
      "state_id",
      "state",
      "cause",
      "handler",
      "other_tid",
      "io_wait",
      "blocked_function",
      "waiting_for"
    )
end

local UNTRACED_CAUSE = [[cause =
  if ts < first then 'before its first event'
  elseif ts >= last then 'after its last event'
  elseif first then 'events are missing' end]]

---@param states lutra.Table # the threads' own, even those whose end is not known
---@param spans lutra.Table
---@return lutra.Table
local function not_traced(states, spans)
  return spans
    :subtract(states, "tid")
    :join(states:group("tid", { "first = min(ts)", "last = max(ts)" }), "tid")
    :select("ts", "dur", "tid", "state = 'not traced'", UNTRACED_CAUSE)
end

---@param trace lutra.Trace
---@param spans lutra.Table # ts, dur, tid: times of threads, which do not overlap
---@return lutra.Table # ranges that add up to them: ts, dur, tid, state, cause, `state_id`, which numbers the states,
---other_tid, cpu, moved_to, frequency, io_wait, blocked_function, waiting_for, handler, handler_run,
---prio and other_prio
function causes.of(trace, spans)
  local states = queues
    .with_neighbours(trace.states:semi_join(spans, "tid"))
    :ensure("waker", "io_wait", "blocked_function")
    :with("state_id = row()")
    :over("tid", {
      "other_tid = next(waker)",
      "is_woken = woken_with ~= nil or other_tid ~= nil",
    })
    :map("state", "state:text", kernel.doing)
  local own = states:drop("prio"):intersect(spans, "tid")
  return running(trace, own:where "state == 'running'"):concat(
    runnable(trace, states:where "state == 'runnable' and dur", spans),
    asleep(trace, own:where "state == 'sleeping' or state == 'blocked'"),
    not_traced(states, spans)
  )
end

return causes
