-- Each thread's states. One lasts from an edge of the thread's life to its next: a switch in, a switch
-- out or a wake-up.
local states = {}

local RUNNABLE = { R = true, ["R+"] = true }

---What a thread in a state is doing. `I` and `D|N` are idle waits, which add nothing to the load.
---@param state string
---@return "running"|"runnable"|"blocked"|"sleeping"
function states.doing(state)
  if state == "Running" then
    return "running"
  elseif RUNNABLE[state] then
    return "runnable"
  elseif state:find "^D" and not state:find "N" then
    return "blocked"
  end
  return "sleeping"
end

-- The values of the column `edge`. There are more edges than any other rows, and a small number takes a byte.
-- The kernel tells of one wake-up twice: first by `sched_waking`, and then by `sched_wakeup`.
local EDGES = { SLEEP = 1, PREEMPT = 2, IN = 3, WAKING = 4, WAKEUP = 5, runnable = RUNNABLE }

---@param switches lutra.Table
---@param wakeups lutra.Table
---@return lutra.Table # ts, tid, edge, state, losses; cpu and dur of an IN, and queue of the others;
---waker and wake_event of a wake-up
local function edges_of(switches, wakeups)
  -- Where rows do not know their place in the capture, their numbers keep switches of one instant in order.
  local numbered = switches:with(switches:has "raw" and "switch = nil" or "switch = row()")
  local outs = numbered
    :select("ts", "tid = prev_tid", "state = prev_state", "queue = cpu", "losses", "switch")
    :where("tid > 0")
    :with("edge = if $runnable[state] then $PREEMPT else $SLEEP end", EDGES)
  local ins = numbered
    :select({ "ts", "tid = next_tid", "edge = $IN", "losses", "switch", "cpu", "dur" }, EDGES)
    :where("tid > 0")
    :with "state = 'Running'"
  local wakes = wakeups
    :select("ts", "tid", "losses", "waker", "wake_event = event", "queue = target_cpu", "untraced")
    :where("tid > 0")
    :map("wake_event", "edge:int", function(event)
      return event:find "sched_waking$" and EDGES.WAKING or EDGES.WAKEUP
    end)
    :with "state = 'R'"
  return outs:concat(ins, wakes):by_time "switch"
end

-- A thread may be preempted just as it is going to sleep, and is then woken while it waits. But where a CPU may be
-- missing, a wake-up that comes later than this more likely follows a run there.
local LATEST_WAKE = 1000000

---A wake-up starts a wait if it finds the thread asleep or not yet seen. One that finds it waiting shows that the
---thread has run somewhere unseen, and starts a wait too.
---@param edges lutra.Table
---@param may_lack_cpus boolean
---@return lutra.Table # those that start a state
---@return lutra.Table # the wake-ups of the second kind
local function starts_of_states(edges, may_lack_cpus)
  local rows = edges:over("tid", "before = prev(edge)")
  local is_start = "edge <= $IN or (before or $SLEEP) == $SLEEP"
  local doubtful = rows
    :select("tid", "edge", "before")
    :where("edge > $IN and (before >= edge or before == $PREEMPT)", EDGES)
    :group("tid")
    :values "tid"
  if #doubtful == 0 then
    return rows:where(is_start, EDGES), rows:head(0)
  end
  rows = rows:with("is_doubtful = tid in $doubtful", { doubtful = doubtful })
  local judged = rows:where("is_doubtful"):over("tid", {
    "switched = last(if edge <= $IN then edge end)",
    "since = number(ts - prev(ts))",
    "is_twice = before == edge or before > edge and since > 0",
    ("is_late = %s and before == $PREEMPT and since > %d"):format(may_lack_cpus, LATEST_WAKE),
    "is_repeat = edge > $IN and switched ~= $IN and (is_twice or is_late)",
  }, EDGES)
  local repeats = judged:where "is_repeat"
  if #repeats > 0 then
    rows = rows:beside(judged:select "is_repeat", "is_doubtful")
    is_start = is_start .. " or is_repeat"
  end
  return rows:where(is_start, EDGES), repeats
end

---@param trace lutra.Trace
---@param repeats lutra.Table # from `starts_of_states`
---@param switches lutra.Table
---@param gaps lutra.Table
---@return lutra.Table # ts, dur: waits in which switches are missing, though nothing else says so
local function unfinished_waits(trace, repeats, switches, gaps)
  if #repeats == 0 then
    return repeats:select("ts", "dur"):drop "raw"
  end
  local cpus = switches:group("cpu", { "first = first(ts)", "last = last(ts)" })
  local recorded = cpus:group({}, { "ts = max(first)", "dur = min(last) - ts" }):subtract(gaps)
  local waits = repeats
    :where("is_twice and switched")
    :select("stop = ts", "ts = ts - since", "dur = stop - ts")
    :asof(recorded:select("ts", "recorded_till = ts + dur"))
    :where "stop <= recorded_till"
  trace:report {
    kind = "missing_switches",
    message = "waits of unknown length, because switches are missing: the thread is woken again before it runs",
    rows = waits,
  }
  return waits:select("ts", "dur"):drop "raw"
