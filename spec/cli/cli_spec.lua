-- The command line, through the real binary.
local host = require "spec.support.host"

local TRACE = host.quote(host.sample "ftrace/01_ffrt40.ftrace")
local CUT = host.quote(host.sample "ftrace/22_cut_short.ftrace")

local JOBS_FORMAT = [[
local lutra = require "lutra"
local line = lutra.rule "{ts:seconds} worker={track:int} {phase} {name:rest}"
return lutra.format {
  summary = "Job log",
  detect = line,
  tables = {
    events = function(trace) return trace.source:match(line) end,
    slices = function(trace)
      return trace.events:spans { by = "track", open = "phase == 'begin'", close = "phase == 'end'" }
    end,
  },
}
]]

local SLOW_COMMAND = [[
local lutra = require "lutra"
return lutra.command {
  summary = "Slices over a threshold, by name",
  options = { { "--over", type = "duration", default = "1ms", help = "shortest slice to count" } },
  run = function(trace, options)
    return trace.slices:where("dur > $over", options):group("name", { count = "count()", p99 = "p99(dur)" }):sort "-p99"
  end,
}
]]

local JOBS_LOG = [[
1.000 worker=1 begin load page
1.001 worker=2 begin parse
1.003 worker=2 end parse
1.004 worker=1 begin parse
1.0045 worker=1 end parse
1.010 worker=1 end load page
1.011 worker=2 begin never ends
]]

local with_files = host.with_files

local function with_jobs(text, log)
  return with_files({
    ["own/formats/jobs.lua"] = JOBS_FORMAT,
    ["own/scripts/slow.lua"] = SLOW_COMMAND,
    log = log or JOBS_LOG,
  }, text)
end

local function expect_failure(result, status, pattern)
  assert.same({ status, "" }, { result.status, result.out })
  assert.matches("^lutra: [^\n]*" .. pattern .. "[^\n]*\n$", result.err)
end

describe("a user's format and command", function()
  it("work together", function()
    local result =
      with_jobs "lutra slow log --format csv && lutra slow log --over 5ms --format jsonl"
    assert.equal(
      'name,count,p99\nload page,1,10000000\nparse,1,2000000\n{"name":"load page","count":1,"p99":10000000}\n',
      result.out
    )
    assert.equal("", result.err)
  end)

  it("get the common tables, with null for what they lack", function()
    local out =
      with_jobs("for t in slices marks counters; do lutra table log $t --format csv; done").out
    assert.matches(
      "ts,dur,self,depth,name,category,process,track,phase\n1000000000,10000000,9500000,0,load page,,,1,",
      out,
      1,
      true
    )
    assert.matches("\n1011000000,unfinished,never ends,,2,", out, 1, true)
    assert.matches("\nts,name,value,process,dur\n$", out)
  end)

  it("get a summary", function()
    local out = with_jobs("lutra summary log").out
    assert.matches(
      "format +jobs\nevents +7\nstart +1.000000 s\nduration +11.000 ms\nslices +3\n",
      out
    )
    assert.matches("10.000 ms +1 +10.000 ms +load page", out)
    assert.matches(
      "\nduration,11000000,duration,\n",
      with_jobs("lutra summary log --format csv").out,
      1,
      true
    )
  end)

  it("appear in the help", function()
    assert.matches("\n  slow +Slices over a threshold, by name\n", with_jobs("lutra --help").out)
    assert.matches(
      "%-%-over OVER +shortest slice to count %(default: 1ms%)",
      with_jobs("lutra slow --help").out
    )
  end)

  it("work with bundled ones, and as a file", function()
    assert.matches(
      "FFRT::%[decode%]|7,2,101000",
      with_jobs("lutra own/scripts/slow.lua " .. TRACE .. " --over 10us --format csv").out
    )
  end)

  it("warn of unreadable lines, which fail --strict", function()
    local log = JOBS_LOG .. "oops\n"
    local warning = 'lutra: warning: log:8: unreadable lines: 1 ("oops")\n'
    for options, status in pairs { [""] = 0, ["--strict"] = 3 } do
      local result = with_jobs("lutra slow log " .. options, log)
      assert.same({ status, warning }, { result.status, result.err })
      assert.matches("load page", result.out)
    end
  end)

  it("warn of a last line that may be cut", function()
    assert.matches("log:7: .*may be cut", with_jobs("lutra slow log", JOBS_LOG:sub(1, -4)).err)
  end)
end)

