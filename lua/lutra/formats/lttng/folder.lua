-- A trace that is a folder of CTF, as the tables that its text would give.
local fields = require "lutra.formats.lttng.ctf.fields"
local first_pass = require "lutra.formats.lttng.ctf.events"
local lutra = require "lutra"

local folder = {
  session = require("lutra.formats.lttng.ctf.session").of,
  walked = first_pass,
  losses = require "lutra.formats.lttng.ctf.losses",
}

---@param trace lutra.Trace
---@return lutra.Table # in order of time: ts, name, cpu, host, process, thread, payload
function folder.events(trace)
  folder.losses(trace) -- warns of them, whichever table is read
  return first_pass(trace).events:drop("class", "stretch"):defer("payload", function(rows)
    return fields.payloads(trace, rows)
  end)
end

---@param trace lutra.Trace
---@return lutra.Capture
function folder.capture(trace)
  local streams = first_pass(trace).packets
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
  local found = first_pass(trace)
  local whole = found.events:group({}, { "earliest = min(ts)", "latest = max(ts)" })
  local packets =
    found.packets:where("domain ~= 'kernel'"):over("stream", AROUND):drop("raw"):cross_join(whole)
  local before = packets:where("lacks_before or has_discarded"):select(
    "ts = previous or earliest",
    "dur = (if has_discarded then own else first or own end) - ts"
  )
  local after = packets:where("lacks_after"):select("ts = own or earliest", "dur = latest - ts")
  local gaps = before:concat(after)
  if trace:has_problem "missing_streams" then
    gaps = gaps:concat(whole:select("ts = earliest", "dur = latest - ts"))
  end
  return gaps:union()
end

---@param trace lutra.Trace
---@return lutra.Source # the events as babeltrace2 --clock-seconds --no-delta prints them, with only ids as contexts
function folder.as_text(trace)
  local events = folder.events(trace)
  local times = lutra.template("[{ts|s.9}] "):each(events, "time")
  -- Text joined to a null is null, and a null is written as nothing.
  local lines = events:beside(times):with {
    "time = if ts then time end",
    "host = host .. ' '",
    "cpu = '{ cpu_id = ' .. cpu .. ' }, '",
    "vpid = 'vpid = ' .. process",
    "vtid = 'vtid = ' .. thread",
    "ids = if vpid and vtid then vpid .. ', ' .. vtid else vpid or vtid end",
    "contexts = '{ ' .. ids .. ' }, '",
  }
  local line = lutra.template "{time}{host}{name}: {cpu}{contexts}{payload}\n"
  return lutra.source_of(line:render(lines), trace.name)
end

return folder
