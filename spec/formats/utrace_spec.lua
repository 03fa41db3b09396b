local cjson = require "cjson"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL = data.NULL

local function sample(name)
  return host.sample("utrace/" .. (name:find "%." and name or name .. ".csv"))
end

local function open(name)
  return lutra.open(sample(name))
end

local function column(rows, name)
  local values = {}
  for index, row in ipairs(data.rows(rows, name)) do
    values[index] = row[1]
  end
  return values
end

local function durations(name, category)
  return column(open(name).slices:where("category == $c", { c = category }), "dur")
end

-- One column of `lutra intel-measure -v`.
local function measured(name, title)
  local rows, values = data.parse_csv(host.run("intel-measure", "-v", sample(name)).out), {}
  for index, heading in ipairs(rows[1]) do
    for row = 2, heading == title and #rows or 0 do
      values[row - 1] = rows[row][index]
    end
  end
  return values
end

local function json(...)
  local words = { ... }
  words[#words + 1] = "--format=json"
  return cjson.decode(host.run(table.unpack(words)).out)
end

-- The durations of the work, the busy time, the idle time before each, and the warnings.
local CASES = {
  basic = { { 2500, 8000, 6250, 6125 }, 22875 },
  nested_labels = { { 3000, 2000 }, 5000, idle = { NULL, 2000 } },
  overlap = { { 9000, 9900, 10800, 13600 }, 14000, idle = { NULL, 0, 0, 0 } },
  wrappers = { { 3000, 4000, 2000 }, 9000, idle = { NULL, 1000, 12000 } },
  secondary = { { 1900, 5000, 2000 }, 8900, idle = { NULL, 1500, 4000 } },
  stall = { { 4000, 2000 }, 6000 },
  indirect = { { 1000, 2000, 1000, 1500, 2000 }, 7500 },
  label_text = { { 1000, 1000 }, 2000, warns = { unreadable = 1 } },
  label_latin1 = { { 1000 }, 1000 },
  zero_time = { { 2000 }, 2000, warns = { untimed = 2 } },
  backwards = { { 4000 }, 4000, warns = { untimed = 1 } },
  orphans = { { 1000, 1000, 1000 }, 3000, warns = { unmatched = 2, unfinished = 1 } },
  cut_tail = { { 2000 }, 2000, warns = { cut_line = 1, unfinished = 2 } },
  filtered = { { 2000, 1000 }, 3000, idle = { NULL, 2000 } },
  cmdbuf_only = { { 4000, 2500 }, 6500, warns = { no_work = 2 } },
  big_time = { { 126, 1 }, 127 },
  two_devices = { { 2000, 3000 }, 5000, idle = { NULL, NULL } },
  ctx = { { 4000, 1000 }, 5000, idle = { NULL, NULL } },
  no_args = { { 1000, 2000, 3000 }, 6000 },
  turnip = { { 7000, 2500 }, 9500 },
  v3dv = { { 4000, 2500 }, 6500 },
  stdout_noise = { { 2000, 1000 }, 3000, warns = { unreadable = 2 } },
  nul_hole = { { 2000 }, 2000, warns = { unreadable = 1 } },
  ["text_colon.txt"] = { { 8000, 10800 }, 11000 },
  ["text_space.txt"] = { { 8000, 10800 }, 11000 },
  ["text_indent.txt"] = { { 8000, 10800 }, 11000 },
  ["whole.json"] = { { 8000, 10800 }, 11000 },
  ["cut.json"] = {
    { 8000 },
    8000,
    warns = { cut_line = 1, cut_json = 1, incomplete_events = 1, unfinished = 2 },
  },
}

describe("the utrace format", function()
  for name, case in pairs(CASES) do
    it("times the work in " .. name, function()
      local trace = open(name)
      assert.same(case[1], column(trace.work, "dur"))
      assert.equal(case[2], trace.work:value "sum(own)")
      assert.same(case.idle, case.idle and column(trace.work, "idle"))
      assert.same(case.warns or {}, data.problems(trace))
    end)
  end

  it("nests labels #warns", function()
    assert.same({
      { "cmd_buffer", NULL, 12000, 2000, 0 },
      { "Scene", "Scene", 10000, 3000, 1 },
      { "Shadows", "Scene/Shadows", 5000, 2000, 2 },
      { "draw", "Scene/Shadows", 3000, 3000, 3 },
      { "draw", "Scene", 2000, 2000, 2 },
    }, data.rows(open("nested_labels").slices, "name", "label", "dur", "self", "depth"))
    assert.same({ "Lights, count=4", "Blur" }, column(open("label_text").work, "label"))
    assert.equal("Caf\xe9", open("label_latin1").work:get "label")
  end)

  it("keeps wrappers and other time apart from work #warns", function()
    assert.same({ 9000, 1000, 1000, 3000 }, column(open("overlap").slices:where "work == 1", "own"))
    assert.same({ 10000, 4000 }, durations("wrappers", "batch"))
    assert.same({ 20000, 6000 }, durations("secondary", "cmd_buffer"))
    assert.same({ 1500 }, durations("secondary", "trace_copy"))
    assert.same({ 1500, 100 }, durations("stall", "stall"))
    assert.equal(0, open("wrappers").slices:value "count(shader)")
    assert.equal(0, open("cmdbuf_only").slices:value "sum(work)")
    assert.same({ [0] = 4000, [1] = 2500 }, data.map(open("cmdbuf_only").frames, "frame", "busy"))
  end)

  it("reads arguments from both lines, and tells contexts apart", function()
    assert.same({ 5, 144, NULL, 20, 16 }, column(open("indirect").work, "count"))
    assert.same(
      { { "800x600, attachments: 2", NULL, NULL }, { NULL, 8, "00ff" } },
      data.rows(open("turnip").work, "pass", "count", "shader")
    )
    assert.same({ { "instant", "warning_demo" } }, data.rows(open("turnip").marks, "kind", "name"))
    assert.same({ { 0, "0xc3" }, { 1, "0xc4" } }, data.rows(open("ctx").work, "context", "shader"))
    assert.equal(9007199254741993, open("big_time").work:get "ts")
    for _, name in ipairs { "text_colon.txt", "whole.json" } do
      local twice = lutra.open(host.file(host.read(sample(name)):rep(2)))
      assert.same(
        { { 0, 0, 11000 }, { 1, 0, 11000 } },
        data.rows(twice.frames, "context", "frame", "busy")
      )
      assert.same({}, data.problems(twice))
    end
  end)

  it("knows the other drivers' names", function()
    local function work(...)
      local text = ""
      for index, name in ipairs { ... } do
        text = text .. ("0,0,%d,%s,\n"):format(100 * index, name)
      end
      local trace = lutra.open(host.file(text))
      assert.same({}, data.problems(trace))
      return data.rows(trace.work, "name", "dur")
    end
    assert.same({ { "draw", 100 } }, work("si_begin_draw", "si_end_draw"))
    assert.same(
      { { "dispatch", 100 } },
      work("begin_meta", "begin_dispatch", "end_dispatch", "end_meta")
    )
    assert.same(
      { { "render_pass", 400 } },
      work("start_render_pass", "start_tile", "start_blit", "end_blit", "end_render_pass")
    )
  end)

  it("gives the same result however the file was saved #warns", function()
    for _, name in ipairs { "nested_labels", "text_colon.txt", "whole.json" } do
      local text, clean = host.read(sample(name)), data.rows(open(name).slices)
      for _, saved in ipairs {
        "\xef\xbb\xbf" .. text,
        (text:gsub("\n", "\r\n\r\n")),
        "starting\n" .. text,
      } do
        assert.same(clean, data.rows(lutra.open(host.file(saved)).slices))
      end
    end
  end)

  it("warns of JSON that is cut anywhere", function()
    local text = host.read(sample "whole.json")
    for length = text:find "end_draw", #text - 1 do
      assert.equal(1, data.problems(lutra.open(host.file(text:sub(1, length)))).cut_json, length)
    end
  end)

  it("refuses INTEL_MEASURE's table by name", function()
    assert.matches(
      "INTEL_MEASURE's table",
      host.run("intel-measure", host.file "draw_start,draw_end,frame,batch\n1,2,0,0\n").err
    )
  end)

  it("reads JSON in any layout and with its keys in any order", function()
    local text = host.read(sample "whole.json")
    local expected = lutra.open(sample "whole.json").events:render "json"
    local time_last = text:gsub('("time_ns": "%d+"),\n("params": %b{})', "%2,\n%1")
    for _, saved in ipairs {
      text:gsub("%s", ""),
      text:gsub("\n", "\n    "):gsub('([{,]) ?"', '%1\n      "'),
      (time_last:gsub("\n", "\n  ")),
    } do
      local trace = lutra.open(host.file(saved))
      assert.same({ expected, {} }, { trace.events:render "json", data.problems(trace) })
    end
  end)

  it("reads what a spreadsheet saved, unless that has rounded the times", function()
    local text = host.read(sample "basic")
    local expected = host.read(host.sample "utrace/basic.expected.csv")
    for _, saved in ipairs {
      text:gsub(",", ";"),
      text:gsub(",", "\t"),
      text:gsub(", ?", ";"),
      text:gsub(",7(%d%d%d)(%d%d%d)(%d%d%d),", ',"7,%1,%2,%3.00",'),
      text:gsub("\n", ",,\r\n"),
      text:gsub("[^,\n]+", '"%0"'),
      text:gsub("[^\n]+", "note,%0"),
      (text:gsub("([^,\n]+),([^,\n]+),([^,\n]+),([^\n]*)", "%3,%1,%2,%4")),
    } do
      assert.same(
        { out = expected, err = "", status = 0 },
        host.run("intel-measure", host.file(saved))
      )
    end
    for _, rounded in ipairs {
      text:gsub(",7000000000,", ",7.0E+09,"),
      (text:gsub(",", ";"):gsub(";(7%d%d%d%d%d%d%d%d%d);", ";12345%1000;")),
    } do
      assert.matches(
        "spreadsheet, which has rounded",
        host.run("gpu-frames", host.file(rounded)).err
      )
    end
  end)

  it("agrees with a generator on a large file", function()
    local path = host.folder() .. "/in"
    local truth, trace = require("spec.bench.utrace").generate(path, 5000000, 3), lutra.open(path)
    assert.same(
      truth.own,
      data.map(trace.slices:where("work == 1"):group("shader", "t = sum(own)"), "shader", "t")
    )
    assert.equal(truth.frame, #trace.frames)
  end)
end)

describe("lutra intel-measure", function()
  it("prints what Mesa's script does", function()
    assert.equal(
      host.read(sample "basic.expected.csv"),
      host.run("intel-measure", sample "basic").out
    )
    assert.equal(
      host.read(sample "basic.expected-verbose.csv"),
      host.run("intel-measure", "-v", sample "basic").out
    )
  end)

  for _, case in ipairs {
    { "nested_labels", "time_us", { "3.000", "5.000", "2.000", "10.000" } },
    { "turnip", "time_us", { "6.600", "1.000", "7.000", "2.500" } },
    { "v3dv", "event", { "job_csd", "job_tfu" } },
    { "orphans", "time_us", { "1.000", "1.000", "", "1.000" } },
    { "orphans", "rp", { "1", "2", "0", "3" } },
    { "zero_time", "time_us", { "", "2.000" } },
    { "backwards", "time_us", { "", "4.000" } },
    { "filtered", "gap_us", { "", "2.000" } },
    { "cmdbuf_only", "time_us", { "4.000", "2.500" } },
    { "cut_tail", "time_us", { "2.000" } },
    { "indirect", "count", { "5", "144", "0", "20", "16" } },
    { "indirect", "details", { "", "size=16x9x1;", "size=0x0x0;", "", "" } },
    { "label_text", "count", { "36", "0", "36", "0" } },
    {
      "label_text",
      "details",
      {
        "",
        "command_buffer_handle=4096; str=Lights, count=4",
        "",
        "command_buffer_handle=4096; str=Blur",
      },
    },
    { "two_devices", "gap_us", { "1.000", "" } },
    { "ctx", "time_us", { "4.000", "1.000" } },
    { "big_time", "time_us", { "0.126", "0.001" } },
    { "whole.json", "event", { "draw", "compute(8x4x2)" } },
  } do
    it(("has the right %s for %s"):format(case[2], case[1]), function()
      assert.same(case[3], measured(case[1], case[2]))
    end)
  end

  it("leaves the output alone if it is the input, or the input is missing", function()
    local path = host.file(host.read(sample "basic"))
    assert.matches("it is an input", host.run("intel-measure", path, "-f", path).err)
    assert.equal(1, host.run("intel-measure", "/nowhere", "-f", path).status)
    assert.equal(host.read(sample "basic"), host.read(path))
  end)
end)

describe("lutra gpu-frames and gpu-top", function()
  -- Frame N has a draw of (N + 1) * 100 ns, and starts at (N + 1) * 1000 ns. Frame 2 lacks a begin.
  local text = "frame,batch,time_ns,event,\n"
  for frame = 0, 5 do
    local start = (frame + 1) * 1000
    text = text
      .. ("%d,0,%d,intel_begin_draw,\n"):format(frame, start):rep(frame == 2 and 0 or 1)
      .. ("%d,0,%d,intel_end_draw,fs_hash=0x%d, \n"):format(
        frame,
        start + start // 10,
        frame % 2 + 1
      )
  end

  it("leave out partial frames", function()
    local row = json("gpu-frames", host.file(text))[1]
    assert.same(
      { 4, 300, 200, 500, 1200 },
      { row.frames, row.mean, row.median, row.worst, row.total }
    )
    assert.equal(
      600,
      json("gpu-frames", host.file(text), "--first-frame", "1", "--last-frame", "3")[1].total
    )
  end)

  it("warn of a frame whose number is out of order", function()
    local trace = lutra.open(host.file((text:gsub("\n1,", "\n51,", 1))))
    assert.equal(1, data.problems(trace).stray_frames)
    assert.is_true(trace.frames:where("frame == 51"):get "partial")
  end)

  it("give shares that add up", function()
    local rows = json("gpu-top", host.file(text))
    assert.same(
      { "0x1", 150, 0.5, 50, 50 },
      { rows[1].shader, rows[1].per_frame, rows[1].calls_per_frame, rows[1].share, rows[2].share }
    )
    assert.equal("blorp CCS_COLOR_CLEAR", json("gpu-top", sample "basic", "--by", "kind")[3].kind)
    assert.equal(10500, json("gpu-top", sample "basic", "--by", "pass")[1].total)
  end)

  it("say what to record when a key is absent", function()
    assert.matches("has no work with a shader", host.run("gpu-top", sample "no_args").err)
  end)
end)
