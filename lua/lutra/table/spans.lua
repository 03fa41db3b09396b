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

---Each parent's time that its children cover. Children may overlap, and may stick out of it.
---@param children lutra.Table # with ts, _stop, and the parent's number, start and stop
---@return lutra.Table
local function covered(children)
  return children
    :select("_row = _parent", "ts = max(ts, _parent_start)", "dur = min(_stop, _parent_stop) - ts")
    :own_time("_row")
    :group("_row", { _covered = "sum(own)" })
end

local SCAFFOLDING =
  { "_mate", "_parent", "_row", "_opens", "_stop", "_parent_start", "_parent_stop" }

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
    "_stop = _opens and ts[_mate] >= ts and ts[_mate]",
    "_parent_start = ts[_parent]",
    "_parent_stop = _stop[_parent]",
  }
  local timed = rows:where "_stop"
  local slices = timed
    :join(covered(timed:where "_parent_stop"), "_row")
    :with { "dur = _stop - ts", "self = dur - (_covered or 0)" }
  local marks = rows
    :where "not _stop and (_opens or not _mate)"
    :where(("_opens or (%s)"):format(options.close), parameters)
    :with { kind = "_opens and not _mate and 'unfinished' or 'untimed'" }
  return slices:drop("_covered", table.unpack(SCAFFOLDING)), marks:drop(table.unpack(SCAFFOLDING))
end
