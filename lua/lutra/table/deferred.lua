-- A column that is made only when it is read, and only for the rows that are left by then. A
-- table holds one in a column's place, and hands it on unmade through all that only chooses rows or columns.
local core = require "lutra.core"

---The rows that are left of a first table. Columns that have been through the same steps share one.
---@class lutra.RowsLeft
---@field rows lutra.Column # their numbers
---@field highest integer # how many rows that table has

---@class lutra.Deferred
---@field package make fun(rows?: lutra.Column): lutra.Column # for these rows of the first table, or all
---@field package kind { type: lutra.Type, unit?: lutra.Unit }
---@field package left? lutra.RowsLeft
---@field package made? lutra.Column
local Deferred = {}
Deferred.__index = Deferred

---@alias lutra.HeldColumn lutra.Column|lutra.Deferred

---@return lutra.Type
function Deferred:type()
  if self.made then
    return self.made:type()
  end
  return self.kind.type
end

---@return lutra.Unit?
function Deferred:unit()
  return self.kind.unit
end

local deferred = {}

---@param type lutra.Type
---@param unit? lutra.Unit
---@param make fun(rows?: lutra.Column): lutra.Column
---@return lutra.Deferred
function deferred.new(type, unit, make)
  return setmetatable({ kind = { type = type, unit = unit }, make = make }, Deferred)
end

---@param column? lutra.HeldColumn
---@return boolean # whether reading it would make it
function deferred.is_unmade(column)
  return type(column) == "table" and not column.made
end

---@param column lutra.HeldColumn
---@return lutra.Column
function deferred.made(column)
  if type(column) ~= "table" then
    return column --[[@as lutra.Column]]
  end
  local left = column.left
  if left and not column.made then
    left.rows = core.as_index(left.rows, left.highest)
    column.made = column.make(left.rows)
  elseif not column.made then
    column.made = column.make()
  end
  return column.made
end

---As `core.take`, for columns of both kinds.
---@param columns table<any, any> # each a lutra.HeldColumn
---@param rows lutra.Column
---@param count integer # how many rows they have
---@return table<any, lutra.HeldColumn>
function deferred.take(columns, rows, count)
  local plain, unmade = columns, {}
  for key, column in pairs(columns) do
    if type(column) == "table" then
      if plain == columns then
        plain = core.copy(columns)
      end
      plain[key] = column.made
      if not column.made then
        unmade[key] = column
      end
    end
  end
  local taken = core.take(plain, rows, count) ---@type table<any, any>
  if not next(unmade) then
    return taken
  end
  local first, later = { rows = rows, highest = count }, {}
  for key, column in pairs(unmade) do
    local before, left = column.left, first
    if before then
      left = later[before]
        or { rows = core.take({ before.rows }, rows, count)[1], highest = before.highest }
      later[before] = left
    end
    taken[key] = setmetatable({ kind = column.kind, make = column.make, left = left }, Deferred)
  end
  return taken
end

return deferred
