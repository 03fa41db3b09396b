-- Writes protobuf's wire format, and the parts of a Perfetto trace.
local wire = {}

function wire.varint(value)
  local bytes = {}
  while value >> 7 ~= 0 do
    bytes[#bytes + 1], value = value & 0x7f | 0x80, value >> 7
  end
  bytes[#bytes + 1] = value
  return string.char(table.unpack(bytes))
end

-- A message from numbers and values in turn. An integer is a varint, a float a double, a string bytes and
-- a list packed varints; false is left out.
function wire.message(...)
  local parts, values = {}, { ... }
  for index = 1, #values, 2 do
    local tag, value = values[index] << 3, values[index + 1]
    if type(value) == "table" then
      local packed = {}
      for place, number in ipairs(value) do
        packed[place] = wire.varint(number)
      end
      value = table.concat(packed)
    end
    if type(value) == "string" then
      parts[#parts + 1] = wire.varint(tag | 2) .. wire.varint(#value) .. value
    elseif math.type(value) == "float" then
      parts[#parts + 1] = wire.varint(tag | 1) .. ("<d"):pack(value)
    elseif value then
      parts[#parts + 1] = wire.varint(tag) .. wire.varint(value)
    end
  end
  return table.concat(parts)
end

local message = wire.message

function wire.packet(sequence, ...)
  return message(1, message(...) .. message(10, sequence))
end

-- A plain kernel event, for a bundle.
function wire.event(ts, tid, number, ...)
  return message(2, message(1, ts, 2, tid, number, message(...)))
end

function wire.bundle(cpu, ...)
  return wire.packet(2, 1, message(1, cpu) .. table.concat { ... })
end

-- Compact switches, each a time, a state and a next thread, whose name is "t" and its tid.
function wire.switches(switches)
  local times, states, tids, prios, indexes, names = {}, {}, {}, {}, {}, {}
  for index, switch in ipairs(switches) do
    times[index] = switch[1] - (index > 1 and switches[index - 1][1] or 0)
    states[index], tids[index], prios[index], indexes[index] = switch[2], switch[3], 120, index - 1
    names[index] = message(5, "t" .. switch[3])
  end
  return message(
    4,
    table.concat(names) .. message(1, times, 2, states, 3, tids, 4, prios, 6, indexes)
  )
end

function wire.system(release)
  return wire.packet(1, 45, message(1, message(1, "Linux", 3, release)))
end

-- A snapshot of clocks: the trace's own clock, and then the id and the value of each in turn.
function wire.snapshot(primary, ...)
  local readings, values = {}, { ... }
  for index = 1, #values, 2 do
    readings[#readings + 1] = message(1, message(1, values[index], 2, values[index + 1]))
  end
  return wire.packet(1, 6, table.concat(readings) .. message(2, primary))
end

wire.SYNC =
  message(1, message(36, "\x82\x47\x7a\x76\xb2\x8d\x42\xba\x81\xdc\x33\x32\x6d\x57\xa0\x79"))

-- A zlib stream of stored blocks.
function wire.zlib(bytes)
  local parts, low, high = { "\x78\x01" }, 1, 0
  for first = 1, math.max(#bytes, 1), 0xffff do
    local block = bytes:sub(first, first + 0xfffe)
    parts[#parts + 1] = ("<BI2I2"):pack(
      first + 0xffff > #bytes and 1 or 0,
      #block,
      ~#block & 0xffff
    ) .. block
  end
  for index = 1, #bytes do
    low = (low + bytes:byte(index)) % 65521
    high = (high + low) % 65521
  end
  return table.concat(parts) .. (">I2I2"):pack(high, low)
end

return wire
