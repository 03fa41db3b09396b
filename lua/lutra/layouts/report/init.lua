-- What `lutra report` shows, and in which order. `page.lua` has the look, and `pictures.lua` the
-- sections that only some traces have. Every list and chart has a bounded size, whatever the trace's.
local charts = require "lutra.layouts.report.charts"
local html = require "lutra.layouts.report.html"
local lutra = require "lutra"
local page = require "lutra.layouts.report.page"
local sections = require "lutra.layouts.report.sections"

local pictures = lutra.editable("layouts/report/pictures", sections.SHAPE)

---@alias lutra.AddSection fun(title: string, note: string, body: string)

local BINS, HISTOGRAMS, MOST_CPUS, MOST_FACTS = 120, 6, 32, 36
local LINES = { ["lines used"] = true, ["lines ignored"] = true, ["lines rejected"] = true }

---@param trace lutra.Trace
---@return string
local function short(trace)
  return trace.name:match "([^/]+)/*$" or trace.name
end

---@param scope table
---@param more table
---@return table # options for a command
local function asking(scope, more)
  more.from, more.to, more.top = scope.from, scope.to, more.top or scope.top
  return more
end

---@param trace lutra.Trace
---@param name string
---@return boolean
local function has(trace, name)
  return trace:has(name) and #trace[name] > 0
end

---@param trace lutra.Trace
---@return string
local function cards(trace)
  local parts = {}
  for _, fact in ipairs(trace:run("summary"):head(MOST_FACTS):records()) do
    if not (LINES[fact.name] or fact.name == "trace" or fact.name == "format") then
      local value = fact.value or fact.unit and tonumber(fact.text) or fact.text
      local name, shown = html.text(fact.name), html.text(value, fact.unit)
      local is_wide = #shown > 16 or #name > 24
      parts[#parts + 1] = ('<div class="%s"><dt>%s</dt><dd>%s</dd></div>'):format(
        is_wide and "wide" or "",
        name,
        shown
      )
    end
  end
  return ("<dl>%s</dl>"):format(table.concat(parts))
end

---@param trace lutra.Trace
---@return string
local function health(trace)
  local problems, lines = trace.problems, trace:lines()
  local warnings = problems:value "count(severity == 'warning')"
  local verdict = warnings == 0 and '<b class="good">No damage found.</b>'
    or ('<b class="bad">%d kind%s of warning: the figures may be partial.</b>'):format(
      warnings,
      warnings > 1 and "s" or ""
    )
  local account = lines.used + lines.rejected > 0
    and (" Lines: %d used, %d ignored, %d rejected."):format(
      lines.used,
      lines.ignored,
      lines.rejected
    )
  local listed = problems:sort("-severity"):head(30):select("severity", "message", "count", "line")
  return ("<p>%s%s</p>%s"):format(
    verdict,
    account or "",
    #problems > 0 and html.table(listed) or ""
  )
end

