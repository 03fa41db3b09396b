-- Exports in Perfetto's format, read back by lutra. spec/checks/windows.lua loads them in Perfetto's own reader.
local exported = require "spec.support.exported"
local host = require "spec.support.host"
local lutra = require "lutra"

local function read_back(path, ...)
  local output = host.folder() .. "/window.pftrace"
  local result = host.run("export", path, "-o", output, ...)
  assert.equal(0, result.status, result.err)
  return lutra.open(output)
end

local function lines(rows, template)
  return lutra.template(template):each(rows, "line"):values "line"
end

describe("an export in Perfetto's format", function()
  for _, case in ipairs(exported.CASES) do
    local path = exported.path(case);
    (path and it or pending)("reads back as the window of " .. case[1] .. " #warns", function()
      local with = case.with and host.sample(case.with)
      local trace = lutra.open(path, { with = with })
      local window = exported.middle(trace, case.part or 5)
      local copy = read_back(
        path,
        "--from",
        window.from .. "ns",
        "--to",
        window.to .. "ns",
        with and "--with",
        with
      )
      local differences, total =
        exported.differences(trace, window, exported.rows(copy, window, true))
      assert.same({}, table.move(differences, 1, 10, 1, {}))
      assert.is_true(total > 0)
    end)
  end

  it("keeps unknown what was lost, and marks it #warns", function()
    local copy = read_back(host.file(exported.LOSSY), "--from", "1.002", "--to", "1.019")
    assert.same({
      "1002000000 3000000 7",
      "1005000000 1000000 0",
      "1012000000 3000000 8",
      "1015000000 4000000 0",
    }, lines(copy.sched:where "dur > 0", "{ts} {dur} {tid}"))
    assert.same(
      { "1006000000 6000000 lost" },
      lines(copy.coverage:where "not recorded", "{ts} {dur} {cause}")
    )
    assert.same(
      { "1006000000 6000000 cause=lost" },
      lines(copy.slices:where "track == 'not traced: CPU 0'", "{ts} {dur} {args}")
    )
  end)

  it("says where it cuts a slice #warns", function()
    local copy = read_back(host.file(exported.LOSSY), "--from", "1.002", "--to", "1.003")
    assert.same(
      { "load 1000000 cut=start and end, whole_ts=1001000000, whole_dur=3000000" },
      lines(copy.slices, "{name} {dur} {args}")
    )
  end)

  it("shows a slice that began earlier and never ends #warns", function()
    local text = exported.LOSSY:gsub("E|7", "C|7|depth|3"):gsub("CPU:0.*", "")
    local copy = read_back(host.file(text), "--from", "1.005")
    assert.same(
      { "1005000000 load (unfinished) whole_ts=1001000000" },
      lines(copy.marks, "{ts} {name} {args}")
    )
    assert.same({ "1005000000 depth 3" }, lines(copy.counters, "{ts} {name} {value}"))
  end)

  it("keeps arguments #warns", function()
    local path = host.sample "perfetto/arguments.pftrace"
    assert.same(lutra.open(path).slices:values "args", read_back(path).slices:values "args")
    local json =
      host.file '[{"ph":"X","pid":1,"tid":2,"ts":1,"dur":2,"name":"a","args":{"n":[1,2],"s":"x"}}]'
    assert.equal("x", read_back(json).slices:value "first(field(field(args, 'args'), 's'))")
  end)

  it("moves a trace that starts before time 0 #warns", function()
    local json =
      host.file '[{"ph":"X","pid":1,"tid":2,"ts":-5,"dur":2,"name":"a"},{"ph":"X","pid":1,"tid":2,"ts":1,"dur":2,"name":"b"}]'
    assert.same({ "0 a", "6000 b" }, lines(read_back(json).slices, "{ts} {name}"))
  end)

  it("leaves out the list of a device's apps #warns", function()
    local path = host.sample "perfetto/20_counters.pftrace"
    assert.is_true(#lutra.open(path).packages > 0)
    assert.equal(0, #read_back(path).packages)
  end)

  it(
    "draws each launch to its own work, where threads, streams and devices share times #warns",
    function()
      local events = {}
      local function add(category, name, pid, tid, ts, id)
        local event =
          '{"ph":"X","cat":"%s","name":"%s","pid":%d,"tid":%d,"ts":%d,"dur":5,"args":{"correlation":%d}}'
        table.insert(events, event:format(category, name, pid, tid, ts, id))
      end
      for id, place in ipairs { { 0, 7 }, { 0, 8 }, { 1, 7 } } do
        add("cpu_op", "aten::mm", 100, 100 + id, 10, 0)
        add("cuda_runtime", "cudaLaunchKernel", 100, 100 + id, 10, id)
        add("kernel", "gemm", place[1], place[2], 20, id)
      end
      local copy = read_back(host.file('{"traceEvents":[' .. table.concat(events, ",") .. "]}"))
      local ids = copy.slices:select "id = field(field(args, 'args'), 'correlation')"
      local ends =
        ids:pick(copy.flows, "source"):beside(ids:pick(copy.flows, "target"):select "to = id")
      assert.same({ "1 1", "2 2", "3 3" }, lines(ends:sort "id", "{id} {to}"))
    end
  )

  it("names a process with its label, which tells a GPU from its program #warns", function()
    local json = host.file [=[[
      {"ph":"M","pid":0,"name":"process_name","args":{"name":"python3"}},
      {"ph":"M","pid":0,"name":"process_labels","args":{"labels":"GPU 0"}},
      {"ph":"X","pid":0,"tid":7,"ts":1,"dur":2,"name":"gemm"}]]=]
    assert.same({ "python3 GPU 0" }, read_back(json).slices:values "process_name")
  end)

  it("keeps an arrow that leaves an instant #warns", function()
    local flows = read_back(host.sample "perfetto/flows.pftrace").flows
    assert.equal(7, #flows)
    assert.same(
      { "500 600 pong" },
      lines(flows:where "source_name == 'ping'", "{ts} {arrival} {target_name}")
    )
  end)

  it("has the collectives of Ascend's records #warns", function()
    local path = host.sample "ascend/training_end_255"
    local found = read_back(path).slices:where "category == 'lutra.collective'"
    assert.equal(2, #found)
    assert.same(lines(lutra.open(path).collectives, "{ts} {dur}"), lines(found, "{ts} {dur}"))
  end)

  it("has nothing after the trace's end #warns", function()
    local text = exported.LOSSY:gsub("E|7", "C|7|depth|3")
    local copy = read_back(host.file(text), "--from", "2")
    assert.same({ 0, 0 }, { #copy.marks, #copy.counters })
  end)

  for name, text in pairs {
    ["a.folded"] = "main;draw 3\n",
    ["a.ftrace"] = "app-7 (7) [000] ..... 1.001000: sys_enter: NR 0 (0, 0, 0, 0, 0, 0)\n",
  } do
    it("refuses " .. name .. ", which has nothing on a timeline", function()
      local result = host.run("export", host.file(text, name), "-o", "a.pftrace")
      assert.equal(1, result.status)
      assert.matches("has no slices", result.err)
    end)
  end
end)

describe("trace:in_window", function()
  for name, sample in pairs {
    flows = "perfetto/flows.pftrace",
    counters = "perfetto/20_counters.pftrace",
  } do
    it("leaves the whole of " .. name .. " to be read later #warns", function()
      local whole, trace = lutra.open(host.sample(sample)), lutra.open(host.sample(sample))
      assert.is_true(#trace:in_window(name, { to = whole[name]:value "median(ts)" }) < #whole[name])
      assert.equal(whole[name]:render "csv", trace[name]:render "csv")
      assert.equal(whole.problems:render "csv", trace.problems:render "csv")
    end)
  end
end)
