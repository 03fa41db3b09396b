-- Laying a model over a format's tables.
--
-- A model takes tables from what lies below it: the format, and the models before it. It may give a
-- table of the same name as one that it takes, which then replaces that. What several give as slices,
-- marks or counters is put together.
local common = require "lutra.trace.common"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local tables = require "lutra.table"

local layers = {}

---One model, as one format uses it.
---@class lutra.Layer
---@field name string
---@field entry lutra.ModelEntry
---@field model lutra.Model
---@field settings table<string, any>
---@field reading lutra.Reading # whose tables it changes

---The name, among the trace's private tables, of one of the model's own. No format can spell it.
---@param layer lutra.Layer
---@param name string
---@return string
local function hidden(layer, name)
  return ("_%s %s"):format(layer.name, name)
end

---@param layer lutra.Layer
---@param name string
---@param make? lutra.Maker # the definition below the model
---@param rows any # what that gave
---@return lutra.Table
local function as_taken(layer, name, make, rows)
  local taken = layer.model.takes[name]
  if make and not tables.is(rows) then
    errors.in_function(make, ("'%s' must give a lutra table"):format(name))
  end
  for _, column in ipairs(taken) do
    if make and #rows > 0 and not rows:has(column) then
      local problem = "the table '%s' has no column '%s'; the model %s needs %s"
      errors.in_function(make, problem:format(name, column, layer.name, table.concat(taken, ", ")))
    end
  end
  rows = rows:ensure(table.unpack(taken)):ensure(table.unpack(taken.optional or {}))
  if not lists.has(taken, "ts") then
    return rows
  end
  local kind = tables.column(rows, "ts"):type()
  if make and not lists.has({ "int", "uint", "null" }, kind) then
    local problem = "the column 'ts' of '%s' must be whole nanoseconds, not %s"
    errors.in_function(make, problem:format(name, kind))
  end
  rows = common.with_instants(rows)
  if taken.as_given then
    return rows
  end
  return rows:by_time()
end

---Moves the definition of a table that the model takes out of the way of the model's own.
---@param layer lutra.Layer
---@param name string
local function take(layer, name)
  local makers, below = layer.reading.tables, hidden(layer, "below " .. name)
  local make = makers[name]
  if not make and layer.model.takes[name].required then
    local problem = "the format %s must give the table '%s', which the model %s needs"
    errors.fail(problem:format(layer.reading.name, name, layer.name))
  end
  if not make and not layer.model.gives[name] then
    layer.reading.lacked[name] = layer.name
  end
  makers[below] = function(trace)
    return { (make or common.nothing)(trace) }
  end
  makers[hidden(layer, name)] = function(trace)
    return as_taken(layer, name, make, trace[below][1])
  end
  if not make then
    return
  end
  makers[name] = function(trace)
    return trace[below][1], trace[below][2]
  end
  if lists.has(layer.model.takes[name], "ts") then
    table.insert(layer.reading.timed, hidden(layer, name))
  end
end

---@param layer lutra.Layer
---@param trace lutra.Trace
---@return lutra.Given
local function given_to(layer, trace)
  return setmetatable(lists.copy(layer.settings), {
    __index = function(_, name)
      if not layer.reading.tables[hidden(layer, name)] then
        errors.misuse(
          "%s",
          errors.unknown("table in `takes`", name, lists.sorted_keys(layer.model.takes))
        )
      end
      return trace[hidden(layer, name)]
    end,
  })
end

---The columns that the model declares, and then those that a format has added to the table below.
---@param layer lutra.Layer
---@param name string
---@param rows lutra.Table
---@param given lutra.Given
---@return lutra.Table
local function as_declared(layer, name, rows, given)
  local names, taken = lists.extend({}, layer.model.gives[name]), layer.model.takes[name]
  if layer.model.gives[name].more then
    return rows:select(lists.extend(names, tables.names(rows)))
  elseif not taken then
    return rows:select(names)
  end
  for _, column in ipairs(tables.names(given[name])) do
    local is_known = lists.has(taken, column) or lists.has(taken.optional or {}, column)
    if rows:has(column) and not is_known then
      names[#names + 1] = column
    end
  end
  return rows:select(names)
end

---`unchecked` spares only a format's or a model's own rows of a common table. The others are still checked.
---@param layer lutra.Layer
---@param name string
---@param make lutra.Maker # of those
---@return lutra.Maker # to use in its place
local function checked_apart(layer, name, make)
  local reading, apart = layer.reading, hidden(layer, "checked " .. name)
  reading.tables[apart] = function(trace)
    local rows, loose = make(trace)
    require("lutra.trace.merge").validate(name, make, rows)
    return { rows, loose }
  end
  reading.checked = lists.extend({ apart }, reading.checked or {})
  return function(trace)
    return trace[apart][1], trace[apart][2]
  end
end

---@param layer lutra.Layer
---@param name string
local function give(layer, name)
  local makers, make = layer.reading.tables, layer.model.tables[name]
  local function made(trace)
    local given = given_to(layer, trace)
    local rows, loose = make(trace, given)
    if name:find "^_" then
      return rows
    elseif not tables.is(rows) then
      errors.in_function(make, ("'%s' must give a lutra table"):format(name))
    end
    for _, column in ipairs(layer.model.gives[name]) do
      if not rows:has(column) then
        errors.in_function(make, ("'%s' lacks the column '%s' of `gives`"):format(name, column))
      end
    end
    if name == "slices" and layer.model.takes.slices then
      loose = loose or trace[hidden(layer, "below slices")][2]
    end
    return as_declared(layer, name, rows, given), loose
  end
  if layer.reading.lacked[name] then
    local problem =
      "in the format %s, the model %s takes '%s', which the later model %s gives; swap them"
    errors.fail(problem:format(layer.reading.name, layer.reading.lacked[name], name, layer.name))
  end
  if layer.reading.unshared and layer.model.each_file then
    made = require("lutra.trace.part").add_unshared(layer.reading, name, made)
  end
  local below = makers[name]
  if not below and name == "marks" then
    below = common.loose_ends
  end
  if name:find "^_" then
    makers[hidden(layer, name)] = made
  elseif not below or layer.model.takes[name] then
    makers[name] = made
  elseif common.COLUMNS[name] or layer.reading.adds_to_own then
    local spares_own = lists.has(layer.model.unchecked or {}, name)
    local spares_below = lists.has(layer.reading.unchecked, name)
    if common.COLUMNS[name] and spares_own and not spares_below then
      below = checked_apart(layer, name, below)
    elseif common.COLUMNS[name] and spares_below and not spares_own then
      made = checked_apart(layer, name, made)
    end
    makers[name] = function(trace)
      return require("lutra.trace.merge").table_of(trace, name, below, made)
    end
  end
end

---@param layer lutra.Layer
function layers.add(layer)
  local reading, model = layer.reading, layer.model
  if reading.shared_models and not model.each_file then
    require("lutra.trace.part").add_shared(layer, hidden)
  end
  for _, name in ipairs(lists.sorted_keys(model.takes)) do
    take(layer, name)
  end
  for _, name in ipairs(lists.sorted_keys(model.tables)) do
    give(layer, name)
  end
  lists.extend(reading.unchecked, model.unchecked or {})
  if model.headline then
    table.insert(reading.headlines, model.headline)
  end
end

return layers
