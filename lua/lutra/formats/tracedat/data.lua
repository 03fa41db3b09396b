-- Where each CPU's pages are in a trace.dat, unpacked if need be.
local data = {}

data.MAGIC = "\x17\x08\x44tracing"

local BLOCK_HEAD = 8 -- bytes: the packed size and the plain one

---A stretch of the file, and whose pages it holds.
---@class lutra.DatStretch: lutra.Stretch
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
local function plain_stretches(trace, file, own, page_size)
  file.at = own.offset
  if file:has(own.size) then
    return { { first = own.offset + 1, size = own.size } }
  end
  local left = file:has(0) and #file.source - own.offset or 0
  local size = left - left % page_size
  report_cut(trace, own, math.min(math.max(own.offset, 0) + size, #file.source))
  return { size > 0 and { first = own.offset + 1, size = size } or nil }
end

---The size that the file gives for them is 4 too small in some versions, so this goes by their count.
---@param trace lutra.Trace
---@param file lutra.Cursor
---@param own lutra.CpuData
---@param codec "zlib"|"zstd"
---@return lutra.Stretch[]
local function blocks(trace, file, own, codec)
  file.at = own.offset
  local found, count = {}, file:has(4) and file:read "I4" or 1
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
    found[#found + 1] =
      { first = at + BLOCK_HEAD + 1, size = packed, codec = codec, plain_size = plain }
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
      all[#all + 1] = { buffer = number, own = own, rank = #all }
    end
  end
  table.sort(all, function(a, b)
    return a.own.offset < b.own.offset or a.own.offset == b.own.offset and a.rank < b.rank
  end)
  return all
end

---@param trace lutra.Trace
---@param head lutra.DatHeader
---@return lutra.DatStretch[] # in the file's order
local function stretches_of(trace, head)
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
      found = plain_stretches(trace, head.file, own, buffer.page_size)
    end
    ---@cast found lutra.DatStretch[]
    for index, stretch in ipairs(found) do
      stretch.own, stretch.is_last = own, index == #found
      stretch.buffer, stretch.cpu, stretch.page_size = entry.buffer, own.cpu, buffer.page_size
      all[#all + 1], reached = stretch, stretch.first - 1 + stretch.size
    end
  end
  return all
end

---@param source lutra.Source # the file
---@param stretches lutra.DatStretch[]
---@return lutra.Source[] # each one's pages
---@return table<integer, true> # which are damaged
local function pages_of(source, stretches)
  local parts = {}
  for index, stretch in ipairs(stretches) do
    if stretch.codec then
      local plain, damaged = source:unpack(stretches)
      return plain:parts(), damaged
    end
    parts[index] = source:sub(stretch.first, stretch.first + stretch.size - 1)
  end
  return parts, {}
end

---@param trace lutra.Trace
---@param last? lutra.DatStretch
local function check_for_another(trace, last)
  local start = last and trace.source:find(data.MAGIC, last.first + last.size)
  if start then
    local message = "another recording follows the first, and is not read"
    trace:report { kind = "several_recordings", message = message, offset = start - 1 }
  end
end

---@param trace lutra.Trace
---@param head lutra.DatHeader
---@return lutra.Run[]
function data.runs(trace, head)
  local stretches, runs = stretches_of(trace, head), {}
  check_for_another(trace, stretches[#stretches])
  local parts, damaged = pages_of(head.file.source, stretches)
  for index, stretch in ipairs(stretches) do
    local before = stretches[index - 1]
    if damaged[index] then
      stretch.own.is_cut = stretch.own.is_cut or stretch.is_last
      local message = "compressed blocks left out because they are damaged"
      trace:report {
        kind = "damaged_block",
        message = message,
        count = 1,
        offset = stretch.first - 1,
      }
    elseif #parts[index] > 0 then
      runs[#runs + 1] = {
        source = parts[index],
        page_size = stretch.page_size,
        buffer = stretch.buffer,
        cpu = stretch.cpu,
        follows_gap = damaged[index - 1]
          and before.cpu == stretch.cpu
          and before.buffer == stretch.buffer,
      }
    end
  end
  return runs
end

---@param head lutra.DatHeader # whose runs have been found
---@return integer[] # the CPUs whose last pages are missing
function data.cut_cpus(head)
  local cpus = {}
  for _, entry in ipairs(in_order(head)) do
    if entry.own.is_cut then
      table.insert(cpus, entry.own.cpu)
    end
  end
  return cpus
end

return data
