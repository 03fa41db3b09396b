local flame = require "lutra.analyses.flame"
local layout = require "lutra.layouts.flame"
local lutra = require "lutra"
local with_stack_options = require "lutra.layouts.stack-options"

---@class lutra.FlameCommandOptions: lutra.FlameOptions
---@field other? lutra.Trace
---@field output string

return lutra.command {
  summary = "Draw a flame graph of sampled stacks or nested slices, or of what changed",
  group = "time",
  description = "It writes one HTML page that zooms and searches, or an SVG picture if the output's name ends in .svg. "
    .. "--where filters the samples, the waits or the slices.",
  own_output = true,
  common = { "from", "to", "where", "process", "thread" },
  options = with_stack_options {
    { "other", type = "trace", value = "AFTER", help = "a later trace, to compare with the first" },
    {
      "--table",
      choices = flame.TABLES,
      help = "what to draw (default: the samples if there are any, or else the slices)",
    },
    { "--keep-ids", type = "flag", help = "do not merge slices whose names differ only in an id" },
    { "-o --output", value = "FILE", default = "flame.html", help = "the file to write" },
  },
  ---@param options lutra.FlameCommandOptions
  run = function(trace, options)
    local ending = options.output:lower():match "%.(%a+)$"
    if ending == "png" or ending == "jpg" or ending == "pdf" then
      lutra.fail("flame writes HTML or SVG, so end the output's name in .html or .svg", 2)
    end
    local frames
    if options.other then
      frames = flame.difference(trace, options.other, options)
    else
      frames = flame.frames(trace, options)
    end
    lutra.save(options.output, function(file)
      layout(file, frames, { trace, options.other }, options)
    end)
  end,
}
