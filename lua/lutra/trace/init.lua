-- An open trace. Its tables are fields, computed on first use and kept.
local account = require "lutra.trace.account"
local api = require "lutra.base.api"
local common = require "lutra.trace.common"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local new_problems = require "lutra.trace.problems"
local rejections = require "lutra.table.rejections"
local settings = require "lutra.base.settings"
local tables = require "lutra.table"

---@alias lutra.Maker fun(trace: lutra.Trace): any, any

---@class lutra.Trace
---@field path string # as it was given
---@field name string # for messages
---@field format string
---@field options table<string, any>
---@field source lutra.Source # absent for a folder, unless the format's `open` gives one
---@field _format lutra.Reading
---@field _problems lutra.Problems
---@field _lines lutra.Fates
---@field _building table<string, boolean>
---@field _undo table<string, function[]> # what a build that has not ended well has accounted for
---@field _current? string # the table that is being built
---@field _title? string # what messages call that; a cached function has the name of the table that called it
---@field _has_built? boolean # any table
---@field _parts? lutra.Part[] # of a combined trace
---@field _rejecting lutra.Tally[] # the scans that rejected a line
---@field _span? lutra.Table
---@field _circles? integer # how often a table has asked for itself
---@field _reads? string[] # all the tables that will be read, if that was said in time
---@field _loose? lutra.Table # the loose ends of the slices
local Trace = {}

---Adds a problem to the trace's account. Reading goes on.
---@param problem lutra.Problem
function Trace:report(problem)
  account.report(self, problem)
end

---Whether the tables that have been read so far have a problem of this kind. It builds none.
---@param kind string
---@return boolean
function Trace:has_problem(kind)
  errors.expect(kind, "string", "a problem's kind")
  for _, part in ipairs(self._parts or {}) do
    if part.trace:has_problem(kind) then
      return true
    end
  end
  return self._problems:has(kind)
end

---The expression whose sum is the time that rows of this table take.
---@param name string
---@return string
function Trace:measure(name)
  local measures = self._format.adds_up or {}
  if type(measures) == "function" then
    measures = measures(self)
  end
  return measures[name] or "dur"
end

---Leaves out the slices that only repeat the time of others, such as a producer's own sums.
---@param rows lutra.Table # of `slices`
---@return lutra.Table
---@return integer # how many are left out
function Trace:without_repeats(rows)
  tables.expect(rows, "the slices")
  local repeats = self._format.repeats
  local count = repeats and rows:value(("count(%s)"):format(repeats)) or 0
  return count > 0 and rows:where(("not (%s)"):format(repeats)) or rows, count
end

---Whether the trace's files are binary, so that `raw` is no line of text.
---@return boolean
function Trace:is_binary()
  return self._format.binary == true
end

---The typed fields of some events, if the format knows them without reading their `payload`.
---@param events lutra.Table # rows of `events`, all of one name
---@return lutra.Table? # a row for each, with only its fields
---@return boolean? # whether those hold all that the payloads do
function Trace:fields_of(events)
  tables.expect(events, "the events")
  if self._format.fields then
    return self._format.fields(self, events)
  end
end

---Adds a scan to the account of lines. Only a `quiet` match needs this call.
---@param tally lutra.Tally
---@param options? { ends_whole?: boolean } # true if a last line with no ending is known not to be cut
function Trace:count_lines(tally, options)
  if type(tally) ~= "table" or not (tally.used and tally.ignored and tally.rejected) then
    errors.misuse "count_lines needs the tally that source:match gives"
  end
  errors.expect_keys(options or {}, { "ends_whole" }, "count_lines")
  account.count(self, tally, options and options.ends_whole)
end

