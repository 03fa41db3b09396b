local captures = require "spec.support.captures"
local data = require "spec.support.data"
local dkjson = require "dkjson"
local host = require "spec.support.host"
local lutra = require "lutra"
local samples = require "spec.support.samples"

-- The events by their `ph`, with times in nanoseconds.
local function exported(path, ...)
  local result = host.run("export", path, "--as", "chrome", "-o", "-", ...)
  assert.equal(0, result.status, result.err)
  local document, events = assert(dkjson.decode(result.out)), { X = {}, M = {}, C = {}, i = {} }
  for _, event in ipairs(document.traceEvents) do
    event.ts, event.dur =
      event.ts and math.floor(event.ts * 1000 + 0.5),
      event.dur and math.floor(event.dur * 1000 + 0.5)
    table.insert(events[event.ph], event)
  end
  return events, math.tointeger(document.otherData.origin)
end

local function of_category(events, pattern, wanted)
  local found = {}
  for _, event in ipairs(events.X) do
    found[#found + 1] = (event.cat:find(pattern) ~= nil) == wanted and event or nil
  end
  return found
end

-- How many pairs of slices on one track overlap with neither inside the other.
local function crossings(slices)
  local count = 0
  for _, a in ipairs(slices) do
    for _, b in ipairs(slices) do
      local crosses = a.ts < b.ts and b.ts < a.ts + a.dur and a.ts + a.dur < b.ts + b.dur
      count = count + (crosses and a.pid == b.pid and a.tid == b.tid and 1 or 0)
    end
  end
  return count
end

describe("the export for viewers", function()
  local paths = { few = samples.overlapping(300, 20), many = samples.overlapping(400, 900) }
  for _, name in ipairs(samples.TIMED) do
    paths[name] = host.sample(name)
  end
  for name, path in pairs(paths) do
    it("has every slice of " .. name .. ", nested on named tracks, from time 0 #warns", function()
      local events, origin = exported(path)
      local drawn, named, earliest = {}, {}, math.maxinteger
      for _, event in ipairs(of_category(events, "^lutra%.", false)) do
        drawn[#drawn + 1] = { origin + event.ts, event.dur, event.name }
      end
      local columns = { "ts:instant", "dur:duration", "name" }
      local function sorted(rows)
        return data.rows(rows:sort("ts", "dur", "name"), "ts", "dur", "name")
      end
      assert.same(sorted(lutra.open(path).slices), sorted(data.table(columns, drawn)))
      assert.equal(0, crossings(events.X))
      for _, event in ipairs(events.M) do
        named[event.pid .. " " .. (event.tid or "")] = event.args.name
      end
      for _, list in ipairs { events.X, events.i, events.C } do
        for _, event in ipairs(list) do
          assert.truthy(named[event.pid .. " "] and named[event.pid .. " " .. (event.tid or "")])
          earliest = math.min(earliest, event.ts)
        end
      end
      assert.equal(0, earliest)
    end)
  end

  local READ_BACK =
    { "slow_frame.ftrace", "utrace/nested_labels.csv", "utrace/turnip.csv", "ascend/new_layout" }
  for _, name in ipairs(READ_BACK) do
    paths[name] = host.sample(name)
  end
  paths["a job with no clock rate"] = host.folder()
  host.shell(
    ("cp -r %s/. . && find -name 'info.json*' -delete"):format(
      host.quote(host.sample "ascend/new_layout")
    ),
    paths["a job with no clock rate"]
  )
  paths["trace.dat"] = host.file(captures.kernel())
  paths["hitrace's .sys"] = host.file(captures.hitrace(captures.two_cpus()))
  paths["Perfetto's tracks"] = host.file(captures.perfetto_tracks())
  for _, name in ipairs {
    "ftrace/corpus/ohos5_ffrt.ftrace.zst",
    "ascend/corpus/widedeep_job",
    "chrome/corpus/chromium156.json.zst",
    "chrome/corpus/clang19_main.json.zst",
    "chrome/corpus/ascend_torch_npu.json.zst",
  } do
    paths[name] = host.shared(name)
  end
  for name, path in pairs(paths) do
    it("of " .. name .. " is read back as the same slices #warns", function()
      local function slices_of(trace)
        local columns = { "ts", "dur", "self", "depth", "name", "category", "process", "track" }
        local as_text = trace.slices:with {
          "category = category .. ''",
          "process = process .. ''",
          "track = track .. ''",
        }
        return as_text:select(columns):sort(table.unpack(columns)):render "csv"
      end
      local trace, output = lutra.open(path), host.folder() .. "/out.json"
      trace:run("export", { output = output })
      local again = lutra.open(output)
      assert.equal(slices_of(trace), slices_of(again))
      assert.equal(
        #trace.slices > 0 and trace.slices:unit "ts",
        #again.slices > 0 and again.slices:unit "ts"
      )
    end)
  end

  it("has a format's own columns as args, and no null among them", function()
    local events = exported(host.sample "utrace/basic.csv")
    for _, event in ipairs(events.X) do
      events[event.name] = events[event.name] or event.args
    end
    assert.same({ 0, 1, 8000, "0xb2", 36 }, {
      events.draw.frame,
      events.draw.work,
      events.draw.own,
      events.draw.shader,
      events.draw.count,
    })
    assert.not_matches("null", host.run("export", host.sample "utrace/basic.csv", "-o", "-").out)
  end)

  it("keeps args that are JSON, and makes them valid", function()
    local path =
      host.file '[{"ph":"X","name":"a","ts":1,"dur":1,"args":{"dims":[[1,2]],"warps":inf}}]'
    assert.same({ dims = { { 1, 2 } }, warps = "inf" }, exported(path).X[1].args)
  end)

  it("draws Ascend's steps and collectives", function()
    local events, drawn = exported(host.sample "ascend/new_layout"), {}
    for index, event in ipairs(of_category(events, "^lutra%.", true)) do
      drawn[index] = { event.name, event.dur, event.args.step }
    end
    assert.same({
      { "step 1", 110000, 1 },
      { "collective 1", 20000, 1 },
      { "step 2", 160000, 2 },
      { "collective 1", 10000, 2 },
    }, drawn)
  end)

  it("keeps the arrows to the operators of a single rank #warns", function()
    local path, copy = host.sample "ascend-ranks/job/rank1_ascend_pt", host.folder() .. "/a.json"
    assert.equal(0, host.run("export", path, "-o", copy).status)
    local asked = lutra.open(path).device_work:where "origin_ts ~= launch_ts"
    local arrows = lutra.open(copy).flows:where "category == 'async_npu' and source and target"
    assert.is_true(#asked > 0)
    assert.same(asked:sort("ts"):values "name", arrows:sort("arrival"):values "target_name")
  end)

  it("is checked by a count that sees an overlap", function()
    assert.equal(
      1,
      crossings { { ts = 0, dur = 2, pid = 1, tid = 1 }, { ts = 1, dur = 2, pid = 1, tid = 1 } }
    )
  end)

  it("draws the CPUs, and follows a task from one worker to the next", function()
    local events = exported(host.sample "ftrace/01_ffrt40.ftrace")
    local runs = of_category(events, "^lutra%.task", true)
    assert.same(
      { "decode", 100000, false, true },
      { runs[1].name, runs[1].dur, runs[1].flow_in, runs[1].flow_out }
    )
    assert.same(
      { runs[1].bind_id, 50000, true, false },
      { runs[2].bind_id, runs[2].dur, runs[2].flow_in, runs[2].flow_out }
    )
    assert.not_equal(runs[1].tid, runs[2].tid)
    assert.equal(3, #of_category(events, "^lutra%.cpu", true))
  end)

  it("cuts to a window, in which a counter starts with its earlier value", function()
    local lines = {}
    for index, text in ipairs { "C|7|load|5", "B|7|work", "C|7|load|6", "C|7|load|7", "E|7" } do
      lines[index] = ("app-7 (7) [000] ..... %d.0: tracing_mark_write: %s\n"):format(index, text)
    end
    local events, origin =
      exported(host.file(table.concat(lines)), "--from", "2.5s", "--to", "+2.5s")
    assert.same(
      { 2500000000, 0, 1000000000, 7, 7 },
      { origin, events.X[1].ts, events.X[1].dur, events.X[1].pid, events.X[1].tid }
    )
    assert.same(
      { 2, 0, 5, 500000000, 6 },
      { #events.C, events.C[1].ts, events.C[1].args.value, events.C[2].ts, events.C[2].args.value }
    )
  end)

  it("starts a window with no value from before events were lost", function()
    local path = host.file [[
app-7 (7) [000] ..... 1.0: tracing_mark_write: C|7|load|5
app-7 (7) [000] ..... 1.5: sched_switch: prev_comm=app prev_pid=7 prev_prio=1 prev_state=S ==> next_comm=b next_pid=8 next_prio=1
CPU:0 [LOST 9 EVENTS]
app-7 (7) [000] ..... 3.0: tracing_mark_write: B|7|work
app-7 (7) [000] ..... 5.0: tracing_mark_write: C|7|load|6
app-7 (7) [000] ..... 6.0: tracing_mark_write: E|7
]]
    local values = exported(path, "--from", "4s").C
    assert.same({ 1, 6 }, { #values, values[1].args.value })
  end)
end)

describe("the export as SQLite", function()
  it("gives the sqlite3 program every table, with exact times", function()
    local sample = host.quote(host.sample "pocl/basic.txt")
    local result = host.shell(([[
      export TMPDIR=$PWD/tmp; mkdir tmp
      lutra export %s --as sqlite -o out && ls tmp &&
      sqlite3 -csv -header out 'select ts, dur, name, process from slices' > theirs &&
      lutra -e 'trace.slices:select("ts", "dur", "name", "process")' %s --format csv > ours &&
      tr -d '\r"' < theirs | cmp - ours && wc -l < ours &&
      sqlite3 out "select unit from lutra_units where table_name = 'commands' and column_name = 'ts'; pragma integrity_check"
    ]]):format(sample, sample))
    assert.same({ 0, "" }, { result.status, result.err })
    assert.matches("^[2-9]%d*\ninstant\nok\n$", result.out)
  end)
end)

describe("the report", function()
  local function report(...)
    local result = host.run("report", "-o", "-", ...)
    assert.equal(0, result.status, result.err)
    return result.out
  end

  it("has each format's own picture", function()
    for sample, title in pairs {
      ["demo.ftrace"] = "Task waits",
      ["ascend/training_end_255"] = "Steps",
      ["pocl/basic.txt"] = "Command phases",
      ["utrace/basic.csv"] = "Frame times",
      ["simgrid/exchange/list.txt"] = "Communication",
    } do
      assert.matches("<h2>" .. title .. "</h2>", report(host.sample(sample)))
    end
  end)

  it("shows the diff of two traces", function()
    assert.matches(
      "<h2>Changed slices</h2>.*<td>b</td>.*<td>new</td>",
      report(samples.named { "a" }, samples.named { "a", "b" })
    )
  end)

  it("stays under 2 MB, with many long names that all need escaping", function()
    local before, after = {}, {}
    for index = 1, 1000 do
      before[index], after[index] = index .. ("<"):rep(2000), ("&"):rep(2000) .. index
    end
    assert.is_true(#report(samples.named(before), samples.named(after), "--top", 0) < 2000000)
  end)

  it("shares each span among the bins that it covers", function()
    local spans = data.table(
      { "ts:instant", "dur:duration", "y" },
      { { 105, 20, 0 }, { 100, 2, 0 }, { 130, 10, 1 } }
    )
    local bins =
      { first = 100, step = 10, all = data.table({ "x" }, { { 0 }, { 1 }, { 2 }, { 3 } }) }
    local rows = require("lutra.layouts.report.charts").coverage(spans, bins)
    assert.same(
      { 70, 100, 50, 0, 0, 0, 0, 100 },
      rows:select("x = round(100 * covered)"):values "x"
    )
  end)
end)

describe("Parquet", function()
  it("is the same on any number of threads, from a command, an export or a batch", function()
    local result = host.shell(([[
      set -e
      lutra table %s slices --format parquet --jobs 1 -o one
      lutra export %s --as parquet --jobs 3 -o all
      cmp one all/slices.parquet
      lutra batch table --name slices %s --format parquet -o batch >/dev/null
      tail -c 4 batch/result.parquet
    ]]):gsub("%%s", host.quote(host.sample "demo.ftrace")) .. "")
    assert.same({ 0, "PAR1" }, { result.status, result.out })
    assert.equal(
      2,
      host.run("export", host.sample "demo.ftrace", "--as", "parquet", "-o", "-").status
    )
  end)
end)
