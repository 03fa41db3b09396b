-- Ranges that may overlap, as the cases of a choice, which may not.
local types = require "lutra.formats.ctf.types"

local MOST_OVERLAPS = 1 << 18

---Cuts the ranges at one another's ends.
---@param ranges lutra.CtfRange[]
---@param signed? boolean
---@return { low: integer, high: integer, [integer]: lutra.CtfRange }[] # each piece, with the ranges that hold it
return function(ranges, signed)
  local flip = signed and 0 or math.mininteger -- makes unsigned numbers compare as signed ones
  local starts, places = {}, {}
  for _, range in ipairs(ranges) do
    for _, start in ipairs {
      range.low ~ flip,
      range.high ~ flip < math.maxinteger and (range.high ~ flip) + 1 or nil,
    } do
      starts[#starts + 1], places[start] = not places[start] and start or nil, true
    end
  end
  table.sort(starts)
  local all, held, count = {}, {}, 0
  for place, start in ipairs(starts) do
    local after = starts[place + 1]
    all[place], places[start] =
      { low = start ~ flip, high = (after and after - 1 or math.maxinteger) ~ flip }, place
  end
  for _, range in ipairs(ranges) do
    local place = places[range.low ~ flip]
    while starts[place] and starts[place] <= range.high ~ flip do
      held[#held + 1] = #all[place] == 0 and all[place] or nil
      table.insert(all[place], range)
      place, count = place + 1, count + 1
    end
    if count > MOST_OVERLAPS then
      types.unsupported "too many ranges that overlap"
    end
  end
  return held
end
