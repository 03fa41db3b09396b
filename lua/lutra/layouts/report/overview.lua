-- The report's findings, its cards of facts, and the trace's health.
local html = require "lutra.layouts.report.html"
local moment = require "lutra.layouts.report.moment"
local needs = require "lutra.layouts.needs"
local trace_facts = require "lutra.layouts.facts"
local words = require "lutra.layouts.findings.words"

local overview = {}

local MOST_FACTS = 36

---@param trace lutra.Trace
---@param found lutra.Finding[]
---@return string
function overview.findings(trace, found)
  local items = {}
  for index, finding in ipairs(found) do
    local class, link, command = "", "", ""
    if finding.moment then
      link = (' <a href="#%s">See the moment</a>'):format(moment.address(trace, finding.moment))
    end
    if finding.is_bad then
      class = "warns"
    end
    if finding.line then
      command = ("<code>%s</code>"):format(html.command(finding.line))
    end
    items[index] = ('<li class="%s">%s%s%s</li>'):format(
      class,
      html.text(finding[1]),
      link,
      command
    )
  end
  return ('<ul id="findings">%s</ul>'):format(table.concat(items, "\n"))
end

---@param facts lutra.Fact[]
---@return string
local function cards(facts)
  local parts = {}
  for index = 1, math.min(#facts, MOST_FACTS) do
    local fact = facts[index]
    local name, shown = html.text(fact[1]), html.text(fact[2], fact[3])
    local class = ""
    if #shown > 14 or #name > 24 then
      class = "wide"
    end
    parts[index] = ('<div class="%s"><dt>%s</dt><dd>%s</dd></div>'):format(class, name, shown)
  end
  return ("<dl>%s</dl>"):format(table.concat(parts))
end

---@param trace lutra.Trace
---@return string
local function health(trace)
  local problems, lines = trace.problems, trace:lines()
  local warnings = problems:value "count(severity == 'warning')"
  local verdict = '<b class="good">No damage found.</b>'
  if warnings > 0 then
    local form = '<b class="bad">%s of warning: the figures may be partial.</b>'
    verdict = form:format(words.count(warnings, "kind"))
  elseif trace:has_problem "open_array" then
    verdict = "<b>The file's array is not closed, so it may be cut short.</b>"
  end
  if lines.used + lines.rejected > 0 then
    local form = "%s Lines: %d used, %d ignored, %d rejected."
    verdict = form:format(verdict, lines.used, lines.ignored, lines.rejected)
  end
  local paragraph = ("<p>%s</p>"):format(verdict)
  if #problems == 0 then
    return paragraph
  end
  local listed = problems
    :sort("-severity")
    :map("message", "message:text", html.without_advice)
    :select("message", "severity", "count", "line")
  return paragraph .. html.table(listed, nil, nil, { bytes = 20000 })
end

---@param trace lutra.Trace
---@return string
function overview.of_trace(trace)
  return cards(trace_facts(trace)) .. health(trace)
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope # with `from` or `to`
---@return string? # nil if the trace has no times
function overview.of_window(trace, scope)
  local span, window = trace:span(), trace:window(scope)
  if not span:get "first" then
    return nil
  end
  local traced = trace:narrow(trace:between(), window)
  local from, length = traced:value "first(ts)", traced:value "sum(dur) or 0"
  local unit = span:select("dur = last - first"):unit "dur"
  local facts = { { "start", from, span:unit "first" }, { "duration", math.max(length, 0), unit } }
  for _, name in ipairs { "events", "slices" } do
    if needs.has_rows(trace, name) and trace[name]:has "ts" then
      table.insert(facts, { name, #trace:narrow(trace[name], window) })
    end
  end
  if needs.has_rows(trace, "sched") then
    local busy = trace:narrow(trace.sched, window):value "sum(if tid ~= 0 then dur end) or 0"
    table.insert(facts, { "running time of all CPUs", busy, unit })
  end
  return cards(facts)
end

return overview
