local changes = require "lutra.analyses.diff.changes"
local families = require "lutra.analyses.diff.families"
local gate = require "lutra.analyses.diff.gate"
local lutra = require "lutra"
local soundness = require "lutra.analyses.diff.soundness"
local values = require "lutra.analyses.diff.values"
local with_short_names = require "lutra.layouts.kernel-names"

---@param given (string|lutra.Trace)[]
---@param options table
---@return lutra.RunValues[]
local function measured(given, options)
  local runs = {}
  for index, run in ipairs(given) do
    if type(run) == "string" then
      collectgarbage() -- each trace may take much of the memory
      run = lutra.open(run, options)
    end
    runs[index] = values.of(run, options)
  end
  return runs
end

---@generic T
---@param first T[]
---@param second T[]
---@return T[]
local function end_to_end(first, second)
  return table.move(second, 1, #second, #first + 1, { table.unpack(first) })
end

---@param trace? lutra.Trace
---@param options table
---@return lutra.RunValues[] before
---@return lutra.RunValues[] after
local function sides_of(trace, options)
  local has_sets = #options.before > 0 or #options.after > 0
  local before, after = options.before, options.after
  if trace and options.other and not has_sets then
    before, after = { trace }, { options.other }
  elseif trace and trace ~= options.before[1] or #options.before == 0 or #options.after == 0 then
    lutra.fail(
      "give two traces, or else --before TRACE... --after TRACE...; see lutra diff --help",
      2
    )
  end
  local twice = (has_sets or options.fail_over) and soundness.given_twice(end_to_end(before, after))
  if twice then
    lutra.fail(twice .. " is given twice; each run may count once, on one side", 2)
  end
  return measured(before, options), measured(after, options)
end

---What was found.
---@class lutra.Comparison
---@field rows lutra.Table
---@field notes string[]
---@field names lutra.Table[] # slices that have short names
---@field title string
---@field verdict? string

---@param result lutra.Comparison # which gains its rows, and more notes
---@param before lutra.RunValues[]
---@param after lutra.RunValues[]
---@param options table
---@param threshold? lutra.Threshold
local function compare_sets(result, before, after, options, threshold)
  local all = changes.of_sets(before, after)
  local floor = gate.floor(all, tostring(options.floor))
  local rows, tested = gate.with_noise(all, floor)
  local too_few = gate.too_few(#before, #after, tested)
  if too_few and threshold then
    lutra.fail(too_few .. "; or compare fewer keys, with --where or --floor", 2)
  end
  result.rows, result.title =
    rows, (", in the medians of %d runs before and %d after"):format(#before, #after)
  result.notes[#result.notes + 1] = too_few and too_few .. "."
  if threshold then
    local past = gate.past(rows:where(options.having or "true"), threshold, floor)
    local note = "Keys that grew by more than %s, but no more than noise may explain: %d."
    local unsure = past:value "count(not beyond_noise)"
    result.notes[#result.notes + 1] = unsure > 0 and note:format(threshold.text, unsure) or nil
    result.verdict =
      gate.verdict(rows:where(options.having or "true"), past:where "beyond_noise", threshold)
  end
end

---@param trace? lutra.Trace
---@param options table
---@return lutra.Comparison
local function compared(trace, options)
  local threshold = options.fail_over and gate.threshold(options.fail_over)
  local before, after = sides_of(trace, options)
  local result, is_noted = { notes = {}, names = {}, title = "" }, {}
  local runs, healths = end_to_end(before, after), {}
  for index, run in ipairs(runs) do
    result.names[#result.names + 1], healths[index] = run.names, run.health
    for _, note in ipairs(run.notes) do
      result.notes[#result.notes + 1], is_noted[note] = not is_noted[note] and note or nil, true
    end
  end
  if families.fold(runs) then
    table.insert(
      result.notes,
      "Names whose ids differ between the runs are one key, with # for the ids; --keep-ids keeps them apart."
    )
  end
  if #options.before > 0 then
    compare_sets(result, before, after, options, threshold)
  else
    result.rows = changes.of_runs(before[1], after[1])
    local floor = gate.floor(result.rows, tostring(options.floor))
    local chosen = result.rows:where(options.having or "true")
    result.verdict = threshold
      and gate.verdict(chosen, gate.past(chosen, threshold, floor), threshold)
  end
  result.verdict = threshold and soundness.verdict(healths) or result.verdict
  return result
end

---@param rows lutra.Table
---@param notes string[]
---@param options table
---@return lutra.Table
local function listed(rows, notes, options)
  for _, note in ipairs(notes) do
    rows = rows:with_note(note)
  end
  return rows:arranged(options):top(options.top)
end

---@param file file*
---@param result lutra.Comparison
---@param options table
local function write(file, result, options)
  local changed = result.rows:where "change ~= 0 or status"
  local count = #changed == 0 and "No change" or ("Changed: %d"):format(#changed)
  file:write(("%s, of %d keys%s\n"):format(count, #result.rows, result.title))
  if #changed > 0 then
    local shown =
      with_short_names(listed(changed, result.notes, options), table.unpack(result.names))
    shown:write(file, "table", { change = "human|signed", percent = "human|signed" })
  end
end

return lutra.command {
  summary = "What changed between two traces or two sets of runs, largest change first",
  group = "change",
  description = "A metric is count, total, mean, max or a percentile such as p95, of the durations; running, "
    .. "runnable, sleeping or blocked, of threads; any aggregate, such as p95(self); or any column or "
    .. "expression, which is summed. Between sets, --fail-over counts only growth that is beyond the noise.",
  input = { name = "A", help = "the trace before", optional = true },
  common = { "from", "to", "where", "process", "thread", "sort", "top", by = "name" },
  -- stylua: ignore
  answer_columns = {
    "before", "after", "change", "percent", "status", "before_spread", "after_spread", "before_runs",
    "after_runs", "chance", "beyond_noise",
  },
  options = {
    { "other", type = "trace", value = "B", help = "the trace after" },
    {
      "--before",
      many = true,
      several = true,
      value = "TRACE",
      help = "in place of A: the runs before",
    },
    {
      "--after",
      many = true,
      several = true,
      value = "TRACE",
      help = "in place of B: the runs after",
    },
    { "--metric", type = "expression", default = "total", help = "what to compare" },
    { "--per", choices = { "frame", "step", "second" }, help = "divide by the length of each run" },
    {
      "--table",
      value = "NAME",
      help = "whose rows (default: slices, or threads for their metrics)",
    },
    { "--all", type = "flag", help = "also compare slices that only repeat the time of others" },
    {
      "--keep-ids",
      type = "flag",
      help = "compare names that differ only in their ids one by one",
    },
    {
      "--fail-over",
      value = "N%,AMOUNT",
      help = "exit 3 if any key grew by more than 10%, 1ms or both, if most was not compared, "
        .. "or if a run is cut or damaged",
    },
    {
      "--floor",
      default = "0.1%",
      value = "AMOUNT",
      help = "keys under this never fail: a share of the sum before, or such as 1ms",
    },
  },
  run = function(trace, options)
    local result = compared(trace, options)
    return listed(result.rows, result.notes, options),
      function(file)
        write(file, result, options)
      end,
      result.verdict
  end,
}
