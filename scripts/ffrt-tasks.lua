local added_columns = require("lutra.models.ffrt.tasks").added_columns
local coverage = require "lutra.models.common.coverage"
local lutra = require "lutra"
local phases = require "lutra.models.ffrt.phases"

local RECORD = "capture with the tag ffrt: hitrace -t 10 --raw sched ffrt"

local KEYS =
  { label = { "pid", "label = name" }, qos = { "pid", "qos" }, queue = { "pid", "queue" } }

local PHASE_TIMES = { "life = sum(dur) or 0" }
for index, name in ipairs(phases.NAMES) do
  PHASE_TIMES[index + 1] = ("%s = sum(phase == '%s' and dur) or 0"):format(name, name)
end

---The tasks that live in the window, and the stretches of their lives, cut to it.
---@class lutra.ChosenTasks
---@field tasks lutra.Table # with `task`, and the `qos` of the first worker
---@field spans lutra.Table # these two have each task's pid, name, qos and queue
---@field phases fun(): lutra.Table
---@field key string[]

---@param trace lutra.Trace
---@param options table
---@return lutra.ChosenTasks
local function chosen(trace, options)
  local workers = trace:optional("threads", "tid", "qos")
  local levels =
    trace.task_steps:where("step == 'start'"):select("task", "tid"):join(workers, "tid")
  local lives = trace.tasks:with({
    "task = row()",
    "ts = submit or ready or start or done or $first",
    "dur = max((done or $last) - ts, 0)",
  }, trace:span():record())
  lives = lives:has "qos" and lives or lives:join(levels:group("task", "qos = first(qos)"), "task")
  local tasks = trace:narrow(trace:owned_by(lives, options), options)
  local function of_tasks(rows, ...)
    local facts = tasks:select("task", "pid", "name", "qos", "queue")
    return trace
      :narrow(rows:with "length = dur", trace:window(options))
      :select("task", "ts", "dur", "length", ...)
      :join(facts, "task")
      :where "pid"
  end
  return {
    tasks = tasks,
    spans = of_tasks(trace.task_spans, "state", "reason", "tid"),
    phases = function()
      return of_tasks(
        trace:optional("task_phases", "ts", "dur", "task", "phase", "reason"),
        "phase",
        "reason"
      )
    end,
    key = KEYS[options.by],
  }
end

