-- All counters share the column `value`, so one that has fractions makes floats of the others' integers.
local lists = require "lutra.base.lists"

---@param trace lutra.Trace
---@param rows lutra.Table # whose `value`, an integer, is about to become a float
local function report_rounded(trace, rows)
  local large = rows:where "value > 1 << 53 or value < -(1 << 53)"
  trace:report {
    kind = "rounded_counters",
    message = "counters' values that have lost their last digits, because others have fractions and all are floats",
    rows = large
      :map("value", "is_rounded:bool", function(whole)
        return whole + 0.0 ~= whole
      end)
      :where "is_rounded",
  }
end

---@param rows lutra.Table
---@return string? # of its values
local function type_of(rows)
  for _, column in ipairs(rows:columns()) do
    if column.name == "value" then
      return column.type
    end
  end
end

---Warns if putting these counters together changes a value.
---@param trace lutra.Trace
---@param parts lutra.Table[]
return function(trace, parts)
  if not lists.has(lists.map(parts, type_of), "float") then
    return
  end
  for _, rows in ipairs(parts) do
    if type_of(rows) == "int" or type_of(rows) == "uint" then
      report_rounded(trace, rows)
    end
  end
end
