-- From steps to tasks, and to the spans of their lives.
local implied = require "lutra.models.ffrt.implied"
local lutra = require "lutra"

local tasks = {}

-- stylua: ignore
local COLUMNS = {
  "pid:int", "gid:int", "label:text", "submit:instant", "ready:instant", "start:instant", "done:instant",
  "runs:int", "blocks:int", "run_dur:duration", "blocked_dur:duration", "name:text", "state:text", "reason:text",
  "queue:int", "function_dur:duration", "workers:text",
}

---The columns that `tasks` always has.
tasks.NAMES = {}
for index, column in ipairs(COLUMNS) do
  tasks.NAMES[index] = column:match "[^:]*"
end

---@param definitions string[] # of more columns
---@return string? # what is wrong with a name; a wrong expression raises an error
function tasks.validate_columns(definitions)
  local rows = lutra.builder(COLUMNS):finish()
  for _, definition in ipairs(definitions) do
    local name = definition:match "^%s*([%a_][%w_]*)%s*=[^=]"
    if not name then
      return ("'%s' needs a name, as 'wait = start - submit' has"):format(definition)
    elseif rows:has(name) or name == "task" or name == "ts" or name == "dur" or name == "order" then
      return ("the name '%s' is taken; choose another"):format(name)
    end
    rows = rows:with(definition)
  end
end

---@param rows lutra.Table # a trace's `tasks`
---@return lutra.ColumnInfo[] # those that the user has added
function tasks.added_columns(rows)
  return rows:ensure(table.unpack(tasks.NAMES)):drop(table.unpack(tasks.NAMES)):columns()
end

-- The state that each step puts a task in. Other steps only say more about it.
local STATES =
  { submit = "pending", ready = "ready", start = "running", block = "blocked", done = "done" }

-- The steps at which a task gets a worker or gives it up.
local IS_MOVE = "step == 'start' or step == 'block' or step == 'done'"

---A task's moves take turns: a start, and then a block or a done.
---@param trace lutra.Trace
---@param steps lutra.Table
local function report_missing(trace, steps)
  local moves = steps:where(IS_MOVE):over("task", {
    "begins_run = step == 'start'",
    "repeats = prev(begins_run) == begins_run",
  })
  trace:report {
    kind = "missing_task_step",
    message = "task steps that cannot follow the one before, so that a run or a wait is left out",
    rows = moves:where "repeats",
  }
end

---@param steps lutra.Table
---@param markers lutra.Table
---@return lutra.Table # those and the ones that they imply, with `is_implied`, in order of time
local function with_implied(steps, markers)
  local carried = implied.carried(steps)
  local more = implied.of_queue_items(carried):concat(
    implied.of_batches(carried, steps, markers),
    implied.of_io_tasks(steps, markers)
  )
  if #more == 0 then
    return steps:with "is_implied = false"
  end
  local added = more
    :select("ts", "tid", "pid", "gid", "life", "step", "is_implied = true")
    :with({ state = "$states[step]" }, { states = STATES })
  -- An implied start comes before the marker of its instant, and an implied end after it.
  return added:where("step == 'start'"):concat(steps, added:where "step == 'done'"):by_time()
end

---A gid is unique only in a process, and libuv tasks reuse theirs. So a submit starts a new `life` of its gid, unless
---all that came before it was `ready`.
---@param trace lutra.Trace
---@param markers lutra.Table
---@return lutra.Table # the steps, with `gid`, `state`, and `task`: the task's row in `tasks`
function tasks.steps(trace, markers)
  local steps = markers
    :where("step and step ~= 'switch'")
    :with({ "gid = gid or id", "state = $states[step]" }, { states = STATES })
    :over({ "pid", "gid" }, {
      "has_lived = count(state and state ~= 'ready') > 0",
      "life = count(step == 'submit' and prev(has_lived))",
    })
  steps = with_implied(steps, markers)
  local numbers = steps:where("state"):group({ "pid", "gid", "life" }):with "task = row()"
  steps = steps:join(numbers, { "pid", "gid", "life" })
  report_missing(trace, steps)
  return steps
end

