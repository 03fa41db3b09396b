-- What the report compares between the runs before and those after.
local diff = require "lutra.analyses.diff"
local html = require "lutra.layouts.report.html"
local lutra = require "lutra"

local changes = {}

---@class lutra.ReportComparison
---@field title? string # without one, it only serves the finding
---@field thing string # what a key is
---@field measure string
---@field needs string # a table that every run has rows in
---@field is_partial? boolean # it holds only some of the time, so a larger change may lie elsewhere
---@field options table # for `diff`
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

---@param runs { before: lutra.Trace[], after: lutra.Trace[] }
---@param name string
---@return boolean
local function all_have(runs, name)
  for _, side in ipairs { runs.before, runs.after } do
    for _, trace in ipairs(side) do
      if not trace:has(name) or #trace[name] == 0 then
        return false
      end
    end
  end
  return true
end

local TYPED = { "table", "by", "metric", "where", "per", "from", "to" }

---@param runs { before: lutra.Trace[], after: lutra.Trace[], are_sets?: boolean }
---@param options table
---@return string
local function line_of(runs, options)
  local words = {}
  for _, side in ipairs { "before", "after" } do
    words[#words + 1] = runs.are_sets and "--" .. side or nil
    for _, trace in ipairs(runs[side]) do
      words[#words + 1] = { trace.path }
    end
  end
  for _, key in ipairs(TYPED) do
    table.move(options[key] and { "--" .. key, options[key] } or {}, 1, 2, #words + 1, words)
  end
  return lutra.command_line("lutra", "diff", table.unpack(words))
end

---@param runs { before: lutra.Trace[], after: lutra.Trace[], are_sets?: boolean }
---@param scope lutra.ReportScope
---@return lutra.ReportComparison[]
function changes.of(runs, scope)
  local found = {}
  for _, kind in ipairs(KINDS) do
    local overlap = kind.options.metric == "self" and runs.before[1]:measure "slices" ~= "dur"
    if all_have(runs, kind.needs) and not overlap then
      ---@type table<string, any>
      local options = { from = scope.from, to = scope.to, per = scope.per }
      options.where = kind.needs == "slices" and scope.where or nil
      for key, value in pairs(kind.options) do
        options[key] = value
      end
      local line = line_of(runs, options)
      local rows
      if runs.are_sets then
        rows = diff.sets(runs.before, runs.after, options)
      else
        rows = diff.runs(runs.before[1], runs.after[1], options)
      end
      table.insert(found, setmetatable({ rows = rows, line = line }, { __index = kind }))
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
  local shown = rows:select(rows:columns()[1].name, "change", "percent"):beside(rows)
  return #rows > 0 and html.table(shown, { "change" }, SIGNED, scope) or "<p>No change.</p>"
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
