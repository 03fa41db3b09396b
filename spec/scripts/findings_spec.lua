-- Findings, and the lists of the report. spec/checks/viewers.lua opens the pages in a browser.
local host = require "spec.support.host"
local samples = require "spec.support.samples"

local SLOW = host.sample "slow_frame.ftrace"

local function findings(path)
  return host.run("summary", path).out:match "^(.-\n)\n"
end

local function report(...)
  local result = host.run("report", "-o", "-", ...)
  assert.equal(0, result.status, result.err)
  return result.out
end

describe("findings", function()
  it("tell of a schedule whose figures are known", function()
    local switch = "x-1 [00%d] d..2 %s: sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 prev_state=%s ==> "
      .. "next_comm=%s next_pid=%d next_prio=120\n"
    local text = findings(host.file(table.concat {
      switch:format(1, "1.000000", "idle", 0, "R", "app", 7),
      "app-7 [001] ...1 1.010000: tracing_mark_write: B|7|load\n",
      switch:format(1, "1.020000", "app", 7, "D", "idle", 0),
      "x-0 [001] d..2 1.070000: sched_wakeup: comm=app pid=7 prio=120 target_cpu=001\n",
      switch:format(1, "1.075000", "idle", 0, "R", "app", 7),
      "app-7 [001] ...1 1.090000: tracing_mark_write: E|7\n",
      switch:format(1, "1.100000", "app", 7, "S", "idle", 0),
    }))
    assert.not_matches("busiest", text) -- it is busy for 45% of the time
    assert.matches(
      'slowest slice is "load" on app %(7%): 80.000 ms .* was blocked for 50.000 ms',
      text
    )
    assert.matches("longest wait for a CPU was 5.000 ms, by app %(7%) at %+70.000 ms", text)
  end)

  it("name commands that run", function()
    for _, name in ipairs { "slow_frame.ftrace", "chrome/rank0.json", table.unpack(samples.ALL) } do
      for line in findings(host.sample(name)):gmatch "\n    (lutra [^\n]*)" do
        local result = host.shell(line)
        assert.is_true(result.status == 0 and #result.out > 0, line .. "\n" .. result.err)
      end
    end
  end)

  it("say first that a capture has lost events, and stay out of csv", function()
    local lossy = host.sample "ftrace/13_lost_events.ftrace"
    assert.matches('^%* The capture has 2 warnings, .*lost", with a count of 42', findings(lossy))
    assert.matches(
      "^name,value,unit,text\ntrace,",
      host.run("summary", lossy, "--format", "csv").out
    )
  end)

  it("name the innermost slice that grew, and the earlier run that is damaged", function()
    local function nested(inner)
      local form =
        '[{"ph":"X","name":"outer","ts":0,"dur":%d},{"ph":"X","name":"inner","ts":1,"dur":%d}'
      return form:format(inner + 50, inner)
    end
    local page =
      report(host.file(nested(100) .. ',{"ph":"X","na', "cut"), host.file(nested(400) .. "]"))
    assert.matches(
      "largest change is in the slice &#34;inner&#34;: its self time went from 100.000 us to 400.000 us",
      page
    )
    assert.matches("cut has warnings, so the comparison may be partial", page)
  end)

  it("refuse a file that needs a table that no format has", function()
    local result = host.with_files(
      { ["own/layouts/findings/cpus.lua"] = 'return { needs = { "shed" }, find = print }' },
      "lutra summary " .. host.quote(SLOW)
    )
    assert.equal(1, result.status)
    assert.matches("findings/cpus.lua: needs.*'shed'", result.err)
  end)
end)

describe("a report", function()
  it("keeps the leaders of every column in a list that it cuts, and stays under 2 MB", function()
    local events, form = {}, '{"ph":"X","tid":%d,"name":"%s","ts":0,"dur":%d}'
    for index = 1, 5000 do
      events[index] = form:format(index, ("<&>"):rep(index % 400) .. index, 1000 + index)
    end
    for index = 1, 3 do
      events[#events + 1] = form:format(9000 + index, "often", 1)
    end
    local path = host.file("[" .. table.concat(events, ",") .. "]")
    local page = report(path, host.file(host.read(path):gsub('"dur":', "%01") .. ""))
    assert.is_true(#page < 2000000)
    assert.matches("These are %d+ of 5001 rows", page)
    assert.matches("<td>often</td>", page:match "<h2>Hot slices.-</section>")
  end)

  it("tells the window's figures from the whole trace's", function()
    local page = report(SLOW, "--from", "+10ms", "--for", "20ms")
    assert.matches(
      "<h2>The window</h2>.-<dt>duration</dt><dd>20.000 ms</dd>.*<h2>The whole trace</h2>",
      page
    )
  end)

  it("keeps the last letter of a name in a timeline", function()
    local events =
      '[{"ph":"X","name":"all","ts":0,"dur":9},{"ph":"X","name":"caf\u{e9}","ts":1,"dur":5}]'
    assert.matches("<h2>Moments.->caf\u{e9}</i>", report(host.file(events)))
  end)

  it("draws the chain of the worst frame", function()
    assert.matches("PackageManager %(1230%)", report(SLOW):match "<h2>Moments.-</section>")
  end)
end)
