-- What each moment of a task's life went to.
local optional = require "lutra.models.common.optional"
local overlaps = require "lutra.models.common.overlaps"

local phases = {}

-- In the order of a life. `on_worker` is time in a run for which the worker's state is not known.
phases.NAMES = { "dependency", "queued", "ready", "on_cpu", "off_cpu", "on_worker", "blocked" }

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
  end
  return (reason or following == "ready") and "dependency" or "ready"
end

---A waker may mark a task ready before the task has left its worker. It is then ready from its block on.
---@param steps lutra.Table
---@return lutra.Table # those that change a task's state, with the `reason` and `waker` of the wait that each starts
local function changes_of(steps)
  local runs = steps
    :where("task")
    :with("move = step in {'start', 'block', 'done'} and step")
    :over("task", { "run = count(step == 'start')", "last_move = last(move)" })
    :with("is_early = step == 'ready' and last_move == 'start'")
    :over({ "task", "run" }, {
      "reason = whole(last(reason))",
      "waker = whole(first(step == 'wake' and tid)) or whole(first(step == 'ready' and tid))",
      "is_woken = count(is_early) > 0",
    })
  return runs
    :where("state and not is_early")
    :with "step = step == 'block' and is_woken and 'woken' or step"
end

---@param trace lutra.Trace
---@param runs lutra.Table # phases on a worker
---@return lutra.Table # cut by whether the worker had a CPU
local function by_worker_state(trace, runs)
  if #runs == 0 then
    return runs
  end
  local states = optional(trace, "states", "ts", "dur", "tid", "state")
    :with("_phase = state == 'Running' and 'on_cpu' or 'off_cpu'")
    :drop "state"
  return overlaps.cut_by(runs, states, "tid"):with("phase = _phase or phase"):drop "_phase"
end

---@param trace lutra.Trace
---@param steps lutra.Table
---@return lutra.Table # ts, dur, task, pid, gid, phase, reason, tid, waker, label
function phases.of(trace, steps)
  local rows = changes_of(steps)
    :over("task", { dur = "next(ts) - ts", following = "next(step)" })
    :select("ts", "dur", "task", "pid", "gid", "step", "following", "reason", "tid", "waker")
    :join(trace.tasks:select("task = row()", "label = name", "queue"), "task")
    :map({ "step", "following", "queue", "reason" }, "phase:text", phase_between)
    :where("phase and dur")
    :with {
      "is_waiting = phase == 'blocked' or phase == 'dependency'",
      "reason = is_waiting and reason",
      "waker = is_waiting and waker",
      "tid = phase == 'on_worker' and tid",
    }
  return rows
    :where("phase ~= 'on_worker'")
    :concat(by_worker_state(trace, rows:where "phase == 'on_worker'"))
    :sort("task", "ts")
end

return phases
