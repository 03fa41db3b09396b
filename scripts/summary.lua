local findings = require "lutra.layouts.findings"
local layout = require "lutra.layouts.summary"
local lutra = require "lutra"
local summary = require "lutra.analyses.summary"
local trace_facts = require "lutra.layouts.facts"
local with_short_names = require "lutra.layouts.kernel-names"

local TOP = 5

---@param trace lutra.Trace
---@return lutra.Fact[] # each is { name, value, unit }
local function facts_of(trace)
  local facts, lines = { { "trace", trace.name }, { "format", trace.format } }, trace:lines()
  for _, fact in ipairs(trace_facts(trace)) do
    table.insert(facts, fact)
  end
  if lines.used + lines.ignored + lines.rejected > 0 then
    table.insert(facts, { "lines used", lines.used })
    table.insert(facts, { "lines ignored", lines.ignored })
    table.insert(facts, { "lines rejected", lines.rejected })
  end
  return facts
end

---@param trace lutra.Trace
---@param options lutra.Options
---@return lutra.Section[] # each is { heading, rows }; one with no rows is left out
local function sections_of(trace, options)
  local threads = summary.busiest_threads(trace, options)
  local slices = summary.costliest_slices(trace, options)
  return {
    { "Busiest threads", trace:with_recorded_ids(threads:head(TOP)) },
    {
      "Slices by total time",
      with_short_names(slices:head(TOP):with_note(slices:notes()), trace.slices),
    },
    { "Problems", summary.problems(trace) },
  }
end

---For CSV and JSON: a row for each fact, with a number in `value` or else text in `text`.
---@param facts lutra.Fact[]
---@return lutra.Table
local function as_table(facts)
  local rows = lutra.builder { "name:text", "value:int", "unit:text", "text:text" }
  for _, fact in ipairs(facts) do
    local name, value, unit = fact[1], fact[2], fact[3]
    if math.type(value) == "integer" then
      rows:add(name, value, unit, nil)
    else
      rows:add(name, nil, unit, tostring(value))
    end
  end
  return rows:finish()
end

return lutra.command {
  summary = "What a trace holds, what takes its time, and whether it is damaged",
  group = "contents",
  description = "--from and --to apply to the findings and the lists, but not to the facts about the trace.",
  common = { "from", "to" },
  run = function(trace, options)
    local facts = facts_of(trace)
    return as_table(facts),
      function(file)
        findings.write(file, findings.of(trace, { from = options.from, to = options.to }))
        layout(file, facts, sections_of(trace, options))
      end
  end,
}
