-- The ftrace format beyond the constructed cases: generated traces, saved forms and damage.
local bench = require "spec.bench.ftrace"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local CLEAN = host.read(host.sample "ftrace/01_ffrt40.ftrace")

local function open(text)
  return lutra.open(host.file(text))
end

local function event(tid, cpu, us, text, flags)
  return ("%16s-%-5d (  500) [%03d] %s 1.%06d: %s\n"):format(
    "t" .. tid,
    tid,
    cpu,
    flags or "....",
    us,
    text
  )
end

local function switch(cpu, us, old, new, state)
  local payload =
    "sched_switch: prev_comm=t%d prev_pid=%d prev_prio=1 prev_state=%s ==> next_comm=t%d next_pid=%d next_prio=1"
  return event(old, cpu, us, payload:format(old, old, state or "S", new, new))
end

local function marker(tid, us, text)
  return event(tid, 0, us, "tracing_mark_write: " .. text)
end

-- Every table and every file of `lutra ffrt`, as one text.
local function everything(path, options)
  local script = [[
    local trace = require("lutra").open(...)
    for _, name in ipairs(trace:tables()) do trace[name]:write(io.stdout, name ~= "problems" and "csv" or "table") end
  ]]
  local command = "lutra %s %s %s && lutra ffrt %s -f %s -o out >/dev/null && tail -n +1 out/*"
  local result = host.shell(
    command:format(
      options or "",
      host.file(script, "all.lua"),
      host.quote(path),
      options or "",
      host.quote(path)
    )
  )
  assert.equal(0, result.status, result.err)
  return result
end

