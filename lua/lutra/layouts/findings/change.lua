-- What changed most since the earlier runs. `scope.changes` has the report's comparisons, the most exact first.
local lutra = require "lutra"
local words = require "lutra.layouts.findings.words"

---@param rows lutra.Table
---@param column string
---@return string
local function figure(rows, column)
  local value, unit = rows:get(column) or 0, rows:unit(column)
  return unit and lutra.show(value, unit) or lutra.filter(value, ".0")
end

---@param comparison lutra.ReportComparison
---@param rows lutra.Table # its changes, the largest first
---@param what string # "change", or a kind of change
---@return lutra.Finding
local function largest(comparison, rows, what)
  local row = rows:record()
  local sign = row.change > 0 and "+" or ""
  local text = ("The largest %s%s is in the %s %s: its %s went from %s to %s (%s%s)."):format(
    what,
    row.beyond_noise and " beyond the noise" or "",
    comparison.thing,
    words.name(row[rows:columns()[1].name]),
    comparison.measure,
    figure(rows, "before"),
    figure(rows, "after"),
    sign,
    figure(rows, "change")
  )
  if row.beyond_noise == false and what == "change" then
    text = text .. " No growth is beyond the noise of the runs."
  end
  return { text, line = comparison.line, is_bad = row.change > 0 and row.beyond_noise ~= false }
end

---@param comparison lutra.ReportComparison
---@return number
local function greatest_change(comparison)
  return comparison.rows:value "max(abs(change))" or 0
end

---A comparison of only some of the time speaks only if it has most of the change that a whole one finds.
---@param comparisons lutra.ReportComparison[]
---@return lutra.ReportComparison?
local function most_telling(comparisons)
  local whole = 0
  for _, comparison in ipairs(comparisons) do
    whole = whole == 0 and not comparison.is_partial and greatest_change(comparison) or whole
  end
  for _, comparison in ipairs(comparisons) do
    local own = greatest_change(comparison)
    if own > 0 and (not comparison.is_partial or 2 * own >= whole) then
      return comparison
    end
  end
end

local UNEQUAL = 1.25

---@param trace lutra.Trace
---@return lutra.Table
local function length_of(trace)
  return trace:span():select "dur = last - first"
end

return {
  needs = {},
  find = function(trace, scope, say)
    if not scope.changes then
      return
    end
    local comparison = most_telling(scope.changes)
    if not comparison then
      return say {
        #scope.changes > 0 and "Nothing changed."
          or "The traces have nothing that can be compared.",
      }
    end
    local rows = comparison.rows
    local sure = rows:has "beyond_noise" and rows:where "beyond_noise and change > 0" or rows
    local first = #sure > 0 and sure or rows
    say(largest(comparison, first, "change"))
    local slower = rows:where "change > 0"
    if first:get "change" < 0 and #slower > 0 then
      say(largest(comparison, slower, "slowdown"))
    end
    local before, after = length_of(scope.others[1]), length_of(trace)
    local ratio = (after:get "dur" or 0) / (before:get "dur" or 0)
    if not (scope.per or scope.from or scope.to) and (ratio > UNEQUAL or ratio < 1 / UNEQUAL) then
      local text =
        "The runs differ in length, %s before and %s after, so totals may mislead; --per evens that out."
      say { text:format(words.first(before, "dur"), words.first(after, "dur")) }
    end
  end,
}