---@param own lutra.ChosenTasks
---@return lutra.Table
local function labels(own)
  local greatest = {}
  for _, column in ipairs(added_columns(own.tasks:drop("task", "ts", "dur", "qos"))) do
    greatest[#greatest + 1] = ("max_%s = max(%s)"):format(column.name, column.name)
  end
  return own.tasks
    :select("pid", "name", "qos", "queue", "is_task = true", "start", "done")
    :concat(own.spans)
    :group(own.key, {
      "tasks = count(is_task)",
      "wait_p50 = p50(state == 'waiting' and length)",
      "wait_p99 = p99(state == 'waiting' and length)",
      "wait_max = max(state == 'waiting' and length)",
      "running = sum(state == 'running' and dur) or 0",
      "blocked = sum(state == 'blocked' and dur) or 0",
      "never_ran = count(is_task and not start and not done)",
      "unfinished = count(start and not done)",
    })
    :beside(own.tasks:group(own.key, greatest))
    :sort "-running"
end

---@param own lutra.ChosenTasks
---@return lutra.Table
local function lives(own)
  return own.phases():group(own.key, PHASE_TIMES):sort "-life"
end

---@param own lutra.ChosenTasks
---@return lutra.Table
local function longest(own)
  local times = own.phases():group("task", PHASE_TIMES)
  local rows = own.tasks:select("task", "pid", "gid", "label = name", "ts"):join(times, "task")
  return rows:where("life"):drop("task"):sort "-life"
end

---A wait for dependencies has a reason too, though the task has not yet run.
---@param own lutra.ChosenTasks
---@return lutra.Table
local function reasons(own)
  return own.spans
    :where("state == 'blocked'")
    :concat(own.phases():where "phase == 'dependency' and reason")
    :group(
      { own.key[1], own.key[2], "reason" },
      { "blocks = count()", "blocked = sum(dur)", "max = max(length)" }
    )
    :sort "-blocked"
end

---A queue may run one task inside another, so a worker's runs are united.
---@param own lutra.ChosenTasks
---@param trace lutra.Trace
---@param options table
---@return lutra.Table
local function workers(own, trace, options)
  local span, asked = trace:span(), trace:window(options)
  local length = (asked.to or span:get "last") - (asked.from or span:get "first")
  local runs = own.spans:where "state == 'running'"
  local stays = trace:narrow(trace:optional("sched", "ts", "dur", "tid"), asked)
  local pool = trace:optional("threads", "tid", "pid", "qos", "worker"):where "worker"
  return trace
    :owned_by(pool, options)
    :join(runs:group("tid", "runs = count()"), "tid")
    :join(runs:union("tid"):group("tid", "in_tasks = sum(dur)"), "tid")
    :join(stays:group("tid", "on_cpu = sum(dur)"), "tid")
    :group({ "pid", "qos" }, {
      "workers = count()",
      "runs = sum(runs) or 0",
      "in_tasks = sum(in_tasks) or 0",
      "on_cpu = sum(on_cpu)",
      "use = percent(100 * (in_tasks / $length) / workers)",
    }, { length = length })
    :sort "-in_tasks"
end

---@param own lutra.ChosenTasks
---@return lutra.Table
local function unfinished(own)
  return own.tasks
    :where("not done")
    :select("pid", "gid", "label", "state", "reason", "submit", "runs")
end

-- A title's KEY is what --by names.
---@type { name: string, title: string, note?: string, rows: fun(own: lutra.ChosenTasks, ...): lutra.Table }[]
local VIEWS = {
  {
    name = "labels",
    rows = labels,
    title = "Tasks by KEY, with the wait from submit, or the end of a delay, to start",
    note = "Here, running is the time on a worker, whether or not the worker had a CPU.",
  },
  { name = "life", rows = lives, title = "Where their lives went" },
  { name = "reasons", rows = reasons, title = "Blocked time by reason" },
  { name = "workers", rows = workers, title = "Workers by QoS" },
  {
    name = "unfinished",
    rows = unfinished,
    title = "Tasks that never ran or never finished",
    note = "An idle queue is a task that never finishes, and does not hang.",
  },
}

return lutra.command {
  summary = "FFRT: every process's tasks by label, with their waits, run time and blocked time",
  group = "waits",
  description = "--where sees the columns of tasks, and qos. The label that is shown is their column name.",
  needs = { "tasks", what = "FFRT tasks", remedy = RECORD },
  reads = { "tasks", "task_steps", "task_spans", "task_phases", "threads", "sched" },
  common = { "from", "to", "where", "process", "sort", "top" },
  -- stylua: ignore
  answer_columns = {
    "tasks", "wait_p50", "wait_p99", "wait_max", "running", "blocked", "never_ran", "unfinished", "life",
    "dependency", "queued", "on_cpu", "off_cpu", "on_worker", "delayed", "max", "in_tasks", "use",
  },
  options = {
    {
      "--show",
      choices = { "labels", "life", "reasons", "workers", "unfinished" },
      help = "one table (default: all for people, else labels)",
    },
    {
      "--by",
      choices = { "label", "qos", "queue" },
      default = "label",
      help = "what to add up by",
    },
    { "--longest", type = "flag", help = "list single tasks, with where each one's life went" },
  },
  run = function(trace, options)
    local own = chosen(trace, options)
    if #coverage.gaps(trace) > 0 then
      lutra.warn(
        coverage.summary(trace)
          .. ", so tasks may have had steps that are missing. Their waits then are left out"
      )
    end
    if options.longest and options.show then
      lutra.fail("give either --longest or --show", 2)
    elseif options.longest then
      return longest(own):arranged(options):top(options.top)
    end
    for _, view in ipairs(VIEWS) do
      if view.name == options.show then
        return view.rows(own, trace, options):arranged(options):top(options.top)
      end
    end
    return labels(own):arranged(options):top(options.top),
      function(file)
        for index, view in ipairs(VIEWS) do
          local rows = view.rows(own, trace, options):arranged(index == 1 and options or {})
          local part = #rows > options.top and (": %d of %d"):format(options.top, #rows) or ""
          if index == 1 or #rows > 0 then
            file:write(index > 1 and "\n" or "", (view.title:gsub("KEY", options.by)), part, "\n")
            rows:head(options.top):with_note(view.note):write(file)
          end
        end
      end
  end,
}
