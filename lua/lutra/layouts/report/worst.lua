-- The worst frames or slices, each as a small timeline.
local app_frames = require "lutra.analyses.frames"
local moment = require "lutra.layouts.report.moment"
local slowest_of = require "lutra.layouts.findings.slowest"
local words = require "lutra.layouts.findings.words"

local WORST = 3

local IS_APART = "ts >= $ts + $dur or ts + dur <= $ts or (tostring(track) or '') ~= $track "
  .. "or (tostring(process) or '') ~= $process"

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@return table<string, any>[] # the slowest as the findings judge them, without those inside or around a slower one
---@return string? # what they are the slowest of
local function worst_slices(trace, scope)
  local rest = trace:without_repeats(trace:overlapping(trace.slices, scope)):where "dur > 0"
  local records, kind = {}, nil
  while #records < WORST and #rest > 0 do
    local slowest, what = slowest_of(trace, rest)
    local slice = slowest:record()
    table.insert(records, slice)
    kind = kind or what
    rest = rest:where(IS_APART, {
      ts = slice.ts,
      dur = slice.dur,
      track = tostring(slice.track or ""),
      process = tostring(slice.process or ""),
    })
  end
  return records, kind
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

local ABOVE = '<p class="above"><a href="#%s">%s</a> is drawn above.</p>'

---@param trace lutra.Trace
---@param records table<string, any>[] # of frames or slices
---@param drawn lutra.Moment[] # that the page already has
---@return string
local function figures_of(trace, records, drawn)
  local figures, seen = {}, {}
  for _, record in ipairs(records) do
    record.title = title_of(trace, record)
    local above = moment.among(drawn, record)
    if above then
      table.insert(
        figures,
        ABOVE:format(moment.address(trace, above), moment.caption(trace, record))
      )
    elseif not moment.among(seen, record) then
      local figure, lanes = moment.figure(trace, record)
      if lanes > 1 then -- a slice alone shows nothing new
        table.insert(figures, figure)
      end
    end
    table.insert(seen, record)
  end
  return table.concat(figures)
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
---@param drawn lutra.Moment[] # that the page already has
return function(trace, scope, add, drawn)
  local frames = trace:overlapping(app_frames.of(trace), trace:window(scope)):where "dur > 0"
  local title, note, records
  if #frames > 0 then
    title, note = "Worst frames", "The longest frames, late ones first"
    records =
      app_frames.with_lateness(trace, frames):sort("late ~= true", "-dur"):head(WORST):records()
  else
    local what
    records, what = worst_slices(trace, scope)
    title, note = "Worst slices", ("The slowest %s, and the next slowest outside it"):format(what)
  end
  local body = figures_of(trace, records, drawn)
  if body ~= "" then
    add(title, note .. ", each with what went on meanwhile.", body)
  end
end
