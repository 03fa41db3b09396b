-- Each race makes its input in a folder, and gives its contenders: a name and a command. Ratios are
-- to the first, or to the last before them that `is_baseline`.
local host = require "spec.support.host"
local lutra = require "lutra"
local ranks = require "spec.bench.ranks"

local races = { NAMES = {} }

local function define(name, make)
  races[name], races.NAMES[#races.NAMES + 1] = make, name
end

local function generate(format, path, megabytes)
  local bench = require("spec.bench." .. format)
  bench.generate(path, math.floor(megabytes * 1000000), 1)
  return bench
end

local FORMATS = { "ftrace", "ascend", "pocl", "utrace", "simgrid" }

for _, format in ipairs(FORMATS) do
  define(format, function(folder, megabytes)
    local bench = generate(format, folder .. "/in", megabytes or 30)
    local race = {
      { "lutra " .. bench.lutra:match "%S+", "lutra " .. bench.lutra },
      { "lutra summary", "lutra summary in" },
      outputs = bench.outputs,
    }
    local script, arguments = bench.reference:match "^(%S+) (.*)"
    if host.shared(script) then
      local command = ("/usr/bin/python3 -B %s %s"):format(
        host.quote(host.shared(script)),
        arguments
      )
      race[#race + 1] = { "the Python script", "sh -c " .. host.quote(command), slow = true }
    end
    return race
  end)
end

define("start", function(folder)
  local race = { { 'lua5.4 -e ""', "lua5.4 -e ''" }, runs = 30 }
  for _, sample in ipairs { "demo.ftrace", "pocl/basic.txt", "utrace/basic.csv" } do
    local name = sample:match "[^/]*$"
    host.shell(("head -20 %s > %s"):format(host.quote(host.sample(sample)), name), folder)
    race[#race + 1] = { "lutra summary, 20 lines of " .. sample, "lutra summary " .. name }
  end
  return race
end)

define("own-format", function(folder, megabytes)
  generate("ftrace", folder .. "/in", megabytes or 30)
  local edit = [[s/"TRACE:", ignore/"TRACE{_:rest}", ignore/]]
  local copy =
    "XDG_CONFIG_HOME=. lutra copy formats/ftrace && sed -i %s lutra/formats/ftrace/lines.lua"
  assert(
    host.shell(
      copy:format(host.quote(edit)) .. " && grep -F 'TRACE{' lutra/formats/ftrace/lines.lua",
      folder
    ).status == 0
  )
  host.write(
    folder .. "/team/formats/ftrace/ffrt.lua",
    [[local ffrt = require("lutra").original "formats/ftrace/ffrt"
      table.insert(ffrt.workers, "^pool%-")
      return ffrt]]
  )
  return {
    { "lutra ffrt", "lutra ffrt in" },
    { "the same, with an override", "lutra ffrt in", before = "export LUTRA_PATH=team" },
    {
      "the same, with an edited copy of the format",
      "lutra ffrt in",
      before = "export LUTRA_PATH=lutra",
    },
    outputs = "in_result",
    runs = 3,
  }
end)

-- Real ftrace text, repeated with its times shifted. Nil without the shared folder.
local function repeated(name, path, megabytes, copies)
  local real = host.shared("ftrace/corpus/" .. name)
  if not real then
    return nil
  end
  local events = lutra.open(real).events:where "ts > 0"
  local text = table.concat(events:select("line = raw"):values "line", "\n") .. "\n"
  local seconds = events:value "max(ts) - min(ts)" // 1000000000 + 2
  local file <close> = assert(io.open(path, "wb"))
  for copy = 0, (copies or math.ceil(megabytes * 1000000 / #text)) - 1 do
    assert(file:write((text:gsub(" (%d+)(%.%d%d%d%d%d%d: )", function(whole, rest)
      return (" %d%s"):format(whole + copy * seconds, rest)
    end))))
  end
  return true
end

local function threads_race()
  local awk = require("spec.bench.ftrace").awk
  return {
    { "wc -l", "wc -l in" },
    { "lutra threads", "lutra threads in" },
    { "lutra threads --jobs 1", "lutra threads in --jobs 1" },
    { "mawk, running time only", "mawk " .. host.quote(awk) .. " in", slow = true },
    { "the scan alone", "lutra -e '#trace.losses' in" },
    { "the scan alone, --jobs 1", "lutra -e '#trace.losses' in --jobs 1" },
  }
end

define("threads", function(folder, megabytes)
  generate("ftrace", folder .. "/in", megabytes or 300)
  return threads_race()
end)

define("threads-real", function(folder, megabytes)
  return repeated("ohos5_ffrt.ftrace.zst", folder .. "/in", megabytes or 300) and threads_race()
end)

local function explaining_race(thread)
  return {
    { "lutra summary", "lutra summary in" },
    { "lutra top --states", "lutra top in --states" },
    { "lutra why --chain, of the slowest slice", "lutra why in --chain" },
    { "the same, of a thread's whole time", ("lutra why in %s --chain"):format(thread) },
  }
end

define("explain", function(folder, megabytes)
  generate("ftrace", folder .. "/in", megabytes or 300)
  return explaining_race "gallery"
end)

define("explain-real", function(folder, megabytes)
  return repeated("ohos5_ffrt.ftrace.zst", folder .. "/in", megabytes or 300)
    and explaining_race "2858"
end)

-- Each input beside one of a tenth its size. `write` gets a path, and 1 or 10.
local function define_scaling(name, arguments, write, outputs)
  define("scale-" .. name, function(folder, megabytes)
    write(folder .. "/small", 1, megabytes or 30)
    write(folder .. "/large", 10, megabytes or 30)
    return {
      { "lutra " .. arguments:match "%S+", "lutra " .. arguments:gsub("%f[%w]in%f[%W]", "small") },
      { "the same, on ten times as much", "lutra " .. arguments:gsub("%f[%w]in%f[%W]", "large") },
      outputs = outputs,
    }
  end)
end

define_scaling("chain", "why in 1 --chain", function(path, factor)
  host.write(path, require("spec.support.schedules").relay(10000 * factor))
end)

for _, format in ipairs(FORMATS) do
  local bench = require("spec.bench." .. format)
  define_scaling(format, bench.lutra, function(path, factor, megabytes)
    generate(format, path, factor * megabytes)
  end, bench.outputs)
end

define_scaling("threads", "threads in", function(path, factor, megabytes)
  require("spec.bench.ftrace").generate(path, factor * megabytes * 1000000, 1, factor * 10000)
end)

define_scaling("names", "top in", function(path, factor)
  local file <close> = assert(io.open(path, "wb"))
  for index = 1, factor * 100000 do
    local head = ("app-7 (7) [000] .... %d.00000"):format(index)
    assert(
      file:write(
        ("%s1: tracing_mark_write: B|7|load %x\n%s9: tracing_mark_write: E|7\n"):format(
          head,
          index,
          head
        )
      )
    )
  end
end)

define_scaling("ranks", "simgrid-convert in -o out", function(path, factor)
  require("spec.bench.simgrid").generate(path, factor * 10000000, 1, factor * 1000)
end, "out")

for _, command in ipairs { "mpi-check", "mpi-stats" } do
  define_scaling(command, command .. " in", function(path, factor, megabytes)
    generate("simgrid", path, factor * megabytes)
  end)
end

define_scaling("checked-ranks", "mpi-check in", function(path, factor)
  require("spec.bench.simgrid").generate(path, factor * 30000000, 1, factor * 1000)
end)

for _, arguments in ipairs { "ffrt -f in -o out", "threads in", "top in", "pocl in -o out" } do
  local name = arguments:match "%S+"
  define("spill-" .. name, function(folder, megabytes)
    generate(name == "pocl" and name or "ftrace", folder .. "/in", megabytes or 2000)
    local limited = "ulimit -d 262144"
    local function digest(before)
      return host.shell(
        ("%s\nlutra %s 2>&1; find out -type f | sort | xargs -r cat | cksum; rm -rf out"):format(
          before,
          arguments
        ),
        folder
      ).out
    end
    assert(digest "" == digest(limited), "the results differ")
    return {
      { "lutra " .. name, "lutra " .. arguments, slow = true },
      { "the same, under " .. limited, "lutra " .. arguments, before = limited, slow = true },
      outputs = "out",
    }
  end)
end

-- The operations in time. Each process makes its two tables first, and times only the operation.
for _, order in ipairs { "shuffled", "ordered" } do
  define("time-" .. order, function()
    local function contender(name, work, rows)
      local script = host.quote(host.root .. "/spec/bench/time.lua")
      return {
        name,
        ("lutra %s %s %d %s"):format(script, work, rows, order),
        prints_its_time = true,
      }
    end
    return {
      contender("sort both, 5 million rows each", "sort", 5000000),
      contender("intersect", "intersect", 5000000),
      contender("asof", "asof", 5000000),
      contender("asof, with a thousandth of the rows on the right", "asof-few", 5000000),
      contender("intersect, a tenth of the rows", "intersect", 500000),
      contender("asof, a tenth of the rows", "asof", 500000),
    }
  end)
end

-- `if` beside the `and` and `or` that say the same. A and B stand for the branches.
local BRANCHES = {
  { "then", "c and A", "if c then A end" },
  { "else", "c and A or B", "if c then A else B end" },
  {
    "elseif",
    "n == 0 and A or n == 1 and B or n == 2 and A or B",
    "if n == 0 then A elseif n == 1 then B elseif n == 2 then A else B end",
  },
}

for _, form in ipairs(BRANCHES) do
  for _, kind in ipairs { "narrow", "wide", "symbol" } do
    define(("if-%s-%s"):format(form[1], kind), function()
      local function contender(text)
        local script = host.quote(host.root .. "/spec/bench/branches.lua")
        local expression = text:gsub("%u", { A = kind, B = "other_" .. kind })
        return {
          text,
          ("lutra --jobs 1 %s %s"):format(script, host.quote(expression)),
          prints_its_time = true,
        }
      end
      return { contender(form[2]), contender(form[3]) }
    end)
  end
end

-- A binary capture, from the shared folder's generator. Nil without that folder.
local function capture(format, path, megabytes, options)
  local generator = host.shared(format .. "/gen.py")
  local command = generator
    and ("/usr/bin/python3 -B %s %s --mb %d %s"):format(
      host.quote(generator),
      host.quote(path),
      megabytes,
      options or ""
    )
  return command and assert(host.shell(command).status == 0)
end

define("tracedat", function(folder, megabytes)
  if not capture("tracedat", folder .. "/in", megabytes or 100) then
    return nil
  end
  local convert =
    "trace-cmd report -t -i in > text && trace-cmd convert -i in -o zstd --file-version 7 --compression zstd"
  assert(host.shell(convert, folder).status == 0)
  return {
    { "lutra threads", "lutra threads in" },
    { "the same, on version 7 with zstd", "lutra threads zstd" },
    { "the same, on the events as text", "lutra threads text" },
    { "the same, with --memory 64M", "lutra threads in --memory 64M" },
    { "trace-cmd report", "trace-cmd report -i in", slow = true },
  }
end)

define("hitrace", function(folder, megabytes)
  return capture("hitrace", folder .. "/in", megabytes or 100)
    and { { "lutra threads", "lutra threads in" } }
end)

local function trace_processor(query)
  local words = { host.root .. "/spec/checks/perfetto.js", os.getenv "PERFETTO" or "", "in", query }
  for index, word in ipairs(words) do
    words[index] = host.quote(word)
  end
  local command = "node " .. table.concat(words, " ")
  return os.getenv "PERFETTO" and { "the trace processor as WebAssembly", command, slow = true }
    or nil
end

define("perfetto", function(folder, megabytes)
  return capture("perfetto", folder .. "/in", megabytes or 100)
    and {
      { "lutra threads", "lutra threads in" },
      { "the same, with --memory 64M", "lutra threads in --memory 64M" },
      trace_processor "select count(*) from sched",
    }
end)

-- A real start of an Android app, repeated as the file `in`. Nil without the shared folder.
local function repeated_start(folder, megabytes)
  local real = host.shared "mobile/corpus/android15_cold_start.pftrace.zst"
  if not real then
    return nil
  end
  host.shell(("zstd -dc %s > real"):format(host.quote(real)), folder)
  local repeater = host.quote(host.shared "../tools/repeat/repeat_perfetto.py")
  assert(host.shell(("python3 %s real %d in"):format(repeater, megabytes), folder).status == 0)
  return true
end

require "spec.bench.windows"(define, repeated, repeated_start)

-- LUTRA_RELEASE may name an earlier build, whose summary is then the baseline.
define("apps", function(folder, megabytes)
  return repeated_start(folder, megabytes or 100)
    and {
      { "summary", host.quote(os.getenv "LUTRA_RELEASE" or "lutra") .. " summary in" },
      { "lutra frames", "lutra frames in" },
      { "lutra startups", "lutra startups in" },
      { "lutra counters", "lutra counters in" },
    }
end)

define("perfetto-tracks", function(folder, megabytes)
  return capture("perfetto", folder .. "/in", megabytes or 100, "--kind track")
    and { { "lutra top", "lutra top in" }, trace_processor "select count(*) from slice" }
end)

for _, format in ipairs { "tracedat", "hitrace", "perfetto" } do
  define("scale-" .. format, function(folder, megabytes)
    return capture(format, folder .. "/small", megabytes or 10)
      and capture(format, folder .. "/large", 10 * (megabytes or 10))
      and {
        { "lutra threads", "lutra threads small" },
        { "the same, on ten times as much", "lutra threads large" },
      }
  end)
end

local DUCKDB_JSON = [[
  select count(*), sum(e.dur) from (select unnest(traceEvents) as e from read_json('in', maximum_object_size = 1000000000,
    columns = {traceEvents: 'struct(ph varchar, name varchar, ts double, dur double)[]'})) where e.ph = 'X']]

for name, layout in pairs { chrome = "", ["chrome-one-line"] = "--one-line --epoch" } do
  define(name, function(folder, megabytes)
    local generator = host.shared "chrome/gen.py"
    if not generator then
      return nil
    end
    local command = ("/usr/bin/python3 -B %s %d in %s"):format(
      host.quote(generator),
      megabytes or 300,
      layout
    )
    assert(host.shell(command, folder).status == 0)
    return {
      { "lutra top", "lutra top in" },
      { "lutra devices", "lutra devices in" },
      { "lutra gaps", "lutra gaps in" },
      {
        "Python's json.load",
        "/usr/bin/python3 -c " .. host.quote "import json; json.load(open('in'))",
        slow = true,
      },
      { "DuckDB", "duckdb -c " .. host.quote(DUCKDB_JSON), slow = true },
    }
  end)
end

local JOB_COMMANDS = { "top", "devices", "gaps", "summary" }

local function check_kernels(folder, input, job)
  local count = host.shell(("lutra -e '#trace.device_work' %s"):format(input), folder).out
  assert(tonumber(count) == ranks.kernels(job), input .. " lacks kernels")
end

-- Each command on two inputs, with each of the limits. An input is its path and its description.
local function job_race(first, second, limits)
  local race = {}
  for _, command in ipairs(JOB_COMMANDS) do
    for _, limit in ipairs(limits) do
      local line = ("lutra %s %%s%s"):format(command, limit)
      local name = ("lutra %s%s, on %s"):format(command, limit, first[2])
      table.insert(race, { name, line:format(first[1]), is_baseline = true })
      table.insert(race, { "the same, on " .. second[2], line:format(second[1]) })
    end
  end
  return race
end

define("job", function(folder, megabytes)
  local job = ranks.job(64, (megabytes or 600) * 1000000)
  ranks.write_as_one(folder .. "/one.json", job)
  ranks.write_folder(folder .. "/ranks", job)
  check_kernels(folder, "one.json", job)
  check_kernels(folder, "ranks", job)
  return job_race({ "one.json", "one file" }, { "ranks", "64 ranks" }, { "", " --memory 64M" })
end)

-- The size is that of the larger job. A rank is as large in both.
define("scale-job", function(folder, megabytes)
  local large = ranks.job(640, (megabytes or 200) * 1000000)
  ranks.write_folder(folder .. "/small", { size = 64, steps = large.steps })
  ranks.write_folder(folder .. "/large", large)
  check_kernels(folder, "large", large)
  return job_race({ "small", "64 ranks" }, { "large", "640 ranks" }, { "" })
end)

local OF_DEVICES = { "devices %s", "top %s --kernels --by module", "critical-path %s" }

define("nsys", function(folder, megabytes)
  local nsys, race = require "spec.bench.nsys", {}
  local kernels = nsys.generate(folder .. "/in", (megabytes or 300) * 1000000)
  local counted =
    host.shell([[lutra -e 'trace.device_work:value "count(step and module)"' in]], folder)
  assert(tonumber(counted.out) == kernels, "some kernels lack their step or module")
  for index, command in ipairs(OF_DEVICES) do
    race[index] = { "lutra " .. command:gsub(" %%s", ""), "lutra " .. command:format "in" }
  end
  if os.getenv "PANDAS" then
    local command = ("%s -c %s"):format(host.quote(os.getenv "PANDAS"), host.quote(nsys.PANDAS))
    table.insert(
      race,
      { "Python's sqlite3 and pandas, only to read and join", command, slow = true }
    )
  end
  return race
end)

define("scale-nsys", function(folder, megabytes)
  local nsys, race = require "spec.bench.nsys", {}
  nsys.generate(folder .. "/small", (megabytes or 30) * 1000000)
  nsys.generate(folder .. "/large", (megabytes or 30) * 10000000)
  for _, command in ipairs(OF_DEVICES) do
    local name = "lutra " .. command:gsub(" %%s", "")
    table.insert(race, { name, "lutra " .. command:format "small", is_baseline = true })
    table.insert(race, { "the same, on ten times as much", "lutra " .. command:format "large" })
  end
  return race
end)

define("parquet", function(folder, megabytes)
  if not repeated("ohos5_ffrt.ftrace.zst", folder .. "/in", megabytes or 300) then
    return nil
  end
  local sizes = host.shell(
    "for f in csv parquet; do lutra table in events --format $f | wc -c; done",
    folder
  ).out
  host.shell("split -n l/4 in in", folder)
  local csv, parquet = sizes:match "(%d+)%s+(%d+)"
  return {
    { "events as CSV", "lutra table in events --format csv -o csv" },
    {
      ("as Parquet, in %.1f%% of the bytes"):format(100 * parquet / csv),
      "lutra table in events --format parquet -o parquet",
    },
    { "batch table, as CSV", "lutra batch table --name events in -o out" },
    { "the same, of four quarters", "lutra batch table --name events inaa inab inac inad -o out" },
    outputs = "csv parquet out",
  }
end)

-- Writes a perf.data, and gives the options that name its addresses. Nil without the shared folder.
local function sampled(folder, megabytes)
  local generator = host.shared "stacks/gen.py"
  if not generator then
    return nil
  end
  local generate_it = "/usr/bin/python3 -B %s --mb %d in"
  assert(
    host.shell(generate_it:format(host.quote(generator), megabytes or 100), folder).status == 0
  )
  return "--symfs in.root --kallsyms in.root/kallsyms"
end

define("functions", function(folder, megabytes)
  local symbols = sampled(folder, megabytes)
  if not symbols then
    return nil
  end
  return {
    { "lutra functions", "lutra functions in " .. symbols },
    { "the same, on one core", "lutra functions in --jobs 1 " .. symbols },
    {
      "perf report --children",
      "perf report -i in --stdio --children -g none -s sym " .. symbols,
      slow = true,
    },
  }
end)

define("flame", function(folder, megabytes)
  local symbols = sampled(folder, megabytes)
  if not symbols then
    return nil
  end
  local fold = ("perf script -i in %s | mawk -f %s"):format(
    symbols,
    host.quote(host.root .. "/spec/bench/fold.awk")
  )
  return {
    { "lutra flame", "lutra flame in -o out.html " .. symbols },
    { "lutra export --as folded", "lutra export in --as folded -o - " .. symbols },
    { "perf script, folded by mawk", "sh -c " .. host.quote(fold), slow = true },
    outputs = "out.html",
  }
end)

define("ctf", function(folder, megabytes)
  local demo, pairs_fired = host.shared "ctf/demo", (megabytes or 250) * 10000
  local record = host.quote(host.root .. "/spec/bench/record-ctf.sh")
  if not demo then
    return nil
  end
  assert(
    host.shell(("%s %s %d in"):format(record, host.quote(demo), pairs_fired), folder).status == 0
  )
  local ids =
    [[lutra events in demo:begin --format csv | mawk -F, '{ s += $(NF - 2) } END { printf "%.0f", s }']]
  assert(
    tonumber(host.shell(ids, folder).out) == pairs_fired * (pairs_fired - 1) // 2,
    "the ids differ"
  )
  return {
    { "lutra summary", "lutra summary in" },
    { "babeltrace2, to text", "babeltrace2 in", slow = true },
  }
end)

define("ctf-start", function(folder)
  local archive = host.shared "ctf/corpus/kernel_all_events.ctf.tar.zst"
  if not archive then
    return nil
  end
  host.shell(("zstd -dc %s | tar x; mv *.ctf in"):format(host.quote(archive)), folder)
  host.shell(("head -20 %s > text"):format(host.quote(host.sample "demo.ftrace")), folder)
  return {
    { "lutra --version", "lutra --version" },
    { "lutra summary, 20 lines of ftrace", "lutra summary text" },
    { "counting the events of 1,400 classes", "lutra events in" },
    { "lutra summary of those", "lutra summary in" },
    runs = 10,
  }
end)

-- Each line starts an element that never ends, so a scan that went back each time would be quadratic.
for name, line in pairs {
  quotes = '{"ph":"X","ts":1,"args":{"a":"b"c"}},',
  brackets = '{"ph":"X","ts":1,"args":[1,',
} do
  define("scale-json-" .. name, function(folder, megabytes)
    local count = (megabytes or 10) * 1000000 // #line
    for file, times in pairs { small = count, large = 10 * count } do
      host.write(folder .. "/" .. file, '[{"ph":"i","ts":1},' .. line:rep(times))
    end
    return {
      { "lutra summary", "lutra summary small" },
      { "the same, on ten times as much", "lutra summary large" },
    }
  end)
end

define("duckdb", function(folder)
  if not repeated("systrace_legacy.html.zst", folder .. "/in", nil, 10) then
    return nil
  end
  local commands = "lutra threads in --top 3; lutra latency in --min-count 100 --top 3;"
    .. "lutra top in --longest --top 3; lutra cpus in --from 50262s --to 50263s"
  local queries = host.quote(host.shared "../notes/questions/five.duckdb.sql")
  return {
    { "threads, latency, top and cpus", "sh -c " .. host.quote(commands) },
    { "DuckDB", "sh -c " .. host.quote("TRACE=in duckdb < " .. queries), slow = true },
  }
end)

return races
