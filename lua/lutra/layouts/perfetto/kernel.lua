-- The kernel's events from which Perfetto works out a window's CPU lanes, thread states and interrupts.
-- Events of one instant keep their order only within a CPU, where they are sorted by `order`.
local messages = require "lutra.layouts.perfetto.messages"

local kernel = {}

local BUNDLE_EVENTS = 2000
local IN_THREAD, IN_INTERRUPT = 1, 8 -- an event's flags
local LATE = 1 << 40 -- an order after every switch

kernel.IS_POWER = "cpu and name in {'cpu_frequency', 'cpu_idle'}"

---@param state? string
---@return integer
local function number_of(state)
  if state == "R+" then
    return messages.PREEMPTED
  end
  return messages.STATES[(state or ""):sub(1, 1)] or messages.STATES.S
end

---A thread that waits when the window starts passes through a CPU in no time, and leaves in its state. A sleeping
---thread that does nothing in the window is left out.
---@param window lutra.ExportedWindow
---@param running lutra.Table # the sched slices that the window's start cuts
---@return lutra.Table # cpu, tid, end_state, prio
local function passing_through(window, running)
  local known = window.kernel --[[@as lutra.ExportedKernel]]
  local waiting = known.states:where("ts < $from and state ~= 'Running'", { from = window.from })
  local active = known.states
    :where("ts >= $from", { from = window.from })
    :select("tid")
    :concat(window.slices:select "tid")
  local is_held = "sub(state, 1, 1) in {'R', 'D'}"
  local shown =
    waiting:where(is_held):concat(waiting:where("not (" .. is_held .. ")"):semi_join(active, "tid"))
  local cpu = running:value "min(cpu)" or known.switches:value "min(cpu)" or 0
  return shown:select({ "cpu = $cpu", "tid", "end_state = state", "prio" }, { cpu = cpu })
end

---@param window lutra.ExportedWindow
---@return lutra.Table # the window's switches, after those that set its start and before those that end it
local function all_switches(window)
  local known = window.kernel --[[@as lutra.ExportedKernel]]
  local ends = { from = window.from, to = window.to }
  local priorities = known.states
    :where("state == 'Running'")
    :select("ts", "cpu", "tid", "prio")
    :distinct { "ts", "cpu", "tid" }
  local running = known.sched:where("ts < $from", ends):join(priorities, { "ts", "cpu", "tid" })
  local passing = passing_through(window, running)
  local idle = passing:group("cpu"):anti_join(running, "cpu"):with "tid = 0"
  local opening = passing
    :concat(running:select("cpu", "tid", "prio"), idle)
    :over("cpu", {
      "prev_tid = prev(tid) or 0",
      "prev_state = prev(end_state) or 'R'",
      "prev_prio = prev(prio)",
    })
    :select({
      "ts = $from",
      "cpu",
      "prev_tid",
      "prev_state",
      "prev_prio",
      "next_tid = tid",
      "next_prio = prio",
    }, ends)
  local closing = known.sched:where("ts + dur >= $to", ends):select(
    { "ts = $to", "cpu", "prev_tid = tid", "prev_state = end_state", "next_tid = 0" },
    ends
  )
  return opening:concat(known.switches:with "ts = number(ts)", closing):with("order = 4 * row()")
end

---@param switches lutra.Table
---@param names lutra.Table # tid, name
---@return lutra.Table
local function switch_events(switches, names)
  return switches
    :join(names:select("prev_tid = tid", "prev_name = name"), "prev_tid")
    :join(names:select("next_tid = tid", "next_name = name"), "next_tid")
    :with("prev_state = prev_state or 'S'")
    :map("prev_state", "state:int", number_of)
    :select {
      "ts",
      "cpu",
      "order",
      "state",
      "prev_prio",
      "event = 'sched_switch'",
      "tid = prev_tid or 0",
      "prev_comm = if tid == 0 then 'swapper' else prev_name or tostring(prev_comm) end",
      "subject = next_tid",
      "name = if subject == 0 then 'swapper' else next_name or tostring(next_comm) end",
      "prio = next_prio",
    }
end

---@param rows lutra.Table # ts, tid
---@param switches lutra.Table
---@return lutra.Table # with `beside_cpu` and `beside_order`, if the thread is switched at that instant: a place
---just after it leaves, or else just before it gets the CPU
local function beside_switches(rows, switches)
  local places = switches
    :select("ts", "tid = prev_tid", "beside_cpu = cpu", "beside_order = order + 1")
    :concat(switches:select("ts", "tid = next_tid", "beside_cpu = cpu", "beside_order = order - 1"))
  return rows:join(
    places:semi_join(rows, { "ts", "tid" }):distinct { "ts", "tid" },
    { "ts", "tid" }
  )
