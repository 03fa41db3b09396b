-- The expected times are read off the lines of the samples, in microseconds.
local asking = require "spec.support.asking"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL = data.NULL
local TEXT = host.read(asking.PATH)
local PATH, answer, in_us, trace_of = asking.PATH, asking.answer, asking.in_us, asking.trace_of

describe("why, given a thread's name", function()
  it("says only that there is no such thread", function()
    local result = host.run("why", PATH, "nobody")
    assert.matches("^lutra: [^\n]*has no thread 'nobody'[^\n]*\n$", result.err)
  end)
end)

describe("top --states", function()
  it("splits slices by their threads' states, with IO wait apart", function()
    assert.same(
      { { "readSettings", 23900, 14950, 30, 0, 8920, 8920, 0 } },
      answer(
        "top",
        { sort = "io_wait", top = 1 },
        "name",
        "total",
        "running",
        "runnable",
        "sleeping",
        "blocked",
        "io_wait",
        "not_traced"
      )
    )
  end)

  it("says how much it cannot tell", function()
    local trace = trace_of "0 0 1 B|1|a\n10 0 1 switch 1 S 0\n15 0 0 switch 0 R 1\n20 0 1 E|1\n"
    assert.same(
      { { 20, 5, 15 } },
      in_us(trace:run("top", { states = true }), "total", "sleeping", "not_traced")
    )
    assert.matches(
      "has no context switches",
      host.run("top", host.sample "utrace/basic.csv", "--states").err
    )
  end)
end)

