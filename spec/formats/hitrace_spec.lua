local captures = require "spec.support.captures"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL, T = data.NULL, 100000000000

local function open(bytes)
  return lutra.open(host.file(bytes))
end

describe("a raw hitrace capture", function()
  local function check_events(trace)
    assert.same({ "hitrace", 6 }, { trace.format, #trace.events })
    assert.same({ { T, 4000, 1, 10, "S" }, { T + 4000, 2000, 1, 11, "D" } }, data.rows(trace.sched))
    assert.same({ { T + 2000, 11, 10 } }, data.rows(trace.wakeups, "ts", "tid", "waker"))
    assert.same({ { T + 1000, 2000, "draw" } }, data.rows(trace.slices, "ts", "dur", "name"))
  end

  it("takes names from its list where switches have none", function()
    local trace = lutra.open(host.sample "hitrace/01_nameless_switches.sys")
    check_events(trace)
    assert.same(
      { { 10, 10, "alpha" }, { 11, 10, "beta two" } },
      data.rows(trace.threads, "tid", "pid", "name")
    )
    assert.same({ "tppmgr-idle-1", "alpha", "beta two" }, trace.switches:values "prev_comm")
    assert.matches("^comm=beta two pid=11 ", trace.events:get("payload", 3))
    assert.same({ unknown_event = 1 }, data.problems(trace))
  end)

  it("gives its events if it was killed", function()
    local trace = lutra.open(host.sample "hitrace/02_unfinished.sys")
    check_events(trace)
    assert.same({ [10] = NULL, [11] = NULL }, data.map(trace.threads, "tid", "name"))
    assert.same({ unknown_event = 1, unfinished_capture = 1 }, data.problems(trace))
  end)

  it("of Linux has a segment for each CPU, and the kernel's own word size", function()
    local trace = open(captures.hitrace(captures.two_cpus()))
    assert.same({ { 10, 40, 0, 5, "S" }, { 20, 70, 1, 6, "R+" } }, data.rows(trace.sched))
    assert.same(
      { { [5] = 5, [6] = 5 }, {} },
      { data.map(trace.threads, "tid", "pid"), data.problems(trace) }
    )
  end)

  it("gives its whole pages if it is cut", function()
    local segments = captures.two_cpus()
    local reordered = { segments[6], table.unpack(segments, 1, 4) }
    local trace = open(captures.hitrace(reordered):sub(1, -100))
    assert.same({ { 20, 70, 1, 6, "R+" } }, data.rows(trace.sched))
    assert.same({ cut_short = 1, partial_page = 3997 }, data.problems(trace))
  end)

  it("goes through lutra ffrt, whose refined trace is text with the same events", function()
    local path = host.sample "hitrace/01_nameless_switches.sys"
    local folder = host.folder()
    assert.equal(0, host.run("ffrt", path, "-p", 10, "-o", folder).status)
    local binary, text = lutra.open(path), lutra.open(folder .. "/trace_refine.ftrace")
    for _, name in ipairs { "switches", "wakeups", "slices", "threads" } do
      assert.same(data.rows(binary[name]), data.rows(text[name]))
    end
    assert.same({ {}, { unknown_event = 1 } }, { data.problems(text), data.problems(binary) })
  end)

  for what, case in pairs {
    ["of another type"] = { "\x49\xdf\2\0\1\0\0\0\24\0\0\0", "of type 2.*hitrace_converter.py %-b" },
    ["cut in its header"] = { "\x49\xdf\1\0", "cut short" },
  } do
    it("is refused if it is " .. what, function()
      local result = host.run("summary", host.file(case[1]))
      assert.same({ 1, "" }, { result.status, result.out })
      assert.matches("^lutra: [^\n]*" .. case[2] .. "[^\n]*\n$", result.err)
    end)
  end
end)
