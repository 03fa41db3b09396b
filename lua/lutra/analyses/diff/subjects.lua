-- What `diff` can compare by a flag, in place of a table: kernels, functions, the starts of apps, and frames.
local devices = require "lutra.analyses.devices"
local frames = require "lutra.analyses.frames"
local functions = require "lutra.analyses.functions"
local lutra = require "lutra"
local startups = require "lutra.analyses.startups"

local subjects = {}

local THREAD_TIMES = { running = true, runnable = true, sleeping = true, blocked = true }
subjects.THREAD_TIMES = THREAD_TIMES

---@class lutra.DiffSubject
---@field table string # what messages call its rows
---@field rows fun(trace: lutra.Trace, options: any): lutra.Table
---@field is_whole? boolean # `rows` applies the options itself, and cuts no row
---@field incomplete? fun(trace: lutra.Trace): string? # what of it the trace shows only in part
---@field by string[] # the default
---@field metric? string # the default
---@field is_sampled? boolean # its values are estimates from samples
---@field metrics table<string, string> # the aggregates that names of metrics stand for

---@type table<string, lutra.DiffSubject>
local SUBJECTS = {
  kernels = { table = "device_work", rows = devices.work, by = { "short_name" }, metrics = {} },
  functions = {
    table = "functions",
    rows = function(trace, options)
      local rows = functions.of(trace, functions.chosen(trace, options))
      if options.metric:find "total" and #rows > 0 and rows:value "count(total)" == 0 then
        lutra.fail(
          trace.name .. " has no callers, so its totals are unknown; compare --metric self"
        )
      end
      return rows
    end,
    is_whole = true,
    by = { "name" },
    metric = "self",
    metrics = {},
    is_sampled = true,
  },
  startups = {
    table = "startups",
    rows = startups.list,
    incomplete = startups.incomplete,
    is_whole = true,
    by = { "package", "type" },
    metric = "dur",
    metrics = {
      dur = "mean(dur)",
      first_display = "mean(first_display)",
      full_display = "mean(full_display)",
    },
  },
  frames = {
    table = "frames",
    rows = function(trace, options)
      -- A process has another id in each run.
      return frames.judged(trace, options):with "process_name = process_name or tostring(process)"
    end,
    is_whole = true,
    by = { "process_name" },
    metric = "late_share",
    metrics = {
      late_share = "if count(late ~= nil) > 0 then percent(100 * count(late) / count()) end",
      late = "count(late)",
    },
  },
}

---A recording that has samples and no slices is compared by its functions.
---@param trace lutra.Trace
---@param options lutra.DiffOptions
---@return lutra.DiffSubject?
function subjects.chosen(trace, options)
  local chosen
  for flag, subject in pairs(SUBJECTS) do
    if options[flag] and (chosen or options.table) then
      lutra.fail("give only one of --kernels, --functions, --startups, --frames and --table", 2)
    elseif options[flag] then
      chosen = subject
    end
  end
  if chosen or options.table then
    return chosen
  elseif options.slice or options.event or options.off_cpu then
    return SUBJECTS.functions
  elseif
    trace:has "samples"
    and not THREAD_TIMES[options.metric]
    and #trace.slices == 0
    and functions.are_in(trace)
  then
    return SUBJECTS.functions
  end
end

return subjects
