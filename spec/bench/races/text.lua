-- Races on text: the conversions, and questions about threads.
local define = require("spec.bench.races.list").define
local host = require "spec.support.host"
local inputs = require "spec.bench.inputs"

for _, format in ipairs(inputs.FORMATS) do
  define(format, function(folder, megabytes)
    local bench = inputs.generate(format, folder .. "/in", megabytes or 30)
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
  inputs.generate("ftrace", folder .. "/in", megabytes or 30)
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
  inputs.generate("ftrace", folder .. "/in", megabytes or 300)
  return threads_race()
end)

define("threads-real", function(folder, megabytes)
  return inputs.repeated("ohos5_ffrt.ftrace.zst", folder .. "/in", megabytes or 300)
    and threads_race()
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
  inputs.generate("ftrace", folder .. "/in", megabytes or 300)
  return explaining_race "gallery"
end)

define("explain-real", function(folder, megabytes)
  return inputs.repeated("ohos5_ffrt.ftrace.zst", folder .. "/in", megabytes or 300)
    and explaining_race "2858"
end)

define("duckdb", function(folder)
  if not inputs.repeated("systrace_legacy.html.zst", folder .. "/in", nil, 10) then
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
