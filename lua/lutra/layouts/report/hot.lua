-- The report's lists of what takes the time: slices, functions and threads.
local charts = require "lutra.layouts.report.charts"
local functions = require "lutra.analyses.functions"
local hot_lists = require "lutra.analyses.hot"
local html = require "lutra.layouts.report.html"
local latency = require "lutra.analyses.latency"
local names = require "lutra.layouts.report.names"
local slices = require "lutra.analyses.slices"
local thread_times = require "lutra.analyses.threads"
local threads = require "lutra.models.kernel.threads"

local hot = {}

local HISTOGRAMS, LONGEST = 6, 50
local HOT_BYTES, THREAD_BYTES = 400000, 250000 -- of the page, for the lists that are searched the most

---@param trace lutra.Trace
---@param rows lutra.Table # slices
---@return boolean # whether the scheduler's events tell what their threads did
local function have_states(trace, rows)
  return slices.have_states(trace) and #slices.on_threads(rows) > 0
end

local STATE_SUMS = { "max = max(_length)" }
for _, name in ipairs(slices.TIMES) do
  table.insert(STATE_SUMS, ("%s = sum(%s)"):format(name, name))
end

---A slice that only sleeps is long, so the time on a CPU ranks.
---@param trace lutra.Trace
---@param all lutra.Table # slices
---@return lutra.Table
local function by_running(trace, all)
  return slices
    .with_states(trace, all)
    :rank("name", "dur", STATE_SUMS)
    :sort("-running")
    :select(
      "name",
      "running",
      "runnable",
      "sleeping",
      "blocked",
      "not_traced",
      "total",
      "count",
      "max"
    )
    :with_note(threads.caveat(trace))
end

local BY_RUNNING = "By the time that their threads ran. Runnable time is spent waiting for a CPU."
local BY_TOTAL = "By total time. Self time leaves out the slices inside."

---@param trace lutra.Trace
---@param all lutra.Table # slices
---@param with_states boolean
---@return lutra.Table
local function longest(trace, all, with_states)
  local rows = all:sort("-dur"):head(LONGEST)
  local times = rows:select "self"
  if with_states then
    times = slices.with_states(trace, rows):select(threads.DOINGS)
  end
  local list = rows
    :select("name", "dur")
    :beside(names.of_slices(trace:with_recorded_ids(rows)):select("thread", "process"))
    :beside(times)
    :beside(html.since_start(trace, rows:select "ts"))
  if #rows < #all then
    return list:with_note(("These are the %d longest of %d slices."):format(#rows, #all))
  end
  return list
end

---@param all lutra.Table # slices
---@param list lutra.Table # their hot list
---@return string # a histogram of all, and one for each of the first names
local function histograms(all, list)
  local figures = { html.figure("All slices", charts.histogram(all, "dur")) }
  for _, name in list:where("name and count > 1"):head(HISTOGRAMS - 1):rows "name" do
    local rows = all:where("name == $name", { name = name })
    table.insert(figures, html.figure(html.name(tostring(name)), charts.histogram(rows, "dur")))
  end
  return html.grid(figures)
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
function hot.slices(trace, scope, add)
  local all, repeats = trace:without_repeats(trace:narrow(trace.slices:with "_length = dur", scope))
  if #all == 0 then
    return
  end
  local with_states = have_states(trace, all)
  local list, explanation, measure
  if with_states then
    list = by_running(trace, all):with_note(slices.note_on_repeats(repeats))
    explanation, measure = BY_RUNNING, "running"
  else
    list = hot_lists.list(trace, { from = scope.from, to = scope.to, where = scope.where })
    explanation, measure = BY_TOTAL, "total"
  end
  local limits = { top = scope.top, bytes = HOT_BYTES }
  add("Hot slices", explanation, html.table(list, { measure }, nil, limits))
  local whole = trace:without_repeats(trace:overlapping(trace.slices, scope))
  local table_of_longest = html.table(longest(trace, whole, with_states), { "dur" }, nil, scope)
  add(
    "Longest slices",
    "Each with its whole length. A start is counted from the start of the trace.",
    table_of_longest
  )
  add("Durations", "How many slices last how long.", histograms(whole, list))
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
function hot.threads(trace, scope, add)
  if #trace.states == 0 then
    return
  end
  local times = thread_times.times(trace, trace:window(scope))
  local limits = { top = scope.top, bytes = THREAD_BYTES }
  local list = html.table(names.of_threads(trace, times), { "running", "runnable" }, nil, limits)
  local notes = times:with_note(names.note_on_processes(trace, times)):notes()
  add("Threads", "Runnable time is spent waiting for a CPU.", list .. html.notes(notes))
  if trace.states:ensure("wake_event"):value "count(wake_event and dur)" > 0 then
    local rows = latency.of(trace, { from = scope.from, to = scope.to })
    local note = ("From %s to the switch-in."):format(rows:value "first(since)" or "the wake-up")
    add(
      "Wake-up latency",
      note,
      html.table(names.of_threads(trace, rows:drop "since"), { "p99" }, nil, scope)
        .. html.notes(rows:notes())
    )
  end
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
function hot.functions(trace, scope, add)
  local window = trace:window(scope)
  if not functions.are_in(trace) or ((window.from or window.to) and not trace.samples:get "ts") then
    return
  end
  local all = functions.list(trace, { from = window.from, to = window.to })
  if #all > 0 then
    local rows = all:select(
      "name",
      "self",
      "self_share",
      "total",
      "total_share",
      "self_samples",
      "module = match(tostring(module), '[^/]*$')"
    )
    add(
      "Hottest functions",
      "By the samples that end in each. A total also counts the functions that it calls.",
      html.table(rows:without_notes():with_note(all:notes()), { "self" }, nil, scope)
    )
  end
end

return hot
