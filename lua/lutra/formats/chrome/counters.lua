-- Each member of a counter event's `args` is a series of its process.
local counters = require "lutra.models.common.counters"
local exported = require "lutra.formats.chrome.exported"
local lutra = require "lutra"
local names = require "lutra.formats.chrome.names"

local SERIES =
  lutra.json { keys = "series", { "whole", "int", key = "" }, { "fraction", "float", key = "" } }

local ID = lutra.json { "id" }

---Counters of one name may be told apart by an id.
---@param events lutra.Table
---@return lutra.Table # in which that follows the name, if there are several
local function with_ids(events)
  local rows = events:match("raw", ID)
  if rows:value "count(id)" == 0 then
    return events
  end
  return rows
    :over({ "process", "name" }, "ids = count_distinct(id)")
    :with "name = if ids > 1 and name and id then name .. ' ' .. id else name end"
end

---@param trace lutra.Trace
---@return lutra.Table # ts, name, value, process, process_name
return function(trace)
  local all = with_ids(exported.events(trace):where "phase == 'C'"):explode("args", SERIES)
  trace:report {
    kind = "wordy_counters",
    severity = "info",
    message = "values of counters left out because they are not numbers",
    rows = all:where "not (fraction and series)",
  }
  local rows = counters.with_values(trace, all:where "fraction and series")
  if not exported.is(trace) then
    rows = rows:with "name = if name then name .. ' ' .. series else series end"
  end
  rows = exported.with_own_ids(trace, names.added_to(trace, rows))
  return rows:select("ts", "name", "value", "process", "process_name"):by_time()
end
