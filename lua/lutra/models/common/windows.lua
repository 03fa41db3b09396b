-- What a window holds, where `trace:narrow` would cut it.
local windows = {}

---@param trace lutra.Trace
---@param rows lutra.Table # with `ts`
---@param options table # with any of `from` and `to`
---@return lutra.Table # those that start in the window, whole
function windows.starting_in(trace, rows, options)
  local starts = rows:ensure("dur"):with("_dur = dur"):drop "dur"
  return trace:narrow(starts, trace:window(options)):with("dur = _dur"):drop "_dur"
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

return windows
