-- How spans lie over one another, in steps that several models and layouts share.
local overlaps = {}

---@param rows lutra.Table
---@param other lutra.Table
---@param key string
---@return lutra.Table # the rows in pieces, each with the columns of the span of `other` that covers it, or nulls
function overlaps.cut_by(rows, other, key)
  return rows:intersect(other, key):concat(rows:subtract(other, key))
end

---@param spans lutra.Table
---@param key string
---@return lutra.Table # the key, and the `ts` and `dur` from each range that its spans cover to the next
function overlaps.pauses(spans, key)
  return spans
    :union(key)
    :over(key, "resumed = next(ts)")
    :select("ts = ts + dur", "dur = resumed - ts", key)
end

---Of spans that overlap without nesting, the later one counts.
---@param spans lutra.Table # ts, dur, the key, and any more
---@param key string
---@return lutra.Table # their pieces in which no other of that key is inside them; no two overlap
function overlaps.innermost(spans, key)
  local nested = spans:nest(key):with "span = row()"
  return nested
    :subtract(nested:select("ts", "dur", "span = parent"), "span")
    :sort("ts")
    :over(key, "dur = min(dur, next(ts) - ts or dur)")
    :drop("span", "parent", "depth", "self")
end

---@param spans lutra.Table
---@param others lutra.Table # ts, dur
---@return lutra.Table # the spans that overlap any of the others, whole
function overlaps.touching(spans, others)
  local latest =
    spans:select("ts = ts + dur - 1"):asof(others:union():select("ts", "_stop = ts + dur"))
  return spans:beside(latest:select "_stop"):where("_stop > ts"):drop "_stop"
end

---@param slices lutra.Table
---@param whole table # one slice, as a record
---@return lutra.Table # those on its track that lie within its time, itself among them
function overlaps.inside(slices, whole)
  local place = { process = tostring(whole.process or ""), track = tostring(whole.track or "") }
  return slices:where("ts >= $ts and ts + dur <= $ts + $dur", whole):where(
    "(tostring(process) or '') == $process and (tostring(track) or '') == $track",
    place
  )
end

return overlaps
