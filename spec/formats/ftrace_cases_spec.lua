-- The constructed cases. Each expected value is worked out from the file and the format's rules.
local cases = require "spec.support.ftrace_cases"
local data = require "spec.support.data"
local host = require "spec.support.host"

local NULL, US, START = data.NULL, 1000, 100 * 1000000000

local path_of, open, ffrt = cases.path_of, cases.open, cases.ffrt
local running, names, slices = cases.running, cases.names, cases.slices

local EXPECTED = host.sample "ftrace/01_expected/"

-- One task's life, on two workers.
local function expect_life(number, label)
  local trace = open(number)
  local tasks = trace.tasks:where "pid == 500"
  assert.same(
    {
      {
        7,
        label,
        START + 10 * US,
        START + 20 * US,
        START + 50 * US,
        START + 400 * US,
        2,
        1,
        150 * US,
        200 * US,
        "501 502",
      },
    },
    data.rows(
      tasks,
      "gid",
      "label",
      "submit",
      "ready",
      "start",
      "done",
      "runs",
      "blocks",
      "run_dur",
      "blocked_dur",
      "workers"
    )
  )
  local times = running(trace)
  assert.same({ 500, 120, 80 }, { times[500], times[501], times[502] })
  assert.equal("slp", trace.task_steps:value "first(reason)")
  assert.same({}, data.problems(trace))

  local result = ffrt(number)
  assert.equal(
    host.read(EXPECTED .. "task_info.csv"):gsub("decode", label),
    result.file "task_info.csv"
  )
  local overview = "^.*\n4%) Thread Distribution"
  assert.equal(
    host.read(EXPECTED .. "summary.txt"):match(overview),
    result.file("summary.txt"):match(overview)
  )
  return trace, result
end

