local counters = require "lutra.analyses.counters"
local layout = require "lutra.layouts.counters"
local lutra = require "lutra"

---@class lutra.CountersOptions: lutra.CounterOptions
---@field each boolean
---@field plot boolean

return lutra.command {
  summary = "The range and mean of each counter: memory, clocks, battery, power and programs' own",
  group = "contents",
  description = "A value holds until the next, so the mean is over time, "
    .. "and a window begins with the value that was set before it. "
    .. "--where can use the columns of the table counters.",
  common = { "from", "to", "where", "process", "sort", top = 0 },
  reads = { "counters", "processes" },
  answer_columns = { "count", "min", "mean", "max", "last", "process_name" },
  options = {
    { "name", help = "only the counters of this name, or else those with it in their names" },
    { "--each", type = "flag", help = "a row for each value" },
    { "--plot", type = "flag", help = "draw each series over time" },
    {
      "--power",
      type = "flag",
      help = "the power of each rail in mW, from its readings of energy",
    },
  },
  ---@param options lutra.CountersOptions
  run = function(trace, options)
    if options.each and options.plot then
      lutra.fail("give either --each or --plot", 2)
    end
    local values = counters.values(trace, options)
    local rows
    if options.each then
      rows = values:select(
        "ts",
        "dur",
        "name",
        "process",
        "value",
        "unit",
        "cpu",
        "tid",
        "track",
        "rank"
      )
    else
      rows = counters.series(trace, values)
    end
    rows = rows:listed(options)
    return rows,
      function(file)
        if options.plot then
          layout.plots(file, trace, rows, values)
        else
          layout.table(file, trace, rows)
        end
      end
  end,
}
