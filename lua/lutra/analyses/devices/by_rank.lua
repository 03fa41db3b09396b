-- The ranks of a job may give their devices the same numbers, so what is asked of a device is asked rank by rank.
local job = require "lutra.analyses.devices.job"

---@param trace lutra.Trace
---@param compute fun(rank: lutra.Trace): lutra.Table
---@return lutra.Table # the rows for each rank, with `rank` first; or just those for a trace that is no job
return function(trace, compute)
  local found = {}
  for _, rank in ipairs((job.working_ranks(trace))) do
    local rows = compute(rank):ensure("rank"):drop "rank"
    local number = { rank = rank.device_work:get "rank" }
    table.insert(found, rows:select({ "rank = $rank" }, number):beside(rows))
  end
  if #found == 0 then
    return compute(trace)
  end
  return found[1]:concat(table.unpack(found, 2))
end
