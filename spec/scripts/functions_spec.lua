local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local function folded(text)
  return host.file(text, "stacks.folded")
end

-- The text of perf script, of samples that each have a thread, a time in ms, a stack from its leaf, and perhaps an event.
local function script(rows)
  local lines = {}
  for _, row in ipairs(rows) do
    local head = "app %d/%d [000] 1.%03d000: 1000000 %s:"
    table.insert(lines, head:format(row.pid or 7, row[1], row[2], row.event or "cpu-clock"))
    for name in row[3]:gmatch "%S+" do
      table.insert(lines, ("\t          401000 %s+0x10 (/bin/app)"):format(name))
    end
    table.insert(lines, "")
  end
  return host.file(table.concat(lines, "\n") .. "\n")
end

local function counts(rows)
  return data.rows(rows:sort("-self_samples", "name"), "name", "self_samples", "total_samples")
end

local function notes(rows)
  return table.concat(rows:notes(), "\n")
end

describe("functions", function()
  local recursive = lutra.open(folded "main;walk;walk;leaf 5\nmain;walk 2\nmain;leaf 3\nother 1\n")

  it("counts a recursive function once in each sample", function()
    assert.same(
      { { "leaf", 8, 8 }, { "walk", 2, 7 }, { "other", 1, 1 }, { "main", 0, 10 } },
      counts(recursive:run "functions")
    )
  end)

  it("is what top suggests for a trace that has only samples", function()
    local result = host.run("top", folded "main;work 3\n")
    assert.equal(1, result.status)
    assert.matches("has no slices; .*run: lutra functions ", result.err)
  end)

  it("lists callers and callees", function()
    local function calls(options)
      return counts(recursive:run("functions", options))
    end
    assert.same({ { "walk", 5, 5 }, { "main", 3, 3 } }, calls { callers = "leaf" })
    assert.same({ { "main", 2, 7 }, { "walk", 0, 5 } }, calls { callers = "wal" })
    assert.same({ { "leaf", 3, 3 }, { "walk", 2, 7 } }, calls { callees = "main" })
    assert.same({ { "[no caller recorded]", 1, 1 } }, calls { callers = "other" })
  end)

  it("refuses what it cannot answer, and says why", function()
    for message, words in pairs {
      ["functions have 'a' in their names"] = { "--callers", "a" },
      ["function 'nothing'"] = { "--callees", "nothing" },
      ["give only one of"] = { "--callers", "leaf", "--by", "thread" },
      ["has no times"] = { "--slice", "draw" },
      ["stacks of waiting threads"] = { "--off-cpu" },
    } do
      local result = host.run("functions", recursive.path, table.unpack(words))
      assert.not_equal(0, result.status)
      assert.matches(message, result.err, 1, true)
    end
    assert.matches("perf record -g", host.run("functions", host.sample "demo.ftrace").err, 1, true)
  end)

  local path = script {
    { 7, 1, "leaf main" },
    { 8, 2, "leaf leaf work" },
    { 7, 3, "main" },
    { 9, 4, "leaf main", pid = 9 },
    { 7, 5, "touch main", event = "page-faults" },
  }
  local sampled = lutra.open(path)

  it("never adds up different events", function()
    local rows = sampled:run "functions"
    assert.same({ { "leaf", 3, 3 }, { "main", 1, 3 }, { "work", 0, 1 } }, counts(rows))
    assert.same({ 3000000, "duration" }, { rows:get "self", rows:unit "self" })
    assert.matches("page-faults (1)", notes(rows), 1, true)
    local faults = sampled:run("functions", { event = "faults" })
    assert.same({ { "touch", 1, 1 }, { "main", 0, 1 } }, counts(faults))
    assert.not_equal("duration", faults:unit "self")
  end)

  it("gives each thread and process its own totals", function()
    local threads = sampled:run("functions", { by = "thread" }):sort("tid", "name")
    assert.same({
      { 7, "leaf", 1, 1 },
      { 7, "main", 1, 2 },
      { 8, "leaf", 1, 1 },
      { 8, "work", 0, 1 },
      { 9, "leaf", 1, 1 },
      { 9, "main", 0, 1 },
    }, data.rows(threads, "tid", "name", "self_samples", "total_samples"))
    local processes = sampled:run("functions", { by = "process" }):where "name == 'leaf'"
    assert.same({ { 7, 2 }, { 9, 1 } }, data.rows(processes, "pid", "total_samples"))
  end)

  it("keeps a window's samples", function()
    local rows = sampled:run("functions", { from = "1.0015", to = "1.0035" })
    assert.same({ { "leaf", 1, 1 }, { "main", 1, 1 }, { "work", 0, 1 } }, counts(rows))
  end)

  it("keeps the stacks of two files apart", function()
    local other = script { { 20, 2, "draw loop", pid = 20 }, { 20, 3, "leaf loop", pid = 20 } }
    local both = lutra.open(path, { with = { other }, offset = { 0 } })
    assert.same(
      { { "main", 2, 2 }, { "leaf", 1, 1 }, { "loop", 1, 1 }, { "work", 0, 1 } },
      counts(both:run("functions", { callers = "leaf" }))
    )
  end)
end)

