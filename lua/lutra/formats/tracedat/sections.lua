-- Version 7 of trace.dat keeps its parts in sections, which may be compressed. Options say where they are.
local header = require "lutra.formats.tracedat.header"
local lutra = require "lutra"

local sections = {}

-- The ids of sections, and of the options that point to them.
local OPTIONS, BUFFER, LATENCY_BUFFER = 0, 3, 22
local PAGE_LAYOUT, OWN_FORMATS, SYSTEMS, SYMBOLS, STRINGS, NAMES = 16, 17, 18, 19, 20, 21

local SECTION_HEAD, BLOCK_HEAD = 16, 8 -- bytes
local IS_COMPRESSED = 0x1 -- of a section's flags
local MOST_OPTION_SECTIONS = 64

---@class lutra.Sections
---@field trace lutra.Trace
---@field file lutra.Cursor
---@field codec? "zlib"|"zstd"
---@field offsets table<integer, integer> # by id

---@param all lutra.Sections
---@param offset integer
---@param id integer
---@return lutra.Cursor? # at the start of its body; nil if that is cut short or damaged
local function section_at(all, offset, id)
  local file = all.file
  file.at = offset
  if not file:has(SECTION_HEAD) then
    return nil
  end
  local own_id, flags, size = file:read "I2I2xxxxI8"
  if own_id ~= id or not file:has(size) then
    return nil
  elseif flags & IS_COMPRESSED == 0 then
    return file:within(file.source:sub(file.at + 1, file.at + size))
  elseif size < BLOCK_HEAD or not all.codec then
    return nil
  end
  local packed, plain = file:read "I4I4"
  local block = {
    first = file.at + 1,
    size = math.min(packed, size - BLOCK_HEAD),
    codec = all.codec,
    plain_size = plain,
  }
  local body, damaged = file.source:unpack { block }
  if not damaged[1] then
    return file:within(body)
  end
end

---@param all lutra.Sections
---@param id integer
---@return lutra.Cursor? # nil if the file has none
local function needed(all, id)
  local offset = all.offsets[id]
  local part = offset and section_at(all, offset, id)
  if offset and not part then
    all.file.at = offset
    all.file:refuse "the formats of its events are cut short or damaged"
  end
  return part
end

---A part that the events can be read without.
---@param all lutra.Sections
---@param id integer
---@param size_format "I4"|"I8"
---@param what string
---@return lutra.Source
local function text_of(all, id, size_format, what)
  local offset = all.offsets[id]
  local part = offset and section_at(all, offset, id)
  if part and part:has(size_format:packsize()) then
    return part.source:sub(size_format:packsize() + 1)
  elseif offset then
    local message = ("its %s are cut short or damaged, and are not used"):format(what)
    all.trace:report { kind = "damaged_" .. what:match "%S+$", message = message, offset = offset }
  end
  return lutra.source_of ""
end

---@param all lutra.Sections
---@param offset integer # of the first section of options
---@param options lutra.DatOption[] # gets them
---@return boolean # whether they are all there
local function read_options(all, offset, options)
  local seen = {}
  for _ = 1, MOST_OPTION_SECTIONS do
    local part = not seen[offset] and section_at(all, offset, OPTIONS)
    if not part then
      return seen[offset] == true
    end
    seen[offset], offset = true, 0
    while part:has(6) do
      local id, data = part:read "I2", part:within(part:blob "I4")
      if id == OPTIONS then
        offset = data:read "I8"
        break
      end
      table.insert(options, { id = id, data = data })
    end
    if offset == 0 then
      return true
    end
  end
  return all.file:refuse(("it has more than %d sections of options"):format(MOST_OPTION_SECTIONS))
end

---@param all lutra.Sections
---@param offset integer # of a buffer's section
---@return "zlib"|"zstd"|nil
local function codec_at(all, offset)
  all.file.at = offset
  if all.file:has(SECTION_HEAD) and all.file:read "xxI2" & IS_COMPRESSED ~= 0 then
    return all.codec
  end
end

---@param all lutra.Sections
---@param option lutra.Cursor
---@return lutra.DatBuffer
local function buffer_of(all, option)
  local offset = option:read "I8"
  local buffer = { name = option:string(), clock = option:string(), page_size = option:read "I4" }
  header.check_page_size(option, buffer.page_size)
  buffer.codec = codec_at(all, offset)
  for _ = 1, header.limited(option, option:read "I4", header.MOST_CPUS, "CPUs") do
    local cpu, start, size = option:read "I4I8I8"
    if size ~= 0 then
      table.insert(buffer, { cpu = cpu, offset = start, size = size })
    end
  end
  return buffer
end

---@param offset integer
---@param size integer
---@return integer # the first multiple of the size from there on
local function round_up(offset, size)
  return offset + (-offset % size)
end

