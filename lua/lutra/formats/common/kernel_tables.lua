-- The tables that the models take, and that every format makes alike of the kernel's events.
local counter_events = require "lutra.formats.common.counter_events"
local coverage = require "lutra.formats.common.coverage"
local field_map = require "lutra.formats.common.field_map"
local locks = require "lutra.formats.common.locks"
local system = require "lutra.formats.common.system"

---@type table<string, fun(trace: lutra.Trace, kernel: lutra.Kernel): lutra.Table>
local makers = {
  coverage = coverage,
  locks = locks,
  counter_events = counter_events,
  binder_events = system.binder_events,
  irq_events = system.irq_events,
  block_events = system.block_events,
  syscall_events = system.syscall_events,
}

function makers.switches(trace, kernel)
  return kernel:identified(trace, kernel.events.switch(trace), "prev_tid", "next_tid"):select {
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

---Reads no field of the events, which may be many.
---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@param name string # of a group
---@return lutra.Table # ts, cpu
local function times_of(trace, kernel, name)
  local group = field_map.groups[name]
  local bare = { name = name, events = group.events, subsystem = group.subsystem, columns = {} }
  return kernel.reader.events(trace, bare):select("ts", "cpu")
end

---A kind of interrupt counts only if its exits were recorded, since entries do not say how long a handler ran.
function makers.interrupts(trace, kernel)
  local all = kernel.events.switch(trace):head(0):select("ts", "cpu", "enters = true")
  for _, kind in ipairs(field_map.INTERRUPTS) do
    local exits = times_of(trace, kernel, kind .. "_exit")
    if #exits > 0 then
      local entries = times_of(trace, kernel, kind .. "_entry")
      all = all:concat(entries:with "enters = true", exits:with "enters = false")
    end
  end
  return all:by_time()
end

---Where events have no flags, the model finds the waker from what was running on the CPU. That is worth doing if
---they do not name their thread either, or if the trace has interrupts.
---@param trace lutra.Trace
---@param wakeups lutra.Table
---@return boolean
local function needs_waker_cpu(trace, wakeups)
  if #wakeups == 0 or wakeups:value "count(in_interrupt ~= nil)" > 0 then
    return false
  end
  return wakeups:value "count(waker)" == 0 or #trace.interrupts > 0
end

function makers.wakeups(trace, kernel)
  local rows = kernel.events.wakeup(trace):select({
    "ts",
    "waker = if tid in $idle then 0 else tid end",
    "in_interrupt",
    "in_hard_interrupt",
    "cpu",
    "prio",
    "event",
    "tid = woken",
    "name = woken_comm",
    "target_cpu",
    "waker_cpu = cpu",
  }, { idle = kernel.idle(trace) })
  if not needs_waker_cpu(trace, rows) then
    rows = rows:drop "waker_cpu"
  end
  return kernel:identified(trace, rows, "tid", "waker")
end

---Without `sched_wakeup_new`, only its creation shows when a new thread begins to wait for a CPU.
function makers.new_threads(trace, kernel)
  local events = kernel.events.new_thread(trace):where "child"
  local rows = events:select("ts", "waker = tid", "tid = child", "event")
  return kernel:identified(trace, rows, "tid", "waker")
end

function makers.blocked_reasons(trace, kernel)
  local events = kernel.events.blocked_reason(trace)
  local rows = events:select("ts", "tid = blocked", "io_wait", "blocked_function = caller")
  return kernel:identified(trace, rows, "tid")
end

function makers.migrations(trace, kernel)
  local rows = kernel.events.migration(trace):select("ts", "tid = moved", "from_cpu", "to_cpu")
  return kernel:identified(trace, rows, "tid")
end

---`cpu_frequency` in kHz, and `cpu_idle` as the depth of sleep. Leaving idle is -1, which the kernel records as an
---unsigned number of 32 bits.
function makers.power(trace, kernel)
  return kernel.events.power(trace):select {
    "ts",
    "cpu = about",
    "name = gsub(event, '^power[:_]', '')",
    "value = if name == 'cpu_idle' and value == 0xffffffff then -1 else value end",
  }
end

---@param kernel lutra.Kernel
---@return table<string, lutra.Maker> # to which a format adds its `losses`, its `threads` and the rest
return function(kernel)
  local tables = {}
  for name, make in pairs(makers) do
    tables[name] = function(trace)
      return make(trace, kernel)
    end
  end
  return tables
end
