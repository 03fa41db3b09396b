-- A job's runs and steps, as the model `devices` takes them.
local clock = require "lutra.formats.ascend.clock"
local overlaps = require "lutra.models.common.overlaps"
local paired_runs = require "lutra.formats.ascend.runs"

local work = {}

local IS_COLLECTIVE =
  "match(op_type, '^Hcom') or op_type in {'AllReduce', 'AllGather', 'ReduceScatter', 'Broadcast'}"

-- What the tasks of stars_soc do, by their type. The others there are `other`.
-- stylua: ignore
local TASK_KINDS = {
  [0] = "compute", [1] = "compute", [2] = "compute",  -- on an AI core, an AI CPU, a vector core
  [3] = "none", [4] = "none", [6] = "none", [8] = "none",  -- a placeholder, and signals to other streams
  [5] = "none", [7] = "none",  -- waits for those
  [11] = "copy",
}

---The older log does not say what a task does. There, one that has no operator's name may be a wait or a copy,
---unless no task has a name at all.
---@param trace lutra.Trace
---@return lutra.Table
function work.all(trace)
  local values = { kinds = TASK_KINDS, unnamed = "compute" }
  if trace.runs:value "count(op)" > 0 then
    values.unnamed = "other"
  end
  local typed = trace.runs:beside(paired_runs(trace).timed:select "task_type"):with({
    "by_type = $kinds[task_type]",
    "if_unnamed = if task_type then by_type or 'other' else $unnamed end",
    "is_collective = " .. IS_COLLECTIVE,
    "if_named = if is_collective then 'communication' elseif by_type == 'copy' then 'copy' else 'compute' end",
  }, values)
  local runs = typed:where("by_type ~= 'none'"):select({
    "ts",
    "dur",
    "name = op or 'task ' .. task",
    "kind = if op then if_named else if_unnamed end",
    "device",
    "stream",
    "operator = op_type",
  })
  return runs:concat(
    trace.collectives:select(
      "ts",
      "dur",
      "name = 'collective ' .. number",
      "kind = 'communication'",
      "device",
      "stream"
    )
  )
end

---@param trace lutra.Trace
---@return lutra.Table
function work.steps(trace)
  return trace.steps:select("ts", "dur = total", "step", "device")
end

---@param trace lutra.Trace
---@return lutra.Table # from the last record before each loss to the first after it
local function lost_in(trace)
  local edges = paired_runs(trace).edges:where "losses"
  if edges:value "max(losses) or 0" == 0 then
    edges = edges:head(0)
  end
  local parts = edges:group({ "device", "losses" }, { "first = min(syscnt)", "last = max(syscnt)" })
  local between = parts:over("device", "length = number(next(first) - last)"):where "length >= 0"
  return clock
    .convert(trace, between, { ts = "last", dur = "length" })
    :select("ts", "dur", "device", "recorded = false", "cause = 'lost'")
end

-- The log does not mark where its recording starts or pauses, so a longer silence is not taken for idle time.
local LONGEST_SILENCE = 1000000000

---The log of tasks may cover far less than the steps do, and a file of it may be missing or damaged.
---@param trace lutra.Trace
---@return lutra.Table # `coverage`, as the model `devices` takes it
function work.gaps(trace)
  local runs = trace.runs:where "ts and dur"
  local pauses = overlaps.pauses(runs, "device")
  local long_pauses = pauses:head(0) -- ticks have no known length
  if runs:unit "dur" ~= "ticks" then
    long_pauses = pauses:where("dur > $longest", { longest = LONGEST_SILENCE })
  end
  local logged = runs
    :group("device", { "start = min(ts)", "dur = max(ts + dur) - start" })
    :rename { ts = "start" }
  local whole = trace.files:group("device"):cross_join(trace:between())
  return whole
    :subtract(logged, "device")
    :concat(long_pauses)
    :select("ts", "dur", "device", "recorded = false", "cause = 'missing'")
    :concat(lost_in(trace))
end

return work
