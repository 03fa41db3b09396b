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
local EDGES = { OUT = 1, IN = 2, WAKE = 3 }

---@param switches lutra.Table
---@param wakeups lutra.Table
---@return lutra.Table # ts, tid, edge, state, sleeps, losses; cpu and dur of an IN; waker and wake_event of a WAKE
local function edges_of(switches, wakeups)
  -- Where rows do not know their place in the capture, their numbers keep switches of one instant in order.
  local numbered = switches:with(switches:has "raw" and "switch = nil" or "switch = row()")
  local outs = numbered
    :select(
      { "ts", "tid = prev_tid", "edge = $OUT", "state = prev_state", "losses", "switch" },
      EDGES
    )
    :where("tid > 0")
    :with("sleeps = not $runnable[state]", { runnable = RUNNABLE })
  local ins = numbered
    :select({ "ts", "tid = next_tid", "edge = $IN", "losses", "switch", "cpu", "dur" }, EDGES)
    :where("tid > 0")
    :with { "state = 'Running'", "sleeps = false" }
  -- On a CPU that is not traced, a thread may run and go back to sleep unseen.
  local sleeps = wakeups:has "untraced" and "sleeps = untraced == true" or "sleeps = false"
  local wakes = wakeups
    :select({ "ts", "tid", "edge = $WAKE", "losses", "waker", "wake_event = event", sleeps }, EDGES)
    :where("tid > 0")
    :with "state = 'R'"
  return outs:concat(ins, wakes):by_time "switch"
end

---A wake-up counts only when it finds the thread asleep or not yet seen, so of `sched_waking` and
---`sched_wakeup` the first one does. Only a running thread can be switched out; if another is, events
---are missing, and the end of its wait is unknown. So is the end of a stay during which it starts on another CPU.
---@param switches lutra.Table # with `losses`, and the `dur` of each stay
---@param wakeups lutra.Table # ts, tid, waker, event, losses
---@param trace? lutra.Trace # is told of stays that overlap
---@return lutra.Table # ts, dur, tid, state, waker, cpu, wake_event
function states.of(switches, wakeups, trace)
  local unless_unseen = wakeups:has "untraced" and " and not (edge == $WAKE and sleeps)" or ""
  local rows = edges_of(switches, wakeups)
    :over("tid", { was_asleep = "prev(sleeps) ~= false" })
    :where("edge ~= $WAKE or was_asleep", EDGES)
    :drop("was_asleep")
    :over({ "tid", "losses" }, {
      "wait_is_whole = edge ~= $IN and next(edge) ~= $OUT" .. unless_unseen,
      "until_next = next(ts) - ts",
      "dur = dur or wait_is_whole and until_next",
    }, EDGES)
  local overlapping = rows:where "until_next < dur"
  if trace and #overlapping > 0 then
    trace:report {
      kind = "overlapping_stay",
      message = "stays left out of the states because switches are missing: the thread is seen elsewhere meanwhile",
      rows = overlapping,
    }
    rows = rows:with "dur = not (until_next < dur) and dur"
  end
  return rows:select("ts", "dur", "tid", "state", "waker", "cpu", "wake_event")
end

---A blocked reason comes with the wake-up, and explains the thread's latest sleep, unless it has run since. Linux
---gives one only for `D` and `I`, and HarmonyOS for `S` too.
---@param rows lutra.Table # states
---@param reasons lutra.Table # ts, tid, io_wait, blocked_function
---@return lutra.Table # the states, with those two
function states.with_blocked_reasons(rows, reasons)
  if #reasons == 0 then
    return rows:ensure("io_wait", "blocked_function")
  end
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
  return marked:beside(columns, "not is_runnable")
end

return states
