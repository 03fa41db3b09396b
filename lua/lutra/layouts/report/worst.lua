-- The worst frames or slices, each as a small timeline.
local app_frames = require "lutra.analyses.frames"
local moment = require "lutra.layouts.report.moment"
local needs = require "lutra.layouts.needs"
local slices = require "lutra.analyses.slices"
local words = require "lutra.layouts.findings.words"

local WORST = 3

local NOTES = {
  frames = "The longest frames, late ones first, each with what went on meanwhile.",
  slices = "The longest outermost slices, each with what went on meanwhile.",
}

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@return lutra.Table # the worst first
---@return string # what they are
local function candidates_of(trace, scope)
  local frames = trace:overlapping(app_frames.of(trace), trace:window(scope)):where "dur > 0"
  if #frames > 0 then
    return app_frames.with_lateness(trace, frames):sort("late ~= true", "-dur"), "frames"
  end
  local outermost = trace
    :overlapping(trace:without_repeats(trace.slices), scope)
    :where "dur > 0 and not (depth > 0)"
  if needs.has_rows(trace, "states") and #slices.on_threads(outermost) > 0 then
    outermost = slices.on_threads(outermost)
  end
  return outermost:sort "-dur", "slices"
end

---@param trace lutra.Trace
---@param record table<string, any> # of a frame or a slice
---@return string
local function title_of(trace, record)
  if record.name then
    return words.name(record.short_name or record.name)
  elseif record.token then
    return ("Frame %s of %s"):format(record.token, words.process(trace, record.process))
  end
  return "With no name"
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
---@param drawn lutra.Moment[] # that the page already has
return function(trace, scope, add, drawn)
  local candidates, what = candidates_of(trace, scope)
  local figures, seen = {}, {}
  for _, record in ipairs(candidates:head(WORST):records()) do
    record.title = title_of(trace, record)
    local above = moment.among(drawn, record)
    if above then
      local link = '<p class="above"><a href="#%s">%s</a> is drawn above.</p>'
      table.insert(
        figures,
        link:format(moment.address(trace, above), moment.caption(trace, record))
      )
    elseif not moment.among(seen, record) then
      local figure, lanes = moment.figure(trace, record)
      if lanes > 1 then -- a slice alone shows nothing new
        table.insert(figures, figure)
      end
    end
    table.insert(seen, record)
  end
  if #figures > 0 then
    add("Worst " .. what, NOTES[what], table.concat(figures))
  end
end
