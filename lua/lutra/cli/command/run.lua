-- Running a command, from the command line or from Lua.
local commands = require "lutra.cli.command"
local core = require "lutra.core"
local detect = require "lutra.trace.detect"
local errors = require "lutra.base.errors"
local files = require "lutra.write.files"
local kinds = require "lutra.write.kinds"
local lfs = require "lfs"
local line = require "lutra.cli.command.line"
local lists = require "lutra.base.lists"
local mapped = require "lutra.read.mapped"
local open_trace = require "lutra.trace.open"
local optional_condition = require "lutra.table.optional_condition"
local options = require "lutra.base.options"
local place_where = require "lutra.cli.command.where"
local settings = require "lutra.base.settings"
local shell = require "lutra.write.shell"
local tables = require "lutra.table"
local traces = require "lutra.trace"

local run = {}

---@param values table<string, any>
---@param command? lutra.Command # which may have a --profile of its own
function run.apply_global(values, command)
  if
    values.profile and (not command or lists.has(line.options_of(command, false), line.PROFILE))
  then
    settings.profile = require "lutra.cli.profile"
    settings.profile.start()
  end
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
---@param values table<string, any>
---@return table<string, any> # for opening a trace: without a --with or --offset that is the command's own
function run.opening_options(command, values)
  local options_for_trace = lists.copy(values)
  for _, option in ipairs(command.options or {}) do
    local key = options.key_of(option)
    if key == "with" or key == "offset" then
      options_for_trace[key] = nil
    end
  end
  return options_for_trace
end

---@param command lutra.Command
---@param name string
---@param values table<string, any>
---@return lutra.Trace?
local function open_input(command, name, values)
  local input = command.input or {}
  local by_option = input.option and values[options.key_of { input.option }]
  if input.optional and not (by_option or values.trace) then
    return nil
  elseif (by_option == nil) == (values.trace == nil) then
    errors.fail(
      ("give one trace, as %s FILE; see lutra %s --help"):format(input.option:match "%S+", name),
      2
    )
  end
  return open_trace(
    by_option or values.trace,
    run.opening_options(command, values),
    commands.choice_of(command, name)
  )
end

---Opens the options of the type "trace" that are paths.
---@param command lutra.Command
---@param values table<string, any>
local function open_others(command, values)
  local function opened(given)
    if type(given) == "string" then
      return open_trace(given, run.opening_options(command, values))
    end
    return given
  end
  for _, option in ipairs(command.options or {}) do
    local key = options.key_of(option)
    if option.type == "trace" and option.many then
      values[key] = lists.map(values[key], opened)
    elseif option.type == "trace" then
      values[key] = opened(values[key])
    end
  end
end

---Makes ready the options that are no longer as they were typed.
---@param command lutra.Command
---@param values table<string, any>
function run.prepare(command, values)
  if lists.has(command.options or {}, options.COMMON["for"]) then
    options.close_window(values)
  end
  open_others(command, values)
end

---@param command lutra.Command
---@param name string
---@param trace? lutra.Trace
---@param values table<string, any>
---@return lutra.Table? rows
---@return lutra.Writer? write_text
---@return string? verdict
function run.answer(command, name, trace, values)
  run.prepare(command, values)
  core.progress(name)
  local needs = command.needs or {}
  if trace and not needs.may_be_empty then
    for _, needed in ipairs(needs) do
      trace:need(needed, needs.what, needs.remedy)
    end
  end
  local typed = lists.copy(values)
  local _ <close> = optional_condition.offer(place_where(command, values))
  local rows, write_text, verdict =
    options.blaming(command.options or {}, typed, command.run, trace, values)
  if rows ~= nil and not tables.is(rows) then
    errors.fail(("%s: run must return a lutra table or nothing, not a %s"):format(name, type(rows)))
  end
  -- The second result of `spans` or `match` is no writer of text output.
  if type(write_text) == "table" then
    write_text = nil
  end
  if type(verdict) ~= "string" then
    verdict = nil
  end
  return rows, write_text or nil, verdict
end

---@param rows lutra.Table
---@param write_text? lutra.Writer
---@param values table<string, any> # with `format` and `output`
local function deliver(rows, write_text, values)
  core.progress "writing"
  local format = values.format or kinds.TEXT_OUTPUT
  if format == kinds.TEXT_OUTPUT then
    format = kinds.for_file(values.output)
  end
  local function write_rows(file)
    rows:write(file, format)
  end
  if format == kinds.TEXT_OUTPUT then
    files.save(values.output, write_text or write_rows)
    return
  end
  files.save(values.output, write_rows)
  for _, note in ipairs(rows:notes()) do
    settings.log:say("note: " .. note)
  end
