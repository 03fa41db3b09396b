-- The kernel's model, as formats other than ftrace feed it.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL = data.NULL

describe("a format that gives only switches and wake-ups", function()
  local FORMAT = host
    .read(host.root .. "/docs/extending/model.md")
    :match "```lua\n(%-%- formats/rtos.lua\n.-)```"
  local LOG = [[
0.000 cpu0 switch idle/0 R to sensor/1
0.002 cpu0 switch sensor/1 S to logger/2
0.003 cpu0 wake 1 by 2
0.004 cpu0 switch logger/2 R to sensor/1
0.009 cpu0 switch sensor/1 D to logger/2
0.010 cpu0 switch logger/2 S to idle/0
]]
  local function run(command, format)
    return host.with_files({ ["own/formats/rtos.lua"] = format or FORMAT, log = LOG }, command)
  end
  local function rows(command, format)
    local result = run("lutra " .. command .. " --format csv | tail -n +2", format)
    assert.equal("", result.err)
    return (result.out:gsub("000000%f[%D]", "ms"))
  end

  it("is about fifteen lines long", function()
    assert.is_true(select(2, FORMAT:gsub("\n", "")) <= 17)
  end)

  it("gets threads, cpus, latency and why", function()
    assert.equal("1,sensor,,7ms,1ms,1ms,0,0,0\n2,logger,,3ms,5ms,0,0,0,1\n", rows "threads log")
    assert.equal("0,10ms,0,0,,100,,,\n", rows "cpus log")
    assert.equal("1,sensor,1,1ms,1ms,1ms,the wake-up\n", rows "latency log")
    assert.equal(
      "running,on CPU 0,7ms,70,2,\n"
        .. "runnable,behind logger (2),1ms,10,1,2\n"
        .. "sleeping,woken by logger (2),1ms,10,1,2\n"
        .. "not traced,after its last event,1ms,10,,\n",
      (rows("why log sensor"):gsub("(" .. ("[^,]*,"):rep(5) .. "[^,]*),[^\n]*", "%1"))
    )
  end)

  it("gets the report's sections", function()
    local page = run("lutra report log -o -").out
    for _, title in ipairs { "Use over time", "Threads", "Wake%-up latency" } do
      assert.matches("<h2>" .. title .. "</h2>", page)
    end
  end)

  it("may leave out the wake-ups", function()
    local without = FORMAT:gsub("wakeups =", "_unused =")
    local result = run("lutra threads log --format csv | tail -n +2", without)
    assert.equal(
      "1,sensor,,7000000,0,2000000,0,0,0\n2,logger,,3000000,5000000,0,0,0,1\n",
      result.out
    )
    assert.matches("^lutra: note: The trace has no wake%-ups", result.err)
  end)

  it("is asked for no table that the question does not need", function()
    local guarded = FORMAT:gsub("wakeups =", "power = function() error 'asked' end, %0")
    assert.equal(0, run("lutra threads log", guarded).status)
    assert.matches("asked", run("lutra table log counters", guarded).err)
  end)

  it("is told which table or column it lacks", function()
    assert.matches(
      "the format rtos must give the table 'switches', which the model kernel needs",
      run("lutra threads log", (FORMAT:gsub("switches =", "_unused ="))).err
    )
    assert.matches(
      "own/formats/rtos.lua:%d+: the table 'switches' has no column 'cpu'; the model kernel needs ts, cpu,",
      run("lutra threads log", (FORMAT:gsub("{cpu:", "{core:"))).err
    )
    assert.matches(
      "no model 'kernal'; did you mean 'kernel'",
      run("lutra top log", (FORMAT:gsub('"kernel"', '"kernal"'))).err
    )
  end)

  it("keeps switches of one instant in its order, even if its rows have no place", function()
    local format = [[
      local lutra = require "lutra"
      local rows = lutra.builder { "ts", "cpu", "prev_tid", "prev_comm", "prev_state", "next_tid", "next_comm", "note" }
      rows:add(9, 0, 0, "idle", "R", 1, "a", "third")
      rows:add(5, 0, 0, "idle", "R", 1, "a", "first")
      rows:add(5, 0, 1, "a", "S", 0, "idle", "second")
      local function switches() return rows:finish() end
      return lutra.format { summary = "", models = { "kernel" }, tables = { switches = switches } }
    ]]
    local function query(text)
      return rows(("sql log --input-format rtos '%s'"):format(text), format)
    end
    assert.equal("Running,0\nS,4\nRunning,\n", query "select state, dur from states")
    assert.equal("first\nsecond\nthird\n", query "select note from switches")
  end)
end)

describe("the ftrace format under another name", function()
  local DEMO = host.quote(host.sample "demo.ftrace")
  local COMMANDS = ([[
    for command in summary threads cpus latency why top ffrt-tasks table 'report -o -' 'export -o -' 'ffrt -o out'; do
      lutra $command %s --input-format $format || exit
    done | sed "s/ $format\$//; s/<p>$format</</; s/.format.:.$format.//"
  ]]):format(DEMO)

  it("loses no command and no section of the report", function()
    local copy = host.read(host.root .. "/lua/lutra/formats/ftrace/init.lua")
    local renamed =
      host.with_files({ ["own/formats/mine.lua"] = copy }, "format=mine\n" .. COMMANDS)
    assert.matches("<h2>Task waits</h2>.*Wrote summary.txt", renamed.out)
    renamed.out = renamed.out:gsub("input%-format mine", "input-format ftrace")
    assert.same(host.shell("format=ftrace\n" .. COMMANDS), renamed)
  end)
end)

