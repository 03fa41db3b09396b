-- The waits at collectives. The calls name no communicator, so the nth collective of each rank is taken for one
-- operation of all ranks, unless the trace contradicts that.
local collectives = {}

-- The collectives in which every rank waits for all others. In those marked false, a rank with nothing to
-- exchange may leave before the last one enters.
local HOLDS_ALL = {
  MPI_Barrier = true,
  MPI_Allreduce = true,
  MPI_Allgather = true,
  MPI_Alltoall = true,
  MPI_Reduce_scatter_block = true,
  MPI_Reduce_scatter = false,
  MPI_Allgatherv = false,
  MPI_Alltoallv = false,
  MPI_Alltoallw = false,
}
collectives.HOLDS_ALL = HOLDS_ALL

---@param calls lutra.Table # collectives, with `nth`
---@param rounds lutra.Table # a row for each `nth`
---@param finished lutra.Table # the ranks that reach MPI_Finalize
---@return string? # why the calls of one `nth` cannot be one operation
local function contradiction(calls, rounds, finished)
  local mixed = rounds:where "kinds > 1"
  if #mixed > 0 then
    local ranks = calls:where("nth == $nth", mixed:record()):sort("rank"):distinct "name"
    local one, other = ranks:record(1), ranks:record(2)
    local text = "rank %d calls %s where rank %d calls %s"
    return text:format(one.rank, one.name, other.rank, other.name)
  end
  local short = finished
    :join(calls:group("rank", "count = count()"), "rank")
    :where("(count or 0) < $most", { most = #rounds })
  if #short > 0 then
    local text = "rank %d takes part in only %d of %d collectives"
    return text:format(short:get "rank", short:get "count" or 0, #rounds)
  end
  local early = rounds:where("$holds[name] and first_exit < last_entry", { holds = HOLDS_ALL })
  if #early > 0 then
    local ranks = calls:where("nth == $nth", early:record())
    local left, late =
      ranks:with("exit = ts + dur"):sort("exit"):get "rank", ranks:sort("-ts"):get "rank"
    return ("rank %d leaves %s before rank %d enters it"):format(left, early:get "name", late)
  end
end

---@param all lutra.Table # mpi_calls
---@param lost_from? integer # the time from which calls may be missing, so that their order is unknown
---@return lutra.Table # ts, dur, rank, call, peer, is_known, others_ts
---@return string? # why no wait is known
function collectives.waits(all, lost_from)
  local limit = { lost_from = lost_from or math.maxinteger }
  local calls = all
    :where("$holds[name] ~= nil", { holds = HOLDS_ALL })
    :by_time()
    :over("rank", "nth = count()")
    :with("nth = if number(ts) < $lost_from then nth end", limit)
  local ordered = calls:where "nth"
  local rounds = ordered
    :over("nth", "latest = whole(max(ts))")
    :group("nth", {
      "members = count()",
      "kinds = count_distinct(name)",
      "name = first(name)",
      "last_entry = max(ts)",
      "others_ts = max(if ts < latest then ts end)",
      "first_exit = min(ts + dur)",
      "peer = if count(ts == latest) == 1 then first(if ts == latest then rank end) end",
    })
    :sort "nth"
  local finished =
    all:where("name == 'MPI_Finalize' and number(ts) < $lost_from", limit):group "rank"
  local reason = contradiction(ordered, rounds, finished)
  if reason then
    rounds = rounds:head(0)
  end
  local waits = calls
    :beside(rounds:select("members", "last_entry", "peer", "others_ts"):pick(calls, "nth"))
    :with("is_known = members == $ranks", { ranks = all:value "count_distinct(rank)" })
    :select(
      "ts",
      "dur = if is_known and dur then min(last_entry - ts, dur) else dur end",
      "rank",
      "call = name",
      "peer = if is_known then peer end",
      "is_known",
      "others_ts"
    )
  return waits:where "dur > 0", reason
end

return collectives
