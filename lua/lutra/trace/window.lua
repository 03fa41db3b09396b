-- The part of a trace that --from and --to ask for, and cutting tables to it.
local cells = require "lutra.write.cells"
local errors = require "lutra.base.errors"
local options_of = require "lutra.base.options"
local rules = require "lutra.read.rule"
local units = require "lutra.base.units"

---Half open. An end that was not asked for is absent.
---@class lutra.Window: lutra.Options
---@field from? integer
---@field to? integer

local window = {}

local CLIPPED = { "_stop = ts + dur", "ts = max(ts, $from)", "dur = min(_stop, $to) - ts" }
-- A span's own time lies at its end.
local OWN_CLIPPED = "own = max(ts + dur - max(_stop - own, ts), 0)"

local MOST_BUCKETS = 1000000

---@param text string
---@return integer? # nanoseconds since 1970
local function date_of(text)
  local found = rules.new("{ts:iso8601}"):parse(text)
  return found and found.ts
end

---@param trace lutra.Trace
---@param text string # a number of ticks, or a time with its unit
---@param name string # of the option
---@return integer?
local function length_of(trace, text, name)
  if trace:span():unit "first" ~= "ticks" then
    return units.duration(text)
  elseif not text:find "^%d+$" then
    local problem = "%s counts ticks of unknown length, so give %s as a whole number"
    errors.fail(problem:format(trace.name, name), 2)
  end
  return units.duration(text .. "ns")
end

local PASTED_DIGITS = 10

---A bare number is seconds. But a long one is nanoseconds, as CSV has them, if only those lie in the trace.
---@param trace lutra.Trace
---@param text string
---@return integer?
local function bare_time(trace, text)
  local span, seconds = trace:span():record(), units.duration(text .. "s")
  local nanoseconds = #text >= PASTED_DIGITS and text:find "^%d+$" and units.duration(text .. "ns")
  local function is_inside(time)
    return time and span.first and time >= span.first and time <= span.last
  end
  if nanoseconds and not seconds then
    return nanoseconds
  elseif nanoseconds and is_inside(nanoseconds) and not is_inside(seconds) then
    return nanoseconds
  end
  return seconds
end

---@param trace lutra.Trace
---@param given string
---@param name string
---@return integer?
local function time_of(trace, given, name)
  local date = given:find "^%d+[-T]" and date_of(given)
  if date then
    local clock_start = trace._format.clock_start
    local start = clock_start and clock_start(trace)
    return date - (start or 0)
  end
  local span, sign, amount = trace:span(), given:match "^(%+?)(.*)"
  local value
  if span:unit "first" == "ticks" or not amount:find "^[%d.]+$" then
    value = length_of(trace, amount, name)
  elseif sign == "+" then
    value = units.duration(amount .. "s") or bare_time(trace, amount)
  else
    value = bare_time(trace, amount)
  end
  local origin = 0
  if sign == "+" then
    origin = span:get "first" or 0
  end
  if value and origin + value >= origin then -- otherwise it has overflowed
    return origin + value
  end
end

---@param trace lutra.Trace
---@param given? string|integer # as typed, or else a time on the trace's clock. --for gives "TIME + LENGTH"
---@param name string
---@return integer?
function window.instant(trace, given, name)
  if math.type(given) == "float" then
    local problem =
      "a time must be whole nanoseconds, or a text such as '7200.5s', not the number %s"
    return math.tointeger(given) or errors.misuse(problem, given)
  elseif type(given) ~= "string" then
    return given
  end
  local start, sign, length = options_of.split_moved(given)
  if not start then
    local problem =
      "%s must be a time on the trace's clock, such as 7200.5s, a date, or +1.5s from its start, not '%s'"
    return time_of(trace, given, name) or errors.fail(problem:format(name, given), 2)
  end
  local time = assert(window.instant(trace, start, name))
  local amount = length_of(trace, length, "--for")
    or errors.fail(("--for must be a time with its unit, such as 27ms, not '%s'"):format(length), 2)
  if sign == "-" then
    return time - amount
  end
  return time + math.min(amount, math.maxinteger - math.max(time, 0))
end

---@param trace lutra.Trace
---@param options lutra.Selection
---@return lutra.Window
function window.of(trace, options)
  -- A command line's --for is already resolved, so one that is left in the trace's options is the command's own.
  if options["for"] and not trace.options["for"] then
    options = { from = options.from, to = options.to, ["for"] = options["for"] }
    options_of.close_window(options)
  end
  if options.from == nil and options.to == nil then
    return {}
  end
  local span = trace:span()
  local from, to =
    window.instant(trace, options.from, "--from"), window.instant(trace, options.to, "--to")
  local first, last = span:get "first", span:get "last"
  if from and to and from > to then
    errors.fail("--from is after --to", 2)
  elseif
    first
    and ((from or first) > last or (to or last) < first)
    and not trace:has_problem "outside_window"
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

---@param rows lutra.Table
---@return boolean
local function is_nested(rows)
  return rows:has "self" and rows:has "depth" and rows:has "process" and rows:has "track"
end

