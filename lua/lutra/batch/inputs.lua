-- What a batch's answer depends on, so that a second run knows whether it still holds.
local core = require "lutra.core"
local files = require "lutra.files"
local lfs = require "lfs"
local lists = require "lutra.lists"
local new_builder = require "lutra.table.builder"
local search = require "lutra.search"
local sources = require "lutra.source"

local inputs = {}

---@param path string # of a file or a folder
---@return string # what changes when that does
local function state_of(path)
  local paths = lfs.attributes(path, "mode") == "directory" and files.list(path) or { path }
  return core.hash(table.concat(lists.map(paths, function(file)
    local status = lfs.attributes(file) or {}
    return ("%s %s %s %s\n"):format(
      core.real_path(file),
      status.size,
      status.modification,
      status.change
    )
  end)))
end

---Notes each file and folder that is opened from now on.
---@return lutra.Builder # of `path` and `state`
function inputs.watch()
  local opened = new_builder { "path:text", "state:text" }
  files.observe_inputs(function(path)
    opened:add(path, state_of(path))
  end)
  return opened
end

---@param opened lutra.Table
---@return boolean
function inputs.are_unchanged(opened)
  for _, path, state in opened:rows() do
    if select(2, pcall(state_of, path)) ~= state then
      return false
    end
  end
  return true
end

---A name for lutra's version, every command and format, and the options.
---@param job lutra.BatchJob
---@return string
function inputs.question(job)
  local words = { core.version, job.name }
  for _, folder in ipairs(lists.extend(search.folders "scripts", search.folders "formats")) do
    for _, path in ipairs(lfs.attributes(folder) and files.list(folder) or {}) do
      words[#words + 1] = path:find "%.lua$" and lfs.attributes(path) and sources.open(path):bytes()
        or nil
    end
  end
  for _, key in ipairs(job.question) do
    words[#words + 1] = key
      .. "="
      .. table.concat(lists.map(lists.of(job.values[key]), tostring), "\0")
  end
  return core.hash(table.concat(words, "\0\0"))
end

return inputs
