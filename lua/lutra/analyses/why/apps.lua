-- Subjects that are on more than one thread, or on none: a frame, an app's start, and an async slice.
local frames = require "lutra.analyses.frames"
local kernel = require "lutra.models.kernel.threads"
local lutra = require "lutra"
local ranked = require "lutra.analyses.why.ranked"
local slices = require "lutra.analyses.slices"
local startups = require "lutra.analyses.startups"

local apps = {}

---@param trace lutra.Trace
---@param spans lutra.Table
---@return string # the thread of the first
local function label_of(trace, spans)
  return lutra.show(kernel.labels(trace, spans:head(1)):get "label")
end

---@param frame table<string, any>
---@return string
local function frame_title(frame)
  local title = "The frame"
  if frame.token then
    title = "Frame " .. frame.token
  end
  title = ("%s of %s"):format(
    title,
    lutra.show(frame.process_name or ("process " .. tostring(frame.process)))
  )
  if frame.verdict then
    title = ("%s (verdict: %s)"):format(title, frame.verdict)
  end
  return title
end

---@param frame table<string, any>
---@param row lutra.Table # the same
---@return string? # what the platform says of a late one, which its threads do not show
local function note_on(frame, row)
  if not (frame.late and frame.verdict) then
    return nil
  elseif frame.verdict ~= "app" and frame.reason then
    return ("The platform's reason is that %s, which the app's threads do not explain."):format(
      frame.reason
    )
  elseif (frame.overrun or 0) > 0 then
    local note =
      "The frame started %s after it was due to, which is not in these rows, and ended %s after its deadline."
    return note:format(
      lutra.show(frame.delay, row:unit "delay"),
      lutra.show(frame.overrun, row:unit "overrun")
    )
  end
end

---A frame that only its slices show can be chosen too.
---@param trace lutra.Trace
---@param options lutra.WhyOptions
---@return lutra.Table
local function frames_to_choose(trace, options)
  local all = frames.of(trace)
  all = all:concat(frames.of(trace, { slices = true }):anti_join(all, { "track", "ui_ts" }))
  local rows = trace:owned_by(frames.with_lateness(trace, all), options)
  return trace:overlapping(rows, options):with "number = row()"
end

---@param trace lutra.Trace
---@param options lutra.WhyOptions
---@return lutra.Subject
function apps.frame(trace, options)
  local rows = frames_to_choose(trace, options)
  if not (options.at or options.rank) and rows:value "count(late)" > 0 then
    rows = rows:where "late"
  end
  local frame = ranked(trace, rows, options, "such frame", "lutra frames --each lists them")
  local own = rows:where("number == $number", frame)
  local whole, title = own:select("ts", "dur", slices.MAIN_THREAD):drop "raw", frame_title(frame)
  local subject =
    { note = note_on(frame, own), title = title, from = frame.ts, to = frame.ts + frame.dur }
  subject.spans = frames.spans(own):where("tid"):select("ts", "dur", "tid", "part")
  if #subject.spans == 0 then
    subject.spans = trace:need(
      whole:where "tid",
      "thread of that frame",
      "record the app's markers on its threads"
    )
    subject.title = ("%s, which has no slices, by its main thread %s"):format(
      title,
      label_of(trace, whole)
    )
  else
    subject.apart = whole:drop("tid"):subtract(subject.spans):with {
      "state = 'not traced'",
      "cause = 'on neither thread, as while the GPU draws'",
    }
  end
  return subject
end

---@param trace lutra.Trace
---@param start table<string, any>
---@param name string
---@return table<string, any> # that phase of it
local function phase_of(trace, start, name)
  local phases = startups.phases_of(trace, startups.of(trace):where("start == $start", start))
  local phase = phases:where("phase == $name", { name = name }):records()[1]
  if not phase then
    local names = phases:value "concat(phase, ', ')"
    lutra.fail(("that start has no phase '%s'; choose from %s"):format(name, names), 2)
  end
  return phase
end

---@param trace lutra.Trace
---@param options lutra.WhyOptions
---@param tid? integer # the thread to explain, in place of the app's main thread
---@return lutra.Subject
function apps.start(trace, options, tid)
  local all =
    trace:overlapping(trace:owned_by(startups.of(trace), { process = options.process }), options)
  local start = ranked(trace, all, options, "such start of an app", "lutra startups lists them")
  local span, title = start, ("start of %s"):format(lutra.show(start.package))
  if start.type then
    title = start.type .. " " .. title
  end
  if options.phase then
    span = phase_of(trace, start, options.phase)
    title = ('phase "%s" of the %s'):format(options.phase, title)
  end
  tid = tid or math.tointeger(tonumber(start.process))
  if not tid then
    lutra.fail(trace.name .. " does not show the process of that start; give a thread too")
  end
  local spans = trace:between(span.ts, span.ts + span.dur):with({ tid = "$tid" }, { tid = tid })
  return {
    title = ("The %s, on %s"):format(title, label_of(trace, spans)),
    from = span.ts,
    to = span.ts + span.dur,
    spans = spans,
  }
end

---An async slice is on no thread, so its process's main thread stands for it. But system_server writes the slice of an
---app's start, and there it is the app's.
---@param trace lutra.Trace
---@param tid? integer # the thread that stands for them all
---@param options lutra.WhyOptions
---@return lutra.Table # the async slices that the options choose, each with that `tid`
function apps.async_slices(trace, tid, options)
  local all = trace:overlapping(trace.slices, options):ensure("async"):where "async"
  local rows = trace:owned_by(all, { process = options.process })
  if tid or #rows == 0 then
    return rows:with({ tid = "$tid" }, { tid = tid or 0 })
  end
  local starts =
    startups.of(trace):select("ts", "dur", "start_ts = ts", "package", "app = tostring(process)")
  return rows
    :enclosing(starts)
    :map({ "tostring(name)", "package" }, "names_app:bool", function(name, package)
      return name ~= nil and package ~= nil and name:find(package, 1, true) ~= nil
    end)
    :with({
      "process = if app and (names_app or ts == start_ts) then app else tostring(process) end",
      slices.MAIN_THREAD,
    })
    :where "tid"
end

return apps
