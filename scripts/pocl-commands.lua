local commands = require "lutra.analyses.pocl.commands"
local layout = require "lutra.layouts.pocl-commands"
local lutra = require "lutra"

return lutra.command {
  summary = "PoCL: queued, submitted and running time by kernel or command",
  group = "time",
  description = "A command counts in full if it is queued between --from and --to. "
    .. "--where can use the columns of the table commands.",
  needs = {
    "commands",
    what = "PoCL commands",
    remedy = "run the program with POCL_TRACING=lttng or POCL_TRACING=text",
  },
  common = { "from", "to", "where", "process", "sort", by = "name", top = 0 },
  -- stylua: ignore
  answer_columns = {
    "count", "total", "share", "queued_p50", "submitted_p50", "running_p50", "queued_p99", "submitted_p99",
    "running_p99", "first_queued", "first_submitted", "first_running", "bytes_per_s",
  },
  run = function(trace, options)
    local rows = commands.times(trace, options):listed(options)
    return rows, function(file)
      layout(file, trace, rows)
    end
  end,
}
