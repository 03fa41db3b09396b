-- Hot lists: what takes the time, among slices or the work of devices.
local attribution = require "lutra.analyses.devices.attribution"
local coverage = require "lutra.analyses.coverage"
local devices = require "lutra.analyses.devices"
local kernel = require "lutra.models.kernel.threads"
local lutra = require "lutra"
local slices = require "lutra.analyses.slices"

local hot = {}

---@class lutra.HotOptions: lutra.Options
---@field kernels? boolean # the work of devices, in place of slices
---@field syscalls? boolean # system calls, in place of slices
---@field all? boolean # also the slices that only repeat the time of others
---@field states? boolean # add how long their threads ran, waited and slept
---@field share_of? string # the sum that `share` is of; "total" unless given

-- The columns that `states` adds.
hot.STATES = slices.TIMES

---@param options lutra.HotOptions
---@return string[]
local function states_in(options)
  if options.states then
    return hot.STATES
  end
  return {}
end

---@param trace lutra.Trace
---@return lutra.Table # the system calls that have a duration, in the shape of slices
local function timed_syscalls(trace)
  local remedy = "record their entries and their exits"
  local calls = trace:optional("syscalls", "ts", "dur", "tid", "name", "number", "args", "result")
  return trace
    :need(calls:where "dur", "finished system calls", remedy)
    :join(trace.threads:select("tid", "process = pid", "thread = name"), "tid")
    :with { "self = dur", "depth = 0", "track = tostring(tid)", "async = false" }
end

---@param trace lutra.Trace
---@return lutra.Table
local function needed_slices(trace)
  if #trace.slices > 0 then
    return trace.slices
  end
  local remedy
  if trace:optional("syscalls", "dur"):value "count(dur)" > 0 then
    remedy = "for the time in its system calls, run: " .. trace:command_line("top", "--syscalls")
  elseif #trace:optional("samples", "tid") > 0 then
    remedy = "for the time in its sampled functions, run: " .. trace:command_line "functions"
  end
  return trace:need("slices", nil, remedy)
end

---@param trace lutra.Trace
---@param options lutra.HotOptions
---@return lutra.Table # slices, or work in their shape, with their whole lengths as `_length`
---@return string # the expression that adds up
local function all_spans(trace, options)
  local rows, name
  if options.kernels and options.states then
    lutra.fail("a kernel runs on no thread, so --kernels has no states", 2)
  elseif options.kernels and options.syscalls then
    lutra.fail("give either --kernels or --syscalls", 2)
  elseif options.syscalls then
    rows, name = timed_syscalls(trace), "syscalls"
  elseif options.kernels then
    rows, name = devices.work(trace), "device_work"
    rows = rows:with {
      "self = dur",
      "process = device",
      "track = stream",
      "thread = 'stream ' .. stream",
    }
  else
    trace:will_read "slices"
    if options.states then
      trace:will_read "states"
    end
    rows, name = needed_slices(trace), "slices"
  end
  return trace:owned_by(rows, options):with "_length = dur", trace:measure(name)
end

local REPEATS = "Slices that only repeat the time of others are left out: %d. --all counts them."
local CUT = "Slices that cross an edge of the window: %d. "
  .. "Sums count only the part inside it; the mean, percentiles and max use the whole slice."
local OVERLAP = "These slices overlap, so a total counts only the time that each adds."

---@param trace lutra.Trace
---@return string?
local function note_on_syscalls(trace)
  local count = trace.syscalls:value "count(not dur)"
  if count > 0 then
    return ("System calls whose exit was not recorded are left out: %d."):format(count)
  end
end

---@param trace lutra.Trace
---@param rows lutra.Table # from `all_spans`, in the window
---@param measure string
---@param options lutra.HotOptions
---@return lutra.Table # those that count, cut into buckets, with any states, and with notes
local function counted(trace, rows, measure, options)
  local repeats = 0
  if not (options.all or options.kernels or options.syscalls) then
    rows, repeats = trace:without_repeats(rows)
  end
  rows = trace:in_buckets(rows, options.every)
  if measure ~= "dur" then
    rows = rows:with(("self = min(self, %s)"):format(measure))
  end
  if options.states then
    rows = slices.with_states(trace, rows):with_note(kernel.caveat(trace))
  end
  if repeats > 0 then
    rows = rows:with_note(REPEATS:format(repeats))
  end
  if (options.from or options.to) and not options.every then
    local cut = rows:value "count(dur < _length)"
    if cut > 0 then
      rows = rows:with_note(CUT:format(cut))
    end
  end
  if options.kernels then
    return rows
  elseif options.syscalls then
    return rows:with_note(note_on_syscalls(trace))
  end
  return rows:with_note(coverage.note_on_slices(trace))
