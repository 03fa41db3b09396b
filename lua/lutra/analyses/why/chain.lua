-- The chain of wake-ups: each sleep is replaced by what its waker was doing in that time, and so on.
local kernel = require "lutra.models.kernel.threads"
local lutra = require "lutra"
local slices = require "lutra.analyses.slices"
local with_causes = require "lutra.analyses.why.steps"

local chain = {}

---A thread whose first event is a wake-up has slept since the trace began, or since events were last lost.
---@param trace lutra.Trace
---@param states lutra.Table # with `number` and `before`
---@return lutra.Table # those sleeps, as states with no name
local function first_sleeps(trace, states)
  local lost = trace:optional("losses", "ts"):select("ts", "since = ts")
  return states
    :where("not before and waker")
    :asof(lost)
    :with("since = min(since or $first, ts)", { first = trace:span():get "first" })
    :select("tid", "woken_by = waker", "woken_at = number", "dur = ts - since", "ts = since")
    :with "is_sleep = true"
end

---@param trace lutra.Trace
---@param window { from: integer, to: integer }
---@return lutra.Table # the states in it by time, with `leads_to`, the waker to follow, and `woken_at`,
---which orders the wake-ups
local function steps_in(trace, window)
  local states = trace.states
    :ensure("cpu", "waker", "io_wait", "blocked_function")
    :by_time()
    :with("number = row()")
    :over("tid", { "before = prev(number)", "woken_by = next(waker)", "woken_at = next(number)" })
  local in_window = "dur > 0 and ts < $to and ts + dur > $from"
  local known = states
    :where(in_window, window)
    :map("state", "state:text", kernel.doing)
    :with("is_sleep = state == 'sleeping' or state == 'blocked'")
    :select(
      "ts",
      "dur",
      "tid",
      "state",
      "cpu",
      "io_wait",
      "blocked_function",
      "is_sleep",
      "woken_by",
      "woken_at",
      "state_id = number"
    )
  return first_sleeps(trace, states)
    :where(in_window, window)
    :concat(known)
    :sort("ts")
    :with("leads_to = if is_sleep and woken_by > 0 then woken_by end")
end

---@param rows lutra.Table # spans
---@param steps lutra.Table
---@param tid string # a column of the rows
---@return lutra.Table # `entry`: for each row, the number of that thread's last step that starts before the row ends
local function entries(rows, steps, tid)
  local ends = rows:select("ts = ts + dur - 1", "tid = " .. tid)
  return ends:asof(steps:select("ts", "tid", "entry = row()"), "tid"):select "entry"
end

---@param steps lutra.Table
---@return lutra.Table # for each: its `number`, `start` and `stop`; the number of the thread's `earlier` step; and
---for a sleep that leads on, its `waker`, `woken_at`, and the waker's step at the wake-up as `entry`
local function links_of(steps)
  return steps
    :with("number = row()")
    :over("tid", "earlier = prev(number)")
    :select("number", "start = ts", "stop = ts + dur", "earlier", "waker = leads_to", "woken_at")
    :beside(entries(steps, steps, "leads_to"))
end

---Walks back in time from `now`. A sleep is left for its waker, and the stack keeps where to go on afterwards.
---A waker's own sleep is followed only if it ended before the wake-up that it gave, so no walk is a circle.
---@param links lutra.Table
---@param root { tid: integer, since: integer, entry?: integer }
---@param now integer
---@param ranges lutra.Builder # gets ts, dur, depth, tid, and the step, if one is known
local function walk(links, root, now, ranges)
  local function step_at(number)
    if number then
      return links:record(number)
    end
  end
  local stack =
    { { tid = root.tid, since = root.since, step = step_at(root.entry), limit = math.maxinteger } }
  while #stack > 0 do
    local level = stack[#stack]
    local step = level.step
    if now <= level.since then
      table.remove(stack)
    elseif not step or step.stop < now then
      local gap_start = level.since
      if step then
        gap_start = math.max(step.stop, level.since)
      end
      ranges:add(gap_start, now - gap_start, #stack - 1, level.tid, nil)
      now = gap_start
    else
      local start = math.max(step.start, level.since)
      level.step = step_at(step.earlier)
      if start < now and step.waker and step.woken_at < level.limit then
        table.insert(
          stack,
          { tid = step.waker, since = start, step = step_at(step.entry), limit = step.woken_at }
        )
      elseif start < now then
        ranges:add(start, now - start, #stack - 1, level.tid, step.number)
        now = start
      end
    end
  end
end

---@param trace lutra.Trace
---@param spans lutra.Table # ts, dur, tid: times of threads, which do not overlap
---@return lutra.Table # the steps in no order, each with the `state_id` of its state
local function steps_of(trace, spans)
  local window = { from = spans:value "min(ts)" or 0, to = spans:value "max(ts + dur)" or 0 }
  local steps = steps_in(trace, window)
  local links, roots = links_of(steps), spans:beside(entries(spans, steps, "tid"))
  local ranges = lutra.builder { "ts:int", "dur:int", "depth:int", "tid:int", "step:int" }
  for _, ts, dur, tid, entry in roots:rows("ts", "dur", "tid", "entry") do
    walk(links, { tid = tid, since = ts, entry = entry }, ts + dur, ranges)
  end
  local units = { ts = steps:unit "ts" or "instant", dur = steps:unit "dur" or "duration" }
  local walked = ranges:finish():with { ts = units.ts .. "(ts)", dur = units.dur .. "(dur)" }
  local timed = walked:beside(
    steps:select("state", "cpu", "io_wait", "blocked_function", "state_id"):pick(walked, "step")
  )
  local names = slices.on_threads(trace.slices):select("ts", "dur", "tid", "slice = name")
  return slices.cut_by(timed, names)
end

---@param trace lutra.Trace
---@param steps lutra.Table
---@param ... string # more columns to keep
---@return lutra.Table
local function as_chain(trace, steps, ...)
  return kernel.with_names(trace, steps:sort "ts"):select(
    "ts",
    "dur",
    "depth",
    "tid",
    "thread = name",
    "state = state or 'not traced'",
    "slice",
    "cpu",
    "io_wait",
    "blocked_function",
    ...
  )
end

---@param trace lutra.Trace
---@param spans lutra.Table # ts, dur, tid: times of threads, which do not overlap
---@return lutra.Table # ts, dur, depth, tid, thread, state, slice, cpu, io_wait, blocked_function;
---it tiles them, in order of time
function chain.of(trace, spans)
  return as_chain(trace, steps_of(trace, spans))
end

---@param trace lutra.Trace
---@param spans lutra.Table
---@return lutra.Table # as `of` gives, cut at interrupt handlers, with cause, handler, other_tid, prio and other_prio
function chain.with_causes(trace, spans)
  local steps = with_causes(trace, steps_of(trace, spans))
  return as_chain(trace, steps, "cause", "handler", "other_tid", "prio", "other_prio")
end

return chain
