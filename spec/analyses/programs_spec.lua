-- The analyses of accelerators, tasks, MPI programs and pairs of runs, called from Lua.
local ascend_steps = require "lutra.analyses.ascend.steps"
local data = require "spec.support.data"
local devices = require "lutra.analyses.devices"
local diff = require "lutra.analyses.diff"
local ffrt = require "lutra.analyses.ffrt"
local gaps = require "lutra.analyses.gaps"
local gpu = require "lutra.analyses.gpu"
local gpu_frames = require "lutra.formats.utrace.frames"
local host = require "spec.support.host"
local intel_measure = require "lutra.analyses.intel_measure"
local lutra = require "lutra"
local mpi = require "lutra.analyses.mpi"
local operators = require "lutra.analyses.ascend.operators"
local pocl_commands = require "lutra.analyses.pocl.commands"
local pocl_timeline = require "lutra.analyses.pocl.timeline"
local tasks = require "lutra.analyses.tasks"

local in_us = require("spec.support.asking").in_us

local function open(name, options)
  return lutra.open(host.sample(name), options)
end

-- In microseconds from its start, rank 0 copies in 20-50, computes in 60-260 and 610-700, and communicates in 200-400
-- on a second stream. Rank 1 computes until 360, and enters the collective 100 later.
local RANK_0, RANK_1 = host.sample "chrome/rank0.json", host.sample "chrome/rank1.json"

describe("analyses.devices", function()
  it("gives a device's use", function()
    local rows = devices.use(lutra.open(RANK_0))
    assert.same(
      { { 680, 460, 220, 290, 200, 60, 30 } },
      in_us(rows, "window", "busy", "idle", "compute", "communication", "overlap", "copy")
    )
    rows = devices.use(lutra.open(RANK_0), { by = "stream" })
    assert.same({ { 7, 320 }, { 20, 200 } }, in_us(rows, "stream", "busy"))
    rows = devices.use(lutra.open(RANK_0), { by = "step" })
    assert.same({ { 1, 370 }, { 2, 90 } }, in_us(rows, "step", "busy"))
  end)

  it("takes a window as an integer or as text", function()
    local trace = lutra.open(RANK_0)
    for _, from in ipairs { "+300us", trace:span():get "first" + 300000 } do
      assert.same({ { 190, 210 } }, in_us(devices.use(trace, { from = from }), "busy", "idle"))
    end
  end)

  it("compares ranks, given as traces or as paths", function()
    local rows = devices.across_ranks { lutra.open(RANK_0), RANK_1 }
    assert.same({ { 0, 100, false }, { 1, 0, true } }, in_us(rows, "rank", "wait", "straggler"))
    rows = devices.across_ranks({ RANK_1, RANK_0 }, { by = "step" })
    assert.same({ { 1, 0 }, { 1, 1 }, { 2, 0 }, { 2, 1 } }, data.rows(rows, "step", "rank"))
  end)

  it("refuses a wrong `by`, no ranks, and a trace with no device", function()
    assert.equal(
      "the option by must be device, step, stream or rank, not 'cpu'",
      data.failure(devices.use, lutra.open(RANK_0), { by = "cpu" })
    )
    assert.matches("at least one", data.failure(devices.across_ranks, {}))
    assert.matches("has no " .. devices.NEEDS.what, data.failure(devices.use, open "demo.ftrace"))
  end)
end)

