local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL = data.NULL

-- Times are milliseconds after 100 s. Thread 1 is "app", 2 is "hog" and 3 is "io".
local NAMES = { [0] = "swapper", "app", "hog", "io" }

local function line(ms, cpu, tid, event)
  return ("%s-%d (%d) [%03d] d..2 100.%03d000: %s\n"):format(
    NAMES[tid],
    tid,
    tid == 2 and 2 or 1,
    cpu,
    ms,
    event
  )
end

local function switch(ms, cpu, from, state, to)
  local form =
    "sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 prev_state=%s ==> next_comm=%s next_pid=%d next_prio=120"
  return line(ms, cpu, from, form:format(NAMES[from], from, state, NAMES[to], to))
end

local function wake(ms, by, tid)
  return line(
    ms,
    0,
    by,
    ("sched_waking: comm=%s pid=%d prio=120 target_cpu=000"):format(NAMES[tid], tid)
  )
end

local function mark(ms, text)
  return line(ms, 0, 1, "tracing_mark_write: " .. text)
end

local TEXT = table.concat {
  switch(0, 0, 0, "R", 1),
  line(0, 0, 1, "cpu_frequency: state=1000000 cpu_id=0"),
  mark(2, "B|1|frame"),
  mark(4, "B|1|draw"),
  switch(10, 0, 1, "S", 2),
  wake(15, 2, 1),
  switch(18, 0, 2, "R", 3),
  switch(20, 0, 3, "S", 1),
  mark(22, "E|1"),
  switch(25, 0, 1, "D", 0),
  line(25, 0, 0, "cpu_frequency: state=3000000 cpu_id=0"),
  wake(31, 0, 1),
  line(31, 0, 0, "sched_blocked_reason: pid=1 iowait=1 caller=read_page+0x10/0x20"),
  switch(32, 0, 0, "R", 1),
  mark(36, "E|1"),
  mark(37, "B|1|draw"),
  mark(39, "E|1"),
  switch(40, 0, 1, "S", 0),
  switch(44, 1, 0, "R", 2),
  switch(50, 1, 2, "S", 0),
}
local PATH = host.file(TEXT)

-- The answer's columns, with times in milliseconds.
local function answer(command, options, ...)
  local rows = lutra.open(PATH):run(command, options)
  for _, column in ipairs(rows:columns()) do
    rows = column.unit == "duration" and rows:with { [column.name] = column.name .. " / 1ms" }
      or rows
  end
  return data.rows(rows, ...)
end

describe("lutra top", function()
  it("adds slices up by name", function()
    assert.same(
      { { "frame", 1, 34, 16, 34, 34, 34, 34 }, { "draw", 2, 20, 20, 10, 2, 18, 18 } },
      answer("top", {}, "name", "count", "total", "self", "mean", "p50", "p99", "max")
    )
    assert.same(
      { { "draw", 56 } },
      answer("top", { sort = "self", top = 1 }, "name", "round(share)")
    )
  end)

  it("takes any key and condition, and lists single slices", function()
    assert.same(
      { { 0, true, 34 }, { 1, true, 18 }, { 0, false, 2 } },
      answer("top", { by = "depth, long = max(dur, 1) > 5ms" }, "depth", "long", "total")
    )
    assert.same(
      { { 18 }, { 2 } },
      answer("top", { longest = true, where = "name == 'draw'" }, "dur")
    )
    assert.same({}, answer("top", { where = "dur > 1s" }))
  end)

  it("cuts slices, and their self time, to a window", function()
    local expected = { { "frame", 10, 8 }, { "draw", 2, 2 } }
    assert.same(
      expected,
      answer("top", { from = "+20ms", to = "100.03s" }, "name", "total", "self")
    )
    assert.same(
      expected,
      answer("top", { from = "100.020", to = "+30000us" }, "name", "total", "self")
    )
    assert.same(
      { { "frame", 10, 8 } },
      answer("top", { from = "+20ms", to = "+30ms", where = "depth == 0" }, "name", "total", "self")
    )
  end)

  it("draws bars only on a terminal", function()
    assert.matches(
      "63.0%%  ████████████\n",
      (require("spec.support.terminal").run("lutra top " .. host.quote(PATH), { "draw" }))
    )
    assert.is_nil(host.run("top", PATH).out:find "█")
  end)

  it("refuses a wrong window or condition as wrong usage", function()
    for message, arguments in pairs {
      ["%-%-from must be a time"] = { "--from", "soon" },
      ["%-%-from is after %-%-to"] = { "--from", "+2s", "--to", "+1s" },
      ['^lutra: %-%-where "durr > 1": no column .durr.; did you mean'] = { "--where", "durr > 1" },
      ['^lutra: %-%-by "nmae": no column'] = { "--by", "nmae" },
      ["%-%-top must be a whole number"] = { "--top=-1" },
    } do
      local result = host.run("top", PATH, table.unpack(arguments))
      assert.same({ 2, "" }, { result.status, result.out })
      assert.matches(message, result.err)
    end
    assert.matches(
      "window is outside the trace, which runs from 100.000000 s",
      host.run("top", PATH, "--to", "5s").err
    )
    assert.matches(
      "counts ticks",
      host.run("threads", host.sample "ftrace/10_counter_clock.ftrace", "--to", "5s").err
    )
  end)
end)

