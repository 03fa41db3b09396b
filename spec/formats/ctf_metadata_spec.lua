-- What CTF's metadata may say, and what is refused.
local cjson = require "cjson"
local ctf = require "spec.support.ctf"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NUMBERED, event, numbered, packet = ctf.NUMBERED, ctf.event, ctf.numbered, ctf.packet

local function open(files)
  return lutra.open(ctf.folder(files))
end

local function refusal(metadata, stream)
  local result =
    host.run("summary", ctf.folder { metadata = metadata, s = stream or numbered(1, 1) })
  assert.same({ 1, "" }, { result.status, result.out })
  return result.err
end

describe("TSDL", function()
  local function payload(members, layout, ...)
    local files =
      { metadata = ctf.metadata { { "e", members } }, s = packet { event(0, 1, 7, layout, ...) } }
    return open(files).events:get "payload"
  end

  it("packs bits from the low end, or from the high end if they are big-endian", function()
    local bits =
      "integer { size = 3; signed = true; byte_order = %s; } a; integer { size = 13; byte_order = %s; } b;"
    assert.equal("{ a = -3, b = 4097 }", payload(bits:format("le", "le"), "I2", 4097 << 3 | 5))
    assert.equal("{ a = -3, b = 4097 }", payload(bits:format("be", "be"), ">I2", 5 << 13 | 4097))
  end)

  it("aligns from the start of the packet", function()
    local before = ctf.PACKET_HEAD_BYTES + #event(0, 1, 7)
    local aligned = "integer { size = 8; align = 128; } a;"
    assert.equal("{ a = 9 }", payload(aligned, ("x"):rep(-before % 16) .. "B", 9))
  end)

  it("takes typedefs, comments, several names and a length from an outer structure", function()
    assert.equal(
      "{ n = 1, p = [ [0] = 2, [1] = 3 ], s = { v = [ [0] = 4 ] } }",
      payload(
        "typedef u8 pair[2]; /* } */ u8 _n; // ;\n pair p; struct { u8 v[_n]; } s;",
        "BBBB",
        1,
        2,
        3,
        4
      )
    )
    assert.equal("{ a = 1, b = [ [0] = 2 ], c = 3 }", payload("u8 a, b[1], c;", "BBB", 1, 2, 3))
    assert.equal("{ a = [ [0] = 1 ], b = 2 }", payload("u8 a[1], b;", "BB", 1, 2))
    assert.equal(
      "{ a = [ [0] = 1 ], b = [ [0] = 2 ] }",
      payload("typedef u8 one[1]; one a, b;", "BB", 1, 2)
    )
  end)

  it("chooses a variant's option by its label", function()
    local members = "enum : u8 { small, big = 5 ... 9 } e; variant <e> { u8 small; string big; } v;"
    assert.equal('{ e = ( "big" : container = 6 ), v = { "x" } }', payload(members, "Bz", 6, "x"))
  end)

  it("counts a clock of any rate from its offset", function()
    local metadata =
      NUMBERED:gsub("freq = 1000000000;", "freq = 3; offset_s = 1700000000; offset = 2;")
    assert.same(
      { 1700000001000000000, 1700000001333333333 },
      open({ metadata = metadata, s = numbered(1, 2) }).events:values "ts"
    )
  end)

  it("refuses a type outside the subset by its name, but only if an event has it", function()
    local metadata = ctf.metadata { { "n", "u32 n;" }, { "wide", "integer { size = 128; } w;" } }
    assert.equal(1, #open({ metadata = metadata, s = numbered(1, 1) }).events)
    local said = refusal(metadata, packet { event(1, 1, 7, "I16", 0) })
    assert.matches(
      "an integer of 128 bits, in the event wide.*babeltrace2 %-%-clock%-seconds",
      said
    )
  end)

  it("refuses what is past a limit", function()
    local function with(members)
      return refusal(ctf.metadata { { "e", members } })
    end
    assert.matches("nested", with(("struct { "):rep(40) .. "u8 a;" .. (" } s;"):rep(40)))
    assert.matches("nested", with(("struct { "):rep(100000) .. "u8 a;" .. (" } s;"):rep(100000)))
    assert.matches("array's length", with "u8 a[0x7fffffffffffffff];")
    local doubling = { "typealias struct { string a; } := t0;" }
    for level = 1, 30 do
      doubling[level + 1] = ("typealias struct { t%d a; t%d b; } := t%d;"):format(
        level - 1,
        level - 1,
        level
      )
    end
    assert.matches("more than a million fields", with(table.concat(doubling) .. "t30 all;"))
  end)

  it("takes a length or a repeat past its packet for damage", function()
    for _, members in ipairs { "u64 n; u8 v[n];", "u64 n; string v[n];", "u64 n; struct { } v[n];" } do
      local events = { event(0, 1, 7, "I8", 0), event(0, 2, 7, "I8", 1 << 60) }
      local trace = open { metadata = ctf.metadata { { "e", members } }, s = packet(events) }
      assert.same({ 1, { damaged_packets = 1 } }, { #trace.events, data.problems(trace) })
    end
  end)

  it("names what is wrong with damaged metadata", function()
    assert.matches("metadata is empty; a recording that was not stopped", refusal "")
    assert.matches(
      "uses the type 'u16' before declaring it",
      refusal(ctf.metadata { { "e", "u16 a;" } })
    )
    assert.matches("unknown syntax at line 15", refusal(ctf.HEAD .. "what is this;"))
  end)

  it("reads the events that cut metadata still declares", function()
    local trace = open { metadata = NUMBERED .. 'event { name = "b', s = numbered(1, 2) }
    assert.same({ 2, { cut_metadata = 1 } }, { #trace.events, data.problems(trace) })
  end)
end)

describe("CTF 2's metadata", function()
  local BYTE = {
    type = "fixed-length-unsigned-integer",
    length = 8,
    ["byte-order"] = "little-endian",
    alignment = 8,
  }

  local function with_member(class, preamble)
    local members =
      { { name = "n", ["field-class"] = "byte" }, { name = "v", ["field-class"] = class } }
    local text = ""
    for _, fragment in ipairs {
      preamble or { type = "preamble", version = 2 },
      { type = "field-class-alias", name = "byte", ["field-class"] = BYTE },
      { type = "data-stream-class" },
      {
        type = "event-record-class",
        name = "e",
        ["payload-field-class"] = { type = "structure", ["member-classes"] = members },
      },
    } do
      text = text .. "\30" .. cjson.encode(fragment) .. "\n"
    end
    return text
  end

  it("takes aliases and relative paths, and needs no packet header or clock", function()
    local text = { type = "dynamic-length-string", ["length-field-location"] = { path = { "n" } } }
    local trace = open { metadata = with_member(text), s = "\2ab\0" }
    assert.same({ '{ n = 2, v = "ab" }', '{ n = 0, v = "" }' }, trace.events:values "payload")
    assert.same({ no_clock = 1 }, data.problems(trace))
  end)

  it("is refused by name outside the subset", function()
    local said = refusal(with_member { type = "variable-length-unsigned-integer" }, "\1\1")
    assert.matches("'variable%-length%-unsigned%-integer'.*babeltrace2", said)
    local extended = { type = "preamble", version = 2, extensions = { acme = { x = 1 } } }
    assert.matches("the extension 'acme'", refusal(with_member("byte", extended)))
  end)
end)
