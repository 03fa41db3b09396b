local app_frames = require "lutra.analyses.frames"
local ids = require "lutra.layouts.ids"
local lutra = require "lutra"
local slices = require "lutra.analyses.slices"
local threads = require "lutra.models.kernel.threads"

local RECORD = "record Android's categories gfx and view, or OpenHarmony's tags graphic and ace; "
  .. "to name your own program's frames: lutra new override formats/common/frames"

local ONLY_TIMELINE = "its frames are in a frame timeline, which lutra does not read; "
  .. "to have them as slices too, record Android's categories gfx and view"

local WORST = 5

---@param trace lutra.Trace
---@param frames lutra.Table
---@return lutra.Table # `slowest_part`: for each, the name of the slices inside it that have the most self time
local function slowest_parts(trace, frames)
  local own = frames:select(
    "ts",
    "dur",
    "process = process or -1",
    "track",
    "frame = row()",
    "frame_depth = depth"
  )
  local parts =
    trace.slices:select("ts", "dur", "process = process or -1", "track", "name", "self", "depth")
  local slowest = own
    :intersect(parts, { "process", "track" })
    :where("depth > frame_depth")
    :group({ "frame", "name" }, "total = sum(self)")
    :sort("-total")
    :group("frame", "slowest_part = first(name)")
  return own:join(slowest, "frame"):select "slowest_part"
end

---@param trace lutra.Trace
---@param frames lutra.Table
---@return lutra.Table # with where each one's time went, as far as the trace tells
local function explained(trace, frames)
  local rows = frames:select("ts", "dur", "late", "process", "process_name", "tid", "name")
  if trace:has "states" and trace.states:value "count(dur)" > 0 then
    rows = rows:beside(slices.with_states(trace, frames):select(slices.TIMES))
  end
  return rows:beside(slowest_parts(trace, frames))
end

---@param frames lutra.Table
---@return lutra.Table
local function by_process(frames)
  return frames
    :with("is_late = late")
    :group({ "process", "process_name" }, {
      "frames = count()",
      "late = if count(is_late) > 0 or count(is_late == nil) == 0 then count(is_late) end",
      "late_share = percent(100 * late / frames)",
      "p50 = p50(dur)",
      "p90 = p90(dur)",
      "p99 = p99(dur)",
      "max = max(dur)",
    })
    :sort("-late", "-frames")
end

---@param trace lutra.Trace
---@param options table
---@return string? # a note on the frames that never end
local function unfinished(trace, options)
  local open =
    trace:owned_by(slices.unfinished(trace), options):map("name", "kind:int", app_frames.kind_of)
  local longest = open:where("kind"):sort "-dur"
  if #longest > 0 then
    local note =
      "Frames that never end are left out. The longest has run for %s when the trace ends: tid %d, from %s."
    local dur, ts =
      lutra.show(longest:get "dur", "duration"), lutra.show(longest:get "ts", "instant")
    return note:format(dur, longest:get "tid", ts)
  end
end

---@param file file*
---@param trace lutra.Trace
---@param frames lutra.Table
local function write_worst(file, trace, frames)
  local worst = explained(trace, frames:sort("-dur"):head(WORST))
  file:write "\nThe longest frames\n"
  local hidden = { "late", "process", "process_name", "name", "io_wait" }
  hidden[#hidden + 1] = #worst:ensure("not_traced"):where "not_traced > 0" == 0 and "not_traced"
    or nil
  local caveat = worst:has "running" and threads.caveat(trace) or nil
  ids
    .shown(trace, worst)
    :ensure(table.unpack(hidden))
    :drop(table.unpack(hidden))
    :with_note(caveat)
    :write(file)
  if worst:has "running" and worst:get "tid" and not caveat then
    local at = lutra.show(worst:get "ts", worst:unit "ts"):match "^%S+"
    file:write(
      "To follow the longest: ",
      trace:command_line("why", worst:get "tid", "--at", at, "--chain"),
      "\n"
    )
  end
end

return lutra.command {
  summary = "Android's and OpenHarmony's frames: how long they take, how many are late, and why",
  group = "time",
  description = "A frame counts, whole, if it starts between --from and --to. --where sees the columns of slices.",
  common = { "from", "to", "where", "process", "thread", "sort", top = 0 },
  -- stylua: ignore
  answer_columns = {
    "frames", "late", "late_share", "p50", "p90", "p99", "max", "running", "runnable", "sleeping", "blocked",
    "io_wait", "not_traced", "slowest_part",
  },
  options = {
    {
      "--budget",
      type = "duration",
      value = "TIME",
      help = ("a longer frame is late (default: %s)"):format(app_frames.BUDGET),
    },
    { "--each", type = "flag", help = "a row for each frame" },
  },
  run = function(trace, options)
    local found = app_frames.of(trace)
    local has_timeline = app_frames.has_unread_timeline(trace)
    local all = trace:owned_by(
      trace:need(
        found,
        has_timeline and "slices of frames" or "frames",
        has_timeline and ONLY_TIMELINE or RECORD
      ),
      options
    )
    if all:unit "dur" == "ticks" then
      lutra.fail(trace.name .. " counts ticks of unknown length, so no frame can be called late")
    end
    local budget = options.budget or lutra.duration(app_frames.BUDGET)
    local is_unsure = has_timeline and not options.budget
    local frames =
      trace:starting_in(all:where(options.where or "true"), trace:window(options)):with(
        "late = if dur > $budget then true elseif not $is_unsure then false end",
        { budget = budget, is_unsure = is_unsure }
      )
    local notes = { is_unsure and app_frames.UNREAD_TIMELINE or nil }
    notes[#notes + 1] = unfinished(trace, options)
    notes[#notes + 1] = slices.coverage_caveat(trace)
    if options.each then
      local rows = explained(trace, frames):with_note(notes)
      rows = rows:with_note(rows:has "running" and threads.caveat(trace) or nil)
      return ids.answer(trace, rows:arranged(options):top(options.top))
    end
    local rows = by_process(frames):with_note(notes):arranged(options):top(options.top)
    return rows,
      function(file)
        file:write(
          ("Frames by process; late ones took over %s on the UI thread, without the render thread\n"):format(
            lutra.show(budget, "duration")
          )
        )
        ids.shown(trace, rows):write(file)
        if #frames > 0 then
          write_worst(file, trace, frames)
        end
      end
  end,
}
