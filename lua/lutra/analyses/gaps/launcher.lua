-- What the thread that launches a device's next work did in a gap, by the kernel's events or a profiler's own.
local causes = require "lutra.analyses.why.causes"
local kernel = require "lutra.models.kernel.threads"

local launcher = {}

---@param trace lutra.Trace
---@param name string # of a table with `tid`
---@return boolean # whether it tells of any thread that launches work
local function tells_of_launchers(trace, name)
  if not (trace:has(name) and trace:has "device_work" and #trace[name] > 0) then
    return false
  end
  return #trace.device_work
    :ensure("launch_tid")
    :group("tid = launch_tid")
    :semi_join(trace[name], "tid") > 0
end

---@param trace lutra.Trace
---@return boolean
function launcher.is_known(trace)
  return tells_of_launchers(trace, "states") or tells_of_launchers(trace, "cpu_spans")
end

---A profiler's own switches say when a thread was off its CPU, but not whether it slept or waited for one.
---@param trace lutra.Trace
---@param spans lutra.Table # ts, dur, tid
---@return lutra.Table # their parts, with `state` and `cause`
local function on_or_off(trace, spans)
  local known = trace.cpu_spans:select(
    "ts",
    "dur",
    "tid",
    "state = if is_running then 'running' else 'off CPU' end",
    "cause = 'in ' .. call"
  )
  return spans
    :intersect(known, "tid")
    :concat(spans:subtract(known, "tid"):with "state = 'not traced'")
    :with "other_tid = null(tid)"
end

---@param trace lutra.Trace
---@param gaps lutra.Table # with `launch_tid`
---@return lutra.Table # their parts: the row of the `gap`, dur, tid, and the thread's `state` and its `cause`
function launcher.parts(trace, gaps)
  local spans = gaps:select("ts", "dur", "tid = launch_tid", "gap = row()"):drop("raw"):where "tid"
  if not tells_of_launchers(trace, "states") then
    return on_or_off(trace, spans)
  end
  local found =
    causes.of(trace, spans:union "tid"):select("ts", "dur", "tid", "state", "cause", "other_tid")
  return spans:intersect(found:drop "raw", "tid")
end

---@param trace lutra.Trace
---@return string[] # the time in each state that it can tell
local function times_in_states(trace)
  local states = { "running", "off CPU" }
  if tells_of_launchers(trace, "states") then
    states = { table.unpack(kernel.DOINGS) }
  end
  table.insert(states, "not traced")
  local times = {}
  for index, state in ipairs(states) do
    local column = state:lower():gsub(" ", "_")
    times[index] = ("%s = sum(if state == '%s' then dur else zero(dur) end)"):format(column, state)
  end
  return times
end

---@param trace lutra.Trace
---@param gaps lutra.Table # with `launch_tid`
---@return lutra.Table # for each: the thread's `tid`, its time in each state, and the `reason` for most of its waits
function launcher.times(trace, gaps)
  local parts = launcher.parts(trace, gaps)
  local reasons = parts
    :where("state ~= 'running' and state ~= 'not traced'")
    :group({ "gap", "state", "cause" }, "total = sum(dur)")
    :sort("-total")
    :distinct("gap")
    :select("gap", "reason = cause")
  return gaps
    :select("tid = launch_tid", "gap = row()")
    :join(parts:group("gap", times_in_states(trace)), "gap")
    :join(reasons, "gap")
    :drop "gap"
end

return launcher
