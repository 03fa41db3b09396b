local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local function random_bytes(count)
  local bytes = {}
  for index = 1, count do
    bytes[index] = string.char(data.pick { 0, 0x80, 0xff, math.random(0, 255) })
  end
  return table.concat(bytes)
end

-- A field at `at`, and a function that gives a random value and its bytes.
local function random_field(name, at)
  if math.random(5) == 1 then
    local size = math.random(12)
    return { name, "string", at = at, size = size },
      size,
      function()
        local text = ("é z"):rep(4):sub(1, math.random(0, size))
        return text, (text .. "\0" .. random_bytes(size)):sub(1, size)
      end
  end
  local size, signed, big = math.random(8), math.random(2) == 1, math.random(2) == 1
  local bit = math.random(2) == 1 and math.random(0, 8 * size - 1) or 0
  local bits = math.random(2) == 1 and math.random(8 * size - bit) or 8 * size - bit
  local field = {
    name,
    (signed and "i" or "u") .. 8 * size .. (big and "be" or ""),
    at = at,
    bit = bit,
    bits = bits,
  }
  return field,
    size,
    function()
      local mask = -1 >> (64 - bits)
      local value = data.pick { 0, mask, 1 << (bits - 1), math.random(0) & mask }
      local word = (math.random(0) & ~(mask << bit) | value << bit) & -1 >> (64 - 8 * size)
      local negative = signed and value >> (bits - 1) == 1
      return negative and value | ~mask or value, string.pack((big and ">I" or "<I") .. size, word)
    end
end

local function random_records(sized)
  local spec, makers, at = { sized and { "size", "u16", at = 0 } or nil }, {}, sized and 2 or 0
  for index = 1, math.random(6) do
    local gap = math.random(0, 3)
    local field, size, make = random_field("f" .. index, at + gap)
    spec[#spec + 1], makers[index], at = field, { gap = gap, make = make }, at + gap + size
  end
  spec.size = sized and "size" or at
  local records, pieces = {}, {}
  for row = 1, data.pick { 0, 1, 9, 60, 5000 } do
    local record, bytes = {}, ""
    for index = 1, sized and math.random(0, #makers) or #makers do
      local value, packed = makers[index].make()
      record["f" .. index], bytes = value, bytes .. random_bytes(makers[index].gap) .. packed
    end
    record.size = sized and #bytes + 2 or nil
    records[row], pieces[row] = record, sized and string.pack("<I2", #bytes + 2) .. bytes or bytes
  end
  return lutra.record(spec), records, table.concat(pieces)
end

local function never()
  return false
end

describe("a record", function()
  it("reads back random layouts that were packed and cut into random slices", function()
    math.randomseed(3)
    for round = 1, 60 do
      local record, records, bytes = random_records(round % 2 == 0)
      local folder, paths, at = host.folder(), {}, 1
      repeat
        local size = math.random(0, #bytes // 2 + 1)
        paths[#paths + 1], at =
          host.write(folder .. "/" .. #paths, bytes:sub(at, at + size - 1)), at + size
      until at > #bytes
      local rows, tally = lutra.source({ paths }, { packed = never }):match(record)
      assert.equal(0, #tally.skipped)
      assert.same(records, rows:records())
    end
  end)

  local MARKED =
    lutra.record { size = 6, magic = { "MG", at = 1 }, { "n", "string", at = 3, size = 3 } }
  for what, case in pairs {
    ["a cut head"] = { "ne.MGtwo.MGsix", { "two", "six" }, { { 0, 2 } } },
    ["a cut tail"] = { ".MGone.MGt", { "one" }, { { 6, 4 } } },
    ["padding"] = { ".MGone      .MGtwo      ", { "one", "two" }, { { 6, 6 }, { 18, 6 } } },
    ["bytes lost inside a record"] = {
      ".MGone.MGt.MGsix.MGten",
      { "one", "six", "ten" },
      { { 6, 4 } },
    },
    ["a magic by chance"] = { "?.MG?????.MGone.MGtwo", { "one", "two" }, { { 0, 9 } } },
  } do
    it("finds the magic again after " .. what, function()
      local rows, tally = lutra.source_of(case[1]):match(MARKED)
      assert.same(case[2], rows:values "n")
      assert.same(case[3], data.rows(tally.skipped, "offset(raw)", "bytes"))
    end)
  end

  it("finds each damage in a long run of records of one size", function()
    local record = lutra.record { size = 8, magic = { "OK" }, { "n", "u32", at = 4 } }
    local parts, expected = {}, {}
    for n = 1, 20000 do
      local is_cut = n == 9000 or n == 17000
      parts[n] = string.pack("<c4I4", "OK", n * 256):sub(1, is_cut and 3 or 8)
      expected[#expected + 1] = not is_cut and n * 256 or nil
    end
    local rows, tally = lutra.source_of(table.concat(parts) .. "OK"):match(record)
    assert.is_true(table.concat(expected, " ") == rows:value "concat(n, ' ')")
    assert.same({ 3, 3, 2 }, tally.skipped:values "bytes")
  end)

  it("skips the rest of a part after a size that cannot be", function()
    local sized = lutra.record { size = "size", { "size", "u8", at = 0 } }
    local paths = { host.file("\2a\0b\2c", "first"), host.file("\3de\9f", "second") }
    local rows, tally = lutra.source(paths):match(sized)
    assert.same({ { 2, paths[1] }, { 3, paths[2] } }, data.rows(rows, "size", "file(raw)"))
    assert.same({ { 2, 4 }, { 3, 2 } }, data.rows(tally.skipped, "offset(raw)", "bytes"))
  end)

  it("makes a user's binary format, whose skipped bytes are a warning", function()
    local own = host.folder()
    host.write(
      own .. "/formats/beats.lua",
      [[
      local lutra = require "lutra"
      local beat = lutra.record { size = 4, endian = "big", { "ts", "u16", at = 2, unit = "instant" } }
      return lutra.format { summary = "", binary = true, detect = function(source) return source:bytes(1, 2) == "\xff\xfe" end,
        tables = { events = function(trace) return trace.source:match(beat) end } }
    ]]
    )
    local result = host.shell(
      ("LUTRA_PATH=%s lutra table %s events --format csv"):format(own, host.file "\xff\xfe\1\2?")
    )
    assert.equal("ts\n258\n", result.out)
    assert.matches("byte 4: bytes skipped that hold no whole record: 1\n", result.err)
  end)

  for message, spec in pairs {
    ["did you mean 'u16'"] = { { "a", "u12", at = 0 } },
    ["`at` of 'a'"] = { { "a", "u8" } },
    ["`bits` of 'a' must be an integer from 1 to 2"] = { { "a", "u8", at = 0, bit = 6, bits = 3 } },
    ["no earlier field 'b'"] = { size = "b", { "a", "u8", at = 0 } },
    ["the magic's `at`"] = { size = 2, magic = { "MG", at = 1 } },
  } do
    it("is checked when it is made: " .. message, function()
      assert.matches(message, data.failure(lutra.record, spec), 1, true)
    end)
  end
end)

describe("a string with no size", function()
  it("reaches to the end of its record", function()
    local record = lutra.record { size = "n", { "n", "u8", at = 0 }, { "name", "string", at = 2 } }
    local rows = lutra.source_of("\5-abc\2-\1\6-de\0f"):match(record)
    assert.same({ { "abc" }, { "" }, { data.NULL }, { "de" } }, data.rows(rows, "name"))
  end)
end)
