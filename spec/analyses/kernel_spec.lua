-- The analyses of threads, CPUs and slices, called from Lua. Times are microseconds from 500 s, the sample's start.
local asking = require "spec.support.asking"
local coverage = require "lutra.analyses.coverage"
local cpus = require "lutra.analyses.cpus"
local data = require "spec.support.data"
local events = require "lutra.analyses.events"
local export = require "lutra.analyses.export"
local frames = require "lutra.analyses.frames"
local host = require "spec.support.host"
local hot = require "lutra.analyses.hot"
local kernel = require "lutra.models.kernel.threads"
local latency = require "lutra.analyses.latency"
local lutra = require "lutra"
local slices = require "lutra.analyses.slices"
local summary = require "lutra.analyses.summary"
local threads = require "lutra.analyses.threads"
local why = require "lutra.analyses.why"

local in_us = asking.in_us

local function sample()
  return lutra.open(asking.PATH)
end

local function instant(us)
  return 500000000000 + 1000 * us
end

local function map_in_us(rows, key, column)
  return data.map(rows, key, ("number(%s) // 1000"):format(column))
end

-- A reading of the sample's text that shares no code with lutra.
local RUNS, WAITS, SLICES, IDLES = {}, {}, {}, {}
do
  local running, woken, open, asleep = {}, {}, {}, {}
  local HEAD = "%-(%d+) +%([^)]*%) %[(%d+)%] %S+ 500%.(%d+): (%S+): ([^\n]*)"
  for tid, cpu, us, event, text in host.read(asking.PATH):gmatch(HEAD) do
    tid, cpu, us = tonumber(tid), tonumber(cpu), tonumber(us)
    if event == "sched_wakeup" then
      woken[tonumber(text:match " pid=(%d+)")] = us
    elseif event == "sched_switch" then
      local name, next_tid = text:match "next_comm=(%S+) next_pid=(%d+)"
      next_tid = tonumber(next_tid)
      if tid ~= 0 then
        running[cpu].to = us
        table.insert(RUNS, running[cpu])
      end
      running[cpu] = { tid = next_tid, name = name, cpu = cpu, from = us }
      if woken[next_tid] then
        table.insert(WAITS, { tid = next_tid, name = name, from = woken[next_tid], to = us })
      end
    elseif event == "cpu_idle" and text:find "state=0 " then
      asleep[cpu] = us
    elseif event == "cpu_idle" and asleep[cpu] then
      table.insert(IDLES, { cpu = cpu, from = asleep[cpu], to = us })
      asleep[cpu] = nil
    elseif event == "irq_handler_entry" and asleep[cpu] then
      table.insert(IDLES, { cpu = cpu, from = asleep[cpu], to = us })
    elseif event == "irq_handler_exit" and asleep[cpu] then
      asleep[cpu] = us
    elseif text:find "^B|" then
      open[tid] = open[tid] or {}
      table.insert(open[tid], { tid = tid, name = text:match "^B|%d+|(.*)", from = us })
    elseif text:find "^E|" then
      local slice = table.remove(open[tid])
      slice.to = us
      table.insert(SLICES, slice)
    end
  end
end

-- By key: the time of the spans between two instants.
local function totals(spans, key, from, to)
  local sums = {}
  for _, span in ipairs(spans) do
    local inside = math.min(span.to, to or span.to) - math.max(span.from, from or 0)
    if inside > 0 then
      sums[span[key]] = (sums[span[key]] or 0) + inside
    end
  end
  return sums
end

local function longest(spans, key)
  local most = {}
  for _, span in ipairs(spans) do
    most[span[key]] = math.max(most[span[key]] or 0, span.to - span.from)
  end
  return most
end

-- One window, in each form that a script may give it.
local FROM, TO = 18000, 60000
local WINDOWS = {
  { from = instant(FROM), to = instant(TO) },
  { from = "+18ms", to = "+60ms" },
  { from = "500.018s", to = instant(TO) },
}

-- CPU 0 loses 42 events, and the buffer of CPU 1 starts late.
local function lossy()
  return lutra.open(host.sample "ftrace/13_lost_events.ftrace")
end

local function without_scheduler()
  return lutra.open(host.sample "chrome/rank0.json")
