-- The public API. Every other module under `lutra.` is private, but for formats, models and layouts.
local api = require "lutra.base.api"
local cells = require "lutra.write.cells"
local commands = require "lutra.cli.command"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local files = require "lutra.write.files"
local folders = require "lutra.base.folders"
local formats = require "lutra.trace.format"
local kinds = require "lutra.write.kinds"
local models = require "lutra.trace.model"
local open = require "lutra.read.open"
local open_trace = require "lutra.trace.open"
local overrides = require "lutra.trace.overrides"
local rules = require "lutra.read.rule"
local settings = require "lutra.base.settings"
local shell = require "lutra.write.shell"
local sources = require "lutra.read.source"
local traces = require "lutra.trace"
local units = require "lutra.base.units"

-- These give sources, tables and traces the rest of their methods.
require "lutra.read.scanning"
require "lutra.write.tables"
require "lutra.cli.command.run"

---@class lutra
local lutra = {
  version = core.version,

  format = formats.define,
  model = models.define,
  command = commands.define,
  cached = traces.cached,
  rule = rules.new,
  fields = require "lutra.read.fields",
  template = require "lutra.write.template",
  builder = require "lutra.table.builder",

  source = open.files,
  try_source = open.untrusted,
  run = open.program,
  source_of = sources.of_text,

  show = cells.show,
  filter = cells.format,
  command_line = shell.line,
  files = folders.files,
  save = files.save,
  save_all = files.save_all,
  outputs = kinds.all,
  fail = errors.fail,
  reject = require("lutra.table.rejections").new,

  original = overrides.original,
  editable = require "lutra.trace.editable",
  table_names = formats.all_tables,
}

---Opens a file, a folder, or "-" for standard input. The format is told from the content.
---@param path string
---@param options? table<string, any> # `input_format`, `with` and `offset`; the rest are the format's own
---@return lutra.Trace
function lutra.open(path, options)
  return open_trace(path, options)
end

---Describes binary data, for `source:match` and `t:match`.
---@param spec lutra.RecordSpec
---@return lutra.Record
function lutra.record(spec)
  return require "lutra.read.record"(spec)
end

---Describes the pieces of a text between its separators, for `t:explode`.
---@param spec lutra.SplitSpec
---@return lutra.Split
function lutra.split(spec)
  return require "lutra.read.split"(spec)
end

---Describes the records in a ring buffer's pages, for `t:explode`.
---@param spec lutra.PagesSpec
---@return lutra.Pages
function lutra.pages(spec)
  return require "lutra.read.pages"(spec)
end

---Names fields of protobuf messages, for `source:match`, `t:match` and `t:explode`.
---@param spec lutra.ProtobufSpec
---@return lutra.Protobuf
function lutra.protobuf(spec)
  return require "lutra.read.protobuf"(spec)
end

---Describes records that are packed bit by bit, for `source:walk` and `t:match`.
---@param spec lutra.StepsSpec
---@return lutra.Steps
function lutra.steps(spec)
  return require "lutra.read.steps"(spec)
end

---Names members of JSON objects, for `source:match`, `t:match` and `t:explode`.
---@param spec lutra.JsonSpec
---@return lutra.Json
function lutra.json(spec)
  return require "lutra.read.structured.json"(spec)
end

---Names columns of CSV, for `source:match`.
---@param spec lutra.CsvSpec
---@return lutra.Csv
function lutra.csv(spec)
  return require "lutra.read.structured.csv"(spec)
end

---Opens an SQLite database for reading.
---@param source lutra.Source|string # or a path
---@param trace? lutra.Trace # which gets the problems; without one they are warnings
---@return lutra.Sqlite
function lutra.sqlite(source, trace)
  return require "lutra.read.sqlite"(source, trace)
end

---Prints a warning, which fails --strict.
---@param message string
function lutra.warn(message)
  settings.log:warn(tostring(message))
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
  return require("lutra.table.sql").select(query, values)
end

---Runs queues of steps side by side, without time, and gives all that does not go through.
---@param steps lutra.Table # with `step`, in the order in which each runner takes them
---@param moves lutra.Table # what each step does
---@param runners integer
---@return lutra.Table
function lutra.rehearse(steps, moves, runners)
  return require "lutra.table.mpi_matching"(steps, moves, runners)
end

---Writes an SQLite database that holds the tables.
---@param file file*
---@param tables table<string, lutra.Table>
function lutra.write_sqlite(file, tables)
  kinds.writer("write_tables", "sqlite")(errors.expect_file(file), tables)
end

---Describes the protobuf message that each row of a table is written as.
---@param fields lutra.EncodedField[]
---@return lutra.Encoder
function lutra.encoder(fields)
  return require "lutra.write.encoder"(fields)
end

---The bytes of a gzip file that holds the text.
---@param text string
---@return string
function lutra.gzip(text)
  errors.expect(text, "string", "the text")
  local packed, problem = core.gzip(text)
  return packed or errors.fail(problem --[[@as string]])
end

---Hands one file to one web page, on 127.0.0.1.
---@param offer lutra.Offer
---@return boolean? # whether it was fetched in time; nil if the port cannot be had
---@return string? # why it cannot
function lutra.serve(offer)
  return require "lutra.write.serve"(offer)
end

---Whether an open file is a terminal.
---@param file file*
---@return boolean
function lutra.is_terminal(file)
  return core.terminal_size(errors.expect_file(file)) ~= nil
end

return api.publish(lutra, "lutra.")
