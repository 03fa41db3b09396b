-- The kernel's scheduler: who ran where, and who waited for what. A thread id of 0 is idle.
local coverage = require "lutra.models.common.coverage"
local gaps = require "lutra.models.kernel.gaps"
local lutra = require "lutra"
local losses = require "lutra.models.kernel.losses"
local states = require "lutra.models.kernel.states"
local stays = require "lutra.models.kernel.stays"
local threads = require "lutra.models.kernel.threads"
local unseen = require "lutra.models.kernel.unseen"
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
  coverage        = coverage.TAKEN,
  migrations      = { "ts", "tid", "to_cpu" },
  new_threads     = { "ts", "tid", optional = { "waker", "event" } },
  threads         = { "tid", optional = { "pid", "name", "os_tid", "renamed" } },
  processes       = { "pid", optional = { "name", "os_pid" } },
}

-- stylua: ignore
local gives = {
  switches  = { "ts", "cpu", "prev_tid", "prev_comm", "prev_state", "next_tid", "next_comm", "prev_prio", "next_prio" },
  wakeups   = { "ts", "tid", "name", "waker", "event", "target_cpu" },
  sched     = { "ts", "dur", "cpu", "tid", "end_state" },
  states    = { "ts", "dur", "tid", "state", "waker", "cpu", "wake_event", "io_wait", "blocked_function" },
  threads   = { "tid", "pid", "name", "os_tid" },
  processes = { "pid", "name", "os_pid" },
  coverage  = coverage.COLUMNS,
  counters  = { "ts", "name", "value", "cpu" },
}

---@type table<string, lutra.ModelMaker>
local tables = {}

function tables._paired_switches(trace, given)
  local switches = losses.count(stays.with_named_states(given.switches, trace), given.losses)
  local rows, holes = stays.with_ends(trace, losses.count_on_cpus(switches, given.losses))
  return { rows = rows, holes = holes }
end

---Every switch, with `losses`, and the `dur` and `end_state` of the stay that it starts.
function tables._stays(_, given)
  return given._paired_switches.rows
end

function tables.switches(_, given)
  return given._stays:where "prev_tid and next_tid"
end

---Where switches are missing, a thread that starts on another CPU meanwhile has left its own unseen.
function tables.sched(_, given)
  local rows = stays.sched(given._stays)
  if #given._paired_switches.holes == 0 then
    return rows
  end
  return rows
    :over("tid", "has_left = tid ~= 0 and next(ts) < ts + dur")
    :where("not has_left")
    :drop "has_left"
end

function tables.wakeups(_, given)
  return wakers.resolved(given)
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
    holes = given._paired_switches.holes,
    migrations = given.migrations,
    sched = function()
      return stays.sched(given._stays)
    end,
  })
end

function tables.coverage(_, given)
  return given._cpus:concat(given.coverage:where "not cpu"):ensure(table.unpack(coverage.COLUMNS))
end

---A wait on a CPU that has no events has no known end, even if that CPU may only have been offline.
---@param given lutra.Given
---@return lutra.Table # for each wake-up, whether its wait is `untraced`
local function untraced(given)
  local with_events = given._cpus:where "cause ~= 'no events'"
  local silent = given._targets:anti_join(with_events, "cpu"):values "cpu"
  if #silent == 0 then
    return given.wakeups:select "untraced"
  end
  return given.wakeups:select(
    { "untraced = untraced or target_cpu in $silent" },
    { silent = silent }
  )
end

function tables.states(trace, given)
  local wakeups, missing =
    trace.wakeups, given._cpus:where "not recorded and cause ~= 'no switches'"
  if #wakeups == #given.wakeups then
    wakeups = wakeups:beside(untraced(given))
  end
  local created = given.new_threads:group("tid", "ts = last(ts)")
  if
    #created > 0
    and #wakeups > 0
    and #wakeups:group("event"):where "ends(event, 'wakeup_new')" == 0
  then
    wakeups = wakeups:concat(given.new_threads:semi_join(created, { "tid", "ts" })):by_time()
  end
  wakeups = losses.count(wakeups:ensure("untraced", "target_cpu"), given.losses)
  local rows, incomplete = states.of(trace, given._stays, wakeups, given._cpus)
  local holes = given._cpus:where "cause == 'no switches'"
  if #incomplete + #holes > 0 then
    rows = unseen.without_long_states(
      rows,
      { switches = given._stays, wakeups = wakeups, gaps = holes },
      incomplete
    )
  end
  if #missing > 0 then
    rows = unseen.doubted(rows, { switches = given._stays, wakeups = wakeups, gaps = missing })
  end
  return states.with_blocked_reasons(rows:drop "queue", given.blocked_reasons)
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
