-- The expected spans and pictures are read off the constructed traces. Times are microseconds.
local asking = require "spec.support.asking"
local cjson = require "cjson"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local in_us = asking.in_us

-- Thread 1 runs, is preempted by thread 2, runs again and blocks. CPU 1 has its first switch only at 200.
local KERNEL = [[
0 0 0 switch 0 R 1
0 0 1 B|1|work
100 0 1 switch 1 R 2
200 0 2 switch 2 S 1
200 1 0 switch 0 R 3
300 0 1 E|1
300 0 1 switch 1 D 0
400 0 0 switch 0 R 1
400 1 3 switch 3 S 0
]]

local function states(trace, options)
  return in_us(trace:run("timeline", options):where "state", "label", "dur", "state")
end

local function picture(path, ...)
  local result = host.run("timeline", path, ...)
  assert.equal(0, result.status, result.err)
  return result.out
end

local function assert_holds(text, lines)
  assert.truthy(text:find(table.concat(lines, "\n") .. "\n", 1, true), text)
end

local function chrome(events)
  for _, event in ipairs(events) do
    event.ph, event.pid, event.tid = event.ph or "X", event.pid or 1, event.tid or 1
  end
  return host.file(cjson.encode { traceEvents = events })
end

describe("timeline, of a kernel's trace", function()
  it("draws the CPUs, and the time before a first switch as not traced", function()
    assert_holds(picture(asking.trace_of(KERNEL).path, "--width", "46"), {
      "      +0us      +100us    +200us    +300us",
      "      ┬─────────┬─────────┬─────────┬─────────",
      "CPU 0 ██████████████████████████████··········",
      "      [t1 (1)  ][t2 (2)  ][t1 (1)  ]",
      "CPU 1 ????????????????????████████████████████",
      "                          [t3 (3)            ]",
    })
  end)

  it("draws a thread's states and slices", function()
    assert_holds(picture(asking.trace_of(KERNEL).path, "--thread", "1", "--width", "47"), {
      "t1 (1) ██████████RRRRRRRRRR██████████DDDDDDDDDD",
      "       [work                        ]",
      "",
    })
  end)

  it("does not show the threads that are not chosen as idle", function()
    assert.same({
      { "CPU 0", 100, "not chosen" },
      { "CPU 0", 100, "running" },
      { "CPU 0", 100, "not chosen" },
      { "CPU 0", 100, "idle" },
    }, states(asking.trace_of(KERNEL), { where = "name == 't2'", top = 1 }))
  end)

  it("keeps the threads with a slice that --where fits", function()
    local rows =
      asking.trace_of(KERNEL):run("timeline", { by = "thread", where = "name == 'work'" })
    assert.same({ { "t1 (1)", 1 } }, data.rows(rows:distinct "lane", "label", "tid"))
  end)

  it("lists the spans in CSV, cut to the window, for the busiest lanes", function()
    local path = asking.trace_of(KERNEL).path
    local result = host.run("timeline", path, "--from", "+250us", "--top", "1", "--format", "csv")
    assert.equal(
      "lane,label,cpu,ts,dur,state,name\n1,CPU 1,1,500000250000,150000,running,\n1,CPU 1,1,500000250000,150000,,t3 (3)\n",
      result.out
    )
    assert.matches("busiest 1 of 2 lanes", result.err)
  end)

  it("draws only the spans that --having keeps, and does not call the rest idle", function()
    local path = asking.trace_of(KERNEL).path
    local out = picture(path, "--having", "state == 'idle'", "--width", "46")
    assert_holds(out, { "CPU 0" .. (" "):rep(31) .. "··········", "" })
    assert.matches("blank: no span that %-%-having keeps", out)
  end)

  it("counts the axis from the trace's start in a window too", function()
    local out =
      picture(asking.trace_of(KERNEL).path, "--from", "+200us", "--for", "40us", "--width", "46")
    assert_holds(out, { "      +200us    +210us    +220us    +230us" })
  end)

  it("shows lost events as not traced #warns", function()
    local text = host.read(asking.trace_of(KERNEL).path)
    text = text:gsub("[^\n]*%[000%][^\n]*500%.000400", "CPU:0 [LOST 5 EVENTS]\n%0")
    local found = states(lutra.open(host.file(text)), { from = "+300us" })
    assert.same({ "CPU 0", 100, "not traced" }, found[1])
  end)
end)

