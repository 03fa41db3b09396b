-- A table that is only a list of its parts until it is read. That is enough to count the rows, and to leave out the
-- parts that a condition does not want.
local errors = require "lutra.base.errors"
local expression = require "lutra.table.expression"
local lists = require "lutra.base.lists"
local unmade = require "lutra.table.unmade"

---@class lutra.Table
local Table = require "lutra.table.class"

---@param parts lutra.Table
---@return any
local function count_of(parts)
  return parts:value "sum(count)" or 0
end

---A table of the rows that these parts stand for. Each part has a `count` of rows, which share its keys.
---@param keys string|string[] # columns of both the parts and the rows
---@param make fun(parts: lutra.Table): lutra.Table # gives the rows of any of the parts
---@return lutra.Table
function Table:defer_rows(keys, make)
  errors.expect(make, "function", "what defer_rows calls")
  keys = lists.of(keys)
  self:_held_list(keys) -- refuses an unknown one
  local count = count_of(self)
  if math.type(count) ~= "integer" or count < 0 then
    errors.misuse "the column 'count' must hold numbers of rows"
  end

  local function rows_of(parts)
    local rows = make(parts)
    if not Table._is(rows) or #rows ~= count_of(parts) then
      errors.in_function(
        make,
        "the function of defer_rows must return as many rows as its parts count"
      )
    end
    return rows
  end

  local shortcuts, empty = {}, nil
  function shortcuts.has(_, name)
    empty = empty or rows_of(self:head(0))
    return empty:has(name)
  end
  function shortcuts.where(rows, condition, parameters)
    if not expression.depends_only_on(condition, keys) then
      return Table.where(rows, condition, parameters)
    end
    local parts = self:where(condition, parameters)
    if #parts == #self then
      return rows
    end
    return parts:defer_rows(keys, make)
  end
  return unmade(count, function()
    return rows_of(self)
  end, shortcuts)
end
