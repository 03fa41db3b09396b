local frames = require "lutra.formats.utrace.frames"
local lutra = require "lutra"

---@class lutra.GpuTopOptions: lutra.GpuFrameRange
---@field by string

local KEYS = {
  shader = "shader",
  label = "label",
  kind = "if op then name .. ' ' .. op else name end",
  pass = "pass",
}

return lutra.command {
  summary = "u_trace: what takes the GPU's time, per frame",
  group = "time",
  description = "A frame counts in full if it starts between --from and --to. "
    .. "--where can use the columns of the table work.",
  input = { name = "LOG" },
  needs = {
    "work",
    what = "timed GPU work",
    remedy = "check that the application ran, and that the driver's tracepoints are on",
  },
  common = { "from", "to", "where", "sort", top = 0 },
  -- stylua: ignore
  answer_columns = {
    "per_frame", "calls_per_frame", "share", "calls", "total", "kind",
  },
  options = {
    {
      "--by",
      choices = { "shader", "label", "kind", "pass" },
      default = "shader",
      help = "group by this",
    },
    frames.FIRST,
    frames.LAST,
  },
  ---@param options lutra.GpuTopOptions
  run = function(trace, options)
    local by = options.by
    trace:need(
      trace.work:where(KEYS[by]),
      "work with a " .. by,
      "try --by kind; arguments need Mesa 25.1 for CSV, or MESA_GPU_TRACES=print"
    )
    local chosen, which = frames.chosen(trace, options)
    local all = frames.hot(trace, chosen, by, KEYS[by], options.where)
    if #all:where(by .. " == '(none)'") > 0 then
      all = all:with_note(
        ("(none) is the work that names no %s; --by kind says what it is."):format(by)
      )
    end
    local rows = all:listed(options)
    return rows,
      function(file)
        file:write(which, "\n\n")
        rows:write(file, "table", { calls_per_frame = ".1" })
      end
  end,
}
