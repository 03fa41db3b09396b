-- Races of exports.
local define = require("spec.bench.races.list").define
local host = require "spec.support.host"
local inputs = require "spec.bench.inputs"
local lutra = require "lutra"

define("exports", function(folder, megabytes)
  inputs.generate("ftrace", folder .. "/in", megabytes or 100)
  local race = { { "lutra summary", "lutra summary in" } }
  for _, ending in ipairs { "json", "pftrace", "parquet", "sqlite" } do
    local command = "lutra export in -o out." .. ending
    table.insert(race, { command, command })
  end
  race.outputs = "out.json out.pftrace out.parquet out.sqlite"
  return race
end)

define("parquet", function(folder, megabytes)
  if not inputs.repeated("ohos5_ffrt.ftrace.zst", folder .. "/in", megabytes or 300) then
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

-- A window of 200 ms from the middle of a large trace, in Perfetto's format, beside `top` on the whole trace.
local LENGTH, MOST_BYTES = 200000000, 5000000

local function race_on(folder)
  local slices = lutra.open(folder .. "/in").slices
  local export = ("lutra export in --from %dns --for %dns -o window.pftrace"):format(
    slices:value "median(ts)",
    LENGTH
  )
  assert(host.shell(export, folder).status == 0)
  local size = #host.read(folder .. "/window.pftrace")
  assert(size < MOST_BYTES, "the window takes " .. lutra.show(size, "bytes"))
  return {
    { "lutra top", "lutra top in" },
    { ("a window of 200 ms, which takes %s"):format(lutra.show(size, "bytes")), export },
    outputs = "window.pftrace",
  }
end

define("window", function(folder, megabytes)
  inputs.generate("ftrace", folder .. "/in", megabytes or 100)
  return race_on(folder)
end)

define("window-ftrace", function(folder, megabytes)
  return inputs.repeated("ohos5_ffrt.ftrace.zst", folder .. "/in", megabytes or 100)
    and race_on(folder)
end)

define("window-android", function(folder, megabytes)
  return inputs.repeated_start(folder, megabytes or 100) and race_on(folder)
end)

define("window-chrome", function(folder, megabytes)
  local generator = host.shared "chrome/gen.py"
  return generator
    and host.shell(
      ("/usr/bin/python3 -B %s %d in"):format(host.quote(generator), megabytes or 100),
      folder
    ).status == 0
    and race_on(folder)
end)
