-- What `lutra report` shows, and in which order. `style.lua` has the look, and `pictures.lua` the
-- sections that only some traces have. Every list and chart has a bounded size, whatever the trace's.
local changes = require "lutra.layouts.report.changes"
local findings = require "lutra.layouts.findings"
local hot = require "lutra.layouts.report.hot"
local html = require "lutra.layouts.report.html"
local lutra = require "lutra"
local overview = require "lutra.layouts.report.overview"
local page = require "lutra.layouts.report.page"
local sections = require "lutra.layouts.report.sections"
local timelines = require "lutra.layouts.report.timelines"
local use = require "lutra.layouts.report.use"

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

-- stylua: ignore
---@type lutra.Picture[]
local SECTIONS = {
  { draw = use.over_time,  needs = { slices = {} } },
  { draw = timelines,      needs = { slices = {} } },
  { draw = own_pictures,   needs = {} },
  { draw = use.of_devices, needs = { device_work = { "device", "kind", "short_name" } } },
  { draw = hot.slices,     needs = { slices = {} } },
  { draw = hot.threads,    needs = { states = { "tid", "state", "dur" } } },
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

---@param text string
---@param old string
---@param new string
---@return string
local function replaced(text, old, new)
  return (text:gsub(old:gsub("%p", "%%%0"), (new:gsub("%%", "%%%%"))))
end

---@param traces lutra.Trace[]
---@return string # the deepest folder that holds them all, with its last slash; or ""
local function common_folder(traces)
  local folder = traces[1].path:match "^(.*/)[^/]" or ""
  for _, trace in ipairs(traces) do
    while trace.path:sub(1, #folder) ~= folder do
      folder = folder:match "^(.*/)[^/]*/$" or ""
    end
  end
  return folder
end

---A page is meant to be sent on, so it does not say in which folder its traces were.
---@param found lutra.Finding[] # which lose it
---@param traces lutra.Trace[]
local function remove_folder(found, traces)
  local folder = common_folder(traces)
  for _, trace in ipairs(traces) do
    local name = trace.path:sub(#folder + 1)
    local quoted_path, quoted_name = lutra.command_line { trace.path }, lutra.command_line { name }
    for _, finding in ipairs(found) do
      finding[1] = replaced(finding[1], trace.path, name)
      if finding.line then
        finding.line = replaced(finding.line, quoted_path, quoted_name)
      end
    end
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
local function add_findings_and_changes(trace, runs, scope, add)
  ---@type lutra.FindingScope
  local asked = { from = scope.from, to = scope.to, where = scope.where, per = scope.per }
  if runs then
    asked.changes, asked.others = changes.of(runs, scope), runs.all
  end
  local found = findings.of(trace, asked)
  remove_folder(found, asked.others or { trace })
  add("Findings", "Under each is the command that shows more.", overview.findings(found))
  changes.draw(asked.changes or {}, scope, add)
end

---@param file file*
---@param before? lutra.Trace # to compare with
---@param trace lutra.Trace
---@param scope? lutra.ReportScope
return function(file, before, trace, scope)
  scope = scope or {}
  local drawn, runs = {}, runs_of(before, trace, scope)
  local function add(title, note, body)
    table.insert(drawn, { title = title, note = html.text(note), body = body })
  end
  add_findings_and_changes(trace, runs, scope, add)
  add_overviews(before, trace, scope, add)
  sections.draw(SECTIONS, trace, scope, add)
  local title = short { trace }
  if runs then
    title = short(runs.before) .. " → " .. short(runs.after)
  end
  page(file, html.text(title), html.subtitle(trace, scope), drawn)
end
