-- A Perfetto trace is a run of packets, some of which may hold more packets compressed.
local lutra = require "lutra"
local unread = require "lutra.formats.perfetto.unread"

local packets = {}

-- A recorder ends a packet with these bytes about every ten seconds.
local SYNC_MARKER = "\x82\x47\x7a\x76\xb2\x8d\x42\xba\x81\xdc\x33\x32\x6d\x57\xa0\x79"

-- What a packet may hold besides a TrackEvent. Few do, so these are read in a second step.
local OTHERS = {
  bundle = 1,
  tree = 2,
  snapshot = 6,
  interned = 12,
  kernel_stats = 34,
  recorder_stats = 35,
  process = 43,
  thread = 44,
  system = 45,
  zlib = 50,
  defaults = 59,
  track = 60,
  service = 69,
  zstd = 133,
}

local other_fields, other_numbers = {}, {}
for name, number in pairs(OTHERS) do
  table.insert(other_fields, { name, "bytes", "1." .. number })
  table.insert(other_numbers, number)
end

local OTHER = lutra.protobuf { { "writer", "int", "1.79" }, table.unpack(other_fields) }

local PACKET = lutra.protobuf {
  resume = SYNC_MARKER,
  { "time", "int", "1.8" },
  { "sequence", "int", "1.10" },
  { "event", "bytes", "1.11" },
  { "flags", "int", "1.13" },
  { "cleared", "int", "1.41" },
  { "dropped", "int", "1.42" },
  { "clock", "int", "1.58" },
  { "machine", "int", "1.98" },
  { "other", "which", 1, among = other_numbers },
}

local IS_COMPRESSED = ("other == %d or other == %d"):format(OTHERS.zlib, OTHERS.zstd)

---@param rows lutra.Table # packets
---@return lutra.Table # those that hold any of OTHERS, with a column of bytes for each, and the pid of their `writer`
function packets.others(rows)
  return rows:where("other"):match("raw", OTHER)
end

