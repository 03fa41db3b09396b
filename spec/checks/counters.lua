-- Counters, logs and packages, row by row beside Perfetto's trace processor. readers.lua runs this.
local host = require "spec.support.host"
local lutra = require "lutra"

-- lutra does not read a CPU's limits, a clock's state or the counts of samples. It has its own names for a CPU's
-- frequency and idle state, and writes leaving idle as -1.
local COUNTERS =
  [[select ts || ' ' || t.name || ' ' || ifnull(pid, '') || ' ' || cast(value as int) as line
  from counter c join counter_track t on t.id = c.track_id
    left join process_counter_track p on p.id = t.id left join process using (upid)
  where t.type != 'perf_counter_track' and t.name not glob '* Freq Limit' and t.name not glob '* State']]

local function counters_of(trace)
  return trace.counters:with({
    "value = if name == 'cpu_idle' and value == -1 then 0xffffffff else value end",
    "name = $names[name] or name",
  }, { names = { cpu_idle = "cpuidle", cpu_frequency = "cpufreq" } })
end

-- Each: the processor's rows, and lutra's with the template that writes them alike.
local QUESTIONS = {
  { COUNTERS, counters_of, "{ts} {name} {process} {value}" },
  {
    [[select ts || ' ' || prio || ' ' || ifnull(tag, '') || ' ' || replace(ifnull(msg, ''), char(10), ' ') as line
      from android_logs]],
    function(trace)
      return trace.logs:with "message = gsub(message, '\\n', ' ')"
    end,
    "{ts} {priority} {tag} {message}",
  },
  {
    "select package_name || ' ' || uid || ' ' || debuggable || ' ' || version_code as line from package_list",
    function(trace)
      return trace.packages:with "debuggable = if debuggable then 1 else 0 end"
    end,
    "{name} {uid} {debuggable} {version|or 0}",
  },
}

-- For each file, how many more of each line lutra has. spec/formats/counters_corpus_spec.lua says why.
local FILES = {
  ["mobile/corpus/android7_cold_start.pftrace.zst"] = {},
  ["mobile/corpus/android11_memory.pftrace.zst"] = {},
  ["mobile/corpus/android12_jank_log.pftrace.zst"] = {},
  ["mobile/corpus/android15_cold_start.pftrace.zst"] = {
    ["351870094181660 mem.rss.anon 27243 532480"] = 1,
  },
  ["perfetto/corpus/android_startup.pftrace.zst"] = {
    ["157479551880605 mem.rss.anon 7511 28631040"] = 1,
    ["157479551880605 mem.rss.anon  28631040"] = -1,
    ["157479551892161 mem.rss.anon 7511 28614656"] = 1,
    ["157479551892161 mem.rss.anon  28614656"] = -1,
  },
}

local function processor_lines(path, query)
  local command = ("node %s %s %s %s"):format(
    host.quote(host.root .. "/spec/checks/perfetto.js"),
    host.quote(assert(os.getenv "PERFETTO")),
    host.quote(path),
    host.quote(("select ifnull(group_concat(line, char(10)), char(10)) from (%s)"):format(query))
  )
  local result = host.shell(command)
  assert(result.status == 0, result.out .. result.err)
  return result.out:gmatch "[^\n]+"
end

local function differences(path)
  local trace, more = lutra.open(path), {}
  local function add(line, count)
    more[line] = (more[line] or 0) + count
    if more[line] == 0 then
      more[line] = nil
    end
  end
  assert(#trace.counters > 0 and trace.problems)
  for _, question in ipairs(QUESTIONS) do
    for line in processor_lines(path, question[1]) do
      add(line, -1)
    end
    for _, line in lutra.template(question[3]):each(question[2](trace), "line"):rows "line" do
      add(line, 1)
    end
  end
  return more
end

local assert, busted = require "luassert", require "busted"

busted.describe("Perfetto's trace processor has the same counters, log and packages", function()
  busted.it("in a constructed trace", function()
    assert.same({}, differences(host.sample "perfetto/20_counters.pftrace"))
  end)

  for name, known in pairs(FILES) do
    local path = host.shared(name);
    (path and busted.it or busted.pending)("in " .. name, function()
      assert.same(known, differences(host.file(host.shell("zstd -dc " .. host.quote(path)).out)))
    end)
  end
end)
