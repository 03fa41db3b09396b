-- Training steps. Until 2021 their points were in the training trace; since then they are in ts_track.
local clock = require "lutra.formats.ascend.clock"
local lutra = require "lutra"

local steps = {}

---@param tag integer
---@param last_tag integer # that of a step's end
---@return string?
local function training_point(tag, last_tag)
  if tag == 1 then
    return "forward"
  elseif tag == 2 then
    return "backward"
  elseif tag == last_tag then
    return "end"
  elseif tag > 2 and tag < last_tag then
    return "collective"
  end
end

---The end's tag was 255 until December 2020, and 65535 since. Tag 0, or one above the end's (the
---job's id), opens a step. The tags between alternate on each stream, as a collective's start and end.
---@param training lutra.Table
---@return lutra.Table
local function training_points(training)
  local ends =
    training:group("device", { last_tag = "if count(tag == 65535) > 0 then 65535 else 255 end" })
  return training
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

---@param points lutra.Table
---@param column string
---@return integer # how many of its values are possible tags
local function count_tags(points, column)
  return points
    :select({ x = column })
    :value "count(x <= 4 or (x >= 10000 and x < 30000) or x in {60000, 60001})"
end

---The newest chips write a point's tag where the others have its stream, and its stream where those have its task.
---Only the values tell.
---@param points lutra.Table
---@return lutra.Table
local function in_usual_order(points)
  if count_tags(points, "stream") == #points and 2 * count_tags(points, "tag") < #points then
    return points:with { "tag = stream", "stream = task" }
  end
  return points
end

---@param ts_track lutra.Table
---@param training lutra.Table # a device that has these records takes its steps from them
---@return lutra.Table
local function track_points(ts_track, training)
  return in_usual_order(ts_track:where "type == 10")
    :anti_join(training, "device")
    :over({ "device", "model" }, { nth = "count(step ~= prev(step) or tag == 0 or tag == 60000)" })
    :with({
      point = "if tag >= 10000 and tag < 20000 then 'collective' else $points[tag] end",
      opens = "tag % 2 == 0",
    }, { points = POINTS })
    :select("device", "model", "nth", "point", "opens", "stream", "syscnt")
end

local STEP = { "device", "model", "nth" }

---The `points` and the `steps`, in ticks. A step starts at the end of the one before, or else at its own forward
---start. One that lacks a point is left out, and the rest are numbered.
---@type fun(trace: lutra.Trace): { points: lutra.Table, steps: lutra.Table }
local in_ticks = lutra.cached(function(trace)
  local points = training_points(trace.training)
    :concat(track_points(trace.ts_track, trace.training))
    :where("point and syscnt <= $most_ticks", clock.LIMIT)
  local all = points
    :group(STEP, {
      "forward = first(point == 'forward' and syscnt)",
      "backward = last(point == 'backward' and syscnt)",
      "marked_start = first(point == 'start' and syscnt)",
      "stop = last(point == 'stop' and syscnt) or last(point == 'end' and syscnt)",
    })
    :over({ "device", "model" }, "previous_stop = if prev(nth) == nth - 1 then prev(stop) end")
    :with {
      "start = marked_start or previous_stop or forward",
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
end)

local PARTS =
  { total = "total", interval = "interval", forward_backward = "forward_backward", tail = "tail" }

---@param trace lutra.Trace
---@return lutra.Table
function steps.table(trace)
  local rows =
    clock.convert(trace, clock.convert(trace, in_ticks(trace).steps, PARTS), { ts = "start" })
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
  return clock.convert(trace, in_ticks(trace).steps:where("step > 1"):group("device", means), PARTS)
end

---`number` counts the collectives of one stream within a step.
---@param trace lutra.Trace
---@return lutra.Table
function steps.collectives(trace)
  local found = in_ticks(trace)
  local rows = found.points
    :where("point == 'collective'")
    :over({ "device", "model", "nth", "stream" }, {
      "ticks = if opens and next(opens) == false then next(syscnt) - syscnt end",
      "number = count(opens)",
    })
    :join(found.steps:select("device", "model", "nth", "step"), STEP)
    :where "step and ticks >= 0"
  return clock
    .convert(trace, rows, { ts = "syscnt", dur = "ticks" })
    :select("device", "step", "stream", "number", "ts", "dur", "ticks = ticks(ticks)")
end

return steps