---@param source lutra.Source
---@param compressed lutra.Table # its packets that hold others
---@return lutra.Stretch[] # what those hold, and all that lies between them
local function ranges_of(source, compressed)
  local places = packets.others(compressed):select {
    "start = position(raw)",
    "stop = start + #raw",
    "codec = if zlib then 'zlib' else 'zstd' end",
    "first = (position(zlib) or position(zstd)) + 1",
    "size = #zlib or #zstd",
  }
  local ranges, reached = {}, 0
  for _, start, stop, codec, first, size in places:rows() do
    if start > reached then
      table.insert(ranges, { first = reached + 1, size = start - reached })
    end
    table.insert(ranges, { first = first, size = size, codec = codec })
    reached = stop
  end
  table.insert(ranges, { first = reached + 1, size = #source - reached })
  return ranges
end

---@param trace lutra.Trace
---@param compressed lutra.Table
---@return lutra.Source # the trace, with those packets unpacked in their places
---@return lutra.Table # `ts`: each position at which one is missing
local function unpacked(trace, compressed)
  local ranges = ranges_of(trace.source, compressed)
  local plain, damaged = trace.source:unpack(ranges)
  local gaps = lutra.builder { "ts:int" }
  if not next(damaged) then
    return plain, gaps:finish()
  end
  for index, part in ipairs(plain:parts()) do
    if damaged[index] then
      gaps:add(part:position())
      local message = "compressed packets left out because they are damaged"
      trace:report {
        kind = "damaged_block",
        message = message,
        count = 1,
        offset = ranges[index].first - 1,
      }
    end
  end
  return plain, gaps:finish()
end

---@param trace lutra.Trace
---@return lutra.Table # every packet that can be read, in the file's order
---@return lutra.Table # `ts`: each position at which some are missing
local function framed(trace)
  local rows, tally = trace.source:match(PACKET, { quiet = true })
  local compressed, gaps = rows:where(IS_COMPRESSED), lutra.builder({ "ts:int" }):finish()
  if #compressed > 0 then
    local plain
    plain, gaps = unpacked(trace, compressed)
    rows, tally = plain:match(PACKET, { quiet = true })
  end
  trace:report {
    kind = "skipped_bytes",
    message = "bytes left out because the file is cut short or damaged there",
    rows = tally.skipped,
    count = tally.skipped:value "sum(bytes) or 0",
  }
  local damaged = rows:where("damaged or " .. IS_COMPRESSED)
  trace:report {
    kind = "damaged_packet",
    message = "packets left out because they are damaged",
    rows = damaged,
  }
  gaps = gaps:concat(tally.skipped:select "ts = position(raw)", damaged:select "ts = position(raw)")
  if #damaged > 0 then
    rows = rows:where(("not (damaged or %s)"):format(IS_COMPRESSED))
  end
  return rows, gaps
end

---The first packet of a sequence says that others were dropped, though none were.
---@param rows lutra.Table
---@param gaps lutra.Table
---@return lutra.Table # with `follows_loss`: whether packets of its sequence may be missing just before it
local function with_losses(rows, gaps)
  if #gaps == 0 then
    local firsts = rows:group("sequence", "first = first(position(raw))")
    local flagged =
      rows:where("dropped > 0"):select("sequence", "at = position(raw)"):join(firsts, "sequence")
    return rows:beside(flagged:select "follows_loss = at > first", "dropped > 0")
  end
  local counted = rows
    :select("ts = position(raw)")
    :asof(gaps:sort("ts"):with "gaps = row()")
    :select "gaps = gaps or 0"
  return rows
    :beside(counted)
    :over("sequence", "follows_loss = prev(gaps) and (dropped > 0 or gaps > prev(gaps))")
end

---@param trace lutra.Trace
---@return lutra.Table # the fields of PACKET, and `follows_loss`
---@return lutra.Table # `ts`: each position at which some are missing
function packets.read(trace)
  local rows, gaps = framed(trace)
  if #rows == 0 then
    lutra.fail(
      ("%s holds no whole packet of a Perfetto trace; copy or record it again"):format(trace.name)
    )
  end
  trace:report {
    kind = "other_machine",
    message = "packets left out because they are from another machine",
    rows = rows:where "machine ~= nil and machine ~= 0",
  }
  rows = rows:where "not machine or machine == 0"
  unread.report(trace, rows:where "not event and not other")
  if rows:value "count(not sequence)" > 0 then
    rows = rows:with "sequence = sequence or 0"
  end
  rows = with_losses(rows:drop("damaged", "machine"), gaps)
  trace:report {
    kind = "lost_packets",
    message = "places where a writer's packets may be missing",
    rows = rows:where "follows_loss and dropped > 0",
  }
  return rows, gaps
end

---Reads a part of some packets, and warns of those in which it is damaged.
---@param trace lutra.Trace
---@param rows lutra.Table
---@param column string
---@param message lutra.Protobuf
---@return lutra.Table # those that have it whole
function packets.matched(trace, rows, column, message)
  rows = rows:where(column):match(column, message, { replace = true })
  packets.report_damaged(trace, rows:where "damaged")
  return rows:where "not damaged"
end

---The same for a repeated part.
---@param trace lutra.Trace
---@param rows lutra.Table
---@param column string
---@param message lutra.Protobuf
---@return lutra.Table # a row for each that is whole
function packets.exploded(trace, rows, column, message)
  local items, walked = rows:explode(column, message)
  packets.report_damaged(trace, walked:where "damaged")
  packets.report_damaged(trace, items:where "damaged")
  return items:where "not damaged"
end

---@param trace lutra.Trace
---@param rows lutra.Table
function packets.report_damaged(trace, rows)
  trace:report {
    kind = "damaged_part",
    message = "parts of packets left out because they are damaged",
    rows = rows,
  }
end

return packets
