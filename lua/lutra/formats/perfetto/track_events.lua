-- The events that programs write through Perfetto's SDK, as the model `tracks` takes them.
local clocks = require "lutra.formats.perfetto.clocks"
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"
local sequences = require "lutra.formats.perfetto.sequences"

local track_events = {}

-- Microseconds. Any more are damage: their nanoseconds, or the sum of two such, would not fit in 64 bits.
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
  { "id", "int", "6.6" },
  { "scope", "bytes", "6.7" },
  { "local_id", "int", "6.10" },
  { "global_id", "int", "6.11" },
  { "other_pid", "int", "6.18" },
  { "other_tid", "int", "6.19" },
}

local TYPES = { "begin", "end", "instant", "counter" }

-- Each letter's phase; and for one that is on a track of its own, what tells that track besides its id.
local LETTERS = {
  B = { "begin" },
  E = { "end" },
  X = { "whole" },
  i = { "instant" },
  I = { "instant" },
  R = { "instant" },
  b = { "begin", "category" },
  e = { "end", "category" },
  n = { "instant", "category" },
  S = { "begin", "name" },
  F = { "end", "name" },
  T = { "instant", "name" },
  p = { "instant", "name" },
}

---@param type integer
---@param code? integer # of a letter
---@return string phase
---@return string? keyed_by
local function phase_of(type, code)
  local known = code and LETTERS[code > 0 and code < 128 and string.char(code)]
    or not code and { TYPES[type] }
  return known and known[1] or "other", known and known[2] or nil
end

local NEEDS_STATE = 2 -- a bit of a packet's flags

---Old Chrome gives an event its time in microseconds, itself or since the event before.
---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table
local function with_legacy_times(trace, rows)
  if rows:value "count(delta_us or absolute_us)" == 0 then
    return rows
  end
  local is_tied = trace._routes.reached:value("count(key == $MONOTONIC)", clocks) > 0
  local values = { key = is_tied and clocks.MONOTONIC or trace._routes.target, most = MOST_US }
  return rows
    :over("with_reference", {
      "step = if delta_us > -$most and delta_us < $most then delta_us end",
      [[us = if step and reference_us > -$most and reference_us < $most then reference_us + sum(step)
        else absolute_us end]],
      "us = if us > -$most and us < $most then us end",
      "key = us and $key or key",
      "time = us * 1000 or time",
    }, values)
    :drop "step"
end

---@param trace lutra.Trace
---@return lutra.Table # in the file's order: EVENT's fields, the sequence's state, `ts`, `phase` and `keyed_by`
function track_events.read(trace)
  local all = trace._packets
  local rows = all:value "count(event)" > 0 and clocks.with_own_times(trace, all)
    or all:with "key = 0"
  local is_lost = ("flags & %d > 0 and not is_valid"):format(NEEDS_STATE)
  trace:report {
    kind = "lost_state",
    message = "track events left out because they depend on packets that are missing",
    rows = rows:where("event and " .. is_lost),
  }
  rows = packets.matched(trace, rows:where(("not (%s)"):format(is_lost)), "event", EVENT)
  rows = clocks.converted(trace, with_legacy_times(trace, rows))
  trace:report {
    kind = "unknown_time",
    message = "track events left out because they have no time that can be put on the trace's clock",
    rows = rows:where "not ts",
  }
  return rows
    :where("ts")
    :drop("time", "key")
    :map({ "type or 0", "letter" }, { "phase:text", "keyed_by:text" }, phase_of)
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table # with `name`
local function with_names(trace, rows)
  local ids = rows:select(
    "generation",
    rows:value "count(legacy_name_id)" > 0 and "id = name_id or legacy_name_id" or "id = name_id"
  )
  local found = ids:join(trace._event_names, { "generation", "id" })
  trace:report {
    kind = "unknown_name",
    message = "track events whose name is missing from the trace",
    rows = found:where "id > 0 and not text",
  }
  rows = rows:beside(found:select "name = text")
  return rows:value "count(own_name)" > 0 and rows:with "name = name or own_name" or rows
end

local CATEGORY_ID = lutra.protobuf { { "id", "int", 3 } }
local CATEGORY = lutra.protobuf { { "text", "bytes", 22 } }

---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table # with `category`: all of an event's, joined by commas
local function with_categories(trace, rows)
  local events = rows:select("place = row()", "generation", "event")
  local interned =
    events:explode("event", CATEGORY_ID):join(trace._categories, { "generation", "id" })
  local all = interned
    :select("place", "text")
    :concat((events:explode("event", CATEGORY):select("place", "text")))
  local joined = #all == #all:group "place" and all:select("place", "category = text")
    or all:group("place", "category = concat(text, ',')")
  return rows:beside(events:join(joined, "place"):select "category")
