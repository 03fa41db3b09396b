-- Threads' names and processes, and the steps that commands about threads share.
local states = require "lutra.models.kernel.states"

local threads = { doing = states.doing }

-- What a thread can be doing.
threads.DOINGS = { "running", "runnable", "sleeping", "blocked" }

---Only each thread's last name is read, unless some such switch has none.
---@param switches lutra.Table
---@param side "prev"|"next"
---@return lutra.Table # tid, name, and `at`: the row of its last switch on that side
local function last_names(switches, side)
  local rows = switches:select(("tid = %s_tid"):format(side), ("name = %s_comm"):format(side))
  local places = rows:group("tid", "at = last(row())")
  local last = rows:pick(places, "at"):beside(places:select "at")
  if #last:where "tid and not name" == 0 then
    return last
  end
  return rows:group("tid", { "at = last(row())", "name = last(name)" })
end

---@param switches lutra.Table
---@return lutra.Table # each thread's `tid`, its last `name` in them, and the time at which it was last `switched`
function threads.names(switches)
  local names = last_names(switches, "prev")
    :concat(last_names(switches, "next"))
    :sort("at")
    :group("tid", { "name = last(name)", "at = last(at)" })
  return names:beside(switches:select("switched = ts"):drop("raw"):pick(names, "at")):drop "at"
end

---A name in a switch is the one at that time. Any other may have been looked up later, or cut short. So the
---switches have the last word, unless the thread was renamed after its last one.
---@param known lutra.Table # tid, pid, name, os_tid, renamed: what the format knows, the latest last
---@param switches lutra.Table
---@return lutra.Table # tid, pid, name, os_tid
function threads.all(known, switches)
  return known
    :select("tid", "pid", "known_name = name", "os_tid", "renamed")
    :concat(threads.names(switches))
    :where("tid > 0")
    :group("tid", {
      "pid = last(pid)",
      "name = if last(renamed) > last(switched) then last(known_name) else last(name) or last(known_name) end",
      "os_tid = last(os_tid) or first(tid)",
    })
    :sort "tid"
end

---A process that the format does not name is called as its main thread is.
---@param all lutra.Table # the threads
---@param known lutra.Table # pid, name, os_pid: what the format knows of processes
---@return lutra.Table # pid, name, os_pid
function threads.processes(all, known)
  return all
    :select("pid", "name = if tid == pid then name end", "os_pid = if tid == pid then os_tid end")
    :concat(known:select("pid", "name", "os_pid"))
    :where("pid")
    :group("pid", { "name = last(name)", "os_pid = first(os_pid) or first(pid)" })
    :sort "pid"
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `pid`
---@return lutra.Table # with `process_name`
function threads.with_process_names(trace, rows)
  local names = trace:optional("processes", "pid", "name")
  return rows:join(names:select("pid", "process_name = name"), "pid")
end

---@param trace lutra.Trace
---@param slices lutra.Table # with `process`, `tid` and `async`
---@return lutra.Table # with the names of its `thread` and its process; an async slice is on no thread
function threads.on_slices(trace, slices)
  local owners = slices:select("pid = process", "tid = if not async then tid end")
  local named = threads.with_process_names(trace, owners):drop "pid"
  return slices:beside(threads.with_names(trace, named):select("thread = name", "process_name"))
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `tid`
---@return lutra.Table # with the thread's `name` and `pid`
function threads.with_names(trace, rows)
  local others = rows:ensure("name", "pid"):drop("name", "pid")
  return others:join(trace:optional("threads", "tid", "name", "pid"), "tid")
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `tid`
---@return lutra.Table # `label`: each thread's name and its recorded id, as in "gallery (4100)"
function threads.labels(trace, rows)
  local known = trace:optional("threads", "tid", "name", "os_tid")
  return rows
    :select("tid")
    :join(known, "tid")
    :select "label = (name or 'thread') .. ' (' .. (os_tid or tid) .. ')'"
end

---As `trace:narrow`, but the condition sees the thread's name and pid too.
---@param trace lutra.Trace
---@param rows lutra.Table # with `tid`
---@param options? lutra.Selection
---@return lutra.Table
function threads.narrowed(trace, rows, options)
  options = options or {}
  if options.where then
    rows = threads.with_names(trace, rows)
  end
  return trace:narrow(rows, options)
end

---The states from a wake-up to the switch-in, with the `wake_event` that starts each. Those that reach into the
---window count, whole. To the condition, `cpu` is the one that the thread then runs on.
---@param trace lutra.Trace
---@param options? lutra.Selection
---@return lutra.Table
function threads.wakeup_waits(trace, options)
  options = options or {}
  local rows = trace:need "states"
  if not rows:has "wake_event" then
    rows = rows:with { wake_event = "if waker then 'the wake-up' end" }
  end
  if options.where then
    rows = rows:ensure("cpu"):over("tid", { cpu = "next(cpu)" })
  end
  local waits = rows:where "wake_event and dur"
  trace:need(waits, "wake-ups", "record sched_waking or sched_wakeup beside sched_switch")
  if options.where then
    waits = threads.with_names(trace, waits)
  end
  return trace:overlapping(waits, options)
end

---@param trace lutra.Trace
---@return string? # what a reader of its `states` must know
function threads.caveat(trace)
  if trace:has "wakeups" and #trace.wakeups == 0 then
    return "The trace has no wake-ups, so the wait for a CPU after a sleep counts as sleep."
  end
end

return threads
