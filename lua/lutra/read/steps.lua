-- The bit decoder: steps over bits, for records that must be walked field by field.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local tables = require "lutra.table"

---What to do, then an amount, a register or a text. docs/internals/bits.md has the rest.
---@alias lutra.BitStep table<string|integer, any>

---@class lutra.StepsSpec
---@field [integer] lutra.BitStep[] # the routines
---@field columns? (string|string[])[] # each a name, or that and a type

---@class lutra.Steps
---@field package _program lutra.Program
---@field package _titles string[] # of its columns
local Steps = {}
Steps.__index = Steps

local TYPES = {
  int = { type = "int" },
  uint = { type = "uint" },
  id = { type = "int", narrow = true },
  float = { type = "float" },
  name = { type = "symbol" },
  text = { type = "text" },
}

local MOST_COLUMNS = 64

---@param spec lutra.StepsSpec
---@return lutra.Steps
local function new(spec)
  errors.expect_keys(spec, { "columns" }, "steps")
  errors.expect(spec.columns, "table|nil", "the columns")
  local titles, column_types, numbers = {}, {}, {}
  for index, given in ipairs(spec.columns or {}) do
    local name, type = table.unpack(lists.of(given))
    errors.expect(name, "string", "a column's name")
    titles[index], numbers[name] = name, index
    column_types[index] = TYPES[type or "int"]
      or errors.misuse(
        "%s",
        errors.unknown("column type", tostring(type), lists.sorted_keys(TYPES))
      )
  end
  if #titles > MOST_COLUMNS then
    errors.misuse("steps give at most %d columns", MOST_COLUMNS)
  end
  local is_sound, program = pcall(core.program, spec, column_types, numbers)
  if not is_sound then
    errors.misuse("%s", tostring(program))
  end
  return setmetatable({ _program = program, _titles = titles }, Steps)
end

---@param rows lutra.Table
---@param name string
---@param default? integer # for a table that lacks the column
---@return lutra.Column
local function integers(rows, name, default)
  if default and not rows:has(name) then
    return core.constant(default, #rows)
  end
  local column = tables.column(rows, name)
  if column:type() ~= "int" and column:type() ~= "null" then
    errors.misuse("the column '%s' must be integers, not %s", name, column:type())
  end
  return column
end

-- See the enumerations of include/lutra/bit_decoder.h.
local OUTCOMES =
  { "items", "fault", "fault_at", "fault_value", "first_time", "last_time", "steps_back" }
local FAULTS = { "overrun", "no_case", "misplaced", "endless" }

---@param bytes lutra.Bytes
---@param stretches lutra.Table
---@return lutra.Table? records
---@return lutra.Table|string # the stretches with their outcomes, or the problem
function Steps:_walk(bytes, stretches)
  local columns, problem = self._program:walk(
    bytes,
    integers(stretches, "origin"),
    integers(stretches, "from", 0),
    integers(stretches, "to"),
    integers(stretches, "routine", 1),
    integers(stretches, "clock", 0)
  )
  if not columns then
    return nil, problem
  end
  local own = #self._titles
  local parents, spans = columns[own + 1], columns[own + 2]
  local names = lists.extend(lists.extend({}, self._titles), { "stretch" })
  local records = tables.new(#parents, names, table.move(columns, 1, own + 1, 1, {}), spans)
  local outcomes = tables.new(#stretches, OUTCOMES, table.move(columns, own + 3, #columns, 1, {}))
  return records, stretches:beside(outcomes:with("fault = $faults[fault]", { faults = FAULTS }))
end

---@param rows lutra.Table
---@param records lutra.Column
---@return string[]
---@return lutra.Column[]
function Steps:_apply(rows, records)
  if records:type() ~= "text" and records:type() ~= "null" then
    errors.misuse "steps read bytes that lie in the input, such as raw"
  end
  local origins = records
  if rows:has "origin" then
    origins = integers(rows, "origin")
  elseif records:type() == "text" then
    origins = records:locate "position"
  end
  return self._titles, self._program:apply(records, origins, integers(rows, "routine", 1))
end

return new
