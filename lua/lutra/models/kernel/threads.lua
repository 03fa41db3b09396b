-- The steps that analyses of threads share.
local states = require "lutra.models.kernel.states"

local threads = { doing = states.doing }

-- What a thread can be doing.
threads.DOINGS = { "running", "runnable", "sleeping", "blocked" }

---@param trace lutra.Trace
---@param rows lutra.Table # with `pid`
---@return lutra.Table # with `process_name`
function threads.with_process_names(trace, rows)
  local names = trace:optional("processes", "pid", "name")
  return rows:join(names:select("pid", "process_name = name"), "pid")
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
    :select "label = (if name ~= '' then name else 'thread' end) .. ' (' .. (os_tid or tid) .. ')'"
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `tid`
---@return lutra.Table # with the thread's `rank`; as they are, unless the trace is a job
function threads.with_ranks(trace, rows)
  if #trace:split_by_rank() == 0 then
    return rows
  end
  return rows:ensure("rank"):drop("rank"):join(trace.threads:select("tid", "rank"), "tid")
end

---As `trace:narrow`, but the condition sees the thread's name, pid and any rank too.
---@param trace lutra.Trace
---@param rows lutra.Table # with `tid`
---@param options? lutra.Selection
---@return lutra.Table
function threads.narrowed(trace, rows, options)
  options = options or {}
  if options.where then
    rows = threads.with_ranks(trace, threads.with_names(trace, rows))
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
    waits = threads.with_ranks(trace, threads.with_names(trace, waits))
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
