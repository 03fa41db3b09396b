-- A command's line of arguments, and its help.
local argparse = require "argparse"
local commands = require "lutra.cli.command"
local detect = require "lutra.trace.detect"
local errors = require "lutra.base.errors"
local formats = require "lutra.trace.format"
local kinds = require "lutra.write.kinds"
local lists = require "lutra.base.lists"
local options = require "lutra.base.options"

local line = {}

---@type lutra.Option
line.PROFILE = { "--profile", type = "flag", help = "print the time spent on each line of Lua" }

---What every command takes.
---@type lutra.Option[]
line.GLOBAL_OPTIONS = {
  { "--jobs", type = "int", value = "N", help = "threads to use (default: one for each CPU)" },
  {
    "--memory",
    type = "size",
    value = "SIZE",
    help = "memory for tables; the rest go to a file in TMPDIR (default: half of the memory)",
  },
  { "--strict", type = "flag", help = "read everything, and exit 3 if there is any warning" },
  { "--exact", type = "flag", help = "in CSV, put no ' before text that looks like a formula" },
  line.PROFILE,
}

---@type lutra.Option[]
local TABLE_OPTIONS = {
  {
    "--format",
    choices = kinds.names "write_table",
    default = kinds.TEXT_OUTPUT,
    help = "how to print the result",
  },
  { "-o --output", value = "FILE", help = "write the result to a file" },
}

local INPUT_FORMAT = {
  "--input-format",
  value = "NAME",
  help = "the trace's format (default: detected from its content)",
}

---@type lutra.Option[]
line.COMBINING = {
  {
    "--with",
    many = true,
    value = "FILE",
    help = "also read this capture of the same moment, as one trace",
  },
  {
    "--offset",
    many = true,
    value = "TIME",
    help = "for each --with: what to add to its times (default: what the files say of their clocks)",
  },
}

---@param input lutra.Input
---@return lutra.Option[]
local function input_options(input)
  local name = input.name or "TRACE"
  return {
    {
      "trace",
      value = name,
      default = input.default,
      help = input.help or "the trace, or - for standard input",
      required = not (input.default or input.option or input.optional),
    },
    input.option and { input.option, value = name, help = "the same as " .. name },
  }
end

---@param command lutra.Command
---@return boolean
local function opens_traces(command)
  local opens = command.input ~= false
  for _, option in ipairs(command.options or {}) do
    opens = opens or option.type == "trace"
  end
  return opens
end

---A command for every format takes them all, but its help would be crowded by them.
---@param command lutra.Command
---@return lutra.Option[]
local function format_options(command)
  local choice, all = commands.choice_of(command, ""), {}
  for _, format in ipairs(formats.all()) do
    if format.options and (not choice or detect.is_chosen(choice, format)) then
      for _, option in ipairs(format.options) do
        if choice then
          table.insert(all, option)
        else
          table.insert(all, lists.copy(option, { hidden = true }))
        end
      end
    end
  end
  return all
end

