local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local wire = require "spec.support.wire"

local N = data.NULL
local COLD = host.sample "cold_start.ftrace"

local function opened(path)
  local trace = lutra.open(path)
  assert.same({}, data.problems(trace))
  return trace
end

local function changed(...)
  local text, edits = host.read(COLD), { ... }
  for index = 1, #edits, 2 do
    text = text:gsub(edits[index], edits[index + 1])
  end
  return host.file(text)
end

local function starts(path)
  return data.rows(
    opened(path):run "startups",
    "process",
    "type",
    "dur // 1000000",
    "first_display // 1000000"
  )
end

local function phases(path)
  return data.rows(opened(path):run("startups", { phases = true }), "phase", "dur // 1000000")
end

-- Markers from lines of a time in ms, a main thread, and the text.
local function marked(lines)
  local text = {}
  for ms, pid, marker in lines:gmatch "(%d+) (%d+) ([^\n]+)" do
    table.insert(
      text,
      ("app-%d (%d) [000] .... %.6f: tracing_mark_write: %s\n"):format(
        pid,
        pid,
        100 + ms / 1000,
        marker
      )
    )
  end
  return table.concat(text)
end

describe("lutra startups, on Android", function()
  it("gives a start, and phases that tile it", function()
    assert.same({ { 500, "cold", 300, 290 } }, starts(COLD))
    assert.same({
      { "launch", 30 },
      { "bind", 50 },
      { "create", 160 },
      { "resume", 10 },
      { "first frame", 40 },
      { "show", 10 },
    }, phases(COLD))
  end)

  it("takes the type from the app's slices, where the system names none", function()
    assert.equal("cold", starts(changed("completed%-cold", "completed"))[1][2])
    assert.equal(
      "warm",
      starts(changed("completed%-cold", "completed", "bindApplication", "other"))[1][2]
    )
  end)

  it("does not count a launch within a process", function()
    local result = host.run("startups", changed("completed%-cold", "completed-same-process"))
    assert.matches(
      "has no whole start of an app; a launch .* Android calls it completed%-same%-process",
      result.err
    )
  end)

  it("reads Android 9, and Android 10 from its intent", function()
    local old = { "[SFI]|900|launchingActivity[^\n]*", "C|900|other|1" }
    assert.same({ { 500, "cold", 297, 288 } }, starts(changed(table.unpack(old))))
    local text = host.read(changed(table.unpack(old)))
    local intent = marked "5 900 B|900|MetricsLogger:launchObserverNotifyIntentStarted\n6 900 E|900"
    local finish =
      marked "311 900 B|900|MetricsLogger:launchObserverNotifyActivityLaunchFinished\n311 900 E|900"
    local function before(time, lines)
      text = text:gsub(
        "\n([^\n]* " .. time .. ": )",
        "\n" .. lines:gsub("app%-", "system_server-") .. "%1",
        1
      )
    end
    before("100.010000", intent)
    before("100.312000", (finish:gsub("%[000%]", "[001]")))
    assert.equal(304, starts(host.file(text))[1][3])
  end)

  it("says that a start is cut", function()
    local cut = host.file(host.read(COLD):match "^(.*)\n[^\n]*F|900|launching:" .. "\n")
    assert.matches("a launch near 100.012000 s is left out", host.run("startups", cut).err)
  end)

  it("leaves the process unknown if only another app is at work", function()
    assert.same(
      { { N, "cold", 300, N } },
      starts(changed("example%.notes%-", "other.program-", "=example%.notes", "=other.program"))
    )
  end)

  it("takes the process that runs the activity, of several of the app #warns", function()
    local binding =
      marked("20 400 B|400|bindApplication\n25 400 E|400"):gsub("app%-", "m.example.notes-")
    local text = host.read(
      changed("example%.notes%-", "xample.notes:ui-", "=example%.notes", "=xample.notes:ui")
    )
    assert.equal(500, lutra.open(host.file(text .. binding)):run("startups"):get "process")
  end)

  it("begins the first frame even if that has no end", function()
    local path = changed("[^\n]*100.272000[^\n]*\n", "", "[^\n]*DrawFrames[^\n]*\n", "")
    assert.same({ { "resume", 10 }, { "first frame", 50 } }, { table.unpack(phases(path), 4) })
  end)

  it("finds a hot start of an old Android, which the system does not mark", function()
    local function with_sdk(sdk)
      local events = {}
      for index, text in ipairs { "B|5|activityResume", "E|5", "B|5|Choreographer#doFrame", "E|5" } do
        events[index] = wire.event(1000 * index, 5, 3, 2, text)
      end
      return host.file(
        wire.packet(1, 45, wire.message(5, sdk)) .. wire.bundle(0, table.unpack(events))
      )
    end
    assert.same({ { "hot", 3000 } }, data.rows(opened(with_sdk(28)):run "startups", "type", "dur"))
    assert.equal(1, host.run("startups", with_sdk(29)).status)
  end)

  it("takes a marker that the user adds", function()
    local override = [[
      local rules = require("lutra").original "formats/common/startups"
      table.insert(rules.android.phases, 3, { "database", "^openDatabase$" })
      return rules]]
    local command = "lutra startups --phases --format csv " .. host.quote(COLD)
    local result = host.with_files({ ["own/formats/common/startups.lua"] = override }, command)
    assert.matches(",database,100100000000,150000000,", result.out)
  end)
end)

