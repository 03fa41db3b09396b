local frames = require "lutra.formats.utrace.frames"
local lutra = require "lutra"

-- People get the names that other commands use.
local SHOWN = { "measure", "frames", "mean", "p50 = median", "p90", "p99", "max = worst", "total" }

---@param chosen lutra.Table
---@param column string
---@return lutra.Table
local function statistics(chosen, column)
  local rows = chosen:select("time = " .. column)
  return rows
    :group({}, {
      "frames = count(time)",
      "mean = mean(time)",
      "median = median(time)",
      "p90 = p90(time)",
      "p99 = p99(time)",
      "worst = max(time)",
      "total = sum(time)",
    })
    :select({
      "measure = $column",
      "frames",
      "mean",
      "median",
      "p50 = median",
      "p90",
      "p99",
      "worst",
      "max = worst",
      "total",
    }, { column = column })
end

---@param trace lutra.Trace
---@param chosen lutra.Table # frames
---@return lutra.Table # with the piece of work that adds the most time to each: `worst_work`, and `worst_own`
local function with_worst_work(trace, chosen)
  local keys = { "context", "frame" }
  local worst = trace.work:over(keys, "is_worst = own == whole(max(own))"):where("is_worst"):with {
    "detail = label or shader",
    "described = name .. (' (' .. detail .. ')' or '')",
  }
  return chosen:join(
    worst:group(keys, { "worst_own = first(own)", "worst_work = first(described)" }),
    keys
  )
end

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
  summary = "u_trace: GPU time per frame, and busy against idle",
  group = "time",
  description = "A frame counts, whole, if it starts between --from and --to. --where sees the columns of --each.",
  input = { name = "LOG" },
  needs = {
    "work",
    what = "timed GPU work",
    remedy = "check that the application ran, and that the driver's tracepoints are on",
  },
  common = { "from", "to", "where", "sort", top = 0 },
  -- stylua: ignore
  answer_columns = {
    "measure", "frames", "mean", "median", "p90", "p99", "worst", "total",
  },
  options = { frames.FIRST, frames.LAST, { "--each", type = "flag", help = "list the frames" } },
  run = function(trace, options)
    local chosen, which = frames.chosen(trace, options)
    chosen = with_worst_work(trace, chosen)
    if options.where then
      chosen = chosen:where(options.where)
      which = ("%s; --where keeps %d"):format(which, #chosen)
    end
    local rows = options.each and chosen:drop "partial"
      or statistics(chosen, "busy"):concat(
        statistics(chosen, "idle"),
        statistics(chosen, "interval")
      )
    rows = rows:arranged(options)
    return rows:top(options.top),
      function(file)
        file:write(which, "\n\n")
        local shown = options.each and rows or rows:select(SHOWN)
        shown:top(options.top):write(file)
        conclude(file, chosen)
      end
  end,
}
