-- Listing a command's rows as --having, --sort and --top ask.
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
---@param options lutra.Options
---@return lutra.Table
function Table:arranged(options)
  errors.expect(options, "table", "the options")
  local rows = self
  if options.having then
    rows = rows:where(options.having)
  end
  if options.sort then
    rows = rows:sort(lists.map(lists.of(options.sort), function(given)
      return key_of(rows, given)
    end))
  end
  if rows == self then
    return self
  end
  return rows:with_note(self:notes())
end

local CUT = "These are the first %d rows of each bucket, %d of %d; --top 0 shows all."

---The rows as a command lists them: `arranged`, and then the first `options.top`. With `options.every`, those are
---the first of each `bucket`.
---@param options lutra.Options
---@return lutra.Table
function Table:listed(options)
  local rows = self:arranged(options)
  local top = options.top
  if top == nil or top == 0 then
    top = math.maxinteger
  end
  if not options.every then
    return rows:top(top)
  end
  local first = rows
    :sort("bucket")
    :over("bucket", "_place = count()")
    :where("_place <= $top", { top = top })
    :drop("_place")
    :with_note(rows:notes())
  if #first < #rows then
    return first:with_note(CUT:format(top, #first, #rows))
  end
  return first
end
