local cjson = require "cjson"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local smpirun = require "spec.support.smpi"

local function copy(case)
  local folder = host.folder()
  host.shell(("cp -r %s/. ."):format(host.quote(host.sample("simgrid/" .. case))), folder)
  return folder
end

local function trace_of(...)
  local folder, list = host.folder(), ""
  for index, text in ipairs { ... } do
    host.write(("%s/r%d"):format(folder, index - 1), (text:gsub("[^;]+;?", function(line)
      return ("%d %s\n"):format(index - 1, line:match "[^;]*")
    end)))
    list = list .. ("r%d\n"):format(index - 1)
  end
  host.write(folder .. "/list.txt", list)
  return folder
end

local function findings(path)
  local found = {}
  for index, row in ipairs(lutra.open(path).findings:records()) do
    found[index] = ("%s %s %s:%d"):format(
      row.severity,
      row.kind,
      row.file:match "(%d)[.tx]*$",
      row.line
    )
  end
  return found
end

-- The simulated time after conversion, then what differs from the usual.
local USUAL = "2.063278"
local CONVERSIONS = {
  ["isend-wait"] = { USUAL },
  ["irecv-wait"] = { USUAL },
  outstanding = { "5.136954", ranks = 3 },
  exchange = { "3.126854" },
  ["same-peer"] = { "3.137186" },
  waitall = { "2.594801", ranks = 3 },
  ["wait-after-waitall"] = { USUAL },
  test = { USUAL },
  sendrecv = { "0.089584" },
  collectives = { "0.064037", ranks = 3 },
  ["collectives-3.19"] = { "0.066183", ranks = 3 },
  ["init-double"] = { "0.850669" },
  ["type-minus-one"] = { USUAL, warns = "read as old" },
  ["recv-size-zero"] = { "2.063378" },
  ["comment-words"] = { USUAL },
  ["comment-bare"] = { USUAL },
  ["blank-lines"] = { USUAL },
  tabs = { USUAL },
  ["double-spaces"] = { USUAL },
  crlf = { USUAL },
  ["no-final-newline"] = { USUAL, warns = "has no newline" },
  interleaved = { "2.074141", ranks = 3 },
  ["already-converted"] = { USUAL, same = true },
  ["already-new"] = { "0.085277", same = true },
  ambiguous = { "0.850669", warns = "read as old" },
  ["list-blank-line"] = { USUAL },
  ["list-from-cwd"] = { USUAL, list = "run/list.txt" },
  ["list-dotdot"] = { USUAL, list = "lists/list.txt" },
  ["list-absolute"] = { USUAL },
}

