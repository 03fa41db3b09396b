-- Who the threads and processes are that programs describe. A program writes the ids that it sees, which in a
-- container or a sandbox are not the kernel's.
local ids = require "lutra.models.common.ids"
local kernel_names = require "lutra.models.kernel.names"
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"

---Each has its `writer`, and the `own_pid` and `own_tid` that this gives.
---@class lutra.Owners
---@field processes lutra.Table # with pid and name
---@field threads lutra.Table # with pid, tid, os_tid and name

local owners = {}

local PROCESS = lutra.protobuf { { "pid", "int", 1 }, { "name", "bytes", 6 } }
local THREAD = lutra.protobuf { { "pid", "int", 1 }, { "tid", "int", 2 }, { "name", "bytes", 5 } }

---@param trace lutra.Trace
---@param others lutra.Table # packets
---@param all_tracks lutra.Table # their descriptors
---@return lutra.Table # writer, own_pid, own_tid, name, is_sandboxed; the second id is null for a process
local function descriptors(trace, others, all_tracks)
  local tracks = all_tracks:where "is_thread or is_process"
  return packets
    .matched(trace, others, "process", PROCESS)
    :select("writer", "pid", "name")
    :concat(
      packets.matched(trace, others, "thread", THREAD):select("writer", "pid", "tid", "name"),
      tracks:select("writer", "pid", "tid", "name = own_name", "is_sandboxed")
    )
    :group({ "writer = writer or 0", "own_pid = pid or 0", "own_tid = tid" }, {
      "name = last(if name ~= '' then name end)",
      "is_sandboxed = count(is_sandboxed) > 0",
    })
end

-- In a process tree, the ids in each namespace below the host's. The last is the one that the program sees.
local LISTED = {
  process = {
    entry = lutra.protobuf { { "entry", "bytes", 1 } },
    inner = lutra.protobuf { { "inner", "int", 6 } },
  },
  thread = {
    entry = lutra.protobuf { { "entry", "bytes", 2 } },
    inner = lutra.protobuf { { "inner", "int", 4 } },
  },
}
local IDS = lutra.protobuf { { "host_id", "int", 1 }, { "tgid", "int", 3 } }
local ID = lutra.protobuf { { "host_id", "int", 1 } }

---@param trees lutra.Table
---@return lutra.Table # host_pid, host_tid, and the `inner` id of each thread that is in a namespace
local function namespaced(trees)
  local function listed(kind, fields)
    local entries = trees:explode("tree", kind.entry):match("entry", fields):ensure "tgid"
    return entries
      :explode("entry", kind.inner)
      :group({ "host_pid = tgid or host_id", "host_tid = host_id" }, "inner = last(inner)")
  end
  return listed(LISTED.process, ID)
    :concat(listed(LISTED.thread, IDS))
    :group({ "host_pid", "inner" }, "host_tid = last(host_tid)")
end

local NAME_BYTES = 15 -- of a thread's name that the kernel keeps

