-- The texts in which a kernel says how each event is laid out, and reading events' fields by them.
local lutra = require "lutra"
local state_numbers = require "lutra.models.kernel.state_numbers"

local event_formats = {}

local LONGEST = 1 << 16 -- bytes of an event: the offsets inside one have 16 bits
local MOST_ELEMENTS = 32 -- of an array that is written number by number
local INTEGER_SIZES = { [1] = true, [2] = true, [4] = true, [8] = true }

-- These are signed whatever a format says, since old kernels do not say.
local SIGNED_TYPES = { short = true, int = true, long = true, ["long long"] = true, pid_t = true }

---@class lutra.KernelField: lutra.EventField
---@field at integer
---@field size integer # bytes; 0 for all the rest
---@field form "integer"|"array"|"inline"|"located" # the last has its place and length at `at`
---@field type string # of an integer or an array's elements, as for a record
---@field count? integer # of those elements
---@field base? integer # from where a located field's place counts
---@field is_string_pointer? boolean

---@alias lutra.KernelFields table<integer|string, lutra.KernelField> # in order, and by name

---@class lutra.KernelLayout
---@field name string
---@field fields lutra.KernelFields # but for those that every event has
---@field print string # how the kernel prints it, in C

---@param declaration string
---@return boolean
local function holds_chars(declaration)
  return declaration:find "%f[%w_]char%f[^%w_]" ~= nil and not declaration:find "unsigned"
end

---@param declaration string
---@param size integer
---@return integer? # the number of elements, if it is a short array of integers
local function array_length(declaration, size)
  local count = math.tointeger(declaration:match "%[(%d+)%]")
  if not count or count == 0 or count > MOST_ELEMENTS or holds_chars(declaration) then
    return nil
  elseif INTEGER_SIZES[size / count] then
    return count
  end
end

---@param field lutra.KernelField # with `at` and `size`; it gets its `form`, and what goes with that
---@param declaration string
local function set_form(field, declaration)
  if declaration:find "__%a+_loc%s" and (field.size == 4 or field.size == 2) then
    field.form, field.base = "located", 0
    if declaration:find "__rel_loc" then
      field.base = field.at + field.size
    end
  elseif INTEGER_SIZES[field.size] and not declaration:find "%[" then
    field.form = "integer"
  elseif array_length(declaration, field.size) then
    field.form, field.count = "array", array_length(declaration, field.size)
  else
    field.form = "inline"
  end
end

---A pointer is printed in hex, unless it points to a string. So are bytes that are no text.
---@param field lutra.KernelField # with its `form`
---@param declaration string
local function set_printing(field, declaration)
  if field.form ~= "integer" then
    field.is_text = true
    if field.form ~= "array" and not holds_chars(declaration) then
      field.filter = "hexdump"
    end
  elseif declaration:find "%*" and holds_chars(declaration) then
    field.is_text, field.is_string_pointer = true, true
  elseif declaration:find "%*" then
    field.filter, field.prefix = "hex", "0x"
  end
end

---@param declaration string # such as "char comm[16]"
---@param rest string # of its line
---@return lutra.KernelField?
local function parse_field(declaration, rest)
  local name = declaration:gsub("%b[]", " "):match "([%a_][%w_]*)%s*$"
  local at, size =
    math.tointeger(rest:match "offset:%s*(%d+)"), math.tointeger(rest:match "size:%s*(%d+)")
  if not (name and at and size) or at > LONGEST or size > LONGEST then
    return nil
  end
  local field = { name = name, at = at, size = size, form = "inline", type = "", is_text = false }
  set_form(field, declaration)
  set_printing(field, declaration)
  local is_number = field.form == "array" or not (field.is_text or field.prefix)
  local c_type, bits = declaration:match "^%s*(.-)%s*[%w_]*$", 8 * size // (field.count or 1)
  if is_number and (rest:find "signed:%s*1" or SIGNED_TYPES[c_type]) then
    field.type = "i" .. bits
  else
    field.type = "u" .. bits
  end
  return field
end