end

local FILTERS = { "where", "having", "process", "thread", "from", "to", "for" }

---@param rows lutra.Table
---@param values table<string, any>
local function explain_if_empty(rows, values)
  local given = lists.filter(FILTERS, function(key)
    return values[key]
  end)
  if #rows == 0 and #rows:notes() == 0 and #given > 0 then
    settings.log:note("no rows are left after --" .. table.concat(given, " and --"))
  end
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
    errors.fail(("the trace goes first: %s ..."):format(shell.line("lutra", name, { second })), 2)
  end
end

---@param command lutra.Command
---@param name string
---@param arguments string[]
function run.with_line(command, name, arguments)
  if line.asks_for_help(arguments) then
    io.stdout:write(line.help(command, name))
    return
  elseif command._main then
    return command._main(arguments)
  end
  local values = line.parse(command, name, arguments)
  refuse_misplaced_trace(command, name, values)
  run.apply_global(values, command)
  local trace
  if command.input ~= false then
    trace = open_input(command, name, values)
  end
  local reads = trace and commands.reads_of(command, values)
  if trace and reads then
    trace:will_read(table.unpack(reads))
  end
  local typed = lists.copy(values)
  local rows, write_text, verdict = run.answer(command, name, trace, values)
  if rows then
    options.blaming(command.options or {}, typed, deliver, rows, write_text, values)
    explain_if_empty(rows, typed)
  end
  local rewritten = trace and mapped.rewritten()
  if rewritten then
    errors.fail(
      rewritten .. " changed while it was read, so the answer may be wrong; run this again"
    )
  elseif verdict then
    errors.fail(verdict, 3)
  end
end

---A command's options by their keys, and its arguments in order.
---@alias lutra.Arguments table<string|integer, any>

---@param command lutra.Command
---@param name string
---@param given lutra.Arguments
---@return table<string, any>
local function values_from(command, name, given)
  local values, arguments = {}, lists.extend({}, given)
  errors.expect_keys(given, lists.map(command.options or {}, options.key_of), name)
  for _, option in ipairs(command.options or {}) do
    local key = options.key_of(option)
    local value = given[key]
    local takes_argument = value == nil and not option[1]:find "^%-"
    if takes_argument and option.many then
      value, arguments = arguments, {}
    elseif takes_argument then
      value = table.remove(arguments, 1)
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
---@param given? lutra.Arguments
---@return lutra.Table? rows
---@return lutra.Writer? write_text
---@return string? verdict
function run.call(name, trace, given)
  errors.expect(name, "string", "the command's name")
  local command = commands.named(name)
  if command.input == false then
    trace = nil
  elseif trace or not (command.input or {}).optional then
    trace = trace or errors.fail(name .. " needs an open trace")
    detect.check(trace, commands.choice_of(command, name))
  end
  return run.answer(command, name, trace, values_from(command, name, given or {}))
end

---@class lutra.Trace
local methods = {}

---Runs a command on this trace, and gives what its `run` does.
---@param command string
---@param given? lutra.Arguments # options by name, and the arguments as a list. Text is read as if it had been typed
---@return lutra.Table rows
---@return lutra.Writer? write_text
---@return string? verdict
function methods:run(command, given)
  ---@diagnostic disable-next-line: return-type-mismatch
  return run.call(command, self, given)
end

---The line that runs a command on this trace, with the options that it was opened with.
---@param command string
---@param ... string|number|string[] # what follows the trace, as for `lutra.command_line`
---@return string
function methods:command_line(command, ...)
  local path = self.path
  if path == "-" then
    path = "TRACE"
  end
  local words = { "lutra", command, { path }, ... }
  local opening = lists.extend({ { "--input-format" } }, self._format.options or {})
  if self._parts then
    lists.extend(opening, line.COMBINING)
  end
  for _, option in ipairs(opening) do
    local value, flag = self.options[options.key_of(option)], option[1]:match "%S+$"
    if value == true then
      table.insert(words, flag)
    elseif value and value ~= options.value_of(option, nil) then
      for _, item in ipairs(lists.of(value)) do
        local is_time = option.type == "duration"
          or (flag == "--offset" and option.many and math.type(item))
        if is_time then
          lists.extend(words, { flag, item .. "ns" })
        else
          lists.extend(words, { flag, item })
        end
      end
    end
  end
  return shell.line(table.unpack(words))
end

traces.extend(methods)

return run
