-- The lanes of a moment that belong to its own threads or track: states, slices and the chain of wakers.
local app_frames = require "lutra.analyses.frames"
local causes = require "lutra.analyses.why.causes"
local chain = require "lutra.analyses.why.chain"
local needs = require "lutra.layouts.needs"
local slices = require "lutra.analyses.slices"
local threads = require "lutra.models.kernel.threads"

local lanes = {}

---Spans with `ts`, `dur`, `kind` and `label`, and with the `lane` that they are drawn in and its `title`.
---@alias lutra.LaneSpans lutra.Table

local MOST_LEVELS, MOST_WAKERS, MOST_FRAMES = 6, 4, 3

-- A narrow box shows only the first letters, so no two of these start alike.
local DOINGS = { runnable = "waiting", sleeping = "asleep" }

---@param trace lutra.Trace
---@param window lutra.Window
---@param tid integer
---@return lutra.LaneSpans # what the thread did, and why
function lanes.of_states(trace, window, tid)
  local span = trace:between(window.from, window.to):with("tid = $tid", { tid = tid })
  local ranges = causes.of(trace, span):ensure "waiting_for"
  return ranges:select({
    "ts",
    "dur",
    "kind = state",
    "lane = 0",
    "title = $title",
    "doing = $doings[state] or state",
    "detail = if state ~= 'running' or handler then waiting_for or cause end",
    "joint = if state == 'runnable' then ' ' else ', ' end",
    "label = if detail then doing .. joint .. detail else doing end",
  }, { doings = DOINGS, title = threads.labels(trace, span):get "label" })
end

---@param trace lutra.Trace
---@param window lutra.Window
---@param tid integer
---@return lutra.LaneSpans # the threads that ended its sleeps, and those that ended theirs
function lanes.of_wakers(trace, window, tid)
  local span = trace:between(window.from, window.to):with("tid = $tid", { tid = tid })
  local steps = chain.of(trace, span):where "depth > 0"
  local wakers = steps
    :rank("tid", "dur", { "nearest = min(depth)" })
    :head(MOST_WAKERS)
    :sort("nearest")
    :select("tid", "lane = row()")
  steps = steps:semi_join(wakers, "tid"):join(wakers, "tid")
  return steps:beside(threads.labels(trace, steps)):select({
    "ts",
    "dur",
    "lane",
    "kind = state",
    "title = '↳ ' .. label",
    "doing = $doings[state] or state",
    "place = blocked_function or tostring(slice)",
    "label = if place then doing .. ' in ' .. place else doing end",
  }, { doings = DOINGS })
end

---@param rows lutra.Table # slices
---@param column string
---@param value? string|integer
---@return lutra.Table # those with that value; all, if there is none or they lack the column
local function with_value(rows, column, value)
  if value == nil or not rows:has(column) then
    return rows
  end
  return rows:where(("tostring(%s) == $value"):format(column), { value = tostring(value) })
end

---@param rows lutra.Table # slices
---@param owner { tid?: integer, track?: string|integer, process?: string|integer, rank?: integer, async?: boolean }
---@return lutra.Table # those of its thread or track, or else of the track that has the most
local function owned_by(rows, owner)
  rows = with_value(rows, "rank", owner.rank)
  if owner.tid and not owner.async and not owner.track then
    return slices.on_threads(rows:ensure("tid"):where("tid == $tid", { tid = owner.tid }))
  end
  rows = with_value(with_value(rows, "track", owner.track), "process", owner.process)
  local busiest = rows:group({ "process", "track" }, "count = count()"):sort "-count"
  if #busiest <= 1 then
    return rows
  end
  return with_value(
    with_value(rows, "track", busiest:get "track"),
    "process",
    busiest:get "process"
  )
end

---Of the slices that last for all of the window, only the innermost is drawn, unless the owner has a `depth`.
---@param trace lutra.Trace
---@param window lutra.Window
---@param owner lutra.Moment
---@return lutra.LaneSpans # a lane for each level
function lanes.of_slices(trace, window, owner)
  local near = owned_by(trace:without_repeats(trace:overlapping(trace.slices, window)), owner)
  local rows = trace:narrow(near, window):ensure("short_name", "thread"):with "depth = depth or 0"
  local length = { length = window.to - window.from }
  local around = rows:value("max(if dur == $length then depth end)", length)
  local levels = { first = owner.depth or around or 0, count = MOST_LEVELS }
  return rows:where("depth >= $first and depth < $first + $count", levels):select {
    "ts",
    "dur",
    "kind = 'slice'",
    "lane = depth",
    "title = tostring(thread) or tostring(track) or 'slices'",
    "label = tostring(short_name) or tostring(name)",
  }
end

---@param trace lutra.Trace
---@param window lutra.Window
---@param moment lutra.Moment # of a device
---@return string|integer|nil # the host's thread to draw. One that is in slices for most of the time comes first,
---and of those the moment's own, or else the one with the most slices
function lanes.host_track(trace, window, moment)
  local work = trace
    :narrow(trace:optional("host_work", "ts", "dur", "track", "rank"), window)
    :where("track and (not rank or rank == $rank or $rank < 0)", { rank = moment.rank or -1 })
  if #work == 0 then
    return nil
  end
  local values = { length = window.to - window.from, own = tostring(moment.track) }
  return work
    :group("track", "count = count()")
    :join(work:union("track"):group("track", "covered = sum(dur)"), "track")
    :with(
      { "is_idle = 2 * (covered or 0) < $length", "is_other = tostring(track) ~= $own" },
      values
    )
    :sort("is_idle", "is_other", "-count")
    :get "track"
end

---@param trace lutra.Trace
---@param window lutra.Window
---@param process string|integer
---@return lutra.LaneSpans # the frames of that process, of which several may be under way
function lanes.of_frames(trace, window, process)
  local frames = with_value(trace:overlapping(app_frames.of(trace), window), "process", process)
  local rows = app_frames.with_lateness(trace, frames):ensure("token"):select {
    "ts",
    "dur",
    "depth = 0",
    "title = 'frames'",
    "kind = if late then 'late frame' else 'frame' end",
    "label = if token then kind .. ' ' .. token else kind end",
  }
  return trace:narrow(rows:lanes("title"):where("lane <= $most", { most = MOST_FRAMES }), window)
end

---@param phases lutra.Table
---@return lutra.LaneSpans
function lanes.of_phases(phases)
  return phases:select(
    "ts",
    "dur",
    "kind = 'phase'",
    "lane = 0",
    "title = 'phases'",
    "label = phase"
  )
end

---@param trace lutra.Trace
---@param tid? integer
---@return boolean # whether the scheduler's events tell of that thread
function lanes.has_states(trace, tid)
  return tid ~= nil
    and needs.has_rows(trace, "states")
    and trace.states:value("count(tid == $tid) > 0", { tid = tid })
end

return lanes
