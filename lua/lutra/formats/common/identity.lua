-- One tid is one thread, and one pid one process. Where the kernel has used an id again, the later thread gets
-- an id that no kernel uses, and keeps the recorded one as `os_tid`.
local ids = require "lutra.models.common.ids"
local state_numbers = require "lutra.models.kernel.state_numbers"

local identity = {}

---What the kernel's events say of threads.
---@class lutra.ThreadHistory
---@field switches lutra.Table # with the ids as they were recorded
---@field new_threads lutra.Table # likewise
---@field reused lutra.Table # as `identity.reused` gives
---@field renames lutra.Table # ts, tid, name
---@field idle integer[]

-- A thread that is ending may still sleep and run again, but not for this long.
local LONGEST_EXIT = 1000000000

---@param switches lutra.Table
---@return lutra.Table # ts, tid, comm: each switch that takes a thread out for good
local function exits_in(switches)
  local states = switches:group("recorded = prev_state"):with "prev_state = recorded"
  local dead = state_numbers.guessed(states):where "match(prev_state, '^[XZx]')"
  if #dead == 0 then
    switches = switches:head(0)
  end
  return switches
    :semi_join(dead, "prev_state = recorded")
    :select("ts", "tid = prev_tid", "comm = prev_comm")
end

---@param all_switches lutra.Table
---@param new_threads lutra.Table
---@return lutra.Table # ts, tid, and the `step` in its life: create, exit, in or out; for threads that start or end
local function steps_of_lives(all_switches, new_threads)
  local switches =
    all_switches:select("ts", "prev_tid", "prev_comm", "prev_state", "next_tid", "next_comm")
  local created = new_threads:where("child"):select("ts", "tid = child", "step = 'create'")
  local exits = exits_in(switches):with "step = 'exit'"
  local changed = created:concat(exits):where("tid > 0"):group "tid"
  if #changed == 0 then
    return exits:head(0)
  end
  local ins = switches
    :select("ts", "tid = next_tid", "comm = next_comm")
    :semi_join(changed, "tid")
    :with "step = 'in'"
  local outs = switches:select("ts", "tid = prev_tid"):semi_join(changed, "tid"):with "step = 'out'"
  return outs:concat(exits:where "tid > 0", created, ins):drop("raw"):sort "ts"
end

local NEW_LIFE = {
  "before = prev(step)",
  "is_created = step == 'create' and before and before ~= 'create'",
  "is_back = step == 'in' and before == 'exit' and (comm ~= prev(comm) or number(ts - prev(ts)) > $longest_exit)",
  "since = if before == 'exit' then prev(ts) + 1 else ts end",
}

---An id has a new owner when it is created again, or runs after its exit under another name or much later.
---@param switches lutra.Table
---@param new_threads lutra.Table
---@return lutra.Table # from `ts` on, the recorded `os_tid` stands for `tid`; in order of time
function identity.reused(switches, new_threads)
  local steps = steps_of_lives(switches, new_threads)
  local later = steps:select("ts", "os_tid = tid")
  if #steps > 0 then
    later = steps
      :over("tid", NEW_LIFE, { longest_exit = LONGEST_EXIT })
      :where("is_created or is_back")
      :select("ts = since", "os_tid = tid")
      :sort "ts"
  end
  return ids.with_fresh(later, "tid", later:select "id = os_tid")
end

---@param reused lutra.Table # from `identity.reused`
---@param rows lutra.Table # with `ts`
---@param ... string # columns of threads' or processes' ids, as they were recorded
---@return lutra.Table # in which each is the id of whoever had that number at the time
function identity.renumbered(reused, rows, ...)
  if #reused == 0 then
    return rows
  end
  for _, column in ipairs { ... } do
    local owners = rows:select("ts", "os_tid = " .. column):asof(reused, "os_tid")
    rows = rows
      :beside(owners:select "_later = tid")
      :with({ [column] = "_later or " .. column })
      :drop "_later"
  end
  return rows
end

---HarmonyOS gives the idle thread a real tid as an event's own thread, and 0 inside a switch. So a switch whose own
---thread is neither of its two was written by idle, if the names agree.
---@param switches lutra.Table
---@param names? lutra.Table # `tid` and `name`, for switches that have no `comm`
---@return integer[] # the tids that stand for idle
function identity.idle_tids(switches, names)
  local others = switches:where "tid ~= prev_tid and tid ~= next_tid and tid"
  if names then
    others = others:join(names:group("tid", "comm = last(name)"), "tid")
  end
  local by_idle = others:ensure("comm"):with {
    "is_next = next_tid == 0 and (comm == next_comm or not comm)",
    "is_prev = prev_tid == 0 and comm == prev_comm",
  }
  local idle = by_idle:where("is_next or is_prev"):group("tid"):values "tid"
  table.insert(idle, 0)
  return idle
