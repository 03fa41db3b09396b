-- Operations that match the rows of two tables, by their keys or by their places. All keep the order of rows.
local core = require "lutra.core"
local deferred = require "lutra.table.deferred"
local errors = require "lutra.base.errors"
local expression = require "lutra.table.expression"
local lists = require "lutra.base.lists"

---@class lutra.Table
local Table = require "lutra.table.class"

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
  local left = self
  if #theirs ~= #self then
    left = self:_take(mine)
  end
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
  if selection then
    other = other:_take(selection)
  end
  return self:_extended(other._names, other:_held_list(other._names))
end
