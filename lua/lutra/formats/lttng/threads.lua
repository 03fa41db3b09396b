-- Who the threads of a CTF trace are. A program's events carry the ids that it sees, which in a container are not
-- the kernel's, and which programs on several hosts may share.
local fields = require "lutra.formats.lttng.fields"
local ids = require "lutra.models.common.ids"
local kernel = require "lutra.formats.lttng.kernel"
local lutra = require "lutra"
local recording = require "lutra.formats.lttng.recording"

local threads = {}

local with_own_ids = fields({ { "tid", "id" }, { "pid", "id" } }, "context")

---The processes of the threads that were switched: from the state dump, forks, and the contexts `pid` and `tid`.
---@type lutra.TableOf
local kernel_threads = lutra.cached(function(trace)
  local told, switches = kernel.events.membership(trace), kernel.events.switch(trace)
  local listed = told
    :select("ts", "tid = member", "pid = process")
    :concat(told:select("ts", "tid = parent", "pid = parent_process"))
  if #switches > 0 and recording.events(trace):value "count(thread)" > 0 then
    local contexts =
      with_own_ids(trace, recording.events(trace):where "thread and name == 'sched_switch'")
    listed = listed:concat(contexts:group({ "tid", "pid" }, "ts = last(ts)"))
  end
  return kernel:threads(trace, listed:where "tid > 0 and pid", kernel:switched_threads(trace))
end)

local KEYS = { "machine", "own_pid", "own_tid" }

---@param events lutra.Table
---@return lutra.Table # with the KEYS
local function with_keys(events)
  return events:with { "machine = host or ''", "own_pid = process or 0", "own_tid = thread" }
end

---An event is written by the thread that has its CPU. The tracers' clocks differ a little, so that is only a vote.
---@param switches lutra.Table
---@param events lutra.Table # with the KEYS
---@return lutra.Table # the KEYS, and for each `holder` of the CPU its `votes`
local function votes_of(switches, events)
  local holders = switches
    :over("cpu", "is_closed = next(prev_tid) == next_tid")
    :select("ts", "cpu", "holder = if is_closed then next_tid end")
  return events
    :select("ts", "cpu", table.unpack(KEYS))
    :asof(holders, "cpu")
    :where("holder")
    :group({ "holder", table.unpack(KEYS) }, "votes = count()")
end

---@param trace lutra.Trace
---@param owners lutra.Table # the KEYS
---@param events lutra.Table
---@return lutra.Table # with `host_tid` where that is known, and whether the kernel `knows_id` as some thread's
local function with_host_tids(trace, owners, events)
  local votes = votes_of(kernel.events.switch(trace), events)
  local members = kernel.events.membership(trace)
  local dumped = members
    :where("member and inner_tid")
    :group { "holder = member", "own_pid = inner_pid", "own_tid = inner_tid" }
  local candidates = owners
    :join(dumped, { "own_pid", "own_tid" })
    :join(votes, { "holder", table.unpack(KEYS) })
    :sort("-votes")
    :group(KEYS, "dumped = if count(holder) == 1 or first(votes) then first(holder) end")
  local elected = votes:group(KEYS, {
    "itself = first(if holder == own_tid then holder end)",
    "unanimous = if count() == 1 and first(holder) > 0 then first(holder) end",
    "has_votes = true",
  })
  local known = kernel_threads(trace):select("own_tid = tid", "its_pid = pid", "knows_id = true")
  return owners:join(candidates, KEYS):join(elected, KEYS):join(known, "own_tid"):with {
    "is_unopposed = not has_votes and (own_pid == 0 or (its_pid or own_pid) == own_pid)",
    "host_tid = itself or dumped or unanimous or if is_unopposed then own_tid end",
  }
end

---@param owners lutra.Table # threads: the KEYS, and any host_tid and host_pid
---@param kernels lutra.Table # the threads that the kernel knows
---@param taken lutra.Table # `id`: numbers that are in use
---@return lutra.Table # machine, own_pid; and the host's pid that is `found` for it, or else a `unique_pid`
local function processes_of(owners, kernels, taken)
  local processes = owners:where("own_pid > 0"):group(
    { "machine", "own_pid" },
    { "found = first(host_pid)", "is_hosts = count(host_tid == own_tid) > 0" }
  )
  local unfound = processes:where("not found"):with(
    { "id = own_pid", "may_keep = is_hosts or not (id in $pids)" },
    { pids = kernels:where("pid"):group("pid"):values "pid" }
  )
  return processes:beside(ids.made_unique(unfound, taken):select "unique_pid = unique", "not found")
end

---Makes the threads' ids unique. A thread has its host's tid where that is known.
---@param trace lutra.Trace
---@return lutra.Table # the KEYS of each thread that writes events, with its tid, pid, os_tid and os_pid
local function find_owners(trace)
  local events = with_keys(recording.events(trace):where "thread")
  local owners = events:group(KEYS)
  local kernels = kernel_threads(trace)
  if #kernel.events.switch(trace) > 0 and #owners > 0 then
    owners = with_host_tids(trace, owners, events)
  end
  owners = owners:ensure("host_tid", "knows_id")
  local others = owners:where("not host_tid"):select("id = own_tid", "may_keep = not knows_id")
  local taken = kernels:select("id = tid"):concat(owners:select "id = host_tid")
  owners = owners
    :beside(ids.made_unique(others, taken):select "unique", "not host_tid")
    :join(kernels:select("host_tid = tid", "host_pid = pid"), "host_tid")
  return owners:join(processes_of(owners, kernels, taken), { "machine", "own_pid" }):with {
    "tid = host_tid or unique",
    "os_tid = host_tid or own_tid",
    "pid = host_pid or found or unique_pid",
    "os_pid = host_pid or found or own_pid",
  }
end

local owners_of = lutra.cached(find_owners)

---@param trace lutra.Trace
---@param events lutra.Table # with ts, host, process and thread, as they were recorded
---@return lutra.Table # in which those two are the trace's own ids
function threads.identified(trace, events)
  local changed = owners_of(trace):where "tid ~= own_tid or (own_pid > 0 and pid ~= own_pid)"
  if #changed > 0 then
    local found =
      with_keys(events):select(KEYS):join(changed, KEYS):select("_tid = tid", "_pid = pid")
    events = events
      :beside(found)
      :with({ "thread = _tid or thread", "process = _pid or process" })
      :drop("_tid", "_pid")
  end
  return kernel:identified(trace, events, "thread", "process")
end

---@param trace lutra.Trace
---@return lutra.Table # the kernel's threads, and those that got a new id
function threads.all(trace)
  local renumbered = owners_of(trace):where("tid ~= os_tid"):select("tid", "pid", "os_tid")
  return kernel_threads(trace):concat(renumbered)
end

---@param trace lutra.Trace
---@return lutra.Table # those that got a new id
function threads.processes(trace)
  return owners_of(trace):where("pid ~= os_pid and pid"):group({ "pid", "os_pid" })
end

return threads
