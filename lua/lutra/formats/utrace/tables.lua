-- The tables of a u_trace log.
local frames = require "lutra.formats.utrace.frames"
local lines = require "lutra.formats.utrace.lines"
local ranges = require "lutra.formats.utrace.ranges"
local slices = require "lutra.formats.utrace.slices"
local zeros = require "lutra.formats.common.zeros"

---@type table<string, lutra.Maker>
local tables = {
  events = lines.events,
  ranges = ranges.table,
  marks = ranges.marks,
  slices = slices.table,
  work = slices.work,
  frames = slices.frames,
}

function tables.coverage(trace)
  return zeros.gaps(ranges.zeros(trace), trace.events)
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
    "kind = if is_copy then 'copy' else 'compute' end",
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
