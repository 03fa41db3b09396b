-- The public API. Every other module under `lutra.` is private, but for formats and layouts.
local api = require "lutra.api"
local cells = require "lutra.write.cells"
local commands = require "lutra.command"
local core = require "lutra.core"
local errors = require "lutra.errors"
local files = require "lutra.files"
local formats = require "lutra.format"
local problems = require "lutra.problems"
local rules = require "lutra.rule"
local sources = require "lutra.source"
local units = require "lutra.units"

local lutra = {
  version = core.version,

  format = formats.define,
  command = commands.define,
  rule = rules.new,
  record = require "lutra.record",
  fields = require "lutra.fields",
  template = require "lutra.write.template",
  builder = require "lutra.table.builder",

  source = sources.open,
  run = sources.run,
  source_of = sources.of_text,

  show = cells.show,
  filter = cells.format,
  files = files.list,
  save = files.save,
  save_all = files.save_all,
  warn = problems.warn,
  fail = errors.fail,
}

---Opens a file, a folder, or "-" for standard input. The format is told from the content.
---@param path string
---@param options? table<string, any> # `input_format` names the format; the rest are the format's own
---@return lutra.Trace
function lutra.open(path, options)
  return formats.open(path, options)
end

---"1.5ms" in nanoseconds, or nil.
---@param text string
---@return integer?
function lutra.duration(text)
  errors.expect(text, "string", "a duration")
  return units.duration(text)
end

---Answers a query over the tables in `values`. Its other entries are for `$name`.
---@param query string
---@param values table<string, any>
---@return lutra.Table
function lutra.sql(query, values)
  return require("lutra.sql").select(query, values)
end

---Writes an SQLite database that holds the tables.
---@param file file*
---@param tables table<string, lutra.Table>
function lutra.write_sqlite(file, tables)
  require "lutra.write.sqlite"(file, tables)
end

---Whether an open file is a terminal.
---@param file file*
---@return boolean
function lutra.is_terminal(file)
  return core.terminal_size(file) ~= nil
end

return api.publish(lutra, "lutra.")
