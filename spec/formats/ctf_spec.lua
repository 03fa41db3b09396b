-- CTF folders. The samples' values are those that their program fired; the others are written by the spec.
local ctf = require "spec.support.ctf"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL, event, packet = data.NULL, ctf.event, ctf.packet
local NUMBERED, numbered = ctf.NUMBERED, ctf.numbered

local function open(files)
  return lutra.open(ctf.folder(files))
end

local function fields(trace, name)
  return (trace:fields_of(trace.events:where("name == $n", { n = name })))
end

for _, version in ipairs { 1, 2 } do
  describe("a recording in version " .. version, function()
    local trace = lutra.open(host.sample("ctf/types_" .. version))

    it("gives every digit of its numbers", function()
      local ints, reals =
        fields(trace, "demo:ints"):records(), fields(trace, "demo:reals"):records()
      assert.same({ 12, 12 }, { #ints, #reals })
      for i = 0, 11 do
        local row = ints[i + 1]
        assert.same(
          { -i, 65535 - i, math.mininteger + i, 8000 + i },
          { row.s8, row.u16, row.s64, row.port }
        )
        assert.same({ f = i / 4, d = 1234567.125 + i, procname = "demo" }, reals[i + 1])
      end
      assert.matches(
        "^u64\n18446744073709551615\n",
        fields(trace, "demo:ints"):select("u64"):render "csv"
      )
    end)

    it("gives its strings, and an empty one as empty", function()
      assert.same({
        { "plain", "abc" },
        { "", "12345678" },
        { 'say "hi", {a = 1}\\', "abc" },
        { "two\nlines\t", "12345678" },
      }, data.rows(fields(trace, "demo:texts"):head(4), "s", "fixed"))
    end)

    it("spells lists and labels in the payload", function()
      local choices = trace.events:where("name == 'demo:choice'"):values "payload"
      assert.equal("{ colour = ( <unknown> : container = -2 ) }", choices[1])
      assert.equal('{ colour = ( { "FIVE", "MANY" } : container = 5 ) }', choices[8])
      assert.equal("[ [0] = 1, [1] = -2 ]", fields(trace, "demo:lists"):values("some")[3])
    end)

    it("reads the contexts after a variant", function()
      local varied = lutra.open(host.sample("ctf/variant_" .. version))
      assert.same({ 0, 1, 2, 3, 4 }, fields(varied, "demo:begin"):values "id")
      assert.equal(10, varied.events:value "count(tid)")
    end)
  end)
end

describe("a session", function()
  local function numbers(trace)
    return table.concat(fields(trace, "n"):values "n", " ")
  end

  it("merges its CPUs, traces and hosts by time", function()
    local trace = open {
      ["a/ust/metadata"] = ctf.metadata({ { "n", "u32 n;" } }, 'hostname = "a"; vpid = 40;'),
      ["a/ust/c_0"] = numbered(3, 3),
      ["a/ust/c_1"] = numbered(1, 1, { cpu = 1 }),
      ["a/ust/index/c_0.idx"] = "not a stream",
      ["b/kernel/metadata"] = ctf.metadata({ { "other", "u32 n;" } }, 'hostname = "b";'),
      ["b/kernel/c_0"] = numbered(2, 2),
    }
    assert.same(
      { { 1, "n", 1, "a", 40 }, { 2, "other", 0, "b", NULL }, { 3, "n", 0, "a", 40 } },
      data.rows(trace.events, "ts", "name", "cpu", "host", "process")
    )
  end)

  it("follows a stream through a ring of files, and says that its start is gone", function()
    local files = {
      metadata = NUMBERED,
      c_0_0 = numbered(5, 6, { sequence = 9 }),
      c_0_1 = numbered(3, 4, { sequence = 8 }),
    }
    local trace = open(files)
    assert.same(
      { "3 4 5 6", {}, 1 },
      { numbers(trace), data.problems(trace), data.problems(trace, "info").late_start }
    )
  end)

  it("reads a packet that two snapshots hold once, and the longer of the two", function()
    local metadata =
      NUMBERED:gsub("major = 1;", '%0 uuid = "01234567-0123-0123-0123-0123456789ab";')
    local trace = open {
      ["one/metadata"] = metadata,
      ["one/c_0"] = numbered(1, 2) .. numbered(3, 3, { sequence = 1 }),
      ["two/metadata"] = metadata,
      ["two/c_0"] = numbered(1, 2) .. numbered(3, 4, { sequence = 1 }),
    }
    assert.equal("1 2 3 4", numbers(trace))
  end)

  it(
    "keeps the whole events of a file that is cut anywhere, and warns unless that is between packets",
    function()
      local first, second = numbered(1, 2), numbered(3, 4, { sequence = 1 })
      for length = 1, #second - 1 do
        local trace = open { metadata = NUMBERED, s = first .. second:sub(1, length) }
        assert.equal(length >= #second - 17 and "1 2 3" or "1 2", numbers(trace), length)
        assert.is_truthy(next(data.problems(trace)), length)
      end
    end
  )

  it("loses only the damaged packet", function()
    local first, second, third =
      numbered(1, 2), numbered(3, 4, { sequence = 1 }), numbered(5, 6, { sequence = 2 })
    for kept, damaged in pairs {
      ["1 2 5 6"] = "XXXX" .. second:sub(5),
      ["1 2 3 5 6"] = second:sub(1, -18) .. "\99" .. second:sub(-16),
    } do
      local trace = open { metadata = NUMBERED, s = first .. damaged .. third }
      assert.equal(kept, numbers(trace))
      assert.is_truthy(next(data.problems(trace)))
    end
  end)

  it("leaves out a trace whose metadata is empty, and says so", function()
    local trace = open {
      ["a/metadata"] = NUMBERED,
      ["a/s"] = numbered(1, 1),
      ["b/metadata"] = "",
      ["b/s"] = numbered(2, 2),
    }
    assert.same({ "1", { unread_traces = 1 } }, { numbers(trace), data.problems(trace) })
  end)

  it("asks for the folder when it is given one of its files", function()
    for _, name in ipairs { "metadata", "c_0" } do
      assert.matches(
        "give the folder",
        host.run("summary", host.sample("ctf/types_2/" .. name)).err
      )
    end
  end)

  it("has text for its source, and leaves a text trace that is opened later as text", function()
    local trace = open { metadata = NUMBERED, s = numbered(1, 1) }
    assert.equal("[0.000000001] n: { cpu_id = 0 }, { vtid = 7 }, { n = 1 }\n", trace.source:bytes())
    assert.same(
      { true, false },
      { trace:is_binary(), lutra.open(host.sample "pocl/basic.txt"):is_binary() or false }
    )
  end)
end)

describe("a loss", function()
  local SWITCHES = ctf.metadata {
    {
      "sched_switch",
      "string prev_comm; u32 prev_tid; u32 prev_state; string next_comm; u32 next_tid;",
    },
  }

  local function switch(ts, from, to)
    return event(0, ts, from, "zI4I4zI4", "t", from, 1, "t", to)
  end

  for kind, counters in pairs {
    lost_events = { sequence = 1, discarded = 400 },
    lost_packets = { sequence = 401 },
  } do
    it("of the kind " .. kind .. " is counted, and no stay on its CPU reaches across it", function()
      table.move({ switch(9000, 10, 11), switch(9100, 11, 0) }, 1, 2, 1, counters)
      local trace = open {
        metadata = SWITCHES,
        c_0 = packet { switch(1000, 0, 11), switch(1100, 11, 10) } .. packet(counters),
        c_1 = packet { switch(1000, 0, 20), switch(9100, 20, 0), cpu = 1 },
      }
      assert.equal(400, data.problems(trace)[kind])
      assert.same(
        { { 11, 100 }, { 11, 100 }, { 20, 8100 } },
        data.rows(trace.sched:where("dur"):sort("cpu", "ts"), "tid", "dur")
      )
    end)
  end
end)

describe("pairs of tracepoints", function()
  local PAIRED = ctf.metadata {
    { "lttng_ust_cyg_profile:func_entry", "integer { size = 64; align = 8; base = 16; } _addr;" },
    { "lttng_ust_cyg_profile:func_exit", "integer { size = 64; align = 8; base = 16; } _addr;" },
    { "ros2:callback_start", "u64 _callback;" },
    { "ros2:callback_end", "u64 _callback;" },
    { "ros2:rclcpp_callback_register", "u64 _callback; string _symbol;" },
  }

  local function at(id, ts, tid, key)
    return event(id, ts, tid, "I8", key)
  end

  it("give nested functions and named callbacks, from a folder and from its text", function()
    local trace = open {
      metadata = PAIRED,
      s = packet {
        event(4, 1, 7, "I8z", 5, "on_timer"),
        at(2, 10, 7, 5),
        at(0, 20, 7, 0xab),
        at(0, 25, 8, 0xab),
        at(1, 50, 7, 0xab),
        at(1, 65, 8, 0xab),
        at(3, 110, 7, 5),
      },
    }
    for _, read in ipairs { trace, lutra.open(host.file(trace.source:bytes())) } do
      assert.same(
        { { "on_timer", 7, 100, 70, 0 }, { "0xAB", 7, 30, 30, 1 }, { "0xAB", 8, 40, 40, 0 } },
        data.rows(read.slices:sort "ts", "name", "tid", "dur", "self", "depth")
      )
    end
  end)

  it("do not pair across a loss #warns", function()
    local stream = packet { at(0, 10, 7, 1) } .. packet { at(1, 90, 7, 1), sequence = 5 }
    assert.equal(0, open({ metadata = PAIRED, s = stream }).slices:value "count(dur)")
  end)
end)

describe("a folder that is not whole", function()
  it("takes no zeros for events", function()
    local whole = numbered(1, 6)
    for zeros = 17 * 2, 17 * 3 do
      local trace = open { metadata = NUMBERED, s = whole:sub(1, -zeros - 1) .. ("\0"):rep(zeros) }
      assert.same({ 1, 2 }, fields(trace, "n"):head(2):values "n")
      assert.same(
        { 0, { damaged_packets = 1 } },
        { fields(trace, "n"):value "count(n == 0)", data.problems(trace) }
      )
    end
    assert.equal(
      2,
      #open({ metadata = NUMBERED, s = packet { event(0, 0, 0, "I4", 0), event(0, 1, 0, "I4", 0) } }).events
    )
  end)

  it("names packets that have no metadata, and an index that has no packets", function()
    local trace = open {
      ["a/metadata"] = "\u{feff}" .. NUMBERED,
      ["a/c_0"] = numbered(1, 1),
      ["a/index/c_1.idx"] = ("x"):rep(88),
      ["b/c_0"] = numbered(2, 2),
    }
    assert.same({ missing_streams = 1, missing_metadata = 1 }, data.problems(trace))
  end)

  it("asks for compressed files to be unpacked", function()
    for _, files in ipairs { "s", "s metadata" } do
      local folder = ctf.folder { metadata = NUMBERED, s = numbered(1, 1) }
      assert.matches(
        "is compressed; unpack",
        host.shell(("gzip %s; lutra summary ."):format(files), folder).err
      )
    end
  end)

  it("is read beside a folder that is closed to the user", function()
    local folder = ctf.folder { metadata = NUMBERED, s = numbered(1, 2) }
    local as_user = "$([ $(id -u) = 0 ] && echo setpriv --bounding-set=-all --inh-caps=-all)"
    local shell = "mkdir -m 0 lost+found; %s lutra events . --format csv --strict"
    local result = host.shell(shell:format(as_user) .. "; s=$?; rmdir lost+found; exit $s", folder)
    assert.same({ "name,count\nn,2\n", 0 }, { result.out, result.status })
  end)

  it("gives no latency to a thread that is woken to a CPU with no events", function()
    local metadata = ctf.metadata {
      {
        "sched_switch",
        "string prev_comm; u32 prev_tid; u32 prev_state; string next_comm; u32 next_tid;",
      },
      { "sched_waking", "string comm; u32 tid; u32 target_cpu;" },
    }
    local trace = open {
      metadata = metadata,
      c_0 = packet {
        event(1, 100, 0, "zI4I4", "t", 11, 1),
        event(1, 9000, 0, "zI4I4", "t", 11, 0),
        event(0, 9050, 0, "zI4I4zI4", "idle", 0, 0, "t", 11),
      },
    }
    assert.same({ { 1, 50 } }, data.rows(trace:run "latency", "count", "max"))
  end)
end)
