-- A command's line of arguments, and its help.
local argparse = require "argparse"
local errors = require "lutra.errors"
local formats = require "lutra.format"
local lists = require "lutra.lists"
local options = require "lutra.command.options"

local line = {}

---What every command takes.
---@type lutra.Option[]
line.GLOBAL_OPTIONS = {
  { "--jobs", type = "int", value = "N", help = "threads to use (default: one for each CPU)" },
  {
    "--memory",
    type = "size",
    value = "SIZE",
    help = "tables beyond this go to a file in TMPDIR (default: half of what is allowed)",
  },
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
      required = not (input.default or input.option),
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

---@param command lutra.Command
---@return lutra.Option[]
local function format_options(command)
  local names, all = command.input and command.input.formats, {}
  for _, format in ipairs(names and lists.map(names, formats.named) or formats.all()) do
    lists.extend(all, format.options or {})
  end
  return all
end

---An option of the command's own takes the place of a standard one with any of the same names.
---@param command lutra.Command
---@param with_formats boolean # those of the formats too, which means loading them
---@return lutra.Option[]
function line.options_of(command, with_formats)
  local all = command.input ~= false and input_options(command.input or {}) or {}
  lists.extend(all, command.options or {})
  lists.extend(all, command.own_output and {} or TABLE_OPTIONS)
  if opens_traces(command) then
    all[#all + 1] = INPUT_FORMAT
    lists.extend(all, with_formats and format_options(command) or {})
  end
  return options.distinct(lists.extend(all, line.GLOBAL_OPTIONS))
end

---@param parser any
---@param option lutra.Option
local function add_option(parser, option)
  local element
  if option.type == "flag" then
    element = parser:flag(option[1])
  elseif option[1]:find "^%-" then
    element = parser:option(option[1]):count(option.many and "*" or option.required and 1 or "0-1")
  else
    local counts = option.many and { "+", "*" } or { 1, "?" }
    element =
      parser:argument(option.value or option[1]:upper()):args(counts[option.required and 1 or 2])
  end
  local default = option.default ~= nil and (" (default: %s)"):format(option.default) or ""
  element:target(options.key_of(option)):description((option.help or "") .. default)
  if option.type ~= "flag" then
    local choices = option.choices and "{" .. table.concat(option.choices, ",") .. "}"
    element:argname(choices or option.value or options.key_of(option):upper())
  end
end

---@param command lutra.Command
---@param name string
---@param list lutra.Option[]
---@return any
local function parser_for(command, name, list)
  local description = command.summary
    .. (command.description and "\n\n" .. command.description or "")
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
  local parser = parser_for(command, name, line.options_of(command, true))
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
  return nearest and ("unknown option '%s'; did you mean '%s'?"):format(unknown, nearest)
    or problem:gsub("\n.*", "") .. ";"
end

---The value of each option. Formats are loaded only if the line has an option that may be theirs.
---@param command lutra.Command
---@param name string
---@param arguments string[]
---@return table<string, any>
function line.parse(command, name, arguments)
  local list, ok, given
  for _, with_formats in ipairs { false, true } do
    if not ok then
      list = line.options_of(command, with_formats)
      ok, given = parser_for(command, name, list):pparse(arguments)
    end
  end
  if not ok then
    errors.fail(("%s see lutra %s --help"):format(reworded(given, list), name), 2)
  end
  local values = {}
  for _, option in ipairs(list) do
    values[options.key_of(option)] = options.value_of(option, given[options.key_of(option)])
  end
  return values
end

return line
