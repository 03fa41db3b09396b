-- The headers of an ELF file: its segments, sections and build id. See elf(5). Any of them may be damaged.
local lutra = require "lutra"

local elf = {}

---@class lutra.ElfSection
---@field name integer # an offset in the section of names
---@field type integer
---@field flags integer
---@field address integer
---@field offset integer
---@field size integer
---@field link integer

---@class lutra.Elf
---@field source lutra.Source
---@field order "<"|">"
---@field is_64 boolean
---@field machine integer
---@field segments { type: integer, offset: integer, address: integer, size: integer }[]
---@field sections lutra.ElfSection[] # section 0 is the first
---@field names? lutra.ElfSection # that holds the sections' names
---@field build_id? string # in hex

local PT_LOAD, PT_NOTE = 1, 4
local SHT_NOTE, SHT_NOBITS, SHF_EXECINSTR = 7, 8, 4
local NT_GNU_BUILD_ID = 3
local MOST_NOTES, LONGEST_NOTES = 32, 1 << 16

-- By the file's class: the layouts for string.unpack, with the fields that are not needed skipped.
local LAYOUTS = {
  {
    header = "I2 xxxx xxxx I4 I4 xxxx xx I2 I2 I2 I2 I2",
    segment = "I4 I4 I4 xxxx I4",
    section = "I4 I4 I4 I4 I4 I4 I4",
  },
  {
    header = "I2 xxxx xxxxxxxx i8 i8 xxxx xx I2 I2 I2 I2 I2",
    segment = "I4 xxxx i8 i8 xxxxxxxx i8",
    section = "I4 I4 i8 i8 i8 i8 I4",
  },
}
local HEADER = {
  "machine",
  "segments",
  "sections",
  "segment_size",
  "segment_count",
  "section_size",
  "section_count",
  "names",
}
local SEGMENT = { "type", "offset", "address", "size" }
local SECTION = { "name", "type", "flags", "address", "offset", "size", "link" }

---@param file lutra.Elf
---@param part { offset: integer, size: integer } # such as a section
---@return lutra.Source? # nil if it does not lie in the file
function elf.contents(file, part)
  if part.offset >= 0 and part.size > 0 and part.size <= #file.source - part.offset then
    return file.source:sub(part.offset + 1, part.offset + part.size)
  end
end

---@param file lutra.Elf
---@param layout string
---@param fields string[]
---@param array { offset: integer, size: integer, count: integer } # `size` is that of one entry
---@return table[]? # nil if they do not lie in the file
local function entries(file, layout, fields, array)
  if array.count == 0 then
    return {}
  end
  layout = file.order .. layout
  local source = elf.contents(file, { offset = array.offset, size = array.size * array.count })
  if not source or array.size < layout:packsize() or array.size > 64 then
    return nil
  end
  local bytes, list = source:bytes(), {}
  for index = 1, array.count do
    local values = { layout:unpack(bytes, (index - 1) * array.size + 1) }
    list[index] = {}
    for place, field in ipairs(fields) do
      list[index][field] = values[place]
    end
  end
  return list
end

---@param notes string
---@param order string # for string.unpack
---@return string? # in hex
function elf.build_id_in(notes, order)
  local at = 1
  while at + 11 <= #notes do
    local name_size, size, kind, name_at = (order .. "I4 I4 I4"):unpack(notes, at)
    local body_at = name_at + name_size + -name_size % 4
    if kind == NT_GNU_BUILD_ID and notes:sub(name_at, body_at - 1) == "GNU\0" and size > 0 then
      return (
        notes:sub(body_at, body_at + math.min(size, 64) - 1):gsub(".", function(byte)
          return ("%02x"):format(byte:byte())
        end)
      )
    end
    at = body_at + size + -size % 4
  end
end

---@param file lutra.Elf
---@param parts table[] # its sections or its segments
---@param kind integer # the type of those that hold notes
---@return string?
local function build_id_among(file, parts, kind)
  local tried = 0
  for _, part in ipairs(parts) do
    local notes = part.type == kind and tried < MOST_NOTES and elf.contents(file, part)
    if notes then
      tried = tried + 1
      local id = elf.build_id_in(notes:bytes(1, LONGEST_NOTES), file.order)
      if id then
        return id
      end
    end
  end
end

---@param source lutra.Source
---@return lutra.Elf?
---@return string? # why not
function elf.read(source)
  local class, order = source:bytes(1, 6):match "^\127ELF([\1\2])([\1\2])"
  if not class then
    return nil, "not an ELF file"
  end
  local layouts = LAYOUTS[class:byte()]
  local file = { source = source, order = ({ "<", ">" })[order:byte()], is_64 = class == "\2" }
  local headers = entries(
    file,
    layouts.header,
    HEADER,
    { offset = 18, size = layouts.header:packsize(), count = 1 }
  )
  if not headers then
    return nil, "damaged"
  end
  local header = headers[1]
  file.machine = header.machine
  file.segments = entries(
    file,
    layouts.segment,
    SEGMENT,
    { offset = header.segments, size = header.segment_size, count = header.segment_count }
  )
  file.sections = entries(
    file,
    layouts.section,
    SECTION,
    { offset = header.sections, size = header.section_size, count = header.section_count }
  )
  if not (file.segments and file.sections) then
    return nil, "damaged"
  end
  file.names = file.sections[header.names + 1]
  file.build_id = build_id_among(file, file.sections, SHT_NOTE)
    or build_id_among(file, file.segments, PT_NOTE)
  return file
end

---@param file lutra.Elf
---@param kind integer
---@return lutra.ElfSection? # the first of that type
function elf.section_of_type(file, kind)
  for _, section in ipairs(file.sections) do
    if section.type == kind then
      return section
    end
  end
end

---@param file lutra.Elf
---@param name string
---@return lutra.ElfSection?
function elf.section_named(file, name)
  local names = file.names and elf.contents(file, file.names)
  for _, section in ipairs(file.sections) do
    if names and names:bytes(section.name + 1, section.name + #name + 1) == name .. "\0" then
      return section
    end
  end
end

---A debug file has the sections of the code without their bytes, so its segments have other offsets.
---@param file lutra.Elf
---@return boolean
function elf.is_debug_file(file)
  for _, section in ipairs(file.sections) do
    if section.flags & SHF_EXECINSTR ~= 0 and section.size > 0 then
      return section.type == SHT_NOBITS
    end
  end
  return false
end

---@param file lutra.Elf
---@return lutra.Table # for each segment that is loaded: its `offset` and `size` in the file, and its address `start`
function elf.loaded_segments(file)
  local loaded = lutra.builder { "offset:int", "size:int", "start:int" }
  for _, segment in ipairs(file.segments) do
    if segment.type == PT_LOAD and elf.contents(file, segment) and segment.address >> 62 == 0 then
      loaded:add(segment.offset, segment.size, segment.address)
    end
  end
  return loaded:finish()
end

return elf
