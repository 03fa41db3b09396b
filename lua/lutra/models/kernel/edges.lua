-- The edges of threads' lives, at which their states change: switches in, switches out and wake-ups.
local edges = {}

-- The values of the column `edge`. There are more edges than any other rows, and a small number takes one byte.
edges.KINDS = {
  SLEEP = 1, -- switched out, to wait for something
  PREEMPT = 2, -- switched out, but still runnable
  IN = 3, -- switched in
  WAKING = 4, -- `sched_waking`: a wake-up begins
  WAKEUP = 5, -- `sched_wakeup`: it is done, and the thread is in a CPU's queue
}
local KINDS = edges.KINDS

local IS_SWITCH = "edge <= $IN"
local IS_WAKEUP = "edge > $IN"

-- A thread may be preempted just as it is going to sleep, and is then woken while it waits for a CPU. Such a wake-up
-- comes within this many nanoseconds of the switch.
edges.WAKEUP_RACE = 1000000

---@param switches lutra.Table
---@param wakeups lutra.Table
---@return lutra.Table # in order of time: ts, tid, edge, losses, and the `state` that follows. A switch in has `cpu`
---and `dur`. The others have `queue`, the CPU that the thread would wait for. A wake-up has `waker` and `wake_event`
function edges.of(switches, wakeups)
  -- Switches of one instant keep their order: by their place in the capture, or else by their number.
  if switches:has "raw" then
    switches = switches:with "switch = nil"
  else
    switches = switches:with "switch = row()"
  end
  local outs = switches
    :select("ts", "tid = prev_tid", "state = prev_state", "queue = cpu", "losses", "switch")
    :where("tid > 0")
    :with("edge = if state in {'R', 'R+'} then $PREEMPT else $SLEEP end", KINDS)
  local ins = switches
    :select({ "ts", "tid = next_tid", "edge = $IN", "losses", "switch", "cpu", "dur" }, KINDS)
    :where("tid > 0")
    :with "state = 'Running'"
  local wakes = wakeups
    :select("ts", "tid", "losses", "waker", "wake_event = event", "queue = target_cpu", "untraced")
    :where("tid > 0")
    :with("edge = if ends(wake_event, 'sched_waking') then $WAKING else $WAKEUP end", KINDS)
    :with "state = 'R'"
  return outs:concat(ins, wakes):by_time "switch"
end

---A wake-up that finds its thread already waiting for a CPU shows that the thread has run somewhere unseen. It is
---either the second of its kind, or too long after a preemption to be a race with it.
---@param rows lutra.Table # all the edges of some threads, with the one `before` each
---@param may_lack_cpus boolean
---@return lutra.Table # with `is_repeat` for such a wake-up; also is_twice, last_switch and `since` the edge before
local function with_repeats(rows, may_lack_cpus)
  local params = { may_lack_cpus = may_lack_cpus, race = edges.WAKEUP_RACE }
  for name, kind in pairs(KINDS) do
    params[name] = kind
  end
  return rows:over("tid", {
    "is_wakeup = " .. IS_WAKEUP,
    "last_switch = last(if not is_wakeup then edge end)",
    "since = number(ts - prev(ts))",
    "is_twice = before == edge or (before > edge and since > 0)",
    "is_late = $may_lack_cpus and before == $PREEMPT and since > $race",
    "is_repeat = is_wakeup and last_switch ~= $IN and (is_twice or is_late)",
  }, params)
end

---Every switch starts a state. A wake-up starts one if it finds its thread asleep or not yet seen, or is a repeat.
---@param all lutra.Table # from `edges.of`
---@param may_lack_cpus boolean
---@return lutra.Table # the edges that start a state, with the one `before` each
---@return lutra.Table # the repeats among them
function edges.starts(all, may_lack_cpus)
  local rows = all:over("tid", "before = prev(edge)")
  local is_start = IS_SWITCH .. " or (before or $SLEEP) == $SLEEP"

  -- Few threads can have a repeat, so only those are searched.
  local suspects = rows
    :select("tid", "edge", "before")
    :where(IS_WAKEUP .. " and (before >= edge or before == $PREEMPT)", KINDS)
    :group("tid")
    :values "tid"
  if #suspects == 0 then
    return rows:where(is_start, KINDS), rows:head(0)
  end
  rows = rows:with("is_suspect = tid in $suspects", { suspects = suspects })
  local searched = with_repeats(rows:where "is_suspect", may_lack_cpus)
  local repeats = searched:where "is_repeat"
  if #repeats > 0 then
    rows = rows:beside(searched:select "is_repeat", "is_suspect")
    is_start = is_start .. " or is_repeat"
  end
  return rows:where(is_start, KINDS), repeats
end

return edges
