-- Each member of a counter event's `args` is a series of its process.
local exported = require "lutra.formats.chrome.exported"
local lutra = require "lutra"
local names = require "lutra.formats.chrome.names"

local SERIES =
  lutra.json { keys = "series", { "whole", "int", key = "" }, { "value", "float", key = "" } }

---@param trace lutra.Trace
---@return lutra.Table # ts, name, value, process, process_name
return function(trace)
  local all = trace._events:where("phase == 'C'"):explode("args", SERIES)
  trace:report {
    kind = "wordy_counters",
    severity = "info",
    message = "values of counters left out because they are not numbers",
    rows = all:where "not (value and series)",
  }
  local rows = all:where "value and series"
  if rows:value "count(not whole)" == 0 then
    rows = rows:with "value = whole"
  end
  if not exported.is(trace) then
    rows = rows:with "name = (name .. ' ' or '') .. series"
  end
  rows = exported.with_own_ids(trace, names.added_to(trace, rows))
  return rows:select("ts", "name", "value", "process", "process_name"):by_time()
end
