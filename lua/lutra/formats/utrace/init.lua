-- Mesa's u_trace: GPU timestamps around a driver's work, as CSV, text or JSON.
local frames = require "lutra.formats.utrace.frames"
local lines = require "lutra.formats.utrace.lines"
local lutra = require "lutra"

local tables = { events = lines.events }
for _, part in ipairs { "ranges", "slices" } do
  for name, make in pairs(require("lutra.formats.utrace." .. part)) do
    tables[name] = make
  end
end

return lutra.format {
  summary = "Mesa's u_trace logs of GPU work, from any driver",
  detect = function(source)
    return lines.reader_of(source) ~= nil
  end,
  tables = tables,
  headline = frames.headline,
}
