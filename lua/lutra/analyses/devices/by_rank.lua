-- The ranks of a job may give their devices the same numbers, so what is asked of a device is asked rank by rank.

---@param trace lutra.Trace
---@param compute fun(rank: lutra.Trace): lutra.Table
---@return lutra.Table # the rows for each rank, with `rank` first; or just those for a trace that is no job
return function(trace, compute)
  local found = {}
  for _, rank in ipairs(trace:split_by_rank()) do
    if #rank:optional("device_work", "ts") > 0 then
      local rows = compute(rank):ensure("rank"):drop "rank"
      table.insert(
        found,
        rows:select({ "rank = $rank" }, { rank = rank.device_work:get "rank" }):beside(rows)
      )
    end
  end
  if #found == 0 then
    return compute(trace)
  end
  return found[1]:concat(table.unpack(found, 2))
end
