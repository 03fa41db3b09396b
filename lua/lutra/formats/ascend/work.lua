-- A job's runs and steps, as the model `devices` takes them.
local clock = require "lutra.formats.ascend.clock"

local work = {}

local IS_COLLECTIVE =
  "match(op_type, '^Hcom') or op_type in {'AllReduce', 'AllGather', 'ReduceScatter', 'Broadcast'}"

---The log does not say what a task does. One that has no operator's name may be a wait or a copy, unless no task
---has a name at all.
---@param trace lutra.Trace
---@return lutra.Table
function work.pieces(trace)
  local unnamed = trace.runs:value "count(op)" > 0 and "other" or "compute"
  local runs = trace.runs:select({
    "ts",
    "dur",
    "name = op or 'task ' .. task",
    ("kind = not op and $unnamed or (%s) and 'communication' or 'compute'"):format(IS_COLLECTIVE),
    "device",
    "stream",
    "operator = op_type",
  }, { unnamed = unnamed })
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
  local edges = trace._starts_and_ends.edges:where "losses"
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
  local pauses = runs
    :union("device")
    :over("device", "resumed = next(ts)")
    :select("ts = ts + dur", "dur = resumed - ts", "device")
  local longest = runs:unit "dur" == "ticks" and math.maxinteger or LONGEST_SILENCE
  local logged =
    runs:group("device", { "start = min(ts)", "dur = max(ts + dur) - start" }):with "ts = start"
  local whole =
    trace.files:group("device"):cross_join(trace:span():select("ts = first", "dur = last - first"))
  return whole
    :subtract(logged, "device")
    :concat(pauses:where("number(dur) > $longest", { longest = longest }))
    :select("ts", "dur", "device", "recorded = false", "cause = 'missing'")
    :concat(lost_in(trace))
end

return work
