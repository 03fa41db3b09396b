-- Columns that a Lua function makes: once for each distinct value, or only when they are read.
local deferred = require "lutra.table.deferred"
local distinct = require "lutra.table.distinct"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local operators = require "lutra.table.expression.operators"
local rejections = require "lutra.table.rejections"

---@class lutra.Table
local Table = require "lutra.table.class"

---Adds the results of a function, an LPeg pattern or a lookup in a Lua table. It is used once for
---each distinct value, not for each row, and not where every input is null. Rows for which a function
---gives `lutra.reject(reason)` are left out, and reported.
---@param inputs string|string[] # columns, or expressions
---@param outputs string|string[] # names, with types as for a builder if wanted
---@param mapping function|table|userdata
---@return lutra.Table
function Table:map(inputs, outputs, mapping)
  local keys = lists.map(lists.of(inputs), function(input)
    return self:_evaluate(input)
  end)
  local rows = self:beside(distinct.mapped(keys, #self, lists.of(outputs), mapping))
  if rows:has "_rejected" then
    return rejections.taken_from(rows)
  end
  return rows
end

---As `map`, but the function gets all the distinct keys at once, as a table, and gives a table with a
---row for each, in their order.
---@param keys lutra.Definitions
---@param compute fun(distinct: lutra.Table): lutra.Table
---@return lutra.Table
function Table:per(keys, compute)
  errors.expect(compute, "function", "what per calls")
  local columns = self:select(lists.of(keys))
  return self:beside(distinct.computed(columns:_list(columns._names), #self, function(values, count)
    return compute(Table._new(count, columns._names, values))
  end))
end

---Adds a column that is computed only when it is read, and only for the rows that later steps have kept.
---@param name string # the column holds text, or integers if the name ends in ":int" or ":bytes"
---@param make fun(rows: lutra.Table): lutra.Table # takes the kept rows, and returns them with that column
---@return lutra.Table
function Table:defer(name, make)
  errors.expect(name, "string", "a column's name")
  errors.expect(make, "function", "what defer calls")
  local family, held, words = "text", "symbol", "text"
  local unit = name:match ":(bytes)$"
  if unit or name:find ":int$" then
    name, family, held, words = name:match "^(.*):", operators.FAMILIES.int, "int", "integers"
  end
  if name == "raw" then
    errors.misuse "the column raw cannot be deferred"
  end
  ---@param rows lutra.Table
  local function values_of(rows)
    local made = make(rows)
    local kind = Table._is(made) and #made == #rows and made:has(name) and made:_column(name):type()
    if kind ~= "null" and operators.FAMILIES[kind] ~= family then
      local problem =
        "the function of defer must return as many rows as it gets, with %s in the column '%s'"
      errors.in_function(make, problem:format(words, name))
    end
    if unit then
      return made:select { [name] = ("bytes(`%s`)"):format(name) }
    end
    return made:select(name)
  end
  local column = deferred.new(held, unit, function(selection)
    if not selection then
      return values_of(self):_column(name)
    end
    -- A row that a join found no partner for has no number.
    local numbers = Table._new(#selection, { "_row" }, { selection })
    local values = values_of(self:_take(numbers:where("_row"):_column "_row"))
    return numbers:beside(values, "_row"):_column(name)
  end)
  return self:_extended({ name }, { column })
end
