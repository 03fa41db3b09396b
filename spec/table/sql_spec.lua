local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL = data.NULL
local ROWS = data.table({ "ts:instant", "dur:duration", "name", "big:uint", "ok:bool" }, {
  { 1700000000123456789, 30, "a", -1, true },
  { 1700000000123456790, 10, "b", 2, false },
  { 1700000000123456791, 20, "a", 3, NULL },
  { NULL, 40, NULL, NULL, true },
})

local function query(text, values)
  values = values or {}
  values.t = ROWS
  return lutra.sql(text, values)
end

describe("SQL", function()
  it("gives back every value, type and unit", function()
    local rows = query "select * from T"
    assert.equal(ROWS:render "csv", rows:render "csv")
    assert.same(ROWS:columns(), rows:columns())
  end)

  it("keeps a unit through sums and percentiles, and no further", function()
    local rows =
      query [[select sum(dur) a, p50(dur) b, percentile(dur, 5) c, max(ts) d, count(dur) e, sum(dur) / 2 f,
      (select sum(dur) from (select dur / 10 as dur from t)) g from t]]
    local units = {}
    for _, column in ipairs(rows:columns()) do
      units[column.name] = column.unit
    end
    assert.same({ a = "duration", b = "duration", c = "duration", d = "instant" }, units)
  end)

  it("has percentiles by nearest rank", function()
    local rows =
      query "select p0(dur), p25(dur), p26(dur), median(dur), percentile(dur, 75.1), p100(ts), p50(dur / 4.0) from t"
    assert.equal("10,10,20,20,40,1700000000123456791,5\n", rows:render("csv"):match "[^\n]*\n$")
    assert.same({ { NULL } }, data.rows(query "select p99(dur) from t where 0"))
    assert.matches("from 0 to 100", data.failure(query, "select percentile(dur, 101) from t"))
    assert.matches("needs numbers", data.failure(query, "select p50(name) from t"))
  end)

  it("takes parameters and several statements", function()
    local text =
      "create view v as select * from t where ok; select dur from v where name = $name and dur > :least; -- done"
    assert.same({ { 30 } }, data.rows(query(text, { name = "a", least = 25 })))
    assert.same({ { 1 }, { 2.5 } }, data.rows(query("select 1 union all select $x", { x = 2.5 })))
  end)

  it("loses no column and no value that does not fit the others", function()
    assert.equal(
      "x,x_2\n1,1.5\nb,2\n",
      query("select 1 x, 1.5 x union all select 'b', 2"):render "csv"
    )
  end)

  it("names what is wrong, at the script's line", function()
    for text, message in pairs {
      ["select durr from t"] = "no column 'durr'; did you mean 'dur'",
      ['select 1 from t where name = "zzz"'] = "single quotes",
      ["select 1 from rows"] = "no table 'rows'; choose from t",
      ["select 1 from t where dur > 1ms"] = "write 1000000",
      ["select s.durr from t as s"] = "the table t has no column 'durr'; did you mean 'dur'",
      ["select s.dur from t, (select 1) s"] = "no column 's.dur' in the tables that this part",
      ["select $x"] = "no parameter 'x'",
      ["select sum(ts) from t, (select 1 from t)"] = "overflow",
      ["delete from t"] = "may not be modified",
      ["-- nothing"] = "selects nothing",
    } do
      assert.matches("sql_spec.lua:%d+: .*" .. message, data.failure(query, text))
    end
  end)

  it("joins as it does on copies of the tables, which have no index of ours", function()
    math.randomseed(7)
    local function random_table()
      local rows = {}
      for index = 1, 60 do
        rows[index] = {
          data.pick { NULL, -2, 0, 1, 2, 3, (1 << 53) + 1 },
          data.pick { NULL, -2.5, 0.0, 1.0, 2.5, 2.0 ^ 53 },
          data.pick { NULL, "", "1", "a", "A", "ab", "\xff" },
        }
      end
      return data.table({ "i:int", "f:float", "s:text" }, rows)
    end
    local tables, columns = { a = random_table(), b = random_table() }, { "i", "f", "s" }
    local copies = "create table c as select * from a; create table d as select * from b; "
    for _ = 1, 300 do
      local terms = {}
      for index = 1, math.random(3) do
        local operator = data.pick { "=", "=", "<", "<=", ">", ">=", "is" }
        local collation = data.pick { "", "", "", " collate nocase" }
        terms[index] = ("y.%s %s x.%s%s"):format(
          data.pick(columns),
          operator,
          data.pick(columns),
          collation
        )
      end
      local text = "select count(*), total(x.rowid * 100 + y.rowid) from %s x cross join %s y on "
        .. table.concat(terms, " and ")
      assert.same(
        data.rows(lutra.sql(copies .. text:format("c", "d"), tables)),
        data.rows(lutra.sql(text:format("a", "b"), tables)),
        text
      )
    end
  end)

  it("joins large tables, which a scan for each row would never finish", function()
    local numbers = lutra.sql(
      "with n(i) as (select 1 union all select i + 1 from n limit 100000) select i from n",
      {}
    )
    local text =
      "select count(*) n from a join b on b.i = a.i join b c on c.i between a.i and a.i + 1"
    assert.equal(199999, lutra.sql(text, { a = numbers, b = numbers }):get "n")
  end)
end)

describe("lutra sql", function()
  it("reaches every table of every format", function()
    for _, sample in ipairs {
      "demo.ftrace",
      "ascend/all_kinds",
      "pocl/basic.txt",
      "pocl/pocl_text.log",
      "utrace/basic.csv",
      "simgrid/exchange/list.txt",
    } do
      local trace = lutra.open(host.sample(sample))
      for _, name in ipairs(trace:tables()) do
        assert.equal(
          trace[name]:render "csv",
          trace:sql("select * from " .. name):render "csv",
          name
        )
      end
    end
  end)

  it("takes a mistake in the query for wrong usage", function()
    local result = host.run("sql", host.sample "demo.ftrace", "select * from slice")
    assert.same({
      2,
      [[lutra: query "select * from slice": no table 'slice'; did you mean 'slices'?]] .. "\n",
    }, { result.status, result.err })
    assert.matches(
      "the trace goes first",
      host.run("sql", "select 1", host.sample "demo.ftrace").err
    )
  end)
end)
