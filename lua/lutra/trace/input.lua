-- What a trace's path names, before its format is known: a folder, or a file's bytes and its text.
local errors = require "lutra.base.errors"
local inputs = require "lutra.base.inputs"
local lfs = require "lfs"
local shell = require "lutra.write.shell"
local traces = require "lutra.trace"
local open = require "lutra.read.open"

---@class lutra.Opened
---@field path string
---@field name string # for messages
---@field bytes? lutra.Source # absent for a folder
---@field members? lutra.Member[] # of an archive
---@field neighbour fun(name: string): lutra.Source? # a file beside it
---@field may_be_empty? boolean
---@field package text? lutra.Source
local Opened = {}
Opened.__index = Opened

-- Compression that lutra does not undo: an offset, the magic there, and the remedy.
---@type { [1]: integer, [2]: string, [3]: string, [4]: string }[]
local PACKED = {
  { 1, "\xfd7zXZ\0", "compressed with xz", "xz -dk" },
  { 5, "1AY&SY", "compressed with bzip2", "bzip2 -dk" },
}

---@param source lutra.Source
local function refuse_packed(source)
  for _, kind in ipairs(PACKED) do
    local at, magic, what, command = kind[1], kind[2], kind[3], kind[4]
    if source:bytes(at, at + #magic - 1) == magic then
      errors.fail(
        ("%s is %s; unpack it first: %s %s"):format(
          source.name,
          what,
          command,
          shell.line { source.name }
        )
      )
    end
  end
end

---@param text lutra.Source
---@return boolean
local function is_blank(text)
  local head = text:bytes(1, 1 << 16)
  return #text == #head and not head:find "%S"
end

---@param text lutra.Source
---@return boolean
local function has_only_returns(text)
  local head = text:bytes(1, 1 << 16)
  return head:find "\r[^\r]" ~= nil
    and not head:find "[\n\0]"
    and utf8.len(head, 1, #head // 2) ~= nil
end

---@return boolean # it is a file with no text at all
function Opened:is_empty()
  return self.bytes ~= nil and #self.bytes < 4 and #self.bytes:text() == 0
end

---@param format lutra.Format
---@return lutra.Source? # what that format reads; nil for a folder
function Opened:source_for(format)
  if not self.bytes or traces.is_binary(format, self.path) then
    return self.bytes
  elseif not self.text then
    local text = self.bytes:text()
    if is_blank(text) and not self.may_be_empty then
      errors.fail(("%s is empty; check that the capture ran"):format(self.name))
    elseif has_only_returns(text) then
      errors.fail(("%s ends its lines with CR alone; convert it: tr '\\r' '\\n'"):format(self.name))
    end
    self.text = text
  end
  return self.text
end

---@param path string # in an archive
---@return string # without any "." and ".."
local function normalised(path)
  local parts = {}
  for part in path:gmatch "[^/]+" do
    if part == ".." then
      table.remove(parts)
    elseif part ~= "." then
      table.insert(parts, part)
    end
  end
  return table.concat(parts, "/")
end

---@param path string # in which * stands for any part of a name
---@return string # a Lua pattern
local function pattern_of(path)
  return "^" .. path:gsub("%p", "%%%0"):gsub("%%%*", "[^/]*") .. "$"
end

---@param folder string # that ends in a slash
---@param name string # a path from there, with any *
---@return string? # the first file that it fits
local function file_in(folder, name)
  local before, starred, after = name:match "^(.-)([^/]*%*[^/]*)(.*)$"
  if not starred then
    inputs.look_for(folder .. name)
    if lfs.attributes(folder .. name, "mode") == "file" then
      return folder .. name
    end
    return nil
  end
  local is_folder, entries, state = pcall(lfs.dir, folder .. before)
  local fitting = {}
  if is_folder then
    for entry in entries, state do
      if entry:find(pattern_of(starred)) then
        table.insert(fitting, entry)
      end
    end
  end
  table.sort(fitting)
  for _, entry in ipairs(fitting) do
    local found = file_in(folder .. before .. entry, after)
    if found then
      return found
    end
  end
end

---@param member lutra.Member # of this archive
---@return lutra.Opened
function Opened:member(member)
  local source = member.source
  local input = setmetatable({ path = source.name, name = source.name, bytes = source }, Opened)
  function input.neighbour(name)
    local wanted = pattern_of(normalised(member.name .. "/../" .. name))
    for _, other in ipairs(self.members) do
      if normalised(other.name):find(wanted) then
        return other.source
      end
    end
  end
  refuse_packed(source)
  return input
end

---@param path string
---@return lutra.Opened
return function(path)
  local input, folder = setmetatable({ path = path, name = path }, Opened), path .. "/"
  if path == "-" or lfs.attributes(path, "mode") ~= "directory" then
    input.bytes, folder = open.files(path), path:match "^(.*/)" or "./"
    input.name, input.members = input.bytes.name, input.bytes:members()
    refuse_packed(input.bytes)
  end
  function input.neighbour(name)
    local found = path ~= "-" and file_in(folder, name)
    if found then
      return open.files(found)
    end
  end
  return input
end
