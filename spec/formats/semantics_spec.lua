-- What events mean to those who write them. Each value follows from the producer's source, which its title sums up.
local asking = require "spec.support.asking"
local ctf = require "spec.support.ctf"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local tracedat = require "spec.support.tracedat"
local wire = require "spec.support.wire"

local NULL, US = data.NULL, 1000

local function open(...)
  return lutra.open(host.file(table.concat { ... }))
end

local function json(...)
  return open("[", table.concat({ ... }, ",\n"), "]")
end

describe("in Chrome's JSON,", function()
  local function async(phase, name, ts)
    local named = name and ('"name":"%s",'):format(name) or ""
    return ('{"ph":"%s",%s"cat":"c","id":"1","pid":1,"tid":1,"ts":%d}'):format(phase, named, ts)
  end

  local function kernel(name, ts, dur, more)
    local form =
      '{"ph":"X","cat":"%s","name":"%s","pid":%d,"tid":7,"ts":%d,"dur":%d,"args":{"stream":"3"}}'
    return form:format((more or {}).category or "kernel", name, (more or {}).pid or 0, ts, dur)
  end

  it("async slices of one id nest, and an end with no name closes the innermost", function()
    local trace = json(
      async("b", "all", 0),
      async("b", "part", 10),
      async("e", nil, 50),
      async("e", "all", 100)
    )
    assert.same(
      { { "all", 0, 60 * US }, { "part", 1, 40 * US } },
      data.rows(trace.slices, "name", "depth", "self")
    )
  end)

  it("but they may overlap, and those of the old syntax stand alone", function()
    local crossed =
      json(async("b", "a", 0), async("b", "b", 10), async("e", "a", 50), async("e", nil, 90))
    assert.same({ a = 50 * US, b = 80 * US }, data.map(crossed.slices, "name", "dur"))
    local old =
      json(async("S", "a", 0), async("S", "b", 10), async("F", "b", 50), async("F", "a", 90))
    assert.same({ 0, 0 }, old.slices:values "depth")
  end)

  it("a comma may stand before the first event", function()
    assert.same({ 30 * US }, open('[,{"ph":"X","name":"f","ts":1,"dur":30}\n]').slices:values "dur")
  end)

  it("PyTorch writes 0 for the times that it lacks", function()
    local trace = json(kernel("k", 5000000, 100), kernel("k", 0, 0), kernel("k", 5000110, 80))
    assert.same({ { 190 * US, 10 * US } }, data.rows(trace:run "devices", "window", "idle"))
    assert.equal(5000000 * US, trace:span():get "first")
    assert.same({ timeless_work = 1 }, data.problems(trace))
  end)

  it("a date counts from PyTorch's base time", function()
    local trace =
      open('{"baseTimeNanoseconds":1735632360000000000,"traceEvents":[', kernel("k", 1, 1), "]}")
    assert.equal(5000000000, trace:instant "2024-12-31T08:06:05Z")
  end)

  it("ONNX Runtime's copies are no compute, and its streams are in args", function()
    local onnx = { category = "Kernel", pid = -1 }
    local trace = json(kernel("MemcpyHostToDevice", 0, 600, onnx), kernel("conv", 600, 200, onnx))
    assert.same(
      { { "copy", 0, 3 }, { "compute", 0, 3 } },
      data.rows(trace.device_work, "kind", "device", "stream")
    )
  end)

  it("MTIA's events are work, and a CUTLASS kernel is named by its template's argument", function()
    local trace = json(
      kernel("pe_exec", 0, 5, { category = "mtia_ccp_events" }),
      kernel("void cutlass::Kernel2<cutlass_80_gemm>(cutlass_80_gemm::Params)", 10, 5)
    )
    assert.same({ "pe_exec", "cutlass_80_gemm" }, trace.device_work:values "short_name")
  end)

  it("an argument may be called raw, or be indented over many lines", function()
    local trace =
      json '{"ph":"X","name":"f","ts":0,"dur":1,"args":{"raw":42,"dims":[\n  [1,\n   2]\n]}}'
    assert.equal(42, trace:run("events", { "f" }):get "field_raw")
    assert.equal("[[1,2]]", trace.slices:value "first(field(args, 'dims'))")
  end)

  it("a counter that loses digits to another's fraction is told", function()
    local counter = '{"ph":"C","name":"%s","pid":1,"ts":1,"args":{"n":%s}}'
    assert.same(
      { rounded_counters = 1 },
      data.problems(json(counter:format("a", "0.5"), counter:format("b", (1 << 53) + 1)))
    )
    assert.same({}, data.problems(json(counter:format("a", "0.5"), counter:format("b", 1 << 60))))
  end)
end)

