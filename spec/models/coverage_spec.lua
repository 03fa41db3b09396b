-- What a capture did not record is unknown. Each value follows from how its file is written.
local asking = require "spec.support.asking"
local ctf = require "spec.support.ctf"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local tracedat = require "spec.support.tracedat"

local NULL = data.NULL

local function wake(us, cpu, tid, onto)
  local form = "%d %d 9 sched_wakeup: comm=t%d pid=%d prio=1 target_cpu=00%d\n"
  return form:format(us, cpu, tid, tid, onto)
end

local function waits(trace, tid)
  local rows = trace.states:where("tid == $tid and state in {'R', 'R+'}", { tid = tid })
  return asking.in_us(rows, "ts", "dur")
end

describe("a wait for a CPU", function()
  it("is unknown if the thread is woken onto a CPU that the capture lacks", function()
    local trace = asking.trace_of(table.concat {
      "0 0 0 switch 0 R 9\n",
      wake(100, 0, 7, 1),
      wake(50000, 0, 8, 0),
      "50030 0 9 switch 9 S 8\n",
      "80000 0 8 switch 8 S 7\n",
      "90000 0 7 switch 7 S 0\n",
    })
    assert.same({ { 100, NULL } }, waits(trace, 7))
    assert.same({ { 50000, 30 } }, waits(trace, 8))
    assert.same(
      { { 0, true, NULL, 90000 }, { 1, false, "missing", 90000 } },
      asking.in_us(trace.coverage, "cpu", "recorded", "cause", "dur")
    )
    assert.same({ missing_cpus = 1 }, data.problems(trace))
  end)

  it("starts again at a second wake-up, and no other long wait is known meanwhile", function()
    local trace = asking.trace_of(table.concat {
      "0 0 7 switch 7 S 6\n",
      "50 0 6 switch 6 R 9\n",
      wake(100, 0, 7, 0),
      wake(60000, 0, 7, 0),
      "60040 0 9 switch 9 S 7\n",
      "70000 0 7 switch 7 S 6\n",
    })
    assert.same({ { 100, NULL }, { 60000, 40 } }, waits(trace, 7))
    assert.same({ { 50, NULL } }, waits(trace, 6))
    assert.same({ missing_switches = 1 }, data.problems(trace))
  end)
end)

describe("damage is told, and the capture is not called sound,", function()
  local function check(path, kind)
    assert.equal(1, data.problems(lutra.open(path))[kind])
    local result = host.run("summary", path, "--strict")
    assert.equal(3, result.status)
    assert.not_matches("No damage", result.out)
  end

  it("where a page of a trace.dat is all zeros #warns", function()
    local events = {}
    for index = 1, 3 do
      events[index] = tracedat.switch(1000 * index, 0, index, 1, index + 1)
      events[index].new_page = true
    end
    local bytes = tracedat.file(events)
    local path = host.file(bytes:sub(1, -8193) .. ("\0"):rep(4096) .. bytes:sub(-4096))
    check(path, "damaged_zeros")
    local gaps = lutra.open(path).coverage:where "not recorded"
    assert.same({ { 1000, 2000, 0 } }, data.rows(gaps, "ts", "dur", "cpu"))
  end)

  it("where a CTF stream is shorter than its index #warns", function()
    local index, packets = (">I4I4I4I4"):pack(0xc1f1dcc1, 1, 0, 56), {}
    for number = 1, 3 do
      packets[number] = ctf.numbered(number, number, { sequence = number })
      local size = #packets[number]
      index = index
        .. (">I8I8I8I8I8I8I8"):pack((number - 1) * size, 8 * size, 8 * size, number, number, 0, 0)
    end
    local function folder(count)
      return ctf.folder {
        metadata = ctf.NUMBERED,
        c_0 = table.concat(packets, "", 1, count),
        ["index/c_0.idx"] = index,
      }
    end
    assert.same({}, data.problems(lutra.open(folder(3))))
    check(folder(2), "cut_streams")
  end)

  it("where zeros in the middle of a CTF packet would read as events", function()
    local packet, size = ctf.numbered(1, 100), #ctf.event(0, 1, 7, "I4", 1)
    local start = ctf.PACKET_HEAD_BYTES + 10 * size
    local zeroed = packet:sub(1, start)
      .. ("\0"):rep(40 * size)
      .. packet:sub(start + 40 * size + 1)
    local trace = lutra.open(ctf.folder { metadata = ctf.NUMBERED, c_0 = zeroed })
    assert.same({ { 1, 9 } }, data.rows(trace.events:group({}, { "min(ts)", "max(ts)" })))
    assert.equal(1, data.problems(trace).damaged_packets)
  end)

  it("where an array is open, though its program always closes it #warns", function()
    local kernel = '{"ph":"X","cat":"kernel","name":"k","pid":0,"tid":7,"ts":1,"dur":2},\n'
    check(host.file("[" .. kernel), "cut_json")
    local other = lutra.open(host.file '[{"ph":"X","name":"f","ts":1,"dur":2},\n')
    assert.same({ {}, { open_array = 1 } }, { data.problems(other), data.problems(other, "info") })
  end)
end)

describe("a device's time with no records", function()
  local path = host.shared "ascend/corpus/widedeep_job";

  -- The job's task records cover 3.161 s of its 116.7 s.
  (path and it or pending)("is not idle #warns", function()
    local trace = lutra.open(path)
    local row = trace:run("devices"):record()
    assert.near(3.161e9, trace.coverage:value "sum(recorded and dur)", 1e6)
    assert.is_true(row.idle < 3.161e9)
    assert.equal(row.window, row.busy + row.idle + row.not_traced)
  end)
end)
