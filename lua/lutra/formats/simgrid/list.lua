-- Finds a trace's files: those that a list names, or one that all ranks share.
local lfs = require "lfs"
local lutra = require "lutra"

local list = {}

---@class lutra.RankFile
---@field path? string # nil for the trace's own source
---@field name string # as the list has it
---@field rank? integer # nil if it is shared
---@field bytes integer

---@param source lutra.Source
---@return boolean
local function holds_actions(source)
  local head = "\n" .. source:bytes(1, 1 << 12)
  return head:find "\n%s*p?%d+[ \t]+init%f[%s\0]" ~= nil
    or head:find "\n%s*p?%d+[ \t]+compute[ \t]+[%d.]" ~= nil
    or head:find "\n%s*%d+[ \t]+[iI]?send[ \t]+%d+[ \t]+%d" ~= nil
    or head:find "\n%s*%d+[ \t]+[iI]?recv[ \t]+%d+[ \t]+%d" ~= nil
end

---@param base string
---@param entry string # of a list
---@return string
local function path_of(base, entry)
  if entry:find "^/" then
    return entry
  end
  return base .. entry
end

---smpirun writes paths from its working directory, which is often above the list; Batsim, from the list.
---@param path string # of the list
---@param entry string
---@return string? # what to put before the entries
local function base_of(path, entry)
  local folder = path:match "^.*/" or ""
  local bases = { folder, "" }
  for level = 1, 8 do
    table.insert(bases, folder .. ("../"):rep(level))
  end
  for _, base in ipairs(bases) do
    if lfs.attributes(path_of(base, entry), "mode") == "file" then
      return base
    end
  end
end

---@param source lutra.Source
---@return number
function list.certainty(source)
  if holds_actions(source) then
    return 0.9
  end
  local head = source:bytes(1, 1 << 12)
  local first = head:match "^%s*([^%c]-)%s*\n" or head:match "^%s*([^%c]+)$"
  if not first then
    return 0
  elseif first ~= source.name:match "[^/]*$" and base_of(source.name, first) then
    return 0.5
  elseif first:find "^[%w_./-]+%.txt$" then
    return 0.1
  end
  return 0
end

local NOT_FOUND = "%s:%d: cannot find %s from the list's folder, the working directory or above"

---A list names a file for each rank, or the same file for all of them.
---@param trace lutra.Trace
---@return lutra.RankFile[]
local function listed_files(trace)
  local entries = trace.source:match(lutra.rule "{name:rest}", { quiet = true })
  local files, is_listed, has_repeat, base = {}, {}, false, nil
  for _, name, line in entries:select("name", "line = line(raw)"):rows() do
    if not base and not name:find "^/" then
      base = base_of(trace.path, name)
    end
    local path = path_of(base or "", name)
    if lfs.attributes(path, "mode") ~= "file" then
      lutra.fail(NOT_FOUND:format(trace.name, line, name))
    elseif is_listed[path] then
      has_repeat = true
    else
      is_listed[path] = true
      table.insert(
        files,
        { path = path, name = name, rank = #files, bytes = lfs.attributes(path, "size") }
      )
    end
    if has_repeat and #files > 1 then
      lutra.fail(("%s:%d: a file is listed twice, but not for every rank"):format(trace.name, line))
    end
  end
  if #files == 0 then
    lutra.fail(trace.name .. " lists no file")
  elseif #files == 1 then
    files[1].rank = nil
  end
  return files
end

---@type fun(trace: lutra.Trace): lutra.RankFile[]
list.files = lutra.cached(function(trace)
  local source = trace.source
  local is_shared = holds_actions(source)
    or ("\n" .. source:bytes(1, 1 << 12)):find "\n%s*%d+[ \t]+%a"
  if not is_shared then
    return listed_files(trace)
  elseif trace.path == "-" then
    return { { name = "trace.txt", bytes = #source } }
  end
  return { { name = trace.path:match "[^/]*$", bytes = #source } }
end)

local GROUP_BYTES, GROUP_FILES = 1 << 20, 256

---For a loop over the files, a few small ones or one large one at a time.
---@param trace lutra.Trace
---@return fun(): lutra.Source?, lutra.RankFile[]
function list.groups(trace)
  local files, at = list.files(trace), 1
  return function()
    local group, paths, bytes = {}, {}, 0
    while
      files[at]
      and #group < GROUP_FILES
      and (#group == 0 or bytes + files[at].bytes <= GROUP_BYTES)
    do
      table.insert(group, files[at])
      paths[#group] = files[at].path
      bytes, at = bytes + files[at].bytes, at + 1
    end
    if #group == 0 then
      return nil, group
    elseif #paths == 0 then
      return trace.source, group
    end
    return lutra.source(paths, { text = true }), group
  end
end

return list
