-- Pages, protobuf and packed stretches. The bytes are built here, from each encoding's definition.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local wire = require "spec.support.wire"

local NULL, message = data.NULL, wire.message

-- A row for each text, which is its `body`.
local function rows_of(...)
  local parts = {}
  for index, body in ipairs { ... } do
    parts[index] = message(1, body)
  end
  return (
    lutra
      .source_of(table.concat(parts))
      :match(lutra.protobuf { { "body", "bytes", 1 } })
      :drop "damaged"
  )
end

describe("pages", function()
  local HEAD = { { "kind", "u8", at = 0 }, { "size", "u8", at = 1 }, { "time", "u16be", at = 2 } }
  local PAGES = lutra.pages {
    head = HEAD,
    least = 4,
    align = 2,
    { when = { kind = 0 }, ends_page = true },
    { when = { kind = { 1, 3 } }, size = "kind + 4", payload = 4, add = "time" },
    { when = { kind = 4 }, size = "size", payload = 4, after_page = "time * 2" },
    { when = { kind = 5 }, size = 4, set = "time + (size << 16)", bits = 20 },
  }

  local function record(kind, size, time, payload)
    return (">BBI2"):pack(kind, size, time) .. (payload or "")
  end

  local function read(start, ...)
    local records, pages = rows_of(...)
      :with({ "ts = $start", "page = row()" }, { start = start })
      :explode("body", PAGES)
    return data.rows(records, "page", "ts", "raw"), data.rows(pages, "items", "damaged")
  end

  it("give each payload with its time, and its page's columns", function()
    local start = 3 << 20
    local first = record(1, 0, 5, "a?")
      .. record(2, 0, 7, "bc")
      .. record(4, 7, 1, "def?")
      .. record(5, 1, 2)
    local records, pages = read(
      start,
      first .. record(1, 0, 1, "g"),
      record(2, 0, 9, "hi") .. record(0, 0, 0, "stale"),
      ""
    )
    assert.same({
      { 1, start + 5, "a" },
      { 1, start + 12, "bc" },
      { 1, start + 2, "def" },
      { 1, start + 65539, "g" },
      { 2, start + 9, "hi" },
    }, records)
    assert.same({ { 4, false }, { 1, false }, { 0, false } }, pages)
  end)

  it("are damaged from a record of no kind, or one that does not fit", function()
    local sound = record(2, 0, 1, "ok")
    local _, pages = read(
      0,
      sound .. record(9, 0, 0),
      sound .. record(3, 0, 0, "x"),
      sound .. record(4, 2, 0),
      sound .. "\1\1"
    )
    assert.same({ { 1, true }, { 1, true }, { 1, true }, { 1, false } }, pages)
    assert.same({ { 0, true } }, select(2, read(math.maxinteger, sound)))
  end)

  it("name what is wrong with their description", function()
    for problem, kind in pairs {
      ["no field of the head 'sise'"] = { size = "sise" },
      ["needs a `size`"] = { payload = 4 },
      ["both `add` and `set`"] = { size = 4, add = 1, set = 1 },
      ["must be a number, or a sum"] = { size = "size - 1" },
    } do
      assert.matches(problem, data.failure(lutra.pages, { kind, head = HEAD, least = 4 }), 1, true)
    end
  end)
end)

