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
---@field before lutra.Trace[] # for sets of runs
---@field after lutra.Trace[]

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
  local first = traces[1].name:match "([^/]+)/*$" or traces[1].name
  return #traces > 1 and ("%s and %d more"):format(first, #traces - 1) or first
end

---@param before? lutra.Trace
---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
local function add_overviews(before, trace, scope, add)
  local of_window = (scope.from or scope.to) and overview.of_window(trace, scope)
  if (scope.from or scope.to) and not of_window then
    lutra.warn(trace.name .. " has no times, so the report shows all of it, and not a window")
  end
  local whole = of_window and "These figures are of the whole trace, and not of the window." or ""
  if of_window then
    add("The window", "The rest of this page is of this time, unless it says otherwise.", of_window)
  end
  if before then
    add("Before", short { before } .. ". " .. whole, overview.of_trace(before))
    add(
      "After",
      short { trace } .. ", which the rest of this page shows. " .. whole,
      overview.of_trace(trace)
    )
  else
    add(of_window and "The whole trace" or "Overview", whole, overview.of_trace(trace))
  end
end

---@param text string
---@param old string
---@param new string
---@return string
local function replaced(text, old, new)
  return (text:gsub(old:gsub("%p", "%%%0"), (new:gsub("%%", "%%%%"))))
end

---A page is meant to be sent on, so it does not say in which folder its traces were.
---@param found lutra.Finding[] # which lose it
---@param traces lutra.Trace[]
---@return lutra.Finding[] found
local function without_folders(found, traces)
  local folder = traces[1].path:match "^(.*/)[^/]" or ""
  for _, trace in ipairs(traces) do
    while trace.path:sub(1, #folder) ~= folder do
      folder = folder:match "^(.*/)[^/]*/$" or ""
    end
  end
  for _, trace in ipairs(folder ~= "" and traces or {}) do
    local name = trace.path:sub(#folder + 1)
    for _, finding in ipairs(found) do
      finding[1] = replaced(finding[1], trace.path, name)
      finding.line = finding.line
        and replaced(finding.line, lutra.command_line { trace.path }, lutra.command_line { name })
    end
  end
  return found
end

---@param file file*
---@param before? lutra.Trace # to compare with
---@param trace lutra.Trace
---@param scope lutra.ReportScope
return function(file, before, trace, scope)
  local drawn = {}
  local function add(title, note, body)
    drawn[#drawn + 1] = { title = title, note = html.text(note), body = body }
  end
  local are_sets = scope.before and #scope.before > 0
  local runs = are_sets and { before = scope.before, after = scope.after, are_sets = true }
    or before and { before = { before }, after = { trace } }
  local compared = runs and changes.of(runs, scope)
  local asked =
    { from = scope.from, to = scope.to, where = scope.where, per = scope.per, changes = compared }
  asked.others = runs
    and table.move(runs.after, 1, #runs.after, #runs.before + 1, { table.unpack(runs.before) })
  local found = findings.of(trace, asked)
  add(
    "Findings",
    "Under each is the command that shows more.",
    overview.findings(without_folders(found, asked.others or { trace }))
  )
  changes.draw(compared or {}, scope, add)
  add_overviews(before, trace, scope, add)
  sections.draw(SECTIONS, trace, scope, add)
  local about = { trace.format }
  for _, key in ipairs { "from", "to", "where", "per" } do
    about[#about + 1] = scope[key] and ("%s %s"):format(key, html.text(scope[key]))
  end
  local title = runs and short(runs.before) .. " → " .. short(runs.after) or short { trace }
  page(file, html.text(title), table.concat(about, " · "), drawn)
end
