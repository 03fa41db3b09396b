-- The kernel's events for binder, interrupts, disks and system calls, as the model `system` takes them.

local system = {}

---An event that does not name its own thread was written by the one that had the CPU.
---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@param events lutra.Table
---@return lutra.Table # in order of time
local function with_threads(trace, kernel, events)
  local rows = events:by_time()
  if rows:value "count(tid)" < #rows then
    local holders = kernel.events.switch(trace):select("ts", "cpu", "holder = next_tid")
    rows = rows:asof(holders, "cpu", { ties = "capture" }):with "tid = tid or holder"
  end
  return kernel:identified(trace, rows, "tid")
end

local ONE_WAY = 0x01 -- of a transaction's flags

---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@return lutra.Table
function system.binder_events(trace, kernel)
  local sent = kernel.events.binder_send(trace):with({
    "phase = if reply ~= 0 then 'reply' else 'call' end",
    "oneway = call_flags & $one_way > 0",
  }, { one_way = ONE_WAY })
  local received = kernel.events.binder_receive(trace):with "phase = 'receive'"
  return with_threads(trace, kernel, sent:concat(received)):select(
    "ts",
    "tid",
    "phase",
    "id",
    "code",
    "oneway"
  )
end

-- The kernel's names for its soft interrupts.
local SOFTIRQS = {
  [0] = "HI",
  "TIMER",
  "NET_TX",
  "NET_RX",
  "BLOCK",
  "IRQ_POLL",
  "TASKLET",
  "SCHED",
  "HRTIMER",
  "RCU",
}

---On x86, the CPU's timer and the interrupts between CPUs have events of their own, such as `local_timer_entry`.
---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@return lutra.Table? # their entries and exits, if exits were recorded
local function vector_events(trace, kernel)
  local exits = kernel.events.vector_exit(trace)
  if #exits == 0 then
    return nil
  end
  return kernel.events
    .vector_entry(trace)
    :with({ "enters = true", "name = gsub(match(event, '(.*)_entry$'), '^.*irq_vectors.', '')" })
    :concat(exits:with "enters = false")
end

---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@return lutra.Table
function system.irq_events(trace, kernel)
  local events = kernel.events
  local hard = events.irq_entry(trace):with { "enters = true", "name = tostring(handler)" }
  hard = hard:concat(events.irq_exit(trace):with "enters = false", vector_events(trace, kernel))
  local soft = events.softirq_entry(trace)
  soft = soft:with({ "enters = true", "name = $names[irq]" }, { names = SOFTIRQS })
  soft = soft:concat(events.softirq_exit(trace):with "enters = false")
  return hard
    :with("kind = 'hard'")
    :concat(soft:with "kind = 'soft'")
    :by_time()
    :select("ts", "cpu", "enters", "kind", "irq", "name")
end

local MINOR_BITS, SECTOR_BYTES = 20, 512

---@param device string|integer
---@return string # "major,minor", as the kernel prints it
local function device_name(device)
  if math.type(device) then
    return ("%d,%d"):format(device >> MINOR_BITS, device % (1 << MINOR_BITS))
  end
  return tostring(device)
end

-- LTTng records bits in the place of the kernel's letters. The higher ones have moved between its releases.
local OPERATION_BITS = { "W", "D", "R", "A" }
local MOVES_DATA = 0x7 -- a write, a discard or a read

---@param operation string|integer
---@return string
local function operation_letters(operation)
  if not math.type(operation) then
    return tostring(operation)
  end
  local letters = ""
  if operation & MOVES_DATA == 0 then
    letters = "N"
  end
  for bit, letter in ipairs(OPERATION_BITS) do
    if operation & (1 << (bit - 1)) ~= 0 then
      letters = letters .. letter
    end
  end
  return letters
end

---A flush has no sector: the kernel says 0 or the greatest number, and not always the same at both ends.
---@param rows lutra.Table
---@return lutra.Table
local function with_place(rows)
  return rows:map("device", "device:text", device_name):map("sector", "sector:int", function(sector)
    return math.max(sector, 0)
  end)
end

---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@return lutra.Table
function system.block_events(trace, kernel)
  local issued = with_place(kernel.events.block_issue(trace))
    :with({
      "phase = 'issue'",
      "bytes = bytes(sectors * $size)",
      "tid = issuer or tid",
    }, { size = SECTOR_BYTES })
    :map("operation", "operation:text", operation_letters)
  local requeued = with_place(kernel.events.block_requeue(trace)):with "phase = 'requeue'"
  local completed = with_place(kernel.events.block_complete(trace)):with "phase = 'complete'"
  return with_threads(trace, kernel, issued:concat(requeued, completed)):select(
    "ts",
    "tid",
    "phase",
    "device",
    "sector",
    "bytes",
    "operation",
    "error"
  )
end

---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@return lutra.Table
function system.syscall_events(trace, kernel)
  local machine = kernel.reader.machine and kernel.reader.machine(trace)
  local events = require "lutra.formats.common.syscalls"(trace, machine)
  return with_threads(trace, kernel, events):select {
    "ts",
    "tid",
    "enters",
    "name",
    "number",
    "is_raw",
    "args",
    "result",
  }
end

return system
