-- Finds the files of a recorded module: the binary, whose segments turn offsets into addresses, and the file with
-- the most symbols. A file with another build id is never used.
local elf = require "lutra.formats.common.symbols.elf"
local elf_symbols = require "lutra.formats.common.symbols.elf_symbols"
local folders = require "lutra.formats.common.symbols.folders"
local lutra = require "lutra"

local search = {}

---@class lutra.FoundModule
---@field binary? lutra.Elf
---@field tables lutra.SymbolTable[]
---@field is_complete? boolean # the tables have more than the exported functions
---@field is_unverified? boolean # it is this machine's file, and no build id was recorded
---@field reason? string # why there is no binary

---@param path string
---@return lutra.Elf?
---@return string? # why not, unless the file is absent
local function open(path)
  local source, problem = lutra.try_source(path)
  if not source then
    return nil, problem
  end
  return elf.read(source)
end

---The ELF files in the folder of --symfs, whatever their names.
---@type fun(trace: lutra.Trace): table<string, string[]>
local paths_by_id = lutra.cached(function(trace)
  local by_id, symfs = {}, folders.symfs(trace)
  for _, path in ipairs(symfs and folders.listing(symfs) or {}) do
    local file = open(path)
    local id = file and folders.padded_id(file.build_id)
    if id then
      by_id[id] = by_id[id] or {}
      table.insert(by_id[id], path)
    end
  end
  return by_id
end)

---@param found lutra.FoundModule
---@param file lutra.Elf # of that module
local function take(found, file)
  if not found.binary and not elf.is_debug_file(file) then
    found.binary = file
  end
  if not found.is_complete then
    local tables, is_complete = elf_symbols.tables(file)
    if is_complete or #found.tables == 0 then
      found.tables, found.is_complete = tables, is_complete
    end
  end
end

---@param found lutra.FoundModule
---@return boolean
local function is_done(found)
  return found.binary ~= nil and found.is_complete == true
end

---@param found lutra.FoundModule
---@param paths string[]
---@param id string # padded
local function try_paths(found, paths, id)
  for _, path in ipairs(paths) do
    if is_done(found) then
      return
    end
    local file, problem = open(path)
    if not file then
      found.reason = found.reason or problem
    elseif folders.padded_id(file.build_id) ~= id then
      found.reason = found.reason or "another build id"
    else
      take(found, file)
      found.reason = "only the debug file was found"
    end
  end
end

---@param found lutra.FoundModule
---@param paths string[]
local function take_first_binary(found, paths)
  for _, path in ipairs(paths) do
    local file, problem = open(path)
    if file and not elf.is_debug_file(file) then
      return take(found, file)
    end
    found.reason = found.reason or problem
  end
end

---@param trace lutra.Trace
---@param module string # its path, as it was recorded
---@param id? string # its build id, if that was recorded
---@return lutra.FoundModule
function search.module(trace, module, id)
  local symfs, found = folders.symfs(trace), { tables = {} }
  local path, deleted = module:gsub(" %(deleted%)$", "")
  if not folders.padded_id(id) then
    local paths = folders.candidates(symfs, path)
    if deleted > 0 and paths[#paths] == path then
      table.remove(paths) -- another file has taken its place
    end
    take_first_binary(found, paths)
    found.is_unverified = found.binary and found.binary.source.name == path
    id = found.binary and found.binary.build_id
  end
  local padded = folders.padded_id(id)
  if padded then
    try_paths(found, folders.candidates(symfs, path, id), padded)
  end
  if padded and not is_done(found) then
    try_paths(found, paths_by_id(trace)[padded] or {}, padded)
  end
  return found
end

---Whether this machine's files are the recorded ones, as far as the build ids show.
---@param modules lutra.Table # module, build_id
---@return boolean
function search.is_same_machine(modules)
  local has_proof = false
  for _, path, id in modules:where("build_id and starts(module, '/')"):rows("module", "build_id") do
    local file = folders.padded_id(id) and open(path)
    if file and folders.padded_id(file.build_id) ~= folders.padded_id(id) then
      return false
    elseif file then
      has_proof = true
    end
  end
  return has_proof
end

return search
