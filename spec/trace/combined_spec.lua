-- Several files as one trace. The files are made here, so each right value follows from how they are made.
local host = require "spec.support.host"
local lutra = require "lutra"

local MS, BASE = 1000000, 1700000000000000000

-- A PyTorch trace in which one thread launches two kernels of 1 ms, at 1 ms and at 6 ms after `start` us.
local function torch(options)
  local tid, start, events = options.tid or 41, options.start or 0, {}
  local function add(category, name, pid, track, ts, dur, args)
    local form = '{"ph":"X","cat":"%s","name":"%s","pid":%d,"tid":%d,"ts":%d,"dur":%d,"args":{%s}}'
    table.insert(events, form:format(category, name, pid, track, start + ts, dur, args or ""))
  end
  add("user_annotation", "ProfilerStep#1", tid, tid, 500, 8000)
  for number, ts in ipairs { 1000, 6000 } do
    add("cpu_op", "aten::mm", tid, tid, ts - 60, 50)
    add("cuda_runtime", "cudaLaunchKernel", tid, tid, ts - 50, 10, '"correlation":' .. number)
    add("kernel", "mm", 0, 7, ts, 1000, ('"correlation":%d,"device":0,"stream":7'):format(number))
  end
  local job = ""
  if options.rank then
    job = ('"distributedInfo":{"rank":%d,"world_size":%d},'):format(options.rank, options.size or 2)
  end
  return ('{%s"baseTimeNanoseconds":%d,"traceEvents":[\n%s\n]}'):format(
    job,
    options.base or BASE,
    table.concat(events, ",\n")
  )
end

-- ftrace text in which CPU 0 has these threads in turn, each { us, name, tid, the state that it leaves in }.
local function kernel(turns)
  local lines, before = {}, { 0, "swapper/0", 0, "R" }
  for _, turn in ipairs(turns) do
    local form = "%s-%d [000] d..2 100.%06d: sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 prev_state=%s "
      .. "==> next_comm=%s next_pid=%d next_prio=120\n"
    table.insert(
      lines,
      form:format(before[2], before[3], turn[1], before[2], before[3], before[4], turn[2], turn[3])
    )
    before = turn
  end
  return table.concat(lines)
end

-- The launching thread loses its CPU from 2.5 to 5.5 ms. The threads 7 and 41 are the kernel's own.
local function preempting(tid)
  return kernel {
    { 100, "kworker", 7, "S" },
    { 150, "ksoftirqd", 41, "S" },
    { 200, "python3", tid, "R+" },
    { 2500, "logrotate", 900, "S" },
    { 5500, "python3", tid, "S" },
    { 8600, "kworker", 7, "S" },
    { 8650, "ksoftirqd", 41, "S" },
    { 8700, "swapper/0", 0, "R" },
  }
end

local START_INFO = ('{"collectionTimeBegin": "%d", "clockMonotonicRaw": "100000000000"}'):format(
  BASE // 1000
)

local function folder_of(files)
  local folder = host.folder()
  for name, text in pairs(files) do
    host.write(folder .. "/" .. name, text)
  end
  return folder .. "/"
end

local function longest_gap(trace)
  local gap = trace:run("gaps", { longest = true }):ensure("tid", "running", "runnable", "reason")
  return gap:select("dur", "tid", "running", "runnable", "reason"):record()
end

local function explained(tid)
  return {
    dur = 4 * MS,
    tid = tid,
    running = MS,
    runnable = 3 * MS,
    reason = "behind logrotate (900)",
  }
end

