-- The samples' values are those that trace-cmd report prints; the others follow from how each file is built.
local captures = require "spec.support.captures"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local tracedat = require "spec.support.tracedat"

local NULL, switch, T = data.NULL, tracedat.switch, 100000000000

local function sample(name)
  return lutra.open(host.sample("tracedat/" .. name .. ".dat"))
end

local function open(bytes)
  return lutra.open(host.file(bytes))
end

local function sched_slices(trace)
  return data.rows(trace.sched, "ts", "dur", "cpu", "tid")
end

local function refusal(bytes)
  local result = host.run("summary", host.file(bytes))
  assert.same({ 1, "" }, { result.status, result.out })
  return result.err:match "^lutra: ([^\n]*)\n$"
end

describe("a trace.dat", function()
  for _, name in ipairs {
    "01_records",
    "02_big_endian_32",
    "03_big_endian_64_v7",
    "04_user32_kernel64",
    "05_zlib_v7",
  } do
    it(name .. " has every kind of record", function()
      local trace = sample(name)
      assert.same({ "tracedat", 6, {} }, { trace.format, #trace.events, data.problems(trace) })
      assert.same({
        { T, 0, "R", 10 },
        { T + 134219733, 10, "S", 11 },
        { T + 5000000007, 11, "R+", 12 },
        { T + 5000000107, 12, "D", 0 },
      }, data.rows(trace.switches, "ts", "prev_tid", "prev_state", "next_tid"))
      assert.same({ { T + 1000, 1000, 154 } }, data.rows(trace.slices, "ts", "dur", "#name"))
      assert.same(
        { [10] = "alpha", [11] = "beta two", [12] = "gamma" },
        data.map(trace.threads, "tid", "name")
      )
    end)
  end

  it("has no sched slice across lost events", function()
    local trace = sample "06_lost_events"
    assert.same({ { 10, 1000 }, { 12, 1000 }, { 11, 1000 } }, data.rows(trace.sched, "tid", "dur"))
    assert.same({ { 0, 42, T + 50000 }, { 0, NULL, T + 90000 } }, data.rows(trace.losses))
    assert.same({ lost_events = 2 }, data.problems(trace))
  end)

  for _, name in ipairs { "07_instances_v6", "08_instances_v7" } do
    it(name .. " has an instance", function()
      local trace = sample(name)
      assert.same(
        { [""] = 3, marks = 400 },
        data.map(trace.events:group("buffer", "n = count()"), "buffer", "n")
      )
      assert.same({ { T, 1000, 0, 10 }, { T + 1000, 2000, 0, 11 } }, sched_slices(trace))
      assert.same(
        { { 200, 200, T + 100 } },
        data.rows(trace.slices:group({}, { "count()", "sum(dur)", "min(ts)" }))
      )
    end)
  end

  it("counts an event once that two buffers recorded", function()
    local first, second = switch(10, 0, 0, 0, 5), switch(30, 0, 5, 1, 0)
    local waking = { 40, 0, 0, "sched_waking", "t5", 5, 120, 0 }
    local trace = open(tracedat.file {
      first,
      second,
      version = 7,
      instance = { first, second, waking, cpus = 1, buffer_name = "b" },
    })
    assert.same(
      { 5, { { 10, 20, 0, 5 } }, 1 },
      { #trace.events, sched_slices(trace), #trace.wakeups }
    )
  end)

  it("takes each CPU's switches from the buffer that has them", function()
    local instance = { switch(20, 1, 0, 0, 6), switch(60, 1, 6, 1, 0), cpus = 2, buffer_name = "b" }
    local trace = open(tracedat.file {
      switch(10, 0, 0, 0, 5),
      switch(30, 0, 5, 1, 0),
      version = 7,
      instance = instance,
    })
    assert.same({ { 10, 20, 0, 5 }, { 20, 40, 1, 6 } }, sched_slices(trace))
  end)

  it("warns if another is joined to it", function()
    assert.same({ several_recordings = 1 }, data.problems(open(captures.kernel():rep(2))))
  end)

  for name, times in pairs {
    ["09_date_and_offset"] = { 1700000099999999500, 1700000100000000500, 1700000100000002500 },
    ["10_tsc_to_ns"] = { 469124961009664, 469124961010080, 469124961010913 },
    ["11_guest_time_shift"] = { T + 5100, T + 6200, T + 8500 },
  } do
    it(name .. " moves its times", function()
      assert.same(times, sample(name).switches:values "ts")
    end)
  end

  it("counts ticks on a clock of unknown rate, in every table", function()
    local trace = sample "12_counter_clock"
    assert.same(
      { { 1, 1001, 3001 }, "ticks" },
      { trace.switches:values "ts", trace.sched:unit "dur" }
    )
    assert.same({ "ticks", "ticks" }, { trace.slices:unit "ts", trace.wakeups:unit "ts" })
    assert.same({ unknown_clock = 1 }, data.problems(trace))
  end)

  it("passes over unknown options and events, and takes gpuvis's processes", function()
    local trace = sample "13_unknown_option_and_event"
    assert.same({ 3, { unknown_event = 1 } }, { #trace.events, data.problems(trace) })
    assert.same({ [10] = 10, [11] = 10 }, data.map(trace.threads, "tid", "pid"))
  end)

  it("has strings of every kind", function()
    assert.same({
      "first=one second=two small=-2 tag=ab",
      "my_driver_poll: n=-5 s=hi big=1099511627776 x=0xff",
      "my_driver_poll: plain text",
    }, sample("15_strings").events:values "payload")
  end)

  it("prints arrays, pointers, stacks and trace_printk's conversions", function()
    local events = open(captures.kernel()).events
    assert.same({
      "reason=a reason page=0xabc0 address=127,0,0,1 blob=" .. ("01ff"):rep(20),
      "caller=second,first,0x1234",
      "second: -7 00FF 42  | ab    9 second 0xbeef Z 100%",
      "first: (the format at 0x9999 is unknown) 01020304",
    }, events:head(5):tail(4):values "payload")
    assert.same(
      { { "mixed", "second\nfirst\n0x1234" } },
      data.rows(events:where "stack", "name", "stack")
    )
  end)

  it("has drivers' markers, wake-ups in interrupts and blocked functions", function()
    local trace = open(captures.kernel())
    assert.same({ { 1400, 100, "commit" } }, data.rows(trace.slices, "ts", "dur", "name"))
    assert.same({ { 10, "t10", NULL } }, data.rows(trace.wakeups, "tid", "name", "waker"))
    assert.same(
      { { 2000, 1000, 1, "second" } },
      data.rows(trace.states:where "state == 'D'", "ts", "dur", "io_wait", "blocked_function")
    )
    assert.equal("..h.", trace.events:where("name == 'sched_waking'"):get "flags")
  end)

  it("merges many CPUs by time, the lower first", function()
    local spec, expected = { cpus = 40 }, {}
    for step = 1, 200 do
      for cpu = 0, 39 do
        spec[#spec + 1] = { step * 100 + cpu % 3, cpu, 0, "cpu_idle", 1, cpu }
      end
    end
    for index, event in ipairs(spec) do
      expected[index] = event[1] * 100 + event[2]
    end
    table.sort(expected)
    assert.same(
      expected,
      open(tracedat.file(spec)).events:select("key = ts * 100 + cpu"):values "key"
    )
  end)

  it("warns of what the kernel overwrote", function()
    local statistics = "CPU: 0\nentries: 9\noverrun: 30\ncommit overrun: 0\ndropped events: 4\n\0"
    assert.same(
      { overwritten = 34 },
      data.problems(open(captures.kernel { options = { [2] = statistics } }))
    )
  end)

  it("reads a field under a name that the user has added", function()
    local format = tracedat.format_of("sched_switch", 8):gsub("pid_t next_pid", "pid_t incoming")
    local path = host.file(captures.kernel { formats = { sched_switch = format } })
    assert.same({ unreadable_sched_switch = 3 }, data.problems(lutra.open(path)))
    local override = [[local fields = require("lutra").original "formats/recorded/fields"
      table.insert(fields.switch.next_tid, "incoming")
      return fields]]
    local result = host.with_files(
      { ["own/formats/recorded/fields.lua"] = override },
      "lutra -e '#trace.sched' --strict " .. path
    )
    assert.same({ 0, "2\n" }, { result.status, result.out })
  end)
end)

describe("a cut or damaged trace.dat", function()
  local function paged(spec)
    for index, event in ipairs { { 0, 5 }, { 5, 6 }, { 6, 5 }, { 5, 6 }, { 6, 5 }, { 5, 0 } } do
      spec[index] = switch(100 * index, 0, event[1], 1, event[2])
      spec[index].new_page = index % 2 == 1
    end
    return tracedat.file(spec)
  end

  local function changed(bytes, offset, new)
    return bytes:sub(1, offset) .. new .. bytes:sub(offset + #new + 1)
  end

  local function places(trace)
    return data.map(trace.problems, "kind", "offset")
  end

  it("gives its whole pages, and says where it ends", function()
    local trace = sample "14_cut_short"
    assert.same(
      { 240, 120, { cut_short = 12288 } },
      { #trace.events, #trace.slices, places(trace) }
    )
  end)

  it("loses only a damaged page, and no sched slice reaches across that", function()
    local bytes = paged {}
    local page = #bytes - 2 * 4096
    for _, damage in ipairs { { 8, "\255\255" }, { 16, "\0\0\0\0\255\255\0\0" } } do
      local trace = open(changed(bytes, page + damage[1], damage[2]))
      assert.same(
        { { { 100, 100, 0, 5 }, { 500, 100, 0, 5 } }, { damaged_page = page } },
        { sched_slices(trace), places(trace) }
      )
    end
  end)

  it("warns of a page whose time is damaged", function()
    local bytes = paged {}
    assert.equal(
      #bytes - 4096,
      places(open(changed(bytes, #bytes - 2 * 4096 + 3, "\1"))).out_of_order
    )
  end)

  it("loses only a damaged block, and names its place in the file", function()
    local bytes = paged { version = 7, zlib = true }
    local second = bytes:find("\x78\x01\x01", bytes:find("\x78\x01\x01", 1, true) + 1, true) - 1
    local trace = open(changed(bytes, second + 100, "\255"))
    assert.same(
      { { { 100, 100, 0, 5 }, { 500, 100, 0, 5 } }, { damaged_block = second } },
      { sched_slices(trace), places(trace) }
    )
  end)

  for _, zlib in ipairs { false, true } do
    it(
      "of version 7 is read without the options at its end" .. (zlib and ", if compressed" or ""),
      function()
        local bytes = tracedat.file {
          switch(100, 0, 0, 0, 5),
          switch(900, 0, 5, 1, 0),
          switch(50, 1, 0, 0, 6),
          switch(70, 1, 6, 1, 0),
          cpus = 2,
          version = 7,
          zlib = zlib,
        }
        local trace = open(bytes:sub(1, -60))
        assert.same(
          { { { 50, 20, 1, 6 }, { 100, 800, 0, 5 } }, { lost_options = 1 } },
          { sched_slices(trace), data.problems(trace) }
        )
      end
    )
  end

  it("loses only an event whose format cannot be read, or that is too short", function()
    local trace = open(
      captures.kernel { formats = { mixed = "name: mixed\nID: 304\n\tfield:int x;\toffset:y;\n" } }
    )
    assert.same({ 10, { unknown_event = 1 } }, { #trace.events, data.problems(trace) })
    local short = switch(200, 0, 5, 1, 6)
    short.cut = 40
    trace = open(tracedat.file {
      switch(100, 0, 0, 0, 5),
      short,
      switch(300, 0, 6, 1, 5),
      switch(400, 0, 5, 1, 0),
    })
    assert.same(
      { { { 300, 100, 0, 5 } }, { unreadable_sched_switch = 1 } },
      { sched_slices(trace), data.problems(trace) }
    )
  end)

  it("is refused, with the cause", function()
    local whole = paged {}
    assert.matches(
      "latency tracer's text",
      refusal(host.read(host.sample "tracedat/16_latency_v6.dat"))
    )
    assert.matches("byte %d+: its header is cut short", refusal(whole:sub(1, 500)))
    assert.matches("version '8'.*trace%-cmd convert", refusal(changed(whole, 10, "8")))
    assert.matches("pages of 4294967295 bytes", refusal(changed(whole, 14, "\255\255\255\255")))
    assert.matches(
      "more CPUs than the 8192",
      refusal(changed(whole, whole:find("options  ", 1, true) - 5, "\255\255\255\127"))
    )
    assert.matches(
      "claim to hold more than 500 times",
      refusal(paged { version = 7, zlib = true, plain_size = 0xffffffff })
    )
    assert.matches("compressed with 'lz77'", refusal(changed(paged { version = 7 }, 18, "lz77")))
  end)
end)