describe("the scheduler's commands", function()
  it("split each thread's time", function()
    assert.same({
      { 1, "app", 1, 23, 6, 5, 6, 0, 0 },
      { 2, "hog", 2, 14, 26, 0, 0, 1, 1 },
      { 3, "io", 1, 2, 0, 0, 0, 0, 0 },
    }, answer("threads", {}))
    assert.same(
      { { 1, 7, 3 } },
      answer(
        "threads",
        { from = "+17ms", to = "+34ms", where = "name == 'app'" },
        "tid",
        "running",
        "runnable - 1"
      )
    )
  end)

  it("tell busy, idle and untraced CPUs apart", function()
    assert.same(
      { { 0, 33, 7, 10, 2000000 }, { 1, 6, 0, 44, NULL } },
      answer("cpus", {}, "cpu", "busy", "idle", "not_traced", "frequency")
    )
    assert.same(
      { { 0, 5, 5, 0 }, { 1, 0, 0, 10 } },
      answer("cpus", { from = "+20ms", to = "+30ms" }, "cpu", "busy", "idle", "not_traced")
    )
    assert.matches("\n  1 [^\n]* not traced\n", host.run("cpus", PATH, "--to", "+30ms").out)
    assert.same({ { 0, 2 } }, answer("cpus", { where = "name == 'io'" }, "cpu", "busy"))
  end)

  it("time wake-ups, but not preemptions, and say from which event", function()
    assert.same({ { 1, "app", 2, 1, 5, 5, "sched_waking" } }, answer("latency", {}))
    assert.same({}, answer("latency", { min_count = 3 }))
    assert.same({ { 2 } }, answer("latency", { where = "cpu == 0" }, "count"))
    assert.same({}, answer("latency", { where = "cpu == 1" }))
    assert.matches("^From sched_waking to the switch%-in\n", host.run("latency", PATH).out)
  end)

  it("refuse a key that a result would overwrite", function()
    local path = host.sample "utrace/basic.csv"
    local result = host.run("top", path, "--by", "count")
    assert.same({ 2, "" }, { result.status, result.out })
    assert.matches("as in 'key = count'", result.err)
    assert.matches(
      "\n36,1,8000,",
      host.run("top", path, "--by", "key = count", "--format", "csv").out
    )
  end)

  it("say why a slice took its time", function()
    local expected = {
      { "running", "on CPU 0", 17 },
      { "blocked", "IO wait in read_page", 6 },
      { "sleeping", "woken by hog (2)", 5 },
      { "runnable", "behind hog (2)", 3 },
      { "runnable", "behind io (3)", 2 },
      { "runnable", "for an idle CPU to start it", 1 },
    }
    assert.same(expected, answer("why", {}, "state", "cause", "total"))
    assert.same(expected, answer("why", { "app", slowest = true }, "state", "cause", "total"))
    assert.matches(
      "^draw on app %(1%): 18.000 ms from 100.004000 s\n",
      host.run("why", PATH, "--where", "name == 'draw'").out
    )
  end)

  it("say where a thread's time went, and how much of it is unknown", function()
    assert.same({
      { "runnable", NULL, 19 }, -- from when its CPU went idle, it waited on one that has no stay yet
      { "runnable", "behind app (1)", 5 },
      { "runnable", "behind io (3)", 2 },
      { "not traced", "before its first event", 10 },
      { "running", "on CPU 0", 8 },
      { "running", "on CPU 1", 6 },
    }, answer("why", { "2" }, "state", "cause", "total"))
    assert.matches("has no thread 'ghost'", host.run("why", PATH, "ghost").err)
  end)

  it("work on LTTng's switches", function()
    local trace = lutra.open(host.sample "pocl/sched_switch.txt")
    assert.equal(
      trace.sched:value "sum(tid ~= 0 and dur)",
      trace:run("threads"):value "sum(running)"
    )
    assert.equal(trace.sched:value "sum(tid ~= 0 and dur)", trace:run("cpus"):value "sum(busy)")
  end)
end)

