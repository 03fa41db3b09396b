-- Defining models, and loading them by name.
local errors = require "lutra.base.errors"
local layers = require "lutra.trace.layers"
local lists = require "lutra.base.lists"
local search = require "lutra.trace.search"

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

---A model's name and its settings, as a format lists it.
---@alias lutra.ModelEntry { [1]: string, [string]: any }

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

---Adds a model's tables to those of a format. One that the format defines, and the model does not take,
---stays the format's.
---@param reading lutra.Reading
---@param listed string|lutra.ModelEntry
function models.apply(reading, listed)
  local entry = lists.of(listed)
  errors.expect(entry[1], "string", "a model's name")
  local model = models.named(entry[1])
  errors.expect_keys(entry, lists.sorted_keys(model.settings or {}), "the model " .. entry[1])
  local settings = lists.copy(model.settings or {}, entry)
  layers.add { name = entry[1], entry = entry, model = model, settings = settings, reading = reading }
end

return models
