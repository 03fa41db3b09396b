-- Which clock each format is on, and what ties it to others. A file is opened beside one that is on a single known
-- clock, and the offset that it gets is the one with which it was made.
local captures = require "spec.support.captures"
local ctf = require "spec.support.ctf"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local tracedat = require "spec.support.tracedat"
local wire = require "spec.support.wire"

local SECOND = 1000000000
local DATE = 1700000000 * SECOND -- 2023-11-14 22:13:20 UTC
local REALTIME, MONOTONIC, RAW, BOOT = 1, 3, 5, 6 -- Perfetto's ids

local function instant(ts)
  return wire.packet(5, 8, ts, 11, wire.message(9, 3, 11, 1, 23, "now"))
end

-- A Perfetto trace of those packets, with an event at each of two times.
local function program(first, last, ...)
  local track = wire.packet(5, 13, 1, 60, wire.message(1, 1, 2, "track"))
  return host.file(table.concat { ... } .. track .. instant(first) .. instant(last))
end

-- It lasts so long that every file overlaps it.
local function reference(clock)
  return program(0, 2 * DATE, wire.snapshot(clock, clock, 1))
end

-- What is added to that file's times to put them on the clock; nil unless the files tie them.
local function offset_to(clock, path)
  local trace = lutra.open(reference(clock), { with = { path } })
  local capture = trace.captures:records()[2]
  if capture.aligned:find "^through the clock" then
    return capture.offset, data.problems(trace).doubtful_clock and "doubtful"
  end
end

local function offsets_of(path)
  return {
    realtime = offset_to(REALTIME, path),
    monotonic = offset_to(MONOTONIC, path),
    raw = offset_to(RAW, path),
    boot = offset_to(BOOT, path),
  }
end

describe("the clock of a Perfetto trace #warns", function()
  it("is tied to each clock in its snapshots", function()
    local snapshot = wire.snapshot(BOOT, BOOT, 9000, MONOTONIC, 7000, RAW, 6500, REALTIME, DATE)
    assert.same(
      { boot = 0, monotonic = -2000, raw = -2500, realtime = DATE - 9000 },
      offsets_of(program(9000, 9900, snapshot))
    )
  end)

  it("is the one that it names, and reaches others through a chain", function()
    local path = program(
      5000,
      6000,
      wire.snapshot(RAW, RAW, 5000, MONOTONIC, 5300),
      wire.snapshot(RAW, MONOTONIC, 5400, REALTIME, DATE)
    )
    assert.same({ raw = 0, monotonic = 300, realtime = DATE - 5100 }, offsets_of(path))
  end)

  local function drifting(step)
    local snapshots = {}
    for second = 1, 5 do
      local boot = second * SECOND
      snapshots[second] = wire.snapshot(BOOT, BOOT, boot, RAW, boot + second * step)
    end
    return program(SECOND, 5 * SECOND - 1000, table.unpack(snapshots))
  end

  it("takes the snapshot nearest to its middle, and warns if the others differ much", function()
    assert.same({ 30 }, { offset_to(RAW, drifting(10)) })
    assert.same({ 3000000, "doubtful" }, { offset_to(RAW, drifting(1000000)) })
  end)

  it("is known with no snapshot only from the kernel's events", function()
    local switches = wire.switches { { 1000, 0, 10 }, { 2000, 1, 0 } }
    local on_raw_clock = wire.message(5, 4)
    assert.same({ boot = 0 }, offsets_of(host.file(wire.bundle(0, switches))))
    assert.same({ raw = 0 }, offsets_of(host.file(wire.bundle(0, switches, on_raw_clock))))
    assert.same({}, offsets_of(program(1000, 2000)))
  end)
end)

