-- What `lutra report` shows, and in which order. `style.lua` has the look, and `pictures.lua` the
-- sections that only some traces have. Every list and chart has a bounded size, whatever the trace's.
local apps = require "lutra.layouts.report.apps"
local changes = require "lutra.layouts.report.changes"
local findings = require "lutra.layouts.findings"
local hot = require "lutra.layouts.report.hot"
local html = require "lutra.layouts.report.html"
local lutra = require "lutra"
local moments = require "lutra.layouts.report.moments"
local overview = require "lutra.layouts.report.overview"
local page = require "lutra.layouts.report.page"
local privacy = require "lutra.layouts.report.privacy"
local sections = require "lutra.layouts.report.sections"
local use = require "lutra.layouts.report.use"
local waits = require "lutra.layouts.report.waits"
local worst = require "lutra.layouts.report.worst"

local pictures = lutra.editable("layouts/report/pictures", sections.SHAPE)

---What a report is about.
---@class lutra.ReportScope: lutra.FindingScope, lutra.ListLimits
---@field before? lutra.Trace[] # for sets of runs
---@field after? lutra.Trace[]

---@alias lutra.AddSection fun(title: string, note: string, body: string)

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
local function own_pictures(trace, scope, add)
  sections.draw(pictures, trace, scope, add)
end

local WORK = { device_work = { "device", "kind", "short_name" } }

-- stylua: ignore
---@type lutra.Picture[]
local SECTIONS = {
  { draw = apps.starts,       needs = { slices = { "ts", "dur", "name" } } },
  { draw = apps.jank,         needs = { slices = { "ts", "dur", "name" } } },
  { draw = use.over_time,     needs = { slices = {} } },
  { draw = own_pictures,      needs = {} },
  { draw = use.of_devices,    needs = WORK },
  { draw = waits.idle_causes, needs = WORK },
  { draw = waits.collectives, needs = WORK },
  { draw = hot.functions,     needs = { "samples", "stacks" } },
  { draw = hot.slices,        needs = { slices = {} } },
  { draw = hot.threads,       needs = { states = { "tid", "state", "dur" } } },
}

---@param traces lutra.Trace[]
---@return string
local function short(traces)
  local first = html.file_name(traces[1])
  if #traces > 1 then
    return ("%s and %d more"):format(first, #traces - 1)
  end
  return first
end

---@param before? lutra.Trace
---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
local function add_overviews(before, trace, scope, add)
  local title, whole = "Overview", ""
  if scope.from or scope.to then
    local facts = overview.of_window(trace, scope)
    if facts then
      add("The window", "The rest of this page is of this time, unless it says otherwise.", facts)
      title, whole =
        "The whole trace", "These figures are of the whole trace, and not of the window."
    else
      lutra.warn(trace.name .. " has no times, so the report shows all of it, and not a window")
    end
  end
  if before then
    add("Before", short { before } .. ". " .. whole, overview.of_trace(before))
    add(
      "After",
      short { trace } .. ", which the rest of this page shows. " .. whole,
      overview.of_trace(trace)
    )
  else
    add(title, whole, overview.of_trace(trace))
  end
end

---@param before? lutra.Trace
---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@return lutra.ComparedRuns? # nil in a report on one trace
local function runs_of(before, trace, scope)
  if scope.before and #scope.before > 0 then
    local all = { table.unpack(scope.before) }
    for _, run in ipairs(scope.after) do
      table.insert(all, run)
    end
    return { before = scope.before, after = scope.after, all = all, are_sets = true }
  elseif before then
    return { before = { before }, after = { trace }, all = { before, trace }, are_sets = false }
  end
end

---@param trace lutra.Trace
---@param runs? lutra.ComparedRuns
---@param scope lutra.ReportScope
---@param add lutra.AddSection
---@return lutra.Moment[] # those that the findings name
local function add_findings_and_changes(trace, runs, scope, add)
  ---@type lutra.FindingScope
  local asked = { from = scope.from, to = scope.to, where = scope.where, per = scope.per }
  if runs then
    asked.changes, asked.others = changes.of(runs, scope), runs.all
  end
  local found, renames = findings.of(trace, asked), privacy.renames(asked.others or { trace })
  for _, message in trace.problems:rows "message" do -- which a finding may quote
    table.insert(renames, 1, { old = message, new = html.without_advice(message) })
  end
  for _, finding in ipairs(found) do -- before a long text is cut in the middle of a path
    finding[1] = privacy.hidden(finding[1], renames)
    finding.line = finding.line and privacy.hidden(finding.line, renames)
  end
  local named = moments.of(found)
  add("Findings", "Under each is the command that shows more.", overview.findings(trace, found))
  changes.draw(asked.changes or {}, scope, add)
  return named
end

local MOST_BYTES = 1950000 -- of all sections, which leaves enough of 2 MB for the frame

---Each list and picture is bounded, but a trace with all of them at their largest would still be too much.
---@param drawn { body: string }[] # of which the largest are emptied until the rest fit
---@return integer # the bytes that are left
local function make_fit(drawn)
  local room, largest = MOST_BYTES, drawn[1]
  for _, section in ipairs(drawn) do
    room = room - #section.body
    if #section.body > #largest.body then
      largest = section
    end
  end
  if room >= 0 then
    return room
  end
  largest.body = "<p>This is left out, to keep the page under 2 MB.</p>"
  return make_fit(drawn)
end

---@param file file*
---@param before? lutra.Trace # to compare with
---@param trace lutra.Trace
---@param scope? lutra.ReportScope
return function(file, before, trace, scope)
  scope = scope or {}
  local drawn, runs = {}, runs_of(before, trace, scope)
  local renames = privacy.renames(runs and runs.all or { trace }, "html")
  local function add(title, note, body)
    table.insert(
      drawn,
      { title = title, note = html.text(note), body = privacy.hidden(body, renames) }
    )
  end
  local named = add_findings_and_changes(trace, runs, scope, add)
  add_overviews(before, trace, scope, add)
  moments.draw(trace, named, add)
  local of_moments = drawn[#drawn] -- if there are any
  worst(trace, scope, add, named)
  sections.draw(SECTIONS, trace, scope, add)
  local room = make_fit(drawn)
  if #named > 0 then
    of_moments.body = moments.with_files(trace, named, of_moments.body, room)
  end
  local title = short { trace }
  if runs then
    title = short(runs.before) .. " → " .. short(runs.after)
  end
  page(file, html.text(title), html.subtitle(trace, scope), drawn)
end
