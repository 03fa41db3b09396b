-- Rows as protobuf messages. A description gives each field a number, and says which column fills it.
local api = require "lutra.base.api"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local files = require "lutra.write.files"
local lists = require "lutra.base.lists"
local tables = require "lutra.table"

---@class lutra.EncodedField
---@field [1] integer # its number
---@field [2] string|lutra.EncodedField[] # its type, or the fields of a nested message
---@field [3]? string # the expression that gives its value
---@field when? string # the condition under which a nested message is written
---@field each? string # the name of the table whose rows repeat the field

---@class lutra.Encoder
---@field package _fields lutra.EncodedField[]
local Encoder = {}
Encoder.__index = Encoder

local LAST_NUMBER, DEEPEST = (1 << 29) - 1, 32

-- The types of column that each type of field takes.
local TAKES = {
  int = lists.set { "null", "bool", "int", "uint" },
  zigzag = lists.set { "null", "int" },
  fixed64 = lists.set { "null", "int", "uint" },
  float = lists.set { "null", "int", "uint", "float" },
  bytes = lists.set { "null", "bool", "int", "uint", "float", "symbol", "text" },
}

---@param fields lutra.EncodedField[]
---@param depth integer
local function check(fields, depth)
  errors.expect(fields, "table", "the fields")
  if depth > DEEPEST then
    errors.misuse("messages can nest at most %d deep", DEEPEST)
  end
  for _, field in ipairs(fields) do
    errors.expect_keys(field, { "when", "each" }, "field")
    local number, kind = field[1], field[2]
    if math.type(number) ~= "integer" or number < 1 or number > LAST_NUMBER then
      errors.misuse("a field must start with its number, from 1 to %d", LAST_NUMBER)
    end
    errors.expect(kind, "string|table", "the type of field " .. number)
    errors.expect(field.each, "string|nil", "`each`")
    errors.expect(field.when, "string|nil", "`when`")
    if field.when and (field.each or type(kind) ~= "table") then
      errors.misuse("`when` is only for a nested message without `each`, unlike field %d", number)
    elseif type(kind) == "table" then
      check(kind, depth + 1)
    elseif not TAKES[kind] then
      errors.misuse("%s", errors.unknown("type", kind, lists.sorted_keys(TAKES)))
    else
      errors.expect(field[3], "string", "the column of field " .. number)
    end
  end
end

---The fields in preorder, as the core takes them.
---@class lutra.EncodingPlan
---@field steps { encoding: string, number: integer, within: integer }[]
---@field columns lutra.Column[] # one for each step
---@field others table<string, lutra.Table>

---@param plan lutra.EncodingPlan
---@param encoding string
---@param number integer
---@param values lutra.Table # with the column `value`
---@param add_within? function # adds the steps within this one
local function add_step(plan, encoding, number, values, add_within)
  local step = { encoding = encoding, number = number, within = 0 }
  table.insert(plan.steps, step)
  table.insert(plan.columns, tables.column(values, "value"))
  local count = #plan.steps
  if add_within then
    add_within()
  end
  step.within = #plan.steps - count
end

---@param plan lutra.EncodingPlan
---@param field lutra.EncodedField
---@param rows lutra.Table
local function add_value(plan, field, rows)
  local values = rows:select { value = field[3] }
  local found = values:columns()[1].type
  if not TAKES[field[2]][found] then
    errors.misuse("field %d has the type %s, but `%s` is %s", field[1], field[2], field[3], found)
  end
  add_step(plan, field[2] --[[@as string]], field[1], values)
end

---@param plan lutra.EncodingPlan
---@param name string
---@return lutra.Table # in the order of their parents
local function children_of(plan, name)
  local rows = plan.others[name]
  if not rows then
    errors.misuse("the description repeats the rows of `%s`, but no such table is given", name)
  end
  return rows:where("parent >= 1"):sort "parent"
end

---@param plan lutra.EncodingPlan
---@param fields lutra.EncodedField[]
---@param rows lutra.Table
local function add_fields(plan, fields, rows)
  for _, field in ipairs(fields) do
    local number, kind = field[1], field[2]
    if field.each then
      local children = children_of(plan, field.each)
      local parents = children:select "value = floor(parent)"
      if type(kind) == "table" then
        add_step(plan, "repeated", number, parents, function()
          add_fields(plan, kind, children)
        end)
      else
        add_step(plan, "inline", number, parents, function()
          add_value(plan, field, children)
        end)
      end
    elseif type(kind) == "table" then
      add_step(plan, "message", number, rows:select { value = field.when or "true" }, function()
        add_fields(plan, kind, rows)
      end)
    else
      add_value(plan, field, rows)
    end
  end
end

---Writes the fields of each row in turn.
---@param file file*
---@param rows lutra.Table
---@param others? table<string, lutra.Table> # for `each`; their `parent` is the number of the row that they belong to
function Encoder:write(file, rows, others)
  errors.expect_file(file)
  tables.expect(rows, "the rows")
  errors.expect(others, "table|nil", "the other tables")
  local plan = { steps = {}, columns = {}, others = others or {} }
  add_fields(plan, self._fields, rows)
  files.check(file, core.encode(file, plan.steps, plan.columns, #rows))
end

---What `write` would write.
---@param rows lutra.Table
---@param others? table<string, lutra.Table>
---@return string
function Encoder:render(rows, others)
  return files.capture(function(file)
    self:write(file, rows, others)
  end)
end

api.publish(Encoder, "encoder:")

---@param fields lutra.EncodedField[]
---@return lutra.Encoder
return function(fields)
  check(fields, 1)
  return setmetatable({ _fields = fields }, Encoder)
end
