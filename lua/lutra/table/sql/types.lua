-- How lutra's types and units pass through SQLite, and come back.
local Table = require "lutra.table.class"
local core = require "lutra.core"
local lists = require "lutra.base.lists"
local operators = require "lutra.table.expression.operators"

local types = {}

local SQL_TYPES =
  { bool = "INT", int = "INT", uint = "INT", float = "REAL", symbol = "TEXT", text = "TEXT" }
local TAGS = { uint = "_unsigned", bool = "_bool" }

---A result column that is a table's own keeps its declared type, so that names lutra's type and unit.
---@param rows lutra.Table
---@param name string
---@param text string # the query
---@return string
local function declaration(rows, name, text)
  local column = rows:_held(name)
  local kind = (SQL_TYPES[column:type()] or "BLOB") .. (TAGS[column:type()] or "")
  if column:unit() then
    kind = kind .. "_in_" .. column:unit()
  end
  if not lists.has(rows._names, name) then
    kind = kind .. " HIDDEN"
  elseif name == "ts" and text:lower():find "min%s*%(" and rows:value "count(ts == nil)" == 0 then
    kind = kind .. " NOT NULL" -- only then does SQLite take min(ts) from an index
  end
  return ('"%s" %s'):format(name:gsub('"', '""'), kind)
end

---@param rows lutra.Table
---@param text string # the query
---@return string # a statement that declares all its columns, and `raw` as a hidden one
function types.schema(rows, text)
  local declared = lists.map(rows:_all_names(), function(name)
    return declaration(rows, name, text)
  end)
  return ("CREATE TABLE x(%s)"):format(table.concat(declared, ", "))
end

local KEEP_UNITS = lists.set { "sum", "min", "max", "median", "abs" }

-- Each is a function in SQL, and a column of the table UNITS, whose declared type names it.
local UNIT_NAMES, UNITS = { "duration", "instant", "ticks", "bytes", "percent" }, "lutra units"

---@param database lutra.Database
local function attach_units(database)
  local declared, columns = {}, {}
  for index, name in ipairs(UNIT_NAMES) do
    declared[index], columns[index] = ("%s INT_in_%s"):format(name, name), core.constant(nil, 0)
  end
  database:attach(UNITS, ("CREATE TABLE x(%s)"):format(table.concat(declared, ", ")), columns, 0)
end

---SQLite tells the declared type only of a bare column. A sum or a percentile has its argument's
---unit, so the statement is prepared once more, but not run, with such calls left out.
---@param database lutra.Database
---@param statement string
---@return { declared?: string }[]
local function bare_columns(database, statement)
  local bare = statement:gsub("([%w_]+)%s*(%b())", function(name, arguments)
    name = name:lower()
    if lists.has(UNIT_NAMES, name) then
      attach_units(database)
      return ('(select %s from "%s")'):format(name, UNITS)
    elseif name == "percentile" then
      return (arguments:gsub(",[^,]*$", ")"))
    elseif KEEP_UNITS[name] or name:find "^p%d[%d_]*$" then
      return arguments
    end
  end)
  local rest, columns = database:prepare(bare)
  if not rest then
    return {}
  end
  return columns
end

---@param column lutra.Column
---@param declared string
---@return lutra.Column
local function restored(column, declared)
  local kind, unit = column:type(), declared:match "_in_(%a+)"
  if kind == "int" and declared:find "_unsigned" then
    column = operators.to_column(operators.unsigned(operators.of_column(column)))
  elseif kind == "int" and declared:find "_bool" then
    return Table._new(#column, { "x" }, { column }):_evaluate "if x then x ~= 0 end"
  elseif kind == "symbol" then
    return column
  end
  return column:with_unit(unit)
end

---Gives the columns of a statement's result the types and units that they had in their tables.
---@param database lutra.Database
---@param statement string
---@param described { declared?: string }[]
---@param columns lutra.Column[] # changed in place
function types.restore(database, statement, described, columns)
  -- The parts of a union may differ in their units, and SQLite tells those of one.
  if statement:lower():find "%f[%w_]union%f[^%w_]" then
    return
  end
  local bare = bare_columns(database, statement)
  for index, column in ipairs(columns) do
    local unit = bare[index] and (bare[index].declared or ""):match "_in_%a+"
    columns[index] = restored(column, described[index].declared or unit or "")
  end
end

return types
