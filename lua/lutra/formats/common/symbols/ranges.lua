-- Finds the range that holds an address, with the operations on spans of time.
local ranges = {}

-- A time is signed, and an address is not. So an address's top two bits become a key, and the rest a time.
local LIMITS = { most = (1 << 62) - 1 }
local AS_TIME = { "key", "quarter = min(address >> 62, 3)", "ts = min(address & $most, $most)" }

---@param places lutra.Table # key, address
---@param list lutra.Table # key, address, size
---@return lutra.Table # for each place: the row of the innermost range that holds it, or nulls
function ranges.holding(places, list)
  local spans = list:with(AS_TIME, LIMITS):select(
    { "key", "quarter", "ts", "dur = min(size, $most)", "found = row()" },
    LIMITS
  )
  return list:pick(places:select(AS_TIME, LIMITS):enclosing(spans, { "key", "quarter" }), "found")
end

---@param list lutra.Table # key, address, size
---@return lutra.Table # the last row at each address, in order; a size of 0 now reaches the next address
function ranges.filled(list)
  return list
    :with("listed = row()")
    :sort("address", "-listed")
    :distinct({ "key", "address" })
    :over("key", "following = next(address)")
    :with({
      "reach = if following >> 62 == address >> 62 then min(following - address, $most) else $most end",
      "size = if size > 0 then min(size, $most) else reach end",
    }, LIMITS)
    :drop("listed", "following", "reach")
end

---@param places lutra.Table # key, address
---@param list lutra.Table # key, address, size, name
---@return lutra.Table # the `name` of each place
function ranges.names(places, list)
  if #places == 0 or #list == 0 then
    return places:select "name = null('')"
  end
  local wanted = list:select("key", "address", "size", "name"):drop("raw"):where "address"
  return ranges
    .holding(places, ranges.filled(wanted))
    :select "name = demangle(if name ~= '' then name end)"
end

return ranges