describe("lutra ffrt-tasks", function()
  -- The case's one task is submitted at 10 us, runs from 50 to 150, and from 350 to 400.
  local trace = lutra.open(host.sample "ftrace/01_ffrt40.ftrace")

  it("gives waits, run time and blocked time", function()
    assert.same(
      { { 500, "decode", 1, 40000, 40000, 40000, 150000, 200000, 0, 0 } },
      data.rows((trace:run "ffrt-tasks"))
    )
    assert.same(
      { { "slp", 1, 200000 } },
      data.rows(trace:run("ffrt-tasks", { show = "reasons" }), "reason", "blocks", "blocked")
    )
    assert.same(
      { { 50000, 50000 } },
      data.rows(trace:run("ffrt-tasks", { from = "+100us", to = "+200us" }), "running", "blocked")
    )
  end)

  it("has every process, and agrees with the tasks", function()
    for _, name in ipairs {
      "ftrace/16_pid_suffix.ftrace",
      "ftrace/17_unfinished_tasks.ftrace",
      "demo.ftrace",
    } do
      local other = lutra.open(host.sample(name))
      assert.same(
        data.rows(
          other.tasks
            :group("pid", { "count()", "sum(run_dur)", "sum(blocked_dur)", "count(not done)" })
            :sort "pid"
        ),
        data.rows(
          other
            :run("ffrt-tasks", { top = 0 })
            :group(
              "pid",
              { "sum(tasks)", "sum(running)", "sum(blocked)", "sum(never_ran + unfinished)" }
            )
            :sort "pid"
        )
      )
    end
  end)
end)

