-- The kernel's part of a window: what the CPUs and the threads do in it, and where that is unknown.

---@class lutra.ExportedKernel
---@field switches lutra.Table # those in the window
---@field sched lutra.Table # the sched slices that reach into it
---@field states lutra.Table # likewise
---@field irqs lutra.Table # likewise
---@field gaps lutra.Table # ts, dur, cpu: where events are missing

---@param sched lutra.Table
---@param cpus lutra.Table
---@param gaps lutra.Table
---@param span lutra.Table # one row
---@return lutra.Table # ts, dur, cpu, cause
local function unknown_on_cpus(sched, cpus, gaps, span)
  local unknown = cpus:cross_join(span):subtract(sched:select("ts", "dur", "cpu"), "cpu")
  local causes = unknown
    :select("ts", "dur", "cpu", "start = ts")
    :intersect(gaps:select("ts", "dur", "cpu", "cause"), "cpu")
    :group({ "cpu", "ts = start" }, "cause = first(cause)")
  return unknown:join(causes, { "cpu", "ts" })
end

---A thread's last state has no length either, but nothing contradicts it.
---@param states lutra.Table # those in the window, those of unknown length, and each thread's next after it
---@param bounds { from: integer, to: integer }
---@return lutra.Table # ts, dur, tid: from the start of each such state to the thread's next
local function unknown_on_threads(states, bounds)
  return states
    :over("tid", "stop = next(ts)")
    :where("not dur and stop > $from and ts < $to", bounds)
    :select("ts", "dur = stop - ts", "tid")
end

---@param trace lutra.Trace
---@param bounds { from: integer, to: integer }
---@param gaps lutra.Table # of the CPUs, cut to the window
---@return lutra.ExportedKernel?
---@return lutra.Table? # ts, dur, and a `cpu` or a `tid`: where it is unknown what that did
return function(trace, bounds, gaps)
  if not trace:has "switches" then
    return nil
  end
  local whole = trace:span():record()
  local first, last = math.max(bounds.from, whole.first or 0), math.min(bounds.to, whole.last or 0)
  local inside = "ts < $to and (ts >= $from or ts + dur > $from)"
  local sched = trace.sched:where(inside, bounds)
  local states = trace.states:where(
    "tid ~= 0 and ts < $to and (not dur or ts >= $from or ts + dur > $from)",
    bounds
  )
  local later = trace.states:select("ts", "tid"):where("ts >= $to", bounds):distinct "tid"
  local doubted = unknown_on_threads(states:select("ts", "dur", "tid"):concat(later), bounds)
  local cpus = trace:optional("coverage", "cpu"):where("cpu"):group "cpu"
  local span = trace:between(first, math.max(first, last)):select("ts", "dur")
  local irqs = trace:optional("irqs", "ts", "dur", "cpu", "kind", "irq", "name")
  local kernel = {
    switches = trace.switches:where("ts >= $from and ts < $to", bounds):drop "raw",
    sched = sched:drop "raw",
    states = states:where(inside, bounds):drop "raw",
    irqs = irqs:where("dur and " .. inside, bounds),
    gaps = gaps,
  }
  if #trace.switches == 0 then -- no CPU has a lane, so none can look idle
    return kernel, gaps
  end
  return kernel, unknown_on_cpus(sched, cpus, gaps, span):concat(doubted:intersect(span))
end
