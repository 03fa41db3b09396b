-- Training steps. Until 2021 their points were in the training trace; since then they are in ts_track.
local clock = require "lutra.formats.ascend.clock"

local steps = {}

---@param tag integer
---@param last_tag integer # that of a step's end
---@return string?
local function training_point(tag, last_tag)
  if tag == last_tag then
    return "end"
  elseif tag > 2 and tag < last_tag then
    return "collective"
  end
  return ({ "forward", "backward" })[tag]
end

---The end's tag was 255 until December 2020, and 65535 since. Tag 0, or one above the end's (the
---job's id), opens a step. The tags between alternate on each stream, as a collective's start and end.
---@param trace lutra.Trace
---@return lutra.Table
local function training_points(trace)
  local ends = trace.training:group("device", { last_tag = "max(tag == 65535 and 65535 or 255)" })
  return trace.training
    :join(ends, "device")
    :over("device", { nth = "count(tag == 0 or tag > last_tag or prev(tag) == last_tag)" })
    :map({ "tag", "last_tag" }, "point:text", training_point)
    :over({ "device", "nth", "stream" }, { opens = "count(point == 'collective') % 2 == 1" })
    :select("device", "model = 0", "nth", "point", "opens", "stream", "syscnt")
end

-- The tags of ts_track's step points. 0 and 1 start and end the model. 60000 and 60001 are a step's start
-- and end as newer toolkits mark them, with no points between.
local POINTS =
  { [2] = "forward", [3] = "backward", [4] = "end", [60000] = "start", [60001] = "stop" }

local IS_TAG = "count(%s <= 4 or %s >= 10000 and %s < 30000 or %s in {60000, 60001})"

---The newest chips write a point's tag where the others have its stream, and its stream where those have its task.
---Only the values tell.
---@param points lutra.Table
---@return lutra.Table
local function in_usual_order(points)
  local as_usual, as_newest =
    points:value((IS_TAG:gsub("%%s", "tag"))), points:value((IS_TAG:gsub("%%s", "stream")))
  if as_newest == #points and 2 * as_usual < #points then
    return points:with { "tag = stream", "stream = task" }
  end
  return points
end

---@param trace lutra.Trace
---@return lutra.Table
local function track_points(trace)
  local covered = trace.training:group("device", { covered = "count()" })
  return in_usual_order(trace.ts_track:where "type == 10")
    :join(covered, "device")
    :where("not covered")
    :over({ "device", "model" }, { nth = "count(step ~= prev(step) or tag == 0 or tag == 60000)" })
    :with({
      point = "$points[tag] or tag >= 10000 and tag < 20000 and 'collective'",
      opens = "tag % 2 == 0",
    }, { points = POINTS })
    :select("device", "model", "nth", "point", "opens", "stream", "syscnt")
end

local STEP = { "device", "model", "nth" }

---A step starts at the end of the one before, or else at its own forward start. One that lacks a point
---is left out, and the rest are numbered.
---@param trace lutra.Trace
---@return { points: lutra.Table, steps: lutra.Table } # in ticks
function steps.read(trace)
  local points = training_points(trace)
    :concat(track_points(trace))
    :where("point and syscnt <= $most_ticks", clock.LIMIT)
  local all = points
    :group(STEP, {
      "forward = first(point == 'forward' and syscnt)",
      "backward = last(point == 'backward' and syscnt)",
      "marked_start = first(point == 'start' and syscnt)",
      "stop = last(point == 'stop' and syscnt) or last(point == 'end' and syscnt)",
    })
    :over({ "device", "model" }, { start = "prev(nth) == nth - 1 and prev(stop) or forward" })
    :with {
      "start = marked_start or start",
      "in_order = start <= forward and forward <= backward and backward <= stop",
      "whole = in_order or marked_start <= stop",
    }
  trace:report {
    kind = "incomplete_steps",
    severity = "info",
    message = "steps left out because they lack a point, or their points are out of order",
    count = all:value "count(not whole)",
  }
  local whole = all:where("whole"):over("device", { step = "count()" }):with {
    "total = stop - start",
    "interval = forward - start",
    "forward_backward = backward - forward",
    "tail = stop - backward",
  }
  return { points = points, steps = whole }
end

local PARTS =
  { total = "total", interval = "interval", forward_backward = "forward_backward", tail = "tail" }

---@param trace lutra.Trace
---@return lutra.Table
function steps.table(trace)
  local rows =
    clock.convert(trace, clock.convert(trace, trace._steps.steps, PARTS), { ts = "start" })
  return rows:select("device", "step", "total", "interval", "forward_backward", "tail", "ts")
end

---The first step includes warming up, so it is left out. Means are whole ticks, as MindInsight's are.
---@param trace lutra.Trace
---@return lutra.Table
function steps.means(trace)
  local means = { "steps = count()" }
  for index, part in ipairs { "total", "interval", "forward_backward", "tail" } do
    means[index + 1] = ("%s = number(mean(ticks(%s)))"):format(part, part)
  end
  return clock.convert(trace, trace._steps.steps:where("step > 1"):group("device", means), PARTS)
end

---`number` counts the collectives of one stream within a step.
---@param trace lutra.Trace
---@return lutra.Table
function steps.collectives(trace)
  local rows = trace._steps.points
    :where("point == 'collective'")
    :over({ "device", "model", "nth", "stream" }, {
      "ticks = opens and next(opens) == false and next(syscnt) - syscnt",
      "number = count(opens)",
    })
    :join(trace._steps.steps:select("device", "model", "nth", "step"), STEP)
    :where "step and ticks >= 0"
  return clock
    .convert(trace, rows, { ts = "syscnt", dur = "ticks" })
    :select("device", "step", "stream", "number", "ts", "dur", "ticks = ticks(ticks)")
end

return steps
