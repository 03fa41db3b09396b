-- The tracks that TrackEvents lie on. A descriptor may come more than once, and after its events.
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"

local TRACK = lutra.protobuf {
  { "uuid", "int", 1 },
  { "name", "which_bytes", among = { 2, 10, 13 } },
  { "process", "bytes", 3 },
  { "process_pid", "int", "3.1" },
  { "process_name", "bytes", "3.6" },
  { "thread_pid", "int", "4.1" },
  { "tid", "int", "4.2" },
  { "thread_name", "bytes", "4.5" },
  { "parent", "int", 5 },
  { "is_sandboxed", "int", "7.3" },
  { "counter_type", "int", "8.1" },
  { "factor", "int", "8.4" },
  { "is_incremental", "int", "8.5" },
}

local tracks = {}

local COUNTER_NAMES = { [1] = "thread_time", [2] = "thread_instruction_count" }

-- Each round doubles how far up a track looks, so a loop of parents ends too.
local ROUNDS = 16

---@param rows lutra.Table # uuid, parent, pid, tid
---@return lutra.Table # in which a track has the pid and tid of the nearest thread or process above it
local function with_inherited_owners(rows)
  for _ = 1, ROUNDS do
    if rows:value "count(parent and not (pid or tid))" == 0 then
      break
    end
    rows = rows
      :join(
        rows:select("parent = uuid", "above = parent", "above_pid = pid", "above_tid = tid"),
        "parent"
      )
      :with({
        "is_owned = (pid or tid) ~= nil",
        "tid = if is_owned then tid else above_tid end",
        "pid = if is_owned then pid else above_pid end",
        "parent = above",
      })
      :drop("above", "above_pid", "above_tid", "is_owned")
  end
  return rows
end

---@param trace lutra.Trace
---@param others lutra.Table # packets
---@return lutra.Table # uuid, name, parent, writer, pid, tid, factor, is_incremental; and for the track of a thread
---or a process itself, `is_thread` or `is_process`, and `own_name`
function tracks.descriptors(trace, others)
  return packets
    .matched(trace, others:select("track", "writer"), "track", TRACK)
    :group("uuid = uuid or 0", {
      "writer = last(writer) or 0",
      "is_sandboxed = last(is_sandboxed) == 1",
      "name = last(name) or $names[last(counter_type)]",
      "parent = last(parent ~= 0 and parent)",
      "pid = last(thread_pid or process_pid)",
      "tid = last(tid)",
      "is_thread = tid ~= nil",
      "is_process = not is_thread and count(process) > 0",
      "own_name = last(thread_name or process_name)",
      "factor = last(factor ~= 0 and factor)",
      "is_incremental = last(is_incremental) == 1",
    }, { names = COUNTER_NAMES })
end

---@param described lutra.Table # from `tracks.descriptors`
---@param owners lutra.Owners
---@return lutra.Table # with the pid and tid of whoever each track belongs to, and its `parent_name`
function tracks.with_owners(described, owners)
  local threads =
    owners.threads:select("writer", "own_pid", "own_tid", "thread_pid = pid", "thread = tid")
  local rows = described
    :with({ "own_pid = pid or 0", "own_tid = tid" })
    :join(described:select("parent = uuid", "parent_name = name"), "parent")
    :join(threads, { "writer", "own_pid", "own_tid" })
    :join(owners.processes:select("writer", "own_pid", "process = pid"), { "writer", "own_pid" })
    :with { "pid = thread_pid or process or pid", "tid = thread or tid" }
  return with_inherited_owners(rows):drop "parent"
end

-- What an event says of where it is.
-- stylua: ignore
local PLACE = { "own_track", "default_track", "own_pid", "own_tid", "other_pid", "other_tid", "is_legacy", "async_key" }

---An event is on the track that it names, or on its sequence's default one. If it has neither, it is on a thread:
---the one that it names, or its sequence's. The track 0 is the global one, but an older event that names it is on a
---thread too.
---@param places lutra.Table # with the columns of PLACE
---@return lutra.Table # with the `uuid` of a track, or else the `thread_pid` and `thread_tid` that a program sees
local function with_track_or_thread(places)
  return places:with {
    "uuid = own_track or default_track",
    "uuid = if uuid ~= 0 then uuid end",
    "on_thread = not uuid and (not own_track or is_legacy or other_pid or other_tid)",
    "thread_pid = if on_thread then other_pid or own_pid end",
    "thread_tid = if not on_thread then nil elseif other_pid or other_tid then other_tid else own_tid end",
  }
end

---Begins and ends pair on a stack. There is one for each async key, each async track and each thread; and one for
---the remaining events of each process.
---@param places lutra.Table # async_key, async, uuid, process, tid
---@return lutra.Table # with a number for its `stack`
local function with_stacks(places)
  return places
    :with({
      "by_track = if async and not async_key then uuid end",
      "by_process = if not by_track and not async_key then process end",
      "by_thread = if not async then tid end",
    })
    :over({ "async_key", "by_track", "by_process", "by_thread" }, "stack = first(row())")
end

---@param events lutra.Table # from `track_events.read`
---@param all lutra.Table # from `tracks.with_owners`
---@param threads lutra.Table # that programs describe
---@return lutra.Table # the events, with stack, process, track, tid, async and uuid
function tracks.place(events, all, threads)
  local host_ids = threads:group(
    { "thread_pid = own_pid", "thread_tid = own_tid" },
    { "host_pid = first(pid)", "host_tid = first(tid)" }
  )
  return events:per(PLACE, function(places)
    local owned = with_track_or_thread(places)
      :join(all:select("uuid", "track = name", "pid", "tid", "is_thread"), "uuid")
      :join(host_ids, { "thread_pid", "thread_tid" })
      :with {
        "process = pid or host_pid or thread_pid",
        "tid = if not async_key then tid or host_tid or thread_tid end",
        "async = not (tid and (is_thread or thread_tid))",
        "track = if async_key then nil elseif async then track else tostring(tid) end",
      }
    return with_stacks(owned):select("stack", "process", "track", "tid", "async", "uuid")
  end)
end

return tracks
