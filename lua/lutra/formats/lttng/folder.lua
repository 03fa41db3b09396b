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

---A CPU is traced from the start of each of its packets, until packets are lost.
---@param trace lutra.Trace
---@param wakeups lutra.Table # with `ts` and `target_cpu`
---@return lutra.Table # with `untraced`: whether that CPU's events of the time are missing
function folder.with_untraced(trace, wakeups)
  local packets = trace._walked.packets:where "cpu and start and domain ~= 'ust'"
  if #packets == 0 then
    return wakeups
  end
  local resumed = packets
    :over(
      "stream",
      { "lost = sequence - prev(sequence) - 1", "since = prev(last(last or start)) + 1" }
    )
    :where "lost > 0 and since"
  local edges = packets
    :select("ts = start", "target_cpu = cpu", "is_traced = true")
    :concat(resumed:select("ts = since", "target_cpu = cpu", "is_traced = false"))
    :drop "raw"
  return wakeups
    :asof(edges, "target_cpu")
    :with("untraced = target_cpu ~= nil and not is_traced")
    :drop "is_traced"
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
