-- What `lutra --help` prints.
local commands = require "lutra.cli.command"
local line = require "lutra.cli.command.line"
local lists = require "lutra.base.lists"

local USAGE = [[
lutra answers questions about performance traces.

Usage: lutra COMMAND [ARGUMENTS]    run a command; lutra COMMAND --help says more
       lutra FILE.lua [ARGUMENTS]   run a script
       lutra -e CODE [TRACE...]     print what a line of Lua gives
       lutra                        on a terminal, the same as lutra repl
       lutra --help | --version

%s
Options for every command; for a script, put them before its name:
%s
Exit status: 0 done; 1 unusable input, a failed write or a script's error; 2 wrong usage;
3 a check failed.
]]

local ENTRY = "  %-18s %s\n"

---@return string # each group's question, with its commands under it
local function listing()
  local entries = {}
  for _, name in ipairs(commands.names()) do
    local ok, command = pcall(commands.named, name)
    local group, summary = "other", "(broken: run it to see why)"
    if ok then
      group, summary = command.group or "other", command.summary
    end
    entries[group] = (entries[group] or "") .. ENTRY:format(name, summary)
  end
  local parts = {}
  for _, group in ipairs(commands.GROUPS) do
    if entries[group.name] then
      table.insert(parts, group.question .. "\n" .. entries[group.name])
    end
  end
  return table.concat(parts, "\n")
end

---@return string
return function()
  local global = lists.map(line.GLOBAL_OPTIONS, function(option)
    return ENTRY:format(option[1] .. " " .. (option.value or ""), option.help)
  end)
  return USAGE:format(listing(), table.concat(global))
end
