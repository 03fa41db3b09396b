-- What a trace's path names, before its format is known: a folder, or a file's bytes and its text.
local errors = require "lutra.base.errors"
local folders = require "lutra.base.folders"
local inputs = require "lutra.base.inputs"
local lfs = require "lfs"
local lists = require "lutra.base.lists"
local shell = require "lutra.write.shell"
local traces = require "lutra.trace"
local open = require "lutra.read.open"

---@class lutra.Opened
---@field path string
---@field name string # for messages
---@field bytes? lutra.Source # absent for a folder
---@field members? lutra.Member[] # of an archive
---@field neighbour fun(name: string): lutra.Source?, integer # the first file beside it that fits, and how many do
---@field may_be_empty? boolean
---@field package text? lutra.Source
local Opened = {}
Opened.__index = Opened

---@param source lutra.Source
local function refuse_bzip2(source)
  if source:bytes(5, 10) == "1AY&SY" then
    local message = "%s is compressed with bzip2; unpack it first: bzip2 -dk %s"
    errors.fail(message:format(source.name, shell.line { source.name }))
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
---@return string[] # the files that it fits, in order
local function files_in(folder, name)
  local before, starred, after = name:match "^(.-)([^/]*%*[^/]*)(.*)$"
  if not starred then
    inputs.look_for(folder .. name)
    if folders.is_ordinary_file(folder .. name) then
      return { folder .. name }
    end
    return {}
  end
  local found = {}
  for _, entry in ipairs(inputs.look_in(folder .. before, pattern_of(starred))) do
    lists.extend(found, files_in(folder .. before .. entry, after))
  end
  return found
end

---@param member lutra.Member # of this archive
---@return lutra.Opened
function Opened:member(member)
  local source = member.source
  local input = setmetatable({ path = source.name, name = source.name, bytes = source }, Opened)
  function input.neighbour(name)
    local wanted = pattern_of(normalised(member.name .. "/../" .. name))
    local found = lists.filter(self.members, function(other)
      return normalised(other.name):find(wanted) ~= nil
    end)
    table.sort(found, function(a, b)
      return a.name < b.name
    end)
    if #found == 0 then
      return nil, 0
    end
    return found[1].source, #found
  end
  refuse_bzip2(source)
  return input
end

---@param path string
---@return lutra.Opened
return function(path)
  local input, folder = setmetatable({ path = path, name = path }, Opened), path .. "/"
  if path == "-" or lfs.attributes(path, "mode") ~= "directory" then
    input.bytes, folder = open.files(path), path:match "^(.*/)" or "./"
    input.name, input.members = input.bytes.name, input.bytes:members()
    refuse_bzip2(input.bytes)
  end
  function input.neighbour(name)
    if path == "-" then
      return nil, 0
    end
    local found = files_in(folder, name)
    if #found == 0 then
      return nil, 0
    end
    return open.files(found[1]), #found
  end
  return input
end
