-- The kernel's scheduler: who ran where, and who waited for what. A thread id of 0 is idle.
local lutra = require "lutra"
local losses = require "lutra.models.kernel.losses"
local states = require "lutra.models.kernel.states"
local stays = require "lutra.models.kernel.stays"
local threads = require "lutra.models.kernel.threads"
local wakers = require "lutra.models.kernel.wakers"

-- stylua: ignore
local takes = {
  -- A switch that could not be read has null threads, and no stay reaches across it.
  switches        = { "ts", "cpu", "prev_tid", "prev_comm", "prev_state", "next_tid", "next_comm",
                      optional = { "prev_prio", "next_prio" }, required = true },
  wakeups         = { "ts", "tid", optional = { "name", "event", "waker", "waker_cpu", "in_interrupt", "target_cpu",
                                                "untraced" } },
  interrupts      = { "ts", "cpu", "enters" },
  blocked_reasons = { "ts", "tid", optional = { "io_wait", "blocked_function" } },
  power           = { "ts", "cpu", "name", "value" },
  losses          = { "ts", optional = { "cpu" } },
  threads         = { "tid", optional = { "pid", "name" } },
  processes       = { "pid", optional = { "name" } },
}

-- stylua: ignore
local gives = {
  switches  = { "ts", "cpu", "prev_tid", "prev_comm", "prev_state", "next_tid", "next_comm", "prev_prio", "next_prio" },
  wakeups   = { "ts", "tid", "name", "waker", "event", "target_cpu" },
  sched     = { "ts", "dur", "cpu", "tid", "end_state" },
  states    = { "ts", "dur", "tid", "state", "waker", "cpu", "wake_event", "io_wait", "blocked_function" },
  threads   = { "tid", "pid", "name" },
  processes = { "pid", "name" },
  counters  = { "ts", "name", "value", "cpu" },
}

---@type table<string, lutra.ModelMaker>
local tables = {}

---Every switch, with `losses`, and the `dur` and `end_state` of the stay that it starts.
function tables._stays(trace, given)
  local switches = losses.count(stays.with_named_states(given.switches, trace), given.losses)
  return stays.with_ends(trace, losses.count_on_cpus(switches, given.losses))
end

function tables.switches(_, given)
  return given._stays:where "prev_tid and next_tid"
end

function tables.sched(_, given)
  return stays.sched(given._stays)
end

function tables.wakeups(_, given)
  return wakers.resolved(given)
end

function tables.states(trace, given)
  local wakeups = trace.wakeups
  if given.wakeups:value "count(untraced)" > 0 and #wakeups == #given.wakeups then
    wakeups = wakeups:beside(given.wakeups:select "untraced")
  end
  local rows = states.of(given._stays, losses.count(wakeups, given.losses), trace)
  return states.with_blocked_reasons(rows, given.blocked_reasons)
end

function tables.threads(_, given)
  return threads.all(given.threads, given.switches)
end

function tables.processes(trace, given)
  return threads.processes(trace.threads, given.processes)
end

function tables.counters(_, given)
  return given.power
end

---@param trace lutra.Trace
---@return lutra.Fact[]
local function headline(trace)
  if #trace.switches == 0 then
    return {}
  end
  local busy = trace.sched:value "sum(tid ~= 0 and dur) or 0"
  return { { "switches", #trace.switches }, { "time on CPUs", busy, trace.sched:unit "dur" } }
end

return lutra.model {
  summary = "The kernel's scheduler: from switches and wake-ups to each thread's states",
  takes = takes,
  gives = gives,
  tables = tables,
  headline = headline,
}
