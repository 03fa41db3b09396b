-- SQL over lutra's tables. SQLite reads them in place, and the result is a table too.
local Table = require "lutra.table.class"
local calls = require "lutra.table.sql.calls"
local core = require "lutra.core"
local deferred = require "lutra.table.deferred"
local errors = require "lutra.base.errors"
local grouped = require "lutra.table.sql.grouped"
local lists = require "lutra.base.lists"
local settings = require "lutra.base.settings"
local texts = require "lutra.table.sql.texts"
local types = require "lutra.table.sql.types"
local units = require "lutra.base.units"

---One query's database, and what it may draw on.
---@class lutra.Query
---@field database lutra.Database
---@field text string
---@field values table<string, any> # tables and parameters
---@field trace? lutra.Trace
---@field columns string[] # of the tables that are attached
---@field attached table<string, lutra.Table> # by name, in lower case
---@field statements integer # how many have run
---@field results integer # how many operations in time have

---@param query lutra.Query
---@return string[]
local function table_names(query)
  local names = lists.filter(lists.sorted_keys(query.values), function(name)
    return Table._is(query.values[name])
  end)
  if query.trace then
    lists.extend(names, query.trace:tables())
  end
  return names
end

---A trace's table is built only if the query names it.
---@param query lutra.Query
---@param wanted string # in any case
---@return lutra.Table?
local function table_called(query, wanted)
  for _, name in ipairs(table_names(query)) do
    local is_wanted = name:lower() == wanted:lower()
    if is_wanted and Table._is(query.values[name]) then
      return query.values[name]
    elseif is_wanted then
      return query.trace[name]
    end
  end
end

---@param text string # a query
---@param column string
---@return boolean # false if it surely does not read the column
local function may_read(text, column)
  text = text:lower():gsub("count%s*%(%s*%*%s*%)", "")
  return (text:find(column:lower(), 1, true) or text:find "%*" or text:find "natural") ~= nil
end

