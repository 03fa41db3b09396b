-- The kernel's scheduler: who ran where, and who waited for what. A thread id of 0 is idle.
local blocked_reasons = require "lutra.models.kernel.blocked_reasons"
local coverage = require "lutra.models.common.coverage"
local gaps = require "lutra.models.kernel.gaps"
local handlers = require "lutra.models.kernel.handlers"
local losses = require "lutra.models.kernel.losses"
local lutra = require "lutra"
local names = require "lutra.models.kernel.names"
local priorities = require "lutra.models.kernel.priorities"
local sched = require "lutra.models.kernel.sched"
local state_numbers = require "lutra.models.kernel.state_numbers"
local states = require "lutra.models.kernel.states"
local unseen = require "lutra.models.kernel.unseen"
local wakers = require "lutra.models.kernel.wakers"

-- stylua: ignore
local takes = {
  -- A switch that could not be read has null threads, and no sched slice reaches across it.
  switches        = { "ts", "cpu", "prev_tid", "prev_comm", "prev_state", "next_tid", "next_comm",
                      optional = { "prev_prio", "next_prio" }, required = true },
  wakeups         = { "ts", "tid", optional = { "name", "event", "waker", "waker_cpu", "in_interrupt", "target_cpu",
                                                "untraced", "cpu", "in_hard_interrupt", "prio" } },
  interrupts      = { "ts", "cpu", "enters" },
  blocked_reasons = { "ts", "tid", optional = { "io_wait", "blocked_function" } },
  power           = { "ts", "cpu", "name", "value" },
  losses          = { "ts", optional = { "cpu" } },
  coverage        = coverage.TAKEN,
  migrations      = { "ts", "tid", "to_cpu" },
  new_threads     = { "ts", "tid", optional = { "waker", "event" } },
  threads         = { "tid", optional = { "pid", "name", "os_tid", "renamed" } },
  processes       = { "pid", optional = { "name", "os_pid" } },
}

-- stylua: ignore
local gives = {
  switches  = { "ts", "cpu", "prev_tid", "prev_comm", "prev_state", "next_tid", "next_comm", "prev_prio", "next_prio" },
  wakeups   = { "ts", "tid", "name", "waker", "event", "target_cpu", "handler" },
  sched     = { "ts", "dur", "cpu", "tid", "end_state" },
  states    = { "ts", "dur", "tid", "state", "waker", "cpu", "wake_event", "io_wait", "blocked_function", "prio" },
  threads   = { "tid", "pid", "name", "os_tid" },
  processes = { "pid", "name", "os_pid" },
  coverage  = coverage.COLUMNS,
  counters  = { "ts", "name", "value", "cpu" },
}

---@type table<string, lutra.ModelMaker>
local tables = {}

---`switches`: every switch, with `losses`, and the `dur` and `end_state` of the sched slice that it starts.
---`holes`: where switches are missing between two others.
function tables._paired(trace, given)
  local switches, unknown = state_numbers.guessed(given.switches)
  if #unknown > 0 then
    trace:report {
      kind = "unknown_state",
      message = "switches whose numbered state has no known meaning, and counts as sleep",
      rows = switches:where("prev_state in $unknown", { unknown = unknown }),
    }
  end
  switches = losses.count_on_cpus(losses.count(switches, given.losses), given.losses)
  local paired, holes = sched.with_ends(trace, switches)
  return { switches = paired, holes = holes }
end

function tables.switches(_, given)
  return given._paired.switches:where "prev_tid and next_tid"
end

---Where switches are missing, a thread that starts on another CPU meanwhile has left its own unseen.
function tables.sched(_, given)
  local rows = sched.slices(given._paired.switches)
  if #given._paired.holes == 0 then
    return rows
  end
  return rows
    :over("tid", "has_left = tid ~= 0 and next(ts) < ts + dur")
    :where("not has_left")
    :drop "has_left"
end

