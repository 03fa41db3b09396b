-- The globals that code at the prompt sees, and compiling what is typed there.
local tables = require "lutra.table"
local commands = require "lutra.cli.command"
local detect = require "lutra.trace.detect"
local errors = require "lutra.base.errors"
local formats = require "lutra.trace.format"
local lists = require "lutra.base.lists"
local run = require "lutra.cli.command.run"
local settings = require "lutra.base.settings"

local session = {}

---How a command would show a table that it has returned.
---@type table<lutra.Table, lutra.Writer>
session.layouts = setmetatable({}, { __mode = "k" })

---Commands by the names of their functions. Lua's own globals, such as `table`, come first.
---@return table<string, string>
function session.commands()
  local names = {}
  for _, name in ipairs(commands.names()) do
    names[name:gsub("%-", "_")] = name ~= "repl" and name ~= "batch" and _G[name] == nil and name
      or nil
  end
  return names
end

---What to say of a function that is typed without its brackets.
---@type table<function, string>
session.hints = setmetatable({}, { __mode = "k" })

---The command that each such function runs.
---@type table<function, string>
session.command_of = setmetatable({}, { __mode = "k" })

---@param globals table
---@param name string
---@return function
local function as_function(globals, name)
  local function call(...)
    local is_list = type((...)) == "table" and getmetatable((...)) == nil
    local rows, for_people, verdict =
      run.call(name, rawget(globals, "trace"), is_list and ... or { ... })
    if verdict then
      settings.log:say(verdict)
    end
    if rows and for_people then
      rows = tables.copy(rows) -- it may be one of the trace's own
      session.layouts[rows] = for_people
    end
    return rows
  end
  session.command_of[call] = name
  session.hints[call] = ("Type %s() to run the command."):format(name:gsub("%-", "_"))
  return call
end

---Reads formats, models and layouts again, and opens the traces anew. If that fails, the old ones stay.
---@param globals table
local function reload(globals)
  formats.forget()
  local old = globals.traces
  local new = lists.map(old, function(trace)
    return trace.path ~= "-"
        and detect.open(trace.path, lists.copy(trace.options, { input_format = trace.format }))
      or errors.fail "standard input cannot be read again"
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
  session.hints[globals.help], session.hints[globals.reload] =
    "Type help() or help(x).", "Type reload()."
  for _, name in ipairs { "exit", "quit" } do
    globals[name] = function(status)
      os.exit(status)
    end
    session.hints[globals[name]] = "Ctrl-D leaves, and so does exit()."
  end
  local command_names = session.commands()
  errors.known_names.global =
    lists.extend(lists.sorted_keys(globals), lists.sorted_keys(command_names))
  return setmetatable(globals, {
    __index = function(_, name)
      if name == "trace" then
        errors.fail 'no trace is open; give one on the command line, or: trace = lutra.open "FILE"'
      end
      return _G[name] or command_names[name] and as_function(globals, command_names[name]) or nil
    end,
  })
end

---A `local` would be gone by the next line, so it is made global; and a line that starts with a
---method goes on from the last result.
---@param code string
---@return string[] # to be tried in turn
local function readings(code)
  local expression = code:find "^%s*:[%a_]" and "_" .. code or code
  local declared = code:match "^%s*local%s+(function%s.*)"
    or code:match "^%s*local%s+([%w_%s,]+=.*)"
  return { "return " .. expression, declared or expression }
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
  return nil, problems[is_statement and 2 or 1], unfinished
end

---@param value any
---@return lutra.Writer?
function session.layout_of(value)
  return tables.is(value) and session.layouts[value] or nil
end

return session
