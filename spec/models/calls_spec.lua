-- Binder's methods, system calls and the kernel's functions. The values follow from how each file is built.
local captures = require "spec.support.captures"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local tracedat = require "spec.support.tracedat"

local NULL, US = data.NULL, 1000

-- Each event is its time in microseconds, its thread and the rest of its line. A string is a line of its own.
local function text(events)
  local lines = {}
  for index, event in ipairs(events) do
    lines[index] = type(event) == "string" and event
      or ("app-%d [000] .... 1.%06d: %s"):format(event[2], event[1], event[3])
  end
  return table.concat(lines, "\n") .. "\n"
end

local function open(bytes, problems)
  local trace = lutra.open(host.file(bytes))
  assert.same(problems or {}, data.problems(trace))
  return trace
end

local LOST = "CPU:0 [LOST 3 EVENTS]"

describe("a binder call", function()
  local function send(id, reply, flags)
    local line = "binder_transaction: transaction=%d dest_node=1 dest_proc=20 dest_thread=0 "
    return (line .. "reply=%d flags=0x%x code=0x5"):format(id, reply, flags)
  end
  local function receive(id)
    return "binder_transaction_received: transaction=" .. id
  end
  local function switch(prev, next)
    local line = "sched_switch: prev_comm=app prev_pid=%d prev_prio=120 prev_state=S ==> "
    return (line .. "next_comm=app next_pid=%d next_prio=120"):format(prev, next)
  end
  local BEGIN, END = "tracing_mark_write: B|20|", "tracing_mark_write: E|20"
  local RELAYOUT = "AIDL::java::IWindow::relayout::server"
  local CALLS = text {
    { 0, 0, switch(0, 10) },
    { 10, 10, send(1, 0, 0) },
    { 11, 10, switch(10, 20) },
    { 15, 20, receive(1) },
    { 16, 20, BEGIN .. "AIDL::java::IOther::ask::client" },
    { 17, 20, END },
    { 18, 20, BEGIN .. RELAYOUT },
    { 19, 20, BEGIN .. "AIDL::java::IInner::local::server" },
    { 20, 20, END },
    { 21, 20, END },
    { 22, 20, send(2, 1, 0) },
    { 23, 20, switch(20, 10) },
    { 25, 10, receive(2) },
    { 30, 10, send(3, 0, 1) },
    { 31, 10, send(4, 0, 1) },
    { 32, 10, send(5, 0, 1) },
    { 33, 10, switch(10, 20) },
    { 40, 20, receive(3) },
    { 50, 20, receive(4) },
    { 51, 20, BEGIN .. "HIDL::IComposer::present::cppServer" },
  }

  it("has the first method that its server begins, and a time of delivery", function()
    assert.same({
      { RELAYOUT, 5 * US },
      { NULL, 10 * US },
      { "HIDL::IComposer::present::cppServer", 19 * US },
      { NULL, NULL },
    }, data.rows(open(CALLS).binder, "method", "delivery"))
  end)

  it("has no method from after its reply, or after a loss", function()
    local late = { { 30, 20, BEGIN .. RELAYOUT }, { 31, 20, END } }
    local start = text { { 10, 10, send(1, 0, 0) }, { 15, 20, receive(1) } }
    local replied = open(start .. text { { 20, 20, send(2, 1, 0) } } .. text(late))
    assert.is_nil(replied.binder:get "method")
    local lost = open(start .. text { LOST } .. text(late), { lost_events = 3 })
    assert.is_nil(lost.binder:get "method")
    assert.equal(RELAYOUT, open(start .. text(late)).binder:get "method")
  end)

  it("is named by its method in why", function()
    local answer = open(CALLS):run("why", { "10" }):where "waiting_for"
    assert.equal("binder call to app (20), " .. RELAYOUT, answer:get "waiting_for")
  end)

  -- Received calls, those with a method, the worst and the total delivery; of two-way and of one-way calls.
  -- The values are from a separate reader.
  for name, expected in pairs {
    ["mobile/corpus/android15_cold_start"] = {
      { 465, 346, 3508385, 57505616 },
      { 634, 490, 18439387, 443008652 },
      methods = {
        ["HIDL::IComposerClient::executeCommands::server"] = 125,
        ["AIDL::cpp::ISurfaceComposerClient::createSurface::cppServer"] = 15,
        ["AIDL::java::IUiAutomationConnection::executeShellCommand::server"] = 12,
        ["AIDL::cpp::IDisplayEventConnection::requestNextVsync::cppServer"] = 152,
        ["AIDL::cpp::IWindowInfosListener::onWindowInfosChanged::cppServer"] = 59,
        ["AIDL::cpp::IWindowInfosPublisher::ackWindowInfosReceived::cppServer"] = 59,
      },
    },
    ["mobile/corpus/android7_cold_start"] = {
      { 897, 0, 2537865, 59739183 },
      { 421, 0, 49260104, 117318624 },
      methods = {},
    },
    ["perfetto/corpus/android_startup"] = {
      { 434, 26, 1594890, 46860812 },
      { 498, 0, 10150635, 178805061 },
      methods = {
        ["HIDL::IComposerClient::executeCommands_2_2::server"] = 14,
        ["HIDL::IBluetoothHciCallbacks::hciEventReceived::server"] = 4,
        ["HIDL::IComposerClient::destroyLayer::server"] = 3,
      },
    },
  } do
    local path = host.shared(name .. ".pftrace.zst");
    (path and it or pending)("has both in " .. name .. " #warns", function()
      local calls = lutra.open(path).binder:where "delivery"
      local figures = { "count()", "count(method)", "max(delivery)", "sum(delivery)" }
      local found = calls:group("oneway", figures):sort("oneway"):drop "oneway"
      assert.same({ expected[1], expected[2] }, data.rows(found))
      for method, count in pairs(expected.methods) do
        assert.equal(count, calls:value("count(method == $method)", { method = method }), method)
      end
    end)
  end
end)

