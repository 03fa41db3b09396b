-- Records whose sizes and fields vary. The bytes come from Lua's own string.pack.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL = data.NULL

local function read(spec, bytes)
  local rows, tally = lutra.source_of(bytes):match(lutra.record(spec))
  return data.rows(rows), tally.skipped:value "sum(bytes) or 0"
end

local function varint(value)
  local low = value & 0x7f
  return value >> 7 == 0 and string.char(low) or string.char(low | 0x80) .. varint(value >> 7)
end

describe("a record", function()
  it("may be followed by bytes that its size does not count", function()
    local spec = {
      size = 2,
      { "type", "u8", at = 0 },
      by = "type",
      cases = { [7] = { { "words", "u8", at = 1 }, followed_by = "words * 2" } },
    }
    assert.same({ { { 7, 2 }, { 1, NULL } }, 0 }, { read(spec, "\7\2\7\7\7\7\1\9") })
    assert.same({ { { 1, NULL } }, 5 }, { read(spec, "\1\9\7\2abc") })
    spec.cases[7][1] = { "words", "string", at = 1 }
    assert.matches("must be an integer", data.failure(lutra.record, spec))
  end)

  it("of one size is an item of an array", function()
    local lists = lutra
      .source_of("\5\1\0\2\0\9\0\2\3\0")
      :match(lutra.record { size = "n + 1", { "n", "u8", at = 0 } })
    local item = lutra.record { size = 2, { "value", "u16", at = 0 } }
    local items, counted = lists:explode("sub(raw, 2)", item)
    assert.same(
      { { 5, 1, 1 }, { 5, 2, 3 }, { 2, 3, 8 } },
      data.rows(items, "n", "value", "offset(raw)")
    )
    assert.same({ { 2, true }, { 0, false }, { 1, false } }, data.rows(counted, "items", "damaged"))
    assert.same({}, lists:explode("nil", item):values "value")
    local sized = lutra.record { size = "n", { "n", "u8", at = 0 } }
    assert.matches("needs a number as its `size`", data.failure(lists.explode, lists, "raw", sized))
  end)

  it("has floats in both byte orders, which are null unless finite", function()
    local spec = { size = 12, { "a", "f32", at = 0 }, { "b", "f64be", at = 4 } }
    local bytes = ("<f>d"):pack(-1.25, 1e300) .. ("<f>d"):pack(math.huge, 0 / 0)
    assert.same({ { -1.25, 1e300 }, { NULL, NULL } }, (read(spec, bytes)))
  end)

  it("has varints, and fields after them", function()
    local spec = {
      size = 16,
      { "a", "varint", at = 0 },
      { "b", "zigzag", after = "a" },
      { "c", "u8", after = "b" },
    }
    local function padded(bytes)
      return bytes .. ("\x80"):rep(16 - #bytes)
    end
    local bytes = padded(varint(300) .. varint(5) .. "\7")
      .. padded(varint(-1) .. varint(128) .. "\1")
      .. padded ""
    assert.same({ { 300, -3, 7 }, { -1, 64, 1 }, { NULL, NULL, NULL } }, (read(spec, bytes)))
  end)

  it("has a size that follows a varint, and counts varints' own bytes", function()
    local spec = {
      size = "#tag + #len + len",
      { "tag", "varint", at = 0 },
      { "len", "varint", after = "tag" },
      { "text", "string", after = "len" },
    }
    local long = ("x"):rep(200)
    local rows, skipped = read(spec, varint(1000) .. varint(200) .. long .. "\1\0\2\5ab")
    assert.same({ { { 1000, 200, long }, { 1, 0, "" } }, 4 }, { rows, skipped })
  end)

  it("has a size in words", function()
    assert.same(
      { { 1 }, { 0 } },
      (read({ size = "n * 4 + 2", { "n", "u8", at = 0 } }, "\1abcde\0x"))
    )
  end)

  it("has a size by its type, and finds its magic again after one that is unknown", function()
    local spec = {
      magic = { "R" },
      { "type", "u8", at = 1 },
      by = "type",
      cases = {
        [1] = { size = 3, { "a", "u8", at = 2 } },
        [2] = { size = 4, { "a", "i16", at = 2 } },
      },
    }
    local rows, skipped = read(spec, "R\1\9R\7??R\2\xff\xffR\1\3")
    assert.same({ { { 1, 9 }, { 2, -1 }, { 1, 3 } }, 4 }, { rows, skipped })
  end)

  it("finds text by offset and length, in itself or in a table of strings", function()
    local head = { size = 6, { "at", "u8", at = 0 }, { "n", "u8", at = 1 } }
    head[3] = { "own", "string", at = "at", size = "n" }
    head[4] = { "far", "string", at = "at", within = lutra.source_of "zero\0one\0" }
    local rows = read(head, "\3\2abcd\5\2abcd\200\0abcd")
    assert.same({ { 3, 2, "bc", "o" }, { 5, 2, NULL, "one" }, { 200, 0, NULL, NULL } }, rows)
  end)

  it("alone reads a log of types, lengths and floats, and warns of a cut copy", function()
    local format = [[local lutra = require "lutra"
      local entry = lutra.record { size = "len + 3", { "type", "u8", at = 0 }, { "len", "u16", at = 1 }, by = "type",
        cases = { [1] = { { "value", "f32", at = 3 } }, [2] = { { "value", "f64", at = 3 } } } }
      return lutra.format { summary = "", binary = true, tables = { events = function(t) return t.source:match(entry) end } }]]
    local log = ("<BI2fBI2d"):pack(1, 4, 1.5, 2, 8, 0.1)
    local command = "lutra table log events --input-format tlv --format csv"
    for length = 8, #log do
      local result =
        host.with_files({ ["own/formats/tlv.lua"] = format, log = log:sub(1, length) }, command)
      local is_whole = length == #log
      assert.equal("type,len,value\n1,4,1.5\n" .. (is_whole and "2,8,0.1\n" or ""), result.out)
      assert.matches(
        is_whole and "^$" or "byte 7: bytes skipped that hold no whole record: " .. length - 7,
        result.err
      )
    end
  end)

  for message, spec in pairs {
    ["must be a number, or one field"] = { size = "a + a", { "a", "u8", at = 0 } },
    ["must be an integer field"] = { size = "a", { "a", "f32", at = 0 } },
    ["each of its cases has one"] = {
      { "a", "u8", at = 0 },
      by = "a",
      cases = { { size = 2 }, {} },
    },
    ["no earlier field 'b'"] = { { "a", "u8", after = "b" }, { "b", "u8", at = 0 } },
    ["no unit 'duraton'"] = { { "a", "u8", at = 0, unit = "duraton" } },
  } do
    it("is refused: " .. message, function()
      assert.matches(message, data.failure(lutra.record, spec))
    end)
  end
end)
