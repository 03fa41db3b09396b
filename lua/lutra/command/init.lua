-- Commands: defining one, finding it, and running it from the command line or from Lua.
local Table = require "lutra.table"
local core = require "lutra.core"
local errors = require "lutra.errors"
local files = require "lutra.files"
local formats = require "lutra.format"
local lfs = require "lfs"
local line = require "lutra.command.line"
local lists = require "lutra.lists"
local options = require "lutra.command.options"
local search = require "lutra.search"
local settings = require "lutra.settings"

---How a command is given its trace.
---@class lutra.Input
---@field name? string # in the help; TRACE unless given
---@field help? string
---@field default? string
---@field option? string # such as "-f --file", which may give it too
---@field formats? string[] # the formats that the command can read

---@class lutra.Command
---@field summary string # one line
---@field description? string # more for --help
---@field input? lutra.Input|false # false for a command that opens no trace; `run` then gets nil
---@field options? lutra.Option[]
---@field common? ("from"|"to"|"where"|"top")[] # more options, which many commands share
---@field own_output? boolean # it returns no table, so it has no --format or -o but its own
---@field run fun(trace: lutra.Trace, options: table<string, any>): lutra.Table?, any, any # see docs/scripting.md
---@field total? lutra.Total
---@field _main? fun(arguments: string[]) # of a built-in command that reads its own line

---How `lutra batch --total` answers over all traces.
---@class lutra.Total
---@field part fun(trace: lutra.Trace, options: table): lutra.Table
---@field merge fun(parts: lutra.Table, options: table): lutra.Table # they have gained the column `trace`

local commands = {}

local Command = {}

---Those that work on lutra itself, and so cannot be scripts.
commands.BUILT_IN = lists.set { "batch", "copy", "explain", "list", "new", "repl" }

