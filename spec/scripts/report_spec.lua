-- The report's moments and its sections on apps and devices. spec/checks/viewers.lua opens the pages in browsers.
local host = require "spec.support.host"
local lutra = require "lutra"
local markup = require "lutra.layouts.report.markup"

local function report(...)
  local result = host.run("report", "-o", "-", ...)
  assert.equal(0, result.status, result.err)
  return result.out
end

local function section(page, title)
  return assert(page:match("<h2>" .. title .. "</h2>.-</section>"), title)
end

local function text_of(markup_text)
  return (markup_text:gsub("<[^>]*>", " "):gsub("%s+", " "))
end

-- The first embedded window, decoded by coreutils and gzip.
local function first_file(page)
  local encoded = host.file(assert(page:match ';base64,([^"]*)"'))
  local result = host.shell("base64 -d " .. host.quote(encoded) .. " | gzip -d")
  assert.equal(0, result.status)
  return result.out
end

local function chrome(events)
  return host.file("[" .. table.concat(events, ",") .. "]", "trace.json")
end

local function slice(name, ts, dur, more)
  local form = '{"ph":"X","pid":1,"tid":1,"name":"%s","ts":%d,"dur":%d%s}'
  return form:format(name, ts, dur, more or "")
end

local SWITCH = "x-1 (%s) [001] d..2 %s: sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 prev_state=%s ==> "
  .. "next_comm=%s next_pid=%d next_prio=120\n"

-- The slice "load" lasts from 10 to 90 ms. Its thread is blocked for 50 ms, and then waits behind "hog" for 5.
local BLOCKED = table.concat {
  SWITCH:format("-----", "1.000000", "idle", 0, "R", "app", 7),
  "app-7 (7) [001] ...1 1.010000: tracing_mark_write: B|7|load\n",
  "app-7 (7) [001] ...1 1.011000: tracing_mark_write: B|7|parse\n",
  "app-7 (7) [001] ...1 1.019000: tracing_mark_write: E|7\n",
  SWITCH:format("7", "1.020000", "app", 7, "D", "hog", 9):gsub("^x%-1", "app-7") .. "",
  "hog-9 (8) [001] d..2 1.070000: sched_wakeup: comm=app pid=7 prio=120 target_cpu=001\n",
  "hog-9 (8) [001] d..2 1.070000: sched_blocked_reason: pid=7 iowait=0 caller=read_page+0x10/0x20\n",
  SWITCH:format("8", "1.075000", "hog", 9, "S", "app", 7):gsub("^x%-1", "hog-9") .. "",
  "app-7 (7) [001] ...1 1.090000: tracing_mark_write: E|7\n",
  SWITCH:format("7", "1.100000", "app", 7, "S", "idle", 0):gsub("^x%-1", "app-7") .. "",
}