end

local ARGUMENT = lutra.protobuf {
  { "id", "int", "4.1" },
  { "flag", "int", "4.2" },
  { "unsigned", "uint", "4.3" },
  { "signed", "int", "4.4" },
  { "float", "float", "4.5" },
  { "string", "which_bytes", 4, among = { 6, 9 } }, -- text, or JSON
  { "pointer", "uint", "4.7" },
  { "own_name", "bytes", "4.10" },
  { "value_id", "int", "4.17" },
}

local PAIR = lutra.template {
  "{name}={text}{flag}{unsigned}{signed}{float}{string}",
  by = "is_pointer",
  cases = { [true] = "{name}=0x{pointer|hex}" },
}

---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table # with `args`: as in a=1, b=2
local function with_arguments(trace, rows)
  local events = rows:select("place = row()", "generation", "event")
  local arguments = events
    :explode("event", ARGUMENT)
    :join(
      sequences.interned(trace, sequences.ARGUMENT_NAMES):select("generation", "id", "name = text"),
      { "generation", "id" }
    )
    :join(sequences.interned(trace, sequences.ARGUMENT_VALUES), { "generation", "value_id = id" })
    :with {
      name = "name or own_name",
      flag = "flag and (flag ~= 0 and 'true' or 'false')",
      is_pointer = "pointer ~= nil",
    }
  local joined =
    arguments:beside(PAIR:each(arguments, "pair")):group("place", "args = concat(pair, ', ')")
  return rows:beside(events:join(joined, "place"):select "args")
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table # with `async_key` for an event on a track of its own
local function with_async_keys(trace, rows)
  local keys = with_categories(trace, rows:where "keyed_by"):select {
    "owner = local_id and 'process ' .. (other_pid or own_pid or 0) or ''",
    "subject = keyed_by == 'name' and (name or '') or (category or '') .. ':' .. (scope or '')",
    "async_key = owner .. ' ' .. (id or global_id or local_id or 0) .. ' ' .. keyed_by .. ' ' .. subject",
  }
  return rows:beside(keys:select "async_key", "keyed_by")
end

-- An event is on its own track, or its sequence's default one. Without either, or with 0 and no type, it is
-- on its sequence's thread, or on the one that it names.
local PLACE = {
  "uuid = own_track or default_track",
  "uuid = uuid ~= 0 and uuid",
  "on_thread = not uuid and (not own_track or is_legacy or other_pid or other_tid)",
  "thread_pid = on_thread and (other_pid or own_pid)",
  "thread_tid = on_thread and (other_tid or not other_pid and own_tid)",
}

---@param trace lutra.Trace
---@param places lutra.Table # what an event says of where it is
---@return lutra.Table # stack, process, track, tid, async, uuid
local function resolved(trace, places)
  local by_own_ids = trace._owners.threads:group(
    { "thread_pid = own_pid", "thread_tid = own_tid" },
    {
      "host_pid = first(pid)",
      "host_tid = first(tid)",
    }
  )
  return places
    :with(PLACE)
    :join(trace._tracks:select("uuid", "track = name", "pid", "tid", "is_thread"), "uuid")
    :join(by_own_ids, { "thread_pid", "thread_tid" })
    :with({
      "process = pid or host_pid or thread_pid",
      "tid = if not async_key then tid or host_tid or thread_tid end",
      "async = not (tid and (is_thread or thread_tid))",
      "track = if async_key then nil elseif async then track else tostring(tid) end",
      "own = async and not async_key and uuid",
      "owner = not own and not async_key and process",
      "thread = not async and tid",
      "number = row()",
    })
    :over({ "async_key", "own", "owner", "thread" }, "stack = first(number)")
    :select("stack", "process", "track", "tid", "async", "uuid")
end

local PLACED_BY = {
  "own_track",
  "default_track",
  "own_pid",
  "own_tid",
  "other_pid",
  "other_tid",
  "is_legacy",
  "async_key",
}

---@param trace lutra.Trace
---@param rows lutra.Table # from `read`
---@return lutra.Table # with name, stack, process, track, tid, async, uuid
function track_events.placed(trace, rows)
  rows = with_async_keys(trace, with_names(trace, rows)):with "is_legacy = not type"
  return rows:per(PLACED_BY, function(places)
    return resolved(trace, places)
  end)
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

---@param trace lutra.Trace
---@param rows lutra.Table # from `placed`
---@return lutra.Table
function track_events.public(trace, rows)
  return split_at_losses(rows)
    :defer("category", function(events)
      return with_categories(trace, events)
    end)
    :defer("args", function(events)
      return with_arguments(trace, events)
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
