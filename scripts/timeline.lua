local layout = require "lutra.layouts.timeline"
local lutra = require "lutra"
local timeline = require "lutra.analyses.timeline"

return lutra.command {
  summary = "Lanes of CPUs, threads, streams or ranks along a time axis, drawn in the terminal",
  group = "time",
  description = "Here --top counts lanes. --where filters sched slices for CPUs, slices for threads, "
    .. "and device work or MPI calls for streams and ranks. CSV and JSON list the spans that are drawn. "
    .. "--having filters those spans, and --sort orders them.",
  common = { "from", "to", "where", "process", "thread", "sort", top = 16 },
  answer_columns = { "lane", "label", "state" },
  options = {
    {
      "--by",
      choices = { "cpu", "thread", "stream", "rank" },
      help = "what a lane is (default: what suits the trace; thread with --thread or --process)",
    },
    {
      "--depth",
      type = "count",
      default = 2,
      value = "N",
      help = "the most lines of names in a lane",
    },
    {
      "--width",
      type = "count",
      value = "N",
      help = "the width in characters (default: the terminal's, or else 100)",
    },
  },
  ---@param options lutra.Options|{ width?: integer, depth: integer }
  run = function(trace, options)
    if options.width and (options.width < 40 or options.width > 1000) then
      lutra.fail("--width must be from 40 to 1000", 2)
    end
    local spans, window = timeline.spans(trace, options)
    spans = spans:arranged { having = options.having }
    local rows = trace:narrow(spans, window):sort("lane", "ts"):arranged { sort = options.sort }
    return rows:with_note(spans:notes()),
      function(file)
        layout(file, trace, spans, window, options)
      end
  end,
}