describe("a moment in the report", function()
  it("has the address that its finding links to, and shows slices, causes and CPUs", function()
    local page = report(host.file(BLOCKED))
    local ADDRESS = "at%-10000000%-for%-80000000%-in%-7"
    assert.matches('slowest slice[^\n]*<a href="#' .. ADDRESS .. '">', section(page, "Findings"))
    local figure = page:match('id="' .. ADDRESS .. '".-</figure>')
    -- The picture is from 2 to 98 ms.
    assert.matches('left:9.38%%;width:8.33%%" title="parse: 8.000 ms">parse<', figure)
    assert.matches('title="blocked, in read_page: 50.000 ms"', figure)
    assert.matches('title="waiting behind hog %(9%): 5.000 ms"', figure)
    assert.matches('CPU 1</span>[^\n]*title="hog %(9%): 55.000 ms"', figure)
  end)

  it("holds its window as a Perfetto file, which does not name the trace's folder", function()
    local path = host.file(BLOCKED)
    local bytes = first_file(report(path))
    local slices =
      lutra.open(host.file(bytes, "window.pftrace")).slices:where("name ~= 'not traced'"):sort "ts"
    assert.same({ "load", "parse" }, slices:values "name")
    assert.same({ 80000000, 8000000 }, slices:values "dur")
    assert.not_matches(path:match "^(.*)/", bytes, 1, true)
  end)

  it(
    "gives the command for a window that is too large, and draws its short slices together",
    function()
      local events = { slice("all", 0, 120000) }
      for index = 1, 30000 do
        local noise = ("."):rep(8):gsub(".", function() -- which does not compress
          return ("%x"):format(math.random(0))
        end)
        events[index + 1] = slice("part", 4 * (index - 1), 2, (',"args":{"a":"%s"}'):format(noise))
      end
      local page = report(chrome(events))
      local moments = section(page, "Moments")
      assert.is_true(#page < 2000000)
      assert.not_matches("base64", moments)
      assert.matches(
        "lutra export trace.json --from +0s --to +0.12s -o moment.pftrace",
        moments,
        1,
        true
      )
      assert.matches(
        'class="s5 h2" style="left:0.00%%;width:100.00%%" title="60.000 ms in short',
        moments
      )
    end
  )

  it("is drawn for a finding of the user's own, even of an instant", function()
    local own = host.folder()
    host.shell(("mkdir -p %s/layouts/findings"):format(host.quote(own)))
    local file = assert(io.open(own .. "/layouts/findings/cpus.lua", "w"))
    file:write [[return { needs = {}, find = function(_, _, say)
      say { "Look.", moment = { title = "Here", ts = 1050000000 } } end }]]
    file:close()
    local line = "LUTRA_PATH=%s lutra report -o - %s"
    local page = host.shell(line:format(host.quote(own), host.quote(host.file(BLOCKED)))).out
    assert.matches('id="at%-50000000%-for%-0".-Here, at %+50.000 ms.-hog %(9%)', page)
  end)
end)

describe("the report's worst slices", function()
  local function captions(page)
    local found = {}
    for caption in section(page, "Worst slices"):gmatch '<a href="#at[^>]*>&#34;(.-)&#34;' do
      table.insert(found, caption)
    end
    return found
  end

  it("tell apart slices of the same time on two tracks", function()
    local events = {}
    for _, track in ipairs { "one", "two" } do
      local form = '{"ph":"X","pid":"p","tid":"%s","name":"%s","ts":%d,"dur":%d}'
      table.insert(events, form:format(track, "on " .. track, 0, 1000))
      table.insert(events, form:format(track, "inside", 100, 500))
    end
    local page = report(chrome(events))
    assert.same({ "on one", "on two" }, captions(page))
    assert.equal(1, select(2, page:gsub("is drawn above", "")))
    for _, track in ipairs { "one", "two" } do
      assert.matches('id="at%-0%-for%-1000000%-in%-p%-' .. track .. '"', page)
    end
  end)

  it("leave out one whose thread mostly sleeps", function()
    local page = report(host.file(table.concat {
      SWITCH:format("-----", "1.000000", "idle", 0, "R", "app", 7),
      "app-7 (7) [001] ...1 1.001000: tracing_mark_write: B|7|work\n",
      "app-7 (7) [001] ...1 1.009000: tracing_mark_write: E|7\n",
      "app-7 (7) [001] ...1 1.010000: tracing_mark_write: B|7|more\n",
      "app-7 (7) [001] ...1 1.012000: tracing_mark_write: E|7\n",
      "app-7 (7) [001] ...1 1.013000: tracing_mark_write: B|7|last\n",
      "app-7 (7) [001] ...1 1.014000: tracing_mark_write: E|7\n",
      "app-7 (7) [001] ...1 1.015000: tracing_mark_write: B|7|epoll\n",
      SWITCH:format("7", "1.016000", "app", 7, "S", "hog", 9):gsub("^x%-1", "app-7") .. "",
      SWITCH:format("8", "1.090000", "hog", 9, "S", "app", 7):gsub("^x%-1", "hog-9") .. "",
      "app-7 (7) [001] ...1 1.091000: tracing_mark_write: E|7\n",
      SWITCH:format("7", "1.100000", "app", 7, "S", "idle", 0):gsub("^x%-1", "app-7") .. "",
    }))
    assert.same({ "work", "more", "last" }, captions(page))
  end)
end)

local function on_real(title, name, check)
  local path = host.shared(name);
  (path and it or pending)(title, function()
    check(report(path))
  end)
end

describe("the report on a real trace", function()
  on_real(
    "has the phases of a start",
    "mobile/corpus/android15_cold_start.pftrace.zst",
    function(page)
      assert.matches("cold .* launch .* bind .* first frame ", text_of(section(page, "Starts")))
      assert.matches("The start of.-phases</span>", section(page, "Moments"))
      assert.matches("Download this window", page:match "The longest late frame.-</figure>")
      assert.is_true(#page < 2000000)
      assert.not_matches("not_traced", page)
    end
  )

  on_real(
    "draws the main thread of a frame that has no slices",
    "mobile/corpus/android12_jank_log.pftrace.zst",
    function(page)
      local figure = page:match "The longest late frame.-</figure>"
      assert.matches("<span>s.nexuslauncher %(1323%)</span>.*Its main thread: ", figure)
    end
  )

  on_real(
    "draws a task's phases and its worker",
    "ftrace/corpus/ohos5_ffrt.ftrace.zst",
    function(page)
      local figure = page:match "The longest wait for a worker.-</figure>"
      assert.matches('title="ready: 5.175 ms".*<span>OS_FFRT_2_6 %(1884%)</span>', figure)
    end
  )

  -- Its tasks were recorded for 3 s in the middle of 117.
  on_real(
    "hatches a device's time that was not recorded",
    "ascend/corpus/widedeep_job",
    function(page)
      assert.matches(
        '<b class="gap" title="%+9.726 s: not traced">',
        section(page, "Use over time")
      )
      assert.matches('<span>compute</span>[^\n]*class="gap"', section(page, "Devices"))
      local figure = page:match "The longest gap.-</figure>"
      for lane in figure:gmatch '<div class="lane">.-</div>' do
        assert.matches('class="gap"', lane)
      end
    end
  )

  -- The last task starts 337637872 ticks after the one before it ends.
  on_real(
    "gives gaps in ticks, if the clock's rate is unknown",
    "ascend/corpus/msprof_hwts",
    function(page)
      assert.matches(
        "The longest gaps.* other 337637872 ticks",
        text_of(section(page, "Idle causes"))
      )
    end
  )
end)

describe("the report's charts over time", function()
  it("name the threads that ran in each part", function()
    local times = section(report(host.file(BLOCKED)), "Use over time")
    assert.matches("From %+50.000 ms to %+50.833 ms: hog %(9%) for 833.334 us%.", times)
  end)

  it("share one axis", function()
    local kernel = '{"ph":"X","cat":"kernel","pid":0,"tid":7,"name":"k","ts":400,"dur":100,'
      .. '"args":{"device":0,"stream":7}}'
    local page = report(chrome { slice("op", 0, 1000, ',"cat":"cpu_op"'), kernel })
    for _, title in ipairs { "Use over time", "Devices" } do
      assert.matches("+0 ns +500.000 us +1.000 ms", text_of(section(page, title)), 1, true)
    end
  end)
end)

describe("the report's sections", function()
  it("say why a device was idle, and in which slice of the host", function()
    local events = { slice("read_batch", 100, 700, ',"cat":"cpu_op"') }
    for id, ts in ipairs { 0, 800 } do
      local launch = (',"cat":"cuda_runtime","args":{"correlation":%d}'):format(id)
      table.insert(events, slice("cudaLaunchKernel", ts, 10, launch))
      local kernel = '{"ph":"X","cat":"kernel","pid":0,"tid":7,"name":"k","ts":%d,"dur":90,'
        .. '"args":{"device":0,"stream":7,"correlation":%d}}'
      table.insert(events, kernel:format(ts + 10, id))
    end
    local page = report(chrome(events))
    local causes = text_of(section(page, "Idle causes"))
    assert.matches("waiting for the host 710.000 us .* read_batch 700.000 us", causes)
    assert.matches("longest gap of device 0: 710.000 us.-read_batch", section(page, "Moments"))
  end)

  it("list late frames, collectives and functions only where a trace has them", function()
    local frames = report(host.sample "slow_frame.ftrace")
    assert.matches("example.notes %(3100%) 1 5 20.0%%", text_of(section(frames, "Jank")))
    local stacks = report(host.file("main;scan 30\nmain;draw 10\n", "stacks.folded"))
    assert.matches(
      "scan 30 75.0%% .* draw 10 25.0%%",
      text_of(section(stacks, "Hottest functions"))
    )
    local ranks = report(host.sample "chrome/rank0.json")
    assert.matches("allreduce", section(ranks, "Collectives"))
    for _, title in ipairs { "Starts", "Idle causes", "Collectives", "Hottest functions" } do
      assert.not_matches("<h2>" .. title, frames)
    end
  end)

  it("keep a named row before thousands of tasks with only a number", function()
    local events = {}
    for index = 1, 3000 do
      events[index] = slice("task " .. index, 10000 * index, 100 + index)
    end
    table.insert(events, slice("Adam", 0, 1))
    assert.is_truthy(section(report(chrome(events)), "Hot slices"):find "<td>Adam</td>")
  end)

  it("say once that a process has an unknown name", function()
    local _, count =
      report(host.file(BLOCKED)):gsub("has an unknown name, and is shown by its pid: 1%.", "")
    assert.equal(1, count)
  end)
end)

describe("a page that is sent on", function()
  it("names the folder of none of its files", function()
    local first, second = host.file(BLOCKED), chrome { slice("op", 1010000, 500) }
    local page = report(first, "--with", second, "--offset", "0s")
    assert.matches("--with trace.json", page, 1, true)
    for _, path in ipairs { first, second } do
      assert.not_matches(path:match "^(.*)/", page, 1, true)
    end
  end)

  it("names no folder in a command that is long", function()
    local folder = host.folder() .. ("/" .. ("secret"):rep(40)):rep(3)
    local line = "mkdir -p %s && cp %s %s/a.ftrace"
    assert.equal(0, host.shell(line:format(folder, host.quote(host.file(BLOCKED)), folder)).status)
    assert.not_matches("secret", report(folder .. "/a.ftrace"))
  end)

  it("names no folder of a rank's file", function()
    local path = host.file("0 init\n0 finalize", "ranks.txt")
    local page = report(path)
    assert.matches("<td>ranks.txt</td>", section(page, "Replay"), 1, true)
    local list = host.file(path .. "\n", "list.txt")
    assert.not_matches(path:match "^(.*)/", report(list), 1, true)
  end)

  it("has no advice on options", function()
    local page = report(chrome { slice("a", 0, 100) }, chrome { slice("a", 0, 200) })
    assert.matches("differ in length[^<-]*<code>lutra diff [^<]* %-%-per second<", page)
    for note, expected in pairs {
      ["These are 10 of 930 gaps; --top 0 shows all."] = "These are 10 of 930 gaps.",
      ["No names in a.so; put it in a folder and give that with --symfs"] = "No names in a.so",
      ["It took 1.5 s. Give --all to count them. They repeat."] = "It took 1.5 s. They repeat.",
      ["A well--known name stays."] = "A well--known name stays.",
    } do
      assert.equal(expected, markup.without_advice(note))
    end
  end)
end)
