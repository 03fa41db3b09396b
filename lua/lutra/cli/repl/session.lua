-- The globals that code at the prompt sees, and compiling what is typed there.
local calls = require "lutra.cli.repl.calls"
local errors = require "lutra.base.errors"
local formats = require "lutra.trace.format"
local lists = require "lutra.base.lists"
local mapped = require "lutra.read.mapped"
local open_trace = require "lutra.trace.open"

local session = {}

---What to say of the prompt's own functions, when one is typed without its brackets.
---@type table<function, string>
local hints = setmetatable({}, { __mode = "k" })

---Reads formats, models, analyses and layouts again, and opens the traces anew. If that fails, the old ones stay.
---@param globals table
local function reload(globals)
  formats.forget()
  mapped.forget()
  local old = globals.traces
  local new = lists.map(old, function(trace)
    if trace.path == "-" then
      errors.fail "standard input cannot be read again"
    end
    local options = lists.copy(trace.options)
    if not trace._parts then
      options.input_format = trace.format
    end
    return open_trace(trace.path, options)
  end)
  for index, trace in ipairs(old) do
    if rawget(globals, "trace") == trace then
      globals.trace = new[index]
    end
  end
  globals.traces = new
end

---@param traces lutra.Trace[]
---@return table
function session.globals(traces)
  ---@type table<string, any>
  local globals = { lutra = require "lutra", trace = traces[1], traces = traces }
  function globals.help(...)
    io.stdout:write(require "lutra.cli.repl.help"(globals, ...))
  end
  function globals.reload()
    reload(globals)
    print(("Reloaded; traces open: %d."):format(#globals.traces))
  end
  hints[globals.help] = "Type help() or help(x)."
  hints[globals.reload] = "Type reload()."
  for _, name in ipairs { "exit", "quit" } do
    globals[name] = function(status)
      os.exit(status)
    end
    hints[globals[name]] = "Ctrl-D leaves, and so does exit()."
  end
  local command_names = calls.commands()
  errors.known_names.global =
    lists.extend(lists.sorted_keys(globals), lists.sorted_keys(command_names))
  return setmetatable(globals, {
    __index = function(_, name)
      if name == "trace" then
        errors.fail 'no trace is open; give one on the command line, or: trace = lutra.open "FILE"'
      end
      if _G[name] == nil and not command_names[name] then
        command_names = calls.commands() -- it may have been written since
      end
      if command_names[name] and _G[name] == nil then
        return calls.as_function(globals, command_names[name])
      end
      return _G[name]
    end,
  })
end

---A `local` would be gone by the next line, so it is made global; and a line that starts with a
---method goes on from the last result.
---@param code string
---@return string[] # to be tried in turn
local function readings(code)
  if code:find "^%s*:[%a_]" then
    code = "_" .. code
  end
  local declared = code:match "^%s*local%s+(function%s.*)"
    or code:match "^%s*local%s+([%w_%s,]+=.*)"
  return { "return " .. code, declared or code }
end

---@param code string
---@param name string # for messages
---@param globals table
---@return function? chunk
---@return string? problem
---@return boolean unfinished # more lines may complete it
function session.compile(code, name, globals)
  local problems, unfinished = {}, false
  for index, reading in ipairs(readings(code)) do
    local chunk, problem = load(reading, "=" .. name, "t", globals)
    if chunk then
      return chunk, nil, false
    end
    problems[index], unfinished = problem, unfinished or assert(problem):find "<eof>$" ~= nil
  end
  if code:lower():find "^%s*select%s.*%sfrom%s" then
    return nil, 'that looks like SQL; write sql "select ..."', false
  end
  -- What is no statement at all was meant as an expression.
  local is_statement = problems[1]:find "unexpected symbol near '%a+'$"
    or problems[1]:find "near '='$"
  if is_statement then
    return nil, problems[2], unfinished
  end
  return nil, problems[1], unfinished
end

---@param value any
---@return string? # what to say in the place of a function that was typed without its brackets
function session.hint_for(value)
  local command = calls.command_of(value)
  if command then
    return ("Type %s() to run the command.\n"):format((command:gsub("%-", "_")))
  end
  return hints[value] and hints[value] .. "\n"
end

return session
