-- What commands need of a window of time, beyond `trace:narrow`.
local windows = {}

---@param trace lutra.Trace
---@param rows lutra.Table # with `ts`
---@param options table # with any of `from` and `to`
---@return lutra.Table # those that start in the window, whole
function windows.starting_in(trace, rows, options)
  local starts = rows:ensure("dur"):with("_dur = dur"):drop "dur"
  return trace:narrow(starts, trace:window(options)):with("dur = _dur"):drop "_dur"
end

---@param trace lutra.Trace
---@param rows lutra.Table # spans
---@param options table # with any of `from`, `to` and `where`
---@return lutra.Table # those that reach into the window, whole
function windows.overlapping(trace, rows, options)
  local window = trace:window(options)
  rows = trace:narrow(rows, { where = options.where })
  if not (window.from or window.to) then
    return rows
  end
  local ends = { from = window.from or math.mininteger, to = window.to or math.maxinteger }
  return rows:where("ts < $to and (ts >= $from or ts + dur > $from)", ends)
end

---@param trace lutra.Trace
---@return lutra.Table # its ts and dur, in one row
function windows.whole(trace)
  return trace:span():select("ts = first", "dur = last - first")
end

---@param trace lutra.Trace # that has times
---@param options table
---@return integer from # of the part of the window that lies in the trace
---@return integer length # negative if none does
function windows.within_trace(trace, options)
  local span, window = trace:span():record(), trace:window(options)
  local from = math.max(window.from or span.first, span.first)
  return from, math.min(window.to or span.last, span.last) - from
end

---@param trace lutra.Trace
---@param from integer
---@param to integer
---@return lutra.Table # ts and dur, in one row
function windows.between(trace, from, to)
  -- Both are worked out from the trace's start, so that they get its clock's units.
  local columns = { "ts = first - number(first) + $from", "dur = first - first + $length" }
  return trace:span():select(columns, { from = from, length = math.max(to - from, 0) })
end

return windows
