-- FFRT's tasks, from their steps. A task is a coroutine: it can block, and resume on another worker.
local lutra = require "lutra"
local phases = require "lutra.models.ffrt.phases"
local tasks = require "lutra.models.ffrt.tasks"

-- stylua: ignore
local takes = {
  -- A `step` is submit, ready, start, reason, block, wake, done, switch, call or return. The task's
  -- number is in `gid`, or else in `id`.
  markers = { "ts", "tid", "pid", "step", required = true,
              optional = { "phase", "gid", "id", "label", "reason", "text" } },
  threads = { "tid", optional = { "pid", "name" } },
}

-- stylua: ignore
local gives = {
  task_steps = { "ts", "task", "pid", "gid", "step", "state", "tid", "label", "reason", "text" },
  tasks      = { more = true, table.unpack(tasks.NAMES) },
  task_spans = { "ts", "dur", "task", "pid", "gid", "state", "reason", "tid", "label" },
  task_phases = { "ts", "dur", "task", "pid", "gid", "phase", "reason", "tid", "waker", "label" },
  threads    = { "tid", "pid", "name", "worker", "qos" },
}

---@type table<string, lutra.ModelMaker>
local tables = {}

function tables._steps(trace, given)
  return tasks.steps(trace, given.markers)
end

function tables.task_steps(_, given)
  return given._steps:where "not is_implied"
end

function tables.tasks(_, given)
  return tasks.all(given._steps, lutra.rule(given.queue)):select(tasks.NAMES):with(given.columns)
end

function tables._marked(trace, given)
  return phases.marked(trace, given._steps)
end

function tables._delays(trace, given)
  if trace.tasks:value "count(queue)" == 0 then
    return trace.tasks:head(0):select("task = null(gid)", "due = null(submit)")
  end
  return phases.delays(given._marked, given._steps)
end

function tables.task_spans(trace, given)
  local spans = phases.known(trace, tasks.spans(given._steps, trace.tasks))
  return phases.with_delays(spans, "state", "waiting", given._delays)
end

function tables.task_phases(trace, given)
  return phases.of(trace, given._marked, given._delays)
end

---@param name string
---@param patterns string[]
---@return string? # what the first pattern that fits captures
local function first_match(name, patterns)
  for _, pattern in ipairs(patterns) do
    if name:find(pattern) then
      return name:match(pattern)
    end
  end
end

function tables.threads(_, given)
  return given.threads:map("name or ''", { "worker:bool", "qos:int" }, function(name)
    local qos = tonumber(first_match(name, given.qos) or "")
    return first_match(name, given.workers) ~= nil, qos and math.tointeger(qos)
  end)
end

---@param trace lutra.Trace
---@return lutra.Fact[]
local function headline(trace)
  if #trace.tasks == 0 then
    return {}
  end
  return {
    { "FFRT tasks", #trace.tasks },
    { "FFRT tasks done", trace.tasks:value "count(done)" },
    { "FFRT workers", trace.threads:value "count(worker)" },
  }
end

return lutra.model {
  summary = "OpenHarmony's task runtime: from the steps of tasks to their lives",
  settings = {
    workers = {}, -- Lua patterns for the names of worker threads
    qos = {}, -- and those that capture a worker's level of service from its name
    queue = "{queue:id}", -- a rule for the label with which a task is submitted to a queue
    columns = {}, -- more for `tasks`, each such as "wait = start - submit"
  },
  takes = takes,
  gives = gives,
  tables = tables,
  headline = headline,
}
