-- Races on profilers' files: JSON, jobs of many ranks, databases and sampled stacks.
local define = require("spec.bench.races.list").define
local host = require "spec.support.host"
local ranks = require "spec.bench.ranks"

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
