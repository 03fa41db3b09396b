-- Large tables take other paths than small ones. The expected values are worked out by plain loops.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local ROWS, NULL = 70000, data.NULL

-- `make` gives the values of a row.
local function large(columns, make)
  local builder, lists = lutra.builder(columns), {}
  math.randomseed(38)
  for row = 1, ROWS do
    lists[row] = table.pack(make(row))
    builder:add(table.unpack(lists[row], 1, #columns))
  end
  return builder:finish(), lists
end

local function sometimes(value)
  if math.random(5) > 1 then
    return value
  end
end

describe("aggregates of a large table", function()
  local AGGREGATES = { "count(x)", "sum(x)", "min(x)", "max(x)", "first(x)", "last(x)" }

  local function expected(lists, key)
    local count, sum, least, most, first, last = 0, 0, nil, nil, nil, nil
    for _, values in ipairs(lists) do
      local x = values[2]
      if x and (not key or values[1] == key) then
        count, sum, first, last = count + 1, sum + x, first or x, x
        least, most = math.min(least or x, x), math.max(most or x, x)
      end
    end
    if count == 0 then
      return { 0, NULL, NULL, NULL, NULL, NULL }
    end
    return { count, sum, least, most, first, last }
  end

  -- Keys come in long runs, and the third has only nulls.
  local rows, lists = large({ "key:int", "x:int" }, function(row)
    local key = row // 3000 % 4
    if key ~= 2 then
      return key, sometimes(math.random(-1 << 45, 1 << 44))
    end
    return key, nil
  end)

  it("are right for all rows, and for a view of them", function()
    assert.same({ expected(lists) }, data.rows(rows:group({}, AGGREGATES)))
    assert.same({ expected(lists, 1) }, data.rows(rows:where("key == 1"):group({}, AGGREGATES)))
  end)

  it("are right for keys that come in runs", function()
    local found = rows:group("key", AGGREGATES):drop "key"
    assert.same(
      { expected(lists, 0), expected(lists, 1), expected(lists, 2), expected(lists, 3) },
      data.rows(found)
    )
  end)

  it("reach the ends of the integers, and refuse a sum beyond them", function()
    local ends = data.table({ "x:int" }, { { NULL }, { math.maxinteger }, { math.mininteger } })
    assert.same(
      { { math.mininteger, math.maxinteger, -1 } },
      data.rows(ends:group({}, { "min(x)", "max(x)", "sum(x)" }))
    )
    assert.equal(math.maxinteger, ends:head(2):value "min(x)")
    assert.equal(math.mininteger, ends:tail(1):value "max(x)")
    local twice = ends:head(2):concat(ends:head(2))
    assert.matches("overflow", data.failure(twice.value, twice, "sum(x)"))
  end)
end)

describe("repeated names in a large table", function()
  local rows, lists = large({ "name:text", "id:int" }, function()
    local id = math.random(900) * 256 - 1000
    return sometimes(("draw %d"):format(id)), sometimes(id)
  end)

  local function assert_column(column, expected_of)
    local found = rows:select("found = " .. column):values "found"
    for row, values in ipairs(lists) do
      if found[row] ~= expected_of(values[1], values[2]) then
        error(("row %d of %s has %s"):format(row, column, found[row]))
      end
    end
  end

  it("are each searched", function()
    assert_column("contains(name, '77')", function(name)
      return name and name:find "77" ~= nil
    end)
    assert_column("ends(name, tostring(id))", function(name, id)
      return name and id and true
    end)
  end)

  it("are each joined", function()
    assert_column("tostring(id)", function(_, id)
      return id and tostring(id)
    end)
    assert_column("name .. '!'", function(name)
      return name and name .. "!"
    end)
  end)

  it("are each matched", function()
    rows = rows:match("name", lutra.rule "draw {number:uint}")
    assert_column("number", function(name)
      return name and tonumber(name:match "^draw (%d+)$" or "")
    end)
  end)
end)

describe("spans", function()
  local function self_times(...)
    local rows = data.table({ "ts:instant", "opens:bool" }, { ... })
    return rows:spans({ open = "opens", close = "not opens" }):values "self"
  end

  it("have as self time what their children do not cover, even if times go back", function()
    local open, close = true, false
    assert.same(
      { 50, 20, 30 },
      self_times(
        { 0, open },
        { 10, open },
        { 30, close },
        { 40, open },
        { 70, close },
        { 100, close }
      )
    )
    assert.same(
      { 10, 40, 90 },
      self_times(
        { 0, open },
        { 10, open },
        { 50, close },
        { 30, open },
        { 120, close },
        { 100, close }
      )
    )
  end)
end)

describe("a few rows of a large table", function()
  it("keep their values when the table is gone", function()
    local rows = large({ "name:text", "x:int" }, function(row)
      return "row " .. row, row << 33
    end)
    local numbers = data.table({ "n:int" }, { { 7 }, { NULL }, { ROWS } })
    local few = { rows:head(1), rows:where "x >> 33 == 5", rows:pick(numbers, "n"), rows:head(0) }
    rows = nil -- luacheck: ignore
    collectgarbage()
    assert.same({
      { "row 1", 1 << 33 },
      { "row 5", 5 << 33 },
      { "row 7", 7 << 33 },
      { NULL, NULL },
      { "row " .. ROWS, ROWS << 33 },
    }, data.rows(few[1]:concat(table.unpack(few, 2))))
  end)
end)

describe("large tables that are put end to end", function()
  it("still know where their text lies, when that becomes `raw`", function()
    local trace = lutra.open(host.file(("app-7 (7) [000] ..... 1.0: tick: n=1\n"):rep(ROWS)))
    local lines = trace.events:select("text = raw"):drop("raw"):tail(ROWS - 2)
    trace:report {
      kind = "odd",
      severity = "info",
      rows = lines:concat(lines):rename { raw = "text" },
    }
    assert.equal(3, trace.problems:where("kind == 'odd'"):get "line")
  end)
end)
