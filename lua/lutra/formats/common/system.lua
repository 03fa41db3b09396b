-- The kernel's events for binder, interrupts and disks, as the model `system` takes them.
local identity = require "lutra.formats.common.identity"

local system = {}

---An event that does not name its own thread was written by the one that had the CPU.
---@param trace lutra.Trace
---@param events lutra.Table
---@return lutra.Table # in order of time
local function with_threads(trace, events)
  local rows = events:by_time()
  if rows:value "count(tid)" < #rows then
    local holders = trace._switch_events:select("ts", "cpu", "holder = next_tid")
    rows = rows:asof(holders, "cpu", { ties = "capture" }):with "tid = tid or holder"
  end
  return identity.of_threads(trace, rows, "tid")
end

local ONE_WAY = 0x01 -- of a transaction's flags

---@param trace lutra.Trace
---@return lutra.Table
function system.binder_events(trace)
  local sent = trace._binder_send_events:with({
    "phase = if reply ~= 0 then 'reply' else 'call' end",
    "oneway = call_flags & $one_way > 0",
  }, { one_way = ONE_WAY })
  local received = trace._binder_receive_events:with "phase = 'receive'"
  return with_threads(trace, sent:concat(received)):select(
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

---@param trace lutra.Trace
---@return lutra.Table
function system.irq_events(trace)
  local softirq_entries = trace._softirq_entry_events:with(
    { "name = $names[irq]" },
    { names = SOFTIRQS }
  )
  return trace._irq_entry_events
    :with({ "kind = 'hard'", "enters = true", "name = tostring(handler)" })
    :concat(
      trace._irq_exit_events:with { "kind = 'hard'", "enters = false" },
      softirq_entries:with { "kind = 'soft'", "enters = true" },
      trace._softirq_exit_events:with { "kind = 'soft'", "enters = false" }
    )
    :by_time()
    :select("ts", "cpu", "enters", "kind", "irq", "name")
end

local MINOR_BITS, SECTOR_BYTES = 20, 512

---@param device string|integer
---@return string # "major,minor", as the kernel prints it
local function device_name(device)
  if math.type(device) then
    return ("%d,%d"):format(device >> MINOR_BITS, device & (1 << MINOR_BITS) - 1)
  end
  return tostring(device)
end

-- LTTng records bits in the place of the kernel's letters. The higher ones have moved between its releases.
local OPERATION_BITS = { "W", "D", "R", "A" }

---@param operation string|integer
---@return string
local function operation_letters(operation)
  if not math.type(operation) then
    return tostring(operation)
  end
  local letters = operation & 7 == 0 and "N" or ""
  for bit, letter in ipairs(OPERATION_BITS) do
    if operation >> bit - 1 & 1 == 1 then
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
---@return lutra.Table
function system.block_events(trace)
  local issued = with_place(trace._block_issue_events)
    :with({
      "phase = 'issue'",
      "bytes = bytes(sectors * $size)",
      "tid = issuer or tid",
    }, { size = SECTOR_BYTES })
    :map("operation", "operation:text", operation_letters)
  local requeued = with_place(trace._block_requeue_events):with "phase = 'requeue'"
  local completed = with_place(trace._block_complete_events):with "phase = 'complete'"
  return with_threads(trace, issued:concat(requeued, completed)):select(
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

return system
