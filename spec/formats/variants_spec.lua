-- Rarer variants of events and markers. Each input follows its producer's source, and each value is worked out
-- from the input's own times.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local US, NULL = 1000, data.NULL

local function input(name)
  return host.root .. "/spec/formats/inputs/" .. name
end

describe("a rarer input", function()
  local RUNNING = "select tid, sum(dur) from sched where tid > 0 group by 1 order by 1"
  local SLICES = "select name, dur from slices order by ts"
  -- stylua: ignore
  for name, case in pairs {
    ["hex-prev-state.txt"] = { "select tid, state, dur from states where state in ('R+', 'D') order by 1",
      { { 410, "R+", 300 * US }, { 520, "D", 500 * US } } },
    ["named-end-markers.txt"] = { SLICES,
      { { "commit_all", 8200 * US }, { "prepare", 30 * US }, { "wait_vsync", 8000 * US } } },
    ["html-process-dump.html"] = { "select tid, pid from threads order by 1", { { 3100, 3100 }, { 3118, 3100 } } },
    ["lttng-thread-pids.txt"] = { "select tid, pid from threads order by 1", { { 812, 800 }, { 840, 800 } } },
    ["syscall-events.txt"] = { "select count(*), max(ts) - min(ts) from events", { { 6, 521 * US } } },
    ["call-stacks-and-samples.txt"] = { "select stack from events where name = 'cpu-clock'",
      { { "hash_block+0x10\n[unknown]" } } },
    ["perf-lost-events.txt"] = { RUNNING, { { 900, 200 * US } }, { lost_events = 5120 } },
    ["latency-format-microseconds.txt"] = { RUNNING, { { 2800, 200 * US } } },
    ["traceconv-variants.txt"] = { "select name, slices.dur, blocked_function from slices, states where io_wait",
      { { "panel_kick", 60 * US, "wait_on_page" } } },
    ["marker-args-and-category.txt"] = { "select slices.dur, value from slices, counters", { { 700 * US, 7 } } },
    ["buffer-name-prefix.txt"] = { "select name from threads where tid = 701", { { "decoder" } } },
    ["radv-driver.csv"] = { "select name, own from work", { { "Draw", 8 * US }, { "DispatchBase", 3 * US } } },
    ["ascend-stars-logs.prof"] = { "select stream, task, dur, total from runs, steps",
      { { 4, 10, 10 * US, 100 * US }, { 4, 11, 40 * US, 100 * US } } },
    ["atrace-z-through-terminal.trace"] = { RUNNING, { { 1800, 12000 * US } } },
    ["multi-line-messages.txt"] = { "select more from events", { { "load=37" }, { NULL } } },
    ["kernel-stack-traces.txt"] = { "select stack from events",
      { { NULL }, { "__schedule\nschedule_timeout\nmsleep\n<0000ffff90a01234>" } } },
  } do
    it(name .. " is read", function()
      local trace, warnings = lutra.open(input(name)), {}
      assert.same(case[2], data.rows(trace:sql(case[1])))
      for _, kind, count in trace.problems:where("severity ~= 'info'"):rows("kind", "count") do
        warnings[kind] = count
      end
      assert.same(case[3] or {}, warnings)
      assert.equal(0, trace:lines().rejected)
    end)
  end

  it("with two hosts' kernels is refused, with their names", function()
    assert.matches(
      "several hosts %(client, server%)",
      host.run("threads", input "lttng-two-hosts.txt").err
    )
  end)
end)

describe("markers", function()
  local function marked(...)
    local lines = {}
    for index, text in ipairs { ... } do
      lines[index] = ("OS_FFRT_2_0-11 (10) [000] .... 1.%06d: tracing_mark_write: %s\n"):format(
        index * 10,
        text
      )
    end
    return lutra.open(host.file(table.concat(lines)))
  end

  it("leave unfinished what is open inside a slice that an end names", function()
    local trace = marked("B|10|outer", "B|10|inner", "E|10|iner", "E|10|outer")
    assert.same({ { "outer", 30 * US } }, data.rows(trace.slices, "name", "dur"))
    assert.same(
      { { "inner", "unfinished" }, { "iner", "untimed" } },
      data.rows(trace.marks, "name", "kind")
    )
  end)

  it("warn of an end that names no open slice, where other ends name none", function()
    local trace = marked("B|10|outer", "E|10|stray", "E|10")
    assert.same({ misnamed_end = 1 }, data.problems(trace))
  end)

  it("of FFRT finish an I/O task at the end of its slice", function()
    local trace = marked("F|10|H:R|7|I13", "B|10|H:FFRTex_task|7|I13", "E|10|I13")
    assert.same({ { "done", 10 * US } }, data.rows(trace.tasks, "state", "run_dur"))
  end)

  it("of FFRT start a batch's later item when the one before is done", function()
    local trace = marked(
      "B|10|H:FFRTsq_ui_3_8|8|I13",
      "F|10|H:F|8|I13",
      "C|10|H:n|1|I13",
      "F|10|H:F|9|I13",
      "E|10|I13"
    )
    assert.same({ { 8, 10 * US }, { 9, 20 * US } }, data.rows(trace.tasks, "gid", "run_dur"))
  end)
end)

