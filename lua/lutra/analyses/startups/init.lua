-- The starts of apps: how long each takes, and its phases. formats/common/startups says which markers show them.
local android = require "lutra.analyses.startups.android"
local coverage = require "lutra.analyses.coverage"
local kernel = require "lutra.models.kernel.threads"
local lutra = require "lutra"
local markers = require "lutra.analyses.startups.markers"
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
---@field lacks_frame? boolean # it ends before the app shows anything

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

---@type fun(trace: lutra.Trace): { starts: lutra.Table, phases: lutra.Table }
local found_in = lutra.cached(function(trace)
  -- stylua: ignore
  local starts = lutra.builder {
    "process", "package:text", "type:text", "ts:instant", "dur:duration", "first_display:duration",
    "full_display:duration", "lacks_frame:bool",
  }
  local phases, count = lutra.builder { "start:int", "phase:text", "ts:instant", "dur:duration" }, 0
  if #trace.slices > 0 and trace.slices:unit "dur" ~= "ticks" then
    for _, system in ipairs { android, openharmony } do
      for _, start in ipairs(system(trace)) do
        count = count + 1
        starts:add(
          start.process,
          start.package,
          start.type,
          start.ts,
          start.stop - start.ts,
          start.first_display,
          start.full_display,
          start.lacks_frame
        )
        add_phases(phases, count, start)
      end
    end
  end
  local all = phases:finish()
  local slowest = all:sort("-dur"):distinct("start"):select("start", "slowest_phase = phase")
  return {
    starts = starts:finish():with("start = row()"):join(slowest, "start"):sort "ts",
    phases = all,
  }
end)

---@param trace lutra.Trace
---@return lutra.Table # every start, with its number as `start`, and whether it `lacks_frame`
function startups.of(trace)
  return found_in(trace).starts
end

local NO_FRAME = "A start with no first_display ends when the app comes to the foreground, "
  .. "since the trace has no frame of it."
local ON_MAIN_THREAD = "The times are those of the app's main thread. "
  .. "Before its first event and after its last, they are not_traced."

local RECORD = "start the app while recording Android's categories am, gfx and view, "
  .. "or OpenHarmony's tags app and ability"

---@param trace lutra.Trace
---@return string? # if some start is cut by an end of the trace
local function note_on_cut(trace)
  local loose = trace.marks:where "kind ~= 'instant'"
  local cut = markers.fitting(loose, markers.ANDROID.launching)[1]
    or markers.fitting(loose, markers.ANDROID.launch)[1]
  if cut then
    return ("A start near %s is left out, because the trace lacks its begin or its end."):format(
      lutra.show(cut.ts, "instant")
    )
  end
end

---@param trace lutra.Trace
---@param options lutra.Selection
---@return lutra.Table # the starts that reach into the window, whole; with notes
local function chosen(trace, options)
  local cut = note_on_cut(trace)
  local all = trace:need(startups.of(trace), "whole start of an app", cut or RECORD)
  local rows =
    trace:overlapping(trace:owned_by(all, { process = options.process }), options):with_note(cut)
  if rows:value "count(lacks_frame)" > 0 then
    rows = rows:with_note(NO_FRAME)
  end
  return rows:with_note(coverage.note_on_slices(trace))
end

---@param trace lutra.Trace
---@param options? lutra.Selection
---@return lutra.Table # process, package, type, ts, dur, first_display, full_display, slowest_phase
function startups.list(trace, options)
  local rows = chosen(trace, options or {})
  return rows:drop("start", "lacks_frame"):without_notes():with_note(rows:notes())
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
  if not trace:has "states" or trace.states:value "count(dur)" == 0 then
    return rows:with_note(starts:notes())
  end
  local on_main = rows:select("ts", "dur", "tid = floor(tonumber(tostring(process)))")
  rows =
    rows:beside(slices.with_states(trace, on_main):select(slices.TIMES)):with_note(starts:notes())
  if rows:value "count(not_traced > 0)" > 0 then
    rows = rows:with_note(ON_MAIN_THREAD)
  end
  return rows:with_note(kernel.caveat(trace))
end

return startups
