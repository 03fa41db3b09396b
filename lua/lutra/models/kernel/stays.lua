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

-- Since Linux 4.14 each state is one bit. Only such a kernel prints 128 or 256.
local NEWER_STATES = { ["16"] = "X", ["32"] = "Z", ["64"] = "P" }

---@param state string|integer
---@return string # in decimal, if it is a number; trace-cmd prints hex for a 32-bit kernel
local function spelled(state)
  return tostring(math.tointeger(tonumber(state)) or state)
end

---@param switches lutra.Table
---@param trace? lutra.Trace # is told of numbers that have no name
---@return lutra.Table
function stays.with_named_states(switches, trace)
  local numbers = {}
  local rows = switches:map("prev_state", "prev_state:text", function(state)
    numbers[spelled(state)] = spelled(state):find "^%d+$"
    return spelled(state)
  end)
  if not next(numbers) then
    return rows
  end
  local is_newer, unknown = numbers["128"] or numbers["256"], {}
  rows = rows:map("prev_state", "prev_state:text", function(state)
    local name = is_newer and NEWER_STATES[state] or NUMBERED_STATES[state]
    -- In every kernel, 16 and 32 are states of a thread that has ended.
    unknown[state] = numbers[state] and not name and not NEWER_STATES[state] or nil
    return name or state
  end)
  if trace and next(unknown) then
    trace:report {
      kind = "unknown_state",
      message = "switches whose numbered state has no known meaning, and counts as sleep",
      rows = rows:where("$unknown[prev_state]", { unknown = unknown }),
    }
  end
  return rows
end

---A stay's end is known only if the next switch takes the same thread out, with no loss between.
---@param trace lutra.Trace
---@param switches lutra.Table # in order of time, with `cpu_losses`
---@return lutra.Table # with the `dur` and `end_state` of the stay that each starts, or a null `dur`
---@return lutra.Table # ts, dur, cpu: between two switches that lack others between them
function stays.with_ends(trace, switches)
  local rows = switches:over({ "cpu", "cpu_losses" }, {
    dur = "next(ts) - ts",
    leaving = "next(prev_tid)",
    end_state = "next(prev_state)",
  })
  local mismatched = rows:where "next_tid and leaving and leaving ~= next_tid"
  trace:report {
    kind = "mismatched_switch",
    message = "slices left out because the CPU's next switch names another thread",
    rows = mismatched,
  }
  return rows:with("dur = leaving and leaving == next_tid and dur"):drop "leaving",
    mismatched:select("ts", "dur", "cpu"):drop "raw"
end

---@param switches lutra.Table # from `with_ends`
---@return lutra.Table # ts, dur, cpu, tid, end_state
function stays.sched(switches)
  return switches:where("dur"):select("ts", "dur", "cpu", "tid = next_tid", "end_state")
end

return stays
