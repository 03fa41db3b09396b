-- Where warnings go. Those of a trace wait until the answer is out, so that each kind is printed
-- once, with its whole count.
local cells = require "lutra.write.cells"
local core = require "lutra.core"
local lists = require "lutra.base.lists"

---@class lutra.Log
---@field printed integer # how many warnings
---@field package waiting table<lutra.Problems|integer, any> # a list, and a set of the same
---@field package said table<string, true>
local Log = {}
Log.__index = Log

---Prints a line on standard error.
---@param message string
function Log.say(_, message)
  io.stdout:flush()
  io.stderr:write("lutra: ", cells.show(message), "\n")
end

---@param message string
function Log:warn(message)
  self.printed = self.printed + 1
  self:say("warning: " .. message)
end

---@param message string
function Log:warn_once(message)
  if not self.said[message] then
    self.said[message] = true
    self:warn(message)
  end
end

---A remark that is no warning. Each is said once.
---@param message string
function Log:note(message)
  if not self.said[message] then
    self.said[message] = true
    self:say("note: " .. message)
  end
end

---@param account lutra.Problems # which holds a new warning
function Log:expect(account)
  if not self.waiting[account] then
    self.waiting[#self.waiting + 1], self.waiting[account] = account, true
  end
end

---The warnings that are waiting, which then wait no more.
---@return string[]
function Log:take()
  local accounts, messages = self.waiting, {}
  self.waiting = {}
  for _, account in ipairs(accounts) do
    lists.extend(messages, account:take_warnings())
  end
  local has_formula, is_rounded, is_in_tmpfs = core.notices()
  if has_formula then
    self:note(
      "in CSV, text that looks like a formula has got a ' in front, so that no spreadsheet runs it; "
        .. "--exact leaves it as it is"
    )
  end
  if is_in_tmpfs then
    self:note(
      "tables that exceed the memory budget are stored in TMPDIR, which is a tmpfs and so saves no memory; "
        .. "set TMPDIR to a folder on a disk"
    )
  end
  if is_rounded then
    table.insert(
      messages,
      "a column of a query mixes floats with integers, which have lost their last digits; cast it to integer"
    )
  end
  return messages
end

---Prints them.
function Log:flush()
  for _, message in ipairs(self:take()) do
    self:warn(message)
  end
end

---@return lutra.Log
return function()
  return setmetatable({ printed = 0, waiting = {}, said = {} }, Log)
end
