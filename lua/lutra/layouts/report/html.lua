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

return html
