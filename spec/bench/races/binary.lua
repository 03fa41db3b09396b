-- Races on binary captures.
local define = require("spec.bench.races.list").define
local host = require "spec.support.host"
local inputs = require "spec.bench.inputs"

define("tracedat", function(folder, megabytes)
  if not inputs.capture("tracedat", folder .. "/in", megabytes or 100) then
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
  return inputs.capture("hitrace", folder .. "/in", megabytes or 100)
    and { { "lutra threads", "lutra threads in" } }
end)

define("perfetto", function(folder, megabytes)
  return inputs.capture("perfetto", folder .. "/in", megabytes or 100)
    and {
      { "lutra threads", "lutra threads in" },
      { "the same, with --memory 64M", "lutra threads in --memory 64M" },
    }
end)

-- LUTRA_RELEASE may name an earlier build, whose summary is then the baseline.
define("apps", function(folder, megabytes)
  return inputs.repeated_start(folder, megabytes or 100)
    and {
      { "summary", host.quote(os.getenv "LUTRA_RELEASE" or "lutra") .. " summary in" },
      { "lutra frames", "lutra frames in" },
      { "lutra startups", "lutra startups in" },
      { "lutra counters", "lutra counters in" },
    }
end)

define("perfetto-tracks", function(folder, megabytes)
  return inputs.capture("perfetto", folder .. "/in", megabytes or 100, "--kind track")
    and { { "lutra top", "lutra top in" } }
end)

for _, format in ipairs { "tracedat", "hitrace", "perfetto" } do
  define("scale-" .. format, function(folder, megabytes)
    return inputs.capture(format, folder .. "/small", megabytes or 10)
      and inputs.capture(format, folder .. "/large", 10 * (megabytes or 10))
      and {
        { "lutra threads", "lutra threads small" },
        { "the same, on ten times as much", "lutra threads large" },
      }
  end)
end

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

define("exported", function(folder, megabytes)
  inputs.exported(folder, megabytes or 300)
  return {
    { "lutra threads, on ftrace text", "lutra threads text" },
    { "the same, on its export as Perfetto's protobuf", "lutra threads in" },
  }
end)
