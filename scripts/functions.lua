local functions = require "lutra.analyses.functions"
local layout = require "lutra.layouts.functions"
local lutra = require "lutra"
local with_stack_options = require "lutra.layouts.stack-options"

return lutra.command {
  summary = "Which functions take the time, by sampled stacks",
  group = "time",
  description = "self is the time in a function itself, and total includes the functions that it calls. "
    .. "--where can use the columns of the table samples, or with --off-cpu those of waits.",
  common = { "from", "to", "where", "process", "thread", "sort", "top" },
  -- stylua: ignore
  answer_columns = { "name", "module", "self", "total", "self_samples", "total_samples", "self_share", "total_share" },
  options = with_stack_options {
    {
      "--by",
      choices = functions.ROWS,
      default = "function",
      help = "list modules, or the functions of each thread or process",
    },
    { "--callers", value = "FUNCTION", help = "list the callers of this function" },
    { "--callees", value = "FUNCTION", help = "list the functions that this one calls" },
  },
  ---@param options lutra.FunctionOptions
  run = function(trace, options)
    local rows = functions.list(trace, options):listed(options)
    return rows, function(file)
      layout(file, trace, rows)
    end
  end,
}
