-- The starts and ends of runs that FFRT writes no marker for. Each function takes steps with `pid`,
-- `gid` and `life`, and gives more such steps.
local implied = {}

local TASK = { "pid", "gid", "life" }

-- The labels of I/O and libuv tasks.
local EXECUTORS = { ex_task = true, executor_task = true }

---@param steps lutra.Table
---@return lutra.Table # the steps of tasks that run inside another's run, and so never start or block themselves
function implied.carried(steps)
  local counts = steps:group(TASK, {
    own_moves = "count(step == 'start' or step == 'block')",
    calls = "count(step == 'call')",
    dones = "count(step == 'done')",
    returns = "count(step == 'return')",
  })
  local carried = counts:where "own_moves == 0 and calls + dones + returns > 0"
  if #carried == 0 then
    steps = steps:head(0)
  end
  return steps:join(carried, TASK):where "own_moves"
end

---Up to 5.0, a queue runs its waiting items inside the run of the first. Each only calls and returns.
---@param carried lutra.Table
---@return lutra.Table
function implied.of_queue_items(carried)
  local starts = carried:where("step == 'call'"):with "step = 'start'"
  return starts:concat(carried:where("step == 'return' and dones == 0"):with "step = 'done'")
end

---@param markers lutra.Table
---@param steps lutra.Table # only their threads are looked at
---@return lutra.Table # ts, tid, and the `run_label`, `run_start` and `run_end` of each run's slice
local function run_slices(markers, steps)
  return markers
    :semi_join(steps, "tid")
    :where("phase == 'B' or phase == 'E'")
    :pair({ by = "tid", open = "phase == 'B'", close = "phase == 'E'" })
    :with("run_end = ts[mate]")
    :where("step == 'start'")
    :select("ts", "tid", "run_label = label", "run_start = ts", "run_end")
end

---From 5.1 on, the later items of a queue's batch are only marked done. Each starts when the one before
---it is done, inside the same slice.
---@param carried lutra.Table
---@param steps lutra.Table
---@param markers lutra.Table
---@return lutra.Table
function implied.of_batches(carried, steps, markers)
  local dones = carried:where "step == 'done' and calls == 0"
  if #dones == 0 then
    return dones
  end
  local earlier = steps:where("step == 'done'"):over("tid", { done_before = "prev(ts)" })
  return dones
    :join(earlier:group(TASK, { done_before = "first(done_before)" }), TASK)
    :asof(run_slices(markers, dones), "tid")
    :where("starts(run_label, 'sq_') and done_before >= run_start and ts <= (run_end or ts)")
    :with { ts = "done_before", step = "'start'" }
end

---From 5.1 on, an I/O task that finishes only ends its slice.
---@param steps lutra.Table
---@param markers lutra.Table
---@return lutra.Table
function implied.of_io_tasks(steps, markers)
  local starts = steps:where("step == 'start' and $executors[label]", { executors = EXECUTORS })
  if #starts == 0 then
    return starts
  end
  local unended = steps
    :where("step == 'start' or step == 'block' or step == 'done'")
    :over(TASK, { following = "next(step)" })
    :where("step == 'start' and (following or 'start') == 'start'")
    :where("$executors[label]", { executors = EXECUTORS })
  return unended
    :asof(run_slices(markers, unended), "tid")
    :where("run_start == ts and run_end")
    :with { ts = "run_end", step = "'done'" }
end

return implied
