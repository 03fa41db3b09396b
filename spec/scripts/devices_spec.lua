local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local N = data.NULL
local RANK0, RANK1 = host.sample "chrome/rank0.json", host.sample "chrome/rank1.json"
local TIMES = { "window", "busy", "idle", "compute", "communication", "overlap", "copy" }

-- Rows with these times in microseconds, after the keys.
local function in_us(rows, keys, times)
  local columns = { table.unpack(keys) }
  for _, name in ipairs(times) do
    columns[#columns + 1] = ("%s = %s // 1000"):format(name, name)
  end
  return data.rows(rows, table.unpack(columns))
end

-- Rank 0, in us: a copy 1020-1050, a kernel 1060-1260, a collective 1200-1400 and a kernel 1610-1700.
describe("lutra devices", function()
  it("gives the unions of each kind of work, and leaves waits out", function()
    assert.same(
      { { 0, 680, 460, 220, 290, 200, 60, 30 } },
      in_us(lutra.open(RANK0):run "devices", { "device" }, TIMES)
    )
  end)

  it("cuts work to a window", function()
    local rows = lutra.open(RANK0):run("devices", { from = "1250us", to = "1300us" })
    assert.same({ { 50, 50, 0, 10, 50, 10, 0 } }, in_us(rows, {}, TIMES))
  end)

  it("gives a row for each step, with the work that was launched in it", function()
    local late =
      host.file((host.read(RANK0):gsub('"ts": 1200, "dur": 200', '"ts": 1450, "dur": 50')))
    local rows = lutra.open(late):run("devices", { by = "step" })
    assert.same(
      { { 1, 480, 280, 50 }, { 2, 200, 90, 0 } },
      in_us(rows, { "step" }, { "window", "busy", "communication" })
    )
  end)

  it("names the rank that the others wait for", function()
    local rows = lutra.open(RANK1):run("devices", { RANK0 })
    assert.same(
      { { 0, false, 200 }, { 1, true, 100 } },
      in_us(rows, { "rank", "straggler" }, { "communication" })
    )
    assert.matches("straggler is rank 1 .* waits 100.000 us less than any", rows:notes()[1])
    assert.same({ { 100 }, { 0 } }, in_us(rows, {}, { "wait" }))
    local second_device = host.read(RANK0):gsub('Device%)", "pid": 0', 'Device)", "pid": 1')
    assert.matches("straggler is rank 1", host.run("devices", host.file(second_device), RANK1).out)
  end)

  it("counts the idle time at a window's edges", function()
    local trace, window = lutra.open(RANK0), { from = "1390us", to = "1500us" }
    assert.same(
      { { 110, 10, 100 } },
      in_us(trace:run("devices", window), {}, { "window", "busy", "idle" })
    )
    assert.same({ { "host_wait", 100 } }, in_us(trace:run("gaps", window), { "cause" }, { "idle" }))
    assert.same(
      { { 50, 0 } },
      in_us(trace:run("devices", { from = "1450us", to = "1500us" }), {}, { "idle", "busy" })
    )
  end)

  it("gives the same for an export", function()
    local output = host.folder() .. "/out.json"
    lutra.open(RANK0):run("export", { output = output })
    assert.same(
      data.rows(lutra.open(RANK0):run "devices"),
      data.rows(lutra.open(output):run "devices")
    )
  end)

  it("says that there is no communication, and gives no share of it", function()
    local rows = lutra.open(host.sample "pocl/pocl_text.log"):run "devices"
    assert.same(
      { { 1, 7000, 7000, N } },
      data.rows(rows, "device", "busy", "copy", "overlap_share")
    )
    assert.matches("no communication", rows:notes()[1])
  end)

  it("reads u_trace's work by frame", function()
    local rows = lutra.open(host.sample "utrace/basic.csv"):run("devices", { by = "step" })
    assert.same({ { 0, 16750, 1500 }, { 1, 6125, 31750 } }, data.rows(rows, "step", "busy", "idle"))
  end)

  it("reads Ascend's runs and collectives", function()
    local job = lutra.open(host.sample "ascend/new_layout")
    assert.same(
      { [1] = 20000, [2] = 10000 },
      data.map(job:run("devices", { by = "step" }):where "step", "step", "communication")
    )
    local rows = lutra.open(host.sample "ascend/named_ops", { mhz = 100 }):run "devices"
    assert.same({ { 16500, 16400 } }, data.rows(rows, "busy", "compute"))
    assert.matches("has 100 ns of work of an unknown kind", rows:notes()[1])
  end)

  it("lets Ascend's own analysis decide which tasks compute", function()
    local function X(pid, name, ts, dur, type)
      return ('{"ph":"X","pid":%d,"tid":1,"name":"%s","ts":"%d","dur":%d,"args":{"Task Type":"%s"}}'):format(
        pid,
        name,
        ts,
        dur,
        type
      )
    end
    local events = {
      '{"ph":"M","pid":1,"name":"process_name","args":{"name":"Ascend Hardware"}}',
      '{"ph":"M","pid":2,"name":"process_name","args":{"name":"Overlap Analysis"}}',
      X(1, "Add", 10, 5, "Other"),
      X(1, "Wait", 11, 2, "EVENT_WAIT_SQE"),
      X(1, "Copy", 20, 5, "Other"),
      X(1, "Mul", 30, 7, "AI_CORE"),
    }
    local function work()
      return lutra
        .open(host.file("[" .. table.concat(events, ",") .. "]")).device_work
        :values "name"
    end
    assert.same({ "Mul" }, work())
    table.move(
      { X(2, "Computing", 10, 5), X(2, "Computing", 30, 7), X(2, "Computing", 50, 1) },
      1,
      3,
      #events + 1,
      events
    )
    assert.same({ "Add", "Mul", "Computing" }, work())
  end)

  it("refuses a trace with no device, and says what to record", function()
    local result = host.run("devices", host.sample "chrome/page.json")
    assert.same({ 1, "" }, { result.status, result.out })
    assert.matches("has no work of a device; .*recorded", result.err)
  end)
end)

describe("lutra gaps", function()
  it("shares the idle time among its causes", function()
    assert.same(
      { { "host_wait", 210, 350 }, { "kernel_wait", 10, 10 } },
      in_us(lutra.open(RANK0):run "gaps", { "cause" }, { "idle", "on_streams" })
    )
  end)

  it("says what the host did in the longest gaps", function()
    local rows = lutra.open(RANK0):run("gaps", { longest = true, top = 1 })
    assert.same(
      { { "DataLoader.next", 90, "cutlass::gemm", 1400, 210 } },
      in_us(rows, { "host", "round(host_share)", "next_work" }, { "ts", "dur" })
    )
    assert.matches("This is the longest of 2 gaps", rows:notes()[1])
  end)

  it("gives the delay from the end of each launch", function()
    assert.same(
      { { 4, 200, 150 } },
      in_us(lutra.open(RANK0):run("gaps", { launches = true }), { "count" }, { "total", "max" })
    )
    assert.equal(
      3000,
      lutra.open(host.sample "pocl/basic.txt"):run("gaps", { launches = true }):get "total"
    )
  end)

  it("says when a trace has no launches", function()
    assert.matches("has no launches", host.run("gaps", host.sample "utrace/basic.csv").out)
  end)
end)

describe("kernels", function()
  it("have short names", function()
    local short_name = require "lutra.models.devices.short_name"
    for name, short in pairs {
      ["void at::native::f<4, g(int)::{lambda()#1}, h<char*, 2> >(int, h<char*, 2>)"] = "at::native::f",
      ["void at::(anonymous namespace)::f<float>(float)"] = "at::f",
      ["std::enable_if<true, void>::type gemv<int>(P<int>) [clone .kd]"] = "gemv",
      ampere_sgemm_32x32 = "ampere_sgemm_32x32",
      ["(x)"] = "(x)",
      ["collective 1"] = "collective 1",
    } do
      assert.equal(short, short_name(name))
    end
  end)

  it("are added up by those in top, or by their operators", function()
    assert.same({
      ["cutlass::gemm"] = 290000,
      ncclDevKernel_AllReduce_Sum_f32 = 200000,
      ["Memcpy HtoD (Pinned -> Device)"] = 30000,
    }, data.map(lutra.open(RANK0):run("top", { kernels = true }), "short_name", "total"))
    assert.equal(
      290000,
      data.map(
        lutra.open(RANK0):run("top", { kernels = true, by = "operator" }),
        "operator",
        "total"
      )["aten::mm"]
    )
    assert.matches("\ncutlass::gemm%.%.%. .*are shortened", host.run("top", RANK0).out)
    assert.matches("void cutlass::gemm<float", host.run("top", RANK0, "--format", "csv").out)
  end)

  it("of u_trace add up to the busy time, though they overlap", function()
    local trace = lutra.open(host.sample "utrace/overlap.csv")
    assert.is_true(trace.work:value "sum(dur) > sum(own)")
    assert.equal(
      trace.work:value "sum(own)",
      trace:run("top", { kernels = true }):value "sum(total)"
    )
  end)

  it(
    "are chosen by their stream's name or their process's label, and are shortened in diff",
    function()
      assert.equal(1, #lutra.open(RANK0):run("top", { kernels = true, thread = "stream 20" }))
      assert.equal(4, #lutra.open(RANK0):run("top", { process = "GPU 0" }))
      assert.matches("\ncutlass::gemm%.%.%. ", host.run("diff", RANK0, RANK1).out)
    end
  )

  it("without an id get the operator around their launch", function()
    local trace = lutra.open(host.file((host.read(RANK0):gsub("External id", "Other id"))))
    assert.same(
      { "aten::copy_", "aten::mm", "c10d::allreduce_", "aten::mm" },
      trace.device_work:values "operator"
    )
  end)
end)

it("gpu-frames names each frame's worst work", function()
  local rows = lutra.open(host.sample "utrace/basic.csv"):run("gpu-frames", { each = true })
  assert.same({ { "draw (0xb2)", 8000 } }, data.rows(rows, "worst_work", "worst_own"))
end)

describe("ascend-ops", function()
  local function ratios(events)
    local counters = ("<I8I8I8I8I8I8I8I8"):pack(100, 200, 300, 400, 500, 600, 50, 5)
    local record = ("<BxI2xxI2xxxxxxxxI8I8"):pack(5, 0x6bd3, 7, 1000, 0)
      .. counters
      .. ("<I4"):pack(2)
      .. ("\0"):rep(28)
    local job = host.folder()
    host.write(job .. "/device_0/data/aicore.data.0.slice_0", record)
    if events then
      host.write(
        job .. "/device_0/sample.json",
        ('{"ai_core_profiling_events":"%s"}'):format(events)
      )
    end
    return lutra.open(job, { mhz = 100 }):run("ascend-ops"):record()
  end

  it("names the AI core's ratios where the capture says what it counted #warns", function()
    local row = ratios "0x8,0xa,0x9,0xb,0xc,0xd,0x54,0x55"
    assert.same({ 10.0, 20.0, 30.0, 60.0, 10.0, 100 }, {
      row.vec_ratio,
      row.mac_ratio,
      row.scalar_ratio,
      row.mte3_ratio,
      row.icache_miss_rate,
      row.counter1,
    })
    row = ratios "0x416,0x417,0x9,0x302,0xc,0x303,0x54,0x55"
    assert.same({ 30.0, 40.0 }, { row.mac_ratio, row.mte1_ratio, row.vec_ratio })
    assert.is_nil(ratios().mac_ratio)
  end)
end)
