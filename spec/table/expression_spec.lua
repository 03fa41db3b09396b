local data = require "spec.support.data"
local lutra = require "lutra"

local NULL = data.NULL

local ROW = data.table({
  "ts:instant",
  "dur:duration",
  "n:int",
  "big:uint",
  "x:float",
  "name",
  "none:int",
  "yes:bool",
  "t:ticks",
}, { { 5000, 1500, 7, -1, 0.5, "render", NULL, true, 3 } })

local function value(text, parameters)
  return ROW:select({ v = text }, parameters):get "v"
end

describe("an expression", function()
  it("agrees with Lua on random arithmetic and logic", function()
    math.randomseed(3)
    local function number(depth)
      if depth == 0 then
        return data.pick { "a", "b", "c", "3", "17", "0x10" }
      end
      local left, right = number(depth - 1), number(math.random(0, depth - 1))
      return data.pick {
        ("%s %s %s"):format(left, data.pick { "+", "-" }, right),
        ("(%s %s %s)"):format(left, data.pick { "&", "|", "~" }, right),
        ("%s %s %d"):format(left, data.pick { "*", "//", "%" }, data.pick { 2, -3, 7 }),
        ("((%s) >> 60 << 2)"):format(left),
        data.pick { "- ", "~" } .. left,
        ("((%s %s %s %s %s > c) and %s or b)"):format(
          left,
          data.pick { "<", "<=", "==", "~=", ">=" },
          right,
          data.pick { "and", "or" },
          right,
          left
        ),
      }
    end
    local lists = {}
    for index = 1, 700 do
      lists[index] = { math.random(-9, 9), math.random(-1000, 1000), math.random(-5, 5) }
    end
    local rows = data.table({ "a", "b", "c" }, lists)
    for _ = 1, 200 do
      local text = number(math.random(4))
      local expected, f = {}, assert(load("local a, b, c = ...; return " .. text))
      for index, list in ipairs(lists) do
        expected[index] = f(table.unpack(list))
      end
      assert.equal(
        table.concat(expected, " "),
        table.concat(rows:select({ v = text }):values "v", " "),
        text
      )
    end
  end)

  for text, expected in pairs {
    ["1.5ms + 2us + 3ns + 1s"] = 1001502003,
    ["n / 2"] = 3.5,
    ["-2 ^ 2"] = -4.0,
    ["n + x"] = 7.5,
    ["1e3 + .5"] = 1000.5,
    ["none + 1"] = NULL,
    ["none < 1"] = NULL,
    ["none == nil"] = true,
    ["none ~= 5"] = true,
    ["not none"] = true,
    ["none or 4"] = 4,
    ["n > 9 and n"] = NULL,
    ["0 and 'true as in Lua'"] = "true as in Lua",
    ["none or n > 1"] = true,
    ["n // 0"] = NULL,
    ["-7.5 // 2"] = -4.0,
    ["-7.5 % 2"] = 0.5,
    ["(-1) ^ x"] = NULL,
    ["n > 9 and 9223372036854775807 + n or 1"] = 1,
    ["big == 18446744073709551615 and big > n"] = true,
    ["big == -1"] = false,
    ["big - 18446744073709551610"] = 5,
    ["scale(5000000000, 4000000000, 3000000000)"] = 6666666667,
    ["name .. '-' .. n .. x .. yes"] = "render-70.5true",
    ["#name + abs(-2) + min(n, 1) + max(n, 1)"] = 16,
    ["floor(-x) + round(2.5)"] = 2,
    ["sub(name, 2, -2)"] = "ende",
    ["starts(name, 'ren') and ends(name, 'er') and contains(name, 'nd')"] = true,
    ["contains(name, 'render!')"] = false,
    ["name < 'rendez' and name > 'R'"] = true,
    [ [['it\'s' .. "\n"]] ] = "it's\n",
  } do
    it(text, function()
      local got = value(text)
      assert.equal(expected, got == nil and NULL or got)
      assert.equal(
        math.type(tonumber(tostring(expected)) and expected),
        math.type(tonumber(tostring(expected)) and got)
      )
    end)
  end

  it("has the same logic for every way in which cells are stored", function()
    math.randomseed(5)
    local rows, records = lutra.builder { "a:int", "b:int", "p:bool", "w:text", "f:float" }, {}
    local function maybe(list)
      return list[math.random(#list + 1)]
    end
    for row = 1, 700 do
      local r =
        { a = maybe { -1, 0, 7 }, b = maybe { 0, 7, -2147483647 }, p = maybe { true, false } }
      r.w, r.f, records[row] = maybe { "", "x" }, maybe { 0.0, 1.5 }, r
      rows:add(r.a, r.b, r.p, r.w, r.f)
    end
    local wide = rows:finish()
    local narrow = wide:select("a", "b", "p", "w", "f"):per({ "a", "b" }, function(distinct)
      return distinct
    end)
    local function less(x, y)
      return x and y and x < y
    end
    -- stylua: ignore
    local cases = {
      ["a == b"] = function(r) return r.a == r.b end,
      ["a < b"] = function(r) return less(r.a, r.b) end,
      ["a <= 0"] = function(r) return less(r.a, 1) end,
      ["not f"] = function(r) return not r.f end,
      ["p and a"] = function(r) return r.p and r.a or nil end,
      ["a and f"] = function(r) return r.a and r.f end,
      ["f and p"] = function(r) return r.f and r.p end,
      ["p and w == 'x'"] = function(r) return r.p and r.w == "x" end,
      ["p and f > 1"] = function(r) return r.p and less(1, r.f) end,
      ["(a or b or 3) + 1"] = function(r) return (r.a or r.b or 3) + 1 end,
      ["p or a == nil"] = function(r) return r.p or r.a == nil end,
      ["w and 0.0 or f"] = function(r) return r.w and 0.0 or r.f end,
    }
    for text, meaning in pairs(cases) do
      local expected = {}
      for row, record in ipairs(records) do
        expected[row] = meaning(record)
      end
      for _, stored in ipairs { wide, narrow, narrow:concat(narrow:head(0)) } do
        assert.same(expected, stored:select({ x = text }):values "x", text)
      end
    end
  end)

  it("takes parameters, and looks keys up in tables", function()
    assert.equal(
      "late",
      value("dur > $over and $phases[n]", { over = 1000, phases = { [7] = "late" } })
    )
    assert.is_nil(value("$phases[name]", { phases = {} }))
  end)

  it("reads another row by its number", function()
    local rows = data.table({ "name", "other" }, { { "a", 2 }, { "b", 0 }, { "c", 4 }, { "d" } })
    assert.same({ { "b" }, { NULL }, { "d" }, { NULL } }, data.rows(rows, "name[other]"))
  end)

  it("keeps units", function()
    for text, unit in pairs {
      ["ts - ts"] = "duration",
      ["ts + dur"] = "instant",
      ["ts - 1ms"] = "instant",
      ["2 * dur // 3"] = "duration",
      ["none or dur"] = "duration",
      ["t - t"] = "ticks",
      ["bytes(n)"] = "bytes",
      ["dur / dur"] = false,
      ["dur // 1us"] = false,
      ["dur * 1.5"] = false,
    } do
      assert.equal(unit or nil, ROW:select({ v = text }):unit "v", text)
    end
  end)

  for text, message in pairs {
    ["9223372036854775807 + n"] = "overflow",
    ["-9223372036854775807 - n"] = "overflow",
    ["big + 1"] = "overflow",
    ["big * big"] = "overflow",
    ["5000000000 * 4000000000 > 0"] = "overflow",
    ["round(1e30)"] = "overflow",
    ["durr > 1"] = "no column 'durr'; did you mean 'dur'",
    ["$ovr"] = "no parameter 'ovr'",
    ["name > 1"] = "cannot compare a number with a text",
    ["name + 1"] = "needs numbers",
    ["n = 1"] = "compare with ==",
    ["n != 1"] = "write ~=",
    ["n desc"] = "put %- before it",
    ["avg(n)"] = "did you mean 'mean'",
    ["n" .. (" + n"):rep(5000)] = "too long",
    ["n +"] = "ends too early",
    ["0.5ns"] = "cannot read",
    ["contain(name, 'x')"] = "did you mean 'contains'",
    ["sum(n)"] = "belongs in group",
    ["t > 1ms"] = "ticks",
    [("("):rep(500) .. "n" .. (")"):rep(500)] = "nested too deeply",
  } do
    it("is refused: " .. text:sub(1, 40), function()
      assert.matches(
        "expression_spec.lua:%d+: .*" .. message,
        data.failure(function()
          ROW:where(text)
        end)
      )
    end)
  end
end)