describe("a generated ftrace capture", function()
  local path = host.folder() .. "/in"
  local truth = bench.generate(path, 5000000, 7)

  it("gives the totals that the generator knows", function()
    local trace = lutra.open(path)
    assert.equal(truth.events, #trace.events)
    assert.equal(truth.switches, #trace.switches)
    assert.same(
      truth.running,
      data.map(trace.sched:where("tid ~= 0"):group("tid", "t = sum(dur)"), "tid", "t / 1000")
    )
    assert.same(
      { { truth.slices, truth.slice_time } },
      data.rows(trace.slices:group({}, { "count()", "sum(dur) / 1000" }))
    )
    assert.same(
      truth.tasks,
      trace.tasks
        :group({}, {
          count = "count()",
          done = "count(done)",
          run_time = "sum(run_dur) / 1000",
          blocked_time = "sum(blocked_dur) / 1000",
        })
        :record()
    )
    assert.same({}, data.problems(trace))
  end)

  it("names a problem's first line in the file, and not its first in time", function()
    local line =
      "  app-500  (    app-500  ( 500) [00%d] .... 100.000%d: cpu_idle: state=1 cpu_id=0\n"
    local result = host.run("summary", host.file(line:format(0, 300) .. line:format(1, 200)))
    assert.matches(":1: lines that are cut short and run into the next: 2", result.err)
  end)

  it("gives the same results with 1, 2 and 7 jobs", function()
    local alone = everything(path, "--jobs 1").out
    assert.is_true(#alone > 2 * truth.bytes)
    assert.is_true(alone == everything(path, "--jobs 2").out)
    assert.is_true(alone == everything(path, "--jobs 7").out)
  end)

  local reference = host.shared "ftrace/reference/ffrt_trace_process.py"
  if not (reference and host.exists "/usr/bin/python3") then
    pending "is not compared with the Python script, which is absent"
    return
  end
  it("gives the summary and the refined trace of the Python script", function()
    local result = host.shell(([[
      cp %s in && /usr/bin/python3 -B %s -f in && lutra ffrt -f in -o out &&
      cmp in_result/summary.txt out/summary.txt && cmp in_result/trace_refine.ftrace out/trace_refine.ftrace
    ]]):format(host.quote(path), host.quote(reference)))
    assert.equal(0, result.status, result.out .. result.err)
  end)
end)

describe("an ftrace file as people save it", function()
  local function utf16(text)
    return "\xff\xfe" .. text:gsub("\n", "\r\n"):gsub(".", "%0\0")
  end
  local function packed(program)
    return host.shell(program .. " <" .. host.quote(host.file(CLEAN))).out
  end
  local clean = everything(host.file(CLEAN)).out

  for name, text in pairs {
    CRLF = CLEAN:gsub("\n", "\r\n"),
    ["adb's doubled CR"] = CLEAN:gsub("\n", "\r\r\n"),
    ["a byte-order mark"] = "\xef\xbb\xbf" .. CLEAN,
    ["UTF-16"] = utf16(CLEAN),
    ["no final newline"] = CLEAN:sub(1, -2),
    gzip = packed "gzip",
    zstd = packed "zstd",
  } do
    it("gives the clean result with " .. name, function()
      local result = everything(host.file(text, "odd 'name'"))
      assert.equal(clean, result.out)
      assert.equal("", result.err)
    end)
  end

  for name, text in pairs {
    ["blank lines"] = "\n\n" .. CLEAN:gsub("\n", "\n \n"),
    ["trailing blanks"] = CLEAN:gsub("\n", " \t\n"),
    ["no padding"] = CLEAN:gsub("\n +", "\n"):gsub(" +", " "),
    ["a capture tool's preamble"] = "capturing trace... done\nTRACE:\n" .. CLEAN,
  } do
    it("gives the clean tables with " .. name, function()
      local trace, expected = open(text), open(CLEAN)
      for _, table in ipairs { "events", "sched", "slices", "tasks", "problems" } do
        assert.equal(expected[table]:render "csv", trace[table]:render "csv")
      end
    end)
  end

  it("counts chatter on top, and reads the rest", function()
    local trace = open("$ hdc shell hitrace -t 5 sched\nstart capture, please wait\n" .. CLEAN)
    assert.same(
      { { "unreadable", 2, 1, 0 } },
      data.rows(trace.problems, "kind", "count", "line", "offset")
    )
    assert.same({ used = 20, ignored = 2, rejected = 2 }, trace:lines())
  end)

  it("is read from a pipe", function()
    local result = host.shell(
      ("gzip <%s | lutra table - sched --format csv"):format(host.quote(host.file(CLEAN)))
    )
    assert.equal(open(CLEAN).sched:render "csv", result.out)
  end)

  it("never reads a cut line as a whole one without a warning", function()
    local whole = data.rows(open(CLEAN).markers, "ts", "text")
    for length = #CLEAN - 560, #CLEAN do
      local trace = open(CLEAN:sub(1, length))
      local markers = data.rows(trace.markers, "ts", "text")
      if not next(data.problems(trace)) then
        assert.same(table.move(whole, 1, #markers, 1, {}), markers)
        assert.equal(select(2, CLEAN:sub(1, length):gsub("%-%d+ +%(", "")), #trace.events)
      end
    end
  end)
end)

describe("ftrace lines", function()
  for shape, line in pairs {
    ["--ts-diff"] = "kworker/2:1-2923  [002]  2084.021764560: (+25260) cpu_idle:   state=1 cpu_id=2",
    ["the latency layout"] = "kworker/-2923    2d..2.  2084.021764560: cpu_idle: state=1 cpu_id=2",
    ["perf script"] = "kworker/2:1  2923 [002]  2084.021764560: power:cpu_idle: state=1 cpu_id=2",
  } do
    it("are read in " .. shape, function()
      assert.same(
        { { 2084021764560, 2, 2923, "cpu_idle", "state=1 cpu_id=2" } },
        data.rows(open(line .. "\n").events, "ts", "cpu", "tid", "name", "payload")
      )
    end)
  end

  it("are split however many share a line, with or without padding", function()
    local lines = {
      marker(1, 1, "B|500|a long name"),
      marker(2, 2, "B|500|b"),
      marker(1, 3, "E"),
      marker(2, 4, "E"),
    }
    for _, joined in ipairs {
      table.concat(lines):gsub("\n", ""),
      (table.concat(lines):gsub("\n +", " ")),
    } do
      assert.same(
        { { "a long name", 2000 }, { "b", 2000 } },
        data.rows(open(joined .. "\n").slices, "name", "dur")
      )
    end
  end)

  it("in ticks among lines in seconds are unreadable", function()
    local trace =
      open(switch(0, 1, 0, 5) .. switch(0, 2, 5, 0):gsub("1%.000002", "9000") .. switch(0, 3, 5, 0))
    assert.same({ unreadable = 1 }, data.problems(trace))
  end)

  it("tell of overwritten events, and of losses of unknown size", function()
    local trace = open(
      "# tracer: nop\n# entries-in-buffer/entries-written: 100/116   #P:4\n"
        .. switch(0, 1, 0, 5)
        .. "CPU:0 [LOST EVENTS]\nCPU:1 [3 EVENTS DROPPED]\n"
        .. switch(0, 2, 5, 0)
    )
    assert.same({ overwritten = 16, lost_events = 4 }, data.problems(trace))
    assert.equal(0, #trace.sched)
  end)
end)

describe("damage in an ftrace file is not silent:", function()
  local page = host.read(host.sample "ftrace/27_systrace.html")
  local old_page = host.read(host.sample "ftrace/28_systrace_legacy.html")
  local packed = host.read(host.sample "ftrace/29_atrace_z.trace")
  for what, case in pairs {
    ["a hole of zeros"] = { CLEAN:sub(1, 300) .. ("\0"):rep(200) .. CLEAN:sub(501), "unreadable" },
    ["a line cut in its head"] = { CLEAN:gsub("100%.000020[^\n]*\n", "10"), "cut_line" },
    ["a lost block"] = { CLEAN:gsub("[^\n]*H:B 7\n", ""), "missing_task_step" },
    ["a lost start"] = { CLEAN:gsub("[^\n]*100.000350[^\n]*\n", ""), "missing_task_step" },
    ["a submit after its task"] = { CLEAN:gsub("100%.000010", "900.000010"), "out_of_order" },
    ["a cut number"] = {
      CLEAN .. event(5, 0, 1, "cpu_idle: state=1 cpu_id=11"):sub(1, -3),
      "unterminated",
    },
    ["a cut page"] = { page:match "^(.*\n)  ffrtwk", "cut_page" },
    ["a cut page of old"] = { old_page:match "^(.*\n)  ffrtwk", "cut_page" },
    ["a second capture"] = { packed .. packed, "after_stream" },
  } do
    it(what, function()
      assert.is_not_nil(data.problems(open(case[1]))[case[2]])
    end)
  end
end)

describe("ftrace scheduling", function()
  it("drops a slice whose end names another thread", function()
    local trace = open(switch(0, 1, 0, 5) .. switch(0, 2, 6, 7) .. switch(0, 9, 7, 0))
    assert.same({ { 7, 7000 } }, data.rows(trace.sched, "tid", "dur"))
    assert.same({ mismatched_switch = 1 }, data.problems(trace))
  end)

  it(
    "reads a switch at its time though its line comes later, and drops a slice across an unreadable one",
    function()
      local damaged = event(5, 0, 11, "sched_switch: prev_comm=t5 prev_p")
      local trace = open(
        switch(0, 9, 0, 5)
          .. switch(0, 2, 5, 0)
          .. switch(0, 10, 0, 5)
          .. damaged
          .. switch(0, 20, 5, 0)
      )
      assert.same({ { 0, 7000 } }, data.rows(trace.sched, "tid", "dur"))
      assert.same(
        { mismatched_switch = 1, out_of_order = 1, unreadable_sched_switch = 1 },
        data.problems(trace)
      )
    end
  )

  it("knows no waker for a wake-up in an interrupt, and counts its two events once", function()
    local wake = "sched_wakeup: comm=t5 pid=5 prio=1 target_cpu=000"
    local trace = open(
      switch(0, 1, 5, 6)
        .. event(6, 0, 2, (wake:gsub("wakeup", "waking")), "d.h2")
        .. event(6, 0, 3, wake)
        .. switch(0, 4, 6, 5)
    )
    assert.same(
      { { "S", 1000, data.NULL }, { "R", 2000, data.NULL }, { "Running", data.NULL, data.NULL } },
      data.rows(trace.states:where "tid == 5", "state", "dur", "waker")
    )
  end)

  it("leaves a state unfinished when the thread is switched out without having run", function()
    local trace = open(switch(0, 1, 5, 0) .. switch(1, 7, 5, 0, "D"))
    assert.same({ { "S", data.NULL }, { "D", data.NULL } }, data.rows(trace.states, "state", "dur"))
  end)

  it("leaves a wait across lost events untimed #warns", function()
    local trace = open(switch(0, 1, 5, 0, "D") .. "CPU:1 [LOST 9 EVENTS]\n" .. switch(0, 9, 0, 5))
    assert.same({ "D", data.NULL }, data.rows(trace.states, "state", "dur")[1])
  end)

  it("takes a thread's process from another line, or else from its markers", function()
    local unknown = (marker(1, 1, "E") .. marker(2, 2, "B|77|x") .. marker(3, 3, "E")):gsub(
      "  500",
      "-----"
    )
    local trace = open(unknown .. marker(1, 4, "E"))
    assert.same({ 500, 77, data.NULL }, data.map(trace.threads, "tid", "pid"))
    assert.equal(500, trace.events:get "pid")
  end)
end)

describe("ftrace markers", function()
  it("keep a program's own async slice called R apart from FFRT's", function()
    local trace = open(
      marker(1, 1, "S|500|H:R 7") .. marker(1, 5, "F|500|H:R 7") .. marker(1, 6, "F|500|H:R 8")
    )
    assert.same({ { "R", 4000 } }, data.rows(trace.slices, "name", "dur"))
    assert.same({ 8 }, trace.tasks:values "gid")
  end)

  it("keep fractions in counters, and count the markers that lack a field", function()
    local trace = open(
      marker(1, 1, "C|500|load|0.5") .. marker(1, 2, "C|500|load|2") .. marker(1, 3, "S|500|no id")
    )
    assert.same({ 0.5, 2 }, trace.counters:values "value")
    assert.same({ unreadable_marker = 1 }, data.problems(trace))
  end)

  it("follow a user's own table of event formats and worker names", function()
    local own = host.folder()
    local bundled = host.read(host.root .. "/lua/lutra/formats/ftrace/ffrt.lua")
    host.write(
      own .. "/formats/ftrace/ffrt.lua",
      (
        bundled
          :gsub("workers = {", '%0 "^t2$",')
          :gsub("markers = {", '%0 { "start", "B", "RUN {label} #{gid:int}" },')
      )
    )
    local path = host.file(marker(2, 1, "B|500|H:RUN crop #9") .. marker(2, 8, "F|500|H:F 9"))
    local result = host.shell(
      ("LUTRA_PATH=%s lutra ffrt %s -o out && cat out/task_info.csv"):format(
        host.quote(own),
        host.quote(path)
      )
    )
    assert.matches("1 task, 1 done; 1 worker ", result.out)
    assert.matches("\ncrop,9,,,1.000001,1.000008,lost,lost,7,", result.out, 1, true)
  end)
end)

describe("a file that is not ftrace text", function()
  local zlib = host.read(host.sample "ftrace/30_bare_zlib.trace")
  for what, case in pairs {
    ["a cut zlib stream"] = { zlib:sub(1, 100), "zlib stream is cut short" },
    ["a damaged zlib stream"] = { zlib:sub(1, -2) .. "?", "zlib stream is damaged" },
    ["a page with no trace"] = { "<!DOCTYPE html>\n<html>sched_switch: </html>\n", "in no format" },
  } do
    it("is refused in one line: " .. what, function()
      local result = host.run("summary", host.file(case[1]))
      assert.same({ 1, "" }, { result.status, result.out })
      assert.matches("^lutra: [^\n]*" .. case[2] .. "[^\n]*\n$", result.err)
    end)
  end

  it("is refused if it is a binary capture, but is said to be text", function()
    local result =
      host.run("summary", host.sample "tracedat/01_records.dat", "--input-format", "ftrace")
    assert.matches(
      "is a binary capture, not ftrace text; leave out %-%-input%-format\n$",
      result.err
    )
  end)

  it("warns of events after a compressed stream", function()
    assert.same({}, data.problems(open(zlib .. "\0\1stale")))
    assert.same({ after_stream = #CLEAN }, data.problems(open(zlib .. CLEAN)))
  end)
end)
