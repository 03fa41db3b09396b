-- Fields of protobuf messages, by their numbers.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local tables = require "lutra.table"

local MOST_FIELDS, HIGHEST_NUMBER = 64, (1 << 29) - 1 -- MAX_WIRE_FIELDS and MAX_FIELD_NUMBER of the core
local ITEM_COLUMNS = 4 -- that the core gives before those of repeated fields
local TYPES = lists.words "int uint zigzag delta float bytes count which which_bytes"
local UNITS = lists.words "instant duration ticks bytes percent"

---A name, a type, and the field's number, or the path to it through nested messages, such as "4.6".
---@class lutra.ProtobufField
---@field [1] string
---@field [2] string
---@field [3]? integer|string # for `which` and `which_bytes`, the path to the message that they look in
---@field among? integer[] # the only numbers that those two look for
---@field from? integer # the lowest number that they look for
---@field unit? lutra.Unit

---@class lutra.ProtobufSpec
---@field [integer] lutra.ProtobufField
---@field resume? string # in a source, reading goes on behind these bytes after damage

---@class lutra.WireField
---@field kind string
---@field number? integer
---@field among? integer[]
---@field from? integer
---@field given? lutra.ProtobufField
---@field inner? lutra.Level # if it is a message, and only its fields are wanted

---What to read of one message. The core takes the list.
---@class lutra.Level
---@field [integer] lutra.WireField
---@field within? integer # which of all the fields holds it

---@class lutra.Protobuf
---@field package _level lutra.Level
---@field package _titles string[] # the last is "damaged"
---@field package _resume string
local Protobuf = {}
Protobuf.__index = Protobuf

