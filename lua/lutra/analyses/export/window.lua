-- What a viewer needs of a window: each table's rows that reach into it, whole. The window is applied first, so
-- that arguments and other lazy columns are made only for those rows.
local kernel_of = require "lutra.analyses.export.kernel"
local links_of = require "lutra.analyses.export.links"

---@class lutra.ExportedWindow
---@field from integer
---@field to integer # the window's end, or else the largest integer
---@field slices lutra.Table # with `slice`, its row in the trace's table, if it has one
---@field marks lutra.Table # with the earlier begins that have no end; each has a negative `slice`
---@field counters lutra.Table # with the value in force at `from`
---@field links lutra.Table # `source` and `target`: the `slice` of two slices or marks
---@field messages lutra.Table # as `binder_events`
---@field not_traced lutra.Table # ts, dur, cause; and a `cpu`, `device`, `rank` or `tid`
---@field threads lutra.Table # tid, pid, name
---@field processes lutra.Table # pid, name, label
---@field kernel? lutra.ExportedKernel

-- stylua: ignore
local READS = {
  "slices", "marks", "counters", "coverage", "threads", "processes", "switches", "sched", "states", "wakeups", "irqs",
  "binder_events", "task_spans",
}

-- A trace needs a row with a time in one of these. The cheapest to make come first.
local DRAWN = { "slices", "switches", "marks", "irqs", "device_steps", "counters" }

local OF_RANK = "(' (rank ' .. rank .. ')' or '')"

local PLACE = { "process", "process_name", "track", "tid", "thread", "async", "rank" }

---@param trace lutra.Trace
local function need_timeline(trace)
  for _, name in ipairs(DRAWN) do
    if trace:optional(name, "ts"):value "count(ts)" > 0 then
      return
    end
  end
  trace:need "slices"
end

---@param trace lutra.Trace
---@param window lutra.Window
---@return lutra.Table # the training steps that were timed on a device, as slices
local function steps_in(trace, window)
  local steps = trace:optional("device_steps", "ts", "dur", "step", "device", "rank")
  return trace:overlapping(steps:where "device and dur >= 0", window):select {
    "ts",
    "dur",
    "rank",
    "name = 'step ' .. step",
    "category = 'lutra.step'",
    "track = 'steps of device ' .. device .. " .. OF_RANK,
  }
end

---@param trace lutra.Trace
---@param window lutra.Window
---@return lutra.Table # the collectives of Ascend's records, which are the only work that has no slices
local function collectives_in(trace, window)
  local rows = trace:optional("collectives", "ts", "dur", "number", "device", "stream", "rank")
  return trace:overlapping(rows:where "device and dur >= 0", window):select {
    "ts",
    "dur",
    "rank",
    "name = 'collective ' .. number",
    "category = 'lutra.collective'",
    "track = 'collectives of device ' .. device .. (' stream ' .. stream or '') .. " .. OF_RANK,
  }
end

---@param trace lutra.Trace
---@param window lutra.Window
---@return lutra.Table # the runs of FFRT's tasks, as slices
local function runs_in(trace, window)
  local spans = trace:optional("task_spans", "ts", "dur", "state", "pid", "tid", "gid", "label")
  return trace:overlapping(spans, window):where("state == 'running' and dur >= 0"):select {
    "ts",
    "dur",
    "tid",
    "async = true",
    "name = label or 'task ' .. gid",
    "category = 'lutra.task'",
    "process = pid",
    "track = 'tasks on ' .. tid",
  }
end

---@param trace lutra.Trace
---@param bounds { from: integer, to: integer }
---@return lutra.Table
local function marks_in(trace, bounds)
  return trace.marks
    :ensure("kind")
    :where("ts < $to and (ts >= $from or kind == 'unfinished')", bounds)
    :with "slice = -row()"
end

---@param rows lutra.Table
---@return lutra.Table # with the columns that say where it is drawn, of the same types in every format
local function placed(rows)
  return rows:drop("raw"):ensure("name", "category", "depth", "args", table.unpack(PLACE)):with {
    "name = tostring(name)",
    "category = tostring(category)",
    "process = tostring(process)",
    "process_name = tostring(process_name)",
    "track = tostring(track)",
    "thread = tostring(thread)",
  }
end

---@param trace lutra.Trace
---@param window lutra.Window
---@return lutra.Table # the spans in which a device or a rank was not recorded
local function gaps_in(trace, window)
  local rows = trace:optional("coverage", "ts", "dur", "cpu", "device", "rank", "recorded", "cause")
  return trace:narrow(rows:where "not recorded and dur > 0", window)
end

---@param trace lutra.Trace
---@param options? lutra.Selection # `where` chooses slices
---@return lutra.ExportedWindow
return function(trace, options)
  options = options or {}
  trace:will_read(table.unpack(READS))
  need_timeline(trace)
  local window, span = trace:window(options), trace:span():record()
  local slices =
    trace:overlapping(trace.slices:with "slice = row()", options):where "ts and dur >= 0"
  local counters = trace:in_window("counters", window):where "ts and value"
  local gaps = gaps_in(trace, window)
  local first = math.min(span.first or 0, counters:value "min(ts)" or math.maxinteger)
  local bounds = { from = math.max(window.from or first, first), to = window.to or math.maxinteger }
  local kernel, not_traced = kernel_of(trace, bounds, gaps:where "cpu")
  local marks = placed(marks_in(trace, bounds))
  if bounds.from > (span.last or 0) then -- nothing is known to last after the trace
    marks, counters = marks:head(0), counters:head(0)
  end
  return {
    from = bounds.from,
    to = bounds.to,
    slices = placed(slices):concat(
      placed(steps_in(trace, window)),
      placed(collectives_in(trace, window)),
      placed(runs_in(trace, window))
    ),
    marks = marks,
    counters = placed(counters:ensure "cpu"),
    links = links_of(trace, slices, marks, window),
    messages = trace:starting_in(
      trace:optional("binder_events", "ts", "tid", "phase", "id"),
      window
    ),
    not_traced = gaps:where("not cpu"):concat(not_traced):ensure "tid",
    threads = trace:optional("threads", "tid", "pid", "name"),
    processes = trace:optional("processes", "pid", "name", "label"),
    kernel = kernel,
  }
end
