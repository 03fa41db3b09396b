-- Defining models, and laying them over a format's tables.
--
-- A model takes tables from what lies below it: the format, and the models before it. It may give a
-- table of the same name as one that it takes, which then replaces that. What several give as slices,
-- marks or counters is put together.
local common = require "lutra.trace.common"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local operators = require "lutra.table.expression.operators"
local search = require "lutra.trace.search"
local tables = require "lutra.table"
local traces = require "lutra.trace"

---The columns that a table must have. With `ts` among them, the model gets it in order of time.
---@class lutra.Taken
---@field [integer] string
---@field optional? string[] # more columns, which are null where they are absent
---@field required? boolean # otherwise a format may lack the table, which is then empty
---@field as_given? boolean # the rows stay in the format's order

---The tables that a model takes, its settings, and its own private tables.
---@alias lutra.Given table<string, any>

---@alias lutra.ModelMaker fun(trace: lutra.Trace, given: lutra.Given): any, any

---@class lutra.Model
---@field summary string
---@field takes table<string, lutra.Taken>
---@field gives table<string, { [integer]: string, more?: boolean }> # columns, in order; `more` keeps others
---@field tables table<string, lutra.ModelMaker> # names starting with "_" are private
---@field settings? table<string, any> # their defaults; a format sets them as in `{ "ffrt", workers = {} }`
---@field each_file? boolean # in a combined trace it runs on each file alone, and not on all at once
---@field unchecked? string[] # as in a format
---@field headline? fun(trace: lutra.Trace): lutra.Fact[]

local models = {}

local Model = {}

---@param spec lutra.Model
---@return lutra.Model
function models.define(spec)
  errors.expect_keys(
    spec,
    { "summary", "takes", "gives", "tables", "settings", "headline", "unchecked", "each_file" },
    "a model"
  )
  errors.expect(spec.summary, "string", "a model's summary")
  for _, key in ipairs { "takes", "gives", "tables" } do
    errors.expect(spec[key], "table", ("a model's `%s`"):format(key))
  end
  for name, taken in pairs(spec.takes) do
    errors.expect_keys(
      taken,
      { "optional", "required", "as_given" },
      ("what it takes as '%s'"):format(name)
    )
  end
  for name in pairs(lists.copy(spec.tables, spec.gives)) do
    errors.expect(spec.tables[name], "function", ("the definition of '%s'"):format(name))
    if name == "problems" then
      errors.misuse "'problems' is a table that lutra makes itself; use trace:report"
    elseif not name:find "^_" then
      errors.expect(spec.gives[name], "table", ("the columns of '%s' in `gives`"):format(name))
    end
  end
  return setmetatable(spec, Model)
end

---@param name string
---@return lutra.Model
function models.named(name)
  local path = name:find "^[%w_-]+$" and search.find("models", name)
  if not path then
    errors.fail(errors.unknown("model", name, search.names "models"))
  end
  local model = require("lutra.models." .. name)
  if getmetatable(model) ~= Model then
    errors.fail(("%s: it must return lutra.model { ... }"):format(path))
  end
  return model
end

---One model, as one format uses it.
---@class lutra.Layer
---@field name string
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
  return taken.as_given and rows or rows:by_time()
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
  makers[name] = make and function(trace)
    return table.unpack(trace[below])
  end
  if make and lists.has(layer.model.takes[name], "ts") then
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
  end
  for _, column in ipairs(taken and tables.names(given[name]) or {}) do
    local is_known = lists.has(taken, column) or lists.has(taken.optional or {}, column)
    if rows:has(column) and not is_known then
      names[#names + 1] = column
    end
  end
  return rows:select(names)
end

---@param first lutra.Table
---@param second lutra.Table
---@return lutra.Table # both; a column that is numbers in one and text in the other becomes text
local function end_to_end(first, second)
  for _, name in ipairs(tables.names(first)) do
    local other = second:has(name) and tables.held(second, name):type()
    if other and not operators.common_type(tables.held(first, name):type(), other) then
      local as_text = { [name] = ("tostring(`%s`)"):format(name) }
      first, second = first:with(as_text), second:with(as_text)
    end
  end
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
  local all = end_to_end(first, second):by_time()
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

---@param name string # of a table
---@param first lutra.Maker
---@param second lutra.Maker
---@return lutra.Maker # the rows of both, and the loose ends of both
local function together(name, first, second)
  return function(trace)
    local rows, loose = first(trace)
    if
      common.COLUMNS[name]
      and not errors.is_own(first)
      and tables.is(rows)
      and common.validate(rows, name)
    then
      errors.in_function(first, assert(common.validate(rows, name)))
    end
    local more, more_loose = second(trace)
    if not tables.is(loose) then
      loose = more_loose
    elseif tables.is(more_loose) then
      loose = end_to_end(loose, more_loose)
    end
    if name == "slices" then
      return nested_together(rows, more), loose
    elseif common.COLUMNS[name] then
      return end_to_end(rows, more):by_time(), loose
    end
    return end_to_end(rows, more)
  end
end

---@param make lutra.Maker
---@return lutra.Maker # which runs once for each trace, though a file's own tables and the combined ones both call it
local function once(make)
  local results = traces.cached(function(trace)
    return { make(trace) }
  end)
  return function(trace)
    return table.unpack(results(trace))
  end
end

---Makes a format ready to be one file of a combined trace, before its models are laid over it.
---@param reading lutra.Reading
function models.prepare_part(reading)
  reading.shared_models, reading.is_shared, reading.unshared, reading.is_muted = {}, {}, {}, {}
  for name, make in pairs(reading.own_tables) do
    reading.tables[name] = once(make)
    reading.unshared[name] = { reading.tables[name] }
  end
end

---Notes which tables of a file the combined trace must make again.
---@param layer lutra.Layer
---@param entry table
local function note_shared(layer, entry)
  local reading = layer.reading
  table.insert(reading.shared_models, entry)
  for name in pairs(layer.model.takes) do
    reading.is_shared[name] = true
  end
  for name in pairs(layer.model.tables) do
    reading.is_shared[name], reading.is_muted[name], reading.is_muted[hidden(layer, name)] =
      true, true, true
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
  local unshared = layer.reading.unshared
  if unshared and layer.model.each_file then
    made = once(made)
    unshared[name] = lists.extend(unshared[name] or {}, { made })
  end
  local below = makers[name] or name == "marks" and common.loose_ends
  if name:find "^_" then
    makers[hidden(layer, name)] = made
  elseif not below or layer.model.takes[name] then
    makers[name] = made
  elseif common.COLUMNS[name] or layer.reading.adds_to_own then
    makers[name] = together(name, below, made)
  end
end

---Adds a model's tables to those of a format. One that the format defines, and the model does not take,
---stays the format's.
---@param reading lutra.Reading
---@param entry string|table # a model's name, or a table of that and settings
function models.apply(reading, entry)
  entry = lists.of(entry)
  errors.expect(entry[1], "string", "a model's name")
  local model = models.named(entry[1])
  errors.expect_keys(entry, lists.sorted_keys(model.settings or {}), "the model " .. entry[1])
  local settings = lists.copy(model.settings or {}, entry)
  local layer = { name = entry[1], model = model, settings = settings, reading = reading }
  if reading.shared_models and not model.each_file then
    note_shared(layer, entry)
  end
  for _, name in ipairs(lists.sorted_keys(model.takes)) do
    take(layer, name)
  end
  for _, name in ipairs(lists.sorted_keys(model.tables)) do
    give(layer, name)
  end
  lists.extend(reading.unchecked, model.unchecked or {})
  reading.headlines[#reading.headlines + 1] = model.headline
end

return models
