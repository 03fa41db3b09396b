-- A table whose columns are made only when they are read. Until then it knows how many rows it has, and may have
-- shortcuts: methods that answer without making them all.

---@class lutra.Table
local Table = require "lutra.table.class"

local Unmade = Table._Unmade

---Turns it into an ordinary table, in place.
---@param rows any
---@return lutra.Table
local function made(rows)
  local whole = rows._make()
  rows._names, rows._columns = whole._names, whole._columns
  rows._make, rows._shortcuts = nil, nil
  return setmetatable(rows, Table)
end

function Unmade:__index(key)
  if key == "_names" or key == "_columns" then
    return made(self)[key]
  end
  return self._shortcuts[key] or Table[key]
end

function Unmade:__tostring()
  return tostring(made(self))
end

Unmade.__len = Table.__len

---@param count integer
---@param make fun(): lutra.Table # with that many rows
---@param shortcuts table<string, function>
---@return lutra.Table
return function(count, make, shortcuts)
  return setmetatable({ _count = count, _make = make, _shortcuts = shortcuts }, Unmade) --[[@as any]]
end
