-- The kernel's events come in bundles, each of one CPU. An event is plain, a message of its own; or compact,
-- one place in each of several arrays.
local clocks = require "lutra.formats.perfetto.clocks"
local compact = require "lutra.formats.perfetto.compact"
local generic = require "lutra.formats.perfetto.generic"
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"

local bundles = {}

local BUNDLE = lutra.protobuf {
  { "cpu", "int", 1 },
  { "lost", "int", 3 },
  { "compact", "bytes", 4 },
  { "ftrace_clock", "int", 5 },
  { "clock_time", "int", 6 },
  { "boot_time", "int", 7 },
  { "error", "bytes", 8 },
  { "last_read", "int", 9 },
  { "previous_end", "int", 10 },
}

local EVENT = lutra.protobuf {
  { "time", "int", "2.1" },
  { "tid", "int", "2.2" },
  { "flags", "int", "2.5" },
  { "kind", "which", 2 },
}

local MONOTONIC_RAW = 4 -- as a bundle calls it
local MOST_LEFT_OVER = 1000 -- events from before the recording; more than that may be another recording

local SERVICE = lutra.protobuf { { "has_started", "int", 2 } }
local KEPT = lutra.protobuf { { "is_kept", "int", 8 } }

---@param others lutra.Table # packets
---@return lutra.Table # those that say when a recording began
local function starts_of(others)
  return others:where("service"):match("service", SERVICE):where "has_started == 1"
end

---@param trace lutra.Trace
---@param rows lutra.Table # bundles, in the file's order
---@param others lutra.Table # packets
---@return lutra.Table # with a number for the `recording` of each, in a file of several joined together
local function with_recordings(trace, rows, others)
  local starts = starts_of(others):group("time", "ts = first(position(raw))")
  if #starts < 2 then
    return rows:with "recording = 0"
  end
  trace:report {
    kind = "several_recordings",
    message = "recordings in one file; nothing is known of the time between them",
    count = #starts,
  }
  local counted = rows:select("ts = position(raw)"):asof(starts:select("ts", "recording = row()"))
  return rows:beside(counted:select "recording = recording or 0")
end

local ERROR = lutra.protobuf { { "status", "int", "8.2" } }
local HARMLESS = { status = 12 } -- a record of no length, which some kernels write

---The recorder drops the rest of a page that it cannot parse.
---@param trace lutra.Trace
---@param rows lutra.Table # bundles
---@return lutra.Table # with `has_hole`
local function with_holes(trace, rows)
  local numbered = rows:with "row = row()"
  local errors =
    numbered:where("error"):explode("bundle", ERROR):where("status ~= $status", HARMLESS)
  trace:report {
    kind = "unparsed_pages",
    message = "pages of the kernel's events that the recorder could not parse, and dropped in part",
    rows = errors,
  }
  return numbered:with("has_hole = row in $rows", { rows = errors:values "row" }):drop "row"
end

---A damaged bundle does not say which CPU's it is, so it counts as a loss on each.
---@param trace lutra.Trace
---@param others lutra.Table # packets
---@return lutra.Table # BUNDLE's fields, `key` of its clock, `is_after_loss`, `number`; each CPU's together
function bundles.read(trace, others)
  local rows = others
    :where("bundle")
    :select("sequence", "generation", "bundle", "losses")
    :match("bundle", BUNDLE)
  packets.report_damaged(trace, rows:where "damaged")
  return with_recordings(trace, with_holes(trace, rows), others)
    :over({}, "losses = losses + count(damaged)")
    :where("not damaged")
    :with({
      "cpu = cpu or 0",
      "is_raw = ftrace_clock == $raw and not clock_time",
      "key = if is_raw then $clock elseif ftrace_clock > 0 then -min(ftrace_clock, 63) else $boot end",
    }, { raw = MONOTONIC_RAW, clock = clocks.MONOTONIC_RAW, boot = clocks.BOOT })
    :over({ "sequence", "cpu" }, "follows_loss = losses > prev(losses)")
    :over(
      "cpu",
      "is_after_loss = lost > 0 or follows_loss or prev(has_hole) or recording > prev(recording)"
    )
    :sort("cpu")
    :with "number = row()"
end

---The kernel's buffer may hold events from before the recording. Those are left out, unless the recorder was told to
---keep them.
---@param file lutra.PerfettoFile
---@return integer # the time from which events count
local function start_of(file)
  local stats = file.others:where("kernel_stats"):match("kernel_stats", KEPT)
  if stats:value "count(is_kept == 1)" > 0 then
    return 0
  end
  local starts = starts_of(file.others):select({ "time", "key = $boot" }, { boot = clocks.BOOT })
  return clocks.converted(file.clocks, starts):value "min(ts) or 0"
end

