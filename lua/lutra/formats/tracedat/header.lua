-- What both versions of trace.dat hold before their events, and version 6's way of laying that out.
local event_formats = require "lutra.formats.common.ring_buffer.event_formats"
local lutra = require "lutra"

---Where the file says that one CPU's data are.
---@class lutra.CpuData
---@field cpu integer
---@field offset integer
---@field size integer
---@field is_cut? boolean # some of it is not there

---@class lutra.DatBuffer
---@field [integer] lutra.CpuData
---@field name string # empty for the main one
---@field clock? string
---@field page_size integer
---@field codec? "zlib"|"zstd" # its data are compressed blocks

---@alias lutra.DatOption { id: integer, data: lutra.Cursor }

---@class lutra.DatHeader
---@field file lutra.Cursor
---@field page_size integer
---@field header_page string
---@field formats table<integer, string>
---@field symbols fun(): lutra.Source
---@field strings fun(): lutra.Source
---@field names lutra.Source
---@field options lutra.DatOption[]
---@field buffers lutra.DatBuffer[]
---@field cpus? integer # how many the machine has
---@field is_cut? boolean # so that it does not say how much data each CPU has

local header = {}

header.MOST_CPUS, header.MOST_BUFFERS = 8192, 256

local LONGEST_FORMAT = 1 << 20
local BUFFER_OPTION, CLOCK_OPTION = 3, 4

---@param file lutra.Cursor
---@return any # never returns
function header.refuse_latency(file)
  local problem =
    "%s holds a latency tracer's text, and no events; record with trace-cmd record -e EVENT"
  return lutra.fail(problem:format(file.source.name))
end

---@param file lutra.Cursor
---@param count integer
---@param most integer
---@param what string
---@return integer count
function header.limited(file, count, most, what)
  if count < 0 or count > most then
    file:refuse(("it claims more %s than the %d that can be read"):format(what, most))
  end
  return count
end

---@param file lutra.Cursor
---@param size integer
function header.check_page_size(file, size)
  if size < 64 or size > 1 << 23 then
    file:refuse(("it claims pages of %d bytes, which no kernel has"):format(size))
  end
end

---@param part lutra.Cursor
---@return string # the kernel's description of a page
function header.read_page_layout(part)
  if part:string() ~= "header_page" then
    part:refuse "its header is damaged"
  end
  local text = part:blob("I8"):bytes(1, LONGEST_FORMAT)
  part:string()
  part:blob "I8"
  return text
end

---@param part lutra.Cursor
---@param formats table<integer, string> # by id; it gets those of one system
function header.read_formats(part, formats)
  for _ = 1, part:read "I4" do
    local text = part:bytes(
      header.limited(part, part:read "I8", LONGEST_FORMAT, "bytes for an event's format")
    )
    formats[event_formats.id_of(text) or -1] = text
  end
end

---@param part lutra.Cursor
---@param formats table<integer, string>
function header.read_systems(part, formats)
  for _ = 1, part:read "I4" do
    part:string()
    header.read_formats(part, formats)
  end
end

---@param text string # such as "local [global] counter"
---@return string?
function header.chosen_clock(text)
  return text:match "%[([^%]]+)%]"
end

---@param file lutra.Cursor # after the tag "flyrecord"
---@param buffer lutra.DatBuffer
---@param cpus integer
---@param has_clock boolean
---@return lutra.DatBuffer
local function with_cpus(file, buffer, cpus, has_clock)
  for cpu = 0, cpus - 1 do
    local offset, size = file:read "I8I8"
    if size ~= 0 then
      table.insert(buffer, { cpu = cpu, offset = offset, size = size })
    end
  end
  local size = has_clock and file:has(8) and file:read "I8"
  if size and size <= 4096 and file:has(size) then
    buffer.clock = header.chosen_clock(file:bytes(size))
  end
  return buffer
end

---@param file lutra.Cursor
---@return lutra.DatOption[]
local function read_options(file)
  local options, id = {}, file:read "I2"
  while id ~= 0 do
    table.insert(options, { id = id, data = file:within(file:blob "I4") })
    id = file:read "I2"
  end
  return options
end

---@param trace lutra.Trace
---@param head lutra.DatHeader # with its main buffer
---@param cpus integer
---@param has_clock boolean
local function add_instances(trace, head, cpus, has_clock)
  local file = head.file
  for _, option in ipairs(head.options) do
    if option.id == BUFFER_OPTION then
      local offset, name = option.data:read "I8", option.data:string()
      header.limited(file, #head.buffers + 1, header.MOST_BUFFERS, "buffers")
      file.at = offset
      if file:has(10 + 16 * cpus) and file:bytes(10) == "flyrecord\0" then
        table.insert(
          head.buffers,
          with_cpus(file, { name = name, page_size = head.page_size }, cpus, has_clock)
        )
      else
        local message = "buffers left out because the file is cut short or damaged where they start"
        trace:report { kind = "missing_buffer", message = message, count = 1, offset = offset }
      end
    end
  end
end

---@param trace lutra.Trace
---@param head lutra.DatHeader # with `file`, after the page size
function header.read_version_6(trace, head)
  local file = head.file
  head.header_page = header.read_page_layout(file)
  header.read_formats(file, head.formats)
  header.read_systems(file, head.formats)
  for _, part in ipairs { "symbols", "strings" } do
    local text = file:blob "I4"
    head[part] = function()
      return text
    end
  end
  head.names = file:blob "I8"
  local cpus, tag = header.limited(file, file:read "I4", header.MOST_CPUS, "CPUs"), file:bytes(10)
  if tag == "options  \0" then
    head.options, tag = read_options(file), file:bytes(10)
  end
  if tag == "latency  \0" then
    header.refuse_latency(file)
  elseif tag ~= "flyrecord\0" then
    file:refuse "its header is damaged"
  end
  local has_clock = false
  for _, option in ipairs(head.options) do
    has_clock = has_clock or option.id == CLOCK_OPTION
  end
  head.cpus = cpus
  head.buffers[1] = with_cpus(file, { name = "", page_size = head.page_size }, cpus, has_clock)
  add_instances(trace, head, cpus, has_clock)
end

return header
