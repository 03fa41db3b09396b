-- Writes small CTF 1.8 traces, by the format's definition.
local host = require "spec.support.host"

local ctf = {}

ctf.HEAD = [[
/* CTF 1.8 */
typealias integer { size = 8; align = 8; signed = false; } := u8;
typealias integer { size = 32; align = 8; signed = false; } := u32;
typealias integer { size = 64; align = 8; signed = false; } := u64;
typealias integer { size = 64; align = 8; signed = false; map = clock.c.value; } := stamp;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; u64 stream_instance_id; }; };
clock { name = c; freq = 1000000000; };
stream {
  packet.context := struct {
    stamp timestamp_begin; u64 content_size; u64 packet_size; u64 packet_seq_num; u64 events_discarded; u32 cpu_id;
  };
  event.header := struct { u8 id; stamp timestamp; };
  event.context := struct { u32 _vtid; };
};
]]

ctf.PACKET_HEAD_BYTES = 56

-- Each event is its name and then its members. They get the ids 0, 1 and so on.
function ctf.metadata(events, env)
  local parts = { ctf.HEAD, env and ("env { %s };\n"):format(env) or "" }
  for index, event in ipairs(events) do
    parts[#parts + 1] = ('event { name = "%s"; id = %d; fields := struct { %s }; };\n'):format(
      event[1],
      index - 1,
      event[2]
    )
  end
  return table.concat(parts)
end

-- That metadata with another clock, which has the name and the attributes that are given.
function ctf.with_clock(metadata, name, attributes)
  local clock = ("clock { name = %s; %s };"):format(name, attributes)
  return (metadata:gsub("clock %b{};", clock):gsub("clock%.c%.", ("clock.%s."):format(name)))
end

-- The payload is what `string.pack` makes of the rest, little-endian.
function ctf.event(id, ts, tid, layout, ...)
  return ("<BI8I4" .. (layout or "")):pack(id, ts, tid, ...)
end

-- A list of events, with any of `cpu`, `sequence`, `discarded` and `padding`.
function ctf.packet(events)
  local body, cpu, padding = table.concat(events), events.cpu or 0, events.padding or 0
  local first = #body > 0 and ("<I8"):unpack(body, 2) or 0
  local content = 8 * (ctf.PACKET_HEAD_BYTES + #body)
  return ("<I4I8I8I8I8I8I8I4"):pack(
    0xc1fc1fc1,
    cpu,
    first,
    content,
    content + 8 * padding,
    events.sequence or 0,
    events.discarded or 0,
    cpu
  ) .. body .. ("\0"):rep(padding)
end

function ctf.folder(files)
  local folder = host.folder()
  for name, bytes in pairs(files) do
    host.write(folder .. "/" .. name, bytes)
  end
  return folder
end

-- Each event on a line, in an order that two readers agree on.
function ctf.lines(trace)
  local rows = trace.events:select("ts", "name", "cpu", "host", "process", "tid", "payload")
  local lines = {}
  for line in rows:sort("ts", "name", "cpu", "payload"):render("jsonl"):gmatch "[^\n]+" do
    lines[#lines + 1] = line
  end
  return lines
end

-- The folder that an archive of the shared corpus holds.
function ctf.unpacked(path)
  local folder = host.folder()
  assert(host.shell(("zstd -dc %s | tar x"):format(host.quote(path)), folder).status == 0)
  return folder .. "/" .. host.list(folder)[1]
end

ctf.NUMBERED = ctf.metadata { { "n", "u32 n;" } }

-- A packet for that metadata, of events whose numbers are their times.
function ctf.numbered(first, last, more)
  local events = more or {}
  for n = first, last do
    events[#events + 1] = ctf.event(0, n, 7, "I4", n)
  end
  return ctf.packet(events)
end

return ctf
