-- Cuts the data of a perf.data into records, and unpacks those that are compressed.
local lutra = require "lutra"

local records = {}

-- stylua: ignore
records.TYPES = {
  mmap = 1, lost = 2, comm = 3, exit = 4, throttle = 5, fork = 7, sample = 9, mmap2 = 10, lost_samples = 13,
  switch = 14, switch_on_cpu = 15, kernel_symbol = 17, deferred_chain = 22,
  attribute = 64, tracing_data = 66, build_id = 67, round_end = 68, hardware_trace = 71, event_update = 78,
  feature = 80, compressed = 81, compressed_sized = 83,
  -- simpleperf's own
  kallsyms = 32769, split = 32772, split_end = 32773, event_ids = 32774, own_tracing_data = 32777,
}
local TYPES = records.TYPES

---@param cases table
---@return lutra.Record
local function record_with(cases)
  cases[TYPES.hardware_trace] = { { "attached", "i64", at = 8 }, followed_by = "attached" }
  return lutra.record {
    size = "size",
    { "type", "u32", at = 0 },
    { "misc", "u16", at = 4 },
    { "size", "u16", at = 6 },
    by = "type",
    cases = cases,
  }
end

-- In simpleperf's large records, `misc` is the high half of the size.
local LARGE = { followed_by = "misc * 65536" }
local IN_FILE =
  record_with { [TYPES.kallsyms] = LARGE, [32775] = LARGE, [TYPES.own_tracing_data] = LARGE }
local IN_PIPE = record_with {
  [TYPES.tracing_data] = { { "attached", "u32", at = 8 }, followed_by = "attached" },
}

---@param trace lutra.Trace
---@param data lutra.Source
---@param record lutra.Record
---@return lutra.Table
---@return boolean # whether records may be missing at the end
local function framed(trace, data, record)
  local rows, tally = data:match(record, { quiet = true })
  local rest = assert(tally.skipped)
  if #rest == 0 then
    return rows, false
  end
  local start = rest:select("start = sub(raw, 1, 8)"):get "start"
  local is_text = start:find "^[\t\n\r -~]+$" and #start == 8
  if start == ("\0"):rep(8) then -- zeros may have started in the last record
    rows = rows:head(math.max(#rows - 1, 0))
  end
  local message = "bytes at the end left out because the file is cut short or damaged there"
  if is_text then
    message = "bytes at the end left out because they are text, such as perf's messages"
  end
  trace:report {
    kind = "truncated",
    message = message,
    count = rest:value "sum(bytes)",
    rows = rest:head(1),
    example = false,
  }
  return rows, not is_text
end

local PIECE = lutra.record { { "stated", "i64", at = 8 } }

---@param trace lutra.Trace
---@param rows lutra.Table # the records of the file, some of them compressed
---@return lutra.Source # the others, and then what those hold
---@return boolean # whether the stream is damaged
local function unpacked(trace, rows)
  local is_packed, ranges = "type == $compressed or type == $compressed_sized", {}
  rows = rows:with("first = position(raw) + 1 - $start", { start = trace.source:position() })
  local plain = rows:where(("not (%s)"):format(is_packed), TYPES)
  for _, first, size in
    plain:select("ts = first", "dur = size + (attached or 0)"):union():rows("ts", "dur")
  do
    table.insert(ranges, { first = first, size = size })
  end
  local pieces = rows:where(is_packed, TYPES):match("raw", PIECE):select({
    "head = if type == $compressed then 8 else min(size, 16) end",
    "first = first + head",
    "size = if type == $compressed then size - head else max(0, min(stated or 0, size - head)) end",
  }, TYPES)
  for _, first, size in pieces:rows("first", "size") do
    table.insert(ranges, { first = first, size = size, codec = "zstd", is_streamed = true })
  end
  local source, damaged = trace.source:unpack(ranges)
  if next(damaged) then
    trace:report {
      kind = "damaged_block",
      message = "the compressed data are damaged, and the records from there on are left out",
    }
  end
  return source, next(damaged) ~= nil
end

---@class lutra.PerfRecords
---@field samples lutra.Table # type, misc, size
---@field others lutra.Table # likewise
---@field is_cut boolean
---@field body_of fun(position: integer, size: integer): lutra.Source # a range of the bytes that they lie in

---@param trace lutra.Trace
---@param data lutra.Source
---@param is_pipe boolean
---@return lutra.PerfRecords
function records.read(trace, data, is_pipe)
  local record, whole = IN_FILE, trace.source
  if is_pipe then
    record = IN_PIPE
  end
  local rows, is_cut = framed(trace, data, record)
  if rows:value("count(type == $compressed or type == $compressed_sized)", TYPES) > 0 then
    local is_damaged, ends_early
    whole, is_damaged = unpacked(trace, rows)
    rows, ends_early = framed(trace, whole, record)
    is_cut = is_cut or is_damaged or ends_early
  end
  return {
    samples = rows:where("type == $sample", TYPES):select "misc",
    others = rows:where("type ~= $sample", TYPES),
    is_cut = is_cut,
    body_of = function(position, size)
      local start = position - whole:position()
      return whole:sub(start + 1, start + size)
    end,
  }
end

---@param rows lutra.Table
---@param ... string # keys of TYPES
---@return lutra.Table # the records of those types
function records.of_type(rows, ...)
  local types = {}
  for index, name in ipairs { ... } do
    types[index] = TYPES[name]
  end
  return rows:where("type in $types", { types = types })
end

---@param read lutra.PerfRecords
---@param name string # a key of TYPES
---@return lutra.Source[] # each record of that type, from the end of its header
function records.bodies(read, name)
  local bodies = {}
  local rows = records.of_type(read.others, name):select(
    "start = position(raw) + 8",
    "size = size - 8 + (attached or 0) + (if type > 32768 then misc * 65536 else 0 end)"
  )
  for index, start, size in rows:rows("start", "size") do
    bodies[index] = read.body_of(start, size)
  end
  return bodies
end

return records