describe("diff of sampled runs", function()
  -- Each row has a function, a period, and how many such samples there are.
  local function run_of(rows)
    local lines = {}
    for _, row in ipairs(rows) do
      for _ = 1, row[3] do
        local sample = "app 7 1.%06d: %d cycles:\n\t10 %s (/app)\n\t20 main (/app)\n"
        table.insert(lines, sample:format(#lines, row[2], row[1]))
      end
    end
    return host.file(table.concat(lines, "\n") .. "\n")
  end
  local function status(before, after)
    return host.run("diff", before, after, "--fail-over", "10%").status
  end

  it("takes one heavy sample for chance, and many light ones for a change", function()
    local before = run_of { { "work", 10, 200 } }
    assert.equal(0, status(before, run_of { { "work", 10, 200 }, { "work", 5000, 1 } }))
    assert.equal(3, status(before, run_of { { "work", 10, 700 } }))
  end)

  it("does not call a function new if the other run was too coarse to see it", function()
    local fine = run_of { { "work", 10, 300 }, { "spin", 10, 100 } }
    assert.equal(0, status(run_of { { "work", 1000, 4 } }, fine))
    assert.equal(3, status(run_of { { "work", 10, 300 } }, fine))
  end)

  it("does not take fractions for counts of samples", function()
    assert.equal(3, status(folded "main;a 0.5\nmain;b 1\n", folded "main;a 5.0\nmain;b 1\n"))
  end)

  it("refuses totals that a run did not record", function()
    local flat = host.file(("app 7 1.000001: 10 cycles: 10 work (/app)\n"):rep(3))
    local result = host.run("diff", flat, run_of { { "work", 10, 3 } }, "--metric", "total")
    assert.matches("totals are unknown", result.err, 1, true)
  end)
end)

describe("flame", function()
  it("writes no page under the name of a picture", function()
    local result = host.run("flame", folded "main 1\n", "-o", "graph.png")
    assert.same({ 2, true }, { result.status, result.err:find "HTML or SVG" ~= nil })
  end)
end)

describe("perf script's text", function()
  it("is refused if its time would be misread", function()
    for _, head in ipairs { "app 7 1.000001: ", "app 7 U 1.000001: 250000 cpu-clock:u: " } do
      local text = (head .. "\n\t10 work (/app)\n\n"):rep(2)
      assert.matches("without -F", host.run("functions", host.file(text)).err, 1, true)
    end
  end)
end)

-- The values are those of perf script on the same recordings.
describe("on a program that perf recorded", function()
  local folder = host.sample "stacks"
  local function run(text)
    return host.shell(("lutra %s --symfs ."):format(text), folder)
  end
  local function inside(slice, first, second)
    local trace = lutra.open(folder .. first, { with = folder .. second, symfs = folder })
    local rows = trace:run("functions", { slice = slice }):where "self_samples > 0"
    -- Whether the C library has names depends on the machine.
    assert.equal(0, #trace.problems:where "severity ~= 'info' and not contains(message, '.so')")
    return counts(rows)
  end

  it("functions keeps what ran inside another file's slices, whichever file is first", function()
    local drawn = {
      { "gfx::Canvas<float>::fill(float)", 62, 62 },
      { "gfx::blur(int)", 36, 36 },
      { "gfx::blur(double)", 20, 20 },
    }
    assert.same(drawn, inside("draw", "/phases.json", "/phases.data"))
    assert.same(drawn, inside("draw", "/phases.data", "/phases.json"))
    assert.same({ { "checksum", 116, 116 } }, inside("job", "/phases.json", "/phases.data"))
  end)

  it("functions counts the stacks that were cut", function()
    assert.matches("outermost callers: 39.", run("functions phases.data").out, 1, true)
  end)

  it("functions refuses --off-cpu, as the switches have no stacks", function()
    assert.matches("record stacks with", run("functions phases.data --off-cpu").err, 1, true)
  end)

  it("diff names the function that got slower, and no other", function()
    local result = run "diff phases.data phases_slow_z.data --fail-over 10%"
    assert.equal(3, result.status)
    assert.matches("Changed: 1,", result.out, 1, true)
    assert.matches("\ngfx::blur%(int%) +18.000 ms +59.500 ms", result.out)
    assert.equal(0, run("diff phases_slow_z.data phases.data --fail-over 10%").status)
  end)
end)

describe("why", function()
  local corpus = host.shared "stacks/corpus"
  if not corpus then
    pending "needs the shared folder"
    return
  end

  it(
    "names the functions under a thread's running time, as the trace processor counts them",
    function()
      local out = host.run("why", corpus .. "/android_samples.pftrace.zst", "--thread", "416").out
      assert.matches("ran the most\n[^\n]*\n[^\n]* 71 +kernel +transfer_max_buffers\n", out)
      assert.matches("Samples of cpu-clock: 83;", out, 1, true)
    end
  )

  it("functions --off-cpu gives the waits that simpleperf recorded", function()
    local trace = lutra.open(corpus .. "/simpleperf_offcpu.data.zst")
    local rows = trace:run("functions", { off_cpu = true })
    assert.equal(1, #trace.problems:where "contains(message, 'throttled')")
    assert.same(
      { { "syscall", 157957826 }, { "__epoll_pwait", 136581577 }, { "__ioctl", 46942558 } },
      data.rows(rows:head(3), "name", "self")
    )
    assert.matches("left out: 5.", notes(rows), 1, true)
    local of_thread = trace:run("functions", { off_cpu = true, thread = "6557" })
    assert.matches("left out: 1.", notes(of_thread), 1, true)
  end)
end)
