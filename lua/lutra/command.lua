-- Commands: their definition, their command line, and running one.
local Table = require "lutra.table"
local argparse = require "argparse"
local core = require "lutra.core"
local errors = require "lutra.errors"
local files = require "lutra.files"
local formats = require "lutra.format"
local lists = require "lutra.lists"
local settings = require "lutra.settings"
local units = require "lutra.units"

---@class lutra.Option
---@field [1] string # "--name" or "-n --name"; without dashes, an argument that follows the trace
---@field type? "text"|"int"|"number"|"duration"|"flag" # text unless given
---@field default? any # a string is read as if the user had typed it
---@field choices? string[]
---@field required? boolean
---@field value? string # what the help calls its value
---@field help? string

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
---@field own_output? boolean # it returns no table, so it has no --format or -o but its own
---@field run fun(trace: lutra.Trace, options: table<string, any>): lutra.Table?, any, any # see docs/scripting.md

local commands = {}

local Command = {}

---@param text string
---@return integer?
local function whole_number(text)
  local number = tonumber(text)
  return math.type(number) == "integer" and number --[[@as integer]] or nil
end

-- How to read each type, and what to say it must be.
local TYPES = {
  text = { tostring, "text" },
  int = { whole_number, "a whole number" },
  number = { tonumber, "a number" },
  duration = { units.duration, "a time with its unit, such as 1.5ms (ns, us, ms or s)" },
  flag = {},
}

---What every command takes.
---@type lutra.Option[]
commands.GLOBAL_OPTIONS = {
  { "--jobs", type = "int", value = "N", help = "threads to use (default: one for each CPU)" },
  { "--strict", type = "flag", help = "read everything, and exit 3 if there is any warning" },
  { "--exact", type = "flag", help = "in CSV, put no ' before text that looks like a formula" },
}

---@type lutra.Option[]
local TABLE_OPTIONS = {
  {
    "--format",
    choices = { "table", "csv", "json", "jsonl" },
    default = "table",
    help = "how to print the result",
  },
  { "-o --output", value = "FILE", help = "write the result to a file" },
}

local INPUT_FORMAT =
  { "--input-format", value = "NAME", help = "the trace's format (default: told from its content)" }

---@param spec lutra.Command
---@return lutra.Command
function commands.define(spec)
  errors.expect_keys(
    spec,
    { "summary", "description", "input", "options", "own_output", "run" },
    "a command"
  )
  errors.expect(spec.summary, "string", "a command's summary")
  errors.expect(spec.run, "function", "a command's run")
  errors.expect_keys(
    spec.input or {},
    { "name", "help", "default", "option", "formats" },
    "a command's input"
  )
  for _, option in ipairs(spec.options or {}) do
    errors.expect_keys(
      option,
      { "type", "default", "choices", "required", "value", "help" },
      "an option"
    )
    errors.expect(option[1], "string", "an option's name")
    if not TYPES[option.type or "text"] then
      errors.misuse("%s", errors.unknown("option type", option.type, lists.sorted_keys(TYPES)))
    end
  end
  return setmetatable(spec, Command)
end

---@param value any
---@return boolean
function commands.is(value)
  return getmetatable(value) == Command
end

---"-o --output-path" is found as `output_path`.
---@param option lutra.Option
---@return string
local function key_of(option)
  return ((option[1]:match "%-%-(%S+)" or option[1]:match "[%w_]+"):gsub("-", "_"):lower())
end

---@param parser any
---@param option lutra.Option
local function add_option(parser, option)
  local element
  if option.type == "flag" then
    element = parser:flag(option[1])
  elseif option[1]:find "^%-" then
    element = parser:option(option[1]):count(option.required and 1 or "*")
  else
    element = parser:argument(option[1]):args(option.required and 1 or "?")
  end
  local default = option.default ~= nil and (" (default: %s)"):format(option.default) or ""
  element:target(key_of(option)):description((option.help or "") .. default)
  if option.choices then
    element:choices(option.choices)
  elseif option.type ~= "flag" then
    element:argname(option.value or key_of(option):upper())
  end
end

