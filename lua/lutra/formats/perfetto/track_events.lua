-- The events that programs write through Perfetto's SDK, as the model `tracks` takes them.
local arguments = require "lutra.formats.perfetto.arguments"
local clocks = require "lutra.formats.perfetto.clocks"
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"
local sequences = require "lutra.formats.perfetto.sequences"
local texts = require "lutra.formats.perfetto.texts"

local track_events = {}

-- A time of more microseconds than this is damage: the sum of two such would overflow in nanoseconds.
local MOST_US = (1 << 62) // 1000

local EVENT = lutra.protobuf {
  { "delta_us", "int", 1 },
  { "type", "int", 9 },
  { "name_id", "int", 10 },
  { "own_track", "int", 11 },
  { "absolute_us", "int", 16 },
  { "own_name", "bytes", 23 },
  -- Chrome's older events have a letter in place of a type.
  { "legacy_name_id", "int", "6.1" },
  { "letter", "int", "6.2" },
  { "dur_us", "int", "6.3" },
  { "other_pid", "int", "6.18" },
  { "other_tid", "int", "6.19" },
}

-- Few events have these, so they are read only for those.
track_events.IDS = lutra.protobuf {
  { "id", "int", "6.6" },
  { "scope", "bytes", "6.7" },
  { "local_id", "int", "6.10" },
  { "global_id", "int", "6.11" },
}

-- The phase of each type of event.
local TYPES = { "begin", "end", "instant", "counter" }

-- The same for the letters. An async event is on a track of its own, which is known by the event's id, and by the
-- field that it is `keyed_by`.
local LETTERS = {
  B = { phase = "begin" },
  E = { phase = "end" },
  X = { phase = "whole" },
  i = { phase = "instant" },
  I = { phase = "instant" },
  R = { phase = "instant" },
  b = { phase = "begin", keyed_by = "category" },
  e = { phase = "end", keyed_by = "category" },
  n = { phase = "instant", keyed_by = "category" },
  S = { phase = "begin", keyed_by = "name" },
  F = { phase = "end", keyed_by = "name" },
  T = { phase = "instant", keyed_by = "name" },
  p = { phase = "instant", keyed_by = "name" },
}

---@param type integer
---@param code? integer # of a letter
---@return string phase
---@return string? keyed_by
local function phase_of(type, code)
  if not code then
    return TYPES[type] or "other"
  end
  for letter, meaning in pairs(LETTERS) do
    if letter:byte() == code then
      return meaning.phase, meaning.keyed_by
    end
  end
  return "other"
end

---@param trace lutra.Trace
---@param file lutra.PerfettoFile
---@return lutra.Table # the packets that hold an event, with EVENT's fields, and their `time` on the clock `key`
local function readable_events(trace, file)
  local rows = file.packets:with "key = 0"
  if rows:value "count(event)" > 0 then
    rows = clocks.with_own_times(file.clocks, file.packets)
  end
  local lacks_state = "flags & 2 > 0 and not is_valid" -- that bit says that it needs its sequence's state
  trace:report {
    kind = "lost_state",
    message = "track events left out because they depend on packets that are missing",
    rows = rows:where("event and " .. lacks_state),
  }
  return packets.matched(trace, rows:where(("not (%s)"):format(lacks_state)), "event", EVENT)
end

---Old Chrome gives an event's time in microseconds of the monotonic clock: either as such, or as a step from the
---event before, starting from the sequence's reference time.
---@param rows lutra.Table
---@param known lutra.Clocks
---@return lutra.Table # in which `time` and `key` are those
local function with_legacy_times(rows, known)
  if rows:value "count(delta_us or absolute_us)" == 0 then
    return rows
  end
  local params = { key = known.target, most = MOST_US }
  if clocks.is_tied(known, clocks.MONOTONIC) then
    params.key = clocks.MONOTONIC
  end
  return rows
    :over("with_reference", {
      "step = if delta_us > -$most and delta_us < $most then delta_us end",
      "has_reference = reference_us > -$most and reference_us < $most",
      "us = if step and has_reference then reference_us + sum(step) else absolute_us end",
      "us = if us > -$most and us < $most then us end",
      "key = if us then $key else key end",
      "time = if us then us * 1000 else time end",
    }, params)
    :drop("step", "has_reference")
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@param known lutra.Clocks
---@return lutra.Table # those whose time can be put on the trace's clock, with that as `ts`
local function timed(trace, rows, known)
  rows = clocks.converted(known, with_legacy_times(rows, known))
  trace:report {
    kind = "unknown_time",
    message = "track events left out because they have no time that can be put on the trace's clock",
    rows = rows:where "not ts",
  }
  return rows:where("ts"):drop("time", "key")
end

---@param rows lutra.Table
---@param categories lutra.Table # the interned ones
---@return lutra.Table # with `async_key`, a text that tells an async event's track
local function with_async_keys(rows, categories)
  local keys = texts
    .with_categories(rows:where "keyed_by", categories)
    :match("event", track_events.IDS)
    :select {
      "owner = if local_id then 'process ' .. (other_pid or own_pid or 0) else '' end",
      "number = id or global_id or local_id or 0",
      "scoped_category = (category or '') .. ':' .. (scope or '')",
      "subject = if keyed_by == 'name' then name or '' else scoped_category end",
      "async_key = owner .. ' ' .. number .. ' ' .. keyed_by .. ' ' .. subject",
    }
  return rows:beside(keys:select "async_key", "keyed_by")
end

---@param trace lutra.Trace
---@param file lutra.PerfettoFile
---@param categories lutra.Table # the interned ones
---@return lutra.Table # in the file's order: EVENT's fields, the sequence's state, ts, phase, name, async_key and
---is_legacy
function track_events.read(trace, file, categories)
  local rows = timed(trace, readable_events(trace, file), file.clocks)
  rows = rows:map({ "type or 0", "letter" }, { "phase:text", "keyed_by:text" }, phase_of)
  rows = texts.with_names(trace, rows, sequences.interned(trace, file.others, sequences.NAMES))
  return with_async_keys(rows, categories):with "is_legacy = not type"
end

---A track's begins and ends do not pair across packets that are missing from a sequence that writes to it.
---@param rows lutra.Table # in the file's order
---@return lutra.Table # in which a track has a new `stack` after each such place
local function split_at_losses(rows)
  if rows:value "max(losses) or 0" == 0 then
    return rows
  end
  return rows
    :over({ "stack", "sequence" }, "is_after_loss = losses > prev(losses)")
    :by_time()
    :over("stack", { "breaks = count(is_after_loss)", "number = row()" })
    :over({ "stack", "breaks" }, "stack = first(number)")
end

---Few questions read the categories and the arguments, so those are made on first use.
---@param trace lutra.Trace
---@param rows lutra.Table # from `tracks.place`
---@param categories lutra.Table # the interned ones
---@return lutra.Table # `track_events`
function track_events.for_model(trace, rows, categories)
  return split_at_losses(rows)
    :defer("category", function(events)
      return texts.with_categories(events, categories)
    end)
    :defer("args", function(events)
      return arguments.added_to(trace, events)
    end)
    :select({
      "ts",
      "dur = duration(if phase == 'whole' and dur_us >= 0 and dur_us < $most then dur_us * 1000 end)",
      "phase",
      "name",
      "category",
      "process",
      "track",
      "tid",
      "async",
      "stack",
      "args",
    }, { most = MOST_US })
    :sort "ts"
end

return track_events
