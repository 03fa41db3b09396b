-- Only a window's counters are made of Perfetto's track events. The values follow from how each file is built.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local wire = require "spec.support.wire"

local NULL, message, packet = data.NULL, wire.message, wire.packet
local WINDOW = { from = 100, to = 200 }
local CLEAR = packet(5, 13, 1)

local function file(...)
  return host.file(table.concat { ... })
end

local function track(uuid, name, ...)
  return packet(1, 60, message(1, uuid, 2, name, 8, message(...)))
end

local function value(ts, uuid, ...)
  return packet(5, 8, ts, 11, message(9, 4, 11, uuid, ...))
end

local function instant(ts, ...)
  return packet(5, 8, ts, 11, message(9, 3, 23, "tick", ...))
end

local function clear_with_default(uuid)
  return packet(5, 13, 1, 59, message(11, message(31, uuid)))
end

local function in_window(path, ...)
  return data.rows(lutra.open(path):in_window("counters", WINDOW), ...)
end

describe("a window's counters", function()
  it("start with each track's last value, however long ago an event carried it", function()
    local path = file(
      track(1, "listed"),
      track(2, "default"),
      CLEAR,
      instant(10, 31, 1, 12, 7),
      clear_with_default(2),
      instant(20, 12, 8),
      clear_with_default(2),
      instant(30, 12, 9),
      clear_with_default(2),
      instant(40),
      CLEAR,
      instant(150)
    )
    assert.same({ { "listed", 7 }, { "default", 9 } }, in_window(path, "name", "value"))
  end)

  it("count an increment that is written earlier, and has a later time", function()
    local path =
      file(track(1, "sum", 5, 1), clear_with_default(1), instant(300, 12, 5), instant(150, 12, 2))
    assert.same({ { 150, 7 } }, in_window(path, "ts", "value"))
  end)

  it("have the tracks and lengths that they have in the whole trace", function()
    local path = file(
      track(1, "level"),
      track(2, "level"),
      track(3, "other"),
      value(110, 2, 30, 4),
      value(120, 3, 30, 1),
      CLEAR,
      value(300, 1, 30, 5),
      CLEAR,
      value(310, 2, 30, 6),
      value(400, 3, 30, 2)
    )
    assert.same({ { "#2", 200 }, { NULL, 280 } }, in_window(path, "track", "dur"))
  end)
end)

describe("a counter's value that is not a number", function()
  local function damaged()
    return file(
      track(1, "level"),
      wire.bundle(0, wire.event(5, 11, 3, 2, "B|10|draw\n"), wire.event(20, 11, 3, 2, "E|10\n")),
      value(10, 1, 30, 4),
      value(150, 1, 44, 0 / 0),
      CLEAR,
      value(900, 1, 44, 0 / 0)
    )
  end

  it("counts once, whether a window is read before the check or after it", function()
    local early, late = lutra.open(damaged()), lutra.open(damaged())
    early:in_window("counters", WINDOW)
    late:lines()
    late:in_window("counters", WINDOW)
    assert.same({ unreadable_counter = 2 }, data.problems(early))
    assert.same({ unreadable_counter = 2 }, data.problems(late))
  end)

  it("is found in a file that is read with another", function()
    local other = file(wire.bundle(1, wire.event(6, 12, 3, 2, "I|10|note\n")))
    assert.equal(2, data.problems(lutra.open(damaged(), { with = { other } })).unreadable_counter)
  end)

  it("is not read for the export of a window that does not need it", function()
    for _, kind in ipairs { "chrome", "perfetto" } do
      local function warnings(...)
        return host.run("export", damaged(), "--as", kind, "-o", host.folder() .. "/out", ...).err
      end
      assert.matches("not a number: 2", warnings())
      assert.matches("not a number: 1", warnings("--to", "200ns"))
    end
  end)
end)
