-- How a column is spread: its histogram, and bars for a terminal.
local errors = require "lutra.base.errors"
local new_builder = require "lutra.table.builder"

---@class lutra.Table
local Table = require "lutra.table.class"

local histogram = {}

local STEPS = { 1, 2, 5 }

---1, 2, 5, 10, 20 and so on, for 0, 1, 2, 3, 4.
---@param index integer
---@return number
local function round_number(index)
  local number = STEPS[index % 3 + 1] * 10.0 ^ (index // 3)
  return math.tointeger(number) or number
end

---@param value number # more than 0
---@return integer # of the greatest round number that is at most `value`
local function round_index(value)
  local index = math.floor(3 * math.log(value, 10)) + 1
  while round_number(index) > value do
    index = index - 1
  end
  return index
end

---@param least number # the smallest value above 0
---@param high number
---@param has_zero boolean
---@return number[]
local function growing_edges(least, high, has_zero)
  local edges = {}
  if has_zero then
    edges[1] = 0
  end
  for index = round_index(least), round_index(high) + 1 do
    edges[#edges + 1] = round_number(index)
  end
  return edges
end

---@param low number
---@param high number
---@param bins integer # at most about so many
---@return number[]
local function even_edges(low, high, bins)
  local width = (high + 0.0 - low) / bins
  local step, is_whole = 1, math.type(low) == "integer"
  if width > 1 or (width > 0 and not is_whole) then
    step = round_number(round_index(width) + 1)
  end
  local edges = { low // step * step }
  while edges[#edges] <= high and #edges <= 2 * bins do
    edges[#edges + 1] = edges[1] + #edges * step
  end
  return edges
end

local USUAL_BINS, WIDE_RANGE, BAR_WIDTH = 20, 20, 30

---@param values lutra.Table # with `x`
---@param bins? integer
---@return number[]
local function edges_of(values, bins)
  local range = values:group(
    {},
    { low = "min(x)", least = "min(if x > 0 then x end)", high = "max(x)" }
  )
  local low, least, high = range:get "low", range:get "least", range:get "high"
  if not low then
    return {}
  elseif
    not bins
    and values:unit "x" ~= "instant"
    and low >= 0
    and high / WIDE_RANGE >= (least or 1)
  then
    return growing_edges(least, high, low == 0)
  end
  return even_edges(low, high, bins or USUAL_BINS)
end

---@param rows lutra.Table
---@param expression string
---@param bins? integer
---@return lutra.Table
function histogram.count(rows, expression, bins)
  local column = rows:_evaluate(expression)
  if column:type() == "symbol" or column:type() == "text" or column:type() == "bool" then
    errors.misuse("a histogram needs numbers; to count each value, use group")
  elseif bins ~= nil and (math.type(bins) ~= "integer" or bins < 1 or bins > 1000) then
    errors.misuse("the number of bins must be from 1 to 1000, not %s", tostring(bins))
  end
  local values = Table._new(#rows, { "x" }, { column })
  local edges, result = edges_of(values, bins), new_builder { "from", "to", "count:int" }
  local left = values:value "count(x)"
  for index = 2, #edges do
    local above = 0
    if index < #edges then
      above = values:value("count(x >= $edge)", { edge = edges[index] })
    end
    result:add(edges[index - 1], edges[index], left - above)
    left = above
  end
  local unit = column:unit() or "number"
  return result
    :finish()
    :with({
      ("from = %s(from)"):format(unit),
      ("to = %s(to)"):format(unit),
      "share = percent(100 * count / $all)",
    }, { all = values:value "count(x)" })
    :bars "count"
end

local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }

---@param rows lutra.Table
---@param expression string
---@param width? integer
---@return lutra.Table
function histogram.bars(rows, expression, width)
  errors.expect(width, "number|nil", "the width")
  local values = Table._new(#rows, { "x" }, { rows:_evaluate(expression) })
  local scale = { longest = values:value "max(x)" or 0, full = 8 * (width or BAR_WIDTH) }
  local bars = values
    :with({ eighths = "if x > 0 then max(round(x / $longest * $full), 1) end" }, scale)
    :map("eighths", "bar:text", function(eighths)
      return ("█"):rep(eighths // 8) .. EIGHTHS[eighths % 8]
    end)
  return rows:beside(bars:select "bar")
end

return histogram
