local layout = require "lutra.layouts.report"
local lutra = require "lutra"

---@class lutra.ReportOptions: lutra.ReportScope
---@field other? lutra.Trace
---@field before lutra.Trace[]
---@field after lutra.Trace[]

return lutra.command {
  summary = "Write one HTML page about a trace, or about what changed between runs",
  group = "contents",
  description = "--where filters the slices. Long lists are shortened to keep the page small, with a note.",
  own_output = true,
  input = { optional = true },
  common = { "from", "to", "where", top = 0 },
  options = {
    { "other", type = "trace", value = "AFTER", help = "a later trace, to compare with the first" },
    {
      "--before",
      type = "trace",
      many = true,
      several = true,
      value = "TRACE",
      help = "the runs before",
    },
    {
      "--after",
      type = "trace",
      many = true,
      several = true,
      value = "TRACE",
      help = "the runs after",
    },
    {
      "--per",
      choices = { "frame", "step", "second" },
      help = "compare the time per frame, step or second, instead of totals",
    },
    { "-o --output", value = "FILE", default = "report.html", help = "the file to write" },
  },
  ---@param trace? lutra.Trace
  ---@param options lutra.ReportOptions
  run = function(trace, options)
    local before ---@type lutra.Trace?
    local shown ---@type lutra.Trace
    local has_no_sets = #options.before + #options.after == 0
    if trace and has_no_sets then
      shown = options.other or trace
      if options.other then
        before = trace
      end
    elseif not trace and #options.before > 0 and #options.after > 0 then
      before, shown = options.before[1], options.after[1]
    else
      lutra.fail(
        "give one or two traces, or else --before TRACE... --after TRACE...; see lutra report --help",
        2
      )
    end
    lutra.save(options.output, function(file)
      layout(file, before, shown, options)
    end)
  end,
}
