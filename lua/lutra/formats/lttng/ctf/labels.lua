-- Turns ranges that may overlap, such as an enumeration's labels, into disjoint ones, as the cases of a step need.
local types = require "lutra.formats.lttng.ctf.types"

local MOST_OVERLAPS = 1 << 18

---@param ranges lutra.CtfRange[]
---@param flip integer
---@return integer[] # in ascending order, and flipped: each value at which a range starts, or that follows its end
local function boundaries(ranges, flip)
  local is_boundary = {}
  for _, range in ipairs(ranges) do
    local low, high = range.low ~ flip, range.high ~ flip
    is_boundary[low] = true
    if high < math.maxinteger then
      is_boundary[high + 1] = true
    end
  end
  local sorted = {}
  for value in pairs(is_boundary) do
    table.insert(sorted, value)
  end
  table.sort(sorted)
  return sorted
end

---Cuts the ranges at one another's ends.
---@param ranges lutra.CtfRange[]
---@param signed? boolean
---@return { low: integer, high: integer, [integer]: any }[] # each part, with the ranges that hold it
return function(ranges, signed)
  local flip = 0
  if not signed then -- with the top bit flipped, unsigned numbers compare as signed ones
    flip = math.mininteger
  end
  local starts, parts, place_of = boundaries(ranges, flip), {}, {}
  for place, start in ipairs(starts) do
    local last = math.maxinteger
    if starts[place + 1] then
      last = starts[place + 1] - 1
    end
    parts[place], place_of[start] = { low = start ~ flip, high = last ~ flip }, place
  end
  local held, count = {}, 0
  for _, range in ipairs(ranges) do
    local place = place_of[range.low ~ flip]
    while starts[place] and starts[place] <= range.high ~ flip do
      if #parts[place] == 0 then
        table.insert(held, parts[place])
      end
      table.insert(parts[place], range)
      place, count = place + 1, count + 1
    end
    if count > MOST_OVERLAPS then
      types.unsupported "too many ranges that overlap"
    end
  end
  return held
end
