-- What lutra says of a part of a capture, and how the whole capture would disprove it.
--
-- A claim applies to traces that have rows in its `table`. `said` gives spans. `disproved` gets those of the part
-- and the whole trace, and gives the false ones. Without it, a span is false unless the whole has the same one.
local gaps = require "lutra.analyses.gaps"
local mpi_waits = require "lutra.analyses.mpi_waits"

local function overlapping(said, facts, key)
  local numbered = said:with "number = row()"
  return numbered:semi_join(
    numbered:select("ts", "dur", key, "number"):intersect(facts, key),
    "number"
  )
end

local function states_where(trace, condition)
  return trace.states:where("dur and " .. condition):select("ts", "dur", "tid")
end

local function timed(name, key, condition)
  return function(trace)
    return trace[name]
      :where(condition or "dur")
      :select("ts", "dur", ("key = tostring(%s) or ''"):format(key))
  end
end

local IS_WAIT = "state in {'R', 'R+'}"

-- A database may lose a name and keep its span.
local HAS_NAME = "name ~= '(no name)'"

return {
  {
    "a wait for a CPU",
    table = "states",
    said = function(trace)
      return states_where(trace, IS_WAIT)
    end,
    disproved = function(said, whole)
      return overlapping(said, states_where(whole, ("not (%s)"):format(IS_WAIT)), "tid")
    end,
  },
  {
    "a sleep",
    table = "wakeups",
    said = function(trace)
      return states_where(trace, ("state ~= 'Running' and not (%s)"):format(IS_WAIT))
    end,
    disproved = function(said, whole)
      return overlapping(said, states_where(whole, "state == 'Running'"), "tid")
    end,
  },
  { "a time on a CPU", table = "sched", said = timed("sched", "cpu .. ' ' .. tid") },
  { "a time off the CPU", table = "waits", said = timed("waits", "tid") },
  { "a slice", table = "slices", said = timed("slices", "name", HAS_NAME) },
  {
    "a sample",
    table = "samples",
    said = function(trace)
      local leaves = trace.stacks:select("name"):pick(trace.samples, "stack")
      return trace.samples
        :beside(leaves)
        :where("name")
        :select("ts", "dur = duration(1)", "key = tid .. ' ' .. (event or '') .. ' ' .. name")
    end,
  },
  {
    "a wait in a stack",
    table = "waits",
    said = timed("waits", "tid"),
    disproved = function(said, whole)
      return overlapping(said, timed("states", "tid", "dur and state == 'Running'")(whole), "key")
    end,
  },
  { "a binder call", table = "binder", said = timed("binder", "client") },
  { "a handler's run", table = "irqs", said = timed("irqs", "cpu") },
  {
    "a wake-up by a handler",
    table = "irqs",
    said = function(trace)
      return trace.wakeups
        :where("handler")
        :select("ts", "dur = duration(1)", "key = tid .. ' ' .. handler")
    end,
  },
  {
    "a task's wait",
    table = "task_spans",
    said = timed("task_spans", "pid .. ':' .. gid", "state ~= 'running'"),
    disproved = function(said, whole)
      return overlapping(
        said,
        timed("task_spans", "pid .. ':' .. gid", "state == 'running'")(whole),
        "key"
      )
    end,
  },
  { "a task's run", table = "task_spans", said = timed("task_spans", "gid", "state == 'running'") },
  { "a piece of work", table = "device_work", said = timed("device_work", "name", HAS_NAME) },
  {
    "an MPI wait",
    table = "mpi_calls",
    said = function(trace)
      return mpi_waits.each(trace):select("ts", "dur", "key = rank .. kind .. (peer or -1)")
    end,
  },
  {
    "a value that holds",
    table = "counters",
    said = function(trace)
      local last = trace:span():record()
      -- A process's series come from polls and from its threads' events. A cut file may lack the polls and the
      -- threads' processes at any time, since the recorder writes those late.
      return trace.counters
        :ensure("cpu")
        :where("not (starts(name, 'mem.') or name == 'oom_score_adj')")
        :where("dur and ts + dur < $last", last)
        :select("ts", "dur", "key = name .. (tostring(cpu) or '')")
    end,
  },
  {
    "a device's idle time",
    table = "device_work",
    said = function(trace)
      return gaps.between(trace, { "device" }):select("ts", "dur", "key = tostring(device) or ''")
    end,
    disproved = function(said, whole)
      return overlapping(said, timed("device_work", "device")(whole), "key")
    end,
  },
}