describe("timeline, of slices alone", function()
  it("leaves the time between slices blank, and that after a begin with no end unknown", function()
    local path = chrome {
      { name = "a", ts = 0, dur = 100 },
      { name = "b", ts = 200, ph = "B" },
      { name = "c", ts = 350, dur = 50 },
    }
    assert_holds(picture(path, "--width", "58"), {
      "process 1 track 1 ██████████          ???????????????█████",
      "                  [a       ]          [b (no end)        >",
      "                                                     [c  ]",
    })
  end)
end)

describe("timeline, of a device", function()
  local function kernel(name, stream, ts, dur)
    local args = { device = 0, stream = stream }
    return { name = name, cat = "kernel", pid = 0, tid = stream, ts = ts, dur = dur, args = args }
  end
  local EVENTS = {
    kernel("gemm", 7, 0, 100),
    kernel("ncclDevKernel_AllReduce", 8, 50, 150),
    kernel("gemm", 7, 300, 100),
  }

  it("has a lane for each stream", function()
    assert.same({
      { "device 0 stream 7", 100, "compute" },
      { "device 0 stream 7", 200, "idle" },
      { "device 0 stream 7", 100, "compute" },
      { "device 0 stream 8", 50, "idle" },
      { "device 0 stream 8", 150, "communication" },
      { "device 0 stream 8", 200, "idle" },
    }, states(lutra.open(chrome(EVENTS))))
  end)

  it("shows in a rank's lane only the communication that no compute hides", function()
    local text = host.read(chrome(EVENTS)):gsub("^{", '{"distributedInfo":{"rank":3},')
    assert.same({
      { "rank 3 device 0", 100, "compute" },
      { "rank 3 device 0", 100, "communication" },
      { "rank 3 device 0", 100, "idle" },
      { "rank 3 device 0", 100, "compute" },
    }, states(lutra.open(host.file(text)), { by = "rank" }))
  end)
end)

describe("timeline, of an MPI program", function()
  it("has each rank in MPI for as long as its calls last", function()
    local trace = lutra.open(host.sample "paje/full.paje")
    local drawn = trace:run("timeline"):where "state == 'in MPI'"
    assert.same(
      data.rows(trace.mpi_calls:group("rank", "time = sum(dur)"):sort "rank", "rank", "time"),
      data.rows(drawn:group("rank", "time = sum(dur)"), "rank", "time")
    )
  end)
end)

describe("timeline", function()
  it("says what is wrong with its input", function()
    assert.matches("--width must be from 40", host.run("timeline", asking.PATH, "--width", "9").err)
    assert.matches("has no ranks", host.run("timeline", asking.PATH, "--by", "rank").err)
    assert.matches("has no slices", host.run("timeline", host.sample "stacks/phases.folded").err)
    assert.matches("nothing to draw", host.run("timeline", asking.PATH, "--from", "+9s").out)
    assert.matches("nothing to draw", host.run("timeline", asking.PATH, "--thread", "nobody").out)
  end)
end)

describe("why --chain", function()
  it("draws each thread while the chain is with it", function()
    local trace = asking.trace_of [[
0 0 0 switch 0 R 1
0 1 0 switch 0 R 2
310 0 1 switch 1 S 0
620 1 2 sched_wakeup: comm=t1 pid=1 prio=1 target_cpu=000
620 0 0 switch 0 R 1
930 0 1 switch 1 S 0
930 1 2 switch 2 S 0
]]
    local third, blank = ("█"):rep(31), (" "):rep(31)
    assert_holds(host.run("why", trace.path, "1", "--chain").out, {
      "t1 (1) " .. third .. blank .. third,
      "t2 (2) " .. blank .. third,
    })
  end)
end)
