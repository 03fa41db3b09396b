-- Counters, the log and the package list. The values follow from how each file is built.
local asking = require "spec.support.asking"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local polls = require "spec.support.polls"
local tracedat = require "spec.support.tracedat"
local wire = require "spec.support.wire"

local NULL, message, packet = data.NULL, wire.message, wire.packet
local SECOND, MIB = 1000000000, 1 << 20
local SAMPLE = host.sample "perfetto/20_counters.pftrace"

local function open(...)
  return lutra.open(host.file(table.concat { ... }), { input_format = "perfetto" })
end

local function values(trace, ...)
  return data.rows(trace.counters:sort "name", "name", "value", ...)
end

describe("polled counters", function()
  it("make a trace that is not empty, and has a span", function()
    assert.equal(polls.capture(), host.read(SAMPLE))
    local trace = lutra.open(SAMPLE)
    assert.same({ { 10 * SECOND, 14 * SECOND } }, data.rows(trace:span()))
    assert.equal(0, #trace.problems)
  end)

  for _, number in ipairs { 53, 76 } do
    it(("are not needed for that, if there are packets of kind %d"):format(number), function()
      local trace = open(packet(1, 8, 500, number, ""), packet(1, 8, 900, number, ""))
      assert.same({ { 500, 900 } }, data.rows(trace:span()))
      assert.is_nil(data.problems(trace).empty)
    end)
  end

  it("of a process are in bytes, and an absent field is no value", function()
    local trace = open(
      polls.process(5, 7, 2, 1, 3, 2, 4, 3, 5, 4, 6, 5, 7, 0, 8, 6, 9, 7, 10, -17),
      polls.process(6, 8)
    )
    assert.same({
      { "mem.locked", 6144, 7 },
      { "mem.rss", 2048, 7 },
      { "mem.rss.anon", 3072, 7 },
      { "mem.rss.file", 4096, 7 },
      { "mem.rss.shmem", 5120, 7 },
      { "mem.rss.watermark", 7168, 7 },
      { "mem.swap", 0, 7 },
      { "mem.virt", 1024, 7 },
      { "oom_score_adj", -17, 7 },
    }, values(trace, "process"))
  end)

  it("of the system have the names of /proc", function()
    -- stylua: ignore
    local trace = open(polls.system(5,
      1, message(1, 38, 2, 2), 1, message(1, 99, 2, 1), 2, message(1, 188, 2, 9), 3, message(1, 1, 2, 70, 8, 80),
      4, 33, 10, message(1, "bus", 2, 400), 11, 300, 11, 0, 11, 500))
    assert.same({
      { "ION_heap_pool", 2048, NULL },
      { "bus Frequency", 400, NULL },
      { "cpu.times.softirq_ns", 80, 1 },
      { "cpu.times.user_ns", 70, 1 },
      { "cpu_frequency", 300, 0 },
      { "cpu_frequency", 500, 2 },
      { "meminfo 99", 1024, NULL },
      { "num_forks", 33, NULL },
      { "workingset_restore_file", 9, NULL },
    }, values(trace, "cpu"))
  end)

  it("of batteries stay integers, unless a capacity has a fraction", function()
    local trace =
      open(polls.battery(5, 80, 1, 4000, 3, -7, 7, 3900), polls.battery(5, 9, 5, "BAT1"))
    assert.same({
      { "batt.BAT1.capacity_pct", 9 },
      { "batt.capacity_pct", 80 },
      { "batt.charge_uah", 4000 },
      { "batt.current_ua", -7 },
      { "batt.voltage_uv", 3900 },
    }, values(trace))
    assert.equal("integer", math.type(trace.counters:get "value"))
    assert.same({ { "batt.capacity_pct", 80.5 } }, values(open(polls.battery(5, 80.5))))
  end)

  it("of rails are on the trace's clock, and have Perfetto's names", function()
    local rails = message(1, message(2, "S4M_VDD_CPUCL0"), 1, message(1, 1, 2, "ODD"))
    local trace = open(
      wire.snapshot(3, 6, 9000000, 3, 1000000),
      packet(5, 40, rails),
      polls.energy(10, 0, 5),
      polls.energy(11, 1, 6)
    )
    assert.same(
      { { "power.ODD_uws", 6, 3000000 }, { "power.rails.cpu.little", 5, 2000000 } },
      values(trace, "ts")
    )
  end)

  it("hold across lost events of the kernel, whose own counters end with those events", function()
    local function clock(ts)
      return wire.event(ts, 1, 16, 1, "bus", 2, ts)
    end
    local trace = open(
      polls.process(100, 7, 3, 1),
      wire.bundle(0, clock(100), clock(200)),
      wire.bundle(0, message(3, 1), clock(500), clock(600)),
      polls.process(900, 7, 3, 1)
    )
    local durations = data.rows(trace.counters:sort("name", "ts"), "dur")
    assert.same({ { 100 }, { NULL }, { 100 }, { 0 }, { 800 }, { 0 } }, durations)
    assert.equal(1, data.problems(trace).lost_events)
  end)

  for _, number in ipairs { 7, 9, 38, 39, 40, 71 } do
    it(
      ("that are damaged in a packet of kind %d are reported, and cost no other"):format(number),
      function()
        local trace = open(packet(1, 8, 4, number, "\x0a\x7f\x01"), polls.process(5, 7, 3, 2))
        assert.same({ damaged_part = 1 }, data.problems(trace))
        assert.same({ { "mem.rss", 2048 } }, values(trace))
      end
    )
  end
end)

describe("a counter with fractions", function()
  local LARGE = (1 << 53) + 1

  it("warns if it rounds a polled integer", function()
    local trace = open(polls.battery(5, 80.5), polls.system(5, 4, LARGE))
    assert.same({ rounded_counters = 1 }, data.problems(trace))
  end)

  it("warns if it rounds one of the kernel's", function()
    local path = host.file(
      ("a-1 [000] .... 1.0: clock_set_rate: bus state=%d cpu_id=0\n"):format(LARGE)
        .. "a-1 [000] .... 1.1: tracing_mark_write: C|1|load|0.5\n"
    )
    assert.matches("lost their last digits", host.run("counters", path).err)
  end)

  it("leaves the others all their digits in text", function()
    local path = host.file(polls.battery(5, 80.5, 1, 123456789))
    local result = host.run("counters", path, "--input-format", "perfetto")
    assert.matches("batt.charge_uah +1 +123456789 +123456789 +123456789 +123456789\n", result.out)
    assert.equal("", result.err)
  end)
end)

describe("the kernel's counters", function()
  -- Threads 10 and 20 are processes. 20 changes 10's memory, one that is unknown, and 10's after 10 has let it go.
  -- Each: the thread, mm_id, curr, member and size.
  local RSS = {
    { 10, 77, 1, 1, 4096 },
    { 20, 77, 0, 0, 8192 },
    { 20, 88, 0, 1, 1 },
    { 10, 77, 0, 1, 2 },
    { 20, 77, 0, 1, 3 },
    { 20, 77, 1, 2, 12288 },
    { 10, 77, 0, 3, 16384 },
  }
  local EXPECTED = {
    { "GPU Memory", 900, NULL, NULL },
    { "GPU Memory", 300, 20, NULL },
    { "bus clk Frequency", 1 << 32, NULL, NULL },
    { "gpufreq", 434000, NULL, "GPU 1" },
    { "mem.rss.anon", 4096, 10, NULL },
    { "mem.rss.file", 8192, 10, NULL },
    { "mem.rss.shmem", 16384, 20, NULL },
    { "mem.swap", 12288, 20, NULL },
    { "oom_score_adj", -900, 20, NULL },
  }

  local function check(trace)
    assert.same(EXPECTED, values(trace, "process", "track"))
  end

  local function as_text(spell_member)
    local lines = {}
    local function add(tid, text)
      local line = "t-%d (%d) [000] .... 1.%06d: %s\n"
      table.insert(lines, line:format(tid, tid, #lines, text))
    end
    for _, event in ipairs(RSS) do
      local text = "rss_stat: mm_id=%d curr=%d %s size=%dB"
      add(event[1], text:format(event[2], event[3], spell_member(event[4]), event[5]))
    end
    add(10, "oom_score_adj_update: pid=20 comm=a b oom_score_adj=-900")
    add(10, "clock_set_rate: bus clk state=4294967296 cpu_id=0")
    add(10, "gpu_frequency: state=434000 gpu_id=1")
    add(10, "gpu_mem_total: gpu_id=0 pid=0 size=900")
    add(10, "gpu_mem_total: gpu_id=0 pid=20 size=300")
    return host.file(table.concat(lines))
  end

  it("are read from text, also by a filtered scan", function()
    local path = as_text(function(member)
      return "member=" .. member
    end)
    check(lutra.open(path))
    local filtered = lutra.open(path)
    filtered:will_read "counters"
    check(filtered)
  end)

  it("are read from the text of Linux 6.2 and later", function()
    check(lutra.open(as_text(function(member)
      return "type=MM_" .. ({ "FILEPAGES", "ANONPAGES", "SWAPENTS", "SHMEMPAGES" })[member + 1]
    end)))
  end)

  it("are read from Perfetto", function()
    local events = {}
    for ts, event in ipairs(RSS) do
      events[ts] = wire.event(ts, event[1], 313, 1, event[4], 2, event[5], 3, event[3], 4, event[2])
    end
    check(
      open(
        packet(1, 2, message(1, message(1, 10), 1, message(1, 20))),
        wire.bundle(
          0,
          table.concat(events),
          wire.event(11, 10, 326, 2, -900, 3, 20),
          wire.event(12, 10, 16, 1, "bus clk", 2, 1 << 32),
          wire.event(13, 10, 332, 1, 1, 2, 434000),
          wire.event(14, 10, 340, 1, 0, 2, 0, 3, 900),
          wire.event(15, 10, 340, 1, 0, 2, 20, 3, 300)
        )
      )
    )
  end)

  it("are read from trace.dat, where a thread's process is unknown", function()
    -- stylua: ignore
    local added = {
      rss_stat = { 400, '"rss"', { "unsigned int mm_id", "I4" }, { "unsigned int curr", "I4" },
                   { "int member", "i4" }, { "long size", "iW" } },
      gpu_mem_total = { 401, '"gpu"', { "u32 gpu_id", "I4" }, { "u32 pid", "I4" }, { "u64 size", "I8" } },
      clock_set_rate = { 402, '"clock"', { "char name[8]", "c8" }, { "u64 state", "I8" } },
    }
    for name, event in pairs(added) do
      tracedat.EVENTS[name] = event
    end
    finally(function()
      for name in pairs(added) do
        tracedat.EVENTS[name] = nil
      end
    end)
    local trace = lutra.open(host.file(tracedat.file {
      { 1000, 0, 10, "rss_stat", 0xfedcba98, 1, 1, 4096 },
      { 1001, 0, 20, "rss_stat", 0xfedcba98, 0, 0, 8192 },
      { 1002, 0, 20, "gpu_mem_total", 1, 30, 300 },
      { 1003, 0, 20, "clock_set_rate", "bus", 7 },
      more = { "rss_stat", "gpu_mem_total", "clock_set_rate" },
    }))
    assert.same({
      { "GPU Memory", 300, 30, NULL },
      { "bus Frequency", 7, NULL, NULL },
      { "mem.rss.anon", 4096, NULL, 10 },
      { "mem.rss.file", 8192, NULL, 10 },
    }, values(trace, "process", "tid"))
  end)

  it("are read from LTTng, and from perf's CTF", function()
    local trace = lutra.open(host.file [[
[1700000000.000000000] (+?.?????????) box power_clock_set_rate: { cpu_id = 0 }, { name = "bus", state = 7, cpu_id = 0 }
[1700000000.000001000] (+0.000001000) box kmem:rss_stat: { cpu_id = 0 }, { common_pid = 10, member = 1, size = 4096 }
]])
    assert.same(
      { { "bus Frequency", 7, NULL }, { "mem.rss.anon", 4096, 10 } },
      values(trace, "tid")
    )
  end)

  it("belong to the running thread in a kernel that names no memory", function()
    local trace = asking.trace_of "1 0 10 rss_stat: member=1 size=4096B\n"
    assert.same({ { "mem.rss.anon", 4096, 1 } }, values(trace, "process"))
  end)

  it("continue a polled series", function()
    local trace = open(
      packet(1, 2, message(1, message(1, 10), 2, message(1, 11, 3, 10))),
      polls.process(100, 10, 4, 1),
      wire.bundle(
        0,
        wire.event(300, 11, 359, 1, 1, 2, 1, 3, 5, 4, 2048),
        wire.event(700, 11, 3, 2, "x")
      )
    )
    local rows = trace.counters:where "name == 'mem.rss.anon'"
    assert.same(
      { { 1024, 200, 10 }, { 2048, 400, 10 } },
      data.rows(rows, "value", "dur", "process")
    )
    assert.is_not_nil(trace.problems)
  end)
end)

describe("Android's log", function()
  it("is on the trace's clock, and has an event's arguments as its message", function()
    assert.same({
      { 12 * SECOND, 10, 11, "main", 5, "Notes", "the cache is full" },
      { 13 * SECOND, 20, 20, "events", 4, "am_trim", 'pid=20 reason="low memory"' },
    }, data.rows(lutra.open(SAMPLE).logs))
  end)

  it("is left out with a warning if nothing ties the real time to the trace's", function()
    local trace = open(polls.log(5, 8, "lost"))
    assert.same({ 0, { unknown_time = 1 } }, { #trace.logs, data.problems(trace) })
  end)
end)

describe("the package list", function()
  it("is a table for those who ask", function()
    local trace = lutra.open(SAMPLE)
    assert.same(
      { { "org.example.diary", 10123, true, 42 }, { "org.example.bank", 10124, false, NULL } },
      data.rows(trace.packages)
    )
    assert.same({ true, false }, { trace:is_personal "packages", trace:is_personal "logs" })
  end)

  -- Each must hold the counters, which shows that the search can find a name there.
  for _, command in ipairs {
    "export TRACE -o out/a.json",
    "export TRACE -o out/a.db",
    "export TRACE --with OTHER --offset -7190s -o out/a.db",
    "report TRACE -o out/a.html",
    "batch table --name counters TRACE -o out",
  } do
    it("stays out of " .. command, function()
      local folder = host.folder()
      local line = command:gsub("%u%u+", { TRACE = SAMPLE, OTHER = host.sample "demo.ftrace" })
      local result = host.shell("mkdir out; lutra " .. line, folder)
      assert.equal(0, result.status, result.err)
      assert.equal(0, host.shell("grep -rqaF mem.rss.anon out", folder).status)
      assert.equal("", host.shell("grep -rlaF example.diary out", folder).out)
    end)
  end

  it("has no file in a folder of Parquet", function()
    local files =
      host.shell("lutra export " .. SAMPLE .. " --as parquet -o out; ls out", host.folder()).out
    assert.matches("logs.parquet", files)
    assert.is_nil(files:find "packages")
  end)

  it("cannot be asked for in a batch", function()
    local folder = host.folder()
    for _, question in ipairs { "sql --query 'select * from packages'", "table --name packages" } do
      local result = host.shell(("lutra batch %s %s -o out"):format(question, SAMPLE), folder)
      assert.matches("table 'packages'", result.err)
      assert.equal("", host.shell("grep -rlaF example.diary out", folder).out)
    end
  end)

  it("is not quoted in a warning of its damage", function()
    local trace =
      open(polls.process(5, 7, 3, 2), packet(1, 47, message(1, message(1, "diary") .. "\xff")))
    assert.same({ damaged_packages = 1 }, data.problems(trace))
    assert.is_nil(trace.problems:get "example")
  end)
end)

describe("counters", function()
  local function series(options)
    local rows = lutra.open(SAMPLE):run("counters", options)
    return data.rows(rows, "process", "count", "min", "mean", "max", "last")
  end

  it("weighs each value by how long it holds", function()
    assert.same({
      { 10, 3, 100 * MIB, 175 * MIB, 200 * MIB, 120 * MIB },
      { 20, 1, 60 * MIB, 60 * MIB, 60 * MIB, 60 * MIB },
    }, series { "mem.rss.anon" })
  end)

  it("begins a window with the value that is in force", function()
    assert.same(
      { { 10, 2, 100 * MIB, 150 * MIB, 200 * MIB, 200 * MIB } },
      series { "RSS", process = "notes", from = "10.5", to = "11.5" }
    )
    assert.same(
      { { 10, 1, 200 * MIB, 200 * MIB, 200 * MIB, 200 * MIB } },
      series { "mem.rss.anon", process = "10", from = "11", to = "12" }
    )
  end)

  it("gives a rail's power in mW", function()
    assert.same(
      { { NULL, 1, 5, 5, 5, 5 }, { NULL, 2, 100, 175, 400, 100 } },
      series { power = true }
    )
    assert.same({ { NULL, 2, 100, 250, 400, 100 } }, series { "gpu", power = true, to = "12" })
  end)

  it("gives no power across a rail's reset", function()
    local trace = open(polls.energy(1, 0, 900), polls.energy(2, 0, 10), polls.energy(4, 0, 30))
    local rows = trace:run("counters", { power = true, each = true })
    assert.same({ { 2000000, 2000000, 10 } }, data.rows(rows, "ts", "dur", "value"))
  end)

  it("keeps the series of CPUs apart, and leaves out what holds for an unknown time", function()
    local trace = lutra.open(host.file [[
a-1 [000] .... 1.0: cpu_frequency: state=100 cpu_id=0
a-1 [000] .... 1.0: cpu_frequency: state=700 cpu_id=1
a-1 [000] .... 2.0: cpu_frequency: state=900 cpu_id=0
CPU:0 [LOST 5 EVENTS]
a-1 [000] .... 5.0: cpu_frequency: state=300 cpu_id=0
a-1 [000] .... 6.0: cpu_frequency: state=300 cpu_id=0
]])
    local rows = trace:run "counters"
    assert.same({ { 0, 200, 900 }, { 1, 700, 700 } }, data.rows(rows, "cpu", "mean", "max"))
    assert.matches("unknown time", rows:notes()[1])
    assert.is_not_nil(data.problems(trace).lost_events)
  end)

  it("keeps the series of ranks apart", function()
    local folder = host.folder()
    for rank = 0, 1 do
      local text = '{"distributedInfo": {"rank": %d, "world_size": 2}, "traceEvents": ['
        .. '{"ph": "X", "cat": "cpu_op", "name": "step", "pid": 1, "tid": 1, "ts": 1, "dur": 9},'
        .. '{"ph": "i", "cat": "cpu_instant_event", "name": "[memory]", "pid": 1, "tid": 1, "ts": 2,'
        .. ' "args": {"Device Type": 1, "Device Id": 0, "Total Reserved": 200, "Total Allocated": %d}}]}'
      host.write(("%s/rank%d.json"):format(folder, rank), text:format(rank, 100 + rank))
    end
    local rows = lutra.open(folder):run("counters", { "allocated" })
    assert.same({ { 1, 101 }, { 0, 100 } }, data.rows(rows, "rank", "max"))
  end)

  it("plots a value for as long as it holds", function()
    local result = host.run("counters", SAMPLE, "mem.rss.anon", "--process", "20", "--plot")
    assert.matches("mem.rss.anon of launcher (20): 60.0 MiB to 60.0 MiB\n", result.out, 1, true)
    assert.matches(("█"):rep(64), result.out)
    assert.matches("10.000000 s +14.000000 s\n$", result.out)
  end)

  it("says what is missing", function()
    assert.matches("has no counter named 'nosuch'", host.run("counters", SAMPLE, "nosuch").err)
    local plain = host.sample "perfetto/01_compact_sched.pftrace"
    assert.matches("has no counters; record", host.run("counters", plain).err)
    assert.matches("has no power rails", host.run("counters", plain, "--power").err)
  end)

  it("leads the summary of a trace that has nothing else", function()
    assert.matches(
      '^%* The most anonymous memory recorded is 200.0 MiB, in "notes" %(10%). It grew most in "notes" %(10%), by 20.0 MiB.',
      host.run("summary", SAMPLE).out
    )
  end)
end)
