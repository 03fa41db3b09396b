-- What lies around the elements of a JSON file: nothing, an array's brackets, or an object's other members.
local core = require "lutra.core"

---A member of the outermost object: its key, and the range of its value.
---@alias lutra.OuterMember { name: string, start: integer, stop: integer }

---@class lutra.Document
---@field bytes lutra.Bytes
---@field stop integer
---@field encoding? "lines"|"array" # absent for an object that lacks the array
---@field start integer # of the elements
---@field in_object? boolean # the array is a member
---@field members lutra.OuterMember[]
---@field broken? lutra.Range # the first range outside the array that cannot be read
---@field is_cut? boolean # the file ends before the object does
local Document = {}
Document.__index = Document

-- How many places are tried in a search for the members that follow damage.
local MOST_TRIES = 200

---@param at integer
---@return string # the first byte from there on that is no blank, or "" at the end
---@return integer # its offset
function Document:peek(at)
  at = core.skip_json_space(self.bytes, math.min(at, self.stop), self.stop)
  return self.bytes:read(at, math.min(at + 1, self.stop)), at
end

---Reads members, from where one starts or from the comma before it.
---@param at integer
---@param members lutra.OuterMember[] # which gains them
---@param wanted? string # the key of the array to stop at
---@return "array"|"closed"|"cut"|"broken" # how it ended
---@return integer # after the array's or the object's bracket; or else where the last member starts
function Document:walk(at, members, wanted)
  local last = at
  while true do
    local byte, start = self:peek(at)
    if byte == "," then
      byte, start = self:peek(start + 1)
    end
    if byte == "}" then
      return "closed", start + 1
    end
    local name, first = core.read_json_key(self.bytes, start, self.stop)
    if not name and self.bytes:find(start, self.stop, ":") then
      return "broken", last
    elseif not name then
      return "cut", last
    elseif name == wanted and self:peek(first) == "[" then
      return "array", first + 1
    end
    local after, flaw = core.skip_json_value(self.bytes, first, self.stop)
    local is_sound = flaw == "cut"
    if after then
      is_sound = self:peek(after):find "^[,}]?$" ~= nil
    end
    if not is_sound then
      return "broken", start
    end
    members[#members + 1] = { name = name, start = first, stop = after or self.stop }
    at, last = after or self.stop, start
  end
end

---@param from integer
---@param wanted string
---@return integer? # after the bracket of the next array that has that key, however deep it lies
function Document:search(from, wanted)
  local quoted = '"' .. wanted .. '"'
  local at = self.bytes:find(from, self.stop, quoted)
  while at do
    local _, first = core.read_json_key(self.bytes, at, self.stop)
    if first and self:peek(first) == "[" then
      return first + 1
    end
    at = self.bytes:find(at + 1, self.stop, quoted)
  end
end

---@param at integer # after the object's brace
---@param wanted string
function Document:enter_object(at, wanted)
  local outcome, reached = self:walk(at, self.members, wanted)
  local start = reached ---@type integer?
  if outcome == "closed" and self:peek(reached):find "[,{]" then
    self.members = {} -- it is the first of many objects
    return
  elseif outcome == "closed" then
    start = nil
  elseif outcome ~= "array" then
    start = self:search(reached, wanted)
    self.is_cut = outcome == "cut" and not start
    if start or outcome == "broken" then
      self.broken = { start = reached, stop = start or self.stop }
    end
  end
  self.encoding = start and "array"
  self.start = start or self.stop
  self.in_object = true
end

---Takes the members from an offset on, if they lead to the end of the file.
---@param at integer # after the array, or at a comma
---@param may_be_cut? boolean
---@return boolean # whether they do
function Document:finish(at, may_be_cut)
  if not self.in_object then
    return self:peek(at) == ""
  end
  local members = {}
  local outcome, reached = self:walk(at, members)
  local is_cut = may_be_cut and outcome == "cut"
  if not (is_cut or outcome == "closed" and self:peek(reached) == "") then
    return false
  end
  table.move(members, 1, #members, #self.members + 1, self.members)
  self.is_cut = is_cut
  return true
end

---As `finish`, from just after the first `mark` from which that can be done.
---@param from integer
---@param mark string
---@return boolean
function Document:finish_after(from, mark)
  local at = self.bytes:find(from, self.stop, mark)
  for _ = 1, MOST_TRIES do
    if not at or self:finish(at + 1) then
      return at ~= nil
    end
    at = self.bytes:find(at + 1, self.stop, mark)
  end
  return false
end

---Keeps what can be read of a file's end that has a flaw.
---@param at integer # after the array
function Document:salvage(at)
  local outcome, reached = "broken", at
  if self.in_object then
    outcome, reached = self:walk(at, self.members)
  end
  self.broken = self.broken or { start = select(2, self:peek(reached)), stop = self.stop }
  if self.in_object and outcome == "broken" then
    self:finish_after(reached + 1, ",")
  end
end

---@param bytes lutra.Bytes
---@param range lutra.Range
---@param within? string # the key of the array, if the file is one object
---@return lutra.Document
return function(bytes, range, within)
  local document = setmetatable(
    { bytes = bytes, encoding = "lines", start = range.start, stop = range.stop, members = {} },
    Document
  )
  local byte, at = document:peek(range.start)
  if byte == "[" and document:peek(at + 1):find "^[{%],]?$" then
    document.encoding, document.start = "array", at + 1
  elseif byte == "{" and within then
    document:enter_object(at + 1, within)
  end
  return document
end