describe("analyses.gaps", function()
  it("finds the gaps of a device, and of its streams", function()
    local trace = lutra.open(RANK_0)
    local of_device = { { 10, "kernel_wait" }, { 210, "host_wait" } }
    assert.same(of_device, in_us(gaps.between(trace), "dur", "cause"))
    assert.same(of_device, in_us(gaps.between(trace, "device"), "dur", "cause"))
    assert.same({ { 10 }, { 350 } }, in_us(gaps.between(trace, { "device", "stream" }), "dur"))
    assert.same({ { 210 } }, in_us(gaps.between(trace, { "device" }, "step == 2"), "dur"))
  end)

  it("adds them up by cause", function()
    local trace = lutra.open(RANK_0)
    assert.same(
      { { "host_wait", 210 }, { "kernel_wait", 10 } },
      in_us(gaps.by_cause(trace), "cause", "idle")
    )
    for _, from in ipairs { "+500us", trace:span():get "first" + 500000 } do
      assert.same({ { 110, 210 } }, in_us(gaps.by_cause(trace, { from = from }), "idle", "max"))
    end
  end)

  it("says what the host did in the longest", function()
    local trace = lutra.open(RANK_0)
    assert.same({ { 210 }, { 10 } }, in_us(gaps.longest(trace), "dur"))
    assert.same({ "DataLoader.next" }, gaps.longest(trace, { top = 1 }):values "host")
    assert.same({ { 10 } }, in_us(gaps.longest(trace, { top = 1, having = "dur < 1e5" }), "dur"))
  end)

  it("gives the delays of launches", function()
    local trace = lutra.open(RANK_0)
    assert.same(
      { { 4, 10 + 30 + 150 + 10, 150 } },
      in_us(gaps.launch_delays(trace), "count", "total", "max")
    )
    assert.same(
      { { 40 } },
      in_us(gaps.launch_delays(trace, { where = "kind == 'compute'" }), "total")
    )
  end)

  it("refuses a trace with no device", function()
    for _, name in ipairs { "between", "by_cause", "longest", "launch_delays" } do
      assert.matches("has no work of a device", data.failure(gaps[name], open "demo.ftrace"))
    end
  end)
end)

describe("analyses.diff", function()
  -- A run with a `load` of that many microseconds on one thread, and a `draw` of 50 on another.
  local function run(us)
    local event = '{"ph":"X","name":"%s","pid":1,"tid":%d,"ts":0,"dur":%d}'
    return host.file(("[%s,%s]"):format(event:format("load", 1, us), event:format("draw", 2, 50)))
  end

  it("compares two runs, given as traces or as paths", function()
    local rows, verdict, names = diff.runs(lutra.open(run(100)), run(130))
    assert.same(
      { { "load", 100, 130, 30 }, { "draw", 50, 50, 0 } },
      in_us(rows, "name", "before", "after", "change")
    )
    assert.is_nil(verdict)
    assert.equal("table", type(names))
  end)

  it("takes `by` as a string, a window, and a threshold as a number or as text", function()
    for _, to in ipairs { 110000, "+110us" } do
      local rows = diff.runs(run(100), run(130), { by = "track", to = to })
      assert.same({ { "1", 10 }, { "2", 0 } }, in_us(rows, "track", "change"))
    end
    assert.matches(
      "the largest growth is in load",
      (select(2, diff.runs(run(100), run(130), { fail_over = 20 })))
    )
    assert.is_nil((select(2, diff.runs(run(100), run(130), { fail_over = "40%" }))))
  end)

  it("compares the medians of sets", function()
    local before, after = {}, {}
    for index = 1, 5 do
      before[index], after[index] = run(100 + index), run(200 + index)
    end
    local rows = diff.sets(before, after)
    assert.same(
      { { 103, 203, true }, { 50, 50, false } },
      in_us(rows, "before", "after", "beyond_noise")
    )
    assert.same({ 0, 0 }, diff.sets(before, after, { metric = "count" }):values "change")
  end)

  it("refuses wrong options, and an empty set", function()
    local a, b = run(1), run(2)
    assert.matches("no column 'nmae'", data.failure(diff.runs, a, b, { by = "nmae" }))
    assert.matches(
      "per must be frame, step or second",
      data.failure(diff.runs, a, b, { per = "minute" })
    )
    assert.matches("has no ", data.failure(diff.runs, a, b, { table = "sched" }))
    assert.matches("at least one run", data.failure(diff.sets, { a }, {}))
  end)
end)

-- In microseconds from 100 s, its one task is submitted at 10, runs in 50-150 and 350-400, and is blocked between.
local FFRT = "ftrace/01_ffrt40.ftrace"

