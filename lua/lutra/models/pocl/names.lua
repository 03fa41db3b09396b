-- What a trace calls the phases of its commands.

---@param trace lutra.Trace
---@return table<string, string> # by phase; only those that are not called by their own word
return function(trace)
  local names = {}
  if trace:has "phases" then
    for _, phase, name in trace.phases:where("name ~= phase"):rows("phase", "name") do
      names[phase] = name
    end
  end
  return names
end
