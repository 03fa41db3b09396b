-- Real files, which are not part of the project. Their values come from Python's json with exact decimals, and
-- were checked against Perfetto's trace processor, Holistic Trace Analysis and Ascend's own analysis.
local data = require "spec.support.data"
local dkjson = require "dkjson"
local host = require "spec.support.host"
local lutra = require "lutra"

local folder = host.shared "chrome/corpus"
if not folder then
  pending "the real files in Chrome's JSON need the shared folder"
  return
end

local function total(slices)
  return slices:group({}, { "count = count()", "dur = sum(dur) or 0" }):record()
end

local function first_three(rows, key)
  return rows
    :group("name = " .. key, { "count = count()", "dur = sum(dur)" })
    :sort("-dur", "name")
    :head(3)
    :records()
end

local function crossing(slices)
  local count, open = 0, {}
  for _, place, start, dur in
    slices:sort("ts", "-dur"):with("place = process .. ' ' .. track"):rows("place", "ts", "dur")
  do
    local ends, crosses = { start + dur }, false
    for _, stop in ipairs(open[place] or {}) do
      ends[#ends + 1] = stop > start and stop or nil
      crosses = crosses or stop > start and stop < start + dur
    end
    open[place], count = ends, count + (crosses and 1 or 0)
  end
  return count
end

local function check_spans(trace, right)
  local on_threads = trace.slices:where "not async"
  assert.same(
    { count = right.X.count + right.BE.count, dur = right.X.dur + right.BE.dur },
    total(on_threads)
  )
  assert.same(
    { count = right.async.count, dur = right.async.dur },
    total(trace.slices:where "async")
  )
  assert.equal(
    right.BE.unfinished + right.async.unfinished,
    #trace.marks:where "kind == 'unfinished'"
  )
  assert.equal(right.BE.stray + right.async.stray, #trace.marks:where "kind == 'untimed'")
  assert.equal(right.tracks, #on_threads:group { "process", "track" })
  assert.equal(right.covered, on_threads:union({ "process", "track" }):value "sum(dur)")
  assert.equal(right.crossing, crossing(on_threads))
  assert.is_true(right.crossing > 0 or right.covered == on_threads:value "sum(self)")
  assert.same(right.top, first_three(on_threads, "name"))
  assert.same(
    right.sources or {},
    first_three(trace.slices:where "name == 'Source'", "field(args, 'detail')")
  )
end

local function check_device(trace, right, kernels)
  local row = trace:run("devices"):record()
  for _, name in ipairs { "window", "busy", "idle", "compute", "communication", "overlap" } do
    assert.equal(right[name], row[name], name)
  end
  assert.equal(right.memory, row.copy)
  assert.same({ right.kernels, right.top }, {
    total(trace.device_work:where(kernels)),
    first_three(trace.device_work:where(kernels), "name"),
  })
  return row
end

local function check_gpu(trace, device, right)
  assert.equal(tonumber(device), check_device(trace, right, "kind ~= 'copy'").device)
  local delays = trace:run("gaps", { launches = true }):select("count", "sum = total", "p50")
  assert.same(right.launch_delay, delays:record())
  local gaps = data.map(trace:run "gaps", "cause", "on_streams")
  for cause, time in pairs(right.stream_gaps) do
    assert.equal(time, gaps[cause] or 0, cause)
  end
  assert.equal(right.idle, trace:run("gaps"):value "sum(idle)")
  assert.equal(#trace.device_work, trace:run("top", { kernels = true, top = 0 }):value "sum(count)")
end

-- Ascend rounds the ends of its own spans.
local function check_npu(trace, right)
  local own =
    trace.slices:where("process_name == 'Overlap Analysis'"):group("name", "dur = sum(dur)")
  assert.same(right.overlap_analysis, data.map(own, "name", "dur"))
  local row = right.window and check_device(trace, right, "kind == 'compute'")
    or trace:run("devices"):record()
  assert.near(right.overlap_analysis.Computing, row.compute, 16)
  assert.near(right.overlap_analysis.Free, row.idle, 49)
end

for name, right in pairs(assert(dkjson.decode(host.read(folder .. "/expected.json")))) do
  it(name .. " gives its right values", function()
    local trace = lutra.open(folder .. "/" .. name)
    assert.same({ "chrome", {} }, { trace.format, data.problems(trace) })
    assert.same({ used = right.elements, ignored = 0, rejected = 0 }, trace:lines())
    assert.same(right.phases, data.map(trace.events:group("phase", "n = count()"), "phase", "n"))
    assert.same({ first = right.first, last = right.last }, trace:span():record())
    assert.equal(right.counter_values, #trace.counters - 2 * #trace.device_memory)
    assert.equal(
      right.base,
      math.tointeger(data.map(trace.metadata, "name", "value").baseTimeNanoseconds)
    )
    check_spans(trace, right)
    for device, of_device in pairs(right.gpu or {}) do
      check_gpu(trace, device, of_device)
    end
    if right.npu then
      check_npu(trace, right.npu)
    end
    assert.equal(right.gpu ~= nil or right.npu ~= nil, #trace.device_work > 0)
  end)
end

it("the two ranks overlap as Holistic Trace Analysis says", function()
  local rows = lutra
    .open(folder .. "/torch_rank0.json.zst")
    :run("devices", { folder .. "/torch_rank1.json.zst" })
  assert.same(
    { { 0, 1495, false }, { 1, 1993, false } },
    data.rows(rows, "rank", "share = round(100 * overlap_share)", "straggler")
  )
  assert.matches("126 of the job's 128 ranks are missing", rows:notes()[1])
end)