---SQLite takes all of a table's columns, so a deferred one that the query does not read gives way to nulls.
---@param query lutra.Query
---@param rows lutra.Table
---@return lutra.Column[]
local function columns_for(query, rows)
  return lists.map(rows:_all_names(), function(name)
    local is_plain_word = name:find "^[%w_]+$"
    if
      deferred.is_unmade(rows:_held(name))
      and is_plain_word
      and not may_read(query.text, name)
    then
      return core.constant(nil, #rows)
    end
    return rows:_column(name)
  end)
end

---SQLite has no unsigned integers. Selected as they are, they come out right.
---@param query lutra.Query
---@param rows lutra.Table
---@param column string # of unsigned integers
local function warn_if_negative(query, rows, column)
  local word, text =
    "%f[%w_]" .. column:lower():gsub("%p", "%%%0") .. "%f[^%w_]", query.text:lower()
  local is_worked_on = text:find(word .. "%s*[<>=+*/%%-]")
    or text:find("[<>=+*/%%(-]%s*" .. word)
    or text:find("%f[%w]where%f[%W].*" .. word)
    or text:find("order%s+by.*" .. word)
  if is_worked_on and rows:value(("max(`%s`) or 0"):format(column)) < 0 then
    settings.log:warn_once(
      ("the column '%s' has values from 2^63 up, which SQL takes for negative"):format(column)
    )
  end
end

---@param query lutra.Query
---@param name string
---@param rows lutra.Table
local function attach(query, name, rows)
  local by_lower_case = {}
  for _, column in ipairs(rows:columns()) do
    local other = by_lower_case[column.name:lower()]
    if other then
      local problem =
        "the columns '%s' and '%s' are one name to SQL, which ignores case; rename one"
      errors.fail(problem:format(other, column.name))
    end
    by_lower_case[column.name:lower()] = column.name
    if column.type == "uint" then
      warn_if_negative(query, rows, column.name)
    end
  end
  -- Rows that are only made distinct stay in the order in which they first come.
  local may_sort = not query.text:lower():find "select%s+distinct"
  query.database:attach(
    name,
    types.schema(rows, query.text),
    columns_for(query, rows),
    #rows,
    may_sort
  )
  query.attached[name:lower()] = rows
  lists.extend(query.columns, rows:_all_names())
end

---@param query lutra.Query
---@param alias string # a table's name, or its alias in the query
---@return string? # the name of the attached table that it stands for
local function table_behind(query, alias)
  local text = query.text:lower():gsub("%s+as%s+", " ")
  for name in text:gmatch("([%w_]+)%s+" .. alias:lower():gsub("%p", "%%%0") .. "%f[^%w_]") do
    if query.attached[name] then
      return name
    end
  end
  return query.attached[alias:lower()] and alias:lower()
end

---@param query lutra.Query
---@param written string # such as "pid" or "s.pid"
---@return string # a message
local function no_column(query, written)
  local alias, name = written:match "([^.]+)%.([^.]+)$"
  local owner = alias and table_behind(query, alias)
  local known = lists.sorted_keys(lists.set(query.columns))
  if owner and not query.attached[owner]:has(name) then
    local rows = query.attached[owner]
    local meant
    if name == "pid" and rows:has "process" then -- as slices do
      meant = "process"
    end
    local problem = errors.unknown("column", name, rows:_all_names(), meant)
    return ("the table %s has %s"):format(owner, problem)
  elseif lists.has(known, name or written) then
    return ("no column '%s' in the tables that this part of the query selects from"):format(written)
  end
  return errors.unknown("column", name or written, known)
end

---@param query lutra.Query
---@param problem string # SQLite's
---@return any # never returns
local function refuse(query, problem)
  local plain = problem:gsub('"(.*)" %- should this be a string literal.*', "%1") -- a newer SQLite's own hint
  local kind, name = plain:match "^no such (%a+): (.*)"
  local message = problem
  if kind == "table" then
    message = errors.unknown(kind, name:match "[^.]*$", table_names(query))
  elseif kind == "column" then
    message = no_column(query, name)
  end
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
  local missing = result:match "^no such table: .-([^.]*)$"
  local rows = missing and not query.attached[missing:lower()] and table_called(query, missing)
  attach(query, missing, rows or refuse(query, result))
  return prepare(query, text)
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
---@param statement string # the one that was prepared last
---@param described { name: string, declared?: string }[]
---@param host lutra.CallHost
---@return lutra.Table?
local function run(query, statement, described, host)
  local faster = grouped(statement, host)
  if faster then
    prepare(query, faster)
  end
  local columns, problem = query.database:run(parameters(query), texts.functions_for(query))
  columns = columns or refuse(query, problem --[[@as string]])
  if #columns == 0 then
    return nil
  end
  types.restore(query.database, statement, described, columns)
  return Table._new(#columns[1], distinct_names(described), columns)
end

---What the operations in time in a statement work with.
---@param query lutra.Query
---@return lutra.CallHost
local function host_of(query)
  local host = {}
  function host.select(statement)
    statement = calls.expand(statement, host)
    local _, described = prepare(query, statement)
    return run(query, statement, described, host) or refuse(query, "an argument selects nothing")
  end
  function host.table(name)
    -- An earlier statement may have made a view that hides the table.
    if query.statements > 0 then
      return nil
    end
    return table_called(query, name)
  end
  function host.offer(rows)
    query.results = query.results + 1
    attach(query, "result " .. query.results, rows)
    return ('"result %d"'):format(query.results)
  end
  function host.refuse(problem)
    return refuse(query, problem)
  end
  return host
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
  texts.declare(database)
  local query = {
    database = database,
    text = text,
    values = values or {},
    trace = trace,
    columns = {},
    attached = {},
    statements = 0,
    results = 0,
  }
  local host, result = host_of(query), nil
  while text:find "%S" do
    text = calls.expand(text, host)
    local rest, described = prepare(query, text)
    result = run(query, text:sub(1, #text - #rest), described, host) or result
    text, query.statements = rest, query.statements + 1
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

sql.distinct_names = distinct_names

return sql
