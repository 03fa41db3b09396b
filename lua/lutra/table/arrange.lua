-- Putting a command's rows in the order that --sort asks for.
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"

---@class lutra.Table
local Table = require "lutra.table.class"

local FIGURES = lists.set { "int", "uint", "float", "bool" }

-- Numbers that name a thing, and measure nothing.
local IDS = lists.set(lists.words [[
  context cpu device dst frame gid id line pid process qos queue rank src step stream task tid track
]])

---@param rows lutra.Table
---@param given string
---@return string # a key for `sort`
local function key_of(rows, given)
  if given:find "^%+" then
    return given:sub(2)
  elseif given:find "^%-" then
    return given
  end
  local column = rows:_evaluate(given)
  if not FIGURES[column:type()] or column:unit() == "instant" or IDS[given] or given == "ts" then
    return given
  end
  return rows:has(given) and "-" .. given or ("-(%s)"):format(given)
end

---The rows for which `options.having` holds, in the order of `options.sort`, with their notes. Figures go from the
---largest down, and names, ids and instants go up. A "+" or "-" before a key asks for one direction.
---@param options { sort?: string|string[], having?: string }
---@return lutra.Table
function Table:arranged(options)
  errors.expect(options, "table", "the options")
  local rows = options.having and self:where(options.having) or self
  if options.sort then
    rows = rows:sort(lists.map(lists.of(options.sort), function(given)
      return key_of(rows, given)
    end))
  end
  return rows == self and self or rows:with_note(self:notes())
end
