-- The records of stars_soc.
local files = require "lutra.formats.ascend.files"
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

-- On the newest chips a record is half as long. It names no stream, and the two ids are the halves of the task's.
local SHORT = 32
local SHORT_IDS = { "task = task << 16 | stream", "stream = nil" }

---@param trace lutra.Trace
---@return lutra.RecordSpec? # if the records are short, as their magic numbers show
local function short_layout(trace)
  local spec, part = reading.types.stars, files.open(trace, "stars")[1]
  local head, magic = part and part.source:bytes(1, 4096) or "", assert(spec.magic)[1]
  local between = ("."):rep(SHORT - #magic)
  if not head:find(magic .. between .. magic .. (#head > 2 * SHORT and between .. magic or "")) then
    return nil
  end
  local short = {}
  for key, value in pairs(spec) do
    short[key] = value
  end
  short.size = SHORT
  return short
end

---@param trace lutra.Trace
---@return lutra.Table
return function(trace)
  local short = short_layout(trace)
  local rows = reading.records(trace, "stars", nil, short)
  trace:report {
    kind = "unread_records",
    message = "records of stars_soc that are no task's start or end, and are left out of the runs",
    rows = reading.unknown(rows, "stars"),
    example = false,
  }
  local ids = rows:select("stream", "task"):with(short and SHORT_IDS or UNPACKED_IDS)
  return rows:beside(ids:select("stream", "task"))
end