describe("system calls", function()
  local function calls(trace)
    return data.rows(trace.syscalls, "tid", "name", "dur", "args", "result")
  end

  local TRACEFS = text {
    { 1, 7, "sys_write -> 0x1" },
    { 10, 7, "sys_read(fd: 4, buf: 7ffc1000, count: 200)" },
    { 12, 8, "sys_getpid()" },
    { 13, 8, "sys_getpid -> 0x8" },
    { 30, 7, "sys_read -> 0xfffffffffffffff5" },
    { 40, 7, "sys_exit(error_code: 0x10)" },
  }

  it("pair on their threads in tracefs's text, however it was saved", function()
    for _, saved in ipairs { TRACEFS, (TRACEFS:gsub("\n", "\r\n")), "\xef\xbb\xbf" .. TRACEFS } do
      assert.same({
        { 7, "read", 20 * US, "fd=4, buf=0x7ffc1000, count=0x200", -11 },
        { 8, "getpid", US, NULL, 8 },
        { 7, "exit", NULL, "error_code=0x10", NULL },
      }, calls(open(saved)))
    end
  end)

  it("have an event for the entry and another for the exit", function()
    assert.same({
      sys_enter_read = 1,
      sys_exit_read = 1,
      sys_enter_getpid = 1,
      sys_exit_getpid = 1,
      sys_exit_write = 1,
      sys_enter_exit = 1,
    }, data.map(open(TRACEFS):run "events", "name", "count"))
  end)

  it("are read as trace-cmd prints them, and from raw_syscalls", function()
    local trace = open(text {
      { 10, 7, "sys_enter_close: fd: 0x00000003" },
      { 12, 7, "sys_exit_close: 0xfffffff7" },
      { 20, 8, "sys_enter: NR 63 (4, 7ffc1000, 0)" },
      { 25, 8, "sys_exit: NR 63 = -11" },
    })
    assert.same({
      { 7, "close", 2 * US, "fd=0x00000003", -9 },
      { 8, "syscall 63", 5 * US, "args=0x4,0x7ffc1000,0x0", -11 },
    }, calls(trace))
  end)

  it("have no duration if another event comes before the exit, or a loss", function()
    local trace = open(
      text {
        { 10, 7, "sys_read(fd: 1)" },
        { 20, 7, "sys_read(fd: 2)" },
        { 25, 7, "sys_write -> 0x1" },
        { 30, 7, "sys_read(fd: 3)" },
        LOST,
        { 40, 7, "sys_read -> 0x1" },
      },
      { lost_events = 3 }
    )
    assert.same(
      { { 3, 0, 0 } },
      data.rows(trace.syscalls:group({}, { "count()", "count(dur)", "count(result)" }))
    )
  end)

  it("count once in a trace.dat that has them twice, and get its architecture's names", function()
    assert.same(
      { { 61, "close", 100, "fd=7", -9 }, { 61, "write", 300, "args=2,4096", 12 } },
      calls(open(captures.kernel_calls()))
    )
  end)

  it("get the names of a Perfetto trace's architecture", function()
    local rows = open(captures.perfetto_calls()).syscalls
    assert.same({
      { "read", 63, 1000, -11 },
      { "rt_sigreturn", 139, 50, 0 },
      { "syscall 9999", 9999, NULL, NULL },
    }, data.rows(rows, "name", "number", "dur", "result"))
    assert.equal("args=4,512", rows:get "args")
  end)

  it("are read from LTTng, new and old, on the thread that has the CPU", function()
    local function lttng(entry, exit)
      local line = "[1.%09d] (+0.000000001) box %s: { cpu_id = 0 }, { %s }\n"
      local switch = 'prev_comm = "swapper/0", prev_tid = 0, prev_prio = 20, prev_state = 0, '
        .. 'next_comm = "app", next_tid = 7, next_prio = 20'
      return line:format(100, "sched_switch", switch)
        .. line:format(200, entry, "fd = 3")
        .. line:format(450, exit, "ret = -9")
    end
    local expected = { { 7, "close", 250, "{ fd = 3 }", -9 } }
    assert.same(expected, calls(open(lttng("syscall_entry_close", "syscall_exit_close"))))
    assert.same(expected, calls(open(lttng("sys_close", "exit_syscall"))))
  end)

  it("are ranked by top, which says so if there are no slices", function()
    local trace = open(TRACEFS)
    local list = trace:run("top", { syscalls = true })
    assert.same({ read = 20 * US, getpid = US }, data.map(list, "name", "total"))
    assert.same({ "System calls whose exit was not recorded are left out: 1." }, list:notes())
    local buckets = trace:run("top", { syscalls = true, every = "20us" })
    assert.equal(21 * US, buckets:value "sum(self)")
    local result = host.shell("lutra top " .. host.quote(trace.path))
    assert.equal(1, result.status)
    assert.matches("run: lutra top .* %-%-syscalls", result.err)
  end)
end)

