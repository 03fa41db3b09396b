-- The tables of a u_trace log.
local frames = require "lutra.formats.utrace.frames"
local lines = require "lutra.formats.utrace.lines"

local tables = { events = lines.events }
for _, part in ipairs { "ranges", "slices" } do
  for name, make in pairs(require("lutra.formats.utrace." .. part)) do
    tables[name] = make
  end
end

---Each context has a clock of its own, and so counts as a device. A frame is its step.
function tables.device_work(trace)
  return trace.work:select(
    "ts",
    "dur",
    "name",
    "kind = (match(name, 'copy') or match(name, 'blit') or match(op, 'copy')) and 'copy' or 'compute'",
    "device = context",
    "step = frame",
    "operator = label"
  )
end

return {
  models = { "devices" },
  adds_up = { slices = "min(own or dur, dur)", work = "min(own, dur)" },
  open = lines.open,
  tables = tables,
  headline = frames.headline,
}
