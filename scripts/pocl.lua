local layout = require "lutra.layouts.pocl"
local lutra = require "lutra"
local timeline = require "lutra.analyses.pocl.timeline"

return lutra.command {
  summary = "Convert a PoCL trace to Chrome's JSON, for Perfetto and other viewers",
  group = "convert",
  input = {
    name = "INPUT",
    default = "trace.txt",
    help = "babeltrace's text, a CTF folder or PoCL's log",
  },
  needs = { "events", "points", may_be_empty = true },
  own_output = true,
  options = {
    { "-o --output --out", value = "OUTPUT", default = "trace.json", help = "the file to write" },
  },
  run = function(trace, options)
    if #trace.events > 0 then
      trace:need(
        trace.points,
        "PoCL events",
        "record with: lttng enable-event -u 'pocl_trace:*,pocld_trace:*'"
      )
    end
    local rows = timeline.rows(trace)
    lutra.save(options.output, function(file)
      layout.trace:write(file, rows)
    end)
    trace:report {
      kind = "incomplete",
      message = "events of commands or messages that are only partly drawn, because their begin or end is missing",
      rows = rows:where "is_incomplete",
    }
    trace:report {
      kind = "other_events",
      message = "events left out because they are not PoCL's",
      count = #trace.events - #trace.points,
    }
    if options.output ~= "-" then
      print(("parsed %d lines, exiting"):format(#trace.events))
    end
  end,
}
