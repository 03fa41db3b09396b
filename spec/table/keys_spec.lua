-- `semi_join`, `anti_join`, `distinct` and `rename`, against loops that try every pair.
local data = require "spec.support.data"
local lutra = require "lutra"

local NULL = data.NULL

local VALUES = {
  small = { 0, 1, 2, 3, NULL },
  wide = { -1, 0, 1 << 40, -(1 << 31), NULL },
  real = { 0.0, 1.0, 2.5, NULL },
  flag = { true, false, NULL },
  word = { "", "a", "b", NULL },
}
local NAMES = { "small", "wide", "real", "flag", "word" }
local DECLARED = { "small:int", "wide:int", "real:float", "flag:bool", "word:text" }

local function random_rows(sizes)
  local lists, records = {}, {}
  for row = 1, data.pick(sizes) do
    lists[row], records[row] = {}, {}
    for index, name in ipairs(NAMES) do
      lists[row][index] = data.pick(VALUES[name])
      records[row][name] = lists[row][index]
    end
  end
  return data.table(DECLARED, lists):with { "small = small + 0", "id = row()" }, records
end

local function some_names()
  local left, chosen = { table.unpack(NAMES) }, {}
  for index = 1, math.random(3) do
    chosen[index] = table.remove(left, math.random(#left))
  end
  return chosen
end

describe("on random tables,", function()
  local NUMBERS = { small = true, wide = true, real = true }

  local function has_match(record, others, mine, theirs)
    for _, other in ipairs(others) do
      local matches = true
      for index, name in ipairs(mine) do
        matches = matches and record[name] ~= NULL and record[name] == other[theirs[index]]
      end
      if matches then
        return true
      end
    end
    return false
  end

  it("semi_join gives the rows that have a match, and anti_join the rest", function()
    math.randomseed(31)
    for trial = 1, 400 do
      local rows, records = random_rows { 0, 1, 8, 30, 600 }
      local other, others = random_rows { 0, 1, 3, 30 }
      local mine, theirs, on = some_names(), {}, {}
      for index, name in ipairs(mine) do
        theirs[index], on[index] = name, name
        if NUMBERS[name] and math.random(3) == 1 then
          theirs[index] = data.pick { "small", "wide", "real" }
          on[index] = name .. " = " .. theirs[index]
        end
      end
      local expected = { [true] = {}, [false] = {} }
      for row, record in ipairs(records) do
        table.insert(expected[has_match(record, others, mine, theirs)], row)
      end
      local matched, unmatched = rows:semi_join(other, on), rows:anti_join(other, on)
      assert.same(expected[true], matched:values "id", "trial " .. trial)
      assert.same(expected[false], unmatched:values "id", "trial " .. trial)
      assert.same(rows:columns(), matched:columns())
      assert.same(rows:columns(), unmatched:columns())
    end
  end)

  local function first_of_each(records, keys)
    local seen, firsts = {}, {}
    for row, record in ipairs(records) do
      local key = ""
      for _, name in ipairs(keys) do
        key = key .. "|" .. tostring(record[name])
      end
      if not seen[key] then
        seen[key] = true
        table.insert(firsts, row)
      end
    end
    return firsts
  end

  it("distinct gives the first row of each key, whole", function()
    math.randomseed(32)
    for _ = 1, 200 do
      local rows, records = random_rows { 0, 1, 8, 30, 600 }
      local all, keys = data.rows(rows, NAMES), some_names()
      local function rows_at(numbers)
        local found = {}
        for index, row in ipairs(numbers) do
          found[index] = all[row]
        end
        return found
      end
      assert.same(first_of_each(records, keys), rows:distinct(keys):values "id")
      assert.same(rows_at(first_of_each(records, keys)), data.rows(rows:distinct(keys), NAMES))
      assert.same(rows_at(first_of_each(records, NAMES)), data.rows(rows:drop("id"):distinct()))
    end
  end)

  it("rename changes names in their places, and refuses a clash", function()
    math.randomseed(33)
    local refused = 0
    for _ = 1, 400 do
      local rows = random_rows({ 0, 5 }):drop "id"
      local olds, news, renames, new_of = some_names(), some_names(), {}, {}
      for index, old in ipairs(olds) do
        local new = news[index] or "fresh" .. index
        renames[new], new_of[old] = old, new
      end
      local expected, seen, clashes = rows:columns(), {}, false
      for _, column in ipairs(expected) do
        column.name = new_of[column.name] or column.name
        clashes = clashes or seen[column.name]
        seen[column.name] = true
      end
      if clashes then
        refused = refused + 1
        assert.matches("rename would give two columns", data.failure(rows.rename, rows, renames))
      else
        assert.same(expected, rows:rename(renames):columns())
        assert.same(data.rows(rows), data.rows(rows:rename(renames)))
      end
    end
    assert.is_true(refused > 50 and refused < 350)
  end)
end)

describe("rows that were read from a source", function()
  local rows = lutra.source_of("1 a\n2 b\n1 b\n"):match(lutra.rule "{n:int} {text:rest}")

  it("keep their lines", function()
    local wanted = data.table({ "text" }, { { "b" } })
    assert.same({ "2 b", "1 b" }, rows:semi_join(wanted, "text"):values "raw")
    assert.same({ "1 a" }, rows:anti_join(wanted, "text"):values "raw")
    assert.same({ "1 a", "2 b" }, rows:distinct("n"):values "raw")
    assert.same({ "1 a", "2 b" }, rows:distinct("odd = n % 2"):values "raw")
    assert.same({ "1 a" }, rows:distinct({}):values "raw")
    assert.same(rows:values "raw", rows:rename({ count = "n" }):values "raw")
  end)

  it("can swap two names", function()
    local swapped = rows:rename { n = "text", text = "n" }
    assert.equal("text,n\n1,a\n2,b\n1,b\n", swapped:render "csv")
  end)

  it("show their lines under a new name", function()
    local renamed = rows:head(1):rename { line = "raw" }
    assert.equal("n,text,line\n1,a,1 a\n", renamed:render "csv")
    assert.equal(
      "raw,line\na,1 a\n",
      rows:head(1):drop("n"):rename({ line = "raw", raw = "text" }):render "csv"
    )
  end)

  it("take a column that is renamed to raw as their lines, unless those are shown", function()
    assert.same({ "a", "b", "b" }, rows:rename({ raw = "text" }):values "raw")
    local shown = rows:select("text", "raw")
    assert.matches("two columns 'raw'", data.failure(rows.rename, shown, { raw = "text" }))
  end)

  it("refuse what makes no sense", function()
    for said, call in pairs {
      ["no column 'm'"] = { rows.rename, rows, { a = "m" } },
      ["the column 'n' two names"] = { rows.rename, rows, { a = "n", b = "n" } },
      ["write rename"] = { rows.rename, rows, { "a = n" } },
      ["as one list"] = { rows.distinct, rows, "n", "text" },
      ["needs a column to join on"] = { rows.semi_join, rows, rows },
      ["is int in one table and text in another"] = { rows.anti_join, rows, rows, "n = text" },
    } do
      assert.matches(said, data.failure(table.unpack(call)))
    end
  end)
end)

describe("pivot", function()
  it("gives a boolean only to the cell that has it", function()
    local rows = data.table(
      { "key", "side", "flag:bool" },
      { { 1, "a", false }, { 1, "b", true }, { 2, "a", true } }
    )
    assert.same(
      { { 1, false, true }, { 2, true, NULL } },
      data.rows(rows:pivot("key", "side", "first(flag)"))
    )
  end)
end)
