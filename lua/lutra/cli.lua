-- The command line: which script to run, and the exit status.
local commands = require "lutra.command"
local core = require "lutra.core"
local errors = require "lutra.errors"
local files = require "lutra.files"
local line = require "lutra.command.line"
local lists = require "lutra.lists"
local options = require "lutra.command.options"
local problems = require "lutra.problems"
local search = require "lutra.search"
local settings = require "lutra.settings"

local cli = {}

local USAGE = [[
lutra answers questions about performance traces.

Usage: lutra COMMAND [ARGUMENTS]    run a command; lutra COMMAND --help says more
       lutra FILE.lua [ARGUMENTS]   run a script
       lutra -e CODE [TRACE...]     print what a line of Lua gives
       lutra                        on a terminal, the same as lutra repl
       lutra --help | --version

Commands:
%s
Options for every command; for a script, put them before its name:
%s
Exit status: 0 done; 1 unusable input, a failed write or a script's error; 2 wrong usage;
3 a check failed.
]]

---@return string
local function usage()
  local listed = lists.map(commands.names(), function(name)
    local ok, command = pcall(commands.named, name)
    return ("  %-18s %s\n"):format(name, ok and command.summary or "(broken: run it to see why)")
  end)
  local global = lists.map(line.GLOBAL_OPTIONS, function(option)
    return ("  %-18s %s\n"):format(option[1] .. " " .. (option.value or ""), option.help)
  end)
  return USAGE:format(table.concat(listed), table.concat(global))
end

---Takes the global options off the front of the arguments.
---@param arguments string[]
local function take_global_options(arguments)
  for _, option in ipairs(line.GLOBAL_OPTIONS) do
    local name, value = (arguments[1] or ""):match "^([^=]*)=?(.*)"
    if name == option[1] then
      table.remove(arguments, 1)
      value = option.type == "flag" or value ~= "" and value or table.remove(arguments, 1) or ""
      commands.apply_global { [name:sub(3)] = options.value_of(option, value) }
      return take_global_options(arguments)
    end
  end
end

---A file that returns a command is run as one.
---@param path string
---@param arguments string[]
local function run_file(path, arguments)
  _G.arg = lists.extend({ [0] = path }, arguments)
  core.progress "working"
  local result = search.load(path)(table.unpack(arguments))
  if commands.is(result) then
    commands.run(result, path, arguments)
  end
end

---@param arguments string[]
local function dispatch(arguments)
  take_global_options(arguments)
  local first = table.remove(arguments, 1)
  if not first and core.terminal_size(io.stdin) and core.terminal_size(io.stdout) then
    commands.run(commands.named "repl", "repl", {})
  elseif first == "-e" then
    commands.run(require "lutra.repl.once", "-e", arguments)
  elseif not first then
    io.stderr:write(usage())
    errors.fail("give a command", 2)
  elseif first == "help" and arguments[1] then
    commands.run(commands.named(arguments[1]), arguments[1], { "--help" })
  elseif first == "--help" or first == "-h" or first == "help" then
    io.stdout:write(usage())
  elseif first == "--version" then
    io.stdout:write("lutra ", core.version, "\n")
  elseif first:find "^%-" then
    errors.fail(("'%s' must come after the command; see lutra --help"):format(first), 2)
  elseif first:find "%.lua$" then
    run_file(first, arguments)
  else
    commands.run(commands.named(first), first, arguments)
  end
end

---Prints what is still to be said.
---@param failure? lutra.Failure
---@return integer status
local function conclude(failure)
  local ok, unwritten = pcall(files.check, io.stdout, core.flush(io.stdout))
  failure = failure or not ok and unwritten or nil
  problems.flush()
  if failure then
    problems.say(failure.message)
    return failure.status
  end
  return settings.strict and problems.warnings > 0 and 3 or 0
end

---A script that leaves early still gets its warnings printed and its output checked.
---@param exit fun(status: integer, close: boolean)
---@return fun(status?: boolean|integer)
local function concluding(exit)
  return function(status)
    local own = conclude()
    local asked = status == false and 1 or status ~= true and math.tointeger(status or 0) or 0
    exit(asked ~= 0 and asked or own, true)
  end
end

---@param arguments string[]
---@return integer status
function cli.main(arguments)
  rawset(os, "exit", concluding(os.exit))
  local ok, failure = xpcall(dispatch, errors.as_failure, arguments)
  if not ok and not errors.is_failure(failure) then
    failure = errors.as_failure(failure) -- Lua calls no handler when it is out of memory
  end
  return conclude(not ok and failure or nil)
end

return cli
