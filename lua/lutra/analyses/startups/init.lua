-- The starts of apps: how long each takes, and its phases. formats/common/startups says which markers show them.
local android = require "lutra.analyses.startups.android"
local coverage = require "lutra.analyses.coverage"
local kernel = require "lutra.models.kernel.threads"
local lutra = require "lutra"
local openharmony = require "lutra.analyses.startups.openharmony"
local slices = require "lutra.analyses.slices"

local startups = {}

---@class lutra.Start
---@field ts integer
---@field stop integer
---@field package string
---@field process? integer|string
---@field type? string
---@field landmarks { [1]: string, [2]: integer }[] # each phase's name and beginning
---@field first_display? integer
---@field full_display? integer
---@field caveat? string # a key of CAVEATS

---Each phase runs to the next. A landmark that is out of order, or past the end, is skipped.
---@param phases lutra.Builder # which gains them
---@param number integer
---@param start lutra.Start
local function add_phases(phases, number, start)
  local name, from = start.landmarks[1][1], start.ts
  for _, landmark in ipairs(start.landmarks) do
    if landmark[2] >= from and landmark[2] < start.stop then
      if landmark[2] > from then
        phases:add(number, name, from, landmark[2] - from)
      end
      name, from = landmark[1], landmark[2]
    end
  end
  phases:add(number, name, from, start.stop - from)
end

---@type fun(trace: lutra.Trace): { starts: lutra.Table, phases: lutra.Table, skipped: lutra.SkippedStart[] }
local found_in = lutra.cached(function(trace)
  -- stylua: ignore
  local starts = lutra.builder {
    "process", "package:text", "type:text", "ts:instant", "dur:duration", "first_display:duration",
    "full_display:duration", "caveat:text",
  }
  local phases = lutra.builder { "start:int", "phase:text", "ts:instant", "dur:duration" }
  local list, skipped = {}, {}
  if trace.slices:unit "dur" ~= "ticks" then
    list, skipped = android(trace)
    local others = openharmony(trace)
    table.move(others, 1, #others, #list + 1, list)
  end
  for number, start in ipairs(list) do
    local dur = start.stop - start.ts
    starts:add(
      start.process,
      start.package,
      start.type,
      start.ts,
      dur,
      start.first_display,
      start.full_display,
      start.caveat
    )
    add_phases(phases, number, start)
  end
  local all = phases:finish()
  local slowest = all:sort("-dur"):distinct("start"):select("start", "slowest_phase = phase")
  return {
    starts = starts:finish():with("start = row()"):join(slowest, "start"):sort "ts",
    phases = all,
    skipped = skipped,
  }
end)

---@param trace lutra.Trace
---@return lutra.Table # every start, with its number as `start`, and any `caveat`
function startups.of(trace)
  return found_in(trace).starts
end

-- What a reader must know of a start with each `caveat`.
local CAVEATS = {
  foreground = "A start with no first_display ends when the app comes to the foreground, "
    .. "since the trace has no frame of it.",
  frame = "The trace has no frame of some start, so its last phase includes the drawing; record gfx and view too.",
  process = "No process of the app shows a phase in some start, so all of that start counts as launch.",
}
local ON_MAIN_THREAD = "The times are those of the app's main thread. "
  .. "Before its first event and after its last, they are not_traced."

local RECORD = "start the app while recording Android's categories am, gfx and view, "
  .. "or OpenHarmony's tags app and ability"

---@param skipped lutra.SkippedStart
---@return string
local function described(skipped)
  return ("launch near %s is left out, because %s"):format(
    lutra.show(skipped.ts, "instant"),
    skipped.reason
  )
end

---@param trace lutra.Trace
---@return string? # if it shows only a part of some start, which one
function startups.incomplete(trace)
  for _, skipped in ipairs(found_in(trace).skipped) do
    if skipped.may_be_start then
      return "a " .. described(skipped)
    end
  end
end

local MOST_NAMED = 3 -- launches that are left out

---@param trace lutra.Trace
---@param options lutra.Selection
---@return lutra.Table # the starts that reach into the window, whole; with notes
local function chosen(trace, options)
  local skipped, remedy, notes = found_in(trace).skipped, RECORD, {}
  if skipped[1] then
    remedy = "a " .. described(skipped[1])
  end
  local all = trace:need(startups.of(trace), "whole start of an app", remedy)
  local rows = trace:overlapping(trace:owned_by(all, { process = options.process }), options)
  for index = 1, math.min(#skipped, MOST_NAMED) do
    table.insert(notes, ("A %s."):format(described(skipped[index])))
  end
  if #skipped > MOST_NAMED then
    table.insert(notes, ("More launches that are left out: %d."):format(#skipped - MOST_NAMED))
  end
  for _, caveat in rows:where("caveat"):group("caveat"):rows() do
    table.insert(notes, CAVEATS[caveat])
  end
  return rows:with_note(notes):with_note(coverage.note_on_slices(trace))
end

---@param trace lutra.Trace
---@param options? lutra.Selection
---@return lutra.Table # process, package, type, ts, dur, first_display, full_display, slowest_phase
function startups.list(trace, options)
  local rows = chosen(trace, options or {})
  return rows:drop("start", "caveat"):without_notes():with_note(rows:notes())
end

---@param trace lutra.Trace
---@param starts lutra.Table # from `startups.of`
---@return lutra.Table # process, package, phase, ts, dur, share; they tile each start
function startups.phases_of(trace, starts)
  return starts
    :select("start", "process", "package", "whole = dur")
    :join(found_in(trace).phases, "start")
    :select("process", "package", "phase", "ts", "dur", "share = percent(100 * (dur / whole))")
end

---@param trace lutra.Trace
---@param options? lutra.Selection # which chooses starts
---@return lutra.Table # their phases, with the states of the app's main thread if the trace has those
function startups.phases(trace, options)
  local starts = chosen(trace, options or {})
  local rows = startups.phases_of(trace, starts)
  if not slices.have_states(trace) then
    return rows:with_note(starts:notes())
  end
  local on_main = rows:select("ts", "dur", slices.MAIN_THREAD)
  rows =
    rows:beside(slices.with_states(trace, on_main):select(slices.TIMES)):with_note(starts:notes())
  if rows:value "count(not_traced > 0)" > 0 then
    rows = rows:with_note(ON_MAIN_THREAD)
  end
  return rows:with_note(kernel.caveat(trace))
end

return startups
