-- Reading the tables of an export, whose names and threads are numbers.
local lutra = require "lutra"

local database = {}

database.of = lutra.cached(function(trace)
  return lutra.sqlite(trace.source, trace)
end)

---As `db:table`, with a warning if the table lacks any of the columns that every version of nsys writes.
---@param trace lutra.Trace
---@param name string
---@param columns lutra.SqliteSpec
---@param optional? table<string, true> # the others
---@return lutra.Table
---@return lutra.SqliteOutcome
function database.read(trace, name, columns, optional)
  local rows, outcome = database.of(trace):table(name, columns)
  for _, column in ipairs(outcome.lacking) do
    if #rows > 0 and not (optional and optional[column]) then
      trace:report {
        kind = "missing_" .. column,
        message = ("the table %s has no column %s, so that is unknown"):format(name, column),
      }
    end
  end
  return rows, outcome
end

---Reads a table of spans.
---@param trace lutra.Trace
---@param name string
---@param columns string[] # more columns, of integers
---@return lutra.Table # with `ts` and `dur`
---@return lutra.SqliteOutcome
function database.spans(trace, name, columns)
  local spec = {
    { "ts", "ns", key = "start", required = true },
    { "stop", "ns", key = "end", required = true },
  }
  for _, column in ipairs(columns) do
    table.insert(spec, { column, "int" })
  end
  local rows, outcome = database.read(trace, name, spec)
  local timed = database.with_lengths(trace, rows)
  outcome.is_partial = outcome.is_partial or #timed < #rows
  return timed, outcome
end

-- Times count from the session's start, or in some exports from 1970. Up to this bound no sum of two overflows.
local LATEST = 1 << 62

---@param trace lutra.Trace
---@param rows lutra.Table # with `ts`, and a `stop` that may be null
---@return lutra.Table # with `dur` in place of `stop`, and without the rows whose times cannot be right
function database.with_lengths(trace, rows)
  local IS_WRONG = "ts <= -$latest or ts >= $latest or stop < ts or stop >= $latest"
  local bounds = { latest = LATEST }
  local wrong = rows:value(("count(%s)"):format(IS_WRONG), bounds)
  if wrong > 0 then
    trace:report {
      kind = "bad_times",
      message = "rows left out because they end before they start, or their times are out of range",
      count = wrong,
    }
    rows = rows:where(("not (%s)"):format(IS_WRONG), bounds)
  end
  return rows:with("dur = stop - ts"):drop "stop"
end

---@type fun(trace: lutra.Trace): lutra.Table # id, value
database.strings = lutra.cached(function(trace)
  local columns = { { "id", "int", required = true }, { "value", required = true } }
  return database.read(trace, "StringIds", columns):distinct "id"
end)

---@param trace lutra.Trace
---@param rows lutra.Table
---@param id string # a column
---@return lutra.Table # for each row, the text with that id as `name`
function database.names(trace, rows, id)
  local names = rows:select({ id = id }):join(database.strings(trace), "id")
  trace:report {
    kind = "missing_names",
    message = "names that the table StringIds lacks",
    count = #names:where("id and not value"):group "id",
  }
  return names:select "name = value"
end

---A global id has the thread in its lowest 24 bits, the process in the next 24, and then the machine, from 1.
---@param id string # a column
---@return string # an expression for the unique id of its process
function database.pid_in(id)
  return ("(%s >> 24 & 0xffffff) + max((%s >> 48) - 1, 0) * 1000000000"):format(id, id)
end

return database
