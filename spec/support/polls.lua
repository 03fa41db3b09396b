-- Writes the packets that Perfetto's recorder polls. `polls.capture` made the sample perfetto/20_counters.pftrace.
local wire = require "spec.support.wire"

local message, packet = wire.message, wire.packet

local polls = {}

local SECOND, MIB = 1000000000, 1024 -- sizes are in kB

polls.EPOCH = 1700000000 * SECOND -- the real time at boot

function polls.process(ts, pid, ...)
  return packet(3, 8, ts, 9, message(1, message(1, pid, ...)))
end

function polls.system(ts, ...)
  return packet(4, 8, ts, 7, message(...))
end

function polls.battery(ts, percent, ...)
  return packet(5, 8, ts, 38, message(...) .. "\x15" .. ("<f"):pack(percent))
end

function polls.energy(ms, index, energy)
  return packet(5, 8, ms * 1000000, 40, message(2, message(1, index, 2, ms, 3, energy)))
end

function polls.log(ts, ...)
  return packet(6, 8, ts, 39, message(1, message(5, polls.EPOCH + ts, ...)))
end

function polls.capture()
  local processes = message(1, message(1, 10, 3, "notes"), 1, message(1, 20, 3, "launcher"))
  local packages = message(
    1,
    message(1, "org.example.diary", 2, 10123, 3, 1, 5, 42),
    1,
    message(1, "org.example.bank", 2, 10124)
  )
  local rails = message(1, message(1, 0, 2, "S2S_VDD_G3D"), 1, message(1, 1, 2, "VDD_WIFI"))
  local arguments = message(9, message(1, "pid", 2, 20), 9, message(1, "reason", 4, "low memory"))
  return table.concat {
    wire.snapshot(6, 6, 10 * SECOND, 1, polls.EPOCH + 10 * SECOND),
    packet(1, 8, 10 * SECOND, 2, processes),
    packet(1, 47, packages),
    packet(5, 40, rails),
    polls.process(10 * SECOND, 10, 4, 100 * MIB),
    polls.process(10 * SECOND, 20, 4, 60 * MIB, 10, -800),
    polls.system(10 * SECOND, 1, message(1, 2, 2, 900 * MIB)),
    polls.battery(10 * SECOND, 80, 3, -250000),
    packet(7, 8, 10 * SECOND, 71, message(2, 10, 3, 8 << 20)),
    polls.energy(10000, 0, 5000000),
    polls.energy(10000, 1, 70000),
    polls.process(11 * SECOND, 10, 4, 200 * MIB),
    polls.energy(11000, 0, 5400000),
    polls.log(12 * SECOND, 2, 10, 3, 11, 6, "Notes", 7, 5, 8, "the cache is full"),
    packet(
      6,
      39,
      message(
        1,
        message(1, 2, 2, 20, 3, 20, 5, polls.EPOCH + 13 * SECOND, 6, "am_trim") .. arguments
      )
    ),
    polls.process(14 * SECOND, 10, 4, 120 * MIB),
    polls.system(14 * SECOND, 1, message(1, 2, 2, 700 * MIB)),
    polls.energy(14000, 0, 5700000),
    polls.energy(14000, 1, 90000),
  }
end

return polls