---@param option lutra.Option
---@param given any # a list, for an option that may be repeated: the last one counts
---@return any
function commands.value_of(option, given)
  if type(given) == "table" then
    given = given[#given]
  end
  given = given == nil and option.default or given
  if option.type == "flag" or type(given) ~= "string" then
    return given or option.type == "flag" and false or given
  end
  local read, expected = table.unpack(TYPES[option.type or "text"])
  return read(given)
    or errors.fail(("%s must be %s, not '%s'"):format(option[1]:match "%S+$", expected, given), 2)
end

---An option of the command's own takes the place of a standard one with any of the same names.
---@param command lutra.Command
---@return lutra.Option[]
local function options_of(command)
  local input, all = command.input or {}, {}
  if command.input ~= false then
    local name = input.name or "TRACE"
    local help = input.help or "the trace, or - for standard input"
    all[1] = {
      "trace",
      value = name,
      default = input.default,
      help = help,
      required = not (input.default or input.option),
    }
    all[2] = input.option and { input.option, value = name, help = "the same as " .. name }
  end
  lists.extend(all, command.options or {})
  lists.extend(all, command.own_output and {} or TABLE_OPTIONS)
  if command.input ~= false then
    all[#all + 1] = INPUT_FORMAT
    for _, format in
      ipairs(input.formats and lists.map(input.formats, formats.named) or formats.all())
    do
      lists.extend(all, format.options or {})
    end
  end
  local taken = {}
  return lists.map(lists.extend(all, commands.GLOBAL_OPTIONS), function(option)
    local free = true
    for name in option[1]:gmatch "%S+" do
      free, taken[name] = free and not taken[name], true
    end
    return free and option or nil
  end)
end

---@param command lutra.Command
---@param name string
---@param arguments string[]
---@return table<string, any>? # nil when only the help was asked for
local function parse(command, name, arguments)
  local description = command.summary
    .. (command.description and "\n\n" .. command.description or "")
  local parser = argparse("lutra " .. name, description):add_help(false):help_max_width(100)
  local options = options_of(command)
  for _, option in ipairs(options) do
    add_option(parser, option)
  end
  local wants_help = false
  parser:flag("-h --help", "show this help"):action(function()
    wants_help = true
  end)
  local ok, given = parser:pparse(arguments)
  if wants_help then
    io.stdout:write(parser:get_help(), "\n")
    return nil
  elseif not ok then
    errors.fail(("%s; see lutra %s --help"):format(given:gsub("\n", " "), name), 2)
  end
  local values = {}
  for _, option in ipairs(options) do
    values[key_of(option)] = commands.value_of(option, given[key_of(option)])
  end
  return values
end

---@param options table<string, any>
function commands.apply_global(options)
  if options.jobs and (options.jobs < 1 or options.jobs > 256) then
    errors.fail("--jobs must be from 1 to 256", 2)
  end
  core.jobs(options.jobs)
  settings.strict = settings.strict or options.strict == true
  settings.exact = settings.exact or options.exact == true
end

---@param input lutra.Input
---@param name string
---@param options table<string, any>
---@return lutra.Trace
local function open_input(input, name, options)
  local by_option = input.option and options[key_of { input.option }]
  if (by_option == nil) == (options.trace == nil) then
    errors.fail(
      ("give one trace, as %s FILE; see lutra %s --help"):format(input.option:match "%S+", name),
      2
    )
  end
  return formats.open(by_option or options.trace, options, input.formats)
end

---@param command lutra.Command
---@param name string
---@param arguments string[]
function commands.run(command, name, arguments)
  local options = parse(command, name, arguments)
  if not options then
    return
  end
  commands.apply_global(options)
  local trace = command.input ~= false and open_input(command.input or {}, name, options) or nil
  core.progress(name)
  local rows, for_people, verdict = command.run(trace --[[@as lutra.Trace]], options)
  if rows == nil then
    return
  elseif not Table._is(rows) then
    errors.fail(("%s: run must return a lutra table or nothing, not a %s"):format(name, type(rows)))
  end
  core.progress "writing"
  local format = options.format or "table"
  local own_layout = format == "table" and not Table._is(for_people) and for_people
  files.save(options.output, own_layout or function(file)
    rows:write(file, format)
  end)
  if type(verdict) == "string" then
    errors.fail(verdict, 3)
  end
end

return commands
