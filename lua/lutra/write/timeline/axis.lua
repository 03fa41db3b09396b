-- The time axis of a timeline.
local cells = require "lutra.write.cells"

---@class lutra.TimelineScale
---@field from integer
---@field to integer
---@field origin integer # the time that the axis counts from
---@field cell integer # the length of a cell; the last may be shorter
---@field count integer # of cells
---@field unit? lutra.Unit # of lengths

local UNITS = { { "s", 1000000000 }, { "ms", 1000000 }, { "us", 1000 }, { "ns", 1 } }

-- The fewest cells from one tick to the next.
local TICK_ROOM = 8

---@param scale lutra.TimelineScale
---@param offset integer
---@return string # as --from takes it, such as "+1.5ms"
local function label_of(scale, offset)
  local sign = ""
  if offset >= 0 then
    sign = "+"
  end
  local reach = math.max(scale.to - scale.origin, scale.origin - scale.from)
  for _, unit in ipairs(UNITS) do
    if scale.unit == "duration" and reach > unit[2] then
      return sign .. cells.format(offset, unit[1], "duration") .. unit[1]
    end
  end
  return sign .. offset
end

---@param scale lutra.TimelineScale
---@param step integer
---@return { cell: integer, label: string }[]? # at the multiples of the step, if their labels have room
local function ticks_of(scale, step)
  local room, ticks = step // scale.cell, {}
  if room < TICK_ROOM then
    return nil
  end
  local start = scale.from - scale.origin
  for offset = start + -start % step, scale.to - scale.origin - 1, step do
    local label = label_of(scale, offset)
    if #label + 2 > room then
      return nil
    end
    table.insert(ticks, { cell = (offset - start) // scale.cell, label = label })
  end
  return ticks
end

---@param scale lutra.TimelineScale
---@return { cell: integer, label: string }[] # at the shortest round step that has room
local function round_ticks(scale)
  for power = 0, 18 do
    for _, factor in ipairs { 1, 2, 5 } do
      local ticks = ticks_of(scale, factor * math.floor(10 ^ power))
      if ticks then
        return ticks
      end
    end
  end
  return {}
end

---@param scale lutra.TimelineScale
---@return string labels # each starts above its tick
---@return string rule
return function(scale)
  local labels, rule = "", {}
  for cell = 1, scale.count do
    rule[cell] = "─"
  end
  for _, tick in ipairs(round_ticks(scale)) do
    if tick.cell + #tick.label <= scale.count then
      labels = labels .. (" "):rep(tick.cell - #labels) .. tick.label
    end
    rule[tick.cell + 1] = "┬"
  end
  return labels, table.concat(rule)
end