---The recorder gives each packet the host's pid of its writer. A program in a container describes itself by another
---pid, but so does a writer that describes other processes. So a writer counts as contained only if
---
---  - a process tree gives it that pid in a namespace; or
---  - it describes only one process, none of whose threads the kernel knows by that id and name; and either the
---    trace has switches, or another writer claims the same pid.
---@param switches lutra.Table
---@param described lutra.Table
---@param inner lutra.Table # from `namespaced`
---@return lutra.Table # writer, own_pid
local function contained(switches, described, inner)
  local claims = described
    :where("writer > 0")
    :group({ "writer", "own_pid" })
    :over("writer", "is_only_one = whole(count()) == 1")
    :over("own_pid", "is_shared = whole(count(is_only_one)) > 1")
    :where "writer ~= own_pid"
  local confirmed =
    claims:semi_join(inner:where "host_pid == host_tid", { "writer = host_pid", "own_pid = inner" })
  local alike = described
    :with("short = sub(name, 1, $bytes)", { bytes = NAME_BYTES })
    :semi_join(kernel_names.in_switches(switches), { "own_tid = tid", "short = name" })
  local doubted = claims
    :where("is_only_one and (is_shared or $has_kernel)", { has_kernel = #switches > 0 })
    :anti_join(alike, "writer")
  return confirmed:concat(doubted):group { "writer", "own_pid" }
end

---@param trace lutra.Trace
---@param others lutra.Table # packets
---@param tracks lutra.Table # their descriptors
---@param trees lutra.Table # each process `tree`
---@return lutra.Table # each process and thread that a `writer` describes: own_pid, own_tid, name and host_pid;
---whether its tid `is_inner`; and if so, the `host_tid` where that is known
function owners.described(trace, others, tracks, trees)
  local described = descriptors(trace, others, tracks)
  if described:value "count((writer > 0 and writer ~= own_pid) or is_sandboxed)" == 0 then
    return described:with { "host_pid = own_pid", "is_inner = false", "host_tid = nil" }
  end
  local inner = namespaced(trees)
  return described
    :join(
      contained(trace.switches, described, inner):with "is_contained = true",
      { "writer", "own_pid" }
    )
    :with({
      "host_pid = if is_contained then writer else own_pid end",
      "is_inner = is_contained or is_sandboxed",
    })
    :join(inner, { "host_pid", "own_tid = inner" })
    :with "host_tid = if is_contained and own_tid == own_pid then writer elseif is_inner then host_tid end"
end

---@param of_kernel lutra.Table # the threads that the kernel's events show
---@param listed lutra.Table # those in process trees
---@param reused lutra.Table # as `identity.reused` gives
---@return lutra.Table # tid, pid, os_tid and os_pid of them all
function owners.host_threads(of_kernel, listed, reused)
  local active = of_kernel:select("tid", "pid", "os_tid = os_tid or tid")
  local others =
    listed:anti_join(active, "tid"):group("tid", { "pid = last(pid)", "os_tid = first(tid)" })
  return active
    :concat(others)
    :join(reused:select("pid = tid", "os_pid = os_tid"), "pid")
    :with "os_pid = os_pid or pid"
end

---A described thread is the host's thread that has the same ids. Failing that it is a new one. It keeps its number
---if no thread of the host has that, or only one whose process is unknown and which nothing else claims.
---@param described lutra.Table # threads, from `owners.described`
---@param hosts lutra.Table # from `owners.host_threads`
---@return lutra.Table # with pid, tid and os_tid
local function with_tids(described, hosts)
  local same = hosts:where("os_pid"):group(
    { "host_pid = os_pid", "id = os_tid" },
    { "same = first(tid)", "same_pid = first(pid)" }
  )
  local uses = hosts:group("id = os_tid", "is_open = count() == 1 and not first(pid)")
  local keyed =
    described:with { "id = host_tid or own_tid", "is_host_id = host_tid ~= nil or not is_inner" }
  local keys = { "host_pid", "id", "is_host_id" }
  local distinct = keyed
    :group(keys)
    :join(same, { "host_pid", "id" })
    :join(uses, "id")
    :over("id", "claims = whole(count(is_host_id))")
    :with {
      "same = if is_host_id then same end",
      "may_keep = is_open == nil or (is_open and is_host_id and claims == 1)",
    }
  local others = ids.made_unique(distinct:where "not same", hosts:select "id = tid")
  distinct = distinct:beside(others:select "unique", "not same")
  return keyed:join(distinct, keys):with {
    "tid = same or unique",
    "os_tid = id",
    "pid = if same then same_pid else host_pid end",
  }
end

---@param described lutra.Table # from `owners.described`
---@param hosts? lutra.Table # from `owners.host_threads`; needed if any thread is described
---@return lutra.Owners
function owners.identified(described, hosts)
  local threads = described:where "own_tid"
  if hosts then
    threads = with_tids(threads, hosts)
  end
  return {
    processes = described
      :where("not own_tid and own_pid ~= 0")
      :select("writer", "own_pid", "pid = host_pid", "name"),
    threads = threads:ensure("pid", "tid", "os_tid"):select(
      "writer",
      "own_pid",
      "own_tid",
      "pid = if pid ~= 0 then pid end",
      "tid",
      "os_tid",
      "name"
    ),
  }
end

return owners
