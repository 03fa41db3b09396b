-- A series as a chart of columns, for a terminal.
local cells = require "lutra.write.cells"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"

---@class lutra.PlotOptions
---@field x? string # an expression; `bucket`, else `ts`, else the row's number
---@field width? integer # the most characters across; 64 unless given
---@field height? integer # in lines; 8 unless given

local BLOCKS = { [0] = " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }
local NUMBERS = lists.set { "int", "uint", "float", "null" }

---@param rows lutra.Table
---@return string
local function usual_x(rows)
  if rows:has "bucket" then
    return "bucket"
  elseif rows:has "ts" then
    return "ts"
  end
  return "row()"
end

---@param rows lutra.Table
---@param value string
---@param x? string
---@return lutra.Table # x, y, holds_for
local function points_of(rows, value, x)
  local axes = { x = x or usual_x(rows), y = value }
  local points = rows:select(axes)
  for _, column in ipairs(points:columns()) do
    if not NUMBERS[column.type] then
      errors.misuse("a plot needs numbers, and '%s' is not", axes[column.name])
    end
  end
  local holds_for = "nil"
  if axes.x == "ts" and rows:has "value" and rows:has "dur" then
    holds_for = "dur" -- as a counter's value does
  end
  points = points:beside(rows:select { holds_for = holds_for }):where "x and y"
  -- The axis runs on until the last value ends.
  local ends = points:where("holds_for > 0"):select("x = x + holds_for", "y"):sort "x"
  return points:concat(ends:tail(1))
end

---Points that are evenly spaced get equally many characters each.
---@param points lutra.Table
---@param width integer
---@return number[] # for each character across, the greatest value there; nil where there is none
---@return integer count # of characters
local function columns_of(points, width)
  local places = points:group("x"):sort "x"
  local scale = { first = places:get "x", length = places:get("x", #places) - places:get "x" }
  local step = places:over({}, "gap = x - prev(x)"):value "min(gap)" or 1
  local slots = math.floor(math.min(scale.length / step + 1.5, width))
  if points:value "count(holds_for > 0)" > 0 then
    slots = width
  end
  scale.per_x = 0.0
  if scale.length > 0 then
    scale.per_x = (slots - 1) / scale.length
  end
  local heights, each = {}, math.min(width // slots, 4)
  local slotted = points:with({
    "slot = round(number(x - $first) * $per_x)",
    "last_slot = max(round(number(x - $first + (holds_for or 0)) * $per_x) - 1, slot)",
  }, scale)
  for _, slot, last, y in slotted:group({ "slot", "last_slot" }, "y = max(y)"):rows() do
    for place = slot * each + 1, math.min(last + 1, slots) * each do
      heights[place] = math.max(heights[place] or y, y)
    end
  end
  return heights, slots * each
end

---@param options lutra.PlotOptions
---@param name "width"|"height"
---@param default integer
---@return integer
local function size_of(options, name, default)
  local size = options[name] or default
  if math.type(size) ~= "integer" or size < 2 or size > 1000 then
    errors.misuse("a plot's %s must be from 2 to 1000, not %s", name, tostring(size))
  end
  return size
end

---@param heights number[]
---@param count integer
---@param range { low: number, high: number, lines: integer }
---@param level integer # of the line, from 0 at the bottom
---@return string
local function line_of(heights, count, range, level)
  local blocks = {}
  for index = 1, count do
    local above = (heights[index] or range.low) + 0.0 - range.low
    local eighths = 0
    if above > 0 then
      eighths = math.ceil(8 * range.lines * above / (range.high + 0.0 - range.low))
    end
    blocks[index] = BLOCKS[math.max(math.min(eighths - 8 * level, 8), 0)]
  end
  return (table.concat(blocks):gsub(" +$", ""))
end

---@param rows lutra.Table
---@param value string
---@param options lutra.PlotOptions
---@return string
return function(rows, value, options)
  errors.expect(value, "string", "what to plot")
  errors.expect_keys(options, { "x", "width", "height" }, "plot")
  local points = points_of(rows, value, options.x)
  if #points == 0 then
    return "There is nothing to plot."
  end
  local heights, count = columns_of(points, size_of(options, "width", 64))
  local range = { low = math.min(points:value "min(y)", 0), high = points:value "max(y)" }
  range.lines = size_of(options, "height", 8)
  local high, low = cells.show(range.high, points:unit "y"), cells.show(range.low, points:unit "y")
  local labels, margin, lines = { [0] = low, [range.lines - 1] = high }, math.max(#high, #low), {}
  for level = range.lines - 1, 0, -1 do
    local label = labels[level] or ""
    lines[#lines + 1] = (" "):rep(margin - #label)
      .. label
      .. " │"
      .. line_of(heights, count, range, level)
  end
  local first = cells.show(points:value "min(x)", points:unit "x")
  local last = cells.show(points:value "max(x)", points:unit "x")
  local between = (" "):rep(math.max(count - #first - #last, 2))
  lines[#lines + 1] = (" "):rep(margin + 1) .. "└" .. ("─"):rep(count)
  lines[#lines + 1] = (" "):rep(margin + 2) .. first .. between .. last
  return table.concat(lines, "\n")
end
