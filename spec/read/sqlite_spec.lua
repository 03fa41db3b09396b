local databases = require "spec.support.databases"
local host = require "spec.support.host"
local lutra = require "lutra"
local log = require("lutra.base.settings").log

local JOBS = [[
create table Jobs (name text, start text, took real, size integer, "odd ""one""");
insert into Jobs values ('link', '1736410576395167661', 2.5, 9007199254740993, x'00ff'),
  ('test', '7', 0.000000001, null, 4), (null, '-3', null, -1, 'text');
create index by_size on Jobs (size);]]

local COUNT = 40000
local NUMBERS = ([[
create table numbers (n integer, word text);
with recursive up (n) as (select 1 union all select n + 1 from up where n < %d)
insert into numbers select n, 'word ' || n from up;]]):format(COUNT)

local warned = {}

local function warnings()
  local text = table.concat(warned, "\n")
  warned = {}
  return text
end

local function failure(f, ...)
  local is_fine, problem = pcall(f, ...)
  assert.is_false(is_fine)
  return tostring(problem)
end

describe("lutra.sqlite", function()
  local jobs, numbers = databases.made(JOBS), databases.made(NUMBERS)

  before_each(function()
    function log.warn(_, message)
      table.insert(warned, message)
    end
  end)

  after_each(function()
    log.warn = nil
    assert.equal("", warnings())
  end)

  it("lists tables and columns", function()
    local db = lutra.sqlite(jobs)
    assert.same({ "Jobs" }, db:tables())
    assert.same({ "name", "start", "took", "size", 'odd "one"' }, db:columns "jobs")
    assert.is_nil(db:columns "other")
  end)

  it("reads columns by name, with their types and units", function()
    local rows, read = lutra.sqlite(jobs):table("Jobs", {
      { "size", "bytes" },
      { "ts", "ns", key = "START" },
      { "dur", "seconds", key = "took" },
      { "took", "float" },
      { "odd", "text", key = 'odd "one"' },
      "name",
    })
    assert.same({
      {
        size = 9007199254740993,
        ts = 1736410576395167661,
        dur = 2500000000,
        took = 2.5,
        odd = "\0\xff",
        name = "link",
      },
      { ts = 7, dur = 1, took = 1e-9, odd = "4", name = "test" },
      { size = -1, ts = -3, odd = "text" },
    }, rows:records())
    assert.same(
      { "bytes", "instant", "duration" },
      { rows:unit "size", rows:unit "ts", rows:unit "dur" }
    )
    assert.same({ is_missing = false, is_partial = false, lacking = {} }, read)
  end)

  it("keeps the stored order, even where an index has the column", function()
    local rows = lutra.sqlite(jobs):table("Jobs", { { "size", "int" }, where = "size not null" })
    assert.same({ 9007199254740993, -1 }, rows:values "size")
  end)

  it("reads many rows", function()
    local rows = lutra.sqlite(numbers):table("numbers", { { "n", "int" }, { "word", "text" } })
    assert.equal(COUNT * (COUNT + 1) // 2, rows:value "sum(n)")
    assert.equal(COUNT, #rows:where "word == 'word ' .. n")
  end)

  it("gives nulls for a missing column, and no rows for a missing table", function()
    local db = lutra.sqlite(jobs)
    local rows, read = db:table("Jobs", { "name", { "cpu", "int" }, where = "cpu is null" })
    assert.same({ 3, {}, { "cpu" } }, { #rows, rows:values "cpu", read.lacking })
    rows, read = db:table("Other", { { "cpu", "int", required = true } })
    assert.same({ 0, true, true }, { #rows, rows:has "cpu", read.is_missing })
  end)

  it("warns of rows and tables that it leaves out", function()
    local db = lutra.sqlite(jobs)
    local rows, read = db:table("Jobs", { { "odd", "int", key = 'odd "one"' } })
    assert.same({ { 4 }, true }, { rows:values "odd", read.is_partial })
    assert.matches("rows of Jobs left out.*: 2", warnings())
    assert.equal(2, #db:table("Jobs", { { "name", required = true } }))
    assert.matches("such as name is missing.*: 1", warnings())
    assert.equal(0, #db:table("Jobs", { { "cpu", required = true } }))
    assert.matches("Jobs is left out, because it has no column cpu", warnings())
  end)

  it("answers a query", function()
    local rows =
      lutra.sqlite(jobs):query("select name from Jobs where took > $least", { least = 1 })
    assert.same({ { name = "link" } }, rows:records())
  end)

  it("reads a compressed database, one in an archive, and one in UTF-16", function()
    local folder = jobs:match "^(.*)/"
    host.shell("gzip -k made.sqlite; tar -cf all.tar made.sqlite", folder)
    local member = lutra.source(folder .. "/all.tar"):members()[1].source
    local wide = databases.made("pragma encoding = 'UTF-16be';" .. JOBS)
    for _, source in ipairs { lutra.source(jobs .. ".gz"), member, wide } do
      assert.same({ "link", "test" }, lutra.sqlite(source):table("Jobs", { "name" }):values "name")
    end
  end)

  it("gives the first rows of a cut database, and none that it lacks", function()
    local bytes = host.read(numbers)
    local db = lutra.sqlite(lutra.source_of(bytes:sub(1, #bytes // 2 + 1000), "cut.db"))
    local rows, read = db:table("numbers", { { "n", "int" }, "word" })
    assert.is_true(read.is_partial and #rows > COUNT // 3 and #rows < COUNT)
    assert.equal(#rows, #rows:where "word == 'word ' .. n")
    assert.matches("cut short.*only in part, such as numbers", warnings())
    assert.matches("cut.db is cut or damaged", failure(db.query, db, "select sum(n) from numbers"))
  end)

  it("names the cause when nothing can be read", function()
    local start = lutra.source_of(host.read(jobs):sub(1, 2000), "start.db")
    assert.matches("start.db is an SQLite database that is cut short", failure(lutra.sqlite, start))
    assert.matches("is not an SQLite database", failure(lutra.sqlite, lutra.source_of "text"))
  end)

  it("warns of a write-ahead log, also in an archive, and changes no file", function()
    local path = databases.with_log(jobs, "delete from Jobs;")
    local before = databases.folder_of(path)
    assert.equal(3, #lutra.sqlite(path):table "Jobs")
    assert.matches("the %-wal file", warnings())
    assert.same(before, databases.folder_of(path))
    local archive = host.folder() .. "/all.tar"
    host.shell(
      ("tar -cf %s changed.sqlite changed.sqlite-wal"):format(archive),
      path:match "^(.*)/"
    )
    assert.equal(3, #lutra.sqlite(lutra.source(archive):members()[1].source):table "Jobs")
    assert.matches("the %-wal file", warnings())
  end)

  it("runs nothing but a select", function()
    local db, folder = lutra.sqlite(jobs), host.folder()
    for _, sql in ipairs {
      "delete from Jobs returning name",
      "pragma writable_schema",
      ("attach '%s/new.db' as new"):format(folder),
      ("vacuum into '%s/new.db'"):format(folder),
    } do
      failure(db.query, db, sql)
    end
    assert.same({}, host.list(folder))
  end)

  it("runs no code of the file's", function()
    local db = lutra.sqlite(databases.made [[
      create view endless as with recursive up (n) as (select 1 union all select n from up) select n from up;
      create table computed (n, big as (hex(zeroblob(n))));
      insert into computed values (4);]])
    assert.same({ "computed" }, db:tables())
    assert.equal(0, #db:table("endless", { "n" }))
    assert.same({ { n = "4" } }, db:table("computed", { "n", "big" }):records())
    assert.same({ { n = 4 } }, db:table("computed"):records())
    failure(db.query, db, "select * from endless")
    assert.matches("prohibited", failure(db.query, db, "select big from computed"))
  end)

  it("ends on a tree whose pages all point to the next", function()
    local SIZE, LEVELS = 4096, 12
    local bytes = host.read(databases.made "create table t (n); insert into t values (1);")
    local pages = { bytes:sub(1, 28) .. (">I4"):pack(LEVELS + 2) .. bytes:sub(33, SIZE) }
    for page = 2, LEVELS + 1 do
      local head = (">BI2I2I2BI4"):pack(5, 0, 100, SIZE - 8, 0, page + 1)
        .. (">I2"):pack(SIZE - 8):rep(100)
      pages[page] = head .. ("\0"):rep(SIZE - 8 - #head) .. (">I4I4"):pack(page + 1, 0)
    end
    local db = lutra.sqlite(lutra.source_of(table.concat(pages) .. bytes:sub(SIZE + 1)))
    assert.is_true(select(2, db:table("t", { { "n", "int" } })).is_partial)
    assert.matches("only in part", warnings())
    assert.matches("too many steps", failure(db.query, db, "select sum(n) from t"))
  end)

  it("is where lutra points for a database of no known producer", function()
    local result = host.run("summary", jobs)
    assert.equal(1, result.status)
    assert.matches("no producer that lutra knows.*lutra%.sqlite", result.err)
  end)
end)
