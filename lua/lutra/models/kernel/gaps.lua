-- When each CPU was not recorded: what the format says, and what the events show. A file does not always say that it
-- lacks a CPU, or a CPU's first or last events. But the others still wake threads onto that CPU.
local coverage = require "lutra.models.common.coverage"

local gaps = {}

-- Recorders start and stop their CPUs one after another, so a CPU may be silent for this long at either end.
local SLACK = 10000000

-- A CPU that has a thread in its queue leaves idle sooner than this.
local LONGEST_WAKE = 1000000

---@param stated lutra.Table # the format's `coverage`
---@param switches lutra.Table
---@return lutra.Table # cpu, and the times of its `first` and `last` event, which are null if it has none
local function cpus_of(stated, switches)
  local listed = stated:where "cpu and recorded"
  if #listed == 0 then
    return switches:where("cpu"):group("cpu", { "first = min(ts)", "last = max(ts)" })
  end
  return listed:group("cpu", { "first = min(ts)", "last = max(ts + dur)" })
end

---`sched_waking` names the CPU on which the thread last ran. For a thread that has not run in the trace, that may
---be one that has been offline all the time.
---@param wakeups lutra.Table # onto CPUs that have no events
---@param switches lutra.Table
---@return lutra.Table # those that show that CPU to be in use
local function proving_use(wakeups, switches)
  local starts = switches:group("tid = next_tid", "first_start = first(ts)")
  return wakeups
    :join(starts, "tid")
    :over("tid", "is_repeated = count() > 1")
    :where "not ends(event, 'sched_waking') or is_repeated or not (first_start >= ts)"
end

---With no wake-ups to tell, a CPU is missing if a thread waits while every recorded CPU is idle.
---@param sched lutra.Table
---@param cpus integer # how many have events
---@return boolean
local function waits_while_all_idle(sched, cpus)
  local waits = sched
    :where("tid > 0")
    :over("tid", "resumed = next(ts)")
    :where("end_state in {'R', 'R+'} and resumed")
    :select("ts = ts + dur", "dur = resumed - ts")
  local idle = sched:where("tid == 0"):select("ts", "dur")
  local edges = idle
    :select("ts", "change = 1")
    :concat(idle:select("ts = ts + dur", "change = -1"))
    :drop("raw")
    :sort "ts"
  local all_idle = edges
    :over({}, { "idle = sum(change)", "dur = next(ts) - ts" })
    :where("idle == $cpus", { cpus = cpus })
  local needless = waits:intersect(all_idle:select("ts", "dur"))
  return needless:value("count(number(dur) > $longest)", { longest = LONGEST_WAKE }) > 0
end

---@class lutra.CpuEvidence
---@field switches lutra.Table
---@field wakeups lutra.Table # ts, tid, event, target_cpu
---@field targets lutra.Table # `cpu`: all that wake-ups name
---@field holes lutra.Table # ts, dur, cpu: where switches are missing between two others
---@field migrations lutra.Table
---@field sched fun(): lutra.Table

