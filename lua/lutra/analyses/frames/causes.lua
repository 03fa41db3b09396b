-- Where a frame's time goes, on its UI thread and its render thread, and why it is late.
local kernel = require "lutra.models.kernel.threads"
local names = require "lutra.analyses.frames.names"
local overlaps = require "lutra.models.common.overlaps"
local slices = require "lutra.analyses.slices"

local causes = {}

-- stylua: ignore
local PARTS = {
  ui     = { "part = 'UI thread'", "since = ui_ts", "length = ui_dur", "track = tostring(track)" },
  render = { "part = 'render thread'", "since = render_ts", "length = render_dur", "tid = render_tid",
             "track = tostring(tid)" },
}

---@param frames lutra.Table
---@param part string[] # one of PARTS
---@return lutra.Table # that part of each frame, cut to the frame
local function spans_of(frames, part)
  return frames
    :with(part)
    :with({ "from = max(since, ts)", "to = min(since + length, ts + dur)" })
    :where("to > from")
    :select(
      "ts = from",
      "dur = to - from",
      "frame",
      "part",
      "since",
      "frame_name = name",
      "tid",
      "process",
      "track"
    )
end

---A frame is with its UI thread until the render thread starts to draw, and again if it outlasts the drawing.
---@param frames lutra.Table
---@return lutra.Table # ts, dur, the row of the `frame`, its `part`, and that one's tid, process and track
function causes.spans(frames)
  local rows = frames:with("frame = row()"):drop "raw"
  local render = spans_of(rows, PARTS.render)
  return spans_of(rows, PARTS.ui):subtract(render, "frame"):concat(render)
end

---@param trace lutra.Trace
---@param spans lutra.Table # from `causes.spans`
---@return lutra.Table # frame, part, slowest_part: the name with the most self time among the slices inside each part;
---the slowest first
function causes.slowest_parts(trace, spans)
  -- A null key would match nothing, so "" stands for no process. An id may be a number or text.
  local place = { "process = tostring(process) or ''", "track = tostring(track)" }
  local own =
    spans:select { "ts", "dur", "frame", "part", "since", "frame_name", table.unpack(place) }
  local near = overlaps.touching(trace.slices:drop "raw", own)
  local parts =
    near:select({ "ts", "dur", "name", "start = ts", table.unpack(place) }):semi_join(own, "track")
  return overlaps
    .innermost(parts:over({ "process", "track" }, "lane = first(row())"), "lane")
    :intersect(own, { "process", "track" })
    :where(
      "start >= since and name ~= frame_name and not match(tostring(name), $draw)",
      names.ANDROID
    )
    :group({ "frame", "part", "name" }, "total = sum(dur)")
    :sort("-total")
    :group({ "frame", "part" }, "slowest_part = first(name)")
end

local DOING = {
  running = "ran",
  runnable = "waited for a CPU",
  sleeping = "was asleep",
  blocked = "was blocked",
}

---@param trace lutra.Trace
---@param spans lutra.Table
---@return lutra.Table # frame, part, time, cause: each part's time, by its thread's states where those are known
local function times_on_threads(trace, spans)
  local unknown = "cause = 'the ' .. part .. ' took too long'"
  if not slices.have_states(trace) then
    return spans:select("frame", "part", "time = dur", unknown)
  end
  local timed = slices.with_states(trace, spans)
  local times = timed:select("frame", "part", "time = not_traced", unknown)
  for _, doing in ipairs(kernel.DOINGS) do
    local words = { doing = DOING[doing] }
    if doing == "sleeping" and kernel.caveat(trace) then
      words.doing = "was asleep or waited for a CPU"
    end
    times = times:concat(
      timed:select(
        { "frame", "part", "time = " .. doing, "cause = 'the ' .. part .. ' ' .. $doing" },
        words
      )
    )
  end
  return times
end

---Unless the platform blames the system, the cause is the largest part of the frame's time from its vsync on.
---@param trace lutra.Trace
---@param frames lutra.Table
---@return lutra.Table # for each frame, its `cause` if it is late, and the `slowest_part` on the thread to blame
function causes.of(trace, frames)
  local rows = frames:with("frame = row()"):drop "raw"
  local spans = causes.spans(frames):semi_join(rows:where "late", "frame")
  local rest = rows:where("ui_ts"):select("ts", "dur", "frame"):subtract(spans, "frame")
  local largest = times_on_threads(trace, spans)
    :concat(
      rest:select(
        "frame",
        "time = dur",
        "cause = 'its buffer was not ready when the threads were done, as when the GPU is slow'"
      ),
      rows:where("ui_ts"):select("frame", "time = delay", "cause = 'it started late'")
    )
    :group({ "frame", "part", "cause" }, "total = sum(time)")
    :sort("-total")
    :distinct("frame")
    :join(causes.slowest_parts(trace, spans), { "frame", "part" })
  return rows
    :select("frame", "late", "is_systems = verdict ~= 'app' and reason ~= nil", "reason")
    :join(largest, "frame")
    :select {
      "cause = cause or 'the app was late, and no slices say why'",
      "cause = if not late then nil elseif is_systems then reason else cause end",
      "slowest_part = if not is_systems then slowest_part end",
    }
end

return causes
