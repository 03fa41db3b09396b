-- Rarer spellings and meanings. Each input follows its producer's source, and each value is worked out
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
    ["traceconv-spellings.txt"] = { "select name, slices.dur, blocked_function from slices, states where io_wait",
      { { "panel_kick", 60 * US, "wait_on_page" } } },
    ["marker-args-and-category.txt"] = { "select dur, value from slices, counters", { { 700 * US, 7 } } },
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

  it("end what is open inside a slice that an end names, with a warning", function()
    local trace = marked("B|10|outer", "B|10|inner", "E|10|iner", "E|10|outer")
    assert.same(
      { { "outer", 30 * US }, { "inner", 20 * US } },
      data.rows(trace.slices, "name", "dur")
    )
    assert.equal(1, data.problems(trace).closed_by_outer)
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
    local result = host.run("diff", DEMO, DEMO, "--where", "name == 'typo'", "--fail-over", "10%")
    assert.equal(3, result.status)
    assert.matches("nothing was compared", result.err)
  end)
end)
