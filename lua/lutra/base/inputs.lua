-- The files and folders that this process has read, which no output may replace.
local core = require "lutra.core"
local folders = require "lutra.base.folders"

local inputs = {}

---The real path of each, by its identity.
---@type table<string, string>
local paths = {}

---Hears of each input before it is read. With a pattern, the input is only the names in that folder that fit it.
---@type fun(path: string, pattern?: string)?
local observer

---@param listener fun(path: string, pattern?: string)
function inputs.observe(listener)
  observer = listener
end

---@param path string # a file, or a folder with all that is in it
function inputs.protect(path)
  if observer then
    observer(path)
  end
  paths[folders.identity(path) or ""] = core.real_path(path) or path
end

---For a file that is not there, and would change the answer if it were.
---@param path string
function inputs.look_for(path)
  if observer then
    observer(path)
  end
end

---For a choice among a folder's names, which another name would change.
---@param folder string
---@param pattern string # a Lua pattern
---@return string[] # the names that fit, in order
function inputs.look_in(folder, pattern)
  if observer then
    observer(folder, pattern)
  end
  return folders.names_fitting(folder, pattern)
end

---An input that has been deleted since may have passed its inode on to another file.
---@param path string
---@return boolean
function inputs.has(path)
  local identity = folders.identity(path)
  return paths[identity] ~= nil and folders.identity(paths[identity]) == identity
end

---@param path string
---@return string? # the input folder that a file there would be inside
function inputs.folder_around(path)
  local folder = core.real_path((core.real_path(path) or path):match "^(.*/)" or ".")
  while folder and folder ~= "" do
    if inputs.has(folder) then
      return folder
    end
    folder = folder:match "^(.*)/"
  end
end

return inputs
