-- Defining formats, and loading them by name.
local common = require "lutra.trace.common"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local models = require "lutra.trace.model"
local modules = require "lutra.trace.modules"
local options_of = require "lutra.base.options"
local rules = require "lutra.read.rule"
local search = require "lutra.trace.search"
local settings = require "lutra.base.settings"
local traces = require "lutra.trace"

---A name, a value, and the value's unit if it has one.
---@alias lutra.Fact { [1]: string, [2]: any, [3]?: lutra.Unit }

---The sources that hold one recording, the best first. Each is a file, or several that continue one another.
---@alias lutra.Recording string[][]

---@class lutra.Format
---@field summary string
---@field module? string # gives more of these fields, and is loaded only to open a trace
---@field tables? table<string, lutra.Maker> # names starting with "_" are private
---@field models? (string|lutra.ModelEntry)[] # which work more tables out from those; each a name, or that and settings
---@field detect? lutra.Rule|fun(source: lutra.Source, surest: number): boolean|number|nil # how sure, from 0 to 1
---@field detect_folder? fun(path: string): boolean|number|nil, string? # if traces are folders; and what it looks for
---@field open? fun(trace: lutra.Trace): lutra.Source? # unwraps `trace.source`, or makes one
---@field adds_up? table<string, string>|fun(trace: lutra.Trace): table<string, string> # what to add up, if not `dur`
---@field unchecked? string[] # tables whose making finds no problem, and which a summary so need not build
---@field check? fun(trace: lutra.Trace) # reports what the `unchecked` tables would, at less cost
---@field personal? string[] # tables that tell of a person, and so stay out of exports, reports and batches
---@field repeats? string # a condition for the slices that only repeat the time of others
---@field as_read? fun(trace: lutra.Trace): lutra.Source # `trace.source` for commands, if reading splits lines
---@field options? lutra.Option[] # offered by every command, and found in `trace.options`
---@field headline? fun(trace: lutra.Trace, facts: lutra.Fact[]): lutra.Fact[] # it gets those of the models
---@field span? fun(trace: lutra.Trace): lutra.Table # see Trace:span
---@field clock_start? fun(trace: lutra.Trace): integer? # the date of the time 0, in nanoseconds since 1970
---@field clocks? fun(trace: lutra.Trace): lutra.Tie[] # what ties its times to other files'
---@field rank? fun(trace: lutra.Trace): integer?, integer?, integer? # its rank, the job's size, or a lower bound
---@field select_files? fun(paths: string[]): lutra.Recording[], string[] # and the paths of none
---@field binary? boolean|fun(path: string): boolean # whether its files are not text
---@field fields? fun(trace: lutra.Trace, events: lutra.Table): lutra.Table?, boolean? # see Trace:fields_of
---@field may_be_empty? boolean # an empty file is a trace with no events, if the format is asked for
---@field name? string # that of its file; set when it is loaded
---@field path? string # of that file

---A format with the fields of its module, and the tables of its models.
---@class lutra.Reading: lutra.Format
---@field name string
---@field binary boolean
---@field tables table<string, lutra.Maker>
---@field own_tables table<string, lutra.Maker> # without the models'
---@field headlines (fun(trace: lutra.Trace): lutra.Fact[])[] # of the models
---@field unchecked string[] # with those of the models
---@field checked? string[] # private tables that may find a problem: the parts of an unchecked one
---@field timed string[] # the tables with times that the models take
---@field lacked table<string, string> # for each table that nothing gives, a model that takes it
---@field neighbour? fun(name: string): lutra.Source?, integer # a file beside the trace, and how many fit
---@field by_file? function # these two are a combined trace's methods
---@field split_by_rank? function
---@field adds_to_own? boolean # what a model gives is put together with the format's table of that name
---The rest is only for a file of a combined trace, whose shared models run on all files at once.
---@field shared_models lutra.ModelEntry[]
---@field is_shared table<string, true> # the tables that those take or give
---@field unshared table<string, lutra.Maker[]> # what makes each table without them
---@field is_muted? table<string, true> # their own tables, whose problems the combined trace reports

local formats = {}

local Format = {}
local KEYS = {
  "summary",
  "tables",
  "models",
  "module",
  "detect",
  "detect_folder",
  "open",
  "as_read",
  "adds_up",
  "unchecked",
  "check",
  "personal",
  "repeats",
  "options",
  "headline",
  "span",
  "clock_start",
  "clocks",
  "rank",
  "select_files",
  "binary",
  "fields",
  "may_be_empty",
}