---A slice's parent is the latest on its track that is one level less deep.
---@param slices lutra.Table # all of them, with `_row`
---@return lutra.Table # the ts and dur of each, with the `_row` of its parent
local function children_of(slices)
  local rows = slices:over({ "process", "track" }, { _track = "first(_row)" })
  return rows
    :select("ts", "dur", "_track", "depth = depth - 1")
    :asof(rows:select("ts", "_track", "depth", "_row"), { "_track", "depth" })
end

---The self time, within the window, of each slice that the window cuts.
---@param slices lutra.Table # all of them, with `_row`
---@param ends { from: integer, to: integer }
---@return lutra.Table # `_row` and `_self`
local function self_within(slices, ends)
  local is_cut = "(ts < $from or ts + dur > $to) and ts < $to and ts + dur > $from"
  local cut =
    slices:where("self < dur and " .. is_cut, ends):with(CLIPPED, ends):select("_row", "ts", "dur")
  local uncovered = cut:subtract(children_of(slices), "_row"):group("_row", "_self = sum(dur)")
  return cut:join(uncovered, "_row"):select("_row", "_self = _self or 0")
end

local STARTS_INSIDE = "ts >= $from and ts < $to"
local OVERLAPS = "ts < $to and (ts >= $from or ts + dur > $from)"

---@param bounds lutra.Window
---@return { from: integer, to: integer }
local function ends_of(bounds)
  return { from = bounds.from or math.mininteger, to = bounds.to or math.maxinteger }
end

---@param rows lutra.Table
---@param bounds lutra.Window
---@param condition? string
---@param is_inside string # the condition on their times
---@return lutra.Table
local function chosen(rows, bounds, condition, is_inside)
  if condition then
    rows = rows:where(condition)
  end
  if (bounds.from or bounds.to) and rows:has "ts" then
    return rows:where(is_inside, ends_of(bounds))
  end
  return rows
end

---@param rows lutra.Table
---@param bounds lutra.Window
---@param condition? string
---@return lutra.Table
function window.narrow(rows, bounds, condition)
  if not ((bounds.from or bounds.to) and rows:has "ts" and rows:has "dur") then
    return chosen(rows, bounds, condition, STARTS_INSIDE)
  end
  local ends = ends_of(bounds)
  local has_self = is_nested(rows)
  if has_self then
    rows = rows:with "_row = row()"
    rows = rows:join(self_within(rows, ends), "_row")
  end
  rows = chosen(rows, bounds, condition, OVERLAPS):with(CLIPPED, ends)
  if rows:has "own" then
    rows = rows:with(OWN_CLIPPED)
  end
  if has_self then
    rows = rows:with("self = min(self, _self or dur)"):drop("_row", "_self")
  end
  return rows:drop "_stop"
end

---@param rows lutra.Table
---@param bounds lutra.Window
---@param condition? string
---@return lutra.Table
function window.overlapping(rows, bounds, condition)
  if rows:has "dur" then
    return chosen(rows, bounds, condition, OVERLAPS)
  end
  return chosen(rows, bounds, condition, STARTS_INSIDE)
end

---@param rows lutra.Table
---@param bounds lutra.Window
---@param condition? string
---@return lutra.Table
function window.starting_in(rows, bounds, condition)
  return chosen(rows, bounds, condition, STARTS_INSIDE)
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@param given string|integer # as typed, or else in the unit of the trace's clock
---@return integer
local function width_of(trace, rows, given)
  local in_ticks = rows:unit "ts" == "ticks"
  local width = given ---@type any
  if type(given) == "string" and in_ticks then
    width = units.duration(given .. "ns")
  elseif type(given) == "string" then
    width = units.duration(given)
  end
  if not width and in_ticks then
    errors.fail(
      trace.name .. " counts ticks of unknown length, so give --every as a whole number",
      2
    )
  elseif math.type(width) ~= "integer" then
    errors.fail(("--every must be a time with its unit, such as 10ms, not '%s'"):format(given), 2)
  elseif width <= 0 or (rows:value "max(ts + dur) - min(ts)" or 0) // width > MOST_BUCKETS then
    local problem = "--every is too short: it would cut %s into more than a million buckets"
    errors.fail(problem:format(trace.name), 2)
  end
  return width
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@param given? string|integer
---@return lutra.Table
function window.in_buckets(trace, rows, given)
  if not given then
    return rows:ensure "bucket"
  end
  errors.expect(given, "string|number", "the width")
  local width = width_of(trace, rows, given)
  local whole = rows:with { "_row = row()", "_stop = ts + dur", "_dur = dur" }
  local bucketed = whole:buckets(width)
  if rows:has "self" then
    bucketed = bucketed
      :beside(whole:select("_whole_self = self"):pick(bucketed, "_row"))
      :with("self = _whole_self")
      :drop "_whole_self"
  end
  if rows:has "own" then
    bucketed = bucketed:with(OWN_CLIPPED)
  end
  if is_nested(rows) then
    local cut = bucketed:where("dur < _dur"):select("ts", "dur", "_row", "bucket")
    local uncovered =
      cut:subtract(children_of(whole), "_row"):group({ "_row", "bucket" }, "_self = sum(dur)")
    bucketed = bucketed
      :join(uncovered, { "_row", "bucket" })
      :with("self = if dur < _dur then min(self, _self or 0) else self end")
      :drop "_self"
  end
  return bucketed:drop("_row", "_stop", "_dur")
end

return window
