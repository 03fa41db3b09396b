local frames = require "lutra.analyses.frames"
local layout = require "lutra.layouts.frames"
local lutra = require "lutra"

---@class lutra.FramesCommandOptions: lutra.FrameOptions
---@field each boolean

return lutra.command {
  summary = "Android's and OpenHarmony's frames: how long they take, how many are late, and why",
  group = "time",
  description = "A frame counts in full if it starts between --from and --to. "
    .. "--where can use the columns of the table slices.",
  common = { "from", "to", "where", "process", "thread", "sort", top = 0 },
  -- stylua: ignore
  answer_columns = {
    "frames", "late", "late_share", "p50", "p90", "p99", "max", "running", "runnable", "sleeping", "blocked",
    "io_wait", "not_traced", "slowest_part",
  },
  options = {
    {
      "--budget",
      type = "duration",
      value = "TIME",
      help = ("frames longer than this are late (default: %s)"):format(frames.BUDGET),
    },
    { "--each", type = "flag", help = "a row for each frame" },
  },
  ---@param options lutra.FramesCommandOptions
  run = function(trace, options)
    local judged = frames.judged(trace, options)
    if options.each then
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
