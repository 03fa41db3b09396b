local frames = require "lutra.analyses.frames"
local layout = require "lutra.layouts.frames"
local lutra = require "lutra"

---@class lutra.FramesCommandOptions: lutra.FrameOptions
---@field each boolean
---@field causes boolean

local CAUSE_COLUMNS = { "cause", "frames", "max", "slice" }
-- stylua: ignore
local FRAME_COLUMNS = {
  "frames", "late", "late_share", "p50", "p90", "p99", "max", "running", "runnable", "sleeping", "blocked",
  "io_wait", "not_traced", "slowest_part", "cause", "slice", "app", "system", "dropped", "stuffed", "unknown",
}

return lutra.command {
  summary = "Android's and OpenHarmony's frames: how long they take, how many are late, and why",
  group = "time",
  description = "A frame counts in full if it starts between --from and --to. "
    .. "--where can use a frame's token, verdict and overrun, and the columns of its slice on the UI thread.",
  common = { "from", "to", "where", "process", "thread", "sort", top = 0 },
  ---@param options lutra.FramesCommandOptions
  answer_columns = function(options)
    if options.causes then
      return CAUSE_COLUMNS
    end
    return FRAME_COLUMNS
  end,
  options = {
    {
      "--budget",
      type = "duration",
      value = "TIME",
      help = "frames longer than this are late (default: the platform's verdict, or else the screen's period)",
    },
    { "--each", type = "flag", help = "a row for each frame" },
    { "--causes", type = "flag", help = "a row for each cause of late frames" },
    {
      "--slices",
      type = "flag",
      help = "go by the threads' slices, even if the trace has a frame timeline",
    },
  },
  ---@param options lutra.FramesCommandOptions
  run = function(trace, options)
    local judged = frames.judged(trace, options)
    if options.each and options.causes then
      lutra.fail("give only one of --each and --causes", 2)
    elseif options.causes then
      return frames.by_cause(trace, judged):listed(options)
    elseif options.each then
      local rows = frames.explained(trace, judged):listed(options)
      return rows, function(file)
        trace:with_recorded_ids(rows):write(file)
      end
    end
    local rows = frames.by_process(judged):listed(options)
    return rows, function(file)
      layout(file, trace, rows, judged, options)
    end
  end,
}