describe("the function graph", function()
  local function slices(trace)
    return data.rows(trace.slices, "name", "dur", "self", "depth", "track")
  end

  it("gives slices in a trace.dat, and names the functions in its events", function()
    local trace = open(captures.kernel_calls())
    assert.same(
      { { "vfs_write", 900, 300, 0, "60" }, { "copy_pages", 600, 600, 1, "60" } },
      slices(trace)
    )
    assert.equal("func=vfs_write depth=0", trace.events:get "payload")
  end)

  it("gives slices in a Perfetto trace", function()
    assert.same(
      { { "vfs_read", 700, 400, 0, "10" }, { "copy", 300, 300, 1, "10" } },
      slices(open(captures.perfetto_calls()))
    )
  end)

  it("keeps idle CPUs apart, and times no function that lacks an end", function()
    local trace = open(tracedat.file {
      { 100, 0, 0, "funcgraph_entry", 0x1000, 0 },
      { 110, 1, 0, "funcgraph_entry", 0x1000, 0 },
      { 120, 1, 0, "funcgraph_entry", 0x2000, 1 },
      { 150, 0, 0, "funcgraph_exit", 0x1000, 0 },
      { 190, 1, 0, "funcgraph_exit", 0x1000, 0 },
      { 200, 0, 5, "funcgraph_exit", 0x2000, 0 },
      cpus = 2,
      word = 4,
      symbols = "00001000 T do_IRQ\n00002000 T handle\n",
      more = { "funcgraph_entry", "funcgraph_exit" },
    })
    assert.same(
      { { "do_IRQ", 50, 50, 0, "swapper/0" }, { "do_IRQ", 80, 80, 0, "swapper/1" } },
      slices(trace)
    )
    assert.same(
      { { 120, "unfinished", "handle" }, { 200, "untimed", "handle" } },
      data.rows(trace.marks, "ts", "kind", "name")
    )
  end)
end)
