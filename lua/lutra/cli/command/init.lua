-- Commands: defining one, and finding it by its name.
local common = require "lutra.trace.common"
local errors = require "lutra.base.errors"
local inputs = require "lutra.base.inputs"
local lfs = require "lfs"
local lists = require "lutra.base.lists"
local options = require "lutra.base.options"
local overrides = require "lutra.trace.overrides"
local search = require "lutra.trace.search"
local shell = require "lutra.write.shell"

---How a command is given its trace.
---@class lutra.Input
---@field name? string # in the help; TRACE unless given
---@field help? string
---@field default? string
---@field optional? boolean # without it, `run` gets nil
---@field option? string # such as "-f --file", which may give it too
---@field formats? string[] # the formats that the command can read; `needs` serves more of them

---The tables without which a command has no answer.
---@class lutra.Needs
---@field [integer] string
---@field what? string # to say that a trace has none of, if one of them has no rows
---@field remedy? string # what to record then
---@field instead? string # what to run on a format that has no such tables
---@field may_be_empty? boolean # it is enough that the trace's format has them

---@class lutra.Command
---@field summary string # one line
---@field description? string # more for --help
---@field input? lutra.Input|false # false for a command that opens no trace; `run` then gets nil
---@field needs? lutra.Needs
---@field reads? string[]|fun(options: lutra.Options): string[]? # for `trace:will_read`
---@field answer_columns? string[]|fun(options: lutra.Options): string[] # those that only its answer has
---@field options? lutra.Option[]
---@field common? table<integer|string, any> # the names of options that many commands share; or by name, a default
---@field group? string # under which question --help lists it
---@field own_output? boolean # it returns no table, so it has no --format or -o but its own
---@field run fun(trace: lutra.Trace, options: lutra.Options): lutra.Table?, any, any # see docs/reference/lua.md
---@field total? lutra.Total
---@field _main? fun(arguments: string[]) # of a built-in command that reads its own line

---How `lutra batch --total` answers over all traces.
---@class lutra.Total
---@field part fun(trace: lutra.Trace, options: lutra.Options): lutra.Table
---@field merge fun(parts: lutra.Table, options: lutra.Options): lutra.Table # they have gained the column `trace`

local commands = {}

local Command = {}

---Those that work on lutra itself, and so cannot be scripts.
commands.BUILT_IN = lists.set { "batch", "copy", "explain", "list", "new", "repl", "test" }

commands.GROUPS = {
  { name = "contents", question = "What is in this trace?" },
  { name = "time", question = "What takes the time?" },
  { name = "waits", question = "Who ran, who waited, and why?" },
  { name = "change", question = "What differs between traces?" },
  { name = "convert", question = "How do I get it into another tool?" },
  { name = "extend", question = "How do I ask a question of my own?" },
  { name = "other", question = "Other commands" },
}

local GROUP_NAMES = lists.map(commands.GROUPS, function(group)
  return group.name
end)

local KEYS =
  lists.words "summary description group input needs reads answer_columns options common own_output run total"

---@param spec lutra.Command
---@return lutra.Command
function commands.define(spec)
  errors.expect_keys(spec, KEYS, "a command")
  errors.expect(spec.summary, "string", "a command's summary")
  errors.expect(spec.run, "function", "a command's run")
  errors.expect_keys(
    spec.input or {},
    { "name", "help", "default", "optional", "option", "formats" },
    "a command's input"
  )
  errors.expect_keys(
    spec.needs or {},
    { "what", "remedy", "instead", "may_be_empty" },
    "a command's needs"
  )
  errors.expect(spec.reads, "table|function|nil", "what a command reads")
  errors.expect(spec.answer_columns, "table|function|nil", "the columns of a command's answer")
  for _, name in ipairs(spec.needs or {}) do
    errors.expect(name, "string", "the name of a table that a command needs")
  end
  options.check(spec.options)
  if spec.group and not lists.has(GROUP_NAMES, spec.group) then
    errors.misuse("%s", errors.unknown("group", tostring(spec.group), GROUP_NAMES))
  end
  spec.options = options.with_common(spec.options or {}, spec.common or {})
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

---An override may have changed it since it was defined.
---@param command any
---@param path string # of the file that returned it
---@return lutra.Command
local function checked(command, path)
  if not commands.is(command) then
    errors.fail(path .. ": it must return lutra.command { ... }")
  end
  errors.expect_keys(command, KEYS, path)
  return command
end

---A script takes the place of a built-in command, so that a new one breaks nobody's own.
---@param name string
---@return lutra.Command
function commands.named(name)
  local path = name:find "^[%w_-]+$" and search.find("scripts", name)
  if path then
    inputs.protect(path)
    return checked(overrides.load("scripts", name, path), path)
  elseif commands.BUILT_IN[name] then
    return (require("lutra.cli.builtin." .. name))
  elseif lfs.attributes(name) then
    local line = shell.line("lutra", "summary", { name })
    errors.fail(("'%s' is not a command; try: %s"):format(name, line), 2)
  end
  return errors.fail(errors.unknown("command", name, commands.names()), 2)
end

---@param path string
---@return lutra.Command
function commands.in_file(path)
  inputs.protect(path)
  return checked(search.load(path)(), path)
end

---@param command lutra.Command
---@param values lutra.Options
---@return string[]? # all the tables that it reads, if it says
function commands.reads_of(command, values)
  local reads = command.reads
  if type(reads) == "function" then
    return reads(values)
  end
  return reads
end

---The formats that a command is for. One that needs only shared tables is for any.
---@param command lutra.Command
---@param name string
---@return lutra.FormatChoice?
function commands.choice_of(command, name)
  local names = command.input and command.input.formats
  local needs = command.needs or {}
  if names then
    return { reader = name, names = names, may_be_empty = true }
  end
  for _, needed in ipairs(needs) do
    if needs.may_be_empty or not common.SHARED[needed] then
      return {
        reader = name,
        tables = lists.extend({}, needs),
        may_be_empty = needs.may_be_empty,
        instead = needs.instead,
      }
    end
  end
end

return commands