describe("lutra simgrid-convert", function()
  for name, case in pairs(CONVERSIONS) do
    it("gives what SimGrid replays in the right time for " .. name, function()
      local folder = copy(name)
      host.shell('test -f list.txt.in && sed "s|@DIR@|$PWD|" list.txt.in >list.txt', folder)
      local inputs = "find . -path ./out -prune -o -type f -print | sort | xargs cat"
      local before = host.shell(inputs, folder).out
      local result =
        host.shell(("lutra simgrid-convert %s -o out"):format(case.list or "list.txt"), folder)
      assert.equal("Traces converted!\nResult directory:\nout\n", result.out, result.err)
      assert.matches(case.warns or "^$", result.err)
      assert.equal(case[1], smpirun(folder .. "/out", "list.txt", case.ranks or 2))
      assert.equal(before, host.shell(inputs, folder).out)
      assert.equal(0, host.shell("lutra mpi-check out/list.txt", folder).status)
      if case.same then
        assert.equal(host.read(folder .. "/rank0.txt"), host.read(folder .. "/out/rank0.txt"))
      end
    end)
  end

  for name, line in pairs { ["wait-first"] = 2, ["wait-twice"] = 4, ["allgather-3.17"] = 2 } do
    it("names the line, and leaves nothing, for " .. name, function()
      local folder = copy(name)
      local result = host.shell("lutra simgrid-convert list.txt", folder)
      assert.matches("rank0.txt:" .. line .. ": ", result.err)
      assert.same({ 1, false }, { result.status, host.exists(folder .. "/converted_traces") })
    end)
  end

  it("keeps each message's own peer and count, and names a peer that is no rank", function()
    local folder =
      trace_of("init;Isend 1 7 1;Irecv 1 8;wait;wait;send 2 9", "init;send 0 8;recv 0 7 1")
    assert.matches(
      "r0:6: send names rank 2, but there are 2",
      host.shell("lutra simgrid-convert list.txt -o out", folder).err
    )
    assert.equal(
      "# version: 1.0\n0 init\n0 isend 1 0 7 1\n0 irecv 1 0 8\n0 wait 1 0 0\n0 wait 0 1 0\n0 send 2 0 9\n",
      host.read(folder .. "/out/r0")
    )
    assert.equal(
      "# version: 1.0\n1 init\n1 send 0 0 8\n1 recv 0 0 7 1\n",
      host.read(folder .. "/out/r1")
    )
  end)

  it("tags the messages of a rank to itself, whose two ends share a key", function()
    local folder = trace_of "init;Irecv 0 8;Isend 0 8;wait;wait;Irecv 0 9;send 0 9;wait"
    host.shell("lutra simgrid-convert list.txt -o out", folder)
    assert.matches("\n0 irecv 0 1 9\n0 send 0 1 9\n0 wait 0 0 1\n$", host.read(folder .. "/out/r0"))
  end)

  it("says so when a file has the output folder's name", function()
    assert.matches(
      "cannot write out: it is not a folder",
      host.shell("touch out; lutra simgrid-convert list.txt -o out", copy "isend-wait").err
    )
  end)

  it("warns of the waits that 3.25 wrote", function()
    assert.matches(
      "rank0.txt:3: wait 1 2 5 matches no request",
      host.shell("lutra simgrid-convert list.txt", copy "new-3.25").err
    )
  end)

  it("takes a list on standard input, a shared trace, and a dialect", function()
    local folder = copy "isend-wait"
    host.shell(
      "lutra simgrid-convert <list.txt; cat rank*.txt | gzip >all.gz; lutra simgrid-convert all.gz --output_path one",
      folder
    )
    assert.equal(USUAL, smpirun(folder .. "/converted_traces", "list.txt", 2))
    assert.equal(USUAL, smpirun(folder .. "/one", "list.txt", 2))
    folder = copy "ambiguous"
    host.shell("lutra simgrid-convert list.txt --dialect new -o out", folder)
    assert.equal("0.000040", smpirun(folder .. "/out", "list.txt", 2))
  end)

  it("refuses the inputs' own folder, and names a missing file's line", function()
    local folder = copy "isend-wait"
    assert.matches("it is an input", host.shell("lutra simgrid-convert list.txt -o .", folder).err)
    assert.equal(
      host.read(host.sample "simgrid/isend-wait/rank0.txt"),
      host.read(folder .. "/rank0.txt")
    )
    assert.matches(
      "list.txt:2: cannot find rank1.txt",
      host.shell("rm rank1.txt; lutra simgrid-convert list.txt", folder).err
    )
  end)

  it("keeps a receive count of 0 for an empty message only", function()
    local folder = trace_of("init;recv 1 0;recv 1 0", "init;send 0 0;send 0 5")
    host.shell("lutra simgrid-convert list.txt -o out", folder)
    assert.equal(
      "# version: 1.0\n0 init\n0 recv 1 0 0\n0 recv 1 0 -1\n",
      host.read(folder .. "/out/r0")
    )
  end)

  it("holds 10,000 ranks with 1,024 open files, and tags across them", function()
    local programs = {}
    for rank = 1, 10000 do
      programs[rank] = "init;barrier"
    end
    programs[1], programs[10000] =
      "init;recv 9999 5;recv 9999 6;barrier", "init;Isend 0 5;Isend 0 6;wait;wait;barrier"
    local folder = trace_of(table.unpack(programs))
    local result = host.shell(
      "ulimit -n 1024; lutra simgrid-convert list.txt -o out && lutra mpi-check out/list.txt",
      folder
    )
    assert.matches("errors: 0, warnings: 0", result.out .. result.err)
    assert.matches("0 recv 9999 1 6", host.read(folder .. "/out/r0"))
  end)

  it("agrees with a generator on large files", function()
    local folder = host.folder()
    local truth = require("spec.bench.simgrid").generate(folder .. "/in", 3000000, 2)
    host.shell("lutra simgrid-convert in -o out", folder)
    local trace = lutra.open(folder .. "/out/in")
    assert.same({ 2 * truth.rounds * truth.ranks, truth.flops, truth.ranks }, {
      #trace.messages,
      trace.ranks:value "sum(flops)",
      #trace.findings:where "kind == 'needs_buffering'",
    })
  end)
end)

