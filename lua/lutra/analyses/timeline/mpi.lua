-- A lane for each rank of an MPI program: when it was in a call, and in which.

---@param trace lutra.Trace
---@param options lutra.Options
---@return lutra.LaneSource
return function(trace, options)
  local last = trace:span():get "last"
  local calls = trace.mpi_calls:with "key = rank"
  local owned = trace:owned_by(calls:with { "process = rank", "track = rank" }, options)
  local chosen = trace:narrow(owned, { where = options.where })
  local lanes = chosen:group({ "key", "rank" }):sort "rank"
  local weights = trace:narrow(chosen, trace:window(options)):group("key", "weight = sum(dur)")
  -- Nothing is known of a rank after a call that does not end, or after its last call.
  local seen = calls:group("key", { "start = min(ts)", "stop = max(ts + (dur or 0))" })
  local unfinished = calls:where("not dur"):with("dur = $last - ts", { last = last })
  return {
    lanes = lanes:with("label = 'rank ' .. rank"):join(weights, "key"),
    layers = {
      chosen:union("key"):with "state = 'in MPI'",
      calls:union("key"):with "state = 'not chosen'",
      unfinished:union("key"):with "state = 'not traced'",
      seen:select("key", "ts = start", "dur = stop - start", "state = 'outside MPI'"),
    },
    names = chosen,
    is_complete = true,
  }
end
