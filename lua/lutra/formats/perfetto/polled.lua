-- The counters that Perfetto's recorder polls: of processes, of the system, of GPUs, of the battery and of power rails.
local contents = require "lutra.formats.perfetto.contents"
local counters = require "lutra.models.common.counters"
local lutra = require "lutra"
local memory = require "lutra.formats.common.memory"
local packets = require "lutra.formats.perfetto.packets"
local rails = require "lutra.formats.perfetto.rails"

---@param rows lutra.Table # with `ts`
---@param names string[] # of its columns
---@param prefix string # an expression for what goes before each name
---@return lutra.Table # with `name` and `value`: a row for each cell that is not null
local function unpivoted(rows, names, prefix)
  local parts = {}
  for index, name in ipairs(names) do
    parts[index] = rows
      :where(name)
      :with({ name = prefix .. " .. $name", value = name }, { name = name })
      :ensure("cpu")
      :select("ts", "name", "value", "cpu")
  end
  return parts[1]:concat(table.unpack(parts, 2))
end

local PROCESS = lutra.protobuf {
  { "pid", "int", "1.1" },
  { "virtual", "int", "1.2" },
  { "rss", "int", "1.3" },
  { "anon", "int", "1.4" },
  { "file", "int", "1.5" },
  { "shmem", "int", "1.6" },
  { "swap", "int", "1.7" },
  { "locked", "int", "1.8" },
  { "peak", "int", "1.9" },
  { "oom_score", "int", "1.10" },
}

---@param trace lutra.Trace
---@param polls lutra.Table # ts, body
---@return lutra.Table
local function of_processes(trace, polls)
  return memory.of_processes(packets.exploded(trace, polls, "body", PROCESS):where "pid")
end

local MEMINFO = lutra.protobuf { { "key", "int", "1.1" }, { "size", "int", "1.2" } }
local VMSTAT = lutra.protobuf { { "key", "int", "2.1" }, { "value", "int", "2.2" } }
local DEVICE = lutra.protobuf { { "device", "bytes", "10.1" }, { "value", "int", "10.2" } }
local CPU_FREQUENCY = lutra.protobuf { { "value", "int", 11 } }

local CPU_TIMES =
  { "user_ns", "user_nice_ns", "system_mode_ns", "idle_ns", "io_wait_ns", "irq_ns", "softirq_ns" }
local cpu_fields = { { "cpu", "int", "3.1" } }
for index, name in ipairs(CPU_TIMES) do
  table.insert(cpu_fields, { name, "int", "3." .. index + 1 })
end
local CPU = lutra.protobuf(cpu_fields)

local TOTALS = { "forks", "irq_total", "softirq_total" }
local SYSTEM = lutra.protobuf {
  { "forks", "int", 4 },
  { "irq_total", "int", 5 },
  { "softirq_total", "int", 7 },
}

---By the repeated part of a poll of the system: from its items to values.
---@type { [1]: lutra.Protobuf, [2]: fun(items: lutra.Table): lutra.Table }[]
local SYSTEM_PARTS = {
  {
    MEMINFO,
    function(items)
      return memory.of_system(items, memory.MEMINFO)
    end,
  },
  {
    VMSTAT,
    function(items)
      local columns = { "ts", "name = $names[key] or 'vmstat ' .. key", "value" }
      return items:where("key"):select(columns, { names = memory.VMSTAT })
    end,
  },
  {
    CPU,
    function(items)
      return unpivoted(items:with "cpu = cpu or 0", CPU_TIMES, "'cpu.times.'"):with "unit = 'ns'"
    end,
  },
  {
    DEVICE,
    function(items)
      return items:where("device"):select("ts", "name = device .. ' Frequency'", "value")
    end,
  },
  {
    CPU_FREQUENCY,
    function(items) -- one for each CPU in turn, and 0 for one that is offline
      return items
        :over("poll", "cpu = count() - 1")
        :where("value > 0")
        :select("ts", "name = 'cpu_frequency'", "value", "cpu")
    end,
  },
}

---@param trace lutra.Trace
---@param all_polls lutra.Table # ts, body
---@return lutra.Table
local function of_system(trace, all_polls)
  local polls = packets.matched(trace, all_polls, "body", SYSTEM)
  local rows = unpivoted(polls, TOTALS, "'num_'")
  for _, part in ipairs(SYSTEM_PARTS) do
    local items =
      packets.exploded(trace, polls:select("ts", "body", "poll = row()"), "body", part[1])
    if #items > 0 then
      rows = rows:concat(part[2](items))
    end
  end
  return rows
end

local GPU = lutra.protobuf { { "gpu", "int", 1 }, { "pid", "int", 2 }, { "size", "int", 3 } }

---@param trace lutra.Trace
---@param polls lutra.Table # ts, body
---@return lutra.Table
local function of_gpus(trace, polls)
  return memory.of_gpus(packets.matched(trace, polls, "body", GPU))
end

local BATTERY = lutra.protobuf {
  { "charge_uah", "int", 1 },
  { "capacity", "float", 2 },
  { "current_ua", "int", 3 },
  { "battery", "bytes", 5 },
  { "voltage_uv", "int", 7 },
}

-- A machine with several batteries names each.
local BATTERY_PREFIX = "(if #battery > 0 then 'batt.' .. battery .. '.' else 'batt.' end)"

---The capacity is a float, but nearly always whole. It then leaves the other counters their integers.
---@param trace lutra.Trace
---@param polls lutra.Table # ts, body
---@return lutra.Table
local function of_battery(trace, polls)
  local rows = packets.matched(trace, polls, "body", BATTERY)
  rows = rows:map("capacity", "capacity_pct:int", math.tointeger)
  if rows:value "count(capacity and not capacity_pct)" > 0 then
    rows = rows:with "capacity_pct = capacity"
  end
  return unpivoted(
    rows,
    { "charge_uah", "capacity_pct", "current_ua", "voltage_uv" },
    BATTERY_PREFIX
  )
end

local COLUMNS = { "ts", "name", "value", "process", "cpu", "track", "unit" }

-- By the packets' numbers.
local READERS = { { 7, of_system }, { 9, of_processes }, { 38, of_battery }, { 71, of_gpus } }

---@param trace lutra.Trace
---@return lutra.Table # `polled_counters`, with the ids as they were recorded
return function(trace)
  local all = rails(trace)
  for _, reader in ipairs(READERS) do
    local polls = contents.timed(trace, reader[1])
    if #polls > 0 then
      all = counters.concat(trace, all, reader[2](trace, polls:select("ts", "body")))
    end
  end
  return all:where("value"):ensure(table.unpack(COLUMNS)):select(COLUMNS)
end
