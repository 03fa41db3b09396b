-- How time grows with the input, and what a limit on memory costs.
local define = require("spec.bench.races.list").define
local host = require "spec.support.host"
local inputs = require "spec.bench.inputs"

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

for _, format in ipairs(inputs.FORMATS) do
  local bench = require("spec.bench." .. format)
  define_scaling(format, bench.lutra, function(path, factor, megabytes)
    inputs.generate(format, path, factor * megabytes)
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
    inputs.generate("simgrid", path, factor * megabytes)
  end)
end

define_scaling("checked-ranks", "mpi-check in", function(path, factor)
  require("spec.bench.simgrid").generate(path, factor * 30000000, 1, factor * 1000)
end)

for _, arguments in ipairs { "ffrt -f in -o out", "threads in", "top in", "pocl in -o out" } do
  local name = arguments:match "%S+"
  define("spill-" .. name, function(folder, megabytes)
    inputs.generate(name == "pocl" and name or "ftrace", folder .. "/in", megabytes or 2000)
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
