-- PoCL's commands: their queued, submitted and running time, by kernel or command.
local validate = require "lutra.analyses.common.validate"

local commands = {}

commands.PHASES = { "queued", "submitted", "running" }

---A first launch often waits for a kernel to be compiled, so it is kept out of the percentiles.
---@return string[]
local function statistics()
  local columns = {}
  for _, form in ipairs {
    "PHASE_p50 = p50(if is_later then PHASE_dur end)",
    "PHASE_p99 = p99(if is_later then PHASE_dur end)",
    "first_PHASE = max(if not is_later then PHASE_dur end)",
  } do
    for _, phase in ipairs(commands.PHASES) do
      table.insert(columns, (form:gsub("PHASE", phase)))
    end
  end
  table.insert(columns, "bytes = sum(bytes)")
  table.insert(
    columns,
    "bytes_per_s = bytes(scale(sum(if running_dur then bytes end), 1s, sum(if bytes then running_dur end)))"
  )
  return columns
end

---@param trace lutra.Trace
---@param options? lutra.Options # `by` is "name" unless given
---@return lutra.Table # the keys, count, total, share, and the statistics of each phase
function commands.times(trace, options)
  options = options or {}
  validate.has_table(trace, "commands", "PoCL commands", "give a trace of PoCL")
  local launches = trace.commands
    :sort("ts")
    :over({ "process", "name" }, { is_later = "count() > 1" })
  local chosen, by = trace:narrow(trace:owned_by(launches, options), options), options.by or "name"
  local rows = chosen:rank(by, "running_dur", statistics())
  -- Its keys, and then these columns, come first.
  local leading = chosen:head(0):group(by):ensure("count", "total", "share")
  local names = {}
  for index, column in ipairs(leading:columns()) do
    names[index] = column.name
  end
  return rows:select(names):beside(rows)
end

return commands