describe("LTTng's kernel events", function()
  local function line(us, cpu, name, payload)
    return ("[1.%06d000] (+0.000000000) box %s: { cpu_id = %d }, { %s }\n"):format(
      us,
      name,
      cpu,
      payload
    )
  end
  local function switch(us, cpu, old, state, new)
    local payload =
      'prev_comm = "t%d", prev_tid = %d, prev_prio = 20, prev_state = %d, next_comm = "t%d", next_tid = %d, next_prio = -2'
    return line(us, cpu, "sched_switch", payload:format(old, old, state, new, new))
  end
  local function waking(us, cpu, tid)
    return line(
      us,
      cpu,
      "sched_waking",
      ('comm = "t%d", tid = %d, prio = 20, target_cpu = 0'):format(tid, tid)
    )
  end
  local function open(...)
    return lutra.open(host.file(table.concat { ... }))
  end

  it("give the kernel's own priorities", function()
    assert.same(
      { { 120, 98 } },
      data.rows(open(switch(1, 0, 5, 1, 6)).switches, "prev_prio", "next_prio")
    )
  end)

  it("give the thread on the CPU as the waker, but none in an interrupt", function()
    local trace = open(
      waking(0, 0, 1),
      switch(1, 0, 0, 0, 6),
      waking(2, 0, 2),
      line(3, 0, "irq_softirq_entry", "vec = 1"),
      line(4, 0, "irq_handler_entry", "irq = 9"),
      line(5, 0, "irq_handler_exit", "irq = 9"),
      waking(6, 0, 3),
      line(7, 0, "irq_softirq_exit", "vec = 1"),
      waking(8, 0, 4),
      line(8, 0, "irq_handler_entry", "irq = 9"),
      switch(8, 0, 6, 1, 7),
      waking(8, 0, 5)
    )
    assert.same(
      { { 1, "t1", NULL }, { 2, "t2", 6 }, { 3, "t3", NULL }, { 4, "t4", 6 }, { 5, "t5", 7 } },
      data.rows(trace.wakeups, "tid", "name", "waker")
    )
  end)

  it("take the waker and the interrupt from perf's own fields", function()
    local wakeup =
      "[1.00000%d000] (+0.0) sched:sched_wakeup: { perf_cpu = 0, common_flags = %d, common_pid = 8, pid = 3 }\n"
    assert.same(
      { { 8 }, { NULL } },
      data.rows(open(wakeup:format(1, 1), wakeup:format(2, 13)).wakeups, "waker")
    )
  end)

  it("give IO wait and the CPUs' power", function()
    local trace = open(
      switch(1, 0, 5, 2, 0),
      waking(4, 0, 5),
      line(4, 0, "sched_blocked_reason", 'tid = 5, io_wait = 1, caller = "read_page"'),
      line(5, 0, "power_cpu_frequency", "state = 500000, cpu_id = 2"),
      line(6, 0, "power_cpu_idle", "state = 4294967295, cpu_id = 2")
    )
    assert.same(
      { { "D", 3000, 1, "read_page" } },
      data.rows(trace.states:head(1), "state", "dur", "io_wait", "blocked_function")
    )
    assert.same(
      { { "cpu_frequency", 500000, 2 }, { "cpu_idle", -1, 2 } },
      data.rows(trace.counters, "name", "value", "cpu")
    )
  end)

  it("are read in order of time, whichever CPU's are printed first", function()
    local trace =
      open(switch(1, 0, 5, 1, 0), switch(9, 0, 0, 0, 5), switch(2, 1, 0, 0, 6), waking(4, 1, 5))
    assert.same(
      { { "S", 3000, NULL }, { "R", 5000, 6 }, { "Running", NULL, NULL } },
      data.rows(trace.states:where "tid == 5", "state", "dur", "waker")
    )
  end)

  it("let no sched slice and no wait reach across a loss", function()
    local trace = open(
      switch(1, 0, 5, 1, 6),
      "WARNING: Tracer discarded 7 events between [1] and [2]\n",
      switch(4, 0, 6, 1, 5),
      switch(6, 0, 5, 1, 6)
    )
    assert.same({ { 5, 2000 } }, data.rows(trace.sched, "tid", "dur"))
    assert.same({ { "S", NULL } }, data.rows(trace.states:head(1), "state", "dur"))
    assert.same({ lost_events = 7 }, data.problems(trace))
  end)
end)

describe("a model of one's own", function()
  local function run(command, models, gives)
    return host.with_files({
      log = "1 B a\n5 E a\n7 B b\n",
      ["own/formats/log.lua"] = ([[
        local lutra = require "lutra"
        local LINE = lutra.rule "{ts:ns} {phase:word} {name}"
        local function markers(trace) return trace.source:match(LINE):with "tid = 1" end
        return lutra.format { summary = "", detect = LINE, models = { %s }, tables = { markers = markers } }
      ]]):format(models),
      ["own/models/long.lua"] = ([[
        local function long(_, given) return given.slices:where "dur > 2" end
        return require("lutra").model {
          summary = "", takes = { slices = { "ts", "dur", "name" } }, gives = { %s }, tables = { %s = long },
        }
      ]]):format(gives, gives:match "%a+"),
    }, "lutra " .. command)
  end

  it("keeps the loose ends of the slices that it takes and gives", function()
    local result = run(
      "sql log 'select kind, name from marks' --format csv",
      '"markers", "long"',
      'slices = { "ts", "dur" }'
    )
    assert.equal("kind,name\nunfinished,b\n", result.out)
  end)

  it("is told of a wrong order, and of a column that it promises and lacks", function()
    assert.matches(
      "long takes 'slices', which the later model markers gives",
      run("table log long", '"long", "markers"', 'long = { "ts" }').err
    )
    assert.matches(
      "own/models/long.lua:1: 'long' lacks the column 'durr'",
      run("table log long", '"markers", "long"', 'long = { "durr" }').err
    )
  end)
end)
