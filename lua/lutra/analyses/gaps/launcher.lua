-- What the thread that launches a device's next work did in a gap, by the kernel's events.
local causes = require "lutra.analyses.why.causes"
local kernel = require "lutra.models.kernel.threads"

local launcher = {}

---@param trace lutra.Trace
---@return boolean # whether the kernel's events tell of any thread that launches work
function launcher.is_known(trace)
  if not (trace:has "states" and trace:has "device_work" and #trace.states > 0) then
    return false
  end
  return #trace.device_work
    :ensure("launch_tid")
    :group("tid = launch_tid")
    :semi_join(trace.states, "tid") > 0
end

---@param trace lutra.Trace
---@param gaps lutra.Table # with `launch_tid`
---@return lutra.Table # their parts: the row of the `gap`, dur, tid, and the thread's `state` and its `cause`
function launcher.parts(trace, gaps)
  local spans = gaps:select("ts", "dur", "tid = launch_tid", "gap = row()"):drop("raw"):where "tid"
  local found =
    causes.of(trace, spans:union "tid"):select("ts", "dur", "tid", "state", "cause", "other_tid")
  return spans:intersect(found:drop "raw", "tid")
end

local TIMES = {}
for _, doing in ipairs(kernel.DOINGS) do
  table.insert(
    TIMES,
    ("%s = sum(if state == '%s' then dur else zero(dur) end)"):format(doing, doing)
  )
end
table.insert(TIMES, "not_traced = sum(if state == 'not traced' then dur else zero(dur) end)")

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
    :join(parts:group("gap", TIMES), "gap")
    :join(reasons, "gap")
    :drop "gap"
end

return launcher
