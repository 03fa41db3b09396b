-- What an export holds of a trace: all its tables, or those that make a timeline.
local arrows_of = require "lutra.analyses.export.arrows"

local export =
  { place = require "lutra.analyses.export.place", window = require "lutra.analyses.export.window" }

---@param trace lutra.Trace
---@param options? lutra.Selection # `where` chooses slices
---@return table<string, lutra.Table> # by name, cut to the window; without the personal ones
function export.tables(trace, options)
  options = options or {}
  local tables, window = {}, trace:window(options)
  for _, name in ipairs(trace:tables()) do
    if name == "slices" then
      tables[name] = trace:narrow(trace.slices, options)
    elseif not trace:is_personal(name) then
      tables[name] = trace:narrow(trace[name], window)
    end
  end
  return tables
end

---@param trace lutra.Trace
---@param name string
---@return boolean
local function has_rows(trace, name)
  return trace:has(name) and #trace[name] > 0
end

---A counter keeps its value until the next, so the one before the window starts it.
---@param trace lutra.Trace
---@param window lutra.Window
---@return lutra.Table
local function counters_in(trace, window)
  local rows = trace
    :in_window("counters", window)
    :where("ts and value")
    :ensure("cpu", "tid", "track")
    :with("owner = tostring(cpu or tid) or track")
    :with("name = if owner then name .. ' ' .. owner else tostring(name) end")
    :drop("owner")
    :over(
      { "process", "name" },
      { dur = "max((next(ts) or $last) - ts, 0)" },
      { last = trace:span():get "last" or 0 }
    )
  return trace:narrow(rows, window)
end

---@param trace lutra.Trace
---@return boolean # whether it has devices of several files, that only their names tell apart
local function mixes_devices(trace)
  local names = trace:optional("device_work", "device"):group "name = tostring(device)"
  local is_marked = "contains(name, ' (file ') or contains(name, ' of rank ')"
  return #names:where(is_marked) > 0 or trace:has_problem "mixed_devices"
end

---@param trace lutra.Trace
---@param options? lutra.Selection # `where` chooses slices
---@return lutra.Timeline # for layouts/chrome
function export.timeline(trace, options)
  options = options or {}
  local window = trace:window(options)
  ---@type lutra.Timeline
  local timeline = {
    format = trace.format,
    adds_up_own = trace:measure "slices" ~= "dur" and trace.slices:has "own",
    slices = trace:narrow(trace.slices, options):where "ts and dur >= 0",
    marks = trace:narrow(trace.marks, window):where "ts",
    counters = counters_in(trace, window),
    arrows = arrows_of(trace, window),
    is_combined = trace:has "captures",
    mixes_devices = mixes_devices(trace),
  }
  if has_rows(trace, "sched") then
    timeline.sched = trace:narrow(trace.sched, window):where "tid ~= 0"
  end
  if has_rows(trace, "task_spans") then
    timeline.task_runs = trace:narrow(trace.task_spans, window):where "state == 'running'"
  end
  if has_rows(trace, "threads") then
    timeline.threads = trace.threads
  end
  if #trace:split_by_rank() > 1 then
    timeline.job_processes = trace:optional("processes", "pid", "os_pid", "label")
  end
  if trace:has "device_steps" then
    -- A step that has no device is the host's, and so is among the slices already.
    local steps = trace.device_steps:where "device and ts and dur >= 0"
    if #steps > 0 then
      timeline.steps = trace:narrow(steps, window)
    end
    if has_rows(trace, "collectives") then
      timeline.collectives = trace:narrow(trace.collectives:where "ts and dur", window)
    end
  end
  local has_spans = timeline.sched or timeline.steps or #trace.slices > 0
  if not has_spans and #trace.counters + #trace.marks:where "ts" == 0 then
    trace:need "slices"
  end
  return timeline
end

return export