describe("in the kernel's events,", function()
  local function markers(...)
    local lines = {}
    for index, text in ipairs { ... } do
      lines[index] = ("app-5 [000] .... %d.000000: tracing_mark_write: %s\n"):format(index, text)
    end
    return open(table.concat(lines))
  end

  it("Android's async slice lasts from its first begin, and hitrace's nest", function()
    local android = markers("S|5|lock|0", "S|5|lock|0", "F|5|lock|0")
    assert.same({ { 2000000000 }, 0 }, { android.slices:values "dur", #android.marks })
    local hitrace = markers("S|5|H:a 0", "S|5|H:a 0", "F|5|H:a 0", "F|5|H:a 0")
    assert.same({ 3000000000, 1000000000 }, hitrace.slices:values "dur")
  end)

  it("a marker that two buffers hold is one", function()
    local function marked(delay)
      return {
        { 1000 + delay, 0, 7, "print", 0, "B|7|f\n" },
        { 5000 + delay, 0, 7, "print", 0, "E|7\n" },
      }
    end
    local events = marked(0)
    events.instance = marked(90)
    assert.same({ 4000 }, open(tracedat.file(events)).slices:values "dur")
  end)

  local function states_of(trace, tid)
    return asking.in_us(
      trace.states:where("tid == $tid and dur", { tid = tid }),
      "state",
      "dur",
      "waker"
    )
  end

  it("a waking just before the thread leaves its CPU starts a wait there", function()
    local trace = asking.trace_of [[
0 0 0 switch 0 R 7
0 1 0 switch 0 R 8
1998 1 8 sched_waking: comm=t7 pid=7 prio=1 target_cpu=000
2000 0 7 switch 7 S 9
8000 0 9 switch 9 S 7
]]
    assert.same({ { "Running", 2000, NULL }, { "R", 6000, 8 } }, states_of(trace, 7))
  end)

  it("a preempted thread may be woken at any time, and has still waited", function()
    local trace = asking.trace_of [[
0 0 7 switch 7 R+ 9
89000 0 9 sched_waking: comm=t7 pid=7 prio=1 target_cpu=000
89500 0 9 switch 9 S 7
]]
    assert.same({ { "R+", 89500, NULL } }, states_of(trace, 7))
  end)

  it("a new thread waits from its creation", function()
    local trace = asking.trace_of [[
0 0 5 sched_waking: comm=t6 pid=6 prio=1 target_cpu=000
100 0 5 task_newtask: pid=7 comm=t5 clone_flags=0 oom_score_adj=0
400 0 5 switch 5 S 7
]]
    assert.same({ { "R", 300, 5 } }, states_of(trace, 7))
  end)

  it("a request that is issued again is one", function()
    local line = "fio-20 [000] .... 1.%06d: block_rq_%s: 254,0 W %s() 2048 + 8 [%s]\n"
    local trace = open(
      line:format(100, "issue", "4096 ", "fio"),
      line:format(110, "requeue", "", 0),
      line:format(500, "issue", "4096 ", "fio"),
      line:format(900, "complete", "", 0)
    )
    assert.same({ { 800 * US, 4096 } }, data.rows(trace.block_io, "dur", "bytes"))
  end)

  it("LTTng gives a request's operation as bits, and names its thread", function()
    local line = "[1.%09d] (+0.000000001) h block_rq_issue: { cpu_id = 0 }, "
      .. "{ dev = 8388608, sector = %d, nr_sector = 8, tid = 315, rwbs = %d }\n"
    local trace = open(line:format(1, 64, 33), line:format(2, 128, 12))
    assert.same(
      { { "W", 315, "8,0" }, { "RA", 315, "8,0" } },
      data.rows(trace.block_io, "operation", "tid", "device")
    )
  end)
end)

describe("in Perfetto's protobuf,", function()
  it("a device's number is packed as makedev does", function()
    local trace = open(wire.bundle(0, wire.event(1000, 10, 45, 1, 0x10301, 2, 4096, 3, 8, 5, "R")))
    assert.equal("259,1", trace.block_io:get "device")
  end)

  it("nothing is timed across a page that the recorder could not parse", function()
    local function with_status(status)
      return open(
        wire.bundle(
          0,
          wire.switches { { 1000, 1, 10 }, { 2000, 1, 11 } },
          wire.message(8, wire.message(2, status))
        ),
        wire.bundle(0, wire.switches { { 9000000, 1, 12 }, { 9001000, 1, 0 } })
      )
    end
    local broken, harmless = with_status(15), with_status(12)
    assert.same({ { 12 }, 1 }, { broken.sched:values "tid", data.problems(broken).unparsed_pages })
    assert.same({ { 11, 12 }, {} }, { harmless.sched:values "tid", data.problems(harmless) })
  end)

  it("a file that lacks the recorder's last packets is cut", function()
    local start = wire.packet(1, 8, 10, 69, wire.message(2, 1))
      .. wire.packet(1, 8, 20, 69, wire.message(1, 1))
      .. wire.bundle(0, wire.switches { { 1000, 1, 10 }, { 2000, 1, 0 } })
    assert.same({ cut_short = 1 }, data.problems(open(start)))
    assert.same({}, data.problems(open(start, wire.packet(1, 35, ""))))
  end)

  it("a legacy duration that is too long costs only its event #warns", function()
    local function whole(ts, dur)
      return wire.packet(
        3,
        8,
        ts,
        11,
        wire.message(23, "f", 6, wire.message(2, ("X"):byte(), 3, dur))
      )
    end
    local trace = open(whole(1000, 10000000000000000), whole(2000, 7))
    assert.same({ 7 * US }, trace.slices:values "dur")
  end)
end)

describe("a file of a kind that lutra does not read is refused by name:", function()
  for name, bytes in pairs {
    XPlane = wire.message(1, wire.message(1, 1, 2, "/host:CPU", 3, "\1")):rep(4),
    SQLite = "SQLite format 3\0" .. ("\0"):rep(100),
  } do
    it(name, function()
      assert.matches("is an " .. name, data.failure(open, bytes))
    end)
  end
end)

describe("a CTF event's contexts", function()
  it("are fields too, in a folder and in text", function()
    local metadata = ctf.NUMBERED:gsub("u32 _vtid;", "%0 u32 cycles;")
    local folder =
      ctf.folder { metadata = metadata, c_0 = ctf.packet { ctf.event(0, 5, 7, "I4I4", 900, 1) } }
    local text =
      host.file "[0.000000005] (+?.?????????) h n: { cpu_id = 0 }, { vtid = 7, cycles = 900 }, { n = 1 }\n"
    for _, path in ipairs { folder, text } do
      assert.same(
        { { 7, 1, 900 } },
        data.rows(lutra.open(path):run("events", { "n" }), "tid", "n", "cycles")
      )
    end
  end)
end)

describe("Ascend's stars_soc", function()
  local function job(bytes, name)
    return lutra.open(
      ctf.folder { [(name or "stars_soc") .. ".data.0.slice_0"] = bytes },
      { mhz = 100 }
    )
  end

  it("says which tasks wait and which copy", function()
    local records = {}
    for task, type in ipairs { 0, 5, 7, 11 } do
      for edge = 0, 1 do
        table.insert(
          records,
          ("<I2I2I2I2I8c48"):pack(type << 10 | edge, 0x6bd3, 2, task, 1000 * (2 * task + edge), "")
        )
      end
    end
    local trace = job(table.concat(records))
    assert.same({ 4, { "compute", "copy" } }, { #trace.runs, trace.device_work:values "kind" })
  end)

  it("has records of 32 bytes on the newest chips, whose two ids are one", function()
    local records = {}
    for task = 0x10001, 0x10003 do
      for edge = 0, 1 do
        table.insert(
          records,
          ("<I2I2I4I8c16"):pack(edge, 0x6bd3, task, 1000 * (2 * task + edge), "")
        )
      end
    end
    assert.same(
      { { 0x10001, 10 * US }, { 0x10002, 10 * US }, { 0x10003, 10 * US } },
      data.rows(job(table.concat(records)).runs, "task", "dur")
    )
  end)

  it("and their step points have the tag first", function()
    local function point(ticks, tag)
      return ("<BBI2I4I8I8I8I2I2I4"):pack(1, 10, 40, 0, ticks, 1, 1, tag, 9, 777)
    end
    assert.same(
      { 20 * US },
      job(point(1000, 60000) .. point(3000, 60001), "ts_track").steps:values "total"
    )
  end)
end)

describe("RADV's clears", function()
  it("are work", function()
    local lines = { "frame,batch,time_ns,event," }
    for time, event in ipairs {
      "begin_cmd_buffer",
      "begin_clear_rendering",
      "end_clear_rendering",
      "end_cmd_buffer",
    } do
      table.insert(lines, ("0,0,%d,radv_%s,ctx=0"):format(1000 * time, event))
    end
    assert.same({ 1000 }, open(table.concat(lines, "\n"), "\n").work:values "own")
  end)
end)
