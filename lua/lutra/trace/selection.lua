-- A trace's methods that choose rows by time, by a condition, and by their process or thread.
local errors = require "lutra.base.errors"
local tables = require "lutra.table"
local window = require "lutra.trace.window"

---Which part of a trace a question is about. Text is read as the options of these names are.
---@class lutra.Selection
---@field from? string|integer
---@field to? string|integer
---@field for? string|integer # the length, in place of one end
---@field where? string
---@field process? string|integer
---@field thread? string|integer

---@class lutra.Trace
local Trace = {}

---The times that `from` and `to` stand for.
---@param options lutra.Selection
---@return lutra.Window
function Trace:window(options)
  errors.expect(options, "table", "the options")
  return window.of(self, options)
end

---The time that a text such as "7200.5s" or "+1.5s" stands for.
---@param given string|integer
---@param name? string # of the option, for a message
---@return integer
function Trace:instant(given, name)
  errors.expect(given, "string|number", "the time")
  return assert(window.instant(self, given, name or "a time"))
end

---The rows for which `where` holds and that lie between `from` and `to`. Spans are cut to fit.
---@param rows lutra.Table
---@param options lutra.Selection
---@return lutra.Table
function Trace:narrow(rows, options)
  tables.expect(rows, "what to narrow")
  return window.narrow(rows, self:window(options), options.where)
end

---The spans for which `where` holds and that reach into the time between `from` and `to`, whole.
---@param rows lutra.Table
---@param options lutra.Selection
---@return lutra.Table
function Trace:overlapping(rows, options)
  tables.expect(rows, "what to choose from")
  return window.overlapping(rows, self:window(options), options.where)
end

---The rows for which `where` holds and that start between `from` and `to`, whole.
---@param rows lutra.Table
---@param options lutra.Selection
---@return lutra.Table
function Trace:starting_in(rows, options)
  tables.expect(rows, "what to choose from")
  return window.starting_in(rows, self:window(options), options.where)
end

---One span, as `ts` and `dur` in the units of the trace's clock.
---@param from? integer # the trace's start, unless given
---@param to? integer # the trace's end, unless given
---@return lutra.Table
function Trace:between(from, to)
  errors.expect(from, "number|nil", "the start")
  errors.expect(to, "number|nil", "the end")
  local ends = self:span()
  if from then
    ends = ends:with("first = zero(first) + $from", { from = from })
  end
  if to then
    ends = ends:with("last = zero(last) + $to", { to = to })
  end
  return ends:select("ts = first", "dur = max(last - first, 0)")
end

---The rows of the processes and threads that `process` and `thread` stand for: each is an id, or part of a name.
---@param rows lutra.Table
---@param options lutra.Selection
---@return lutra.Table
function Trace:owned_by(rows, options)
  tables.expect(rows, "what to choose from")
  errors.expect(options, "table", "the options")
  return require "lutra.trace.owners"(self, rows, options)
end

---For text output: the rows with the ids that were recorded, where lutra gave a thread or a process another.
---@param rows lutra.Table
---@return lutra.Table # with the same notes
function Trace:with_recorded_ids(rows)
  tables.expect(rows, "the rows")
  return require "lutra.trace.recorded_ids"(self, rows)
end

---As `rows:buckets(width)`, but a slice's `self` and `own` time are cut too. With no width, the rows
---stay whole, and their `bucket` is null.
---@param rows lutra.Table
---@param width? integer|string
---@return lutra.Table
function Trace:in_buckets(rows, width)
  tables.expect(rows, "what to cut")
  return window.in_buckets(self, rows, width)
end

return Trace