---@param first? lutra.Column
---@param second lutra.Column
---@return lutra.Column
local function either(first, second)
  if not first then
    return second
  end
  return tables.evaluate(tables.new(#first, { "a", "b" }, { first, second }), "a or b")
end

---@param outermost lutra.Level
---@return lutra.Level[] # it and all that are nested in it, as the core takes them
---@return lutra.WireField[] # all their fields
local function flattened(outermost)
  local levels, fields = { outermost }, {}
  for _, level in ipairs(levels) do -- which grows meanwhile
    for _, field in ipairs(level) do
      table.insert(fields, field)
      if field.inner then
        field.inner.within = #fields
        table.insert(levels, field.inner)
      end
    end
  end
  return levels, fields
end

---@param level lutra.Level
---@param bytes lutra.Column
---@param found table<string, lutra.Column> # gets the columns of its fields, by name
---@return lutra.Column # whether each message is damaged
local function read_into(level, bytes, found)
  local levels, fields = flattened(level)
  local columns = core.read_messages(levels, bytes)
  for index, field in ipairs(fields) do
    if field.given then
      found[field.given[1]] = columns[index]:with_unit(field.given.unit)
    end
  end
  return columns[#columns]
end

---@param message lutra.Protobuf
---@param found table<string, lutra.Column>
---@return lutra.Column[]
local function in_order(message, found)
  return lists.map(message._titles, function(name)
    return found[name]
  end)
end

---@param _ lutra.Table?
---@param bytes lutra.Column
---@return string[]
---@return lutra.Column[]
function Protobuf:_apply(_, bytes)
  if bytes:type() ~= "text" and bytes:type() ~= "null" then
    errors.misuse "protobuf's messages must be bytes that lie in the input, such as raw"
  end
  local found = {}
  found.damaged = read_into(self._level, bytes, found)
  return self._titles, in_order(self, found)
end

---@param _ lutra.Table
---@param bytes lutra.Column
---@return lutra.Column[]? # each item's message and bytes; each message's count and damage; then the rest
---@return string[]|string # the names of the rest, or why there is none
function Protobuf:_explode(_, bytes)
  for _, field in ipairs(self._level) do
    if not field.number or field.kind == "count" then
      errors.misuse("to explode, '%s' needs the number of a repeated field", field.given[1])
    end
  end
  local columns, problem = core.read_repeats(self._level, bytes)
  if not columns then
    return nil, problem --[[@as string]]
  end
  local found = {}
  for index, field in ipairs(self._level) do
    local values = columns[ITEM_COLUMNS + index]
    if field.inner then
      found.damaged = either(found.damaged, read_into(field.inner, values, found))
    else
      found[field.given[1]] = values:with_unit(field.given.unit)
    end
  end
  found.damaged = found.damaged or core.constant(false, #columns[1])
  return lists.extend({ table.unpack(columns, 1, ITEM_COLUMNS) }, in_order(self, found)),
    self._titles
end

---@param bytes lutra.Bytes
---@param ranges lutra.Range[]
---@param name string # of the source
---@return lutra.Table
---@return lutra.Tally
function Protobuf:_scan(bytes, ranges, name)
  local number = self._level[1].number
  for _, field in ipairs(self._level) do
    if field.kind ~= "bytes" or field.number ~= number then
      errors.misuse "to read a source, every path must start with the one field that the source repeats"
    end
  end
  local spans, gaps, sizes = core.frame_messages(number, self._resume, bytes, ranges)
  if not spans then
    errors.fail(("%s: %s"):format(name, gaps))
  end
  local names, columns = self:_apply(nil, spans)
  local skipped = tables.new(#gaps, { "bytes" }, { sizes:with_unit "bytes" }, gaps)
  return tables.new(#spans, names, columns, spans),
    { used = #spans, ignored = 0, rejected = 0, skipped = skipped }
end

---@param text string
---@param field lutra.ProtobufField
---@return integer
local function as_number(text, field)
  local number = math.tointeger(text:match "^%d+$")
  if not number or number < 1 or number > HIGHEST_NUMBER then
    local problem =
      "the field '%s' needs a number from 1 to %d, or a path of them such as \"4.6\", not '%s'"
    errors.misuse(problem, field[1], HIGHEST_NUMBER, text)
  end
  return number --[[@as integer]]
end

---@param level lutra.Level
---@param entry table
local function add(level, entry)
  if #level == MOST_FIELDS then
    errors.misuse("at most %d fields can be read from one message", MOST_FIELDS)
  end
  level[#level + 1] = entry
end

---@param level lutra.Level
---@param number integer
---@return lutra.Level # of the message in that field
local function inner_level(level, number)
  for _, field in ipairs(level) do
    if field.inner and field.number == number then
      return field.inner
    end
  end
  add(level, { kind = "bytes", number = number, inner = {} })
  return level[#level].inner
end

---@param level lutra.Level
---@param field lutra.ProtobufField
local function place(level, field)
  local chooses, path = field[2]:find "^which", {}
  if (field.among or field.from) and not chooses then
    errors.misuse(
      "the field '%s' has `among` or `from`, which only the types which and which_bytes take",
      field[1]
    )
  end
  if field[3] or not chooses then
    for step in (tostring(field[3]) .. "."):gmatch "(.-)%." do
      path[#path + 1] = as_number(step, field)
    end
  end
  local own
  if not chooses then
    own = table.remove(path)
  end
  for _, number in ipairs(path) do
    level = inner_level(level, number)
  end
  local among = lists.map(field.among or {}, function(number)
    return as_number(tostring(number), field)
  end)
  local from = field.from and as_number(tostring(field.from), field)
  add(level, { kind = field[2], number = own, among = among, from = from, given = field })
end

---@param field lutra.ProtobufField
---@param names string[] # of those before it
local function check(field, names)
  errors.expect_keys(field, { "among", "from", "unit" }, "a protobuf's field")
  errors.expect(field[1], "string", "a field's name")
  errors.expect(field.among, "table|nil", "`among`")
  if field[1] == "damaged" or lists.has(names, field[1]) then
    errors.misuse("there is a column '%s' already; give the field another name", field[1])
  elseif not lists.has(TYPES, field[2]) then
    errors.misuse("the type of '%s': %s", field[1], errors.unknown("type", field[2], TYPES))
  elseif field.unit and not lists.has(UNITS, field.unit) then
    errors.misuse("the field '%s': %s", field[1], errors.unknown("unit", field.unit, UNITS))
  end
end

---@param spec lutra.ProtobufSpec
---@return lutra.Protobuf
return function(spec)
  errors.expect_keys(spec, { "resume" }, "a protobuf")
  errors.expect(spec.resume, "string|nil", "`resume`")
  errors.expect(spec[1], "table", "a protobuf's first field")
  local level, names = {}, {}
  for index, field in ipairs(spec) do
    check(field, names)
    place(level, field)
    names[index] = field[1]
  end
  names[#names + 1] = "damaged"
  return setmetatable({ _level = level, _titles = names, _resume = spec.resume or "" }, Protobuf)
end