---Counts the lines of these rows as rejected, though they fit their rule, and reports why. The
---format leaves the rows out itself.
---@param rows lutra.Table
---@param reason lutra.Problem # with at least a `kind`
function Trace:reject(rows, reason)
  tables.expect(rows, "what to reject")
  errors.expect(reason, "table", "the reason")
  account.report(self, lists.copy(reason, { rows = rows }))
  account.move(self, #rows, "rejected")
end

---Counts the lines of these rows as ignored, though they fit their rule.
---@param rows lutra.Table
function Trace:ignore(rows)
  tables.expect(rows, "what to ignore")
  account.move(self, #rows, "ignored")
end

---Refuses the question unless there are rows.
---@param rows lutra.Table|string # or the name of a table, which the format may lack
---@param what? string # what is missing, such as "sched_switch events"
---@param remedy? string # what to record
---@return lutra.Table rows
function Trace:need(rows, what, remedy)
  if type(rows) == "string" then
    local name, usual = rows, common.SHARED[rows] or {}
    what, remedy = what or usual.what or name, remedy or usual.remedy
    if self:has(name) then
      rows = self[name]
    else
      rows, remedy = tables.NOTHING, remedy or errors.unknown("table", name, self:tables())
    end
  end
  tables.expect(rows, "what is needed")
  if #rows == 0 then
    errors.fail((remedy and "%s has no %s; %s" or "%s has no %s"):format(self.name, what, remedy))
  end
  return rows
end

---Some columns of a table that the trace may lack. One that the table lacks is null.
---@param name string
---@param ... string # the columns
---@return lutra.Table # with no rows, if the trace lacks the table
function Trace:optional(name, ...)
  errors.expect(name, "string", "the table's name")
  local rows = tables.NOTHING
  if self:has(name) then
    rows = self[name]
  end
  return rows:ensure(...):select(...)
end

---The names of the trace's tables.
---@return string[]
function Trace:tables()
  local names = lists.set { "problems", table.unpack(lists.sorted_keys(common.COLUMNS)) }
  for name in pairs(self._format.tables) do
    names[name] = not name:find "^_" or nil
  end
  return lists.sorted_keys(names)
end

---Whether the trace has a table of this name.
---@param name string
---@return boolean
function Trace:has(name)
  return lists.has(self:tables(), name)
end

---Says that only these tables will be read, so that the format may keep less of the file. It has no effect once any
---has been read. Other tables stay right, but may cost a second scan.
---@param ... string
function Trace:will_read(...)
  for _, name in ipairs { ... } do
    errors.expect(name, "string", "a table's name")
  end
  if not self._has_built then
    self._reads = lists.extend(self._reads or {}, { ... })
  end
end

---Whether any of these tables may be read. It is false only after `will_read`, and even then a table that is read
---must be right.
---@param ... string
---@return boolean
function Trace:may_read(...)
  local is_read = not self._reads
  for _, name in ipairs { ... } do
    if not self:has(name) then
      errors.misuse("%s", errors.unknown("table", name, self:tables()))
    end
    is_read = is_read or lists.has(self._reads, name)
  end
  return is_read
end

---@param trace lutra.Trace
local function build_all(trace)
  for _, part in ipairs(trace._parts or {}) do
    if #part.trace._format.shared_models == 0 then
      build_all(part.trace)
    end
  end
  for _, name in ipairs(trace:tables()) do
    local _ = name == "problems" or lists.has(trace._format.unchecked, name) or trace[name]
  end
end

---How many lines were used, ignored and rejected. This builds every table.
---@return lutra.Fates
function Trace:lines()
  build_all(self)
  local lines = lists.copy(self._lines)
  for _, part in ipairs(self._parts or {}) do
    for fate, count in pairs(part.trace._lines) do
      lines[fate] = lines[fate] + count
    end
  end
  return lines
end

---From the events; or without those, from the slices, the marks and what the models take.
---@param trace lutra.Trace
---@return lutra.Table
local function usual_span(trace)
  local times = trace:has "events" and trace.events
  if not (times and times:has "ts") then
    times =
      trace.slices:select("ts"):concat(trace.slices:select "ts = ts + dur", trace.marks:select "ts")
    for _, name in ipairs(trace._format.timed) do
      times = times:concat(trace[name]:select "ts")
    end
  end
  return times:group({}, { "first = min(ts)", "last = max(ts)" })
end

---The first and last instant of the trace, as `first` and `last` in one row.
---@return lutra.Table
function Trace:span()
  self._span = self._span or (self._format.span or usual_span)(self)
  return self._span
end

---What the format and its models have to say first about this trace.
---@return lutra.Fact[]
function Trace:headline()
  local facts = {}
  for _, headline in ipairs(self._format.headlines) do
    lists.extend(facts, headline(self))
  end
  return self._format.headline and self._format.headline(self, facts) or facts
end

---A file that lies beside the trace's own, in its folder or its archive.
---@param name string # such as "start_info" or "../info_*.json"
---@return lutra.Source? # nil if there is none
function Trace:neighbour(name)
  errors.expect(name, "string", "the file's name")
  return self._format.neighbour and self._format.neighbour(name)
end

---Calls a function with each file of a combined trace alone, and puts the results together as its tables are.
---@param compute fun(file: lutra.Trace): lutra.Table?
---@return lutra.Table
function Trace:by_file(compute)
  errors.expect(compute, "function", "what by_file calls")
  if self._format.by_file then
    return self._format.by_file(self, compute)
  end
  return compute(self) or tables.NOTHING
end

---A trace for each rank of a job, with this one's clock and ids.
---@return lutra.Trace[] # none, unless this is a combined trace with ranks
function Trace:split_by_rank()
  if self._format.split_by_rank then
    return self._format.split_by_rank(self)
  end
  return {}
end

---Answers a query in SQLite's SQL.
---@param query string
---@param values? table<string, any> # more tables, and values for `$name`
---@return lutra.Table
function Trace:sql(query, values)
  return require("lutra.table.sql").select(query, values, self)
end

local meta = {}

api.publish(Trace, "trace:", meta)

---@param trace lutra.Trace
---@param name string # of a common table
---@param rows lutra.Table
---@return lutra.Table
local function as_common(trace, name, rows)
  local problem, make = common.validate(rows, name), trace._format.own_tables[name]
  if problem and make and not errors.is_own(make) then
    errors.in_function(make, problem)
  elseif problem then
    errors.fail(("%s: %s"):format(trace._format.path, problem))
  end
  return common.conformed(trace, rows, name)
end

---@param trace lutra.Trace
---@param name string
---@param make lutra.Maker
local function build(trace, name, make)
  local title = name:match "%S+$" or trace._title
  if trace._building[name] then
    rawset(trace, "_circles", (trace._circles or 0) + 1)
    local what = title and ("the table '%s'"):format(title) or "a cached function"
    errors.misuse("%s is defined in terms of itself", what)
  end
  for _, undo in ipairs(trace._undo[name] or {}) do
    undo()
  end
  local label = core.progress("reading " .. (title or "trace"):match "_?(.*)")
  local outer, outer_title = trace._current, trace._title
  local taker = rejections.hand_to(function(rejected, reason)
    trace:reject(rejected, reason)
  end)
  local _ <close> = setmetatable({}, {
    __close = function()
      trace._building[name], trace._current, trace._title = nil, outer, outer_title
      rejections.hand_to(taker)
      core.progress(label)
    end,
  })
  trace._building[name], trace._current, trace._undo[name] = true, name, {}
  trace._title, trace._has_built = title, true
  local rows, loose = make(trace)
  if not name:find "^_" and not tables.is(rows) then
    errors.in_function(make, ("'%s' must give a lutra table"):format(name))
  elseif name == "slices" and tables.is(loose) then
    trace._loose = loose
    for _, problem in ipairs(common.problems_of(loose)) do
      account.report(trace, problem)
    end
  end
  rows = common.COLUMNS[name] and as_common(trace, name, rows) or rows
  rawset(trace, name, rows)
  trace._undo[name] = nil
end

local MAY_BE_NIL = lists.set {
  "source",
  "_loose",
  "_current",
  "_title",
  "_has_built",
  "_parts",
  "_span",
  "_reads",
  "_circles",
}

-- The key of what `open` gave, in a trace whose format has `as_read`.
local OPENED = {}

---@param trace lutra.Trace
---@param name string
---@return any
function meta.__index(trace, name)
  local make = trace._format.tables[name] or common.DEFAULTS[name]
  if make then
    build(trace, name, make)
    return rawget(trace, name)
  elseif name == "problems" then
    build_all(trace)
    return trace._problems:table():concat(table.unpack(lists.map(trace._parts or {}, function(part)
      return part.trace._problems:table()
    end)))
  elseif name == "source" and rawget(trace, OPENED) then
    return trace._current and rawget(trace, OPENED) or trace._format.as_read(trace)
  elseif Trace[name] or MAY_BE_NIL[name] then
    return Trace[name]
  end
  local unknown = errors.unknown("table", name, trace:tables())
  errors.misuse("%s (%s): %s", trace.name, trace.format, unknown)
end

---@param trace lutra.Trace
---@return string
function meta.__tostring(trace)
  return ("%s (%s): %s"):format(trace.name, trace.format, table.concat(trace:tables(), ", "))
end

local traces = { usual_span = usual_span }

---Names that a format cannot give to a table. A method that is not listed gives way to such a table,
---so that a new method breaks no format.
traces.RESERVED = lists.set(lists.words [[
  path name format options source problems
  count_lines has headline lines narrow need report run span sql tables window
  _format _problems _lines _building _undo _span _current _rejecting _loose _reads
]])

---@param methods table<string, function>
function traces.extend(methods)
  api.extend(Trace, methods, "trace:", meta)
end

traces.extend(require "lutra.trace.selection")

---Makes a function of a trace run only once for each trace, as the definition of a table does.
---@generic F: function
---@param compute F # takes a trace, and gives one value
---@return F
function traces.cached(compute)
  errors.expect(compute, "function", "what is cached")
  local name = ("_%p "):format(compute)
  return function(trace)
    if not traces.is(trace) then
      errors.misuse("a cached function takes a trace, not a %s", type(trace))
    elseif rawget(trace, name) == nil then
      build(trace, name, function()
        return { compute = compute, value = compute(trace) }
      end)
    end
    return rawget(trace, name).value
  end
end

---@param value any
---@return boolean
function traces.is(value)
  return getmetatable(value) == meta
end

---@param format lutra.Format
---@param path string
---@return boolean
function traces.is_binary(format, path)
  local binary = format.binary
  if type(binary) == "function" then
    return binary(path)
  end
  return binary == true
end

---@param format lutra.Reading
---@param path string
---@param source? lutra.Source
---@param options table<string, any>
---@param outer? lutra.Trace # which holds this one, and keeps its account
---@return lutra.Trace
function traces.new(format, path, source, options, outer)
  local name = source and source.name or path
  format.binary = traces.is_binary(format, path)
  local trace = setmetatable({
    path = path,
    name = name,
    format = format.name,
    options = options,
    source = source,
    _format = format,
    _problems = outer and outer._problems or new_problems(name, format.binary, settings.log),
    _lines = outer and outer._lines or { used = 0, ignored = 0, rejected = 0 },
    _building = {},
    _undo = {},
    _rejecting = outer and outer._rejecting or {},
  }, meta) --[[@as lutra.Trace]]
  source = format.open and format.open(trace) or source
  if source then
    account.watch(trace, source)
    rawset(trace, "source", nil)
    rawset(trace, format.as_read and OPENED or "source", source)
  end
  return trace
end

return traces