---A CPU's data start on a page, and its pages run forward in time.
---@param file lutra.Cursor # at the first page
---@param buffer lutra.DatBuffer # gets them
---@param stop integer # the offset at which they end
local function find_plain_cpus(file, buffer, stop)
  local latest = 0
  for offset = file.at, stop - buffer.page_size, buffer.page_size do
    local time = (file.order .. "I8"):unpack(file.source:bytes(offset + 1, offset + 8))
    if (#buffer == 0 or time < latest) and #buffer < header.MOST_CPUS then
      table.insert(buffer, { cpu = #buffer, offset = offset, size = 0 })
    end
    buffer[#buffer].size, latest = buffer[#buffer].size + buffer.page_size, time
  end
end

---@param file lutra.Cursor # at the first page
---@param buffer lutra.DatBuffer # gets them
---@param stop integer
local function find_compressed_cpus(file, buffer, stop)
  while file.at + 4 <= stop and #buffer < header.MOST_CPUS do
    local offset = file.at
    for _ = 1, file:read "I4" do
      if not file:has(BLOCK_HEAD) then
        file.at = stop
        break
      end
      local size = file:read "I4xxxx"
      file.at = file.at + size
    end
    table.insert(buffer, { cpu = #buffer, offset = offset, size = file.at - offset })
    file.at = round_up(file.at, buffer.page_size)
  end
end

---@param all lutra.Sections
---@param page_size integer
---@param offset integer # of a buffer's section
---@param stop integer # the offset at which that ends
---@return lutra.DatBuffer # with the CPUs that its data show
local function salvaged_buffer(all, page_size, offset, stop)
  local buffer = { name = "", page_size = page_size, codec = codec_at(all, offset) }
  all.file.at = round_up(offset + SECTION_HEAD, page_size)
  if buffer.codec then
    find_compressed_cpus(all.file, buffer, stop)
  else
    find_plain_cpus(all.file, buffer, stop)
  end
  return buffer
end

---The options come last, so a file that is cut short lacks them. Its sections still follow one another.
---@param all lutra.Sections
---@param head lutra.DatHeader
---@param offset integer # of the first section
local function salvage(all, head, offset)
  local file = all.file
  file.at = offset
  while file:has(SECTION_HEAD) do
    local id, size = file:read "I2xxxxxxI8"
    if id >= PAGE_LAYOUT and id <= NAMES and not all.offsets[id] then
      all.offsets[id] = offset
    end
    local stop = #file.source
    if size > 0 and file:has(size) then
      stop = file.at + size
    end
    if id == BUFFER and #head.buffers == 0 then
      head.buffers[1] = salvaged_buffer(all, head.page_size, offset, stop)
    end
    file.at, offset = stop, stop
  end
  if #head.buffers == 0 then
    file:refuse "it is cut short or damaged before its events"
  end
  head.is_cut = true
  all.trace:report {
    kind = "lost_options",
    message = "the file is cut short or damaged, and lacks its last options; only the first buffer is read, "
      .. "its CPUs are numbered in the order of their data, and its times may lack corrections",
    offset = #file.source,
  }
end

---@param file lutra.Cursor
---@return "zlib"|"zstd"|nil
local function read_codec(file)
  local name = file:string()
  file:string()
  if name == "zlib" or name == "zstd" then
    return name
  elseif name ~= "none" then
    local problem = "%s is compressed with '%s', which lutra cannot unpack; "
      .. "convert it: trace-cmd convert -i %s -o plain.dat --compression none"
    lutra.fail(problem:format(file.source.name, name, lutra.command_line { file.source.name }))
  end
end

---Follows the options to the buffers, and to the other sections.
---@param all lutra.Sections # with `file` at the offset of the first options; it gets the `offsets`
---@param head lutra.DatHeader # gets its `options` and `buffers`
local function find_sections(all, head)
  local file = all.file
  local first_options = file:read "I8"
  local first_section, has_latency = file.at, false
  local is_whole = read_options(all, first_options, head.options)
  for _, option in ipairs(head.options) do
    if option.id == BUFFER then
      header.limited(file, #head.buffers + 1, header.MOST_BUFFERS, "buffers")
      table.insert(head.buffers, buffer_of(all, option.data))
    elseif option.id >= PAGE_LAYOUT and option.id <= NAMES then
      all.offsets[option.id] = option.data:read "I8"
    end
    has_latency = has_latency or option.id == LATENCY_BUFFER
  end
  if #head.buffers == 0 and has_latency then
    header.refuse_latency(file)
  elseif #head.buffers == 0 and not is_whole then
    salvage(all, head, first_section)
  elseif not is_whole then
    local message =
      "some of its options are cut short or damaged, so buffers or corrections of time may be missing"
    all.trace:report { kind = "lost_options", message = message }
  end
end

---@param trace lutra.Trace
---@param head lutra.DatHeader # with `file`, after the page size
function sections.read_version_7(trace, head)
  local file = head.file
  local all = { trace = trace, file = file, codec = read_codec(file), offsets = {} }
  find_sections(all, head)
  head.header_page =
    header.read_page_layout(needed(all, PAGE_LAYOUT) or file:refuse "it has no formats of events")
  local own, systems = needed(all, OWN_FORMATS), needed(all, SYSTEMS)
  if own then
    header.read_formats(own, head.formats)
  end
  if systems then
    header.read_systems(systems, head.formats)
  end
  head.names = text_of(all, NAMES, "I8", "threads' names")
  function head.symbols()
    return text_of(all, SYMBOLS, "I4", "symbols")
  end
  function head.strings()
    return text_of(all, STRINGS, "I4", "trace_printk strings")
  end
end

return sections
