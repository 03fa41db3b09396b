-- The kernel's events come in bundles, each of one CPU. An event is plain, a message of its own; or compact,
-- one place in each of several arrays.
local clocks = require "lutra.formats.perfetto.clocks"
local compact = require "lutra.formats.perfetto.compact"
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

---@param trace lutra.Trace
---@return lutra.Table # the packets that say when a recording began
local function starts_of(trace)
  return trace._others:where("service"):match("service", SERVICE):where "has_started == 1"
end

---@param trace lutra.Trace
---@param rows lutra.Table # bundles, in the file's order
---@return lutra.Table # with a number for the `recording` of each, in a file of several joined together
local function with_recordings(trace, rows)
  local starts = starts_of(trace):group("time", "ts = first(position(raw))")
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
  return numbered:join(errors:group("row", "has_hole = true"), "row"):drop "row"
end

---A damaged bundle does not say which CPU's it is, so it counts as a loss on each.
---@param trace lutra.Trace
---@return lutra.Table # BUNDLE's fields, `key` of its clock, `is_after_loss`, `number`; each CPU's together
function bundles.read(trace)
  local rows = trace._others
    :where("bundle")
    :select("sequence", "generation", "bundle", "losses")
    :match("bundle", BUNDLE)
  packets.report_damaged(trace, rows:where "damaged")
  return with_recordings(trace, with_holes(trace, rows))
    :over({}, "losses = losses + count(damaged)")
    :where("not damaged")
    :with({
      "cpu = cpu or 0",
      "is_raw = ftrace_clock == $raw and not clock_time",
      "key = is_raw and $clock or ftrace_clock > 0 and -min(ftrace_clock, 63) or $boot",
    }, { raw = MONOTONIC_RAW, clock = clocks.MONOTONIC_RAW, boot = clocks.BOOT })
    :over({ "sequence", "cpu" }, "follows_loss = losses > prev(losses)")
    :over(
      "cpu",
      "is_after_loss = lost > 0 or follows_loss or prev(has_hole) or recording > prev(recording)"
    )
    :sort("cpu")
    :with "number = row()"
end

---Events from before are left over in the kernel's buffer, unless the recorder was told to keep those.
---@param trace lutra.Trace
---@return integer # the time at which the recording began, or 0
local function start_of(trace)
  if
    trace._others:where("kernel_stats"):match("kernel_stats", KEPT):value "count(is_kept == 1)" > 0
  then
    return 0
  end
  return clocks
    .converted(trace, starts_of(trace):select({ "time", "key = $BOOT" }, clocks))
    :value "min(ts) or 0"
end

---@param trace lutra.Trace
---@param rows lutra.Table # events, with `time` and their bundle's `key`
---@param start integer
---@return lutra.Table # those from the start on, with `ts`
local function timed(trace, rows, start)
  if trace._bundles:value("count(key ~= $target)", trace._routes) == 0 then
    rows = rows:with "ts = instant(time)"
  else
    rows = clocks.converted(trace, rows)
    trace:report {
      kind = "unknown_kernel_clock",
      message = "kernel events that nothing ties to the trace's clock; they keep their own times",
      rows = rows:where "time and not ts",
    }
    rows = rows:with "ts = ts or instant(time)"
  end
  local kept = rows:where("ts >= $start", { start = start })
  if #kept < #rows then
    packets.report_damaged(trace, rows:where "not (ts >= 0)")
    trace:report {
      kind = #rows - #kept > MOST_LEFT_OVER and "many_early_events" or "early_events",
      severity = #rows - #kept > MOST_LEFT_OVER and "warning" or "info",
      message = "kernel events left out because they are from before the recording began",
      rows = rows:where("ts >= 0 and ts < $start", { start = start }),
    }
  end
  return kept:drop("time", "key")
end

---A stint is a CPU's bundles from one loss to the next.
---@param all lutra.Table # bundles
---@param broken lutra.Table # `number` of those that lack events
---@return lutra.Table # with `stint`, a number for each; `starts_stint`; and whether it `is_first` on its CPU
local function with_stints(all, broken)
  return all
    :join(broken:group("number"):with "is_broken = true", "number")
    :over("cpu", {
      "is_after_loss = is_after_loss or is_broken or prev(is_broken)",
      "starts_stint = is_after_loss or count() == 1",
      "is_first = count(starts_stint) == 1",
    })
    :over({}, "stint = count(starts_stint)")
end

---@class lutra.KernelEvents
---@field plain lutra.Table # ts, cpu, tid, kind, flags, stint
---@field switches lutra.Table # ts, cpu, tid, stint, and the fields of sched_switch
---@field wakings lutra.Table # the same for sched_waking, and flags
---@field bundles lutra.Table # from `with_stints`
---@field generic? table<integer, string> # the names of the kinds that have no number

---@param trace lutra.Trace
---@param all lutra.Table # from `with_stints`
---@param start integer
---@return lutra.Table
local function read_plain(trace, all, start)
  local rows =
    all:select("bundle", "cpu", "key", "stint"):explode("bundle", EVENT):drop("bundle", "damaged")
  local unsound = rows:where "not kind"
  packets.report_damaged(trace, unsound)
  rows = timed(trace, #unsound > 0 and rows:where "kind" or rows, start)
  return #rows:where "not tid" > 0 and rows:with "tid = tid or 0" or rows
end

local FOR_EVENTS = { "number", "compact", "cpu", "key", "stint", "is_first" }

---@param trace lutra.Trace
---@return lutra.KernelEvents
function bundles.events(trace)
  local start = start_of(trace)
  local all = with_stints(trace._bundles, trace._bundles:head(0))
  local read, broken = compact.read(all:select(FOR_EVENTS))
  if #broken > 0 then
    all = with_stints(trace._bundles, broken)
    read = compact.read(all:where("not is_broken"):select(FOR_EVENTS))
    packets.report_damaged(trace, all:where "is_broken")
  end
  local plain = read_plain(trace, all, start)
  read.switches, read.wakings =
    timed(trace, read.switches, start), timed(trace, read.wakings, start)
  local switches, wakings = compact.completed(trace, read, plain)
  return { plain = plain, switches = switches, wakings = wakings, bundles = all }
end

---@param trace lutra.Trace
---@param events lutra.KernelEvents
---@return lutra.Table # cpu, count, ts: the first event after each loss
function bundles.losses(trace, events)
  local lost = events.bundles:where "is_after_loss"
  trace:report {
    kind = "lost_events",
    message = "places where the kernel lost events; record with a larger buffer_size_kb",
    rows = lost:where "lost > 0",
  }
  local firsts = lutra.builder({ "stint:int", "ts:instant" }):finish()
  for _, rows in ipairs(#lost > 0 and { events.plain, events.switches, events.wakings } or {}) do
    firsts = firsts:concat(rows:group("stint", "ts = min(ts)"))
  end
  return lost
    :join(firsts:group("stint", "ts = min(ts)"), "stint")
    :where("ts")
    :select("cpu", "count = nil", "ts")
    :by_time()
end

return bundles
