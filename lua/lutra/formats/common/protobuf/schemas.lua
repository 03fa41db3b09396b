-- The fields of the kernel's events, where an event is a protobuf message whose number tells its schema.
local lutra = require "lutra"

---@class lutra.NumberedField: lutra.EventField
---@field number integer
---@field type "int"|"uint"|"bytes"
---@field repeats? boolean

---@class lutra.Schema
---@field [integer] lutra.NumberedField
---@field id integer # the number of its message
---@field name string
---@field by_name table<string, lutra.NumberedField>

local schemas = {}

---The shape of an editable list of events, such as formats/perfetto/events.
schemas.LIST = {
  keys = "integer",
  values = {
    type = "string",
    check = function(text)
      local rest = text:gsub("^[%w_]+", ""):gsub(" [1-9]%d*:[%w_]+:[ius]%*?", "")
      if rest ~= "" then
        return 'write a name and fields, as in "my_event 1:pid:i 2:comm:s"'
      end
    end,
  },
}

local MOST_FIELDS = 60
local LAST_NUMBER = (1 << 29) - 1 -- that protobuf allows for a field

---@param schema lutra.Schema
---@param number integer
---@param name string
---@param type "int"|"uint"|"bytes"
---@param repeats boolean
function schemas.add_field(schema, number, name, type, repeats)
  if
    #schema < MOST_FIELDS
    and number >= 1
    and number <= LAST_NUMBER
    and not schema.by_name[name]
  then
    local field = { number = number, name = name, type = type, repeats = repeats }
    field.is_text = type == "bytes" or repeats
    table.insert(schema, field)
    schema.by_name[name] = field
  end
end

local LISTED_TYPES = { i = "int", u = "uint", s = "bytes" }

---@param list table<integer, string>
---@param id integer
---@return lutra.Schema?
function schemas.listed(list, id)
  local text = list[id]
  if not text then
    return nil
  end
  local schema = { id = id, name = text:match "^%S+", by_name = {} }
  for number, name, type, star in text:gmatch " (%d+):([%w_]+):(%a)(%*?)" do
    schemas.add_field(schema, math.tointeger(number) or 0, name, LISTED_TYPES[type], star == "*")
  end
  return schema
end

---@param schema lutra.Schema
---@param field lutra.NumberedField
---@return string # as `lutra.protobuf` takes it
local function path_of(schema, field)
  return schema.id .. "." .. field.number
end

---@param schema lutra.Schema
---@param events lutra.Table
---@param field lutra.NumberedField # that repeats
---@param column string
---@return lutra.Table # with its values, as one text
local function with_repeated(schema, events, field, column)
  local numbered =
    events:select("place = row()"):match("raw", lutra.protobuf { { "body", "bytes", schema.id } })
  local values = numbered:explode("body", lutra.protobuf { { "value", field.type, field.number } })
  local texts = values:group("place", { [column] = "concat(value, ',')" })
  return events:beside(numbered:join(texts, "place"):select(column))
end

-- What a field is when its event leaves it out, as an expression.
local DEFAULTS = { int = "0", uint = "0", bytes = "''" }

---@param schema lutra.Schema
---@param events lutra.Table
---@param columns table<string, string> # for each column to add, the field
---@param all_signed boolean # whether to read unsigned fields as signed
---@return lutra.Table # a field is null only in a damaged event
function schemas.read(schema, events, columns, all_signed)
  local message = {}
  for column, name in pairs(columns) do
    local field = schema.by_name[name]
    if field.repeats then
      events = with_repeated(schema, events, field, column)
    elseif field.type == "uint" and all_signed then
      table.insert(message, { column, "int", path_of(schema, field) })
    else
      table.insert(message, { column, field.type, path_of(schema, field) })
    end
  end
  if #message > 0 then
    events = events:match("raw", lutra.protobuf(message))
  end
  for _, entry in ipairs(message) do
    local column, default = entry[1], DEFAULTS[entry[2]]
    if events:value(("count(%s)"):format(column)) < #events then
      events =
        events:with { [column] = ("%s or if not damaged then %s end"):format(column, default) }
    end
  end
  return events
end

---@param schema lutra.Schema
---@param events lutra.Table
---@param fields lutra.NumberedField[]
---@return lutra.NumberedField[] # those that none of the events has, and that do not repeat
local function absent_fields(schema, events, fields)
  local message, single = {}, {}
  for _, field in ipairs(fields) do
    if not field.repeats then
      table.insert(single, field)
      table.insert(message, { "f" .. #single, field.type, path_of(schema, field) })
    end
  end
  if #single == 0 then
    return {}
  end
  local read, absent = events:match("raw", lutra.protobuf(message)), {}
  for index, field in ipairs(single) do
    if read:value(("count(f%d)"):format(index)) == 0 then
      table.insert(absent, field)
    end
  end
  return absent
end

local SAMPLE = 1000 -- events; these mostly show all the fields, so that the others need not be read

---Kernels differ in which fields an event has, and a schema lists those of them all.
---@param schema lutra.Schema
---@param events lutra.Table
---@return lutra.NumberedField[] # those that any of the events has
function schemas.fields_in_use(schema, events)
  local doubtful = absent_fields(schema, events:head(SAMPLE), schema)
  local is_absent, used = {}, {}
  for _, field in ipairs(absent_fields(schema, events, doubtful)) do
    is_absent[field] = true
  end
  for _, field in ipairs(schema) do
    if not is_absent[field] then
      table.insert(used, field)
    end
  end
  return used
end

return schemas
