-- How spans lie over one another, in steps that several models and layouts share.
local overlaps = {}

---@param rows lutra.Table
---@param other lutra.Table
---@param key string
---@return lutra.Table # the rows in pieces, each with the columns of the span of `other` that covers it, or nulls
function overlaps.cut_by(rows, other, key)
  return rows:intersect(other, key):concat(rows:subtract(other, key))
end

---@param slices lutra.Table
---@param whole table # one slice, as a record
---@return lutra.Table # those on its track that lie within its time, itself among them
function overlaps.inside(slices, whole)
  local place = { process = tostring(whole.process or ""), track = tostring(whole.track or "") }
  return slices
    :where("ts >= $ts and ts + dur <= $ts + $dur", whole)
    :where("(process .. '' or '') == $process and (track .. '' or '') == $track", place)
end

return overlaps
