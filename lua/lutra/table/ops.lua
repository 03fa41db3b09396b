-- Operations that choose, add, order and combine rows and columns. All keep the order of rows.
local core = require "lutra.core"
local deferred = require "lutra.table.deferred"
local distinct = require "lutra.table.distinct"
local errors = require "lutra.base.errors"
local expression = require "lutra.table.expression"
local lists = require "lutra.base.lists"
local optional_condition = require "lutra.table.optional_condition"
local operators = require "lutra.table.expression.operators"
local rejections = require "lutra.table.rejections"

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
  return #rows == #self and self or self:_take(rows)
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
  local missing = lists.map({ ... }, function(name)
    errors.expect(name, "string", "a column's name")
    return not self:has(name) and name or nil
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
  self:_held_list(lists.map({ ... }, function(name)
    return name ~= "raw" and name or nil
  end))
  local dropped = lists.set { ... }
  local names = lists.map(self._names, function(name)
    return not dropped[name] and name or nil
  end)
  local raw = not dropped.raw and self._columns.raw or nil
  local rest = Table._new(#self, names, self:_held_list(names), raw)
  return rest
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
  local skipped = { skipped = from_end and #rows - count or 0 }
  return rows:_take(Table._new(count, {}, {}):_evaluate("row() + $skipped", skipped))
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

---Sorted by each key in turn; "-" before one means descending. The sort is stable, text goes by its
---bytes, and nulls come last.
---@param ... string|string[]
---@return lutra.Table
function Table:sort(...)
  local keys, descending = {}, {}
  for index, key in ipairs(select("#", ...) == 1 and lists.of(...) or lists.of { ... }) do
    errors.expect(key, "string", "a sort key")
    descending[index] = not self:has(key)
      and (key:find "^%-" and self:has(key:sub(2)) or expression.is_negated(key))
    keys[index] = self:_evaluate(descending[index] and key:sub(2) or key)
  end
  return self:_take(core.sort(keys, descending, #self))
end

---The key columns of both tables, pairwise of one type.
---@param other lutra.Table
---@param on? string|string[] # each a name on both sides, or "mine = theirs"
---@return lutra.Column[] own
---@return lutra.Column[] theirs
---@return lutra.Table # the other table without its keys
function Table:_keys_with(other, on)
  local own, theirs, used = {}, {}, {}
  for index, key in ipairs(expression.definitions(on)) do
    local pair = expression.unify({ self:_column(key.name), other:_column(key.text) }, key.name)
    own[index], theirs[index], used[index] = pair[1], pair[2], key.text
  end
  return own, theirs, other:drop(table.unpack(used))
end

---@param added lutra.Table # whose columns are to go beside this one's
---@return lutra.Table # those of its columns that are to be added
function Table:_unclashed(added)
  for _, name in ipairs(added._names) do
    if self:has(name) then
      errors.misuse("both tables have a column '%s'; rename or drop one with select", name)
    end
  end
  return added
end

---With the columns of the rows of `other` that `rows` numbers, one for each row of this table.
---@param other lutra.Table
---@param rows lutra.Column
---@return lutra.Table
function Table:_with_rows_of(other, rows)
  return self:_extended(other._names, deferred.take(other:_held_list(other._names), rows, #other))
end

---A left join: each row with the other columns of every row of `other` that has its key, or with
---nulls. A null key matches nothing.
---@param other lutra.Table
---@param on string|string[] # each a name on both sides, or "mine = theirs"
---@return lutra.Table
function Table:join(other, on)
  Table._expect(other, "what to join")
  local left_keys, right_keys, added = self:_keys_with(other, on)
  if #left_keys == 0 then
    errors.misuse "join needs a column to join on"
  end
  added = self:_unclashed(added)
  local mine, theirs = core.join(left_keys, #self, right_keys, #other)
  if not mine then
    errors.misuse("%s", theirs)
  end
  local left = #theirs == #self and self or self:_take(mine)
  return left:_with_rows_of(added, theirs)
end

---@param rows lutra.Table
---@param other lutra.Table
---@param on string|string[]
---@return lutra.Table # a row for each of `rows`, with `match`: null unless `other` has its key
local function matches(rows, other, on)
  Table._expect(other, "what to look for")
  local own, theirs = rows:_keys_with(other, on)
  if #own == 0 then
    errors.misuse "a join needs a column to join on"
  end
  local names = lists.map(theirs, function(_, index)
    return "key" .. index
  end)
  local keys = Table._new(#other, names, theirs):group(names)
  local _, found = core.join(own, #rows, keys:_list(names), #keys)
  return Table._new(#rows, { "match" }, { found })
end

---Each row with each of the other's rows.
---@param other lutra.Table
---@return lutra.Table
function Table:cross_join(other)
  Table._expect(other, "what to join")
  if #other == 0 then
    return self:head(0):beside(other)
  end
  return self:with("_pair = 1"):join(other:with "_pair = 1", "_pair"):drop "_pair"
end

---The rows whose key `other` has too. A null key matches nothing.
---@param other lutra.Table
---@param on string|string[] # as for `join`
---@return lutra.Table
function Table:semi_join(other, on)
  return self:_take(core.where(matches(self, other, on):_column "match"))
end

---The rows whose key `other` lacks.
---@param other lutra.Table
---@param on string|string[] # as for `join`
---@return lutra.Table
function Table:anti_join(other, on)
  return self:_take(core.where(matches(self, other, on):_evaluate "not match"))
end

---With the columns of `other`, row by row. With a condition, `other` has a row only for each row
---where that holds, and the rest get nulls.
---@param other lutra.Table
---@param condition? string
---@return lutra.Table
function Table:beside(other, condition)
  Table._expect(other, "what goes beside")
  local count, selection = #self, nil
  if condition then
    local rows, places = core.where_inverted(self:_evaluate(condition))
    count, selection = #rows, places
  end
  if #other ~= count then
    errors.misuse("%d rows cannot go beside %d", #other, count)
  end
  other = selection and other:_take(selection) or other
  return self:_extended(other._names, other:_held_list(other._names))
end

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
  return rows:has "_rejected" and rejections.taken_from(rows) or rows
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

---With a column that is made only when it is read, and only for the rows that are left by then.
---@param name string # of a column of text; or as "name:int", of integers
---@param make fun(rows: lutra.Table): lutra.Table # gets those rows of this table, and gives them that column
---@return lutra.Table
function Table:defer(name, make)
  errors.expect(name, "string", "a column's name")
  errors.expect(make, "function", "what defer calls")
  local family, held, words = "text", "symbol", "text"
  if name:find ":int$" then
    name, family, held, words = name:sub(1, -5), operators.FAMILIES.int, "int", "integers"
  end
  if name == "raw" then
    errors.misuse "the column raw cannot be deferred"
  end
  ---@param rows lutra.Table
  local function values_of(rows)
    local made = make(rows)
    local kind = Table._is(made) and #made == #rows and made:has(name) and made:_column(name):type()
    if kind ~= "null" and operators.FAMILIES[kind] ~= family then
      local problem = "it must give a row for each that it got, with %s in the column '%s'"
      errors.in_function(make, problem:format(words, name))
    end
    return made:select(name)
  end
  local column = deferred.new(held, nil, function(selection)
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
