-- The tables of `ftrace`, for a binary capture of a kernel's events. A format adds its `losses`, and these:
--
--   _kinds       a list of the kinds of event that occur
--   _heads       every event, in any order: ts, cpu, tid, kind, flags; and perhaps preempt and buffer
--   _no_events   the same columns, with no rows
--   _saved       what the capture says of threads: tid, pid, name
local as_power = require "lutra.formats.common.power"
local atrace = require "lutra.formats.common.atrace"
local ffrt = require "lutra.formats.common.ffrt"
local idle_tids = require "lutra.formats.common.idle"
local meanings = require "lutra.formats.recorded.meanings"
local payloads = require "lutra.formats.recorded.payloads"
local with_system = require "lutra.formats.common.system"

---@class lutra.Trace
---@field _kinds lutra.EventKind[]
---@field _buffers string[]

---@type table<string, lutra.Maker>
local tables = {}

---For each `cpu`, the first buffer that has its switches, as `main`.
function tables._switch_buffers(trace)
  local found = trace._no_events
  for _, kind in ipairs(trace._kinds) do
    found = meanings.OF[kind.name] == "switch" and found:concat(kind.events()) or found
  end
  return found:group("cpu", "main = min(buffer)")
end

---The buffers' names.
function tables._buffers()
  return { "" }
end

function tables._switch_events(trace)
  return meanings.events(trace, "switch")
end

function tables._idle(trace)
  local others = trace._switch_events
    :where("tid ~= prev_tid and tid ~= next_tid")
    :select("tid", "prev_tid", "prev_comm", "next_tid", "next_comm")
  return idle_tids(others:join(trace._saved:select("tid", "comm = name"), "tid"))
end

---Entries alone do not say how long a handler ran.
---@param trace lutra.Trace
---@return boolean
local function has_interrupts(trace)
  for _, kind in ipairs(trace._kinds) do
    if kind.name == "irq_handler_exit" or kind.name == "softirq_exit" then
      return true
    end
  end
  return false
end

function tables.interrupts(trace)
  local exits = trace.irq_events:where("not enters"):group("kind"):with "has_exits = true"
  return trace.irq_events:join(exits, "kind"):where("has_exits"):select("ts", "cpu", "enters")
end

---An event's own thread had the CPU. Some recorders set no flags, and then only their events tell of interrupts.
function tables.wakeups(trace)
  local woken = meanings.events(trace, "wakeup"):where "woken"
  local values = { idle = trace._idle, interrupt = payloads.IN_INTERRUPT }
  local is_unflagged = has_interrupts(trace)
    and woken:value("count(flags & $interrupt > 0)", values) == 0
  return woken:select({
    "ts",
    "waker = $idle[tid] and 0 or tid",
    "in_interrupt = (flags or 0) & $interrupt ~= 0",
    "event = name",
    "tid = woken",
    "name = woken_comm",
    "target_cpu",
    is_unflagged and "waker_cpu = cpu" or nil,
  }, values)
end