local function counter_lines(refined)
  local lines = {}
  for line in refined:gmatch "%d+%.%d+: [%w_]+: C|[^\n]*" do
    lines[#lines + 1] = line
  end
  return lines
end

describe("ftrace case", function()
  it("01 gives the bytes of the script that lutra replaces, and spares other files", function()
    assert.equal(20, #expect_life(1, "decode").events)
    local input = host.file(host.read(path_of(1)))
    host.write(input .. "_result/notes.txt", "mine")
    assert.equal(0, host.run("ffrt", "-f", input).status)
    assert.equal(#host.list(EXPECTED) + 1, #host.list(input .. "_result"))
    for _, name in ipairs(host.list(EXPECTED)) do
      assert.equal(host.read(EXPECTED .. name), host.read(input .. "_result/" .. name))
    end
    assert.equal("mine", host.read(input .. "_result/notes.txt"))
  end)

  it("01 tells of the worker files that another run has left", function()
    local folder = host.folder()
    assert.not_matches("Not from", host.run("ffrt", path_of(2), "-o", folder).out)
    assert.matches(
      "\nNot from this run: 2 worker files, such as OS_FFRT_2_0%-501.txt\n$",
      host.run("ffrt", path_of(1), "-o", folder).out
    )
  end)

  it("02 finds workers by their name since 4.1", function()
    local _, result = expect_life(2, "decode")
    assert.matches("Process 500: 1 task, 1 done; 2 workers", result.out, 1, true)
    assert.equal(host.read(EXPECTED .. "ffrtwk_CPU-2-0-501.txt"), result.file "OS_FFRT_2_0-501.txt")
  end)

  for number, events in pairs { [3] = 19, [4] = 20 } do
    it(("%02d reads a newer syntax, and refines it alike"):format(number), function()
      local trace, result = expect_life(number, "decode")
      assert.equal(events, #trace.events)
      local refined = result.file "trace_refine.ftrace"
      assert.same(
        counter_lines(host.read(EXPECTED .. "trace_refine.ftrace")),
        counter_lines(refined)
      )
      assert.is_nil(refined:find "100.000011")
    end)
  end

  it("05 trusts the payload for who runs", function()
    local trace = open(5)
    assert.same({ [501] = 100, [600] = 250 }, running(trace))
    assert.same(
      { { 501, 500, "ffrtwk/CPU-2-0" }, { 600, 600, "media" } },
      data.rows(trace.threads, "tid", "pid", "name")
    )
    assert.same({ { 7, 30 * US } }, data.rows(trace.tasks, "gid", "run_dur"))
    assert.matches("ffrtwk/CPU-2-0-501, 100 us", ffrt(5).out, 1, true)
  end)

  it("06 has no processes", function()
    local trace = open(6)
    cases.expect_two_threads(trace)
    assert.same({ [500] = NULL, [501] = NULL }, data.map(trace.threads, "tid", "pid"))
    local result = ffrt(6)
    assert.matches("Process unknown", result.out)
    assert.matches("record%-tgid", result.err)
    assert.matches("| 350 +us |", result.file "summary.txt")
  end)

  it("07 keeps a known name over <...>", function()
    local trace = open(7)
    cases.expect_two_threads(trace)
    assert.same(
      { { 500, 500, "app" }, { 501, NULL, "ffrtwk/CPU-2-0" } },
      data.rows(trace.threads, "tid", "pid", "name")
    )
    assert.equal("ffrtwk/CPU-2-0", trace.events:get("comm", 3))
    assert.matches("app-500, 100 us", ffrt(7, "-p", 500).out, 1, true)
  end)

  it("08 reads any name", function()
    local trace = open(8)
    local expected = { "Jit thread pool", "pool (io)", "[GT]Cold-7 [1]", "a=b", "kworker/0:1-ev" }
    assert.same({ [500] = 10, [501] = 20, [502] = 30, [503] = 40, [504] = 50 }, running(trace))
    assert.same(expected, trace.threads:values "name")
    assert.same(expected, trace.events:tail(5):values "comm")
  end)

  it("09 keeps nanoseconds", function()
    assert.same({ [500] = 100250, [501] = 250500 }, running(open(9), 1))
    assert.matches("app%-500 +100%.25 us", ffrt(9).file "summary.txt")
  end)

  it("10 counts in ticks, and says so", function()
    local trace = open(10)
    cases.expect_two_threads(trace, 1)
    assert.equal("ticks", trace.sched:unit "dur")
    assert.same({ unknown_clock = 1 }, data.problems(trace))
    assert.matches("app%-500 +100 ticks", ffrt(10).file "summary.txt")
    assert.matches(
      "ticks",
      data.failure(function()
        trace.sched:where "dur > 1ms"
      end)
    )
  end)

  it("11 reads trace-cmd's compact form", function()
    local trace = open(11)
    cases.expect_two_threads(trace)
    assert.same({ [500] = "kworker/0:1", [501] = "Jit pool" }, names(trace))
    assert.equal(-1, trace.switches:get("next_prio", 2))
    assert.same({ 500, "R", 10 * US }, data.rows(trace.states, "tid", "state", "dur")[1])
    assert.same({ { "compile", 30 } }, slices(trace))
    assert.equal(6, #trace.events)
  end)

  it("12 names numeric states", function()
    local trace = open(12)
    cases.expect_two_threads(trace)
    assert.same({ [500] = "app", [501] = "io" }, names(trace))
    assert.same({ "D", "S" }, trace.sched:values "end_state")
  end)

  it("13 drops the slice across a loss", function()
    local trace = open(13)
    assert.equal(4, #trace.events)
    assert.same({ { 0, 42, 100009000000 } }, data.rows(trace.losses, "cpu", "count", "ts"))
    assert.same({ { 1, 501, 100 * US } }, data.rows(trace.sched, "cpu", "tid", "dur"))
    assert.same({ lost_events = 42, late_cpu = 1 }, data.problems(trace))
  end)

  it("14 has a thread that is never switched", function()
    local trace = open(14)
    assert.same({ [501] = 100 }, running(trace))
    assert.same({ 501, 502 }, trace.threads:values "tid")
    assert.is_nil(ffrt(14).file("ffrtwk_CPU-2-1-502.txt"):find "running")
  end)

  it("15 averages over whole slices", function()
    local worker = ffrt(15).file "ffrtwk_CPU-2-0-501.txt"
    assert.matches("running +|  100 +us|  2 +|  100 us", worker)
    assert.matches("S +| +2 / 2", worker)
  end)

  it("16 compares pids as numbers", function()
    local trace, result = expect_life(16, "decode")
    assert.equal(100, running(trace)[1500])
    assert.matches("Other processes with tasks, for -p: 1500 (1)", result.out, 1, true)
    assert.matches("H:P[foreign]", result.file "trace_refine.ftrace", 1, true)
    assert.matches(
      "tasks_not_ready:{'foreign': [9]}",
      ffrt(16, "-p", 1500).file "summary.txt",
      1,
      true
    )
  end)

  it("17 keeps tasks that lack steps", function()
    local result = ffrt(17)
    assert.same({
      { "a", "1", "0.000010", "", "", "", "None", "None", "None", "0", "0", "0", "[]" },
      { "b", "2", "0.000020", "0.000022", "", "", "2", "None", "None", "0", "0", "0", "[]" },
      {
        "c",
        "3",
        "0.000030",
        "0.000032",
        "0.000080",
        "",
        "2",
        "48",
        "None",
        "0",
        "0",
        "0",
        "[501]",
      },
      {
        "early",
        "99",
        "",
        "",
        "0.000040",
        "0.000070",
        "lost",
        "lost",
        "30",
        "0",
        "0",
        "30",
        "[501]",
      },
    }, result.tasks)
    local suspects =
      "tasks_not_ready:{'a': [1]}\ntasks_not_execute:{'b': [2]}\ntasks_not_finish:{'c': [3]}\n"
    assert.matches(suspects, result.file "summary.txt", 1, true)
    assert.is_nil(result.file("trace_refine.ftrace"):find "_task|%-")
  end)

  it("18 keeps a label's bytes", function()
    expect_life(18, "解码器")
  end)

  it("19 splits two events on a line", function()
    local trace = open(19)
    assert.equal(6, #trace.events)
    assert.same({ { "load", 30 }, { "draw frame-12 (cached)", 20 } }, slices(trace))
    assert.same({ [501] = 100 }, running(trace))
    assert.same({ 3, 4, 4, 5, 6, 7 }, trace.events:select("n = line(raw)"):values "n")
    assert.equal(
      host.read(path_of(19)):gsub("H:load", "H:load\n"),
      ffrt(19).file "trace_refine.ftrace"
    )
  end)

  it("20 takes P[ only at the start of a name", function()
    local trace = expect_life(20, "fan[2]")
    assert.equal(1, #trace.tasks)
    assert.same({ US }, trace.slices:where("name == 'readEXIF_APP[1]|64'"):values "dur")
  end)

  it("21 tells apart two tasks with one id", function()
    local gaps = data.rows(open(21).tasks, "gid", "ready - submit", "start - ready", "run_dur")
    assert.same({ { 4368, 2 * US, 8 * US, 30 * US }, { 4368, 2 * US, 8 * US, 50 * US } }, gaps)
    assert.equal(2, #ffrt(21).tasks)
  end)

  it("22 counts a cut last line", function()
    local trace = open(22)
    cases.expect_two_threads(trace)
    assert.same({ { "unreadable", 1, 6 } }, data.rows(trace.problems, "kind", "count", "line"))
    assert.same({ used = 3, ignored = 2, rejected = 1 }, trace:lines())
    assert.matches(":6: unreadable lines: 1", ffrt(22).err)
  end)

  it("23 drops the E on the submit's own thread", function()
    assert.same({ 6 * US }, open(23).slices:where("name == 'work' and tid == 501"):values "dur")
    local refined = ffrt(23).file "trace_refine.ftrace"
    assert.matches("100.000011: tracing_mark_write: E", refined, 1, true)
    assert.is_nil(refined:find("100.000012", 1, true))
  end)

  it("24 lists workers in ascending order", function()
    local trace = open(24)
    assert.same(
      { { 3, 30 * US, 2, 40 * US } },
      data.rows(trace.tasks, "runs", "run_dur", "blocks", "blocked_dur")
    )
    local times = running(trace)
    assert.same({ 20, 20, 20 }, { times[503], times[504], times[505] })
    assert.equal("[503, 504, 505]", ffrt(24).tasks[1][13])
  end)
end)
