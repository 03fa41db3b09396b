-- The expected times are read off the lines of the samples, in microseconds.
local asking = require "spec.support.asking"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL = data.NULL
local TEXT = host.read(asking.PATH)
local PATH, answer, in_us, trace_of = asking.PATH, asking.answer, asking.in_us, asking.trace_of

describe("names", function()
  it("are on slices and in processes", function()
    local trace = lutra.open(PATH)
    assert.same(
      { { 1200, "system_server" }, { 3100, "example.notes" } },
      data.rows(trace.processes, "pid", "name")
    )
    assert.same(
      { { "PackageManager", "system_server" } },
      data.rows(trace.slices:where "name == 'readSettings'", "thread", "process_name")
    )
  end)

  it("choose processes and threads, by id or by a part", function()
    assert.same({ { 1230 }, { 1210 }, { 1200 } }, answer("threads", { process = "SYSTEM" }, "tid"))
    assert.same({ { 3100 } }, answer("threads", { process = 3100 }, "tid"))
    assert.same({}, answer("threads", { process = "310" }, "tid"))
    assert.same({ { "readSettings" } }, answer("top", { thread = "package" }, "name"))
    assert.same({ { 1210 } }, answer("latency", { process = "1200", thread = "binder" }, "tid"))
    assert.same({ { 1, 15250 } }, answer("cpus", { thread = "1230" }, "cpu", "busy"))
    assert.same(
      { { 3100, "example.notes", 1, 21650 }, { 1200, "system_server", 3, 17850 } },
      answer("threads", { by = "pid" }, "pid", "name", "threads", "running")
    )
  end)

  it("tell threads of one name apart by their processes", function()
    local result = host.run("why", host.sample "demo.ftrace", "Render")
    assert.equal(2, result.status)
    assert.matches("5000 (RenderService in RenderService), 5006 ", result.err, 1, true)
  end)

  it("lose their ids by stem", function()
    for name, stem in pairs {
      ["doFrame 1234"] = "doFrame #",
      ["FFRT::[io]|17"] = "FFRT::[io]|#",
      ["FFRTt12|12"] = "FFRTt12|#",
      ["sq_86_t7"] = "sq_#_t#",
      ["at 0x7fe0 or 00ab12cd34"] = "at # or #",
      ["took 1.25ms in 9f0bc20"] = "took #.#ms in #",
      ["int32_t sha256(decade)"] = "int32_t sha256(decade)",
    } do
      assert.equal(stem, data.table({ "name" }, { { name } }):value "first(stem(name))")
    end
  end)

  it("clash with a script's own columns in a join, as any do", function()
    local trace = lutra.open(PATH)
    local own = trace.threads:select("tid", "thread = 'mine'")
    assert.matches(
      "both tables have a column 'thread'",
      data.failure(own.join, own, trace.slices, "tid")
    )
    assert.matches(
      "ambiguous column name: dur",
      data.failure(trace.sql, trace, "select dur from slices, counters")
    )
    assert.equal(
      0,
      #trace:sql "select sched.dur from counters join sched using (cpu) where counters.dur < 0"
    )
  end)
end)

