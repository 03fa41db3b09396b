-- The counters, logs and packages of real Android traces, beside the values of Perfetto's trace processor.
local cjson = require "cjson"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local FILES = {
  "android15_cold_start.pftrace.zst",
  "android7_cold_start.pftrace.zst",
  "android12_jank_log.pftrace.zst",
  "android11_memory.pftrace.zst",
  "shared/formats/perfetto/corpus/android_startup.pftrace.zst",
}

-- Where lutra has more values of a process than the processor. In the first, the processor drops one more event than
-- the written rule does. In the second, only a marker tells the process of thread 7775, and the processor ignores that.
local MORE = {
  [FILES[1]] = { ["mem.rss.anon"] = 1 },
  [FILES[5]] = { ["mem.rss.anon"] = 2 },
}

local function check_counters(trace, right, more)
  local found = trace:run("counters"):where "not tid"
  -- A poll has the time at which it began. Process 27229 is created during one, so the processor makes two of it.
  local halves = trace.counters:where("process == 27229 and not polled"):group "name"
  for _, name in halves:rows() do
    right.counters[name].series = right.counters[name].series - 1
  end
  for name, counter in pairs(right.counters) do
    local own = found:where("name == $name", { name = name })
    counter.values = counter.values + (more[name] or 0)
    local figures =
      { "values = sum(count)", "series = count()", "min = min(min)", "max = max(max)" }
    assert.same(counter, own:group({}, figures):record(), name)
  end
  for place, highest in ipairs(right.highest_rss_anon or {}) do
    local own = found:where("name == 'mem.rss.anon'"):sort "-max"
    assert.same(
      highest,
      own:select("pid = process", "name = process_name", "bytes = max"):record(place)
    )
  end
  if right.clock_rates then
    local clocks = found:where "ends(name, ' Frequency')"
    assert.same(right.clock_rates, { values = clocks:value "sum(count)", clocks = #clocks })
  end
  if right.power_rails then
    local rails = found:where "starts(name, 'power.')"
    local figures = { "values = sum(count)", "rails = count()", "energy_used_uws = sum(max - min)" }
    assert.same(right.power_rails, rails:group({}, figures):record())
    local power = trace:run("counters", { power = true, each = true })
    assert.near(right.power_rails.energy_used_uws, power:value "sum(value * (dur / 1000000))", 0.01)
  end
end

local function check_counts(trace, right, more)
  local events, polled =
    data.map(trace.events:group("name", "n = count()"), "name", "n"), trace.polled_counters
  local found = {
    rss_stat = (events.rss_stat or 0) + (events.rss_stat_throttled or 0),
    clock_set_rate = trace.counter_events:value "count(ends(name, ' Frequency'))",
    gpu_frequency = trace.counter_events:value "count(name == 'gpufreq')",
    gpu_mem_packets = polled:value "count(name == 'GPU Memory')",
    process_stats_values = polled:value "count(process and name ~= 'GPU Memory')",
    meminfo_values = polled:value "count(not process and unit == 'bytes' and name ~= 'GPU Memory')",
    log_events = #trace.logs,
  }
  for name, count in pairs(right.in_file) do
    assert.equal(count, found[name], name)
  end
  if right.rss_stat then
    local kept = trace.counters:where "starts(name, 'mem.') and not polled"
    assert.same(right.rss_stat, {
      kept = #kept,
      dropped = found.rss_stat - #kept,
      kept_for_threads_with_no_known_process = #kept:where "tid" + more["mem.rss.anon"],
    })
  end
end

local answers = host.shared "mobile/corpus/expected.json"

for _, name in ipairs(FILES) do
  (answers and it or pending)("the counters, log and packages of " .. name .. " #warns", function()
    local right = cjson.decode(host.read(answers)).files[name]
    local trace =
      lutra.open(host.shared(name:match "^shared/formats/(.*)" or "mobile/corpus/" .. name))
    check_counters(trace, right, MORE[name] or {})
    check_counts(trace, right, MORE[name] or {})
    assert.equal(right.packages or 0, #trace.packages)
    if right.log then
      local figures = {
        "count = count()",
        "first_ts = first(ts)",
        "last_ts = last(ts)",
        "warnings_or_worse = count(priority >= 5)",
      }
      assert.same(right.log, trace.logs:group({}, figures):record())
    end
  end)
end
(answers and it or pending)(
  "a trace of memory alone has no warning, and a useful summary",
  function()
    local result =
      host.run("summary", host.shared "mobile/corpus/android11_memory.pftrace.zst", "--strict")
    assert.same({ 0, "" }, { result.status, result.err })
    assert.matches('^[^\n]*214.4 MiB, in "com.Microsoft.AcousticsSample" %(14178%)', result.out)
    assert.matches("polled values +98109\n", result.out)
  end
)