---@param spec lutra.Command
---@return lutra.Command
function commands.define(spec)
  errors.expect_keys(
    spec,
    { "summary", "description", "input", "options", "common", "own_output", "run", "total" },
    "a command"
  )
  errors.expect(spec.summary, "string", "a command's summary")
  errors.expect(spec.run, "function", "a command's run")
  errors.expect_keys(
    spec.input or {},
    { "name", "help", "default", "option", "formats" },
    "a command's input"
  )
  options.check(spec.options)
  spec.options = lists.extend({}, spec.options or {})
  for _, name in ipairs(spec.common or {}) do
    spec.options[#spec.options + 1] = options.COMMON[name]
      or errors.misuse(
        "%s",
        errors.unknown("common option", name, lists.sorted_keys(options.COMMON))
      )
  end
  return setmetatable(spec, Command)
end

---@param value any
---@return boolean
function commands.is(value)
  return getmetatable(value) == Command
end

---@return string[] # in alphabetical order
function commands.names()
  local names = lists.extend(search.names "scripts", lists.sorted_keys(commands.BUILT_IN))
  return lists.sorted_keys(lists.set(names))
end

---A script takes the place of a built-in command, so that a new one breaks nobody's own.
---@param name string
---@return lutra.Command
function commands.named(name)
  local path = name:find "^[%w_-]+$" and search.find("scripts", name)
  if not path and commands.BUILT_IN[name] then
    return (require("lutra.builtin." .. name))
  elseif not path then
    local hint = lfs.attributes(name)
      and ("'%s' is not a command; try: lutra summary %s"):format(name, name)
    errors.fail(hint or errors.unknown("command", name, commands.names()), 2)
  end
  local command = search.load(path --[[@as string]])()
  return commands.is(command) and command
    or errors.fail(path .. ": it must return lutra.command { ... }")
end

---@param values table<string, any>
function commands.apply_global(values)
  if values.jobs and (values.jobs < 1 or values.jobs > 256) then
    errors.fail("--jobs must be from 1 to 256", 2)
  end
  if values.memory and values.memory < 1 << 20 then
    errors.fail("--memory must be at least 1M", 2)
  elseif values.memory then
    core.memory(values.memory)
  end
  core.jobs(values.jobs)
  settings.strict = settings.strict or values.strict == true
  settings.exact = settings.exact or values.exact == true
end

---@param command lutra.Command
---@param name string
---@return lutra.FormatChoice?
function commands.choice_of(command, name)
  local names = command.input and command.input.formats
  return names and { reader = name, table.unpack(names) } or nil
end

---@param command lutra.Command
---@param name string
---@param values table<string, any>
---@return lutra.Trace
local function open_input(command, name, values)
  local input = command.input or {}
  local by_option = input.option and values[options.key_of { input.option }]
  if (by_option == nil) == (values.trace == nil) then
    errors.fail(
      ("give one trace, as %s FILE; see lutra %s --help"):format(input.option:match "%S+", name),
      2
    )
  end
  return formats.open(by_option or values.trace, values, commands.choice_of(command, name))
end

---Opens the options of the type "trace" that are paths.
---@param command lutra.Command
---@param values table<string, any>
local function open_others(command, values)
  local function opened(given)
    return type(given) == "string" and formats.open(given, values) or given
  end
  for _, option in ipairs(command.options or {}) do
    local key = options.key_of(option)
    if option.type == "trace" then
      values[key] = option.many and lists.map(values[key], opened) or opened(values[key])
    end
  end
end

---@param command lutra.Command
---@param name string
---@param trace? lutra.Trace
---@param values table<string, any>
---@return lutra.Table? rows
---@return lutra.Writer? for_people
---@return string? verdict
function commands.answer(command, name, trace, values)
  open_others(command, values)
  core.progress(name)
  local rows, for_people, verdict = command.run(trace --[[@as lutra.Trace]], values)
  if rows ~= nil and not Table._is(rows) then
    errors.fail(("%s: run must return a lutra table or nothing, not a %s"):format(name, type(rows)))
  end
  -- The second result of `spans` or `match` is not meant for people.
  return rows,
    type(for_people) ~= "table" and for_people or nil,
    type(verdict) == "string" and verdict or nil
end

---@param rows lutra.Table
---@param for_people? lutra.Writer
---@param values table<string, any> # with `format` and `output`
local function deliver(rows, for_people, values)
  core.progress "writing"
  local format = values.format or "table"
  files.save(values.output, format == "table" and for_people or function(file)
    rows:write(file, format)
  end)
end

---@param command lutra.Command
---@param name string
---@param values table<string, any>
local function refuse_misplaced_trace(command, name, values)
  local first = (command.options or {})[1]
  local second = first
    and first.type ~= "trace"
    and first[1]:find "^%w"
    and values[options.key_of(first)]
  local is_missing = values.trace and values.trace ~= "-" and not lfs.attributes(values.trace)
  if is_missing and type(second) == "string" and lfs.attributes(second) then
    errors.fail(("the trace goes first: lutra %s %s ..."):format(name, second), 2)
  end
end

---@param command lutra.Command
---@param name string
---@param arguments string[]
function commands.run(command, name, arguments)
  if line.asks_for_help(arguments) then
    io.stdout:write(line.help(command, name))
    return
  elseif command._main then
    return command._main(arguments)
  end
  local values = line.parse(command, name, arguments)
  refuse_misplaced_trace(command, name, values)
  commands.apply_global(values)
  local trace = command.input ~= false and open_input(command, name, values) or nil
  local rows, for_people, verdict = commands.answer(command, name, trace, values)
  if rows then
    deliver(rows, for_people, values)
  end
  if verdict then
    errors.fail(verdict, 3)
  end
end

---@param command lutra.Command
---@param name string
---@param given table # options by their keys, and the arguments in order
---@return table<string, any>
local function values_from(command, name, given)
  local values, arguments = {}, lists.extend({}, given)
  errors.expect_keys(given, lists.map(command.options or {}, options.key_of), name)
  for _, option in ipairs(command.options or {}) do
    local key = options.key_of(option)
    local value = given[key]
    if value == nil and not option[1]:find "^%-" then
      value = option.many and arguments or table.remove(arguments, 1)
      arguments = option.many and {} or arguments
    end
    if value == nil and option.required then
      errors.misuse("%s needs its '%s'", name, key)
    end
    values[key] = options.value_of(option, value)
  end
  if #arguments > 0 then
    errors.misuse("%s: too many arguments; give options by name, as in { top = 5 }", name)
  end
  return values
end

---Runs a command on an open trace, and gives what its `run` does.
---@param name string
---@param trace? lutra.Trace
---@param given? table
---@return lutra.Table? rows
---@return lutra.Writer? for_people
---@return string? verdict
function commands.call(name, trace, given)
  errors.expect(name, "string", "the command's name")
  local command = commands.named(name)
  if command.input == false then
    trace = nil
  else
    trace = trace or errors.fail(name .. " needs an open trace")
    formats.refuse_unless(commands.choice_of(command, name), trace.format, trace.name)
  end
  return commands.answer(command, name, trace, values_from(command, name, given or {}))
end

return commands
