-- The command line: which script to run, and the exit status.
local commands = require "lutra.cli.command"
local copies = require "lutra.cli.copies"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local files = require "lutra.write.files"
local inputs = require "lutra.base.inputs"
local line = require "lutra.cli.command.line"
local lists = require "lutra.base.lists"
local run = require "lutra.cli.command.run"
local search = require "lutra.trace.search"
local settings = require "lutra.base.settings"

local cli = {}

---A file that returns a command is run as one.
---@param path string
---@param arguments string[]
local function run_file(path, arguments)
  _G.arg = lists.extend({ [0] = path }, arguments)
  core.progress "working"
  inputs.protect(path)
  local result = search.load(path)(table.unpack(arguments))
  if commands.is(result) then
    run.with_line(result, path, arguments)
  end
end

---@param arguments string[]
local function dispatch(arguments)
  run.apply_global(line.take_global(arguments))
  local first = table.remove(arguments, 1)
  if not first and core.terminal_size(io.stdin) and core.terminal_size(io.stdout) then
    run.with_line(commands.named "repl", "repl", {})
  elseif first == "-e" then
    run.with_line(require "lutra.cli.repl.once", "-e", arguments)
  elseif not first then
    io.stderr:write(require "lutra.cli.usage"())
    errors.fail("give a command", 2)
  elseif first == "help" and arguments[1] then
    run.with_line(commands.named(arguments[1]), arguments[1], { "--help" })
  elseif first == "--help" or first == "-h" or first == "help" then
    io.stdout:write(require "lutra.cli.usage"())
  elseif first == "--version" then
    io.stdout:write("lutra ", core.version, "\n")
  elseif first:find "^%-" then
    errors.fail(("'%s' must come after the command; see lutra --help"):format(first), 2)
  elseif first:find "%.lua$" then
    run_file(first, arguments)
  else
    run.with_line(commands.named(first), first, arguments)
  end
end

---Prints what is still to be said.
---@param failure? lutra.Failure
---@return integer status
local function conclude(failure)
  local ok, unwritten = pcall(files.check, io.stdout, core.flush(io.stdout))
  if not ok and not failure then
    failure = unwritten --[[@as lutra.Failure]]
  end
  copies.warn_of_unused()
  settings.log:flush()
  if settings.profile then
    settings.profile.finish()
  end
  if failure then
    settings.log:say(failure.message)
    local advice = failure.is_mistake and copies.advice()
    if advice then
      settings.log:say("note: " .. advice)
    end
    return failure.status
  elseif settings.strict and settings.log.printed > 0 then
    return 3
  end
  return 0
end

---@param arguments string[]
---@return integer status
function cli.main(arguments)
  local status
  -- A script that leaves by os.exit still gets its warnings printed and its output checked.
  local _ <close> = setmetatable({}, {
    __close = function()
      core.concluded(status or conclude())
    end,
  })
  local ok, failure = xpcall(dispatch, errors.as_failure, arguments)
  if ok then
    status = conclude()
  else
    status = conclude(errors.as_failure(failure)) -- Lua calls no handler when it is out of memory
  end
  return status
end

return cli
