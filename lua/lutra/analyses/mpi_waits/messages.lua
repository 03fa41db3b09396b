-- The waits of point-to-point messages: for a late sender, and for a late receiver.
local messages = {}

-- What this reads of mpi_messages.
messages.COLUMNS =
  { "src", "dst", "send_call", "send_ts", "send_dur", "receive_call", "receive_ts", "receive_dur" }

---A call that receives several messages waits for the latest. Its `peer` is null if two ranks tie for that.
---@param all lutra.Table # mpi_messages
---@return lutra.Table # ts, dur, rank, call, peer, is_known, others_ts
function messages.late_senders(all)
  local call = { "dst", "receive_ts" }
  return all
    :where("receive_dur > 0 and not (send_ts <= receive_ts)")
    :over(call, "latest = whole(max(send_ts))")
    :over(call, "last_src = whole(first(if send_ts == latest then src end))")
    :group(call, {
      "is_known = count(not send_ts) == 0",
      "dur = if is_known then min(max(send_ts - receive_ts), max(receive_dur)) else max(receive_dur) end",
      "call = first(receive_call)",
      "others_ts = max(if src ~= last_src then send_ts end)",
      "peer = if is_known and others_ts ~= max(send_ts) then first(last_src) end",
    })
    :select("ts = receive_ts", "dur", "rank = dst", "call", "peer", "is_known", "others_ts")
end

---A message may be received by a call that the trace does not show, in which its rank may have waited.
---@param all lutra.Table # mpi_messages
---@return lutra.Table # ts, dur, rank, is_known
function messages.unseen_receives(all)
  return all
    :where("send_ts and not receive_ts")
    :select("ts = send_ts", "dur = duration(0)", "rank = dst", "is_known = false")
end

---A send that returned before its receive began was buffered, and did not wait.
---@param all lutra.Table # mpi_messages
---@return lutra.Table # ts, dur, rank, call, peer, is_known
function messages.late_receivers(all)
  return all
    :where("send_dur > 0 and send_call in {'MPI_Send', 'MPI_Ssend'}")
    :with("late = receive_ts - send_ts")
    :where("not late or (receive_call == 'MPI_Recv' and late > 0 and late < send_dur)")
    :select(
      "ts = send_ts",
      "dur = late or send_dur",
      "rank = src",
      "call = send_call",
      "peer = dst",
      "is_known = late ~= nil"
    )
end

return messages
