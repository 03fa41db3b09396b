-- Perfetto's samples. The corpus's values are the trace processor's; the others follow from how each file is built.
local captures = require "spec.support.captures"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local stacks = require "spec.support.stacks"
local wire = require "spec.support.wire"

local NULL, message, packet = data.NULL, wire.message, wire.packet

local function open(bytes, problems)
  local trace = lutra.open(host.file(bytes))
  assert.is_true(#trace.samples + #trace.waits > 0)
  assert.same(problems or { lost_samples = 5 }, data.problems(trace))
  return trace
end

describe("Perfetto's samples", function()
  it("have demangled stacks, and weigh their period however long the CPU was idle", function()
    local trace = open(captures.perfetto_samples())
    assert.same({
      { 1000000, 11, 10, "cpu-clock", 1000000, NULL },
      { 2000000, 11, 10, "cpu-clock", 1000000, NULL },
      { 90000000, 11, 10, "cpu-clock", 1000000, "broken" },
    }, data.rows(trace.samples, "ts", "tid", "pid", "event", "weight", "flaw"))
    assert.same(
      { "main;gfx::blur(int)", "main;[libapp.so];sys_read", "ERROR INVALID_MAP;gfx::blur(int)" },
      stacks.texts(trace)
    )
    assert.same(
      { ["/system/libapp.so"] = "user", kernel = "kernel" },
      data.map(trace.stacks:where "module", "module", "kind")
    )
    assert.equal(1, data.problems(trace, "info").skipped_samples)
  end)

  it("give a trace that has nothing else its threads and its span", function()
    local trace = open(captures.perfetto_samples())
    assert.same({ { 11, 10 } }, data.rows(trace.threads, "tid", "pid"))
    assert.same({ { 1000000, 90000000 } }, data.rows(trace:span()))
  end)

  it("have a period only if it is known, and a weight only for a clock", function()
    for timebase, right in pairs {
      [message(1, 500)] = { "cpu-clock", 500, 500 },
      [message(1, 500, 4, 11)] = { "instructions", 500, NULL },
      [message(2, 100, 4, 10)] = { "cycles", NULL, NULL },
      [message(1, 1, 3, message(1, "kmem/kmalloc"))] = { "kmem:kmalloc", 1, NULL },
    } do
      local trace = open(captures.perfetto_samples(timebase))
      assert.same({ right }, data.rows(trace.samples:head(1), "event", "period", "weight"))
    end
  end)

  it("do not use the stacks of an earlier state or of another sequence", function()
    local sample = message(2, 10, 3, 11, 4, 1)
    local trace = open(
      captures.perfetto_samples()
        .. packet(7, 13, 1, 8, 91000000, 66, sample)
        .. packet(6, 13, 1, 8, 92000000, 66, sample),
      { lost_samples = 5, unknown_stack = 2 }
    )
    assert.same({ { NULL }, { NULL } }, data.rows(trace.samples:tail(2), "stack"))
  end)

  it("of sched_switch are waits, from the switch just before or after each", function()
    local switches = {
      { 400000, 0, 0 },
      { 500000, 0, 11 },
      { 1000900, 1, 0 },
      { 1500000, 0, 11 },
      { 1999000, 2, 0 },
      { 2500000, 0, 11 },
    }
    local trace = open(
      wire.system "5.10.0"
        .. wire.bundle(0, wire.switches(switches))
        .. captures.perfetto_samples(message(1, 1, 3, message(1, "sched:sched_switch")))
    )
    assert.equal(0, #trace.samples)
    assert.same(
      { { 1000900, 499100, "S" }, { 1999000, 501000, "D" } },
      data.rows(trace.waits:where "dur", "ts", "dur", "state")
    )
  end)

  local android = host.shared "stacks/corpus/android_samples.pftrace.zst";
  (android and it or pending)("of android_samples have the right values", function()
    local trace = open(host.read(android), {})
    local all = trace.samples:group(
      "event",
      { "count()", "min(ts)", "max(ts)", "count(flaw == 'broken')", "count_distinct(tid)" }
    )
    assert.same({ { "cpu-clock", 684, 3958539411500, 3967539104300, 136, 93 } }, data.rows(all))
    assert.equal(58, data.problems(trace, "info").skipped_samples)
    assert.same({ 17028, 344 }, { stacks.frames(trace), trace.stacks:value "max(depth) + 1" })
    assert.same(
      {
        { 10622, "stack-unwinding", 125 },
        { 416, "HwBinder:363_2", 83 },
        { 1045, "RenderThread", 41 },
      },
      data.rows(
        trace.samples:group("tid", "n = count()"):sort("-n"):head(3):join(trace.threads, "tid"),
        "tid",
        "name",
        "n"
      )
    )
    stacks.expect(
      trace,
      { transfer_max_buffers = 179, read_hpet = 153, clear_page_erms = 44, finish_task_switch = 27 },
      {
        entry_SYSCALL_64_after_hwframe = 469,
        do_syscall_64 = 467,
        ["__start_thread"] = 417,
        ["android::Thread::_threadLoop(void*)"] = 248,
      }
    )
    local own = trace.samples
      :where("tid == 416")
      :enclosing(trace.states:select("ts", "dur", "tid", "state"), "tid")
    assert.same(
      { 83, 1660000000 },
      { own:value "count(state == 'Running')", own:value "sum(weight)" }
    )
    stacks.expect(trace, { transfer_max_buffers = 71 }, {}, { thread = "416" })
  end)

  local systing = host.shared "perfetto/corpus/systing.pftrace.zst";
  (systing and it or pending)(
    "of systing have the right values, and no addresses in their names #warns",
    function()
      local trace = lutra.open(systing)
      assert.same(
        { 355, 3099, 149 },
        { #trace.samples, stacks.frames(trace), trace.samples:value "count(tid == 16)" }
      )
      assert.equal(0, trace.stacks:value "count(contains(name, '<0x'))")
    end
  )
end)
