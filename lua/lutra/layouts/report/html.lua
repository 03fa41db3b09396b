-- What a section of the report is built from: all of `markup.lua`, and tables.
local list = require "lutra.layouts.report.list"

local html = {}
for name, build in pairs(require "lutra.layouts.report.markup") do
  html[name] = build
end

---A table that can be sorted and filtered, with its notes. Columns with no values are left out.
---@param rows lutra.Table
---@param series? string[] # columns to draw as one bar; the rows are ranked by the first
---@param filters? table<string, string>
---@param limits? lutra.ListLimits
---@return string
function html.table(rows, series, filters, limits)
  return list(rows, { series = series or {}, filters = filters or {}, limits = limits or {} })
end

local SHORT_BYTES = 30000

---One of several tables in a section.
---@param title string
---@param rows lutra.Table
---@param ranking string # a column
---@param notes? string[] # in the place of the rows' own
---@return string
function html.short_table(title, rows, ranking, notes)
  local noted = rows:without_notes():with_note(notes)
  return html.figure(title, html.table(noted, { ranking }, nil, { bytes = SHORT_BYTES }))
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `ts`
---@return lutra.Table # with `start` in its place, which counts from the trace's start
function html.since_start(trace, rows)
  local start = "ts - instant($first)"
  if rows:unit "ts" == "ticks" then
    start = "ts - $first"
  end
  return rows:with({ ts = start }, trace:span():record()):rename { start = "ts" }
end

return html
