local data = require "spec.support.data"
local findings = require "lutra.layouts.findings"
local host = require "spec.support.host"
local json = require "dkjson"
local lutra = require "lutra"
local mpi_waits = require "lutra.analyses.mpi_waits"

local NULL, MS = data.NULL, 1000000

local function sample(name)
  return host.sample("paje/" .. name .. ".paje")
end

local function open(name)
  return lutra.open(sample(name))
end

local function waits(trace, options)
  return data.rows(mpi_waits.of(trace, options))
end

local function kinds_of_warning(trace)
  return trace.problems:where("severity == 'warning'"):sort("kind"):values "kind"
end

local function finding(trace)
  for _, found in ipairs(findings.of(trace)) do
    if found[1]:find "wait for each other" then
      return found[1]
    end
  end
end

-- Other numbers and another order of fields than SimGrid's.
local HEADER = [[
%EventDef PajeDefineStateType 30
% Name string
% Alias string
%EndEventDef
%EventDef PajeCreateContainer 31
% Name string
% Time date
% Alias string
%EndEventDef
%EventDef PajePushState 32
% Container string
% Time date
% Value string
% Type string
%EndEventDef
%EventDef PajePopState 33
% Container string
% Time date
% Type string
%EndEventDef
%EventDef PajeStartLink 34
% StartContainer string
% Time date
% Key string
% Type string
%EndEventDef
%EventDef PajeEndLink 35
% EndContainer string
% Time date
% Key string
% Type string
%EndEventDef
30 MPI_STATE s
]]

