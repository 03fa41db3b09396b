-- What a recorder says of its own losses, and of the kernel's.
local cpu_buffers = require "lutra.formats.common.protobuf.cpu_buffers"
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"

local PHASES = { start = 1, stop = 2 } -- of the recording

local PHASE = lutra.protobuf { { "phase", "int", 1 } }

-- Each is a kind of page that the recorder could not parse. Status 12 loses nothing.
local PARSE_ERRORS = lutra.protobuf { { "status", "int", 9 } }

local BUFFER = lutra.protobuf {
  { "overwritten", "int", "1.3" },
  { "discarded", "int", "1.18" },
  { "lost", "int", "1.19" },
}

---@param trace lutra.Trace
---@param others lutra.Table # packets
---@return boolean # whether the kernel lost any events
local function check_kernel(trace, others)
  local stats = packets.matched(trace, others:select "kernel_stats", "kernel_stats", PHASE)
  trace:report {
    kind = "parse_errors",
    message = "the recorder says that it could not parse some of the kernel's pages, so events are missing",
    rows = stats:explode("kernel_stats", PARSE_ERRORS):where("status ~= 12"):head(1),
  }
  local cpus = packets.exploded(trace, stats, "kernel_stats", cpu_buffers.CPU)
  return cpu_buffers.check_overruns(trace, cpus, PHASES)
end

---@param trace lutra.Trace
---@param others lutra.Table # packets
---@return lutra.Table # the recorder's buffers
local function check_recorder(trace, others)
  local last = others:where("recorder_stats"):select("recorder_stats"):tail(1)
  local buffers = packets.exploded(trace, last, "recorder_stats", BUFFER)
  trace:report {
    kind = "recorder_lost",
    message = "buffers in which the recorder overwrote or lost data; record with a larger size_kb, or write_into_file",
    rows = buffers:where "overwritten > 0 or discarded > 0 or lost > 0",
  }
  return buffers
end

---A bundle says when its CPU's bundle before ended. The first can say so only if that one was overwritten.
---@param trace lutra.Trace
---@param bundles lutra.Table
---@return boolean # whether any CPU starts late
local function check_starts(trace, bundles)
  local late = bundles:distinct("cpu"):where "(previous_end or last_read) > 0"
  trace:report {
    kind = "late_cpu",
    message = "CPUs whose first events were overwritten, so that the trace's start lacks them",
    rows = late,
  }
  return #late > 0
end

local SERVICE =
  lutra.protobuf { { "all_started", "int", 1 }, { "started", "int", 2 }, { "disabled", "int", 5 } }

---The recorder marks when it has started, and ends a file with its statistics. A file may be cut between two packets.
---@param trace lutra.Trace
---@param others lutra.Table # packets
---@return boolean # whether it lacks that end
local function check_end(trace, others)
  local marks = others:where("service"):match("service", SERVICE)
  local is_cut = marks:value "count(started) > 0 and count(all_started) > 0 and count(disabled) == 0"
    and #others:where "recorder_stats" == 0
  if is_cut and not trace:has_problem "skipped_bytes" then
    trace:report {
      kind = "cut_short",
      message = "the file is cut short: it lacks the recorder's last packets",
    }
  end
  return is_cut
end

---@param file lutra.PerfettoFile
---@return lutra.Table # `ts`: each position at which packets are missing or damaged
local function holes_in(file)
  local position = "ts = position(raw)"
  local damaged =
    file.others:where("bundle"):select(position):anti_join(file.bundles:select(position), "ts")
  return file.missing:concat(damaged)
end

---@param trace lutra.Trace
---@param file lutra.PerfettoFile
---@return lutra.Capture
return function(trace, file)
  local has_overrun = check_kernel(trace, file.others)
  local buffers = check_recorder(trace, file.others)
  local starts_late = check_starts(trace, file.bundles)
  local lacks_end = check_end(trace, file.others)
  local cut_cpus, lacks_start = cpu_buffers.near_holes(file.bundles, holes_in(file))
  local has_wrapped = buffers:value "count(overwritten > 0)" > 0
  return {
    is_cut = lacks_end or buffers:value "count(discarded > 0)" > 0,
    cut_cpus = cut_cpus,
    is_overwritten = has_overrun or starts_late or lacks_start or has_wrapped,
  }
end
