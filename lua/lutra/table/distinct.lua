-- Work that is done once for each distinct key, and then spread over the rows that have the key.
local Table = require "lutra.table.class"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lpeg = require "lpeg"
local new_builder = require "lutra.table.builder"
local rejections = require "lutra.table.rejections"

local distinct = {}

local NO_RESULTS = {}

---@param keys lutra.Column[]
---@param rows integer
---@param compute fun(values: lutra.Column[], count: integer): lutra.Table # a row for each distinct key
---@return lutra.Table # a row for each row
function distinct.computed(keys, rows, compute)
  local groups, firsts = core.group(keys, rows)
  local results = compute(core.take(keys, firsts, rows), #firsts)
  if not Table._is(results) or #results ~= #firsts then
    errors.misuse "the function must give a lutra table with a row for each that it got"
  end
  return results:_take(groups)
end

---@param mapping function|table|userdata
---@return function
local function as_function(mapping)
  if lpeg.type(mapping) == "pattern" then
    return function(text)
      return lpeg.match(mapping, text)
    end
  end
  errors.expect(mapping, "function|table", "what map calls")
  if type(mapping) == "function" then
    return mapping
  end
  return function(key)
    return mapping[key]
  end
end

---The results of a function, an LPeg pattern or a lookup; nulls where every key is null. If any
---is a rejection, the column `_rejected` has the reasons.
---@param keys lutra.Column[]
---@param rows integer
---@param outputs string[] # as for a builder
---@param mapping function|table|userdata
---@return lutra.Table
function distinct.mapped(keys, rows, outputs, mapping)
  local f, results = as_function(mapping), new_builder(outputs)
  return distinct.computed(keys, rows, function(values, count)
    local reasons = {}
    for row = 1, count do
      local arguments = {}
      for index, column in ipairs(values) do
        arguments[index] = column:get(row)
      end
      local mapped = NO_RESULTS
      if next(arguments) then
        mapped = { f(table.unpack(arguments, 1, #keys)) }
      end
      reasons[row] = rejections.reason_of(mapped[1])
      if reasons[row] then
        mapped = NO_RESULTS
      end
      results:add(table.unpack(mapped, 1, #outputs))
    end
    if next(reasons) then
      return results:finish():with({ _rejected = "$reasons[row()]" }, { reasons = reasons })
    end
    return results:finish()
  end)
end

return distinct
