-- Real traces of hiprofiler, which are not part of the project. The values come from a separate reader.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local messages = require "lutra.formats.htrace.messages"

local function on_trace(name, title, check)
  local path = host.shared("mobile/corpus/" .. name .. ".htrace.zst")
  if not path then
    return pending(name .. " " .. title)
  end
  it(name .. " " .. title, function()
    local trace = lutra.open(path)
    check(trace, path)
    assert.same({}, data.problems(trace))
  end)
end

describe("the real trace", function()
  on_trace("ohos_memory", "has its polls on the real-time clock", function(trace)
    assert.same({ { 0, 0, 0, 0, 0, 0 } }, messages.file(trace).snapshots)
    assert.same({ 9, 49 }, { #messages.of(trace, "memory"), #messages.of(trace, "processes") })
    assert.same(
      { unread_cpu_plugin = 49, unread_diskio_plugin = 49, unread_network_plugin = 49 },
      data.problems(trace, "info")
    )
    local function summed(rows, aggregates)
      return data.rows(rows:group({}, aggregates))[1]
    end
    local counters = trace.counters
    local rss, free = counters:where "name == 'mem.rss'", counters:where "name == 'MemFree'"
    assert.same(
      { 1502026305694796089, 1502026345694270274 },
      summed(counters, { "min(ts)", "max(ts)" })
    )
    assert.same({ 2246, 250 }, summed(rss, { "count()", "count_distinct(process)" }))
    assert.equal(180, #counters:where "not process")
    assert.same(
      { 9, 686182400, 686792704 },
      summed(free, { "count()", "min(value)", "max(value)" })
    )
    local highest = rss:group("pid = process", "most = max(value)"):sort("-most"):head(3)
    assert.same({
      { 1512, "com.ohos.launcher", 326176768 },
      { 1375, "com.ohos.screenlock", 180273152 },
      { 1356, "com.ohos.systemui", 164065280 },
    }, data.rows(highest:join(trace.processes, "pid"), "pid", "name", "most"))
    assert.equal(250, #trace.processes)
  end)

  on_trace(
    "ohos_ffrt",
    "has FFRT's markers on the boot clock, despite its wrong hash",
    function(trace)
      assert.same({
        {
          981192459193,
          1502028131300006447,
          1502028131296765113,
          981192462401,
          981189219609,
          981192366325,
        },
      }, messages.file(trace).snapshots)
      assert.equal(71, #messages.of(trace, "ffrt"))
      local markers = trace.markers
      assert.same(
        { B = 112, F = 44, E = 109 },
        data.map(markers:group("phase", "n = count()"), "phase", "n")
      )
      assert.same(
        { P = 11, R = 11, Co = 11, F = 11 },
        data.map(markers:where("phase == 'F'"):group("name", "n = count()"), "name", "n")
      )
      assert.same({ { 987193070587, 987211526673 } }, data.rows(trace:span()))
      assert.same(
        { [2535] = "ffrt_profiler_t", [2538] = "OS_FFRT_2_0" },
        data.map(trace.threads, "tid", "name")
      )
      assert.same({ 109, 31936922 }, { #trace.slices, trace.slices:value "sum(dur)" })
      assert.same({ "unfinished", "unfinished", "unfinished" }, trace.marks:values "kind")
      assert.same(
        { 11, 11 },
        { #trace.tasks, trace.tasks:value "count(submit and start and done)" }
      )
    end
  )

  on_trace("ohos_ffrt", "answers FFRT's commands", function(trace, path)
    assert.equal(11, trace:run("ffrt-tasks"):value "sum(tasks)")
    local folder = host.folder() .. "/out"
    assert.equal(0, host.run("ffrt", path, "-o", folder).status)
    local as_text = lutra.open(folder .. "/trace_refine.ftrace").slices
    assert.same({ 109, 31936922 }, { #as_text, as_text:value "sum(dur)" })
  end)
end)
