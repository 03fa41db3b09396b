-- From the kernel's typed events to the tables that the models take, for every format that has such events.
-- A format gives its `losses` and `threads`, and these:
--
--   _reader    a lutra.EventReader
--   _heads     `ts` and `cpu` of its events: at least each CPU's first and last, and those next to a loss
--   _capture   a lutra.Capture
local coverage = require "lutra.formats.common.coverage"
local field_map = require "lutra.formats.common.field_map"
local identity = require "lutra.formats.common.identity"
local locks = require "lutra.formats.common.locks"
local system = require "lutra.formats.common.system"

---@class lutra.Trace
---@field _reader lutra.EventReader
---@field _idle table<integer, true>

---@type table<string, lutra.Maker>
local tables = {
  coverage = coverage,
  locks = locks,
  _reused = identity.reused,
  binder_events = system.binder_events,
  irq_events = system.irq_events,
  block_events = system.block_events,
}

---@param trace lutra.Trace
---@param group lutra.EventGroup
---@return lutra.Table # all its events
---@return lutra.Table # those that cannot be read
local function checked(trace, group)
  local rows = trace._reader(trace, group)
  local unreadable = rows:where(("not (%s)"):format(field_map.readable(group)))
  local unexcused = unreadable:ensure("is_partial"):where "not is_partial"
  for _, event in unexcused:group("event"):rows() do
    trace:report {
      kind = "unreadable_" .. event,
      message = ("%s events left out because they lack a field"):format(event),
      rows = unexcused:where("event == $event", { event = event }),
    }
  end
  return rows, unreadable
end

-- The table `_wakeup_events` has the wake-ups that can be read, with the ids as they were recorded; and so on.
for name, group in pairs(field_map.groups) do
  tables[("_%s_events"):format(name)] = function(trace)
    local rows, unreadable = checked(trace, group)
    return #unreadable > 0 and rows:where(field_map.readable(group)) or rows
  end
end

---The times of each CPU's `first` and `last` event.
function tables._cpu_spans(trace)
  return trace._heads:group("cpu", { "first = min(ts)", "last = max(ts)" })
end

---A switch that cannot be read stays, with null threads, so that no time on a CPU reaches across it.
function tables._switch_events(trace)
  local group = field_map.groups.switch
  local rows, unreadable = checked(trace, group)
  if rows:value "count(cpu)" < #rows then
    trace:report {
      kind = "unreadable_sched_switch",
      message = "switches left out because they name no CPU",
      rows = rows:where "not cpu",
    }
    rows = rows:where "cpu"
  end
  if #unreadable == 0 then
    return rows
  end
  return rows:ensure("is_partial"):with {
    ("is_usable = %s or is_partial"):format(field_map.readable(group)),
    "prev_tid = if is_usable then prev_tid end",
    "next_tid = if is_usable then next_tid end",
  }
end

function tables.switches(trace)
  return identity.of_threads(trace, trace._switch_events, "prev_tid", "next_tid"):select {
    "ts",
    "cpu",
    "prev_tid",
    "prev_comm",
    "prev_state",
    "prev_prio",
    "next_tid",
    "next_comm",
    "next_prio",
  }
end

---The tids that stand for idle. HarmonyOS gives idle a real tid as an event's own thread, and 0 inside a switch.
function tables._idle(trace)
  local others = trace._switch_events:where "tid ~= prev_tid and tid ~= next_tid and tid"
  if not others:has "comm" then
    others = others:join(trace._saved:group("tid", "comm = last(name)"), "tid")
  end
  local may_be_next = "next_tid == 0 and (comm == next_comm or not comm)"
  local may_be_prev = "prev_tid == 0 and comm == prev_comm"
  local idle = { [0] = true }
  for _, tid in others:where(may_be_next .. " or " .. may_be_prev):group("tid"):rows() do
    idle[tid] = true
  end
  return idle
end

---@param trace lutra.Trace
---@param name string # of a group
---@return lutra.Table # ts, cpu
local function times_of(trace, name)
  local group = field_map.groups[name]
  local bare = { name = name, events = group.events, subsystem = group.subsystem, columns = {} }
  return trace._reader(trace, bare):select("ts", "cpu")
end

---Entries alone do not say how long a handler ran.
function tables.interrupts(trace)
  local all = trace._switch_events:head(0):select("ts", "cpu", "enters = true")
  for _, kind in ipairs { "irq", "softirq", "timer", "vector" } do
    local exits = times_of(trace, kind .. "_exit")
    if #exits > 0 then
      local entries = times_of(trace, kind .. "_entry")
      all = all:concat(entries:with "enters = true", exits:with "enters = false")
    end
  end
  return all:by_time()
end

---An event's own thread had the CPU. Where a capture does not name that, or has no flags for interrupts, the
---model goes by what was running on the CPU.
function tables.wakeups(trace)
  local rows = trace._wakeup_events:select({
    "ts",
    "waker = if $idle[tid] then 0 else tid end",
    "in_interrupt",
    "event",
    "tid = woken",
    "name = woken_comm",
    "target_cpu",
    "waker_cpu = cpu",
  }, { idle = trace._idle })
  local is_unflagged = #rows > 0 and rows:value "count(in_interrupt ~= nil)" == 0
  if not (is_unflagged and (rows:value "count(waker)" == 0 or #trace.interrupts > 0)) then
    rows = rows:drop "waker_cpu"
  end
  return identity.of_threads(trace, rows, "tid", "waker")
end

---Without `sched_wakeup_new`, only its creation shows when a new thread begins to wait for a CPU.
function tables.new_threads(trace)
  local rows =
    trace._new_thread_events:where("child"):select("ts", "waker = tid", "tid = child", "event")
  return identity.of_threads(trace, rows, "tid", "waker")
end

function tables.blocked_reasons(trace)
  local rows = trace._blocked_reason_events:select(
    "ts",
    "tid = blocked",
    "io_wait",
    "blocked_function = caller"
  )
  return identity.of_threads(trace, rows, "tid")
end

function tables.migrations(trace)
  local rows = trace._migration_events:select("ts", "tid = moved", "from_cpu", "to_cpu")
  return identity.of_threads(trace, rows, "tid")
end

---`cpu_frequency` in kHz, and `cpu_idle` as the depth of sleep. Leaving idle is -1, which the kernel records as an
---unsigned number of 32 bits.
function tables.power(trace)
  return trace._power_events:select {
    "ts",
    "cpu = about",
    "name = gsub(event, '^power[:_]', '')",
    "value = if name == 'cpu_idle' and value == 0xffffffff then -1 else value end",
  }
end

---Adds these tables to a format's own, which come first.
---@param own table<string, lutra.Maker>
---@return table<string, lutra.Maker> own
return function(own)
  for name, make in pairs(tables) do
    own[name] = own[name] or make
  end
  return own
end
