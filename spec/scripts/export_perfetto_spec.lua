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

  it("refuses a trace that has nothing on a timeline", function()
    local result = host.run("export", host.file("main;draw 3\n", "a.folded"), "-o", "a.pftrace")
    assert.equal(1, result.status)
    assert.matches("has no slices", result.err)
  end)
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
