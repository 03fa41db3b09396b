-- Reads a header's numbers and strings one after another, and refuses the file if they do not fit it.
local lutra = require "lutra"

local WINDOW = 1 << 16 -- bytes that are fetched at once
local LONGEST_STRING = 4096

---@class lutra.Cursor
---@field source lutra.Source
---@field at integer # the offset of the next byte
---@field order "<"|">"
---@field package place? integer # in the file, of the part that this source was taken from
---@field package size integer
---@field package window string
---@field package window_at integer
local Cursor = {}
Cursor.__index = Cursor

---@param problem string
---@return any # never returns
function Cursor:refuse(problem)
  local message = "%s, byte %d: %s; copy or record the file again"
  return lutra.fail(message:format(self.source.name, self.place or self.at, problem))
end

---@param size integer
---@return boolean # whether so many bytes are left
function Cursor:has(size)
  return self.at >= 0 and size >= 0 and size <= self.size - self.at
end

---@param size integer
---@return integer # where they start
function Cursor:skip(size)
  if not self:has(size) then
    self:refuse "its header is cut short or damaged"
  end
  self.at = self.at + size
  return self.at - size
end

---@param size integer
---@return string
function Cursor:bytes(size)
  local start = self:skip(size)
  if start < self.window_at or self.at > self.window_at + #self.window then
    self.window, self.window_at =
      self.source:bytes(start + 1, start + math.max(size, WINDOW)), start
  end
  return self.window:sub(start - self.window_at + 1, self.at - self.window_at)
end

---@param format string # as for string.unpack, with no byte order
---@return any ...
function Cursor:read(format)
  return (self.order .. format):unpack(self:bytes(format:packsize()))
end

---@return string # that ends with a NUL
function Cursor:string()
  local start = self.at
  local text =
    self:bytes(math.max(math.min(LONGEST_STRING, self.size - start), 0)):match "^([^\0]*)\0"
  self.at = start
  if not text then
    self:refuse "its header is cut short or damaged"
  end
  self:skip(#text + 1)
  return text
end

---@param format "I4"|"I8" # of the size before it
---@return lutra.Source
function Cursor:blob(format)
  local start = self:skip(self:read(format))
  return self.source:sub(start + 1, self.at)
end

---@param source lutra.Source
---@param order "<"|">"
---@param place? integer # in the file, unless the source is the file
---@return lutra.Cursor
local function new(source, order, place)
  local cursor = { source = source, order = order, place = place, at = 0, size = #source }
  cursor.window, cursor.window_at = "", 0
  return setmetatable(cursor, Cursor)
end

---@param source lutra.Source # a part of this one, or made from that
---@return lutra.Cursor # at its start
function Cursor:within(source)
  return new(source, self.order, self.place or self.at)
end

return new
