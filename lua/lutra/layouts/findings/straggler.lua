-- The rank of a job that the others wait for.
local ranks = require "lutra.analyses.devices.ranks"

return {
  needs = { "captures", device_work = { "rank" } },
  find = function(trace, scope, say)
    local traces, all = trace:split_by_rank(), {}
    if #traces < 2 or trace.device_work:value "count_distinct(rank)" < #traces then
      return
    end
    for number, rank in ipairs(traces) do
      all[number] = ranks.of(rank, trace:window(scope))
    end
    local waits, note = ranks.compared(all)
    if #waits:where "straggler" > 0 then
      say { note, command = { "devices" }, is_bad = true }
    end
  end,
}
