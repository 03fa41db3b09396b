-- The rank of a job that the others wait for.
local devices = require "lutra.analyses.devices"

return {
  needs = { "captures", device_work = { "rank" } },
  find = function(trace, scope, say)
    local ranks = trace:split_by_rank()
    if #ranks < 2 or trace.device_work:value "count_distinct(rank)" < #ranks then
      return
    end
    local rows = devices.use(trace, trace:window(scope))
    if #rows:where "straggler" > 0 then
      say { rows:notes()[1], command = { "devices" }, is_bad = true }
    end
  end,
}
