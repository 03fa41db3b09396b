local layout = require "lutra.layouts.report"
local lutra = require "lutra"

local MOST_ROWS = 100 -- of a list, so that the page stays small

return lutra.command {
  summary = "Write one HTML page about a trace, or about what changed between two",
  description = "--where chooses slices. A list has at most 100 rows.",
  own_output = true,
  common = { "from", "to", "where", "top" },
  options = {
    { "other", type = "trace", value = "AFTER", help = "a later trace, to compare with the first" },
    { "-o --output", value = "FILE", default = "report.html", help = "the file to write" },
  },
  run = function(trace, options)
    options.top = math.min(options.top, MOST_ROWS)
    lutra.save(options.output, function(file)
      layout(file, options.other and trace, options.other or trace, options)
    end)
  end,
}
