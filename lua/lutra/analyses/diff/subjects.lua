-- What `diff` can compare by a flag, in place of a table: kernels, the starts of apps, and frames.
local devices = require "lutra.analyses.devices"
local frames = require "lutra.analyses.frames"
local lutra = require "lutra"
local startups = require "lutra.analyses.startups"

local subjects = {}

---@class lutra.DiffSubject
---@field table string # what messages call its rows
---@field rows fun(trace: lutra.Trace, options: lutra.Options): lutra.Table
---@field is_whole? boolean # `rows` applies the options itself, and cuts no row
---@field by string[] # the default
---@field metric? string # the default
---@field metrics table<string, string> # the aggregates that names of metrics stand for

---@type table<string, lutra.DiffSubject>
local SUBJECTS = {
  kernels = { table = "device_work", rows = devices.work, by = { "short_name" }, metrics = {} },
  startups = {
    table = "startups",
    rows = startups.list,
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

---@param options lutra.DiffOptions
---@return lutra.DiffSubject?
function subjects.chosen(options)
  local chosen
  for flag, subject in pairs(SUBJECTS) do
    if options[flag] and (chosen or options.table) then
      lutra.fail("give only one of --kernels, --startups, --frames and --table", 2)
    elseif options[flag] then
      chosen = subject
    end
  end
  return chosen
end

return subjects
