-- The place in a trace that someone wants to look at: a window, an instant or a slice.
local lutra = require "lutra"

---@class lutra.PlaceOptions: lutra.Selection
---@field at? string|integer
---@field slice? string # a part of its name
---@field around? integer # how much to export on each side of an instant or a slice

---@class lutra.Place
---@field window lutra.Window # to export
---@field shown lutra.Window # to zoom to
---@field slice? { ts: integer, dur: integer, name: string? }

local AROUND = 100000000
local ZOOM = 10 -- what is shown on each side is this much shorter than the slice, or than `around`

---@param trace lutra.Trace
---@param options lutra.PlaceOptions
---@param at? integer
---@return lutra.Table # the one slice that is meant: the innermost at an instant, or else the longest
local function chosen_slice(trace, options, at)
  local slices = trace:owned_by(trace:overlapping(trace.slices, options), options):where "dur >= 0"
  if options.slice then
    slices = slices:where("contains(tostring(name), $part)", { part = options.slice })
  end
  if at then
    slices = slices:where("ts <= $at and $at <= ts + dur", { at = at }):sort "dur"
  else
    slices = slices:sort "-dur"
  end
  return trace:need(slices:head(1), "such slice", "lutra top lists the names of its slices")
end

---@param trace lutra.Trace
---@param asked lutra.Window
---@param at? integer
local function check_inside(trace, asked, at)
  local span = trace:span()
  local first, last, unit = span:get "first", span:get "last", span:unit "first"
  if not first then
    return
  end
  local from, to = asked.from or first, asked.to or last
  if to < first or from > last then
    lutra.fail("there is nothing to view outside the trace", 2)
  elseif at and (at < first or at > last) then
    local problem = "--at is outside the trace, which runs from %s to %s"
    lutra.fail(problem:format(lutra.show(first, unit), lutra.show(last, unit)), 2)
  elseif at and (at < from or at > to) then
    lutra.fail("--at is outside the window", 2)
  end
end

---@param from integer
---@param to integer
---@param margin integer
---@return lutra.Window
local function widened(from, to, margin)
  return { from = from - margin, to = to + math.min(margin, math.maxinteger - math.max(to, 0)) }
end

---@param trace lutra.Trace
---@param options lutra.PlaceOptions
---@return lutra.Place
return function(trace, options)
  local asked, around = trace:window(options), math.max(options.around or AROUND, 1)
  local at = options.at and trace:instant(options.at, "--at")
  check_inside(trace, asked, at)
  if options.slice or options.where or options.process or options.thread then
    local slice = chosen_slice(trace, options, at):select("ts", "dur", "name"):record()
    local stop = slice.ts + slice.dur
    return {
      window = widened(slice.ts, stop, around),
      shown = widened(slice.ts, stop, slice.dur // ZOOM + 1),
      slice = slice,
    }
  elseif at and (asked.from or asked.to) then
    return { window = asked, shown = widened(at, at, around // ZOOM + 1) }
  elseif at then
    return { window = widened(at, at, around), shown = widened(at, at, around // ZOOM + 1) }
  end
  return { window = asked, shown = {} }
end
