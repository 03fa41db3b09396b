-- What commands need of a trace, what formats reject, and what models add.
local host = require "spec.support.host"

local function command(needs)
  local text =
    'return require("lutra").command { summary = "", needs = %s, run = function(trace) print(trace.format) end }'
  return text:format(needs)
end

describe("a command's needs", function()
  local function run(needs, sample)
    return host.with_files(
      { ["own/scripts/mine.lua"] = command(needs) },
      "lutra mine " .. host.quote(host.sample(sample))
    )
  end

  it("are met by any format that has the tables", function()
    assert.equal("lttng\n", run('{ "commands" }', "pocl/basic.txt").out)
    assert.equal("pocl-log\n", run('{ "commands" }', "pocl/pocl_text.log").out)
  end)

  it("name the formats that would do", function()
    local result = run('{ "commands" }', "demo.ftrace")
    assert.equal(1, result.status)
    assert.matches("is ftrace, but mine reads lttng or pocl%-log\n$", result.err)
    assert.matches(
      "reads only traces that have comands, and no format",
      run('{ "comands" }', "demo.ftrace").err
    )
  end)

  it("refuse an empty table, with what to record, unless it may be empty", function()
    assert.matches(
      "has no context switches from the kernel; this needs",
      run('{ "states" }', "pocl/basic.txt").err
    )
    assert.matches(
      "has no gaps; try again\n$",
      run('{ "losses", what = "gaps", remedy = "try again" }', "demo.ftrace").err
    )
    assert.equal("ftrace\n", run('{ "losses", may_be_empty = true }', "demo.ftrace").out)
  end)
end)

describe("a format", function()
  local FORMAT = [[
    local lutra = require "lutra"
    local line = lutra.rule "{ts:seconds} {tid:id} {phase:word} {name:rest}"
    local tables = {}
    function tables.markers(trace)
      local rows = trace.source:match(line)
      trace:reject(rows:where "tid == 0", { kind = "no_thread", message = "lines with no thread" })
      trace:ignore(rows:where "phase == 'note'")
      return rows:where "tid > 0 and phase ~= 'note'"
    end
    function tables.slices(trace)
      return trace.markers:spans { open = "phase == 'on'", close = "phase == 'off'" }
    end
    return lutra.format { summary = "", detect = line, models = { "markers", "longest" }, tables = tables }
  ]]
  local MODEL = [[
    return require("lutra").model {
      summary = "The longest slice",
      takes = { slices = { "ts", "dur", "name" } },
      gives = { longest = { "name", "dur" } },
      tables = { longest = function(_, given) return given.slices:sort("-dur"):head(1) end },
    }
  ]]
  local LOG =
    "1.0 7 B load\n1.5 7 on lamp\n2.0 0 E lost\n3.0 7 E load\n4.0 7 note hi\n5.5 7 off lamp\n6.0 7 on fan\n7.0 7 B x\n"
  local function run(text)
    return host.with_files(
      { ["own/formats/f.lua"] = FORMAT, ["own/models/longest.lua"] = MODEL, log = LOG },
      text
    )
  end

  it("rejects rows with a reason, and the lines still add up", function()
    local result = run "lutra summary log"
    assert.matches("lines used +6\nlines ignored +1\nlines rejected +1\n", result.out)
    assert.equal('lutra: warning: log:3: lines with no thread: 1 ("2.0 0 E lost")\n', result.err)
  end)

  it("has its own slices and loose ends beside those of its models", function()
    assert.equal(
      "name\nload\nlamp\n",
      run("lutra sql log 'select name from slices' --format csv").out
    )
    assert.equal("name\nfan\nx\n", run("lutra sql log 'select name from marks' --format csv").out)
  end)

  it("takes a model from the search path", function()
    assert.equal("name,dur\nlamp,4000000000\n", run("lutra table log longest --format csv").out)
    assert.matches("model +longest +own/models/longest.lua", run("lutra list").out)
  end)
end)