describe("the clock of a trace.dat #warns", function()
  local function recorded(spec)
    spec[1], spec[2] = tracedat.switch(1000, 0, 0, 0, 10), tracedat.switch(9000, 0, 10, 1, 0)
    spec.version = spec.version or 7
    return host.file(tracedat.file(spec))
  end
  local TO_DATE = ("0x%x\0"):format(DATE // 1000)

  it("is its buffer's", function()
    assert.same({ monotonic = 0 }, offsets_of(recorded { clock = "mono" }))
    assert.same({ raw = 0 }, offsets_of(recorded { clock = "mono_raw" }))
    assert.same({ boot = 0 }, offsets_of(recorded { clock = "boot" }))
    for _, clock in ipairs { "local", "global", "perf", "tai" } do
      assert.same({}, offsets_of(recorded { clock = clock }), clock)
    end
  end)

  it("is found again under the date and the offset that were added to its times", function()
    assert.same(
      { monotonic = -DATE, realtime = 0 },
      offsets_of(recorded { clock = "mono", options = { [1] = TO_DATE } })
    )
    assert.same(
      { boot = -700 },
      offsets_of(recorded { clock = "boot", options = { [7] = "700\0" } })
    )
    assert.same(
      { realtime = -700 },
      offsets_of(recorded { version = 6, options = { [1] = TO_DATE, [7] = "700\0" } })
    )
  end)

  it("meets a Perfetto trace on a clock of ftrace's own, which a bundle ties to boot", function()
    local on_global_clock = wire.message(5, 2, 6, 1000, 7, 51000)
    local marker = wire.event(2000, 10, 3, 2, "B|10|work\n")
    local path = host.file(wire.bundle(0, marker, on_global_clock))
    local trace = lutra.open(path, { with = { recorded { clock = "global" } } })
    assert.same({ 0, 50000 }, trace.captures:values "offset")
  end)

  it("is none of a guest's own once its times are the host's", function()
    local shift = ("<I8I4I4I4i8i8i8"):pack(1, 0, 1, 1, 0, 5000, 1)
    assert.same({}, offsets_of(recorded { clock = "mono", options = { [12] = shift } }))
  end)

  it("is not one clock if its buffers differ", function()
    local instance =
      { tracedat.switch(2000, 1, 0, 0, 11), cpus = 2, buffer_name = "other", clock = "boot" }
    assert.same({}, offsets_of(recorded { clock = "mono", instance = instance }))
  end)
end)

describe("the clock of a CTF trace #warns", function()
  local function metadata(tracer, name, attributes)
    local text = ctf.metadata({ { "n", "u32 n;" } }, ('tracer_name = "%s";'):format(tracer))
    return ctf.with_clock(text, name, attributes)
  end

  local function folder(...)
    return ctf.folder { metadata = metadata(...), stream = ctf.numbered(1, 5) }
  end

  it("is the date, and in LTTng's folder the monotonic clock by its offset", function()
    assert.same(
      { realtime = 0, monotonic = -DATE - 123 },
      offsets_of(folder("lttng-ust", "monotonic", ("offset = %d;"):format(DATE + 123)))
    )
    assert.same(
      { realtime = 0, monotonic = -DATE - 1500000000 },
      offsets_of(
        folder("lttng-ust", "monotonic", "freq = 1000; offset_s = 1700000000; offset = 1500;")
      )
    )
  end)

  it("is not taken from a name that another tracer or a plugin gave, or from no offset", function()
    local dated = "offset_s = 1700000000;"
    assert.same({ realtime = 0 }, offsets_of(folder("barectf", "monotonic", dated)))
    assert.same({ realtime = 0 }, offsets_of(folder("lttng-ust", "plugin", dated)))
    assert.same({}, offsets_of(folder("perf", "perf_clock", "offset = 0;")))
  end)

  it("is only the date if its traces are of different boots", function()
    local path = ctf.folder {
      ["a/metadata"] = metadata("lttng-ust", "monotonic", "offset_s = 1700000000;"),
      ["b/metadata"] = metadata("lttng-ust", "monotonic", "offset_s = 1700000009;"),
      ["a/stream"] = ctf.numbered(1, 5),
      ["b/stream"] = ctf.numbered(1, 5),
    }
    assert.same({ realtime = 0 }, offsets_of(path))
  end)

  local real = host.shared "pocl/corpus/remote.ctf"
  if real then
    it("gives the values that babeltrace prints as cycles, in a real session", function()
      local cycles = lutra.source(host.shared "pocl/corpus/remote.cycles.txt.gz"):bytes(1, 64)
      local first = lutra.open(real).events:get "ts"
      assert.equal(tonumber(cycles:match "^%[(%d+)%]"), first + offset_to(MONOTONIC, real))
    end)
  end

  it("is the date in babeltrace's text, if that shows one", function()
    local function printed(time)
      return host.file(("[%s] box app:tick: { cpu_id = 0 }, { n = 1 }\n"):format(time):rep(2))
    end
    assert.same({ realtime = 0 }, offsets_of(printed "1700000000.000000100"))
    assert.same({ 0, "doubtful" }, { offset_to(REALTIME, printed "2023-11-14 22:13:20.000000100") })
    for _, time in ipairs { "22:13:20.000000100", "00000000005000000100", "5.000000100" } do
      assert.same({}, offsets_of(printed(time)), time)
    end
  end)
end)

describe("the clock of an Ascend job #warns", function()
  local function job(sample, logs)
    local folder = host.folder()
    assert.equal(
      0,
      host.shell(("cp -r %s/. ."):format(host.quote(host.sample(sample))), folder).status
    )
    for name, text in pairs(logs) do
      host.write(folder .. "/" .. name, text)
    end
    return folder
  end
  local HOST_LOG = ("[Device0]\nclock_realtime: %d\nclock_monotonic_raw: 5000000\ncntvct: 77\n"):format(
    DATE
  )
  local LOGS = {
    ["host_start.log.0"] = HOST_LOG,
    ["dev_start.log.0"] = "clock_realtime: 1\nclock_monotonic_raw: 2\ncntvct: 300\n",
  }

  it("is tied to its host's by the two start logs", function()
    -- At the Ascend 910's 100 MHz, 300 ticks are 3 us.
    assert.same(
      { raw = 5000000 - 3000, realtime = DATE - 3000 },
      offsets_of(job("ascend/named_ops", LOGS))
    )
  end)

  it("is tied to nothing without the device's log, or with several devices", function()
    assert.same({}, offsets_of(job("ascend/named_ops", { ["host_start.log.0"] = HOST_LOG })))
    assert.same({}, offsets_of(job("ascend/two_devices", LOGS)))
  end)
end)

describe("the clock of other formats #warns", function()
  it("is the raw monotonic one in PoCL's log", function()
    local line = "%d | EV ID 1 | DEV 1 | CQ 4 | marker | %s | \n"
    assert.same(
      { raw = 0 },
      offsets_of(host.file(line:format(500, "running") .. line:format(900, "complete")))
    )
  end)

  it("is not named by ftrace's text, hitrace's .sys or u_trace", function()
    assert.same({}, offsets_of(host.sample "ftrace/25_atrace_markers.ftrace"))
    assert.same({}, offsets_of(host.file(captures.hitrace(captures.two_cpus()))))
    assert.same({}, offsets_of(host.sample "utrace/basic.csv"))
  end)
end)
