-- How busy each accelerator was, whether compute hides communication, and which rank the others wait for.
local coverage = require "lutra.analyses.coverage"
local job = require "lutra.analyses.devices.job"
local lutra = require "lutra"
local ranks = require "lutra.analyses.devices.ranks"
local usage = require "lutra.analyses.devices.usage"
local validate = require "lutra.analyses.common.validate"

local devices = {}

---@type lutra.Needs
devices.NEEDS = {
  "device_work",
  what = "work of a device",
  remedy = "lutra knows the work of PyTorch, Nsight Systems, Ascend, PoCL, u_trace "
    .. "and GPU drivers in Perfetto, "
    .. "if the device's activity was recorded too",
}

---@param trace lutra.Trace
---@return lutra.Table # its `device_work`, which must have rows
function devices.work(trace)
  return trace:need("device_work", devices.NEEDS.what, devices.NEEDS.remedy)
end

---@param trace lutra.Trace # which is refused unless some of its work is in a step
function devices.need_steps(trace)
  trace:need(
    devices.work(trace):where "step",
    "steps that hold any work",
    "mark them, as with the profiler's step() in PyTorch, or name their range with --step-range for Nsight Systems"
  )
end

---@param options lutra.Options
---@return string # what a row is
local function row_kind(options)
  return validate.choice("by", options.by, { "device", "step", "stream", "rank" })
end

---@param trace lutra.Trace
---@param options lutra.Options
---@return lutra.Table
local function usage_of(trace, options)
  local by = row_kind(options)
  devices.work(trace)
  if by == "step" then
    devices.need_steps(trace)
  end
  if by == "device" or by == "rank" then
    return usage.by(trace, { "device" }, options)
  end
  return usage.by(trace, { "device", by }, options)
end

---What the notes say of all the traces.
---@class lutra.DeviceTotals
---@field other integer # the time of work whose kind is not known
---@field stepless integer # how many work items are in no step
---@field caveat? string

---@param totals lutra.DeviceTotals # which gain the trace's
---@param trace lutra.Trace
---@param options lutra.Selection
local function add_to(totals, trace, options)
  local work = trace:narrow(trace.device_work, options)
  local of_no_kind = work:where("kind == 'other'"):union("device"):value "sum(dur)" or 0
  totals.other = totals.other + of_no_kind
  totals.stepless = totals.stepless + work:value "count(not step)"
  totals.caveat = totals.caveat or coverage.note_on_devices(trace)
end

---@param rows lutra.Table
---@param options lutra.Options
---@param totals lutra.DeviceTotals
---@return lutra.Table
local function with_notes(rows, options, totals)
  local notes = rows:notes()
  if totals.caveat then
    table.insert(notes, totals.caveat)
  else
    rows = rows:drop "not_traced"
  end
  if rows:value "sum(communication)" == 0 and not totals.caveat and totals.other == 0 then
    table.insert(notes, "There is no communication, so none can be hidden behind compute.")
  end
  local is_narrowed = options.from or options.to or options.where
  if rows:has "wait" and is_narrowed then
    table.insert(
      notes,
      "wait and the straggler are of the whole steps that have any of the chosen work."
    )
  end
  if options.where then
    table.insert(
      notes,
      "busy counts only the chosen work, and idle is the time with no work at all."
    )
  end
  if row_kind(options) == "step" and totals.stepless > 0 then
    local note = "A row with no step holds the work that was launched before the recording "
      .. "or outside every step (kernels and copies: %d)."
    table.insert(notes, note:format(totals.stepless))
  end
  if totals.other > 0 then
    local note = "The trace has %s of work of an unknown kind. That time counts as busy, "
      .. "but not as compute, communication or copy."
    table.insert(notes, note:format(lutra.show(totals.other, rows:unit "busy")))
  end
  return rows:without_notes():with_note(notes)
end

---@param first lutra.Table
---@param second lutra.Table
---@return lutra.Table # end to end; a key that is a number in only one of them becomes text
local function concat_ranks(first, second)
  if #first > 0 and #second > 0 and first:unit "busy" ~= second:unit "busy" then
    lutra.fail "only some of the traces count ticks of unknown length, so they cannot be compared"
  end
  for _, key in ipairs { "device", "stream" } do
    local as_text = ("%s = tostring(%s)"):format(key, key)
    if
      first:has(key)
      and first:select(key):columns()[1].type ~= second:select(key):columns()[1].type
    then
      first, second = first:with(as_text), second:with(as_text)
    end
  end
  return first:concat(second)
end

---@param rows lutra.Table # the use of each rank's devices, with the `number` of its trace
---@param all lutra.Rank[]
---@param by string # "device" or "step"
---@param lack? string
---@return lutra.Table # with `wait` and `straggler`
---@return string # a note on the straggler
local function with_waits(rows, all, by, lack)
  local keys, order = { "number" }, { "rank" }
  if by == "step" then
    keys, order = { "number", "step" }, { "step", "rank" }
  end
  local waits, note = ranks.compared(all, ranks.matched(all), lack)
  local sums = waits:group(keys, { "straggler = count(straggler) > 0", "wait = sum(wait)" })
  return rows:join(sums, keys):with("straggler = straggler == true"):sort(order), note
end

---@param traces lutra.TraceOrPath[]
---@param options lutra.Options
---@param lack? string # why some rank is not among them, if that is known
---@return lutra.Table
local function use_of_ranks(traces, options, lack)
  local rows, all, totals = lutra.builder({}):finish(), {}, { other = 0, stepless = 0 }
  for number, given in ipairs(traces) do
    local trace = job.opened(given, options)
    local own = usage_of(trace, options)
    all[number] = ranks.of(trace, options)
    add_to(totals, trace, options)
    local rank = lutra.builder { "number:int", "rank:int", "trace:text" }
    rank:add(number, all[number].rank, trace.name)
    rows = concat_ranks(rows, own:cross_join(rank:finish()))
  end
  local note
  if row_kind(options) ~= "stream" then
    rows, note = with_waits(rows, all, row_kind(options), lack)
  end
  return with_notes(rows:select("rank"):beside(rows:drop "number"):with_note(note), options, totals)
end

---@param traces lutra.TraceOrPath[] # of all the ranks of a job
---@param options? lutra.Options
---@return lutra.Table # as `use` gives, with `rank`, `trace`, `wait` and `straggler`
function devices.across_ranks(traces, options)
  if #traces == 0 then
    lutra.fail("give a list of the ranks' traces, with at least one", 2)
  end
  return use_of_ranks(traces, options or {})
end

---@param trace lutra.Trace
---@param options? lutra.Options # `by` is "device", "step" or "stream"
---@return lutra.Table # those keys, window, busy, idle, compute, communication, overlap, copy, and two shares
function devices.use(trace, options)
  options = options or {}
  local working, lack = job.working_ranks(trace)
  if #working > 0 then
    return use_of_ranks(working, options, lack)
  end
  local rows, totals = usage_of(trace, options), { other = 0, stepless = 0 }
  add_to(totals, trace, options)
  return with_notes(rows, options, totals)
end

return devices
