local frames = require "lutra.formats.utrace.frames"
local lutra = require "lutra"

local KEYS =
  { shader = "shader", label = "label", kind = "name .. (' ' .. op or '')", pass = "pass" }

return lutra.command {
  summary = "u_trace: what takes the GPU's time, per frame",
  input = { name = "LOG" },
  needs = {
    "work",
    what = "timed GPU work",
    remedy = "check that the application ran, and that the driver's tracepoints are on",
  },
  options = {
    {
      "--by",
      choices = { "shader", "label", "kind", "pass" },
      default = "shader",
      help = "what to add up by",
    },
    frames.FIRST,
    frames.LAST,
    { "--top", type = "limit", default = 0, value = "N", help = "rows to show; 0 for all" },
  },
  run = function(trace, options)
    trace:need(
      trace.work:where(KEYS[options.by]),
      "work with a " .. options.by,
      "try --by kind; arguments need Mesa 25.1 for CSV, or MESA_GPU_TRACES=print"
    )
    local chosen, which = frames.chosen(trace, options)
    local rows = frames.hot(trace, chosen, options.by, KEYS[options.by]):top(options.top)
    return rows,
      function(file)
        file:write(which, "\n\n")
        rows:write(file, "table", { per_frame = "ms.3|suffix  ms", calls_per_frame = ".1" })
      end
  end,
}
