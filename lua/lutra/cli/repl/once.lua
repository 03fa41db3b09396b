-- `lutra -e CODE [TRACE...]`
local tables = require "lutra.table"
local commands = require "lutra.cli.command"
local errors = require "lutra.base.errors"
local calls = require "lutra.cli.repl.calls"
local session = require "lutra.cli.repl.session"
local show = require "lutra.cli.repl.show"

---@class lutra.OnceOptions: lutra.Options
---@field code string
---@field traces lutra.Trace[]
---@field format string

return commands.define {
  summary = "Evaluate a line of Lua, and print its value",
  description = "The code has the same globals as the REPL. A table is printed with all its rows.",
  input = false,
  options = {
    { "code", required = true, help = "an expression, or statements" },
    {
      "traces",
      type = "trace",
      many = true,
      value = "TRACE",
      help = "traces to open; the first is the global `trace`",
    },
  },
  ---@param options lutra.OnceOptions
  run = function(_, options)
    local chunk, problem = session.compile(options.code, "-e", session.globals(options.traces))
    local values = table.pack((chunk or errors.fail(assert(problem)))())
    if tables.is(values[1]) then
      return values[1], calls.layout_of(values[1])
    elseif options.output or options.format ~= "table" then
      errors.fail("--format and -o need code that gives a lutra table", 2)
    end
    show.all(values)
  end,
}
