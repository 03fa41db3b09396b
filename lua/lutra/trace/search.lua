-- Finds formats, models, analyses, layouts and scripts: in each folder of LUTRA_PATH, then in the user's own,
-- then among the bundled ones. The first hit wins, file by file.
local core = require "lutra.core"
local folders = require "lutra.base.folders"
local lfs = require "lfs"
local lists = require "lutra.base.lists"
local settings = require "lutra.base.settings"

local search = {}

---@alias lutra.Kind "formats"|"models"|"analyses"|"layouts"|"scripts"|"lib"|"spec"

---Those that hold code which a command may run. lutra bundles no `lib`.
---@type lutra.Kind[]
search.KINDS = { "scripts", "formats", "models", "analyses", "layouts", "lib" }

---@param name string
---@return string?
local function setting(name)
  local value = os.getenv(name)
  if value ~= "" then
    return value
  end
end

---@param variable string
---@param otherwise string # within the home folder
---@return string?
local function own_folder(variable, otherwise)
  local base, home = setting(variable), setting "HOME"
  if base then
    return base .. "/lutra"
  elseif home then
    return home .. otherwise .. "/lutra"
  end
end

---@return string?
function search.user_folder()
  return own_folder("XDG_CONFIG_HOME", "/.config")
end

---Where the REPL keeps its history.
---@return string?
function search.state_folder()
  return own_folder("XDG_STATE_HOME", "/.local/state")
end

---@param kind lutra.Kind
---@return string
function search.bundled_folder(kind)
  if kind == "scripts" then
    return settings.home .. "/scripts"
  end
  return settings.home .. "/lua/lutra/" .. kind
end

---@param kind lutra.Kind
---@param path string # that a search has given
---@return boolean
function search.is_bundled(kind, path)
  return path:find(search.bundled_folder(kind) .. "/", 1, true) == 1
end

---@return string[] # the entries of LUTRA_PATH
local function path_roots()
  local roots = {}
  for root in (setting "LUTRA_PATH" or ""):gmatch "[^:]+" do
    table.insert(roots, root)
  end
  return roots
end

---The team's and the user's, in search order.
---@return string[]
function search.own_roots()
  return lists.extend(path_roots(), { search.user_folder() })
end

