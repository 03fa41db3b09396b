-- ftrace text, as Linux, trace-cmd, perf script, atrace and hitrace print it.
local lutra = require "lutra"
local wrappers = require "lutra.formats.ftrace.wrappers"

return lutra.format {
  summary = "ftrace text from Linux, Android or OpenHarmony, with FFRT's tasks",
  detect = wrappers.detect,
  open = wrappers.open,
  module = "lutra.formats.ftrace.tables",
}
