-- Commands as functions, for code at the prompt.
local tables = require "lutra.table"
local commands = require "lutra.cli.command"
local lists = require "lutra.base.lists"
local run = require "lutra.cli.command.run"
local settings = require "lutra.base.settings"
local traces = require "lutra.trace"

local calls = {}

---How a command would show a table that it has returned.
---@type table<lutra.Table, lutra.Writer>
local layouts = setmetatable({}, { __mode = "k" })

---@type table<function, string>
local command_names = setmetatable({}, { __mode = "k" })

---Commands by the names of their functions. Lua's own globals, such as `table`, come first.
---@return table<string, string>
function calls.commands()
  local names = {}
  for _, name in ipairs(commands.names()) do
    if name ~= "repl" and name ~= "batch" and name ~= "test" and _G[name] == nil then
      names[name:gsub("%-", "_")] = name
    end
  end
  return names
end

---At the prompt a query sees the variables too: tables by their names, and other values as `$name`.
---@param globals table
---@param query any
---@return lutra.Table
local function answer_query(globals, query)
  local values, trace = {}, rawget(globals, "trace")
  for name, value in next, globals do
    local is_plain = type(value) == "number" or type(value) == "string" or type(value) == "boolean"
    local is_hidden = trace and trace:has(name) -- the trace's own table comes first
    if is_plain or (tables.is(value) and not is_hidden) then
      values[name] = value
    end
  end
  return require("lutra.table.sql").select(query, values, trace)
end

---`trace:run` gives a table, and then its layout for text output, which the prompt must not print.
---@param values { n: integer, [integer]: any }
---@return { n: integer, [integer]: any }
function calls.without_layout(values)
  local is_answer = tables.is(values[1])
    and values.n == 3
    and (values[2] == nil or type(values[2]) == "function")
  if not is_answer then
    return values
  elseif values[3] then
    return table.pack(values[1], values[3])
  end
  return table.pack(values[1])
end

---@param name string # of a command
---@return boolean # whether its first argument is another trace, as that of diff is
local function takes_trace(name)
  local first = (commands.named(name).options or {})[1]
  return first ~= nil and first.type == "trace"
end

---@param globals table # its `trace` is the command's input, unless the first argument is one
---@param name string
---@return function
function calls.as_function(globals, name)
  local function call(...)
    if name == "sql" and type((...)) == "string" then
      return answer_query(globals, (...))
    end
    local trace, given = rawget(globals, "trace"), { ... }
    if type((...)) == "table" and getmetatable((...)) == nil then
      given = lists.copy((...))
    end
    if traces.is(given[1]) and not takes_trace(name) then
      trace = table.remove(given, 1)
    end
    local rows, layout, verdict = run.call(name, trace, given)
    if verdict then
      settings.log:say(verdict)
    end
    if rows and layout then
      rows = tables.copy(rows) -- it may be one of the trace's own
      layouts[rows] = layout
    end
    return rows
  end
  command_names[call] = name
  return call
end

---@param value any
---@return string? # the command that the value runs
function calls.command_of(value)
  return command_names[value]
end

---@param value any
---@return lutra.Writer? # how the command that gave the value would show it
function calls.layout_of(value)
  return layouts[value]
end

return calls
