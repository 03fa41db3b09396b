-- While some CPU is not recorded, a thread may run there unseen, and so what looks like one wait or sleep may be
-- several. Such a state keeps its length only if the events of the recorded CPUs confirm it.
local unseen = {}

---@class lutra.StateEvidence
---@field switches lutra.Table # with the `dur` of the time on a CPU that each starts
---@field wakeups lutra.Table
---@field gaps lutra.Table # ts, dur, cpu

-- The kernel seldom moves a waiting thread to another CPU sooner than this.
local LONG = 1000000

-- Of waits that are shorter than this, only a few in a thousand hide a run elsewhere and a second wake-up.
local TOO_SHORT = 50000

---@param spans lutra.Table # ts, dur, tid
---@param wakeups lutra.Table
---@return lutra.Table # with the `event` and `target_cpu` of the thread's last wake-up in each, and its time as `woken`
local function with_last_wakeup(spans, wakeups)
  local ends = spans:select("start = ts", "ts = ts + dur", "tid")
  local found = ends:asof(wakeups:select("ts", "tid", "woken = ts", "event", "target_cpu"), "tid")
  return spans:beside(found:select {
    "woken = if woken >= start then woken end",
    "event = if woken then event end",
    "target_cpu = if woken then target_cpu end",
  })
end

---@param spans lutra.Table # ts, dur, cpu, number
---@param gaps lutra.Table
---@return lutra.Table # those whose own CPU was recorded all the time
local function on_recorded_cpus(spans, gaps)
  local unrecorded =
    spans:select("ts", "dur", "cpu", "number"):intersect(gaps:select("ts", "dur", "cpu"), "cpu")
  return spans:anti_join(unrecorded, "number")
end

---`sched_waking` names the CPU on which the thread last ran, and so shows that it has not run since.
---@param sleeps lutra.Table
---@param gaps lutra.Table
---@return lutra.Table
local function proved_sleeps(sleeps, gaps)
  local woken_in_place =
    "woken == ts + dur and ends(next_event, 'sched_waking') and target_cpu == queue"
  return on_recorded_cpus(sleeps:where(woken_in_place):with "cpu = queue", gaps)
end

-- A thread that is seen on one CPU this often, and never on another, is taken to be bound to it.
local BOUND = { runs = 50 }

---@param evidence lutra.StateEvidence
---@return lutra.Table # `tid`
local function bound_threads(evidence)
  return evidence.switches
    :select("tid = next_tid", "cpu", "runs = true")
    :concat(evidence.wakeups:select("tid", "cpu = target_cpu"))
    :group("tid", "is_bound = min(cpu) == max(cpu) and count(runs) >= $runs", BOUND)
    :where "is_bound"
end

---A thread has waited all the time if it starts on the CPU in whose queue it was put, and that CPU was busy meanwhile.
---But in a long wait, another CPU may also have taken the thread and given it back.
---@param waits lutra.Table
---@param evidence lutra.StateEvidence
---@param has_both boolean # the trace has both kinds of wake-up, so `sched_waking` alone means that one is missing
---@return lutra.Table
local function proved_waits(waits, evidence, has_both)
  local values = { short = TOO_SHORT, long = LONG, has_both = has_both }
  if waits:unit "dur" == "ticks" then -- of unknown length, so none is known to be short
    values.short, values.long = 0, 0
  end
  local plain = waits:where "wake_event or not woken" -- a preempted thread that is woken has slept
  local in_place = plain
    :where("number(dur) >= $short", values)
    :with("cpu = if woken then target_cpu or next_cpu else queue end")
    :where("cpu == next_cpu and not ($has_both and ends(event, 'sched_waking'))", values)
    :select("ts", "dur", "tid", "cpu", "number", "start = ts")
  local busy = evidence.switches:where("next_tid ~= 0 and dur"):select("ts", "dur", "cpu")
  local idle = in_place:subtract(busy, "cpu"):where("ts > start or number(dur) > $long", values)
  local may_have_moved = in_place:where("number(dur) > $long", values)
  if #may_have_moved > 0 then
    may_have_moved = may_have_moved:anti_join(bound_threads(evidence), "tid")
  end
  return on_recorded_cpus(in_place, evidence.gaps)
    :anti_join(idle:concat(may_have_moved), "number")
    :concat(plain:where("number(dur) < $short", values))