describe("lutra startups, on OpenHarmony", function()
  local START = [[
    1 20 B|20|H:client dispatch touchId:3
    2 20 E|20
    10 20 B|20|H:AbilityManagerClient::StartUIAbilityBySCB(x)
    11 20 E|20
    30 30 B|30|H:void AppMgrServiceInner::LoadAbility(x)
    31 30 E|30
    60 30 B|30|H:void AppMgrServiceInner::AttachApplication(x)##com.notes
    61 30 E|30
    100 100 B|100|H:void MainThread::HandleLaunchAbility(x)##com.notes
    101 100 E|100
    150 100 B|100|H:void MainThread::HandleForegroundApplication()
    155 100 E|100]]

  it("ends in the foreground if there is no frame, and says so", function()
    local path = host.file(marked(START))
    assert.same({
      { "touch", 9 },
      { "request", 20 },
      { "load", 30 },
      { "application", 40 },
      { "ability", 50 },
      { "foreground", 5 },
    }, phases(path))
    assert.matches("has no frame of it", opened(path):run("startups"):notes()[1])
  end)

  it("ends with the render service's frame that shows the first", function()
    local frames = host.read(host.sample "ohos_frames.ftrace"):gsub("#[^\n]*\n", "", 2)
    local path = host.file(marked(START):gsub(" 100%.", " 500.") .. frames)
    local rows = opened(path):run("startups", { phases = true }):tail(2)
    assert.same(
      { { "first frame", 16000 }, { "render", 3000 } },
      data.rows(rows, "phase", "dur // 1000")
    )
  end)

  it("does not join a start to an attach or a touch of long before", function()
    local stale = marked [[
      1 20 B|20|H:client dispatch touchId:1
      2 20 E|20
      5 30 B|30|H:AppMgrServiceInner::AttachApplication(x)##com.notes
      6 30 E|30]]
    local later = marked((START:gsub("touchId", "other"))):gsub(" 100%.", " 120.")
    assert.same({ { 100, "cold", 145, N } }, starts(host.file(stale .. later)))
  end)

  it("does not count a process that starts in the background", function()
    assert.equal(
      1,
      host.run("startups", host.file((marked(START):gsub("Foreground", "Other")))).status
    )
  end)
end)

describe("lutra why", function()
  local function states(options)
    local rows = opened(COLD):run("why", options)
    return data.map(rows:group("state", "time = sum(total)"), "state", "time // 1000000")
  end

  it("explains a start, or one phase, on the app's main thread", function()
    assert.same(
      { ["not traced"] = 56, runnable = 2, running = 122, blocked = 120 },
      states { startup = true }
    )
    assert.same({ running = 39, blocked = 120, runnable = 1 }, states { phase = "create" })
    assert.matches("choose from launch, bind", host.run("why", COLD, "--phase", "nap").err)
  end)

  it("explains an async slice by a main thread, which for a start is the app's", function()
    assert.equal(120, states({ where = "starts(name, 'launching:')" }).blocked)
    local other = changed("launching", "job")
    assert.matches(
      "^job: .* which is async, by the thread system_server",
      host.run("why", other, "--where", "async", "--rank", "2").out
    )
  end)

  it("explains a frame across both threads", function()
    local rows = opened(COLD):run("why", { frame = true })
    assert.same(
      { ["UI thread"] = 10, ["render thread"] = 30 },
      data.map(rows, "part", "total // 1000000")
    )
  end)
end)

describe("lutra diff", function()
  local slower = changed(" 100%.3(%d+):", " 100.4%1:")

  it("gates on a start's change", function()
    local result = host.run("diff", COLD, slower, "--startups", "--fail-over", "10%")
    assert.equal(3, result.status)
    assert.matches("com.example.notes +cold +300.000 ms +400.000 ms", result.out)
    assert.equal(0, host.run("diff", COLD, slower, "--startups", "--fail-over", "50%").status)
  end)

  it("gates on a fixed limit, whatever the change", function()
    local function status(...)
      return host.run("diff", slower, COLD, ...).status
    end
    assert.same({ 3, 0, 2 }, {
      status("--startups", "--fail-above", "299ms"),
      status("--startups", "--fail-above", "300ms"),
      status("--startups", "--fail-above", "5%"),
    })
    assert.equal(0, status("--startups", "--metric", "first_display", "--fail-above", "295ms"))
    assert.equal(3, status("--startups", "--metric", "full_display", "--fail-above", "1s"))
  end)

  it("fails if a start never ends, or the metric was not measured", function()
    local hanging = host.file(host.read(COLD) .. marked "400 900 S|900|launchingActivity#8|0")
    assert.equal(3, host.run("diff", COLD, hanging, "--startups", "--fail-above", "1s").status)
    local result =
      host.run("diff", COLD, slower, "--startups", "--metric", "full_display", "--fail-over", "10%")
    assert.equal(3, result.status)
  end)

  it("gates on the share of late frames", function()
    local before = host.sample "slow_frame.ftrace"
    local function status(limit)
      return host.run("diff", before, before, "--frames", "--fail-above", limit).status
    end
    assert.same({ 3, 0 }, { status "19%", status "20%" })
  end)
end)