end

---@param options lutra.HotOptions
---@return string[]
local function keys_of(options)
  local by = options.by
  if type(by) == "table" then
    return { table.unpack(by) }
  elseif options.kernels then
    return { by or "short_name" }
  end
  return { by or "name" }
end

---@param columns string[] # of a group
---@param options lutra.HotOptions
---@return string[] # those, and the sums of any states
local function with_state_sums(columns, options)
  for _, name in ipairs(states_in(options)) do
    table.insert(columns, ("%s = sum(%s)"):format(name, name))
  end
  return columns
end

---@param rows lutra.Table # with `total`, and perhaps `bucket`
---@param options lutra.HotOptions
---@return lutra.Table # with `share`; the largest total first
local function with_shares(rows, options)
  local part = options.share_of or "total"
  local share = ("share = percent(100 * (%s / whole(sum(%s))))"):format(part, part)
  if rows:has "bucket" then
    return rows:select("bucket"):beside(rows):over("bucket", share):sort "-total"
  end
  return rows:over({}, share):sort "-total"
end

---A slice that a window or a bucket cuts adds only its part to a sum, but is judged by its whole length.
---@param trace lutra.Trace
---@param options? lutra.HotOptions
---@return lutra.Table # the keys, count, total, self, mean, p50, p99, max, any states, and share
function hot.list(trace, options)
  options = options or {}
  local all, measure = all_spans(trace, options)
  local rows, keys = counted(trace, trace:narrow(all, options), measure, options), keys_of(options)
  if options.every then
    table.insert(keys, "bucket")
  end
  local figures = {
    "self = sum(self)",
    "mean = mean(_length)",
    "p50 = p50(_length)",
    "p99 = p99(_length)",
    "max = max(_length)",
  }
  local list = with_shares(rows:rank(keys, measure, with_state_sums(figures, options)), options)
  if measure ~= "dur" then
    list = list:with_note(OVERLAP)
  end
  if options.kernels then
    list = list:with_note(attribution.notes(trace, rows, keys))
  end
  return list:with_note(rows:notes())
end

---Single slices. Those that reach into the window are whole, unless `every` cuts them into buckets.
---@param trace lutra.Trace
---@param options? lutra.HotOptions
---@return lutra.Table # name, dur, self, ts, process, track, and any states; in the order of the trace
function hot.slices(trace, options)
  options = options or {}
  local all, measure = all_spans(trace, options)
  local columns =
    { "name", "dur", "self", "ts", "process", "track", table.unpack(states_in(options)) }
  local rows
  if options.every then
    table.insert(columns, 1, "bucket")
    rows = counted(trace, trace:narrow(all, options), measure, options)
  else
    rows = counted(trace, trace:overlapping(all, options), measure, options)
  end
  return rows:select(columns):with_note(rows:notes())
end

---@param trace lutra.Trace
---@param options? lutra.HotOptions
---@return lutra.Table # for `merged`
function hot.sketch(trace, options)
  options = options or {}
  local all, measure = all_spans(trace, options)
  local sums = with_state_sums({ "self = sum(self)", ("added = sum(%s)"):format(measure) }, options)
  local rows = counted(trace, trace:narrow(all, options), measure, options)
  return rows:sketch(keys_of(options), "_length", sums)
end

---@param sketches lutra.Table # of several traces, end to end
---@param options? lutra.HotOptions
---@return lutra.Table # as `list` gives
function hot.merged(sketches, options)
  options = options or {}
  -- A key may be an expression, so its name is taken from the sketches, in which the keys come first.
  local keys, columns = {}, sketches:ensure("trace"):drop("trace"):columns()
  for index = 1, #keys_of(options) do
    keys[index] = columns[index].name
  end
  local sums = with_state_sums({ "self = sum(self)", "added = sum(added)" }, options)
  local rows = sketches:unsketch(keys, sums):drop("total"):rename { total = "added" }
  local leading = rows:select(keys):beside(rows:select("count", "total", "self"))
  return with_shares(leading:beside(rows), options)
end

return hot