describe("why", function()
  it("chooses a slice by its rank or by a time", function()
    for title, options in pairs {
      ["readSettings on"] = { "--rank", "2" },
      ["binder call on"] = { "3100", "--at", "500.060" },
      ["inflate on"] = { "3100", "--at", "500.060", "--rank", "2" },
      ["Choreographer#doFrame 102 on"] = { "--at", "+17.1ms" },
    } do
      assert.matches("^" .. title, host.run("why", PATH, table.unpack(options)).out)
    end
    assert.matches("has no such slice", host.run("why", PATH, "--at", "500.010").err)
    assert.equal(2, host.run("why", PATH, "--rank", "99").status)
  end)

  it("tells IO wait, and the frequency that a thread ran at", function()
    assert.same(
      {
        { "running", "on CPU 1", 14950, (10950 * 600000 + 4000 * 1200000) // 14950, NULL },
        { "blocked", "IO wait in read_pages", 8920, NULL, 1 },
        { "runnable", "for an idle CPU to start it", 20, NULL, NULL },
        { "runnable", "behind interrupt disk", 10, NULL, NULL },
      },
      answer(
        "why",
        { "Package", slowest = true },
        "state",
        "cause",
        "total",
        "frequency",
        "io_wait"
      )
    )
  end)

  local QUEUED = [[
0 0 0 switch 0 R 2
0 1 0 switch 0 R 3
0 2 1 switch 1 S 0
10 0 2 sched_%s: comm=t1 pid=1 prio=1 target_cpu=000
%s
50 1 3 switch 3 S 1
60 0 2 switch 2 S 0
]]

  it("blames the CPU on which the thread was queued", function()
    local function waits(event, more)
      local rows = trace_of(QUEUED:format(event, more)):run("why", { 1 })
      return in_us(rows:where "state == 'runnable'", "other_tid", "cpu", "moved_to", "total")
    end
    assert.same({ { 2, 0, 1, 40 } }, waits("wakeup", ""))
    assert.same({ { 3, 1, NULL, 40 } }, waits("waking", ""))
    assert.same(
      { { 2, 0, 1, 30 }, { 3, 1, NULL, 10 } },
      waits("wakeup", "40 0 2 sched_migrate_task: comm=t1 pid=1 prio=1 orig_cpu=0 dest_cpu=1")
    )
  end)

  it("counts no time twice if a thread seems to be on two CPUs #warns", function()
    local trace =
      trace_of "0 0 0 switch 0 R 1\n10 1 0 switch 0 R 1\n20 1 1 switch 1 S 0\n30 0 1 switch 1 S 0\n"
    assert.same(
      { { "not traced", 20 }, { "running", 10 } },
      in_us(trace:run("why", { 1 }):rank("state", "total"), "state", "total")
    )
    assert.same({ overlapping_stay = 1 }, data.problems(trace))
    assert.same(
      { 10000 },
      require("lutra.analyses.summary").busiest_threads(trace):values "running"
    )
  end)

  it("says if the trace marks no interrupts", function()
    local doubt = "an interrupt as the waker only on an idle CPU"
    assert.matches(
      doubt,
      host.run("why", host.file((TEXT:gsub("d%.h1", "...."))), "3100", "--chain").out
    )
    assert.is_nil(host.run("why", PATH, "3100", "--chain").out:find(doubt))
  end)

  it("uses the blocked reason of an S sleep, and gives it to no earlier one", function()
    local trace = trace_of [[
0 0 1 switch 1 D 0
5 0 0 switch 0 R 1
10 0 1 switch 1 S 2
20 0 2 sched_blocked_reason: pid=1 iowait=1 caller=sync_read+0x1/0x2[a.elf] delay=9
20 0 2 sched_wakeup: comm=t1 pid=1 prio=1 target_cpu=000
]]
    assert.same(
      { { "sleeping", "IO wait in sync_read", 10 }, { "blocked", NULL, 5 } },
      in_us(trace:run("why", { 1 }):where "state ~= 'running'", "state", "cause", "total")
    )
  end)
end)

describe("frames", function()
  it("are counted for each process, against a budget", function()
    assert.same(
      { { 3100, 5, 1, 4000, 26000 } },
      answer("frames", {}, "process", "frames", "late", "p50", "max")
    )
    assert.same({ { 2 } }, answer("frames", { budget = "4ms" }, "late"))
    assert.same(
      { { 34100, 3000, false }, { 50100, 26000, true } },
      answer("frames", { each = true, from = "+20ms", to = "+60ms" }, "ts", "dur", "late")
    )
  end)

  it("have one name in a process, and lie in no other frame", function()
    local trace = trace_of [[
0 0 1 B|1|H:ReceiveVsync dataCount: 24bytes now: 5
1 0 1 B|1|H:OnVsyncEvent now:5
2 0 1 B|1|H:ReceiveVsync again
3 0 1 E|1|
4 0 1 E|1|
9 0 1 E|1|
10 0 2 B|1|H:OnVsyncEvent now:6
12 0 2 E|1|
]]
    assert.same({ { 0, 9 } }, in_us(trace:run("frames", { each = true }), "ts", "dur"))
  end)

  it("tell of one that never ends, which why can explain", function()
    local path = host.file(TEXT:match "^.-500%.068000[^\n]*\n")
    assert.matches(
      "never end are left out. The longest has run for 17.900 ms",
      host.run("frames", path).out
    )
    assert.matches(
      "^Choreographer#doFrame 104, which never ends, on",
      host.run("why", path, "--at", "500.0501").out
    )
  end)

  it("say what to record", function()
    assert.matches(
      "has no frames; record Android's",
      host.run("frames", host.sample "demo.ftrace").err
    )
  end)
end)

describe("an FFRT task's life", function()
  local trace = trace_of [[
0 0 1 B|1|H:P[a]|7
1 0 1 E|1|
2 0 1 B|1|H:FFBK[dep]|7
3 0 1 E|1|
20 0 1 F|1|H:R 7
25 1 0 switch 0 R 2
30 1 2 B|1|H:FFRT::[a]|7
34 1 2 switch 2 R+ 3
36 1 3 switch 3 S 2
38 1 2 B|1|H:FFBK[mtx]|7
39 1 2 E|1|
40 1 2 F|1|H:B 7
41 1 2 E|1|
70 0 1 F|1|H:R 7
75 1 2 B|1|H:FFRT::[a]|7
80 1 2 F|1|H:F 7
81 1 2 E|1|
90 1 2 switch 2 S 0
91 0 1 B|1|H:P[sq_3]|8
92 0 1 E|1|
99 0 1 F|1|H:R 8
]]

  it("is split into phases", function()
    assert.same(
      { { 7, 80, 20, 0, 15, 13, 2, 0, 30, 0 }, { 8, 8, 0, 8, 0, 0, 0, 0, 0, 0 } },
      in_us(trace:run("ffrt-tasks", { longest = true }):drop("pid", "label", "ts"))
    )
    assert.same(
      { { "mtx", 35 }, { "dep", 20 } },
      in_us(trace:run("ffrt-tasks", { show = "reasons" }), "reason", "blocked")
    )
    assert.same(
      { { NULL, 80 }, { 3, 8 } },
      in_us(trace:run("ffrt-tasks", { show = "life", by = "queue" }), "queue", "life")
    )
  end)

  it("is explained by why", function()
    assert.same({
      { "blocked", "waiting (mtx)", 30, 1 },
      { "dependency", "waiting (dep)", 20, 1 },
      { "ready", "waiting for a worker", 15, NULL },
      { "running", "on CPU 1", 13, NULL },
      { "runnable", "behind t3 (3)", 2, 3 },
    }, in_us(trace:run("why", { task = "1:7" }), "state", "cause", "total", "other_tid"))
  end)

  it("counts for its first worker's QoS", function()
    -- The task runs from 50 to 150 us on one worker, and from 350 to 400 on another.
    local sample = lutra.open(host.sample "ftrace/01_ffrt40.ftrace")
    assert.same({ { 2, 1 } }, data.rows(sample:run("ffrt-tasks", { by = "qos" }), "qos", "tasks"))
    assert.same(
      { { 2, 2, 2, 150 } },
      in_us(sample:run("ffrt-tasks", { show = "workers" }), "qos", "workers", "runs", "in_tasks")
    )
  end)
end)
