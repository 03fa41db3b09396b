-- The facts that head `summary` and the report's overview.

---@param trace lutra.Trace
---@return lutra.Fact[] # its size and length, and what its format and models have to say
return function(trace)
  local facts, span, headline = {}, trace:between(), trace:headline()
  if trace:has "events" then
    table.insert(facts, { "events", #trace.events })
  end
  if span:get "dur" then
    table.insert(facts, { "start", span:get "ts", span:unit "ts" })
    table.insert(facts, { "duration", span:get "dur", span:unit "dur" })
  end
  for _, fact in ipairs(headline) do
    table.insert(facts, fact)
  end
  if #trace.slices > 0 or #headline == 0 then
    table.insert(facts, { "slices", #trace.slices })
  end
  return facts
end
