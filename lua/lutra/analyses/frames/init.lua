-- An app's frames: how long they take, how many are late, and why.
local android = require "lutra.analyses.frames.android"
local causes = require "lutra.analyses.frames.causes"
local coverage = require "lutra.analyses.coverage"
local found = require "lutra.analyses.frames.found"
local kernel = require "lutra.models.kernel.threads"
local lutra = require "lutra"
local names = require "lutra.analyses.frames.names"
local slices = require "lutra.analyses.slices"
local timeline = require "lutra.analyses.frames.timeline"

local frames = { kind_of = names.kind_of, spans = causes.spans }

---@class lutra.FrameOptions: lutra.Options
---@field budget? integer|string # a longer frame is late, whatever the platform says
---@field slices? boolean # go by the slices, even if the trace has a frame timeline

---A longer frame is late on a screen of 60 Hz.
frames.BUDGET = "16.67ms"

---@param trace lutra.Trace
---@param options? lutra.FrameOptions
---@return integer # how long a frame with no verdict may take, in nanoseconds
---@return "given"|"measured"|"assumed"
function frames.budget_of(trace, options)
  local budget = (options or {}).budget
  if type(budget) == "string" then
    local problem = "the option budget must be a time with its unit, such as 8.3ms, not '%s'"
    return lutra.duration(budget) or lutra.fail(problem:format(budget), 2), "given"
  elseif budget then
    return budget, "given"
  end
  local period = android.period(trace)
  if period then
    return period, "measured"
  end
  return assert(lutra.duration(frames.BUDGET)), "assumed"
end

---@param trace lutra.Trace
---@param options? lutra.FrameOptions
---@return lutra.Table # all its frames, in order of time; `late` is the platform's verdict, or null
function frames.of(trace, options)
  if options and options.slices then
    return found.by_slices(trace)
  end
  return found.all(trace)
end

---@param trace lutra.Trace
---@param rows lutra.Table # frames
---@param options? lutra.FrameOptions
---@return lutra.Table # in which those with no verdict are `late` by their length, and all are if a budget is given
function frames.with_lateness(trace, rows, options)
  if options and options.budget then
    return rows:with("late = dur > $budget", { budget = frames.budget_of(trace, options) })
  elseif rows:value "count(verdict)" == #rows then
    return rows
  end
  local values = { budget = frames.budget_of(trace) }
  return rows
    :beside(android.other_periods(trace, rows))
    :with("late = if verdict then late else dur > (other_period or $budget) end", values)
end

local RECORD = "record Android's frame timeline or its categories gfx and view, "
  .. "or OpenHarmony's tags graphic and ace; "
  .. "to name your own program's frames: lutra new override formats/common/frames"

