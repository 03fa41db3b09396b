-- Makes a table from Lua, a row at a time. Rows are kept outside the Lua heap.
local Table = require "lutra.table.class"
local api = require "lutra.base.api"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"

---@class lutra.Builder
---@field package _rows lutra.Rows
---@field package _names string[]
---@field package _units table<integer, lutra.Unit>
---@field package _count integer
local Builder = {}
Builder.__index = Builder

local TYPES = {
  int = "int",
  uint = "uint",
  float = "float",
  bool = "bool",
  text = "symbol",
  instant = "int",
  duration = "int",
  ticks = "int",
  bytes = "int",
  percent = "float",
}

---Adds a row: a value for each column, in order, with nil for null.
---@param ... any
function Builder:add(...)
  local refused = self._rows:add(...)
  if refused and not self._names[refused] then
    errors.misuse("%d values for %d columns", select("#", ...), #self._names)
  elseif refused then
    local value = select(refused, ...)
    local kind = math.type(value) or type(value)
    errors.misuse("column '%s' cannot hold the %s %s", self._names[refused], kind, tostring(value))
  end
  self._count = self._count + 1
end

---The rows added so far.
---@return lutra.Table
function Builder:finish()
  return Table._new(
    self._count,
    self._names,
    lists.map(self._names, function(_, index)
      return self._rows:column(index):with_unit(self._units[index])
    end)
  )
end

api.publish(Builder, "builder:")

---@param columns string[] # each "name", or "name:type" with a type or a unit
---@return lutra.Builder
return function(columns)
  errors.expect(columns, "table", "the columns")
  local names, types, units = {}, {}, {}
  for index, column in ipairs(columns) do
    errors.expect(column, "string", "a column")
    local name, kind = column:match "^(.*):(%a+)$"
    if kind and not TYPES[kind] then
      errors.misuse("%s", errors.unknown("type", kind, lists.sorted_keys(TYPES)))
    end
    names[index], types[index] = name or column, TYPES[kind] or "null"
    local is_unit = kind ~= "text" and TYPES[kind] ~= kind
    if is_unit then
      units[index] = kind
    end
  end
  local rows = core.builder(types)
  return setmetatable({ _rows = rows, _names = names, _units = units, _count = 0 }, Builder)
end
