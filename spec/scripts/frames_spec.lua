local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local wire = require "spec.support.wire"

local N, message = data.NULL, wire.message

local function opened(path)
  local trace = lutra.open(path)
  assert.same({}, data.problems(trace))
  return trace
end

local MS = 1000000

-- Rows of a frame timeline for process 700, each with a token, its times in ms, and the bits of its jank.
local function timeline(rows, ...)
  local packets = { ... }
  for cookie, row in ipairs(rows) do
    local kind, fields = 3, message(1, cookie, 2, row[1], 4, row.pid or 700)
    if row[4] then
      kind, fields = 4, fields .. message(6, row.present or 1, 9, row[4])
    end
    table.insert(packets, wire.packet(1, 8, row[2] * MS, 76, message(kind, fields)))
    if row[3] then
      table.insert(packets, wire.packet(1, 8, row[3] * MS, 76, message(5, message(1, cookie))))
    end
  end
  return host.file(table.concat(packets))
end

local function markers(...)
  local events = {}
  for index, marker in ipairs { ... } do
    events[index] = wire.event(marker[1] * MS, marker[2], 3, 2, marker[3])
  end
  return wire.bundle(0, table.unpack(events))
end

describe("lutra frames, with a frame timeline", function()
  it("needs no slices", function()
    local rows = opened(host.sample "perfetto/frame_timeline.pftrace"):run "frames"
    assert.same({ { 700, 3, 1, 40 * MS } }, data.rows(rows, "process", "frames", "late", "max"))
  end)

  it("gives the first verdict that fits, and does not call a stuffed frame late", function()
    local rows = {}
    for token, bits in ipairs { 1, 64 | 16, 4 | 128, 1024, 128, 256, 4096 } do
      rows[token] = { token, 20 * token, 20 * token + 5, bits }
    end
    table.insert(rows, { 8, 200, 205, 1, present = 4 })
    assert.same({
      { "on time", false },
      { "app", true },
      { "system", true },
      { "dropped", true },
      { "stuffed", false },
      { "unknown", N },
      { "app", true },
      { "dropped", true },
    }, data.rows(opened(timeline(rows)):run("frames", { each = true }), "verdict", "late"))
  end)

  it("makes one frame of a process's layers, and keeps processes with one token apart", function()
    local path = timeline {
      { 9, 8, 24 },
      { 9, 10, 20, 1 },
      { 9, 12, 30, 64 },
      { 9, 9, nil, 1024 },
      { 9, 11, 12, 1, pid = 800 },
    }
    assert.same(
      { { 700, 10, 20, "app", 6 }, { 800, 11, 1, "on time", N } },
      data.rows(
        opened(path):run("frames", { each = true }),
        "process",
        "ts // 1000000",
        "dur // 1000000",
        "verdict",
        "overrun // 1000000"
      )
    )
  end)

  it("judges by length if a budget is given", function()
    local trace = opened(timeline { { 1, 10, 12, 64 }, { 2, 20, 40, 1 } })
    assert.same(
      { false, true },
      trace:run("frames", { each = true, budget = "10ms" }):values "late"
    )
  end)

  it("ties a frame to its slices, and finds what made it late", function()
    local slices = markers(
      { 30, 700, "B|700|Choreographer#doFrame 9" },
      { 32, 701, "B|700|DrawFrames 9" },
      { 33, 700, "E|700" },
      { 36, 701, "E|700" },
      { 50, 700, "B|700|Choreographer#doFrame 10" },
      { 51, 701, "B|700|DrawFrames 10" },
      { 52, 700, "E|700" },
      { 53, 701, "B|700|flush" },
      { 70, 701, "E|700" },
      { 71, 701, "E|700" }
    )
    local trace = opened(
      timeline({ { 9, 16, 32 }, { 9, 30, 36, 64 }, { 10, 49, 65 }, { 10, 50, 71, 64 } }, slices)
    )
    assert.same(
      { { "the render thread took too long", 1, "flush" }, { "it started late", 1, N } },
      data.rows(trace:run("frames", { causes = true }), "cause", "frames", "slice")
    )
  end)
end)

