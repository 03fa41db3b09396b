-- The kernel's events, as LTTng and perf record them, and as the kernel's model takes them. perf puts
-- the subsystem before a name, the CPU into the payload, and says `pid` for a thread.
local as_power = require "lutra.formats.common.power"
local fields = require "lutra.formats.lttng.fields"
local lutra = require "lutra"

---@type table<string, lutra.Maker>
local tables = {}

---@param trace lutra.Trace
---@param meanings table<string, any> # for the name of each event that is wanted
---@return lutra.Table # those events, each with its `meaning`
local function events(trace, meanings)
  local rows = trace._events
    :with({ meaning = "$meanings[name]" }, { meanings = meanings })
    :where "meaning ~= nil"
  local hosts = rows:where("host"):group "host"
  if #hosts > 1 then
    local problem = "%s has the kernel's events of several hosts (%s), whose CPUs and thread ids would "
      .. "be mixed up; give one host's folder, or only its lines"
    lutra.fail(problem:format(trace.name, hosts:head(10):value "concat(host, ', ')"))
  end
  return rows
end

local SWITCHES = { sched_switch = true, ["sched:sched_switch"] = true }
local with_switch = fields {
  { "perf_cpu", "id" },
  { "prev_tid", "id" },
  { "prev_pid", "id" },
  "prev_comm",
  { "prev_prio", "int" },
  { "prev_state", "int" },
  { "next_tid", "id", key = { "next_tid", "next_pid" } },
  "next_comm",
  { "next_prio", "int" },
}

---LTTng takes 100 from the kernel's priorities, and perf does not.
function tables._switches(trace)
  local rows =
    with_switch(trace, events(trace, SWITCHES)):with("taken = prev_tid and 100 or 0"):select {
      "ts",
      "cpu = cpu or perf_cpu",
      "prev_tid = prev_tid or prev_pid",
      "prev_comm",
      "prev_state",
      "prev_prio = prev_prio + taken",
      "next_tid",
      "next_comm",
      "next_prio = next_prio + taken",
    }
  trace:report {
    kind = "unreadable_sched_switch",
    message = "switches that lack a thread or a CPU",
    rows = rows:where "not (prev_tid and next_tid and cpu)",
  }
  return rows:where "cpu"
end

function tables.switches(trace)
  return trace._switches
end

local MEMBERSHIPS = { lttng_statedump_process_state = true, sched_process_fork = true }
local with_membership = fields {
  { "tid", "id" },
  { "pid", "id" },
  { "parent_tid", "id" },
  { "parent_pid", "id" },
  { "child_tid", "id" },
  { "child_pid", "id" },
}
local with_own_ids = fields({ { "tid", "id" }, { "pid", "id" } }, "context")

---The processes of the threads that were switched: from the state dump, forks, and the contexts `pid`
---and `tid`. A container's `vpid` and `vtid` are other numbers.
function tables.threads(trace)
  local told = with_membership(trace, events(trace, MEMBERSHIPS))
  local contexts = with_own_ids(trace, events(trace, SWITCHES))
  local pairs_of_ids = told:select("tid", "pid"):concat(
    told:select("tid = parent_tid", "pid = parent_pid"),
    told:select("tid = child_tid", "pid = child_pid"),
    contexts:select("tid", "pid")
  )
  local known = pairs_of_ids:where("tid > 0 and pid"):group("tid", { pid = "last(pid)" })
  if #known == 0 then
    return known
  end
  local switches = trace._switches
  local switched = switches:group("tid = prev_tid"):concat(switches:group "tid = next_tid")
  return switched:group("tid"):join(known, "tid"):where "pid"
end

local WAKEUPS = {}
for _, name in ipairs { "sched_waking", "sched_wakeup", "sched_wakeup_new" } do
  WAKEUPS[name], WAKEUPS["sched:" .. name] = true, true
end
local with_wakeup = fields {
  { "perf_cpu", "id" },
  { "woken", "id", key = { "tid", "pid" } },
  "comm",
  { "target_cpu", "id" },
  { "common_pid", "id" },
  { "common_flags", "int" },
}

-- The bits of perf's flags for a hard, a soft and a non-maskable interrupt.
local INTERRUPT_FLAGS = 0x08 | 0x10 | 0x40

---Only perf says who ran. For LTTng the model finds that from the CPU.
function tables.wakeups(trace)
  local rows = with_wakeup(trace, events(trace, WAKEUPS))
  trace:report {
    kind = "unreadable_wakeup",
    message = "wake-ups left out because they name no thread",
    rows = rows:where "not woken",
  }
  local wakeups = rows:where("woken"):select({
    "ts",
    "tid = woken",
    "event = name",
    "name = comm",
    "target_cpu",
    "waker = common_pid",
    "waker_cpu = not common_pid and (cpu or perf_cpu)",
    "in_interrupt = common_flags & $interrupts > 0",
  }, { interrupts = INTERRUPT_FLAGS })
  return trace:is_binary() and require("lutra.formats.lttng.folder").with_untraced(trace, wakeups)
    or wakeups
end

-- Whether each enters an interrupt, or leaves one. Older releases of LTTng name no subsystem.
local INTERRUPTS = {}
for _, name in ipairs {
  "irq_handler",
  "irq_softirq",
  "softirq",
  "timer_hrtimer_expire",
  "hrtimer_expire",
} do
  INTERRUPTS[name .. "_entry"], INTERRUPTS[name .. "_exit"] = true, false
end
for _, vector in ipairs {
  "local_timer",
  "reschedule",
  "call_function",
  "call_function_single",
  "irq_work",
} do
  local name = "x86_irq_vectors_" .. vector
  INTERRUPTS[name .. "_entry"], INTERRUPTS[name .. "_exit"] = true, false
end

function tables.interrupts(trace)
  return events(trace, INTERRUPTS):select("ts", "cpu", "enters = meaning")
end

local BLOCKED_REASONS = { sched_blocked_reason = true, ["sched:sched_blocked_reason"] = true }
local with_blocked_reason = fields {
  { "blocked", "id", key = { "tid", "pid" } },
  { "io_wait", "id", key = { "io_wait", "iowait" } },
  "caller",
}

function tables.blocked_reasons(trace)
  return with_blocked_reason(trace, events(trace, BLOCKED_REASONS))
    :where("blocked")
    :select("ts", "tid = blocked", "io_wait", "blocked_function = caller")
end

local POWERS = {}
for _, name in ipairs { "cpu_frequency", "cpu_idle" } do
  POWERS["power_" .. name], POWERS["power:" .. name] = name, name
end
local with_power = fields { { "state", "int" }, { "about", "id", key = "cpu_id" } }

---`cpu_frequency` in kHz, and `cpu_idle` as the depth of sleep, or -1 on leaving it.
function tables.power(trace)
  local changes = with_power(trace, events(trace, POWERS)):where "about and state"
  return as_power(changes:select("ts", "cpu = about", "name = meaning", "value = state"))
end

return tables