describe("analyses.tasks", function()
  it("gives each view of the chosen tasks", function()
    local chosen = tasks.chosen(open(FFRT))
    assert.same(
      { { "decode", 1, 40, 150 } },
      in_us(tasks.waits(chosen), "label", "tasks", "wait_max", "running")
    )
    assert.same({ { "decode", 390 } }, in_us(tasks.lives(chosen), "label", "life"))
    assert.same({ { 7, 390 } }, in_us(tasks.longest(chosen), "gid", "life"))
    assert.same({ { "slp", 1 } }, data.rows(tasks.reasons(chosen), "reason", "blocks"))
    assert.same({ { 2, 2, 150 } }, in_us(tasks.workers(chosen), "workers", "runs", "in_tasks"))
    assert.equal(0, #tasks.unfinished(chosen))
  end)

  it("takes `by`, and a window as an integer or as text", function()
    for _, to in ipairs { 100000100000, "+100us" } do
      local chosen = tasks.chosen(open(FFRT), { by = "qos", to = to })
      assert.same({ { 2, 50 } }, in_us(tasks.waits(chosen), "qos", "running"))
    end
  end)

  it("refuses a wrong `by`, and a trace with no tasks", function()
    assert.matches(
      "by must be label, qos or queue",
      data.failure(tasks.chosen, open(FFRT), { by = "name" })
    )
    assert.matches("has no FFRT tasks", data.failure(tasks.chosen, open "slow_frame.ftrace"))
  end)
end)

describe("analyses.ffrt", function()
  it("reports on the first worker's process, or on the one that is given", function()
    for _, report in ipairs { ffrt.report(open(FFRT)), ffrt.report(open(FFRT), 500) } do
      assert.same({ 500, { 7 } }, { report.pid, report.tasks:values "gid" })
    end
    assert.matches(
      "has no process 9; these have tasks: 500",
      data.failure(ffrt.report, open(FFRT), 9)
    )
    assert.matches(ffrt.RECORD, data.failure(ffrt.report, open "slow_frame.ftrace"), 1, true)
  end)

  it("gives an edit for each counter that FFRT's own script writes", function()
    local _, counters =
      host.read(host.sample "ftrace/01_expected/trace_refine.ftrace"):gsub("_task|", "")
    assert.equal(counters, #ffrt.edits(open(FFRT), 500):where "edit == 'count'")
    assert.equal(counters, #ffrt.edits(open(FFRT)):where "edit == 'count'")
  end)
end)

describe("analyses.ascend", function()
  local function job(name)
    return open("ascend/" .. name, { mhz = 1000 })
  end

  -- MatMul-op1 runs for 500 and 700 ticks, MatMul-op2 for 700, ReLU for 100, Cast for 40, and a nameless task for 10.
  it("adds up operators #warns", function()
    local rows, has_ratios = operators.times(job "named_ops")
    assert.same(
      { { "MatMul", 1300 }, { "ReLU", 100 }, { "Cast", 40 } },
      data.rows(rows, "op_type", "time")
    )
    assert.is_false(has_ratios)
    assert.same(
      { 700, 600, 100, 40 },
      operators.times(job "named_ops", { by = "op" }):values "time"
    )
    assert.equal(2050, operators.times(job "named_ops", { by = "task" }):value "sum(total)")
    assert.matches(
      "by must be type, op or task",
      data.failure(operators.times, job "named_ops", { by = "name" })
    )
  end)

  it("gives the steps, and their mean without the first", function()
    local trace = open "ascend/new_layout"
    assert.same(
      { { 110, 20 }, { 160, 10 } },
      in_us(ascend_steps.each(trace), "total", "collectives")
    )
    assert.same({ { 160, 10 } }, in_us(ascend_steps.means(trace), "total", "collectives"))
    assert.same(
      { { "total", 160 }, { "interval", 20 }, { "forward_backward", 120 }, { "tail", 20 } },
      in_us(ascend_steps.mean_parts(trace):head(4), "part", "mean")
    )
  end)
end)

-- Frame 0 has a clear of 2500 ns, a draw of 8000 and a dispatch of 6250. Frame 1, the last and so partial,
-- has a draw of 6125.
local GPU = "utrace/basic.csv"

describe("analyses of a GPU's frames", function()
  it("choose frames, and add up their work", function()
    local trace = open(GPU)
    local all = trace.frames
    assert.same({ 0 }, gpu_frames.chosen(trace, {}):values "frame")
    assert.same({ 0 }, gpu_frames.chosen(trace, { first_frame = 0, last_frame = 0 }):values "frame")
    assert.same({ 0 }, gpu_frames.chosen(trace, { to = "+30us" }):values "frame")
    assert.same({ 14125, 6250, 2500 }, gpu_frames.hot(trace, all, "kind", "name"):values "total")
    assert.same({ 8000, 6125 }, gpu.with_worst_work(trace, all):values "worst_own")
    local busy = gpu.statistics(all):where "measure == 'busy'"
    assert.same({ { 2, 16750, 22875 } }, data.rows(busy, "frames", "max", "total"))
  end)

  it("give the rows that Mesa's intel_measure.py does", function()
    local expected = data.parse_csv(host.read(host.sample "utrace/basic.expected-verbose.csv"))
    local rows = intel_measure.with_details(intel_measure.rows(open(GPU)))
    assert.equal(#expected - 1, #rows)
    for row, idx, event, gap, details in rows:rows("idx", "event", "gap", "details") do
      local line = expected[row + 1]
      assert.same(
        { tonumber(line[6]), line[7], 1000 * line[12], line[14] },
        { idx, event, gap, details }
      )
    end
  end)
end)

describe("analyses.pocl", function()
  it("gives the times of commands", function()
    local trace = open "pocl/pocl_text.log"
    assert.same(
      { { "write_buffer", 1000, 2000, 7000 }, { "marker", 9600, 200, 400 } },
      data.rows(pocl_commands.times(trace), "name", "first_queued", "first_submitted", "total")
    )
    assert.same(
      { { 2, 7400 } },
      data.rows(pocl_commands.times(trace, { by = "device" }), "count", "total")
    )
    assert.matches("no column 'nmae'", data.failure(pocl_commands.times, trace, { by = "nmae" }))
  end)

  it("gives a row of the timeline for each event", function()
    local rows = pocl_timeline.rows(open "pocl/basic.txt")
    assert.same({ 0, 1000, 2000, 4000, 11000 }, rows:values "time")
    assert.equal(0, #rows:where "is_incomplete")
  end)
end)

describe("analyses.mpi", function()
  it("gives the load, the messages and the collectives", function()
    local trace = open "simgrid/summary/list.txt"
    assert.same({ { 33 }, { 83 }, { 183 } }, data.rows(mpi.ranks(trace), "round(100 * load)"))
    assert.same(
      { { 0, 1, 1, 8 * 1000 }, { 0, 2, 1, 4 * 2500 }, { 2, 0, 1, 10 } },
      data.rows(mpi.matrix(trace), "src", "dst", "messages", "bytes")
    )
    assert.same({ 16, 8192, 16384 }, mpi.sizes(trace):values "up_to")
    assert.same(
      { { "allreduce", 3, 3 * 4 * 8 } },
      data.rows(mpi.collectives(trace), "action", "calls", "bytes")
    )
  end)
end)

describe("an analysis of one format, on a trace of another", function()
  for name, analysis in pairs {
    ["operators.times"] = operators.times,
    ["steps.each"] = ascend_steps.each,
    ["steps.means"] = ascend_steps.means,
    ["steps.mean_parts"] = ascend_steps.mean_parts,
    ["intel_measure.rows"] = intel_measure.rows,
    ["commands.times"] = pocl_commands.times,
    ["timeline.rows"] = pocl_timeline.rows,
    ["mpi.ranks"] = mpi.ranks,
    ["mpi.matrix"] = mpi.matrix,
    ["mpi.sizes"] = mpi.sizes,
    ["mpi.collectives"] = mpi.collectives,
    ["ffrt.report"] = ffrt.report,
    ["ffrt.edits"] = ffrt.edits,
  } do
    it(name .. " names the trace, and no line of lutra's", function()
      assert.matches("^[^:]*page%.json has no ", data.failure(analysis, open "chrome/page.json"))
    end)
  end
end)