local CHECKS = {
  deadlock = { "error deadlock 0:2", "error deadlock 1:2" },
  eager = { "warning needs_buffering 0:2", "warning needs_buffering 1:2" },
  cycle = { "error deadlock 0:2", "error deadlock 1:2", "error deadlock 2:2" },
  tag = { "error deadlock 1:2", "error unmatched_receive 1:2", "warning unmatched_send 0:2" },
  ["lost-send"] = { "warning unmatched_send 0:3" },
  truncated = { "error truncated 0:2", "error truncated 1:2" },
  types = { "error type_mismatch 0:2", "error type_mismatch 1:2" },
  collective = {
    "error collective_mismatch 0:2",
    "error deadlock 0:2",
    "error collective_mismatch 1:2",
    "error deadlock 1:2",
  },
  ["bad-peer"] = { "error bad_peer 0:2" },
  ["stray-wait"] = { "error stray_wait 1:3", "warning never_awaited 1:2" },
  ["test-loop"] = { "warning test_loop 1:6" },
  ["no-init"] = { "error no_init 0:1", "error no_init 1:1" },
  ["huge-count"] = { "warning wrapped_count 0:2", "warning wrapped_count 1:2" },
  wildcard = { "info any_source 0:2" },
}

local SIZES = { 8, 65535, 65536, 100000 }

