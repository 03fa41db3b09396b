-- A busted helper. A spec fails if a trace that it opened has warnings, and it never read that trace's
-- `problems`. One that damages a trace on purpose, and checks something else, has the tag #warns.
local busted = require "busted"
local new_problems = require "lutra.trace.problems"
local settings = require "lutra.base.settings"

local log = settings.log
local Problems = getmetatable(new_problems("", false, log))
local as_table, read = Problems.table, setmetatable({}, { __mode = "k" })

function Problems.table(account)
  read[account] = true
  return as_table(account)
end

local function unread_warnings()
  for _, account in ipairs(log.waiting) do
    local _ = read[account] and account:take_warnings()
  end
  return log:take()
end

local may_warn, place
busted.subscribe({ "test", "start" }, function(element)
  log:take()
  may_warn, place = false, element.trace.short_src .. ":" .. element.trace.currentline
  while element do
    may_warn = may_warn or (element.name or ""):find "#warns" ~= nil
    element = busted.parent(element)
  end
  return nil, true
end)

busted.after_each(function()
  local warnings = unread_warnings()
  assert(
    may_warn or #warnings == 0,
    place .. ": warnings that the spec did not look at:\n" .. table.concat(warnings, "\n")
  )
end)