---@param tables any
local function check_tables(tables)
  errors.expect(tables, "table", "a format's tables")
  for name, make in pairs(tables) do
    errors.expect(make, "function", "the definition of each table")
    if traces.RESERVED[name] then
      errors.misuse("a table cannot be called '%s': a trace uses that name", name)
    end
  end
end

---@param spec lutra.Format
---@return lutra.Format
function formats.define(spec)
  errors.expect_keys(spec, KEYS, "a format")
  errors.expect(spec.summary, "string", "a format's summary")
  errors.expect(spec.module, "string|nil", "a format's module")
  errors.expect(spec.models, "table|nil", "a format's models")
  options_of.check(spec.options)
  if not rules.is(spec.detect) then
    errors.expect(spec.detect, "function|nil", "a format's detect, unless it is a rule,")
  end
  if not spec.module then
    check_tables(spec.tables)
  end
  return setmetatable(spec, Format)
end

---@param format lutra.Format
---@param is_part? boolean # of a combined trace
---@return lutra.Reading
function formats.completed(format, is_part)
  local more = {}
  if format.module then
    more = require(format.module) or {}
  end
  local keys =
    lists.words [[tables models open as_read adds_up unchecked check personal repeats fields headline span
                  clock_start clocks]]
  errors.expect_keys(more, keys, format.module or "")
  local reading = lists.copy(lists.copy(format, more), { headlines = {}, timed = {}, lacked = {} })
  reading.unchecked = lists.extend({}, reading.unchecked or {})
  check_tables(reading.tables)
  check_tables(format.tables or {})
  reading.tables = lists.copy(reading.tables, format.tables)
  if settings.is_batch then -- which saves every answer
    for _, name in ipairs(reading.personal or {}) do
      reading.tables[name] = nil
    end
  end
  if reading.check then
    reading.checked = { "_check" }
    function reading.tables._check(trace)
      reading.check(trace)
      return true
    end
  end
  reading.own_tables = lists.copy(reading.tables)
  if is_part then
    require("lutra.trace.part").prepare(reading)
  end
  for _, entry in ipairs(reading.models or {}) do
    models.apply(reading, entry)
  end
  return reading
end

---Whether the format's traces have all these tables, though perhaps with no rows.
---@param format lutra.Format
---@param names string[]
---@return boolean
function formats.has_tables(format, names)
  local defined = formats.completed(format).tables
  for _, name in ipairs(names) do
    if not (defined[name] or common.COLUMNS[name] or name == "problems") then
      return false
    end
  end
  return true
end

---@param name string
---@return lutra.Format
function formats.named(name)
  local path = name:find "^[%w_-]+$" and search.find("formats", name)
  if not path then
    errors.fail(errors.unknown("format", name, search.names "formats"), 2)
  end
  local format = require("lutra.formats." .. name)
  if getmetatable(format) ~= Format then
    local problem = "%s: it must return lutra.format { ... }; if it is shared code, move it to lib/"
    errors.fail(problem:format(path))
  end
  errors.expect_keys(format, KEYS, path --[[@as string]])
  return lists.copy(format, { name = name, path = path })
end

---@type table<string, true>
local left_out = {}

---A broken format is named once and then passed over, so that the others still work.
---@param name string
---@param use fun(format: lutra.Format): any
---@return any # what `use` gives
function formats.unless_broken(name, use)
  if left_out[name] then
    return nil
  end
  local loaded, format = xpcall(formats.named, errors.as_failure, name)
  local ok, result = loaded, format
  if loaded then
    ok, result = xpcall(use, errors.as_failure, format)
  end
  if ok then
    return result
  end
  local lacks_memory = type(result) == "string" -- Lua then calls no handler
  if result == errors.INTERRUPTED or lacks_memory or (loaded and not result.is_mistake) then
    error(result, 0)
  end
  left_out[name] = true
  settings.log:warn(("the format '%s' is left out: %s"):format(name, result))
end

---In search order.
---@return lutra.Format[]
function formats.all()
  return lists.map(search.names "formats", function(name)
    return formats.unless_broken(name, function(format)
      return format
    end)
  end)
end

---The names of the tables that any format has. This loads them all.
---@return string[]
function formats.all_tables()
  local names = lists.copy(common.COLUMNS, { problems = true })
  for _, format in ipairs(formats.all()) do
    names = lists.copy(names, formats.completed(format).tables)
  end
  return lists.filter(lists.sorted_keys(names), function(name)
    return not name:find "^_"
  end)
end

---Makes the next use of each format, model and layout read its file again.
function formats.forget()
  left_out = {}
  modules.forget()
end

return formats
