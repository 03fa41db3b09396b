-- Fuzz targets for each format, from the file to every command's output. An input may be refused, but
-- only with a message that is meant for the user.
local captures = require "spec.support.captures"
local cjson = require "cjson"
local common = require "spec.fuzz.common"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lfs = require "lfs"
local lutra = require "lutra"
local perf = require "spec.support.perf"
local settings = require "lutra.base.settings"

local targets = {}

local function unless_refused(f, ...)
  local ok, result = xpcall(f, errors.as_failure, ...)
  settings.log:take()
  assert(ok or not result.is_mistake and result.status ~= 2, tostring(not ok and result))
  return ok and result or nil
end

local function write(path, bytes)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(bytes))
end

-- What commands print is of no interest.
local function quietly(f, ...)
  local stdout, say = io.stdout, print
  local sink <close> = assert(io.open("/dev/null", "w"))
  rawset(io, "stdout", sink)
  rawset(_G, "print", function() end)
  local ok, problem = pcall(f, ...)
  rawset(io, "stdout", stdout)
  rawset(_G, "print", say)
  assert(ok, problem)
end

local function ask(trace, name, folder)
  local writes = { ffrt = true, ascend = true, pocl = true, export = true, report = true }
  local options = name == "top" and { from = "+1" } or {}
  if writes[name] or name == "simgrid-convert" or name == "intel-measure" then
    options = { output = folder .. "/" .. name, verbose = name == "intel-measure" or nil }
  end
  local rows, for_people = trace:run(name, options)
  if rows then
    cjson.decode(rows:render "json")
    lutra.save("/dev/null", for_people or "")
  elseif name == "pocl" or name == "export" then
    cjson.decode(common.read(folder .. "/" .. name))
  end
end