---@param trace lutra.Trace
---@param scope table
---@param add lutra.AddSection
local function use_over_time(trace, scope, add)
  local slices = trace:without_repeats(trace:narrow(trace.slices, scope))
  local window, spans = trace:window(scope), has(trace, "sched") and trace.sched or slices
  local span = trace:narrow(spans, window):group({}, { "first = min(ts)", "last = max(ts + dur)" })
  local first, last, origin = span:get "first", span:get "last", trace:span():get "first"
  if not last or last <= first then
    return
  end
  local step, unit = (last - first + BINS - 1) // BINS, span:select("dur = last - first"):unit "dur"
  local function since_start(time)
    return "+" .. lutra.show(time - origin, unit)
  end
  local all, labels = lutra.builder { "x:int" }, {}
  for x = 0, (last - first - 1) // step do
    all:add(x)
    labels[x] = since_start(first + x * step)
  end
  local bins = { first = first, step = step, all = all:finish() }
  local axis = { since_start(first), since_start(first + (last - first) // 2), since_start(last) }
  if not has(trace, "sched") then
    -- A GPU frame's range spans the gaps in its work.
    local outermost = slices:where("not (depth > 0) and track .. '' ~= 'frames'"):with "y = 0"
    local rows = charts.coverage(outermost, bins):with(
      { label = "$labels[x]", slices = "round(100 * covered) / 100" },
      { labels = labels }
    )
    return add(
      "Use over time",
      "How many outermost slices are under way, on average.",
      charts.columns(rows, { "slices" }, axis)
    )
  end
  local cpus = trace.sched:group("cpu"):sort "cpu"
  local each = (#cpus + MOST_CPUS - 1) // MOST_CPUS
  cpus = cpus:with({ y = "(row() - 1) // $each" }, { each = each })
  local groups = cpus:group(
    "y",
    { "count = count()", "name = 'CPU ' .. min(cpu) .. (count > 1 and '-' .. max(cpu) or '')" }
  )
  local busy =
    charts.coverage(trace:narrow(trace.sched, window):where("tid ~= 0"):join(cpus, "cpu"), bins)
  busy = busy:join(groups, "y"):with(
    { label = "$labels[x]", value = "percent(100 * covered / count)" },
    { labels = labels }
  )
  local total = busy:group(
    { "x", "label" },
    { busy = "percent(100 * sum(covered) / $cpus)" },
    { cpus = #cpus }
  )
  add(
    "Use over time",
    "How busy the CPUs are, together and each. Idle time and time that was not traced are both blank.",
    ('<div class="indented">%s</div>%s'):format(
      charts.columns(total, { "busy" }, {}),
      charts.heat {
        rows = busy,
        names = groups:values "name",
        width = #bins.all,
        full = 100,
        axis = axis,
      }
    )
  )
end

---@param trace lutra.Trace
---@param scope table
---@param add lutra.AddSection
local function hot_lists(trace, scope, add)
  local slices, repeats = trace:without_repeats(trace:narrow(trace.slices, scope))
  if #slices == 0 then
    return
  end
  local hot = trace:run("top", asking(scope, { where = scope.where }))
  add(
    "Hot slices",
    "By total time. Self time leaves out the slices inside."
      .. (
        repeats > 0
          and (" Slices that only repeat the time of others are left out: %d."):format(repeats)
        or ""
      ),
    html.table(hot, { "total" })
  )
  local figures = { html.figure("All slices", charts.histogram(slices, "dur")) }
  for _, name in hot:where("name and count > 1"):head(HISTOGRAMS - 1):rows "name" do
    local rows = slices:where("name == $name", { name = name })
    figures[#figures + 1] = html.figure(html.name(tostring(name)), charts.histogram(rows, "dur"))
  end
  add("Durations", "How many slices last how long.", html.grid(figures))
  local longest = trace:run(
    "top",
    asking(scope, { where = scope.where, longest = true, top = math.min(scope.top, 10) })
  )
  longest = longest:with(
    { ts = longest:unit "ts" == "ticks" and "ts - $first" or "ts - instant($first)" },
    trace:span():record()
  )
  add(
    "Longest slices",
    "Each starts so long after the trace does.",
    html.table(longest:select("name", "dur", "self", "start = ts", "process", "track"), { "dur" })
  )
end

---@param trace lutra.Trace
---@param scope table
---@param add lutra.AddSection
local function scheduling(trace, scope, add)
  if #trace.states == 0 then
    return
  end
  local threads = trace:run("threads", asking(scope, {}))
  add(
    "Threads",
    "Runnable time is spent waiting for a CPU.",
    html.table(threads, { "running", "runnable" })
  )
  if trace.states:ensure("wake_event"):value "count(wake_event and dur)" > 0 then
    local rows = trace:run("latency", asking(scope, { top = math.min(scope.top, 10) }))
    local note = ("From %s to the switch-in."):format(rows:value "first(since)" or "the wake-up")
    add(
      "Wake-up latency",
      note,
      html.table(rows:drop "since", { "p99" }) .. html.notes(rows:notes())
    )
  end
end

---@param trace lutra.Trace
---@param other lutra.Trace
---@param scope table
---@param add lutra.AddSection
local function changes(trace, other, scope, add)
  local filters = { change = "human|signed", percent = "human|signed" }
  local function compare(title, note, options, name)
    if has(trace, name) and has(other, name) then
      options.other = other
      options.top = 0
      local all = trace:run("diff", asking(scope, options))
      local rows = all:where("change ~= 0 or status"):top(scope.top)
      add(title, note, #rows > 0 and html.table(rows, { "change" }, filters) or "<p>No change.</p>")
    end
  end
  compare(
    "Changed slices",
    "Total time by name, largest change first.",
    { where = scope.where },
    "slices"
  )
  compare("Changed shaders", "Own time.", { table = "work", by = "shader", metric = "own" }, "work")
  compare("Changed threads", "Running time by name.", { metric = "running" }, "states")
  compare("Changed ranks", "Flops.", { table = "ranks", by = "rank", metric = "flops" }, "ranks")
end

---@param trace lutra.Trace
---@param scope table
---@param add lutra.AddSection
local function own_pictures(trace, scope, add)
  sections.draw(pictures, trace, scope, add)
  -- A copy of release 0.1's pictures.lua has one function under each format's name.
  local by_name = rawget(pictures, trace.format)
  if by_name then
    by_name(trace, scope, add)
  end
end

---@type lutra.Picture[]
local SECTIONS = {
  { draw = use_over_time, needs = { slices = {} } },
  { draw = own_pictures, needs = {} },
  { draw = hot_lists, needs = { slices = {} } },
  { draw = scheduling, needs = { states = { "tid", "state", "dur" } } },
}

---@param file file*
---@param before? lutra.Trace # to compare with
---@param trace lutra.Trace
---@param scope { from?: string, to?: string, where?: string, top: integer }
return function(file, before, trace, scope)
  local drawn = {}
  local function add(title, note, body)
    drawn[#drawn + 1] = { title = title, note = html.text(note), body = body }
  end
  if before then
    changes(before, trace, scope, add)
    add("Before", short(before), cards(before) .. health(before))
  end
  add(
    before and "After" or "Overview",
    before and short(trace) .. ", which the rest of this page shows" or "",
    cards(trace) .. health(trace)
  )
  sections.draw(SECTIONS, trace, scope, add)
  local about = { trace.format }
  for _, key in ipairs { "from", "to", "where" } do
    about[#about + 1] = scope[key] and ("%s %s"):format(key, html.text(scope[key]))
  end
  page(
    file,
    html.text(before and short(before) .. " → " .. short(trace) or short(trace)),
    table.concat(about, " · "),
    drawn
  )
end
