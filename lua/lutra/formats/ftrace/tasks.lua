-- FFRT's tasks, from its markers. A task is a coroutine: it can block, and resume on another worker.
local ffrt = require "lutra.formats.ftrace.ffrt"
local lutra = require "lutra"

local tasks = {}

local QUEUE = lutra.rule(ffrt.queue)

---@param name string # of a thread
---@return boolean
function tasks.is_worker(name)
  for _, pattern in ipairs(ffrt.workers) do
    if name:find(pattern) then
      return true
    end
  end
  return false
end

-- The state that each step puts a task in. Other steps only say more about it.
local STATES =
  { submit = "pending", ready = "ready", start = "running", block = "blocked", done = "done" }

---Every step of every task. `task` is the task's row in `tasks`. A gid is unique only in a process,
---and libuv tasks reuse theirs, so a submit of one that was seen before starts a new task.
---@param trace lutra.Trace
---@return lutra.Table
function tasks.steps(trace)
  local steps = trace.markers
    :where("step and step ~= 'switch'")
    :select({
      "ts",
      "pid",
      "gid = gid or id",
      "step",
      "state = $states[step]",
      "tid",
      "label",
      "reason",
      "text",
    }, {
      states = STATES,
    })
    :over(
      { "pid", "gid" },
      { life = "count(step == 'submit' and prev(count(state and state ~= 'ready')) > 0)" }
    )
  local numbers = steps:where("state"):group({ "pid", "gid", "life" }):with "task = row()"
  return steps
    :join(numbers, { "pid", "gid", "life" })
    :select("ts", "task", "pid", "gid", "step", "state", "tid", "label", "reason", "text")
end

---A run lasts from a start to the next block or done. Blocked time lasts from a block to the next
---start, so it includes waiting for a worker.
---@param trace lutra.Trace
---@param steps lutra.Table
---@return lutra.Table
local function times_spent(trace, steps)
  local moves = steps
    :where("step == 'start' or step == 'block' or step == 'done'")
    :over("task", { was = "prev(step)", since = "ts - prev(ts)" })
  trace:report {
    kind = "missing_task_step",
    message = "task steps that cannot follow the one before, so that a run or a wait is left out",
    rows = moves:where "was and (was == 'start') == (step == 'start')",
  }
  return moves:group("task", {
    "runs = count(step == 'start')",
    "blocks = count(step == 'block')",
    "run_dur = sum(was == 'start' and step ~= 'start' and since >= 0 and since)",
    "blocked_dur = sum(was == 'block' and step == 'start' and since >= 0 and since)",
  })
end

---What only the tasks of a queue have: its number, and the time in the item's own function.
---@param steps lutra.Table
---@return lutra.Table
local function queue_facts(steps)
  return steps
    :where(
      "step == 'submit' and starts(label, 'sq') or step == 'call' or step == 'return' or step == 'done'"
    )
    :match("label", QUEUE)
    :over("task", { called = "prev(step) == 'call' and step ~= 'call' and ts - prev(ts)" })
    :group("task", { "queue = first(queue)", "function_dur = sum(called)" })
end

---@param steps lutra.Table
---@return lutra.Table
local function workers(steps)
  return steps
    :where("step == 'start'")
    :group({ "task", "tid" })
    :sort("tid")
    :group("task", { workers = "concat(tid, ' ')" })
end

---A row for each task, in the order of their first steps. From 5.0 on a label is known only once the
---task runs. `name` is the label without the gid that a queue adds, so it serves to group by.
---@param trace lutra.Trace
---@return lutra.Table
function tasks.read(trace)
  local steps = trace.task_steps:where "task"
  trace:report {
    kind = "backwards_task",
    message = "task steps that are earlier than the step before",
    rows = steps:over("task", { before = "prev(ts)" }):where "ts < before",
  }
  return steps
    :over("task", { started = "count(step == 'start') > 0" })
    :group({ "task", "pid", "gid" }, {
      "label = first(step == 'start' and label) or first(label)",
      "submit = first(step == 'submit' and ts)",
      "ready = first(step == 'ready' and not started and ts)",
      "start = first(step == 'start' and ts)",
      "done = last(step == 'done' and ts)",
      "state = last(state)",
      "reason = state == 'blocked' and last(reason)",
    })
    :sort("task")
    :join(times_spent(trace, steps), "task")
    :join(queue_facts(steps), "task")
    :join(workers(steps), "task")
    :select {
      "pid",
      "gid",
      "label",
      "submit",
      "ready",
      "start",
      "done",
      "runs = runs or 0",
      "blocks = blocks or 0",
      "run_dur = run_dur or 0",
      "blocked_dur = blocked_dur or 0",
      "name = starts(label, 'sq_') and start and ends(label, '_' .. gid) and sub(label, 1, -#(gid .. '') - 2) or label",
      "state",
      "reason",
      "queue",
      "function_dur",
      "workers",
    }
end

---A row for each stretch of a task's life whose ends are both known: `waiting` for its first start,
---`running` on a worker, or `blocked`. The reason for a block is told just before it.
---@param trace lutra.Trace
---@return lutra.Table
function tasks.spans(trace)
  local moves = trace.task_steps
    :where("task")
    :over("task", { run = "count(step == 'start')" })
    :over({ "task", "run" }, { reason = "last(reason)", moved = "count(state)" })
    :where(
      "step == 'start' or step == 'block' or step == 'done' or state and run == 0 and moved == 1"
    )
    :over("task", { dur = "next(ts) - ts", before_start = "next(step) == 'start'" })
  return moves
    :with({
      "runs = step == 'start' and not before_start",
      "is_new = step == 'submit' or step == 'ready'",
      "state = runs and 'running' or before_start and (step == 'block' and 'blocked' or is_new and 'waiting')",
    })
    :where("state and dur >= 0")
    :select(
      "ts",
      "dur",
      "task",
      "pid",
      "gid",
      "state",
      "reason = state == 'blocked' and reason",
      "tid = state == 'running' and tid"
    )
    :join(trace.tasks:select("task = row()", "label = name"), "task")
end

return tasks
