-- What changed most since the earlier runs. `scope.changes` has the report's comparisons, the most exact first.
local lutra = require "lutra"
local words = require "lutra.layouts.findings.words"

---@param rows lutra.Table
---@param column string
---@return string
local function figure(rows, column)
  local value, unit = rows:get(column) or 0, rows:unit(column)
  if unit then
    return lutra.show(value, unit)
  end
  return lutra.filter(value, ".0")
end

---@param comparison lutra.ReportComparison
---@param rows lutra.Table # its changes, the largest first
---@param what string # "change", or a kind of change
---@return lutra.Finding
local function largest(comparison, rows, what)
  local row = rows:record()
  local qualifier, change = "", figure(rows, "change")
  if row.beyond_noise then
    qualifier = " that noise cannot explain"
  end
  if row.change > 0 then
    change = "+" .. change
  end
  local text = ("The largest %s%s is in the %s %s: its %s went from %s to %s (%s)."):format(
    what,
    qualifier,
    comparison.thing,
    words.name(row[rows:columns()[1].name]),
    comparison.measure,
    figure(rows, "before"),
    figure(rows, "after"),
    change
  )
  if row.beyond_noise == false and what == "change" then
    text = text .. " All growth is small enough to be noise between the runs."
  end
  return { text, line = comparison.line, is_bad = row.change > 0 and row.beyond_noise ~= false }
end

---@param comparison lutra.ReportComparison
---@return number
local function greatest_change(comparison)
  return comparison.rows:value "max(abs(change))" or 0
end

---A comparison that covers only part of the time is used only if it finds at least half of the whole change.
---@param comparisons lutra.ReportComparison[]
---@return lutra.ReportComparison?
local function most_telling(comparisons)
  local whole = 0
  for _, comparison in ipairs(comparisons) do
    if whole == 0 and not comparison.is_partial then
      whole = greatest_change(comparison)
    end
  end
  for _, comparison in ipairs(comparisons) do
    local own = greatest_change(comparison)
    if own > 0 and (not comparison.is_partial or 2 * own >= whole) then
      return comparison
    end
  end
end

---@param comparison lutra.ReportComparison
---@param say fun(finding: lutra.Finding)
local function say_largest(comparison, say)
  local rows = comparison.rows
  local slower = rows:where "change > 0"
  if rows:has "beyond_noise" and slower:value "count(beyond_noise)" > 0 then
    rows = slower:where "beyond_noise"
  end
  say(largest(comparison, rows, "change"))
  if rows:get "change" < 0 and #slower > 0 then
    say(largest(comparison, slower, "slowdown"))
  end
end

-- The ratio of two runs' lengths from which their totals may mislead.
local UNEQUAL = 1.25

---@param before lutra.Trace
---@param after lutra.Trace
---@param comparison lutra.ReportComparison
---@param say fun(finding: lutra.Finding)
local function say_if_unequal(before, after, comparison, say)
  local earlier, later = before:between(), after:between()
  local ratio = (later:get "dur" or 0) / (earlier:get "dur" or 0)
  if ratio > UNEQUAL or ratio < 1 / UNEQUAL then
    local text = "The runs differ in length (%s before, %s after), so their totals may mislead. "
      .. "They can be compared per frame, step or second."
    text = text:format(words.first(earlier, "dur"), words.first(later, "dur"))
    say { text, line = comparison.line .. " --per second" }
  end
end

---@type lutra.Finder
return {
  needs = {},
  find = function(trace, scope, say)
    if not scope.changes then
      return
    elseif #scope.changes == 0 then
      return say { "The traces have nothing that can be compared." }
    end
    local comparison = most_telling(scope.changes)
    if not comparison then
      return say { "Nothing changed." }
    end
    say_largest(comparison, say)
    if not (scope.per or scope.from or scope.to) then
      say_if_unequal(scope.others[1], trace, comparison, say)
    end
  end,
}