end

---Takes the length from each wait or sleep that overlaps a gap, unless it is proved to be one state.
---@param states lutra.Table # in order of time; `queue` is the CPU that a thread has left, or is woken onto
---@param evidence lutra.StateEvidence
---@return lutra.Table # in which `dur` is null where it cannot be known
function unseen.across_gaps(states, evidence)
  local rows = states:over(
    "tid",
    { "number = row()", "next_cpu = next(cpu)", "next_event = next(wake_event)" }
  )
  local off_cpu = rows:where "state ~= 'Running' and dur"
  local in_gaps = off_cpu:select("ts", "dur", "number"):intersect(evidence.gaps:union())
  if #in_gaps == 0 then
    return states
  end
  local exposed = off_cpu:semi_join(in_gaps, "number")
  local wakeups = evidence.wakeups:with "is_waking = ends(event, 'sched_waking')"
  local is_wait = "state in {'R', 'R+'}"
  local waits = with_last_wakeup(exposed:where(is_wait), wakeups)
  local sleeps =
    with_last_wakeup(exposed:where(("not (%s)"):format(is_wait)), wakeups:where "is_waking")
  local has_both = wakeups:value "count(is_waking) > 0 and count(ends(event, 'sched_wakeup')) > 0"
  local proved =
    proved_sleeps(sleeps, evidence.gaps):concat(proved_waits(waits, evidence, has_both))
  local doubted = exposed:anti_join(proved, "number"):select("number", "is_doubted = true")
  local marked = rows:select("number", "dur"):join(doubted, "number")
  return states:beside(marked:select "dur = if not is_doubted then dur end")
end

---A hole that begins and ends with the same thread on its CPU leaves no mark there. But no CPU stays idle for long
---while a thread waits in its queue.
---@param waits lutra.Table # ts, dur, queue
---@param switches lutra.Table
---@return lutra.Table # ts, dur: the idle times that those disprove
local function false_idles(waits, switches)
  if #waits == 0 then
    return waits
  end
  local long = { long = LONG }
  local idle = switches
    :select("ts", "dur", "cpu", "next_tid")
    :where("next_tid == 0 and number(dur) > $long", long)
  return waits
    :select("ts", "dur", "cpu = queue")
    :intersect(idle:with { "since = ts", "length = dur" }, "cpu")
    :where("number(dur) > $long", long)
    :select("ts = since", "dur = length")
end

---@param instants lutra.Table # ts
---@param holes lutra.Table
---@return lutra.Table # for each, the `hole_end` of the last hole that has started by then
local function last_hole(instants, holes)
  return instants:asof(holes:union():select("ts", "hole_end = ts + dur")):select "hole_end"
end

---Where a recorder drops switches without saying so, a long wait or sleep may be several. So may a long run, if it
---is not known which CPU lacks them.
---@param states lutra.Table
---@param switches lutra.Table # with the `dur` of the sched slice that each starts
---@param known_holes lutra.Table # ts, dur: between two switches of a CPU that do not follow each other
---@param anywhere lutra.Table # ts, dur: when switches are missing from some CPU
---@return lutra.Table # in which `dur` is null for those
function unseen.across_holes(states, switches, known_holes, anywhere)
  local rows = states
    :select({ "ts", "dur", "queue", "state", "is_long = number(dur) > $long" }, { long = LONG })
    :drop "raw"
  local long = rows:where "is_long"
  local holes = known_holes:concat(false_idles(long:where "state in {'R', 'R+'}", switches))
  if #holes + #anywhere == 0 then
    return states
  end
  local ends = long:select "ts = ts + dur - 1"
  local doubts = long
    :beside(last_hole(ends, holes))
    :beside(last_hole(ends, anywhere):select "other_end = hole_end")
    :select "is_doubted = (hole_end > ts and state ~= 'Running') or other_end > ts"
  return states:beside(rows:beside(doubts, "is_long"):select "dur = if not is_doubted then dur end")
end

return unseen
