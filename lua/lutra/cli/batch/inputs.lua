-- What a batch's answer depends on, so that a second run knows whether it still holds.
local core = require "lutra.core"
local folders = require "lutra.base.folders"
local lfs = require "lfs"
local lists = require "lutra.base.lists"
local new_builder = require "lutra.table.builder"
local observe = require("lutra.base.inputs").observe
local overrides = require "lutra.trace.overrides"
local search = require "lutra.trace.search"
local settings = require "lutra.base.settings"
local open = require "lutra.read.open"

local inputs = {}

-- Stands between a folder and a pattern for its names, since no path holds it.
local LISTING = "\0"

---@param path string # of a file or a folder; or a folder, LISTING and a pattern
---@return string? # what changes when that does; nil for a pipe, which is never the same twice
local function state_of(path)
  local folder, pattern = path:match("^(.-)" .. LISTING .. "(.*)$")
  if folder then
    return core.hash(table.concat(folders.names_fitting(folder, pattern), "/"))
  elseif not lfs.attributes(path) then
    return "absent"
  elseif lfs.attributes(path, "mode") ~= "directory" then
    return core.file_state(path)
  end
  return core.hash(table.concat(lists.map(folders.files(path, math.maxinteger, {}), function(file)
    return ("%s %s\n"):format(file, core.file_state(file))
  end)))
end

-- What every answer depends on: a file that a command or a module reads as it is loaded is read only once.
---@type table<string, string|false>
local shared = {}

---Notes each file and folder that is opened from now on.
---@param is_reading fun(): boolean # whether a trace's format is at work, so that a file is that trace's own
---@return fun(): lutra.Table # which gives the `path` and `state` of those, and of all before that were no trace's
function inputs.watch(is_reading)
  local own = {}
  observe(function(path, pattern)
    if pattern then
      path = path .. LISTING .. pattern
    end
    local states = shared
    if is_reading() and not overrides.is_loading() then
      states = own
    end
    if states[path] == nil then
      states[path] = state_of(path) or false
    end
  end)
  return function()
    local opened = new_builder { "path:text", "state:text" }
    for _, states in ipairs { shared, own } do
      for _, path in ipairs(lists.sorted_keys(states)) do
        opened:add(path, states[path] or nil)
      end
    end
    return opened:finish()
  end
end

---@param opened lutra.Table
---@return boolean
function inputs.are_unchanged(opened)
  for _, path, state in opened:rows() do
    if not state or select(2, pcall(state_of, path)) ~= state then
      return false
    end
  end
  return true
end

---@param folder string
---@param texts string[] # which gains that of each Lua file in it
local function add_sources(folder, texts)
  if not lfs.attributes(folder) then
    return
  end
  for _, path in ipairs(folders.files(folder)) do
    if path:find "%.lua$" and core.file_state(path) then
      table.insert(texts, open.files(path):bytes())
    end
  end
end

---A name for this build of lutra, every command, format, model and layout, and the options.
---@param job lutra.BatchJob
---@return string
function inputs.question(job)
  local words = { core.version, core.file_state(settings.binary) or "", job.name }
  if job.name:find "%.lua$" then
    table.insert(words, open.files(job.name):bytes())
  end
  for _, kind in ipairs(search.KINDS) do
    for _, folder in ipairs(search.folders(kind)) do
      add_sources(folder, words)
    end
  end
  for _, key in ipairs(job.question) do
    local values = lists.map(lists.of(job.values[key]), tostring)
    table.insert(words, key .. "=" .. table.concat(values, "\0"))
  end
  return core.hash(table.concat(words, "\0\0"))
end

return inputs