---A format says who ran, as `waker` and `in_interrupt`; or else only where, as `waker_cpu`.
function tables.wakeups(trace, given)
  local rows = given.wakeups
  if rows:value "count(waker_cpu)" > 0 then
    rows = wakers.from_cpus(rows, given.switches, given.interrupts)
  end
  rows =
    rows:with { waker = "if not in_interrupt then waker end", event = "event or 'the wake-up'" }
  return rows:defer("handler", function(wanted)
    return handlers.of_wakeups(trace, wanted)
  end)
end

---Each `cpu` onto which a thread is woken.
function tables._targets(_, given)
  return given.wakeups:group("cpu = target_cpu"):where "cpu"
end

---The rows of `coverage` that are about CPUs.
function tables._cpus(trace, given)
  return gaps.of_cpus(trace, given.coverage, {
    switches = given.switches,
    wakeups = given.wakeups:with "event = event or 'the wake-up'",
    targets = given._targets,
    holes = given._paired.holes,
    migrations = given.migrations,
    sched = function()
      return sched.slices(given._paired.switches)
    end,
  })
end

function tables.coverage(_, given)
  return given._cpus:concat(given.coverage:where "not cpu"):ensure(table.unpack(coverage.COLUMNS))
end

---A wait on a CPU that has no events has no known end, even if that CPU may only have been offline.
---@param wakeups lutra.Table
---@param targets lutra.Table # `cpu`: all that they name
---@param cpus lutra.Table # the rows of `coverage` that are about CPUs
---@return lutra.Table # for each wake-up, whether its wait is `untraced`
local function untraced(wakeups, targets, cpus)
  local silent = targets:anti_join(cpus:where "cause ~= 'no events'", "cpu"):values "cpu"
  if #silent == 0 then
    return wakeups:select "untraced"
  end
  return wakeups:select({ "untraced = untraced or target_cpu in $silent" }, { silent = silent })
end

---In a trace that has wake-ups but no `sched_wakeup_new`, a thread's creation stands for its first.
---@param wakeups lutra.Table
---@param new_threads lutra.Table
---@return lutra.Table
local function with_creations(wakeups, new_threads)
  if #new_threads == 0 or #wakeups == 0 then
    return wakeups
  elseif wakeups:group("event"):value "count(ends(event, 'wakeup_new'))" > 0 then
    return wakeups
  end
  local latest = new_threads:group("tid", "ts = last(ts)")
  return wakeups:concat(new_threads:semi_join(latest, { "tid", "ts" })):by_time()
end

function tables.states(trace, given)
  local wakeups, cpus, switches = trace.wakeups, given._cpus, given._paired.switches
  local reasons = given.blocked_reasons -- read from the input before the states take their memory
  wakeups = wakeups:ensure("handler"):drop "handler"
  if #wakeups == #given.wakeups then -- unless a later model has replaced them
    wakeups = wakeups:beside(untraced(given.wakeups, given._targets, cpus))
  end
  wakeups = with_creations(wakeups, given.new_threads):ensure("untraced", "target_cpu")
  wakeups = losses.count(wakeups, given.losses)

  local rows, incomplete = states.of(trace, switches, wakeups, cpus)
  local holes = cpus:where "cause == 'no switches'"
  if #incomplete + #holes > 0 then
    rows = unseen.across_holes(rows, switches, holes, incomplete)
  end
  local unrecorded = cpus:where "not recorded and cause ~= 'no switches'"
  if #unrecorded > 0 then
    rows = unseen.across_gaps(rows, { switches = switches, wakeups = wakeups, gaps = unrecorded })
  end
  rows = blocked_reasons.added_to(rows:drop "queue", reasons)
  return rows:defer("prio:int", function(wanted)
    return priorities.of_states(wanted, given.switches, given.wakeups)
  end)
end

function tables.threads(_, given)
  return names.of_threads(given.threads, given.switches)
end

function tables.processes(trace, given)
  return names.of_processes(trace.threads, given.processes)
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
  return { { "switches", #trace.switches }, { "running time", busy, trace.sched:unit "dur" } }
end

return lutra.model {
  summary = "The kernel's scheduler: from switches and wake-ups to each thread's states",
  takes = takes,
  gives = gives,
  tables = tables,
  headline = headline,
}
