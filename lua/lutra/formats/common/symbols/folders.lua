-- Where the files that hold symbols may be, in the order in which they are tried.
local lfs = require "lfs"
local lutra = require "lutra"

local folders = {}

local MOST_LISTED = 10000 -- files of one folder

---@param trace lutra.Trace
---@return string? # the folder that --symfs names
function folders.symfs(trace)
  local folder = trace.options.symfs
  if folder and lfs.attributes(folder, "mode") ~= "directory" then
    lutra.fail(("--symfs needs a folder, and %s is not one"):format(folder))
  end
  return folder and (folder:gsub("(.)/+$", "%1"))
end

---@return string # where `perf record` and `perf archive` keep copies of files
function folders.perf_cache()
  return (os.getenv "HOME" or "") .. "/.debug"
end

---perf keeps 20 bytes of a build id, and older versions fill a shorter one up with zeros.
---@param id? string # in hex
---@return string? # in a form that can be compared; nil if it is no id
function folders.padded_id(id)
  if id and id:find "^%x+$" and id:find "[^0]" then
    return (id .. ("0"):rep(40)):sub(1, 40)
  end
end

---@param id? string # in hex
---@return string[] # the ways to spell it in a path: linkers write ids of 20, 16 or 8 bytes
function folders.spellings(id)
  if not (id and folders.padded_id(id)) then
    return {}
  end
  local spellings = { id }
  for _, length in ipairs { 40, 32, 16 } do
    local spelling = assert(folders.padded_id(id)):sub(1, length)
    if spelling ~= id and folders.padded_id(spelling) == folders.padded_id(id) then
      table.insert(spellings, spelling)
    end
  end
  return spellings
end

---@param paths string[] # which gains the files that a folder keeps under a build id
---@param folder string
---@param id? string
local function add_by_id(paths, folder, id)
  for _, spelling in ipairs(folders.spellings(id)) do
    local stem = ("%s/.build-id/%s/%s"):format(folder, spelling:sub(1, 2), spelling:sub(3))
    if lfs.attributes(stem, "mode") == "file" then
      table.insert(paths, stem)
    end
    for _, ending in ipairs { "/elf", "/debug", "/vdso", ".debug" } do
      table.insert(paths, stem .. ending)
    end
  end
end

---@param symfs? string
---@param path string # of a module, as it was recorded
---@param id? string # its build id. Without one, nothing could prove that a debug file belongs to it
---@return string[]
function folders.candidates(symfs, path, id)
  local paths = {}
  local function add(file)
    table.insert(paths, file)
    if id then
      table.insert(paths, file .. ".debug")
    end
  end
  local is_path = path:find "^/"
  if symfs then
    if is_path then
      add(symfs .. path)
    end
    add(symfs .. "/" .. folders.base_name(path))
    for _, below in ipairs { "", "/.debug", "/usr/lib/debug" } do
      add_by_id(paths, symfs .. below, id)
    end
  end
  add_by_id(paths, folders.perf_cache(), id)
  add_by_id(paths, "/usr/lib/debug", id)
  if is_path then
    add(path)
  end
  return paths
end

---@param path string
---@return string # its last part
function folders.base_name(path)
  return path:match "^.*/(.*)$" or path
end

---@param folder string
---@return string[] # the files directly in it
function folders.listing(folder)
  lutra.try_source(folder) -- so that a batch notices a new file
  local is_readable, paths = pcall(lutra.files, folder, 1)
  if not is_readable then
    return {}
  end
  return table.move(paths, 1, math.min(#paths, MOST_LISTED), 1, {})
end

return folders
