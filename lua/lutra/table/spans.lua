-- Spans of time: making them from opening and closing rows, and sharing out their overlap.

---@class lutra.Table
local Table = require "lutra.table.class"

---Sorted by `ts`, with `own`, the time that each span adds to those of its key that began before it,
---and `idle`, the gap before it. So `own` adds up to the time that they cover.
---@param keys? lutra.Definitions
---@return lutra.Table
function Table:own_time(keys)
  return self
    :sort("ts")
    :over(keys, {
      "_reached = prev(max(ts + dur))",
      "own = max(ts + dur - max(ts, _reached or ts), 0)",
      "idle = max(ts - _reached, 0)",
    })
    :drop "_reached"
end

local SCAFFOLDING = { "_mate", "_parent", "_row", "_opens", "_dur" }

---@param timed lutra.Table # ts, dur, _row, _parent
---@param is_ordered boolean # by time, so that the spans in another lie within it, one after the other
---@return lutra.Table # `self`, for each
local function self_times(timed, is_ordered)
  if is_ordered then
    local children = timed:where("_parent"):group("_row = _parent", "inside = sum(dur)")
    return timed:join(children, "_row"):select "self = dur - (inside or 0)"
  end
  local uncovered = timed:drop("_parent"):subtract(timed, "_row = _parent")
  return timed
    :join(uncovered:group("_row", "own = sum(dur)"), "_row")
    :select "self = own or zero(dur)"
end

---Pairs rows as `pair` does, and gives the opening row of each pair with `dur`, `self` and `depth`.
---The second result holds the loose ends, with a `kind`: "unfinished" for an opening that never
---closes, and "untimed" for a closing with no opening, or a pair that lacks a time or ends before
---it starts.
---@param options lutra.Pairing
---@param parameters? lutra.Parameters
---@return lutra.Table slices
---@return lutra.Table marks
function Table:spans(options, parameters)
  local paired = self:pair(options, parameters):select("_mate = mate", "_parent = parent", "depth")
  local rows = self:beside(paired):with({ _opens = options.open }, parameters):with {
    "_row = row()",
    "_dur = if _opens and ts[_mate] >= ts then ts[_mate] - ts end",
  }
  local timed = rows:where("_dur"):with "dur = _dur"
  local is_ordered = self:value "count(ts >= ts[max(row() - 1, 1)])" == #self
  local slices =
    timed:beside(self_times(timed:select("ts", "dur", "_row", "_parent"):drop "raw", is_ordered))
  local marks = rows
    :where "not _dur and (_opens or not _mate)"
    :where(("_opens or (%s)"):format(options.close), parameters)
    :with { kind = "if _opens and not _mate then 'unfinished' else 'untimed' end" }
  return slices:drop(table.unpack(SCAFFOLDING)), marks:drop(table.unpack(SCAFFOLDING))
end