---In search order.
---@param kind lutra.Kind
---@return string[]
function search.folders(kind)
  local found = search.own_roots()
  for index, root in ipairs(found) do
    found[index] = root .. "/" .. kind
  end
  found[#found + 1] = search.bundled_folder(kind)
  return found
end

---@param folder string
---@param name string
---@return string?
local function file_in(folder, name)
  for _, ending in ipairs { ".lua", "/init.lua" } do
    local path = folder .. "/" .. name .. ending
    if lfs.attributes(path, "mode") == "file" then
      return path
    end
  end
end

-- In a folder of the search path, this one keeps each copied file as it was.
search.ORIGINS = ".copied/"

---@param path string
---@return string?
function search.text_of(path)
  local file <close> = io.open(path, "rb")
  return file and file:read "a"
end

---`lutra copy` takes whole folders, and most of their files are never edited. Such a file holds nothing of the
---user's, so once lutra's own has changed, that is used.
---@param kind lutra.Kind
---@param name string
---@param folder string # of that kind
---@param path string # of the file in it
---@return boolean
local function is_outdated_copy(kind, name, folder, path)
  local bundled = file_in(search.bundled_folder(kind), name)
  if not bundled or bundled == path then
    return false
  end
  local origin =
    search.text_of(folder:sub(1, -#kind - 1) .. search.ORIGINS .. kind .. path:sub(#folder + 1))
  return origin ~= nil and origin == search.text_of(path) and origin ~= search.text_of(bundled)
end

---@param kind lutra.Kind
---@param name string # such as "ftrace" or "ftrace/markers"
---@return string? path
function search.find(kind, name)
  for _, folder in ipairs(search.folders(kind)) do
    local path = file_in(folder, name)
    if path and not is_outdated_copy(kind, name, folder, path) then
      return path
    end
  end
end

---Every file of that name, in search order. A folder that is on the path twice counts once.
---@param kind lutra.Kind
---@param name string
---@return string[] paths
function search.find_all(kind, name)
  local paths, seen = {}, {}
  for _, folder in ipairs(search.folders(kind)) do
    local path = file_in(folder, name)
    if
      path
      and not seen[folders.identity(path)]
      and not is_outdated_copy(kind, name, folder, path)
    then
      paths[#paths + 1], seen[folders.identity(path) or path] = path, true
    end
  end
  return paths
end

---A Lua file on the search path.
---@class lutra.File
---@field kind lutra.Kind
---@field name string # such as "pocl/phases"
---@field title string # the kind and the name, such as "formats/pocl/phases"
---@field relative string # the same with its ending, which may be "/init.lua"
---@field path string

---@param path string
---@return boolean
local function is_folder(path)
  return lfs.attributes(path, "mode") == "directory"
end

---@param found lutra.File[]
---@param kind lutra.Kind
---@param folder string
local function add_files(found, kind, folder)
  if not is_folder(folder) then
    return
  end
  for _, path in ipairs(folders.files(folder)) do
    local inside = path:sub(#folder + 2)
    local name = inside:match "^(.*)/init%.lua$" or inside:match "^(.*)%.lua$"
    if name then
      table.insert(found, {
        kind = kind,
        name = name,
        title = kind .. "/" .. name,
        relative = kind .. "/" .. inside,
        path = path,
      })
    end
  end
end

---@return lutra.File[] # those that are not bundled, in search order
function search.own_files()
  local found = {}
  for _, root in ipairs(lists.filter(search.own_roots(), is_folder)) do
    for _, kind in ipairs(search.KINDS) do
      add_files(found, kind, root .. "/" .. kind)
    end
  end
  return found
end

local DEEPEST, LARGEST = 5, 1 << 16 -- folders, and bytes

local SEARCHED = lists.set { "spec", "scripts", "formats", "models", "analyses", "layouts" }

---@param inside string # a file's path within a folder of the search path
---@return boolean # whether it is Lua outside the folders that are searched, or something else inside them
local function is_misplaced(inside)
  local folder = inside:match "^[^/]*"
  if not inside:find "%.lua$" then
    return SEARCHED[folder] == true
  elseif folder == "lib" then
    return SEARCHED[inside:match "^lib/([^/]*)/"] == true
  end
  return not SEARCHED[folder]
end

---@param root string
---@return string[] # its small files that no search can find
function search.misplaced_files(root)
  if not is_folder(root) then
    return {}
  end
  return lists.filter(folders.files(root, DEEPEST), function(path)
    local inside = path:sub(#root + 1):gsub("^/+", "")
    local is_backup = inside:find "~$" or ("/" .. inside):find "/%."
    return is_misplaced(inside) and not is_backup and (lfs.attributes(path, "size") or 0) < LARGEST
  end)
end

---@return string[] # the entries of LUTRA_PATH that are no folders
function search.missing_roots()
  return lists.filter(path_roots(), function(root)
    return not is_folder(root)
  end)
end

---@return lutra.File[]
function search.bundled_files()
  local found = {}
  for _, kind in ipairs(search.KINDS) do
    add_files(found, kind, search.bundled_folder(kind))
  end
  return found
end

---@param kind lutra.Kind
---@param name string
---@return string? path
function search.find_bundled(kind, name)
  return file_in(search.bundled_folder(kind), name)
end

---@param folder string
---@return string[]
local function names_in(folder)
  local names = {}
  local readable, entries, state = pcall(lfs.dir, folder)
  if not readable and tostring(entries):find "memory$" then
    error(entries, 0)
  elseif readable then
    for entry in entries, state do
      local name = entry:gsub("%.lua$", "")
      if name:find "^[%w_-]+$" and file_in(folder, name) then
        table.insert(names, name)
      end
    end
  end
  table.sort(names)
  return names
end

---In search order, and alphabetical within a folder.
---@param kind lutra.Kind
---@return string[]
function search.names(kind)
  local names, seen = {}, {}
  for _, folder in ipairs(search.folders(kind)) do
    for _, name in ipairs(names_in(folder)) do
      if not seen[name] then
        table.insert(names, name)
        seen[name] = true
      end
    end
  end
  return names
end

---@param path string
---@return function? # if the file is bundled, and is as it was when lutra was built
local function precompiled(path)
  local text = path:find(settings.home, 1, true) == 1 and search.text_of(path)
  local rest = text and core.compiled(text)
  if rest then
    local name = "@" .. path
    local empty = string.dump(assert(load("", name)))
    return assert(load(empty:sub(1, (select(2, empty:find(name, 1, true)))) .. rest, name, "b"))
  end
end

---The paths of the files that have been compiled.
---@type table<string, true>
search.loaded = {}

---Compiles a file of Lua source. A syntax error is raised as it is, with its file and line.
---@param path string
---@return function
function search.load(path)
  search.loaded[path] = true
  local chunk, problem = precompiled(path), nil
  if not chunk then
    chunk, problem = loadfile(path, "t")
  end
  return chunk or error(problem, 0)
end

return search