---@param trace lutra.Trace
---@param options lutra.Selection
---@return string? # a note on the frames that never end
local function note_on_unfinished(trace, options)
  local open =
    trace:owned_by(slices.unfinished(trace), options):map("name", "kind:int", names.kind_of)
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
  local rows =
    trace:owned_by(timeline.app_rows(trace):where "kind == 'actual'", { process = options.process })
  local endless = rows:where("not dur"):anti_join(rows:where "dur", { "process", "token" })
  if #endless > 0 then
    local note = "Frames that have no end in the frame timeline are left out: %d."
    return note:format(#endless:group { "process", "token" })
  end
end

---@param trace lutra.Trace
---@param options lutra.FrameOptions
---@return string[] # on the slices of frames that are not counted
local function notes_on_uncounted(trace, options)
  local all = trace:starting_in(trace:owned_by(found.slices(trace), options), trace:window(options))
  local counted = frames.of(trace, options):select("process", "track", "ui_ts"):drop "raw"
  local left = all
    :select("ui_ts", "dur", "track", "is_drawn", "process", "process_name")
    :anti_join(counted, { "track", "ui_ts" })
  local notes, blank = {}, left:where "not is_drawn"
  if #blank > 0 then
    local note =
      "Callbacks for a frame that drew nothing are not counted: %d. The longest took %s, in %s."
    local longest = blank:sort("-dur"):record()
    local process = lutra.show(longest.process_name or ("process " .. tostring(longest.process)))
    table.insert(notes, note:format(#blank, lutra.show(longest.dur, "duration"), process))
  end
  if #left > #blank then
    local note =
      "Frames that have slices, but no row in the frame timeline, are left out: %d. --slices lists them."
    table.insert(notes, note:format(#left - #blank))
  end
  return notes
end

---The frames that start in the window, whole.
---@param trace lutra.Trace
---@param options? lutra.FrameOptions
---@return lutra.Table # with `late`, which is null where the platform does not know
function frames.judged(trace, options)
  options = options or {}
  local all = trace:need(frames.of(trace, options), "frames", RECORD)
  if all:unit "dur" == "ticks" then
    lutra.fail(trace.name .. " counts ticks of unknown length, so no frame can be called late")
  end
  local owned = trace:owned_by(frames.with_lateness(trace, all, options), options)
  if #owned == 0 then
    return owned
  end
  return trace
    :starting_in(owned, options)
    :with_note(notes_on_uncounted(trace, options))
    :with_note(note_on_unfinished(trace, options))
    :with_note(coverage.note_on_slices(trace))
end

---@param judged lutra.Table
---@return lutra.Table # process, process_name, frames, late, late_share, p50, p90, p99, max; and counts of verdicts
function frames.by_process(judged)
  local columns = {
    "frames = count()",
    -- Unknown if none is late for sure, and some may be.
    "late = if count(is_late) > 0 or count(is_late == nil) == 0 then count(is_late) end",
    "late_share = percent(100 * late / frames)",
    "p50 = p50(dur)",
    "p90 = p90(dur)",
    "p99 = p99(dur)",
    "max = max(dur)",
  }
  if judged:value "count(verdict)" > 0 then
    for _, verdict in ipairs { "app", "system", "dropped", "stuffed", "unknown" } do
      table.insert(
        columns,
        ("%s = if count(verdict) > 0 then count(verdict == '%s') end"):format(verdict, verdict)
      )
    end
  end
  return judged
    :rename({ is_late = "late" })
    :group({ "process", "process_name" }, columns)
    :sort("-late", "-frames")
    :with_note(judged:notes())
end

---@param trace lutra.Trace
---@param judged lutra.Table
---@param spans lutra.Table # from `causes.spans`
---@return lutra.Table # for each frame, the times of `slices.TIMES`; its time on neither thread is `not_traced`
local function times_of(trace, judged, spans)
  local sums, figures = {}, {}
  for index, name in ipairs(slices.TIMES) do
    sums[index] = ("%s = sum(%s)"):format(name, name)
    figures[index] = ("%s = %s or zero(dur)"):format(name, name)
  end
  return judged
    :select("dur", "frame = row()")
    :join(slices.with_states(trace, spans):group("frame", sums), "frame")
    :with(figures)
    :with("not_traced = dur - (running + runnable + sleeping + blocked)")
    :select(slices.TIMES)
end

---@param trace lutra.Trace
---@param judged lutra.Table
---@return lutra.Table # each frame, with where its time went, as far as the trace tells
function frames.explained(trace, judged)
  local rows = judged:select("ts", "dur", "late", "process", "process_name", "tid", "name")
  local spans, caveat = causes.spans(judged), nil
  if slices.have_states(trace) then
    rows, caveat = rows:beside(times_of(trace, judged, spans)), kernel.caveat(trace)
  end
  local slowest = judged
    :select("frame = row()")
    :join(causes.slowest_parts(trace, spans):distinct "frame", "frame")
  return rows
    :beside(slowest:select "slowest_part")
    :beside(judged:select("token", "verdict", "overrun", "ui_dur", "render_dur", "render_tid"))
    :beside(causes.of(trace, judged):select "cause")
    :with_note(judged:notes())
    :with_note(caveat)
end

---@param trace lutra.Trace
---@param judged lutra.Table
---@return lutra.Table # for each `cause` of late frames: their number, the longest, and the commonest `slice`
function frames.by_cause(trace, judged)
  local late = judged:where "late"
  return causes
    .of(trace, late)
    :beside(late:select "dur")
    :over({ "cause", "slowest_part" }, "alike = whole(count(slowest_part))")
    :sort("-alike", "-dur")
    :group("cause", { "frames = count()", "max = max(dur)", "part = first(slowest_part)" })
    :rename({ slice = "part" })
    :sort("-frames", "-max")
    :with_note(judged:notes())
end

return frames
