-- Where each CPU's pages are in a trace.dat, unpacked if need be.
local data = {}

data.MAGIC = "\x17\x08\x44tracing"

local BLOCK_HEAD = 8 -- bytes: the packed size and the plain one

---A range of the file, and whose pages it holds.
---@class lutra.DatRange: lutra.Stretch
---@field buffer integer
---@field cpu integer
---@field own lutra.CpuData
---@field is_last boolean # of its CPU
---@field page_size integer

---@param trace lutra.Trace
---@param own lutra.CpuData # which is marked as cut
---@param offset integer
local function report_cut(trace, own, offset)
  own.is_cut = true
  trace:report {
    kind = "cut_short",
    message = "CPUs whose last events are missing, because the file is cut short",
    count = 1,
    offset = offset,
  }
end

---@param trace lutra.Trace
---@param file lutra.Cursor
---@param own lutra.CpuData
---@param page_size integer
---@return lutra.Stretch[]
local function plain_ranges(trace, file, own, page_size)
  file.at = own.offset
  if file:has(own.size) then
    return { { first = own.offset + 1, size = own.size } }
  end
  local left = 0
  if file:has(0) then
    left = #file.source - own.offset
  end
  local size = left - left % page_size
  report_cut(trace, own, math.min(math.max(own.offset, 0) + size, #file.source))
  if size == 0 then
    return {}
  end
  return { { first = own.offset + 1, size = size } }
end

---A CPU's compressed blocks. The size that the file gives for them is 4 too small in some versions, so this goes
---by their count.
---@param trace lutra.Trace
---@param file lutra.Cursor
---@param own lutra.CpuData
---@param codec "zlib"|"zstd"
---@return lutra.Stretch[]
local function blocks(trace, file, own, codec)
  file.at = own.offset
  local found, count = {}, 1 -- if even the count is missing, so is the first block
  if file:has(4) then
    count = file:read "I4"
  end
  local at = file.at
  while #found < count do
    file.at = at
    local packed, plain = 0, 0
    if file:has(BLOCK_HEAD) then
      packed, plain = (file.order .. "I4I4"):unpack(file.source:bytes(at + 1, at + BLOCK_HEAD))
    end
    if packed == 0 or not file:has(BLOCK_HEAD + packed) or at - own.offset > own.size then
      report_cut(trace, own, math.min(math.max(at, 0), #file.source))
      break
    end
    table.insert(
      found,
      { first = at + BLOCK_HEAD + 1, size = packed, codec = codec, plain_size = plain }
    )
    at = at + BLOCK_HEAD + packed
  end
  return found
end

---@param head lutra.DatHeader
---@return { buffer: integer, own: lutra.CpuData }[] # in the file's order
local function in_order(head)
  local all = {}
  for number, buffer in ipairs(head.buffers) do
    for _, own in ipairs(buffer) do
      table.insert(all, { buffer = number, own = own, rank = #all })
    end
  end
  table.sort(all, function(a, b)
    if a.own.offset ~= b.own.offset then
      return a.own.offset < b.own.offset
    end
    return a.rank < b.rank
  end)
  return all
end

---@param trace lutra.Trace
---@param head lutra.DatHeader
---@return lutra.DatRange[] # in the file's order
local function ranges_of(trace, head)
  local all, reached = {}, 0
  for _, entry in ipairs(in_order(head)) do
    local buffer, own, found = head.buffers[entry.buffer], entry.own, {}
    if own.offset < reached then
      own.is_cut = true
      local message = "CPUs left out because the file gives them another's data"
      trace:report {
        kind = "overlapping_data",
        message = message,
        count = 1,
        offset = math.max(own.offset, 0),
      }
    elseif buffer.codec then
      found = blocks(trace, head.file, own, buffer.codec)
    else
      found = plain_ranges(trace, head.file, own, buffer.page_size)
    end
    ---@cast found lutra.DatRange[]
    for index, range in ipairs(found) do
      range.own, range.is_last = own, index == #found
      range.buffer, range.cpu, range.page_size = entry.buffer, own.cpu, buffer.page_size
      table.insert(all, range)
      reached = range.first - 1 + range.size
    end
  end
  return all
end

---@param source lutra.Source # the file
---@param ranges lutra.DatRange[]
---@return lutra.Source[] # each one's pages
---@return table<integer, true> # which are damaged
local function pages_of(source, ranges)
  local parts = {}
  for index, range in ipairs(ranges) do
    if range.codec then
      local plain, damaged = source:unpack(ranges)
      return plain:parts(), damaged
    end
    parts[index] = source:sub(range.first, range.first + range.size - 1)
  end
  return parts, {}
end

---@param trace lutra.Trace
---@param last? lutra.DatRange
local function check_for_another(trace, last)
  local start = last and trace.source:find(data.MAGIC, last.first + last.size)
  if start then
    local message = "another recording follows the first, and is not read"
    trace:report { kind = "several_recordings", message = message, offset = start - 1 }
  end
end

---@param head lutra.DatHeader # whose ranges have been read
---@return integer[]
local function cut_cpus(head)
  local cpus = {}
  for _, entry in ipairs(in_order(head)) do
    if entry.own.is_cut then
      table.insert(cpus, entry.own.cpu)
    end
  end
  return cpus
end

---@param trace lutra.Trace
---@param head lutra.DatHeader
---@return lutra.Run[]
---@return integer[] # the CPUs whose last pages are missing
function data.runs(trace, head)
  local ranges, runs = ranges_of(trace, head), {}
  check_for_another(trace, ranges[#ranges])
  local parts, damaged = pages_of(head.file.source, ranges)
  for index, range in ipairs(ranges) do
    local before = ranges[index - 1]
    if damaged[index] then
      range.own.is_cut = range.own.is_cut or range.is_last
      local message = "compressed blocks left out because they are damaged"
      trace:report {
        kind = "damaged_block",
        message = message,
        count = 1,
        offset = range.first - 1,
      }
    elseif #parts[index] > 0 then
      table.insert(runs, {
        source = parts[index],
        page_size = range.page_size,
        buffer = range.buffer,
        cpu = range.cpu,
        follows_gap = damaged[index - 1]
          and before.cpu == range.cpu
          and before.buffer == range.buffer,
      })
    end
  end
  return runs, cut_cpus(head)
end

return data
