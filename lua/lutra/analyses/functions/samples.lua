-- Chooses the samples or waits that a question is about, and says what a reader must know of them.
local kernel = require "lutra.models.kernel.threads"
local lutra = require "lutra"
local slices = require "lutra.analyses.slices"

local samples = {}

---@class lutra.StackOptions: lutra.Options
---@field event? string
---@field slice? string # only what is inside the slices of this name
---@field off_cpu? boolean # the waits, in place of the samples
---@field spans? lutra.Table # ts, dur, tid: only what is inside these

local RECORD = "record with perf record -g, simpleperf, hiperf or Perfetto's data source linux.perf"
local RECORD_WAITS = "record stacks with the context switches, as with perf record -g -e sched:sched_switch, "
  .. "or simpleperf's --trace-offcpu"

---@param trace lutra.Trace
---@return boolean
function samples.are_in(trace)
  return trace:has "samples" and #trace.samples > 0
end

---@param rows lutra.Table # of `samples`
---@return boolean # false for events such as page faults, whose stacks do not show where the time went
function samples.measure_time(rows)
  local is_time =
    "weight ~= nil or contains(event or '', 'cycles') or contains(event or '', '-clock')"
  return #rows:where(is_time) > 0
end

---The periods of different events have different meanings, so they are never added up.
---@param trace lutra.Trace
---@param name? string
---@return lutra.Table # the samples of that event; by default of a clock or of cycles, or else of the commonest
---@return string? # a note on the other events
local function of_event(trace, name)
  local all = trace:need("samples", "sampled stacks", RECORD)
  local events = all
    :group("event", { "samples = sum(count)", "is_time = count(weight) > 0" })
    :sort("not (is_time or contains(event or '', 'cycles'))", "-samples")
  local listed =
    lutra.show(events:value "concat((event or 'unnamed') .. ' (' .. samples .. ')', ', ')")
  local chosen = events
  if name then
    chosen = events:where("event == $name", { name = name })
    if #chosen == 0 then
      chosen = events:where("contains(event, $name)", { name = name })
    end
    if #chosen ~= 1 then
      lutra.fail(("--event must name one of the events of %s: %s"):format(trace.name, listed), 2)
    end
  end
  if #events == 1 then
    return all
  end
  local rows = all:where("(event or '') == $event", { event = chosen:get "event" or "" })
  if name then
    return rows
  end
  return rows, ("--event chooses another of the events: %s."):format(listed)
end

---@param trace lutra.Trace
---@param name string
---@return lutra.Table # ts, dur, tid: the time in the slices of that name, or else in those whose names hold it
---@return string? # a note, in the latter case
local function slices_named(trace, name)
  local found, note = slices.named(slices.on_threads(trace.slices), name)
  local remedy = "lutra top lists the slices, and --with adds a file that has them"
  trace:need(found, ("slice '%s' on a thread"):format(name), remedy)
  return found:select("ts", "dur", "tid"):drop("raw"):union "tid", note
end

---@param rows lutra.Table
---@param spans lutra.Table # ts, dur, tid
---@param are_waits? boolean
---@return lutra.Table # the samples in those spans, or the parts of the waits
local function inside(rows, spans, are_waits)
  spans = spans:select("ts", "dur", "tid"):drop "raw"
  if are_waits then
    return rows:intersect(spans, "tid")
  end
  return rows:enclosing(spans:with "_is_inside = true", "tid"):where("_is_inside"):drop "_is_inside"
end

local NONE_INSIDE = "No sample is inside those slices. If they are from another file, check that both have the same "
  .. "thread ids and clock; perf record -k mono uses the clock that programs read."

