-- An SQLite database as a source of tables. It is only read, and is not trusted.
local api = require "lutra.base.api"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local inputs = require "lutra.base.inputs"
local lfs = require "lfs"
local lists = require "lutra.base.lists"
local open = require "lutra.read.open"
local schema = require "lutra.read.structured.schema"
local settings = require "lutra.base.settings"
local tables = require "lutra.table"

---@class lutra.SqliteSpec
---@field [integer] lutra.SchemaEntry|string
---@field where? string # SQL, on those columns
---@field units? table<string, lutra.Unit>

---@class lutra.SqliteOutcome
---@field is_missing boolean # there is no such table
---@field is_partial boolean # it has rows that could not be read
---@field lacking string[] # the columns that it does not have

---@class lutra.Sqlite
---@field package _database lutra.Database
---@field package _source lutra.Source
---@field package _trace? lutra.Trace
---@field package _tables string[] # of its tables
---@field package _reported table<string, true>
local Sqlite = {}
Sqlite.__index = Sqlite

local MAGIC = "SQLite format 3\0"

---@param name string
---@return string
local function quoted(name)
  return '"' .. name:gsub('"', '""') .. '"'
end

---@param names string[]
---@return table<string, string> # each under its name in lower case, since SQL ignores case
local function by_lower_case(names)
  local found = {}
  for _, name in ipairs(names) do
    found[name:lower()] = name
  end
  return found
end

---@param db lutra.Sqlite
---@param kind string
---@param message string
---@param count? integer
local function report(db, kind, message, count)
  if db._reported[message] then
    return
  end
  db._reported[message] = true
  if db._trace then
    db._trace:report { kind = kind, message = message, count = count, file = db._source.name }
  elseif count then
    settings.log:warn(("%s: %s: %d"):format(db._source.name, message, count))
  else
    settings.log:warn(("%s: %s"):format(db._source.name, message))
  end
end

---@param source lutra.Source
---@return integer # of the write-ahead log beside it
local function size_of_log(source)
  local name = source.name .. "-wal"
  for _, member in ipairs(source._archive or {}) do
    if member.source.name == name then
      return #member.source
    end
  end
  inputs.look_for(name)
  return lfs.attributes(name, "size") or 0
end

---@param source lutra.Source
---@return boolean # whether it is shorter than its header says
local function is_cut(source)
  if #source < 100 then
    return true
  end
  local header = source:bytes(1, 100)
  local page, pages = (">I2"):unpack(header, 17), (">I4"):unpack(header, 29)
  if page == 1 then
    page = 65536
  end
  return #source < page * pages
end

local UNREAD_LOG = "the -wal file beside the database has changes that are not read; close the program "
  .. "that writes it, or run `pragma wal_checkpoint` on a copy of both"

---This waits for the first rows, so that a format can look at the tables of any database.
---@param db lutra.Sqlite
local function check_file(db)
  if size_of_log(db._source) > 0 then
    report(db, "unread_log", UNREAD_LOG)
  end
  if is_cut(db._source) then
    report(db, "cut_database", "the database is cut short")
  end
end

