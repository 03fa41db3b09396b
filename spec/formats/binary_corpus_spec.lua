-- Real binary captures, which are not part of the project. The values come from trace-cmd report,
-- hitrace_converter.py and Perfetto's trace processor.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

-- Events, CPUs, first and last time; sched slices, running time, threads that ran, and the busiest with its count.
-- stylua: ignore
local ARM64 = { 3724, 6, 2084021442860, 2084449525380, sched = { 393, 55576380, 30, { 3104, "sudo", 13615280, 9 } },
  states = { S = 190, R = 99, ["R+"] = 79, D = 27, x = 4 }, markers = { note = 6 },
  names = { sched_load_cfs_rq = 2437, cpu_idle = 474, sched_migrate_task = 28 } }
-- stylua: ignore
local STARTUP = { 60598, 8, 157479547427602, 157481465920686,
  sched = { 11070, 2307286875, 367, { 1178, "traced_probes", 311327272, 164 } },
  ends = { S = 5524, R = 3424, I = 1071, ["R+"] = 829, D = 169, X = 44, Z = 9 }, pairs = { 7900 },
  names = { print = 13062, sched_waking = 6849, zero = 5473, sysgraph = 327, mali_pm_status = 290, gpu_power_state = 4 } }

-- stylua: ignore
local FILES = {
  ["tracedat/corpus/arm64_v6.dat.zst"] = ARM64,
  ["tracedat/corpus/arm64_v7_none.dat.zst"] = ARM64,
  ["tracedat/corpus/arm64_v7_zstd.dat"] = ARM64,
  ["tracedat/corpus/arm64_v7_zlib.dat"] = ARM64,
  ["hitrace/corpus/linux_pages.sys.zst"] = ARM64,
  ["tracedat/corpus/arm32_v6.dat.zst"] = { 59176, 8, 164684311268, 169215402935,
    sched = { 818, 32903201002, 50, { 4801, "Thread-105", 4520012747, 21 } },
    states = { R = 398, S = 394, D = 18, ["R+"] = 15, x = 1 }, names = { bprint = 15, sched_wakeup = 415 } },
  ["tracedat/corpus/x86_v7.dat"] = { 41400, 4, 11370816168595, 11380722072972,
    sched = { 2251, 398107926, 119, { 3334, "gnome-shell", 38013558, 116 } },
    states = { R = 1047, S = 578, I = 514, Z = 53, D = 34, ["R+"] = 28, X = 1 }, names = { kernel_stack = 20700 } },
  ["tracedat/corpus/gpuvis_v6.dat.zst"] = { 53507, 4, 630659115986157, 630662664769575,
    sched = { 43802, 3015844943, 168, { 25155, "RenderThread", 1829604539, 1147 } },
    states = { S = 22799, R = 20924, x = 45, ["R+"] = 33, D = 5 }, markers = { note = 6027 }, pids = { [25412] = 20337 } },
  ["ftrace/corpus/ohos5_ffrt.sys.zst"] = { 38108, 12, 2500809372530, 2509105292321,
    sched = { 9547, 2236955208, 473, { 2192, "SaInit0", 148874999, 20 } }, pairs = { 1816, 199434084318 },
    states = { S = 5650, ["R+"] = 3763, D = 102, R = 34, X = 10 }, markers = { B = 1851, E = 1850, F = 1073, note = 2 },
    problems = { unknown_event = 3 } },
  ["hitrace/corpus/type1_reencoded.sys.zst"] = { 8597, 6, 34579450627000, 34579595184000,
    sched = { 3511, 589544000, 234, { 47924, "sysevent_store", 59108000, 136 } }, pairs = { 798, 1223015000 } },
  ["perfetto/corpus/android_startup.pftrace.zst"] = STARTUP,
  ["perfetto/corpus/android_startup_deflate.pftrace"] = STARTUP,
  ["perfetto/corpus/android_plain.pftrace.zst"] = { 35877, 6, 1986338843772, 2002122061422,
    sched = { 15262, 2764568935, 162, { 547, "dhd_rpm_state_t", 319486204, 472 } },
    ends = { R = 5774, I = 3978, S = 3276, D = 1326, ["R+"] = 904, Z = 2, X = 2 } },
  ["perfetto/corpus/systing.pftrace.zst"] = { 17262, 22, 703770872885427, 703771874827144,
    sched = { 5009, 5565903347, 204, { 1180506, "sched_recorder", 492933773, 14 } }, pids = { [1180506] = 1180435 },
    problems = { overlapping_stay = 146, unknown_state = 633, missing_switches = 618, late_cpu = 1 } },
}

local function counts(rows, key)
  return data.map(rows:group("key = " .. key, "n = count()"), "key", "n")
end

local function assert_holds(wanted, found)
  for key, value in pairs(wanted or {}) do
    assert.equal(value, found[key], tostring(key))
  end
end

local function with_shared(name, title, check)
  local path = host.shared(name);
  (path and it or pending)(title, function()
    check(lutra.open(path))
  end)