end

---@param window lutra.ExportedWindow
---@param switches lutra.Table
---@param names lutra.Table
---@return lutra.Table
local function waking_events(window, switches, names)
  local known = window.kernel --[[@as lutra.ExportedKernel]]
  local woken = known.states
    :where("wake_event and ts >= $from", { from = window.from })
    :select("ts = number(ts)", "tid", "waker", "prio")
  local on_cpus = switches:select("ts", "waker = next_tid", "waker_cpu = cpu")
  return beside_switches(woken, switches):asof(on_cpus, "waker"):join(names, "tid"):select({
    "ts",
    "name",
    "prio",
    "event = 'sched_waking'",
    "cpu = beside_cpu or waker_cpu or $any_cpu",
    "order = beside_order or $late",
    "subject = tid",
    "tid = waker or 0",
    "flags = if waker then $in_thread else $in_interrupt end",
  }, {
    any_cpu = switches:value "min(cpu)" or 0,
    late = LATE,
    in_thread = IN_THREAD,
    in_interrupt = IN_INTERRUPT,
  })
end

---@param window lutra.ExportedWindow
---@param switches lutra.Table
---@return lutra.Table
local function blocked_events(window, switches)
  local blocked = window.kernel.states
    :where("(io_wait ~= nil or blocked_function ~= nil) and not wake_event")
    :select(
      { "ts = max(number(ts), $from)", "tid", "io_wait", "symbol = tostring(blocked_function)" },
      { from = window.from }
    )
  return beside_switches(blocked, switches):where("beside_cpu"):select {
    "ts",
    "symbol",
    "event = 'sched_blocked_reason'",
    "cpu = beside_cpu",
    "order = beside_order",
    "subject = tid",
    "tid = 0",
    "value = io_wait",
  }
end

---@param window lutra.ExportedWindow
---@return lutra.Table
local function interrupt_events(window)
  local ends = { from = window.from, to = window.to, late = LATE }
  local irqs = window.kernel.irqs:sort("ts", "-dur"):select({
    "cpu",
    "kind",
    "stop = min(number(ts + dur), $to)",
    "ts = max(number(ts), $from)",
    "name = tostring(name)",
    "subject = irq or 0",
    "tid = 0",
    "order = $late + 2 * row()",
  }, ends)
  return irqs
    :with("event = kind .. '_entry'")
    :concat(irqs:with { "ts = stop", "event = kind .. '_exit'", "order = order + 1" })
    :drop("stop", "kind")
end

---@param window lutra.ExportedWindow
---@return lutra.Table
local function power_events(window)
  return window.counters:where(kernel.IS_POWER):select({
    "cpu",
    "ts = max(number(ts), $from)",
    "event = name",
    "order = $late",
    "subject = cpu",
    "tid = 0",
    "value = floor(number(value)) % 4294967296",
  }, { from = window.from, late = LATE })
end

---A new bundle starts where a gap ends, and says that events were lost before it.
---@param events lutra.Table
---@param gaps lutra.Table
---@return lutra.Table # the bundles
---@return lutra.Table # the events, with their bundle as `parent`
local function in_bundles(events, gaps)
  local resumed = gaps:select("ts = number(ts + dur)", "cpu", "order = -1", "is_gap = true")
  local rows = events
    :concat(resumed)
    :sort("cpu", "ts", "order")
    :over("cpu", {
      "follows_loss = if is_gap and count() > 1 then true end",
      "starts = is_gap or count() % $most == 1",
    }, { most = BUNDLE_EVENTS })
    :over({}, "parent = count(starts)")
  return rows:where "starts", rows:where "event"
end

---@param file file*
---@param window lutra.ExportedWindow # that has a `kernel`
---@param shift integer # to add to every time
function kernel.write(file, window, shift)
  local names = window.threads:select("tid", "name = tostring(name)"):distinct "tid"
  local switches = all_switches(window)
  local blocked =
    messages.intern(file, messages.kernel_symbol, blocked_events(window, switches), "symbol")
  local events = switch_events(switches, names):concat(
    waking_events(window, switches, names),
    blocked,
    interrupt_events(window),
    power_events(window)
  )
  local bundles, members = in_bundles(events:where "cpu", window.kernel.gaps)
  messages.bundle:write(
    file,
    bundles,
    { events = members:with("ts = ts + $shift", { shift = shift }) }
  )
end

return kernel
