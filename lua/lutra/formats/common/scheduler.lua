-- Who ran where and who waited, from a kernel's context switches and wake-ups. Every format with
-- scheduler events shares this.
local scheduler = {}

local RUNNABLE = { R = true, ["R+"] = true }

-- Where a tracer prints the state as a number. The high bits move between kernel versions, so only
-- values with one plausible meaning are named; any other stays a number.
local NUMBERED_STATES = {
  ["0"] = "R",
  ["1"] = "S",
  ["2"] = "D",
  ["4"] = "T",
  ["8"] = "t",
  ["64"] = "x",
  ["128"] = "I",
  ["130"] = "D|K",
  ["256"] = "R+",
  ["258"] = "D|K",
  ["1024"] = "R+",
  ["1026"] = "I",
  ["2048"] = "R+",
  ["4096"] = "R+",
}

---@param switches lutra.Table
---@return lutra.Table
function scheduler.with_named_states(switches)
  return switches:map("prev_state", "prev_state:text", function(state)
    return NUMBERED_STATES[tostring(state)] or tostring(state)
  end)
end

---Gives each switch the `dur` and `end_state` of the slice that it starts, or nulls where the end
---is not known. A slice ends at the CPU's next switch, if that switches the same thread out.
---@param trace lutra.Trace
---@param switches lutra.Table # `epoch` changes wherever events of that CPU were lost
---@return lutra.Table
function scheduler.with_slices(trace, switches)
  local rows = switches:over({ "cpu", "epoch" }, {
    dur = "next(ts) - ts",
    leaving = "next(prev_tid)",
    end_state = "next(prev_state)",
  })
  local broken = rows:where "next_tid and leaving and (leaving ~= next_tid or dur < 0)"
  trace:report {
    kind = "mismatched_switch",
    message = "slices left out because the CPU's next switch names another thread",
    rows = broken:where "leaving ~= next_tid",
  }
  trace:report {
    kind = "backwards_switch",
    message = "slices left out because the CPU's next switch has an earlier time",
    rows = broken:where "leaving == next_tid",
  }
  return rows:with { dur = "leaving and leaving == next_tid and dur >= 0 and dur" }
end

---@param switches lutra.Table # from `with_slices`
---@return lutra.Table
function scheduler.sched(switches)
  return switches:where("dur"):select("ts", "dur", "cpu", "tid = next_tid", "end_state")
end

---Each thread's states. A wake-up counts only when it finds the thread asleep or not yet seen, so of
---`sched_waking` and `sched_wakeup` the first one does.
---@param switches lutra.Table # from `with_slices`; `era` changes wherever any events were lost
---@param wakeups lutra.Table # with ts, tid, waker, event and era
---@return lutra.Table
function scheduler.states(switches, wakeups)
  local outs = switches
    :where("prev_tid > 0")
    :select("ts", "tid = prev_tid", "state = prev_state", "era")
    :map("state", "sleeps:bool", function(state)
      return not RUNNABLE[state]
    end)
    :with "sleeps = sleeps ~= false"
  local ins = switches
    :where("next_tid > 0")
    :select("ts", "tid = next_tid", "state = 'Running'", "cpu", "dur", "era")
  local wakes = wakeups
    :where("tid > 0")
    :select("ts", "tid", "state = 'R'", "waker", "wake_event = event", "era")
  return outs
    :concat(ins, wakes)
    :sort("position(raw)")
    :with({ is_out = "sleeps ~= nil", is_in = "cpu ~= nil" })
    :over("tid", { counts = "is_out or is_in or prev(sleeps or false) ~= false" })
    :where("counts")
    -- Only a running thread can be switched out; otherwise events were lost, and the end is unknown.
    :over(
      "tid",
      {
        "ends = not is_in and next(is_out) == false and next(era) == era",
        "waited = next(ts) - ts",
        "dur = dur or ends and waited >= 0 and waited",
      }
    )
    :select("ts", "dur", "tid", "state", "waker", "cpu", "wake_event")
end

---Each thread's last name in the switches.
---@param switches lutra.Table
---@return lutra.Table # tid and name
function scheduler.names(switches)
  local outs = switches:group("tid = prev_tid", { name = "last(prev_comm)", at = "last(row())" })
  local ins = switches:group("tid = next_tid", { name = "last(next_comm)", at = "last(row())" })
  return outs:concat(ins):sort("at"):group("tid", { name = "last(name)" })
end

---What a thread in a state is doing. `I` and `D|N` are idle waits, which add nothing to the load.
---@param state string
---@return "running"|"runnable"|"blocked"|"sleeping"
function scheduler.doing(state)
  return state == "Running" and "running"
    or RUNNABLE[state] and "runnable"
    or state:find "^D" and not state:find "N" and "blocked"
    or "sleeping"
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `tid`
---@return lutra.Table # with the thread's `name` and `pid`
function scheduler.with_names(trace, rows)
  local threads = trace:has "threads" and trace.threads or rows:head(0):select "tid"
  local others = rows:having("name", "pid"):drop("name", "pid")
  return others:join(threads:having("name", "pid"):select("tid", "name", "pid"), "tid")
end

---As `trace:narrow`, but the condition sees the thread's name and pid too.
---@param trace lutra.Trace
---@param rows lutra.Table # with `tid`
---@param options table
---@return lutra.Table
function scheduler.narrowed(trace, rows, options)
  return trace:narrow(options.where and scheduler.with_names(trace, rows) or rows, options)
end

---The states from a wake-up to the switch-in, with the `wake_event` that starts each, narrowed. To the
---condition, `cpu` is the one that the thread then runs on.
---@param trace lutra.Trace
---@param options table
---@return lutra.Table
function scheduler.wakeup_waits(trace, options)
  local states = trace:need "states"
  states = states:has "wake_event" and states
    or states:with { wake_event = "waker and 'the wake-up'" }
  states = options.where and states:having("cpu"):over("tid", { cpu = "next(cpu)" }) or states
  local waits = states:where "wake_event and dur"
  trace:need(waits, "wake-ups", "record sched_waking or sched_wakeup beside sched_switch")
  return scheduler.narrowed(trace, waits, options)
end

return scheduler
