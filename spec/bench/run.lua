-- Times lutra beside other programs on generated input. They take turns, so that a busy machine
-- slows them alike, and each figure is the median of whole-process wall times.
package.path = "./?.lua;" .. package.path
local core = require "lutra.core"
local host = require "spec.support.host"
local lutra = require "lutra"

local FORMATS = { "ftrace", "ascend", "pocl", "utrace", "simgrid" }
local ROUNDS, SLOW_ROUNDS = 9, 3

local function contenders(bench)
  local list = {
    {
      name = "lutra " .. bench.lutra:match "%S+",
      command = host.quote(host.binary) .. " " .. bench.lutra,
    },
    { name = "lutra summary", command = host.quote(host.binary) .. " summary in" },
    { name = "wc -l", command = "wc -l " .. (bench.files or "in") },
  }
  if bench.awk then
    list[#list + 1] = {
      name = "mawk, one question",
      command = "mawk " .. host.quote(bench.awk) .. " " .. (bench.files or "in"),
    }
  end
  local script, arguments = bench.reference:match "^(%S+) (.*)"
  if host.shared(script) then
    local command = ("/usr/bin/python3 -B %s %s"):format(host.quote(host.shared(script)), arguments)
    list[#list + 1] = { name = "the Python script", command = command, slow = true }
  end
  return list
end

local function time_once(contender, bench, folder)
  local inside = "cd " .. host.quote(folder) .. " && "
  assert(os.execute(inside .. "rm -rf " .. bench.outputs))
  local start = core.now()
  local ok = os.execute(
    ("%sexec /usr/bin/time -f %%M -o .peak %s >.log 2>&1"):format(inside, contender.command)
  )
  table.insert(contender, core.now() - start)
  assert(ok, contender.name .. " failed: " .. host.read(folder .. "/.log"))
  contender.peak = tonumber(host.read(folder .. "/.peak")) * 1024
end

local function race(name, megabytes, rows)
  local bench, folder = require("spec.bench." .. name), host.folder()
  bench.generate(folder .. "/in", megabytes * 1000000, 1)
  local list = contenders(bench)
  for round = 1, ROUNDS do
    for _, contender in ipairs(list) do
      if round <= SLOW_ROUNDS or not contender.slow then
        time_once(contender, bench, folder)
      end
    end
  end
  for _, contender in ipairs(list) do
    table.sort(contender)
    contender.median = contender[(#contender + 1) // 2]
    local ratio = ("%.2fx"):format(contender.median / list[1].median)
    rows:add(
      name,
      contender.name,
      contender.median,
      megabytes * 1000000000 // contender.median,
      ratio,
      contender.peak
    )
  end
  os.execute("rm -rf " .. host.quote(folder))
end

return lutra.command {
  summary = "Time lutra beside other programs",
  input = false,
  options = {
    { "name", choices = FORMATS, help = "the format (default: all)" },
    { "--mb", type = "int", default = 30, help = "size of the input" },
  },
  run = function(_, options)
    local rows =
      lutra.builder { "format", "program", "time:duration", "MB/s", "ratio", "peak memory:bytes" }
    for _, name in ipairs(options.name and { options.name } or FORMATS) do
      race(name, options.mb, rows)
    end
    return rows:finish()
  end,
}
