local findings = require "lutra.layouts.findings"
local ids = require "lutra.layouts.ids"
local layout = require "lutra.layouts.summary"
local lutra = require "lutra"
local trace_facts = require "lutra.layouts.facts"
local with_short_names = require "lutra.layouts.kernel-names"

local TOP = 5

---@param trace lutra.Trace
---@return lutra.Fact[]
local function facts_of(trace)
  local facts = { { "trace", trace.name }, { "format", trace.format } }
  local lines, own = trace:lines(), trace_facts(trace)
  table.move(own, 1, #own, #facts + 1, facts)
  if lines.used + lines.ignored + lines.rejected > 0 then
    for _, fate in ipairs { "used", "ignored", "rejected" } do
      facts[#facts + 1] = { "lines " .. fate, lines[fate] }
    end
  end
  return facts
end

---@param trace lutra.Trace
---@param window lutra.Window
---@return lutra.Table
local function busiest_threads(trace, window)
  return trace
    :narrow(trace.sched, window)
    :where("tid ~= 0")
    :rank("tid", "dur")
    :head(TOP)
    :join(trace.threads:select("tid", "name", "pid"), "tid")
    :select("tid", "name", "pid", "running = total")
end

---@param trace lutra.Trace
---@param window lutra.Window
---@return lutra.Section[]
local function sections_of(trace, window)
  local counted, repeats = trace:without_repeats(trace:narrow(trace.slices, window))
  local note = ("Slices that only repeat the time of others are left out: %d."):format(repeats)
  local slices = counted:rank("name", trace:measure "slices", { "max = max(dur)" })
  local hottest, sections = slices:head(TOP):select("total", "count", "max", "name"), {}
  sections[1] = trace:has "sched"
      and trace:has "threads"
      and { "Busiest threads", ids.shown(trace, busiest_threads(trace, window)) }
    or nil
  sections[#sections + 1] = {
    "Slices by total time",
    with_short_names(hottest:with_note(repeats > 0 and note or nil), counted),
  }
  local place = trace.problems:value "count(line) == 0 and count(offset) > 0" and "offset" or "line"
  sections[#sections + 1] =
    { "Problems", trace.problems:select("severity", "count", place, "message") }
  return sections
end

---For programs: a row for each fact, with a number in `value` or else text in `text`.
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
  summary = "What a trace holds, what takes its time, and whether it is whole",
  group = "contents",
  description = "--from and --to are for the findings and the lists. The facts are of the whole trace.",
  common = { "from", "to" },
  run = function(trace, options)
    local facts = facts_of(trace)
    return as_table(facts),
      function(file)
        findings.write(file, findings.of(trace, { from = options.from, to = options.to }))
        layout(file, facts, sections_of(trace, trace:window(options)))
      end
  end,
}
