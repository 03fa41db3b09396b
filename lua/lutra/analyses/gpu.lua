-- A GPU's frames, from u_trace. formats/utrace/frames chooses them, and adds up their work.
local gpu = {}

---@param frames lutra.Table
---@param column string
---@return lutra.Table # one row
local function statistics_of(frames, column)
  return frames:select("time = " .. column):group({}, {
    "measure = $column",
    "frames = count(time)",
    "mean = mean(time)",
    "median = median(time)",
    "p50 = median",
    "p90 = p90(time)",
    "p99 = p99(time)",
    "worst = max(time)",
    "max = worst",
    "total = sum(time)",
  }, { column = column })
end

---@param frames lutra.Table
---@return lutra.Table # a row for each `measure`: busy, idle and interval
function gpu.statistics(frames)
  return statistics_of(frames, "busy"):concat(
    statistics_of(frames, "idle"),
    statistics_of(frames, "interval")
  )
end

---@param trace lutra.Trace
---@param frames lutra.Table
---@return lutra.Table # with the work that adds the most time to each: `worst_work`, and `worst_own`
function gpu.with_worst_work(trace, frames)
  local keys = { "context", "frame" }
  local worst = trace.work
    :over(keys, "is_worst = own == whole(max(own))")
    :where("is_worst")
    :distinct(keys)
    :with("detail = label or shader")
    :select(
      "context",
      "frame",
      "worst_own = own",
      "worst_work = if detail then name .. ' (' .. detail .. ')' else name end"
    )
  return frames:join(worst, keys)
end

return gpu
