-- The processes of threads that a Perfetto trace does not list. The values follow from how the file is built.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local wire = require "spec.support.wire"

local NULL, message = data.NULL, wire.message
local PRINT = 3

local function marker(ts, tid, text)
  return wire.event(ts, tid, PRINT, 2, text .. "\n")
end

-- Only the process 200 is listed, with its thread 201.
local function capture(...)
  local tree = message(1, message(1, 200, 3, "app"), 2, message(1, 201, 3, 200))
  return host.file(wire.packet(1, 2, tree) .. wire.bundle(0, ...))
end

local function pids(path, ...)
  local trace = lutra.open(path)
  if ... then
    trace:will_read(...)
  end
  return data.map(trace.threads, "tid", "pid"), data.problems(trace)
end

describe("a thread that a Perfetto trace does not list", function()
  local MARKERS = {
    marker(100, 201, "C|4242|clock|400"),
    marker(110, 30, "C|4242|clock|800"), -- a driver's, since 201 writes it too
    marker(120, 31, "C|200|heap|5"),
    marker(130, 201, "C|200|heap|6"),
    marker(140, 32, "B|300|load"),
    marker(150, 32, "C|301|other|1"),
    marker(160, 32, "E"),
    marker(170, 33, "a note"),
    marker(180, 34, "C|1|clock|2"),
  }
  local EXPECTED = { [201] = 200, [30] = NULL, [31] = 200, [32] = 300, [33] = NULL, [34] = NULL }

  it("is in the process that its markers name, whether or not they are all read", function()
    local path = capture(table.unpack(MARKERS))
    assert.same({ EXPECTED, {} }, { pids(path) })
    assert.same({ EXPECTED, {} }, { pids(path, "threads") })
  end)

  it("may write very many counters", function()
    local markers = { table.unpack(MARKERS) }
    for index = 1, 40 do
      table.insert(markers, marker(200 + index, 31, ("C|200|size %d|1"):format(index)))
    end
    assert.same(EXPECTED, (pids(capture(table.unpack(markers)), "threads")))
  end)

  it("has no more columns than any other", function()
    local path = capture(table.unpack(MARKERS))
    local whole, partial = lutra.open(path), lutra.open(path)
    partial:will_read "threads"
    assert.is_false(partial.threads:has "is_searched")
    assert.same(data.rows(whole.threads), data.rows(partial.threads))
    assert.same({ {}, {} }, { data.problems(whole), data.problems(partial) })
  end)
end)
