-- The kernel's events for binder, interrupts, disks and moves between CPUs, and Android's markers for
-- contended locks. They are read from the table `events`, so they serve every format that has the kernel's.
local fields = require "lutra.formats.common.fields"
local lutra = require "lutra"

---@type table<string, lutra.Maker>
local tables = {}

-- For each event: its names, and for each column the fields that may hold it. perf puts the subsystem
-- before a name, and LTTng some. A column with a star must be a whole number.
-- stylua: ignore
local EVENTS = {
  send     = { names = "binder_transaction binder:binder_transaction",
               "id* transaction debug_id", "reply* reply", "flags flags", "code code" },
  receive  = { names = "binder_transaction_received binder:binder_transaction_received", "id* transaction debug_id" },
  hard_in  = { names = "irq_handler_entry irq:irq_handler_entry", "irq* irq", "name name" },
  hard_out = { names = "irq_handler_exit irq:irq_handler_exit", "irq* irq" },
  soft_in  = { names = "softirq_entry irq_softirq_entry irq:softirq_entry", "irq* vec" },
  soft_out = { names = "softirq_exit irq_softirq_exit irq:softirq_exit", "irq* vec" },
  issue    = { names = "block_rq_issue block:block_rq_issue",
               "device dev", "sector* sector", "sectors* nr_sector", "operation rwbs" },
  complete = { names = "block_rq_complete block:block_rq_complete",
               "device dev", "sector* sector", "error error errors" },
  migrate  = { names = "sched_migrate_task sched:sched_migrate_task",
               "moved* tid pid", "from_cpu* orig_cpu", "to_cpu* dest_cpu" },
}

local KIND_OF = {}
for kind, event in pairs(EVENTS) do
  for name in event.names:gmatch "%S+" do
    KIND_OF[name] = kind
  end
end

function tables._system_events(trace)
  return trace.events
    :with("kind = $kinds[name]", { kinds = KIND_OF })
    :where("kind")
    :select("ts", "cpu", "tid", "name", "kind", "payload")
end

---@param found lutra.Table # an event's fields
---@param described string # a column, as in EVENTS
---@return string # its definition
---@return string? # its name, if it is required
local function column_from(found, described)
  local column, star, keys = described:match "^(%S-)(%*?) (.*)"
  for key in keys:gmatch "%S+" do
    local type = found:has(key) and found:select(key):columns()[1].type
    if type == "int" or type == "uint" or type and star == "" then
      return ("%s = %s"):format(column, key), star ~= "" and column or nil
    elseif type then
      return ("%s = tonumber(match(%s .. '', '^%%-?%%w+$'))"):format(column, key), column
    end
  end
  return column .. " = nil", star ~= "" and column or nil
end