end

---@param rows lutra.Table # tid, pid, name, os_tid and renamed, the latest last
---@return lutra.Table # a row for each thread, with the latest of each
function identity.latest(rows)
  return rows:group(
    "tid",
    { "pid = last(pid)", "name = last(name)", "os_tid = last(os_tid)", "renamed = last(renamed)" }
  )
end

local CLONE_THREAD = 0x10000
local MOST_GENERATIONS = 16

---A new thread is in its maker's process, which may itself be new.
---@param history lutra.ThreadHistory
---@param known lutra.Table # tid, pid
---@return lutra.Table # tid, pid and name of the threads that were created
local function children(history, known)
  local events =
    identity.renumbered(history.reused, history.new_threads:where "child", "tid", "child")
  local rows = events:select({
    "maker = if clone_flags & $thread > 0 then tid end",
    "tid = child",
    "pid = if clone_flags & $thread == 0 then child end",
    "name = child_comm",
  }, { thread = CLONE_THREAD })
  for _ = 1, MOST_GENERATIONS do
    local unknown = rows:value "count(maker and not pid)"
    if unknown == 0 then
      break
    end
    local processes = rows:concat(known):group("maker = tid", "maker_pid = last(pid)")
    rows = rows:join(processes, "maker"):with("pid = pid or maker_pid"):drop "maker_pid"
    if rows:value "count(maker and not pid)" == unknown then
      break
    end
  end
  return rows:select("tid", "pid", "name")
end

---@param listed lutra.Table # with `ts`, or without for what a recorder looked up at the end
---@return lutra.Table # in which every row has one
local function dated(listed)
  return listed:ensure("ts"):with("ts = ts or $never", { never = math.maxinteger })
end

---A thread's process is the one that had that pid when the thread last ran.
---@param history lutra.ThreadHistory
---@param listed lutra.Table # tid, pid, name, as they were recorded at `ts`
---@return lutra.Table
local function listed_anew(history, listed)
  local reused = history.reused
  if #reused == 0 then
    return listed
  end
  local rows = identity.renumbered(reused, dated(listed), "tid")
  local outs = history.switches:where("prev_tid and next_tid"):select("ts", "tid = prev_tid")
  local last_runs = identity
    .renumbered(reused, outs, "tid")
    :semi_join(rows:semi_join(reused, "pid = os_tid"), "tid")
    :group("tid", "last_run = last(ts)")
  rows = rows:join(last_runs, "tid"):with "ts = min(ts, last_run or ts)"
  return identity.renumbered(reused, rows, "pid")
end

---@param listed lutra.Table # tid, pid, name and perhaps `ts`: what the capture says of threads, the latest last
---@param active lutra.Table # `tid`: the recorded ids of the threads that ran or were switched
---@param history lutra.ThreadHistory
---@return lutra.Table # `threads`, as the kernel's model takes it
function identity.threads(listed, active, history)
  local known =
    listed_anew(history, listed):ensure("pid", "name"):select("tid", "pid", "name"):drop "raw"
  local renames = history.renames:select("tid", "name", "renamed = ts"):drop "raw"
  local later = history.reused:select("tid", "os_tid")
  local wanted = active
    :select("tid")
    :concat(later:select "tid")
    :where("tid and not (tid in $idle)", { idle = history.idle })
  local told = wanted:concat(later, children(history, known):drop "raw", known, renames)
  return identity.latest(told:semi_join(wanted, "tid"))
end

---`exec` renames a process, so a name that was listed before that is stale. But the kernel cuts names short, so a
---listed name that holds the new one is kept. So is one that Android's runtime replaces with a name that is no
---program's, such as "main" or "Shutdown thread".
---@param listed lutra.Table # pid, name and perhaps `ts`: what the capture says of processes, the latest last
---@param reused lutra.Table # from `identity.reused`
---@param thread_renames lutra.Table # ts, tid, name
---@return lutra.Table # `processes`, as the kernel's model takes it
function identity.processes(listed, reused, thread_renames)
  local known = identity.renumbered(reused, dated(listed), "pid")
  local renames = thread_renames
    :where("name ~= 'main' and not contains(name, ' ')")
    :group("pid = tid", { "renamed = last(ts)", "new_name = last(name)" })
  return known
    :group("pid", { "listed = last(if name then ts end)", "name = last(name)" })
    :join(renames, "pid")
    :with("is_stale = renamed > listed and not contains(name, new_name)")
    :select("pid", "name = if is_stale then new_name else name end")
end

return identity
