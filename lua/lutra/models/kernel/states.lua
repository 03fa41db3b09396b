-- Each thread's states. A state lasts from one edge of the thread's life to the next: a switch in, a switch out or
-- a wake-up. Where the next edge cannot follow it, events are missing, and its `dur` is null.
local edges = require "lutra.models.kernel.edges"

local states = {}

---What a thread in a state is doing. `I` and `D|N` are idle waits, which add nothing to the load.
---@param state string
---@return "running"|"runnable"|"blocked"|"sleeping"
function states.doing(state)
  if state == "Running" then
    return "running"
  elseif state == "R" or state == "R+" then
    return "runnable"
  elseif state:find "^D" and not state:find "N" then
    return "blocked"
  end
  return "sleeping"
end

---A thread that is woken twice has run in between. If every CPU was being recorded then, switches are missing.
---@param trace lutra.Trace
---@param repeats lutra.Table # from `edges.starts`
---@param switches lutra.Table
---@param gaps lutra.Table # when some CPU is known not to be recorded
---@return lutra.Table # ts, dur: the time between two such wake-ups
local function unfinished_waits(trace, repeats, switches, gaps)
  if #repeats == 0 then
    return repeats:select("ts", "dur"):drop "raw"
  end
  local all_recorded = switches
    :group("cpu", { "first = first(ts)", "last = last(ts)" })
    :group({}, { "ts = max(first)", "dur = min(last) - ts" })
    :subtract(gaps)
  local waits = repeats
    :where("is_twice and last_switch")
    :select("stop = ts", "ts = ts - since", "dur = stop - ts")
    :enclosing(all_recorded:select("ts", "dur", "recorded_till = ts + dur"))
    :where "stop <= recorded_till"
  trace:report {
    kind = "missing_switches",
    message = "waits of unknown length, because switches are missing: the thread is woken again before it runs",
    rows = waits,
  }
  return waits:select("ts", "dur"):drop "raw"
end

---A wait for a CPU ends with a switch in, and a sleep with that or a wake-up. Time on a CPU already has its `dur`.
---But a thread that has another edge during that time has left the CPU unseen.
---@param trace lutra.Trace
---@param starts lutra.Table # the edges that start a state
---@return lutra.Table # with `dur` and the `following` edge
---@return lutra.Table # ts, dur: from the start of each such time on a CPU to that edge
local function with_durations(trace, starts)
  local rows = starts:over({ "tid", "losses" }, {
    "following = next(edge)",
    "length = next(ts) - ts",
    "overlaps = edge == $IN and length < dur",
    "has_known_end = (edge ~= $IN and following == $IN) or (edge == $SLEEP and following > $IN)",
    "dur = if overlaps then nil elseif has_known_end and not untraced then length else dur end",
  }, edges.KINDS)
  local overlapping = rows:select("ts", "dur = length", "overlaps"):where "overlaps"
  trace:report {
    kind = "overlapping_stay",
    message = "times on a CPU left out of the states because switches are missing: "
      .. "the thread is seen elsewhere meanwhile",
    rows = overlapping,
  }
  return rows:drop("length", "overlaps", "has_known_end"), overlapping:drop("overlaps", "raw")
end

---`sched_waking` can come while a thread is still on its way to sleep. If the thread then runs with no other
---wake-up, it never slept, but waited for a CPU.
---@param rows lutra.Table # states, with the edges `before` and `following` each
---@param wakeups lutra.Table
---@return lutra.Table
local function with_early_wakeups(rows, wakeups)
  local is_early = "edge == $SLEEP and before == $WAKING and following == $IN"
  local marked = rows:with({ is_early = is_early }, edges.KINDS)
  local early = marked:select("ts", "tid", "losses", "is_early"):where "is_early"
  if #early == 0 then
    return rows
  end
  local candidates = wakeups:select("ts", "tid", "losses", "woken = ts", "waker", "event")
  local woken = early
    :asof(candidates, { "tid", "losses" })
    :with("is_race = number(ts - woken) <= $race", { race = edges.WAKEUP_RACE })
    :select("early_waker = if is_race then waker end", "early_event = if is_race then event end")
  return marked:beside(woken, "is_early"):with {
    "state = if early_event then 'R' else state end",
    "waker = early_waker or waker",
    "wake_event = early_event or wake_event",
  }
end

---@param trace lutra.Trace
---@param switches lutra.Table # with `losses`, and the `dur` of the sched slice that each starts
---@param wakeups lutra.Table # ts, tid, waker, event, target_cpu, untraced, losses
---@param cpus lutra.Table # the rows of `coverage` that are about CPUs
---@return lutra.Table # ts, dur, tid, state, waker, cpu, wake_event, and as `queue` the CPU that a wait is for
---@return lutra.Table # ts, dur: when switches are missing from a CPU that was recorded
function states.of(trace, switches, wakeups, cpus)
  local may_lack_cpus = cpus:value "count(cause)" > 0
  local rows, repeats = edges.starts(edges.of(switches, wakeups), may_lack_cpus)
  local unfinished = unfinished_waits(trace, repeats, switches, cpus:where "not recorded")
  local overlaps
  rows, overlaps = with_durations(trace, rows)
  rows = with_early_wakeups(rows, wakeups)
  return rows:select("ts", "dur", "tid", "state", "waker", "cpu", "wake_event", "queue"),
    unfinished:concat(overlaps)
end

return states
