-- What a trace offers to formats and commands: its account, its list of tables, and facts about it.
local account = require "lutra.trace.account"
local build = require "lutra.trace.build"
local common = require "lutra.trace.common"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local tables = require "lutra.table"

---@class lutra.Trace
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

---The problems of the tables that have been read so far. It builds none.
---@return lutra.Table # its own, and then those of each of its files
function Trace:problems_so_far()
  local of_parts = {}
  for index, part in ipairs(self._parts or {}) do
    of_parts[index] = part.trace._problems:table()
  end
  return self._problems:table():concat(table.unpack(of_parts))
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
  if not repeats then
    return rows, 0
  end
  local count = rows:value(("count(%s)"):format(repeats)) or 0
  if count == 0 then
    return rows, 0
  end
  return rows:where(("not (%s)"):format(repeats)), count
end

---Warns if putting these counters together would round an integer, because some are floats.
---@param parts lutra.Table[] # each with a `value`
function Trace:report_rounding(parts)
  errors.expect(parts, "table", "the list of tables")
  for index = 1, #parts do
    tables.expect(parts[index], "each of the list")
  end
  require "lutra.trace.rounding"(self, parts)
end

---Adds how long each value holds, as the table `counters` has it.
---@param values lutra.Table # ts, name, value, and any of process, cpu, tid and track
---@return lutra.Table # with `dur`
function Trace:with_durations(values)
  tables.expect(values, "the values")
  return common.with_durations(self, values)
end

---Whether the trace's files are binary, so that `raw` is no line of text.
---@return boolean
function Trace:is_binary()
  return self._format.binary == true
end

---@param clock string # such as "monotonic" or "realtime"
---@return integer? # what to add to the trace's times to get that clock's, if the file ties the two
function Trace:clock_offset(clock)
  if not self._format.clocks then
    return nil
  end
  for _, tie in ipairs(self._format.clocks(self)) do
    if tie.clock == clock then
      return tie.offset or 0
    end
  end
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
  if #rows == 0 and remedy then
    errors.fail(("%s has no %s; %s"):format(self.name, what, remedy))
  elseif #rows == 0 then
    errors.fail(("%s has no %s"):format(self.name, what))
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
    if not name:find "^_" then
      names[name] = true
    end
  end
  return lists.sorted_keys(names)
end

---Whether the trace has a table of this name.
---@param name string
---@return boolean
function Trace:has(name)
  if name == "problems" or common.COLUMNS[name] then
    return true
  end
  return self._format.tables[name] ~= nil and not name:find "^_"
end

---Whether a table tells of a person, as the list of their apps does. What writes out all tables must leave it out.
---@param name string
---@return boolean
function Trace:is_personal(name)
  errors.expect(name, "string", "the table's name")
  for _, part in ipairs(self._parts or {}) do
    if part.trace:is_personal(name) then
      return true
    end
  end
  return lists.has(self._format.personal or {}, name)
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

---The rows of a table that overlap a window. The format may then skip the others, and the length of a span may be
---wrong past the window's end.
---@param name string
---@param options lutra.Selection
---@return lutra.Table
function Trace:in_window(name, options)
  errors.expect(name, "string", "the table's name")
  local window = self:window(options)
  if self._parts or self._current or not (window.from or window.to) then
    return self:overlapping(self[name], window)
  end
  return self:overlapping(build.for_window(self, name, window), window)
end

---Tells the definition of a table that only a window of it is asked for. The result is then not kept.
---@return { from: integer, to: integer }?
function Trace:wanted_window()
  local wanted = self._wanted
  if not wanted or wanted.name ~= (self._current or ""):match "%S+$" then
    return nil
  end
  wanted.is_partial = true
  return { from = wanted.window.from or math.mininteger, to = wanted.window.to or math.maxinteger }
end

---How many lines were used, ignored and rejected. This builds every table.
---@return lutra.Fates
function Trace:lines()
  build.all(self)
  local lines = lists.copy(self._lines)
  for _, part in ipairs(self._parts or {}) do
    for fate, count in pairs(part.trace._lines) do
      lines[fate] = lines[fate] + count
    end
  end
  return lines
end

---The first and last instant of the trace, as `first` and `last` in one row.
---@return lutra.Table
function Trace:span()
  self._span = self._span or (self._format.span or common.default_span)(self)
  return self._span
end

---What the format and its models have to say first about this trace.
---@return lutra.Fact[]
function Trace:headline()
  local facts = {}
  for _, headline in ipairs(self._format.headlines) do
    lists.extend(facts, headline(self))
  end
  if self._format.headline then
    return self._format.headline(self, facts) or facts
  end
  return facts
end

---A file that lies beside the trace's own, in its folder or its archive. Of several, it is the first by name.
---@param name string # such as "start_info" or "../info_*.json"
---@return lutra.Source? # nil if there is none
function Trace:neighbour(name)
  errors.expect(name, "string", "the file's name")
  if not self._format.neighbour then
    return nil
  end
  local source, count = self._format.neighbour(name)
  if source and count > 1 and not self:has_problem "several_neighbours" then
    local message = "%d files fit %s, and only %s is used; if that is of another run, move it away"
    self:report { kind = "several_neighbours", message = message:format(count, name, source.name) }
  end
  return source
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

return Trace