-- Some columns of a binary capture are made only when they are read. Its mutations seldom change its length,
-- so its hash chooses a command, for one input in eight.
local function examine_binary(trace, commands, input, folder)
  local choice = tonumber(core.hash(input):sub(1, 6), 16)
  for _, name in ipairs {
    "events",
    "slices",
    "counters",
    "states",
    "flows",
    "syscalls",
    "binder",
    "samples",
    "stacks",
    "waits",
  } do
    unless_refused(function()
      return trace:has(name) and trace[name]:render "json"
    end)
  end
  if choice % 8 == 0 then
    quietly(unless_refused, ask, trace, commands[choice // 8 % #commands + 1], folder)
  end
end

-- Each input gets the summary, and one more command in turn by its length.
local function examine(path, format, commands, input, folder)
  local trace =
    unless_refused(lutra.open, path, #input % 5 > 0 and { input_format = format } or nil)
  if trace and trace.format == format and trace:is_binary() and trace:has "states" then
    examine_binary(trace, commands, input, folder)
  elseif trace and trace.format == format and unless_refused(trace.lines, trace) then
    quietly(unless_refused, ask, trace, "summary", folder)
    quietly(unless_refused, ask, trace, commands[#input % #commands + 1], folder)
  end
end

local function of_file(format, folder, pattern, commands)
  return {
    seeds = function()
      return common.contents("spec/samples/" .. folder, pattern)
    end,
    try = function(input, scratch)
      write(scratch .. "/input", input)
      examine(scratch .. "/input", format, commands, input, scratch)
    end,
  }
end

targets.ftrace = of_file(
  "ftrace",
  "ftrace",
  "ftrace/[^/]*$",
  { "ffrt", "ffrt-tasks", "export", "report", "top", "cpus", "why" }
)
targets["perf-script"] =
  of_file("ftrace", "stacks", "01_text", { "functions", "events", "threads" })
targets.folded = of_file("folded", "stacks", "folded", { "functions" })

local OF_KERNELS =
  { "summary", "counters", "ffrt", "threads", "export", "report", "top", "cpus", "latency" }

local function of_binary(format, ending, ...)
  local target, built = of_file(format, format, ending, OF_KERNELS), { ... }
  local samples = target.seeds
  function target.seeds()
    local seeds = samples()
    return table.move(built, 1, #built, #seeds + 1, seeds)
  end
  return target
end

targets.tracedat =
  of_binary("tracedat", "%.dat$", captures.kernel(), captures.kernel { version = 7, zlib = true })
targets.hitrace = of_binary("hitrace", "%.sys$", captures.hitrace(captures.two_cpus()))
targets.htrace = of_binary("htrace", "%.htrace$")
targets.perfetto = of_binary(
  "perfetto",
  "%.pftrace$",
  captures.perfetto_kernel(),
  captures.perfetto_tracks(),
  captures.perfetto_samples()
)

-- An input is a recording. Its stacks are built whichever command its hash chooses.
targets.perf = {
  seeds = perf.assorted,
  try = function(input, scratch)
    write(scratch .. "/input", input)
    local trace = unless_refused(lutra.open, scratch .. "/input", { input_format = "perf" })
    for _, name in ipairs(trace and { "samples", "waits", "stacks", "threads", "processes" } or {}) do
      unless_refused(function()
        return trace[name]:render "json"
      end)
    end
    if trace then
      examine_binary(trace, { "summary", "functions", "threads", "report" }, input, scratch)
    end
  end,
}

targets.lttng = of_file(
  "lttng",
  "pocl",
  "%.txt$",
  { "pocl", "pocl-commands", "export", "report", "threads", "latency", "pocl" }
)

-- An input is a byte that chooses some metadata, and then a file of packets.
local CTF_SAMPLES = { "types_1", "types_2", "variant_1", "variant_2" }

targets.ctf = {
  seeds = function()
    local seeds = {}
    for index, name in ipairs(CTF_SAMPLES) do
      for _, bytes in ipairs(common.contents("spec/samples/ctf/" .. name, "_%d$")) do
        seeds[#seeds + 1] = string.char(index - 1) .. bytes:gsub("\0+$", "\0\0\0\0")
      end
    end
    return seeds
  end,
  try = function(input, scratch)
    local folder, sample = scratch .. "/trace", CTF_SAMPLES[(input:byte() or 0) % #CTF_SAMPLES + 1]
    lfs.mkdir(folder)
    write(folder .. "/metadata", common.read("spec/samples/ctf/" .. sample .. "/metadata"))
    write(folder .. "/stream", input:sub(2))
    examine(folder, "lttng", { "summary", "events", "export", "top" }, input, scratch)
  end,
}

targets["pocl-log"] =
  of_file("pocl-log", "pocl", "%.log$", { "pocl", "pocl-commands", "export", "report" })
targets.utrace = of_file(
  "utrace",
  "utrace",
  ".",
  { "intel-measure", "gpu-frames", "gpu-top", "export", "report", "top" }
)
targets.chrome =
  of_file("chrome", "chrome", ".", { "devices", "gaps", "export", "report", "top", "events" })
targets.nsys =
  of_file("nsys", "nsys", ".", { "devices", "gaps", "critical-path", "export", "report", "top" })
targets.simgrid =
  of_file("simgrid", "simgrid", ".", { "simgrid-convert", "mpi-check", "mpi-stats", "report" })
targets.paje = of_file("paje", "paje", "%.paje$", { "mpi-waits", "top", "export", "report" })

-- Ranks that share one file need no list.
function targets.simgrid.seeds()
  local seeds = {}
  for _, list in ipairs(common.files("spec/samples/simgrid", "/list%.txt$")) do
    seeds[#seeds + 1] = table.concat(common.contents(list:match "^(.*)/", "%d[^/]*$"))
  end
  return seeds
end

local OF_DEVICES = { "devices", "gaps", "collectives", "export", "report", "top" }

targets["ascend-db"] = of_file("ascend-db", "ascend-ranks", "%.db$", OF_DEVICES)
targets["ascend-summary"] =
  of_file("ascend-summary", "ascend-ranks", "/[ck][%l_]+%.%l+$", OF_DEVICES)

-- An input is a job: each file's name and then its bytes, after a mark.
local MARK = "\n@file "

targets.ascend = {
  seeds = function()
    local seeds = {}
    for name in lfs.dir "spec/samples/ascend" do
      local parts = {}
      for index, path in
        ipairs(name:find "^%." and {} or common.files("spec/samples/ascend/" .. name, "."))
      do
        parts[index] = MARK .. path:match "[^/]*$" .. "\n" .. common.read(path)
      end
      seeds[#seeds + 1] = parts[1] and table.concat(parts)
    end
    table.sort(seeds)
    return seeds
  end,
  try = function(input, scratch)
    local job = scratch .. "/job"
    lfs.mkdir(job)
    for _, path in ipairs(common.files(job, ".")) do
      os.remove(path)
    end
    for start, name, first in input:gmatch("()" .. MARK .. "(%w[%w._]*)\n()") do
      write(
        job .. "/" .. name:sub(1, 100),
        input:sub(first, (input:find(MARK, start + 1, true) or 0) - 1)
      )
    end
    examine(
      job,
      "ascend",
      { "ascend", "ascend-ops", "ascend-steps", "export", "report", "top" },
      input,
      scratch
    )
  end,
}

return targets