describe("a profile beside the kernel's trace", function()
  local FILES = { ["t.json"] = torch { tid = 500 }, k = preempting(500) }

  it("has its gaps explained, by the offset that is given", function()
    local folder = folder_of(FILES)
    for _, offset in ipairs { "-100s", -100000 * MS } do
      assert.same(
        explained(500),
        longest_gap(lutra.open(folder .. "t.json", { with = folder .. "k", offset = offset }))
      )
    end
  end)

  it("is on the first file's clock, whichever that is", function()
    local folder = folder_of(FILES)
    local trace = lutra.open(folder .. "k", { with = { folder .. "t.json" }, offset = { "100s" } })
    assert.same(explained(500), longest_gap(trace))
    assert.same({ 100001 * MS, 100006 * MS }, trace.device_work:values "ts")
    assert.same({ 100001 * MS - 50000, 100006 * MS - 50000 }, trace.device_work:values "launch_ts")
    assert.same({ 0, 100000 * MS }, trace.captures:values "offset")
  end)

  it("is refused if the times do not meet, with an offset that would align their starts", function()
    local result = host.with_files(FILES, "lutra top t.json --with k")
    assert.same({ 1, "" }, { result.status, result.out })
    assert.matches(
      "t.json runs from 0.000500 s to 0.008500 s, but k runs from 100.000100 s to 100.008700 s",
      result.err
    )
    assert.matches("--offset -99.9996s would align", result.err, 1, true)
  end)

  it("is tied by start_info, and says what it has assumed", function()
    local result = host.with_files(
      { ["t.json"] = FILES["t.json"], k = FILES.k, start_info = START_INFO },
      "lutra summary t.json --with k"
    )
    assert.matches("k is moved by -100s: it names no clock", result.err, 1, true)
    assert.matches("clock of file 2 +%-100s, [^\n]*monotonic_raw %(by start_info%)", result.out)
    assert.matches(
      "idled for 3.000 ms while its launching thread, python3 %(500%), waited for a CPU behind logrotate",
      result.out
    )
  end)

  it("does not take a device's stream for the kernel's thread of that number", function()
    local folder = folder_of(FILES)
    local trace = lutra.open(folder .. "t.json", { with = folder .. "k", offset = "-100s" })
    local kernels = trace:run("top", { states = true, where = "name == 'mm'" }):record()
    assert.same({ 2 * MS, 0 }, { kernels.not_traced, kernels.sleeping })
    assert.equal(#trace.threads, #trace.threads:distinct "tid")
    assert.same({}, trace.problems:where("severity == 'warning'"):values "kind")
  end)

  it("gives an event's fields from whichever file has it", function()
    local folder = folder_of(FILES)
    local trace = lutra.open(folder .. "t.json", { with = folder .. "k", offset = "-100s" })
    assert.same({ 1, 2 }, trace:run("events", { "cudaLaunchKernel" }):values "correlation")
    assert.equal(
      2500000,
      trace:run("events", { "sched_switch", where = "next_pid == 900" }):get "ts"
    )
  end)

  it("calls no CPU idle or busy after the kernel's file has ended", function()
    local late = torch({ tid = 500 }):gsub(
      "\n]}",
      ',{"ph":"X","name":"late","pid":500,"tid":500,"ts":90000,"dur":10000}]}'
    )
    local folder = folder_of { ["t.json"] = late, k = FILES.k }
    local trace = lutra.open(folder .. "t.json", { with = folder .. "k", offset = "-100s" })
    local cpu = trace:run("cpus"):record()
    assert.same({ 8600000, 0, 91300000, 100 }, { cpu.busy, cpu.idle, cpu.not_traced, cpu.use })
    assert.equal(
      10 * MS,
      trace:run("top", { states = true, where = "name == 'late'" }):get "not_traced"
    )
  end)

  it("finds a file beside each trace of a batch, and notices a mapping that comes later", function()
    local files =
      { ["a/t.json"] = torch {}, ["a/k"] = preempting(500), ["a/start_info"] = START_INFO }
    local batch =
      "lutra batch top a/t.json --states --with k -o out >/dev/null 2>&1; cat out/result.csv"
    local out = host.with_files(
      files,
      batch .. '; echo ==; echo \'{"500": {"NSpid": "41"}}\' >a/pid_mapping.json;' .. batch
    ).out
    local before, after = out:match "^(.*)==(.*)$"
    assert.is_nil(before:find ",5000000,3000000,")
    assert.matches("ProfilerStep#1,[^\n]*,5000000,3000000,", after)
  end)
end)

describe("two files with devices", function()
  it("keep their devices apart, and the time between them is not idle", function()
    local folder = folder_of { ["a.json"] = torch {}, ["b.json"] = torch { start = 60000000 } }
    host.shell("tar -cf both a.json b.json", folder)
    assert.same(
      { { device = "0", idle = 4 * MS }, { device = "0 (file 2)", idle = 4 * MS } },
      lutra.open(folder .. "both"):run("devices"):select("device", "idle"):records()
    )
  end)

  local WAITING = ',{"ph":"X","cat":"cpu_op","name":"%s","pid":41,"tid":41,"ts":2000,"dur":%d}]}'
  local function waiting_in(name, us, rank)
    return (torch({ rank = rank }):gsub("\n]}", WAITING:format(name, us)))
  end

  it("have their gaps explained by their own hosts, as have ranks in an export", function()
    local folder = folder_of {
      ["a.json"] = waiting_in("load", 3000),
      ["b.json"] = waiting_in("sleep", 3600),
      ["job/a.json"] = waiting_in("load", 3000, 0),
      ["job/b.json"] = waiting_in("sleep", 3600, 1),
    }
    host.run("export", folder .. "job", "-o", folder .. "job.json")
    for _, trace in ipairs {
      lutra.open(folder .. "a.json", { with = folder .. "b.json" }),
      lutra.open(folder .. "job.json"),
    } do
      assert.same(
        { { host = "load", host_share = 75 }, { host = "sleep", host_share = 90 } },
        trace:run("gaps", { longest = true }):sort("device"):select("host", "host_share"):records()
      )
    end
  end)

  it("have no work of devices in their export, nor in the export of that", function()
    local folder = folder_of { ["a.json"] = torch {}, ["b.json"] = torch {} }
    host.shell("lutra export a.json --with b.json -o e.json; lutra export e.json -o f.json", folder)
    for _, name in ipairs { "e.json", "f.json" } do
      local trace = lutra.open(folder .. name)
      assert.same({ 0, 4 }, { #trace.device_work, #trace.slices:where "name == 'mm'" })
    end
  end)

  it("are refused if only one is a job's", function()
    local files = { ["job/0.json"] = torch { rank = 0 }, ["b.json"] = torch {} }
    assert.matches(
      "b.json has work of a device but states no rank",
      host.with_files(files, "lutra devices job --with b.json").err
    )
  end)
end)

describe("files of markers that follow one another", function()
  local function markers(second, texts)
    local lines = {}
    for index, text in ipairs(texts) do
      lines[index] = ("app-9 (9) [000] .... %d.%03d000: tracing_mark_write: %s\n"):format(
        second,
        index,
        text
      )
    end
    return table.concat(lines)
  end

  it("have no slice across the time between them", function()
    local folder = folder_of {
      a = markers(10, { "B|9|whole", "E|9", "B|9|cut" }),
      b = markers(70, { "E|9", "B|9|whole", "E|9" }),
    }
    host.shell("tar -cf both a b", folder)
    local whole = { name = "whole", dur = MS }
    assert.same(
      { whole, whole },
      lutra.open(folder .. "both").slices:select("name", "dur"):records()
    )
  end)
end)

describe("a counter", function()
  it("holds until its own file ends, though another ends sooner", function()
    local frequency = "a-1 [000] .... 100.000050: cpu_frequency: state=1000 cpu_id=0\n"
    local late = "a-1 [000] .... 100.100050: tracing_mark_write: late\n"
    local sample = ',{"ph":"C","name":"queue","pid":500,"ts":7500,"args":{"n":1}}]}'
    local folder = folder_of {
      k = frequency .. preempting(500) .. late,
      ["t.json"] = torch({ tid = 500 }):gsub("\n]}", sample),
    }
    local counters =
      lutra.open(folder .. "k", { with = folder .. "t.json", offset = "100s" }).counters
    assert.same({ 100 * MS, MS }, counters:values "dur")
  end)
end)

describe("a thread in a container", function()
  it("is not the host's thread of its number if nothing shows that one running", function()
    local turns = {
      { 200, "python3", 500, "S" },
      { 8650, "ksoftirqd", 41, "S" },
      { 8700, "swapper/0", 0, "R" },
    }
    local folder = folder_of { ["t.json"] = torch {}, k = kernel(turns) }
    local trace = lutra.open(folder .. "t.json", { with = folder .. "k", offset = "-100s" })
    assert.same({ dur = 4 * MS }, longest_gap(trace))
    assert.equal(1, trace.problems:where("kind == 'unmapped_threads'"):get "count")
  end)

  it("gets a warning if many of its slices start while it is off the CPUs", function()
    local early = ('{"ph":"X","name":"a","pid":500,"tid":500,"ts":%d,"dur":1},')
      :rep(3)
      :format(3000, 3100, 3200)
    local files =
      { ["t.json"] = torch({ tid = 500 }):gsub("%[\n", "[" .. early), k = preempting(500) }
    assert.matches(
      "the offset is probably wrong: 3 of 8 slices of thread 500",
      host.with_files(files, "lutra top t.json --with k --offset -100s").err
    )
  end)

  local function opened(mapping)
    local folder =
      folder_of { ["t.json"] = torch {}, k = preempting(500), ["pid_mapping.json"] = mapping }
    return lutra.open(folder .. "t.json", { with = folder .. "k", offset = "-100s" })
  end

  it("is the host's thread that pid_mapping.json names", function()
    local trace = opened '{"500": {"NSpid": "41"}, "41": {"NSpid": ""}}'
    assert.same(explained(500), longest_gap(trace))
    assert.same(
      { "500" },
      trace.slices:where("name == 'aten::mm'"):group("process"):values "process"
    )
  end)

  it("is told from another container's thread of that number by when it runs", function()
    assert.same(
      explained(500),
      longest_gap(opened '{"500": {"NSpid": "41"}, "7": {"NSpid": "41"}}')
    )
  end)

  for name, mapping in pairs {
    ["with no mapping"] = false,
    ["that the mapping lacks"] = '{"900": {"NSpid": "3"}}',
  } do
    it(name .. " is reported, and is not the host's thread of its number", function()
      local trace = opened(mapping or nil)
      assert.same({ dur = 4 * MS }, longest_gap(trace))
      assert.equal(8 * MS, trace:run("top", { states = true }):get "not_traced")
      assert.equal(1, trace.problems:where("kind == 'unmapped_threads'"):get "count")
    end)
  end

  it("needs a mapping that is JSON", function()
    local files = { ["t.json"] = torch {}, k = preempting(500), ["pid_mapping.json"] = "{" }
    local result = host.with_files(files, "lutra top t.json --with k --offset -100s")
    assert.matches("^lutra: [^\n]*pid_mapping.json is not a JSON object", result.err)
  end)
end)

describe("--with", function()
  local FILES = { ["t.json"] = torch { tid = 500 }, k = preempting(500), k2 = preempting(500) }
  for line, said in pairs {
    ["top k --with k"] = "k is given twice",
    ["top k --with k2"] = "k and k2 both hold the switches of CPU 0",
    ["top k --offset 1s"] = "--offset moves a file that --with names",
    ["top k --with t.json --offset 1"] = "--offset must be a time with its unit",
    ["top k --with t.json --with k2 --offset 1s"] = "one --offset for each --with",
    ["top k --with nothing"] = "nothing: No such file",
  } do
    it("says: " .. said, function()
      local result = host.with_files(FILES, "lutra " .. line)
      assert.matches(said, result.err, 1, true)
      assert.is_true(result.status > 0 and result.out == "")
    end)
  end

  it("leaves each file its own problems", function()
    local files =
      { ["t.json"] = FILES["t.json"]:sub(1, -20), k = FILES.k .. "nonsense\n" .. "more nonsense\n" }
    local out =
      host.with_files(files, "lutra table t.json problems --with k --offset -100s --format csv").out
    assert.matches("\nunreadable,warning,2,k,9,", out)
    assert.matches("\ncut_[a-z]*,warning,1,t.json,", out)
  end)

  it("takes a user's format, whose model sees the tables of all files", function()
    local files = {
      k = FILES.k,
      log = "job 0.002000 0.003000\n",
      ["own/models/overlap.lua"] = [[
        return require("lutra").model {
          summary = "", takes = { jobs = { "ts", "dur" } }, gives = { holders = { "tid", "dur" } },
          tables = { holders = function(trace, given) return given.jobs:intersect(trace.sched) end },
        }]],
      ["own/formats/jobs.lua"] = [[
        local lutra = require "lutra"
        local line = lutra.rule "job {ts:seconds} {stop:seconds}"
        return lutra.format {
          summary = "", detect = line, models = { "overlap" },
          clocks = function() return { { clock = "mine", offset = 100000000000, by = "a rule" } } end,
          tables = { jobs = function(trace) return trace.source:match(line):with "dur = stop - ts" end },
        }]],
    }
    local result = host.with_files(files, "lutra table k holders --with log --format csv")
    assert.equal("tid,dur\n500,500000\n900,500000\n", result.out)
  end)

  it("stays a command's own option, if it has one of that name", function()
    local command = [[return require("lutra").command { summary = "", options = { { "--with" } },
      run = function(trace, options) print(options.with, #trace.switches) end }]]
    assert.equal(
      "x\t8\n",
      host.with_files({ k = FILES.k, ["own/scripts/c.lua"] = command }, "lutra c k --with x").out
    )
  end)
end)

describe("a folder of ranks", function()
  -- The second rank's times count from 2 s later, and it launches 1 ms later.
  local JOB = {
    ["job/b.json"] = torch { rank = 0, start = 2000000 },
    ["job/a/a.json"] = torch { rank = 1, start = 1000, base = BASE + 2000 * MS },
    ["job/notes.txt"] = "no trace",
  }

  local function job()
    return lutra.open(folder_of(JOB) .. "job")
  end

  it("has `rank` on its tables, and one clock", function()
    local work = job().device_work
    assert.same({ 0, 0, 1, 1 }, work:values "rank")
    assert.same({ 2001 * MS, 2006 * MS, 2002 * MS, 2007 * MS }, work:values "ts")
    local rows = job():run("top", { kernels = true, by = "rank", where = "rank == 1" })
    assert.same({ { rank = 1, total = 2 * MS } }, rows:select("rank", "total"):records())
  end)

  it("shares no thread or process, though the ranks number theirs alike", function()
    local trace = job()
    local steps = trace.slices:where "name == 'ProfilerStep#1'"
    assert.same({ 2, 2 }, { #steps:distinct "tid", #steps:distinct "process" })
    assert.same({ 41, 41 }, steps:select("tid"):join(trace.threads, "tid"):values "os_tid")
    assert.equal(
      2,
      trace:run("top", { thread = "41", where = "name == 'ProfilerStep#1'" }):get "count"
    )
  end)

  it("keeps apart the devices of one number", function()
    local trace = job()
    assert.same({ 4 * MS, 4 * MS }, trace:run("devices"):values "idle")
    local causes = trace:run("gaps"):select("rank", "idle"):records()
    assert.same({ { rank = 0, idle = 4 * MS }, { rank = 1, idle = 4 * MS } }, causes)
    assert.matches(
      "Device 0 of rank 0, the idlest of 2, was idle for 4.000 ms",
      host.with_files(JOB, "lutra summary job").out
    )
  end)

  it("is the same as its files given one by one, or in an archive", function()
    local function slices(text)
      return host.with_files(JOB, text .. " --format csv").out
    end
    local expected = slices "lutra table job slices"
    assert.matches("aten::mm", expected)
    assert.equal(expected, slices "lutra table job/b.json slices --with job/a/a.json")
    assert.equal(expected, slices "gzip job/b.json; tar -czf j.tgz job; lutra table j.tgz slices")
  end)

  it("says which of its files cannot be read", function()
    local result =
      host.with_files(JOB, "gzip job/b.json; truncate -s 200 job/b.json.gz; lutra top job --strict")
    assert.equal(3, result.status)
    assert.matches(
      "files left out because they cannot be read[^\n]*b.json.gz: the gzip stream is cut",
      result.err
    )
  end)

  it("warns of a rank's empty file, and not of an empty log", function()
    assert.equal(0, host.with_files(JOB, ": >job/out.log; lutra top job --strict").status)
    assert.matches("job/c.json is empty", host.with_files(JOB, ": >job/c.json; lutra top job").err)
  end)

  it("gives the devices of the other ranks if one has no work", function()
    local files = { ["job/0.json"] = torch { rank = 0 }, ["job/1.json"] = torch { rank = 1 } }
    files["job/1.json"] = files["job/1.json"]:gsub('"kernel"', '"cpu_op"')
    local rows = lutra.open(folder_of(files) .. "job"):run "devices"
    assert.same({ 0 }, rows:values "rank")
    assert.matches("1.json has no work of a device", table.concat(rows:notes()))
  end)

  for said, files in pairs {
    ["holds several jobs; give one of them: all/x, all/y"] = {
      ["all/x/0.json"] = torch { rank = 0 },
      ["all/x/1.json"] = torch { rank = 1 },
      ["all/y/0.json"] = torch { rank = 0 },
      ["all/y/1.json"] = torch { rank = 1 },
    },
    ["holds several jobs; give one of them: all/0.json, all/1.json"] = {
      ["all/0.json"] = torch { rank = 0 },
      ["all/1.json"] = torch { rank = 1, size = 8 },
    },
    ["holds several jobs, or ranks whose clocks differ: all/0.json runs from"] = {
      ["all/0.json"] = torch { rank = 0 },
      ["all/1.json"] = torch { rank = 1, start = 9000000 },
    },
    ["is a folder that holds no trace"] = { ["all/0.json"] = torch {}, ["all/1.json"] = torch {} },
  } do
    it("is refused if it " .. said, function()
      local result = host.with_files(files, "lutra top all")
      assert.same({ 1, "" }, { result.status, result.out })
      assert.matches(said, result.err, 1, true)
    end)
  end

  it("goes beside the kernel's trace of one of its hosts", function()
    local folder = folder_of {
      ["job/0.json"] = torch { rank = 0, tid = 500 },
      ["job/1.json"] = torch { rank = 1, tid = 41 },
      k = preempting(500),
    }
    local trace = lutra.open(folder .. "job", { with = folder .. "k", offset = "-100s" })
    assert.equal(0, trace.threads:where("tid == 500"):get "rank")
    local gaps = trace:run("gaps", { longest = true }):sort "rank"
    assert.matches("1.json$", trace.problems:where("kind == 'unmapped_threads'"):get "file")
    assert.same(
      { { runnable = 3 * MS, not_traced = 0 }, { runnable = 0, not_traced = 4 * MS } },
      gaps:select("runnable", "not_traced"):records()
    )
  end)
end)

describe("an archive", function()
  it("finds the files that lie beside its traces, and passes over hidden ones", function()
    local files = {
      ["d/t.json"] = torch {},
      ["d/z"] = preempting(500),
      ["d/._z"] = preempting(500),
      ["d/start_info"] = START_INFO,
      ["d/pid_mapping.json"] = '{"500": {"NSpid": "41"}}',
    }
    local folder = folder_of(files)
    host.shell("tar -cf a.tar ./d && rm -r d", folder)
    assert.same(explained(500), longest_gap(lutra.open(folder .. "a.tar")))
  end)

  it("goes by Perfetto's manifest", function()
    local manifest = '{"perfetto_manifest": {"version": 1, "files": [{"path": "t.json"}, %s]}}'
    local files = { ["t.json"] = torch { tid = 500 }, z = preempting(500) }
    files.m =
      manifest:format '{"path": "z", "clocks": {"sync_to": {"file": "t.json"}, "offset_ns": -100000000000}}'
    assert.matches(
      "behind logrotate",
      host.with_files(files, "tar -cf a m t.json z; lutra gaps a").out
    )
    files.m = manifest:format '{"path": "z", "machine": {"name": "other"}}'
    assert.matches(
      "names several machines",
      host.with_files(files, "tar -cf a m t.json z; lutra gaps a").err
    )
  end)

  it("of files with no times is refused, since they cannot be one moment", function()
    local result = host.shell(
      ("tar -cf a -C %s .; lutra mpi-check a"):format(host.sample "simgrid/exchange"),
      host.folder()
    )
    assert.same({ 1, "" }, { result.status, result.out })
    assert.matches("has no times", result.err)
  end)

  it("is refused if its job and its kernel's trace share no time", function()
    local files = { a = preempting(500), ["b.json"] = torch { rank = 0 }, c = preempting(500) }
    for _, members in ipairs { "a b.json", "b.json c" } do
      local result = host.with_files(files, ("tar -cf t %s; lutra top t"):format(members))
      assert.matches("^lutra: the files do not overlap in time", result.err)
    end
  end)

  it("with no trace in it says so", function()
    local result = host.with_files({ notes = "hello\n" }, "tar -cf a notes; lutra top a")
    assert.matches("^lutra: a is an archive in which no file is a trace", result.err)
  end)
end)
