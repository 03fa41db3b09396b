-- The tables of an Ascend device's records, and what is wrong with them.
local reading = require "lutra.formats.ascend.reading"

local records = {}

---`cnt` rises by one with each record, modulo 16, so a jump shows at least that many lost.
---@param trace lutra.Trace
---@param rows lutra.Table
local function report_losses(trace, rows)
  local jumps = rows:over("device", { lost = "(cnt - prev(cnt) - 1) & 15" }):where "lost > 0"
  trace:report {
    kind = "lost_records",
    message = "records that the device lost, at least",
    rows = jumps,
    count = jumps:value "sum(lost) or 0",
    example = false,
  }
end

---@param trace lutra.Trace
---@param rows lutra.Table
local function report_unknown(trace, rows)
  trace:report {
    kind = "unknown_records",
    message = "records of an unknown type",
    rows = rows,
    example = false,
  }
end

-- A block's flag says which of its fields hold a value.
local BY_FLAG = {
  "status = if flag == 1 then status end",
  "cycles = if flag == 0 then cycles end",
  "overflowed = if flag == 1 then overflowed end",
}

---@param trace lutra.Trace
---@return lutra.Table
function records.hwts(trace)
  local rows = reading.records(trace, "hwts")
  report_losses(trace, rows)
  local unknown = reading.unknown(rows, "hwts")
  report_unknown(trace, unknown)
  local is_block = "type == 3 or type == 4"
  local untimed = unknown:group("type"):values "type"
  table.insert(untimed, 4) -- a block's counters
  return rows
    :with({ syscnt = "if not (type in $untimed) then syscnt end" }, { untimed = untimed })
    :beside(rows:where(is_block):select(BY_FLAG), is_block)
end

---@param trace lutra.Trace
---@return lutra.Table
function records.aicore(trace)
  local rows = reading.records(trace, "aicore")
  report_losses(trace, rows)
  return rows
end

---@param trace lutra.Trace
---@return lutra.Table
function records.ts_track(trace)
  local rows = reading.records(trace, "ts_track")
  report_unknown(trace, reading.unknown(rows, "ts_track"))
  return rows
end

---@param trace lutra.Trace
---@return lutra.Table
function records.runtime(trace)
  return reading.records(trace, "runtime")
end

---A training record has no magic. After a missing slice, records start at the shift that gives the
---most small tags.
---@param part lutra.AscendPart
---@param record lutra.Record
---@return integer
local function training_shift(part, record)
  if part.whole then
    return 0
  end
  local best, most = 0, 0
  for shift = 0, 19 do
    local small =
      part.source:sub(shift + 1, shift + 2000):match(record):value "count(tag > 0 and tag < 256)"
    if small > most then
      best, most = shift, small
    end
  end
  return best
end

---@param trace lutra.Trace
---@return lutra.Table
function records.training(trace)
  return reading.records(trace, "training", function(part, record)
    local shift = training_shift(part, record)
    local _, head = part.source:sub(1, shift):match(record)
    trace:report {
      kind = reading.CUT_HEAD.kind,
      message = reading.CUT_HEAD.message,
      rows = head.skipped,
      count = shift,
      example = false,
    }
    return part.source:sub(shift + 1)
  end)
end

local HWTS_BYTES = 64

-- `cnt` cannot show a loss of 16 records, as of a zeroed page or a missing file, but the records' positions do.
local FOLLOWS_LOSS =
  "(cnt - prev(cnt)) & 15 > 1 or cnt == prev(cnt) or (prev(place) and place - prev(place) ~= $size)"

---@param hwts lutra.Table
---@return lutra.Table # with `losses`: at how many places its device's records have been missing so far
function records.with_losses(hwts)
  local marked = hwts
    :select("device", "cnt", "place = position(raw)")
    :over("device", { follows_loss = FOLLOWS_LOSS }, { size = HWTS_BYTES })
  if marked:value "count(follows_loss)" == 0 then
    return hwts:with "losses = 0"
  end
  return hwts:beside(marked:over("device", "losses = count(follows_loss)"):select "losses")
end

return records