describe("a figure that leaves something out", function()
  local DEMO = host.sample "demo.ftrace"

  it("says so, and is no warning", function()
    local result = host.run("threads", DEMO, "--top", 2, "--format", "csv", "--strict")
    assert.same({ 0, 3 }, { result.status, #data.parse_csv(result.out) })
    assert.matches("^lutra: note: These are the first 2 of 21 rows", result.err)
  end)

  it("still adds up to the window, in why", function()
    local rows = lutra.open(DEMO):run("why", { top = 1 })
    assert.near(100, rows:value "sum(share)", 1e-6)
  end)

  it("fails a gate that compared nothing", function()
    local result = host.run(
      "diff",
      DEMO,
      host.file(host.read(DEMO)),
      "--where",
      "name == 'typo'",
      "--fail-over",
      "10%"
    )
    assert.equal(3, result.status)
    assert.matches("nothing was compared", result.err)
  end)

  it("says that waits count as sleep, if the trace has no wake-ups", function()
    local path = host.file((host.read(DEMO):gsub("[^\n]* sched_wak[^\n]*\n", "")))
    assert.matches("has no wake%-ups", host.run("threads", path).out)
    assert.not_matches("has no wake%-ups", host.run("threads", DEMO).out)
  end)

  it("warns of a GPU range of an unknown kind", function()
    local text = host.read(host.sample "utrace/basic.csv"):gsub("_draw,", "_video_decode,")
    assert.equal(2, data.problems(lutra.open(host.file(text))).unknown_ranges)
  end)

  it("warns of an unknown GPU range in work's lines, unless it is in work's time too", function()
    local function warned(begin, finish)
      local text = "frame,batch,time_ns,event,\n0,0,5000,intel_begin_draw,\n"
        .. ("0,0,%d,intel_begin_odd,\n0,0,%d,intel_end_odd,\n"):format(begin, finish)
        .. "0,0,6000,intel_end_draw,\n"
      return data.problems(lutra.open(host.file(text))).unknown_ranges
    end
    assert.equal(1, warned(1000, 2000))
    assert.is_nil(warned(5200, 5800))
  end)

  it("says in the report how many rows a list has", function()
    assert.matches("first 2 of 54 rows%.", host.run("report", DEMO, "--top", 2, "-o", "-").out)
  end)
end)

describe("a rarer line", function()
  local SWITCHES = "a-10 [000]%s: sched_switch: a:10 [120] S ==> b:11 [120]\n"
    .. "b-11 [000]%s: sched_switch: b:11 [120] S ==> a:10 [120]\n"

  local function answer(text, query)
    local trace = lutra.open(host.file(text))
    local rows = data.rows(trace:sql(query))
    assert.same(
      trace.events:unit "ts" == "ticks" and { unknown_clock = 1 } or {},
      data.problems(trace)
    )
    return rows
  end

  for name, case in pairs {
    ["flags in hex"] = { "-0x1 5.000000", "-0x1 5.000100", 100 * US },
    ["an integer clock with no blank"] = { "700000000000000", "700000000000500", 500 },
    ["flags that touch the clock"] = { " d..2.700000000000000", " d..2.700000000000500", 500 },
  } do
    it("of trace-cmd is read, with " .. name, function()
      assert.same(
        { { case[3] } },
        answer(SWITCHES:format(case[1], case[2]), "select dur from sched")
      )
    end)
  end

  it("is a wake-up, with libtraceevent's complaint in it", function()
    local text = SWITCHES:format(" 5.000000", " 5.000400")
      .. "b-11 [001] 5.000100: sched_wakeup: a:10 [120]<CANT FIND FIELD success> CPU:000\n"
    assert.same({ { 300 * US } }, answer(text, "select dur from states where state = 'R'"))
  end)

  it("is a sample of perf's with modifiers", function()
    local text = "sh 9 [001] 5.8: 1 cycles:u: 401200 main+0x1 (/a)\n"
    assert.same({ { "cycles" } }, answer(text, "select name from events"))
  end)

  it("is of one of several recordings, with a warning", function()
    local line = "%s.dat:            mixer-700 [000] 1.5: cpu_idle: state=1 cpu_id=0\n"
    local trace = lutra.open(host.file(line:format "host" .. line:format "guest"))
    assert.same({ several_recordings = 1 }, data.problems(trace))
  end)

  it("has the numbered states of a newer kernel", function()
    local lines = {}
    for index, state in ipairs { 256, 16, 32, 64 } do
      lines[index] = ("a-1 [00%d] %d.0: sched_switch: a:1 [120] %d ==> b:2 [120]\n"):format(
        index,
        index,
        state
      )
    end
    assert.same(
      { { "R+" }, { "X" }, { "Z" }, { "P" } },
      answer(table.concat(lines), "select prev_state from switches")
    )
  end)

  it("is a last switch that may be cut inside its priority", function()
    local text = "a-1 [000] 1.0: sched_switch: prev_comm=a prev_pid=1 prev_prio=120 prev_state=S ==> "
      .. "next_comm=b next_pid=2 next_prio=12"
    assert.same({ unterminated = 1 }, data.problems(lutra.open(host.file(text))))
  end)

  it("is a build of PoCL's with no readable program", function()
    local line =
      "[1.%s] (+0.25) box pocl_trace:build_program: { cpu_id = 0 }, { program_id = 0xZ }\n"
    local result =
      host.run("summary", host.file(line:format "000000000" .. line:format "250000000"))
    assert.matches("build of program %? +250%.000 ms", result.out)
  end)
end)

describe("an Ascend record", function()
  local function job(files)
    local folder = host.folder()
    for name, bytes in pairs(files) do
      host.write(("%s/%s.0.slice_0"):format(folder, name), bytes)
    end
    return lutra.open(folder, { mhz = 100 })
  end

  local function edge(kind, count, task, ticks)
    local head = ("<BBI2I2I2I8I4"):pack(kind | count << 4, 0, 0x6bd3, 0, task, ticks, 2048 + 3)
    return head .. ("\0"):rep(44)
  end

  it("keeps the low 11 bits of its stream, and the share with no name is said", function()
    local trace = job {
      ["hwts.data"] = edge(0, 0, 5, 100)
        .. edge(1, 1, 5, 200)
        .. edge(0, 2, 6, 200)
        .. edge(1, 3, 6, 500),
      ["Framework.task_desc_info"] = "Default/MatMul-op1 1 5 3\n",
    }
    assert.same({ { 3, "MatMul" }, { 3, NULL } }, data.rows(trace.runs, "stream", "op_type"))
    assert.matches(
      "^75%.0%% of the run time has no operator's name",
      trace:run("ascend-ops"):notes()[1]
    )
  end)

  it("of ts_track's types 11, 12 and 15 is no cause for a warning", function()
    local records = {}
    for index, kind in ipairs { 11, 12, 15 } do
      records[index] = ("<BBI2I4"):pack(1, kind, 40, 0) .. ("\0"):rep(32)
    end
    local trace = job { ["ts_track.data"] = table.concat(records) }
    assert.same({ { 11, 12, 15 }, {} }, { trace.ts_track:values "type", data.problems(trace) })
  end)
end)

describe("a total", function()
  it("of GPU work counts overlapping time once", function()
    local function log(stop)
      local text = "frame,batch,time_ns,event,\n0,0,1000,intel_begin_draw,\n0,0,%d,intel_end_draw,\n"
        .. "0,0,2000,intel_begin_draw,\n0,0,%d,intel_end_draw,\n"
      return lutra.open(host.file(text:format(stop, stop + 1000)))
    end
    assert.equal(5000, log(5000):run("top", { sort = "own" }):get "total")
    assert.equal(3000, log(5000):run("diff", { other = log(8000) }):get "change")
    assert.equal(1500, log(5000):run("diff", { other = log(8000), metric = "mean" }):get "change")
  end)

  it("of a build does not add the server's view to the client's", function()
    local lines = {}
    for index, provider in ipairs { "pocl", "pocld", "pocld", "pocl" } do
      lines[index] = ("[%d.000000000] h %s_trace:build_program: { cpu_id = 0 }, { program_id = 0x9 }\n"):format(
        index,
        provider
      )
    end
    local totals = data.map(lutra.open(host.file(table.concat(lines))):run "top", "name", "total")
    assert.equal(3000000 * US, totals["build program 9"])
  end)

  it("of what MPI ranks send has alltoallv and Ssend", function()
    local text = "0 init\n0 Ssend 1 0 10 1\n0 alltoallv 5 2 3 2 2 0 1 1\n0 bcast 7 0 6\n"
      .. "1 init\n1 alltoallv 4 0 4 7 3 4 0 0\n1 bcast 7 0 6\n"
    local trace = lutra.open(host.file(text), { dialect = "new" })
    local matrix = trace:run("mpi-stats", { show = "matrix" })
    assert.same({ unknown_action = 1 }, data.problems(trace))
    assert.same({ { 0, 0, 1, 8 }, { 0, 1, 2, 52 }, { 1, 1, 1, 32 } }, data.rows(matrix))
    assert.matches("leaves out the 14 B", matrix:notes()[1])
  end)

  it("that is rounded to zero has no sign", function()
    assert.same({ "0.0", "0.0" }, { lutra.filter(-400, "ms.1"), lutra.filter(-0.04, ".1") })
  end)
end)
