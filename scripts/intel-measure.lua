local intel_measure = require "lutra.analyses.intel_measure"
local layout = require "lutra.layouts.intel-measure"
local lutra = require "lutra"

---@class lutra.IntelMeasureOptions: lutra.Options
---@field verbose boolean

return lutra.command {
  summary = "Convert a u_trace log to a table like INTEL_MEASURE's",
  group = "convert",
  input = { name = "LOG" },
  needs = {
    "ranges",
    remedy = "check that the application ran, and that the driver's tracepoints are on",
  },
  own_output = true,
  options = {
    { "-v --verbose", type = "flag", help = "add the timestamps and the other arguments" },
    {
      "-o --output -f --file",
      value = "OUT",
      help = "the file to write (default: standard output)",
    },
  },
  ---@param options lutra.IntelMeasureOptions
  run = function(trace, options)
    local rows = intel_measure.rows(trace)
    lutra.save(options.output, function(file)
      if options.verbose then
        layout.verbose:write(file, intel_measure.with_details(rows))
      else
        layout.plain:write(file, rows)
      end
    end)
  end,
}