---@param db lutra.Sqlite
---@param sql string
---@param params table<string, any>
---@return lutra.Table?
---@return string? # or else why not
local function run(db, sql, params)
  local rest, described = db._database:prepare(sql)
  if not rest then
    return nil, described
  elseif #described == 0 or rest:find "[^%s;]" then
    return nil, "give one statement that selects rows"
  end
  local values = lists.map(db._database:parameters(), function(written)
    local name = written:sub(2)
    if params[name] == nil then
      errors.mistake_in(sql, errors.unknown("parameter", name, lists.sorted_keys(params)))
    end
    return core.constant(params[name], 1)
  end)
  local columns, problem = db._database:run(values, {})
  if not columns then
    return nil, problem
  end
  local names = require("lutra.table.sql").distinct_names(described)
  return tables.new(#columns[1], names, columns), nil
end

---@param source lutra.Source
---@param problem? string # SQLite's
---@return any # never returns
local function refuse(source, problem)
  if is_cut(source) then
    errors.fail(source.name .. " is an SQLite database that is cut short within its list of tables")
  end
  errors.fail(("%s is an SQLite database that is damaged: %s"):format(source.name, problem))
end

---@param db lutra.Sqlite
---@param sql string # about the schema
---@return lutra.Table
local function ask(db, sql)
  local rows, problem = run(db, sql, {})
  return rows or refuse(db._source, problem)
end

---@return string[]
function Sqlite:tables()
  return lists.extend({}, self._tables)
end

---@param name string
---@return string[]? # nil if there is no such table
function Sqlite:columns(name)
  errors.expect(name, "string", "the table's name")
  if by_lower_case(self._tables)[name:lower()] then
    return ask(self, ("pragma table_info(%s)"):format(quoted(name))):values "name"
  end
end

---@param sql string
---@param params? table<string, any>
---@return lutra.Table
function Sqlite:query(sql, params)
  errors.expect(sql, "string", "the query")
  errors.expect(params, "table|nil", "the parameters")
  check_file(self)
  local rows, problem = run(self, sql, params or {})
  if problem == "database disk image is malformed" then
    errors.fail(self._source.name .. " is cut or damaged; db:table reads the rows that are there")
  end
  return rows or errors.mistake_in(sql, problem --[[@as string]])
end

---@param wanted lutra.SchemaColumn[]
---@param stored string[]
---@return string[] # what to select for each
---@return lutra.SchemaColumn[] # those that are not stored
local function selected(wanted, stored)
  local known, terms, lacking = by_lower_case(stored), {}, {}
  for index, column in ipairs(wanted) do
    local value = "null"
    for _, key in ipairs(column.keys) do
      if known[key:lower()] then
        value = quoted(key)
      end
    end
    if value == "null" then
      table.insert(lacking, column)
    end
    terms[index] = value .. " as " .. quoted(column.name)
  end
  return terms, lacking
end

local SCAN = "select gather(%s) from (select %s %s) where %s\n"

---@param name string
---@param spec? lutra.SqliteSpec # all columns unless given
---@return lutra.Table
---@return lutra.SqliteOutcome
function Sqlite:table(name, spec)
  errors.expect(spec, "table|nil", "the columns")
  local stored = self:columns(name)
  local outcome = { is_missing = not stored, is_partial = false, lacking = {} }
  if not spec and stored then
    local all = table.concat(lists.map(stored, quoted), ", ")
    return self:query(("select %s from %s not indexed"):format(all, quoted(name))), outcome
  elseif not spec or #spec == 0 then
    return tables.new(0, {}, {}), outcome
  end
  errors.expect_keys(spec, { "where", "units" }, "a table's columns")
  errors.expect(spec.where, "string|nil", "the condition")
  check_file(self)
  local wanted = schema.columns_of(spec)
  local terms, lacking = selected(wanted, stored or {})
  for index, column in ipairs(lacking) do
    outcome.lacking[index] = column.name
    if stored and column.required then
      local message = "the table %s is left out, because it has no column %s"
      report(self, "missing_column", message:format(name, column.keys[1]))
      outcome.is_partial = true
    end
  end
  local from = ("from %s not indexed"):format(quoted(name))
  if not stored or outcome.is_partial then
    terms, from = selected(wanted, {}), "where 0"
  end
  local arguments = lists.map(wanted, function(column)
    return quoted(column.name)
  end)
  local sql =
    SCAN:format(table.concat(arguments, ", "), table.concat(terms, ", "), from, spec.where or "1")
  local rest, problem = self._database:prepare(sql)
  if not rest then
    errors.mistake_in(spec.where or name, problem)
  end
  local columns, is_damaged, rejected, blamed = self._database:scan { columns = wanted }
  if is_damaged then
    report(self, "damaged_table", ("tables that can be read only in part, such as %s"):format(name))
  end
  if rejected > 0 then
    local message = "rows of %s left out, because a value such as %s is missing or of another type"
    report(self, "bad_rows", message:format(name, wanted[blamed].keys[1]), rejected)
  end
  outcome.is_partial = outcome.is_partial or is_damaged or rejected > 0
  return tables.new(#columns[1], schema.named(wanted, columns)), outcome
end

api.publish(Sqlite, "db:")

local TABLES = [[select name from sqlite_master where type = 'table' and rootpage > 0
  and typeof(name) = 'text' and name not glob 'sqlite_*' order by name]]

---@param source lutra.Source|string
---@param trace? lutra.Trace
---@return lutra.Sqlite
return function(source, trace)
  if type(source) == "string" then
    source = open.files(source)
  elseif type(source) ~= "table" or not rawget(source, "_ranges") then
    errors.misuse("sqlite needs a source or a path, not a %s", type(source))
  end
  errors.expect(trace, "table|nil", "the trace")
  if #source._ranges ~= 1 or source:bytes(1, #MAGIC) ~= MAGIC then
    errors.fail(source.name .. " is not an SQLite database")
  end
  local range = source._ranges[1]
  local database, problem = core.read_database(source._bytes, range.start, range.stop)
  local db = { _source = source, _trace = trace, _reported = {} }
  db._database = database or refuse(source, problem)
  db._tables = ask(db, TABLES):values "name"
  return setmetatable(db, Sqlite)
end
