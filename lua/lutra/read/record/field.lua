-- One field of a record: checking its description, and reading it.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local sources = require "lutra.read.source"
local tables = require "lutra.table"

---A name, then a type: "u8" to "u64", "i8" to "i64", "f32" or "f64", with "le" or "be" after it if need be;
---"varint", "zigzag" or "string".
---@class lutra.RecordField
---@field [1] string
---@field [2] string
---@field at? integer|string # bytes from the record's start, or an expression of earlier fields
---@field after? string # in place of `at`: the earlier field that this one follows
---@field size? integer|string # of a string, likewise; to the record's end unless given
---@field within? lutra.Source # what `at` counts in, such as a table of strings; the record unless given
---@field bit? integer # the lowest bit to take, from 0
---@field bits? integer # how many; 1 if only `bit` is given
---@field unit? lutra.Unit

---A field as the core wants it, and what the core does not know of it.
---@class lutra.PlacedField
---@field kind "integer"|"string"|"float"|"varint"|"varint_size"
---@field at integer
---@field size? integer
---@field is_signed? boolean
---@field given lutra.RecordField
---@field place? string # the expression for `at`, if that is not fixed
---@field length? string # and for a string's `size`

local fields = {}

fields.LONGEST = (1 << 24) - 1 -- bytes of a record

---@param value any
---@param least integer
---@param most integer
---@param what string
---@return integer
function fields.whole(value, least, most, what)
  if math.type(value) ~= "integer" or value < least or value > most then
    errors.misuse("%s must be an integer from %d to %d, not %s", what, least, most, tostring(value))
  end
  return value
end

---@param endian any
function fields.check_endian(endian)
  if endian and endian ~= "little" and endian ~= "big" then
    errors.misuse("%s", errors.unknown("byte order", endian, { "little", "big" }))
  end
end

local TYPES = lists.words "u8 u16 u32 u64 i8 i16 i32 i64 f32 f64 varint zigzag string"
local UNITS = lists.words "instant duration ticks bytes percent"

---@param field lutra.RecordField
---@param endian? string
---@return table
local function number_type(field, endian)
  local letter, digits, order = tostring(field[2]):match "^([uif])(%d%d?)(%a*)$"
  local width, of = tonumber(digits or "", 10) or 0, (" of '%s'"):format(field[1])
  local kind, is_known_width = "integer", width % 8 == 0 and width >= 8 and width <= 64
  if letter == "f" then
    kind, is_known_width = "float", width == 32 or width == 64
  end
  if not is_known_width or not lists.has({ "", "le", "be" }, order) then
    errors.misuse("the type%s: %s", of, errors.unknown("type", field[2], TYPES))
  elseif letter == "f" and (field.bit or field.bits) then
    errors.misuse("the type%s is a float, which has no `bit` or `bits`", of)
  end
  local shift = fields.whole(field.bit or 0, 0, width - 1, "`bit`" .. of)
  local usual_bits = field.bit and 1 or width
  return {
    kind = kind,
    size = width // 8,
    is_signed = letter == "i",
    big_endian = order == "be" or (order == "" and endian == "big"),
    shift = shift,
    bits = fields.whole(field.bits or usual_bits, 1, width - shift, "`bits`" .. of),
  }
end

---@param field lutra.RecordField
---@param endian? string
---@return table
local function of_type(field, endian)
  if field[2] == "varint" or field[2] == "zigzag" then
    return { kind = "varint", size = 1, bits = 8, is_signed = field[2] == "zigzag" }
  elseif field[2] ~= "string" then
    return number_type(field, endian)
  elseif type(field.size) == "string" then
    return { kind = "string", length = field.size }
  end
  local size = field.size
    and fields.whole(field.size, 1, fields.LONGEST, ("`size` of '%s'"):format(field[1]))
  return { kind = "string", size = size }
end

---@param earlier lutra.PlacedField[]
---@param name any
---@return lutra.PlacedField
function fields.named(earlier, name)
  for index = #earlier, 1, -1 do
    if earlier[index].given[1] == name then
      return earlier[index]
    end
  end
  return errors.misuse(
    "%s",
    errors.unknown(
      "earlier field",
      name,
      lists.map(earlier, function(field)
        return field.given[1]
      end)
    )
  )
end

