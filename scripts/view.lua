local export = require "lutra.analyses.export"
local lutra = require "lutra"
local viewer = require "lutra.layouts.perfetto.viewer"

---@class lutra.ViewOptions: lutra.PlaceOptions, lutra.ViewerOptions

return lutra.command {
  summary = "Open a trace, a window, an instant or a slice in Perfetto's viewer",
  group = "contents",
  description = "The viewer runs in your browser, and fetches the export from 127.0.0.1. --slice, --where, "
    .. "--process and --thread choose a slice: the longest that fits, or with --at the innermost there.",
  own_output = true,
  common = { "from", "to", "where", "process", "thread" },
  -- stylua: ignore
  options = {
    { "--at", value = "TIME", help = "show this instant" },
    { "--slice", value = "NAME", help = "show a slice whose name contains this text" },
    { "--around", type = "duration", value = "LENGTH",
      help = "how much to export on each side of that instant or slice (default: 100ms)" },
    { "--viewer", value = "ADDRESS", default = "https://ui.perfetto.dev", help = "the viewer to open" },
    { "--browser", value = "PROGRAM", help = "the program that opens it (default: $BROWSER, or else xdg-open)" },
    { "--no-browser", type = "flag", help = "only print the address" },
    { "--port", type = "count", default = 9001, help = "the port to serve on, or 0 for any free one" },
    { "--timeout", type = "duration", value = "LENGTH", default = "300s", help = "how long to wait for the viewer" },
    { "--limit", type = "size", value = "SIZE", default = "256M", help = "the largest export to hand to a browser" },
  },
  ---@param options lutra.ViewOptions
  run = function(trace, options)
    local place = export.place(trace, options)
    viewer.open(trace, export.window(trace, place.window), place, options)
  end,
}
