local cjson = require "cjson"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL = data.NULL
local LINE = lutra.rule "{text:rest}"

local function lines(list)
  return (lutra.source_of(table.concat(list, "\n") .. "\n"):match(LINE))
end

local function read(fields, list)
  return data.rows(lines(list):match("text", fields):drop("text", "raw"))
end

describe("fields", function()
  it("are found by key, in any order, and are null if absent or unreadable", function()
    assert.same(
      { { 1, "x y" }, { 31, "z" }, { NULL, NULL }, { NULL, NULL } },
      read(
        lutra.fields { { "a", "int" }, "b" },
        { "a=1 b=x y", "b=z aa=2 a=0x1F", "a=1x", "a=9223372036854775808" }
      )
    )
  end)

  it("are not found inside quotes, brackets or the last value", function()
    local fields =
      lutra.fields { separator = ", ", quote = '"', brackets = true, last = "note", { "a", "int" } }
    assert.same(
      { { 1 }, { 1 }, { 1 } },
      read(fields, { 'a=1, s="\\", a=2"', "a=1, s={ b=[], a=2 }", "a=1, note=x, a=2" })
    )
  end)

  it("refuse a wrong definition", function()
    assert.matches("field type", data.failure(lutra.fields, { { "a", "itn" } }))
    assert.matches("cannot be empty", data.failure(lutra.fields, { sign = "" }))
  end)

  it("come back from random texts of like and unlike shapes, as columns and as JSON", function()
    math.randomseed(5)
    local texts, expected, objects = {}, {}, {}
    for row = 1, 20000 do
      local pairs, object = {}, {}
      for index = 1, math.random(row % 50 == 0 and 30 or 3) do
        local key = data.pick { "a", "b", "ab", "ba", ("k"):rep(40) } .. (index > 3 and index or "")
        local value = data.pick {
          "",
          "x",
          "y",
          "n",
          '"',
          "\\",
          "\n",
          ", a=1",
          "}",
          "é",
          ("v"):rep(40),
        } .. math.random(0, 12)
        object[key] = value
        pairs[index] = ('%s="%s"'):format(
          key,
          (value:gsub('["\\\n]', { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n" }))
        )
      end
      texts[row], objects[row] = "{ " .. table.concat(pairs, ", ") .. " }", object
      expected[row] = { object.a or NULL, object.ab or NULL }
    end
    local fields = lutra.fields { separator = ", ", quote = '"', brackets = true, "a", "ab" }
    assert.same(expected, read(fields, texts))
    local path = host.folder() .. "/out"
    lutra.save(path, function(file)
      lutra
        .template({ "{text|object}", fields = fields, before = "[", between = ",", after = "]" })
        :write(file, lines(texts))
    end)
    assert.same(objects, cjson.decode(host.read(path)))
  end)

  it("mask the values that they have read, and no others", function()
    local fields = lutra.fields { { "form", "masked" }, { "n", "int", key = { "a", "b" } } }
    local long = "a=1 c=" .. ("x"):rep(300)
    local texts = { { "a=12 c=7 b=345" }, { "a=many form=2" }, { "" }, { data.NULL }, { long } }
    assert.same(
      { { "a=0 c=7 b=0" }, { "a=many form=2" }, { "" }, { data.NULL }, { (long:gsub("1", "0")) } },
      data.rows(data.table({ "text:text" }, texts):match("text", fields), "form")
    )
  end)
end)

describe("lutra.run", function()
  it("passes words with no shell, and keeps the streams apart", function()
    assert.equal("$HOME;*\n", lutra.run({ "echo", "$HOME;*" }).out:bytes(1))
    local result = lutra.run { "sh", "-c", "echo a; echo b >&2; exit 3" }
    assert.same({ "a\n", "b\n", 3 }, { result.out:bytes(1), result.err:bytes(1), result.status })
  end)

  it("gives nil and the cause for a missing program #native", function()
    assert.same({ nil, "No such file or directory" }, { lutra.run { "/nowhere/x" } })
  end)
end)
