-- Scanning the database's tables, each once and only when it is needed.
local lutra = require "lutra"
local schema = require "lutra.formats.ascend-db.schema"

local reading = {}

---@param db lutra.Sqlite
---@return boolean # whether any two of Ascend's main tables are there
function reading.is_profile(db)
  local count = 0
  for _, name in ipairs { "STRING_IDS", "TASK", "COMPUTE_TASK_INFO", "CANN_API", "PYTORCH_API" } do
    if db:columns(name) then
      count = count + 1
    end
  end
  return count >= 2
end

---@type fun(trace: lutra.Trace): lutra.Sqlite
reading.database = lutra.cached(function(trace)
  return lutra.sqlite(trace.source, trace)
end)

---@type fun(trace: lutra.Trace): table<string, true>
local reported = lutra.cached(function()
  return {}
end)

---@param trace lutra.Trace
---@param what "table"|"column"
---@param name string
function reading.report_lack(trace, what, name)
  if not reported(trace)[name] then
    reported(trace)[name] = true
    local message = ("%ss that the database should have and lacks"):format(what)
    trace:report { kind = "lacking_" .. what, message = message, count = 1, example = name }
  end
end

---@param trace lutra.Trace
---@param scan lutra.AscendScan
---@param outcome lutra.SqliteOutcome
---@return boolean # whether the table should be there and is not
local function report_missing(trace, scan, outcome)
  if outcome.is_missing then
    for _, other in ipairs(scan.with or {}) do
      if reading.database(trace):columns(other) then
        reading.report_lack(trace, "table", scan.from)
        return true
      end
    end
    return false
  end
  local is_missed = {}
  for _, name in ipairs(outcome.lacking) do
    is_missed[name] = true
  end
  for _, name in ipairs(scan.late or {}) do
    is_missed[name] = nil
  end
  for _, column in ipairs(scan.columns) do
    local name = column[1] or column
    if is_missed[name] and not column.required then
      reading.report_lack(trace, "column", ("%s of %s"):format(column.key or name, scan.from))
    end
  end
  return false
end

-- In nanoseconds. The sum of any two times below this fits in 64 bits.
local LATEST = 1 << 62

---@param trace lutra.Trace
---@param name string # of the table
---@param rows lutra.Table # with `ts`, and perhaps `stop`
---@return lutra.Table # without those that have no place in time
local function with_sound_times(trace, name, rows)
  local condition = "ts > 0 and ts < $latest"
  if rows:has "stop" then
    condition = condition .. " and not (stop < ts or stop >= $latest)"
  end
  local sound = rows:where(condition, { latest = LATEST })
  trace:report {
    kind = "timeless_events",
    message = ("rows of %s left out, because their times are impossible"):format(name),
    count = #rows - #sound,
  }
  return sound
end

---@type table<string, fun(trace: lutra.Trace): { rows: lutra.Table, is_whole: boolean }>
local scans = {}
for name, scan in pairs(schema) do
  scans[name] = lutra.cached(function(trace)
    local all, outcome = reading.database(trace):table(scan.from, scan.columns)
    local rows, is_missed = all, report_missing(trace, scan, outcome)
    if scan.columns[1].required and rows:has "ts" then
      rows = with_sound_times(trace, scan.from, rows)
    end
    return { rows = rows, is_whole = not (is_missed or outcome.is_partial) and #rows == #all }
  end)
end

---@param trace lutra.Trace
---@param name string # in the schema
---@return lutra.Table
function reading.rows(trace, name)
  return scans[name](trace).rows
end

---@param trace lutra.Trace
---@param ... string # names in the schema
---@return boolean # whether none of their rows are lost
function reading.is_whole(trace, ...)
  for _, name in ipairs { ... } do
    if not scans[name](trace).is_whole then
      return false
    end
  end
  return true
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@param column string # of ids
---@param list? string # the table of their texts, in the schema; "strings" unless given
---@return lutra.Table # in which the column has the texts
function reading.with_texts(trace, rows, column, list)
  local texts = reading.rows(trace, list or "strings"):distinct "id"
  return rows:beside(rows:select({ id = column }):join(texts, "id"):select { [column] = "value" })
end

---@param trace lutra.Trace
---@param rows lutra.Table # with a `name` that is an id
---@return lutra.Table # in which it is text, even where damage has taken that
function reading.named(trace, rows)
  local named = reading.with_texts(trace, rows, "name")
  if named:value "count(name)" < #named then
    return named:with "name = name or '(no name)'"
  end
  return named
end

return reading
