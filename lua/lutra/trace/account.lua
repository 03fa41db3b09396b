-- The account of a trace: its problems, and how its lines were spent. Every line is used, ignored or
-- rejected. A table whose build fails may be built again, so all that a build adds can be taken back.
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local sources = require "lutra.read.source"
local tables = require "lutra.table"

local account = {}

---@alias lutra.Fates { used: integer, ignored: integer, rejected: integer }

---@param trace lutra.Trace
---@param undo? function
local function on_rebuild(trace, undo)
  local steps = trace._undo[trace._current]
  if steps and undo then
    table.insert(steps, undo)
  end
end

---@param trace lutra.Trace
---@param problem lutra.Problem
function account.report(trace, problem)
  local is_muted = trace._format.is_muted
  if is_muted and is_muted[trace._current] then
    return
  end
  on_rebuild(trace, trace._problems:add(problem))
end

---@param trace lutra.Trace
---@param counts lutra.Fates|lutra.Tally
local function add_lines(trace, counts)
  local added = { used = counts.used, ignored = counts.ignored, rejected = counts.rejected }
  local function add(sign)
    for fate, count in pairs(added) do
      trace._lines[fate] = trace._lines[fate] + sign * count
    end
  end
  add(1)
  on_rebuild(trace, function()
    add(-1)
  end)
end

local NO_LINE_FITS = "%s:%d: no line is %s data; %s, or choose another --input-format"

---For a trace of which no line is used.
---@param trace lutra.Trace
---@param first_rejected? lutra.Table
---@param cause? string # why that was
local function refuse_or_warn(trace, first_rejected, cause)
  if first_rejected then
    local place = first_rejected:select("file = file(raw)", "line = line(raw)"):record()
    local advice = "lutra explain says why"
    if cause then
      advice = ("the first is left out because %s. Correct that"):format(cause)
    end
    errors.fail(NO_LINE_FITS:format(place.file, place.line, trace.format, advice))
  end
  account.report(trace, { kind = "empty", message = "the trace holds 0 events" })
end

---@param trace lutra.Trace
---@param tally lutra.Tally
local function report_damage(trace, tally)
  local cut, parts, cause = tally.cut or tables.NOTHING, "lines", ""
  if tally.is_array then
    parts = "elements"
  end
  if tally._cause then
    cause = (" (the first because %s)"):format(tally._cause)
  end
  account.report(trace, {
    kind = "unreadable",
    message = "unreadable " .. parts .. cause,
    count = tally.rejected - #cut - (tally.explained or 0),
    rows = tally.first_rejected,
  })
  account.report(trace, {
    kind = "cut_line",
    message = ("last %s left out because they are cut, as when the application is killed"):format(
      parts
    ),
    rows = cut,
  })
  account.report(trace, {
    kind = "broken_json",
    message = "stretches outside the array that are not valid JSON, and are not read",
    rows = tally._broken or tables.NOTHING,
  })
  account.report(trace, {
    kind = "cut_json",
    message = "files that end before their JSON does, as when the application is killed",
    rows = tally.unclosed or tables.NOTHING,
  })
end

---@param trace lutra.Trace
---@param tally lutra.Tally
---@param ends_whole? boolean # a last line with no line ending is known not to be cut
function account.count(trace, tally, ends_whole)
  if tally.skipped then
    return account.report(trace, {
      kind = "skipped_bytes",
      message = "bytes skipped that hold no whole record",
      rows = tally.skipped,
      count = tally.skipped:value "sum(bytes) or 0",
      example = false,
    })
  end
  if tally._rule then
    table.insert(trace._rejecting, tally)
  end
  if tally.used == 0 and tally.first_rejected then
    refuse_or_warn(trace, tally.first_rejected, tally._cause)
  end
  add_lines(trace, tally)
  trace._problems.by_offset = trace._problems.by_offset or tally.is_array
  report_damage(trace, tally)
  if tally.unterminated and not ends_whole then
    account.report(trace, {
      kind = "unterminated",
      message = "last lines that have no line ending, and may be cut short",
      rows = tally.unterminated,
    })
  end
  if tally.used == 0 then
    refuse_or_warn(trace)
  end
end

---Counts lines that a scan has used as spent otherwise. Records are not counted as lines.
---@param trace lutra.Trace
---@param count integer
---@param fate "ignored"|"rejected"
function account.move(trace, count, fate)
  local moved = math.min(count, trace._lines.used)
  add_lines(trace, lists.copy({ used = -moved, ignored = 0, rejected = 0 }, { [fate] = moved }))
  if moved > 0 and trace._lines.used == 0 then
    refuse_or_warn(trace, trace._rejecting[1] and trace._rejecting[1].first_rejected)
  end
end

---Counts the scans of a source. One that is made twice, for two tables, counts once.
---@param trace lutra.Trace
---@param source lutra.Source
function account.watch(trace, source)
  local counted = {}
  sources.observe(source, function(rule, tally, scanned)
    counted[scanned] = counted[scanned] or {}
    if not counted[scanned][rule] then
      account.count(trace, tally)
      counted[scanned][rule] = true
      on_rebuild(trace, function()
        counted[scanned][rule] = nil
      end)
    end
  end)
end

return account
