-- A section of the report says which tables it needs, and is drawn for any trace that has them.
local html = require "lutra.layouts.report.html"
local lutra = require "lutra"
local needs = require "lutra.layouts.needs"

local sections = {}

---A section either draws itself, or has a `title` and gives the `rows` of one table.
---@class lutra.Picture
---@field needs lutra.TableNeeds
---@field draw? fun(trace: lutra.Trace, scope: lutra.ReportScope, add: lutra.AddSection) # may add nothing
---@field title? string
---@field note? string
---@field rows? fun(trace: lutra.Trace, scope: lutra.ReportScope): lutra.Table
---@field bars? string # a column of the rows, to draw

---What an edited list of sections must be.
---@type lutra.Shape
sections.SHAPE = {
  list = {
    required = { "needs" },
    fields = {
      needs = needs.SHAPE,
      draw = "function",
      title = "string",
      note = "string",
      rows = "function",
      bars = "string",
    },
    check = function(section)
      if not (section.draw or (section.title and section.rows)) then
        return "it needs a `title` and `rows`, or else `draw`"
      end
    end,
  },
}

---@param section lutra.Picture
---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
local function draw_rows(section, trace, scope, add)
  local rows = section.rows(trace, scope)
  local place = debug.getinfo(section.rows, "S")
  local culprit = ("%s:%d: the section '%s'"):format(
    place.source:sub(2),
    place.linedefined,
    section.title
  )
  if getmetatable(rows) ~= getmetatable(trace.slices) then
    lutra.fail(culprit .. " must return a lutra table")
  elseif section.bars and not rows:has(section.bars) then
    lutra.fail(("%s has no column '%s' for its bars"):format(culprit, section.bars))
  elseif
    section.bars and type(rows:select({ x = section.bars }):value "first(x)" or 0) ~= "number"
  then
    lutra.fail(("%s needs numbers for its bars, which '%s' has not"):format(culprit, section.bars))
  end
  local body = "<p>There are no rows.</p>"
  if #rows > 0 then
    body = html.table(rows, { section.bars }, nil, scope)
  end
  add(html.text(section.title), section.note or "", body)
end

---@param list lutra.Picture[]
---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
function sections.draw(list, trace, scope, add)
  for _, section in ipairs(list) do
    if needs.are_met(trace, section.needs) then
      if section.draw then
        section.draw(trace, scope, add)
      else
        draw_rows(section, trace, scope, add)
      end
    end
  end
end

return sections
