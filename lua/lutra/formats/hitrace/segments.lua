-- A raw hitrace capture is a header, and then segments: each a kind, a size and that many bytes.
local lutra = require "lutra"
local magic = require "lutra.formats.common.magic"

local segments = {}

segments.PAGE_SIZE = 4096

local HEADER, SEGMENT_HEAD = 12, 8 -- bytes
local FIRST_CPU, LAST_CPU = 4, 29 -- the kinds that hold pages
local TEXTS = {
  [1] = "formats",
  [2] = "names",
  [3] = "processes",
  [30] = "header_page",
  [31] = "strings",
  [32] = "symbols",
  [33] = "facts",
}

---@class lutra.SysFile
---@field is_cut? boolean
---@field is_linux boolean # or else the kernel is HongMeng
---@field word integer # bytes of a long in the program that wrote it
---@field runs lutra.Run[]
---@field texts table<string, lutra.Source> # by their names in TEXTS; empty where the file has none

---@param source lutra.Source
function segments.refuse_others(source)
  local name = source.name
  if magic.kind_of(source) ~= "hitrace" then
    lutra.fail(name .. " does not start as a raw hitrace capture does; leave out --input-format")
  elseif #source < HEADER then
    lutra.fail(name .. " is cut short in its header; copy or capture the file again")
  end
  local type = source:bytes(3, 3):byte()
  if type > 1 then
    local problem = "%s is a hitrace capture of type %d, and lutra reads 0 and 1; "
      .. "convert it: hitrace_converter.py -b %s -o trace.ftrace"
    lutra.fail(problem:format(name, type, lutra.command_line { name }))
  end
end

---@param source lutra.Source
---@param offset integer
---@return integer? kind # nil if no head fits there
---@return integer size
local function head_at(source, offset)
  if offset + SEGMENT_HEAD > #source then
    return nil, 0
  end
  local kind, size = ("<BxxxI4"):unpack(source:bytes(offset + 1, offset + SEGMENT_HEAD))
  return kind, size
end

---@param kind? integer
---@return boolean
local function holds_pages(kind)
  return kind ~= nil and kind >= FIRST_CPU and kind <= LAST_CPU
end

---@param source lutra.Source
---@param offset integer
---@return integer? # where the segment that seems to start there ends
local function plausible_end(source, offset)
  local kind, size = head_at(source, offset)
  if TEXTS[kind] or (holds_pages(kind) and size % segments.PAGE_SIZE == 0) then
    return offset + SEGMENT_HEAD + size
  end
end

---A page starts with its time, whose bytes may by chance look like a head. So what follows is tried too.
---@param source lutra.Source
---@param offset integer
---@return boolean
local function is_segment(source, offset)
  local stop = plausible_end(source, offset)
  if stop and stop > #source then -- a file that is cut short, unless it ends on a whole page from here
    return (#source - offset) % segments.PAGE_SIZE ~= 0
  end
  return stop ~= nil and (stop == #source or plausible_end(source, stop) ~= nil)
end

---@param trace lutra.Trace
---@param kind integer
---@param size integer # that the segment claims
---@param start integer # the offset of its bytes
---@return integer # how many it has
local function true_size(trace, kind, size, start)
  local source = trace.source
  local left = #source - start
  if size > left then
    local message =
      "the file is cut short or damaged, so its last events and its threads' names may be missing"
    trace:report { kind = "cut_short", message = message, offset = start - SEGMENT_HEAD }
    return left
  elseif
    size == 0
    and holds_pages(kind)
    and left >= segments.PAGE_SIZE
    and not is_segment(source, start)
  then
    -- hitrace writes a size only once the pages are written.
    local message =
      "the capture was not finished, so its last events and its threads' names are missing"
    trace:report { kind = "unfinished_capture", message = message, offset = start - SEGMENT_HEAD }
    return left
  end
  return size
end

---@param file lutra.SysFile
---@param kind integer
---@param bytes lutra.Source
local function add(file, kind, bytes)
  local name = TEXTS[kind]
  if name and file.texts[name] then
    file.texts[name] = file.texts[name]:join(bytes)
  elseif name then
    file.texts[name] = bytes
  elseif holds_pages(kind) and #bytes > 0 then
    table.insert(
      file.runs,
      { source = bytes, page_size = segments.PAGE_SIZE, buffer = 1, cpu = kind - FIRST_CPU }
    )
  end
end

local MOST_TEXTS = 4096 -- segments
local IS_32_BIT = 0x1 -- of the header's flags

---@param trace lutra.Trace
---@return lutra.SysFile
function segments.read(trace)
  local source = trace.source
  local type, flags = ("<xxBxxxxxI4"):unpack(source:bytes(1, HEADER))
  local file = { is_linux = type == 0, word = 8, runs = {}, texts = {} }
  if flags & IS_32_BIT ~= 0 then
    file.word = 4
  end
  local offset, others = HEADER, 0
  while offset < #source do
    local kind, size = head_at(source, offset)
    if not holds_pages(kind) then
      others = others + 1
    end
    if not kind or kind == 0 or others > MOST_TEXTS then
      local message =
        "bytes at the end that are left out, because the file is cut short or damaged there"
      trace:report {
        kind = "damaged_segment",
        message = message,
        offset = offset,
        count = #source - offset,
      }
      file.is_cut = true
      break
    end
    local start = offset + SEGMENT_HEAD
    offset = start + true_size(trace, kind, size, start)
    file.is_cut = file.is_cut or offset ~= start + size
    add(file, kind, source:sub(start + 1, offset))
    if not (TEXTS[kind] or holds_pages(kind)) then
      local message = "segments of an unknown kind, which are not read"
      trace:report { kind = "unknown_segment", message = message, offset = start, count = 1 }
    end
  end
  for _, name in pairs(TEXTS) do
    file.texts[name] = file.texts[name] or source:sub(1, 0)
  end
  return file
end

return segments
