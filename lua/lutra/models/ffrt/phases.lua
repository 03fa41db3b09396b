-- What each moment of a task's life went to.
local coverage = require "lutra.models.common.coverage"
local overlaps = require "lutra.models.common.overlaps"

local phases = {}

-- `on_worker` is time in a run for which the worker's state is not known.
phases.NAMES =
  { "dependency", "queued", "ready", "on_cpu", "off_cpu", "on_worker", "blocked", "delayed" }

-- The steps that may end the phase that a step starts. After any other, a marker is missing.
local FOLLOWERS = {
  submit = { ready = true, start = true },
  ready = { ready = true, start = true },
  block = { ready = true, start = true },
  woken = { ready = true, start = true },
  start = { block = true, woken = true, done = true },
}

local STARTED_BY = { ready = "ready", woken = "ready", block = "blocked", start = "on_worker" }

---@param step string
---@param following? string
---@param queue? integer
---@param reason? string
---@return string?
local function phase_between(step, following, queue, reason)
  if not (FOLLOWERS[step] or {})[following] then
    return nil
  elseif step ~= "submit" then
    return STARTED_BY[step]
  elseif queue and not reason then
    return "queued"
  elseif reason or following == "ready" then
    return "dependency"
  end
  return "ready"
end

---A waker may mark a task ready before the task has left its worker. It is then ready from its block on.
---@param steps lutra.Table
---@return lutra.Table # those that change a task's state, with the `reason` and `waker` of the wait that each starts
local function changes_of(steps)
  local runs = steps
    :where("task")
    :with("move = if step in {'start', 'block', 'done'} then step end")
    :over("task", { "run = count(step == 'start')", "last_move = last(move)" })
    :with("is_early = step == 'ready' and last_move == 'start'")
    :over({ "task", "run" }, {
      "reason = whole(last(reason))",
      "waker = whole(first(step == 'wake' and tid)) or whole(first(step == 'ready' and tid))",
      "is_woken = count(is_early) > 0",
    })
  return runs
    :where("state and not is_early")
    :with "step = if step == 'block' and is_woken then 'woken' else step end"
end

---@param trace lutra.Trace
---@param runs lutra.Table # phases on a worker
---@return lutra.Table # cut by whether the worker had a CPU
local function by_worker_state(trace, runs)
  if #runs == 0 then
    return runs
  end
  local states = trace
    :optional("states", "ts", "dur", "tid", "state")
    :with("_phase = if state == 'Running' then 'on_cpu' else 'off_cpu' end")
    :drop "state"
  return overlaps.cut_by(runs, states, "tid"):with("phase = _phase or phase"):drop "_phase"
end

---@param trace lutra.Trace
---@param steps lutra.Table
---@return lutra.Table # the phases as the markers show them, with each task's `queue`
function phases.marked(trace, steps)
  return changes_of(steps)
    :over("task", { dur = "next(ts) - ts", following = "next(step)" })
    :select("ts", "dur", "task", "pid", "gid", "step", "following", "reason", "tid", "waker")
    :join(trace.tasks:select("task = row()", "label = name", "queue"), "task")
    :map({ "step", "following", "queue", "reason" }, "phase:text", phase_between)
    :where("phase and dur")
    :with {
      "is_waiting = phase == 'blocked' or phase == 'dependency'",
      "reason = if is_waiting then reason end",
      "waker = if is_waiting then waker end",
      "tid = if phase == 'on_worker' then tid end",
    }
end

-- An idle queue takes up a new item sooner than this.
local LONGEST_DISPATCH = 1000000

---A queue waits for its next item in `cnd` or `cnt`. An item whose submit is not in the trace may be of any queue.
---@param marked lutra.Table
---@param steps lutra.Table
---@return lutra.Table # ts, dur, pid, queue: when an item is ready, runs, or is blocked inside its own function
local function busy_queues(marked, steps)
  local calls = steps
    :where("task and step in {'call', 'return', 'done'}")
    :over("task", "dur = next(ts) - ts")
    :where("step == 'call'")
    :select("ts", "dur", "task")
  local items = marked:where "queue or starts(label, 'sq_')"
  local is_idle = "phase == 'blocked' and reason in {'cnd', 'cnt'}"
  return items
    :where(("phase ~= 'queued' and not (%s)"):format(is_idle))
    :concat(items:where(is_idle):intersect(calls, "task"))
    :select("ts", "dur", "pid", "queue")
end

---FFRT writes no marker for a delay. But an item that its queue passes over while idle is not yet due.
---@param marked lutra.Table
---@param steps lutra.Table
---@return lutra.Table # task, and the time at which it is `due`
function phases.delays(marked, steps)
  local queued =
    marked:where("phase == 'queued' and number(dur) > $longest", { longest = LONGEST_DISPATCH })
  if #queued == 0 then
    return queued:select("task", "due = ts")
  end
  local busy = busy_queues(marked, steps)
  return queued
    :select("ts", "dur", "task", "pid", "queue")
    :subtract(busy:where "queue", { "pid", "queue" })
    :subtract(busy:where "not queue", "pid")
    :where("number(dur) > $longest", { longest = LONGEST_DISPATCH })
    :group("task", "due = max(ts + dur)")
end

---@param rows lutra.Table # spans of tasks
---@param column string # that says what each is
---@param waiting string # its value in those that start with a submit
---@param delays lutra.Table
---@return lutra.Table # in which a task's own delay is a span of its own
function phases.with_delays(rows, column, waiting, delays)
  if #delays == 0 then
    return rows
  end
  local all =
    rows:join(delays, "task"):with(("is_delayed = %s == '%s' and ts < due"):format(column, waiting))
  local delayed = all:where("is_delayed"):with { "dur = due - ts", [column] = "'delayed'" }
  local rest = all:where("not (is_delayed and ts + dur == due)"):with {
    "dur = if is_delayed then ts + dur - due else dur end",
    "ts = if is_delayed then due else ts end",
  }
  return delayed:concat(rest):sort "ts"
end

---A span may hide steps on a CPU that was not recorded, unless its worker is known to have been elsewhere.
---@param trace lutra.Trace
---@param rows lutra.Table # spans of tasks, with the worker's `tid` while they run
---@return lutra.Table # those that are known
function phases.known(trace, rows)
  if #rows == 0 then
    return rows
  end
  return rows:beside(coverage.unseen(trace, rows:select("ts", "dur", "tid"))):where "not is_unseen"
end

---@param trace lutra.Trace
---@param marked lutra.Table
---@param delays lutra.Table
---@return lutra.Table # ts, dur, task, pid, gid, phase, reason, tid, waker, label
function phases.of(trace, marked, delays)
  local rows = phases.with_delays(phases.known(trace, marked), "phase", "queued", delays)
  return rows
    :where("phase ~= 'on_worker'")
    :concat(by_worker_state(trace, rows:where "phase == 'on_worker'"))
    :sort("task", "ts")
end

return phases
