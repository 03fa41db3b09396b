-- Sorting a table's rows.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local expression = require "lutra.table.expression"
local lists = require "lutra.base.lists"
local unmade = require "lutra.table.unmade"

---@class lutra.Table
local Table = require "lutra.table.class"

---@param rows lutra.Table
---@param key string
---@return boolean
local function is_descending(rows, key)
  if rows:has(key) or not key:find "^%-" then
    return false
  end
  return rows:has(key:sub(2)) or expression.is_negated(key)
end

local MOST_KEYS = 32 -- MAX_KEYS of the core, which refuses more
local WORTH_DEFERRING = 1 << 16 -- rows

---A row can be among the first `count` only if its key is no further on than that of a sample's `count`th.
---@param key lutra.Column
---@param descends boolean
---@param count integer
---@return lutra.Column? # the numbers of such rows, if that is worth knowing
local function candidates(key, descends, count)
  local is_number = key:type() == "int" or key:type() == "float"
  local stride = math.floor(math.sqrt(#key / count))
  if not is_number or stride < 4 then
    return nil
  end
  local keys = Table._new(#key, { "key" }, { key })
  local places = Table._new(#key // stride, {}, {})
    :_evaluate("row() * $stride", { stride = stride })
  local sample = keys:_take(places)
  local bound =
    sample:_take(core.sort({ sample:_column "key" }, { descends }, #sample)):get("key", count)
  if not bound then
    return nil
  elseif descends then
    return core.where(keys:_evaluate("key >= $bound", { bound = bound }))
  end
  return core.where(keys:_evaluate("key <= $bound", { bound = bound }))
end

---A large table is sorted when it is read, so that `head` can sort only a few rows.
---@param rows lutra.Table
---@param keys lutra.Column[]
---@param descending boolean[]
---@return lutra.Table
local function sorted_later(rows, keys, descending)
  local shortcuts = {}
  function shortcuts.head(sorted, count)
    count = count or 10
    local few
    if math.type(count) == "integer" and count > 0 then
      few = candidates(keys[1]:with_unit(nil), descending[1], count)
    end
    if not few then
      return Table.head(sorted, count)
    end
    return rows
      :_take(few)
      :_take(core.sort(core.take(keys, few, #rows), descending, #few))
      :head(count)
  end
  return unmade(#rows, function()
    return rows:_take(core.sort(keys, descending, #rows))
  end, shortcuts)
end

---Sorted by each key in turn; "-" before one means descending. The sort is stable, text goes by its
---bytes, and nulls come last.
---@param ... string|string[]
---@return lutra.Table
function Table:sort(...)
  local given = { ... } ---@type any[]
  local keys, descending = {}, {}
  if select("#", ...) == 1 then
    given = lists.of(...)
  end
  for index, key in ipairs(given) do
    errors.expect(key, "string", "a sort key")
    descending[index] = is_descending(self, key)
    if descending[index] then
      key = key:sub(2)
    end
    keys[index] = self:_evaluate(key)
  end
  if #self >= WORTH_DEFERRING and #keys > 0 and #keys <= MOST_KEYS then
    return sorted_later(self, keys, descending)
  end
  return self:_take(core.sort(keys, descending, #self))
end