---An option of the command's own takes the place of a standard one with any of the same names.
---@param command lutra.Command
---@param with_formats boolean # those of the formats too, which means loading them
---@return lutra.Option[]
function line.options_of(command, with_formats)
  local all = {}
  if command.input ~= false then
    all = input_options(command.input or {})
  end
  lists.extend(all, command.options or {})
  if not command.own_output then
    lists.extend(all, TABLE_OPTIONS)
  end
  if opens_traces(command) then
    all[#all + 1] = INPUT_FORMAT
    if with_formats then
      lists.extend(all, format_options(command))
    end
    lists.extend(all, line.COMBINING)
  end
  return options.distinct(lists.extend(all, line.GLOBAL_OPTIONS))
end

---@param option lutra.Option # with dashes
---@return string|integer # how often it may be given, as argparse writes that
local function option_count(option)
  if option.many then
    return "*"
  elseif option.required then
    return 1
  end
  return "0-1"
end

---@param option lutra.Option # without dashes
---@return string|integer # how many arguments it takes, as argparse writes that
local function argument_count(option)
  if option.many and option.required then
    return "+"
  elseif option.many then
    return "*"
  elseif option.required then
    return 1
  end
  return "?"
end

---@param parser any
---@param option lutra.Option
local function add_option(parser, option)
  local element
  if option.type == "flag" then
    element = parser:flag(option[1])
  elseif option[1]:find "^%-" then
    element = parser:option(option[1]):count(option_count(option)):args(1)
    if option.several then
      element:args "+"
    end
  else
    element = parser:argument(option.value or option[1]:upper()):args(argument_count(option))
  end
  local description = option.help or ""
  if option.default ~= nil then
    description = ("%s (default: %s)"):format(description, option.default)
  end
  element:target(options.key_of(option)):description(description)
  element:hidden(option.hidden == true)
  if option.type ~= "flag" then
    local choices = option.choices and "{" .. table.concat(option.choices, ",") .. "}"
    element:argname(choices or option.value or options.key_of(option):upper())
  end
end

---@param description string
---@param name string
---@param list lutra.Option[]
---@return any
local function parser_for(description, name, list)
  local parser = argparse("lutra " .. name, description):add_help(false):help_max_width(100)
  for _, option in ipairs(list) do
    add_option(parser, option)
  end
  return parser
end

---@param command lutra.Command
---@param name string
---@return string
function line.help(command, name)
  local description = table.concat({ command.summary, command.description }, "\n\n")
  local parser = parser_for(description, name, line.options_of(command, true))
  parser:flag("-h --help", "show this help")
  return parser:get_help() .. "\n"
end

---@param arguments string[]
---@return boolean
function line.asks_for_help(arguments)
  for _, argument in ipairs(arguments) do
    if argument == "--" or argument == "-h" or argument == "--help" then
      return argument ~= "--"
    end
  end
  return false
end

---@param problem string # argparse's
---@param list lutra.Option[]
---@return string
local function reworded(problem, list)
  local unknown = problem:match "^unknown option '(.-)'"
  local known = lists.map(list, function(option)
    return option[1]:match "%-%-%S+" or option[1]:match "^%-%S+"
  end)
  local nearest = unknown and errors.nearest(unknown, known)
  if nearest then
    return ("unknown option '%s'; did you mean '%s'?"):format(unknown, nearest)
  end
  return problem:gsub("\n.*", "") .. ";"
end

---@param list lutra.Option[]
---@param argument string
---@return lutra.Option? # the one that the argument names
local function option_named(list, argument)
  local name = argument:match "^%-%-[^=]+" or argument:match "^%-."
  for _, option in ipairs(list) do
    if lists.has(lists.words(option[1]), name) then
      return option
    end
  end
end

---@param list lutra.Option[]
---@param arguments string[]
---@return boolean
local function names_another(list, arguments)
  for _, argument in ipairs(arguments) do
    local option = option_named(list, argument)
    if argument:find "^%-%-?%a" and (not option or lists.has(line.COMBINING, option)) then
      return true
    end
  end
  return false
end

---The value in `--sort -dur` or `--offset -5s` would be taken for an option.
---@param arguments string[]
---@return string[]
local function with_signs_attached(arguments)
  local joined = {}
  for _, argument in ipairs(arguments) do
    local before = joined[#joined]
    if (before == "--sort" or before == "--offset") and argument:find "^%-[^-]." then
      joined[#joined] = before .. "=" .. argument
    else
      joined[#joined + 1] = argument
    end
  end
  return joined
end

---@param parser any
---@param list lutra.Option[]
---@param arguments string[]
---@param help string # the command line that explains the options
---@return table<string, any>
local function values_of(parser, list, arguments, help)
  local ok, given = parser:pparse(with_signs_attached(arguments))
  if not ok then
    errors.fail(("%s see %s"):format(reworded(given, list), help), 2)
  end
  local values = {}
  for _, option in ipairs(list) do
    local key = options.key_of(option)
    local typed = given[key]
    if option.several then
      typed = {}
      for _, run in ipairs(given[key]) do
        lists.extend(typed, run)
      end
    end
    values[key] = options.value_of(option, typed)
  end
  return values
end

---The value of each option. Formats are loaded only if the line has an option that may be theirs.
---@param command lutra.Command
---@param name string
---@param arguments string[]
---@return table<string, any>
function line.parse(command, name, arguments)
  local list = line.options_of(command, false)
  if names_another(list, arguments) then
    list = line.options_of(command, true)
  end
  local help = ("lutra %s --help"):format(name)
  local values = values_of(parser_for(command.summary, name, list), list, arguments, help)
  if lists.has(list, line.COMBINING[1]) and lists.has(list, line.COMBINING[2]) then
    if #values.offset > 0 and #values.with == 0 then
      errors.fail("--offset moves a file that --with names; see " .. help, 2)
    end
  end
  return values
end

---Takes the global options off the front of the arguments.
---@param arguments string[]
---@return table<string, any> # their values
function line.take_global(arguments)
  local taken, list = {}, line.GLOBAL_OPTIONS
  while arguments[1] and option_named(list, arguments[1]) do
    local option, argument = assert(option_named(list, arguments[1])), table.remove(arguments, 1)
    taken[#taken + 1] = argument
    if option.type ~= "flag" and not argument:find "=" then
      taken[#taken + 1] = table.remove(arguments, 1)
    end
  end
  if #taken == 0 then
    return {}
  end
  return values_of(parser_for("", "", list), list, taken, "lutra --help")
end

return line
