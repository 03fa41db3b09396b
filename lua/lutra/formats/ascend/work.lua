-- A job's runs and steps, as the model `devices` takes them.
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

return work
