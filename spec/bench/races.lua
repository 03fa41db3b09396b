-- Each race makes its input in a folder, and gives its contenders: a name and a command. Ratios are
-- to the first.
local host = require "spec.support.host"
local lutra = require "lutra"

local races = { NAMES = {} }

local function define(name, make)
  races[name], races.NAMES[#races.NAMES + 1] = make, name
end

local function generate(format, path, megabytes)
  local bench = require("spec.bench." .. format)
  bench.generate(path, math.floor(megabytes * 1000000), 1)
  return bench
end

for _, format in ipairs { "ftrace", "ascend", "pocl", "utrace", "simgrid" } do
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
  return {
    { "lutra ffrt", "lutra ffrt in" },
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
