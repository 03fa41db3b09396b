local diff = require "lutra.analyses.diff"
local layout = require "lutra.layouts.diff"
local lutra = require "lutra"

---@class lutra.DiffCommandOptions: lutra.DiffOptions
---@field other? lutra.Trace
---@field before string[]
---@field after string[]

return lutra.command {
  summary = "What changed between two traces or two sets of runs, largest change first",
  group = "change",
  description = "A metric is a statistic of the durations (count, total, mean, max, or a percentile such as p95), "
    .. "a thread state (running, runnable, sleeping or blocked), an aggregate such as p95(self), "
    .. "or an expression to sum. With --before and --after, --fail-over ignores growth that noise can explain.",
  input = { name = "A", help = "the trace before", optional = true },
  common = { "from", "to", "where", "process", "thread", "sort", "top" },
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
    {
      "--by",
      type = "columns",
      value = "COLUMNS",
      help = "group by these columns (default: name)",
    },
    {
      "--kernels",
      type = "flag",
      help = "compare the work on accelerators, by short_name unless --by is given",
    },
    {
      "--functions",
      type = "flag",
      help = "compare functions by their sampled self time (the default with no slices)",
    },
    {
      "--slice",
      value = "NAME",
      help = "compare only the functions that ran inside the slices of this name",
    },
    { "--event", value = "NAME", help = "the sampled event by which to compare functions" },
    { "--off-cpu", type = "flag", help = "compare the functions in which threads waited" },
    { "--startups", type = "flag", help = "compare the starts of apps, by package and type" },
    { "--frames", type = "flag", help = "compare the share of late frames, by process_name" },
    {
      "--metric",
      type = "expression",
      help = "what to compare (default: total; self for functions, dur for starts, and late_share for frames)",
    },
    {
      "--per",
      choices = { "frame", "step", "second" },
      help = "divide by each run's number of these",
    },
    {
      "--table",
      value = "NAME",
      help = "the table to compare (default: slices, or threads for a thread state)",
    },
    { "--all", type = "flag", help = "include slices that repeat others' time, such as totals" },
    {
      "--keep-ids",
      type = "flag",
      help = "do not merge names that differ only in an id",
    },
    {
      "--fail-over",
      value = "N%,AMOUNT",
      help = "exit 3 if any key grew by more than this, such as 10%, 1ms or 10%,1ms (both); "
        .. "also if a run is cut or damaged, or if most of the first run could not be compared",
    },
    {
      "--fail-above",
      value = "LIMIT",
      help = "exit 3 if any key is above this after, such as 500ms or 5%; also if a run is cut or damaged",
    },
    {
      "--floor",
      default = "0.1%",
      value = "AMOUNT",
      help = "keys smaller than this never fail: an amount such as 1ms, or a share of the first run's sum",
    },
  },
  ---@param trace? lutra.Trace
  ---@param options lutra.DiffCommandOptions
  run = function(trace, options)
    local changes, verdict, names
    local has_pair = trace and options.other and #options.before + #options.after == 0
    local has_sets = #options.before > 0
      and #options.after > 0
      and (not trace or trace == options.before[1])
    if trace and has_pair then
      changes, verdict, names = diff.runs(trace, options.other, options)
    elseif has_sets then
      changes, verdict, names = diff.sets(options.before, options.after, options)
    else
      lutra.fail(
        "give two traces, or else --before TRACE... --after TRACE...; see lutra diff --help",
        2
      )
    end
    local function as_text(file)
      layout(file, changes, names, options)
    end
    return changes:listed(options), as_text, verdict
  end,
}