end

describe("the binary corpus", function()
  for name, right in pairs(FILES) do
    with_shared(name, name .. " has the right values", function(trace)
      local events = trace.events:group(
        {},
        { "count()", "count_distinct(cpu)", "min(ts)", "max(ts)" }
      )
      assert.same({ { table.unpack(right) } }, data.rows(events))
      local ran = trace.sched:where("tid ~= 0"):rank("tid", "dur"):join(trace.threads, "tid")
      local busiest = data.rows(ran:head(1), "tid", "name", "total", "count")[1]
      assert.same(right.sched, { #trace.sched, ran:value "sum(total)", #ran, busiest })
      assert_holds(right.states, counts(trace.switches, "prev_state"))
      assert_holds(right.ends, counts(trace.sched, "end_state"))
      assert_holds(right.names, counts(trace.events, "name"))
      assert_holds(right.markers, counts(trace.markers, "phase"))
      assert_holds(
        right.pairs,
        data.rows(trace.slices:where("not async"):group({}, { "count()", "sum(dur)" }))[1]
      )
      assert_holds(right.pids, data.map(trace.threads, "tid", "pid"))
      assert.equal(#trace.events, trace.events:value "count(payload)")
      assert.same(right.problems or {}, data.problems(trace))
    end)
  end

  with_shared(
    "perfetto/corpus/systing.pftrace.zst",
    "has no waker inside an interrupt, though no flag says so #warns",
    function(trace)
      local wakings = trace:run("events", { "sched_waking" }):select("ts", "cpu", "dur = 1")
      local inside = wakings:intersect(trace.irqs:union "cpu", "cpu")
      assert.is_true(#inside > 100)
      assert.same(inside:values "ts", trace.wakeups:where("not waker"):values "ts")
    end
  )

  with_shared(
    "perfetto/corpus/chrome_scroll.pftrace.zst",
    "has Chrome's slices and counters",
    function(trace)
      local lasting =
        trace.slices:where("dur > 0"):group("on_thread = tid ~= nil", { "count()", "sum(dur)" })
      assert.same(
        { { true, 30086, 5743373000 }, { false, 4010, 24053534000 } },
        data.rows(lasting:sort "-on_thread")
      )
      local marks = counts(trace.marks, "kind")
      assert.same(
        { 7906, 19 },
        { marks.instant + #trace.slices:where "dur == 0", marks.unfinished }
      )
      assert.same({ 76251, 68181 }, { #trace.track_events, #trace.counters })
      local all = trace.slices:concat(trace.marks:where "kind ~= 'untimed'")
      assert.same(
        { { 60932874990158, 60936515232158 } },
        data.rows(all:group({}, { "min(ts)", "max(ts + (dur or 0))" }))
      )
    end
  )

  -- `rounding` is how many ns a time may differ by; a sum of several times may differ by that for each.
  local function assert_twins(binary, text, rounding, differing)
    for _, name in ipairs(text:tables()) do
      for _, column in ipairs(name ~= "problems" and text[name]:columns() or {}) do
        local title = name .. "." .. column.name
        local own = binary[name]
          :select("own = " .. column.name)
          :beside(text[name]:select("other = " .. column.name))
        local is_time = column.unit == "instant" or column.unit == "duration"
        local slack = (column.name == "self" or column.name:find "_dur$") and 10 * rounding
          or rounding
        local same = differing[title]
          or is_time and "own == other or abs(own - other) <= $slack"
          or "own == other"
        assert.equal(#own, #own:where(same, { slack = slack }), title)
      end
    end
  end

  with_shared(
    "ftrace/corpus/ohos5_ffrt.sys.zst",
    "has the tables of the converter's text #warns",
    function(trace)
      -- The converter prints each event in its own way, and drops the bar and blank at a marker's end.
      local same_text = "gsub(own, '[| ]+$', '') == gsub(other, '[| ]+$', '')"
      assert_twins(trace, lutra.open(host.shared "ftrace/corpus/ohos5_ffrt.ftrace.zst"), 1000, {
        ["events.payload"] = "own == other or not (starts(other, 'prev_comm=') or starts(other, 'comm='))",
        ["markers.text"] = same_text,
        ["task_steps.text"] = same_text,
      })
      assert.equal(131, #trace.tasks)
    end
  )

  with_shared(
    "tracedat/corpus/arm64_v6.dat.zst",
    "has the tables of trace-cmd's text",
    function(trace)
      -- That text has no flags, its own syntax for switches and markers, and R for R+.
      local same_state = "own == other or own == 'R+' and other == 'R'"
      assert_twins(trace, lutra.open(host.shared "ftrace/corpus/tracecmd_compact_ns.txt"), 0, {
        ["events.payload"] = "ends(other, own) or starts(own, 'prev_comm=')",
        ["events.flags"] = "other == nil",
        ["switches.prev_state"] = same_state,
        ["sched.end_state"] = same_state,
        ["states.state"] = same_state,
      })
    end
  )
end)
