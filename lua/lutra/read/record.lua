-- A record says how binary data is cut into records, and names the fields to take from each.
local tables = require "lutra.table"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"

---A name, then a type: "u8" to "u64" or "i8" to "i64", with "le" or "be" after it if need be, or
---"string".
---@class lutra.RecordField
---@field [1] string
---@field [2] string
---@field at integer # bytes from the record's start
---@field size? integer # of a string; to the record's end unless given
---@field bit? integer # the lowest bit to take, from 0
---@field bits? integer # how many; 1 if only `bit` is given
---@field unit? lutra.Unit

---@class lutra.RecordSpec
---@field [integer] lutra.RecordField
---@field size? integer|string # in bytes, or the name of the field that gives it
---@field magic? { [1]: string, at?: integer, mask?: string } # bytes that every record holds
---@field endian? "little"|"big" # little unless given

---@class lutra.Record
---@field package _spec lutra.RecordSpec
---@field package _fields table[] # as the core wants them
---@field package _framing? table
local Record = {}
Record.__index = Record

local LONGEST = (1 << 24) - 1

---@param value any
---@param least integer
---@param most integer
---@param what string
---@return integer
local function whole(value, least, most, what)
  if math.type(value) ~= "integer" or value < least or value > most then
    errors.misuse("%s must be an integer from %d to %d, not %s", what, least, most, tostring(value))
  end
  return value
end

---@param field lutra.RecordField
---@param spec lutra.RecordSpec
---@return table
local function compiled(field, spec)
  errors.expect_keys(field, { "at", "size", "bit", "bits", "unit" }, "a record's field")
  errors.expect(field[1], "string", "a field's name")
  local of = (" of '%s'"):format(field[1])
  local at = whole(field.at, 0, LONGEST, "`at`" .. of)
  if field[2] == "string" then
    local size = field.size and whole(field.size, 1, LONGEST, "`size`" .. of)
    return { at = at, size = size, is_string = true }
  end
  local sign, digits, order = tostring(field[2]):match "^([ui])(%d%d?)(%a*)$"
  local width = tonumber(digits or "", 10) or 0
  if width == 0 or width % 8 > 0 or width > 64 or not lists.set({ "", "le", "be" })[order] then
    errors.misuse("the type%s must be u8 to u64, i8 to i64, or string, not '%s'", of, field[2])
  end
  local shift = whole(field.bit or 0, 0, width - 1, "`bit`" .. of)
  return {
    at = at,
    size = width // 8,
    is_signed = sign == "i",
    big_endian = order == "be" or order == "" and spec.endian == "big",
    shift = shift,
    bits = whole(field.bits or field.bit and 1 or width, 1, width - shift, "`bits`" .. of),
  }
end

---@param spec lutra.RecordSpec
---@param fields table[]
---@return table
local function framing_of(spec, fields)
  local magic, size = spec.magic or { "" }, spec.size
  errors.expect_keys(magic, { "at", "mask" }, "a record's magic")
  errors.expect(magic[1], "string", "the magic's bytes")
  local framing = { magic = magic[1], mask = magic.mask or ("\xff"):rep(#magic[1]) }
  if #framing.magic > 16 or #framing.mask ~= #framing.magic then
    errors.misuse "a magic has at most 16 bytes, and its mask as many"
  end
  for index, field in ipairs(spec) do
    framing.length = field[1] == size and not fields[index].is_string and fields[index]
      or framing.length
  end
  framing.size = not framing.length
      and whole(size, 1, LONGEST, "`size`, unless it names an integer field,")
    or nil
  framing.magic_at =
    whole(magic.at or 0, 0, (framing.size or LONGEST) - #framing.magic, "the magic's `at`")
  return framing
end

---@param spans lutra.Column
---@return string[]
---@return lutra.Column[]
function Record:_read(spans)
  local columns = core.read_records(self._fields, spans)
  local names = lists.map(self._spec, function(field, index)
    columns[index] = columns[index]:with_unit(field.unit)
    return field[1]
  end)
  return names, columns
end

---@param bytes lutra.Bytes
---@param ranges lutra.Range[]
---@param name string # of the source
---@return lutra.Table
---@return lutra.Tally
function Record:_scan(bytes, ranges, name)
  local framing = self._framing
    or errors.misuse "a record with no `size` reads a column, not a source"
  local spans, gaps, sizes = core.frame(framing, bytes, ranges)
  if not spans then
    errors.fail(("%s: %s"):format(name, gaps))
  end
  local names, columns = self:_read(spans)
  local skipped = tables.new(#gaps, { "bytes" }, { sizes:with_unit "bytes" }, gaps)
  return tables.new(#spans, names, columns, spans),
    { used = #spans, ignored = 0, rejected = 0, skipped = skipped }
end

---@param _ lutra.Table
---@param spans lutra.Column
---@return string[]
---@return lutra.Column[]
function Record:_apply(_, spans)
  if spans:type() ~= "text" then
    errors.misuse "a record reads bytes that lie in the input, such as raw"
  end
  return self:_read(spans)
end

---@param spec lutra.RecordSpec
---@return lutra.Record
return function(spec)
  errors.expect_keys(spec, { "size", "magic", "endian" }, "a record")
  if spec.endian and spec.endian ~= "little" and spec.endian ~= "big" then
    errors.misuse("%s", errors.unknown("byte order", spec.endian, { "little", "big" }))
  end
  local fields = lists.map(spec, function(field)
    return compiled(field, spec)
  end)
  return setmetatable(
    { _spec = spec, _fields = fields, _framing = spec.size and framing_of(spec, fields) },
    Record
  )
end
