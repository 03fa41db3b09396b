-- An open trace. Its tables are fields, computed on first use and kept.
local Table = require "lutra.table"
local api = require "lutra.api"
local core = require "lutra.core"
local errors = require "lutra.errors"
local lists = require "lutra.lists"
local problems = require "lutra.problems"
local sources = require "lutra.source"

---@class lutra.Trace
---@field path string # as it was given
---@field name string # for messages
---@field format string
---@field options table<string, any>
---@field source lutra.Source # absent for a folder, unless the format's `open` gives one
---@field _format lutra.Format
---@field package _problems lutra.Problems
---@field package _lines { used: integer, ignored: integer, rejected: integer }
---@field package _building table<string, boolean>
---@field package _undo table<string, function[]> # what a build that has not ended well has accounted for
---@field package _current? string # the table that is being built
---@field _rejecting lutra.Tally[] # the scans that rejected a line
---@field package _span? lutra.Table
---@field package _loose? lutra.Table # the loose ends of the slices
---@field [string] lutra.Table
local Trace = {}

-- The tables that every trace has, and the columns that they start with.
local COMMON = {
  slices = { "ts", "dur", "self", "depth", "name", "category", "process", "track" },
  marks = { "ts", "kind", "name", "process", "track" },
  counters = { "ts", "name", "value", "process" },
}

local NOTHING = Table._new(0, {}, {})

local TIMES = { ts = "instant", dur = "duration", self = "duration" }

---A rule's times are instants unless it says otherwise, so these columns get their units by name.
---@param column lutra.Column
---@param name string
---@return lutra.Column
local function as_time(column, name)
  if not lists.has({ "int", "uint", "null" }, column:type()) then
    errors.misuse("the column '%s' must be whole nanoseconds, not %s", name, column:type())
  end
  return column:unit() == "ticks" and column or column:with_unit(TIMES[name])
end

