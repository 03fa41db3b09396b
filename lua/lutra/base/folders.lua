-- Listing folders, and telling which paths are one file.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lfs = require "lfs"

local folders = {}

---The same for every name of one file or folder; nil for anything else.
---@param path string
---@return string?
function folders.identity(path)
  local status = lfs.attributes(path)
  if status and (status.mode == "file" or status.mode == "directory") then
    return status.dev .. ":" .. status.ino
  end
end

---False for a pipe, a device, or a file of /proc or /sys: reading those may block, never end, or have effects.
---@param path string
---@return boolean
function folders.is_ordinary_file(path)
  return lfs.attributes(path, "mode") == "file" and not core.is_kernel_file(path)
end

---@param folder string
---@param unreadable? string[] # which gains it, in the place of an error
---@return string[] # the paths in it, in order, but for hidden ones
local function entries_of(folder, unreadable)
  local readable, entries, state = pcall(lfs.dir, folder)
  if not readable and unreadable then
    unreadable[#unreadable + 1] = folder
    return {}
  elseif not readable then
    errors.fail(tostring(entries))
  end
  local paths = {}
  for name in entries, state do
    if not name:find "^%." then
      paths[#paths + 1] = folder:gsub("/*$", "/", 1) .. name
    end
  end
  table.sort(paths)
  return paths
end

---@param folder string
---@param pattern string # a Lua pattern
---@return string[] # the names in it that fit, in order; none if it cannot be read
function folders.names_fitting(folder, pattern)
  local readable, entries, state = pcall(lfs.dir, folder)
  local names = {}
  if readable then
    for name in entries, state do
      if name:find(pattern) then
        table.insert(names, name)
      end
    end
  end
  table.sort(names)
  return names
end

---@param found string[]
---@param folder string
---@param depth integer
---@param seen table<string, true> # folders, so that a link makes no loop
---@param unreadable? string[]
local function gather(found, folder, depth, seen, unreadable)
  local paths
  if next(seen) == nil then -- the folder that was asked for must be readable
    paths = entries_of(folder)
  else
    paths = entries_of(folder, unreadable)
  end
  seen[folders.identity(folder) or ""] = true
  for _, path in ipairs(paths) do
    if lfs.attributes(path, "mode") ~= "directory" then
      found[#found + 1] = path
    elseif depth > 1 and not seen[folders.identity(path)] then
      gather(found, path, depth - 1, seen, unreadable)
    end
  end
end

---The paths of the files in a folder and below it, in order, but for hidden ones.
---@param folder string
---@param depth? integer # of folders, this one included; 8 unless given
---@param unreadable? string[] # gains the folders below it that cannot be read, which are otherwise an error
---@return string[]
function folders.files(folder, depth, unreadable)
  errors.expect(unreadable, "table|nil", "the list for unreadable folders")
  errors.expect(folder, "string", "the folder")
  errors.expect(depth, "number|nil", "the depth")
  local found = {}
  gather(found, folder, depth or 8, {}, unreadable)
  return found
end

return folders
