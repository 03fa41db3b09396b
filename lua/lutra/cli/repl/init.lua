-- The loop at the prompt: read an entry, run it, print what it gives.
local cells = require "lutra.write.cells"
local complete = require "lutra.cli.repl.complete"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local files = require "lutra.write.files"
local search = require "lutra.trace.search"
local calls = require "lutra.cli.repl.calls"
local mapped = require "lutra.read.mapped"
local session = require "lutra.cli.repl.session"
local settings = require "lutra.base.settings"
local show = require "lutra.cli.repl.show"

---Where lines come from.
---@class lutra.Reader
---@field read fun(before: string): string?, boolean? # an entry's next line; or nil, and true after Ctrl-C
---@field remember fun(entry: string)

---@param trace? lutra.Trace
---@return string # a first line to try
local function example_for(trace)
  if not trace then
    return 'trace = lutra.open "FILE"'
  elseif trace._format.tables.slices then
    return 'trace.slices:group("name", "total = sum(dur)"):sort "-total"'
  elseif trace:has "events" then
    return "trace.events:describe()"
  end
  return ("trace.%s:describe()"):format(trace:tables()[1])
end

---@param traces lutra.Trace[]
local function greet(traces)
  print(("lutra %s. Tab completes, help() explains, Ctrl-D leaves."):format(core.version))
  for index, trace in ipairs(traces) do
    local name = index == 1 and "trace" or ("traces[%d]"):format(index)
    print(("%s is %s"):format(name, cells.show(tostring(trace))))
  end
  print("Try: " .. example_for(traces[1]))
end

---@return string?
local function history_file()
  local folder = search.state_folder()
  if folder and pcall(files.make_folder, folder) then
    return folder .. "/history"
  end
end

---Ctrl-C must reach a loop in a coroutine too.
local function watch_coroutines()
  local create, wrap = coroutine.create, coroutine.wrap
  local function watched(body)
    return function(...)
      core.watch_coroutine((coroutine.running()))
      return body(...)
    end
  end
  for name, make in pairs { create = create, wrap = wrap } do
    rawset(coroutine, name, function(body)
      return make(watched(body))
    end)
  end
end

---@param globals table
---@return lutra.Reader
local function terminal_reader(globals)
  local history, entry = history_file(), ""
  core.start_editing(function(line)
    core.progress() -- a bar would be drawn into the line
    return complete(globals, entry .. line)
  end, history)
  watch_coroutines()
  return {
    read = function(before)
      entry = before
      core.catch_interrupts(nil)
      local line = core.read_line(before == "" and "> " or ">> ")
      local interrupted = core.catch_interrupts(nil)
      if not line then
        io.stdout:write "\n"
      end
      return line, interrupted
    end,
    remember = function(code)
      core.remember_line(code, history)
    end,
  }
end

---@type lutra.Reader
local PIPE_READER = {
  read = function()
    return io.stdin:read "l"
  end,
  remember = function() end,
}

---Reads lines until they make a whole chunk, or cannot.
---@param reader lutra.Reader
---@param globals table
---@return function? # raises if the entry is wrong; nil at the end of the input
local function read_entry(reader, globals)
  local code, chunk, problem, unfinished = "", nil, nil, true
  while unfinished do
    local line, interrupted = reader.read(code)
    if interrupted then
      return read_entry(reader, globals)
    elseif not line and code == "" then
      return nil
    end
    code = code .. (line or "") .. "\n"
    chunk, problem, unfinished = session.compile(code, "prompt", globals)
    unfinished = unfinished and line ~= nil
  end
  if code:find "%S" then
    reader.remember(code:sub(1, -2))
  end
  return chunk or function()
    error(problem, 0)
  end
end

---@param chunk function
---@param globals table
local function evaluate(chunk, globals)
  core.progress "working"
  local values = table.pack(chunk())
  if values[1] ~= nil then
    globals._ = values[1]
  end
  local layout = calls.layout_of(values[1]) or session.hint_for(values[1])
  values = calls.without_layout(values)
  if layout then
    files.save(nil, layout)
  else
    show.all(values)
  end
end

---@param chunk function
---@param globals table
---@param interactive boolean
---@return boolean ok
local function run_entry(chunk, globals, interactive)
  local catch_interrupts = interactive and core.catch_interrupts or function(_) end
  local ok, failure = xpcall(function()
    catch_interrupts(errors.INTERRUPTED)
    local rewritten = mapped.rewritten()
    if rewritten then
      settings.log:warn(
        rewritten
          .. " has changed, so the tables that were read from it are wrong; reload() reads it again"
      )
    end
    evaluate(chunk, globals)
    settings.log:flush()
    catch_interrupts(nil)
  end, errors.as_failure)
  if not ok then
    catch_interrupts(nil)
    if failure == errors.INTERRUPTED then
      io.stderr:write "\n"
    end
    settings.log:flush()
    settings.log:say((tostring(failure):gsub("^prompt:1: ", "")))
  end
  files.check(io.stdout, core.flush(io.stdout))
  return ok
end

---@param traces lutra.Trace[]
return function(traces)
  local globals, failures = session.globals(traces), 0
  local interactive = core.terminal_size(io.stdin) ~= nil
  local reader = interactive and terminal_reader(globals) or PIPE_READER
  if interactive then
    greet(traces)
  end
  settings.log:flush()
  repeat
    local chunk = read_entry(reader, globals)
    if chunk and not run_entry(chunk, globals, interactive) then
      failures = failures + 1
    end
  until not chunk
  if failures > 0 and not interactive then
    errors.fail(("entries that failed: %d"):format(failures))
  end
end
