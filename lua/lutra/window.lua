-- The part of a trace that --from and --to ask for, and cutting tables to it.
local cells = require "lutra.write.cells"
local errors = require "lutra.errors"
local units = require "lutra.units"

---Half open. An end that was not asked for is absent.
---@alias lutra.Window { from?: integer, to?: integer }

local window = {}

---@type table<lutra.Trace, true>
local warned = setmetatable({}, { __mode = "k" })

---@param trace lutra.Trace
---@param span lutra.Table
---@param given? string|integer # as typed, or else a time on the trace's clock
---@param name string
---@return integer?
local function instant(trace, span, given, name)
  if type(given) ~= "string" then
    return given
  end
  local sign, amount = given:match "^(%+?)(.*)"
  local in_ticks, is_bare = span:unit "first" == "ticks", amount:find "^[%d.]+$"
  if in_ticks and not amount:find "^%d+$" then
    errors.fail(
      ("%s counts ticks of unknown length, so give %s as a whole number"):format(trace.name, name),
      2
    )
  end
  local value = units.duration(amount .. (in_ticks and "ns" or is_bare and "s" or ""))
  local origin = sign == "+" and span:get "first" or 0
  if not value or origin + value < origin then
    errors.fail(
      ("%s must be a time on the trace's clock, such as 7200.5s, or +1.5s from its start, not '%s'"):format(
        name,
        given
      ),
      2
    )
  end
  return origin + value
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Window
function window.of(trace, options)
  if options.from == nil and options.to == nil then
    return {}
  end
  local span = trace:span()
  local from, to =
    instant(trace, span, options.from, "--from"), instant(trace, span, options.to, "--to")
  local first, last = span:get "first", span:get "last"
  if from and to and from > to then
    errors.fail("--from is after --to", 2)
  elseif first and ((from or first) > last or (to or last) < first) and not warned[trace] then
    warned[trace] = true
    trace:report {
      kind = "outside_window",
      message = ("the window is outside the trace, which runs from %s to %s"):format(
        cells.show(first, span:unit "first"),
        cells.show(last, span:unit "last")
      ),
    }
  end
  return { from = from, to = to }
end

---The time that each cut slice's children cover within the window. They are the slices one level
---deeper on its track that start inside it.
---@param slices lutra.Table # all of them, with `_row`
---@param ends table
---@return lutra.Table # `_row` and `_covered`
local function covered(slices, ends)
  local rows = slices:over({ "process", "track" }, { "_line = first(_row)", "_stop = ts + dur" })
  local cut = rows
    :where("self < dur and (ts < $from or _stop > $to) and ts < $to and _stop > $from", ends)
    :select("_row", "_line", "depth = depth + 1", "low = ts", "high = _stop")
  return cut
    :join(rows:select("_line", "depth", "ts", "_stop"), { "_line", "depth" })
    :where("ts >= low and ts < high")
    :with({ "ts = max(ts, $from)", "dur = min(min(_stop, high), $to) - ts" }, ends)
    :own_time("_row")
    :group("_row", { _covered = "sum(own)" })
end

---@param rows lutra.Table
---@param bounds lutra.Window
---@param condition? string
---@return lutra.Table
function window.narrow(rows, bounds, condition)
  local ends = { from = bounds.from or math.mininteger, to = bounds.to or math.maxinteger }
  if not (bounds.from or bounds.to) or not rows:has "ts" then
    return condition and rows:where(condition) or rows
  elseif not rows:has "dur" then
    return rows:where(condition or "true"):where("ts >= $from and ts < $to", ends)
  end
  local is_nested = rows:has "self" and rows:has "depth" and rows:has "process" and rows:has "track"
  if is_nested then
    rows = rows:with "_row = row()"
    rows = rows:join(covered(rows, ends), "_row")
  end
  rows = rows
    :where(condition or "true")
    :where("ts < $to and (ts >= $from or ts + dur > $from)", ends)
    :with({ "_stop = ts + dur", "ts = max(ts, $from)", "dur = min(_stop, $to) - ts" }, ends)
  if rows:has "own" then
    rows = rows:with "own = max(ts + dur - max(_stop - own, ts), 0)"
  end
  if is_nested then
    rows = rows:with("self = min(self, dur - (_covered or 0))"):drop("_row", "_covered")
  end
  return rows:drop "_stop"
end

return window
