-- What Tab offers. Only names and fields are looked up: no call on the line is made.
local tables = require "lutra.table"
local api = require "lutra.base.api"
local commands = require "lutra.cli.command"
local lfs = require "lfs"
local lists = require "lutra.base.lists"
local manual = require "lutra.cli.repl.manual"
local operators = require "lutra.table.expression.operators"
local options = require "lutra.base.options"
local calls = require "lutra.cli.repl.calls"
local traces = require "lutra.trace"

local KEYWORDS = "and break do else elseif end false for function if in local nil not or repeat "
  .. "return then true until while"

---The value of a path such as `traces[2].slices`.
---@param globals table
---@param path string
---@return any
local function value_at(globals, path)
  local chunk = load("return " .. path, "=path", "t", globals)
  local ok, value = pcall(chunk or error)
  if ok then
    return value
  end
end

local PATH = "[%a_][%w_.%[%]]*"

---@param code string
---@return string # with blanks in place of each closed string
---@return boolean # it ends inside another
local function without_strings(code)
  local first, _, opening = code:find "([\"'])"
  local long = code:find("[[", 1, true)
  if long and (not first or long < first) then
    first, opening = long, "]]"
  end
  if not first then
    return code, false
  end
  local _, last = code:gsub("\\.", "__"):find(opening, first + #opening, true)
  if not last then
    return code:sub(1, first - 1), true
  end
  return without_strings(
    code:sub(1, first - 1) .. (" "):rep(last - first + 1) .. code:sub(last + 1)
  )
end

---In SQL: the trace's tables, and the columns of those that are named, or before `from` of `slices`.
---@param trace any
---@param code string
---@return string[]
local function sql_names(trace, code)
  if not traces.is(trace) then
    return {}
  end
  local names = {}
  for _, name in ipairs(trace:tables()) do
    names[#names + 1] = name
    local is_named = code:find("%f[%w_]" .. name .. "[^%w_]")
    local is_default = name == "slices" and not code:lower():find "from"
    if is_named or is_default then
      lists.extend(names, tables.names_with_raw(trace[name]))
    end
  end
  return names
end

---The columns of the tables in the code, those that it defines, and if none fits, functions.
---@param globals table
---@param code string
---@param outside string # the code less its strings
---@return string[] columns
---@return string[] functions
local function expression_names(globals, code, outside)
  local columns = {}
  if outside:find "^%s*:" then
    outside = "_" .. outside
  end
  for path in outside:gmatch(PATH) do
    local value = value_at(globals, path)
    if tables.is(value) then
      lists.extend(columns, tables.names_with_raw(value))
    end
  end
  for defined in code:gmatch "[\"'{,]%s*([%a_][%w_]*)%s*=[^=]" do
    columns[#columns + 1] = defined
  end
  return columns, operators.functions()
end

---@param value any
---@param mark "."|":"
---@return string[]
local function members(value, mark)
  if traces.is(value) and mark == ":" then
    return lists.sorted_keys(api.members["trace:"])
  elseif traces.is(value) then
    return lists.extend(value:tables(), { "path", "name", "format", "options", "source" })
  end
  local names, class = {}, (getmetatable(value) or {}).__index
  if type(value) == "table" then
    lists.extend(names, lists.sorted_keys(value))
  end
  if type(class) == "table" then
    lists.extend(names, lists.sorted_keys(class))
  end
  return names
end

---@param globals table
---@param code string # up to the word
---@param outside string
---@return string[]
local function code_names(globals, code, outside)
  local path, mark = outside:match("(" .. PATH .. ")([.:])$")
  if path and not outside:sub(1, -#path - 2):find "[.:]$" then
    return members(value_at(globals, path), mark)
  elseif code:find ":$" then
    return lists.sorted_keys(api.members["t:"]) -- most calls give a table
  elseif code:find "[^.]%.$" then
    return {}
  end
  local names = lists.extend(lists.sorted_keys(globals), lists.sorted_keys(_G))
  for word in KEYWORDS:gmatch "%S+" do
    names[#names + 1] = word
  end
  return lists.extend(names, lists.sorted_keys(calls.commands()))
end

---@param outside string # the code up to the word, less its strings
---@return string[]? # the command's options, if the word is a key in the braces of its call
local function option_names(outside)
  local called, before = outside:gsub("%b{}", ""):match "([%a_][%w_]*)[%s(]*({[^{]*)$"
  local name = called and before:find "[{,]%s*$" and calls.commands()[called]
  if name then
    return lists.map(commands.named(name).options or {}, options.key_of)
  end
end

---@param typed string # a path, less its last word
---@return string[] # how it may go on
local function file_names(typed)
  local folder, start = typed:match "^(.-)([^/]*)$"
  local names = {}
  for name in lfs.dir(folder .. ".") do
    if name:sub(1, #start) == start and name ~= "." and name ~= ".." then
      local rest = name:sub(#start + 1)
      if lfs.attributes(folder .. name, "mode") == "directory" then
        rest = rest .. "/"
      end
      names[#names + 1] = rest
    end
  end
  return names
end

---@param names string[]
---@param word string
---@return string[]
local function starting_with(names, word)
  return lists.sorted_keys(lists.set(lists.map(names, function(name)
    local is_private = name:find "^_." and not word:find "^_"
    if name:sub(1, #word) == word and not is_private then
      return name
    end
  end)))
end

---@param globals table
---@param typed string # the entry so far, up to the cursor
---@return string[] # the whole words that its last one may become
return function(globals, typed)
  local code, word = typed:match "^(.-)([%w_]*)$"
  local outside, in_string = without_strings(code)
  local of_command = not in_string and option_names(outside)
  if of_command then
    return starting_with(of_command, word)
  elseif not in_string then
    return starting_with(code_names(globals, code, outside), word)
  elseif outside:find "help[%s(]*$" then
    return starting_with(lists.extend(manual.topics(), lists.sorted_keys(calls.commands())), word)
  elseif outside:find "lutra%.open[%s(]*$" then
    return starting_with(file_names(code:match "[^\"']*$"), word)
  elseif outside:find "sql[%s(]*$" then
    return starting_with(
      sql_names(value_at(globals, outside:match("(" .. PATH .. "):sql") or "trace"), code),
      word
    )
  end
  local columns, functions = expression_names(globals, code, outside)
  columns = starting_with(columns, word)
  if #columns > 0 then
    return columns
  end
  return starting_with(functions, word)
end
