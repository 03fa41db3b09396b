-- An .htrace is a run of sections, each a header and a body. A body holds messages, or a whole file of another kind.
local lutra = require "lutra"

local sections = {}

local MAGIC, HEADER = "OHOSPROF", 1024 -- bytes
local LAYOUT = "<c8 i8 c40 I4 i8i8i8i8i8i8" -- the magic, the length, a count and a hash, the kind, and six clocks
local OF_MESSAGES, OF_HIPERF = 0, 1 -- kinds
local MOST_SECTIONS = 4096

---@class lutra.Sections
---@field bodies lutra.Source # those that hold messages, each as a part
---@field snapshots integer[][] # from their headers: the clocks at one moment, or zeros
---@field missing lutra.Table # `ts`: each position at which something is missing
---@field is_cut boolean # whether the last of them lacks its end

---@param source lutra.Source
function sections.refuse_others(source)
  if source:bytes(1, #MAGIC) ~= MAGIC then
    lutra.fail(source.name .. " does not start as hiprofiler's traces do; leave out --input-format")
  elseif #source < HEADER then
    lutra.fail(source.name .. " is cut short in its header; copy or record it again")
  end
end

---@param source lutra.Source
---@param offset integer
---@return integer # the offset of the first header from there on, or else the file's size
local function next_header(source, offset)
  local first = source:find(MAGIC, offset + 1)
  if first and first - 1 + HEADER <= #source then
    return first - 1
  end
  return #source
end

---The recorder writes a section's length last. Until then it is that of the header alone.
---@param trace lutra.Trace
---@param offset integer
---@param length integer # that the header claims
---@return integer # the offset at which the section ends
---@return boolean # whether its end is missing
local function end_of(trace, offset, length)
  local source = trace.source
  if length > HEADER and length <= #source - offset then
    return offset + length, false
  end
  local stop = next_header(source, offset + HEADER)
  if length == stop - offset then
    return stop, false
  elseif length == HEADER then
    local message = "the recording was not finished, so its last events may be missing"
    trace:report { kind = "unfinished_capture", message = message, offset = offset }
  else
    local message = "the file is cut short or damaged, so its last events may be missing"
    trace:report { kind = "cut_short", message = message, offset = offset }
  end
  return stop, true
end

---@param trace lutra.Trace
---@param kind integer
---@param offset integer
local function report_unread(trace, kind, offset)
  local name, what = "section", "files of other plugins"
  if kind == OF_HIPERF then
    name, what = "hiperf", "samples from hiperf"
  end
  trace:report {
    kind = "unread_" .. name,
    severity = "info",
    message = ("sections that are not read (%s)"):format(what),
    offset = offset,
    count = 1,
  }
end

---@param trace lutra.Trace
---@param offset integer
---@param count integer
function sections.report_skipped(trace, offset, count)
  trace:report {
    kind = "skipped_bytes",
    message = "bytes left out because the file is cut short or damaged there",
    offset = offset,
    count = count,
  }
end

---@param trace lutra.Trace
---@return lutra.Sections
function sections.read(trace)
  local source, missing = trace.source, lutra.builder { "ts:int" }
  local bodies, snapshots, is_cut = {}, {}, false
  local offset, count = 0, 0
  while offset < #source do
    count = count + 1
    if count > MOST_SECTIONS then
      lutra.fail(
        ("%s has over %d sections, which no real trace has"):format(trace.name, MOST_SECTIONS)
      )
    end
    local header = { LAYOUT:unpack(source:bytes(offset + 1, offset + HEADER)) }
    local length, kind = header[2], header[4]
    local stop, lacks_end = end_of(trace, offset, length)
    if kind == OF_MESSAGES then
      table.insert(bodies, source:sub(offset + HEADER + 1, stop))
      table.insert(snapshots, table.move(header, 5, 10, 1, {}))
      is_cut = lacks_end
    else
      report_unread(trace, kind, offset)
    end
    offset = next_header(source, stop)
    sections.report_skipped(trace, stop, offset - stop)
    if offset > stop or (lacks_end and kind == OF_MESSAGES) then
      missing:add(source:position() + stop)
    end
  end
  return {
    bodies = source:sub(1, 0):join(table.unpack(bodies)),
    snapshots = snapshots,
    missing = missing:finish(),
    is_cut = is_cut,
  }
end

return sections
