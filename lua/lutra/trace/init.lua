-- An open trace. Its tables are fields, built on first use and kept. Its methods are in methods.lua and selection.lua.
local account = require "lutra.trace.account"
local api = require "lutra.base.api"
local build = require "lutra.trace.build"
local common = require "lutra.trace.common"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local new_problems = require "lutra.trace.problems"
local settings = require "lutra.base.settings"

---@alias lutra.Maker fun(trace: lutra.Trace): any, any

---@class lutra.Trace
---@field path string # as it was given
---@field name string # for messages
---@field format string
---@field options table<string, any>
---@field source lutra.Source # absent for a folder, unless the format's `open` gives one
---@field _format lutra.Reading
---@field _problems lutra.Problems
---@field _lines lutra.Fates
---@field _building table<string, boolean>
---@field _undo table<string, function[]> # what a build that has not ended well has accounted for
---@field _current? string # the table that is being built
---@field _title? string # what messages call that; a cached function has the name of the table that called it
---@field _has_built? boolean # any table
---@field _parts? lutra.Part[] # of a combined trace
---@field _rejecting lutra.Tally[] # the scans that rejected a line
---@field _span? lutra.Table
---@field _circles? integer # how often a table has asked for itself
---@field _reads? string[] # all the tables that will be read, if that was said in time
---@field _wanted? { name: string, window: lutra.Window, built: table<string, function[]>, is_partial?: boolean }
---@field _loose? lutra.Table # the loose ends of the slices
---@field _check? boolean # reading it runs the format's `check`, if it has one, once
local Trace = {}

local meta = {}

local MAY_BE_NIL = lists.set {
  "source",
  "_loose",
  "_current",
  "_title",
  "_has_built",
  "_parts",
  "_span",
  "_reads",
  "_circles",
  "_wanted",
}

-- The key of what `open` gave, in a trace whose format has `as_read`.
local OPENED = {}

---@param trace lutra.Trace
---@param name string
---@return any
function meta.__index(trace, name)
  local make = trace._format.tables[name] or common.DEFAULTS[name]
  if make then
    build.table(trace, name, make)
    return rawget(trace, name)
  elseif name == "problems" then
    build.all(trace)
    return Trace.problems_so_far(trace)
  elseif name == "source" and rawget(trace, OPENED) then
    if trace._current then
      return rawget(trace, OPENED)
    end
    return trace._format.as_read(trace)
  elseif Trace[name] or MAY_BE_NIL[name] then
    return Trace[name]
  end
  local unknown = errors.unknown("table", name, trace:tables())
  errors.misuse("%s (%s): %s", trace.name, trace.format, unknown)
end

---@param trace lutra.Trace
---@return string
function meta.__tostring(trace)
  return ("%s (%s): %s"):format(trace.name, trace.format, table.concat(trace:tables(), ", "))
end

local traces = {}

---Names that a format cannot give to a table. A method that is not listed gives way to such a table,
---so that a new method breaks no format.
traces.RESERVED = lists.set(lists.words [[
  path name format options source problems
  count_lines has headline lines narrow need report run span sql tables window
  _format _problems _lines _building _undo _span _current _rejecting _loose _reads
]])

---@param methods table<string, function>
function traces.extend(methods)
  api.extend(Trace, methods, "trace:", meta)
end

traces.extend(require "lutra.trace.methods")
traces.extend(require "lutra.trace.selection")

---Makes a function of a trace run only once for each trace, as the definition of a table does.
---@generic F: function
---@param compute F # takes a trace, and gives one value
---@return F
function traces.cached(compute)
  errors.expect(compute, "function", "what is cached")
  local name = ("_%p "):format(compute)
  return function(trace)
    if not traces.is(trace) then
      errors.misuse("a cached function takes a trace, not a %s", type(trace))
    elseif rawget(trace, name) == nil then
      build.table(trace, name, function()
        return { compute = compute, value = compute(trace) }
      end)
    end
    return rawget(trace, name).value
  end
end

---@param value any
---@return boolean
function traces.is(value)
  return getmetatable(value) == meta
end

---@param format lutra.Format
---@param path string
---@return boolean
function traces.is_binary(format, path)
  local binary = format.binary
  if type(binary) == "function" then
    return binary(path)
  end
  return binary == true
end

---@param format lutra.Reading
---@param path string
---@param source? lutra.Source
---@param options table<string, any>
---@param outer? lutra.Trace # which holds this one, and keeps its account
---@return lutra.Trace
function traces.new(format, path, source, options, outer)
  local name = path
  if source then
    name = source.name
  end
  format.binary = traces.is_binary(format, path)
  local trace = setmetatable({
    path = path,
    name = name,
    format = format.name,
    options = options,
    source = source,
    _format = format,
    _building = {},
    _undo = {},
  }, meta) --[[@as lutra.Trace]]
  if outer then
    trace._problems, trace._lines, trace._rejecting =
      outer._problems, outer._lines, outer._rejecting
  else
    trace._problems = new_problems(name, format.binary, settings.log)
    trace._lines, trace._rejecting = { used = 0, ignored = 0, rejected = 0 }, {}
  end
  if format.open then
    source = format.open(trace) or source
  end
  if source then
    account.watch(trace, source)
    if format.as_read then
      rawset(trace, "source", nil)
      rawset(trace, OPENED, source)
    else
      rawset(trace, "source", source)
    end
  end
  return trace
end

return traces
