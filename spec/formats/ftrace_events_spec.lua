-- The constructed cases of markers, wrappers and states. Each expected value is worked out from the file
-- and the format's rules.
local cases = require "spec.support.ftrace_cases"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL, US = data.NULL, 1000
local path_of, open, ffrt = cases.path_of, cases.open, cases.ffrt
local names = cases.names

describe("ftrace case", function()
  it("25 reads every atrace letter", function()
    local trace = open(25)
    assert.same({
      { "frame|a b", 100, 70, 0, 500, "500" },
      { "measure", 30, 30, 1, 500, "500" },
      { "draw", 30, 30, 0, 500, "501" },
      { "fetch", 100, 100, 0, 500, "fetch" },
      { "get", 80, 80, 0, 500, "net" },
    }, data.rows(trace.slices, "name", "dur / 1000", "self / 1000", "depth", "process", "track"))
    assert.same({ { "queued", -2, 500 } }, data.rows(trace.counters, "name", "value", "process"))
    assert.same({
      { "untimed", NULL, "500" },
      { "instant", "tap", "500" },
      { "instant", "key", "input" },
      { "unfinished", "open", "500" },
    }, data.rows(trace.marks, "kind", "name", "track"))
    assert.equal(1, trace.markers:value "count(phase == 'note')")
    assert.same({}, data.problems(trace))
    assert.same({ unfinished = 1, untimed = 1 }, data.problems(trace, "info"))
  end)

  it("26 reads old and new hitrace variants together", function()
    local trace = open(26)
    assert.same({
      { "load page", 10, NULL, NULL, NULL, NULL, NULL },
      { "fetch url", 30, 3, NULL, NULL, NULL, NULL },
      { "load page", 20, NULL, "M", "62", NULL, "k=v,n=2" },
      { "fetch url", 40, 4, "I", "62", "net", "k=v" },
    }, data.rows(trace.slices, "name", "dur / 1000", "id", "level", "tags", "category", "args"))
    assert.same(
      { { "free mem", 64 }, { "free mem", 32 }, { "a|b", 5 } },
      data.rows(trace.counters, "name", "value")
    )
    assert.equal("integer", math.type(trace.counters:get "value"))
  end)

  for number, line in pairs { [27] = 8, [28] = 7, [29] = 3, [30] = 3, [33] = 3 } do
    it(("%02d is unwrapped, and keeps its line numbers"):format(number), function()
      local trace = open(number)
      cases.expect_two_threads(trace)
      assert.equal(0, #trace.problems)
      assert.equal(line, trace.events:value "first(line(raw))")
      assert.matches("| 350 +us |", ffrt(number).file "summary.txt")
    end)
  end

  it("31 reads perf script", function()
    local trace = open(31)
    cases.expect_two_threads(trace)
    assert.same({ [500] = "app", [501] = "io pool 2" }, names(trace))
  end)

  it("32 follows each thread's states", function()
    local trace = open(32)
    local function states(tid)
      return data.rows(trace.states:where("tid == " .. tid), "state", "dur / 1000", "waker")
    end
    assert.same({
      { "Running", 100, NULL },
      { "R+", 50, NULL },
      { "Running", 50, NULL },
      { "D", 300, NULL },
      { "R", 30, 0 },
      { "Running", 170, NULL },
      { "S", NULL, NULL },
    }, states(500))
    assert.same({
      { "Running", 50, NULL },
      { "S", 500, NULL },
      { "R", 50, 500 },
      { "Running", 100, NULL },
      { "X", NULL, NULL },
    }, states(501))
    assert.same(
      { { "D", 1, "wait_on_page" } },
      data.rows(trace.states:where "io_wait", "state", "io_wait", "blocked_function")
    )
    assert.same(
      {
        { "cpu_frequency", 600000, 600, 0 },
        { "cpu_idle", 1, 280, 0 },
        { "cpu_idle", -1, NULL, 0 },
        { "cpu_frequency", 1200000, NULL, 0 },
      },
      data.rows(
        trace.counters:over("name", "held = (next(ts) - ts) / 1000"),
        "name",
        "value",
        "held",
        "cpu"
      )
    )
  end)

  it("34 shows a renamed thread once", function()
    local trace = open(34)
    assert.same(
      { { 501, "ffrtwk/CPU-2-0", true } },
      data.rows(trace.threads, "tid", "name", "worker")
    )
    assert.same(
      { { 2, 150 * US } },
      data.rows(trace.sched:where("tid == 501"):group({}, { "count()", "sum(dur)" }))
    )
  end)

  it("35 follows a queue's task", function()
    assert.same(
      {
        {
          8,
          "sq_q_3_77|0|5|_8",
          "sq_q_3_77|0|5|",
          3,
          10 * US,
          10 * US,
          60 * US,
          30 * US,
          "blocked",
          "cnt",
        },
      },
      data.rows(
        open(35).tasks,
        "gid",
        "label",
        "name",
        "queue",
        "ready - submit",
        "start - ready",
        "run_dur",
        "function_dur",
        "state",
        "reason"
      )
    )
    assert.matches("tasks_not_execute:{}", ffrt(35).file "summary.txt", 1, true)
  end)

  it("36 says that there are no events", function()
    local summary = host.run("summary", path_of(36))
    assert.equal(0, summary.status)
    assert.matches("events +0\n", summary.out)
    assert.matches("holds 0 events", summary.err)
    local report = host.run("ffrt", "-f", path_of(36), "-o", "out")
    assert.equal(1, report.status)
    assert.matches("has no FFRT tasks or workers; capture with", report.err)
  end)
end)

describe("a filtered scan", function()
  it("has all the events that states, threads and slices need", function()
    local scan = require "lutra.formats.ftrace.scan"
    local second_pass = spy.on(scan, "read_again")
    finally(function()
      second_pass:revert()
    end)
    for _, name in ipairs { "sched", "states", "threads", "slices" } do
      local trace = lutra.open(host.sample "demo.ftrace")
      trace:will_read(name)
      assert.is_true(#trace[name] > 0)
    end
    assert.spy(second_pass).was.not_called()
  end)
end)