---@param trace lutra.Trace
---@param rows lutra.Table
---@param options lutra.StackOptions
---@param notes string[] # which gains any
---@return lutra.Table # those in the window and the slices, and of the threads, that the options choose
local function narrowed(trace, rows, options, notes)
  if
    (options.from or options.to or options.slice)
    and #rows > 0
    and rows:value "count(ts)" == 0
  then
    lutra.fail(trace.name .. " has no times, so it takes no window and no --slice", 2)
  end
  rows = trace:narrow(trace:owned_by(rows, options), options)
  if options.spans then
    rows = inside(rows, options.spans, options.off_cpu)
  end
  if not options.slice then
    return rows
  end
  local spans, note = slices_named(trace, options.slice)
  notes[#notes + 1] = note
  rows = inside(rows, spans, options.off_cpu)
  if #rows == 0 and not options.off_cpu then
    table.insert(notes, NONE_INSIDE)
  end
  return rows
end

-- What a reader must know of each `flaw`.
local FLAWS = {
  cut = "Stacks that were cut at the recorder's limit, and so lack their outermost callers: %s.",
  broken = "Stacks that could not be unwound to their roots, and so lack some callers: %s.",
  ["no callers"] = "Samples whose callers are missing: %s. Run perf script --ns -i FILE > stacks.txt where it was "
    .. "recorded, or build with -fno-omit-frame-pointer and record with -g.",
}

---@param trace lutra.Trace
---@param rows lutra.Table
---@param notes string[] # which gains those on the stacks
local function add_doubts(trace, rows, notes)
  for _, flaw, count in rows:where("flaw"):group("flaw", "n = sum(count)"):rows() do
    notes[#notes + 1] = FLAWS[flaw] and FLAWS[flaw]:format(count)
  end
  local leaves = rows:group("stack", "samples = sum(count)")
  leaves = leaves:beside(trace.stacks:select("name", "has_name"):pick(leaves, "stack"))
  local nameless = leaves:where("has_name == false"):rank("name", "samples")
  if #nameless > 0 then
    local note = "Stacks that end in code with no name: %s, the most in %s."
    table.insert(notes, note:format(nameless:value "sum(total)", lutra.show(nameless:get "name")))
  end
  local stackless = leaves:value "sum(if not stack then samples end)"
  if stackless then
    table.insert(
      notes,
      ("Those that have no stack, and so are in no function: %s."):format(stackless)
    )
  end
end

---@param trace lutra.Trace
---@param options lutra.StackOptions
---@param notes string[]
---@return lutra.Table
local function chosen_waits(trace, options, notes)
  local all = trace:need("waits", "stacks of waiting threads", RECORD_WAITS)
  trace:need(all:where "stack", "stacks of waiting threads", RECORD_WAITS)
  all = kernel.with_names(trace, all):drop "name"
  local rows = narrowed(trace, all:where "dur", options, notes):with { "amount = dur", "count = 1" }
  local unended = narrowed(trace, all:where("not dur"):with "dur = 1ns", options, {})
  local time = lutra.show(rows:value "sum(dur)" or 0, "duration")
  table.insert(notes, 1, ("Waits: %d, which last %s in all."):format(#rows, time))
  if #unended > 0 then
    table.insert(notes, ("Waits whose end was not recorded are left out: %d."):format(#unended))
  end
  return rows
end

---@param trace lutra.Trace
---@param options lutra.StackOptions
---@param notes string[]
---@return lutra.Table
local function chosen_samples(trace, options, notes)
  local all, others = of_event(trace, options.event)
  local amount, meaning = "count", "self and total count samples"
  if all:value "count(weight)" == #all then
    amount, meaning = "weight", "self and total are the time that they stand for"
  elseif all:value "count(period)" == #all then
    amount, meaning = "period", "self and total count the events that they stand for"
  end
  notes[#notes + 1] = others
  local rows, what = narrowed(trace, all, options, notes):with("amount = " .. amount), "Samples"
  if all:get "event" then
    what = "Samples of " .. lutra.show(all:get "event")
  end
  table.insert(notes, 1, ("%s: %s; %s."):format(what, rows:value "sum(count)" or 0, meaning))
  return rows
end

---@param trace lutra.Trace
---@param options? lutra.StackOptions
---@return lutra.Table # rows of `samples` or `waits`, each with its `amount` and `count`; with notes
function samples.chosen(trace, options)
  options = options or {}
  if options.off_cpu and options.event then
    lutra.fail("--off-cpu measures waits, and so takes no --event", 2)
  end
  local notes, choose = {}, chosen_samples
  if options.off_cpu then
    choose = chosen_waits
  end
  local rows = choose(trace, options, notes)
  add_doubts(trace, rows, notes)
  return rows:without_notes():with_note(notes)
end

return samples