---@param cpus lutra.Table # from `cpus_of`
---@param evidence lutra.CpuEvidence
---@return lutra.Table # `cpu` of those that were in use, and of which the capture has nothing
local function missing_cpus(cpus, evidence)
  local seen, moves, targets = cpus:where "first", evidence.migrations, evidence.targets
  local missing = moves:group("cpu = to_cpu"):where("cpu"):anti_join(seen, "cpu")
  local absent = targets:anti_join(seen, "cpu")
  if #absent > 0 then
    local latest = { latest = seen:value "number(max(last))" - LONGEST_WAKE }
    local onto =
      evidence.wakeups:semi_join(absent, "target_cpu = cpu"):where("number(ts) < $latest", latest)
    missing = missing:concat(proving_use(onto, evidence.switches):group "cpu = target_cpu")
  end
  local silent = cpus:where("not first"):select "cpu"
  local is_proved = #missing > 0
  if not is_proved and #silent > 0 and #targets == 0 then
    is_proved = waits_while_all_idle(evidence.sched(), #seen)
  end
  if is_proved then
    return missing:concat(silent, absent):group("cpu"):sort "cpu"
  end
  return missing
end

---A thread that is woken onto a CPU twice has run there between, though that CPU has no events then.
---@param cpus lutra.Table # cpu, and the `ts` and `dur` of its silence
---@param evidence lutra.CpuEvidence
---@param holder string # an aggregate of a CPU's switches: the thread that has it meanwhile
---@return lutra.Table # each `cpu` onto which a thread is woken during a long silence, and whether it `is_proved` so
local function used_while_silent(cpus, evidence, holder)
  local long = cpus:where("number(dur) > $slack", { slack = SLACK })
  if #long == 0 then
    return long:select("cpu", "is_proved = false")
  end
  local silences = long:select("target_cpu = cpu", "since = ts", "till = ts + dur")
  local bounds = silences
    :group({}, { "first = number(min(since))", "last = number(max(till))" })
    :record()
  local woken = evidence.wakeups
    :where("ts > $first and ts < $last", bounds)
    :join(silences, "target_cpu")
    :where("ts > since and ts < till")
    :group(
      { "tid", "event", "cpu = target_cpu" },
      { "times = count()", "earliest = number(max(till - ts))" }
    )
    :where("times > 1 or earliest > $longest", { longest = LONGEST_WAKE })
  if #woken > 0 then
    woken = woken:anti_join(evidence.switches:group("cpu", { tid = holder }), { "cpu", "tid" })
  end
  return woken:group("cpu", "is_proved = max(times) > 1")
end

-- stylua: ignore
local EDGES = {
  { kind = "late_cpu", what = "first", silence = { "ts = earliest", "dur = first - ts" }, holder = "first(prev_tid)" },
  { kind = "cut_cpu",  what = "last",  silence = { "ts = last", "dur = latest - ts" },    holder = "last(next_tid)" },
}

---The silences at the start and the end of a trace in which a CPU was in use.
---@param trace lutra.Trace
---@param seen lutra.Table # cpu, first, last
---@param stated lutra.Table # the gaps that the format knows of
---@param evidence lutra.CpuEvidence
---@return lutra.Table # cpu, ts, dur, cause
local function missing_ends(trace, seen, stated, evidence)
  local cpus = seen:over({}, { "earliest = whole(min(first))", "latest = whole(max(last))" })
  local found = stated:head(0)
  for _, edge in ipairs(EDGES) do
    local silences = cpus:with(edge.silence):select("cpu", "ts", "dur"):subtract(stated, "cpu")
    local used = used_while_silent(silences, evidence, edge.holder)
    local proved = used:where "is_proved"
    if #proved > 0 then
      local message =
        "CPUs whose %s events are missing: threads are woken onto them, and never run there"
      trace:report { kind = edge.kind, message = message:format(edge.what), count = #proved }
      -- A CPU onto which nothing is woken for long was idle.
      local doubtful = silences
        :where("number(dur) <= $slack", { slack = SLACK })
        :concat(silences:semi_join(used, "cpu"))
      found = found:concat(doubtful:select("cpu", "ts", "dur", "cause = 'missing'"))
    end
  end
  return found
end

---@param trace lutra.Trace
---@param stated lutra.Table # the format's `coverage`
---@param evidence lutra.CpuEvidence
---@return lutra.Table # the rows of `coverage` for CPUs
function gaps.of_cpus(trace, stated, evidence)
  local cpus, known = cpus_of(stated, evidence.switches), stated:where "cpu and not recorded"
  local seen = cpus:where "first"
  known = known:select("cpu", "ts", "dur", "cause"):drop "raw"
  if #seen == 0 then
    return known:with "recorded = false"
  end
  local whole = trace:between()
  local function throughout(rows)
    return rows:select("cpu"):cross_join(whole)
  end
  if #evidence.switches > 0 then
    local missing = missing_cpus(cpus, evidence):anti_join(known, "cpu")
    if #missing > 0 then
      local message = "the capture lacks %s, so what threads did there is unknown"
      trace:report { kind = "missing_cpus", message = message:format(coverage.named(missing)) }
    end
    known = known:concat(
      throughout(missing):with "cause = 'missing'",
      missing_ends(trace, seen, known, evidence),
      evidence.holes:with "cause = 'no switches'"
    )
  end
  local apart = coverage.disjoint(known, "cpu")
  local silent =
    throughout(cpus:where "not first"):anti_join(apart, "cpu"):with "cause = 'no events'"
  return throughout(seen)
    :subtract(apart, "cpu")
    :concat(silent)
    :with("recorded = true")
    :concat(apart:with "recorded = false")
    :sort("cpu", "ts")
end

return gaps
