-- The report's sections on apps: their starts, and their late frames.
local app_frames = require "lutra.analyses.frames"
local html = require "lutra.layouts.report.html"
local names = require "lutra.layouts.report.names"
local startups = require "lutra.analyses.startups"
local threads = require "lutra.models.kernel.threads"

local apps = {}

---@param trace lutra.Trace
---@param window lutra.Window
---@param longest { ts: integer, dur: integer } # a start
---@return string
local function phases_of(trace, window, longest)
  local where = ("ts == %d and dur == %d"):format(longest.ts, longest.dur)
  local phases = startups.phases(trace, { from = window.from, to = window.to, where = where })
  local rows = phases:drop("process", "package", "ts")
  if rows:has "running" then
    local first = rows:select("phase", "dur", "share", table.unpack(threads.DOINGS))
    rows = first:beside(rows:drop "io_wait")
  end
  return html.short_table("The phases of the longest, in order", rows, "dur", phases:notes())
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
function apps.starts(trace, scope, add)
  local window = trace:window(scope)
  if #trace:overlapping(startups.of(trace), window) == 0 then
    return
  end
  local starts = startups.list(trace, window):sort "-dur"
  local rows = trace:with_recorded_ids(html.since_start(trace, starts))
  add(
    "Starts",
    "How long each app took to start. The states are those of its main thread.",
    html.short_table("Each start", rows, "dur") .. phases_of(trace, window, starts:record())
  )
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
function apps.jank(trace, scope, add)
  local window, all = trace:window(scope), app_frames.of(trace)
  if #trace:starting_in(all, window) == 0 or all:unit "dur" ~= "duration" then
    return
  end
  local judged = app_frames.judged(trace, { from = window.from, to = window.to })
  local processes = app_frames.by_process(judged)
  local rows = names.of_slices(trace:with_recorded_ids(processes):ensure "track"):select "process"
  rows = rows:beside(processes:drop("process", "process_name")):sort("-late", "-frames")
  local body = html.short_table("Frames by process", rows, "late", processes:notes())
  if judged:value "count(late)" > 0 then
    local causes = app_frames.by_cause(trace, judged)
    body = html.short_table("Why frames were late", causes, "frames") .. body
  end
  local note =
    "A frame is late if the platform counts it as jank. With no verdict, it is late if it took over %s."
  if judged:value "count(verdict)" == #judged then
    note = "A frame is late if the platform counts it as jank."
  elseif judged:value "count(verdict)" == 0 then
    note = "A frame is late if it took over %s."
  end
  local period = html.text(app_frames.budget_of(trace), "duration")
  if judged:ensure("other_period"):value "count(other_period)" > 0 then
    period = "the screen's period at the time"
  end
  add("Jank", note:format(period), body)
end

return apps
