local lutra = require "lutra"
local ranks = require "lutra.models.devices.ranks"
local usage = require "lutra.models.devices.usage"

---What is kept of one trace.
---@class lutra.RankUsage
---@field rows lutra.Table # by the keys that were asked for
---@field steps lutra.Table # by device and step
---@field other integer # the time of work whose kind is not known

---@param trace lutra.Trace
---@param number integer # of the trace, among those given
---@param options table
---@return lutra.RankUsage # whose tables have `number`, `rank` and `trace`
local function usage_of(trace, number, options)
  local work = trace:need("device_work", usage.NEEDS.what, usage.NEEDS.remedy)
  if options.by == "step" then
    local remedy = "mark them, as with the profiler's step() in PyTorch"
    trace:need(work:where "step", "steps that hold any work", remedy)
  end
  local values = { number = number, name = trace.name, rank = work:value "first(rank)" or -1 }
  local function by(keys)
    local rows = usage.by(usage.within(trace, work, keys, options), keys)
    return rows:with({ "number = $number", "rank = $rank >= 0 and $rank", "trace = $name" }, values)
  end
  local rows = by(options.by == "device" and { "device" } or { "device", options.by })
  local other =
    trace:narrow(work, options):where("kind == 'other'"):union("device"):value "sum(dur)"
  local needs_steps = #options.others > 0 and options.by == "device"
  return { rows = rows, steps = needs_steps and by { "device", "step" } or rows, other = other or 0 }
end

---@param first lutra.Table
---@param second lutra.Table
---@return lutra.Table # end to end; a key that is a number in only one of them becomes text
local function together(first, second)
  if #first > 0 and #second > 0 and first:unit "busy" ~= second:unit "busy" then
    lutra.fail "only some of the traces count ticks of unknown length, so they cannot be compared"
  end
  for _, key in ipairs { "device", "stream" } do
    local as_text = ("%s = %s .. ''"):format(key, key)
    if
      first:has(key)
      and first:select(key):columns()[1].type ~= second:select(key):columns()[1].type
    then
      first, second = first:with(as_text), second:with(as_text)
    end
  end
  return first:concat(second)
end

---@param all lutra.RankUsage
---@param options table
---@return lutra.Table
local function across_ranks(all, options)
  local rows, note = all.rows, nil
  if options.by == "device" then
    rows, note = ranks.with_straggler(rows, all.steps)
    rows = rows:sort "rank"
  elseif options.by == "step" then
    rows, note = ranks.with_stragglers_by_step(rows)
    rows = rows:sort("step", "rank")
  end
  return rows:select("rank"):beside(rows:drop "number"):with_note(note)
end

---@param rows lutra.Table
---@param options table
---@param other integer # the time of work whose kind is not known
---@return lutra.Table
local function with_notes(rows, options, other)
  if rows:value "sum(communication)" == 0 then
    rows = rows:with_note "There is no communication, so none can be hidden behind compute."
  end
  if options.by == "step" and rows:value "count(not step)" > 0 then
    rows = rows:with_note "A row with no step holds the work that was launched outside every step."
  end
  local unknown = "The trace does not tell the kind of %s of the work, which counts only as busy."
  return rows:with_note(other > 0 and unknown:format(lutra.show(other, rows:unit "busy")) or nil)
end

return lutra.command {
  summary = "How busy each accelerator was, and whether compute hides communication",
  group = "waits",
  description = "Give the traces of several ranks to get a row for each, and to have the straggler named.",
  needs = usage.NEEDS,
  common = { "from", "to", "where", "sort", top = 0 },
  options = {
    { "others", many = true, value = "TRACE", help = "the traces of the other ranks" },
    {
      "--by",
      choices = { "device", "step", "stream" },
      default = "device",
      help = "what a row is",
    },
  },
  run = function(trace, options)
    local all = usage_of(trace, 1, options)
    for index, given in ipairs(options.others) do
      collectgarbage() -- each trace may take much of the memory
      local more = usage_of(
        type(given) == "string" and lutra.open(given, options) or given,
        index + 1,
        options
      )
      all.rows, all.steps = together(all.rows, more.rows), together(all.steps, more.steps)
      all.other = all.other + more.other
    end
    local rows = #options.others > 0 and across_ranks(all, options)
      or all.rows:drop("number", "rank", "trace")
    return with_notes(rows, options, all.other):arranged(options):top(options.top)
  end,
}