describe("lutra frames, by the slices", function()
  local SLICES = {
    { 10, 700, "B|700|Choreographer#doFrame" },
    { 14, 701, "B|700|DrawFrame" },
    { 15, 700, "E|700" },
    { 20, 701, "E|700" },
    { 30, 700, "B|700|Choreographer#doFrame" },
    { 60, 700, "E|700" },
  }

  it("takes both threads together, and leaves out a callback that draws nothing", function()
    local rows = opened(host.file(markers(table.unpack(SLICES)))):run("frames", { each = true })
    assert.same({ { 10 * MS, 5 * MS, false } }, data.rows(rows, "dur", "ui_dur", "late"))
    assert.matches("drew nothing are not counted: 1. The longest took 30.000 ms", rows:notes()[1])
  end)

  it("counts a frame that a main thread draws in software", function()
    local software = markers(
      { 70, 800, "B|800|Choreographer#doFrame" },
      { 140, 800, "B|800|queueBuffer" },
      { 141, 800, "E|800" },
      { 150, 800, "E|800" }
    )
    local rows = opened(host.file(markers(table.unpack(SLICES)) .. software)):run "frames"
    assert.same({ [700] = 0, [800] = 1 }, data.map(rows, "process", "late"))
  end)

  it("follows the screen from 120 Hz to 60 Hz", function()
    local events, ms = {}, 0
    for flip = 1, 60 do
      ms = ms + (flip <= 40 and 8 or 16)
      table.insert(events, { ms, 600, "C|600|VSYNC-app|" .. flip % 2 })
      if flip == 10 or flip == 55 then
        table.insert(events, { ms, 700, "B|700|Choreographer#doFrame" })
      elseif flip == 12 or flip == 56 then
        table.insert(events, #events, { ms - 5, 700, "E|700" })
      end
    end
    local rows = opened(host.file(markers(table.unpack(events)))):run("frames", { each = true })
    assert.same({ { 11 * MS, true }, { 11 * MS, false } }, data.rows(rows, "dur", "late"))
  end)

  it("measures the screen's period, through its pauses", function()
    local flips = {}
    for index, ms in ipairs { 70, 78, 86, 200, 208 } do
      flips[index] = { ms, 600, "C|600|VSYNC-app|" .. index % 2 }
    end
    local path = host.file(markers(table.unpack(SLICES)) .. markers(table.unpack(flips)))
    assert.is_true(opened(path):run("frames", { each = true }):get "late")
    assert.matches("the screen's period of 8.000 ms", host.run("frames", path).out)
  end)
end)

describe("lutra frames, on OpenHarmony", function()
  local FRAMES = host.sample "ohos_frames.ftrace"

  it("judges the frames of an app and of the render service by their deadlines", function()
    local rows = opened(FRAMES):run("frames", { each = true }):sort("process", "ts")
    assert.same(
      {
        { 100, 1, 4, -12, "on time", 3 },
        { 100, 3, 20, 4, "app", 3 },
        { 100, 5, 4, -12, "on time", 18 },
        { 200, 2, 3, -13, "on time", N },
        { 200, 5, 3, -13, "on time", N },
        { 200, 6, 18, 2, "system", N },
      },
      data.rows(
        rows,
        "process",
        "token",
        "dur // 1000000",
        "overrun // 1000000",
        "verdict",
        "render_dur // 1000000"
      )
    )
  end)

  it("takes the times as they are, if the trace is on their clock", function()
    local path = host.file((host.read(FRAMES):gsub(" 501%.", " 1.")))
    assert.equal(-11900000, opened(path):run("frames", { each = true }):get "overrun")
  end)

  it("counts the GPU's part of the render service's frame", function()
    local gpu = "gpu-201 (200) [003] .... 501.0%s: tracing_mark_write: %s\n"
    local more = gpu:format("19000", "B|200|H:M: Frame queued") .. gpu:format("40100", "E|200")
    local rows =
      opened(host.file(host.read(FRAMES) .. more)):run("frames", { each = true, process = "200" })
    assert.same({ { 24 * MS, true } }, data.rows(rows:head(1), "dur", "late"))
  end)
end)

describe("frames --causes", function()
  it("takes --where late as a condition on the frames", function()
    local function causes(condition)
      return #lutra
        .open(host.sample "slow_frame.ftrace")
        :run("frames", { causes = true, where = condition })
    end
    assert.same({ 1, 0, 0 }, { causes "late", causes "not late", causes "frames > 1" })
  end)
end)
