-- The operations in time, called in a query as in `from intersect(slices, states, tid)`. Their columns
-- depend on their arguments, which SQLite allows no function. So each is run before the statement is
-- prepared, and its result takes its place.
local lists = require "lutra.base.lists"
local masked = require "lutra.table.sql.masked"
local units = require "lutra.base.units"

---@class lutra.CallHost
---@field select fun(statement: string): lutra.Table
---@field table fun(name: string): lutra.Table? # one of lutra's, as it is
---@field offer fun(rows: lutra.Table): string # the name, in SQL, under which it is attached
---@field refuse fun(problem: string): any

local calls = {}

-- What each takes before its keys.
local ARGUMENTS = {
  asof = { "table", "table" },
  enclosing = { "table", "table" },
  intersect = { "table", "table" },
  subtract = { "table", "table" },
  union = { "table" },
  nest = { "table" },
  buckets = { "table", "width" },
}

---@param text string # between the brackets of a call
---@return string[]
local function arguments_in(text)
  local flat = masked(text):gsub("%b()", function(part)
    return ("_"):rep(#part)
  end)
  local arguments = {}
  for first, after in flat:gmatch "()[^%s,][^,]*()" do
    local length = #flat:sub(first --[[@as integer]], after - 1):gsub("%s+$", "")
    arguments[#arguments + 1] = text:sub(first --[[@as integer]], first + length - 1)
  end
  return arguments
end

---@param mask string # of a statement, up to a call in it
---@param at integer # just after a WITH
---@return integer? # the end of the last of its tables that is complete
local function end_of_clause(mask, at)
  local stop
  while at do
    local head, after = mask:match("^(.-)%f[%w_]as%f[^%w_][%a%s]*%b()()", at)
    if not head or head:gsub("%b()", ""):find "%(" then
      break
    end
    stop, at = after - 1, mask:match("^%s*,()", after)
  end
  return stop
end

---A WITH clause inside brackets that have closed is out of scope.
---@param text string # a statement, up to a call in it
---@return string[] # the WITH clauses that the call sees, outermost first
local function clauses_in_scope(text)
  local mask, clauses = masked(text), {}
  local open_parts = mask:gsub("%b()", function(part)
    return ("_"):rep(#part)
  end)
  for first, at in open_parts:gmatch "%f[%w_]()with%s()" do
    local stop = end_of_clause(mask, at --[[@as integer]])
    clauses[#clauses + 1] = stop and text:sub(first --[[@as integer]], stop)
  end
  return clauses
end

---@param clauses string[]
---@param query string
---@return string # the query, inside those clauses
local function within(clauses, query)
  for index = #clauses, 1, -1 do
    query = ("%s select * from (%s)"):format(clauses[index], query)
  end
  return query
end

---@param argument string
---@return string
local function unquoted(argument)
  return argument:match "^'(.*)'$" or argument:match '^"(.*)"$' or argument
end

---@type table<string, fun(argument: string, with: string[], host: lutra.CallHost): any>
local READERS = {
  table = function(argument, with, host)
    local own = #with == 0 and host.table(unquoted(argument))
    return own or host.select(within(with, "select * from " .. argument))
  end,
  width = function(argument, with, host)
    return units.duration(unquoted(argument))
      or host.select(within(with, ("select %s as width"):format(argument))):get "width"
  end,
}

---Names in SQL ignore case.
---@param rows lutra.Table
---@param key string
---@return string
local function name_in(rows, key)
  if rows:has(key) then
    return key
  end
  for _, column in ipairs(rows:columns()) do
    if column.name:lower() == key:lower() then
      return column.name
    end
  end
  return key
end

---@param name string
---@param arguments string[]
---@param with string[]
---@param host lutra.CallHost
---@return lutra.Table
local function result_of(name, arguments, with, host)
  local kinds, values = ARGUMENTS[name], {}
  if #arguments < #kinds then
    host.refuse(("write %s(%s, key, ...)"):format(name, table.concat(kinds, ", ")))
  end
  for index, kind in ipairs(kinds) do
    values[index] = READERS[kind](arguments[index], with, host)
  end
  values[#kinds + 1] = lists.map({ table.unpack(arguments, #kinds + 1) }, function(key)
    return name_in(values[1], unquoted(key))
  end)
  ---@type boolean, any
  local ok, result = pcall(values[1][name], table.unpack(values, 1, #kinds + 1))
  if not ok and type(result) == "string" then
    host.refuse(("%s: %s"):format(name, (result:gsub("^.-:%d+: ", ""))))
  elseif not ok then
    error(result)
  end
  return result
end

---@param text string
---@return integer? first # of the first call in the first statement
---@return string name
---@return integer opening # its bracket
---@return integer after
local function first_call(text)
  local mask = masked(text):match "^[^;]*"
  for first, name, opening in mask:gmatch "%f[%w_]()(%a+)%s*()%(" do
    local keyword = ARGUMENTS[name] and mask:sub(1, first - 1):reverse():match "^%s*([%w_]*)"
    local after = mask:match("^%b()()", opening)
    if keyword and after and lists.has({ "from", "join" }, keyword:reverse()) then
      return first, --[[@as integer]]
        name,
        opening,
        after
    end
  end
  return nil, "", 0, 0
end

---Runs the calls in the first statement of the text, and puts their results in their places.
---@param text string
---@param host lutra.CallHost
---@return string
function calls.expand(text, host)
  local first, name, opening, after = first_call(text)
  if not first then
    return text
  end
  local before = text:sub(1, first - 1)
  local arguments = arguments_in(text:sub(opening + 1, after - 2))
  local rows = result_of(name, arguments, clauses_in_scope(before), host)
  return calls.expand(before .. host.offer(rows) .. text:sub(after), host)
end

return calls
