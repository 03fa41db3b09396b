local data = require "spec.support.data"
local dkjson = require "dkjson"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL = data.NULL

local ROWS = data.table({ "ts:instant", "dur:duration", "name", "x", "ok" }, {
  { 1700000000123456789, 64035000, "解码器", 0.1, true },
  { 5000, -87, 'a,"b"', 1e21, false },
  {},
})

describe("a table written", function()
  it("for people has units and aligned columns", function()
    assert.equal(
      [[
                    ts        dur  name        x  ok
1700000000.123456789 s  64.035 ms  解码器    0.1  true
         0.000005000 s     -87 ns  a,"b"   1e+21  false

]],
      ROWS:render()
    )
  end)

  it("as CSV has whole nanoseconds", function()
    assert.equal(
      'ts,dur,name,x,ok\n1700000000123456789,64035000,解码器,0.1,true\n5000,-87,"a,""b""",1e+21,false\n,,,,\n',
      ROWS:render "csv"
    )
  end)

  it("as JSON is an array of objects, and as JSON lines one object a line", function()
    local objects = {
      '{"ts":1700000000123456789,"dur":64035000,"name":"解码器","x":0.1,"ok":true}',
      [[{"ts":5000,"dur":-87,"name":"a,\"b\"","x":1e+21,"ok":false}]],
      '{"ts":null,"dur":null,"name":null,"x":null,"ok":null}',
    }
    assert.equal("[\n" .. table.concat(objects, ",\n") .. "\n]\n", ROWS:render "json")
    assert.equal(table.concat(objects, "\n") .. "\n", ROWS:render "jsonl")
    assert.equal("[]\n", ROWS:head(0):render "json")
  end)

  it("keeps random text as text in CSV and JSON", function()
    math.randomseed(4)
    local lists = {}
    for index = 1, 3000 do
      local text = "x"
      for _ = 1, math.random(0, 6) do
        text = text .. data.pick { '"', ",", "\n", "\r", "\\", "\0", "\27", "é", "😀", " ", "/" }
      end
      lists[index] = { text, tostring(index) }
    end
    local rows = data.table({ "text", "n" }, lists)
    assert.same(lists, table.move(data.parse_csv(rows:render "csv"), 2, #lists + 1, 1, {}))
    assert.same(rows:records(), dkjson.decode(rows:render "json"))
  end)

  it("guards CSV text, but not numbers, against being taken for a formula", function()
    local rows = data.table(
      { "t", "n" },
      { { "=1", -1 }, { "-x", 1 }, { "@a,b", 1 }, { "a=1", 1 } }
    )
    assert.equal("t,n\n'=1,-1\n'-x,1\n\"'@a,b\",1\na=1,1\n", rows:render "csv")
  end)
end)

describe("a filter", function()
  for _, case in ipairs {
    { 100250, "us", "100.25" },
    { 100000, "us", "100" },
    { 100000, "us.1+", "100.0" },
    { 1234567, "us.1+", "1234.567" },
    { -500, "us.3", "-0.500" },
    { 2500, "us.0", "2" },
    { 3500, "us.0", "4" },
    { 999999, "ms.2", "1.00" },
    { 10, "s.6+", "0.00000001" },
    { math.mininteger, "s", "-9223372036.854775808" },
    { 7, ".2", "7.00" },
    { 2.5, ".0", "2" },
    { 255, "hex.4", "00ff" },
    { 5, "binary.4", "0101" },
    { 0.1 + 0.2, "json", "0.30000000000000004" },
    { "a\xff\xe2\x82\1", "json", '"a\u{fffd}\u{fffd}\u{fffd}\\u0001"' },
    { "</script>&'\"", "html", "&#60;/script&#62;&#38;&#39;&#34;" },
    { "\27[2J\xc2\x9bé\xff", "terminal", "\\x1b[2J\\xc2\\x9bé\\xff" },
    { "foobar", "base64", "Zm9vYmFy" }, -- from RFC 4648
    { "fooba", "base64", "Zm9vYmE=" },
    { "foob", "base64", "Zm9vYg==" },
    { "\0\xff\xfe", "base64", "AP/+" },
    { nil, "us|or None", "None" },
    { 12, "us", "12", "ticks" },
    { 999, "human", "999 ns", "duration" },
    { 999999600, "human", "1.000 s", "duration" },
    { 1536, "human", "1.5 KiB", "bytes" },
    { 35.28, "human", "35.3%", "percent" },
  } do
    it(("%s gives %s"):format(case[2], case[3]), function()
      assert.equal(case[3], lutra.filter(case[1], case[2], case[4]))
    end)
  end
end)

describe("a template", function()
  local rows = data.table(
    { "kind", "n" },
    { { "skip", 0 }, { "two", 1 }, { "one", 22 }, { "other", 3 }, { NULL, 4 } }
  )

  it("writes several items a row, chosen by a column", function()
    local template = lutra.template {
      by = "kind",
      cases = { one = '{"a":{n}}', two = { "b{n}", "e{n}" }, skip = {} },
      "?{n}",
      before = "[",
      between = ", ",
      after = "]",
    }
    assert.equal('[b1, e1, {"a":22}, ?3, ?4]', template:render(rows))
    assert.equal("[]", template:render(rows:head(1)))
  end)

  it("agrees with Lua's formatting on many rows of mixed cases", function()
    math.randomseed(9)
    local long = ("-"):rep(40)
    local template = lutra.template {
      by = "case",
      cases = {
        a = { "{n|>12}" .. long .. "{text}", "{text}{n|us.3}" },
        b = "{n|or none} {name}",
        c = {},
      },
      between = ";",
    }
    local lines, items = {}, {}
    for row = 1, 9000 do
      local n = data.pick { 0, 7, -51844, 99999999, 100000000, math.mininteger + 1 }
      local case, text = data.pick { "a", "a", "b", "c" }, ("t"):rep(math.random(90))
      lines[row] = ("%s %d %s\n"):format(case, n, text)
      if case == "a" then
        local us = ("%s%d.%03d"):format(
          n < 0 and "-" or "",
          math.abs(n) // 1000,
          math.abs(n) % 1000
        )
        items[#items + 1] = ("%12d%s%s;%s%s"):format(n, long, text, text, us)
      elseif case == "b" then
        items[#items + 1] = ("%s %s"):format(n == 7 and "none" or n, text)
      end
    end
    local mixed = lutra
      .source_of(table.concat(lines))
      :match(lutra.rule "{case:word} {n:int} {text:rest}")
      :with { "n = not (case == 'b' and n == 7) and n", "name = text .. ''" }
    assert.is_true(table.concat(items, ";") == template:render(mixed))
  end)

  it("pads, and trims the ends of lines", function()
    local template = lutra.template { "{n|>3} {kind|<6}\n", trim = true }
    assert.equal(" 22 one\n  3 other\n  4\n", template:render(rows:tail(3)))
  end)

  it("names a wrong column or filter", function()
    assert.matches(
      "did you mean 'json'",
      data.failure(function()
        lutra.template("{n|jsn}"):render(rows)
      end)
    )
    assert.matches(
      "did you mean 'kind'",
      data.failure(function()
        lutra.template("{knd}"):render(rows)
      end)
    )
  end)
end)

describe("splice", function()
  local rule = lutra.rule "edit {count:id}"
  local template = lutra.template { by = "count", cases = { "one {count}", { "a", "b {raw}" } } }

  local function spliced(source, rows)
    local path = host.folder() .. "/out"
    lutra.save(path, function(file)
      source:splice(file, rows, template)
      file:write "end"
    end)
    return host.read(path)
  end

  it("agrees with plain Lua, whatever the size and the line endings", function()
    math.randomseed(6)
    for _, size in ipairs { 0, 1, 5, 50, 40000 } do
      local lines, expected = {}, {}
      for index = 1, size do
        local count = math.random(0, 9)
        local line = count < 3 and "edit " .. count or ("keep\r "):rep(math.random(0, 60)) .. "."
        lines[index] = line .. (index < size and data.pick { "\n", "\r\n" } or "")
        expected[index] = ({ [0] = "", "one 1\n", "a\nb edit 2\n" })[count] or line .. "\n"
      end
      local source = lutra.source_of(table.concat(lines))
      assert.is_true(table.concat(expected) .. "end" == spliced(source, (source:match(rule))))
    end
  end)

  it("replaces the whole line that a part of one lies on", function()
    local source = lutra.source_of "keep\nedit 1\n"
    assert.equal("keep\none 1\nend", spliced(source, source:match(rule):with "raw = sub(raw, 3)"))
  end)

  it("refuses rows that are out of order, or of another source", function()
    local source = lutra.source_of "edit 1\nedit 2\n"
    for _, rows in ipairs {
      source:match(rule):sort "-count",
      (lutra.source_of("edit 1"):match(rule)),
    } do
      local ok, problem = pcall(spliced, source, rows)
      assert.is_false(ok)
      assert.matches("lines of this source, in its order", tostring(problem))
    end
  end)
end)

describe("saving", function()
  it("leaves an earlier result alone when the writer fails", function()
    local path = host.file "earlier"
    assert.is_false(pcall(lutra.save, path, function(file)
      file:write "half"
      error "stop"
    end))
    assert.equal("earlier", host.read(path))
    assert.same({ "trace" }, host.list(path:match "^(.*)/"))
  end)

  it("writes all the files of a folder, or none", function()
    local parent = host.folder()
    assert.is_false(pcall(lutra.save_all, parent .. "/a/b", function(save)
      save("one", "1")
      save("../two", "2")
    end))
    assert.same({}, host.list(parent))
    lutra.save_all(parent .. "/a/b/", function(save)
      save("c/one", "1")
    end)
    assert.equal("1", host.read(parent .. "/a/b/c/one"))
  end)

  it("writes through a link, and keeps the file's mode", function()
    local script = host.file('require("lutra").save("link", "new")', "save.lua")
    local result = host.shell(
      ("echo old >real; chmod 640 real; ln -s real link; lutra %s; stat -c '%%a %%F' real link; cat real"):format(
        script
      )
    )
    assert.equal("640 regular file\n777 symbolic link\nnew", result.out)
  end)
end)