describe("the search path", function()
  local function command(word)
    return ('return require("lutra").command { summary = "", input = false, run = function() print "%s" end }'):format(
      word
    )
  end

  it("goes through LUTRA_PATH, the user's folder, then what is bundled", function()
    local files = {
      ["own/scripts/table.lua"] = command "path",
      ["c/lutra/scripts/table.lua"] = command "config",
    }
    assert.equal(
      "path\nconfig\n",
      with_files(files, "export XDG_CONFIG_HOME=$PWD/c; lutra table; LUTRA_PATH= lutra table").out
    )
  end)

  it("never reaches the working directory or the trace's folder", function()
    local bait = 'print "ran"'
    local files = {
      ["formats/x.lua"] = bait,
      ["scripts/summary.lua"] = bait,
      ["re.lua"] = bait,
      ["x.lua"] = bait,
      ["s.lua"] = 'require "re"; print((pcall(require, "x")))',
    }
    local result = with_files(
      files,
      ("cp %s t; export LUTRA_PATH=: LUA_PATH='./?.lua'; lutra summary t; lutra s.lua"):format(
        TRACE
      )
    )
    assert.is_nil(result.out:find "ran\n")
    assert.matches("false\n$", result.out)
  end)

  it("passes over a broken format", function()
    local result =
      with_files({ ["own/formats/bad.lua"] = "\nlocal = 1" }, "lutra summary " .. TRACE)
    assert.equal(0, result.status)
    assert.matches("the format 'bad' is left out: own/formats/bad.lua:2:", result.err, 1, true)
  end)
end)

describe("lutra", function()
  it("tells its version and its commands", function()
    assert.matches("^lutra %d+%.%d+%.%d+\n$", host.run("--version").out)
    assert.matches(
      "\nWhat is in this trace%?\n.*\n  summary .*\nWhat takes the time%?\n.*\n  top ",
      host.run("--help").out
    )
    assert.equal(2, host.shell("lutra").status)
  end)

  it("runs a file with its arguments", function()
    local script = 'local trace = require("lutra").open(arg[1]); print(#trace.events, ...)'
    assert.matches(
      "^20\t.*\t%-%-x\n$",
      with_files({ ["s.lua"] = script }, "lutra --jobs=1 s.lua " .. TRACE .. " --x").out
    )
  end)

  it("lists a trace's tables", function()
    assert.matches(
      "\nsched,4,ts dur cpu tid end_state\n",
      host.shell("lutra table --format csv " .. TRACE).out,
      1,
      true
    )
  end)

  it("prints a script's warnings even when it leaves early", function()
    local script = 'local _ = require("lutra").open(...).events; os.exit(0)'
    local result = with_files({ ["s.lua"] = script }, "lutra --strict s.lua " .. CUT)
    assert.equal(3, result.status)
    assert.matches("unreadable lines: 1", result.err)
  end)

  it("warns only of what was read, unless asked to be strict", function()
    local script = { ["s.lua"] = 'require("lutra").open(...)' }
    assert.equal("", with_files(script, "lutra s.lua " .. CUT).err)
    assert.equal(3, with_files(script, "lutra --strict s.lua " .. CUT).status)
    assert.equal(0, host.shell("lutra summary --strict " .. TRACE).status)
  end)

  it("shows a progress bar on long work, only on a terminal", function()
    local script = [[
      local lutra, core = require "lutra", require "lutra.core"
      local source, rule, start = lutra.source_of(("12 ab\n"):rep(200000)), lutra.rule "{n:int} {w}", core.now()
      repeat source:match(rule) until core.now() - start > 800000000
    ]]
    assert.matches(
      "\rworking %[#+ +%] +%d+%%.*\r\27%[K$",
      with_files({ ["s.lua"] = script }, "script -qec 'lutra --jobs 1 s.lua' /dev/null").out
    )
    assert.equal("", with_files({ ["s.lua"] = script }, "lutra s.lua").err)
  end)
end)

describe("wrong usage exits 2:", function()
  for arguments, message in pairs {
    sumary = "no command 'sumary'; did you mean 'summary'",
    ["summary"] = "missing argument",
    ["summary --formt csv " .. TRACE] = "did you mean '%-%-format'",
    ["summary --format xml " .. TRACE] = "choose from table, csv",
    ["summary --jobs 0 " .. TRACE] = "from 1 to 256",
    ["--jobs many summary " .. TRACE] = "whole number",
    ["summary --input-format ftrce " .. TRACE] = "did you mean 'ftrace'",
    ["table " .. TRACE .. " nothing"] = "it has binder, .* counters, coverage, events",
    ["slow log --over 5"] = "a time with its unit",
    ["ffrt"] = "give one trace",
    ["log"] = "try: lutra summary log",
  } do
    it(arguments, function()
      expect_failure(with_jobs("lutra " .. arguments), 2, message)
    end)
  end
end)