describe("the kernel's services", function()
  it("are tables", function()
    local trace = lutra.open(PATH)
    assert.same(
      { { 52000, 21160, 3100, 1210, 3, false, 21040 } },
      in_us(trace.binder:drop("method", "delivery"))
    )
    assert.same({ { 49000, 9010, "8,0", 2048, 65536, "R", 1230, 0 } }, in_us(trace.block_io))
    assert.same({ { 58000, 30, 1, "hard", 12, "disk" } }, in_us(trace.irqs:where "cpu == 1"))
    assert.same({
      {
        52500,
        19600,
        1210,
        1230,
        "PackageManager",
        "a monitor lock",
        "Settings.read()",
        "Packages.get()",
        0,
      },
    }, in_us(trace.locks))
    assert.same(
      { { 68000 }, { 20205 } },
      in_us(trace.counters:where "cpu == 1 and value > 0 and value < 2000000", "dur")
    )
  end)

  it("pair binder calls that nest, go one way, or get no reply", function()
    local function sent(id, reply, flags)
      return ("binder_transaction: transaction=%d dest_node=1 reply=%d flags=%s code=0x1"):format(
        id,
        reply,
        flags
      )
    end
    local function got(id)
      return "binder_transaction_received: transaction=" .. id
    end
    local lines = {}
    for us, step in ipairs {
      { 1, sent(1, 0, "0x10") }, -- to a server that has died
      { 1, sent(2, 0, "0x10") },
      { 2, got(2) },
      { 2, sent(3, 0, "0x10") }, -- back to the client
      { 1, got(3) },
      { 1, sent(4, 0, "0x11") },
      { 1, sent(5, 1, "0x0") },
      { 2, got(5) },
      { 3, got(4) },
      { 2, sent(6, 1, "0x0") },
      { 1, got(6) },
    } do
      lines[us] = ("%d 0 %d %s\n"):format(us, step[1], step[2])
    end
    assert.same(
      { { NULL, 1, NULL, false }, { 9, 1, 2, false }, { 4, 2, 1, false }, { NULL, 1, 3, true } },
      in_us(trace_of(table.concat(lines)).binder, "dur", "client", "server", "oneway")
    )
  end)

  it("time nothing across lost events #warns", function()
    local trace =
      lutra.open(host.file((TEXT:gsub("[^\n]*block_rq_complete", "CPU:1 [LOST 3 EVENTS]\n%0"))))
    assert.same({ 0, 0, 5 }, {
      trace.binder:value "count(dur)",
      trace.block_io:value "count(dur)",
      trace.irqs:value "count(dur)",
    })
  end)

  it("leave a counter's value unknown across lost events #warns", function()
    local trace =
      lutra.open(host.file((TEXT:gsub("[^\n]*block_rq_complete", "CPU:1 [LOST 3 EVENTS]\n%0"))))
    assert.same(
      { { NULL }, { NULL }, { 20205 } },
      in_us(trace.counters:where "name == 'cpu_frequency'", "dur")
    )
  end)

  it("name soft interrupts, and find a monitor's owner by its name", function()
    local trace = trace_of [[
0 0 7 softirq_entry: vec=9 [action=RCU]
4 0 7 softirq_exit: vec=9 [action=RCU]
5 0 1 B|1|monitor contention with owner t7 (19) waiters=2 blocking from f()
6 0 1 B|1|Lock contention on a monitor lock (owner tid: 19)
7 0 1 E|1
8 0 1 E|1
9 0 1 B|1|Lock contention on thread list lock (owner tid: 18446744073709551615)
10 0 1 E|1
]]
    assert.same({ { 0, 4, 0, "soft", 9, "RCU" } }, in_us(trace.irqs))
    assert.same(
      { { 3, 7, "a monitor lock" }, { 1, NULL, "thread list lock" } },
      in_us(trace.locks, "dur", "owner", "lock")
    )
  end)
end)

describe("cpus", function()
  it("gives the time at each frequency and in each idle state", function()
    assert.same(
      { { 0, 1800000, 88205, 23250 }, { 1, 600000, 68000, 12050 }, { 1, 1200000, 20205, 4200 } },
      answer("cpus", { by = "frequency" }, "cpu", "frequency", "time", "busy")
    )
    assert.same(
      { 1, 0, 8940 + 16000 - 30, 2 }, -- the disk's handler takes 30
      answer("cpus", { by = "idle" }, "cpu", "idle_state", "time", "count")[2]
    )
    assert.same(
      { math.floor((12050 * 600000 + 4200 * 1200000) / 16250 + 0.5) },
      answer("cpus", {}, "busy_frequency")[2]
    )
    assert.matches(
      "has no idle states; record cpu_idle",
      host.run("cpus", host.sample "demo.ftrace", "--by", "idle").err
    )
  end)

  it("refuses buckets that are too many", function()
    assert.equal(2, host.run("cpus", PATH, "--every", "1ns").status)
  end)

  it("takes buckets in ticks only from a trace that counts them", function()
    local ticks = host.sample "ftrace/10_counter_clock.ftrace"
    assert.equal(0, host.run("cpus", ticks, "--every", "1000").status)
    assert.matches(
      "give %-%-every as a whole number",
      host.run("cpus", ticks, "--every", "1ms").err
    )
    assert.matches("must be a time with its unit", host.run("cpus", PATH, "--every", "1000").err)
  end)
end)