-- Each rank's actions: matching messages and collectives, some of them moved.
local function random_programs()
  local programs, ranks = {}, math.random(2, 4)
  for rank = 1, ranks do
    programs[rank] = {}
  end
  local function add(rank, action, wait)
    local program = programs[rank + 1]
    local at = math.random(3) == 1 and math.random(#program + 1) or #program + 1
    table.insert(program, at, wait and "i" .. action or action)
    if wait then
      table.insert(program, math.random(at + 1, #program + 1), wait)
    end
  end
  for tag = 1, math.random(2, 5) do
    local from, size = math.random(ranks) - 1, data.pick(SIZES)
    local to = (from + math.random(ranks - 1)) % ranks
    local wait = ("wait %d %d %d"):format(from, to, tag)
    add(from, ("send %d %d %d 6"):format(to, tag, size), math.random(3) == 1 and wait)
    add(to, ("recv %d %d %d 6"):format(from, tag, size), math.random(3) == 1 and wait)
  end
  local collective = data.pick { "barrier", "allreduce 4 0 6", "comm_dup", "comm_dup" }
  for rank = 1, ranks do
    add(rank - 1, collective)
    programs[rank] = "init;" .. table.concat(programs[rank], ";") .. ";finalize"
  end
  return programs
end

describe("lutra mpi-check", function()
  for name, expected in pairs(CHECKS) do
    it("has the right findings and status for " .. name, function()
      local path = host.sample("simgrid/check-" .. name .. "/list.txt")
      assert.same(expected, findings(path))
      assert.equal(expected[1]:find "^error" and 3 or 0, host.run("mpi-check", path).status)
    end)
  end

  it("prints the cycle with each rank's place", function()
    assert.matches(
      "rank1.txt:2: error: rank 1 .- waiting for rank 0; the cycle is 0 %-> 2 %-> 1 %-> 0",
      host.run("mpi-check", host.sample "simgrid/check-cycle/list.txt").out
    )
  end)

  it("names bad lines", function()
    local folder = trace_of(
      "init;Ssend 1 0 8 6;send 1 0 x 6;send 1;send 1 0 8 99;compute fast",
      "init;wait 0 1 0"
    )
    assert.same({
      "error unknown_action 0:2",
      "error bad_argument 0:3",
      "error missing_argument 0:4",
      "error bad_type 0:5",
      "error bad_argument 0:6",
      "error stray_wait 1:2",
    }, findings(folder .. "/list.txt"))
  end)

  it("compares the sizes and types of collectives", function()
    for _, case in ipairs {
      { "bcast 100 0 1", "bcast 10 0 1", "truncated" },
      { "allreduce 10 0 1", "allreduce 100 0 1", "truncated" },
      { "gather 10 10 0 1 1", "gather 100 10 0 1 1", "truncated" },
      { "bcast 10 0 1", "bcast 10 0 5", "type_mismatch" },
    } do
      local folder = trace_of("init;" .. case[1], "init;" .. case[2])
      assert.same(
        { ("error %s 0:2"):format(case[3]), ("error %s 1:2"):format(case[3]) },
        findings(folder .. "/list.txt")
      )
    end
  end)

  it("names files that replay cannot read, and negative flops #warns", function()
    local folder = trace_of("init;compute -5", "", "init")
    host.shell("gzip r2; mv r2.gz r2", folder)
    assert.same(
      { "error bad_argument 0:2", "warning empty_file 1:1", "warning not_plain 2:1" },
      findings(folder .. "/list.txt")
    )
    assert.matches("takes the CR", host.run("mpi-check", host.sample "simgrid/crlf/list.txt").out)
  end)

  it("finds a deadlock exactly when SimGrid does", function()
    math.randomseed(11)
    local outcomes = { [true] = 0, [false] = 0 }
    for _ = 1, 60 do
      local programs = random_programs()
      local folder = trace_of(table.unpack(programs))
      local outcome = smpirun(folder, "list.txt", #programs)
      local found = #lutra.open(folder .. "/list.txt").findings:where "kind == 'deadlock'" > 0
      assert.matches(
        found and "^deadlock$" or "^[%d.]+$",
        outcome,
        nil,
        nil,
        table.concat(programs, "\n")
      )
      outcomes[found] = outcomes[found] + 1
    end
    assert.is_true(outcomes[true] >= 10 and outcomes[false] >= 10)
  end)
end)

describe("lutra mpi-stats", function()
  it("uses compute lines, but for one in another rank's file #warns", function()
    local trace = lutra.open(host.file("0 init\n# note\n0 compute 5\n1 compute 2.5e+1\n"))
    assert.same({ used = 3, ignored = 1, rejected = 0 }, trace:lines())
    assert.same({ [0] = 5, 25 }, data.map(trace.ranks, "rank", "flops"))
    local folder = trace_of("init", "init")
    host.shell("echo '1 compute 5' >>r0", folder)
    assert.same({ "warning other_rank 0:2" }, findings(folder .. "/list.txt"))
  end)

  local function shown(path, view)
    return cjson.decode(host.run("mpi-stats", path, "--show", view, "--format", "json").out)
  end

  it("adds up messages, collectives and flops", function()
    local path = host.sample "simgrid/summary/list.txt"
    local trace = lutra.open(path)
    assert.equal(21, #trace.actions)
    assert.same(
      { { 0, 1, 8000 }, { 0, 2, 10000 }, { 2, 0, 10 } },
      data.rows(trace.messages, "src", "dst", "bytes")
    )
    assert.same(
      { { 1e9, 18000 }, { 2.5e9, 0 }, { 5.5e9, 10 } },
      data.rows(trace.ranks, "flops", "bytes_sent")
    )
    assert.same(
      { { action = "allreduce", calls = 3, bytes = 96, flops = 3e6 } },
      shown(path, "collectives")
    )
    assert.same({ up_to = 16384, messages = 1, bytes = 10000 }, shown(path, "sizes")[3])
    assert.matches(
      "Imbalance %(max/mean flops%): 1.8333, at rank 2",
      host.run("mpi-stats", path).out
    )
    assert.equal(
      5000000000,
      shown(host.sample "simgrid/check-huge-count/list.txt", "matrix")[1].bytes
    )
    assert.equal(80000000, shown(host.sample "simgrid/init-double/list.txt", "matrix")[1].bytes)
  end)

  it("warns of lines that it leaves out", function()
    local trace =
      lutra.open(trace_of("init;Ssend 1 0 5 6;send 7 0 5 6;compute 1,5", "init") .. "/list.txt")
    assert.same({ unknown_action = 1, bad_peer = 1, bad_argument = 1 }, data.problems(trace))
    assert.same({ { 0, 1, 5 } }, data.rows(trace.messages, "src", "dst", "bytes"))
  end)

  it("gives type -1 the same bytes before and after conversion", function()
    local folder = trace_of("init 1;gather 10 10 0 -1 1;waitAll")
    host.shell("lutra simgrid-convert list.txt -o out", folder)
    assert.same({ 80, 80 }, {
      shown(folder .. "/list.txt", "collectives")[1].bytes,
      shown(folder .. "/out/list.txt", "collectives")[1].bytes,
    })
  end)

  it("shows unknown volume as unknown", function()
    local path = trace_of("init;send 1 0 50 -1;send 1 0 5 6", "init") .. "/list.txt"
    assert.equal(cjson.null, shown(path, "ranks")[1].bytes_sent)
    assert.matches("0 +1 +2 +unknown", host.run("mpi-stats", path).out)
  end)
end)
