-- FFRT's tasks: their waits, where their lives went, and their workers.
local coverage = require "lutra.analyses.coverage"
local ffrt_tasks = require "lutra.models.ffrt.tasks"
local lutra = require "lutra"
local phases = require "lutra.models.ffrt.phases"
local validate = require "lutra.analyses.common.validate"

local tasks = {}

local RECORD = "capture with the tag ffrt: hitrace -t 10 --raw sched ffrt"

local KEYS =
  { label = { "pid", "label = name" }, qos = { "pid", "qos" }, queue = { "pid", "queue" } }

local PHASE_TIMES = { "life = sum(dur) or 0" }
for _, name in ipairs(phases.NAMES) do
  table.insert(PHASE_TIMES, ("%s = sum(if phase == '%s' then dur end) or 0"):format(name, name))
end

---The tasks that live in a window.
---@class lutra.ChosenTasks
---@field trace lutra.Trace
---@field options lutra.Options
---@field key string[] # what to add up by
---@field tasks lutra.Table # with `task`, and the `qos` of the first worker
---@field spans lutra.Table # their task_spans

---@param chosen lutra.ChosenTasks
---@param rows lutra.Table # task_spans or task_phases
---@param ... string # more of their columns
---@return lutra.Table # cut to the window, with their whole `length`, and their task's pid, name, qos and queue
local function of_tasks(chosen, rows, ...)
  return chosen.trace
    :narrow(rows:with "length = dur", chosen.trace:window(chosen.options))
    :select("task", "ts", "dur", "length", ...)
    :join(chosen.tasks:select("task", "pid", "name", "qos", "queue"), "task")
    :where "pid"
end

---@param chosen lutra.ChosenTasks
---@return lutra.Table
local function phases_of(chosen)
  return of_tasks(
    chosen,
    chosen.trace:optional("task_phases", "ts", "dur", "task", "phase", "reason"),
    "phase",
    "reason"
  )
end

---@param trace lutra.Trace
---@param options? lutra.Options # `by` is "label", "qos" or "queue"
---@return lutra.ChosenTasks # for the other functions
function tasks.chosen(trace, options)
  options = options or {}
  trace:will_read("tasks", "task_steps", "task_spans", "task_phases", "threads", "sched")
  local lives = trace:need("tasks", "FFRT tasks", RECORD):with({
    "task = row()",
    "ts = submit or ready or start or done or $first",
    "dur = max((done or $last) - ts, 0)",
  }, trace:span():record())
  if not lives:has "qos" then
    local starts = trace.task_steps:where("step == 'start'"):select("task", "tid")
    local levels =
      starts:join(trace:optional("threads", "tid", "qos"), "tid"):group("task", "qos = first(qos)")
    lives = lives:join(levels, "task")
  end
  local unrecorded = coverage.summary(trace)
  if unrecorded then
    lutra.warn(
      unrecorded .. ", so tasks may have had steps that are missing. Their waits then are left out"
    )
  end
  local chosen = {
    trace = trace,
    options = options,
    key = KEYS[validate.choice("by", options.by, { "label", "qos", "queue" })],
    tasks = trace:narrow(trace:owned_by(lives, options), options),
  }
  chosen.spans = of_tasks(chosen, trace.task_spans, "state", "reason", "tid")
  return chosen
end

---A wait lasts from the submit, or the end of a delay, to the start.
---@param chosen lutra.ChosenTasks
---@return lutra.Table # the keys, tasks, wait_p50, wait_p99, wait_max, running, blocked, never_ran, unfinished
function tasks.waits(chosen)
  local greatest = {}
  for _, column in ipairs(ffrt_tasks.added_columns(chosen.tasks:drop("task", "ts", "dur", "qos"))) do
    table.insert(greatest, ("max_%s = max(%s)"):format(column.name, column.name))
  end
  return chosen.tasks
    :select("pid", "name", "qos", "queue", "is_task = true", "start", "done")
    :concat(chosen.spans:with "wait = if state == 'waiting' then length end")
    :group(chosen.key, {
      "tasks = count(is_task)",
      "wait_p50 = p50(wait)",
      "wait_p99 = p99(wait)",
      "wait_max = max(wait)",
      "running = sum(if state == 'running' then dur end) or 0",
      "blocked = sum(if state == 'blocked' then dur end) or 0",
      "never_ran = count(is_task and not start and not done)",
      "unfinished = count(start and not done)",
    })
    :beside(chosen.tasks:group(chosen.key, greatest))
    :sort "-running"
end

---@param chosen lutra.ChosenTasks
---@return lutra.Table # the keys, `life`, and the time in each phase
function tasks.lives(chosen)
  return phases_of(chosen):group(chosen.key, PHASE_TIMES):sort "-life"
end

---@param chosen lutra.ChosenTasks
---@return lutra.Table # the same for single tasks: pid, gid, label, ts
function tasks.longest(chosen)
  local times = phases_of(chosen):group("task", PHASE_TIMES)
  local rows = chosen.tasks:select("task", "pid", "gid", "label = name", "ts"):join(times, "task")
  return rows:where("life"):drop("task"):sort "-life"
end

---A wait for dependencies has a reason too, though the task has not yet run.
---@param chosen lutra.ChosenTasks
---@return lutra.Table # the keys, reason, blocks, blocked, max
function tasks.reasons(chosen)
  return chosen.spans
    :where("state == 'blocked'")
    :concat(phases_of(chosen):where "phase == 'dependency' and reason")
    :group(
      { chosen.key[1], chosen.key[2], "reason" },
      { "blocks = count()", "blocked = sum(dur)", "max = max(length)" }
    )
    :sort "-blocked"
end

---A queue may run one task inside another, so a worker's runs are united.
---@param chosen lutra.ChosenTasks
---@return lutra.Table # pid, qos, workers, runs, in_tasks, on_cpu, use
function tasks.workers(chosen)
  local trace, window = chosen.trace, chosen.trace:window(chosen.options)
  local runs = chosen.spans:where "state == 'running'"
  local sched = trace:narrow(trace:optional("sched", "ts", "dur", "tid"), window)
  local pool = trace:optional("threads", "tid", "pid", "qos", "worker"):where "worker"
  return trace
    :owned_by(pool, chosen.options)
    :join(runs:group("tid", "runs = count()"), "tid")
    :join(runs:union("tid"):group("tid", "in_tasks = sum(dur)"), "tid")
    :join(sched:group("tid", "on_cpu = sum(dur)"), "tid")
    :group({ "pid", "qos" }, {
      "workers = count()",
      "runs = sum(runs) or 0",
      "in_tasks = sum(in_tasks) or 0",
      "on_cpu = sum(on_cpu)",
      "use = percent(100 * (in_tasks / $length) / workers)",
    }, { length = trace:between(window.from, window.to):get "dur" })
    :sort "-in_tasks"
end

---@param chosen lutra.ChosenTasks
---@return lutra.Table # pid, gid, label, state, reason, submit, runs
function tasks.unfinished(chosen)
  return chosen.tasks
    :where("not done")
    :select("pid", "gid", "label", "state", "reason", "submit", "runs")
end

return tasks
