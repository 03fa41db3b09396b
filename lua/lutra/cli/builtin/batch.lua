local commands = require "lutra.cli.command"
local errors = require "lutra.base.errors"
local kinds = require "lutra.write.kinds"
local line = require "lutra.cli.command.line"
local lists = require "lutra.base.lists"
local options = require "lutra.base.options"
local run = require "lutra.cli.command.run"
local settings = require "lutra.base.settings"

-- The results are for programs, so text output is not offered.
local FORMATS = {}
for _, name in ipairs(kinds.names "write_table") do
  if name ~= kinds.TEXT_OUTPUT then
    table.insert(FORMATS, name)
  end
end

---@type lutra.Option[]
local OPTIONS = {
  {
    "command",
    required = true,
    help = "a command or FILE.lua that gives a table; its own options may follow",
  },
  { "traces", type = "trace", many = true, value = "TRACE", help = "the traces" },
  {
    "--list",
    value = "FILE",
    help = "read more traces from this file, separated by newlines or NULs",
  },
  {
    "-o --output",
    value = "DIR",
    required = true,
    help = "the folder for the result and its parts",
  },
  {
    "--format",
    choices = FORMATS,
    default = "csv",
    help = "the format of the merged result",
  },
  {
    "--total",
    type = "flag",
    help = "also compute one result over all traces (for top, threads and latency)",
  },
  {
    "--engine",
    choices = { "local", "parallel", "slurm" },
    default = "local",
    help = "how to run the shards",
  },
  {
    "--sshlogin",
    many = true,
    value = "LOGIN",
    help = "for GNU parallel: machines that see the same files",
  },
  {
    "--engine-option",
    many = true,
    value = "OPTION",
    help = "an option to pass to the engine, as in --engine-option=--time=30",
  },
  {
    "--shards",
    type = "count",
    value = "N",
    help = "how many processes to divide the traces among",
  },
}

local batch = commands.define {
  summary = "Run a command on many traces, and merge the tables",
  group = "change",
  description = "A second run does only the missing work. Give the command's own arguments as options: "
    .. "--query '...' for sql, and --name NAME for table and events.",
  input = false,
  own_output = true,
  options = OPTIONS,
  run = function()
    errors.fail("a batch runs only from the command line", 2)
  end,
}

---The traces take the place of the command's arguments, which therefore become options. The results are for
---programs, and so have all their rows unless --top is given.
---@param option lutra.Option
---@return lutra.Option
local function as_option(option)
  if option[1] == "--top" and option.type == "limit" then
    return lists.copy(option, { default = 0 })
  elseif not option[1]:find "^%-" then
    return lists.copy(option, { "--" .. option[1] })
  end
  return option
end

---@param name? string # of a command, or its file
---@return lutra.Command
local function command_called(name)
  if not name or name:find "^%-" then
    return errors.fail("the command goes first: lutra batch COMMAND TRACE... -o DIR", 2)
  elseif name:find "%.lua$" then
    return commands.in_file(name)
  end
  return commands.named(name)
end

---@param values lutra.BatchOptions
---@return string[] # the keys of those on which an answer depends
local function question_of(values)
  local aside =
    lists.set(lists.extend(lists.map(OPTIONS, options.key_of), { "jobs", "memory", "exact" }))
  local keys = {}
  for _, key in ipairs(lists.sorted_keys(values)) do
    if key == "total" or not aside[key] then
      table.insert(keys, key)
    end
  end
  return keys
end

---@param arguments string[]
---@return lutra.BatchJob
local function job_of(arguments)
  local name = arguments[1]
  local command = command_called(name)
  if command.own_output or command.input == false then
    errors.fail(("%s gives no table of a trace, so there is nothing to merge"):format(name), 2)
  end
  local own = lists.map(command.options or {}, as_option)
  local values = line.parse(
    lists.copy(batch, { options = lists.extend(lists.extend({}, OPTIONS), own) }),
    "batch",
    arguments
  )
  if values.total and not command.total then
    errors.fail(("%s has no --total; top, threads and latency have"):format(name), 2)
  elseif values.total and values.every and lists.has(command.common or {}, "every") then
    errors.fail("traces have clocks of their own, so --every has no --total", 2)
  elseif #values.sshlogin > 0 and values.engine ~= "parallel" then
    errors.fail("--sshlogin needs --engine parallel", 2)
  end
  return {
    name = name,
    command = command,
    values = values,
    arguments = arguments,
    question = question_of(values),
  }
end

---@param arguments string[]
function batch._main(arguments)
  if arguments[1] == "--worker" then
    require("lutra.cli.batch.worker").run(arguments[2], math.tointeger(arguments[3]) or 0, job_of)
  else
    if settings.strict and arguments[1] then -- it came before `batch`, and the workers must get it too
      arguments = { arguments[1], "--strict", table.unpack(arguments, 2) }
    end
    local job = job_of(arguments)
    run.apply_global(job.values)
    require "lutra.cli.batch"(job)
  end
end

return batch
