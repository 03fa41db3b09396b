-- The facts that head `summary` and the report's overview.

---@param trace lutra.Trace
---@return lutra.Fact[] # its size and length, and what its format and models have to say
return function(trace)
  local all, span = {}, trace:span():with "dur = last - first"
  all[1] = trace:has "events" and { "events", #trace.events } or nil
  if span:get "dur" then
    all[#all + 1] = { "start", span:get "first", span:unit "first" }
    all[#all + 1] = { "duration", span:get "dur", span:unit "dur" }
  end
  local headline = trace:headline()
  table.move(headline, 1, #headline, #all + 1, all)
  all[#all + 1] = (#trace.slices > 0 or #headline == 0) and { "slices", #trace.slices } or nil
  return all
end
