-- The call stacks that the kernel records after events. The values follow from each capture, or are trace-cmd's.
local captures = require "spec.support.captures"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local stacks = require "spec.support.stacks"
local tracedat = require "spec.support.tracedat"

local function open(bytes, problems)
  local trace = lutra.open(host.file(bytes))
  assert.same(problems or {}, data.problems(trace))
  return trace
end

local function line(tid, cpu, flags, us, body)
  return ("  t-%d [%03d] %s 1.%06d: %s\n"):format(tid, cpu, flags, us, body)
end

local function switch(us, prev, state, next)
  local payload =
    "sched_switch: prev_comm=t prev_pid=%d prev_prio=120 prev_state=%s ==> next_comm=t next_pid=%d next_prio=120"
  return line(prev, 0, "d..2", us, payload:format(prev, state, next))
end

describe("a stack in ftrace text", function()
  local WAIT = table.concat {
    switch(100, 0, "R", 7),
    line(0, 0, "d..2", 101, "<stack trace>\n => do_idle"),
    switch(200, 7, "D", 0),
    line(8, 1, "....", 201, "kmalloc: bytes_req=8"),
    line(
      7,
      0,
      "d..2",
      202,
      "<stack trace>\n => __schedule+0x1c/0x90\n => ext4_sync_fs [ext4] <ffffffffc0101000>"
    ),
    line(7, 0, "d..2", 203, "<user stack trace>\n => /bin/sync[+0x1f]\n =>  <00007f0000001000>"),
    line(8, 1, "....", 204, "<stack trace>\n => kmalloc\n => 0xffffffffc0000095"),
    switch(700, 0, "R", 7),
  }

  it("is a wait after a switch, and a sample after another event on its CPU", function()
    local trace = open(WAIT)
    assert.same(
      { { 1000200000, 500000, 7, "D" } },
      data.rows(trace.waits, "ts", "dur", "tid", "state")
    )
    assert.same({ "[unknown];[sync];ext4_sync_fs;__schedule" }, stacks.texts(trace, trace.waits))
    assert.same(
      { { 1000201000, 8, 1, "kmalloc" } },
      data.rows(trace.samples, "ts", "tid", "cpu", "event")
    )
    assert.same({ "[unknown];kmalloc" }, stacks.texts(trace))
  end)

  it("is found after a filtered scan", function()
    local trace = lutra.open(host.file(WAIT))
    trace:will_read("states", "waits")
    assert.same({ 500000 }, trace.waits:values "dur")
    assert.same({}, data.problems(trace))
  end)

  it("stays with its event if an interrupt comes between them", function()
    local trace = open(table.concat {
      line(7, 0, "....", 1, "kmalloc: bytes_req=8"),
      line(7, 0, "d.h.", 2, "timer: id=1"),
      line(7, 0, "d.h.", 3, "<stack trace>\n => tick"),
      line(7, 0, "....", 4, "<stack trace>\n => alloc"),
    })
    assert.same({ "kmalloc", "timer" }, trace.samples:values "event")
    assert.same({ "alloc", "tick" }, stacks.texts(trace))
  end)

  it("is left out if its event was lost", function()
    local trace = open(
      table.concat {
        line(7, 0, "....", 1, "kmalloc: bytes_req=8"),
        "CPU:0 [LOST 3 EVENTS]\n",
        line(7, 0, "....", 4, "<stack trace>\n => other"),
      },
      { lost_events = 3 }
    )
    assert.equal(0, #trace.samples)
    assert.equal(1, data.problems(trace, "info").stack_without_event)
  end)

  it("is read as trace-cmd prints it", function()
    local trace = open(
      "t-7 [000] 1.000001: kmalloc: bytes_req=8\nt-7 [000] 1.000002: kernel_stack:  <stack trace >\n"
        .. "=> alloc (ffffffff81000010)\n=> start (ffffffff81000020)\n"
    )
    assert.same({ "kmalloc" }, trace.samples:values "event")
    assert.same({ "start;alloc" }, stacks.texts(trace))
  end)
end)

describe("a stack in a trace.dat", function()
  it("is a sample of its event", function()
    local trace = lutra.open(host.file(captures.kernel()))
    assert.same({ { 1100, 10, "mixed" } }, data.rows(trace.samples, "ts", "tid", "event"))
    assert.same({ "[unknown];first;second" }, stacks.texts(trace))
    assert.same({}, data.problems(trace))
  end)

  it("is a wait after a switch", function()
    local trace = open(tracedat.file {
      tracedat.switch(1000, 0, 0, 0, 10),
      tracedat.switch(2000, 0, 10, 2, 0),
      { 2010, 0, 10, "kernel_stack", 2, ("<I8I8"):pack(0x210, 0x110) },
      tracedat.switch(5000, 0, 0, 0, 10),
      symbols = "0100 T read\n0200 T schedule\n0200 T __sched_text_start\n",
    })
    assert.same({ { 2000, 3000, 10, "D" } }, data.rows(trace.waits, "ts", "dur", "tid", "state"))
    assert.same({ "read;schedule" }, stacks.texts(trace, trace.waits))
    assert.equal(0, #trace.samples)
  end)

  local real = host.shared "tracedat/corpus/x86_v7.dat";
  (real and it or pending)("follows every event of x86_v7", function()
    local trace = open(host.read(real))
    assert.same({
      softirq_raise = 5595,
      softirq_entry = 5595,
      softirq_exit = 5595,
      sched_waking = 1126,
      irq_handler_entry = 267,
      irq_handler_exit = 267,
    }, data.map(trace.samples:group("event", "n = count()"), "event", "n"))
    assert.equal(trace.switches:value "count(prev_tid > 0)", #trace.waits)
  end)
end)