---@param before lutra.PlacedField
---@return integer|string # where it ends
local function end_of(before)
  local length = before.length or before.size
  if before.kind == "varint" then
    length = "#" .. before.given[1]
  end
  if not length or before.given.within then
    errors.misuse(
      "no field can come after '%s', which has no size or lies elsewhere",
      before.given[1]
    )
  elseif math.type(length) and not before.place then
    return before.at + length --[[@as integer]]
  end
  return ("(%s) + (%s)"):format(before.place or before.at, length)
end

---@param field lutra.RecordField
---@param earlier lutra.PlacedField[]
---@param endian? string
---@return lutra.PlacedField
function fields.placed(field, earlier, endian)
  errors.expect_keys(
    field,
    { "at", "after", "size", "within", "bit", "bits", "unit" },
    "a record's field"
  )
  errors.expect(field[1], "string", "a field's name")
  if field.unit and not lists.has(UNITS, field.unit) then
    errors.misuse("the field '%s': %s", field[1], errors.unknown("unit", field.unit, UNITS))
  elseif field.after and field.at then
    errors.misuse("the field '%s' has both `at` and `after`", field[1])
  end
  local placed = of_type(field, endian)
  local at = field.at
  if field.after then
    at = end_of(fields.named(earlier, field.after))
  end
  placed.given, placed.at = field, 0
  if type(at) == "string" or field.within or placed.length then
    placed.place = tostring(at)
  else
    placed.at = fields.whole(at, 0, fields.LONGEST, ("`at` of '%s'"):format(field[1]))
  end
  return placed
end

---@param source lutra.Source
---@param count integer
---@return lutra.Column # the whole source in each of so many rows
local function repeated(source, count)
  if type(source) ~= "table" or #source:parts() > 1 or #source > fields.LONGEST then
    errors.misuse "`within` must be one range of a source, of under 16 MiB"
  end
  local span = sources.bytes_of(source):span(source:position(), source:position() + #source)
  return core.take({ span }, core.constant(1, count), 1)[1]
end

---In these expressions, `#name` is how many bytes a varint takes.
---@param field lutra.PlacedField
---@param rows lutra.Table # the earlier fields, and the records as `_bytes`
---@return lutra.Column # the bytes from the field's start; null where the record does not hold it
local function bytes_of(field, rows)
  local function with_sizes(text)
    return (
      text:gsub("#([%a_][%w_]*)", function(name)
        if rows:has("_size_" .. name) then
          return "_size_" .. name
        end
      end)
    )
  end
  if field.given.within then
    rows = rows:beside(tables.new(#rows, { "_bytes" }, { repeated(field.given.within, #rows) }))
  end
  local found = rows:select {
    "_at = " .. with_sizes(field.place),
    "_at = if _at >= 0 and _at <= #_bytes then _at end",
    "_size = " .. with_sizes(field.length or "#_bytes - _at"),
    "_size = if _size >= 0 and _size <= #_bytes - _at then _size end",
    "_bytes = sub(_bytes, _at + 1, _at + _size)",
  }
  return tables.column(found, "_bytes")
end

---@param rows lutra.Table
---@param list lutra.PlacedField[] # which all count from the start of `bytes`
---@param bytes lutra.Column
---@return lutra.Table
local function with_read(rows, list, bytes)
  local wanted, names = lists.extend({}, list), {}
  for index, field in ipairs(list) do
    names[index] = field.given[1]
  end
  for _, field in ipairs(list) do
    if field.kind == "varint" then
      wanted[#wanted + 1], names[#names + 1] =
        lists.copy(field, { kind = "varint_size" }), "_size_" .. field.given[1]
    end
  end
  local columns = core.read_records(wanted, bytes)
  for index, field in ipairs(list) do
    columns[index] = columns[index]:with_unit(field.given.unit)
  end
  return rows:beside(tables.new(#rows, names, columns))
end

---@param list lutra.PlacedField[]
---@param rows lutra.Table # the records as `_bytes`, and any fields that are read already
---@return lutra.Table # with these too, and the sizes of their varints
function fields.read(list, rows)
  local fixed = lists.filter(list, function(field)
    return not field.place
  end)
  rows = with_read(rows, fixed, tables.column(rows, "_bytes"))
  for _, field in ipairs(list) do
    if field.place then
      rows = with_read(rows, { field }, bytes_of(field, rows))
    end
  end
  return rows
end

return fields