describe("lutra diff", function()
  -- The first draw grows from 18 to 19 ms, and the second becomes a new slice.
  local after =
    host.file((TEXT:gsub("100%.022000", "100.023000"):gsub("(100%.037000[^\n]*)draw", "%1blit")))

  it("lists changes, the largest first, with what is new and gone", function()
    assert.same({
      { "blit", NULL, 2, 2, NULL, "new" },
      { "draw", 20, 19, -1, -5, NULL },
      { "frame", 34, 34, 0, 0, NULL },
    }, answer("diff", { after }))
    assert.matches(
      "\nblit,2000000,,%-2000000,%-100,gone\n",
      host.run("diff", after, PATH, "--format", "csv").out
    )
  end)

  it("compares other metrics, threads and any table", function()
    assert.same(
      { { "blit", 2 }, { "draw", 1 }, { "frame", 0 } },
      answer("diff", { after, metric = "max" }, "name", "change")
    )
    assert.same(
      { { "app", 6 } },
      answer("diff", { after, metric = "blocked", top = 1 }, "name", "before")
    )
    assert.same(
      { { 0, 40 }, { 1, 6 } },
      answer("diff", { after, table = "sched", by = "cpu", metric = "dur" }, "cpu", "after")
    )
    assert.equal(2, host.run("diff", PATH, after, "--metric", "name").status)
  end)

  it("guards a job", function()
    local function status(...)
      return host.run("diff", PATH, after, ...).status
    end
    assert.same({ 0, 3 }, { status(), status("--fail-over", "10%") })
    assert.same({ 0, 3 }, {
      status("--fail-over", "10%", "--floor", "3ms"),
      status("--fail-over", "10%", "--floor", "2ms"),
    })
    assert.same({ 0, 3 }, {
      status("--fail-over", "6%", "--metric", "max", "--floor", "10%"),
      status("--fail-over", "5%", "--metric", "max", "--floor", "10%"),
    })
    local same = host.run("diff", PATH, host.file(host.read(PATH)), "--fail-over", "0%")
    assert.same({ 0, "No change, of 2 keys\n" }, { same.status, same.out })
  end)
end)

describe("a question that a format cannot answer", function()
  it("is refused with what is needed", function()
    local untimed, gpu = host.sample "simgrid/exchange/list.txt", host.sample "utrace/basic.csv"
    for _, case in ipairs {
      { "timed spans", "top", untimed },
      { "timed spans", "diff", untimed, untimed },
      { "timed spans", "export", untimed, "-o", "x" },
      { "sched_switch", "threads", gpu },
      { "sched_switch", "cpus", gpu },
      { "sched_switch", "why", gpu },
      { "sched_waking", "latency", host.sample "ftrace/01_ffrt40.ftrace" },
      { "the tag ffrt", "ffrt-tasks", PATH },
      { "is utrace, but ffrt%-tasks reads ftrace", "ffrt-tasks", gpu },
    } do
      local result = host.run(table.unpack(case, 2))
      assert.same({ 1, "" }, { result.status, result.out })
      assert.matches(case[1], result.err)
    end
  end)
end)

describe("on real traces", function()
  local android = host.shared "ftrace/corpus/systrace_legacy.html.zst"
  if not android then
    return pending "the shared corpus is absent"
  end

  it("the answers are those on which gawk, DuckDB, lnav and Perfetto agree", function()
    local trace = lutra.open(android)
    assert.same(
      { { 11043, 715831000 }, { 655, 640054000 }, { 236, 132360000 } },
      data.rows(trace:run("threads", { top = 3 }), "tid", "running")
    )
    assert.same(
      { { 11043, 207, 4008000 }, { 1276, 151, 1842000 }, { 9587, 139, 1636000 } },
      data.rows(trace:run("latency", { top = 3, min_count = 100 }), "tid", "count", "p99")
    )
    assert.same(
      { { "performTraversals", 26982000 }, { "draw", 26927000 }, { "getDisplayList", 24551000 } },
      data.rows(trace:run("top", { top = 3, longest = true }), "name", "dur")
    )
    assert.same(
      { { 0, 380955000, 0 }, { 1, 0, 1000000000 } },
      data.rows(trace:run("cpus", { from = "50262s", to = "50263s" }), "cpu", "busy", "not_traced")
    )
  end)

  it("the diff finds the shader that was made slow", function()
    local before, after =
      host.shared "utrace/corpus/anv26_stall.csv", host.shared "utrace/corpus/anv26_stall_slow.csv"
    local rows = lutra.open(before):run("diff", { after, by = "shader", metric = "own" })
    assert.same(
      { "0xdb08a6aaadfba800", 60612160 - 53840960 },
      { rows:get "shader", rows:get "change" }
    )
  end)
end)
