-- A table names immutable columns of equal length. This file makes tables and reads values out of
-- them; its neighbours add the operations.
local core = require "lutra.core"
local deferred = require "lutra.table.deferred"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"

---@class lutra.Table
---@field _count integer
---@field _names string[] # in order; without `raw` unless that was asked for by name
---@field _columns table<string, any> # each a lutra.HeldColumn
---@operator len: integer
local Table = {}
Table.__index = Table

-- The class of a table whose columns are not yet made.
Table._Unmade = { __base = Table }

---@param count integer
---@param names string[]
---@param columns lutra.Column[]
---@param raw? lutra.Column # each row's line, which follows the row without being shown
---@return lutra.Table
function Table._new(count, names, columns, raw)
  local order, by_name = core.table(#names, 0), core.table(0, #names + 1)
  for index = 1, #names do
    local name = names[index]
    if not by_name[name] then
      order[#order + 1] = name
    end
    by_name[name] = columns[index]
  end
  by_name.raw = by_name.raw or raw
  return setmetatable({ _count = count, _names = order, _columns = by_name }, Table)
end

---@param value any
---@return boolean
function Table._is(value)
  local class = getmetatable(value)
  return class == Table or class == Table._Unmade
end

---@param value any
---@param what string
function Table._expect(value, what)
  if not Table._is(value) then
    errors.misuse("%s must be a lutra table, not %s", what, type(value))
  end
end

---@return integer
function Table:__len()
  return self._count
end

---@return string[]
function Table:_all_names()
  local names = lists.extend({}, self._names)
  if self._columns.raw and not lists.has(names, "raw") then
    names[#names + 1] = "raw"
  end
  return names
end

---A column to hand on to another table. One that is deferred stays so.
---@param name string
---@return any # a lutra.HeldColumn
function Table:_held(name)
  return self._columns[name]
    or errors.misuse("%s", errors.unknown("column", name, self:_all_names()))
end

---A column to read.
---@param name string
---@return lutra.Column
function Table:_column(name)
  return deferred.made(self:_held(name))
end

---@param names string[]
---@return any[] # as `_held` gives them
function Table:_held_list(names)
  local columns = core.table(#names, 0)
  for index = 1, #names do
    columns[index] = self._columns[names[index]] or self:_held(names[index])
  end
  return columns
end

---@param names string[]
---@return lutra.Column[]
function Table:_list(names)
  local columns = self:_held_list(names)
  for index = 1, #names do
    columns[index] = deferred.made(columns[index])
  end
  return columns
end

---@return lutra.Column? # `raw`, if that still says where each row lies in the input
function Table:_places()
  if not self._columns.raw then
    return nil
  end
  local raw = self:_column "raw" -- a deferred one knows only once it is made
  if raw:type() == "text" then
    return raw
  end
  return nil
end

---A copy that its maker may still change with `_put`.
---@return lutra.Table
function Table:_copy()
  local names, columns = { table.unpack(self._names) }, core.copy(self._columns)
  local copy = { _count = self._count, _names = names, _columns = columns }
  return setmetatable(copy, Table)
end

---Adds a column. One whose name is taken replaces the old one, in its place.
---@param name string
---@param column lutra.HeldColumn
function Table:_put(name, column)
  if not self._columns[name] or (name == "raw" and not lists.has(self._names, "raw")) then
    self._names[#self._names + 1] = name
  end
  self._columns[name] = column
end

---@param names string[]
---@param columns lutra.HeldColumn[]
---@return lutra.Table
function Table:_extended(names, columns)
  local result = self:_copy()
  for index, name in ipairs(names) do
    result:_put(name, columns[index])
  end
  return result
end

---The rows that a column numbers. Nothing is copied.
---@param rows lutra.Column
---@return lutra.Table
function Table:_take(rows)
  local columns = deferred.take(self._columns, rows, self._count)
  local taken = { _count = #rows, _names = self._names, _columns = columns }
  return setmetatable(taken, Table)
end

---Whether there is a column of this name.
---@param name string
---@return boolean
function Table:has(name)
  return self._columns[name] ~= nil
end

---@class lutra.ColumnInfo
---@field name string
---@field type lutra.Type
---@field unit? lutra.Unit

---The name, type and unit of each column, in order.
---@return lutra.ColumnInfo[]
function Table:columns()
  return lists.map(self._names, function(name)
    return { name = name, type = self._columns[name]:type(), unit = self._columns[name]:unit() }
  end)
end

---The unit of a column, if it has one.
---@param name string
---@return lutra.Unit?
function Table:unit(name)
  return self:_held(name):unit()
end

---@param rows lutra.Table
---@param row any
---@return integer
local function checked_row(rows, row)
  row = row or 1
  if math.type(row) ~= "integer" or row < 1 or row > rows._count then
    errors.misuse("no row %s in a table of %d", tostring(row), rows._count)
  end
  return row
end

---One cell, as a Lua value; nil for a null.
---@param name string
---@param row? integer # the first unless given
---@return any
function Table:get(name, row)
  row = checked_row(self, row)
  return self:_column(name):get(row)
end

---One row, as a Lua table by column name.
---@param row? integer # the first unless given
---@return table<string, any>
function Table:record(row)
  local names, columns = self._names, self._columns
  local record = core.table(0, #names)
  row = names[1] and checked_row(self, row)
  for index = 1, #names do
    record[names[index]] = deferred.made(columns[names[index]]):get(row)
  end
  return record
end

---Every row, as a list of Lua tables. For large tables `rows` is lighter.
---@return table<string, any>[]
function Table:records()
  local records = {}
  for row = 1, #self do
    records[row] = self:record(row)
  end
  return records
end

---For a `for` loop: gives the row number, then the named columns, or else all, as Lua values.
---@param ... string
---@return fun(): integer, any, any, any, any, any, any, any, any, any, any
function Table:rows(...)
  local names = self._names
  if ... then
    names = { ... }
  end
  return core.rows(self:_list(names), #self)
end

---One column as a Lua list. A null leaves a hole.
---@param name string
---@return any[]
function Table:values(name)
  local values = {}
  for row, value in self:rows(name) do
    values[row] = value
  end
  return values
end

return Table