---@param trace lutra.Trace
---@param kind string # one of EVENTS
---@return lutra.Table # ts, cpu, tid, and its columns
local function read(trace, kind)
  local events = trace._system_events:where("kind == $kind", { kind = kind })
  local name = events:value "first(name)" or ""
  local found, definitions, required = fields.of(trace, events, name), {}, {}
  for index, described in ipairs(EVENTS[kind]) do
    definitions[index], required[#required + 1] = column_from(found, described)
  end
  local rows = events:select("ts", "cpu", "tid"):beside(found:select(definitions))
  if found:has "perf_cpu" then
    rows = rows:beside(found:select "cpu = perf_cpu")
  end
  local is_readable = table.concat(required, " and ")
  trace:report {
    kind = "unreadable_" .. name,
    message = ("%s events left out because they lack a field"):format(name),
    rows = rows:where(("not (%s)"):format(is_readable)),
  }
  return rows:where(is_readable)
end

local ONE_WAY = 0x01 -- of a transaction's flags

function tables.binder_events(trace)
  local sent = read(trace, "send"):with({
    "phase = reply ~= 0 and 'reply' or 'call'",
    "oneway = flags & $one_way > 0",
  }, { one_way = ONE_WAY })
  local received = read(trace, "receive"):with "phase = 'receive'"
  return sent:concat(received):by_time():select("ts", "tid", "phase", "id", "code", "oneway")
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

function tables.irq_events(trace)
  local soft = { "kind = 'soft'", "name = $names[irq]" }
  return read(trace, "hard_in")
    :with({ "kind = 'hard'", "enters = true", "name = name .. ''" })
    :concat(
      read(trace, "hard_out"):with { "kind = 'hard'", "enters = false" },
      read(trace, "soft_in"):with(soft, { names = SOFTIRQS }):with "enters = true",
      read(trace, "soft_out"):with { "kind = 'soft'", "enters = false" }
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

---A flush has no sector: the kernel says 0 or the greatest number, and not always the same at both ends.
---@param rows lutra.Table
---@return lutra.Table
local function with_place(rows)
  return rows:map("device", "device:text", device_name):map("sector", "sector:int", function(sector)
    return math.max(sector, 0)
  end)
end

function tables.block_events(trace)
  local issued = with_place(read(trace, "issue")):with({
    "phase = 'issue'",
    "bytes = bytes(sectors * $size)",
    "operation = operation .. ''",
  }, { size = SECTOR_BYTES })
  local completed = with_place(read(trace, "complete")):with "phase = 'complete'"
  return issued
    :concat(completed)
    :by_time()
    :select("ts", "tid", "phase", "device", "sector", "bytes", "operation", "error")
end

function tables.migrations(trace)
  return read(trace, "migrate"):select("ts", "tid = moved", "from_cpu", "to_cpu")
end

-- The slices with which Android's runtime marks a wait for a lock.
local CONTENTION = lutra.rule {
  {
    "monitor",
    "monitor contention with owner {owner_name} ({owner:int}){? at {held_in}?} "
      .. "waiters={waiters:int} blocking from {wanted_in:rest}",
    samples = {
      {
        "monitor contention with owner a (b) (12) at void A.f(int)(A.java:3) "
          .. "waiters=0 blocking from void B.g()(B.java:9)",
        owner = 12,
        held_in = "void A.f(int)(A.java:3)",
      },
    },
  },
  {
    "runtime",
    "Lock contention on {lock} (owner tid: {owner:int})",
    samples = {
      { "Lock contention on thread list lock (owner tid: 7)", lock = "thread list lock" },
    },
  },
  { "runtime", "Lock contention on {lock} (owner tid: {_})" },
  { "other", "{_:[Lm]1}{_} contention {_:rest}" },
}

local NAME_BYTES = 15 -- of a thread's name that the kernel keeps

---Some releases of the runtime give a monitor's owner by a number of their own, which is no tid. An owner is
---in the waiter's process, and is otherwise found there by its name, if that is one thread's alone.
---@param trace lutra.Trace
---@param waits lutra.Table # with `process`, `owner` and `owner_name`
---@return lutra.Table # in which `owner` is a tid or null
local function with_owners(trace, waits)
  local named =
    trace.threads:group({ "process = pid", "short = name" }, "named = count() == 1 and first(tid)")
  return waits
    :with("short = sub(owner_name, 1, $bytes)", { bytes = NAME_BYTES })
    :join(trace.threads:select("owner = tid", "owner_pid = pid"), "owner")
    :join(named, { "process", "short" })
    :with({
      "is_tid = owner > 0 and (rule == 'runtime' or owner_pid == process)",
      "owner = is_tid and owner or named",
    })
end

---Inside its marker for a monitor, the runtime writes another for the same wait.
function tables.locks(trace)
  local waits = trace.slices
    :where("starts(name, 'monitor contention ') or starts(name, 'Lock contention ')")
    :ensure("tid")
    :select("ts", "dur", "tid", "process", "name")
    :match("name", CONTENTION)
  local monitors = waits:where("rule == 'monitor'"):select("ts", "tid", "monitor_end = ts + dur")
  return with_owners(trace, waits)
    :asof(monitors, "tid")
    :where("not (lock == 'a monitor lock' and ts + dur <= monitor_end)")
    :with("lock = rule == 'monitor' and 'a monitor lock' or lock or name")
    :select("ts", "dur", "tid", "owner", "owner_name", "lock", "held_in", "wanted_in", "waiters")
end

---Adds these tables to a format's.
---@param own table<string, lutra.Maker>
---@return table<string, lutra.Maker> own
return function(own)
  for name, make in pairs(tables) do
    own[name] = own[name] or make
  end
  return own
end
