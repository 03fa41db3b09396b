-- Tables as an SQLite database. SQLite needs a file of its own, which is then copied to the output.
local column_of = require("lutra.table").column
local expect_table = require("lutra.table").expect
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local files = require "lutra.write.files"
local lists = require "lutra.base.lists"
local new_builder = require "lutra.table.builder"
local sql = require "lutra.table.sql"

local TYPES = { bool = "INTEGER", int = "INTEGER", uint = "INTEGER", float = "REAL", null = "" }
local BLOCK = 1 << 20

---@return string
local function temporary_folder()
  return (os.getenv "TMPDIR" or ""):match ".+" or "/tmp"
end

---@param name string
---@return string
local function quoted(name)
  return '"' .. name:gsub('"', '""') .. '"'
end

---@param tables table<string, lutra.Table>
---@return lutra.Table
local function units_of(tables)
  local rows = new_builder { "table_name:text", "column_name:text", "unit:text" }
  for _, name in ipairs(lists.sorted_keys(tables)) do
    expect_table(tables[name], "each entry")
    for _, column in ipairs(tables[name]:columns()) do
      rows:add(name, column.name, column.unit)
    end
  end
  return rows:finish():where "unit"
end

---@param text string
---@return string # with U+FFFD for each byte that is not UTF-8, as in JSON
local function repaired(text)
  local parts = {}
  local from = 1 ---@type integer?
  repeat
    local _, bad = utf8.len(text, from)
    parts[#parts + 1] = text:sub(from --[[@as integer]], bad and bad - 1)
    from = bad and bad + 1
  until not from
  return table.concat(parts, "\u{FFFD}")
end

---Other programs refuse a database whose text is not UTF-8.
---@param rows lutra.Table
---@return lutra.Table
local function as_utf8(rows)
  for _, column in ipairs(rows:columns()) do
    if not column_of(rows, column.name):is_ascii() then
      rows = rows:map(column.name, column.name .. ":text", repaired)
    end
  end
  return rows
end

---@param path string
---@param name string
---@param rows lutra.Table
local function add_table(path, name, rows)
  rows = as_utf8(rows)
  local columns = lists.map(rows:columns(), function(column)
    return ("%s %s"):format(quoted(column.name), TYPES[column.type] or "TEXT")
  end)
  local statements = "ATTACH $path AS file; PRAGMA file.journal_mode = OFF; PRAGMA file.synchronous = OFF;"
    .. "CREATE TABLE file.%s (%s); INSERT INTO file.%s SELECT * FROM main.lutra_rows"
  local query = statements:format(quoted(name), table.concat(columns, ", "), quoted(name))
  ---@type boolean, any
  local ok, problem = pcall(sql.run, query, { path = path, lutra_rows = rows })
  if not ok and not errors.is_failure(problem) then
    errors.fail(
      ("cannot write the database in %s: %s"):format(temporary_folder(), problem:match ".*: (.*)")
    )
  elseif not ok then
    error(problem)
  end
end

---@param file file*
---@param tables table<string, lutra.Table>
return function(file, tables)
  errors.expect(tables, "table", "the tables")
  local copy, path = core.create(temporary_folder() .. "/lutra-XXXXXX")
  if not copy then
    errors.fail(
      ("cannot write in %s: %s; set TMPDIR to another folder"):format(temporary_folder(), path)
    )
  end
  local _ <close> = setmetatable({}, {
    __close = function()
      assert(copy):close()
      core.finish_file(path)
    end,
  })
  tables = lists.copy(tables, { lutra_units = units_of(tables) })
  for _, name in ipairs(lists.sorted_keys(tables)) do
    add_table(path, name, tables[name])
  end
  for block in io.lines(path, BLOCK) do
    files.check(file, file:write(block))
  end
end
