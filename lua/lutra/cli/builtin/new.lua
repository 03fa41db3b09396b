local commands = require "lutra.cli.command"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local own = require "lutra.cli.own"
local search = require "lutra.trace.search"

local COMMAND = [[
-- Run it with: lutra NAME TRACE --over 5ms
local lutra = require "lutra"

-- With this, an editor catches a misspelt option.
---@class CLASS: lutra.Options
---@field over integer

return lutra.command {
  summary = "Slices over a threshold, by name",
  options = {
    { "--over", type = "duration", default = "1ms", help = "shortest slice to count" },
  },
  -- `lutra table TRACE` lists the tables, and `lutra repl TRACE` is the place to try things.
  ---@param options CLASS
  run = function(trace, options)
    return trace.slices
      :where("dur > $over", options)
      :group("name", { "count = count()", "total = sum(dur)", "p99 = p99(dur)" })
      :sort "-total"
  end,
}
]]

local FORMAT = [[
-- As it stands, this reads lines such as the samples. Change the rule to fit your own, and try:
--   lutra summary LOG
--   lutra explain LOG --input-format NAME     (why a line does not match)
local lutra = require "lutra"

local line = lutra.rule {
  { "comment", "#{_:rest}", ignore = true },
  {
    "event",
    "{ts:seconds} worker={track:int} {phase:word} {name:rest}",
    samples = { "1.000 worker=1 begin load page", "1.250 worker=1 end load page" },
  },
}

return lutra.format {
  summary = "My NAME log",
  detect = line,
  tables = {
    events = function(trace)
      return trace.source:match(line)
    end,
    slices = function(trace)
      return trace.events:spans { by = "track", open = "phase == 'begin'", close = "phase == 'end'" }
    end,
  },
}
]]

local MODEL = [[
-- As it stands, this derives the length of each queue from events that add or remove items.
-- A format uses it by providing the table queue_events, and listing: models = { "NAME" }
local lutra = require "lutra"

return lutra.model {
  summary = "My NAME model",
  takes = { queue_events = { "ts", "queue", "change", required = true } },
  -- A column that is not listed here is left out of the table.
  gives = { queue_lengths = { "ts", "queue", "length" } },
  tables = {
    queue_lengths = function(_, given)
      return given.queue_events:over("queue", "length = sum(change)")
    end,
  },
}
]]

local OVERRIDE = [[
-- Changes to NAME. The bundled file shows what there is to change:
--   PATH
-- Check yours with: lutra test
local lutra = require "lutra"
local VARIABLE = lutra.original "NAME"

-- Make your changes here.

return VARIABLE
]]

local TEST = [[
-- Run it with: lutra test
-- busted's manual has the other assertions. A trace may also be a file that you keep beside this one.
local lutra = require "lutra"

local SAMPLE = [=[
app-7 (7) [000] .... 1.000000: tracing_mark_write: B|7|load
app-7 (7) [000] .... 1.250000: tracing_mark_write: E|7
]=]

describe("NAME", function()
  it("finds the slice and its time", function()
    local path = os.tmpname()
    lutra.save(path, SAMPLE)
    local slices = lutra.open(path).slices
    os.remove(path)
    assert.same({ { name = "load", dur = 250000000 } }, slices:select("name", "dur"):records())
  end)
end)
]]

---@param name string
local function check_name(name)
  if not name:find "^%w[%w_-]*$" or name == "help" then
    errors.fail(("'%s' cannot be a name; use letters, digits, - and _"):format(name), 2)
  end
end

---@param what "command"|"format"|"model"
---@param kind lutra.Kind
---@param name string
local function refuse_taken(what, kind, name)
  if search.find_bundled(kind, name) then
    local problem = "lutra has a %s '%s'; choose another name, or edit that one: lutra copy %s/%s"
    errors.fail(problem:format(what, name, kind, name))
  elseif kind == "scripts" and commands.BUILT_IN[name] then
    errors.fail(("lutra has a command '%s'; choose another name"):format(name))
  elseif search.find(kind, name) then
    errors.fail(("%s exists already; edit it, or remove it first"):format(search.find(kind, name)))
  end
end

---@param given string
---@return lutra.File
local function one_bundled(given)
  local found = own.bundled_called(given)
  local exact = {}
  for _, file in ipairs(found) do
    if file.title == given or file.title == "scripts/" .. given then
      return file
    elseif file.name == given then
      table.insert(exact, file)
    end
  end
  if #exact == 1 or #found == 1 then
    return exact[1] or found[1]
  end
  local titles = lists.map(found, function(file)
    return file.title
  end)
  return errors.fail(
    ("'%s' is several files; choose from %s"):format(given, table.concat(titles, ", ")),
    2
  )
end

---For each kind, the path and the text of a new file of that name.
---@type table<string, fun(name: string): string, string>
local STARTS = {}

function STARTS.command(name)
  check_name(name)
  refuse_taken("command", "scripts", name)
  return ("scripts/%s.lua"):format(name),
    (COMMAND:gsub("CLASS", "my_NAME.Options"):gsub("NAME", name))
end

function STARTS.format(name)
  check_name(name)
  refuse_taken("format", "formats", name)
  return ("formats/%s.lua"):format(name), (FORMAT:gsub("NAME", name))
end

function STARTS.model(name)
  check_name(name)
  refuse_taken("model", "models", name)
  return ("models/%s.lua"):format(name), (MODEL:gsub("NAME", name))
end

function STARTS.test(name)
  check_name(name)
  return ("spec/%s_spec.lua"):format(name:gsub("_spec$", "")), (TEST:gsub("NAME", name))
end

function STARTS.override(name)
  local file = one_bundled(name)
  local variable = file.name:match("[^/]*$"):gsub("%-", "_"):gsub("^table$", "command")
  return file.relative,
    (OVERRIDE:gsub("%u%u+", { NAME = file.title, PATH = file.path, VARIABLE = variable }))
end

---@class lutra.NewOptions: lutra.Options
---@field kind string
---@field name? string

return commands.define {
  summary = "Create a command, a format, a model, an override or a test of your own",
  group = "extend",
  description = "Writes a working file into your folder, and prints its path.",
  input = false,
  own_output = true,
  options = {
    { "kind", choices = lists.sorted_keys(STARTS), required = true, help = "what to create" },
    {
      "name",
      help = "letters, digits, - and _; for an override, a bundled file such as formats/pocl/phases",
    },
  },
  ---@param options lutra.NewOptions
  run = function(_, options)
    if not options.name and options.kind ~= "test" then
      errors.fail(("give its name: lutra new %s NAME"):format(options.kind), 2)
    end
    local path, text = STARTS[options.kind](options.name or "mine")
    own.install { { path = path, text = text } }
  end,
}