-- A call is { rank, name, start, end } in milliseconds, with the keys that it sends `to` and receives `from`.
local function text_of(ranks, calls)
  local lines, events = { HEADER }, {}
  for rank = 0, ranks - 1 do
    table.insert(lines, ('31 "rank-%d" 0 c%d\n'):format(rank, 90 - rank))
  end
  for _, call in ipairs(calls) do
    local function add(id, time, rest)
      local line = ("%d c%d %.3f %s\n"):format(id, 90 - call[1], time / 1000, rest)
      table.insert(events, { time, #events, line })
    end
    add(32, call[3], "PMPI_" .. call[2] .. " s")
    for key in (call.to or ""):gmatch "%S+" do
      add(34, call[3], key .. "_0 MPI_LINK")
    end
    for key in (call.from or ""):gmatch "%S+" do
      add(35, call[4], key .. "_0 MPI_LINK")
    end
    if call[4] then
      add(33, call[4], "s")
    end
  end
  table.sort(events, function(a, b)
    return a[1] < b[1] or a[1] == b[1] and a[2] < b[2]
  end)
  for _, event in ipairs(events) do
    table.insert(lines, event[3])
  end
  return table.concat(lines)
end

local function program(ranks, calls)
  return lutra.open(host.file(text_of(ranks, calls)))
end

describe("a captured Paje trace", function()
  local path = host.shared "profilers/corpus/expected.json"
  for _, name in ipairs { "plain", "full" } do
    (path and it or pending)(name .. " has the values of an independent reader", function()
      local expected, trace = json.decode(host.read(path))["paje/" .. name .. ".paje"], open(name)
      local ranks = {}
      for _, row in ipairs(trace:run("mpi-waits"):records()) do
        ranks["rank-" .. row.rank], row.rank, row.calls = row, nil, {}
      end
      local totals = trace:run("top", { by = "process,name", top = 0 })
      for _, process, call, count, total in totals:rows("process", "name", "count", "total") do
        ranks[process].calls[call] = { count, total }
      end
      assert.same(expected, {
        last = trace:span():get "last",
        messages = #trace.links:where "not contains(key, '_-')",
        ranks = ranks,
      })
    end)
  end

  it("shows the waits that its program planted, with any options", function()
    for _, name in ipairs { "plain", "full" } do
      local trace = open(name)
      local long = mpi_waits.each(trace, { where = "dur > 1ms and call ~= 'MPI_Barrier'" })
      assert.same(
        {
          { 0, "MPI_Allreduce", 2, 100 },
          { 1, "MPI_Allreduce", 2, 100 },
          { 1, "MPI_Recv", 0, 40 },
          { 2, "MPI_Send", 3, 25 },
          { 3, "MPI_Allreduce", 2, 100 },
          { 3, "MPI_Waitall", 2, 15 },
        },
        data.rows(
          long
            :group({ "rank", "call", "peer" }, "ms = (sum(dur) + 500us) // 1ms")
            :sort("rank", "call")
        )
      )
      assert.equal(30, trace.mpi_messages:value "count(send_ts and receive_ts)")
      assert.equal(30, #trace.mpi_messages)
      assert.equal(0, #trace.mpi_calls:where "name == 'computing'")
    end
    assert.equal(5 * (64 + (1 << 20) + 4 * 4096), open("full").mpi_messages:value "sum(bytes)")
  end)

  local function message_waits(name)
    local rows = mpi_waits.each(open(name), { where = "kind ~= 'collective_wait' and dur > 0.5ms" })
    return data.rows(rows:sort "ts", "rank", "call", "peer", "(dur + 100us) // 1ms")
  end

  it(
    "has the waits of Sendrecv, Waitany and a wildcard, whose links SimGrid does not pair",
    function()
      for _, name in ipairs { "mixed", "basic", "platform", "actors", "locations", "split" } do
        assert.same({
          { 2, "MPI_Sendrecv", 1, 2 },
          { 0, "MPI_Waitany", 1, 3 },
          { 0, "MPI_Waitany", 2, 4 },
          { 1, "MPI_Ssend", 2, 6 },
        }, message_waits(name), name)
      end
    end
  )

  it("knows the wait after an MPI_Test only with internals", function()
    local rows = mpi_waits.of(open "mixed")
    assert.is_nil(rows:get("late_sender", 4))
    assert.matches("left out: 1, which last 3.500 ms", rows:notes()[1])
    assert.same({ 3, "MPI_Wait", 0, 3 }, message_waits("internals")[4])
  end)

  it("has no collective_wait if halves of the ranks call the same collective", function()
    local rows = mpi_waits.of(open "split")
    assert.equal(0, rows:value "count(collective_wait)")
    assert.matches("rank 0 leaves MPI_Allreduce before rank 3 enters it", rows:notes()[1])
  end)

  it("has the calls' locations", function()
    local rows = mpi_waits.of(open "locations", { by = "location", where = "call == 'MPI_Ssend'" })
    assert.same({ "mixed.c:38" }, rows:values "location")
  end)

  it("has the platform's variables as counters", function()
    local counters = open("platform").counters
    assert.same({ 1e9, 1e9 }, counters:where("name == 'speed'"):values "value")
    assert.equal(0, counters:where("name == 'speed_used'"):value "last(value)")
  end)

  it("does not count the actors' time twice", function()
    assert.same({ "mpi" }, open("actors"):run("top", { by = "category" }):values "category")
  end)

  it("names the rank that the others wait for", function()
    assert.matches("most for rank 2: .* in MPI_Allreduce", finding(open "plain"))
  end)
end)

describe("mpi-waits", function()
  it("takes the latest message of a Waitall, and clips to a window", function()
    local trace = program(3, {
      { 0, "Waitall", 1, 10, from = "2_1_0 3_1_0" },
      { 1, "Isend", 4, 4, to = "2_1_0" },
      { 2, "Isend", 8, 8, to = "3_1_0" },
    })
    assert.same({ { 0, 7 * MS, 0, 0 }, { 1, 0, 0, 0 }, { 2, 0, 0, 0 } }, waits(trace))
    assert.same({ { 2, 7 * MS, 0, 0 } }, waits(trace, { by = "peer" }))
    assert.same({ { 0, 2 * MS, 0, 0 } }, waits(trace, { from = 6 * MS, where = "rank == 0" }))
    assert.same({ 7 * MS }, mpi_waits.each(trace, { from = 6 * MS }):values "dur")
  end)

  it("counts a late receiver only while the send has not returned", function()
    local trace = program(2, {
      { 0, "Send", 0, 1, to = "1_2_0" },
      { 1, "Recv", 2, 3, from = "1_2_0" },
      { 0, "Send", 4, 9, to = "1_2_0" },
      { 1, "Recv", 7, 9, from = "1_2_0" },
    })
    assert.same({ { 0, 0, 3 * MS, 0 }, { 1, 0, 0, 0 } }, waits(trace))
  end)

  it("reads a Sendrecv's peer as a rank or as a process id", function()
    for _, keys in ipairs {
      { "1_1_0", "1_1_0", "2_0_0", "0_2_0" },
      { "1_2_0", "2_1_0", "2_1_0", "1_2_0" },
    } do
      local trace = program(2, {
        { 0, "Sendrecv", 0, 6, to = keys[1], from = keys[2] },
        { 1, "Sendrecv", 5, 6, to = keys[3], from = keys[4] },
      })
      assert.same({ { 0, 5 * MS, 0, 0 }, { 1, 0, 0, 0 } }, waits(trace))
    end
  end)

  it("gives a wildcard the earliest message that is left", function()
    local trace = program(3, {
      { 1, "Send", 1, 1, to = "2_1_7" },
      { 0, "Recv", 0, 2, from = "2_1_7" },
      { 2, "Send", 5, 5, to = "3_1_8" },
      { 0, "Recv", 2, 6, from = "-1_1_-444" },
    })
    assert.same({ { 2, 3 * MS, 0, 0 }, { 1, MS, 0, 0 } }, waits(trace, { by = "peer" }))
  end)

  it("matches nothing on a channel that lacks a send", function()
    local trace = program(2, {
      { 1, "Send", 3, 3, to = "2_1_0" },
      { 0, "Recv", 0, 4, from = "2_1_0" },
      { 0, "Recv", 4, 5, from = "2_1_0" },
    })
    assert.same({ { 0, NULL, 0, 0 }, { 1, 0, 0, 0 } }, waits(trace))
  end)

  it("caps the wait in an Alltoallv at the call's length", function()
    local trace = program(2, { { 0, "Alltoallv", 0, 2 }, { 1, "Alltoallv", 5, 6 } })
    assert.same({ { 0, 0, 0, 2 * MS }, { 1, 0, 0, 0 } }, waits(trace))
  end)

  it("says why collectives cannot be matched", function()
    for reason, calls in pairs {
      ["rank 0 calls MPI_Barrier where rank 1 calls MPI_Allreduce"] = { { 1, "Allreduce", 1, 2 } },
      ["rank 1 takes part in only 0 of 1 collectives"] = { { 1, "Finalize", 3, 3 } },
    } do
      local rows = mpi_waits.of(program(2, { { 0, "Barrier", 0, 2 }, calls[1] }))
      assert.same({ { NULL }, { NULL } }, data.rows(rows, "collective_wait"))
      assert.matches(reason, rows:notes()[1])
    end
  end)

  it("works on any format that gives its two tables", function()
    local format = [[
      local lutra = require "lutra"
      local call = lutra.rule { { "call", "{rank:int} {name} {ts:ms} {dur:ms}" }, units = { dur = "duration" } }
      return lutra.format { summary = "Calls", detect = call, tables = {
        mpi_calls = function(trace) return (trace.source:match(call)) end,
        mpi_messages = function() return lutra.builder({ "src:int" }):finish() end,
      } }
    ]]
    local result = host.with_files(
      { ["own/formats/calls.lua"] = format, log = "0 MPI_Barrier 1 5\n1 MPI_Barrier 4 2\n" },
      "lutra mpi-waits log --format csv"
    )
    assert.equal(
      "rank,late_sender,late_receiver,collective_wait\n0,0,0,3000000\n1,0,0,0\n",
      result.out,
      result.err
    )
  end)

  it("and the commands for time-independent traces name each other", function()
    assert.matches(
      "smpirun %-trace,",
      host.run("mpi-waits", host.sample "simgrid/exchange/list.txt").err
    )
    for _, command in ipairs { "mpi-stats", "mpi-check" } do
      assert.matches("lutra mpi%-waits", host.run(command, sample "plain").err)
    end
  end)
end)

describe("the finding on MPI waits", function()
  local function barrier(...)
    local calls = {}
    for index, entry in ipairs { ... } do
      calls[index] = { index - 1, "Barrier", entry, 100 }
    end
    return finding(program(#calls, calls))
  end

  it("names one late rank, and neither of two", function()
    assert.matches("rank 1: 180.000 ms", barrier(0, 90, 0))
    assert.matches("no single rank", barrier(0, 90, 90))
  end)

  it("names no rank that is barely later than another", function()
    assert.matches("no single rank", barrier(0, 0, 90, 91))
    assert.matches(
      "no single rank",
      finding(program(3, {
        { 0, "Waitall", 0, 100, from = "2_1_0 3_1_0" },
        { 1, "Isend", 90, 90, to = "2_1_0" },
        { 2, "Isend", 91, 91, to = "3_1_0" },
      }))
    )
  end)

  it("gives the same share for two copies of a run as for one", function()
    local function share(trace)
      return finding(trace):match "[%d.]+%%"
    end
    local copy = host.file(host.read(sample "plain"), "copy.paje")
    assert.equal(share(open "plain"), share(lutra.open(sample "plain", { with = { copy } })))
  end)

  it("is silent on short waits", function()
    assert.is_nil(barrier(0, 1, 0))
  end)

  it("does not blame a rank that passes a delay on", function()
    assert.matches(
      "most for rank 0",
      finding(program(4, {
        { 0, "Send", 50, 50, to = "1_2_0" },
        { 1, "Recv", 0, 51, from = "1_2_0" },
        { 1, "Send", 51, 51, to = "2_3_0" },
        { 1, "Send", 51, 51, to = "2_4_0" },
        { 2, "Recv", 0, 52, from = "2_3_0" },
        { 3, "Recv", 0, 52, from = "2_4_0" },
      }))
    )
  end)
end)

describe("a damaged Paje trace", function()
  it("that is cut has calls of unknown length, and unknown waits", function()
    local trace = program(2, {
      { 0, "Init", 0, 0 },
      { 1, "Init", 0, 0 },
      { 0, "Barrier", 1, 4 },
      { 1, "Barrier", 3, 4 },
      { 1, "Recv", 5 },
      { 0, "Barrier", 9 },
    })
    assert.same(
      { { "MPI_Recv", NULL }, { "MPI_Barrier", NULL } },
      data.rows(trace.mpi_calls:tail(2), "name", "dur")
    )
    assert.same({ "unfinished", "unfinished" }, trace.marks:values "kind")
    assert.same({ { 0, 0, 0, 2 * MS }, { 1, NULL, 0, 0 } }, waits(trace))
    assert.same({ "unfinished_ranks" }, kinds_of_warning(trace))
  end)

  it("pairs and matches nothing across a damaged line", function()
    local text = text_of(2, {
      { 0, "Barrier", 0, 2 },
      { 1, "Barrier", 1, 2 },
      { 0, "Barrier", 3, 6 },
      { 1, "Barrier", 5, 6 },
      { 0, "Barrier", 7, 20 },
      { 1, "Barrier", 19, 20 },
    })
    for damaged, kind in pairs {
      ["32 c90 0.0x3"] = "undefined_lines",
      ["32 c7 0.003"] = "unknown_container",
    } do
      local trace = lutra.open(host.file((text:gsub("32 c90 0%.003", damaged))))
      assert.same({ { 0, 0, 0, MS }, { 1, 0, 0, NULL } }, waits(trace))
      assert.same({ kind }, kinds_of_warning(trace))
    end
  end)

  it("that ends within its definitions is refused", function()
    local result = host.run("top", host.file(HEADER:sub(1, 40)))
    assert.matches("has no complete %%EventDef", result.err)
    assert.equal(1, result.status)
  end)

  it("with too many definitions is refused", function()
    assert.matches("more than 100 kinds", host.run("top", host.file(HEADER:rep(20))).err)
  end)
end)

describe("a Paje trace as users save it", function()
  local text = host.read(sample "locations")
  for name, saved in pairs {
    CRLF = text:gsub("\n", "\r\n"),
    ["a byte-order mark"] = "\xef\xbb\xbf" .. text,
    ["no comments"] = text:gsub("#[^\n]*\n", ""),
    tabs = text:gsub("([%d%%]) ", "%1\t"),
    ["quoted containers"] = text:gsub("(\n1[23] %S+ %S+ )(%d+)", '%1"%2"'),
  } do
    it("gives the same waits with " .. name, function()
      assert.same(
        data.rows(mpi_waits.each(open "locations")),
        data.rows(mpi_waits.each(lutra.open(host.file(saved))))
      )
    end)
  end

  it("may have nested states, with blanks in their names", function()
    local lines =
      '31 "a host" 0 h\n32 h 1 "outer one" s\n32 "a host" 2 inner MPI_STATE\n33 h 3 s\n33 h 5 s\n'
    local slices = lutra.open(host.file(HEADER .. lines)).slices
    assert.same(
      { { "outer one", "a host", 0, 3000 * MS }, { "inner", "a host", 1, 1000 * MS } },
      data.rows(slices, "name", "process", "depth", "self")
    )
  end)
end)
