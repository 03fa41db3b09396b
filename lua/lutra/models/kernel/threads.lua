-- Threads' names and processes, and the steps that commands about threads share.
local optional = require "lutra.models.common.optional"
local states = require "lutra.models.kernel.states"

local threads = { doing = states.doing }

-- What a thread can be doing.
threads.DOINGS = { "running", "runnable", "sleeping", "blocked" }

---Only each thread's last name is read, unless some such switch has none.
---@param switches lutra.Table
---@param side "prev"|"next"
---@return lutra.Table # tid, name, and `at`: the row of its last switch on that side
local function last_names(switches, side)
  local rows =
    switches:select(("tid = %s_tid"):format(side), ("name = %s_comm"):format(side), "at = row()")
  local last = rows:pick(rows:group("tid", "at = last(at)"), "at")
  return #last:where "tid and not name" == 0 and last
    or rows:group("tid", { "at = last(at)", "name = last(name)" })
end

---@param switches lutra.Table
---@return lutra.Table # each thread's `tid`, and its last `name` in them
function threads.names(switches)
  return last_names(switches, "prev")
    :concat(last_names(switches, "next"))
    :sort("at")
    :group("tid", { name = "last(name)" })
end

---A name in a switch is the one at that time. Any other may have been looked up later, or cut short.
---So the switches have the last word.
---@param known lutra.Table # tid, pid, name: what the format knows, the latest last
---@param switches lutra.Table
---@return lutra.Table # tid, pid, name
function threads.all(known, switches)
  return known
    :select("tid", "pid", "name")
    :concat(threads.names(switches))
    :where("tid > 0")
    :group("tid", { "pid = last(pid)", "name = last(name)" })
    :sort "tid"
end

---A process that the format does not name is called as its main thread is.
---@param all lutra.Table # the threads
---@param known lutra.Table # pid, name: what the format knows of processes
---@return lutra.Table # pid, name
function threads.processes(all, known)
  return all
    :select("pid", "name = tid == pid and name")
    :concat(known:select("pid", "name"))
    :where("pid")
    :group("pid", "name = last(name)")
    :sort "pid"
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `pid`
---@return lutra.Table # with `process_name`
function threads.with_process_names(trace, rows)
  local names = optional(trace, "processes", "pid", "name")
  return rows:join(names:select("pid", "process_name = name"), "pid")
end

---@param trace lutra.Trace
---@param slices lutra.Table # with `process`, `tid` and `async`
---@return lutra.Table # with the names of its `thread` and its process; an async slice is on no thread
function threads.on_slices(trace, slices)
  local owners = slices:select("pid = process", "tid = not async and tid")
  local named = threads.with_process_names(trace, owners):drop "pid"
  return slices:beside(threads.with_names(trace, named):select("thread = name", "process_name"))
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `tid`
---@return lutra.Table # with the thread's `name` and `pid`
function threads.with_names(trace, rows)
  local known = trace:has "threads" and trace.threads or rows:head(0):select "tid"
  local others = rows:ensure("name", "pid"):drop("name", "pid")
  return others:join(known:ensure("name", "pid"):select("tid", "name", "pid"), "tid")
end

---As `trace:narrow`, but the condition sees the thread's name and pid too.
---@param trace lutra.Trace
---@param rows lutra.Table # with `tid`
---@param options table
---@return lutra.Table
function threads.narrowed(trace, rows, options)
  return trace:narrow(options.where and threads.with_names(trace, rows) or rows, options)
end

---The states from a wake-up to the switch-in, with the `wake_event` that starts each, narrowed. To the
---condition, `cpu` is the one that the thread then runs on.
---@param trace lutra.Trace
---@param options table
---@return lutra.Table
function threads.wakeup_waits(trace, options)
  local rows = trace:need "states"
  if not rows:has "wake_event" then
    rows = rows:with { wake_event = "waker and 'the wake-up'" }
  end
  if options.where then
    rows = rows:ensure("cpu"):over("tid", { cpu = "next(cpu)" })
  end
  local waits = rows:where "wake_event and dur"
  trace:need(waits, "wake-ups", "record sched_waking or sched_wakeup beside sched_switch")
  return threads.narrowed(trace, waits, options)
end

---@param trace lutra.Trace
---@return string? # what a reader of its `states` must know
function threads.caveat(trace)
  if trace:has "wakeups" and #trace.wakeups == 0 then
    return "The trace has no wake-ups, so the wait for a CPU after a sleep counts as sleep."
  end
end

---Only an interrupt can wake a thread from an idle CPU. If the trace calls none of those an interrupt, it marks none.
---@param trace lutra.Trace
---@return string? # what a reader of its wakers must know
function threads.waker_caveat(trace)
  local wakeups = optional(trace, "wakeups", "waker")
  if wakeups:value "count(waker == 0) > 0 and count(not waker) == 0" then
    return "The trace does not mark wake-ups from interrupts, so a waker may only have had the CPU when one came."
  end
end

return threads
