-- The packets of one kind, such as the frame timeline's. Only a table that needs them pays for their fields.
local clocks = require "lutra.formats.perfetto.clocks"
local file_of = require "lutra.formats.perfetto.file"
local lutra = require "lutra"

local contents = {}

local BUNDLE = 1

---Most packets are a program's events or the kernel's, and hold nothing else.
---@type fun(trace: lutra.Trace): lutra.Table
local candidates_of = lutra.cached(function(trace)
  return file_of(trace).packets:where("not event and other ~= $bundle", { bundle = BUNDLE })
end)

---@param rows lutra.Table # packets
---@param number integer
---@return lutra.Table
local function holding(rows, number)
  return rows:match("raw", lutra.protobuf { { "body", "bytes", "1." .. number } }):where "body"
end

---@param trace lutra.Trace
---@param number integer # of a field of Perfetto's TracePacket
---@return lutra.Table # the packets that have it, in the file's order, with its bytes as `body`
function contents.untimed(trace, number)
  return holding(candidates_of(trace), number)
end

---@param trace lutra.Trace
---@param number integer
---@return lutra.Table # the same, with their `ts` on the trace's clock; those that cannot be put there are left out
function contents.timed(trace, number)
  local known, rows = file_of(trace).clocks, contents.untimed(trace, number)
  if #rows == 0 then
    return rows:with "ts = instant(0)"
  end
  -- A sequence's own clock may be incremental, and then the time depends on all its packets.
  if rows:value "count((clock or default_clock) >= 64)" > 0 then
    rows = holding(clocks.with_own_times(known, file_of(trace).packets), number)
  else
    rows = clocks.with_own_times(known, rows)
  end
  rows = clocks.converted(known, rows)
  trace:report {
    kind = "unknown_time",
    message = "packets left out because they have no time that can be put on the trace's clock",
    rows = rows:where "not ts",
  }
  return rows:where "ts"
end

return contents
