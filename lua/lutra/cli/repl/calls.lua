-- Commands as functions, for code at the prompt.
local tables = require "lutra.table"
local commands = require "lutra.cli.command"
local run = require "lutra.cli.command.run"
local settings = require "lutra.base.settings"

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
    if name ~= "repl" and name ~= "batch" and _G[name] == nil then
      names[name:gsub("%-", "_")] = name
    end
  end
  return names
end

---@param globals table # its `trace` is the command's input
---@param name string
---@return function
function calls.as_function(globals, name)
  local function call(...)
    local is_list = type((...)) == "table" and getmetatable((...)) == nil
    local rows, for_people, verdict =
      run.call(name, rawget(globals, "trace"), is_list and ... or { ... })
    if verdict then
      settings.log:say(verdict)
    end
    if rows and for_people then
      rows = tables.copy(rows) -- it may be one of the trace's own
      layouts[rows] = for_people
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
