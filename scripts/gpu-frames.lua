local frames = require "lutra.formats.utrace.frames"
local gpu = require "lutra.analyses.gpu"
local lutra = require "lutra"

---@class lutra.GpuFramesOptions: lutra.GpuFrameRange
---@field each boolean

---@param file file*
---@param chosen lutra.Table
local function conclude(file, chosen)
  local busy, idle = chosen:value "sum(busy) or 0", chosen:value "sum(idle) or 0"
  if busy > 0 then
    local worst = chosen:sort("-busy"):record()
    file:write(
      ("\nBusy %.1f%% of the time. The worst frame is %d, of context %d.\n"):format(
        100 * (busy / (busy + idle)),
        worst.frame,
        worst.context
      )
    )
    local own = lutra.show(worst.worst_own, "duration")
    file:write(("Its worst work is %s, with %s.\n"):format(lutra.show(worst.worst_work), own))
  end
end

return lutra.command {
  summary = "u_trace: the GPU's busy and idle time per frame",
  group = "time",
  description = "A frame counts in full if it starts between --from and --to. "
    .. "--where can use the columns that --each shows.",
  input = { name = "LOG" },
  needs = {
    "work",
    what = "timed GPU work",
    remedy = "check that the application ran, and that the driver's tracepoints are on",
  },
  common = { "from", "to", "where", "sort", top = 0 },
  -- stylua: ignore
  answer_columns = {
    "measure", "frames", "mean", "median", "p50", "p90", "p99", "worst", "max", "total",
  },
  options = { frames.FIRST, frames.LAST, { "--each", type = "flag", help = "list the frames" } },
  ---@param options lutra.GpuFramesOptions
  run = function(trace, options)
    local chosen, which = frames.chosen(trace, options)
    chosen = gpu.with_worst_work(trace, chosen)
    if options.where then
      chosen = chosen:where(options.where)
      which = ("%s; --where keeps %d"):format(which, #chosen)
    end
    local rows, shown
    if options.each then
      rows = chosen:drop("partial"):listed(options)
      shown = rows
    else
      rows = gpu.statistics(chosen):listed(options)
      shown = rows:drop("median", "worst"):with_note(rows:notes()) -- they repeat p50 and max
    end
    return rows,
      function(file)
        file:write(which, "\n\n")
        shown:write(file)
        conclude(file, chosen)
      end
  end,
}
