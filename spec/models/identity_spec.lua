-- An id is not an identity. Each value follows from how its file is written.
local asking = require "spec.support.asking"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local wire = require "spec.support.wire"

local message, packet = wire.message, wire.packet

local function open(...)
  return lutra.open(host.file(table.concat { ... }))
end

local function switch(ts, prev, next)
  return wire.event(
    ts,
    prev,
    4,
    1,
    "t" .. prev,
    2,
    prev,
    3,
    120,
    4,
    1,
    5,
    "t" .. next,
    6,
    next,
    7,
    120
  )
end

-- A thread's track, with one slice. `writer` is the pid that the recorder saw.
local function thread(spec)
  local function own(...)
    return packet(10 + spec.track, 79, spec.writer or false, ...)
  end
  local ids = message(1, spec.pid, 2, spec.tid, 5, spec.name)
  return own(60, message(1, spec.track, 4, ids, 7, spec.is_sandboxed and message(3, 1) or false))
    .. own(8, 2000, 11, message(9, 1, 11, spec.track, 23, "work"))
    .. own(8, 5000, 11, message(9, 2, 11, spec.track))
end

describe("a thread", function()
  it("that gets the id of one that has ended is another", function()
    local trace = asking.trace_of [[
0 0 0 switch 0 R 7
100 0 7 switch 7 X 5
200 0 5 task_newtask: pid=7 comm=t5 clone_flags=0 oom_score_adj=0
300 0 5 switch 5 S 7
700 0 7 switch 7 S 0
]]
    local rows = trace.sched:join(trace.threads, "tid"):where "os_tid == 7"
    assert.same({ { 100 }, { 400 } }, asking.in_us(rows, "dur"))
    assert.equal(2, #rows:group "tid")
  end)

  it("of each process keeps its own name, though they have one tid", function()
    local trace = open(
      thread { track = 1, pid = 100, tid = 1, name = "render" },
      thread { track = 2, pid = 200, tid = 1, name = "encode" }
    )
    assert.same({ [100] = "render", [200] = "encode" }, data.map(trace.slices, "process", "thread"))
  end)

  it("in a sandbox has none of the states of the kernel's thread of that number", function()
    local trace = open(
      thread { track = 1, pid = 500, tid = 4, name = "Compositor", is_sandboxed = true },
      wire.bundle(0, switch(100, 0, 4), switch(1000, 4, 0), switch(9000, 0, 4))
    )
    assert.same({ { 500, "Compositor" } }, data.rows(trace.slices, "process", "thread"))
    assert.equal(0, trace:run("top", { states = true }):get "sleeping")
  end)

  it("in a container is the host's thread that Perfetto's process tree names", function()
    local tree = message(1, message(1, 4100, 3, "server", 6, 1), 2, message(1, 4102, 3, 4100, 4, 9))
    local trace = open(
      packet(8, 8, 50, 2, tree),
      wire.bundle(0, switch(100, 0, 9), switch(1000, 9, 4102), switch(9000, 4102, 9)),
      thread { track = 1, pid = 1, tid = 9, name = "worker", writer = 4100 }
    )
    assert.same({ { 4100, 4102 } }, data.rows(trace.slices, "process", "tid"))
    assert.equal(3000, trace:run("top", { states = true }):get "running")
  end)

  it("in a container is the host's thread that LTTng's state dump names", function()
    local function line(ns, name, fields)
      return ("[1.%09d] (+0.000000001) host %s: { cpu_id = 0 }, %s\n"):format(ns, name, fields)
    end
    local level = "{ tid = %d, vtid = %d, vpid = %d, vppid = 0, ns_level = %d, ns_inum = 1 }"
    local switched = '{ prev_comm = "t", prev_tid = %d, prev_prio = 20, prev_state = 1, '
      .. 'next_comm = "t", next_tid = %d, next_prio = 20 }'
    local trace = open(
      line(10, "lttng_statedump_process_pid_ns", level:format(8, 8, 8, 0)),
      line(19, "lttng_statedump_process_state", '{ tid = 3008, pid = 3002, ppid = 2, name = "t" }'),
      line(20, "lttng_statedump_process_pid_ns", level:format(3008, 8, 2, 1)),
      line(21, "lttng_statedump_process_pid_ns", level:format(3008, 3008, 3002, 0)),
      line(100, "sched_switch", switched:format(8, 3008)),
      line(200, "ros2:callback_start", "{ vpid = 2, vtid = 8 }, { callback = 0x10 }"),
      line(500, "ros2:callback_end", "{ vpid = 2, vtid = 8 }, { callback = 0x10 }"),
      line(900, "sched_switch", switched:format(3008, 8))
    )
    assert.same({ { 3002, 3008 } }, data.rows(trace.slices, "process", "tid"))
  end)

  it("and its process have the name that exec gave them", function()
    local rename = wire.event(500, 42, 236, 1, 42, 2, "sh", 3, "cat")
    local trace = open(
      packet(8, 8, 50, 2, message(1, message(1, 42, 3, "/system/bin/sh"))),
      wire.bundle(0, switch(100, 0, 42), rename)
    )
    assert.same(
      { "cat", "cat" },
      { data.map(trace.threads, "tid", "name")[42], trace.processes:get "name" }
    )
  end)
end)

describe("a counter", function()
  it("holds its value until the next on its own track", function()
    local parts = {}
    for track = 1, 2 do
      table.insert(parts, packet(3, 60, message(1, track, 2, "busy", 8, "")))
      for ts = 1000 + track, 3000 + track, 1000 do
        table.insert(parts, packet(3, 8, ts, 11, message(9, 4, 11, track, 30, ts)))
      end
    end
    local rows = open(table.unpack(parts)).counters:where "ts < 3000"
    assert.same({ 1000, 1000, 1000, 1000 }, rows:values "dur")
    assert.equal(2, #rows:group "track")
  end)

  it("of a driver is one series, and says nothing of its writer's process", function()
    local trace = open(
      "app-201 (  200) [000] .... 1.000100: tracing_mark_write: C|4242|clock|400\n",
      "kworker-30 (-----) [000] .... 1.000200: tracing_mark_write: C|4242|clock|800\n",
      "app-201 (  200) [000] .... 1.000300: tracing_mark_write: C|4242|clock|400\n"
    )
    assert.same({ 4242, 4242, 4242 }, trace.counters:values "process")
    assert.same({ [201] = 200, [30] = data.NULL }, data.map(trace.threads, "tid", "pid"))
  end)
end)
