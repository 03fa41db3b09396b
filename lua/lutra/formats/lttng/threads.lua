-- Who the threads of a CTF trace are. A program's events carry the ids that it sees, which in a container are not
-- the kernel's, and which programs on several hosts may share.
local fields = require "lutra.formats.lttng.fields"
local identity = require "lutra.formats.common.identity"
local ids = require "lutra.models.common.ids"

local threads = {}

local with_own_ids = fields({ { "tid", "id" }, { "pid", "id" } }, "context")

---The processes of the threads that were switched: from the state dump, forks, and the contexts `pid` and `tid`.
---@param trace lutra.Trace
---@return lutra.Table # `threads`, as the kernel's model takes it
function threads.of_kernel(trace)
  local told, switches = trace._membership_events, trace._switch_events
  local listed = told
    :select("ts", "tid = member", "pid = process")
    :concat(told:select("ts", "tid = parent", "pid = parent_process"))
  if #switches > 0 and trace._events:value "count(thread)" > 0 then
    local contexts = with_own_ids(trace, trace._events:where "thread and name == 'sched_switch'")
    listed = listed:concat(contexts:group({ "tid", "pid" }, "ts = last(ts)"))
  end
  return identity.threads(trace, listed:where "tid > 0 and pid", identity.switched(trace))
end

local KEYS = { "machine", "own_pid", "own_tid" }

---@param events lutra.Table
---@return lutra.Table # with the KEYS
local function with_keys(events)
  return events:with { "machine = host or ''", "own_pid = process or 0", "own_tid = thread" }
end

---An event is written by the thread that has its CPU. The tracers' clocks differ a little, so that is only a vote.
---@param trace lutra.Trace
---@param events lutra.Table # with the KEYS
---@return lutra.Table # the KEYS, and for each `holder` of the CPU its `votes`
local function votes_of(trace, events)
  local holders = trace._switch_events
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
  local votes = votes_of(trace, events)
  local dumped = trace._membership_events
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
  local known = trace._kernel_threads:select("own_tid = tid", "its_pid = pid", "knows_id = true")
  return owners:join(candidates, KEYS):join(elected, KEYS):join(known, "own_tid"):with {
    "is_unopposed = not has_votes and (own_pid == 0 or (its_pid or own_pid) == own_pid)",
    "host_tid = itself or dumped or unanimous or if is_unopposed then own_tid end",
  }
end

---@param trace lutra.Trace
---@return lutra.Table # the KEYS of each thread that writes events, with its tid, pid, os_tid and os_pid
function threads.owners(trace)
  local events = with_keys(trace._events:where "thread")
  local owners = events:group(KEYS)
  local kernels = trace._kernel_threads
  if #trace._switch_events > 0 and #owners > 0 then
    owners = with_host_tids(trace, owners, events)
  end
  owners = owners:ensure("host_tid", "knows_id")
  local others = owners:where("not host_tid"):select("id = own_tid", "may_keep = not knows_id")
  local taken = kernels:select("id = tid"):concat(owners:select "id = host_tid")
  owners = owners
    :beside(ids.made_unique(others, taken):select "unique", "not host_tid")
    :join(kernels:select("host_tid = tid", "host_pid = pid"), "host_tid")
  local processes = owners:where("own_pid > 0"):group(
    { "machine", "own_pid" },
    { "found = first(host_pid)", "is_hosts = count(host_tid == own_tid) > 0" }
  )
  local unfound = processes:where("not found"):with "id = own_pid"
  local claimed = kernels:group("id = pid", "is_claimed = true")
  local numbered =
    ids.made_unique(unfound:join(claimed, "id"):with "may_keep = is_hosts or not is_claimed", taken)
  return owners
    :join(
      processes:beside(numbered:select "unique_pid = unique", "not found"),
      { "machine", "own_pid" }
    )
    :with {
      "tid = host_tid or unique",
      "os_tid = host_tid or own_tid",
      "pid = host_pid or found or unique_pid",
      "os_pid = host_pid or found or own_pid",
    }
end

---@param trace lutra.Trace
---@param events lutra.Table # with ts, host, process and thread, as they were recorded
---@return lutra.Table # in which those two are the trace's own ids
function threads.identified(trace, events)
  local changed = trace._owners:where "tid ~= own_tid or (pid or 0) ~= own_pid and own_pid > 0"
  if #changed > 0 then
    local found =
      with_keys(events):select(KEYS):join(changed, KEYS):select("_tid = tid", "_pid = pid")
    events = events
      :beside(found)
      :with({ "thread = _tid or thread", "process = _pid or process" })
      :drop("_tid", "_pid")
  end
  return identity.of_threads(trace, events, "thread", "process")
end

---@param trace lutra.Trace
---@return lutra.Table # the kernel's threads, and those that got a new id
function threads.all(trace)
  local renumbered = trace._owners:where("tid ~= os_tid"):select("tid", "pid", "os_tid")
  return trace._kernel_threads:concat(renumbered)
end

---@param trace lutra.Trace
---@return lutra.Table # those that got a new id
function threads.processes(trace)
  return trace._owners:where("pid ~= os_pid and pid"):group({ "pid", "os_pid" })
end

return threads
