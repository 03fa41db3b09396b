-- The kinds of output. A new one is a new entry, which --format, batch and export then offer.
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local sinks = require "lutra.write.sinks"

---@class lutra.OutputKind
---@field name string
---@field endings? string[] # of the files' names that choose it, where an option does not
---@field is_folder? boolean # a whole trace is a folder of such files, one for each table
---@field write_table? fun(file: file*, rows: lutra.Table, filters?: table<string, string>)
---@field write_tables? fun(file: file*, tables: table<string, lutra.Table>) # several, by name

---@alias lutra.Ability "write_table"|"write_tables"

local kinds = { TEXT_OUTPUT = "table" }

---@type lutra.OutputKind[]
local ALL = {
  { name = "table", write_table = sinks.table },
  { name = "csv", endings = { ".csv" }, write_table = sinks.csv },
  { name = "json", endings = { ".json" }, write_table = sinks.json },
  { name = "jsonl", endings = { ".jsonl" }, write_table = sinks.jsonl },
  {
    name = "parquet",
    endings = { ".parquet" },
    is_folder = true,
    write_table = function(file, rows)
      require "lutra.write.parquet"(file, rows)
    end,
  },
  {
    name = "sqlite",
    endings = { ".db", ".sqlite", ".sqlite3" },
    write_tables = function(file, tables)
      require "lutra.write.sqlite"(file, tables)
    end,
  },
}

---Every kind, as a copy that the caller may change.
---@return lutra.OutputKind[]
function kinds.all()
  return lists.map(ALL, function(kind)
    return lists.copy(kind)
  end)
end

---@param ability lutra.Ability
---@return string[] # the kinds that have it
function kinds.names(ability)
  return lists.map(ALL, function(kind)
    return kind[ability] and kind.name
  end)
end

---@param path? string
---@return string # the kind of table that its ending asks for, or else text output
function kinds.for_file(path)
  local ending = (path or ""):match "%.%w+$"
  for _, kind in ipairs(ALL) do
    if kind.write_table and lists.has(kind.endings or {}, ending) then
      return kind.name
    end
  end
  return kinds.TEXT_OUTPUT
end

---@param ability lutra.Ability
---@param name string
---@return function
function kinds.writer(ability, name)
  for _, kind in ipairs(ALL) do
    if kind.name == name and kind[ability] then
      return kind[ability]
    end
  end
  return errors.misuse("%s", errors.unknown("output format", name, kinds.names(ability)))
end

return kinds
