-- A first look at a trace: its busiest threads, its costliest slices, and its problems.
local slices = require "lutra.analyses.slices"

local summary = {}

---@param trace lutra.Trace
---@param options? lutra.Selection # its window
---@return lutra.Table # tid, name, pid, running; no rows unless the trace has the scheduler's events
function summary.busiest_threads(trace, options)
  local runs = trace
    :optional("states", "ts", "dur", "tid", "state")
    :drop("raw")
    :where "state == 'Running' and dur"
  return trace
    :narrow(runs, trace:window(options or {}))
    :rank("tid", "dur")
    :join(trace:optional("threads", "tid", "name", "pid"), "tid")
    :select("tid", "name", "pid", "running = total")
end

---@param trace lutra.Trace
---@param options? lutra.Selection # its window
---@return lutra.Table # total, count, max, name
function summary.costliest_slices(trace, options)
  local counted, repeats =
    trace:without_repeats(trace:narrow(trace.slices, trace:window(options or {})))
  return counted
    :rank("name", trace:measure "slices", { "max = max(dur)" })
    :select("total", "count", "max", "name")
    :with_note(slices.note_on_repeats(repeats))
end

---@param trace lutra.Trace
---@return lutra.Table # severity, count, the first `line` or else `offset`, and message
function summary.problems(trace)
  local problems = trace.problems
  if problems:value "count(line) == 0 and count(offset) > 0" then
    return problems:select("severity", "count", "offset", "message")
  end
  return problems:select("severity", "count", "line", "message")
end

return summary
