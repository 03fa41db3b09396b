local cjson = require "cjson"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local payload = require "lutra.formats.lttng.payload"

local NULL = data.NULL
local DURATIONS = { "name", "queued_dur", "submitted_dur", "running_dur" }
local SCALE = { { "scale", 1000, 2000, 7000 } }

local function sample(name)
  return host.sample("pocl/" .. (name:find "%." and name or name .. ".txt"))
end

local function open(name)
  return lutra.open(sample(name))
end

local function durations(trace)
  return data.rows(trace.commands, table.unpack(DURATIONS))
end

local function chrome(path)
  local result = host.run("pocl", path, "-o", "-")
  assert(result.status == 0 and utf8.len(result.out), result.err)
  return cjson.decode(result.out), result.err
end

describe("the lttng format", function()
  for name, events in pairs {
    basic = 5,
    first_line_command = 4,
    first_line_foreign = 5,
    midnight = 5,
    midnight_no_delta = 5,
    dst_change = 5,
    clock_date = 5,
    clock_cycles = 5,
    no_hostname = 5,
    loglevel = 5,
    names_all = 4,
    discarded_midline = 5,
    epoch_zero = 5,
    bad_bytes = 6,
    old_v1_7 = 4,
  } do
    it("finds the one command in " .. name .. " #warns", function()
      assert.same({ events, SCALE }, { #open(name).events, durations(open(name)) })
    end)
  end

  it("takes the prefix apart", function()
    assert.equal("box", open("loglevel").events:get "host")
    assert.is_nil(open("no_hostname").events:get "host")
    assert.equal(10500, open("first_line_foreign").events:value "max(ts) - min(ts)")
  end)

  for _, name in ipairs { "contexts_two_processes", "per_pid_prefix" } do
    it("keeps processes apart in " .. name, function()
      assert.same(
        { { 100, 1000, 2000, 7000 }, { 200, 2000, 4000, 1000 } },
        data.rows(open(name).commands, "process", table.unpack(DURATIONS, 2))
      )
    end)
  end

  for name, expected in pairs {
    copy = { { 1000, 2000, 7000 } },
    id_reuse = { { 1000, 2000, 7000 }, { 100, 200, 300 } },
    filtered = { { NULL, NULL, 7000 } },
    failed_command = { { NULL, NULL, NULL }, { 1000, 2000, 7000 } },
    discarded = { { 1000, NULL, NULL }, { NULL, NULL, 4000 } },
    missed_tracepoints = { { 100, 200, 400 } },
    pid_collision = { { 100, 200, 400 } },
    id_collision = { { 1000, 2000, 7000 } },
    truncated_crlf = { { 1000, 2000, NULL } },
    ["pocl_text.log"] = { { 1000, 2000, 7000 }, { 9600, 200, 400 } },
    ["pocl_text_zero.log"] = { { NULL, NULL, NULL } },
  } do
    it("times the phases in " .. name .. " #warns", function()
      assert.same(expected, data.rows(open(name).commands, table.unpack(DURATIONS, 2)))
    end)
  end

  it("counts what was lost, and cut lines", function()
    local lost = data.problems(open "discarded")
    assert.same({ 6, 2 }, { lost.lost_events, lost.lost_packets })
    assert.same({ lost_events = 3 }, data.problems(open "discarded_midline"))
    assert.matches(
      "truncated_crlf.txt:5: unreadable lines: 1",
      select(2, chrome(sample "truncated_crlf"))
    )
  end)

  it("reads the server's work and the objects", function()
    local trace = open "missed_tracepoints"
    assert.same(
      { { "copy_buffer", 600, 4096 }, { "read_buffer_rect", 250, 64 } },
      data.rows(trace.enqueues, "name", "dur", "bytes")
    )
    assert.same(
      { { "queue", 4 }, { "image", 8 }, { "sampler", 9 } },
      data.rows(trace.objects:where "not freed", "type", "id")
    )
    assert.same({ { 250000000 } }, data.rows(open("build_pair").builds, "dur"))
    assert.same({ { "server", 400 } }, data.rows(open("build_pair").objects, "side", "create_dur"))
    assert.equal(10000, open("id_collision").enqueues:get "dur")
  end)

  it("times messages on both sides", function()
    assert.same(
      { { 300, 150, 200 }, { 600, 50, 100 } },
      data.rows(open("control_messages").messages, "dur", "send_dur", "receive_dur")
    )
    local server = open "server_enqueue_only"
    assert.same({ { 9000000, true } }, data.rows(server.messages, "server_dur", "failed"))
    assert.same({ { 4, 500 } }, data.rows(server.enqueues, "queue", "dur"))
  end)

  it("reaches every shape of value by name", function()
    local events = open("values").events
    local fields = payload:pick {
      "s",
      { "neg", "int" },
      { "big", "uint" },
      { "oct", "int" },
      { "bits", "int" },
      { "f", "float" },
      { "e", "int" },
      { "u", "int" },
      { "a", "text" },
      { "st", "text" },
    }
    local row = events:match("payload", fields):match("st", payload:pick { { "x", "int" } }):head(1)
    assert.same(
      { { "a, b = }\"\\?'\n\1", -3, 15, 5, 1500000, 3, 9, 1 } },
      data.rows(row, "s", "neg", "oct", "bits", "f", "e", "u", "x")
    )
    assert.equal("18446744073709551615", row:value "first(big .. '')")
    assert.equal("[ [0] = 1, [1] = 2 ]", row:get "a")
    assert.equal("[ ]", payload:split(row:get "payload").none)
    assert.same({ { "my_app:all" }, { "two words" } }, data.rows(events, "name"))
  end)

  it("fills the scheduler's tables", function()
    local trace = open "sched_switch"
    assert.equal(3, #trace.switches)
    assert.same(
      { [41] = 4000, [42] = 1500 },
      data.map(trace.sched:where "dur and tid > 0", "tid", "dur")
    )
    assert.same(
      { [41] = "Web Content", [42] = "a, next_tid = 9" },
      data.map(trace.threads, "tid", "name")
    )
  end)

  it("gives the same result however the file was saved #warns", function()
    local text = host.read(sample "basic")
    for _, saved in ipairs {
      "\xef\xbb\xbf" .. text,
      (text:gsub("\n", "\r\n\r\n")),
      "$ babeltrace2 .\n" .. text,
      text:sub(1, -2),
    } do
      assert.same(SCALE, durations(lutra.open(host.file(saved))))
    end
  end)

  it("never takes a cut line for a whole one", function()
    local text = host.read(sample "basic")
    local last = text:find "[^\n]*\n$"
    for length = last, #text - 2 do
      local trace = lutra.open(host.file(text:sub(1, length)))
      assert.same({ { "scale", 1000, 2000, NULL } }, durations(trace))
      assert.is_true(#trace.problems:where "line == 5" > 0, length)
    end
  end)

  it("refuses a listing with no field names", function()
    local text = host.read(sample "basic"):gsub("[%w_]+ = ", "")
    assert.matches("without %-%-names=none", host.run("pocl", host.file(text), "-o", "-").err)
  end)

  it("agrees with a generator on a large file", function()
    local path = host.folder() .. "/in"
    local truth, trace = require("spec.bench.pocl").generate(path, 6000000, 7), lutra.open(path)
    assert.same(
      { truth.events, truth.commands, truth.commands },
      { #trace.events, #trace.commands, trace.messages:value "count(dur)" }
    )
    assert.same(
      truth.running,
      data.map(trace.commands:group("name", "t = sum(running_dur)"), "name", "t")
    )
    assert.equal(1 + 15 * truth.commands, #chrome(path))
  end)
end)

describe("the pocl-log format", function()
  it("has bytes and dependencies", function()
    assert.same(
      { { "write_buffer", 4096 }, { "marker", NULL } },
      data.rows(open("pocl_text.log").commands, "name", "bytes")
    )
    assert.same({ { 1, 2 } }, data.rows(open("pocl_text.log").dependencies))
  end)

  it("says when profiling was off", function()
    assert.equal(4, data.problems(open "pocl_text_zero.log").no_profiling)
  end)
end)

describe("lutra pocl", function()
  it("writes valid JSON in which every bar has both ends", function()
    for _, name in ipairs(host.list(host.sample "pocl")) do
      local depths = {}
      for _, object in
        ipairs(name ~= "values.txt" and name ~= "sched_switch.txt" and chrome(sample(name)) or {})
      do
        local key = ("%d %d %s"):format(object.pid, object.id, object.name)
        depths[key] = (depths[key] or 0) + (({ b = 1, e = -1 })[object.ph] or 0)
        assert(depths[key] == 0 or depths[key] == 1, name)
      end
      for key, depth in pairs(depths) do
        assert.equal(0, depth, name .. " " .. key)
      end
    end
    assert.same({}, (chrome(sample "empty")))
  end)

  it("counts time from the first line, even at 0", function()
    local found = {}
    for index, object in ipairs((chrome(sample "epoch_zero"))) do
      found[index] = ("%s %s %d"):format(object.ph, object.name, object.ts)
    end
    assert.equal(
      "i create_queue 0,b scale 1,b queued 1,e queued 2,b submitted 2,e submitted 4,b running 4,e running 11,e scale 11",
      table.concat(found, ",")
    )
  end)

  it("gives instants a scope, and each process's commands their own ids", function()
    assert.equal("g", chrome(sample "pid_collision")[1].s)
    local ids = {}
    for _, object in ipairs((chrome(sample "per_pid_prefix"))) do
      ids[object.id] = object.ph == "b" or ids[object.id]
    end
    assert.same({ [1] = true, [1 + (1 << 32)] = true }, ids)
  end)

  it("follows a new tracepoint once a copy of the phase table lists it", function()
    local folder = host.folder()
    host.write(folder .. "/trace.txt", (host.read(sample "copy"):gsub("copy_buffer", "teleport")))
    local before = host.shell("lutra pocl", folder)
    assert.equal(1, select(2, before.err:gsub("does not list %(pocl_trace:teleport%): 4", "")))
    assert.equal(1, #cjson.decode(host.read(folder .. "/trace.json")))
    local own = host
      .read(host.root .. "/lua/lutra/formats/pocl/phases.lua")
      :gsub("tracepoints = {", '%0 ["pocl_trace:teleport"] = "command",')
    host.shell("mkdir -p own/formats/pocl", folder)
    host.write(folder .. "/own/formats/pocl/phases.lua", own)
    assert.equal("", host.shell("LUTRA_PATH=own lutra pocl", folder).err)
    local objects = cjson.decode(host.read(folder .. "/trace.json"))
    assert.same({ 9, "teleport" }, { #objects, objects[2].name })
  end)
end)

describe("lutra pocl-commands", function()
  it("keeps first launches out of the percentiles", function()
    local row =
      cjson.decode(host.run("pocl-commands", sample "id_reuse", "--format", "json").out)[1]
    assert.same(
      { 2, 7300, 100, 7000, 300 },
      { row.count, row.total, row.share, row.first_running, row.running_p50 }
    )
  end)

  it("gives bytes per second where they are known", function()
    local rows =
      cjson.decode(host.run("pocl-commands", sample "pocl_text.log", "--format", "json").out)
    assert.near(4096 / 7e-6, rows[1].bytes_per_s, 1)
    assert.equal(cjson.null, rows[2].bytes_per_s)
  end)
end)