---@param text string # an event's format, or the kernel's `header_page`
---@return lutra.KernelFields? # nil if one cannot be read
function event_formats.fields(text)
  local fields = {}
  for declaration, rest in text:gmatch "field[%s%a]*:([^;\n]*);([^\n]*)" do
    local field = #declaration <= 200 and parse_field(declaration, rest)
    if not field then
      return nil
    elseif not field.name:find "^common_" and not fields[field.name] then
      table.insert(fields, field)
      fields[field.name] = field
    end
  end
  return fields
end

---@param text string # an event's format
---@return integer?
function event_formats.id_of(text)
  return math.tointeger(text:match "\nID: *(%d+)")
end

---@param text string # an event's format
---@return lutra.KernelLayout? # nil if it cannot be read
function event_formats.parse(text)
  local name, printing = text:match "^name: *([^\r\n]+)", text:find("\nprint fmt:", 1, true)
  local fields = event_formats.fields(text:sub(1, printing))
  if name and fields then
    return { name = name, fields = fields, print = text:sub(printing or #text + 1) }
  end
end

---The letters of a switch's states are listed where its format says how to print them.
---@param layout lutra.KernelLayout
---@return lutra.StateNamer? # nil if there is no such list
function event_formats.states_of(layout)
  local flags, highest = {}, 0
  for number, letter in layout.print:gmatch '{%s*(%w+)%s*,%s*"(%a+)"%s*}' do
    local bit = math.tointeger(tonumber((number:gsub("[uUlL]+$", "")))) or 0
    table.insert(flags, { bit = bit, letter = letter })
    highest = math.max(highest, bit)
  end
  if highest == 0 then
    return nil
  end
  return function(number)
    local letters = state_numbers.letters(number, flags)
    if number // 2 >= highest then -- the next bit up says that the thread was preempted
      return letters .. "+"
    end
    return letters
  end
end

---How to read one field: fields of a record, and then perhaps an expression.
---@type table<string, fun(field: lutra.KernelField, column: string): lutra.RecordField[], string?>
local READINGS = {}

function READINGS.integer(field, column)
  return { { column, field.type, at = field.at } }
end

function READINGS.array(field, column)
  local elements, names = {}, {}
  for index = 1, field.count do
    names[index] = column .. "_" .. index
    elements[index] =
      { names[index], field.type, at = field.at + (index - 1) * field.size // field.count }
  end
  return elements, ("tostring(%s)"):format(table.concat(names, " .. ',' .. "))
end

function READINGS.inline(field, column)
  local size, last = nil, -1 -- all the rest of the event
  if field.size > 0 then
    size, last = field.size, field.at + field.size
  end
  if field.filter then
    return {}, ("sub(raw, %d, %d)"):format(field.at + 1, last)
  end
  return { { column, "string", at = field.at, size = size } }
end

---Its low half is the place, and its high half the length. Old kernels have only the place.
function READINGS.located(field, column)
  local place = { column .. "_place", field.type, at = field.at }
  local at, size =
    ("(%s & 0xffff) + %d"):format(place[1], field.base), ("(%s >> 16)"):format(place[1])
  if field.filter then
    return { place }, ("sub(raw, %s + 1, %s + %s)"):format(at, at, size)
  elseif field.size == 2 then
    return { place, { column, "string", at = at } }
  end
  return { place, { column, "string", at = at, size = size } }
end

---@param layout lutra.KernelLayout
---@param endian "little"|"big"
---@param rows lutra.Table # events of that layout
---@param columns table<string, string> # for each column to add, the field
---@return lutra.Table # a field that lies past its event's end is null
function event_formats.read(layout, endian, rows, columns)
  local record, computed = { endian = endian }, {}
  for column, name in pairs(columns) do
    local field = layout.fields[name]
    local parts, expression = READINGS[field.form](field, column)
    table.move(parts, 1, #parts, #record + 1, record)
    computed[column] = expression
  end
  if #record > 0 then
    rows = rows:match("raw", lutra.record(record))
  end
  return rows:with(computed)
end

return event_formats
