-- The samples' values are those of Perfetto's trace processor; the others follow from how each file is built.
local captures = require "spec.support.captures"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local wire = require "spec.support.wire"

local NULL, message, packet = data.NULL, wire.message, wire.packet

local function sample(name)
  return lutra.open(host.sample("perfetto/" .. name .. ".pftrace"))
end

local function open(...)
  return lutra.open(host.file(table.concat { ... }))
end

local function sched_slices(trace)
  return data.rows(trace.sched, "tid", "ts", "dur")
end

local function slices(trace)
  return data.rows(trace.slices, "name", "ts", "dur", "track")
end

describe("the kernel's events in a Perfetto trace", function()
  for _, name in ipairs { "01_compact_sched", "02_deflate", "03_zstd" } do
    it(name .. " are compact, and a process tree follows them", function()
      local trace = sample(name)
      assert.same({ "perfetto", 7, {} }, { trace.format, #trace.events, data.problems(trace) })
      assert.same({ { 10, 1200, 300 }, { 11, 1500, 500 }, { 10, 2000, 1000 } }, sched_slices(trace))
      assert.same({ "R+", "D", "S" }, trace.sched:values "end_state")
      assert.same(
        { { 1400, 11, "beta", 10, "sched_waking", 0, data.NULL } },
        data.rows(trace.wakeups)
      )
      assert.same({ { "draw", 1300, 1200, "10" } }, slices(trace))
      assert.same({ [10] = 10, [11] = 10, [12] = NULL }, data.map(trace.threads, "tid", "pid"))
      assert.same({ { 10, "com.example" } }, data.rows(trace.processes, "pid", "name"))
      assert.equal(
        "prev_comm=alpha prev_pid=10 prev_prio=120 prev_state=R+ ==> next_comm=beta next_pid=11 next_prio=-1",
        trace.events:where("ts == 1500"):get "payload"
      )
    end)
  end

  it("start when the recording does", function()
    local trace = sample "05_early_events"
    assert.same({ { 11, 2000, 1000 }, { 12, 3000, 1000 }, { 10, 4000, 1000 } }, sched_slices(trace))
    assert.same({ { 2600, "n", 1 } }, data.rows(trace.counters, "ts", "name", "value"))
    assert.same(
      { { late_cpu = 1 }, { early_events = 1 } },
      { data.problems(trace), data.problems(trace, "info") }
    )
  end)

  it("are put on the boot clock", function()
    assert.same(
      { { 10, 1001000, 1000 }, { 11, 1002000, 1000 } },
      sched_slices(sample "06_ftrace_clock")
    )
  end)

  it("have no sched slice across a loss", function()
    local trace = sample "07_lost_events"
    assert.same(
      { { { 10, 1000, 1000 }, { 12, 9000, 500 } }, { lost_events = 1 } },
      { sched_slices(trace), data.problems(trace) }
    )
  end)

  it("have the states of their kernel's release", function()
    local trace = sample "08_old_kernel"
    assert.same({ "R+", "D|K", "x" }, trace.sched:values "end_state")
    assert.same(
      { { 4500, "my_event", "n=-3 s=x" } },
      data.rows(trace.events:tail(1), "ts", "name", "payload")
    )
    local bundle =
      wire.bundle(0, wire.switches { { 1, 0, 5 }, { 2, 0, 6 }, { 3, 1024, 5 }, { 4, 64, 6 } })
    for release, states in pairs {
      ["3.18.1"] = { "R+", "x" },
      ["4.4.0"] = { "N", "x" },
      ["4.14.2"] = { "R+", "P" },
    } do
      assert.same(states, open(wire.system(release), bundle).sched:values "end_state")
    end
  end)

  it("are named by their numbers, their descriptors or themselves", function()
    local trace = open(captures.perfetto_kernel())
    assert.same({
      { "sys_enter", "id=63 args=1,18446744073709551615" },
      { "described", "depth=-4 label=deep" },
      { "9999", "0807" },
      { "own", "big=18446744073709551615" },
    }, data.rows(trace.events:where "ts >= 1200 and ts <= 1500", "name", "payload"))
    assert.same({ { "commit", 1600, 100, "10" } }, slices(trace))
    assert.same({ { "level", 3 } }, data.rows(trace.counters, "name", "value"))
    assert.same(
      { { 1, "io_schedule" } },
      data.rows(trace.states:where "state == 'D'", "io_wait", "blocked_function")
    )
    assert.same({ [10] = 10, [11] = 10, [12] = 10 }, data.map(trace.threads, "tid", "pid"))
    assert.same({ overwritten = 7, recorder_lost = 1, other_machine = 1 }, data.problems(trace))
  end)

  it("have a thread's new name, and no function for a symbol that the trace lacks", function()
    local trace = open(
      wire.system "6.1",
      wire.bundle(
        0,
        wire.switches { { 10, 1, 4 }, { 20, 1, 5 }, { 40, 2, 4 } },
        wire.event(30, 5, 236, 1, 5, 3, "renamed"),
        wire.event(50, 4, 18, 1, 5, 2, 6, 3, 1)
      )
    )
    assert.same({ [4] = "t4", [5] = "renamed" }, data.map(trace.threads, "tid", "name"))
    assert.same({ { 1, NULL } }, data.rows(trace.blocked_reasons, "io_wait", "blocked_function"))
  end)

  it("have no sched slice across the time between two recordings in one file", function()
    local function recording(start)
      local switches = { { start + 10, 1, 5 }, { start + 20, 1, 6 }, { start + 30, 1, 5 } }
      return packet(1, 8, start, 69, message(2, 1)) .. wire.bundle(0, wire.switches(switches))
    end
    local trace = open(recording(100), recording(900))
    assert.same({ { 6, 120, 10 }, { 5, 910, 10 }, { 6, 920, 10 } }, sched_slices(trace))
    assert.same({ several_recordings = 2 }, data.problems(trace))
  end)

  it("are read in order of time, whatever the order of their bundles", function()
    local late, early =
      wire.switches { { 30, 1, 7 }, { 40, 1, 0 } }, wire.switches { { 10, 1, 5 }, { 20, 1, 6 } }
    assert.same(
      { { 6, 20, 10 }, { 7, 30, 10 } },
      sched_slices(open(wire.bundle(0, late), wire.bundle(0, early)))
    )
  end)
end)

describe("a cut or damaged Perfetto trace", function()
  local first = wire.bundle(0, wire.switches { { 10, 1, 5 }, { 20, 1, 6 }, { 30, 1, 7 } })
  local second = wire.bundle(0, wire.switches { { 40, 1, 8 }, { 50, 1, 9 } })
  local third = wire.bundle(0, wire.switches { { 60, 1, 5 }, { 70, 1, 6 } })

  local function check(middle, kind, offset)
    local trace = open(wire.system "6.1", first, middle, third)
    -- A compact switch cannot show that the one before it is missing.
    assert.same({ { 6, 20, 10 }, { 5, 60, 10 } }, sched_slices(trace))
    local start = #wire.system "6.1" + #first
    assert.same(
      { [kind] = start + (offset or 0) },
      data.map(trace.problems:where "severity == 'warning'", "kind", "offset")
    )
  end

  it("gives its whole packets", function()
    local trace = sample "04_cut_short"
    assert.same(
      { 5, { { 10, 1200, 300 } }, 1 },
      { #trace.events, sched_slices(trace), #trace.slices }
    )
    assert.same({ skipped_bytes = 64 }, data.problems(trace))
  end)

  it("goes on behind the next marker", function()
    check("\255" .. second .. wire.SYNC, "skipped_bytes")
  end)

  it("loses a packet that is no message", function()
    check(message(1, "\x0f\0"), "damaged_packet")
  end)

  it("loses a compressed packet that is damaged", function()
    check(message(1, message(50, wire.zlib(second):sub(1, -2) .. "?")), "damaged_block", 5)
  end)

  it("loses a bundle whose arrays differ in length, or pass its table of names", function()
    check(
      wire.bundle(
        0,
        message(4, message(5, "a", 1, { 40, 5 }, 2, { 1 }, 3, { 8, 9 }, 4, { 1, 1 }, 6, { 0, 0 }))
      ),
      "damaged_part"
    )
    check(
      wire.bundle(0, message(4, message(5, "a", 1, { 40 }, 2, { 1 }, 3, { 8 }, 4, { 1 }, 6, { 1 }))),
      "damaged_part"
    )
  end)

  it("has a loss where the recorder dropped packets", function()
    check(packet(2, 42, 1), "lost_packets")
  end)

  it("is not taken for one if it is text that starts with a blank line", function()
    local text = "\n\n" .. host.read(host.sample "demo.ftrace")
    assert.equal("ftrace", open(text).format)
  end)

  it("is refused if no packet is whole", function()
    local result = host.run("summary", host.file(first:sub(1, -3)), "--input-format", "perfetto")
    assert.equal(1, result.status)
    assert.matches("holds no whole packet", result.err)
  end)
end)

describe("track events", function()
  it("have their sequence's interned names, until a loss", function()
    local trace = sample "09_interning"
    assert.same(
      { { "first", 100, 100, "10" }, { "other", 110, 100, "11" }, { "second", 500, 150, "10" } },
      slices(trace)
    )
    assert.same({ lost_packets = 1, lost_state = 2 }, data.problems(trace))
  end)

  it("are put on the trace's clock", function()
    local trace = sample "10_clocks"
    assert.same(
      { { "across a suspend", 990000, 4020000, "11" }, { "incremental", 1015000, 7000, "10" } },
      slices(trace)
    )
    assert.same({ { "default clock", 6000000 } }, data.rows(trace.marks, "name", "ts"))
  end)

  it("use a later snapshot if there is no earlier one", function()
    local snapshot = packet(1, 6, message(1, message(1, 6, 2, 5000), 1, message(1, 3, 2, 1000)))
    assert.equal(
      4100,
      open(packet(5, 8, 100, 58, 3, 11, message(9, 3, 23, "early")), snapshot).marks:get "ts"
    )
  end)

  it("pair on their tracks, across sequences", function()
    local trace = sample "11_tracks"
    assert.same({ { "outer", 100, 200, "jobs" }, { "inner", 150, 50, "jobs" } }, slices(trace))
    assert.same(
      { { 150, 0, 10 }, { 50, 1, 10 } },
      data.rows(trace.slices, "self", "depth", "process")
    )
    assert.same(
      { { "untimed", NULL }, { "unfinished", "open" } },
      data.rows(trace.marks, "kind", "name")
    )
    assert.same(
      { { "level", -4 }, { "level", 2.5 }, { "bytes", 2048 }, { "bytes", 5120 } },
      data.rows(trace.counters, "name", "value")
    )
    assert.same({ { 10, "app" } }, data.rows(trace.processes, "pid", "name"))
  end)

  it("nest with their thread's markers", function()
    local trace = open(
      wire.bundle(0, wire.event(100, 11, 3, 2, "B|10|outer\n"), wire.event(900, 11, 3, 2, "E|10\n")),
      packet(5, 60, message(1, 1, 4, message(1, 10, 2, 11))),
      packet(5, 8, 200, 11, message(9, 1, 11, 1, 23, "inner")),
      packet(5, 8, 500, 11, message(9, 2, 11, 1))
    )
    assert.same(
      { { "outer", 0, 500 }, { "inner", 1, 300 } },
      data.rows(trace.slices, "name", "depth", "self")
    )
  end)

  it("leave out a counter's value that is not a number", function()
    local function value(ts, ...)
      return packet(5, 8, ts, 11, message(9, 4, 11, 1, ...))
    end
    local trace = open(
      packet(5, 60, message(1, 1, 2, "level", 8, "")),
      value(1, 44, 0 / 0),
      value(2),
      value(3, 30, 4)
    )
    assert.same(
      { { { 2, 0 }, { 3, 4 } }, { unreadable_counter = 1 } },
      { data.rows(trace.counters, "ts", "value"), data.problems(trace) }
    )
  end)

  it("may have legacy phases and times", function()
    local trace = sample "12_legacy"
    assert.same({
      { "pair", 1010000, 10000, "11" },
      { "whole", 1015000, 3000, "11" },
      { "async", 1030000, 5000, "async" },
    }, slices(trace))
    assert.same({ 0, 1, 0 }, trace.slices:values "depth")
  end)

  it("have categories, arguments, named ends and counters beside them", function()
    local trace = open(captures.perfetto_tracks())
    assert.same(
      { { "outer", 100, 300, "a,b", "size=big, ok=true, at=0xff" } },
      data.rows(trace.slices, "name", "ts", "dur", "category", "args")
    )
    assert.same(
      { { 200, "unfinished" }, { 300, "untimed" }, { 500, "instant" } },
      data.rows(trace.marks, "ts", "kind")
    )
    assert.same(
      { { 100, "thread_time", 2000 }, { 200, "thread_time", 5000 }, { 400, "looped", 1.5 } },
      data.rows(trace.counters, "ts", "name", "value")
    )
    assert.same({ { 11, 10, "main" } }, data.rows(trace.threads, "tid", "pid", "name"))
    assert.same(
      { unknown_name = 1, unknown_counter = 1, unknown_time = 1, unmatched_slices = 2 },
      data.problems(trace)
    )
  end)
end)
