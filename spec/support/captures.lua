-- Small binary captures that hold the rarer things. Specs check their values, and fuzzing starts from them.
local tracedat = require "spec.support.tracedat"
local wire = require "spec.support.wire"

local message, packet = wire.message, wire.packet

local captures = {}

local function aligned(text)
  return text .. ("\0"):rep(-#text % 4)
end

-- `spec` is as for tracedat.file.
function captures.kernel(spec)
  local text = 0xffffffff81000000
  local arguments = aligned(("<i4I4I4"):pack(-7, 255, 42) .. "ab\0")
    .. ("<i4i4I8I8"):pack(4, 9, text + 0x110, 0xbeef)
    .. "Z"
  local events = {
    tracedat.switch(1000, 0, 0, 0, 10),
    { 1100, 0, 10, "mixed", 0x1000, 0xabc0, "\127\0\0\1", ("\1\255"):rep(20) },
    {
      1100,
      0,
      10,
      "kernel_stack",
      3,
      ("<I8I8I8I8I8"):pack(text + 0x110, text + 8, 0x1234, -1, text),
    },
    { 1200, 0, 10, "bprint", text + 0x100, 0x2000, arguments },
    { 1300, 0, 10, "bprint", text, 0x9999, "\1\2\3\4" },
    { 1400, 0, 10, "tracing_mark_write", 10, "commit", 1 },
    { 1500, 0, 10, "tracing_mark_write", 10, "", 0 },
    tracedat.switch(2000, 0, 10, 2, 0),
    { 3000, 0, 0, "sched_waking", "t10", 10, 120, 0, flags = 8 },
    { 3000, 0, 0, "sched_blocked_reason", 10, 1, text + 0x180 },
    tracedat.switch(4000, 0, 0, 0, 10),
    symbols = "ffffffff81000000 T first\nffffffff81000100 t second\t[module]\n",
    strings = '0x1000 : "a reason"\n0x2000 : "%d %04X %-4u| %s %*d %pS %p %c 100%%\\n"\n',
    names = "10 alpha\n",
  }
  for key, value in pairs(spec or {}) do
    events[key] = value
  end
  return tracedat.file(events)
end

-- A hitrace capture of Linux pages. Each segment is a kind and its bytes.
function captures.hitrace(segments)
  local parts = { ("<I2BxI2xxI4"):pack(0xdf49, 0, 1, 2 << 1) }
  for index, segment in ipairs(segments) do
    parts[index + 1] = ("<Bc3s4"):pack(segment[1], "\xcd\xab", segment[2])
  end
  return table.concat(parts)
end

function captures.two_cpus()
  local switch = tracedat.switch
  local events = {
    switch(10, 0, 0, 0, 5),
    switch(20, 1, 0, 0, 6),
    switch(50, 0, 5, 1, 0),
    switch(90, 1, 6, 256, 0),
  }
  return {
    { 1, tracedat.format_of("sched_switch", 4) .. tracedat.format_of("cpu_idle", 4) },
    { 4, "" },
    { 5, tracedat.pages(events, 1, "<", 4)[1] },
    { 4, tracedat.pages(events, 0, "<", 4)[1] },
    { 3, "5 5\n6 5\n" },
    { 30, tracedat.header_page(4) },
  }
end

local function generic(ts, name, ...)
  return wire.event(ts, 10, 327, 1, name, ...)
end

function captures.perfetto_kernel()
  local fields = message(2, message(1, "depth", 3, 1, 5, 3), 2, message(1, "label", 3, 2, 5, 9))
  local stats = function(phase, overrun)
    return packet(2, 34, message(1, phase, 2, message(1, 0, 3, overrun)))
  end
  return table.concat {
    wire.system "5.10.1",
    packet(
      1,
      2,
      message(1, message(1, 10, 3, "app", 3, "--flag"), 2, message(1, 11, 2, "helper", 3, 10))
    ),
    stats(1, 5),
    packet(2, 13, 1, 12, message(26, message(1, 1, 2, "io_schedule"))),
    wire.bundle(
      0,
      message(11, message(1, 65536, 2, message(1, "described") .. fields)),
      wire.switches { { 900, 0, 11 }, { 1000, 1, 10 }, { 2000, 2, 12 }, { 4000, 1, 10 } },
      wire.event(1100, 10, 235, 1, 12, 2, "child", 3, 0x10000),
      wire.event(1200, 10, 329, 1, 63, 2, 1, 2, -1),
      wire.event(1300, 10, 65536, 1, -4, 2, "deep"),
      wire.event(1400, 10, 9999, 1, 7),
      generic(1500, "own", 2, message(1, "big", 5, -1)),
      wire.event(1600, 10, 348, 1, 10, 4, "commit", 5, ("B"):byte()),
      wire.event(1700, 10, 331, 1, 2),
      generic(1800, "tracing_mark_write", 2, message(1, "buf", 3, "C|10|level|3\n")),
      wire.event(3000, 12, 20, 1, "t10", 2, 10, 3, 120),
      wire.event(3000, 12, 18, 1, 10, 2, 1, 3, 1)
    ),
    stats(2, 12),
    packet(1, 35, message(1, message(3, 2))),
    packet(9, 98, 7, 1, message(1, 3)),
  }
end

function captures.perfetto_tracks()
  local interned =
    message(1, message(1, 1, 2, "a"), 3, message(1, 1, 2, "size"), 29, message(1, 1, 2, "big"))
  local arguments =
    message(4, message(1, 1, 17, 1), 4, message(10, "ok", 2, 1), 4, message(10, "at", 7, 255))
  local function event(ts, ...)
    return packet(5, 8, ts, 13, 2, 11, message(...))
  end
  return table.concat {
    packet(5, 13, 1, 12, interned, 59, message(11, message(11, 1, 31, 2))),
    packet(5, 60, message(1, 1, 4, message(1, 10, 2, 11, 5, "main"))),
    packet(5, 60, message(1, 2, 5, 1, 8, message(1, 1, 4, 1000, 5, 1))),
    packet(5, 60, message(1, 3, 5, 4, 2, "looped", 8, "")),
    packet(5, 60, message(1, 4, 5, 3)),
    packet(5, 8, 100, 11, message(9, 1, 23, "outer", 3, 1, 22, "b", 12, 2) .. arguments),
    event(200, 9, 1, 23, "inner", 12, 3),
    event(300, 9, 2, 23, "nobody"),
    event(400, 9, 2, 23, "outer", 46, 1.5, 45, 3),
    event(500, 9, 3, 10, 77),
    event(600, 9, 4, 11, 99, 30, 1),
    packet(5, 8, 700, 58, 200, 11, message(9, 3, 23, "off the clock")),
  }
end

-- Thread 60 is in vfs_write, and there in copy_pages. Thread 61 makes system calls, recorded in both ways.
function captures.kernel_calls()
  local write, copy = 0xffffffff81000000, 0xffffffff81000100
  return tracedat.file {
    { 1000, 0, 60, "funcgraph_entry", write, 0 },
    { 1100, 0, 60, "funcgraph_entry", copy, 1 },
    { 1700, 0, 60, "funcgraph_exit", copy, 1 },
    { 1900, 0, 60, "funcgraph_exit", write, 0 },
    { 2000, 0, 61, "sys_enter", 3, ("<I8I8"):pack(7, 0) },
    { 2010, 0, 61, "sys_enter_close", 3, 7 },
    { 2100, 0, 61, "sys_exit", 3, -9 },
    { 2110, 0, 61, "sys_exit_close", 3, -9 },
    { 2200, 0, 61, "sys_enter", 1, ("<I8I8"):pack(2, 4096) },
    { 2500, 0, 61, "sys_exit", 1, 12 },
    symbols = "ffffffff81000000 T vfs_write\nffffffff81000100 t copy_pages\n",
    options = { [5] = "Linux box 6.1.0 x86_64\0" },
    -- stylua: ignore
    more = { "funcgraph_entry", "funcgraph_exit", "sys_enter", "sys_exit", "sys_enter_close",
                    "sys_exit_close" },
  }
end

function captures.perfetto_calls()
  return table.concat {
    packet(1, 45, message(1, message(1, "Linux", 3, "6.1.0", 4, "aarch64"))),
    packet(2, 13, 1, 12, message(26, message(1, 1, 2, "vfs_read"), 26, message(1, 2, 2, "copy"))),
    wire.bundle(
      0,
      wire.event(1000, 10, 329, 1, 63, 2, 4, 2, 512),
      wire.event(1100, 10, 437, 1, 0, 2, 1),
      wire.event(1200, 10, 437, 1, 1, 2, 2),
      wire.event(1500, 10, 438, 2, 1, 3, 2),
      wire.event(1800, 10, 438, 2, 0, 3, 1),
      wire.event(2000, 10, 330, 1, 63, 2, -11),
      wire.event(2100, 10, 329, 1, 139),
      wire.event(2150, 10, 330, 1, -1, 2, 0),
      wire.event(2200, 10, 329, 1, 9999)
    ),
  }
end

-- Flows of every syntax between the threads 11 and 12, whose sequences have those numbers too.
function captures.perfetto_flows()
  local parts = {}
  local function event(tid, ts, ...)
    table.insert(parts, packet(tid, 8, ts, 13, 2, 11, table.concat { ... }))
  end
  local function slice(tid, ts, name, of_begin, of_end)
    event(tid, ts, message(9, 1, 23, name), of_begin or "")
    event(tid, ts + 50, message(9, 2), of_end or "")
  end
  local function fixed(number, id)
    return wire.varint(number << 3 | 1) .. ("<i8"):pack(id)
  end
  local function bound(tid, ts, name, direction)
    event(tid, ts, message(23, name, 6, message(2, ("X"):byte(), 3, 0, 8, 9, 13, direction)))
  end
  local function own(tid, ts, letter)
    event(tid, ts, message(23, "hop", 22, "ipc", 6, message(2, letter:byte(), 6, 4)))
  end
  for tid = 11, 12 do
    table.insert(parts, packet(tid, 13, 1, 59, message(11, message(11, tid))))
    table.insert(parts, packet(tid, 60, message(1, tid, 4, message(1, 10, 2, tid))))
  end
  slice(11, 100, "post", fixed(47, -1))
  slice(12, 200, "run", fixed(47, -1))
  slice(11, 300, "reply", fixed(48, -1))
  slice(12, 400, "stray", fixed(48, -1))
  event(11, 500, message(9, 3, 23, "ping", 36, 7))
  slice(12, 600, "pong", nil, message(42, 7))
  bound(11, 700, "closed", 3)
  bound(11, 710, "out", 2)
  bound(12, 720, "in", 1)
  bound(12, 730, "through", 3)
  bound(11, 740, "last", 1)
  slice(11, 800, "sender")
  own(11, 810, "s")
  own(12, 890, "f")
  slice(12, 900, "receiver")
  return table.concat(parts)
end

function captures.perfetto_nested()
  local rect = message(10, "rect", 11, message(1, 1, 4, -3), 11, message(10, "h", 5, 1.5))
  local rows = message(10, "rows", 12, message(3, 7), 12, message(11, message(10, "ok", 2, 1)))
  local begin = message(9, 1, 23, "draw", 4, rect, 4, rows, 4, message(10, "n", 6, "a b"))
  return table.concat {
    packet(5, 13, 1, 12, message(3, message(1, 1, 2, "x")), 59, message(11, message(11, 1))),
    packet(5, 60, message(1, 1, 4, message(1, 10, 2, 11))),
    packet(5, 8, 100, 11, begin),
    packet(5, 8, 110, 11, message(9, 1, 23, "bare")),
    packet(5, 8, 120, 11, message(9, 2, 4, message(10, "late", 3, 1))),
    packet(5, 8, 200, 11, message(9, 2, 4, message(10, "result", 4, 0))),
  }
end

-- A driver that interns its names, and an older one that lists them.
function captures.perfetto_gpu()
  local names = {}
  for id, name in ipairs { "queue 0", "pass", "binning", "render" } do
    names[id] = message(24, message(1, id, 2, name))
  end
  local function stage(ts, dur, id, ...)
    return packet(3, 8, ts, 53, message(1, ts, 2, dur, 13, 1, 14, id, ...))
  end
  local lists = message(2, message(1, "blitter"), 3, message(1, "clear"), 3, message(1, "copy"))
  return table.concat {
    packet(3, 13, 1, 12, table.concat(names)),
    stage(1000, 900, 2, 6, message(1, "width", 2, "64")),
    stage(1100, 100, 3),
    stage(1200, 600, 4),
    stage(3000, 50, 4),
    stage(3100, false, 3),
    packet(4, 8, 1, 53, message(7, lists)),
    packet(4, 8, 2000, 53, message(1, 1, 2, 70, 3, 0, 4, 1, 11, 1)),
  }
end

-- Samples at 1000 Hz of thread 11, of which one is broken and one skipped, and a loss.
function captures.perfetto_samples(timebase)
  local function entry(number, id, ...)
    return message(number, message(1, id, ...))
  end
  local interned = table.concat {
    entry(5, 1, 2, "main"),
    entry(5, 2, 2, "_ZN3gfx4blurEi"),
    entry(5, 3, 2, "sys_read"),
    entry(5, 4, 2, "ERROR INVALID_MAP"),
    entry(17, 1, 2, "system"),
    entry(17, 2, 2, "libapp.so"),
    entry(17, 3, 2, "kernel"),
    entry(19, 1, 7, 1, 7, 2),
    entry(19, 2, 7, 3),
    entry(6, 1, 2, 1, 3, 1),
    entry(6, 2, 2, 2, 3, 1),
    entry(6, 3, 2, 3, 3, 2),
    entry(6, 4, 2, 4),
    entry(6, 5, 3, 1, 4, 0x1000),
    entry(7, 1, 2, 1, 2, 2),
    entry(7, 2, 2, { 1, 5, 3 }),
    entry(7, 3, 2, 4, 2, 2),
  }
  local function sample(ts, ...)
    return packet(6, 8, ts, 13, 2, 66, message(1, 0, 2, 10, 3, 11, ...))
  end
  return table.concat {
    packet(6, 13, 1, 59, message(12, message(1, timebase or message(2, 1000, 4, 1))), 12, interned),
    sample(1000000, 4, 1, 6, 1000000),
    sample(2000000, 4, 2, 6, 2000000),
    sample(3000000, 18, 1),
    packet(6, 8, 4000000, 13, 2, 66, message(1, 0, 17, 5)),
    sample(90000000, 4, 3, 6, 90000000, 16, 3),
  }
end

return captures
