-- The account of what was wrong with a trace: one entry for each kind, with its first place.
local tables = require "lutra.table"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local new_builder = require "lutra.table.builder"

---@class lutra.Problem
---@field kind string # one word, the same for every problem of the kind
---@field message? string # for text output; the count is put after it
---@field severity? "warning"|"info" # only a warning is printed, and fails --strict; the default
---@field rows? lutra.Table # gives the count, unless that is given, and the place, from `raw`
---@field count? integer # 0 reports nothing
---@field file? string
---@field line? integer
---@field offset? integer
---@field example? string|false # false for binary data, which has no lines either

---@class lutra.Problems
---@field package file string # for problems that have no place
---@field package binary? boolean # the trace has no lines
---@field by_offset? boolean # a line may hold the whole trace, so a warning gives the offset too
---@field package entries table<string|integer, lutra.Problem>
---@field package printed table<string, integer> # each kind's count when it was last printed
---@field package log lutra.Log
local Problems = {}
Problems.__index = Problems

local KEYS = { "kind", "message", "severity", "rows", "count", "file", "line", "offset", "example" }
local EXAMPLE_BYTES = 160

---@param account lutra.Problems
---@param entry lutra.Problem
---@param count integer
local function take_back(account, entry, count)
  entry.count = (entry.count or 1) - count
  if entry.count ~= 0 then
    return
  end
  for index, other in ipairs(account.entries) do
    if other == entry then
      account.entries[entry.kind] = nil
      table.remove(account.entries, index)
    end
  end
end

---Only this is kept of a problem's rows, since they may keep large tables in memory.
---@param rows lutra.Table # which may be in order of time
---@return lutra.Table? # the `raw` of the one that comes first in the input
local function first_place(rows)
  if #rows > 0 and tables.knows_places(rows) then
    return rows:select({}):sort("position(raw)"):head(1)
  end
  return nil
end

---@param problem lutra.Problem
---@return function? # takes it back
function Problems:add(problem)
  errors.expect_keys(problem, KEYS, "report")
  errors.expect(problem.kind, "string", "a problem's kind")
  local severity = problem.severity or "warning"
  if severity ~= "warning" and severity ~= "info" then
    errors.misuse("%s", errors.unknown("severity", severity, { "warning", "info" }))
  elseif problem.rows then
    tables.expect(problem.rows, "a problem's rows")
  end
  local count = problem.count
  if not count and problem.rows then
    count = #problem.rows
  end
  if count == 0 then
    return
  end
  local entry = self.entries[problem.kind]
  if entry then
    entry.count = (entry.count or 1) + (count or 1)
  else
    entry = lists.copy(problem, { severity = severity, count = count })
    entry.rows = problem.rows and first_place(problem.rows)
    self.entries[problem.kind], self.entries[#self.entries + 1] = entry, entry
  end
  if severity == "warning" then
    self.log:expect(self)
  end
  return function()
    take_back(self, entry, count or 1)
  end
end

---Counting lines takes a pass over the input, so it waits until someone looks.
---@param account lutra.Problems
---@param entry lutra.Problem
---@return { file?: string, line?: integer, offset?: integer, example?: string|false }
local function place_of(account, entry)
  local first = entry.rows
  if not first then
    return entry
  end
  local place = first:select("file = file(raw)", "offset = offset(raw)"):record()
  if account.binary or entry.example == false then
    return place
  end
  place.line = first:select("line = line(raw)"):get "line"
  place.example = entry.example or first:get "raw"
  if account.by_offset and place.example then
    place.example = place.example:sub(1, 10 * EXAMPLE_BYTES):gsub("%s+", " ")
  end
  return place
end

---@param text? string|false
---@return string?
local function shortened(text)
  if not text then
    return nil
  end
  local trimmed = text:sub(1, 10 * EXAMPLE_BYTES):match "^%s*(.*)"
  if #trimmed > EXAMPLE_BYTES then
    return trimmed:sub(1, EXAMPLE_BYTES) .. "..."
  end
  return trimmed
end

---@param entry lutra.Problem
---@return string
local function message_of(entry)
  return entry.message or (entry.kind:gsub("_", " "))
end

---@return lutra.Table
function Problems:table()
  local rows = new_builder {
    "kind:text",
    "severity:text",
    "count:int",
    "file:text",
    "line:int",
    "offset:int",
    "example:text",
    "message:text",
  }
  for _, entry in ipairs(self.entries) do
    local at = place_of(self, entry)
    local file, example = at.file or self.file, shortened(at.example)
    rows:add(
      entry.kind,
      entry.severity,
      entry.count or 1,
      file,
      at.line,
      at.offset,
      example,
      message_of(entry)
    )
  end
  return rows:finish()
end

---@param account lutra.Problems
---@param entry lutra.Problem
---@return string
local function describe(account, entry)
  local at = place_of(account, entry)
  local place = at.file or account.file
  if at.line then
    place = place .. ":" .. at.line
  end
  if at.offset and (account.by_offset or not at.line) then
    place = ("%s, byte %d"):format(place, at.offset)
  end
  local text = ("%s: %s"):format(place, message_of(entry))
  if entry.count then
    text = text .. ": " .. entry.count
  end
  if not at.example or at.example == "" then
    return text
  elseif (entry.count or 1) > 1 then
    return ('%s (first: "%s")'):format(text, shortened(at.example))
  end
  return ('%s ("%s")'):format(text, shortened(at.example))
end

---The warnings that are new since the last call.
---@return string[]
function Problems:take_warnings()
  return lists.map(self.entries, function(entry)
    if entry.severity == "warning" and self.printed[entry.kind] ~= (entry.count or 1) then
      self.printed[entry.kind] = entry.count or 1
      return describe(self, entry)
    end
  end)
end

---@param kind string
---@return boolean
function Problems:has(kind)
  return self.entries[kind] ~= nil
end

---@param file string
---@param binary? boolean
---@param log lutra.Log # which prints its warnings
---@return lutra.Problems
return function(file, binary, log)
  local account = { file = file, binary = binary, log = log, entries = {}, printed = {} }
  return setmetatable(account, Problems)
end
