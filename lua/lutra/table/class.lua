-- A table names immutable columns of equal length. This file makes tables and reads values out of
-- them; its neighbours add the operations.
local core = require "lutra.core"
local errors = require "lutra.errors"
local lists = require "lutra.lists"

---@class lutra.Table
---@field _count integer
---@field _names string[] # in order; without `raw` unless that was asked for by name
---@field _columns table<string, lutra.Column>
---@operator len: integer
local Table = {}
Table.__index = Table

---@param count integer
---@param names string[]
---@param columns lutra.Column[]
---@param raw? lutra.Column # each row's line, which follows the row without being shown
---@return lutra.Table
function Table._new(count, names, columns, raw)
  local self = setmetatable({ _count = count, _names = {}, _columns = {} }, Table)
  for index, name in ipairs(names) do
    self._names[#self._names + 1] = not self._columns[name] and name or nil
    self._columns[name] = columns[index]
  end
  self._columns.raw = self._columns.raw or raw
  return self
end

---@param value any
---@return boolean
function Table._is(value)
  return getmetatable(value) == Table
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
  names[#names + 1] = self._columns.raw and not lists.set(names).raw and "raw" or nil
  return names
end

---@param name string
---@return lutra.Column
function Table:_column(name)
  return self._columns[name] or errors.misuse("%s", errors.unknown("column", name, self:_all_names()))
end

---@param names string[]
---@return lutra.Column[]
function Table:_list(names)
  return lists.map(names, function(name)
    return self:_column(name)
  end)
end

---With more columns. One whose name is taken replaces the old one, in its place.
---@param names string[]
---@param columns lutra.Column[]
---@return lutra.Table
function Table:_extended(names, columns)
  local all = lists.extend(lists.extend({}, self._names), names)
  return Table._new(#self, all, lists.extend(self:_list(self._names), columns), self._columns.raw)
end

---The rows that a column numbers. Nothing is copied.
---@param rows lutra.Column
---@return lutra.Table
function Table:_take(rows)
  local columns = core.take(self:_list(self:_all_names()), rows, #self)
  return Table._new(#rows, self._names, columns, columns[#self._names + 1])
end

---Whether there is a column of this name.
---@param name string
---@return boolean
function Table:has(name)
  return self._columns[name] ~= nil
end

---The name, type and unit of each column, in order.
---@return { name: string, type: lutra.Type, unit?: lutra.Unit }[]
function Table:columns()
  return lists.map(self._names, function(name)
    return { name = name, type = self._columns[name]:type(), unit = self._columns[name]:unit() }
  end)
end

---The unit of a column, if it has one.
---@param name string
---@return lutra.Unit?
function Table:unit(name)
  return self:_column(name):unit()
end

---One cell, as a Lua value; nil for a null.
---@param name string
---@param row? integer # the first unless given
---@return any
function Table:get(name, row)
  row = row or 1
  if math.type(row) ~= "integer" or row < 1 or row > #self then
    errors.misuse("no row %s in a table of %d", tostring(row), #self)
  end
  return self:_column(name):get(row)
end

---One row, as a Lua table by column name.
---@param row? integer # the first unless given
---@return table<string, any>
function Table:record(row)
  local record = {}
  for _, name in ipairs(self._names) do
    record[name] = self:get(name, row)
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
  return core.rows(self:_list(... and { ... } or self._names), #self)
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
