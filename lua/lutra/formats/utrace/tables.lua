-- The tables of a u_trace log.
local frames = require "lutra.formats.utrace.frames"
local lines = require "lutra.formats.utrace.lines"
local zeros = require "lutra.formats.common.zeros"

local tables = { events = lines.events }

function tables._zeros(trace)
  return zeros.runs(trace, trace.source)
end

function tables.coverage(trace)
  return zeros.gaps(trace._zeros, trace.events)
end

for _, part in ipairs { "ranges", "slices" } do
  for name, make in pairs(require("lutra.formats.utrace." .. part)) do
    tables[name] = make
  end
end

---@param described string # a range's kind, and its operation
---@return boolean
local function is_copy(described)
  return described:lower():find "copy" ~= nil or described:lower():find "blit" ~= nil
end

---Each context has a clock of its own, and so counts as a device. A frame is its step.
function tables.device_work(trace)
  return trace.work:map("name .. ' ' .. (op or '')", "is_copy:bool", is_copy):select(
    "ts",
    "dur",
    "name",
    "kind = is_copy and 'copy' or 'compute'",
    "device = context",
    "step = frame",
    "operator = label",
    "own"
  )
end

return {
  models = { "devices" },
  adds_up = {
    slices = "min(own or dur, dur)",
    work = "min(own, dur)",
    device_work = "min(own, dur)",
  },
  open = lines.open,
  tables = tables,
  headline = frames.headline,
}
