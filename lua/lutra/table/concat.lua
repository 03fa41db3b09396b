-- Putting tables end to end.
local core = require "lutra.core"
local deferred = require "lutra.table.deferred"
local errors = require "lutra.base.errors"
local expression = require "lutra.table.expression"
local lists = require "lutra.base.lists"
local operators = require "lutra.table.expression.operators"

---@class lutra.Table
local Table = require "lutra.table.class"

local MOST_ROWS = (1 << 31) - 1 -- MAX_ROWS of the core
local WORTH_DEFERRING = 1 << 16 -- rows

---@param parts any[] # each a lutra.HeldColumn
---@param name string
---@return lutra.Column
local function stacked(parts, name)
  local unit
  local columns = lists.map(parts, function(part)
    local column = deferred.made(part)
    if unit and (column:unit() or unit) ~= unit and #column > 0 then
      errors.misuse(
        "column '%s' is in %s in one table and %s in another",
        name,
        unit,
        column:unit()
      )
    end
    unit = unit or column:unit()
    return column
  end)
  return core.concat(expression.unify(columns, name)):with_unit(unit)
end

---@param parts any[]
---@return lutra.Type? # of the whole, if that is known without making it
---@return lutra.Unit?
local function kind_of(parts)
  local type, unit = "null", nil ---@type lutra.Type, lutra.Unit?
  for _, part in ipairs(parts) do
    local common = operators.common_type(type, part:type())
    local is_converted = operators.FAMILIES[common] == "number"
      and type ~= "null"
      and part:type() ~= "null"
      and type ~= part:type()
    local has_other_unit = unit and part:unit() and part:unit() ~= unit
    if not common or is_converted or has_other_unit then
      return nil
    end
    type, unit = common, unit or part:unit()
  end
  if type == "null" then
    return nil, unit
  elseif type == "text" then -- it stays so only if all of it lies in one input
    return "symbol"
  end
  return type, unit
end

local FEW = 16 -- one row in so many

---@param sizes integer[] # of the parts
---@param parts any[]
---@param name string
---@param rows lutra.Column # that number rows of the whole
---@return lutra.Column # for which only those rows of the parts are made
local function picked(sizes, parts, name, rows)
  local wanted, taken, places =
    Table._new(#rows, { "wanted" }, { rows }):with "place = row()", {}, {}
  local range = { first = 0, last = 0 }
  for index, part in ipairs(parts) do
    range.first, range.last = range.last, range.last + sizes[index]
    local own = wanted
      :where("wanted > $first and wanted <= $last", range)
      :with("wanted = wanted - $first", range)
    taken[index], places[index] =
      deferred.take({ part }, own:_column "wanted", sizes[index])[1], own:select "place"
  end
  local order = wanted:join(places[1]:concat(table.unpack(places, 2)):with "found = row()", "place")
  local values = stacked(taken, name)
  return core.take({ values }, order:_column "found", #values)[1]
end

---@param tables lutra.Table[]
---@param parts any[] # their columns of one name
---@param count integer # of all their rows
---@return any? # the part that has all the rows, if the others do not change its type or unit
local function only_part(tables, parts, count)
  for index, part in ipairs(parts) do
    if #tables[index] == count then
      local type, unit = kind_of(parts)
      local own_type, own_unit = kind_of { part }
      if type and type == own_type and unit == own_unit then
        return part
      end
      return nil
    end
  end
end

---A column is put together only when it is read, if it is large or a part of it is deferred.
---@param tables lutra.Table[]
---@param name string
---@param count integer # of all their rows
---@return any # a lutra.HeldColumn
local function column_of(tables, name, count)
  local is_deferred = false
  local parts = lists.map(tables, function(part)
    is_deferred = is_deferred or deferred.is_unmade(part._columns[name])
    return part._columns[name] or core.constant(nil, #part)
  end)
  local only = count >= WORTH_DEFERRING and only_part(tables, parts, count)
  if only then
    return only
  end
  local type, unit
  if name ~= "raw" and (is_deferred or count >= WORTH_DEFERRING) then
    type, unit = kind_of(parts)
  end
  if not type then
    return stacked(parts, name)
  end
  local whole, sizes = nil, lists.map(tables, function(part)
    return #part
  end)
  return deferred.new(type, unit, function(rows)
    if rows and not whole and #rows < count // FEW then
      return picked(sizes, parts, name, rows)
    end
    whole, parts = whole or stacked(parts, name), {}
    if not rows then
      return whole
    end
    return core.take({ whole }, rows, #whole)[1]
  end)
end

---This table's rows, then those of the others. A column that one lacks is null there.
---@param ... lutra.Table
---@return lutra.Table
function Table:concat(...)
  if select("#", ...) == 0 then
    return self
  end
  local tables, names, seen, count, has_raw = { self }, {}, {}, 0, false
  for index = 1, select("#", ...) do
    tables[#tables + 1] = select(index, ...) -- nil adds nothing
  end
  for _, part in ipairs(tables) do
    Table._expect(part, "what concat adds")
    for _, name in ipairs(part._names) do
      if not seen[name] then
        names[#names + 1], seen[name] = name, true
      end
    end
    count, has_raw = count + #part, has_raw or part:has "raw"
  end
  if count > MOST_ROWS then
    errors.misuse("the result would have more than %d rows", MOST_ROWS)
  end
  local columns = lists.map(names, function(name)
    return column_of(tables, name, count)
  end)
  local raw
  if has_raw and not seen.raw then
    raw = column_of(tables, "raw", count)
  end
  return Table._new(count, names, columns, raw)
end
