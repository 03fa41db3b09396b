-- An app's frames: how long they take, how many are late, and why. formats/common/frames says which slices they are.
local coverage = require "lutra.analyses.coverage"
local kernel = require "lutra.models.kernel.threads"
local lutra = require "lutra"
local slices = require "lutra.analyses.slices"

local frames = {}

---@class lutra.FrameOptions: lutra.Options
---@field budget? integer|string # a longer frame is late

local NAMES = lutra.editable("formats/common/frames", { list = "pattern" })

---A longer frame is late on a screen of 60 Hz.
frames.BUDGET = "16.67ms"

---@param options lutra.FrameOptions
---@return integer # in nanoseconds
function frames.budget_of(options)
  local budget = options.budget or frames.BUDGET
  if type(budget) ~= "string" then
    return budget
  end
  local problem = "the option budget must be a time with its unit, such as 8.3ms, not '%s'"
  return lutra.duration(budget) or lutra.fail(problem:format(budget), 2)
end

---@param name string
---@return integer? # of the first pattern that fits
function frames.kind_of(name)
  for index, pattern in ipairs(NAMES) do
    if tostring(name):find(pattern) then
      return index
    end
  end
end

---@param trace lutra.Trace
---@return lutra.Table # the slices that are frames, and lie in no other
function frames.of(trace)
  local rows = trace.slices
    :ensure("tid", "process_name")
    :map("name", "kind:int", frames.kind_of)
    :where("kind")
    :over("process", "first_kind = whole(min(kind))")
    :where "kind == first_kind"
  local nested = rows:select("ts", "dur", "process", "track"):nest { "process", "track" }
  return rows:beside(nested:select "is_inner = depth > 0"):where "not is_inner"
end

---Android's own verdict on a frame also counts its render thread and the display, so a short slice may be a late frame.
---@param trace lutra.Trace
---@return boolean # whether the trace has that verdict, which lutra does not read
function frames.has_unread_timeline(trace)
  return trace:has_problem "unread_frame_timeline"
end

frames.UNREAD_TIMELINE =
  "The trace has a frame timeline, which lutra does not read, so shorter frames may have been late too."

local RECORD = "record Android's categories gfx and view, or OpenHarmony's tags graphic and ace; "
  .. "to name your own program's frames: lutra new override formats/common/frames"

local ONLY_TIMELINE = "its frames are in a frame timeline, which lutra does not read; "
  .. "to have them as slices too, record Android's categories gfx and view"

---@param trace lutra.Trace
---@param options lutra.Selection
---@return string? # a note on the frames that never end
local function note_on_unfinished(trace, options)
  local open =
    trace:owned_by(slices.unfinished(trace), options):map("name", "kind:int", frames.kind_of)
  local longest = open:where("kind"):sort "-dur"
  if #longest > 0 then
    local note =
      "Frames that never end are left out. The longest has run for %s when the trace ends: tid %d, from %s."
    local frame = longest:record()
    return note:format(
      lutra.show(frame.dur, "duration"),
      frame.tid,
      lutra.show(frame.ts, "instant")
    )
  end
end

---The frames that start in the window, whole.
---@param trace lutra.Trace
---@param options? lutra.FrameOptions
---@return lutra.Table # slices, with `late`, which is null where only a frame timeline could tell
function frames.judged(trace, options)
  options = options or {}
  local all = frames.of(trace)
  local has_timeline = frames.has_unread_timeline(trace)
  if has_timeline then
    trace:need(all, "slices of frames", ONLY_TIMELINE)
  end
  trace:need(all, "frames", RECORD)
  if all:unit "dur" == "ticks" then
    lutra.fail(trace.name .. " counts ticks of unknown length, so no frame can be called late")
  end
  local values = {
    budget = frames.budget_of(options),
    is_unsure = has_timeline and not options.budget,
  }
  local rows = trace:starting_in(trace:owned_by(all, options), options):with(
    "late = if dur > $budget then true elseif not $is_unsure then false end",
    values
  )
  if values.is_unsure then
    rows = rows:with_note(frames.UNREAD_TIMELINE)
  end
  return rows
    :with_note(note_on_unfinished(trace, options))
    :with_note(coverage.note_on_slices(trace))
end

---@param judged lutra.Table
---@return lutra.Table # process, process_name, frames, late, late_share, p50, p90, p99, max
function frames.by_process(judged)
  return judged
    :rename({ is_late = "late" })
    :group({ "process", "process_name" }, {
      "frames = count()",
      -- Unknown if none is late for sure, and some may be.
      "late = if count(is_late) > 0 or count(is_late == nil) == 0 then count(is_late) end",
      "late_share = percent(100 * late / frames)",
      "p50 = p50(dur)",
      "p90 = p90(dur)",
      "p99 = p99(dur)",
      "max = max(dur)",
    })
    :sort("-late", "-frames")
    :with_note(judged:notes())
end

---@param trace lutra.Trace
---@param judged lutra.Table
---@return lutra.Table # `slowest_part`: for each, the name of the slices inside it that have the most self time
local function slowest_parts(trace, judged)
  -- A null key would match nothing, so "" stands for no process. An id may be a number or text.
  local process = "process = tostring(process) or ''"
  local own = judged:select("ts", "dur", process, "track", "frame = row()", "frame_depth = depth")
  local parts = trace.slices:select("ts", "dur", process, "track", "name", "self", "depth")
  local slowest = own
    :intersect(parts, { "process", "track" })
    :where("depth > frame_depth")
    :group({ "frame", "name" }, "total = sum(self)")
    :sort("-total")
    :group("frame", "slowest_part = first(name)")
  return own:join(slowest, "frame"):select "slowest_part"
end

---@param trace lutra.Trace
---@param judged lutra.Table
---@return lutra.Table # each frame, with where its time went, as far as the trace tells
function frames.explained(trace, judged)
  local rows = judged:select("ts", "dur", "late", "process", "process_name", "tid", "name")
  local caveat
  if trace:has "states" and trace.states:value "count(dur)" > 0 then
    rows = rows:beside(slices.with_states(trace, judged):select(slices.TIMES))
    caveat = kernel.caveat(trace)
  end
  return rows:beside(slowest_parts(trace, judged)):with_note(judged:notes()):with_note(caveat)
end

return frames
