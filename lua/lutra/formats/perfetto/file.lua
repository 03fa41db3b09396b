-- A Perfetto trace's packets and clocks, read once.
local bundles = require "lutra.formats.perfetto.bundles"
local clocks = require "lutra.formats.perfetto.clocks"
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"
local sequences = require "lutra.formats.perfetto.sequences"

---What every table needs of the file.
---@class lutra.PerfettoFile
---@field packets lutra.Table # all, in the file's order, with their sequence's state
---@field others lutra.Table # those that hold something other than a TrackEvent, with a column for each such thing
---@field missing lutra.Table # `ts`: each position in the file at which packets are missing
---@field bundles lutra.Table # of the kernel's events
---@field clocks lutra.Clocks

---@type fun(trace: lutra.Trace): lutra.PerfettoFile
return lutra.cached(function(trace)
  local rows, missing = packets.read(trace)
  rows = sequences.with_states(rows)
  local others = packets.others(rows)
  local all_bundles = bundles.read(trace, others)
  return {
    packets = rows,
    others = others,
    missing = missing,
    bundles = all_bundles,
    clocks = clocks.read(trace, others, all_bundles),
  }
end)
