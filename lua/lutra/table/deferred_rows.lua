-- A table whose rows are made only when they are read. Until then it is a list of its parts, which is enough to
-- count the rows, and to leave out the parts that a condition does not want.
local errors = require "lutra.base.errors"
local expression = require "lutra.table.expression"
local lists = require "lutra.base.lists"

---@class lutra.Table
local Table = require "lutra.table.class"

---@class lutra.UnmadeTable
---@field _count integer
---@field _parts lutra.Table
---@field _keys string[]
---@field _make fun(parts: lutra.Table): lutra.Table
local Unmade = Table._Unmade

---@param make fun(parts: lutra.Table): lutra.Table
---@param parts lutra.Table
---@return lutra.Table
local function rows_of(make, parts)
  local rows = make(parts)
  if not Table._is(rows) or #rows ~= (parts:value "sum(count)" or 0) then
    errors.in_function(
      make,
      "the function of defer_rows must return as many rows as its parts count"
    )
  end
  return rows
end

---Turns it into an ordinary table, in place.
---@param unmade any
---@return lutra.Table
local function made(unmade)
  local rows = rows_of(unmade._make, unmade._parts)
  unmade._names, unmade._columns = rows._names, rows._columns
  unmade._parts, unmade._keys, unmade._make, unmade._empty = nil, nil, nil, nil
  return setmetatable(unmade, Table)
end

-- The methods that need no rows.
local methods = {}

---@param unmade any
---@param condition string
---@param parameters? lutra.Parameters
---@return lutra.Table
function methods.where(unmade, condition, parameters)
  if not expression.depends_only_on(condition, unmade._keys) then
    return made(unmade):where(condition, parameters)
  end
  local parts = unmade._parts:where(condition, parameters)
  if #parts == #unmade._parts then
    return unmade
  end
  return parts:defer_rows(unmade._keys, unmade._make)
end

---@param unmade any
---@param name string
---@return boolean
function methods.has(unmade, name)
  unmade._empty = rawget(unmade, "_empty") or rows_of(unmade._make, unmade._parts:head(0))
  return unmade._empty:has(name)
end

function Unmade:__index(key)
  return methods[key] or made(self)[key]
end

function Unmade:__tostring()
  return tostring(made(self))
end

Unmade.__len = Table.__len

---A table of the rows that these parts stand for. Each part has a `count` of rows, which share its keys.
---@param keys string|string[] # columns of both the parts and the rows
---@param make fun(parts: lutra.Table): lutra.Table # gives the rows of any of the parts
---@return lutra.Table
function Table:defer_rows(keys, make)
  errors.expect(make, "function", "what defer_rows calls")
  keys = lists.of(keys)
  self:_held_list(keys) -- refuses an unknown one
  local count = self:value "sum(count)" or 0
  if math.type(count) ~= "integer" or count < 0 then
    errors.misuse "the column 'count' must hold numbers of rows"
  end
  return setmetatable({ _count = count, _parts = self, _keys = keys, _make = make }, Unmade) --[[@as any]]
end
