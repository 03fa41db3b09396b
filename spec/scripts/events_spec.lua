-- The expected times are read off the lines of the samples, in microseconds.
local asking = require "spec.support.asking"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local answer, trace_of = asking.answer, asking.trace_of

describe("events", function()
  local function fields(lines)
    return trace_of(lines):run("events", { "e" }):drop("ts", "tid", "name", "flags"):records()
  end

  it("are counted by name", function()
    assert.same({ { "cpu_frequency", 3 } }, answer("events", { where = "ends(name, 'frequency')" }))
  end)

  it("have typed fields, which hide none of their own columns", function()
    assert.same({
      {
        cpu = 3,
        pid = 1,
        comm = "t1",
        field_cpu = 2,
        field_pid = 16,
        field_comm = "12",
        load = 0.5,
        note = "a b",
        runtime = 7,
      },
    }, fields "0 3 1 e: cpu=002 pid=0x10 comm=12 load=0.5 note=a b runtime=7 [ns]\n")
  end)

  it("keep a field that only some have, and the payload where it holds more", function()
    local rows = fields "0 0 1 e: a=1\n1 0 1 e: a=x b=2\n"
    assert.same({ "1", "x", 2, "a=1" }, { rows[1].a, rows[2].a, rows[2].b, rows[1].payload })
    assert.equal("dev 3 a=1", fields("0 0 1 e: dev 3 a=1\n")[1].payload)
    assert.equal(2, fields("0 0 1 e: a = (1,3), b = 2\n")[1].b)
    assert.equal(0xffffffffffffffff, fields("0 0 1 e: at=0xffffffffffffffff\n")[1].at)
  end)

  it("have the same fields in every format", function()
    for _, name in ipairs {
      "pocl/sched_switch.txt",
      "perfetto/01_compact_sched.pftrace",
      "demo.ftrace",
    } do
      local trace = lutra.open(host.sample(name))
      local rows = trace:run("events", { "sched_switch" })
      assert.same(
        trace.switches:values "next_tid",
        rows:values(rows:has "next_pid" and "next_pid" or "next_tid")
      )
    end
  end)
end)

describe("a plot", function()
  it("draws each value in eighths of a line, and leaves a gap where there is none", function()
    local rows = data.table({ "at", "dur:duration" }, { { 0, 16 }, { 1, 4 }, { 3, 9 } })
    assert.equal(
      "16 ns │█  ▁\n 0 ns │█▄ █\n      └────\n       0  3",
      rows:plot("dur", { x = "at", width = 4, height = 2 })
    )
    assert.matches("needs numbers", data.failure(rows.plot, rows, "'a'"))
  end)
end)

it("a format whose slices come from its counters has their durations", function()
  local format = [[
local lutra = require "lutra"
return lutra.format { summary = "Levels", detect = lutra.rule "level {ts:int} {value:int}", tables = {
  counters = function(trace) return trace.source:match(lutra.rule "level {ts:int} {value:int}"):with "name = 'a'" end,
  slices = function(trace) return trace.counters:select("ts", "dur = 1", "name") end,
} }]]
  local files = { ["own/formats/levels.lua"] = format, log = "level 9 1\nlevel 2 5\n" }
  local result = host.with_files(
    files,
    "lutra summary log >/dev/null && lutra sql log 'select dur from counters' --format csv"
  )
  assert.same({ "dur\n0\n7\n", "" }, { result.out, result.err })
end)
