-- A thread whose process is unknown is in the one that its markers name.
local claims = {}

---@param markers lutra.Table # ts, tid, pid, phase, name; in order of time
---@param threads lutra.Table
---@return lutra.Table # each `pid` that a `tid` with none writes, when it `last` does, and in which `counter` if any
function claims.of(markers, threads)
  return markers
    :select("ts", "tid", "pid", "phase", "name")
    :drop("raw")
    :semi_join(threads:where "not pid", "tid")
    :group({ "tid", "pid", "counter = if phase == 'C' then name end" }, "last = last(ts)")
    :where "pid"
end

---A driver's counters tell nothing: it writes them from whichever thread is running, under a fixed pid such as 0 or 1.
---@param threads lutra.Table
---@param claimed lutra.Table # from `claims.of`
---@param markers lutra.Table # tid, pid, name: at least all that have the name of one of those counters
---@return lutra.Table # the threads, of which more have a `pid`
function claims.applied(threads, claimed, markers)
  local drivers_counters = markers
    :select("tid", "pid", "name")
    :drop("raw")
    :semi_join(claimed, "name = counter")
    :group({ "tid", "pid", "counter = name" })
    :join(threads:select("tid", "known = pid"), "tid")
    :where "pid <= 1 or (known and known ~= pid)"
  -- The latest claim counts, and any other marker outweighs a counter.
  local chosen = claimed
    :anti_join(drivers_counters, { "pid", "counter" })
    :sort("not counter", "last")
    :group("tid", "claimed = last(pid)")
  return threads:join(chosen, "tid"):with("pid = pid or claimed"):drop "claimed"
end

return claims
