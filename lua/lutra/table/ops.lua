-- Operations that choose and add the rows and columns of one table. All keep the order of rows.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local expression = require "lutra.table.expression"
local lists = require "lutra.base.lists"
local optional_condition = require "lutra.table.optional_condition"

---@class lutra.Table
local Table = require "lutra.table.class"

---@alias lutra.Parameters table<string, any>

---@param text string
---@param parameters? lutra.Parameters
---@return lutra.Column
function Table:_evaluate(text, parameters)
  return expression.evaluate(text, { table = self, parameters = parameters })
end

---Adds the defined columns, and gives their names too.
---@param given? lutra.Definitions
---@param scope lutra.Scope # its table becomes the result
---@return lutra.Table
---@return string[]
function Table:_define(given, scope)
  local result, names, columns = self:_copy(), {}, {}
  scope.table = result
  local definitions = expression.definitions(given)
  for index, definition in ipairs(definitions) do
    names[index] = definition.name
    columns[index] = result._columns[definition.text] or expression.evaluate(definition.text, scope)
    if definition.sequential then
      result:_put(names[index], columns[index])
    end
  end
  for index, definition in ipairs(definitions) do
    if not definition.sequential then
      result:_put(definition.name, columns[index])
    end
  end
  return result, names
end

---The rows for which the condition is neither false nor null.
---@param condition string
---@param parameters? lutra.Parameters
---@return lutra.Table
function Table:where(condition, parameters)
  if optional_condition.is_waived(self, condition) then
    return self
  end
  local rows = core.where(self:_evaluate(condition, parameters))
  if #rows == #self then
    return self
  end
  return self:_take(rows)
end

---With computed columns added, or put in the place of those of the same name.
---@param columns lutra.Definitions
---@param parameters? lutra.Parameters
---@return lutra.Table
function Table:with(columns, parameters)
  return (self:_define(columns, { table = self, parameters = parameters }))
end

---Only these columns, which may be computed: `select("ts", "tid = next_tid")`. Parameters follow
---a list: `select({ "n = dur // $unit" }, { unit = 1000 })`.
---@param ... any # definitions; or a table of them, then the parameters
---@return lutra.Table
function Table:select(...)
  ---@type any, any
  local columns, parameters = ...
  if type(columns) ~= "table" then
    columns, parameters = { ... }, nil
  end
  local all, names = self:_define(columns, { table = self, parameters = parameters })
  return Table._new(#self, names, all:_held_list(names), self._columns.raw)
end

---With a column of nulls for each of these that it lacks.
---@param ... string
---@return lutra.Table
function Table:ensure(...)
  local missing = lists.filter({ ... }, function(name)
    errors.expect(name, "string", "a column's name")
    return not self:has(name)
  end)
  return self:_extended(
    missing,
    lists.map(missing, function()
      return core.constant(nil, #self)
    end)
  )
end

---Without these columns. `raw` may be named even if the rows have none.
---@param ... string
---@return lutra.Table
function Table:drop(...)
  for _, name in ipairs { ... } do
    if name ~= "raw" then
      self:_held(name) -- refuses an unknown one
    end
  end
  local dropped = lists.set { ... }
  local names = lists.filter(self._names, function(name)
    return not dropped[name]
  end)
  local raw = self._columns.raw
  if dropped.raw then
    raw = nil
  end
  return Table._new(#self, names, self:_held_list(names), raw)
end

---With some columns renamed in their places: `rename { thread = "name" }`.
---@param names table<string, string> # each new name, with the old one
---@return lutra.Table
function Table:rename(names)
  errors.expect(names, "table", "the new and old names")
  local new_names = {}
  for new, old in pairs(names) do
    if type(new) ~= "string" or type(old) ~= "string" then
      errors.misuse 'write rename { new = "old" }'
    elseif new_names[old] then
      errors.misuse("rename gives the column '%s' two names", old)
    end
    self:_held(old)
    new_names[old] = new
  end
  local old_names, is_taken = self._names, {}
  if new_names.raw then
    old_names = self:_all_names()
  end
  local renamed = lists.map(old_names, function(old)
    local new = new_names[old] or old
    if is_taken[new] then
      errors.misuse("rename would give two columns '%s'; drop one first", new)
    end
    is_taken[new] = true
    return new
  end)
  return Table._new(#self, renamed, self:_held_list(old_names), self._columns.raw)
end

---The first row of each key, whole. With no keys, all columns are the key.
---@param keys? lutra.Definitions
---@param extra? nil
---@return lutra.Table
function Table:distinct(keys, extra)
  if extra ~= nil then
    errors.misuse 'give several keys as one list, such as { "pid", "name" }'
  end
  local columns = self:select(lists.of(keys or self._names))
  local _, firsts = core.group(columns:_list(columns._names), #self)
  if #self == 0 then
    return self
  end
  return self:_take(firsts)
end

---@param rows lutra.Table
---@param count integer
---@param from_end boolean
---@return lutra.Table
local function at_most(rows, count, from_end)
  if math.type(count) ~= "integer" or count < 0 then
    errors.misuse("a number of rows must be an integer from 0 up, not %s", tostring(count))
  elseif count >= #rows then
    return rows
  end
  local skipped = 0
  if from_end then
    skipped = #rows - count
  end
  return rows:_take(Table._new(count, {}, {}):_evaluate("row() + $skipped", { skipped = skipped }))
end

---The first rows.
---@param count? integer # 10 unless given
---@return lutra.Table
function Table:head(count)
  return at_most(self, count or 10, false)
end

---The last rows.
---@param count? integer # 10 unless given
---@return lutra.Table
function Table:tail(count)
  return at_most(self, count or 10, true)
end

---The rows whose numbers another table lists, in its order. A number that is no row's gives nulls.
---@param other lutra.Table
---@param number string # a column of that, or an expression
---@return lutra.Table
function Table:pick(other, number)
  Table._expect(other, "the table of numbers")
  local rows = other:_evaluate(number)
  if rows:type() ~= "int" and rows:type() ~= "null" then
    errors.misuse("pick needs row numbers, and '%s' is %s", number, rows:type())
  end
  return self:_take(rows)
end
