-- The values of counters, which share one column.
local counters = {}

---@param trace lutra.Trace
---@param rows lutra.Table # with `whole`, an integer, or else `fraction`
---@return lutra.Table # with `value`: integers, unless some counter has a fraction
function counters.with_values(trace, rows)
  if rows:value "count(fraction and not whole)" == 0 then
    return rows:with "value = whole"
  end
  local large = rows:where "whole > 1 << 53 or whole < -(1 << 53)"
  trace:report {
    kind = "rounded_counters",
    message = "counters' values that have lost their last digits, because others have fractions and all are floats",
    rows = large
      :map("whole", "is_rounded:bool", function(whole)
        return whole + 0.0 ~= whole
      end)
      :where "is_rounded",
  }
  return rows:with "value = whole or fraction"
end

return counters
