local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local perf = require "spec.support.perf"
local tracedat = require "spec.support.tracedat"
local wire = require "spec.support.wire"

local NULL = data.NULL
local sample, mmap, switch = perf.sample, perf.mmap, perf.switch
local MAIN, WORK, REST, SCHEDULE = 0x1010, 0x1110, 0x1210, 0xffffffff81000010

local SYMBOLS = perf.hiperf_symbols {
  { "/app", 0, 0, { 0, 0x100, "main" }, { 0x100, 0x100, "work" }, { 0x200, 0x100, "rest" } },
  { "/other", 0, 0, { 0, 0x1000, "other" } },
  { "[kernel.kallsyms]", 0, 0, { 0xffffffff81000000, 0x100, "schedule" } },
}

-- A recording in which process 10 has mapped /app, and whose symbols are in the file.
local function bytes_of(spec)
  table.insert(spec, 1, mmap(0, 10, 0x1000, 0x1000, "/app"))
  spec.features = spec.features or {}
  if spec.features[192] == nil then
    spec.features[192] = SYMBOLS
  end
  return perf.file(spec)
end

local function open(spec)
  return lutra.open(host.file(bytes_of(spec)))
end

local function refusal(bytes)
  local result = host.run("functions", host.file(bytes))
  assert.equal(1, result.status)
  return result.err
end