end

---`sched_waking` can come while a thread is still on its way to sleep. If the thread then runs with no other
---wake-up, it has waited for a CPU all the time.
---@param rows lutra.Table # states, with the edges `before` and `following` each
---@param wakeups lutra.Table
---@return lutra.Table
local function with_early_wakeups(rows, wakeups)
  local marked =
    rows:with("is_early = edge == $SLEEP and before == $WAKING and following == $IN", EDGES)
  local early = marked:select("ts", "tid", "losses", "is_early"):where "is_early"
  if #early == 0 then
    return rows
  end
  local woken = early
    :asof(
      wakeups:select("ts", "tid", "losses", "woken = ts", "waker", "event"),
      { "tid", "losses" }
    )
    :with("is_woken = number(ts - woken) <= $latest", { latest = LATEST_WAKE })
    :select("early_waker = if is_woken then waker end", "early_event = if is_woken then event end")
  return marked:beside(woken, "is_early"):with {
    "state = if early_event then 'R' else state end",
    "waker = early_waker or waker",
    "wake_event = early_event or wake_event",
  }
end

---Only a running thread can be switched out; if another is, events are missing, and the end of its wait is
---unknown. So is the end of its time on a CPU, if it starts on another meanwhile.
---@param trace lutra.Trace
---@param switches lutra.Table # with `losses`, and the `dur` of the time on a CPU that each starts
---@param wakeups lutra.Table # ts, tid, waker, event, target_cpu, untraced, losses
---@param cpus lutra.Table # the rows of `coverage` that are about CPUs
---@return lutra.Table # ts, dur, tid, state, waker, cpu, wake_event, and as `queue` the CPU that a wait is for
---@return lutra.Table # ts, dur: when switches are missing from a CPU that was recorded
function states.of(trace, switches, wakeups, cpus)
  local starts, repeats = starts_of_states(edges_of(switches, wakeups), #cpus:where "cause" > 0)
  local incomplete = unfinished_waits(trace, repeats, switches, cpus:where "not recorded")
  local rows = starts:over({ "tid", "losses" }, {
    "following = next(edge)",
    "until_next = next(ts) - ts",
    "is_whole = following == $IN and edge ~= $IN or following > $IN and edge == $SLEEP",
    "dur = if is_whole and not untraced then until_next else dur end",
  }, EDGES)
  local overlapping = rows:select("ts", "dur", "until_next"):where "until_next < dur"
  if #overlapping > 0 then
    trace:report {
      kind = "overlapping_stay",
      message = "times on a CPU left out of the states because switches are missing: "
        .. "the thread is seen elsewhere meanwhile",
      rows = overlapping,
    }
    rows = rows:with "dur = if not (until_next < dur) then dur end"
    incomplete = incomplete:concat(overlapping:select("ts", "dur = until_next"):drop "raw")
  end
  rows = with_early_wakeups(rows, wakeups)
  return rows:select("ts", "dur", "tid", "state", "waker", "cpu", "wake_event", "queue"), incomplete
end

---A blocked reason comes with the wake-up, and explains the thread's latest sleep, unless it has run since. Linux
---gives one only for `D` and `I`, and HarmonyOS for `S` too.
---@param rows lutra.Table # states
---@param reasons lutra.Table # ts, tid, io_wait, blocked_function
---@return lutra.Table # those two, for each state
local function reasons_of(rows, reasons)
  local marked = rows:map("state", "is_runnable:bool", function(state)
    return RUNNABLE[state] == true
  end)
  local stays =
    marked:where("not is_runnable"):select("ts", "tid", "stay = state ~= 'Running' and row()")
  local explained = reasons:asof(stays, "tid", { ties = "capture" }):group(
    "stay",
    { "io_wait = last(io_wait)", "blocked_function = last(blocked_function)" }
  )
  local columns = stays:join(explained, "stay"):select("io_wait", "blocked_function")
  return marked:beside(columns, "not is_runnable"):select("io_wait", "blocked_function")
end

---@param rows lutra.Table # states
---@param reasons lutra.Table
---@return lutra.Table # with `io_wait` and `blocked_function`, which few questions read
function states.with_blocked_reasons(rows, reasons)
  if #reasons == 0 then
    return rows:ensure("io_wait", "blocked_function")
  end
  local all ---@type lutra.Table?
  local function look_up(wanted)
    all = all or reasons_of(rows, reasons)
    return all:pick(wanted, "number")
  end
  return rows
    :with("number = row()")
    :defer("io_wait:int", look_up)
    :defer("blocked_function", look_up)
    :drop "number"
end

return states
