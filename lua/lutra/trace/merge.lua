-- Putting together tables of one name that come from different places, such as a format and a model.
local common = require "lutra.trace.common"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local operators = require "lutra.table.expression.operators"
local tables = require "lutra.table"

local merge = {}

---@param parts lutra.Table[]
---@return table<string, true> # the columns that hold text in some of them, and something else in others
function merge.mixed_columns(parts)
  local types, is_mixed = {}, {}
  for _, rows in ipairs(parts) do
    for _, name in ipairs(tables.names(rows)) do
      local shared = operators.common_type(types[name] or "null", tables.held(rows, name):type())
      if shared then
        types[name] = shared
      else
        is_mixed[name] = true
      end
    end
  end
  return is_mixed
end

---A column that is numbers in one table and text in the other becomes text in both.
---@param first lutra.Table
---@param second lutra.Table
---@return lutra.Table first
---@return lutra.Table second
function merge.with_common_types(first, second)
  for _, name in ipairs(lists.sorted_keys(merge.mixed_columns { first, second })) do
    local as_text = { [name] = ("tostring(`%s`)"):format(name) }
    first, second = first:with(as_text), second:with(as_text)
  end
  return first, second
end

---As `first:concat(second)`, but their columns may differ in type.
---@param first lutra.Table
---@param second lutra.Table
---@return lutra.Table
function merge.concat(first, second)
  first, second = merge.with_common_types(first, second)
  return first:concat(second)
end

---@param slices lutra.Table
---@return lutra.Table # `tid` of each thread that has slices of its own
local function threads_of(slices)
  return slices:ensure("tid", "async"):where("tid and not async"):group "tid"
end

---Slices of one thread nest, whatever each was made from.
---@param first lutra.Table
---@param second lutra.Table
---@return lutra.Table # both, in order of time
local function nested_together(first, second)
  local all = merge.concat(first, second):by_time()
  if #first == 0 or #second == 0 or not (all:has "depth" and all:has "self") then
    return all
  end
  local shared = threads_of(first):semi_join(threads_of(second), "tid"):with "_both = true"
  if #shared == 0 then
    return all
  end
  local rows = all:ensure("async"):select("ts", "dur", "tid", "async"):join(shared, "tid")
  local nested =
    rows:where("_both and not async"):nest("tid"):select("_depth = depth", "_self = self")
  return all
    :beside(rows:beside(nested, "_both and not async"):select("_depth", "_self"))
    :with({ depth = "_depth or depth", self = "_self or self" })
    :drop("_depth", "_self")
end

---Blames a user's definition for rows that cannot be the common table of that name.
---@param name string
---@param make lutra.Maker
---@param rows any # that it gave
function merge.validate(name, make, rows)
  if common.COLUMNS[name] and not errors.is_own(make) and tables.is(rows) then
    local problem = common.validate(rows, name)
    if problem then
      errors.in_function(make, problem)
    end
  end
end

---Makes a table that has two definitions.
---@param trace lutra.Trace
---@param name string
---@param first lutra.Maker
---@param second lutra.Maker
---@return lutra.Table # the rows of both
---@return lutra.Table? # the loose ends of both
function merge.table_of(trace, name, first, second)
  local rows, loose = first(trace)
  merge.validate(name, first, rows)
  local more, more_loose = second(trace)
  if not tables.is(loose) then
    loose = more_loose
  elseif tables.is(more_loose) then
    loose = merge.concat(loose, more_loose)
  end
  if name == "counters" then
    trace:report_rounding { rows, more }
  end
  if name == "slices" then
    return nested_together(rows, more), loose
  elseif common.COLUMNS[name] then
    return merge.concat(rows, more):by_time(), loose
  end
  return merge.concat(rows, more)
end

return merge
