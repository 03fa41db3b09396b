local cjson = require "cjson"
local core = require "lutra.core"
local data = require "spec.support.data"
local documents = require "spec.support.documents"
local host = require "spec.support.host"
local lutra = require "lutra"

local N = data.NULL

local function read(text, spec)
  local rows, tally = lutra.source_of(text):match(lutra.json(spec))
  return data.rows(rows), { tally.used, tally.ignored, tally.rejected }, tally
end

-- One value as a type, from a column.
local function typed(written, type)
  local texts = data.table({ "text" }, { { '{"v":' .. written .. "}" } })
  return texts:match("text", lutra.json { { "v", type } }):get "v"
end

describe("lutra.json", function()
  it("reads lines, and counts every one", function()
    local text = 'starting\n{"a":1,"b":"x"}\r\n\n{"b":"y"} {"a":3}\n{"a":"many"}\n{"a":5,"b":"cut'
    local rows, counts, tally = read(text, { { "a", "int" }, "b" })
    assert.same({ { 1, "x" }, { N, "y" }, { 3, N } }, rows)
    assert.same({ 3, 1, 3 }, counts)
    assert.same(
      { "starting", '{"a":5,"b":"cut' },
      { tally.first_rejected:get "raw", tally.cut:get "raw" }
    )
  end)

  it("reads objects of several lines, in an array or not", function()
    local objects = '{\n "a": {\n  "b": 1\n }\n}%s\n{\n "a": {"b": 2}\n}'
    for _, text in ipairs {
      objects:format "",
      "[" .. objects:format "," .. "]",
      "[" .. objects:format "," .. ",",
    } do
      local rows, counts = read(text, { { "b", "int", key = "a.b" } })
      assert.same({ { { 1 }, { 2 } }, { 2, 0, 0 } }, { rows, counts })
    end
  end)

  it(
    "follows paths, whose keys may hold dots or escapes; and the last of several counts",
    function()
      local spec = { { "x", "int", key = "http.response.status" }, { "y", key = { "b", "a" } } }
      local text = '{"http":{"response":{"status":1}},"a":"first","b":"last"}\n'
        .. '{"http.response":{"status":2},"\\u0061":"escaped"}\n'
        .. '{"http.response.status":3,"a":"gone","a":null}\n'
        .. '{"http":{"responses":{"status":4}},"status":4,"ab":"other"}\n'
      assert.same({ { 1, "last" }, { 2, "escaped" }, { 3, N }, { N, N } }, (read(text, spec)))
    end
  )

  it("ignores an object that lacks a required member", function()
    local rows, counts = read('[{},{"a":1},{"b":2}]', { { "a", "int", required = true } })
    assert.same({ { { 1 } }, { 1, 2, 0 } }, { rows, counts })
  end)

  it("gives text as it is meant, or as it is written", function()
    local spec = { { "t", "text", key = "v" }, { "w", "written", key = "v" } }
    assert.same({ { "a", '"a"' }, { "[1, 2]", "[1, 2]" } }, (read('{"v":"a"}{"v": [1, 2] }', spec)))
    assert.same({ { "a", '"a"' }, { "b\n", '"b\\n"' } }, (read('{"v":"a"}{"v":"b\\n"}', spec)))
  end)

  it("undoes escapes, and leaves unknown ones", function()
    assert.equal('"\\/\b\f\n\r\t', typed '"\\"\\\\\\/\\b\\f\\n\\r\\t"')
    assert.equal("é😀\u{FFFD}x\u{FFFD}", typed '"\\u00e9\\ud83d\\ude00\\ud83dx\\ude00"')
    assert.equal("torch\\cuda\\utils\\__init__.py", typed '"torch\\cuda\\utils\\__init__.py"')
  end)

  it("converts decimals exactly, with halves away from zero", function()
    for written, ns in pairs {
      ["1712195495406752.797"] = 1712195495406752797,
      ['"1736408883573887.920"'] = 1736408883573887920,
      ["6042138.9999985695"] = 6042139000,
      ["0.0005"] = 1,
      ["-0.0005"] = -1,
      ["0.00049999999999999999999999"] = 0,
      ["1e-05"] = 0,
      ["5E-4"] = 1,
      ["1.5e+3"] = 1500000,
      ["0e99999"] = 0,
      ["-75000"] = -75000000,
      ["9223372036854775.807"] = math.maxinteger,
      ["-9223372036854775.808"] = math.mininteger,
    } do
      assert.equal(ns, typed(written, "us"), written)
    end
    for _, written in ipairs {
      "9223372036854775.808",
      "1e17",
      "inf",
      "1.2.3",
      '"12 us"',
      "-",
      "1e",
      "0x10",
    } do
      assert.is_nil(typed(written, "us"), written)
    end
  end)

  it("reads each other type", function()
    assert.same({ 12, 1200, 255, math.maxinteger, -1, 0.25, true, false }, {
      typed("12.0", "int"),
      typed("1.2e3", "int"),
      typed('"0xff"', "id"),
      typed("9223372036854775807", "int"),
      typed("18446744073709551615", "uint"),
      typed('"0.25"', "float"),
      typed("true", "bool"),
      typed("false", "bool"),
    })
    for written, type in pairs {
      ["1.5"] = "int",
      ["-1"] = "uint",
      ["2147483648"] = "id",
      NaN = "float",
      ["2"] = "bool",
    } do
      assert.is_nil(typed(written, type), written)
    end
  end)

  it("gives booleans that conditions can use", function()
    local rows = lutra.source_of('{"ok":true}{"ok":false}{}'):match(lutra.json { { "ok", "bool" } })
    assert.same(
      { 1, 2, "ok\ntrue\nfalse\n\n" },
      { #rows:where "ok", #rows:where "not ok", (rows:render("csv"):gsub('""', "")) }
    )
    assert.equal(6, #rows:concat(rows:select "ok = not ok"))
  end)

  it("finds an array within an object, and keeps the other members", function()
    local rows, counts, tally = read(
      '{"n": {"list": [{"a":9}]}, "list": [{"a":1},], "z": "x\\ty",}',
      { within = "list", { "a", "int" } }
    )
    assert.same({ { { 1 } }, { 1, 0, 0 } }, { rows, counts })
    assert.same({ "n", "z" }, { tally.members[1].name, tally.members[2].name })
    assert.equal('{"list": [{"a":9}]}', tally.members[1].value:bytes())
    assert.equal("x\ty", tally.members[2].value:unquote("z"):bytes())
    assert.is_nil(tally.members[1].value:unquote "n")
  end)

  it("explodes arrays and objects", function()
    local rows = lutra.source_of(
      '{"id":1,"list":[{"a":1},{"a":2}],"map":{"x":1.5,"y\\n":"2"}}\n{"id":2,"list":[{"a":3} 4]}'
    )
    rows = rows:match(lutra.json { { "id", "int" } })
    local items, parents = rows:explode("raw", lutra.json { within = "list", { "a", "int" } })
    assert.same({ { 1, 1 }, { 1, 2 } }, data.rows(items))
    assert.same({ { 1, 2, false }, { 2, 0, true } }, data.rows(parents))
    local members = rows:explode(
      "raw",
      lutra.json { within = "map", keys = "key", { "value", "float", key = "" } }
    )
    assert.same({ { 1, "x", 1.5 }, { 1, "y\n", 2.0 } }, data.rows(members))
  end)

  it("serves field()", function()
    local rows = data.table(
      { "args" },
      { { '{"a": {"b": 7}, "c": "x, d = 1"}' }, { "{ c = 2 }" }, { "c=3" } }
    )
    assert.same(
      { { "7", "x, d = 1", N }, { N, "2", N }, { N, "3", N } },
      data.rows(rows, "b = field(args, 'a.b')", "c = field(args, 'c')", "d = field(args, 'd')")
    )
  end)

  it("refuses what is nested past 1000 levels, and reads on", function()
    local function nested(depth)
      return '{"a":1,"n":' .. ("["):rep(depth - 1) .. ("]"):rep(depth - 1) .. "}"
    end
    local rows, counts, tally = read(
      "[" .. nested(1000) .. "," .. nested(1001) .. "," .. nested(1e6) .. ',{"a":2}]',
      { { "a", "int" } }
    )
    assert.same({ { { 1 }, { 2 } }, { 2, 0, 2 } }, { rows, counts })
    assert.matches("nested more than 1000 deep", tally._cause)
  end)

  it("loses only the element that has a stray quote, wherever that is", function()
    local element = '{"a":%d,"name":"f({x})","args":{"k":"v","list":["p",{"q":"r"}]}}'
    for at = 2, #element - 2 do
      local broken = element:format(0):sub(1, at) .. '"' .. element:format(0):sub(at + 1)
      local text = ("[%s,%s,%s,%s,%s]"):format(
        element:format(1),
        broken,
        element:format(2),
        broken,
        element:format(3)
      )
      local rows, counts = read(text, { { "a", "int", required = true } })
      assert.same({ { 1 }, { 2 }, { 3 } }, rows, broken)
      assert.is_true(counts[3] >= 2, broken)
    end
  end)

  it("does not join two strings across a hole", function()
    local rows, counts = read('{"a":"x' .. ("\0"):rep(512) .. 'y"}\n{"a":"z"}\n', { "a" })
    assert.same({ { { "z" } }, { 1, 0, 1 } }, { rows, counts })
  end)

  it(
    "gives the same on any number of threads, though inner lists look like the outer one",
    function()
      local inner = ('{"a":-1},'):rep(3000) .. '{"a":-1}'
      local parts = {}
      for index = 1, 200 do
        parts[index] = ('{"a":%d,"inner":[%s]}'):format(index, inner)
      end
      local jobs = core.jobs()
      finally(function()
        core.jobs(jobs)
      end)
      for _, text in ipairs {
        "[" .. table.concat(parts, ",") .. "]",
        (table.concat(parts, "\n"):gsub("},{", "},\n{")),
      } do
        for _, count in ipairs { 1, 2, 7 } do
          core.jobs(count)
          local rows, tally =
            lutra.source_of(text):match(lutra.json { { "a", "int", required = true } })
          assert.same({ 200, 0, 200 }, { #rows, tally.rejected, rows:value "count(a == row())" })
        end
      end
    end
  )

  it("reads on after an inner list that damage made it take for the outer one", function()
    local text = '{"list":[{"a":1},{"a":2 "inner":[{"a":-1},{"a":-2}],"b":1},{"a":3}],"after":4}'
    local rows, counts, tally = read(text, { within = "list", { "a", "int", required = true } })
    assert.same({ 1, 3, "after" }, { rows[1][1], rows[#rows][1], tally.members[1].name })
    assert.is_true(counts[3] > 0)
  end)

  it("agrees with lua-cjson on valid documents", function()
    math.randomseed(21)
    for _ = 1, 300 do
      local text = documents.json_array()
      assert.is_nil(documents.json_difference(text, cjson.decode(text)), text)
    end
  end)

  it("is written again as valid JSON by the filter json_object", function()
    for written, valid in pairs {
      ['{ "a": [1, -2.5e3, true, null, ], }'] = '{"a":[1,-2.5e3,true,null]}',
      ['{"b\\q": inf, "c": , "d": 01}'] = '{"b\\\\q":"inf","c":null,"d":"01"}',
      ['{"a": "\xff\n"}'] = '{"a":"\u{FFFD}\\n"}',
      ['{"a" 1}'] = '{"text":"{\\"a\\" 1}"}',
      ["a=1"] = '{"text":"a=1"}',
    } do
      assert.equal(valid, lutra.filter(written, "json_object"))
    end
  end)

  it("names a mistake in its description", function()
    assert.matches("column type 'time'", data.failure(lutra.json, { { "a", "time" } }))
    assert.matches("'a' comes twice", data.failure(lutra.json, { "a", "a" }))
    assert.matches("column 'b'", data.failure(lutra.json, { "a", units = { b = "bytes" } }))
  end)
end)

describe("iso8601", function()
  local RULE = lutra.rule "{ts:iso8601}{_:rest}"

  local function instant(text)
    return (lutra.rule("{ts:iso8601}"):parse(text) or {}).ts
  end

  it("agrees with date(1)", function()
    math.randomseed(8601)
    local texts = {}
    for index = 1, 700 do
      local month = math.random(12)
      texts[index] = ("%04d-%02d-%02d%s%02d:%02d:%02d.%09d%s"):format(
        math.random(1680, 2260),
        month,
        math.random(month == 2 and 28 or 30),
        data.pick { "T", " " },
        math.random(0, 23),
        math.random(0, 59),
        math.random(0, 59),
        math.random(0, 999999999),
        data.pick { "", "Z", "+05:30", "-0800", "+01" }
      )
    end
    local lines = table.concat(texts, "\n") .. "\n"
    local expected = {}
    for seconds, ns in
      host.with_files({ dates = lines }, "date -u -f dates '+%s %N'").out:gmatch "(%S+) (%d+)"
    do
      expected[#expected + 1] = math.tointeger(seconds) * 1000000000 + tonumber(ns, 10)
    end
    assert.equal(#texts, #expected)
    assert.same(expected, lutra.source_of(lines):match(RULE):values "ts")
  end)

  it("takes the shorter and the basic forms", function()
    local day = 1709164800000000000 -- 29 February 2024
    for text, ns in pairs {
      ["2024-02-29"] = day,
      ["2024-02-29T00:01"] = day + 60000000000,
      ["20240229T000001Z"] = day + 1000000000,
      ["2024-02-29 00:00:00,25"] = day + 250000000,
      ["2024-02-29T00:00:00.1234567899"] = day + 123456789,
      ["2024-02-28T24:00:00"] = day,
    } do
      assert.equal(ns, instant(text), text)
    end
    assert.same(
      { ts = day, n = 25 },
      lutra.rule("{ts:iso8601},{n:int}"):parse "2024-02-29 00:00:00,25"
    )
  end)

  it("refuses a date or time that does not exist, also among many of its shape", function()
    for _, text in ipairs {
      "2023-02-29",
      "2024-13-01",
      "2024-01-01T25:00",
      "2024-01-01T00:60",
      "2024-01-01T00:00+24:00",
      "2263-01-01",
    } do
      assert.is_nil(RULE:parse(text), text)
    end
    local rows, tally =
      lutra.source_of(("2024-01-01T10:00 x\n"):rep(2000) .. "2024-01-01T25:00 x\n"):match(RULE)
    assert.same({ 2000, 1 }, { #rows, tally.rejected })
  end)

  it("is taken by --from and --to", function()
    local result = host.run(
      "top",
      host.sample "pocl/basic.txt",
      "--from",
      "2023-11-14T22:13:20.000005Z",
      "--to",
      "2023-11-14 23:13:20.000006+01:00",
      "--format",
      "csv"
    )
    assert.matches("\nscale,1,1000,", result.out)
  end)
end)
