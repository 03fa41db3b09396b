-- The files that are mapped into memory. Tables point into them, and so would show a file's new bytes if it were
-- written again in its place.
local core = require "lutra.core"
local folders = require "lutra.base.folders"
local lfs = require "lfs"
local lists = require "lutra.base.lists"

local mapped = {}

---@class lutra.MappedFile
---@field path string
---@field identity? string
---@field state? string
---@field size integer
---@field edges string

---By the bytes that hold them, for as long as those are in use.
---@type table<any, lutra.MappedFile[]>
local files = setmetatable({}, { __mode = "k" })

local EDGE = 256 -- bytes

---@param path string
---@param size integer
---@return string # the first and last bytes of so many
local function edges_of(path, size)
  local file <close> = io.open(path, "rb")
  if not file then
    return ""
  end
  local head = file:read(math.min(size, EDGE))
  file:seek("set", math.max(size - EDGE, 0))
  return (head or "") .. (file:read(math.min(size, EDGE)) or "")
end

---@param bytes lutra.Bytes
---@param path string # of the file that they are
function mapped.add(bytes, path)
  local state = path ~= "-" and core.file_state(path)
  if not state then
    return
  end
  local size = lfs.attributes(path, "size")
  local file = {
    path = core.real_path(path) or path,
    identity = folders.identity(path),
    state = state,
    size = size,
  }
  if #bytes == size and size > 0 then
    file.edges = bytes:read(0, math.min(size, EDGE)) .. bytes:read(math.max(size - EDGE, 0), size)
  else -- it has been unpacked
    file.edges = edges_of(path, size)
  end
  files[bytes] = { file }
end

---For files that become a part of other bytes.
---@param from lutra.Chain|lutra.Bytes
---@param to lutra.Chain|lutra.Bytes
function mapped.move(from, to)
  files[to], files[from] = lists.extend(files[to] or {}, files[from] or {}), nil
end

---For bytes that may lie within others, and outlive them.
---@param from lutra.Bytes
---@param to lutra.Bytes
function mapped.share(from, to)
  if files[from] then
    files[to] = lists.extend({}, files[from])
  end
end

---A file that has only grown, or that another has replaced under its name, still has its bytes.
---@param file lutra.MappedFile
---@return boolean
local function is_rewritten(file)
  if core.file_state(file.path) == file.state or folders.identity(file.path) ~= file.identity then
    return false
  end
  return lfs.attributes(file.path, "size") <= file.size
    or edges_of(file.path, file.size) ~= file.edges
end

---@return string?
local function first_rewritten()
  for _, list in pairs(files) do
    for _, file in ipairs(list) do
      if is_rewritten(file) then
        return file.path
      end
    end
  end
end

---@return string? # the path of a file that has been written over, and is still in use
function mapped.rewritten()
  if first_rewritten() then
    collectgarbage()
    collectgarbage() -- bytes have a finalizer, and so are gone only after a second round
    return first_rewritten()
  end
end

---For files that have been read again.
function mapped.forget()
  files = setmetatable({}, { __mode = "k" })
end

return mapped
