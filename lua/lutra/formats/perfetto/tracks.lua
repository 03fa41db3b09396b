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
local function with_owners(rows)
  for _ = 1, ROUNDS do
    if rows:value "count(parent and not (pid or tid))" == 0 then
      break
    end
    rows = rows
      :join(
        rows:select("parent = uuid", "above = parent", "above_pid = pid", "above_tid = tid"),
        "parent"
      )
      :with({ "is_owned = (pid or tid) ~= nil", "tid = tid or not is_owned and above_tid" })
      :with({ "pid = pid or not is_owned and above_pid", "parent = above" })
      :drop("above", "above_pid", "above_tid", "is_owned")
  end
  return rows
end

---@param trace lutra.Trace
---@return lutra.Table # uuid, name, parent, writer, pid, tid, factor, is_incremental; and for the track of a thread
---or a process itself, `is_thread` or `is_process`, and `own_name`
function tracks.descriptors(trace)
  return packets
    .matched(trace, trace._others:select("track", "writer"), "track", TRACK)
    :group("uuid = uuid or 0", {
      "writer = last(writer) or 0",
      "is_sandboxed = last(is_sandboxed) == 1",
      "name = last(name) .. '' or $names[last(counter_type)]",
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

---@param trace lutra.Trace
---@return lutra.Table # the descriptors, with the pid and tid of whoever each belongs to, and its `parent_name`
function tracks.placed(trace)
  local owners, described = trace._owners, trace._descriptors
  local keys = { "writer", "own_pid", "own_tid" }
  return with_owners(
    described
      :with({ "own_pid = pid or 0", "own_tid = tid" })
      :join(described:select("parent = uuid", "parent_name = name"), "parent")
      :join(
        owners.threads:select("writer", "own_pid", "own_tid", "thread_pid = pid", "thread = tid"),
        keys
      )
      :join(owners.processes:select("writer", "own_pid", "process = pid"), { "writer", "own_pid" })
      :with { "pid = thread_pid or process or pid", "tid = thread or tid" }
  ):drop "parent"
end

return tracks
