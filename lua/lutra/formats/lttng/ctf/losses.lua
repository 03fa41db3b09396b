-- Where a session's events were lost, from the counters in its packets.
local first_pass = require "lutra.formats.lttng.ctf.events"
local lutra = require "lutra"

---A tracer discards events at the end of a full packet, and counts them when it closes that. A first packet's
---counters tell of what came before the trace, unless it is the first that was ever written.
local BETWEEN_PACKETS = {
  "is_first = not prev(origin)",
  "discarded_before = if is_first and sequence == 0 then 0 else prev(discarded) end",
  "added = discarded - discarded_before",
  "events = if discarded_wrap and added then added % discarded_wrap else max(added, 0) end",
  "packets = max(sequence - prev(sequence) - 1, 0)",
  "starts_late = is_first and (if sequence then sequence > 0 else discarded > 0 end)",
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

---The losses in order of time: cpu, count, ts and domain. Discarded events lie somewhere between the ends of two
---packets, so both ends are marked. Each mark is just after an event, since that event itself was seen.
---@type fun(trace: lutra.Trace): lutra.Table
local losses = lutra.cached(function(trace)
  local packets = first_pass(trace).packets:over("stream", BETWEEN_PACKETS)
  report(trace, packets)
  local before = packets:where "previous and (events > 0 or packets > 0 or follows_damage)"
  local after =
    packets:where "own and (events > 0 or fault or is_cut or ends_early or not is_sound)"
  return before
    :select("cpu", "count = if events > 0 then events end", "ts = previous + 1", "domain")
    :concat(after:select(
      "cpu",
      "count = if events > 0 and previous then 0 elseif events > 0 then events end", -- they count only once
      "ts = own + 1",
      "domain"
    ))
    :drop("raw")
    :sort "ts"
end)

return losses