function tables.switches(trace)
  local rows = trace._switch_events:ensure "is_partial"
  local whole = ("(%s or is_partial)"):format(meanings.readable "switch")
  if #rows:where("not " .. whole) > 0 then
    rows = rows:with { prev_tid = whole .. " and prev_tid", next_tid = whole .. " and next_tid" }
  end
  return rows:select {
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

function tables.blocked_reasons(trace)
  return meanings
    .events(trace, "blocked_reason")
    :where("blocked")
    :select("ts", "tid = blocked", "io_wait", "blocked_function = caller")
end

---`cpu_frequency` in kHz, and `cpu_idle` as the depth of sleep, or -1 on leaving it.
function tables.power(trace)
  local events = meanings.events(trace, "power"):where "about and value"
  return as_power(
    events:select("ts", "cpu = scale(about, 1, 1)", "name", "value = scale(value, 1, 1)")
  )
end

function tables.markers(trace)
  local written = meanings.events(trace, "marker"):where("text"):select("ts", "tid", "text")
  return atrace.markers(trace, written, ffrt.markers)
end

function tables._active(trace)
  local switches = trace._switch_events
  return trace._heads
    :group("tid")
    :concat(switches:group "tid = prev_tid", switches:group "tid = next_tid")
    :group "tid"
end

function tables.threads(trace)
  return trace._active
    :where("tid and not $idle[tid]", { idle = trace._idle })
    :join(trace._saved, "tid")
end

---The kernel records a call stack as an event of its own, after the one that it belongs to.
---@param trace lutra.Trace
---@param heads lutra.Table # in order of time, with `name`
---@return lutra.Table # with `stack`
local function with_stacks(trace, heads)
  if #heads:group("name"):where "name == 'kernel_stack'" == 0 then
    return heads:ensure "stack"
  end
  local numbered = heads:ensure("buffer"):with "_row = row()"
  local stacks = numbered
    :over({ "buffer", "cpu" }, { owner = "prev(_row)" })
    :where "name == 'kernel_stack'"
  return numbered:defer("stack", function(rows)
    local own =
      rows:select("owner = _row"):join(stacks:select("owner", "stack_at = position(raw)"), "owner")
    local wanted = stacks
      :join(own:where("stack_at"):group("owner"):with "is_wanted = true", "owner")
      :where "is_wanted"
    local texts = wanted:select("owner"):beside(payloads.of(trace._kinds, wanted):select "payload")
    return own:join(texts, "owner"):select "stack = gsub(gsub(payload, '^caller=', ''), ',', '\\n')"
  end)
end

function tables.events(trace)
  local names = {}
  for _, kind in ipairs(trace._kinds) do
    names[kind.id] = kind.name
  end
  local known = trace._active
    :join(trace._saved, "tid")
    :join(trace.threads:select("tid", "thread_pid = pid", "thread_name = name"), "tid")
    :select("tid", "pid = pid or thread_pid", "comm = tid == 0 and '<idle>' or name or thread_name")
  local heads = trace._heads:by_time():ensure("preempt"):map("kind", "name:text", names)
  local rows = with_stacks(trace, heads)
    :defer("payload", function(events)
      return payloads.of(trace._kinds, events)
    end)
    :defer("letters", function(events)
      return events:map({ "flags", "preempt" }, "letters:text", payloads.flag_letters)
    end)
    :join(known, "tid")
  local columns = {
    "ts",
    "cpu",
    "tid",
    "pid",
    "comm",
    "name",
    "payload",
    "flags = letters",
    "stack",
    "more = nil",
  }
  columns[#columns + 1] = trace._buffers[2] and "buffer = $buffers[buffer]"
  return rows:select(columns, { buffers = trace._buffers })
end

local recorded = {}

---@param own table<string, lutra.Maker> # a format's, which come first
---@return table<string, lutra.Maker>
function recorded.tables(own)
  for name, make in pairs(tables) do
    own[name] = own[name] or make
  end
  return with_system(own)
end

---@return (string|table)[]
function recorded.models()
  return {
    "kernel",
    "markers",
    ffrt.model,
    "system",
  }
end

---The same facts as for ftrace text.
---@param trace lutra.Trace
---@param of_models lutra.Fact[]
---@return lutra.Fact[]
function recorded.headline(trace, of_models)
  local facts = { { "CPUs", #trace._heads:group "cpu" }, { "threads", #trace.threads } }
  for _, fact in ipairs(of_models) do
    facts[#facts + 1] =
      { fact[1] == "time on CPUs" and "running time" or fact[1], fact[2], fact[3] }
  end
  return facts
end

---@param trace lutra.Trace
---@return lutra.Table
function recorded.span(trace)
  return trace._heads:group({}, { "first = min(ts)", "last = max(ts)" })
end

return recorded
