-- Putting times on the trace's clock. A snapshot reads several clocks at one moment, and so ties them
-- together. A clock is known here by a `key`: its id, or below 0 one that belongs to a sequence or to ftrace.
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"

local clocks = {}

clocks.MONOTONIC, clocks.MONOTONIC_RAW, clocks.BOOT = 3, 5, 6

local LONGEST_CHAIN = 8

-- The key for the columns `clock` and `sequence`. The ids from 64 to 127 are each sequence's own.
local KEY =
  "if clock >= 64 and clock < 128 then -((sequence & 0xffffffff) * 128 + clock) else clock end"

local SNAPSHOT = lutra.protobuf { { "primary", "int", 2 } }

local READING = lutra.protobuf {
  { "clock", "int", "1.1" },
  { "value", "int", "1.2" },
  { "is_incremental", "int", "1.3" },
  { "unit", "int", "1.4" },
}

---@param trace lutra.Trace
---@param others lutra.Table # packets
---@param bundles lutra.Table # each may tie ftrace's clock to the boot clock
---@return lutra.Table # at, key, value (ns), unit, is_incremental; those of one snapshot share `at`
local function readings_of(trace, others, bundles)
  local snapshots = others:where("snapshot"):select("at = position(raw)", "sequence", "snapshot")
  local own = packets.exploded(trace, snapshots, "snapshot", READING):where("clock > 0"):select {
    "at",
    "key = " .. KEY,
    "unit = if unit > 0 then unit else 1 end",
    "value = (value or 0) * unit",
    "is_incremental = is_incremental == 1",
  }
  local tied = bundles:where("key < 0 and clock_time and boot_time"):with "at = position(raw)"
  return own
    :concat(
      tied:select("at", "key", "value = clock_time"),
      tied:select({ "at", "key = $boot", "value = boot_time" }, { boot = clocks.BOOT })
    )
    :group(
      { "at", "key" },
      { "value = last(value)", "unit = last(unit)", "is_incremental = last(is_incremental)" }
    )
    :sort "at"
end

---@param readings lutra.Table
---@param reached lutra.Table # `key` of each clock that leads to the trace's
---@return lutra.Table # at, key, value, next_key, shift: the snapshots that tie further clocks to those
local function next_links(readings, reached)
  local values = readings:select("at", "key", "value")
  local known, unknown = values:semi_join(reached, "key"), values:anti_join(reached, "key")
  local steps = unknown
    :join(known:group("at", "next_key = max(key)"), "at")
    :where("next_key")
    :group("key", "next_key = max(next_key)")
  return unknown
    :join(steps, "key")
    :join(known:select("at", "next_key = key", "next_value = value"), { "at", "next_key" })
    :where("next_value")
    :select("at", "key", "value", "next_key", "shift = next_value - value")
end

---How a trace's clocks are tied together.
---@class lutra.Clocks
---@field target integer # the trace's clock
---@field readings lutra.Table
---@field links lutra.Table # each clock's next step on a shortest chain to the trace's
---@field reached lutra.Table # `key` of each clock that has such a chain

---@param trace lutra.Trace
---@param others lutra.Table # packets
---@param bundles lutra.Table
---@return lutra.Clocks
function clocks.read(trace, others, bundles)
  local snapshots = others:where("snapshot"):match("snapshot", SNAPSHOT)
  local target = snapshots:value "first(primary > 0 and primary)" or clocks.BOOT
  local readings = readings_of(trace, others, bundles)
  local start = lutra.builder { "key:int" }
  start:add(target)
  local reached = start:finish()
  local links = next_links(readings, reached)
  local more = links
  for _ = 2, LONGEST_CHAIN do
    if #more == 0 then
      break
    end
    reached = reached:concat(more:group "key")
    more = next_links(readings, reached)
    links = links:concat(more)
  end
  return { target = target, readings = readings, links = links:sort "at", reached = reached }
end

---@param known lutra.Clocks
---@param key integer
---@return boolean # whether times on that clock can be put on the trace's
function clocks.is_tied(known, key)
  return known.reached:value("count(key == $key)", { key = key }) > 0
end

---A time is converted by the last snapshot before it in the file. If that was taken later than the time, the last
---one that was taken earlier counts instead, or failing that the first.
---@param known lutra.Clocks
---@param rows lutra.Table # ts, the position; key; time
---@return lutra.Table # the same, one clock further
local function one_step(known, rows)
  local links = known.links
  local moved = rows:asof(links:select("ts = at", "key", "value", "shift", "next_key"), "key")
  local is_early = ("key ~= %d and not (time >= value)"):format(known.target)
  local early = moved:where(is_early)
  if #early > 0 then
    local found = early
      :select("ts = time", "key")
      :asof(links:select("ts = value", "key", "shift"), "key")
      :join(links:group("key", { "first = first(shift)", "next_key = first(next_key)" }), "key")
      :select("early_shift = shift or first", "early_key = next_key")
    moved = moved
      :beside(found, is_early)
      :with { shift = "early_shift or shift", next_key = "early_key or next_key" }
  end
  return moved:select("ts", "key = next_key or key", "time = time + (shift or 0)")
end

---@param known lutra.Clocks
---@param rows lutra.Table # with `key`, and `time` in ns on that clock
---@return lutra.Table # with `ts`, which is null where no snapshot leads to the trace's clock, or it is below 0
function clocks.converted(known, rows)
  local moving, params = rows:select("key", "time"), { target = known.target }
  for step = 1, LONGEST_CHAIN do
    if moving:value("count(time and key ~= $target)", params) == 0 then
      break
    elseif step == 1 then
      moving = moving:with "ts = position(raw)"
    end
    moving = one_step(known, moving)
  end
  return rows:beside(
    moving:select({ "ts = instant(if key == $target and time >= 0 then time end)" }, params)
  )
end

---A time may count in a unit of its clock's, and on an incremental clock it adds to the one before.
---@param known lutra.Clocks
---@param rows lutra.Table # every packet, with its sequence's state
---@return lutra.Table # with `key`, and `time` in ns on that clock
function clocks.with_own_times(known, rows)
  rows = rows:per({ "clock = clock or default_clock", "sequence" }, function(distinct)
    local key = ("if clock > 0 then %s else $target end"):format(KEY)
    return distinct:select({ key = key }, { target = known.target })
  end)
  local scaled = known.readings:where "is_incremental or unit > 1"
  if #scaled == 0 then
    return rows
  end
  local kinds =
    scaled:group("key", { "unit = first(unit)", "is_incremental = first(is_incremental)" })
  local times = rows
    :select("ts = position(raw)", "key", "time")
    :asof(scaled:select("ts = at", "key", "reading = row()", "value"), "key")
    :join(kinds, "key")
    :over("reading", "sum = sum(is_incremental and time)")
    :select "time = if not time then nil elseif is_incremental then value + sum * unit else time * (unit or 1) end"
  return rows:beside(times)
end

return clocks
