local data = require "spec.support.data"
local host = require "spec.support.host"
local htrace = require "spec.support.htrace"
local lutra = require "lutra"
local wire = require "spec.support.wire"

local NULL, T = data.NULL, 1000000000
local ALPHA, IDLE = { 10, 10, "alpha" }, { 0 }
local fields, message = htrace.fields, wire.message

local function open(bytes)
  return lutra.open(host.file(bytes))
end

local function of_events(...)
  return open(htrace.section(htrace.kernel(htrace.bundle(0, ...))))
end

-- A message in which alpha runs on a CPU for 100 ns.
local function run(cpu, ts)
  return htrace.kernel(
    htrace.bundle(
      cpu,
      htrace.event(ts, IDLE, 2417, 5, "alpha", 6, 10),
      htrace.event(ts + 100, ALPHA, 2417, 1, "alpha", 2, 10, 4, 1)
    )
  )
end

local function runs_of(trace)
  return data.rows(trace.sched:where "tid == 10", "ts", "dur")
end

local function gaps_of(trace)
  return data.rows(trace.coverage:where "not recorded", "cpu", "ts", "dur", "cause")
end

describe("hiprofiler's ftrace-plugin", function()
  it("gives the kernel's tables, though zeros are left out", function()
    local trace = lutra.open(host.sample "htrace/01_ftrace_plugin.htrace")
    assert.same({
      { T + 1000, 1000, 0, 10, "S" },
      { T + 1500, 1000, 1, 11, "D" },
      { T + 4000, 500, 1, 11, "R" },
    }, data.rows(trace.sched:where "tid > 0"))
    assert.same(
      { { T + 1100, 800, "draw", 10 } },
      data.rows(trace.slices, "ts", "dur", "name", "tid")
    )
    assert.same({ { T + 1400, 11, 10 } }, data.rows(trace.wakeups, "ts", "tid", "waker"))
    assert.same(
      { { 10, 10, "alpha" }, { 11, 10, "beta" } },
      data.rows(trace.threads, "tid", "pid", "name")
    )
    assert.same(
      { { T + 2100, "cpu_frequency", 1200000, 0 } },
      data.rows(trace.counters, "ts", "name", "value", "cpu")
    )
    assert.same({ { 1, T + 2500, 1500, "lost" } }, gaps_of(trace))
    assert.same({ lost_events = 1 }, data.problems(trace))
    assert.same({ unread_hiperf = 1 }, data.problems(trace, "info"))
  end)

  it("reads a field that is 0 in every event", function()
    local trace = of_events(
      htrace.event(T, ALPHA, 1502),
      htrace.event(T + 30, ALPHA, 1503),
      htrace.event(T + 40, ALPHA, 113, 1, 7)
    )
    assert.same({ { T, 30, 0, "HI" } }, data.rows(trace.irqs, "ts", "dur", "irq", "name"))
    assert.same(
      { { T + 40, 10, "call", 7 } },
      data.rows(trace.binder_events, "ts", "tid", "phase", "id")
    )
    assert.same({}, data.problems(trace))
  end)

  it("calls an event that it does not know by its number", function()
    local trace = of_events(htrace.event(T, ALPHA, 9000, 1, 42))
    assert.same({ { "9000", "082a", "alpha" } }, data.rows(trace.events, "name", "payload", "comm"))
    assert.same({}, data.problems(trace))
  end)

  it("names a blocked thread's function by its text, or else by the kernel's symbols", function()
    local BASE = -1 << 38
    local trace = open(
      htrace.section(
        htrace.kernel(
          htrace.bundle(
            0,
            htrace.event(T, IDLE, 4002, 1, 10, 2, BASE + 8, 3, 1),
            htrace.event(T + 1, IDLE, 4002, 1, 10, 2, BASE + 8, 4, "msleep"),
            htrace.event(T + 2, IDLE, 4002, 1, 10)
          ),
          message(5, fields(1, BASE, 2, "wait_on_page")),
          message(5, fields(1, BASE + 64, 2, "another"))
        )
      )
    )
    assert.same(
      { { 1, "wait_on_page" }, { 0, "msleep" }, { 0, NULL } },
      data.rows(trace.blocked_reasons, "io_wait", "blocked_function")
    )
    assert.same({}, data.problems(trace))
  end)

  it("takes names from its list of threads, under the plugin's old name too", function()
    local events = htrace.bundle(0, htrace.event(T, { 12 }, 1109, 2, "hello\n"))
    local named = events .. message(8, fields(1, 12, 2, "gamma"))
    local trace =
      open(htrace.section(htrace.message("/data/local/tmp/libftrace_plugin.z.so", named)))
    assert.same({ { 12, "gamma", "hello" } }, data.rows(trace.events, "tid", "comm", "payload"))
    assert.same({}, data.problems(trace))
  end)

  it("counts what the kernel overwrote during the recording", function()
    local start = htrace.kernel(htrace.statistics(0, "boot", { 5, 0 }))
    local stop = htrace.kernel(htrace.statistics(1, "boot", { 5, 30 }))
    local trace = open(htrace.section(start .. run(0, T) .. run(1, T + 500) .. stop))
    assert.same({ { 1, T, 500, "overwritten" } }, gaps_of(trace))
    assert.same({ overwritten = 30 }, data.problems(trace))
  end)

  it("knows nothing of the time between two recordings", function()
    local function recording(ts)
      local start, stop = htrace.statistics(0, "boot", { 0 }), htrace.statistics(1, "boot", { 0 })
      return htrace.section(htrace.kernel(start) .. run(0, ts) .. htrace.kernel(stop))
    end
    local trace = open(recording(T) .. recording(2 * T))
    assert.same({ { 0, T + 100, T - 100, "lost" } }, gaps_of(trace))
    assert.same({ several_recordings = 1 }, data.problems(trace))
  end)
end)

