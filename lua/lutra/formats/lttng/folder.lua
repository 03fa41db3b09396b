-- A trace that is a folder of CTF, as the tables that its text would give.
local fields = require "lutra.formats.ctf.fields"
local lutra = require "lutra"

local folder = {
  session = require("lutra.formats.ctf.session").open,
  walked = require "lutra.formats.ctf.events",
  losses = require "lutra.formats.ctf.losses",
  used_classes = fields.used_classes,
  payload_steps = fields.payload_steps,
}

---@param trace lutra.Trace
---@return lutra.Table # in order of time: ts, name, cpu, host, process, thread, payload
function folder.events(trace)
  local _ = trace._losses -- their warnings go with every table
  return trace._walked.events:drop("class", "stretch"):defer("payload", function(rows)
    return fields.payloads(trace, rows)
  end)
end

---@param trace lutra.Trace
---@return lutra.Capture
function folder.capture(trace)
  local streams = trace._walked.packets
    :where("cpu and domain ~= 'ust'")
    :group({ "stream", "cpu" }, {
      "starts_late = first(sequence) > 0",
      "ends_early = last(is_cut == true or ends_early == true or fault ~= nil or not is_sound)",
    })
  return {
    cut_cpus = streams:where("ends_early"):values "cpu",
    is_overwritten = #streams:where "starts_late" > 0,
  }
end

-- What a packet shows to be missing around it. A tracer discards events when its packet is full.
local AROUND = {
  "own = last(last or start)",
  "previous = prev(own)",
  "lacks_before = sequence - (prev(sequence) or -1) > 1 or follows_damage or prev(fault ~= nil or not is_sound)",
  "lacks_after = not next(origin) and (is_cut or ends_early or fault ~= nil or not is_sound)",
  "has_discarded = discarded ~= (prev(discarded) or discarded)",
}

---A program's thread may have been on any CPU, so a gap in one stream is a gap in all that it did.
---@param trace lutra.Trace
---@return lutra.Table # ts, dur
function folder.program_gaps(trace)
  local packets =
    trace._walked.packets:where("domain ~= 'kernel'"):over("stream", AROUND):drop "raw"
  local whole = trace._events:group({}, { "earliest = min(ts)", "latest = max(ts)" })
  packets = packets:cross_join(whole)
  return packets
    :where("lacks_before or has_discarded")
    :select(
      "ts = previous or earliest",
      "dur = (if has_discarded then own else first or own end) - ts"
    )
    :concat(
      packets:where("lacks_after"):select("ts = own or earliest", "dur = latest - ts"),
      whole
        :head(trace:has_problem "missing_streams" and 1 or 0)
        :select("ts = earliest", "dur = latest - ts")
    )
    :union()
end

---@param trace lutra.Trace
---@return lutra.Source # the events as babeltrace2 --clock-seconds --no-delta prints them, with only ids as contexts
function folder.as_text(trace)
  local events = trace._events
  local times = lutra.template("[{ts|s.9}] "):each(events, "time")
  local lines = events:beside(times):with {
    "time = ts and time",
    "host = host .. ' '",
    "cpu = '{ cpu_id = ' .. cpu .. ' }, '",
    "vpid = 'vpid = ' .. process",
    "vtid = 'vtid = ' .. thread",
    "ids = vpid .. ', ' .. vtid or vpid or vtid",
    "contexts = '{ ' .. ids .. ' }, '",
  }
  local line = lutra.template "{time}{host}{name}: {cpu}{contexts}{payload}\n"
  return lutra.source_of(line:render(lines), trace.name)
end

return folder
