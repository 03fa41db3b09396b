local critical_path = require "lutra.analyses.critical_path"
local devices = require "lutra.analyses.devices"
local lutra = require "lutra"

local LEGEND = [[
host: the program has not yet launched the path's next work. launch: from that call to the work's start.
queue: from one piece of work to the next. sync: from the end of work until the host that waits for it goes on.
]]

return lutra.command {
  summary = "What bounds each step of an accelerator: compute, communication, copies or the host",
  group = "waits",
  description = "The critical path is the chain of work and waits that ends a step, and its parts add up to the step. "
    .. "--where chooses by rank, device, step or part.",
  needs = devices.NEEDS,
  common = { "from", "to", "where", "sort" },
  answer_columns = { "total", "share", "name", "within" },
  options = {
    {
      "--by",
      choices = critical_path.ROWS,
      default = "step",
      help = "the parts of each step, of each device, or by kernel and host slice; or every span of the path",
    },
    {
      "--top",
      type = "limit",
      value = "N",
      help = "rows to show; 0 for all (default: 20 with --by name, otherwise all)",
    },
  },
  ---@param options lutra.Options
  run = function(trace, options)
    if options.by == "name" then
      options.top = options.top or 20
    end
    local rows = critical_path.list(trace, options):listed(options)
    return rows, function(file)
      rows:write(file)
      file:write(LEGEND)
    end
  end,
}
