-- Times lutra beside other programs on generated input. They take turns, so that a busy machine
-- slows them alike, and each figure is the median of whole-process wall times.
package.path = "./?.lua;./?/init.lua;" .. package.path
local cjson = require "cjson"
local host = require "spec.support.host"
local lutra = require "lutra"
local races = require "spec.bench.races"

local ROUNDS, SLOW_ROUNDS = 9, 3

-- hyperfine starts the program with no shell between.
local function time_once(contender, race, folder)
  if contender.prints_its_time then
    return table.insert(
      contender.times,
      assert(math.tointeger(host.shell(contender[2], folder).out))
    )
  end
  local result = host.shell(
    ("%s\nhyperfine -N --output=pipe --prepare 'rm -rf %s' --runs %d --export-json .json %s"):format(
      contender.before or "",
      race.outputs or "none",
      race.runs or 1,
      host.quote(contender[2])
    ),
    folder
  )
  assert(result.status == 0, contender[1] .. " failed: " .. result.err)
  for _, seconds in ipairs(cjson.decode(host.read(folder .. "/.json")).results[1].times) do
    table.insert(contender.times, math.floor(seconds * 1e9))
  end
end

local function peak_memory(contender, folder)
  host.shell(
    ("%s\n/usr/bin/time -f %%M -o .peak %s >/dev/null"):format(contender.before or "", contender[2]),
    folder
  )
  return tonumber(host.read(folder .. "/.peak")) * 1024
end

local function run(name, megabytes, rows)
  local folder = host.folder()
  local race = races.by_name[name](folder, megabytes)
  if not race then
    return lutra.warn(name .. " is left out: it needs the shared folder")
  end
  for round = 1, ROUNDS do
    for _, contender in ipairs(race) do
      contender.times = contender.times or {}
      if round <= SLOW_ROUNDS or not contender.slow then
        time_once(contender, race, folder)
      end
    end
  end
  local baseline = race[1]
  for _, contender in ipairs(race) do
    if contender.is_baseline then
      baseline = contender
    end
    table.sort(contender.times)
    contender.median = contender.times[(#contender.times + 1) // 2]
    local peak = not contender.slow and peak_memory(contender, folder) or nil
    rows:add(
      name,
      contender[1],
      contender.median,
      ("%.2fx"):format(contender.median / baseline.median),
      peak
    )
  end
  os.execute("rm -rf " .. host.quote(folder))
end

return lutra.command {
  summary = "Time lutra beside other programs",
  input = false,
  options = {
    { "races", many = true, choices = races.names, help = "what to time (default: all)" },
    { "--mb", type = "int", help = "size of the input (default: each race's own)" },
  },
  run = function(_, options)
    local rows = lutra.builder { "race", "program", "time:duration", "ratio", "peak memory:bytes" }
    for _, name in ipairs(#options.races > 0 and options.races or races.names) do
      run(name, options.mb, rows)
    end
    return rows:finish()
  end,
}
