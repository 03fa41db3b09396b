-- Constructed job folders, a generated one, and real ones where they are at hand. Values are ticks.
local bench = require "spec.bench.ascend"
local cjson = require "cjson"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL = data.NULL

-- At 1000 MHz a nanosecond is a tick.
local function open(name)
  return lutra.open(host.sample("ascend/" .. name), { mhz = 1000 })
end

local function all_problems(trace)
  return data.map(trace.problems, "kind", "count")
end

local function report(path)
  local out = host.folder() .. "/out"
  local result = host.run("ascend", path, "-o", out)
  assert.equal(0, result.status, result.err)
  result.text, result.hash = host.read(out), host.shell("sha256sum " .. out).out:match "%x+"
  return result
end

local TWO_STEPS = { { 1200, 0, 1000, 200 }, { 1700, 200, 1200, 300 } }

local function steps(trace)
  return data.rows(trace.steps, "total", "interval", "forward_backward", "tail")
end

local function two_steps(trace)
  assert.same(TWO_STEPS, steps(trace))
  assert.same(
    { { 1, 2, 300 }, { 2, 2, 250 } },
    data.rows(trace.collectives, "step", "stream", "dur")
  )
end

local function kernels(...)
  local expected = { ... }
  return function(trace, text)
    assert.same(expected, trace.runtime:values "kernel")
    assert.matches("  " .. expected[1] .. "  ", text, 1, true)
  end
end

