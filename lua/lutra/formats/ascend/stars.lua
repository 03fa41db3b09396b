-- The records of stars_soc.
local reading = require "lutra.formats.ascend.reading"

-- Two bits of the stream's field say that it holds part of the task's number.
local UNPACKED_IDS = {
  "field = stream",
  "widens_task = field & 0x1000 > 0",
  "is_swapped = not widens_task and field & 0x2000 > 0",
  "stream = (is_swapped and task or field) & 0x7ff",
  "widened = widens_task and (task & 0x1fff | field & 0xe000)",
  "swapped = is_swapped and (field & 0x0fff | task & 0xf000)",
  "task = widened or swapped or task",
}

---@param trace lutra.Trace
---@return lutra.Table
return function(trace)
  local rows = reading.records(trace, "stars")
  trace:report {
    kind = "unread_records",
    message = "records of stars_soc that are no task's start or end, and are left out of the runs",
    rows = reading.unknown(rows, "stars"),
    example = false,
  }
  local ids = rows:select("stream", "task"):with(UNPACKED_IDS)
  return rows:beside(ids:select("stream", "task"))
end
