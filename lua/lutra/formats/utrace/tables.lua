-- The tables of a u_trace log.
local frames = require "lutra.formats.utrace.frames"
local lines = require "lutra.formats.utrace.lines"

local tables = { events = lines.events }
for _, part in ipairs { "ranges", "slices" } do
  for name, make in pairs(require("lutra.formats.utrace." .. part)) do
    tables[name] = make
  end
end

return {
  adds_up = { slices = "min(own or dur, dur)", work = "min(own, dur)" },
  open = lines.open,
  tables = tables,
  headline = frames.headline,
}
