local data = require "spec.support.data"
local lutra = require "lutra"

local NULL = data.NULL

local function numbers(count)
  local rows = lutra.builder { "n:int" }
  for n = 1, count do
    rows:add(n)
  end
  return rows:finish()
end

describe("a deferred column", function()
  local asked, rows

  before_each(function()
    asked = {}
    rows = numbers(6):defer("text", function(some)
      asked[#asked + 1] = table.concat(some:values "n", " ")
      return some:with "text = 'row ' .. n"
    end)
  end)

  it("is not made while rows and columns are only chosen", function()
    local chosen =
      rows:where("n > 1"):sort("-n"):select("n", "label = text"):drop("n"):concat(rows):head(3)
    assert.same({ 3, "symbol" }, { #chosen, chosen:columns()[1].type })
    assert.equal(21, lutra.sql("select sum(n) as s, count(*) from t", { t = rows }):get "s")
    assert.same({}, asked)
    assert.same({ "row 6", "row 5", "row 4" }, chosen:values "label")
  end)

  it("is made once, for the rows that are left", function()
    local chosen = rows:where("n % 2 == 0"):sort("-n"):head(2)
    assert.same({ "row 6", "row 4" }, chosen:values "text")
    assert.same({ 6 }, chosen:where("ends(text, '6')"):values "n")
    assert.same({ "6 4" }, asked)
  end)

  it("is null where a join finds no partner", function()
    assert.same(
      { { 9, NULL }, { 2, "row 2" } },
      data.rows(data.table({ "n:int" }, { { 9 }, { 2 } }):join(rows, "n"))
    )
    assert.same({ "2" }, asked)
  end)

  it("is there for SQL that names it, or takes all columns", function()
    for _, query in ipairs { "select TEXT as text from t", "select * from t", "select t.* from t" } do
      assert.equal("row 1", lutra.sql(query, { t = rows:head(1) }):get "text")
    end
  end)

  it("must be given as text, for each row", function()
    for _, make in ipairs {
      tostring,
      rows.head,
      function(some)
        return some:with "text = n"
      end,
    } do
      local wrong = numbers(20):defer("text", make)
      assert.matches("text in the column 'text'", data.failure(wrong.get, wrong, "text"))
    end
  end)
end)

describe("a large table that lacks a column of those it is put before", function()
  it("has nulls there, and the column keeps its type and unit", function()
    local all =
      numbers(70000):concat(numbers(3):with "dur = duration(n * 10)"):sort("-n"):where "n <= 2"
    assert.same({ name = "dur", type = "int", unit = "duration" }, all:columns()[2])
    assert.same({ { 2, NULL }, { 2, 20 }, { 1, NULL }, { 1, 10 } }, data.rows(all))
  end)
end)

describe("pick", function()
  it("gives the rows that another table numbers", function()
    local wanted = data.table({ "at:int" }, { { 3 }, { NULL }, { 1 }, { 9 } })
    assert.same(
      { { 30 }, { NULL }, { 10 }, { NULL } },
      data.rows(numbers(3):select("n = n * 10"):pick(wanted, "at"))
    )
  end)
end)

describe("an integer expression", function()
  it("keeps a large value that comes late among many small ones", function()
    local rows =
      numbers(50000):select "n = n == 49000 and 1 << 40 or n == 30000 and -2147483648 or 1"
    assert.same(
      { { 50000, -1 << 31, 1 << 40 } },
      data.rows(rows:group({}, { "count(n)", "min(n)", "max(n)" }))
    )
  end)

  it("is scaled towards zero by scale_down, in 128 bits", function()
    local rows = numbers(1):select(
      "scale_down(7, 1, 2)",
      "scale_down(-7, 1, 2)",
      "scale_down(1 << 62, 1 << 20, 3 << 40)"
    )
    assert.same({ { 3, -3, (1 << 42) // 3 } }, data.rows(rows))
  end)
end)

describe("a template's each", function()
  it("gives a column with each row's text", function()
    local template =
      lutra.template { "{n|hex.2}:{bytes|hexdump}", by = "n", cases = { [2] = "two" } }
    local rows = numbers(2):with("bytes = $bytes", { bytes = "\0A\255" })
    assert.same({ { "01:0041ff" }, { "two" } }, data.rows(template:each(rows, "text")))
  end)
end)

describe("a deferred column of integers", function()
  it("is made only for the rows that are left", function()
    local seen
    local rows = data.table({ "n:int" }, { { 1 }, { 2 }, { 3 } }):defer("twice:int", function(left)
      seen = #left
      return left:select "twice = 2 * n"
    end)
    assert.same({ { 4, 6 }, 2 }, { rows:where("n > 1"):values "twice", seen })
  end)
end)

describe("defer_rows", function()
  local rows, made

  local function lazy()
    rows = data.table({ "name:text", "n:int" }, { { "a", 1 }, { "b", 2 }, { "a", 3 }, { "c", 4 } })
    made = {}
    return rows:group("name", "count = count()"):defer_rows("name", function(parts)
      table.insert(made, table.concat(parts:values "name"))
      return rows:semi_join(parts, "name")
    end)
  end

  it("makes no rows to count them, or to name the columns", function()
    local t = lazy()
    assert.same({ 4, 2, true, false }, { #t, #t:where "name == 'a'", t:has "n", t:has "count" })
    assert.same({ "" }, made)
  end)

  it("makes only the parts that a condition on the keys keeps", function()
    local kept = lazy():where("name ~= $name", { name = "b" }):where "name in {'a', 'b'}"
    assert.same({ 1, 3 }, kept:values "n")
    assert.same({ "a" }, made)
  end)

  it("makes all rows, once, for any other condition", function()
    for condition, expected in pairs { ["n > 3"] = 4, ["row() == 3"] = 3, ["name[2] == name"] = 2 } do
      local t = lazy()
      assert.same({ expected }, t:where(condition):values "n")
      assert.equal(10, t:value "sum(n)")
      assert.same({ "abc" }, made)
    end
  end)

  it("is a table like any other", function()
    assert.equal(8, #lazy():concat(lazy()))
    assert.equal(tostring(rows), tostring(lazy()))
    assert.equal(10, lutra.sql("select sum(n) as n from t", { t = lazy() }):get "n")
  end)

  it("refuses a function that gives another number of rows", function()
    local t = data
      .table({ "name:text", "count:int" }, { { "a", 2 } })
      :defer_rows("name", function(parts)
        return parts
      end)
    assert.error_matches(function()
      t:get "name"
    end, "as many rows as its parts count")
  end)
end)

describe("the head of a large sorted table", function()
  local builder = lutra.builder { "n:int", "few:int", "rare:int", "x:float", "name:text" }
  math.randomseed(3)
  local records = {}
  for n = 1, 70000 do
    local record = { n = n, few = math.random(50), x = math.random() - 0.5, name = "n" .. n % 9 }
    record.rare = n % 20000 == 0 and n or nil
    records[n] = record
    builder:add(n, record.few, record.rare, record.x, record.name)
  end
  local rows = builder:finish()

  local function first_by(count, comes_first)
    table.sort(records, comes_first)
    local firsts = {}
    for index = 1, count do
      firsts[index] = records[index].n
    end
    return firsts
  end

  it("has the rows that a whole sort puts first", function()
    assert.same({ 70000, 69999 }, rows:sort("-n"):head(2):values "n")
    assert.same({ 60000, 40000, 20000, 1, 2 }, rows:sort("-rare"):head(5):values "n")
    assert.same({ 9, 18 }, rows:sort("name"):top(2):values "n")
    local by_x = first_by(10, function(a, b)
      return a.x < b.x
    end)
    assert.same(by_x, rows:sort("x"):head():values "n")
    local by_few = first_by(30, function(a, b)
      return a.few > b.few or (a.few == b.few and a.n < b.n)
    end)
    assert.same(by_few, rows:listed({ sort = "few", top = 30 }):values "n")
  end)
end)