describe("an .htrace of several plugins", function()
  it("has them all on the kernel's clock", function()
    assert.equal(host.read(host.sample "htrace/02_all_plugins.htrace"), htrace.of_all_plugins())
    local trace = open(htrace.of_all_plugins())
    assert.same({ { T + 100, 800 } }, runs_of(trace))
    assert.same(
      { { 3, "load", T + 200, T + 300 } },
      data.rows(trace.tasks, "gid", "label", "start", "done")
    )
    assert.same(
      { { 1, "init" }, { 10, "com.example.app" } },
      data.rows(trace.processes, "pid", "name")
    )
    assert.same({ T + 500 }, trace.counters:group("ts"):values "ts")
    local values = data.map(trace.counters, "name", "value")
    assert.same({ 8192, 4096, 0, -900, 7168 }, {
      values["mem.virt"],
      values["mem.rss"],
      values["mem.swap"],
      values.oom_score_adj,
      values.MemFree,
    })
    assert.same({ { T + 50, T + 900 } }, data.rows(trace:span()))
    assert.same({ unread_hilog_plugin = 1 }, data.problems(trace, "info"))
  end)

  it("leaves out the polls that nothing ties to that clock", function()
    local poll = htrace.message("memory-plugin", message(2, fields(1, 2, 2, 7)), 100 * T)
    local trace = open(htrace.section(run(0, T) .. poll))
    assert.equal(0, #trace.counters)
    assert.same({ unknown_time = 1 }, data.problems(trace))
  end)

  it("has no sizes of processes if the poll was not asked for them", function()
    local poll = htrace.message("memory-plugin", message(1, fields(1, 10, 2, "app")), 100 * T)
    local trace = open(htrace.section(poll))
    assert.same({ 0, { "app" } }, { #trace.counters, trace.processes:values "name" })
    assert.same({}, data.problems(trace))
  end)

  it("reads FFRT's markers on the clock that their settings name", function()
    local settings = htrace.message("ffrt-profiler_config", fields(7, 4))
    local markers = htrace.message(
      "ffrt-profiler",
      htrace.marker(T, 10, "B", "a") .. htrace.marker(T + 9, 10, "E")
    )
    local trace =
      open(htrace.section(settings .. run(0, 5 * T) .. markers, { boot = 7 * T, mono = 3 * T }))
    assert.same({ { 5 * T, 9, "a" } }, data.rows(trace.slices, "ts", "dur", "name"))
    assert.same({}, data.problems(trace))
  end)

  it("ties its clock to another file's #warns", function()
    local on_boot = host.file(wire.bundle(2, wire.event(5 * T + 1200, 12, 3, 2, "I|12|tap\n")))
    local trace = lutra.open(host.sample "htrace/01_ftrace_plugin.htrace", { with = { on_boot } })
    assert.same({ T + 1200 }, trace.marks:where("name == 'tap'"):values "ts")
  end)
end)

describe("the sections of an .htrace", function()
  local FIRST, SECOND, THIRD = run(0, T), run(0, T + 200), run(0, T + 400)
  local BOTH = { { T, 100 }, { T + 200, 100 } }

  it("continue one another, past those of other kinds and empty ones", function()
    local trace = open(table.concat {
      htrace.section(FIRST),
      htrace.section("PERFILE2" .. THIRD, { kind = 1 }),
      htrace.section "",
      htrace.section(THIRD, { kind = 1000 }),
      htrace.section(SECOND),
    })
    assert.same({ BOTH, {} }, { runs_of(trace), gaps_of(trace) })
    assert.same({ unread_hiperf = 1, unread_section = 1 }, data.problems(trace, "info"))
  end)

  it("are read to the next header if their length was never written", function()
    local unfinished = htrace.section(FIRST .. SECOND, { length = 1024 })
    for _, rest in ipairs { "", htrace.section(THIRD, { kind = 1 }) } do
      local trace = open(unfinished .. rest)
      assert.same(BOTH, runs_of(trace))
      assert.same({ unfinished_capture = 1 }, data.problems(trace))
    end
  end)

  it("keep the whole messages before a cut, wherever it is", function()
    local whole = htrace.section(FIRST .. SECOND .. THIRD)
    for kept = 0, #THIRD - 1 do
      local trace = open(whole:sub(1, #whole - #THIRD + kept))
      assert.same(BOTH, runs_of(trace))
      assert.same({ cut_short = 1, skipped_bytes = kept > 0 and kept or nil }, data.problems(trace))
    end
  end)

  it("do not say what a CPU did after its last message before a cut", function()
    local whole = htrace.section(FIRST .. run(1, T + 200) .. THIRD)
    local trace = open(whole:sub(1, #whole - #THIRD))
    assert.same({ { 0, T + 100, 200, "cut" } }, gaps_of(trace))
    assert.same({ cut_short = 1 }, data.problems(trace))
  end)

  it("are read on after damage, which counts as a loss", function()
    local trace = open(htrace.section(FIRST .. ("\0"):rep(#SECOND) .. THIRD))
    assert.same({ { T, 100 }, { T + 400, 100 } }, runs_of(trace))
    assert.same({ { 0, T + 100, 300, "lost" } }, gaps_of(trace))
    assert.same({ skipped_bytes = #SECOND }, data.problems(trace))
  end)

  it("do not pair FFRT's markers across damage", function()
    local function markers(...)
      return htrace.message("ffrt-profiler", table.concat { ... })
    end
    local before = markers(htrace.marker(T, 10, "B", "a"))
    local after = markers(
      htrace.marker(T + 30, 10, "E"),
      htrace.marker(T + 40, 10, "B", "c"),
      htrace.marker(T + 50, 10, "E")
    )
    local trace = open(htrace.section(before .. markers "\xff" .. after))
    assert.same({ { T + 40, 10, "c" } }, data.rows(trace.slices, "ts", "dur", "name"))
    assert.same({ damaged_message = 1 }, data.problems(trace))
  end)

  it("may hold nothing", function()
    local trace = open(htrace.section "")
    assert.equal(0, #trace.events)
    assert.same({ empty = 1 }, data.problems(trace))
  end)

  it("are refused if the first header is cut, or if they are too many", function()
    assert.matches("cut short in its header", data.failure(open, "OHOSPROF\0\0"))
    local problem = data.failure(function()
      return open(htrace.section(""):rep(4097)).events
    end)
    assert.matches("over 4096 sections", problem)
  end)
end)

describe("ftrace text that is called .htrace", function()
  local TEXT = "# tracer: nop\n"
    .. "  app-10  (   10) [000] .... 1.000000: tracing_mark_write: B|10|H:FFRTt2|3@\n"
    .. "  app-10  (   10) [000] .... 1.000005: tracing_mark_write: F|10|H:F|3\n"

  it("is still text, in which a stray @ may follow a task's start", function()
    for _, bytes in ipairs { TEXT, wire.zlib(TEXT) } do
      local trace = lutra.open(host.file(bytes, "a.htrace"))
      assert.same(
        { "ftrace", { { 3, "t2", T } } },
        { trace.format, data.rows(trace.tasks, "gid", "label", "start") }
      )
      assert.same({}, data.problems(trace))
    end
  end)
end)
