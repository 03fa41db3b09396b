-- The samples in the text of perf script. The values are those of the cases' and the corpus's notes, which come from
-- perf and stackcollapse-perf.pl, or follow from each text.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local stacks = require "spec.support.stacks"

local NULL = data.NULL

local function open(text, problems)
  local trace = lutra.open(host.file(text))
  assert.is_true(#trace.samples + #trace.waits > 0)
  assert.same(problems or {}, data.problems(trace))
  return trace
end

local function sample(head, ...)
  local lines = { head }
  for index, frame in ipairs { ... } do
    lines[index + 1] = ("\t%16x %s"):format(0x1000 + index, frame)
  end
  return table.concat(lines, "\n") .. "\n\n"
end

local function by_thread(trace)
  return data.map(trace.samples:group("tid", "n = count()"), "tid", "n")
end

describe("the text of perf script", function()
  local SHAPES = host.read(host.sample "stacks/01_text_shapes.txt")
  local PATHS = {
    "main;leaf",
    "main;(anonymous namespace)::helper;ns::Box<int, char>::put(int (*)(char), char const*) const;schedule",
    "[unknown];java.lang.String.hashCode;[libz.so.1]",
    "leaf",
    "",
    "leaf",
    "main;core::ptr::drop_in_place<[u8; 2]>",
  }

  it("has samples of every shape", function()
    local trace = open(SHAPES)
    assert.same({
      { 100000100000, 10, NULL, "cpu-clock", 250000, 250000, NULL },
      { 100000200123, 11, 3, "cpu-clock", 250000, 250000, NULL },
      { 100000300000, 12, 1, "cpu-clock", NULL, NULL, NULL },
      { 100000400000, 10, NULL, "page-faults", 3, NULL, NULL },
      { 100000500000, 10, NULL, "cpu-clock", 250000, 250000, NULL },
      { 100000600000, 10, NULL, "cpu-clock", 250000, 250000, "no callers" },
      { NULL, 10, NULL, "cpu-clock", NULL, NULL, NULL },
    }, data.rows(trace.samples, "ts", "tid", "cpu", "event", "period", "weight", "flaw"))
    assert.same(PATHS, stacks.texts(trace))
    assert.same(
      { [10] = "plain", [11] = "two words 7", [12] = "[NET 0]" },
      data.map(trace.threads, "tid", "name")
    )
    assert.same({
      ["/opt/app"] = "user",
      ["/opt/app (deleted)"] = "user",
      ["/opt/my app/lib (old).so"] = "user",
      ["/lib/libz.so.1"] = "user",
      ["[JIT app cache]"] = "jit",
      ["[kernel.kallsyms]"] = "kernel",
    }, data.map(trace.stacks:where "module", "module", "kind"))
  end)

  it("is the same with spaces for its tabs, and after a long header", function()
    assert.same(PATHS, stacks.texts(open((SHAPES:gsub("\t", "        ")))))
    assert.same(PATHS, stacks.texts(open(("# sibling threads : 0-1\n"):rep(9000) .. SHAPES)))
  end)

  it("may have no times at all", function()
    local trace =
      open(sample("sh 9 cycles:", "f (/a)", "main (/a)") .. sample("my sh 8/7 cycles:", "g"))
    assert.same({ "main;f", "g" }, stacks.texts(trace))
    assert.same({ [9] = "sh", [7] = "my sh" }, data.map(trace.threads, "tid", "name"))
    stacks.expect(trace, { f = 1, g = 1 }, { main = 1 })
  end)

  it("may have no callers, and threads whose names look like addresses", function()
    local head = "%16s %5d   1.00000%d:       1000 cycles:      4010 %s+0x4 (/a)\n"
    local trace = open(
      head:format("server", 5, 1, "f")
        .. head:format("cc1", 6, 2, "g")
        .. head:format("dd", 7, 3, "h")
    )
    assert.same({ "f", "g", "h" }, stacks.texts(trace))
    assert.equal(3, trace.samples:value "count(flaw == 'no callers')")
  end)

  it("keeps events apart, and names them without their options", function()
    local text = {}
    for index, event in ipairs {
      "cycles:u",
      "cycles:k",
      "cpu-clock/call-graph=fp,freq=1999/u",
      "cpu_core/instructions/P",
      "cpu_atom/instructions:Pu/",
      "sched:sched_process_exec",
    } do
      text[index] = sample(("sh 9 [000] 1.00000%d: 7 %s: "):format(index, event), "f (/a)")
    end
    local trace = open(table.concat(text))
    assert.same({
      "cycles:u",
      "cycles:k",
      "cpu-clock",
      "cpu_core/instructions/",
      "cpu_atom/instructions/",
      "sched:sched_process_exec",
    }, trace.samples:values "event")
    stacks.expect(trace, { f = 1 }, { f = 1 })
  end)

  it("gives a sample its period, and not the idle time before it", function()
    local trace = open(
      sample("sh 9 1.0: 1000 cpu-clock:", "f (/a)") .. sample("sh 9 9.0: 1000 cpu-clock:", "g (/a)")
    )
    assert.same({ f = 1000, g = 1000 }, data.map(trace:run "functions", "name", "self"))
  end)

  it("keeps the unnamed code of each module apart", function()
    local trace = open(
      sample(
        "sh 9 1.0: 1 cycles:",
        "[unknown] (/lib/a.so)",
        "[unknown] (/lib/b.so)",
        "[unknown] ([unknown])"
      )
    )
    assert.same({ "[unknown];[b.so];[a.so]" }, stacks.texts(trace))
    assert.equal(0, trace.stacks:value "count(has_name)")
  end)

  it("may have no names, or no modules", function()
    local trace = open "sh 9 1.0: cycles:\n\t 10\n\t 20 (/lib/a.so)\n\t 30 main\n\n"
    assert.same({ "main;[a.so];[unknown]" }, stacks.texts(trace))
  end)

  it("passes over source lines, and puts an inlined function in the module around it", function()
    local trace = open(
      "sh 9 1.0: 1 cycles:\n\t 10 inner+0x1 (inlined)\n  a.h:3\n\t 10 middle+0x1 (inlined)\n  a.h:9\n"
        .. "\t 10 outer+0x1 (/a)\n  a.c:7\n\t 20 run [clone .cold]\n  libb.so[20]\n\t 30 _ZN1a1bEv (/b)\n\n"
    )
    assert.same({
      { "a::b()", "/b" },
      { "run [clone .cold]", NULL },
      { "outer", "/a" },
      { "middle", "/a" },
      { "inner", "/a" },
    }, data.rows(trace.stacks, "name", "module"))
  end)

  it("warns of a damaged frame, and leaves out a sample that the file ends in", function()
    local whole = sample("sh 9 1.0: 1 cycles:", "f (/a)", "main (/a)")
    local damaged = open(whole:gsub("1002", "zz") .. whole, { unreadable_frame = 1 })
    assert.same({ { "broken" }, { NULL } }, data.rows(damaged.samples, "flaw"))
    local cut = lutra.open(host.file(whole .. whole:sub(1, -10)))
    assert.same({ "main;f" }, stacks.texts(cut))
    assert.equal(1, data.problems(cut).cut_sample)
  end)

  it("has no samples if the file ends inside its first line", function()
    local text = host.read(host.sample "ftrace/31_perf_script.txt")
    local cut = lutra.open(host.file(text:sub(1, 100)))
    assert.equal(0, #cut.samples)
    assert.equal(1, data.problems(cut).unreadable)
  end)

  it("has a wait for each switch, by the thread of its payload, and no sample of it", function()
    local switch = "%s [000] 1.000%d: sched:sched_switch: prev_comm=t prev_pid=%d prev_prio=120 prev_state=%s ==> "
      .. "next_comm=t next_pid=%d next_prio=120"
    local trace = open(table.concat {
      sample(switch:format("swapper 0", 100, 0, "R", 500), "do_idle (/k)"),
      sample("t 5 [000] 1.000150: 1000 cpu-clock:", "work (/a)", "main (/a)"),
      sample(switch:format("t 5", 200, 500, "D", 0), "schedule (/k)", "read (/a)", "main (/a)"),
      sample(switch:format("swapper 0", 700, 0, "R", 500), "do_idle (/k)"),
      sample(switch:format("t 5", 800, 500, "S", 0), "schedule (/k)", "poll (/a)"),
    })
    assert.same({ "main;work" }, stacks.texts(trace))
    assert.same({ "main;read;schedule", "poll;schedule" }, stacks.texts(trace, trace.waits))
    assert.same(
      { { 500, 500000, "D" }, { 500, NULL, "S" } },
      data.rows(trace.waits, "tid", "dur", "state")
    )
  end)

  it("has a wait with no time for each sum of perf record --off-cpu", function()
    local trace = open(sample("sh 9 [000] 1.5: 7000 offcpu-time:", "read (/a)"))
    assert.same({ { NULL, 7000, 9 } }, data.rows(trace.waits, "ts", "dur", "tid"))
    assert.equal(0, #trace.samples)
  end)

  it("is not found in a log whose lines look like heads with no time", function()
    local result = host.run(
      "summary",
      host.file "ERROR 12 disk: full\nERROR 13 net:\n\tat Main.run(Main.java:3)\n"
    )
    assert.matches("is in no format", result.err)
  end)

  it("of the program phases has the values of its recording", function()
    local trace = open(host.read(host.sample "stacks/phases_script.txt.zst"))
    local all = trace.samples:group(
      {},
      { "count()", "min(ts)", "max(ts)", "sum(weight)", "count(flaw == 'cut')" }
    )
    assert.same({ { 582, 1312228136876, 1312493455390, 291000000, 39 } }, data.rows(all))
    assert.equal(7675, stacks.frames(trace))
    assert.same({ [13176] = 385, [13178] = 78, [13177] = 77, [13179] = 42 }, by_thread(trace))
    assert.same(
      { [13176] = "phases", [13178] = "worker-2", [13177] = "worker one", [13179] = "phases" },
      data.map(trace.threads, "tid", "name")
    )
    stacks.expect(trace, {
      checksum = 177,
      ["json::scan_token"] = 124,
      read_block = 80,
      child_work = 42,
      descend = 39,
      ["gfx::blur"] = 56,
    }, {
      main = 425,
      ["json::parse"] = 144,
      ["json::parse_value"] = 124,
      load = 121,
      ["gfx::draw"] = 118,
      worker = 116,
    })
  end)

  local iperf = host.shared "stacks/corpus/iperf_script.txt.zst";
  (iperf and it or pending)("of an old perf, with no periods, has the right values", function()
    local trace = open(host.read(iperf))
    local all =
      trace.samples:group("event", { "count()", "min(ts)", "max(ts)", "count_distinct(tid)" })
    -- There are 11 names of threads, since one thread runs a second program.
    assert.same({ { "cpu-clock", 201, 441995133575000, 441995638625000, 10 } }, data.rows(all))
    assert.equal(3207, stacks.frames(trace))
    local threads = by_thread(trace)
    assert.same(
      { 34, 28, 27, 26 },
      { threads[28737], threads[28736], threads[28741], threads[28744] }
    )
    stacks.expect(
      trace,
      { xen_hypercall_xen_version = 67, copy_user_enhanced_fast_string = 44 },
      { entry_SYSCALL_64_fastpath = 186, sys_write = 100 }
    )
  end)
end)
