-- What changed between two runs, or between two sets of runs, and whether that fails a gate.
local changes = require "lutra.analyses.diff.changes"
local families = require "lutra.analyses.diff.families"
local gate = require "lutra.analyses.diff.gate"
local job = require "lutra.analyses.devices.job"
local lutra = require "lutra"
local sampling = require "lutra.analyses.diff.sampling"
local soundness = require "lutra.analyses.diff.soundness"
local validate = require "lutra.analyses.common.validate"
local values = require "lutra.analyses.diff.values"

local diff = {}

---@class lutra.DiffOptions: lutra.StackOptions
---@field metric? string
---@field table? string
---@field kernels? boolean # the work of devices, in place of slices
---@field startups? boolean # the starts of apps
---@field frames? boolean
---@field functions? boolean # by sampled stacks
---@field fail_above? string|number
---@field per? "frame"|"step"|"second"
---@field all? boolean # also the slices that only repeat the time of others
---@field keep_ids? boolean
---@field fail_over? string|number
---@field floor? string|number

---A trace, or its path, so that it is open only while it is measured.
---@alias lutra.TraceOrPath lutra.Trace|string

---@param runs lutra.TraceOrPath[]
---@param options lutra.DiffOptions
---@return lutra.RunValues[]
local function measured(runs, options)
  local found = {}
  for index, run in ipairs(runs) do
    found[index] = values.of(job.opened(run, options), options)
  end
  return found
end

---@generic T
---@param first T[]
---@param second T[]
---@return T[]
local function end_to_end(first, second)
  return table.move(second, 1, #second, #first + 1, { table.unpack(first) })
end

local FOLDED = "Names that differ only in their ids are compared as one key, with # in place of the id; "
  .. "--keep-ids keeps them apart."

---Names that differ only in their ids become one key.
---@param runs lutra.RunValues[] # which are changed
---@return string[] # the notes of all, each once
local function fold_families(runs)
  local notes, is_noted = {}, {}
  for _, run in ipairs(runs) do
    for _, note in ipairs(run.notes) do
      if not is_noted[note] then
        table.insert(notes, note)
        is_noted[note] = true
      end
    end
  end
  if families.fold(runs) then
    table.insert(notes, FOLDED)
  end
  return notes
end

---@param before lutra.RunValues[] # one
---@param after lutra.RunValues[]
---@param options lutra.DiffOptions
---@param threshold? lutra.Threshold
---@return lutra.Table
---@return string? verdict
local function of_runs(before, after, options, threshold)
  local rows = changes.of_runs(before[1], after[1])
  local floor = gate.floor(rows, options.floor)
  if before[1].variances and after[1].variances then
    rows = sampling.with_noise(rows, before[1], after[1])
  end
  if not threshold then
    return rows
  end
  local chosen = rows:where(options.having or "true")
  local past = gate.past(chosen, threshold, floor)
  if past:has "beyond_noise" then
    past = past:where "beyond_noise"
  end
  return rows, gate.verdict(chosen, past, threshold)
end

---@param before lutra.RunValues[]
---@param after lutra.RunValues[]
---@param options lutra.DiffOptions
---@param threshold? lutra.Threshold
---@return lutra.Table
---@return string? verdict
local function of_sets(before, after, options, threshold)
  local all = changes.of_sets(before, after)
  local floor = gate.floor(all, options.floor)
  local rows, tested = gate.with_noise(all, floor)
  local too_few = gate.too_few(#before, #after, tested)
  if too_few and threshold then
    lutra.fail(too_few .. ", or compare fewer keys with --where or --floor", 2)
  elseif too_few then
    return rows:with_note(("There are %s."):format(too_few))
  elseif not threshold then
    return rows
  end
  local chosen = rows:where(options.having or "true")
  local past = gate.past(chosen, threshold --[[@as lutra.Threshold]], floor)
  local unsure = past:value "count(not beyond_noise)"
  if unsure > 0 then
    local note = "Keys that grew by more than %s, but pass because the growth may be noise: %d."
    rows = rows:with_note(note:format(threshold.text, unsure))
  end
  return rows, gate.verdict(chosen, past:where "beyond_noise", threshold)
end

---@param before lutra.TraceOrPath[]
---@param after lutra.TraceOrPath[]
---@param options lutra.DiffOptions
---@param compare function # `of_runs` or `of_sets`
---@return lutra.Table
---@return string? verdict
---@return lutra.Table[] # the names of each run's kernels
local function compared(before, after, options, compare)
  if #before == 0 or #after == 0 then
    lutra.fail("give at least one run before and one after", 2)
  elseif options.per then
    validate.choice("per", options.per, { "frame", "step", "second" })
  end
  local threshold
  if options.fail_over then
    threshold = gate.threshold(options.fail_over)
  end
  local twice = soundness.given_twice(end_to_end(before, after))
  if twice and (threshold or compare == of_sets) then
    lutra.fail(twice .. " is given twice; give each run only once, either before or after", 2)
  end
  local earlier, later = measured(before, options), measured(after, options)
  local runs, names, healths = end_to_end(earlier, later), {}, {}
  for _, run in ipairs(runs) do
    if run.names then
      table.insert(names, run.names)
    end
    if run.health then
      table.insert(healths, run.health)
    end
  end
  if runs[1].variances or runs[1].event then
    sampling.refuse_other_events(runs)
  end
  local notes = fold_families(runs)
  local rows, verdict = compare(earlier, later, options, threshold)
  if options.fail_above then
    local above = gate.limit_verdict(rows:where(options.having or "true"), options.fail_above)
    verdict = verdict or above
  end
  rows = rows:without_notes():with_note(notes):with_note(rows:notes())
  return rows, soundness.verdict(healths) or verdict, names
end

---@param before lutra.TraceOrPath
---@param after lutra.TraceOrPath
---@param options? lutra.DiffOptions
---@return lutra.Table # the keys, before, after, change, percent, status; the largest change first
---@return string? # why the gate fails, if `fail_over` is given
---@return lutra.Table[] # for each run with kernels, their `name` and `short_name`
function diff.runs(before, after, options)
  return compared({ before }, { after }, options or {}, of_runs)
end

---As `runs`, of the medians; with each side's spread and number of runs, `chance` and `beyond_noise`.
---@param before lutra.TraceOrPath[]
---@param after lutra.TraceOrPath[]
---@param options? lutra.DiffOptions
---@return lutra.Table
---@return string?
---@return lutra.Table[]
function diff.sets(before, after, options)
  return compared(before, after, options or {}, of_sets)
end

return diff
