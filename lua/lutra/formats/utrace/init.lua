-- Mesa's u_trace: GPU timestamps around a driver's work, as CSV, text or JSON.
local lines = require "lutra.formats.utrace.lines"
local lutra = require "lutra"

return lutra.format {
  summary = "Mesa's u_trace logs of GPU work, from any driver",
  detect = function(source)
    return lines.reader_of(source) ~= nil
  end,
  module = "lutra.formats.utrace.tables",
}