---A run lasts from a start to the next block or done. Blocked time lasts from a block to the next
---start, so it includes waiting for a worker.
---@param steps lutra.Table
---@return lutra.Table # task, runs, blocks, run_dur, blocked_dur
local function times_spent(steps)
  return steps
    :where(IS_MOVE)
    :over("task", { was = "prev(step)", since = "ts - prev(ts)" })
    :group("task", {
      "runs = count(step == 'start')",
      "blocks = count(step == 'block')",
      "run_dur = sum(was == 'start' and step ~= 'start' and since)",
      "blocked_dur = sum(was == 'block' and step == 'start' and since)",
    })
end

---What only the tasks of a queue have: its number, and the time in the item's own function.
---@param steps lutra.Table
---@param queue_rule lutra.Rule
---@return lutra.Table # task, queue, function_dur
local function queue_facts(steps, queue_rule)
  return steps
    :where("step == 'submit' or step == 'call' or step == 'return' or step == 'done'")
    :match("if step == 'submit' then label end", queue_rule)
    :over(
      "task",
      { ends_call = "prev(step) == 'call' and step ~= 'call'", since = "ts - prev(ts)" }
    )
    :group("task", { "queue = first(queue)", "function_dur = sum(ends_call and since)" })
end

---@param steps lutra.Table
---@return lutra.Table # task, and its `workers`: their tids with blanks between
local function workers(steps)
  return steps
    :where("step == 'start'")
    :group({ "task", "tid" })
    :sort("tid")
    :group("task", { workers = "concat(tid, ' ')" })
end

-- `name` is the label without the gid that a queue adds, so it serves to group by.
local NAME = {
  "suffix = if start and starts(label, 'sq_') then '_' .. gid end",
  "name = if ends(label, suffix) then sub(label, 1, -#suffix - 1) else label end",
}

---From 5.0 on a label is known only once the task runs.
---@param all_steps lutra.Table
---@param queue_rule lutra.Rule
---@return lutra.Table # a row for each task, in the order of their first steps
function tasks.all(all_steps, queue_rule)
  local steps = all_steps:where "task"
  return steps
    :over("task", { started = "count(step == 'start') > 0" })
    :group({ "task", "pid", "gid" }, {
      "label = first(step == 'start' and label) or first(label)",
      "submit = first(step == 'submit' and ts)",
      "ready = first(step == 'ready' and not started and ts)",
      "start = first(step == 'start' and ts)",
      "done = last(step == 'done' and ts)",
      "state = last(state)",
      "reason = if state == 'blocked' then last(reason) end",
    })
    :sort("task")
    :join(times_spent(steps), "task")
    :join(queue_facts(steps, queue_rule), "task")
    :join(workers(steps), "task")
    :with({
      runs = "runs or 0",
      blocks = "blocks or 0",
      run_dur = "run_dur or 0",
      blocked_dur = "blocked_dur or 0",
    })
    :with(NAME)
end

---What a task does between two steps, if the second can follow the first.
---@param step string
---@param following? string
---@return string?
local function state_between(step, following)
  local was_running, starts_run = step == "start", following == "start"
  if step == "done" or was_running == starts_run then
    return nil
  elseif was_running then
    return "running"
  elseif step == "block" then
    return "blocked"
  end
  return "waiting"
end

---A row for each span of a task's life whose ends are both known: `waiting` for its first start,
---`running` on a worker, or `blocked`. The reason for a block is told just before it.
---@param steps lutra.Table
---@param all_tasks lutra.Table
---@return lutra.Table
function tasks.spans(steps, all_tasks)
  return steps
    :where("task")
    :over("task", { run = "count(step == 'start')", is_first = "state and count(state) == 1" })
    :over({ "task", "run" }, { reason = "last(reason)" })
    :where("is_first or " .. IS_MOVE)
    :over("task", { dur = "next(ts) - ts", following = "next(step)" })
    :map({ "step", "following" }, "state:text", state_between)
    :where("state and dur")
    :with({
      reason = "if state == 'blocked' then reason end",
      tid = "if state == 'running' then tid end",
    })
    :drop("label")
    :join(all_tasks:select("task = row()", "label = name"), "task")
end

return tasks
