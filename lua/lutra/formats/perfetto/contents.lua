-- The packets of one kind, such as the frame timeline's. Only a table that needs them pays for their fields.
local clocks = require "lutra.formats.perfetto.clocks"
local file_of = require "lutra.formats.perfetto.file"
local lutra = require "lutra"
local unread = require "lutra.formats.perfetto.unread"

local contents = {}

local BUNDLE = 1

local numbers = {}
for number in pairs(unread.READ_LATER) do
  table.insert(numbers, number)
end

local CONTENT = lutra.protobuf {
  { "content", "which", 1, among = numbers },
  { "body", "which_bytes", 1, among = numbers },
}

---Most packets are a program's events or the kernel's, and hold nothing else.
---@param rows lutra.Table # packets
---@return lutra.Table # those that hold one of these kinds, with the fields of CONTENT
local function with_contents(rows)
  return rows
    :where("not event and other ~= $bundle", { bundle = BUNDLE })
    :match("raw", CONTENT)
    :where "body"
end

---@type fun(trace: lutra.Trace): lutra.Table
local all_contents = lutra.cached(function(trace)
  return with_contents(file_of(trace).packets)
end)

---@param rows lutra.Table # from `with_contents`
---@param number integer
---@return lutra.Table
local function holding(rows, number)
  return rows:where("content == $number", { number = number }):drop "content"
end

---@param trace lutra.Trace
---@param number integer # of a field of Perfetto's TracePacket, among `unread.READ_LATER`
---@return lutra.Table # the packets that have it, in the file's order, with its bytes as `body`
function contents.untimed(trace, number)
  return holding(all_contents(trace), number)
end

---@param trace lutra.Trace
---@param number integer
---@return lutra.Table # the same, with a `ts` that is null where it cannot be put on the trace's clock
local function with_times(trace, number)
  local known, rows = file_of(trace).clocks, contents.untimed(trace, number)
  if #rows == 0 then
    return rows:with "ts = instant(0)"
  end
  -- A sequence's own clock may be incremental, and then the time depends on all its packets.
  if rows:value "count((clock or default_clock) >= 64)" > 0 then
    rows = holding(with_contents(clocks.with_own_times(known, file_of(trace).packets)), number)
  else
    rows = clocks.with_own_times(known, rows)
  end
  return clocks.converted(known, rows)
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table # those that have a `ts`
local function without_untimed(trace, rows)
  if #rows == 0 then
    return rows
  end
  trace:report {
    kind = "unknown_time",
    message = "packets left out because they have no time that can be put on the trace's clock",
    rows = rows:where "not ts",
  }
  return rows:where "ts"
end

---@param trace lutra.Trace
---@param number integer
---@return lutra.Table # the same, with their `ts` on the trace's clock; those that cannot be put there are left out
function contents.timed(trace, number)
  return without_untimed(trace, with_times(trace, number))
end

---For the parts of packets that have times of their own.
---@param trace lutra.Trace
---@param parts lutra.Table # with `time` in ns
---@param clock integer # of those times
---@return lutra.Table # with `ts` on the trace's clock; those that cannot be put there are left out
function contents.on_clock(trace, parts, clock)
  local keyed = parts:with("key = $clock", { clock = clock })
  return without_untimed(trace, clocks.converted(file_of(trace).clocks, keyed):drop "key")
end

-- The kinds that tell of something that happened: statistics, battery, log, power, GPU, samples and frames.
local HAPPENINGS = { 7, 9, 38, 39, 40, 53, 66, 71, 76 }

---For a trace with no events of the kernel or of programs.
---@param trace lutra.Trace
---@return lutra.Table # `ts` of each packet that tells of something that happened; it may be null
function contents.times(trace)
  local parts = {}
  for index, number in ipairs(HAPPENINGS) do
    parts[index] = with_times(trace, number):select "ts"
  end
  return parts[1]:concat(table.unpack(parts, 2))
end

return contents
