-- What a thread's time went to: where it ran, whom it waited behind, and what it slept for.
local frequencies = require "lutra.analyses.frequencies"
local overlaps = require "lutra.models.common.overlaps"
local queues = require "lutra.analyses.why.queues"
local slices = require "lutra.analyses.slices"
local threads = require "lutra.models.kernel.threads"

local causes = {}

---@param trace lutra.Trace
---@param rows lutra.Table
---@param tid string # a column
---@return lutra.Table # with `who`: that thread's name and id
local function with_who(trace, rows, tid)
  return rows:beside(threads.labels(trace, rows:select("tid = " .. tid)):select "who = label")
end

---@param trace lutra.Trace
---@param runs lutra.Table
---@return lutra.Table
local function running(trace, runs)
  return overlaps
    .cut_by(runs, frequencies(trace), "cpu")
    :select("dur", "stay", "state", "cause = 'on CPU ' .. cpu", "cpu", "frequency")
end

---@param trace lutra.Trace
---@param waits lutra.Table # whole states
---@param spans lutra.Table
---@return lutra.Table
local function runnable(trace, waits, spans)
  local pieces = queues.with_holders(trace, queues.of(trace, waits):intersect(spans, "tid"))
  return with_who(trace, pieces, "other"):select {
    "dur",
    "stay",
    "state = 'runnable'",
    "cause = other == 0 and 'for an idle CPU to start it' or 'behind ' .. who",
    "other",
    "cpu",
    "moved_to",
  }
end

---@param trace lutra.Trace
---@return lutra.Table # ts, dur, tid, and in words what the thread is `waiting_for`
local function calls_and_locks(trace)
  local calls = trace:optional("binder", "ts", "dur", "client", "server", "code")
  local locks = trace:optional("locks", "ts", "dur", "tid", "owner", "owner_name", "lock")
  local call = "waiting_for = 'binder call' .. (' to ' .. who or '') .. (', code ' .. code or '')"
  local lock = "waiting_for = lock .. (' held by ' .. (who or owner_name) or '')"
  return with_who(trace, calls, "server")
    :select("ts", "dur", "tid = client", call)
    :concat(with_who(trace, locks, "owner"):select("ts", "dur", "tid", lock))
end

-- A sleep is told by its waker, unless it is a wait for IO or in the kernel, whose function says more.
local SLEEP_CAUSE = {
  "woken = (other or 0) > 0 and 'woken by ' .. who or is_woken and 'woken by an interrupt'",
  "place = 'in ' .. blocked_function",
  "in_io = io_wait == 1 and 'IO wait' .. (' ' .. place or '')",
  "in_kernel = state == 'blocked' and place",
  "cause = in_io or in_kernel or woken or place",
  "other = cause == woken and other",
}

---@param trace lutra.Trace
---@param sleeps lutra.Table
---@return lutra.Table
local function asleep(trace, sleeps)
  return with_who(trace, slices.cut_by(sleeps, calls_and_locks(trace)), "other")
    :with(SLEEP_CAUSE)
    :select("dur", "stay", "state", "cause", "other", "io_wait", "blocked_function", "waiting_for")
end

---@param states lutra.Table # the threads' own, even those whose end is not known
---@param spans lutra.Table
---@return lutra.Table
local function not_traced(states, spans)
  return spans
    :subtract(states, "tid")
    :join(states:group("tid", { "first = min(ts)", "last = max(ts)" }), "tid")
    :with({
      "before = ts < first and 'before its first event'",
      "after = ts >= last and 'after its last event'",
    })
    :select(
      "dur",
      "state = 'not traced'",
      "cause = before or after or first and 'events are missing'"
    )
end

---@param trace lutra.Trace
---@param spans lutra.Table # ts, dur, tid: stretches of threads that do not overlap
---@return lutra.Table # pieces that add up to them: dur, state, cause, `stay`, which numbers the threads' states,
---`other`, a tid, and cpu, moved_to, frequency, io_wait, blocked_function and waiting_for
function causes.of(trace, spans)
  local states = trace.states
    :join(spans:group("tid"):with "is_own = true", "tid")
    :where("is_own")
    :ensure("cpu", "waker", "wake_event", "io_wait", "blocked_function")
    :with("stay = row()")
    :over("tid", {
      "prev_cpu = not wake_event and prev(cpu)",
      "next_cpu = next(cpu)",
      "other = next(waker)",
      "is_woken = next(wake_event) ~= nil or other ~= nil",
    })
    :map("state", "state:text", threads.doing)
  local own = states:intersect(spans, "tid")
  return running(trace, own:where "state == 'running'"):concat(
    runnable(trace, states:where "state == 'runnable' and dur", spans),
    asleep(trace, own:where "state == 'sleeping' or state == 'blocked'"),
    not_traced(states, spans)
  )
end

return causes
