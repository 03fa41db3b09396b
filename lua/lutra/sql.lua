-- SQL over lutra's tables. SQLite reads them in place, and the result is a table too.
local Table = require "lutra.table"
local core = require "lutra.core"
local errors = require "lutra.errors"
local lists = require "lutra.lists"
local operators = require "lutra.expression.operators"
local units = require "lutra.units"

---One query's database, and what it may draw on.
---@class lutra.Query
---@field database lutra.Database
---@field text string
---@field values table<string, any> # tables and parameters
---@field trace? lutra.Trace
---@field columns string[] # of the tables that are attached
---@field attached table<string, true>

local SQL_TYPES =
  { bool = "INT", int = "INT", uint = "INT", float = "REAL", symbol = "TEXT", text = "TEXT" }

---A result column that is a table's own keeps its declared type, so that names lutra's type and unit.
---@param name string
---@param column lutra.Column
---@param hidden boolean
---@return string
local function declaration(name, column, hidden)
  local kind = column:type()
  local tag = kind == "uint" and "_unsigned" or kind == "bool" and "_bool" or ""
  return ('"%s" %s%s%s%s'):format(
    name:gsub('"', '""'),
    SQL_TYPES[kind] or "BLOB",
    tag,
    column:unit() and "_in_" .. column:unit() or "",
    hidden and " HIDDEN" or ""
  )
end

---@param query lutra.Query
---@return string[]
local function table_names(query)
  local names = lists.map(lists.sorted_keys(query.values), function(name)
    return Table._is(query.values[name]) and name or nil
  end)
  return lists.extend(names, query.trace and query.trace:tables() or {})
end

---A trace's table is built only if the query names it.
---@param query lutra.Query
---@param wanted string # in any case
---@return boolean found
local function attach(query, wanted)
  for _, name in ipairs(table_names(query)) do
    if name:lower() == wanted:lower() and not query.attached[name] then
      local rows = Table._is(query.values[name]) and query.values[name] or query.trace[name]
      local names = rows:_all_names()
      local declared = lists.map(names, function(column, index)
        return declaration(column, rows:_column(column), index > #rows._names)
      end)
      local schema = ("CREATE TABLE x(%s)"):format(table.concat(declared, ", "))
      query.database:attach(name, schema, rows:_list(names), #rows)
      query.attached[name] = true
      lists.extend(query.columns, names)
      return true
    end
  end
  return false
end

---@param query lutra.Query
---@param problem string # SQLite's
---@return any # never returns
local function refuse(query, problem)
  local kind, name = problem:match "^no such (%a+): (.*)"
  local known = kind == "table" and table_names(query)
    or kind == "column" and lists.sorted_keys(lists.set(query.columns))
  local message = known and errors.unknown(kind, name:match "[^.]*$", known) or problem
  local time = units.duration(problem:match '^unrecognized token: "(.*)"' or "")
  if time then
    message = ("%s; times are nanoseconds, so write %d"):format(problem, time)
  elseif kind == "column" and query.text:find('"' .. name .. '"', 1, true) then
    message = message .. " (text goes in single quotes)"
  end
  errors.mistake_in(query.text, message)
end

---@param query lutra.Query
---@param text string
---@return string rest # after the first statement
---@return { name: string, declared?: string }[] columns
local function prepare(query, text)
  local rest, result = query.database:prepare(text)
  if rest then
    return rest, result
  end
  local missing = result:match "^no such table: (.*)"
  if not (missing and attach(query, missing:match "[^.]*$")) then
    refuse(query, result)
  end
  return prepare(query, text)
end

local KEEP_UNITS = lists.set { "sum", "min", "max", "median", "abs", "percentile" }

---SQLite tells the declared type only of a bare column. A sum or a percentile has its argument's
---unit, so the statement is prepared once more, but not run, with such calls left out.
---@param query lutra.Query
---@param statement string
---@return { declared?: string }[]
local function bare_columns(query, statement)
  local bare = statement:gsub("([%w_]+)%s*(%b())", function(name, arguments)
    name = name:lower()
    if KEEP_UNITS[name] or name:find "^p%d[%d_]*$" then
      return name == "percentile" and arguments:gsub(",[^,]*$", ")") or arguments
    end
  end)
  local rest, columns = query.database:prepare(bare)
  return rest and columns or {}
end

---@param column lutra.Column
---@param declared string
---@return lutra.Column
local function restored(column, declared)
  local kind, unit = column:type(), declared:match "_in_(%a+)"
  if kind == "int" and declared:find "_unsigned" then
    column = operators.to_column(operators.unsigned(operators.of_column(column)))
  elseif kind == "int" and declared:find "_bool" then
    return Table._new(#column, { "x" }, { column }):_evaluate "x and x ~= 0"
  end
  return kind ~= "symbol" and column:with_unit(unit) or column
end

---Columns that SQL gives one name become `name`, `name_2` and so on.
---@param described { name: string }[]
---@return string[]
local function distinct_names(described)
  local taken = {}
  return lists.map(described, function(column)
    local name, number = column.name, 1
    while taken[name] do
      number = number + 1
      name = column.name .. "_" .. number
    end
    taken[name] = true
    return name
  end)
end

---@param query lutra.Query
---@return lutra.Column[]
local function parameters(query)
  return lists.map(query.database:parameters(), function(written)
    local value = query.values[written:sub(2)]
    if value == nil then
      refuse(query, errors.unknown("parameter", written:sub(2), lists.sorted_keys(query.values)))
    end
    return core.constant(value, 1)
  end)
end

---@param query lutra.Query
---@param statement string
---@param described { name: string, declared?: string }[]
---@return lutra.Table?
local function run(query, statement, described)
  local columns, problem = query.database:run(parameters(query))
  columns = columns or refuse(query, problem --[[@as string]])
  if #columns == 0 then
    return nil
  end
  -- The parts of a union may differ in their units, and SQLite tells those of one.
  if not statement:lower():find "%f[%w_]union%f[^%w_]" then
    local bare = bare_columns(query, statement)
    for index, column in ipairs(columns) do
      local unit = bare[index] and (bare[index].declared or ""):match "_in_%a+"
      columns[index] = restored(column, described[index].declared or unit or "")
    end
  end
  return Table._new(#columns[1], distinct_names(described), columns)
end

local sql = {}

---Runs each statement, and gives the result of the last that has one.
---@param text string
---@param values? table<string, any>
---@param trace? lutra.Trace
---@return lutra.Table?
function sql.run(text, values, trace)
  errors.expect(text, "string", "the query")
  errors.expect(values, "table|nil", "the tables and parameters")
  local database <close> = core.database()
  local query = {
    database = database,
    text = text,
    values = values or {},
    trace = trace,
    columns = {},
    attached = {},
  }
  local result
  while text:find "%S" do
    local rest, described = prepare(query, text)
    result = run(query, text:sub(1, #text - #rest), described) or result
    text = rest
  end
  return result
end

---@param text string
---@param values? table<string, any>
---@param trace? lutra.Trace
---@return lutra.Table
function sql.select(text, values, trace)
  return sql.run(text, values, trace) or errors.mistake_in(text, "it selects nothing")
end

return sql