describe("the records of a perf.data", function()
  for _, form in ipairs { "file", "pipe" } do
    it("give samples in order of time, in the " .. form .. " form", function()
      local trace = open {
        pipe = form == "pipe",
        sample(30, 10, { WORK, MAIN }, { cpu = 1, period = 7 }),
        perf.record(200, 0, "odd"),
        perf.record(71, 0, perf.words { 11 }) .. ("\9"):rep(11),
        sample(20, 11, { MAIN }, { pid = 10 }),
      }
      assert.same(
        { { 20, 11, 10, 0, "cpu-clock", 1000, MAIN }, { 30, 10, 10, 1, "cpu-clock", 7, WORK } },
        data.rows(trace.samples, "ts", "tid", "pid", "cpu", "event", "weight", "address")
      )
      assert.same({ main = 1, ["main;work"] = 1 }, perf.folded(trace))
      assert.same({ "perf", {} }, { trace.format, data.problems(trace) })
    end)
  end

  it("keep events apart, whatever their layouts and options", function()
    local trace = open {
      events = {
        { name = "cycles:ppp", type = 0, fields = "identifier ip tid time chain", period = 5 },
        { name = "cpu_core/instructions,period=9/u", type = 0, config = 1 },
        {
          name = "faults:u",
          config = 2,
          fields = "identifier tid time counters chain",
          read_format = 1 | 4 | 8,
        },
        {
          name = "faults:k",
          config = 2,
          fields = "identifier tid time counters chain",
          read_format = 2 | 16,
        },
      },
      sample(1, 10, { MAIN }),
      sample(2, 10, { WORK }, { event = 2, period = 9 }),
      sample(3, 10, { REST, MAIN }, { event = 3, counters = { 2, 0, 5, 103, 6, 104 } }),
      sample(4, 10, { REST, WORK }, { event = 4, counters = { 5, 0, 0 } }),
    }
    assert.same({
      { "cycles", 5, NULL },
      { "cpu_core/instructions/", 9, NULL },
      { "faults:u", 1000, NULL },
      { "faults:k", 1000, NULL },
    }, data.rows(trace.samples, "event", "period", "weight"))
    assert.same({ main = 1, work = 1, ["main;rest"] = 1, ["work;rest"] = 1 }, perf.folded(trace))
    assert.same({ main = 5 }, data.map(trace:run "functions", "name", "total"))
    assert.same({}, data.problems(trace))
  end)

  it("tell events by an id that is not the first field", function()
    local fields = "ip tid time id cpu chain"
    local trace = open {
      events = { { fields = fields }, { fields = fields, config = 2 } },
      features = { [12] = false },
      sample(1, 10, { MAIN }, { event = 2 }),
      sample(2, 10, { MAIN }),
    }
    assert.same(
      { { "page-faults", "cpu-clock" }, {} },
      { trace.samples:values "event", data.problems(trace) }
    )
  end)

  for title, fields in pairs {
    ["only samples have times"] = "ip tid time chain",
    ["nothing has a time"] = "ip tid chain",
  } do
    it("follow the order of the file if " .. title, function()
      local trace = open {
        events = { { fields = fields, no_trailers = true } },
        sample(5, 10, { MAIN }),
        mmap(0, 10, 0x1000, 0x1000, "/other"),
        sample(6, 10, { MAIN }),
      }
      assert.same({ { main = 1, other = 1 }, {} }, { perf.folded(trace), data.problems(trace) })
      assert.equal(fields:find "time" and 2 or 0, trace.samples:value "count(ts)")
    end)
  end

  it("warn of losses once, of throttling, and of samples that are too short", function()
    local trace = open {
      sample(1, 10, { MAIN }),
      perf.lost(2, 0, 7),
      perf.other(13, 0, perf.words { 7 }),
      perf.other(5, 3, perf.words { 3, 101, 101 }),
      perf.record(9, 2, perf.words { 101, MAIN }),
    }
    assert.equal(1, #trace.samples)
    assert.same({ lost_events = 7, throttled = 1, unreadable_sample = 1 }, data.problems(trace))
  end)

  it("are read up to where the file is cut", function()
    local whole = bytes_of { sample(1, 10, { MAIN }), sample(2, 10, { 0x1abc }) }
    local trace = lutra.open(host.file(whole:sub(1, (whole:find(perf.words { 0x1abc }, 1, true)))))
    assert.same({ 1 }, trace.samples:values "ts")
    local problems = data.problems(trace)
    assert.same({ 1, 17 }, { problems.unfinished, problems.truncated })
  end)

  it("are refused by name if lutra cannot read them", function()
    assert.matches("big%-endian machine.*perf script", refusal("2ELIFREP" .. ("\0"):rep(200)))
    assert.matches("cut short or damaged", refusal(bytes_of({}):sub(1, 150)))
    assert.matches("describes no event", refusal("PERFILE2" .. perf.words { 16 }))
    local folder = host.folder()
    host.write(folder .. "/data", bytes_of {})
    host.write(folder .. "/data.0", perf.ROUND)
    assert.matches("perf record %-%-threads.*perf script", host.run("functions", folder).err)
  end)
end)

describe("the stacks of a perf.data", function()
  local function flaws(spec)
    local trace = open(spec)
    local found = data.rows(trace.samples, "flaw")
    assert.same({}, data.problems(trace))
    for index, row in ipairs(found) do
      found[index] = row[1]
    end
    return found
  end

  local function recursion(depth)
    local addresses = {}
    for index = 1, depth do
      addresses[index] = WORK
    end
    return addresses
  end

  it("join the kernel's part to the user's, and leave the markers out", function()
    local trace = open {
      mmap(0, -1, 0, -1, "[kernel.kallsyms]_text"),
      sample(
        1,
        10,
        { SCHEDULE },
        { misc = 1, chain = { perf.KERNEL, SCHEDULE, perf.USER, WORK, MAIN } }
      ),
      sample(2, 10, { SCHEDULE }, { misc = 1, chain = {} }),
      sample(3, 10, { WORK }, { chain = { perf.KERNEL, perf.USER, WORK, MAIN } }),
      sample(4, 10, { REST, 0x9999 }),
    }
    assert.same(
      { ["main;work;schedule"] = 1, schedule = 1, ["main;work"] = 1, ["[unknown];rest"] = 1 },
      perf.folded(trace)
    )
    assert.same({ "kernel" }, trace.stacks:where("name == 'schedule'"):group("kind"):values "kind")
    assert.same({}, data.problems(trace))
  end)

  it("count a recursive function once, and are cut at the kernel's limit", function()
    local spec = {
      sample(1, 10, recursion(127)),
      sample(2, 10, recursion(126)),
      sample(3, 10, { WORK, 0x9999 }),
    }
    assert.same({ "cut", NULL, "broken" }, flaws(spec))
    assert.same(
      { NULL, NULL },
      flaws { sample(1, 10, recursion(127)), sample(2, 10, recursion(128)) }
    )
    assert.same({ "cut" }, flaws { events = { { max_stack = 4 } }, sample(1, 10, recursion(4)) })
    local trace = open { sample(1, 10, recursion(9)) }
    assert.same(
      { { work = 1000 }, {} },
      { data.map(trace:run "functions", "name", "total"), data.problems(trace) }
    )
  end)

  it("have no callers without -g, or if those need DWARF", function()
    assert.same(
      { "no callers" },
      flaws { events = { { fields = "ip tid time" } }, sample(1, 10, { WORK }) }
    )
    local dwarf = { { fields = "ip tid time chain user_stack" } }
    assert.same({ "no callers" }, flaws { events = dwarf, sample(1, 10, { WORK }, { chain = {} }) })
    assert.same({ NULL }, flaws { events = dwarf, sample(1, 10, { WORK, MAIN }) }) -- unwound on the device
  end)

  it("use the mappings that a child's parents had when they forked", function()
    local trace = open {
      perf.fork(1, 11, 11, 10),
      mmap(2, 10, 0x1000, 0x1000, "/other"),
      perf.fork(3, 12, 12, 11),
      mmap(4, 11, 0x1100, 0x100, "/other"),
      sample(5, 12, { WORK, MAIN }),
      sample(6, 11, { REST, WORK, MAIN }),
      sample(7, 10, { MAIN }),
    }
    assert.same({ ["main;work"] = 1, ["main;other;rest"] = 1, other = 1 }, perf.folded(trace))
    assert.same({}, data.problems(trace))
  end)

  it("get the user's part from a later record, if the kernel deferred it", function()
    local trace = open {
      sample(1, 10, { SCHEDULE }, { misc = 1, chain = { perf.KERNEL, SCHEDULE, -640, 77 } }),
      sample(2, 10, { REST }),
      perf.other(22, 3, perf.words { 77, 2, WORK, MAIN }),
    }
    assert.same(
      { { ["main;work;schedule"] = 1, rest = 1 }, {} },
      { perf.folded(trace), data.problems(trace) }
    )
  end)

  it("are in a mapping of data only for simpleperf, whose dex files are such", function()
    for meta, name in pairs { [false] = "main", ["app_type\0debuggable\0"] = "other" } do
      local trace = open {
        features = { [129] = meta },
        mmap(1, 10, 0x1000, 0x1000, "/other", { misc = 2 | 1 << 13 }),
        sample(2, 10, { MAIN }),
      }
      assert.same({ { [name] = 1 }, {} }, { perf.folded(trace), data.problems(trace) })
    end
  end)

  it("name a BPF program by the kernel's record of it", function()
    local trace = open {
      perf.other(17, 0, ("<i8I4I2I2c16"):pack(0xffffffffc0000000, 64, 1, 0, "bpf_prog_1_go")),
      sample(
        1,
        10,
        { SCHEDULE },
        { misc = 1, chain = { perf.KERNEL, 0xffffffffc0000008, SCHEDULE } }
      ),
    }
    assert.same(
      { { ["schedule;bpf_prog_1_go"] = 1 }, {} },
      { perf.folded(trace), data.problems(trace) }
    )
  end)

  it("come from hiperf's tree of addresses", function()
    local nodes = ("<I4I4I4I4I4i8I4i8"):pack(1, 10, 0, 2, 5, WORK | 9 << 40, 9, MAIN)
    local trace = open {
      features = { [197] = nodes },
      sample(1, 10, { WORK }, { chain = {}, tail = perf.words { 2 << 23 | 5 } }),
    }
    assert.same({ { ["main;work"] = 1 }, {} }, { perf.folded(trace), data.problems(trace) })
  end)

  local KALLSYMS = ("<I4I2I2s4"):pack(32769, 0, 0, "ffffffff81000000 T schedule\n")
  for bit, files in pairs {
    [128] = ("<s4"):pack(
      ("<zI4i8I4i8I4zi8"):pack("/app", 2, 0x5000, 1, 0x5010, 8, "_Z4workv", 0x100)
    ),
    [132] = ("<s4"):pack(
      wire.message(
        1,
        "/app",
        2,
        2,
        3,
        0x5000,
        4,
        wire.message(1, 0x5010, 2, 8, 3, "_Z4workv"),
        6,
        wire.message(1, 0x100)
      )
    ),
  } do
    it(
      "are named by simpleperf's feature " .. bit .. ", and its split record of kallsyms",
      function()
        local trace = open {
          features = {
            [192] = false,
            [12] = false,
            [129] = "event_type_info\0tick,1,0\0",
            [bit] = files,
          },
          perf.record(32772, 0, KALLSYMS:sub(1, 20)),
          perf.record(32772, 0, KALLSYMS:sub(21)),
          perf.record(32773, 0, ""),
          sample(
            1,
            10,
            { SCHEDULE },
            { misc = 1, chain = { perf.KERNEL, SCHEDULE, perf.USER, WORK, REST } }
          ),
        }
        assert.same({ ["[app];work();schedule"] = 1 }, perf.folded(trace))
        assert.same({ "tick", {} }, { trace.samples:get "event", data.problems(trace) })
      end
    )
  end
end)

describe("the threads of a perf.data", function()
  it("take their parents' names, and get a new id if theirs is used again", function()
    local trace = open {
      perf.comm(0, 10, 10, "a (b) 7"),
      perf.fork(1, 10, 11, 10),
      perf.fork(2, 12, 12, 10),
      sample(3, 11, { MAIN }, { pid = 10 }),
      sample(4, 12, { MAIN }),
      perf.exit(5, 12),
      perf.fork(6, 12, 12, 10),
      perf.comm(7, 12, 12, "later"),
      sample(8, 12, { MAIN }),
    }
    local later = trace.samples:get("tid", 3)
    assert.same(
      { { 11, 10, "a (b) 7", 11 }, { 12, 12, "a (b) 7", 12 }, { later, later, "later", 12 } },
      data.rows(trace.threads, "tid", "pid", "name", "os_tid")
    )
    assert.same(
      { [10] = "a (b) 7", [12] = "a (b) 7", [later] = "later" },
      data.map(trace.processes, "pid", "name")
    )
    assert.same({}, data.problems(trace))
  end)

  it("have no states, and no CPU is idle, without the scheduler's tracepoints", function()
    local trace = open {
      features = { [7] = ("<I4I4"):pack(4, 4) },
      sample(1, 10, { MAIN }),
      sample(9000000, 10, { MAIN }),
    }
    assert.same(
      { 0, 0, 0, 2000 },
      { #trace.states, #trace.sched, #trace.coverage, trace.samples:value "sum(weight)" }
    )
    assert.matches("no context switches", host.run("cpus", trace.path).err)
    assert.same({}, data.problems(trace))
  end)

  it("wait between records of switches, unless records are lost meanwhile", function()
    local trace = open {
      switch(10, 10, "blocks"),
      switch(15, 10, "enters"),
      switch(20, 10, "preempted"),
      switch(27, 10, "enters"),
      switch(28, 11, "enters", 1),
      switch(30, 10, "blocks"),
      switch(40, 10, "enters"),
      perf.lost(50, 1, 2),
      switch(60, 10, "blocks"),
    }
    assert.same(
      { { 10, 5, NULL }, { 20, 7, "R" }, { 30, NULL, NULL }, { 60, NULL, NULL } },
      data.rows(trace.waits, "ts", "dur", "state")
    )
    assert.same({ lost_events = 2 }, data.problems(trace))
  end)

  it("have no known wait in the last rounds of a file that is cut", function()
    local round = perf.ROUND
    local trace = open {
      pipe = true,
      switch(10, 10, "blocks"),
      switch(15, 10, "enters"),
      round,
      switch(20, 10, "blocks"),
      round,
      switch(90, 10, "enters"),
      "\9\0\0",
    }
    assert.same({ { 5 }, { NULL } }, data.rows(trace.waits, "dur"))
    assert.same({ truncated = 3 }, data.problems(trace))
  end)

  it("wait until their next sample with hiperf's --offcpu", function()
    local trace = open {
      events = { {}, { name = "sched:sched_switch", type = 2 } },
      features = { [195] = "\0" },
      sample(10, 10, { REST, MAIN }, { event = 2 }),
      sample(25, 10, { WORK, MAIN }),
    }
    assert.same(
      { { { 10, 15 } }, { ["main;rest"] = 1 } },
      { data.rows(trace.waits, "ts", "dur"), perf.folded(trace, trace.waits) }
    )
    assert.same({ { ["main;work"] = 1 }, {} }, { perf.folded(trace), data.problems(trace) })
  end)

  it("wait for the periods of perf record --off-cpu, whose times are false", function()
    local trace = open {
      events = { {}, { name = "offcpu-time", config = 10 } },
      sample(10, 10, { WORK }),
      sample(-1 << 32, 10, { REST, MAIN }, { event = 2, period = 500 }),
    }
    assert.same(
      { main = 500, rest = 500 },
      data.map(trace:run("functions", { off_cpu = true }), "name", "total")
    )
    assert.same({ { { 10, 10 } }, {} }, { data.rows(trace:span()), data.problems(trace) })
  end)
end)

describe("the tracepoints of a perf.data", function()
  local function scheduled(spec, own_id)
    own_id = own_id or {}
    local function traced(event, addresses)
      table.insert(spec, perf.tracepoint(event, addresses, { tid = own_id[event[3]], pid = 10 }))
    end
    spec.events = perf.with_tracepoints()
    traced(tracedat.switch(100, 0, 21, 0, 20), { MAIN })
    table.insert(spec, sample(150, own_id[20] or 20, { WORK, MAIN }, { pid = 10 }))
    traced(tracedat.switch(200, 0, 20, 1, 21), { REST, MAIN })
    traced({ 450, 0, 21, "sched_waking", "t20", 20, 120, 0 }, { WORK })
    traced(tracedat.switch(500, 0, 21, 2, 20), { MAIN })
    return open(spec)
  end

  local function check(trace)
    assert.same({ { 100, 100, 0, 20, "S" }, { 200, 300, 0, 21, "D" } }, data.rows(trace.sched))
    assert.same({ { 450, 20, 21 } }, data.rows(trace.wakeups, "ts", "tid", "waker"))
    assert.same(
      { { 150, 20, "cpu-clock" }, { 450, 21, "sched:sched_waking" } },
      data.rows(trace.samples, "ts", "tid", "event")
    )
    assert.same(
      { { 100, 100, 21, "R" }, { 200, 300, 20, "S" }, { 500, NULL, 21, "D" } },
      data.rows(trace.waits, "ts", "dur", "tid", "state")
    )
    assert.same({ ["main;rest"] = 1 }, perf.folded(trace, trace.waits:where "tid == 20"))
    assert.same({ [20] = "t20", [21] = "t21" }, data.map(trace.threads, "tid", "name"))
    assert.matches("^comm=t20 pid=20 ", trace.events:get("payload", 3))
    assert.same({}, data.problems(trace))
  end

  it("feed the kernel's model, and a switch's stack is that of a wait", function()
    check(scheduled {})
    check(scheduled { pipe = true })
  end)

  it("give the host's ids to a recording from a container", function()
    check(scheduled({ perf.comm(0, 10, 21, "wrong") }, { [20] = 3, [21] = 0 }))
  end)

  it("count a wait once if there are records of switches too", function()
    check(scheduled {
      switch(101, 21, "preempted"),
      switch(200, 21, "enters"),
      switch(201, 20, "blocks"),
      switch(500, 20, "enters"),
    })
  end)

  it("leave no sched slice across a loss, even if its time is after the next event's", function()
    local trace = open {
      events = perf.with_tracepoints "identifier tid time cpu raw",
      perf.tracepoint(tracedat.switch(100, 0, 21, 0, 20)),
      perf.lost(205, 0, 4),
      perf.tracepoint(tracedat.switch(200, 0, 20, 1, 21)),
      perf.tracepoint(tracedat.switch(500, 0, 21, 1, 20)),
    }
    assert.same({ { 200, 300 } }, data.rows(trace.sched:where "dur", "ts", "dur"))
    assert.same(
      { 0, 0, { lost_events = 4 } },
      { #trace.samples, #trace.waits, data.problems(trace) }
    )
  end)
end)

describe("the clock of a perf.data", function()
  local PROGRAM = '[{"ph": "X", "name": "step", "pid": 10, "tid": 10, "ts": 1, "dur": 2}]'

  local function inside(clock)
    local recording = host.file(bytes_of {
      events = { { clock = clock } },
      sample(2000, 10, { WORK }),
      sample(5000, 10, { REST }),
    })
    return host.run("functions", host.file(PROGRAM), "--with", recording, "--slice", "step")
  end

  it("aligns it with a program's trace, with advice if it is the scheduler's", function()
    local monotonic, schedulers = inside(1), inside(false)
    assert.matches("work\nSamples of cpu%-clock: 1;", monotonic.out)
    assert.not_matches("warning", monotonic.err)
    assert.matches("warning: .*perf record %-k mono", schedulers.err)
  end)

  it("is tied to the date by its clock data", function()
    local trace =
      open { events = { { clock = 7 } }, features = { [29] = ("<I4I4i8i8"):pack(1, 7, 5000, 30) } }
    assert.same({ 0, 4970 }, { trace:clock_offset "boot", trace:clock_offset "realtime" })
    assert.is_nil(trace:clock_offset "monotonic")
    assert.same({ empty = 1 }, data.problems(trace))
  end)
end)