end

describe("analyses.threads", function()
  it("gives each thread's times with no options", function()
    local rows = threads.times(sample())
    assert.same(totals(RUNS, "tid"), map_in_us(rows, "tid", "running"))
    assert.same(totals(WAITS, "tid"), map_in_us(rows:where "runnable > 0", "tid", "runnable"))
    assert.same({ { 1230, 58020 - 49100 } }, in_us(rows:where "blocked > 0", "tid", "blocked"))
  end)

  it("takes a window as integers or as text", function()
    for _, window in ipairs(WINDOWS) do
      local rows = threads.times(sample(), window):where "running > 0"
      assert.same(totals(RUNS, "tid", FROM, TO), map_in_us(rows, "tid", "running"))
    end
  end)

  it("takes `by` as a string or as a list of one", function()
    for _, by in ipairs { "name", { "name" } } do
      local rows = threads.times(sample(), { by = by })
      assert.same(totals(RUNS, "name"), map_in_us(rows, "name", "running"))
    end
    local rows = threads.times(sample(), { by = "pid" })
    assert.same({ [3100] = 1, [1200] = 3 }, data.map(rows, "pid", "threads"))
  end)

  it("takes `every` as an integer or as text, and a thread as a number", function()
    local whole, early = totals(RUNS, "tid")[3100], totals(RUNS, "tid", 0, 50000)[3100]
    for _, every in ipairs { "50ms", 50000000 } do
      local rows = threads.times(sample(), { every = every, thread = 3100 }):sort "bucket"
      assert.same({ { 0, early }, { 50000, whole - early } }, in_us(rows, "bucket", "running"))
    end
  end)

  it("adds rows up by other keys", function()
    local rows = threads.added_up(threads.times(sample()), "pid")
    local ran = totals(RUNS, "tid")
    assert.same(
      { { 3100, 1, ran[3100] }, { 1200, 3, ran[1200] + ran[1210] + ran[1230] } },
      in_us(rows, "pid", "threads", "running")
    )
  end)

  it("refuses a wrong `by`, and a trace with no scheduler", function()
    assert.equal(
      "the option by must be tid, pid, process, name or rank, not 'cpu'",
      data.failure(threads.times, sample(), { by = "cpu" })
    )
    assert.matches(
      "not 'tid, pid'",
      data.failure(threads.times, sample(), { by = { "tid", "pid" } })
    )
    assert.matches("rank0.json has no ", data.failure(threads.times, without_scheduler()))
  end)

  it("shares names and states with scripts", function()
    local trace = sample()
    assert.same({ "runnable", "blocked" }, { kernel.doing "R+", (kernel.doing "D") })
    local rows = kernel.with_names(trace, data.table({ "tid:int" }, { { 1230 } }))
    assert.same(
      { { "PackageManager", 1200, "system_server" } },
      data.rows(kernel.with_process_names(trace, rows), "name", "pid", "process_name")
    )
    assert.is_nil(kernel.caveat(trace))
    assert.equal(#WAITS, #kernel.wakeup_waits(trace, {}))
    assert.equal(#trace.sched, #kernel.narrowed(trace, trace.sched, {}))
    assert.equal(2, #kernel.narrowed(trace, trace.sched, { where = "name == 'PackageManager'" }))
  end)
end)

describe("analyses.latency", function()
  it("gives the waits by thread, by name and by process", function()
    assert.same(longest(WAITS, "tid"), map_in_us(latency.of(sample()), "tid", "max"))
    assert.same(
      longest(WAITS, "name"),
      map_in_us(latency.of(sample(), { by = "name" }), "name", "max")
    )
    assert.same(
      { [3100] = 6, [1200] = 4 },
      data.map(latency.of(sample(), { by = "pid" }), "pid", "count")
    )
  end)

  it("takes a window and `min_count`", function()
    for _, window in ipairs(WINDOWS) do
      assert.same(
        { [3100] = 2, [1210] = 1, [1230] = 2 },
        data.map(latency.of(sample(), window), "tid", "count")
      )
    end
    assert.same({ 3100 }, latency.of(sample(), { min_count = 3 }):values "tid")
  end)

  it("merges sketches", function()
    local sketch = latency.sketch(sample())
    local rows = latency.merged(sketch:concat(sketch))
    assert.same(longest(WAITS, "name"), map_in_us(rows, "name", "max"))
    assert.equal(2 * #WAITS, rows:value "sum(count)")
    local by_process = latency.merged(latency.sketch(sample(), { by = "pid" }), { min_count = 5 })
    assert.same({ { "example.notes", 6 } }, data.rows(by_process, "name", "count"))
  end)

  it("refuses a wrong `by`, and a trace with no scheduler", function()
    for _, f in ipairs { latency.of, latency.sketch } do
      assert.matches(
        "by must be tid, pid, process, name or rank",
        data.failure(f, sample(), { by = "cpu" })
      )
      assert.matches("rank0.json has no ", data.failure(f, without_scheduler()))
    end
  end)
end)

describe("analyses.cpus", function()
  it("gives each CPU's busy time", function()
    assert.same(totals(RUNS, "cpu"), map_in_us(cpus.use(sample()), "cpu", "busy"))
    for _, window in ipairs(WINDOWS) do
      assert.same(
        totals(RUNS, "cpu", FROM, TO),
        map_in_us(cpus.use(sample(), window), "cpu", "busy")
      )
    end
    local first = cpus.use(sample(), { every = 50000000 }):where "bucket == instant(500s)"
    assert.same(totals(RUNS, "cpu", 0, 50000), map_in_us(first, "cpu", "busy"))
  end)

  it("gives the time at each frequency", function()
    assert.same(
      { { 0, 0, 1800000 }, { 0, 1, 600000 }, { 68000, 1, 1200000 } },
      in_us(cpus.frequencies(sample()), "ts", "cpu", "frequency")
    )
    assert.same(
      { [600000] = totals(RUNS, "cpu", 0, 68000)[1], [1200000] = totals(RUNS, "cpu", 68000)[1] },
      map_in_us(cpus.by_frequency(sample()):where "cpu == 1", "frequency", "busy")
    )
    for _, window in ipairs(WINDOWS) do
      local rows = cpus.by_frequency(sample(), window)
      assert.same({ { 0, TO - FROM }, { 1, TO - FROM } }, in_us(rows, "cpu", "time"))
    end
  end)

  it("gives the time in each idle state", function()
    assert.same({ 0, 0 }, cpus.by_idle_state(sample()):values "idle_state")
    for _, window in ipairs(WINDOWS) do
      local rows = cpus.by_idle_state(sample(), window)
      assert.same(totals(IDLES, "cpu", FROM, TO), map_in_us(rows, "cpu", "time"))
    end
  end)

  it("notes a frequency that is known for only a part of the window", function()
    local trace = asking.trace_of [[
0 0 1 switch 1 S 2
75 0 2 cpu_frequency: state=1000 cpu_id=0
100 0 2 switch 2 S 1
]]
    local rows = cpus.use(trace)
    assert.matches("CPU 0 is known for only 25.0%%", cpus.note_on_frequencies(trace, rows))
    assert.is_nil(cpus.note_on_frequencies(trace, rows, { from = "+75us" }))
  end)

  it("says what a trace lacks", function()
    assert.matches("rank0.json has no ", data.failure(cpus.use, without_scheduler()))
    local trace = lutra.open(host.sample "ftrace/01_ffrt40.ftrace")
    assert.matches("has no CPU frequencies; record", data.failure(cpus.by_frequency, trace))
    assert.matches("has no idle states; record", data.failure(cpus.by_idle_state, trace))
  end)
end)

describe("analyses.hot", function()
  it("ranks slices by name, or by another key", function()
    assert.same(totals(SLICES, "name"), map_in_us(hot.list(sample()), "name", "total"))
    for _, by in ipairs { "tid", { "tid" } } do
      assert.same(totals(SLICES, "tid"), map_in_us(hot.list(sample(), { by = by }), "tid", "total"))
    end
    for _, window in ipairs(WINDOWS) do
      assert.same(
        totals(SLICES, "name", FROM, TO),
        map_in_us(hot.list(sample(), window), "name", "total")
      )
    end
  end)

  it("adds the states, and gives shares of another sum", function()
    local rows =
      hot.list(sample(), { states = true, share_of = "running", thread = "PackageManager" })
    assert.same({ { "readSettings", 100 } }, data.rows(rows, "name", "round(share)"))
    assert.same({ { 14950, 30, 0, 8920, 8920, 0 } }, in_us(rows, hot.STATES))
  end)

  it("lists single slices, whole", function()
    assert.equal(#SLICES, #hot.slices(sample()))
    local rows = hot.slices(sample(), { from = "+75ms", to = instant(80000) })
    assert.same({ { "Choreographer#doFrame 104", 26000 } }, in_us(rows, "name", "dur"))
  end)

  it("merges sketches", function()
    local sketch = hot.sketch(sample())
    local rows = hot.merged(sketch:concat(sketch))
    assert.same(totals(SLICES, "name"), map_in_us(rows, "name", "total // 2"))
    assert.same(longest(SLICES, "name"), map_in_us(rows, "name", "max"))
    local options = { by = "tid" }
    rows = hot.merged(hot.sketch(sample(), options), options)
    assert.same(totals(SLICES, "tid"), map_in_us(rows, "tid", "total"))
  end)

  it("refuses a wrong `by`, and kernels where there are none", function()
    assert.matches(
      "no column 'nmae'; did you mean 'name'",
      data.failure(hot.list, sample(), { by = "nmae" })
    )
    assert.matches("has no work of a device", data.failure(hot.list, sample(), { kernels = true }))
  end)
end)

describe("analyses.slices", function()
  it("adds the states of their threads", function()
    local trace = sample()
    local rows = slices.with_states(trace, trace.slices:where "name == 'inflate'")
    assert.same({ { 1050 + 850, 40, 73110 - 52050, 0, 0, 0 } }, in_us(rows, slices.TIMES))
  end)

  it("tells the slices on threads, and those that never end #warns", function()
    local trace = asking.trace_of [[
0 0 1 tracing_mark_write: S|1|fetch|7
10 0 1 B|1|parse
20 0 1 E|1
30 0 1 B|1|draw
50 0 1 F|1|fetch|7
]]
    assert.same({ "parse" }, slices.on_threads(trace.slices):values "name")
    assert.same({ { "draw", 20 } }, in_us(slices.unfinished(trace), "name", "dur"))
  end)
end)

describe("analyses.why", function()
  it("takes the slowest slice with no options", function()
    local rows, subject = why.causes(sample())
    assert.same(
      { "Choreographer#doFrame 104 on example.notes (3100)", instant(50100), instant(76100) },
      { subject.title, subject.from, subject.to }
    )
    assert.same(
      { sleeping = 21060, running = 4900, runnable = 40 },
      map_in_us(rows, "state", "state_total")
    )
    assert.equal(26000000, why.chain(sample()):value "sum(dur)")
  end)

  it("takes a thread as a number or a name, and an instant as an integer or as text", function()
    for _, options in ipairs {
      { thread = 1230, at = instant(60000) },
      { thread = "Package", at = "+60ms" },
    } do
      local rows, subject = why.causes(sample(), options)
      assert.equal("readSettings on PackageManager (1230)", subject.title)
      assert.same(
        { running = 14950, blocked = 8920, runnable = 30 },
        map_in_us(rows, "state", "state_total")
      )
    end
    local steps = why.chain(sample(), { thread = 3100, from = instant(58050), to = "+72ms" })
    assert.equal(13950000, steps:value "sum(dur)")
  end)

  it("doubts the wakers only if the trace marks no interrupt", function()
    assert.is_nil(why.note_on_wakers(sample()))
    local trace = asking.trace_of [[
0 0 1 switch 1 S 0
10 0 0 sched_wakeup: comm=t1 pid=1 prio=1 target_cpu=000
20 0 0 switch 0 R 1
]]
    assert.matches("only on an idle CPU", why.note_on_wakers(trace))
  end)

  it("says what a trace lacks", function()
    assert.matches(
      "has no thread 'nobody'",
      data.failure(why.causes, sample(), { thread = "nobody" })
    )
    assert.matches("rank0.json has no ", data.failure(why.chain, without_scheduler()))
  end)
end)

describe("analyses.frames", function()
  it("finds and judges the frames", function()
    assert.same(
      { { 4000 }, { 5000 }, { 3000 }, { 26000 }, { 4000 } },
      in_us(frames.of(sample()), "dur")
    )
    assert.equal(16670000, lutra.duration(frames.BUDGET))
    assert.same({ false, false, false, true, false }, frames.judged(sample()):values "late")
    for _, budget in ipairs { 4000000, "4ms" } do
      local judged = frames.judged(sample(), { budget = budget, from = "+17ms", to = instant(TO) })
      assert.same({ true, false, true }, judged:values "late")
    end
  end)

  it("adds them up, and explains them", function()
    local trace = sample()
    local judged = frames.judged(trace)
    assert.same(
      { { 3100, 5, 1, 26000 } },
      in_us(frames.by_process(judged), "process", "frames", "late", "max")
    )
    local late = frames.explained(trace, judged):where "late"
    assert.same({ { 4900, 21060, "inflate" } }, in_us(late, "running", "sleeping", "slowest_part"))
  end)

  it("refuses a budget with no unit, and a trace with no frames", function()
    assert.matches(
      "budget must be a time",
      data.failure(frames.judged, sample(), { budget = "fast" })
    )
    assert.matches("has no frames; record", data.failure(frames.judged, without_scheduler()))
  end)
end)

describe("analyses.events", function()
  it("gives a column for each field, and refuses an unknown name", function()
    assert.same({ 71, 72 }, events.named(sample(), "binder_transaction"):values "transaction")
    assert.matches("has no event 'nothing'", data.failure(events.named, sample(), "nothing"))
  end)
end)

describe("analyses.summary", function()
  it("lists threads and slices", function()
    assert.same(totals(RUNS, "tid"), map_in_us(summary.busiest_threads(sample()), "tid", "running"))
    assert.same(
      totals(SLICES, "name"),
      map_in_us(summary.costliest_slices(sample()), "name", "total")
    )
    for _, window in ipairs(WINDOWS) do
      local busiest, costliest =
        summary.busiest_threads(sample(), window), summary.costliest_slices(sample(), window)
      assert.same(totals(RUNS, "tid", FROM, TO), map_in_us(busiest, "tid", "running"))
      assert.same(totals(SLICES, "name", FROM, TO), map_in_us(costliest, "name", "total"))
    end
    assert.equal(0, #summary.busiest_threads(without_scheduler()))
  end)

  it("lists problems with their lines #warns", function()
    assert.same(
      { { "warning", 4 } },
      data.rows(summary.problems(lossy()):where "count == 42", "severity", "line")
    )
  end)
end)

describe("analyses.coverage", function()
  it("has nothing to say of a whole trace", function()
    for _, trace in ipairs { sample(), without_scheduler() } do
      assert.same({ 0, 0 }, { #coverage.gaps(trace), #coverage.gaps(trace, "device") })
      for _, name in ipairs { "summary", "note_on_states", "note_on_slices", "note_on_devices" } do
        assert.is_nil((coverage[name](trace)), name)
      end
    end
  end)

  it("tells of the CPUs that were not recorded #warns", function()
    local trace = lossy()
    assert.same({ 0, 1 }, coverage.gaps(trace):distinct("cpu"):sort("cpu"):values "cpu")
    assert.matches("were not recorded", coverage.summary(trace))
    assert.matches("whose length is unknown", coverage.note_on_states(trace))
  end)
end)

describe("analyses.export", function()
  it("gives tables and a timeline, whole or cut to a window", function()
    assert.equal(#SLICES, #export.tables(sample()).slices)
    assert.equal(#RUNS, #export.timeline(sample()).sched)
    for _, window in ipairs(WINDOWS) do
      local named = export.tables(sample(), window).slices:group("name", "total = sum(dur)")
      assert.same(totals(SLICES, "name", FROM, TO), map_in_us(named, "name", "total"))
      local ran = export.timeline(sample(), window).sched:group("tid", "total = sum(dur)")
      assert.same(totals(RUNS, "tid", FROM, TO), map_in_us(ran, "tid", "total"))
    end
  end)
end)
