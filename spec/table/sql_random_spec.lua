-- lutra groups and sorts a table before SQLite sees it. Random queries must still give what the sqlite3 program gives.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL = data.NULL
local SEEDS = tonumber(os.getenv "LUTRA_SEEDS") or 1
local QUERIES = os.getenv "LUTRA_SANITIZED" and 40 or 300

local function any(list)
  return list[math.random(#list)]
end

local function some(list, most)
  local chosen, is_chosen = {}, {}
  for _ = 1, math.random(most) do
    local item = any(list)
    if not is_chosen[item] then
      table.insert(chosen, item)
      is_chosen[item] = true
    end
  end
  return chosen
end

local function random_tables()
  local spans, owners = {}, {}
  for row = 1, 5000 do
    spans[row] = {
      1700000000000000000 + row * 7 % 5003,
      any { NULL, 0, -3, math.random(1000), math.random(1 << 40) },
      any { NULL, 1, 2, 3, 40, -5 },
      any { NULL, "", "a", "A", "b", "caf\u{e9}", "10" },
      any { NULL, true, false },
      any { NULL, 0.5, -2.25, 8.0 },
    }
  end
  for row, tid in ipairs { 1, 2, 2, 3, 7, NULL } do
    owners[row] = { tid, any { "x", "y", NULL }, row }
  end
  return {
    spans = data.table(
      { "ts:instant", "dur:duration", "tid:int", "name:text", "ok:bool", "load:float" },
      spans
    ),
    owners = data.table({ "tid:int", "owner:text", "weight:int" }, owners),
  }
end

-- stylua: ignore
local AGGREGATES = {
  "count(*)", "COUNT(dur)", "count(s.ok)", "sum(dur)", "sum( s.tid )", "min(dur)", "max(ts)", "max(name)", "min(load)",
  "count(distinct name)", "sum(dur) / count(*)", "max(dur) - min(dur)", "max(sum(dur), 5)", "sum(load)", "sum(ok)",
  "sum(dur > 5)", "count(1)", "max(s.tid * 2)",
}
local OF_OWNERS = { "max(owner)", "count(owner)", "sum(weight)", "min(o.weight)", "count(o.tid)" }
local KEYS = { "s.tid", "name", "ok", "load", "s.tid % 2", "lower(name)", "dur is null" }
local CONDITIONS =
  { "name = 'a'", "ok", "s.tid > 1", "dur > 5", "name <> 'sum(dur)'", "load is null", "s.tid = 99" }
local JOINS = { "join owners o using (tid)", "left join owners o on o.tid = s.tid", ", owners o" }

local function optional(text)
  return any { text, "" }
end

local function grouping_query()
  local join, results, keys = optional(any(JOINS)), some(AGGREGATES, 3), some(KEYS, 2)
  if join ~= "" and math.random(2) == 1 then
    table.insert(results, any(OF_OWNERS))
    table.insert(keys, "owner")
  end
  local from = ("%s %s %s"):format(
    any { "spans s", "spans as s" },
    join,
    optional("where " .. any(CONDITIONS))
  )
  local figures = table.concat(results, ", ")
  if math.random(6) == 1 then
    return ("select %s from %s"):format(figures, from)
  end
  local by = table.concat(keys, ", ")
  local order = any { "", "order by 1 desc, " .. by, "order by count(*), " .. by .. " limit 3" }
  return ("select %s, %s from %s group by %s %s %s"):format(
    by,
    figures,
    from,
    by,
    optional "having count(*) > 90",
    order
  )
end

local function sorting_query()
  local terms = some({ "tid", "name", "dur", "ok", "load" }, 3)
  for index, term in ipairs(terms) do
    terms[index] = term .. any { "", " desc", " nulls last" }
  end
  local query = "select ts, tid, name from spans s %s order by %s, ts %s"
  return query:format(
    optional("where " .. any(CONDITIONS)),
    table.concat(terms, ", "),
    optional "limit 7"
  )
end

-- The sqlite3 program prints each cell as SQL would write it. So does this.
local function as_sql(rows)
  local lines = {}
  for index, row in ipairs(data.rows(rows)) do
    for place, cell in ipairs(row) do
      if cell == NULL then
        row[place] = "NULL"
      elseif type(cell) == "string" then
        row[place] = "'" .. cell .. "'"
      elseif type(cell) == "boolean" then
        row[place] = cell and 1 or 0
      end
    end
    lines[index] = table.concat(row, ",") .. "\n"
  end
  return table.concat(lines)
end

local function answers_of_sqlite(tables, queries)
  local folder = host.folder()
  lutra.save(folder .. "/db", function(file)
    lutra.write_sqlite(file, tables)
  end)
  host.write(
    folder .. "/queries",
    ".mode quote\n" .. table.concat(queries, ";\n.print end\n") .. ";\n.print end\n"
  )
  local result = host.shell("sqlite3 -bail db < queries", folder)
  assert.equal(0, result.status, result.err)
  local short = result.out:gsub("%d+%.%d+", function(digits)
    return tostring(tonumber(digits))
  end)
  return short:gmatch "(.-)end\n"
end

describe("a random query", function()
  for seed = 1, SEEDS do
    it("has the cells that the sqlite3 program gives, with seed " .. seed, function()
      math.randomseed(seed)
      local tables, queries = random_tables(), {}
      for index = 1, QUERIES do
        queries[index] = any { grouping_query, grouping_query, grouping_query, sorting_query }()
      end
      local next_answer = answers_of_sqlite(tables, queries)
      for _, query in ipairs(queries) do
        assert.equal(next_answer(), as_sql(lutra.sql(query, tables)), query)
      end
    end)

    -- A table that comes from a subquery is never grouped first.
    it(
      "has the names, units and percentiles that it has on a subquery, with seed " .. seed,
      function()
        math.randomseed(seed)
        local tables = random_tables()
        for _ = 1, QUERIES do
          local query = grouping_query():gsub("min%(", any { "min(", "p90(", "median(" }, 1)
          local plain = lutra.sql(query:gsub("from spans", "from (select * from spans)"), tables)
          local rows = lutra.sql(query, tables)
          assert.same(plain:columns(), rows:columns(), query)
          assert.equal(plain:render "csv", rows:render "csv", query)
        end
      end
    )
  end
end)

describe("a table that is grouped first", function()
  math.randomseed(1)
  local tables = random_tables()

  local function rows_left(query)
    local offered
    require "lutra.table.sql.grouped"(query, {
      table = function(name)
        return tables[name]
      end,
      offer = function(rows)
        offered = #rows
        return "parts"
      end,
    })
    return offered
  end

  it("has a row for each key", function()
    assert.equal(
      6,
      rows_left "select tid, sum(dur) as dur from spans group by tid order by dur desc limit 3"
    )
    assert.equal(7, rows_left "select name, p99(dur) from spans group by name")
    assert.equal(
      6,
      rows_left "select owner, count(*) from spans join owners using (tid) group by owner"
    )
  end)

  it(
    "keeps a column of the order that has the name of a cast's type or of a table's alias",
    function()
      local named = { spans = tables.spans:with "text = name" }
      local queries = {
        "select cast(name as text), count(*) from spans group by 1 order by text",
        "select count(*) from spans as name group by text order by name",
      }
      local next_answer = answers_of_sqlite(named, queries)
      for _, query in ipairs(queries) do
        assert.equal(next_answer(), as_sql(lutra.sql(query, named)), query)
      end
    end
  )

  it("is not made if its keys are nearly all distinct, or a percentile would have parts", function()
    assert.is_nil(rows_left "select ts, count(*) from spans group by ts")
    assert.is_nil(rows_left "select name, p99(dur) from spans where ok group by name")
  end)
end)
