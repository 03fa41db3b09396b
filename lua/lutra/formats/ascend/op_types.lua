-- The time of each type of operator: the sum of its operators' mean times.

---@param runs lutra.Table
---@return lutra.Table # device, op_type, time, share, ops, runs, total
return function(runs)
  local types = runs
    :where("op")
    :group({ "device", "op_type", "op" }, { "runs = count()", "total = sum(dur)" })
    :group({ "device", "op_type" }, {
      "ops = count()",
      "runs = sum(runs)",
      "total = sum(total)",
      "time = scale(sum(scale(total, 1000, runs)), 1, 1000)",
    })
  return types
    :over("device", { all = "whole(sum(time))" })
    :select(
      "device",
      "op_type",
      "time",
      "share = percent(100 * (time / all))",
      "ops",
      "runs",
      "total"
    )
    :sort("device", "-time")
end
