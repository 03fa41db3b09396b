-- Flows, arguments and a GPU's stages in Perfetto's protobuf. The values follow from how each file is built.
local captures = require "spec.support.captures"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local wire = require "spec.support.wire"

local NULL, message, packet = data.NULL, wire.message, wire.packet

local function open(bytes)
  local trace = lutra.open(host.file(bytes))
  assert.same({}, data.problems(trace))
  return trace
end

describe("flows in a Perfetto trace", function()
  it("join the slices that share an id, until it ends", function()
    assert.same(
      {
        { 100, 200, "post", "run", "11", "12" },
        { 200, 300, "run", "reply", "12", "11" },
        { 500, 650, "ping", "pong", "11", "12" },
        { 710, 720, "out", "in", "11", "12" },
        { 710, 730, "out", "through", "11", "12" },
        { 730, 740, "through", "last", "12", "11" },
        { 810, 890, "sender", "receiver", "11", "12" },
      },
      data.rows(
        open(captures.perfetto_flows()).flows,
        "ts",
        "arrival",
        "source_name",
        "target_name",
        "track",
        "target_track"
      )
    )
  end)

  it("have the rows of their slices, but none for an instant", function()
    local trace = open(captures.perfetto_flows())
    local flows = trace.flows:head(3)
    assert.same({ { 100 }, { 200 }, { NULL } }, data.rows(trace.slices:pick(flows, "source"), "ts"))
    assert.same({ 200, 300, 600 }, trace.slices:pick(flows, "target"):values "ts")
    assert.equal("18446744073709551615", flows:get "id")
    assert.same({ { "hop", "ipc", "4" } }, data.rows(trace.flows:tail(1), "name", "category", "id"))
  end)

  it("have the columns of those in Chrome's JSON", function()
    local json = open '[{"ph": "X", "ts": 1, "dur": 1, "name": "a", "pid": 1, "tid": 1}]'
    assert.equal(json.flows:render "csv", open(captures.perfetto_nested()).flows:render "csv")
  end)
end)

describe("the arguments of a track event", function()
  it("stay whole if they are JSON", function()
    local argument = message(10, "a", 9, '{"b": 2, "c": "x"}')
    local trace = open(packet(5, 8, 1, 11, message(9, 3, 23, "json", 4, argument)))
    assert.equal("2", trace.marks:value "first(field(field(args, 'a'), 'b'))")
  end)

  it("are named by their paths, and include those of its end", function()
    local slices = open(captures.perfetto_nested()).slices
    assert.same(
      { "rect.x=-3, rect.h=1.5, rows[0]=7, rows[1].ok=true, n=a b, result=0", "late=1" },
      slices:values "args"
    )
    for key, value in pairs { ["rect.h"] = "1.5", ["rows[0]"] = "7", ["rows[1].ok"] = "true" } do
      assert.equal(value, slices:value("first(field(args, $key))", { key = key }))
    end
  end)

  it("have no value below 32 levels", function()
    local argument = message(10, "a", 3, 1)
    for _ = 1, 1000 do
      argument = message(10, "a", 11, argument)
    end
    local trace = open(packet(5, 8, 1, 11, message(9, 3, 23, "deep", 4, argument)))
    assert.equal(("a."):rep(32) .. "a=", trace.marks:get "args")
  end)
end)

describe("a GPU's render stages", function()
  it("are slices on their queues, with interned or listed names", function()
    local trace = open(captures.perfetto_gpu())
    assert.same({
      { "pass", 900, 200, "queue 0", "width=64" },
      { "binning", 100, 100, "queue 0", NULL },
      { "render", 600, 600, "queue 0", NULL },
      { "copy", 70, 70, "GPU 1 blitter", NULL },
      { "render", 50, 50, "queue 0", NULL },
    }, data.rows(trace.slices, "name", "dur", "self", "track", "args"))
    assert.same({ { 3100, "binning" } }, data.rows(trace.marks, "ts", "name"))
    assert.same({}, data.problems(trace, "info"))
  end)

  it("are device work, in which no time counts twice", function()
    local trace = open(captures.perfetto_gpu())
    assert.same(
      { { "pass", 0, "queue 0" }, { "copy", 1, "blitter" }, { "render", 0, "queue 0" } },
      data.rows(trace.device_work, "name", "device", "stream")
    )
    assert.same({ [0] = 950, 70 }, data.map(trace:run "devices", "device", "busy"))
  end)

  it("are left out if their length is impossible", function()
    local damaged = packet(3, 8, 5, 53, message(1, 9, 2, -1, 13, 1, 14, 2))
    local trace = lutra.open(host.file(captures.perfetto_gpu() .. damaged))
    assert.same({ 5, { damaged_part = 1 } }, { #trace.slices, data.problems(trace) })
  end)
end)

-- These values are those of Perfetto's trace processor, or of a separate reader.
describe("in real traces #warns", function()
  local function real(name, test)
    local path = host.shared(name .. ".pftrace.zst");
    (path and it or pending)(name, function()
      test(lutra.open(path))
    end)
  end

  real("mobile/corpus/android15_cold_start", function(trace)
    assert.equal(25, #trace.flows)
  end)

  real("perfetto/corpus/chrome_scroll", function(trace)
    local figures = { "count()", "sum(arrival - ts)", "count(track ~= target_track)" }
    assert.same({ { 8588, 46242194000, 5770 } }, data.rows(trace.flows:group({}, figures)))
    assert.equal(176, trace.track_events:value "count(phase == 'end' and args)")
    local nested = 0
    for _, args in trace.track_events:where("args"):rows "args" do
      local is_seen = {}
      for outer in (", " .. args):gmatch ", ([%w_]+)[.[][%w_.%[%]]+=" do
        nested, is_seen[outer] = nested + (is_seen[outer] and 0 or 1), true
      end
    end
    assert.equal(125, nested)
  end)
end)