---@param trace lutra.Trace
---@param file lutra.PerfettoFile
---@param rows lutra.Table # events, with `time` and their bundle's `key`
---@return lutra.Table # with `ts`
local function on_trace_clock(trace, file, rows)
  if file.bundles:value("count(key ~= $target)", { target = file.clocks.target }) == 0 then
    return rows:with "ts = instant(time)"
  end
  rows = clocks.converted(file.clocks, rows)
  trace:report {
    kind = "unknown_kernel_clock",
    message = "kernel events that nothing ties to the trace's clock; they keep their own times",
    rows = rows:where "time and not ts",
  }
  return rows:with "ts = ts or instant(time)"
end

---@param trace lutra.Trace
---@param rows lutra.Table # events
---@param start integer
---@return lutra.Table # those from the start on
local function without_early(trace, rows, start)
  local kept = rows:where("ts >= $start", { start = start })
  if #kept == #rows then
    return kept
  end
  packets.report_damaged(trace, rows:where "not (ts >= 0)")
  local kind, severity = "early_events", "info"
  if #rows - #kept > MOST_LEFT_OVER then
    kind, severity = "many_early_events", "warning"
  end
  trace:report {
    kind = kind,
    severity = severity,
    message = "kernel events left out because they are from before the recording began",
    rows = rows:where("ts >= 0 and ts < $start", { start = start }),
  }
  return kept
end

---A segment is a CPU's bundles from one loss to the next.
---@param all lutra.Table # bundles
---@param broken integer[] # the `number` of each that lack events
---@return lutra.Table # with `segment`, a number for each; `starts_segment`; and whether it `is_first` on its CPU
local function with_segments(all, broken)
  return all
    :with("is_broken = number in $broken", { broken = broken })
    :over("cpu", {
      "is_after_loss = is_after_loss or is_broken or prev(is_broken)",
      "starts_segment = is_after_loss or count() == 1",
      "is_first = count(starts_segment) == 1",
    })
    :over({}, "segment = count(starts_segment)")
end

---@class lutra.KernelEvents
---@field plain lutra.Table # ts, cpu, tid, kind, flags, segment
---@field switches lutra.Table # ts, cpu, tid, segment, and the fields of sched_switch
---@field wakings lutra.Table # the same for sched_waking, and flags
---@field losses lutra.Table # cpu, count, ts: the first event after each loss
---@field generic table<integer, string> # the names of the kinds that have no number

---@param trace lutra.Trace
---@param all lutra.Table # bundles, with their `segment`
---@return lutra.Table # their plain events
local function plain_events(trace, all)
  local rows =
    all:select("bundle", "cpu", "key", "segment"):explode("bundle", EVENT):drop("bundle", "damaged")
  local unsound = rows:where "not kind"
  packets.report_damaged(trace, unsound)
  if #unsound > 0 then
    rows = rows:where "kind"
  end
  if rows:value "count(tid)" < #rows then
    rows = rows:with "tid = tid or 0"
  end
  return rows
end

local FOR_EVENTS = { "number", "compact", "cpu", "key", "segment", "is_first" }

---A bundle whose arrays are damaged is a loss, and so changes the segments.
---@param trace lutra.Trace
---@param rows lutra.Table # from `bundles.read`
---@return lutra.Table # from `with_segments`
---@return lutra.CompactEvents
local function segments_and_compact(trace, rows)
  local all = with_segments(rows, {})
  local read, broken = compact.read(all:select(FOR_EVENTS))
  if #broken > 0 then
    all = with_segments(rows, broken:values "number")
    read = compact.read(all:where("not is_broken"):select(FOR_EVENTS))
    packets.report_damaged(trace, all:where "is_broken")
  end
  return all, read
end

---@param trace lutra.Trace
---@param all lutra.Table # from `with_segments`
---@param parts lutra.Table[] # events
---@return lutra.Table # cpu, count, ts: the first event after each loss
local function losses_in(trace, all, parts)
  local lost = all:where "is_after_loss"
  trace:report {
    kind = "lost_events",
    message = "places where the kernel lost events; record with a larger buffer_size_kb",
    rows = lost:where "lost > 0",
  }
  local firsts = lutra.builder({ "segment:int", "ts:instant" }):finish()
  if #lost > 0 then
    for _, events in ipairs(parts) do
      firsts = firsts:concat(events:group("segment", "ts = min(ts)"))
    end
  end
  return lost
    :join(firsts:group("segment", "ts = min(ts)"), "segment")
    :where("ts")
    :select("cpu", "count = nil", "ts")
    :by_time()
end

---@param trace lutra.Trace
---@param file lutra.PerfettoFile
---@return lutra.KernelEvents
function bundles.events(trace, file)
  local start = start_of(file)
  local function timed(rows)
    return without_early(trace, on_trace_clock(trace, file, rows), start):drop("time", "key")
  end
  local all, read = segments_and_compact(trace, file.bundles)
  local plain = timed(plain_events(trace, all))
  read.switches, read.wakings = timed(read.switches), timed(read.wakings)
  local switches, wakings = compact.completed(trace, read, plain)
  local numbered, names = generic.numbered(plain)
  return {
    plain = numbered,
    generic = names,
    switches = switches,
    wakings = wakings,
    losses = losses_in(trace, all, { plain, switches, wakings }),
  }
end

return bundles