-- What `lutra ascend` prints; the runs as stream, task and ticks; record counts; every problem; the
-- start of the hash of the replaced script's report, where that is right; and anything else.
-- stylua: ignore
local CASES = {
  all_kinds = { "1500\n", { { 1, 60000, 1500 }, { 1, 60001, 300 } }, { runtime = 2, aicore = 2, ts_track = 4, hwts = 10 },
    hash = "5a70ac16947d15afeedbc4118c4f3a72", more = function(trace)
      assert.same({ { 60000, 14000, 0, 0 }, { 60001, 2500, 1, 99 } },
        data.rows(trace.aicore, "task", "cycles", "overflow", "overflowed"))
      assert.same({ { 990 }, { 1010 }, { 2490 }, { 2510 } }, data.rows(trace.ts_track, "syscnt"))
      assert.same({ { 3, 2400, NULL, NULL, NULL }, { 4, NULL, NULL, 13900, NULL },
        { 3, 2850, 32, NULL, NULL }, { 4, NULL, NULL, NULL, 77 } },
        data.rows(trace.hwts:where "type >= 3", "type", "syscnt", "status", "cycles", "overflowed"))
    end },
  empty_files = { "", {}, { hwts = 0, aicore = 0 }, hash = "2a806d5709a1ae731973886ee7b64997" },
  slices_straddle = { "300\n", { { 1, 59998, 100 }, { 1, 59999, 200 }, { 1, 60000, 300 }, { 1, 60001, 400 }, { 1, 60002, 500 },
    { 1, 60003, 600 } }, { hwts = 12 }, hash = "1c539e9631fe80d4536013fb1121816b" },
  head_cut = { "450\n", { { 1, 60000, 450 }, { 1, 60001, 100 } }, { hwts = 4 }, { cut_head = 28, missing_slices = 3 } },
  slice_missing = { "500\n", { { 1, 60000, 500 }, { 1, 8, 30 }, { 1, 9, 40 } }, { hwts = 6 },
    { cut_tail = 32, cut_head = 6, lost_records = 2, missing_slices = 1 } },
  tail_cut_hwts = { "250\n", { { 1, 60000, 250 } }, { hwts = 2 }, { cut_tail = 40 } },
  tail_cut_aicore = { "250\n", { { 1, 60000, 250 } }, { aicore = 1 }, { cut_tail = 50 }, more = function(trace)
    assert.same({ { 5, 1000 } }, data.rows(trace.aicore, "task", "cycles"))
  end },
  padding = { "300\n", { { 1, 60000, 300 } }, { hwts = 2 }, { skipped_bytes = 3 * 64 } },
  lost_and_unknown = { "200\n", { { 1, 60000, 200 }, { 1, 6, 60 } }, { hwts = 6 },
    { lost_records = 2, unknown_records = 1, untimed = 1 } },
  no_end = { "", {}, { hwts = 1 }, { unfinished = 1 } },
  end_first = { "300\n", { { 1, 60000, 300 } }, { hwts = 3 }, { untimed = 1 } },
  zero_duration = { "0\n", { { 1, 60000, 0 } }, { hwts = 2 } },
  no_task_60000 = { "", { { 1, 60002, 80 } }, { hwts = 2 } },
  two_streams = { "1000\n", { { 1, 60000, 1000 }, { 2, 60000, 50 } }, { hwts = 4 } },
  two_devices = { "device 0: 400\ndevice 1: 700\n", { { 1, 60000, 400 }, { 1, 60000, 700 } },
    { hwts = 4 }, more = function(trace, text)
    assert.same({ 0, 1 }, trace.runs:values "device")
    assert.matches("=device 0=.*45 HWTS.*=device 1=.*45 HWTS", text)
  end },
  task_id_wrap = { "", nil, { hwts = 10 }, more = function(trace)
    assert.same({ { 1, 0, 10 }, { 1, 0, 40 }, { 1, 65535, 20 }, { 2, 3, 100 }, { 2, 4, 5 } },
      data.rows(trace.runs:sort("stream", "task"), "stream", "task", "ticks"))
  end },
  stray_file = { "250\n", { { 1, 60000, 250 } }, { hwts = 2 } },
  backup_copy = { "250\n", { { 1, 60000, 250 } }, { hwts = 2 } },
  aicore_high_bit = { "", {}, { aicore = 1 }, more = function(trace, text)
    assert.equal("3,41,9223372036854775813,18446744073709551615\n",
      trace.aicore:select("stream", "task", "cycles", "counter1"):render("csv"):match "\n(.*)")
    assert.matches("9223372036854775813 .*%(18446744073709551615,", text)
    assert.matches(",9223372036854775813,18446744073709551615,", host.run("ascend-ops", trace.path, "--format", "csv").out)
  end },
  kernel_names = { "", {}, { runtime = 2 }, more = kernels("conv", ("k"):rep(63)) },
  kernel_name_bytes = { "", {}, { runtime = 1 }, more = kernels "mul" },
  kernel_name_numeric = { "", {}, { runtime = 2 }, more = kernels("1e3", "2.50") },
  training_short_name = { "", {}, { training = 12 }, more = function(trace, text)
    two_steps(trace)
    assert.matches("%-\n +10010 +0 +1 +10 +705032704 +1\n", text)
  end },
  training_end_255 = { "", {}, { training = 12 }, more = two_steps },
  training_end_65535 = { "", {}, { training = 14 }, { incomplete_steps = 1 }, more = two_steps },
  ts_track_40 = { "", {}, { ts_track = 4 }, { incomplete_steps = 1 }, more = function(trace)
    assert.same({ { 0, 1000 }, { 2, 1384 }, { 10000, 2000 }, { 10001, 2768 } }, data.rows(trace.ts_track, "tag", "syscnt"))
  end },
  ts_track_mixed = { "", {}, { ts_track = 3 }, { incomplete_steps = 1 }, more = function(trace)
    assert.same({ { 32, 5, NULL, 100 }, { 40, 6, 2, 120 }, { 32, 5, NULL, 400 } },
      data.rows(trace.ts_track, "size", "task", "tag", "syscnt"))
  end },
  new_layout = { "3840\n", { { 1, 60000, 3840 } }, { aicore = 1 }, more = function(trace)
    trace = lutra.open(trace.path)
    assert.same({ 100000 }, trace.slices:values "dur")
    assert.same({ { 110000, 0, 100000, 10000 }, { 160000, 20000, 120000, 20000 } }, steps(trace))
    assert.same({ 20000, 10000 }, trace.collectives:values "dur")
    assert.same({ 96000 }, trace.aicore:values "cycles")
    assert.equal(0, #trace.problems)
  end },
  named_ops = { "", nil, { hwts = 13 }, { unfinished = 1 }, more = function(trace)
    assert.same({ { "Cast-op4", 40 }, { "MatMul-op1", 500 }, { "MatMul-op1", 700 },
      { "MatMul-op2", 700 }, { "ReLU-op3", 100 }, { NULL, 10 } },
      data.rows(trace.runs:map("op", "op", function(op) return op:match "[^/]*$" end):sort("op", "dur"), "op", "dur"))
    assert.same({ { "unfinished", 519, 30090 } }, data.rows(trace.marks, "kind", "track", "task"))
    assert.same({ { "MatMul", 1300, 9028 }, { "ReLU", 100, 694 }, { "Cast", 40, 278 } },
      data.rows(trace.op_types, "op_type", "time", "round(100 * share)"))
  end },
}

describe("ascend case", function()
  it("has all the samples", function()
    for _, name in ipairs(host.list(host.sample "ascend")) do
      assert.is_not_nil(CASES[name], name)
    end
  end)

  for name, case in pairs(CASES) do
    it(name, function()
      local trace = open(name)
      local before = host.list(trace.path)
      local result = report(trace.path)
      assert.equal(case[1], result.out)
      assert.equal(case[1] == "", result.err:find "task 60000 has no complete run" ~= nil)
      assert.same(case[2], case[2] and data.rows(trace.runs, "stream", "task", "ticks"))
      for kind, count in pairs(case[3]) do
        assert.equal(count, #trace[kind])
      end
      assert.same(case[4] or {}, all_problems(trace))
      assert.equal(case.hash, case.hash and result.hash:sub(1, 32))
      assert.same(before, host.list(trace.path))
      assert.equal(0, host.run("summary", trace.path).status)
      if case.more then
        case.more(trace, result.text)
      end
    end)
  end
end)

describe("an Ascend job", function()
  for _, case in ipairs {
    { "task_id_wrap", "hwts", "slices", highest_byte = 16 },
    { "training_end_255", "training", "steps", highest_byte = 20 },
  } do
    it(("loses at most one of its %s to an impossible time #warns"):format(case[3]), function()
      local folder = host.folder()
      assert(
        os.execute(
          ("cp -r %s/* %s"):format(
            host.quote(host.sample("ascend/" .. case[1])),
            host.quote(folder)
          )
        )
      )
      local whole = lutra.open(folder, { mhz = 100 })
      local count = #whole[case[3]]
      for _, place in
        ipairs(whole[case[2]]:select("file = file(raw)", "at = offset(raw)"):records())
      do
        local bytes, at = host.read(place.file), place.at + case.highest_byte
        os.remove(place.file)
        host.write(place.file, bytes:sub(1, at - 1) .. "\xff" .. bytes:sub(at + 1))
        assert.is_true(#lutra.open(folder, { mhz = 100 })[case[3]] >= count - 1)
        os.remove(place.file)
        host.write(place.file, bytes)
      end
    end)
  end

  local path = host.folder() .. "/job"
  local truth = bench.generate(path, 5000000, 2)

  it("gives the totals that the generator knows", function()
    local trace = lutra.open(path, { mhz = 1000 })
    assert.same({ truth.runs, truth.ticks }, { #trace.runs, trace.runs:value "sum(ticks)" })
    assert.same(truth.by_type, data.map(trace.op_types, "op_type", "total"))
    assert.same(truth.steps, trace.steps:values "total")
    assert.equal(0, #trace.problems)
  end)

  it("gives one report with any number of jobs, and from compressed slices", function()
    local result = host.shell(([[
      cp -r %s job && lutra ascend job -o a --jobs 1 && lutra ascend job -o b --jobs 7 && cmp a b &&
      gzip job/hwts*_0 && zstd -q job/hwts*_1 && zstd -q --rm job/aicore* && lutra ascend job/ -o c && cmp a c
    ]]):format(host.quote(path)))
    assert.same({ 0, (truth.timed .. "\n"):rep(3), "" }, { result.status, result.out, result.err })
  end)

  it("finds the training records again after a missing slice", function()
    local bytes = host.read(
      host.sample "ascend/training_short_name/training_trace.dev.profiler_default_tag.0.slice_0"
    )
    local trace = lutra.open(
      host.file(bytes:sub(14), "training_trace.46.x.0.slice_2"):match "^(.*)/",
      { mhz = 1000 }
    )
    assert.same(TWO_STEPS, steps(trace))
    assert.same({ cut_head = 7, missing_slices = 2 }, all_problems(trace))
  end)

  it("says how its clock was found", function()
    local old = lutra.open(host.sample "ascend/stray_file")
    assert.same(
      { 2500, "duration", { assumed_clock = 1 } },
      { old.runs:get "dur", old.runs:unit "dur", all_problems(old) }
    )
    local hwts = host.read(host.sample "ascend/new_layout/device_0/data/hwts.data.0.slice_0")
    local folder = host.file(hwts, "hwts.data.0.slice_0"):match "^(.*)/"
    host.write(folder .. "/info.json.0", "{")
    local new = lutra.open(folder)
    assert.same({ 3840, "ticks" }, { new.runs:get "dur", new.runs:unit "dur" })
    assert.same({ unknown_clock = 1, unreadable_info = 1 }, all_problems(new))
  end)

  it("is never written into", function()
    local result = host.shell(
      ("cp -r %s job; cd job; lutra ascend .; s=$?; ls -A; exit $s"):format(
        host.sample "ascend/no_end"
      )
    )
    assert.same(
      { 1, "hwts.log.data.45.dev.profiler_default_tag.0.slice_0\n" },
      { result.status, result.out }
    )
    assert.matches("inside the input folder", result.err)
  end)

  for setup, message in pairs {
    ["mkdir job"] = "looked for Ascend files named hwts",
    ["mkdir job; : >job/ffts_profile.data.0.slice_0"] = "has no Ascend files named hwts.*it has job/ffts_profile",
    ["mkdir -p job/a job/b; : >job/a/hwts.data.0.slice_0; cp job/a/* job/b"] = "more than one capture of device 0",
    ["echo x >job"] = "job is a file, but this needs a folder",
    ["true"] = "job: No such file",
  } do
    it("is refused after: " .. setup, function()
      local result =
        host.shell(setup .. "; lutra ascend job; s=$?; ls output* 2>/dev/null; exit $s")
      assert.same({ 1, "" }, { result.status, result.out })
      assert.matches(message, result.err)
    end)
  end

  it("is refused a question that it cannot answer", function()
    assert.matches(
      "no complete training step; capture whole steps",
      host.run("ascend-steps", host.sample "ascend/no_end").err
    )
    assert.matches(
      "no named operators; capture with",
      host.run("ascend-ops", host.sample "ascend/all_kinds", "--by", "op").err
    )
  end)
end)

describe("the Ascend corpus", function()
  local corpus = host.shared "ascend/corpus"
  if not corpus then
    pending "is absent, so its specs are skipped"
    return
  end

  it("widedeep_job gives MindInsight's published values", function()
    local job = corpus .. "/widedeep_job"
    local trace = lutra.open(job)
    assert.same(
      { 62847, 31385, 749098192, 8372, 322 },
      { #trace.hwts, #trace.runs, trace.runs:value "sum(ticks)", #trace.training, #trace.steps }
    )
    assert.same({ assumed_clock = 1, unfinished = 77 }, all_problems(trace))
    assert.same({
      { "UnsortedSegmentSum", 44607826, 3528, 2, 28 },
      { "GatherV2", 43155441, 3413, 2, 29 },
      { "Slice", 20376315, 1612, 16, 224 },
      { "Concat", 5808454, 459, 4, 57 },
      { "Split", 2714277, 215, 2, 29 },
      { "MatMul", 1936681, 153, 15, 210 },
    }, data.rows(trace.op_types:head(6), "op_type", "time", "round(100 * share)", "ops", "runs"))
    assert.same(
      { { 29, 199, 2817 } },
      data.rows(trace.op_types:group({}, { "count()", "sum(ops)", "sum(runs)" }))
    )
    assert.same({ 205683580, 210810, 117997580, 87475190 }, steps(trace)[2])
    assert.matches("UnsortedSegmentSum +44.608 ms +35.28%%", host.run("ascend-ops", job).out)
    assert.matches(
      "GatherV2%-op55 +GatherV2 +42.220 ms",
      host.run("ascend-ops", job, "--by", "op", "--top", 1).out
    )
    assert.matches(
      "total +205.381 ms.*backward +118.054 ms +57.48%%.*stream 540 +49.281 ms",
      host.run("ascend-steps", job).out
    )
    assert.matches(
      "UnsortedSegmentSum %(35.28%%%).*mean step +205.381 ms",
      host.run("summary", job).out
    )
    local text = report(job).text
    assert.matches(
      "^008ddaa5721e01fc2b07aec1b959a4cf",
      host.shell("sha256sum " .. host.file(text:sub(1, 5342741))).out
    )
    assert.matches("^=+last tsch training_trace data", text:sub(5342742))
  end)

  it("steps_job gives upstream's steps", function()
    local trace = lutra.open(corpus .. "/steps_job", { mhz = 1000 })
    local expected = data.parse_csv(host.read(corpus .. "/steps_job/expected_steps.csv"))
    local rows = steps { steps = trace.steps:concat(trace.step_means) }
    assert.equal(21, #rows)
    for index, row in ipairs(rows) do
      local cells = expected[index + 1]
      assert.same(
        { tonumber(cells[4]), tonumber(cells[7]), tonumber(cells[8]), tonumber(cells[9]) },
        row
      )
    end
    assert.same({ 17596, 26300, 298102, 200943 }, trace.collectives:head(4):values "dur")
  end)

  it("msprof's records are read from mid-record and across slices #warns", function()
    local cores, log = lutra.open(corpus .. "/msprof_aicore"), lutra.open(corpus .. "/msprof_hwts")
    assert.same(
      { 7, 4919728, 104 },
      { #cores.aicore, cores.aicore:value "sum(cycles)", all_problems(cores).cut_head }
    )
    assert.same(
      { 209, 5, 984, 22, 79, 406, 2 },
      data.rows(
        cores.aicore,
        "stream",
        "task",
        "cycles",
        "counter1",
        "counter3",
        "counter5",
        "counter8"
      )[4]
    )
    assert.same(
      { { 5, 2, 1090 }, { 5, 3, 446 }, { 5, 4, 404 }, { 5, 5, 449 }, { 2, 3, 1565 } },
      data.rows(log.runs, "stream", "task", "ticks")
    )
  end)

  it("binary names give upstream's map", function()
    local operators = lutra.open(corpus .. "/binary_names").operators
    assert.same(
      cjson.decode(host.read(corpus .. "/binary_names/expected_names.json")),
      data.map(operators, "stream .. '_' .. task", "op")
    )
    assert.same(
      { 35, 19 },
      { #operators:group "op_type", operators:value "count(op_type == 'TransData')" }
    )
  end)
end)
