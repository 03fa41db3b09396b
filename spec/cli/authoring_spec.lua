local host = require "spec.support.host"

local DEMO = host.quote(host.sample "demo.ftrace")

-- The user's folder is c/lutra.
local function as_user(text, files)
  return host.with_files(files or {}, "export XDG_CONFIG_HOME=c\n" .. text)
end

describe("lutra new", function()
  it("writes a command that works", function()
    local result =
      as_user("lutra new command mine && lutra mine --over 7.2ms --format csv " .. DEMO)
    assert.equal(
      "c/lutra/scripts/mine.lua\nname,count,total,p99\nPaint,1,7415000,7415000\n",
      result.out
    )
  end)

  it("writes a format that works", function()
    local log = "# jobs\n1.000 worker=1 begin load page\n1.250 worker=1 end load page\n"
    local result = as_user(
      "lutra new format mine && lutra sql log 'select name, dur from slices' --format csv",
      { log = log }
    )
    assert.equal("c/lutra/formats/mine.lua\nname,dur\nload page,250000000\n", result.out)
  end)

  it("writes a model that works", function()
    local format = [[
      local lutra = require "lutra"
      local line = lutra.rule "{ts:seconds} queue {queue} {change:int}"
      local tables = { queue_events = function(trace) return trace.source:match(line) end }
      return lutra.format { summary = "", detect = line, models = { "mine" }, tables = tables }
    ]]
    local result = as_user(
      "lutra new model mine && lutra sql log 'select length from queue_lengths' --format csv; lutra new model kernel",
      { log = "1.0 queue a 3\n1.5 queue a -1\n", ["c/lutra/formats/spool.lua"] = format }
    )
    assert.equal("c/lutra/models/mine.lua\nlength\n3\n2\n", result.out)
    assert.matches("lutra copy models/kernel", result.err)
  end)

  it("overwrites and hides nothing", function()
    local result = as_user(
      "lutra new command a; cat c/lutra/scripts/a.lua; lutra new format ftrace; lutra new command ../x; ls c/lutra",
      { ["c/lutra/scripts/a.lua"] = "mine\n" }
    )
    assert.equal("mine\nscripts\n", result.out)
    assert.matches("exists already.*lutra copy formats/ftrace.*cannot be a name", result.err)
  end)
end)

describe("lutra copy", function()
  it("copies all of a name, or just what is asked for", function()
    assert.equal(
      "c/lutra/analyses/ffrt.lua\nc/lutra/layouts/ffrt.lua\nc/lutra/models/ffrt/implied.lua\nc/lutra/models/ffrt/init.lua\n"
        .. "c/lutra/models/ffrt/phases.lua\nc/lutra/models/ffrt/tasks.lua\nc/lutra/scripts/ffrt.lua\n",
      as_user("lutra copy ffrt").out
    )
    assert.equal("c/lutra/formats/ftrace/lines.lua\n", as_user("lutra copy ftrace/lines").out)
    assert.matches("did you mean 'summary'", as_user("lutra copy sumary").err)
  end)

  it("writes nothing if any file exists", function()
    local result = as_user(
      "lutra copy ffrt; echo $?; ls c/lutra; cat c/lutra/*/*",
      { ["c/lutra/scripts/ffrt.lua"] = "mine\n" }
    )
    assert.equal("1\nscripts\nmine\n", result.out)
  end)

  it("gives a format whose changed rule counts at once", function()
    local result = as_user([[
      sed 's/\[\(00[0-9]\)\]/<\1>/' ]] .. DEMO .. [[ > odd
      lutra table odd switches; echo $?
      lutra copy formats/ftrace > /dev/null
      sed -i 's/"\[{cpu:id}\] " \.\. FLAGS/"<{cpu:id}> " .. FLAGS/' c/lutra/formats/ftrace/lines.lua
      lutra -e '#trace.switches' odd
      lutra list --format csv | grep ^format,ftrace]])
    assert.matches("^1\n115\nformat,ftrace,c/lutra/formats/ftrace/init.lua,", result.out)
  end)
end)

describe("a user's broken file", function()
  local files = {
    ["c/lutra/scripts/bad.lua"] = "\nlocal x = nil + 1",
    ["c/lutra/formats/late.lua"] = 'return require("lutra").format { summary = "Late", tables = {},\n'
      .. " detect = function(s) return s:bytez() end }",
  }

  it("is listed with its error", function()
    local out = as_user("lutra list --format csv", files).out
    assert.matches("\ncommand,bad,c/lutra/scripts/bad.lua,broken: c/lutra/scripts/bad.lua:2: ", out)
    assert.matches("\ncommand,repl,built in,.*\ncommand,summary,bundled,.What a trace holds", out)
    assert.matches("\nformat,late,c/lutra/formats/late.lua,Late\n", out)
  end)

  it("stops no other command", function()
    local result = as_user("lutra -e '#trace.tasks' " .. DEMO, files)
    assert.same({ 0, "22\n" }, { result.status, result.out })
    assert.matches(
      "'late' is left out: c/lutra/formats/late.lua:2: .*did you mean 'bytes'",
      result.err
    )
  end)
end)

describe("a user's mistake", function()
  local function error_of(code)
    local script = 'local lutra = require "lutra"; local trace = lutra.open(...)\n' .. code
    local result = host.with_files({ ["s.lua"] = script }, "lutra s.lua " .. DEMO)
    assert.equal(1, result.status)
    assert.is_nil(result.err:find("[lutra", 1, true), result.err)
    return result.err
  end

  it("is placed on its own line of a chain", function()
    assert.matches(
      "^lutra: s.lua:4: .*no column 'pdi'",
      error_of 'local x = trace.events\n:head(5)\n:select "track = pdi"'
    )
  end)

  it("names the user's line and the nearest name, and none of lutra's internals", function()
    for code, message in pairs {
      ["lutra.opne 'x'"] = "did you mean 'open'",
      ["local x = trace.slice"] = "did you mean 'slices'",
      ["trace.slices:filter 'x'"] = "did you mean 'where'",
      ["for _ in ipairs(trace.slices) do end"] = "not a list",
      ["trace.slices:spans { opne = '' }"] = "did you mean 'open'",
      ["trace.source:join(5)"] = "",
    } do
      assert.matches("^lutra: s.lua:2: .*" .. message, error_of(code))
    end
  end)
end)

describe("a user's format", function()
  local function slices_of(columns, binary)
    local format = ([[local lutra = require "lutra"
      return lutra.format { summary = "", binary = %s, tables = { slices = function(trace)
        return trace.source:match(lutra.rule "%s")
      end } }]]):format(binary, columns)
    return host.with_files(
      { ["own/formats/f.lua"] = format, log = "1.5 2\nx\n" },
      "lutra table log slices --input-format f"
    )
  end

  it("gets the units of the common columns by their names", function()
    assert.matches("\n1.500000 s  2.000 s\n", slices_of("{ts:seconds} {dur:seconds}", false).out)
    assert.matches(
      "'ts' must be whole nanoseconds, not float",
      slices_of("{ts:float} {dur:int}", false).err
    )
  end)

  it("has no line numbers if it is binary", function()
    assert.matches("log, byte 6: unreadable", slices_of("{ts:seconds} {dur:int}", true).err)
  end)
end)
