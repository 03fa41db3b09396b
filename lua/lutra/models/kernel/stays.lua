-- A stay is a thread's time on a CPU, from the switch that brings it in to that CPU's next.
local stays = {}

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
function stays.with_named_states(switches)
  return switches:map("prev_state", "prev_state:text", function(state)
    return NUMBERED_STATES[tostring(state)] or tostring(state)
  end)
end

---A stay's end is known only if the next switch takes the same thread out, with no loss between.
---@param trace lutra.Trace
---@param switches lutra.Table # in order of time, with `cpu_losses`
---@return lutra.Table # with the `dur` and `end_state` of the stay that each starts, or a null `dur`
function stays.with_ends(trace, switches)
  local rows = switches:over({ "cpu", "cpu_losses" }, {
    dur = "next(ts) - ts",
    leaving = "next(prev_tid)",
    end_state = "next(prev_state)",
  })
  trace:report {
    kind = "mismatched_switch",
    message = "slices left out because the CPU's next switch names another thread",
    rows = rows:where "next_tid and leaving and leaving ~= next_tid",
  }
  return rows:with "dur = leaving and leaving == next_tid and dur"
end

---@param switches lutra.Table # from `with_ends`
---@return lutra.Table # ts, dur, cpu, tid, end_state
function stays.sched(switches)
  return switches:where("dur"):select("ts", "dur", "cpu", "tid = next_tid", "end_state")
end

return stays