describe("protobuf", function()
  it("gives each type, and the last of a field that comes twice", function()
    local fields = lutra.protobuf {
      { "int", "int", 1 },
      { "uint", "uint", 1 },
      { "zigzag", "zigzag", 2 },
      { "float", "float", 3 },
      { "inner", "bytes", "400.2" },
      { "which", "which" },
      { "chosen", "which_bytes", among = { 7, 400 } },
    }
    local inner = message(2, "deep")
    local fixed = "\x0d" .. ("<i4"):pack(-3) .. "\x1d" .. ("<f"):pack(0.5)
    local rows = rows_of(
      message(1, 5, 1, -1, 2, 3, 3, 2.25, 6, "x", 400, inner),
      fixed,
      message(1, "no number")
    ):match("body", fields)
    assert.same({
      { -1, "18446744073709551615", -2, 2.25, "deep", 6, inner },
      { -3, "4294967293", NULL, 0.5, NULL, NULL, NULL },
      { NULL, NULL, NULL, NULL, NULL, 1, NULL },
    }, data.rows(rows, "int", "uint .. ''", "zigzag", "float", "inner", "which", "chosen"))
  end)

  it("marks what is no message, at any depth", function()
    local fields = lutra.protobuf { { "a", "int", 1 }, { "b", "int", "2.1" } }
    local rows = rows_of(
      "\8\1\8",
      "\8\1\11",
      "\8\1\18\9",
      "\0\0",
      "\8" .. ("\255"):rep(10),
      "\8\1\18\1\8",
      "\x88\x80\0\x81\0"
    )
    assert.same({
      { NULL, true },
      { NULL, true },
      { NULL, true },
      { NULL, true },
      { NULL, true },
      { 1, true },
      { 1, false },
    }, data.rows(rows:match("body", fields), "a", "damaged"))
  end)

  it("chooses the first field from some number on", function()
    local rows = rows_of(
      message(3, "name", 7, "a"),
      message(3, "name", 8, 1, 70000, "b", 9, "c"),
      message(6, "name")
    ):match(
      "body",
      lutra.protobuf { { "kind", "which", from = 7 }, { "far", "which", from = 70001 } }
    )
    assert.same({ { 7 }, { 70000 }, { data.NULL } }, data.rows(rows, "kind"))
    assert.equal(0, rows:value "count(far)")
  end)

  it("counts the values of a repeated integer, packed or not", function()
    local rows = rows_of(message(3, 1, 4, 9, 3, 300), message(3, "\1\172\2\0", 3, 5), message(4, 1))
    local counted = rows:match("body", lutra.protobuf { { "n", "count", 3 } })
    assert.same({ { 2 }, { 4 }, { data.NULL } }, data.rows(counted, "n"))
  end)

  it("keeps a large value that comes late among many small ones", function()
    local bodies = {
      [9001] = message(1, 1 << 40, 2, "rare"),
      [12345] = message(1, -128),
      [15555] = message(1, -1 << 31),
    }
    local parts, sum = {}, (1 << 40) - 128 - (1 << 31) + 19997
    for index = 1, 20000 do
      parts[index] = message(1, bodies[index] or "\8\1")
    end
    local rows = lutra
      .source_of(table.concat(parts))
      :match(lutra.protobuf { { "n", "int", "1.1" }, { "text", "bytes", "1.2" } })
    assert.same(
      { { 20000, sum, "rare" } },
      data.rows(rows:group({}, { "count(n)", "sum(n)", "max(text)" }))
    )
  end)

  it("keeps what it has read when a nested field proves wider, or damaged", function()
    local parts, expected = {}, {}
    for index = 1, 20000 do
      local n, inner = index % 100, message(700, index % 3)
      if index % 4999 == 0 then
        n = index << (index // 500)
      end
      expected[index] = { n, index % 3, false }
      if index == 7777 then
        inner, expected[index] = inner .. "\8", { n, NULL, true }
      end
      parts[index] = message(1, message(1, n, 2, message(3, inner)))
    end
    local rows = lutra
      .source_of(table.concat(parts))
      :match(lutra.protobuf { { "n", "int", "1.1" }, { "deep", "int", "1.2.3.700" } })
    assert.same(expected, data.rows(rows, "n", "deep", "damaged"))
  end)

  it("gives a null for a repeated message that is a number instead", function()
    local items = rows_of(message(2, "a", 2, 5, 3, "x", 2, "")):explode(
      "body",
      lutra.protobuf { { "item", "bytes", 2 } }
    )
    assert.same({ { "a" }, { NULL }, { "" } }, data.rows(items, "item"))
  end)

  it("gives repeated fields side by side, packed or not", function()
    local fields =
      lutra.protobuf { { "ts", "delta", 1 }, { "n", "int", 2 }, { "name", "bytes", "3.1" } }
    local items, messages = rows_of(
        message(1, { 1 << 40, 2 }, 2, 300, 1, 3, 2, { -1, 0 }),
        message(1, { 7 }, 3, message(1, "x")),
        message(1, { 1, 2 }, 2, 1),
        message(1, "\1\128")
      )
      :with("row = row()")
      :explode("body", fields)
    assert.same({
      { 1, 1 << 40, 300, NULL },
      { 1, (1 << 40) + 2, -1, NULL },
      { 1, (1 << 40) + 5, 0, NULL },
      { 2, 7, NULL, "x" },
      { 4, 1, NULL, NULL },
    }, data.rows(items, "row", "ts", "n", "name"))
    assert.same(
      { { 3, false }, { 1, false }, { 0, true }, { 1, true } },
      data.rows(messages, "items", "damaged")
    )
    assert.equal("\2", items:get("raw", 2))
  end)

  it("skips damage in a source up to the bytes that it resumes behind", function()
    local source =
      lutra.source_of(message(1, "a") .. "\16\1??SYNC" .. message(1, "b") .. "\10\9cut")
    local rows, tally = source:match(lutra.protobuf { { "text", "bytes", 1 }, resume = "SYNC" })
    assert.same(
      { { "a", "b" }, { { 3, 8 }, { 14, 5 } } },
      { rows:values "text", data.rows(tally.skipped, "offset(raw)", "bytes") }
    )
  end)

  it("names what is wrong with its description", function()
    for problem, field in pairs {
      ["needs a number from 1"] = { "a", "int", "1.x" },
      ["no type 'string'"] = { "a", "string", 1 },
      ["a column 'damaged' already"] = { "damaged", "int", 1 },
      ["only the types which"] = { "a", "int", 1, among = { 1 } },
    } do
      assert.matches(problem, data.failure(lutra.protobuf, { field }), 1, true)
    end
  end)
end)

describe("unpacking stretches", function()
  local function packed_by(program, text)
    return host.shell(program .. " -c " .. host.quote(host.file(text))).out
  end

  it(
    "joins the pieces of a zstd stream that does not end, and keeps what comes before damage",
    function()
      local function block(text) -- stored as it is, and not the last
        return ("<I3"):pack(#text << 3) .. text
      end
      local function unpacked(stream)
        local source, stretches = lutra.source_of("head" .. stream), { { first = 1, size = 4 } }
        for first = 5, #source, 5 do
          local size = math.min(5, #source + 1 - first)
          table.insert(
            stretches,
            { first = first, size = size, codec = "zstd", is_streamed = true }
          )
        end
        local plain, damaged = source:unpack(stretches)
        return { #plain:parts(), plain:parts()[2]:bytes(), damaged[#stretches] }
      end
      local start = "\x28\xb5\x2f\xfd\0\0" .. block "first,"
      assert.same({ 2, "first, next" }, unpacked(start .. block " next"))
      assert.same({ 2, "first,", true }, unpacked(start .. "\xff\xff\xff" .. block " next"))
    end
  )

  it("gives a part for each, whose bytes know their place in the file", function()
    local pieces =
      { "plain\n", wire.zlib "one\ntwo\n", packed_by("zstd", "three\n"), packed_by("gzip", "four") }
    local stretches, at, offsets = {}, 1, {}
    for index, codec in ipairs { false, "zlib", "zstd", "gzip" } do
      stretches[index], offsets[index] =
        { first = at, size = #pieces[index], codec = codec or nil }, at - 1
      at = at + #pieces[index]
    end
    local plain, damaged = lutra.source_of(table.concat(pieces)):unpack(stretches)
    assert.same({ 4, {} }, { #plain:parts(), damaged })
    assert.same({
      { "plain", 0 },
      { "one", offsets[2] },
      { "two", offsets[2] },
      { "three", offsets[3] },
      { "four", offsets[4] },
    }, data.rows(plain:match(lutra.rule "{word}"), "word", "offset(raw)"))
  end)

  it("keeps the order of many, and empties those that are damaged or of another size", function()
    local pieces, stretches, expected, wrong, at = {}, {}, {}, {}, 1
    for index = 1, 300 do
      local text = (index .. " "):rep(index)
      pieces[index] = index % 50 == 0 and wire.zlib(text):sub(1, -2) or wire.zlib(text)
      stretches[index] = {
        first = at,
        size = #pieces[index],
        codec = "zlib",
        plain_size = #text + (index % 70 == 0 and 1 or 0),
      }
      wrong[index] = (index % 50 == 0 or index % 70 == 0) or nil
      expected[index], at = wrong[index] and "" or text, at + #pieces[index]
    end
    local plain, damaged = lutra.source_of(table.concat(pieces)):unpack(stretches)
    assert.same({ table.concat(expected), wrong }, { plain:bytes(), damaged })
  end)

  it("refuses more than any trace holds, whether that is claimed or not", function()
    local zeros = host.shell("head -c 3000000 /dev/zero | zstd").out
    local source, many = lutra.source_of(zeros), {}
    for index = 1, 100 do
      many[index] = { first = 1, size = #zeros, codec = "zstd" }
    end
    assert.matches("expands more than 500 times", data.failure(source.unpack, source, many))
    many[1].plain_size = 1 << 40
    assert.matches("claim to hold more than 500 times", data.failure(source.unpack, source, many))
    assert.matches(
      "do not lie in a source",
      data.failure(source.unpack, source, { { first = 2, size = #zeros } })
    )
  end)
end)

describe("a record's wide integer", function()
  it("keeps a large value that comes late among many small ones", function()
    local bytes = ("\1\0\0\0"):rep(5000) .. ("<i4"):pack(-1 << 31) .. ("\1\0\0\0"):rep(5000)
    local rows = lutra.source_of(bytes):match(
      lutra.record { size = 4, { "signed", "i32", at = 0 }, { "unsigned", "u32", at = 0 } }
    )
    assert.same(
      { { -1 << 31, 1 << 31 } },
      data.rows(rows:group({}, { "min(signed)", "max(unsigned)" }))
    )
  end)
end)
