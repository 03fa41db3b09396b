-- The values of counters, which share one column.
local counters = {}

---@param trace lutra.Trace
---@param rows lutra.Table # with `whole`, an integer, or else `fraction`
---@return lutra.Table # with `value`: integers, unless some counter has a fraction
function counters.with_values(trace, rows)
  if rows:value "count(fraction and not whole)" == 0 then
    return rows:with "value = whole"
  end
  trace:report_rounding { rows:select "value = whole", rows:select "value = fraction" }
  return rows:with "value = whole or fraction"
end

---@param trace lutra.Trace
---@param first lutra.Table # with `value`
---@param second lutra.Table
---@return lutra.Table # the rows of both
function counters.concat(trace, first, second)
  trace:report_rounding { first, second }
  return first:concat(second)
end

return counters
