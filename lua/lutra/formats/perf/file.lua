-- The parts of a perf.data, in its file form or its pipe form.
local attributes = require "lutra.formats.perf.attributes"
local lutra = require "lutra"
local new_cursor = require "lutra.formats.tracedat.cursor"
local records = require "lutra.formats.perf.records"

---@class lutra.PerfFile: lutra.PerfRecords
---@field attributes lutra.PerfAttribute[]
---@field ids lutra.Table # each `id`, and the number of its `attribute`
---@field features table<string, lutra.Cursor> # by the names below
---@field meta table<string, string> # simpleperf's settings

-- stylua: ignore
local FEATURES = {
  [1] = "tracing_data", [2] = "build_ids", [4] = "release", [6] = "architecture", [7] = "cpus", [12] = "event_names",
  [29] = "clock_data", [128] = "simpleperf_files", [129] = "simpleperf_meta", [132] = "simpleperf_messages",
  [192] = "hiperf_files", [195] = "hiperf_off_cpu", [197] = "hiperf_stacks",
}

local PIPE_HEADER, FILE_HEADER = 16, 104
local REFUSED = {
  ["2ELIFREP"] = "was recorded on a big-endian machine",
  ["PERFFILE"] = "has the layout of perf before Linux 3.4",
}

---@param file lutra.Cursor
---@param offset integer
---@param size integer
---@return lutra.Cursor? # unless that is outside the file
local function part_of(file, offset, size)
  file.at = offset
  if file:has(size) then
    return file:within(file.source:sub(offset + 1, offset + size))
  end
end

