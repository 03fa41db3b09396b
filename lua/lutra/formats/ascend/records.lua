-- The records that an Ascend device writes. All are little-endian and unsigned.
local files = require "lutra.formats.ascend.files"
local lutra = require "lutra"

local records = {}

local MAGIC = { "\xd3\x6b", at = 2 }

-- msprof keeps only these low bits of a stream's number, and names are keyed by them.
local STREAM_BITS = 11

---@param spec lutra.RecordSpec
---@param type string
---@param at integer
---@param size integer # of each
---@return lutra.Record
local function with_counters(spec, type, at, size)
  for index = 1, 8 do
    spec[#spec + 1] = { "counter" .. index, type, at = at + size * (index - 1) }
  end
  return lutra.record(spec)
end

-- The task scheduler's log. Types: 0 and 1 start and end a task, 2 and 3 a block, 4 is a block's counters.
local HWTS = lutra.record {
  size = 64,
  magic = MAGIC,
  { "type", "u8", at = 0, bits = 3 },
  { "flag", "u8", at = 0, bit = 3 },
  { "cnt", "u8", at = 0, bit = 4, bits = 4 },
  { "core", "u8", at = 1 },
  { "block", "u16", at = 4 },
  { "task", "u16", at = 6 },
  { "syscnt", "u64", at = 8 },
  { "stream", "u32", at = 16, bits = STREAM_BITS },
}
local HWTS_BLOCK = with_counters({ { "value", "u64", at = 24 } }, "u32", 32, 4)

-- The scheduler's log on newer chips. Types 0 and 1 start and end a task; the others are not read.
local STARS = lutra.record {
  size = 64,
  magic = MAGIC,
  { "type", "u16", at = 0, bits = 6 },
  { "task_type", "u16", at = 0, bit = 10, bits = 6 },
  { "stream", "u16", at = 4 },
  { "task", "u16", at = 6 },
  { "syscnt", "u64", at = 8 },
}

-- Two bits of the stream's field say that it holds part of the task's number.
local UNPACKED_IDS = {
  "field = stream",
  "widens_task = field & 0x1000 > 0",
  "is_swapped = not widens_task and field & 0x2000 > 0",
  ("stream = (is_swapped and task or field) & %d"):format((1 << STREAM_BITS) - 1),
  "widened = widens_task and (task & 0x1fff | field & 0xe000)",
  "swapped = is_swapped and (field & 0x0fff | task & 0xf000)",
  "task = widened or swapped or task",
}

local AICORE = with_counters({
  size = 128,
  magic = MAGIC,
  { "type", "u8", at = 0, bits = 3 },
  { "overflow", "u8", at = 0, bit = 3 },
  { "cnt", "u8", at = 0, bit = 4, bits = 4 },
  { "stream", "u32", at = 96, bits = STREAM_BITS },
  { "task", "u16", at = 6 },
  { "cycles", "u64", at = 16 },
  { "overflowed", "u64", at = 24 },
}, "u64", 32, 8)

-- Types: 3 is a task's timeline, 10 a point in a step, 14 a task id wrapping around. 11, 12 and 15
-- are ordinary too, but only their heads are read.
local TS_TRACK = lutra.record {
  size = "size",
  -- It has no magic, but the mode is 0 or 1, and the size a small multiple of eight.
  magic = { "\0\0\0\0", mask = "\xfe\0\x07\xff" },
  { "mode", "u8", at = 0 },
  { "type", "u8", at = 1 },
  { "size", "u16", at = 2 },
  { "reserved", "u32", at = 4 },
}
local TS_TRACK_BODIES = {
  [3] = lutra.record {
    { "task_type", "u16", at = 8 },
    { "state", "u16", at = 10 },
    { "stream", "u16", at = 12 },
    { "task", "u16", at = 14 },
    { "syscnt", "u64", at = 16 },
    { "thread", "u32", at = 24 },
    { "device_id", "u32", at = 28 },
  },
  [10] = lutra.record {
    { "syscnt", "u64", at = 8 },
    { "step", "u64", at = 16 },
    { "model", "u64", at = 24 },
    { "stream", "u16", at = 32 },
    { "task", "u16", at = 34 },
    { "tag", "u16", at = 36 },
  },
  [14] = lutra.record {
    { "syscnt", "u64", at = 8 },
    { "stream", "u16", at = 16 },
    { "flip", "u16", at = 18 },
    { "task", "u16", at = 22 },
  },
}

-- A later, 64-byte record goes under the same name, so the size field serves as a magic.
local RUNTIME = lutra.record {
  size = 96,
  magic = { "\x60\0", at = 2 },
  { "mode", "u8", at = 0 },
  { "type", "u8", at = 1 },
  { "size", "u16", at = 2 },
  { "reserved", "u32", at = 4 },
  { "timestamp", "u64", at = 8 },
  { "event", "u16", at = 16 },
  { "task_type", "u16", at = 18 },
  { "stream", "u16", at = 20 },
  { "task", "u16", at = 22 },
  { "thread", "u32", at = 24 },
  { "device_id", "u32", at = 28 },
  { "kernel", "string", at = 32, size = 63 },
  { "persistent", "u8", at = 95, bit = 0 },
  { "reserved_bits", "u8", at = 95, bit = 1, bits = 7 },
}

local TRAINING = lutra.record {
  size = 20,
  { "tag", "u64", at = 0 },
  { "task", "u16", at = 8 },
  { "stream", "u16", at = 10 },
  { "syscnt", "u64", at = 12 },
}

-- The kind of problem for skipped bytes, by where they are in their stream.
local GAPS = {
  { "cut_head", "before == 0 and after > 0", "bytes dropped before the first whole record" },
  {
    "cut_tail",
    "before > 0 and after == 0 and bytes < $size",
    "bytes dropped of a cut last record",
  },
  {
    "skipped_bytes",
    "(before > 0) == (after > 0) or after == 0 and bytes >= $size",
    "bytes skipped that hold no record",
  },
}

---@param trace lutra.Trace
---@param source lutra.Source
---@param skipped lutra.Table
---@param size integer # of a record
local function report_gaps(trace, source, skipped, size)
  local gaps = skipped:with(
    { "before = position(raw) - $start", "after = $length - before - bytes" },
    {
      start = source:position(),
      length = #source,
    }
  )
  for _, kind in ipairs(GAPS) do
    local rows = gaps:where(kind[2], { size = size })
    trace:report {
      kind = kind[1],
      message = kind[3],
      rows = rows,
      count = rows:value "sum(bytes) or 0",
      example = false,
    }
  end
end

---The records of all devices.
---@param trace lutra.Trace
---@param kind string
---@param record lutra.Record
---@param size integer # of a record, or of the largest
---@param align? fun(part: lutra.AscendPart): lutra.Source
---@return lutra.Table
local function read(trace, kind, record, size, align)
  local parts, tables = files.open(trace, kind), {}
  for index, part in
    ipairs(#parts > 0 and parts or { { source = lutra.source_of "", device = 0, whole = true } })
  do
    local source = align and align(part) or part.source
    local rows, tally = source:match(record)
    if #tally.skipped > 0 then
      report_gaps(trace, source, tally.skipped, size)
    end
    tables[index] = rows:select({ device = "$device" }, part):beside(rows)
  end
  return tables[1]:concat(table.unpack(tables, 2))
end

---`cnt` rises by one with each record, modulo 16, so a jump shows at least that many lost.
---@param trace lutra.Trace
---@param rows lutra.Table
local function report_losses(trace, rows)
  local jumps = rows:over("device", { lost = "(cnt - prev(cnt) - 1) & 15" }):where "lost > 0"
  trace:report {
    kind = "lost_records",
    message = "records that the device lost, at least",
    rows = jumps,
    count = jumps:value "sum(lost) or 0",
    example = false,
  }
end

---@param trace lutra.Trace
---@param rows lutra.Table
local function report_unknown(trace, rows)
  trace:report {
    kind = "unknown_records",
    message = "records of an unknown type",
    rows = rows,
    example = false,
  }
end

---Few records have more than the common fields, so the rest are read for those alone.
---@param trace lutra.Trace
---@return lutra.Table
function records.hwts(trace)
  local rows = read(trace, "hwts", HWTS, 64)
  report_losses(trace, rows)
  report_unknown(trace, rows:where "type > 4")
  local columns = {
    "status = type == 3 and flag == 1 and value",
    "cycles = type == 4 and flag == 0 and value",
    "overflowed = type == 4 and flag == 1 and value",
  }
  for index = 1, 8 do
    columns[#columns + 1] = ("counter%d = type == 4 and counter%d"):format(index, index)
  end
  local is_block = "type == 3 or type == 4"
  local blocks = rows:where(is_block):match("raw", HWTS_BLOCK):select(columns)
  return rows:with({ syscnt = "type <= 3 and syscnt" }):beside(blocks, is_block)
end

---@param trace lutra.Trace
---@return lutra.Table
function records.stars(trace)
  local rows = read(trace, "stars", STARS, 64)
  trace:report {
    kind = "unread_records",
    message = "records of stars_soc that are no task's start or end, and are left out of the runs",
    rows = rows:where "type > 1",
    example = false,
  }
  return rows:with(UNPACKED_IDS):drop("field", "widens_task", "is_swapped", "widened", "swapped")
end

---@param trace lutra.Trace
---@return lutra.Table
function records.aicore(trace)
  local rows = read(trace, "aicore", AICORE, 128)
  report_losses(trace, rows)
  return rows
end

---@param trace lutra.Trace
---@return lutra.Table
function records.ts_track(trace)
  local rows = read(trace, "ts_track", TS_TRACK, 40):with "order = row()"
  local bodiless = rows:where "type ~= 3 and type ~= 10 and type ~= 14"
  report_unknown(trace, bodiless:where "type ~= 11 and type ~= 12 and type ~= 15")
  local function of_type(type)
    return rows:where("type == " .. type):match("raw", TS_TRACK_BODIES[type])
  end
  return of_type(3):concat(of_type(10), of_type(14), bodiless):sort("order"):drop "order"
end

---@param trace lutra.Trace
---@return lutra.Table
function records.runtime(trace)
  return read(trace, "runtime", RUNTIME, 96)
end

---A training record has no magic. After a missing slice, records start at the shift that gives the
---most small tags.
---@param part lutra.AscendPart
---@return integer
local function training_shift(part)
  local best, most = 0, 0
  for shift = 0, part.whole and -1 or 19 do
    local small =
      part.source:sub(shift + 1, shift + 2000):match(TRAINING):value "count(tag > 0 and tag < 256)"
    if small > most then
      best, most = shift, small
    end
  end
  return best
end

---@param trace lutra.Trace
---@return lutra.Table
function records.training(trace)
  return read(trace, "training", TRAINING, 20, function(part)
    local shift = training_shift(part)
    local _, head = part.source:sub(1, shift):match(TRAINING)
    trace:report {
      kind = GAPS[1][1],
      message = GAPS[1][3],
      rows = head.skipped,
      count = shift,
      example = false,
    }
    return part.source:sub(shift + 1)
  end)
end

return records
