-- Fuzz targets for the primitives that binary captures are read with. Each compares the core with a plain
-- reader in Lua.
local common = require "spec.fuzz.common"
local errors = require "lutra.base.errors"
local lutra = require "lutra"
local ring = require "lutra.formats.common.ring_buffer.pages"
local wire = require "spec.support.wire"

local targets = {}

local function as_row(bytes)
  return (lutra.source_of(bytes):match(lutra.record { size = math.max(#bytes, 1) }))
end

-- The times and payloads of a Linux page's records, and whether it is damaged.
local function linux_records(bytes, order, time)
  local found, at = {}, 1
  while at + 3 <= #bytes do
    local head, word = (order .. "I4I4"):unpack(bytes .. "\0\0\0\0", at)
    local kind, delta =
      order == ">" and head >> 27 or head & 31, order == ">" and head & 0x7ffffff or head >> 5
    if kind == 29 and delta == 0 then
      break
    end
    local start = kind == 0 and 8 or 4
    local size = kind > 29 and 8 or (kind == 0 or kind == 29) and 4 + word or 4 + 4 * kind
    delta = kind > 29 and delta + (word << 27) or delta
    time = kind == 31 and time >> 59 << 59 | delta or time + delta
    if size < 8 or at + size - 1 > #bytes or time < 0 then
      return found, true
    end
    found[#found + 1] = kind < 29 and time .. " " .. bytes:sub(at + start, at + size - 1) or nil
    at = at + size + -size % 4
  end
  return found, false
end

-- A description of any shape, from eight bytes.
local function any_pages(input)
  local at, bits, least, align, when, factor, payload, step = input:byte(2, 9)
  local kind = {
    when = { a = { when % 4, when } },
    size = ("a * %d + b + %d"):format(factor % 9, factor >> 4),
  }
  kind.payload, kind[({ "add", "set", "after_page" })[step % 3 + 1]] =
    payload % 12, step > 127 and "a + (c << 9)" or "c"
  return lutra.pages {
    head = {
      { "a", "u8", at = at % 16, bits = bits % 8 + 1 },
      { "b", "u8", at = 1, bits = 2 },
      { "c", "u64", at = at >> 5 },
    },
    least = least % 16 + 1,
    align = 1 << align % 4,
    { size = "a * 2 + 2", payload = 1, add = "c", when = { a = bits >> 3 } },
    kind,
    { when = { b = 0 }, ends_page = true },
  }
end

-- An input is a byte for the byte order, and then a page's records.
targets.pages = {
  seeds = function()
    local seeds = {}
    for index, file in ipairs(common.contents("spec/samples/tracedat", "%.dat$")) do
      local is_big = file:byte(13) == 1
      seeds[index] = (is_big and "\1" or "\0") .. file:sub(index == 2 and 4109 or 4113, 4700)
    end
    return seeds
  end,
  try = function(input)
    if #input < 10 then
      return
    end
    local is_big, bytes, start = input:byte(1) & 1 == 1, input:sub(2), input:byte(1) << 55
    local page = as_row(bytes):with("ts = $start", { start = start })
    local records, pages = page:explode("raw", ring.linux(is_big and "big" or "little", 8).records)
    local expected, is_damaged = linux_records(bytes, is_big and ">" or "<", start)
    assert(#records == #expected and pages:get "damaged" == is_damaged, "the records differ")
    for row, ts, raw in records:rows("ts", "raw") do
      assert(ts .. " " .. raw == expected[row], "a record differs")
    end
    local any = page:explode("raw", any_pages(input))
    assert(any:value "sum(#raw) or 0" <= #bytes, "payloads overlap")
  end,
}

local function read_varint(bytes, at)
  local value = 0
  for index = 0, 9 do
    local byte = bytes:byte(at + index)
    if not byte or index == 9 and byte > 1 then
      return nil
    end
    value = value | (byte & 0x7f) << 7 * index
    if byte < 0x80 then
      return value, at + index + 1
    end
  end
end

local function read_value(bytes, at, type)
  if type == 1 or type == 5 then
    local format = type == 1 and "<i8" or "<i4"
    return at + format:packsize() - 1 <= #bytes and format:unpack(bytes, at) or nil,
      at + format:packsize()
  end
  local value, after = read_varint(bytes, at)
  if type == 2 and value then
    return value >= 0 and value <= #bytes - after + 1 and bytes:sub(after, after + value - 1) or nil,
      after + value
  end
  return type == 0 and value or nil, after
end

-- A list of each field's number and value, as far as the message is whole; and whether all of it is.
local function fields_of(bytes)
  local fields, at = {}, 1
  while at <= #bytes do
    local tag, after = read_varint(bytes, at)
    local value
    if tag and tag >> 3 >= 1 and tag >> 3 < 1 << 29 then
      value, at = read_value(bytes, after, tag & 7)
    end
    if not value then
      return fields, false
    end
    fields[#fields + 1] = { tag >> 3, value }
  end
  return fields, true
end

local LAST = lutra.protobuf { { "number", "int", 1 }, { "text", "bytes", 2 }, { "first", "which" } }
local REPEATED = lutra.protobuf { { "value", "int", 1 } }
local EVERY_TYPE = lutra.protobuf {
  resume = "\x82\x47",
  { "a", "uint", "1.8" },
  { "b", "zigzag", "1.1.1" },
  { "c", "float", "1.11.44" },
  { "counted", "count", "1.2" },
  { "d", "which_bytes", "1.1", among = { 4, 400 } },
}
local SIDE_BY_SIDE = lutra.protobuf {
  { "a", "delta", 1 },
  { "b", "int", 2 },
  { "c", "float", 3 },
  { "d", "bytes", 5 },
}

local function check_message(bytes, row)
  local fields, is_whole = fields_of(bytes)
  local last, values = { damaged = not is_whole }, {}
  for _, field in ipairs(is_whole and fields or {}) do
    local is_text = type(field[2]) == "string"
    last.first = last.first or is_text and field[1] or nil
    last.number = field[1] == 1 and not is_text and field[2] or last.number
    last.text = field[1] == 2 and is_text and field[2] or last.text
    local at = field[1] == 1 and is_text and 1
    values[#values + 1] = field[1] == 1 and not is_text and field[2] or nil
    while at and at <= #field[2] do
      values[#values + 1], at = read_varint(field[2], at)
      is_whole = is_whole and at ~= nil
    end
  end
  local read = row:match("raw", LAST):record()
  for _, name in ipairs { "damaged", "first", "number", "text" } do
    assert(read[name] == last[name], name .. " differs")
  end
  local items, whole = row:explode("raw", REPEATED)
  assert(whole:get "damaged" == not is_whole, "damage differs")
  assert(
    not is_whole or table.concat(items:values "value", " ") == table.concat(values, " "),
    "values differ"
  )
  row:explode("raw", SIDE_BY_SIDE):render "json"
end

-- An input is a message, and also a run of them.
targets.protobuf = {
  seeds = function()
    local seeds = common.contents("spec/samples/perfetto", "%.pftrace$")
    seeds[#seeds + 1] = wire.message(
      1,
      { 5, 300, -1, 1 << 30 },
      2,
      { 1, 2, 3, 4 },
      1,
      7,
      2,
      "text",
      3,
      0.5
    )
    return seeds
  end,
  try = function(input)
    if #input > 0 then
      check_message(input, as_row(input))
    end
    local rows, tally = lutra.source_of(input):match(EVERY_TYPE)
    assert(
      rows:value "sum(#raw) or 0" + tally.skipped:value "sum(bytes) or 0" == #input,
      "bytes do not add up"
    )
    rows:render "json"
  end,
}

local CODECS = { "zlib", "zstd", "gzip", "xz" }

-- An input is a byte for the codec, two for the size that is claimed, and then a stream.
targets.unpack = {
  seeds = function()
    local seeds = { "\0\0\0" .. wire.zlib "some text", "\4\9\0" .. wire.zlib "some text" }
    seeds[3] = "\3\0\0"
      .. assert(lutra.run { "xz", "-0c", "spec/samples/pipeline.strace" }).out:bytes()
    for _, file in ipairs(common.contents("spec/samples/perfetto", "0[23]_")) do
      local stream = fields_of(fields_of(file)[1][2])[1]
      seeds[#seeds + 1] = (stream[1] == 50 and "\0" or "\1") .. "\0\0" .. stream[2]
    end
    return seeds
  end,
  try = function(input)
    if #input < 3 then
      return
    end
    local choice, claimed = ("<BI2"):unpack(input)
    local stream = { first = 4, size = #input - 3, codec = CODECS[choice % 4 + 1] }
    stream.plain_size = choice & 4 > 0 and claimed or nil
    local source, copy = lutra.source_of(input), { first = 1, size = 3 }
    local ok, plain, damaged =
      xpcall(source.unpack, errors.as_failure, source, { stream, copy, stream, stream })
    assert(ok or tostring(plain):find "expands more than", tostring(not ok and plain))
    if ok and #plain < 1 << 20 then
      local parts = plain:parts()
      assert(parts[2]:bytes() == input:sub(1, 3), "a copy differs")
      assert(
        parts[1]:bytes() == parts[4]:bytes() and damaged[1] == damaged[4],
        "one stream gives two results"
      )
      assert(
        #parts[1] == (damaged[1] and 0 or stream.plain_size or #parts[1]),
        "a wrong size passes"
      )
    end
  end,
}

-- Python packs the seeds, since it can write every method and both formats.
local ARCHIVE_SEEDS = [[
import gzip, io, sys, tarfile, zipfile
members = [("a", b"one\ntwo\n" * 9), ("d/\u00e9" + "n" * 99, b""), ("z.gz", gzip.compress(b"three", mtime=0))]
kind, number, out = sys.argv[1], int(sys.argv[2]), io.BytesIO()
if kind == "zip":
    with zipfile.ZipFile(out, "w") as archive:
        for name, text in members:
            archive.writestr(zipfile.ZipInfo(name), text, number)
else:
    with tarfile.open(fileobj=out, mode="w", format=number) as archive:
        for name, text in members:
            header = tarfile.TarInfo(name)
            header.size = len(text)
            archive.addfile(header, io.BytesIO(text))
sys.stdout.buffer.write(out.getvalue()[:6144])
]]

targets.archive = {
  seeds = function()
    local seeds = {}
    for kind, number in ("zip 0 zip 8 zip 12 zip 14 tar 1 tar 2"):gmatch "(%a+) (%d+)" do
      local packed = assert(lutra.run { "python3", "-c", ARCHIVE_SEEDS, kind, number })
      assert(#packed.out:members() == 3, "a seed cannot be read")
      seeds[#seeds + 1] = packed.out:bytes()
    end
    return seeds
  end,
  try = function(input)
    local source = lutra.source_of(input, "a")
    local ok, members = xpcall(source.members, errors.as_failure, source)
    if not ok then
      assert(not members.is_mistake and members.message:find "^a: %C*$", members.message)
      return
    end
    local total = 0
    for _, member in ipairs(members or {}) do
      assert(member.source.name:find "^a/%C*$", "a name is not safe to print")
      assert(#member.source:bytes(-64) == math.min(#member.source, 64), "the end cannot be read")
      total = total + #member.source
    end
    assert(total <= (1 << 28) + #input, "the limit on expansion does not hold")
  end,
}

return targets