---@param rows lutra.Table
---@param names string[]
---@return lutra.Table
local function conformed(rows, names)
  local columns = lists.map(names, function(name)
    local column = rows:has(name) and rows:_column(name) or core.constant(nil, #rows)
    return TIMES[name] and as_time(column, name) or column
  end)
  local others = lists.map(rows._names, function(name)
    return not lists.has(names, name) and name or nil
  end)
  lists.extend(columns, rows:_list(others))
  return Table._new(
    #rows,
    lists.extend(lists.extend({}, names), others),
    columns,
    rows._columns.raw
  )
end

---A table whose build fails or is interrupted may be built again, and must not be counted twice.
---@param trace lutra.Trace
---@param undo? function
local function on_rebuild(trace, undo)
  local list = trace._undo[trace._current] or {}
  list[#list + 1] = undo
end

---@param trace lutra.Trace
---@param tally lutra.Tally
---@param sign 1|-1
local function add_lines(trace, tally, sign)
  for key, count in pairs(trace._lines) do
    trace._lines[key] = count + sign * tally[key]
  end
end

---Adds a problem to the trace's account. Reading goes on.
---@param problem lutra.Problem
function Trace:report(problem)
  on_rebuild(self, self._problems:add(problem))
end

-- What each table that commands share is made from.
local NEEDS = {
  slices = "this needs timed spans, such as atrace's or hitrace's markers, from a format with a clock",
  sched = "this needs the kernel's sched_switch events, which ftrace and LTTng can record",
}
NEEDS.states = NEEDS.sched

---Refuses the question unless there are rows.
---@param rows lutra.Table|string # or the name of a table, which the format may lack
---@param what? string # what is missing, such as "sched_switch events"
---@param remedy? string # what to record
---@return lutra.Table rows
function Trace:need(rows, what, remedy)
  if type(rows) == "string" then
    what = what or (rows == "sched" or rows == "states") and "context switches" or rows
    remedy = remedy
      or NEEDS[rows]
      or not self:has(rows) and errors.unknown("table", rows, self:tables())
      or nil
    rows = self:has(rows) and self[rows] or NOTHING
  end
  Table._expect(rows, "what is needed")
  if #rows == 0 then
    errors.fail(("%s has no %s%s"):format(self.name, what, remedy and "; " .. remedy or ""))
  end
  return rows
end

---The times that `from` and `to` stand for.
---@param options table
---@return lutra.Window
function Trace:window(options)
  errors.expect(options, "table", "the options")
  return require("lutra.window").of(self, options)
end

---The rows for which `where` holds and that lie between `from` and `to`. Spans are cut to fit.
---@param rows lutra.Table
---@param options table # with any of `from`, `to` and `where`
---@return lutra.Table
function Trace:narrow(rows, options)
  Table._expect(rows, "what to narrow")
  local window = self:window(options)
  return require("lutra.window").narrow(rows, window, options.where)
end

---Adds a scan to the account of lines. Only a `quiet` match needs this call.
---@param tally lutra.Tally
function Trace:count_lines(tally)
  if type(tally) ~= "table" or not (tally.used and tally.ignored and tally.rejected) then
    errors.misuse "count_lines needs the tally that source:match gives"
  elseif tally.skipped then
    local count, message =
      tally.skipped:value "sum(bytes) or 0", "bytes skipped that hold no whole record"
    return self:report {
      kind = "skipped_bytes",
      message = message,
      rows = tally.skipped,
      count = count,
      example = false,
    }
  end
  local first = tally.first_rejected
  self._rejecting[#self._rejecting + 1] = tally._rule and tally
  if tally.used == 0 and first then
    local place = first:select("file = file(raw)", "line = line(raw)"):record()
    local message =
      "%s:%d: no line is %s data; lutra explain says why, or choose another --input-format"
    errors.fail(message:format(place.file, place.line, self.format))
  end
  add_lines(self, tally, 1)
  on_rebuild(self, function()
    add_lines(self, tally, -1)
  end)
  self:report {
    kind = "unreadable",
    message = "unreadable lines",
    count = tally.rejected - (tally.explained or 0),
    rows = first,
  }
  self:report {
    kind = "unterminated",
    message = "last lines that have no line ending, and may be cut short",
    rows = tally.unterminated or NOTHING,
  }
  if tally.used == 0 then
    self:report { kind = "empty", message = "the trace holds 0 events" }
  end
end

---The names of the trace's tables.
---@return string[]
function Trace:tables()
  local names = lists.set { "problems", table.unpack(lists.sorted_keys(COMMON)) }
  for name in pairs(self._format.tables) do
    names[name] = not name:find "^_" or nil
  end
  return lists.sorted_keys(names)
end

---Whether the trace has a table of this name.
---@param name string
---@return boolean
function Trace:has(name)
  return lists.set(self:tables())[name] or false
end

---@param trace lutra.Trace
local function build_all(trace)
  for _, name in ipairs(trace:tables()) do
    local _ = name == "problems" or trace[name]
  end
end

---How many lines were used, ignored and rejected. This builds every table.
---@return { used: integer, ignored: integer, rejected: integer }
function Trace:lines()
  build_all(self)
  return { used = self._lines.used, ignored = self._lines.ignored, rejected = self._lines.rejected }
end

---@param trace lutra.Trace
---@return lutra.Table
local function usual_span(trace)
  local events = trace:has "events" and trace.events:has "ts" and trace.events
  local times = events
    or trace.slices
      :select("ts")
      :concat(trace.slices:select "ts = ts + dur", trace.marks:select "ts")
  return times:group({}, { "first = min(ts)", "last = max(ts)" })
end

---The first and last instant of the trace, as `first` and `last` in one row.
---@return lutra.Table
function Trace:span()
  self._span = self._span or (self._format.span or usual_span)(self)
  return self._span
end

---What the format has to say first about this trace.
---@return lutra.Fact[]
function Trace:headline()
  return self._format.headline and self._format.headline(self) or {}
end

---Answers a query in SQLite's SQL.
---@param query string
---@param values? table<string, any> # more tables, and values for `$name`
---@return lutra.Table
function Trace:sql(query, values)
  return require("lutra.sql").select(query, values, self)
end

---Runs a command on this trace, and gives what its `run` does.
---@param command string
---@param options? table # by name, and the arguments as a list. Text is read as if it had been typed
---@return lutra.Table rows
---@return lutra.Writer? for_people
---@return string? verdict
function Trace:run(command, options)
  ---@diagnostic disable-next-line: return-type-mismatch
  return require("lutra.command").call(command, self, options)
end

local meta = {}

api.publish(Trace, "trace:", meta)

---@param trace lutra.Trace
---@param loose lutra.Table
local function report_loose_ends(trace, loose)
  trace._loose = loose
  for _, ends in ipairs {
    { "unfinished", "slices that begin and never end" },
    { "untimed", "slices that end with no begin, or have no usable time" },
  } do
    local rows = loose:where("kind == $kind", { kind = ends[1] })
    trace:report { kind = ends[1], message = ends[2], severity = "info", rows = rows }
  end
end

---@type table<string, fun(trace: lutra.Trace): lutra.Table>
local DEFAULTS = {
  slices = function()
    return NOTHING
  end,
  counters = function()
    return NOTHING
  end,
  marks = function(trace)
    return trace.slices and trace._loose or NOTHING
  end,
}

---@param trace lutra.Trace
---@param name string
---@param make fun(trace: lutra.Trace): any, lutra.Table?
local function build(trace, name, make)
  if trace._building[name] then
    errors.misuse("the table '%s' is defined in terms of itself", name)
  end
  for _, undo in ipairs(trace._undo[name] or {}) do
    undo()
  end
  local label, outer = core.progress("reading " .. name:gsub("^_", "")), trace._current
  local _ <close> = setmetatable({}, {
    __close = function()
      trace._building[name], trace._current = nil, outer
      core.progress(label)
    end,
  })
  trace._building[name], trace._current, trace._undo[name] = true, name, {}
  local rows, loose = make(trace)
  if not name:find "^_" and not Table._is(rows) then
    local place = debug.getinfo(make, "S")
    error(
      ("%s:%d: '%s' must give a lutra table"):format(place.source:sub(2), place.linedefined, name),
      0
    )
  elseif name == "slices" and Table._is(loose) then
    report_loose_ends(trace, assert(loose))
  end
  rawset(trace, name, COMMON[name] and conformed(rows, COMMON[name]) or rows)
  trace._undo[name] = nil
end

local OPTIONAL = lists.set { "source", "_loose", "_current", "_span" }

---@param trace lutra.Trace
---@param name string
---@return any
function meta.__index(trace, name)
  local make = trace._format.tables[name] or DEFAULTS[name]
  if make then
    build(trace, name, make)
    return rawget(trace, name)
  elseif name == "problems" then
    build_all(trace)
    return trace._problems:table()
  elseif Trace[name] or OPTIONAL[name] then
    return Trace[name]
  end
  errors.misuse(
    "%s (%s): %s",
    trace.name,
    trace.format,
    errors.unknown("table", name, trace:tables())
  )
end

---@param trace lutra.Trace
---@return string
function meta.__tostring(trace)
  return ("%s (%s): %s"):format(trace.name, trace.format, table.concat(trace:tables(), ", "))
end

local traces = {}

---Names that a format cannot give to a table.
traces.RESERVED = lists.set(lists.extend({
  "path",
  "name",
  "format",
  "options",
  "source",
  "problems",
  "_format",
  "_problems",
  "_lines",
  "_building",
  "_undo",
  "_span",
  "_current",
  "_rejecting",
  "_loose",
}, lists.sorted_keys(Trace)))

---@param value any
---@return boolean
function traces.is(value)
  return getmetatable(value) == meta
end

---Counts the scans of a source. One that is made twice, for two tables, counts once.
---@param trace lutra.Trace
---@param source lutra.Source
local function adopt(trace, source)
  local counted = {}
  sources.observe(source, function(rule, tally, scanned)
    counted[scanned] = counted[scanned] or {}
    if not counted[scanned][rule] then
      trace:count_lines(tally)
      counted[scanned][rule] = true
      on_rebuild(trace, function()
        counted[scanned][rule] = nil
      end)
    end
  end)
  trace.source = source
end

---@param format lutra.Format
---@param path string
---@param source? lutra.Source
---@param options table<string, any>
---@return lutra.Trace
function traces.new(format, path, source, options)
  local name = source and source.name or path
  local trace = setmetatable({
    path = path,
    name = name,
    format = format.name,
    options = options,
    source = source,
    _format = format,
    _problems = problems.new(name, format.binary),
    _lines = { used = 0, ignored = 0, rejected = 0 },
    _building = {},
    _undo = {},
    _rejecting = {},
  }, meta) --[[@as lutra.Trace]]
  source = format.open and format.open(trace) or source
  if source then
    adopt(trace, source)
  end
  return trace
end

return traces
