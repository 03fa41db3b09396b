-- What a trace's path names, before its format is known: a folder, or a file's bytes and its text.
local errors = require "lutra.base.errors"
local lfs = require "lfs"
local shell = require "lutra.write.shell"
local traces = require "lutra.trace"
local open = require "lutra.read.open"

---@class lutra.Opened
---@field path string
---@field name string # for messages
---@field bytes? lutra.Source # absent for a folder
---@field may_be_empty? boolean
---@field package text? lutra.Source
local Opened = {}
Opened.__index = Opened

-- Archives, and compression that lutra does not undo: an offset, the magic there, and the remedy.
---@type { [1]: integer, [2]: string, [3]: string, [4]: string }[]
local PACKED = {
  { 1, "\xfd7zXZ\0", "compressed with xz", "xz -dk" },
  { 5, "1AY&SY", "compressed with bzip2", "bzip2 -dk" },
  { 1, "PK\3\4", "a zip archive", "unzip" },
  { 258, "ustar", "a tar archive", "tar -xf" },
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

---@param path string
---@return lutra.Opened
return function(path)
  local input = setmetatable({ path = path, name = path }, Opened)
  if path == "-" or lfs.attributes(path, "mode") ~= "directory" then
    input.bytes = open.files(path)
    input.name = input.bytes.name
    refuse_packed(input.bytes)
  end
  return input
end
