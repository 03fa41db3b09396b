-- What the report compares between the runs before and those after.
local diff = require "lutra.analyses.diff"
local html = require "lutra.layouts.report.html"
local lutra = require "lutra"
local needs = require "lutra.layouts.needs"
local words = require "lutra.layouts.findings.words"

local changes = {}

---@class lutra.ReportComparison
---@field title? string # without one, it only serves the finding
---@field thing string # what a key is
---@field measure string
---@field needs string # a table that every run has rows in
---@field is_partial? boolean # it holds only some of the time, so a larger change may lie elsewhere
---@field options lutra.DiffOptions
---@field rows lutra.Table # what that gives
---@field line string # that gives them

-- The most exact come first. A slice's total also grows with the slices inside it, so the finding goes by self time.
-- stylua: ignore
local KINDS = {
  { title = "Changed shaders", thing = "shader", measure = "own time", needs = "work", is_partial = true,
    options = { table = "work", by = "shader", metric = "own", where = "shader" } },
  { title = "Changed ranks", thing = "rank", measure = "flops", needs = "ranks",
    options = { table = "ranks", by = "rank", metric = "flops" } },
  { thing = "slice", measure = "self time", needs = "slices", is_partial = true, options = { metric = "self" } },
  { title = "Changed slices", thing = "slice", measure = "total time", needs = "slices", options = {} },
  { title = "Changed threads", thing = "thread", measure = "running time", needs = "states",
    options = { metric = "running" } },
}

---The runs that a report compares.
---@class lutra.ComparedRuns
---@field before lutra.Trace[]
---@field after lutra.Trace[]
---@field all lutra.Trace[] # those before, and then those after
---@field are_sets boolean # they were given as --before and --after

---@param runs lutra.ComparedRuns
---@param kind { needs: string, options: lutra.DiffOptions } # one of the KINDS
---@return boolean
local function can_compare(runs, kind)
  if kind.options.metric == "self" and runs.before[1]:measure "slices" ~= "dur" then
    return false -- the slices overlap, so their self times do not add up
  end
  for _, trace in ipairs(runs.all) do
    if not needs.has_rows(trace, kind.needs) then
      return false
    end
  end
  return true
end

local TYPED = { "table", "by", "metric", "where", "per", "from", "to" }

---@param runs lutra.ComparedRuns
---@param options lutra.DiffOptions
---@return string
local function line_of(runs, options)
  local command = { "lutra", "diff" } ---@type any[]
  for _, side in ipairs { "before", "after" } do
    if runs.are_sets then
      table.insert(command, "--" .. side)
    end
    for _, trace in ipairs(runs[side]) do
      table.insert(command, { trace.path })
    end
  end
  for _, key in ipairs(TYPED) do
    words.add_option(command, key, options[key])
  end
  return lutra.command_line(table.unpack(command))
end

---@param runs lutra.ComparedRuns
---@param kind { needs: string, options: lutra.DiffOptions } # one of the KINDS
---@param scope lutra.ReportScope
---@return lutra.ReportComparison
local function compared(runs, kind, scope)
  ---@type lutra.DiffOptions
  local options = { from = scope.from, to = scope.to, per = scope.per }
  if kind.needs == "slices" then
    options.where = scope.where
  end
  for key, value in pairs(kind.options) do
    options[key] = value
  end
  local rows
  if runs.are_sets then
    rows = diff.sets(runs.before, runs.after, options)
  else
    rows = diff.runs(runs.before[1], runs.after[1], options)
  end
  return setmetatable({ rows = rows, line = line_of(runs, options) }, { __index = kind })
end

---@param runs lutra.ComparedRuns
---@param scope lutra.ReportScope
---@return lutra.ReportComparison[]
function changes.of(runs, scope)
  local found = {}
  for _, kind in ipairs(KINDS) do
    if can_compare(runs, kind) then
      table.insert(found, compared(runs, kind, scope))
    end
  end
  return found
end

local SIGNED = { change = "human|signed", percent = "human|signed" }

---@param all lutra.Table # what `diff` gives
---@param scope lutra.ReportScope
---@return string
local function list_of(all, scope)
  local rows = all:where "change ~= 0 or status"
  if #rows == 0 then
    return "<p>No change.</p>"
  end
  local shown = rows:select(rows:columns()[1].name, "change", "percent"):beside(rows)
  return html.table(shown, { "change" }, SIGNED, scope)
end

---@param comparisons lutra.ReportComparison[]
---@param scope lutra.ReportScope
---@param add lutra.AddSection
function changes.draw(comparisons, scope, add)
  for _, comparison in ipairs(comparisons) do
    if comparison.title then
      local note = ("Each %s's %s, the largest change first."):format(
        comparison.thing,
        comparison.measure
      )
      add(
        comparison.title,
        note,
        list_of(comparison.rows, scope) .. html.notes(comparison.rows:notes())
      )
    end
  end
end

return changes
