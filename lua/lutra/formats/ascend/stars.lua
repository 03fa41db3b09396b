-- The records of stars_soc.
local files = require "lutra.formats.ascend.files"
local reading = require "lutra.formats.ascend.reading"
local schema = require "lutra.formats.ascend.schema"

-- Two bits of the stream's field say that it holds part of the task's number.
local UNPACKED_IDS = {
  "field = stream",
  "widens_task = field & 0x1000 > 0",
  "is_swapped = not widens_task and field & 0x2000 > 0",
  "stream = (if is_swapped then task else field end) & 0x7ff",
  "widened = task & 0x1fff | field & 0xe000",
  "swapped = field & 0x0fff | task & 0xf000",
  "task = if widens_task then widened elseif is_swapped then swapped else task end",
}

-- On the newest chips a record is half as long. It names no stream, and the two ids are the halves of the task's.
local SHORT = 32
local SHORT_IDS = { "task = task << 16 | stream", "stream = nil" }

---@param trace lutra.Trace
---@return lutra.RecordSpec? # if the records are short, as their magic numbers show
local function short_layout(trace)
  local spec, part = schema.types.stars, files.open(trace, "stars")[1]
  if not part then
    return nil
  end
  local head, magic = part.source:bytes(1, 4096), assert(spec.magic)[1]
  local next_magic = ("."):rep(SHORT - #magic) .. magic
  local pattern = magic .. next_magic
  if #head > 2 * SHORT then
    pattern = pattern .. next_magic
  end
  if not head:find(pattern) then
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
  local ids = rows:select("stream", "task")
  if short then
    ids = ids:with(SHORT_IDS)
  else
    ids = ids:with(UNPACKED_IDS)
  end
  return rows:beside(ids:select("stream", "task"))
end
