-- The traces of a job's ranks.
local lutra = require "lutra"

local job = {}

---@param trace lutra.Trace
---@return lutra.Trace[] # its ranks that have work of a device; none if it is no job
---@return string? # why some rank is not among them
function job.working_ranks(trace)
  local working, lack = {}, nil
  for _, rank in ipairs(trace:split_by_rank()) do
    if #rank:optional("device_work", "ts") > 0 then
      table.insert(working, rank)
    else
      lack = rank.name .. " has no work of a device"
    end
  end
  return working, lack
end

---@param trace lutra.TraceOrPath
---@param options lutra.Options
---@return lutra.Trace
function job.opened(trace, options)
  if type(trace) == "string" then
    collectgarbage() -- each trace may take much of the memory
    return lutra.open(trace, options)
  end
  return trace
end

return job
