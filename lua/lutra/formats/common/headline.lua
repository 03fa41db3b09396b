-- What `summary` says first of a capture of Linux, Android or OpenHarmony.
local ffrt = require "lutra.formats.common.ffrt"

---@param trace lutra.Trace
---@param cpus integer? # how many have events; nil leaves that out
---@param of_models lutra.Fact[]
---@return lutra.Fact[]
return function(trace, cpus, of_models)
  local facts = {}
  if cpus then
    table.insert(facts, { "CPUs", cpus })
  end
  table.insert(facts, { "threads", #trace.threads })
  for _, fact in ipairs(of_models) do
    table.insert(facts, fact)
  end
  ffrt.count_added(trace, facts)
  return facts
end