---@param file lutra.Cursor
---@param bits string # 256, which say what features there are
---@param offset integer # of the list of their places
---@return table<string, lutra.Cursor>
---@return boolean # whether any is missing
local function features_at(file, bits, offset)
  local features, is_cut = {}, false
  for bit = 0, 255 do
    if bits:byte(bit // 8 + 1) >> bit % 8 & 1 == 1 then
      local place = part_of(file, offset, 16)
      local body = place and part_of(file, place:read "i8i8")
      if FEATURES[bit] then
        features[FEATURES[bit]] = body
      end
      offset, is_cut = offset + 16, is_cut or not body
    end
  end
  return features, is_cut
end

---@param file lutra.Cursor
---@param entry_size integer
---@param offset integer
---@param size integer
---@return lutra.PerfAttribute[]
local function attributes_at(file, entry_size, offset, size)
  local list, entries, room = {}, part_of(file, offset, size), #file.source
  if not entries or entry_size < 80 then
    return file:refuse "its list of events is cut short or damaged"
  end
  for index = 1, size // entry_size do
    local bytes = entries:bytes(entry_size - 16)
    local ids = part_of(file, entries:read "i8i8")
    if not ids or #ids.source > room then
      return file:refuse "its list of events is cut short or damaged"
    end
    list[index], room = attributes.parse(bytes, ids.source:bytes()), room - #ids.source
  end
  return list
end

local KILLED =
  "the recorder did not finish the file, so it lacks its last records and its list of build ids"
local CUT =
  "the file is cut short, so it lacks what follows the records, such as build ids and the events' formats"

---@param trace lutra.Trace
---@param file lutra.Cursor # after the size of the header
---@return lutra.PerfFile
local function read_file(trace, file)
  local entry_size, list_offset, list_size, offset, size = file:read "i8i8i8i8i8"
  file:skip(16)
  local bits = file:bytes(32)
  local list = attributes_at(file, entry_size, list_offset, list_size)
  if offset < FILE_HEADER or offset > #file.source or size < 0 then
    file:refuse "its header is cut short or damaged"
  end
  local is_whole, features, lacks_features = size > 0 and size <= #file.source - offset, {}, true
  local data = file.source:sub(offset + 1)
  if is_whole then
    data = data:sub(1, size)
    features, lacks_features = features_at(file, bits, offset + size)
  end
  if size == 0 then
    trace:report { kind = "unfinished", message = KILLED }
  elseif lacks_features then
    trace:report { kind = "unfinished", message = CUT }
  end
  local read = records.read(trace, data, false) --[[@as lutra.PerfFile]]
  read.attributes, read.features, read.is_cut = list, features, read.is_cut or not is_whole
  return read
end

---@param trace lutra.Trace
---@param file lutra.Cursor
---@return lutra.PerfFile
local function read_pipe(trace, file)
  local read = records.read(trace, file.source:sub(PIPE_HEADER + 1), true) --[[@as lutra.PerfFile]]
  read.attributes, read.features = {}, {}
  for index, body in ipairs(records.bodies(read, "attribute")) do
    local bytes = body:bytes()
    local _, size = file:within(body):read "I4I4"
    read.attributes[index] = attributes.parse(bytes:sub(1, size), bytes:sub(size + 1))
  end
  for _, body in ipairs(records.bodies(read, "feature")) do
    local name = FEATURES[file:within(body):read "i8"]
    if name then
      read.features[name] = file:within(body:sub(9))
    end
  end
  for _, body in ipairs(records.bodies(read, "tracing_data")) do
    read.features.tracing_data = file:within(body:sub(#body - file:within(body):read "I4" + 1))
  end
  return read
end

---simpleperf splits a record that is too long for its header.
---@param trace lutra.Trace
---@param read lutra.PerfFile
---@return table<integer, lutra.Source> # by type, the body of the last such record
local function joined_records(trace, read)
  local joined, pieces = {}, {}
  for _, type, bytes in records.of_type(read.others, "split", "split_end"):rows("type", "raw") do
    table.insert(pieces, bytes:sub(9))
    if type == records.TYPES.split_end then
      local whole = table.concat(pieces)
      pieces = {}
      if #whole >= 8 then
        joined[("<I4"):unpack(whole)] = lutra.source_of(whole:sub(9), trace.name)
      end
    end
  end
  return joined
end

---Adds what simpleperf keeps in records of its own, as the features `kallsyms` and `tracing_data`; and `meta`.
---@param trace lutra.Trace
---@param file lutra.Cursor
---@param read lutra.PerfFile
local function add_simpleperf_parts(trace, file, read)
  local joined = joined_records(trace, read)
  for _, names in ipairs {
    { "kallsyms", "kallsyms" },
    { "own_tracing_data", "tracing_data" },
    { "tracing_data", "tracing_data" },
  } do
    local record, feature = names[1], names[2]
    local body = joined[records.TYPES[record]] or records.bodies(read, record)[1]
    if body and not read.features[feature] then
      read.features[feature] = file:within(file:within(body):blob "I4")
    end
  end
  read.meta = {}
  if read.features.simpleperf_meta then
    local text = read.features.simpleperf_meta.source:bytes(1, 1 << 20):match "^.*\0" or ""
    local key
    for part in text:gmatch "([^\0]*)\0" do
      if key then
        read.meta[key], key = part, nil
      else
        key = part
      end
    end
  end
end

---@type fun(trace: lutra.Trace): lutra.PerfFile
return lutra.cached(function(trace)
  local file, magic = new_cursor(trace.source, "<"), trace.source:bytes(1, 8)
  if REFUSED[magic] then
    local problem =
      "%s %s, which lutra does not read; convert it: perf script --ns -i %s > stacks.txt"
    lutra.fail(problem:format(trace.name, REFUSED[magic], lutra.command_line { trace.name }))
  elseif magic ~= "PERFILE2" then
    lutra.fail(trace.name .. " does not start as a perf.data does; leave out --input-format")
  end
  file:skip(8)
  local size, read = file:read "i8", read_file
  if size == PIPE_HEADER then
    read = read_pipe
  elseif size < FILE_HEADER then
    file:refuse "its header is damaged"
  end
  local parts = read(trace, file)
  if #parts.attributes == 0 then
    file:refuse "it describes no event, so it is cut short or damaged"
  end
  add_simpleperf_parts(trace, file, parts)
  parts.ids = attributes.ids(parts)
  return parts
end)
