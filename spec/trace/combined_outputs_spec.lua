-- What commands make of combined traces. Each right value follows from how the files are made here.
local host = require "spec.support.host"

---@param files table<string, string>
---@param text string
---@return string out
---@return string err
local function run(files, text)
  local result = host.with_files(files, "set -e\n" .. text)
  assert.equal(0, result.status, result.err)
  return result.out, result.err
end

---@param events string[]
---@param rank? integer # of two
---@return string
local function profile(events, rank)
  local job = ""
  if rank then
    job = ('"distributedInfo":{"rank":%d,"world_size":2},'):format(rank)
  end
  local form = '{%s"baseTimeNanoseconds":1700000000000000000,"traceEvents":[\n%s\n]}'
  return form:format(job, table.concat(events, ",\n"))
end

---Times are in microseconds.
local function span(category, name, pid, tid, ts, dur, args)
  local form = '{"ph":"X","cat":"%s","name":"%s","pid":%s,"tid":%d,"ts":%d,"dur":%d,"args":{%s}}'
  return form:format(category, name, pid, tid, ts, dur, args or "")
end

local function naming(what, pid, tid, name)
  local form = '{"ph":"M","name":"%s_name","pid":%d,"tid":%d,"args":{"name":"%s"}}'
  return form:format(what, pid, tid, name)
end

---A line of ftrace text, `us` after time 0.
local function line(tid, us, event)
  return ("t%d-%d (%d) [000] d..2 0.%06d: %s\n"):format(tid, tid, tid, us, event)
end

local function switch(us, from, to)
  local form = "sched_switch: prev_comm=t%d prev_pid=%d prev_prio=120 prev_state=S "
    .. "==> next_comm=t%d next_pid=%d next_prio=120"
  return line(from, us, form:format(from, from, to, to))
end

local ONE_SLICE = profile { span("cpu_op", "mm", 5, 5, 1000, 1000) }

describe("a file that is found through a *", function()
  local FILES = {
    ["r/OUT/t.json"] = ONE_SLICE,
    ["r/OUT/k"] = switch(100, 0, 5) .. switch(9000, 5, 0),
    -- The profile's time 0 is at 300 us on the kernel's clock.
    info = '{"collectionTimeBegin": "1700000000000000", "clockMonotonicRaw": "300000"}',
  }
  local ADD = "mkdir -p r/PROF_%d/host; cp info r/PROF_%d/host/start_info\n"

  it("makes a batch's answer stale when its folder appears, and only then", function()
    local batch = "lutra batch threads r/OUT/t.json --with k --from 0ms --to 5ms -o out\n"
    local running = "cut -d, -f5 out/result.csv\n"
    local out = run(
      FILES,
      batch .. running .. "mkdir r/other\n" .. batch .. ADD:format(0, 0) .. batch .. running
    )
    assert.matches("0 were done.*\n4900000\n.*1 were done.*0 were done.*\n5000000\n", out)
  end)

  it("is the first of several, with a warning", function()
    local _, err =
      run(FILES, ADD:format(1, 1) .. ADD:format(0, 0) .. "lutra top r/OUT/t.json --with k")
    assert.matches(
      "warning: [^\n]*2 files fit [^\n]* only r/OUT/../PROF_0/host/start_info is used",
      err
    )
  end)
end)

describe("frames beside a profile whose processes have names for ids", function()
  it("are explained", function()
    local files = {
      ["t.json"] = profile { span("Trace", "PyTorch Profiler", '"Spans"', 1, 1000, 30000) },
      k = line(9, 1000, "tracing_mark_write: B|9|Choreographer#doFrame 1")
        .. line(9, 2000, "tracing_mark_write: B|9|layout")
        .. line(9, 20000, "tracing_mark_write: E|9")
        .. line(9, 21000, "tracing_mark_write: E|9"),
    }
    for _, pair in ipairs { "k --with t.json", "t.json --with k" } do
      local out = run(files, "lutra frames --each --format csv --offset 0 " .. pair)
      assert.matches("\n1000000,20000000,true,9,[^\n]*,layout,", out)
    end
  end)
end)

