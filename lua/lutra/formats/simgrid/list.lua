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

---smpirun writes paths from its working directory, which is often above the list; Batsim, from the list.
---@param path string # of the list
---@param entry string
---@return string? # what to put before the entries
local function base_of(path, entry)
  local folder = path:match "^.*/" or ""
  local bases = { folder, "" }
  for level = 1, 8 do
    bases[#bases + 1] = folder .. ("../"):rep(level)
  end
  for _, base in ipairs(bases) do
    if lfs.attributes(entry:find "^/" and entry or base .. entry, "mode") == "file" then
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
  if first and first ~= source.name:match "[^/]*$" and base_of(source.name, first) then
    return 0.5
  end
  return first and first:find "^[%w_./-]+%.txt$" and 0.1 or 0
end

---@param trace lutra.Trace
---@return lutra.RankFile[]
function list.files(trace)
  local source = trace.source
  if holds_actions(source) or ("\n" .. source:bytes(1, 1 << 12)):find "\n%s*%d+[ \t]+%a" then
    return {
      { name = trace.path == "-" and "trace.txt" or trace.path:match "[^/]*$", bytes = #source },
    }
  end
  local files, seen, base = {}, {}, nil
  for _, name, line in
    source
      :match(lutra.rule "{name:rest}", { quiet = true })
      :select("name", "line = line(raw)")
      :rows()
  do
    base = base or not name:find "^/" and base_of(trace.path, name) or nil
    local path = name:find "^/" and name or (base or "") .. name
    if lfs.attributes(path, "mode") ~= "file" then
      lutra.fail(
        ("%s:%d: cannot find %s from the list's folder, the working directory or above"):format(
          trace.name,
          line,
          name
        )
      )
    elseif
      seen[path] and #files > 1 or seen[files[1] and files[1].path] == "again" and not seen[path]
    then
      lutra.fail(("%s:%d: a file is listed twice, but not for every rank"):format(trace.name, line))
    end
    files[#files + 1] = not seen[path]
        and { path = path, name = name, rank = #files, bytes = lfs.attributes(path, "size") }
      or nil
    seen[path] = seen[path] and "again" or "once"
  end
  if #files == 0 then
    lutra.fail(trace.name .. " lists no file")
  end
  files[1].rank = #files > 1 and 0 or nil
  return files
end

local GROUP_BYTES, GROUP_FILES = 1 << 20, 256

---For a loop over the files, a few small ones or one large one at a time.
---@param trace lutra.Trace
---@return fun(): lutra.Source?, lutra.RankFile[]
function list.groups(trace)
  local files, at = trace._files, 1
  return function()
    local group, paths, bytes = {}, {}, 0
    while
      files[at]
      and #group < GROUP_FILES
      and (#group == 0 or bytes + files[at].bytes <= GROUP_BYTES)
    do
      group[#group + 1], paths[#paths + 1] = files[at], files[at].path
      bytes, at = bytes + files[at].bytes, at + 1
    end
    if #group == 0 then
      return nil, group
    end
    return #paths > 0 and lutra.source(paths, { text = true }) or trace.source, group
  end
end

return list
