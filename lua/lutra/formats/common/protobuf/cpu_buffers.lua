-- What is missing from a file whose recorder reads each CPU's buffer in turn, and writes its events in bundles.
local lutra = require "lutra"

local cpu_buffers = {}

---The kernel's statistics for each CPU. Perfetto and hiprofiler give them the same numbers.
cpu_buffers.CPU = lutra.protobuf {
  { "cpu", "int", "2.1" },
  { "overrun", "int", "2.3" },
  { "commit_overrun", "int", "2.4" },
  { "dropped", "int", "2.8" },
}

---@param trace lutra.Trace
---@param cpus lutra.Table # with the fields of `cpu_buffers.CPU`, and the `phase` in which they were read
---@param phases { start: integer, stop: integer } # of the recording
---@return boolean # whether the kernel lost any events
function cpu_buffers.check_overruns(trace, cpus, phases)
  local grown = cpus
    :with("lost = (overrun or 0) + (commit_overrun or 0) + (dropped or 0)")
    :group("cpu = cpu or 0", {
      "at_start = first(phase == $start and lost) or 0",
      "more = last(phase == $stop and lost) - at_start",
    }, phases)
  trace:report {
    kind = "overwritten",
    message = "events that the kernel overwrote or dropped; record with a larger buffer_size_kb",
    count = grown:value "sum(more > 0 and more) or 0",
  }
  return grown:value "count(more > 0)" > 0
end

---What is missing after a CPU's last bundle, or before its first, may have been its own.
---@param bundles lutra.Table # with `cpu`
---@param missing lutra.Table # `ts`: each position in the file at which something is missing
---@return integer[] # the CPUs that may lack their last events for that reason
---@return boolean # whether any may lack its first
function cpu_buffers.near_holes(bundles, missing)
  if #missing == 0 then
    return {}, false
  end
  local holes = missing:group({}, { "earliest = min(ts)", "latest = max(ts)" }):record()
  local cpus = bundles:group("cpu", { "first = min(position(raw))", "last = max(position(raw))" })
  return cpus:where("last < $latest", holes):values "cpu",
    cpus:value("count(first > $earliest)", holes) > 0
end

return cpu_buffers