describe("unusable input exits 1:", function()
  for setup, message in pairs {
    ["true"] = "x: No such file or directory",
    [": >x"] = "x is empty",
    ["printf '\\n \\n' >x"] = "x is empty",
    ["gzip </dev/null >x"] = "x is empty",
    ["mkdir x"] = "x is a folder",
    ["echo 'Dear reader,' >x"] = "x is in no format",
    ["head -c 5000 " .. host.quote(host.binary) .. " >x"] = "x is in no format",
    ["gzip <" .. TRACE .. " | head -c 200 >x"] = "x: the gzip stream is cut short",
    ["tr '\\n' '\\r' <" .. TRACE .. " >x"] = "CR alone",
    ["xz <" .. TRACE .. " | head -c 200 >x"] = "x: the xz stream is cut short",
    ["printf '\\3757zXZ\\0 is not followed by a header' >x"] = "x: the xz stream is damaged",
    ["printf 'BZh91AY&SY' >x"] = "bzip2 %-dk x",
  } do
    it(setup, function()
      expect_failure(host.shell(setup .. "; lutra summary x"), 1, message)
    end)
  end

  it("a file that is large enough to be mapped, and shrinks while it is read", function()
    local script =
      'local t = require("lutra").open "x"; io.open("x", "w"):close(); print(#t.events)'
    expect_failure(
      with_files(
        { ["s.lua"] = script },
        "cp " .. TRACE .. " x; yes '#' | head -n 40000 >> x; lutra s.lua"
      ),
      1,
      "x was cut short"
    )
  end)

  it("a format that is named and does not fit", function()
    expect_failure(
      with_jobs "lutra summary log --input-format ftrace",
      1,
      "log:1: no line is ftrace data"
    )
  end)
end)

describe("a script's mistake exits 1, with its file and line:", function()
  for code, message in pairs {
    ["return trace.slices:where 'durr > 1'"] = "no column 'durr'",
    ["return trace.slice"] = "no table 'slice'; did you mean 'slices'",
    ["return trace.slices:map('name', 'x', function() return nil + 1 end)"] = "arithmetic on a nil value",
    ["return trace.slices:sort(5)"] = "a sort key must be a string",
    ["return trace.slices.where('dur > 1')"] = "",
    ["error 'mine'"] = "mine",
    ["local = 1"] = "expected",
  } do
    it(code, function()
      local script = 'local trace = require("lutra").open(...)\n' .. code
      expect_failure(
        with_files({ ["s.lua"] = script }, "lutra s.lua " .. TRACE),
        1,
        "s%.lua:2: .*" .. message
      )
    end)
  end
end)

describe("output", function()
  it("goes to a file with -o, but never over the input", function()
    assert.equal(
      "tid\n",
      host.shell("lutra table " .. TRACE .. " threads --format csv -o t && head -1 t | cut -d, -f1").out
    )
    for _, arguments in ipairs { "in -o in", "in -o link", "- -o in <in" } do
      local result = host.shell(
        ("cp %s in; ln -s in link; lutra summary %s; s=$?; cmp in %s; exit $s"):format(
          TRACE,
          arguments,
          TRACE
        )
      )
      expect_failure(result, 1, "it is an input")
    end
  end)

  it("that fails exits 1", function()
    expect_failure(
      host.shell("lutra summary " .. TRACE .. " >/dev/full"),
      1,
      "cannot write standard output: No space"
    )
    expect_failure(
      host.shell("lutra summary " .. TRACE .. " -o /dev/full"),
      1,
      "cannot write /dev/full: No space"
    )
    expect_failure(
      host.shell("lutra summary " .. TRACE .. " -o no/such"),
      1,
      "cannot write no/such: No such file"
    )
    expect_failure(
      with_files({ ["s.lua"] = "io.write 'x'" }, "lutra s.lua >/dev/full"),
      1,
      "No space"
    )
  end)

  it("past a size limit leaves nothing behind", function()
    local result = host.shell(
      "mkdir d; cd d; (ulimit -f 1; lutra ffrt " .. TRACE .. " -o out); s=$?; ls -A; exit $s"
    )
    expect_failure(result, 1, "cannot write out/.*: File too large")
  end)

  it("is not left half written by a signal", function()
    local script =
      [[require("lutra").save("out", function(file) file:write "half"; os.execute "kill $PPID; sleep 1" end)]]
    assert.equal("s.lua\n", with_files({ ["s.lua"] = script }, "lutra s.lua; ls -A").out)
  end)
end)
