local lutra = require "lutra"
local wire = require "spec.support.wire"

local function rows_of(columns, ...)
  local builder = lutra.builder(columns)
  for _, row in ipairs { ... } do
    builder:add(table.unpack(row, 1, #columns))
  end
  return builder:finish()
end

describe("lutra.encoder", function()
  local function encoded(field, value)
    return lutra.encoder({ field }):render(rows_of({ "x" }, { value }))
  end

  it("writes the examples of protobuf's guide to its encoding", function()
    assert.equal("\x08\x96\x01", encoded({ 1, "int", "x" }, 150))
    assert.equal("\x12\x07testing", encoded({ 2, "bytes", "x" }, "testing"))
    assert.equal("\x1a\x03\x08\x96\x01", encoded({ 3, { { 1, "int", "x" } } }, 150))
    assert.equal("\x08\xfe" .. ("\xff"):rep(8) .. "\x01", encoded({ 1, "int", "x" }, -2))
    assert.equal("\x08\x03", encoded({ 1, "zigzag", "x" }, -2))
    assert.equal("\x29" .. ("<d"):pack(25.4), encoded({ 5, "float", "x" }, 25.4))
    assert.equal("\x29" .. ("<d"):pack(3), encoded({ 5, "float", "x" }, 3))
    assert.equal("\x31" .. ("<i8"):pack(200), encoded({ 6, "fixed64", "x" }, 200))
  end)

  it("leaves out a null, and a message whose condition fails", function()
    assert.equal("", encoded({ 1, "int", "x" }, nil))
    assert.equal("", encoded({ 1, {}, when = "x > 1" }, 1))
    assert.equal("\x0a\x00", encoded({ 1, {}, when = "x > 1" }, 2))
  end)

  it("repeats a field for the rows whose parent it is, in their order", function()
    local encoder = lutra.encoder { { 1, { { 2, "int", "n", each = "items" } } } }
    local items = rows_of(
      { "parent", "n" },
      { 3, 1 },
      { 1, 2 },
      { 3, 3 },
      { nil, 4 },
      { 9, 5 },
      { 0, 6 }
    )
    assert.equal(
      wire.message(1, wire.message(2, 2), 1, "", 1, wire.message(2, 1, 2, 3)),
      encoder:render(rows_of({ "x" }, { 1 }, { 2 }, { 3 }), { items = items })
    )
  end)

  it("gives a reader back random values, with lengths of one to three bytes", function()
    local function random_int()
      return math.random(0) >> math.random(0, 64) ~ -math.random(0, 1)
    end
    local function sometimes(value)
      return math.random(8) > 1 and value or nil
    end
    local function random_row(builder, parent)
      local text = string.char(math.random(0, 255)):rep(math.random(1 << math.random(0, 15)))
      builder:add(parent, sometimes(random_int()), sometimes(math.random() * 1e9), sometimes(text))
    end
    local COLUMNS = { "parent:int", "n:int", "x:float", "text:text" }
    local VALUES = {
      { 1, "int", "n" },
      { 300, "zigzag", "n" },
      { 3, "fixed64", "n" },
      { 4, "float", "x" },
      { 5, "bytes", "text" },
    }
    local encoder =
      lutra.encoder { { 1, { { 1, VALUES }, { (1 << 29) - 1, VALUES, each = "items" } } } }
    local function reader(path)
      return lutra.protobuf {
        { "n", "int", path .. ".1" },
        { "signed", "zigzag", path .. ".300" },
        { "fixed", "int", path .. ".3" },
        { "x", "float", path .. ".4" },
        { "text", "bytes", path .. ".5" },
      }
    end
    local function assert_same(written, read)
      local wanted = written:select("n", "signed = n", "fixed = n", "x", "text")
      assert.same(wanted:records(), read:select("n", "signed", "fixed", "x", "text"):records())
    end
    for seed = 1, 10 do
      math.randomseed(seed)
      local rows, items = lutra.builder(COLUMNS), lutra.builder(COLUMNS)
      for _ = 1, 200 do
        random_row(rows)
        random_row(items, math.random(200))
      end
      rows, items = rows:finish():sort "x", items:finish()
      local file = lutra.source_of(encoder:render(rows, { items = items }))
      assert_same(rows, file:match(reader "1.1"))
      local read = file
        :match(lutra.protobuf { { "body", "bytes", 1 } })
        :with("parent = row()")
        :explode("body", reader(tostring((1 << 29) - 1)))
      assert_same(items:sort "parent", read)
      assert.same(items:sort("parent"):values "parent", read:values "parent")
    end
  end)

  it("names a mistake in a description", function()
    local rows = rows_of({ "x" }, { "text" })
    local circle = { 1 }
    circle[2] = { circle }
    for message, field in pairs {
      ["must start with its number"] = { 0, "int", "x" },
      ["no type 'double'"] = { 1, "double", "x" },
      ["field 1 has the type int"] = { 1, "int", "x" },
      ["no such table"] = { 1, "int", "x", each = "items" },
      ["`when` is only for"] = { 1, "int", "x", when = "x" },
      ["nest at most"] = circle,
    } do
      local ok, problem = pcall(function()
        return lutra.encoder({ field }):render(rows)
      end)
      assert.is_false(ok)
      assert.matches(message, tostring(problem), 1, true)
    end
  end)
end)
