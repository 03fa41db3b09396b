-- In which functions a subject's threads ran, and in which stacks they waited.
local functions = require "lutra.analyses.functions"

local stacks = {}

---@param trace lutra.Trace
---@param spans lutra.Table # ts, dur, tid
---@return lutra.Table? # as `functions.of` gives, for the samples in them; nil if the trace has no samples of time
function stacks.running(trace, spans)
  if not (functions.are_in(trace) and functions.measure_time(trace.samples)) then
    return nil
  end
  return functions.list(trace, { spans = spans })
end

-- Every wait ends in these, so they tell nothing.
local SCHEDULER =
  { __schedule = true, schedule = true, __switch_to = true, finish_task_switch = true }

local MOST_ABOVE_SCHEDULER = 8 -- the tracer's own frames

---@param tree lutra.Table # `stacks`
---@param leaf integer
---@return integer # the caller of the scheduler, or else the leaf
local function below_scheduler(tree, leaf)
  local found, id = leaf, leaf ---@type integer, integer?
  for _ = 1, MOST_ABOVE_SCHEDULER do
    local parent = id and tree:get("parent", id)
    if parent and SCHEDULER[tree:get("name", id)] then
      found = parent
    end
    id = parent
  end
  return found
end

-- How many frames to give, from the innermost on, in the kernel and in the program.
local MOST_FRAMES = { kernel = 4, program = 6 }

---@param tree lutra.Table # `stacks`
---@param leaf integer
---@return string # such as "futex_wait < do_futex < ... < main"
local function innermost_frames(tree, leaf)
  local names, counts = {}, { kernel = 0, program = 0 }
  local id = below_scheduler(tree, leaf) ---@type integer?
  while id and counts.program <= MOST_FRAMES.program do
    local name, side = tree:get("name", id), "program"
    if tree:get("kind", id) == "kernel" then
      side = "kernel"
    end
    counts[side] = counts[side] + 1
    if counts[side] <= MOST_FRAMES[side] then
      table.insert(names, name)
    elseif counts[side] == MOST_FRAMES[side] + 1 then
      table.insert(names, "...")
    end
    id = tree:get("parent", id)
  end
  return table.concat(names, " < ")
end

---@param trace lutra.Trace
---@param spans lutra.Table # ts, dur, tid
---@param most integer
---@return lutra.Table? # total, count, frames: the stacks in which they waited longest; nil if the trace has no waits
function stacks.waiting(trace, spans, most)
  if not trace:has "waits" or #trace.waits == 0 then
    return nil
  end
  return trace.waits
    :where("stack")
    :select("ts", "dur", "tid", "stack", "wait = row()")
    :intersect(spans:select("ts", "dur", "tid"):drop "raw", "tid")
    :group("stack", { "total = sum(dur)", "count = count_distinct(wait)" })
    :sort("-total")
    :head(most)
    :map("stack", "frames:text", function(leaf)
      return innermost_frames(trace.stacks, leaf)
    end)
    :drop "stack"
end

return stacks