describe("the Chrome export of a job", function()
  -- Both ranks use one pid, one device and one correlation. Rank 1 launches later, and in its step 2.
  local function torch(rank)
    return profile({
      naming("process", 5, 0, "python3"),
      span("user_annotation", "ProfilerStep#" .. rank + 1, 5, 5, 100 + rank, 5000),
      span("cuda_runtime", "launch", 5, 5, 500 + 100 * rank, 10, '"correlation":1'),
      span("kernel", "mm", 0, 7, 1000, 1000 + 1000 * rank, '"correlation":1'),
    }, rank)
  end

  -- A stream and a group of collectives share the number 0.
  local function ascend(rank)
    return profile({
      naming("process", 10, 0, "Ascend Hardware"),
      naming("thread", 10, 0, "Stream 0"),
      naming("process", 11, 0, "HCCL"),
      naming("thread", 11, 0, "Group 0 Communication"),
      span("", "mm", 10, 0, 1000, 1000, '"Task Type":"AI_CORE"'),
      span("", "hcom_allReduce__1_0_1", 11, 0, 3000, 2000 + 1000 * rank),
    }, rank)
  end

  local function exported(make, text)
    return run(
      { ["job/0.json"] = make(0), ["job/1.json"] = make(1) },
      "lutra export job -o e.json\n" .. text
    )
  end

  it("has the rank in the name of each process", function()
    local out = exported(torch, "cat e.json")
    assert.matches('"name":"python3 (rank 0)"', out, 1, true)
    assert.matches('"name":"python3 (rank 1)"', out, 1, true)
  end)

  it("is read back with each rank's own device, launches and steps", function()
    local query = "select device, dur, launch_ts, step from device_work order by 1"
    assert.equal(
      "device,dur,launch_ts,step\n0 of rank 0,1000000,500000,1\n0 of rank 1,2000000,600000,2\n",
      (exported(torch, "lutra sql e.json --format csv " .. host.quote(query)))
    )
  end)

  it("keeps Ascend's devices apart, each with its communication", function()
    local query = "select device, sum(dur) as busy from device_work group by 1 order by 1"
    assert.equal(
      "device,busy\n0 of rank 0,3000000\n0 of rank 1,4000000\n",
      (exported(ascend, "lutra sql e.json --format csv " .. host.quote(query)))
    )
  end)
end)

describe("the threads of a job", function()
  local function waking(us, by, tid)
    return line(by, us, ("sched_waking: comm=t%d pid=%d prio=120 target_cpu=000"):format(tid, tid))
  end

  -- Rank 0's thread waits 100 us and runs 1 ms; rank 1's waits 300 us and runs 2 ms.
  local FILES = {
    ["job/0.json"] = profile({ span("cpu_op", "mm", 5, 5, 1100, 3000) }, 0),
    ["job/1.json"] = profile({ span("cpu_op", "mm", 6, 6, 2100, 1000) }, 1),
    k = waking(900, 0, 5)
      .. switch(1000, 0, 5)
      .. waking(1700, 5, 6)
      .. switch(2000, 5, 6)
      .. switch(4000, 6, 0),
  }

  local function answer(command, fields)
    local form = "lutra %s job --with k --offset 0 --format csv | cut -d, -f%s"
    return (run(FILES, form:format(command, fields)))
  end

  it("are grouped by rank", function()
    assert.equal("rank,running\n1,2000000\n0,1000000\n", answer("threads --by rank", "1,3"))
    assert.equal("rank,max\n1,300000\n0,100000\n", answer("latency --by rank", "1,5"))
  end)

  it("are chosen by rank", function()
    assert.equal("tid,running\n5,1000000\n", answer("threads --where 'rank == 0'", "1,4"))
    assert.equal("tid,max\n6,300000\n", answer("latency --where 'rank == 1'", "1,6"))
  end)

  it("have no rank in a kernel's trace alone", function()
    local result = host.with_files(FILES, "lutra threads k --by rank")
    assert.equal(1, result.status)
    assert.matches("k has no ranks", result.err)
  end)
end)

describe("a --with that is both in the current folder and beside the trace", function()
  local FILES = {
    ["r/t.json"] = ONE_SLICE,
    ["r/k"] = switch(100, 0, 5) .. switch(3100, 5, 0),
    k = switch(100, 0, 5) .. switch(7100, 5, 0),
  }
  local BATCH = "lutra batch threads r/t.json --with k --offset 0 -o out; cat out/result.csv\n"

  it("is the current folder's for one trace", function()
    assert.matches(
      ",7000000,",
      (run(FILES, "lutra threads r/t.json --with k --offset 0 --format csv"))
    )
  end)

  it("is the trace's own in a batch, even if that comes after a first run", function()
    assert.matches(
      ",7000000,.*,3000000,",
      (run(FILES, "mv r/k own\n" .. BATCH .. "mv own r/k\n" .. BATCH))
    )
  end)
end)

describe("the words about a combined trace", function()
  it("say once in a report that there is no straggler", function()
    local files = {}
    for rank = 0, 1 do
      files[("job/%d.json"):format(rank)] =
        profile({ span("kernel", "mm", 0, 7, 1000, 1000) }, rank)
    end
    local page = run(files, "lutra report job -o r.html; cat r.html")
    assert.equal(1, select(2, page:gsub("No straggler is named", "")))
  end)

  it("call a thread whose name is empty by its id", function()
    local files = {
      ["t.json"] = profile { naming("thread", 5, 6, ""), span("", "compile", 5, 6, 1000, 1000) },
      k = switch(100, 0, 9) .. switch(3100, 9, 0),
    }
    assert.matches(
      '"compile" on thread 6 ',
      (run(files, "lutra summary t.json --with k --offset 0"))
    )
  end)
end)

describe("ffrt on a capture that is split in two", function()
  it("writes no refined trace, and says why", function()
    local files = { whole = host.read(host.sample "ftrace/01_ffrt40.ftrace") }
    local out, err = run(
      files,
      "grep -v sched_switch whole >m; grep sched_switch whole >s; lutra ffrt m --with s --offset 0 -o out; ls out"
    )
    assert.matches("\nsummary.txt\n", out)
    assert.not_matches("trace_refine", out)
    assert.matches("trace_refine.ftrace is not written[^\n]*several %(m, s%)", err)
  end)
end)
