-- Where a session's events were lost, from the counters in its packets.

---A tracer discards events at the end of a full packet, and counts them when it closes that. A first packet's
---counters tell of what came before the trace, unless it is the first that was ever written.
local BETWEEN_PACKETS = {
  "discarded_before = prev(discarded) or not prev(origin) and sequence == 0 and 0",
  "added = discarded - discarded_before",
  "events = discarded_wrap and added % discarded_wrap or max(added, 0)",
  "packets = max(sequence - prev(sequence) - 1, 0)",
  "starts_late = not prev(origin) and (sequence > 0 or not sequence and discarded > 0)",
  "previous = prev(last(last or start))",
  "own = last(last or start)",
}

---@param trace lutra.Trace
---@param packets lutra.Table
local function report(trace, packets)
  for _, what in ipairs { "events", "packets" } do
    trace:report {
      kind = "lost_" .. what,
      message = "results are partial: the tracer lost " .. what,
      count = packets:value(("sum(min(%s, 1 << 40)) or 0"):format(what)),
      rows = packets:where(what .. " > 0"),
    }
  end
  trace:report {
    kind = "late_start",
    severity = "info",
    message = "streams whose first packets are gone, as in a ring of files or a snapshot",
    rows = packets:where "starts_late",
  }
end

---Discarded events lie somewhere between the ends of two packets, so both ends are marked. Each mark is just
---after an event, since that event itself was seen.
---@param trace lutra.Trace
---@return lutra.Table # cpu, count, ts, domain; in order of time
return function(trace)
  local packets = trace._walked.packets:over("stream", BETWEEN_PACKETS)
  report(trace, packets)
  local before = packets:where "previous and (events > 0 or packets > 0 or follows_damage)"
  local after =
    packets:where "own and (events > 0 or fault or is_cut or ends_early or not is_sound)"
  return before
    :select("cpu", "count = events > 0 and events", "ts = previous + 1", "domain")
    :concat(
      after:select(
        "cpu",
        "count = events > 0 and (previous and 0 or events)",
        "ts = own + 1",
        "domain"
      )
    )
    :drop("raw")
    :sort "ts"
end
