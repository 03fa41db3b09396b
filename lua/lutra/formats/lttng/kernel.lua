-- The kernel's scheduler events, as LTTng and perf record them.
local payload = require "lutra.formats.lttng.payload"
local scheduler = require "lutra.formats.common.scheduler"

---@type table<string, fun(trace: lutra.Trace): any, any>
local tables = {}

local SWITCH = payload:pick {
  { "perf_cpu", "id" },
  { "prev_tid", "id", key = { "prev_tid", "prev_pid" } },
  "prev_comm",
  { "prev_state", "int" },
  { "next_tid", "id", key = { "next_tid", "next_pid" } },
  "next_comm",
}
local WAKEUP = payload:pick { { "perf_cpu", "id" }, { "woken", "id", key = { "tid", "pid" } } }

---@param trace lutra.Trace
---@param names string # a Lua pattern
---@param fields lutra.Fields
---@return lutra.Table
local function read(trace, names, fields)
  return trace._events
    :map("name", "wanted:bool", function(name)
      return name:gsub("^sched:", ""):find(names) ~= nil
    end)
    :where("wanted")
    :match("payload", fields)
    :with "cpu = cpu or perf_cpu"
end

function tables._switches(trace)
  local rows = read(trace, "^sched_switch$", SWITCH)
  trace:report {
    kind = "unreadable_sched_switch",
    message = "switches that lack a thread or a CPU",
    rows = rows:where "not (prev_tid and next_tid and cpu)",
  }
  return scheduler.with_slices(
    trace,
    scheduler.with_named_states(rows:where("cpu"):with "epoch = era")
  )
end

function tables.switches(trace)
  return trace._switches
    :where("prev_tid and next_tid")
    :select("ts", "cpu", "prev_tid", "prev_comm", "prev_state", "next_tid", "next_comm")
end

function tables.sched(trace)
  return scheduler.sched(trace._switches)
end

---The waker is whichever thread had the CPU, though an interrupt may have been running on it.
function tables.states(trace)
  local wakeups = read(trace, "^sched_wak[eingup_w]+$", WAKEUP)
    :select("ts", "cpu", "era", "tid = woken", "event = name")
    :concat(trace._switches:select("cpu", "next_tid"))
    :sort("position(raw)")
    :over("cpu", { waker = "last(next_tid)" })
  return scheduler.states(trace._switches, wakeups:where "tid")
end

function tables.threads(trace)
  return scheduler
    .names(trace._switches)
    :where("tid > 0")
    :select("tid", "pid = nil", "name")
    :sort "tid"
end

return tables
