-- Interrupt handlers as the scheduler meets them: which one had a CPU, and which one woke a thread.
local kernel = require "lutra.models.kernel.threads"
local lutra = require "lutra"
local overlaps = require "lutra.models.common.overlaps"

local handlers = {}

local LABEL = "handler = (if kind == 'soft' then 'softirq ' else 'interrupt ' end) "
  .. ".. (tostring(name) or tostring(irq) or 'with no name')"

---@param trace lutra.Trace
---@return lutra.Table # the rows of `irqs` whose end is known, each with a `handler` such as "softirq TIMER"
function handlers.runs(trace)
  return trace:optional("irqs", "ts", "dur", "cpu", "kind", "irq", "name"):where("dur"):with(LABEL)
end

---The runs without the time of those that interrupt them, so that no two overlap on a CPU. `run` numbers the runs.
---@type fun(trace: lutra.Trace): lutra.Table
handlers.own_times = lutra.cached(function(trace)
  return overlaps.innermost(handlers.runs(trace):drop("raw"):with "run = row()", "cpu")
end)

---@param trace lutra.Trace
---@param rows lutra.Table # with ts, dur and cpu
---@return lutra.Table # cut further, with the `handler` that had the CPU and the number of its `handler_run`, or nulls
function handlers.cut(trace, rows)
  local own = handlers.own_times(trace)
  if #own == 0 then
    return rows:ensure("handler", "handler_run")
  end
  return overlaps.cut_by(
    rows,
    own:select("ts", "dur", "cpu", "handler", "handler_run = run"),
    "cpu"
  )
end

---Softirqs do not interrupt `ksoftirqd`, since that thread exists to run them.
---@param trace lutra.Trace
---@param runs lutra.Table # of threads: ts, dur, tid, cpu
---@return lutra.Table # as `cut` gives, and where there is a handler, the same in words as `cause`
function handlers.interrupting(trace, runs)
  local rows = handlers.cut(trace, runs)
  local causes =
    kernel.with_names(trace, rows:where("handler"):select("tid", "handler")):select [[cause =
    if starts(name, 'ksoftirqd/') and starts(handler, 'softirq') then 'in ' .. handler
    else 'paused by ' .. handler end]]
  return rows:beside(causes, "handler")
end

---@param trace lutra.Trace
---@param woken lutra.Table # the `ts`, `tid` and `event` of some wake-ups, or nulls
---@return lutra.Table # for each, the `handler` that gave it, or null
function handlers.waking(trace, woken)
  if #handlers.own_times(trace) == 0 then
    return woken:select "handler = nil"
  end
  local wakeups = trace:optional("wakeups", "ts", "tid", "event", "handler"):semi_join(woken, "tid")
  return woken:asof(wakeups, { "tid", "event" }):select "handler"
end

---@param wakeups lutra.Table # ts, cpu, and the row's `number`
---@param runs lutra.Table # of one kind
---@return lutra.Table # for each wake-up, the `handler` that has started and not yet ended
local function open_at(wakeups, runs)
  return wakeups
    :asof(runs:select("ts", "cpu", "stop = ts + dur", "handler"), "cpu", { ties = "capture" })
    :sort("number")
    :select "handler = if ts <= stop then handler end"
end

---A hard interrupt that has no events of its own may come during a softirq. Only the wake-up's flags show that.
---@param trace lutra.Trace
---@param wakeups lutra.Table # ts, cpu, waker_cpu, waker, in_hard_interrupt
---@return lutra.Table # for each, the `handler` that gave it, or null
function handlers.of_wakeups(trace, wakeups)
  local runs = handlers.runs(trace)
  if #runs == 0 then
    return wakeups:select "handler = nil"
  end
  local places = wakeups:select("ts", "cpu = cpu or waker_cpu", "number = row()")
  return wakeups
    :beside(open_at(places, runs:where "kind ~= 'soft'"):select "hard = handler")
    :beside(open_at(places, runs:where "kind == 'soft'"):select "soft = handler")
    :select [[handler =
      if waker > 0 then nil
      elseif in_hard_interrupt then hard
      elseif in_hard_interrupt == false then soft
      else hard or soft end]]
end

return handlers
