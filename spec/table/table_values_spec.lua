-- What a table gives and refuses, on tables small enough to work out by eye.
local data = require "spec.support.data"
local lpeg = require "lpeg"
local lutra = require "lutra"

local NULL = data.NULL

describe("a table", function()
  local rows = data.table(
    { "name", "dur:duration" },
    { { "a1", 10 }, { "b22", 15 }, { NULL, NULL } }
  )

  it("keeps units through aggregates, and a mean time is whole", function()
    local result = rows:group({}, { "mean = mean(dur)", "n = count(dur)", "p = p99(dur)" })
    assert.same({ { 13, 2, 15 } }, data.rows(result))
    assert.same(
      { "duration", nil, "duration" },
      { result:unit "mean", result:unit "n", result:unit "p" }
    )
  end)

  it("maps by an LPeg pattern or a Lua table", function()
    local pattern = lpeg.C(1) * (lpeg.R "09" ^ 1 / tonumber)
    assert.same(
      { { "a", 1 }, { "b", 22 }, { NULL, NULL } },
      data.rows(rows:map("name", { "l", "n" }, pattern), "l", "n")
    )
    assert.same(
      { { true }, { NULL }, { NULL } },
      data.rows(rows:map("name", "hit", { a1 = true }), "hit")
    )
  end)

  it("sorts by an expression that only starts with a minus", function()
    local pairs = data.table({ "a", "b" }, { { 1, 10 }, { 2, 0 }, { 3, 5 } })
    assert.same({ 2, 3, 1 }, pairs:sort("-a + b"):values "a")
    assert.same({ 1, 3, 2 }, pairs:sort("-(a + b)"):values "a")
  end)

  it("takes columns beside all its rows, or some", function()
    local other = data.table({ "n" }, { { 7 } })
    assert.same({ { NULL }, { 7 }, { NULL } }, data.rows(rows:beside(other, "dur > 12"), "n"))
    assert.same({ { "a1", 10, 7 } }, data.rows(rows:head(1):beside(other)))
    assert.matches("1 rows cannot go beside 3", data.failure(rows.beside, rows, other))
  end)

  it("gives its rows to a loop", function()
    local seen = {}
    for row, dur, name in rows:rows("dur", "name") do
      seen[row] = { dur, name }
    end
    assert.same({ { 10, "a1" }, { 15, "b22" }, {} }, seen)
  end)

  it("carries each row's line along without showing it", function()
    local scanned = lutra.source_of("1\n2\n"):match(lutra.rule "{n:int}"):sort("-n"):select "m = n"
    assert.equal("m\n2\n1\n", scanned:render "csv")
    assert.equal("m,raw\n2,2\n1,1\n", scanned:select("m", "raw"):render "csv")
  end)

  it("reports a sum that overflows", function()
    assert.matches(
      "overflow",
      data.failure(function()
        data.table({ "n" }, { { math.maxinteger }, { 1 } }):value "sum(n)"
      end)
    )
  end)

  it("is built with the types that its values need", function()
    local built = data.table({ "n", "none", "u:uint" }, { { 1, NULL, math.mininteger }, { 0.5 } })
    assert.equal("n,none,u\n1,,9223372036854775808\n0.5,,\n", built:render "csv")
    local builder = lutra.builder { "a", "t:duration" }
    assert.matches(
      "column 't' cannot hold the float 1.5",
      data.failure(function()
        builder:add("x", 1.5)
      end)
    )
    assert.equal(0, #builder:finish())
  end)

  for message, misuse in pairs {
    ["no row 4 in a table of 3"] = function()
      rows:get("name", 4)
    end,
    ["no column 'nmae'; did you mean 'name'"] = function()
      rows:rows "nmae"
    end,
    ["both tables have a column 'dur'"] = function()
      rows:join(rows, "name")
    end,
    ["is symbol in one table and int in another"] = function()
      rows:concat(rows:select "name = dur")
    end,
    ["must be a lutra table"] = function()
      rows:concat {}
    end,
    ["did you mean 'close'"] = function()
      rows:pair { open = "dur", closes = "dur" }
    end,
    ["an integer from 0 up"] = function()
      rows:head(-1)
    end,
    ["needs numbers"] = function()
      rows:value "sum(name)"
    end,
    ["3 values for 2 columns"] = function()
      lutra.builder({ "a", "b" }):add(1, 2, 3)
    end,
    ["cannot hold the table"] = function()
      lutra.builder({ "a" }):add {}
    end,
  } do
    it("says at the caller's line: " .. message, function()
      assert.matches("table_values_spec.lua:%d+: .*" .. message, data.failure(misuse))
    end)
  end

  it("gains a column of nulls only if it lacks it", function()
    local given = data.table({ "a" }, { { 1 } }):ensure("b", "a")
    assert.same({ { 1, NULL } }, data.rows(given))
  end)

  it("shares out the time that spans cover", function()
    local given = data.table(
      { "key", "ts", "dur" },
      { { 1, 20, 5 }, { 1, 0, 10 }, { 2, 3, 4 }, { 1, 2, 3 }, { 1, 8, 4 } }
    )
    assert.same(
      { { 0, 10, NULL }, { 2, 0, 0 }, { 3, 4, NULL }, { 8, 2, 0 }, { 20, 5, 8 } },
      data.rows(given:own_time "key", "ts", "own", "idle")
    )
  end)

  it("hands its distinct keys to a function at once", function()
    local given = data.table({ "a" }, { { 7 }, { NULL }, { 7 }, { 3 } })
    local numbered = given:per("a", function(distinct)
      return distinct:select "number = row()"
    end)
    assert.same({ { 7, 1 }, { NULL, 2 }, { 7, 1 }, { 3, 3 } }, data.rows(numbered))
    assert.matches(
      "a row for each",
      data.failure(given.per, given, "a", function()
        return given
      end)
    )
  end)
end)
