-- `field` and `stem` in SQL, on texts that are put together from the values that they must give.
local data = require "spec.support.data"
local lutra = require "lutra"

local NULL = data.NULL

local SYNTAXES = {
  { pair = "%s=%s", between = " ", whole = "%s" },
  { pair = "%s=%s", between = ", ", whole = "%s" },
  { pair = "%s = %s", between = ", ", whole = "{ %s }" },
  { pair = '"%s":"%s"', between = ",", whole = "{%s}" },
}

local function random_record()
  local record = { a = NULL, b = NULL, payload = NULL, name = NULL, stem = NULL }
  if math.random(6) == 1 then
    return record
  end
  local syntax = data.pick(SYNTAXES)
  local written = { syntax.pair:format("z", 0) }
  for _, key in ipairs { "a", "b" } do
    if math.random(4) > 1 then
      record[key] = data.pick { "", "v" } .. math.random(30)
      table.insert(written, syntax.pair:format(key, record[key]))
    end
  end
  record.payload = syntax.whole:format(table.concat(written, syntax.between))
  local word = data.pick { "draw", "int32_t", "load it" }
  record.name, record.stem = word .. " " .. math.random(5000), word .. " #"
  return record
end

local function random_rows(count)
  local records, lists = {}, {}
  for row = 1, count do
    records[row] = random_record()
    lists[row] = { row, records[row].payload, records[row].name, data.pick { "a", "b" } }
    records[row].chosen = records[row][lists[row][4]]
  end
  return data.table({ "id:int", "payload:text", "name:text", "wanted:text" }, lists), records
end

-- Each query, with the entry of a record that it must give.
local QUERIES = {
  ["select field(payload, 'a') from t"] = "a",
  ["select FIELD ( T.Payload, 'b' ) from t"] = "b",
  ['select field("payload", $key) from t'] = "b",
  ["select field(payload, wanted) from t"] = "chosen",
  ["select field(x.payload, 'a') from t x join t y using (id) order by id"] = "a",
  ["select field(p, 'a') from (select payload as p from t)"] = "a",
  ["select (select field(payload, 'a') from t inner_t where inner_t.id = t.id) from t"] = "a",
  ["select field(payload || '', 'b') from t"] = "b",
  ["create view v as select field(payload, 'a') as a from t; select a from v"] = "a",
  ["select stem(name) from t"] = "stem",
  ["select stem(t.name) from t"] = "stem",
  ["select stem(name || '0') from t"] = "stem",
  ["select stem(stem(name)) from t"] = "stem",
  ["with u as (select name as n from t) select stem(n) from u"] = "stem",
  ["select stem(field('k=' || name, 'k')) from t"] = "stem",
}

describe("field and stem in SQL", function()
  it("give the values that the texts were made of, as the expressions do", function()
    math.randomseed(34)
    for _, count in ipairs { 0, 1, 20, 1500 } do
      local rows, records = random_rows(count)
      local function column(entry)
        local expected = {}
        for row, record in ipairs(records) do
          expected[row] = { record[entry] }
        end
        return expected
      end
      assert.same(column "a", data.rows(rows, "field(payload, 'a')"))
      assert.same(column "stem", data.rows(rows, "stem(name)"))
      for query, entry in pairs(QUERIES) do
        assert.same(column(entry), data.rows(lutra.sql(query, { t = rows, key = "b" })), query)
      end
    end
  end)

  it("give null for null, and take a number as its digits", function()
    local found =
      lutra.sql "select stem(null), field(null, 'a'), field('a=1', null), stem(12), field(12, 'a'), field('7=x', 7), stem('')"
    assert.same({ { NULL, NULL, NULL, "#", NULL, "x", "" } }, data.rows(found))
    local numbers = data.table({ "n:int" }, { { 5 }, { NULL } })
    assert.same(
      { { "#" }, { NULL } },
      data.rows(lutra.sql("select stem(n) from t", { t = numbers }))
    )
  end)

  it("read the lines of the input", function()
    local rows = lutra.source_of("a=1 b=2\nb=3\n"):match(lutra.rule "{text:rest}")
    local found = lutra.sql("select field(raw, 'a'), field(text, 'b') from t", { t = rows })
    assert.same({ { "1", "2" }, { NULL, "3" } }, data.rows(found))
  end)

  it("keep the texts of a long result, while others are freed", function()
    local query = [[
      with recursive n(i) as (select 1 union all select i + 1 from n where i < 60)
      select 'row' || i, length(stem(printf('%.*c', 400000 + i, 'x'))) from n
    ]]
    local expected = {}
    for row = 1, 60 do
      expected[row] = { "row" .. row, 400000 + row }
    end
    assert.same(expected, data.rows(lutra.sql(query)))
  end)

  it("say why a call fails", function()
    assert.matches(
      "needs a key that is not empty",
      data.failure(lutra.sql, "select field('a=1', '')")
    )
    assert.matches("wrong number of arguments", data.failure(lutra.sql, "select field('a=1')"))
  end)
end)
