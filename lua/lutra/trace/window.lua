-- The part of a trace that --from and --to ask for, and cutting tables to it.
local cells = require "lutra.write.cells"
local errors = require "lutra.base.errors"
local units = require "lutra.base.units"

---Half open. An end that was not asked for is absent.
---@alias lutra.Window { from?: integer, to?: integer }

local window = {}

local CLIPPED = { "_stop = ts + dur", "ts = max(ts, $from)", "dur = min(_stop, $to) - ts" }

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
  elseif
    first
    and ((from or first) > last or (to or last) < first)
    and not trace._problems:has "outside_window"
  then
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

---The self time, within the window, of each slice that the window cuts. A slice's parent is the latest
---on its track that is one level less deep.
---@param slices lutra.Table # all of them, with `_row`
---@param ends { from: integer, to: integer }
---@return lutra.Table # `_row` and `_self`
local function self_within(slices, ends)
  local rows = slices:over({ "process", "track" }, { _track = "first(_row)" })
  local is_cut = "(ts < $from or ts + dur > $to) and ts < $to and ts + dur > $from"
  local cut =
    rows:where("self < dur and " .. is_cut, ends):with(CLIPPED, ends):select("_row", "ts", "dur")
  local children = rows
    :select("ts", "dur", "_track", "depth = depth - 1")
    :asof(rows:select("ts", "_track", "depth", "_row"), { "_track", "depth" })
  local uncovered = cut:subtract(children, "_row"):group("_row", "_self = sum(dur)")
  return cut:join(uncovered, "_row"):select("_row", "_self = _self or 0")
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
    rows = rows:join(self_within(rows, ends), "_row")
  end
  rows = rows
    :where(condition or "true")
    :where("ts < $to and (ts >= $from or ts + dur > $from)", ends)
    :with(CLIPPED, ends)
  if rows:has "own" then
    rows = rows:with "own = max(ts + dur - max(_stop - own, ts), 0)"
  end
  if is_nested then
    rows = rows:with("self = min(self, _self or dur)"):drop("_row", "_self")
  end
  return rows:drop "_stop"
end

return window
