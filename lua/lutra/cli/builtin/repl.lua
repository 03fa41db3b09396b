local commands = require "lutra.cli.command"
local errors = require "lutra.base.errors"

---@class lutra.ReplOptions: lutra.Options
---@field traces lutra.Trace[]

return commands.define {
  summary = "Investigate traces at a Lua prompt",
  group = "extend",
  description = "Type help() at the prompt to learn more. Piped input is run without prompts.",
  input = false,
  own_output = true,
  options = {
    {
      "traces",
      type = "trace",
      many = true,
      value = "TRACE",
      help = "traces to open; the first is the global `trace`",
    },
  },
  ---@param options lutra.ReplOptions
  run = function(_, options)
    for _, trace in ipairs(options.traces) do
      if trace.path == "-" then
        errors.fail("the prompt reads standard input, so a trace cannot; use lutra -e CODE -", 2)
      end
    end
    require "lutra.cli.repl"(options.traces)
  end,
}
