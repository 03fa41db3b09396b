local layout = require "lutra.layouts.startups"
local lutra = require "lutra"
local startups = require "lutra.analyses.startups"

---@class lutra.StartupsOptions: lutra.Options
---@field phases boolean

return lutra.command {
  summary = "The starts of Android's and OpenHarmony's apps: how long they take, and in which phase",
  group = "time",
  description = "A start counts in full if it reaches into the window. --where chooses starts.",
  common = { "from", "to", "where", "process", "sort", top = 0 },
  -- stylua: ignore
  answer_columns = { "phase", "share", "running", "runnable", "sleeping", "blocked", "io_wait", "not_traced" },
  options = {
    { "--phases", type = "flag", help = "a row for each phase of each start" },
  },
  ---@param options lutra.StartupsOptions
  run = function(trace, options)
    if options.phases then
      local phases = startups.phases(trace, options):listed(options)
      return phases, function(file)
        trace:with_recorded_ids(phases):write(file)
      end
    end
    local rows = startups.list(trace, options):listed(options)
    return rows, function(file)
      layout(file, trace, rows)
    end
  end,
}
