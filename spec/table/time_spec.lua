-- The operations in time, against readings of their definitions that try every pair and every instant.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL, FIRST, LAST = data.NULL, -12, 40

local function sometimes_null(value)
  return math.random(8) > 1 and value or nil
end

-- Few instants and keys, so that ties, zero lengths and touching spans are common.
local function random_spans(id)
  local builder, list = lutra.builder { id .. ":int", "key:text", "ts:instant", "dur:duration" }, {}
  for row = 1, data.pick { 0, 1, 2, 6, 25 } do
    list[row] = {
      id = row,
      key = sometimes_null(data.pick { "x", "y" }),
      ts = sometimes_null(math.random(FIRST, 20)),
      dur = sometimes_null(math.random(-1, data.pick { 2, 18 })),
    }
    builder:add(row, list[row].key, list[row].ts, list[row].dur)
  end
  return builder:finish(), list
end

local function takes_part(span)
  return span.ts and span.dur and span.dur >= 0
end

local function covers(span, instant)
  return takes_part(span) and span.ts <= instant and instant < span.ts + span.dur
end

-- Each longest stretch of instants at which `holds` does, as { ts, dur }.
local function stretches(holds)
  local found = {}
  for instant = FIRST, LAST do
    if holds(instant) and holds(instant - 1) then
      found[#found][2] = found[#found][2] + 1
    elseif holds(instant) then
      found[#found + 1] = { instant, 1 }
    end
  end
  return found
end

local function any_covers(list, instant, counts)
  for _, span in ipairs(list) do
    if counts(span) and covers(span, instant) then
      return true
    end
  end
  return false
end

local function by_start(list)
  local sorted = {}
  for _, span in ipairs(list) do
    sorted[#sorted + 1] = span.ts and span or nil
  end
  table.sort(sorted, function(a, b)
    return a.ts < b.ts or a.ts == b.ts and a.id < b.id
  end)
  return sorted
end

-- Runs a check on many pairs of tables, with and without a key. It gives the rows that it expected.
local function on_random_tables(check)
  math.randomseed(15)
  local rows = 0
  for trial = 1, 400 do
    local case = { key = trial % 2 == 0 and "key" or nil }
    case.a, case.left = random_spans "a"
    case.b, case.right = random_spans "b"
    case.b = case.key and case.b or case.b:drop "key"
    function case.joins(x, y)
      return not case.key or x.key ~= nil and x.key == y.key
    end
    function case.groups(x, y)
      return not case.key or x.key == y.key
    end
    local expected, found = check(case)
    assert.same(expected, found, "trial " .. trial)
    rows = rows + #expected
  end
  assert.is_true(rows > 400)
end

describe("on random tables,", function()
  it("asof gives the last row that is not later", function()
    on_random_tables(function(case)
      local expected = {}
      for row, x in ipairs(case.left) do
        expected[row] = { row, NULL }
        for _, y in ipairs(by_start(case.right)) do
          if x.ts and y.ts <= x.ts and case.joins(x, y) then
            expected[row][2] = y.id
          end
        end
      end
      return expected, data.rows(case.a:asof(case.b:drop "dur", case.key), "a", "b")
    end)
  end)

  it("asof does so for many rows in any order, beside few", function()
    math.randomseed(16)
    local KEYS = { 0, 1, 2, 3, 7, -1, 1 << 31, 1 << 32 | 1 }
    local function random_rows(id, count, key_count, is_in_order)
      local builder, list = lutra.builder { id .. ":int", "key:int", "ts:instant" }, {}
      for row = 1, count do
        local ts = is_in_order and row * 60 // count or sometimes_null(math.random(-5, 65))
        list[row] = { id = row, key = sometimes_null(KEYS[math.random(key_count)]), ts = ts }
        builder:add(row, list[row].key, ts)
      end
      return builder:finish(), list
    end
    for trial = 1, 48 do
      local count = trial <= 4 and 20000 or 1100
      local a, left = random_rows("a", count, #KEYS, trial % 2 == 0)
      local b, right =
        random_rows("b", data.pick { 0, 1, 9, 90 }, data.pick { 1, 4, #KEYS }, trial % 3 == 0)
      local sorted = by_start(right)
      local keyed, unkeyed = a:asof(b, "key"):values "b", a:asof(b:drop "key"):values "b"
      for row, x in ipairs(left) do
        local latest, latest_of_key
        for _, y in ipairs(sorted) do
          if x.ts and y.ts <= x.ts then
            latest = y.id
            if x.key and x.key == y.key then
              latest_of_key = y.id
            end
          end
        end
        if keyed[row] ~= latest_of_key or unkeyed[row] ~= latest then
          error(("trial %d, row %d"):format(trial, row))
        end
      end
    end
  end)

  it("enclosing gives the span around each row that starts last, and then the shortest", function()
    local function is_inside(x, y)
      return x.ts > y.ts or x.ts == y.ts and x.dur <= y.dur
    end
    on_random_tables(function(case)
      local expected = {}
      for row, x in ipairs(case.left) do
        local innermost
        for _, y in ipairs(case.right) do
          local is_around = x.ts and covers(y, x.ts) and case.joins(x, y)
          if is_around and (not innermost or is_inside(y, innermost)) then
            innermost = y
          end
        end
        expected[row] = { row, x.dur or NULL, innermost and innermost.id or NULL }
      end
      local query = ("select a, dur, b from enclosing(x, y%s)"):format(case.key and ", key" or "")
      assert.same(expected, data.rows(lutra.sql(query, { x = case.a, y = case.b })))
      return expected, data.rows(case.a:enclosing(case.b, case.key), "a", "dur", "b")
    end)
  end)

  it("intersect gives each overlap", function()
    on_random_tables(function(case)
      local expected = {}
      for _, x in ipairs(case.left) do
        for _, y in ipairs(by_start(case.right)) do
          local shared = stretches(function(instant)
            return case.joins(x, y) and covers(x, instant) and covers(y, instant)
          end)[1]
          expected[#expected + 1] = shared and { x.id, y.id, shared[1], shared[2] }
        end
      end
      return expected, data.rows(case.a:intersect(case.b, case.key), "a", "b", "ts", "dur")
    end)
  end)

  it("subtract gives what is not covered", function()
    on_random_tables(function(case)
      local expected = {}
      for _, x in ipairs(case.left) do
        local function joins(y)
          return case.joins(x, y)
        end
        local pieces = stretches(function(instant)
          return covers(x, instant) and not any_covers(case.right, instant, joins)
        end)
        for _, piece in ipairs(pieces) do
          expected[#expected + 1] = { x.id, piece[1], piece[2] }
        end
      end
      return expected, data.rows(case.a:subtract(case.b, case.key), "a", "ts", "dur")
    end)
  end)

  it("union gives what is covered", function()
    on_random_tables(function(case)
      local expected = {}
      for _, key in ipairs(case.key and { "x", "y", NULL } or { NULL }) do
        local function has_key(span)
          return not case.key or (span.key or NULL) == key
        end
        local covered = stretches(function(instant)
          return any_covers(case.left, instant, has_key)
        end)
        for _, piece in ipairs(covered) do
          expected[#expected + 1] = { key, piece[1], piece[2] }
        end
      end
      local found = case.a:union(case.key)
      assert.equal(0, found:over({}, "back = ts < prev(ts)"):value "count(back)")
      return expected, data.rows(found:ensure("key"):sort "key", "key", "ts", "dur")
    end)
  end)

  it("nest gives each span the nearest earlier one that holds it", function()
    local function precedes(x, y)
      if x.ts ~= y.ts then
        return x.ts < y.ts
      end
      return x.dur > y.dur or x.dur == y.dur and x.id < y.id
    end
    local function parent_of(span, case)
      local parent
      for _, other in ipairs(case.left) do
        local holds = covers(other, span.ts) and span.ts + span.dur <= other.ts + other.dur
        if holds and case.groups(span, other) and precedes(other, span) then
          parent = (not parent or precedes(parent, other)) and other or parent
        end
      end
      return parent
    end
    local function depth_of(span)
      return span.parent and depth_of(span.parent) + 1 or 0
    end
    on_random_tables(function(case)
      local expected = {}
      for _, span in ipairs(case.left) do
        span.parent = takes_part(span) and parent_of(span, case) or nil
      end
      for row, span in ipairs(case.left) do
        local function is_child(other)
          return other.parent == span
        end
        local own = 0
        for instant = FIRST, LAST do
          own = own
            + (covers(span, instant) and not any_covers(case.left, instant, is_child) and 1 or 0)
        end
        expected[row] = takes_part(span)
            and { row, depth_of(span), span.parent and span.parent.id or NULL, own }
          or { row, NULL, NULL, NULL }
      end
      return expected, data.rows(case.a:nest(case.key), "a", "depth", "parent", "self")
    end)
  end)

  it("buckets cuts at each multiple of the width", function()
    on_random_tables(function(case)
      local expected, width = {}, math.random(7)
      for _, span in ipairs(case.left) do
        for bucket = FIRST // width * width, LAST, width do
          local piece = stretches(function(instant)
            return covers(span, instant) and instant // width * width == bucket
          end)[1]
          if takes_part(span) and span.dur == 0 and span.ts // width * width == bucket then
            piece = { span.ts, 0 }
          end
          expected[#expected + 1] = piece and { span.id, bucket, piece[1], piece[2] }
        end
      end
      local found = case.a:buckets(width, case.key)
      return expected, data.rows(case.key and found:sort "a" or found, "a", "bucket", "ts", "dur")
    end)
  end)
end)

describe("the operations in time", function()
  local function spans(...)
    return data.table({ "ts:instant", "dur:duration", "tid:int" }, { ... })
  end

  it("keep units, and take keys of different names", function()
    local pieces = spans({ 0, 10, 1 }):intersect(
      spans({ 5, 10, 1 }):select("ts", "dur", "owner = tid"),
      "tid = owner"
    )
    assert.same({ { 5, 5, 1 } }, data.rows(pieces))
    assert.same({ "instant", "duration" }, { pieces:unit "ts", pieces:unit "dur" })
    local cut = spans({ 1500, 1000, 1 }):buckets "1us"
    assert.same({ { 1000, 2000 }, "instant" }, { cut:values "bucket", cut:unit "bucket" })
    assert.equal("duration", spans({ 0, 1, 1 }):nest():unit "self")
  end)

  it("sort buckets by their keys", function()
    local cut = spans({ 5, 10, 2 }, { 12, 1, 1 }, { 0, 1, 2 }):buckets(10, "tid")
    assert.same({ { 1, 10 }, { 2, 0 }, { 2, 0 }, { 2, 10 } }, data.rows(cut, "tid", "bucket"))
  end)

  it("are exact at both ends of 64 bits", function()
    local low, high = math.mininteger, math.maxinteger
    local both = spans({ high - 3, 3, 1 }, { low, high, 1 })
    assert.same({ { low, high }, { high - 3, 3 } }, data.rows(both:union(), "ts", "dur"))
    local marks = data.table({ "ts:instant", "mark" }, { { low, "low" }, { high, "high" } })
    local many = both:concat(both, both, both, both, both, both, both):with "ts = ts + dur"
    assert.same({ "high", "low" }, many:asof(marks):head(2):values "mark")
    assert.same({ "low", "low" }, many:with("ts = ts - dur"):asof(marks):head(2):values "mark")
    assert.same({ { high - 3, 3, 1 }, { low, high, 1 } }, data.rows(both:intersect(both, "tid")))
  end)

  it("refuse what they cannot answer", function()
    local rows, ticks = spans { 0, 10, 1 }, data.table({ "ts:ticks", "dur:ticks" }, { { 0, 1 } })
    local endless, far_apart =
      spans { math.maxinteger, 1, 1 }, spans({ -5, 5, 1 }, { 0, math.maxinteger, 1 })
    for said, call in pairs {
      ["both tables have a column 'tid'"] = { rows.intersect, rows, rows },
      ["both tables have a column 'dur'"] = { rows.asof, rows, rows, "tid" },
      ["has a column 'depth' already"] = { rows.nest, rows:nest() },
      ["has a column 'bucket' already"] = { rows.buckets, rows:buckets(1), 1 },
      ["no column 'dur'"] = { rows.subtract, rows, rows:drop "dur" },
      ["'ts' must be whole nanoseconds, not float"] = { rows.union, rows:with "ts = ts / 2" },
      ["counts ticks"] = { rows.subtract, rows, ticks },
      ["above 0, not 0"] = { rows.buckets, rows, 0 },
      ["more than 2147483647 rows"] = { rows.buckets, spans { 0, 1 << 40, 1 }, 1 },
      ["nest.*does not fit in 64 bits"] = { rows.nest, endless },
      ["union.*does not fit in 64 bits"] = { rows.union, far_apart },
    } do
      assert.matches(said, data.failure(table.unpack(call)))
    end
  end)

  it("follow the capture's order at one instant, where that is asked for", function()
    local lines = lutra
      .source_of("5 set a\n5 get\n5 set b\n3 get\n5 get\n")
      :match(lutra.rule "{ts:ns} {verb:word}{? {value:word}?}")
    local gets, sets =
      lines:where("not value"):select "ts", lines:where("value"):select("ts", "value")
    assert.same({ 4, 1, 2, 3, 5 }, sets:concat(gets):by_time():select("n = line(raw)"):values "n")
    assert.same({ { "b" }, { NULL }, { "b" } }, data.rows(gets:asof(sets), "value"))
    assert.same(
      { { NULL }, { "a" }, { "b" } },
      data.rows(gets:asof(sets, nil, { ties = "capture" }), "value")
    )
  end)

  it("find a row out of order wherever it is", function()
    local builder = lutra.builder { "ts:instant" }
    for ts = 1, 9000 do
      builder:add(ts)
    end
    local rows = builder:finish()
    assert.equal(rows, rows:by_time())
    for _, at in ipairs { 2, 511, 512, 513, 1023, 4096, 4097, 4098, 8193, 9000 } do
      assert.equal(0, rows:with("ts = row() == $at and 0 or ts", { at = at }):by_time():get "ts")
    end
  end)

  local LARGE = [[
    local rows = require("lutra").builder { "x" }
    rows:add(1)
    rows = rows:finish()
    for _ = 1, 17 do rows = rows:concat(rows) end
    local a = rows:select("a = row()", "key = a % 7", "ts = a * 7919 % 1000003", "dur = a % 90")
    local b = rows:select("b = row()", "key = b % 5", "ts = b * 104729 % 1000003", "dur = b % 60")
    for _, result in ipairs {
      a:asof(b:drop "dur", "key"), a:intersect(b, "key"), a:subtract(b, "key"), a:union "key", a:nest "key", a:buckets(50),
      a:asof(b:head(900):drop "dur", "key"), a:by_time():asof(b:head(900):drop "dur", "key"), a:enclosing(b, "key"),
    } do
      print(#result, require("lutra.core").hash(result:render "csv"))
    end
  ]]

  it("give the same on any number of threads, and with little memory", function()
    local script = host.file(LARGE, "large.lua")
    local alone = host.run("--jobs", 1, script)
    assert.matches("^131072\t" .. ("%x+\n%d%d%d%d+\t"):rep(5), alone.out)
    assert.same(alone, host.run("--jobs", 7, script))
    assert.same(alone, host.run("--memory", "1M", script))
  end)
end)

describe("in SQL,", function()
  math.randomseed(3)
  local tables = {}
  repeat
    tables.l, tables.r = random_spans "a", random_spans "b"
  until #tables.l > 20 and #tables.r > 20
  local l, r = tables.l, tables.r

  for query, expected in pairs {
    ["select * from intersect(l, r, key)"] = l:intersect(r, "key"),
    ["SELECT * FROM Subtract (L, r) -- from nest(x)"] = l:subtract(r),
    ["select * from union(l, 'key')"] = l:union "key",
    ["select * from nest(l)"] = l:nest(),
    ["select * from buckets(l, 3 + 2)"] = l:buckets(5),
    ["select * from buckets(l, 4ns, key)"] = l:buckets(4, "key"),
    ["select * from asof(l, (select ts, key as k, b from r), key = k)"] = l:asof(
      r:drop "dur",
      "key"
    ),
    ["select * from subtract(l, union(r, key), key)"] = l:subtract(r, "key"),
    ["with p(ts, dur) as (select ts, dur from r), q as (select * from subtract(l, p)) select * from q"] = l:subtract(
      r
    ),
    ["create view r as select * from l; select * from subtract(l, r)"] = l:subtract(l),
    ["select x.* from (select 1) join nest(l, key) x where 'from union(' <> ''"] = l:nest "key",
  } do
    it(query, function()
      assert.same(data.rows(expected), data.rows(lutra.sql(query, tables)))
    end)
  end

  it("a mistake in a call names the query and the cause", function()
    assert.matches(
      "write asof%(table, table, key",
      data.failure(lutra.sql, "select * from asof(l)", tables)
    )
    assert.matches("no table 'x'", data.failure(lutra.sql, "select * from nest(x)", tables))
    assert.matches(
      'in "select . from intersect%(l, r%)": intersect: both tables have a column',
      data.failure(lutra.sql, "select * from intersect(l, r)", tables)
    )
  end)

  it("the row before or after comes from an index, and is what a plain table gives", function()
    for _, inner in ipairs {
      "select max(ts) from %s where ts < l.ts",
      "select min(ts) from %s where ts > l.ts and key = l.key",
      "select b from %s where ts <= l.ts and key = l.key order by ts desc limit 1",
      "select b from %s where ts >= l.ts and ts < l.ts + 5 order by ts limit 1",
      "select b from %s where ts > l.ts order by ts desc limit 1",
      "select max(ts) from %s where b = cast(l.a as text) and ts <= 100",
    } do
      local query = "create table plain as select * from r; select (" .. inner .. ") as x from l"
      local expected = lutra.sql(query:format "plain", tables)
      assert.is_true(expected:value "count(x)" > 3)
      assert.same(data.rows(expected), data.rows(lutra.sql(query:format "r", tables)), inner)
    end
  end)

  -- SQLite calls `abs` for each row that it is given, and the least integer makes that fail.
  it("a search for the nearest row reads no other", function()
    local rows = data.table(
      { "ts:instant", "n:int" },
      { { 1, math.mininteger }, { 5, 1 }, { 9, math.mininteger } }
    )
    for _, query in ipairs {
      "select max(ts) as ts from t where ts < 7 and abs(n)",
      "select min(ts) as ts from t where ts > 3 and abs(n)",
    } do
      assert.equal(5, lutra.sql(query, { t = rows }):get "ts")
    end
  end)
end)

describe("a call in SQL", function()
  local spans = data.table({ "ts:int", "dur:int", "Cpu:int" }, { { 10, 5, 0 }, { 12, 8, 1 } })
  local function rows(query)
    return data.rows(lutra.sql(query, { spans = spans }), "ts", "dur")
  end

  it("sees the WITH clauses around it, and no others", function()
    local inner = "with spans as (select 1 ts, 2 dur) select"
    assert.same(
      { { 1, 2 } },
      rows("with a as (select 1) select * from (" .. inner .. " * from union(spans))")
    )
    assert.same({ { 10, 10 } }, rows("select (" .. inner .. " 1) a, * from union(spans)"))
    assert.same(
      { { 1, 2 } },
      rows "with a as (select 1 ts, 2 dur) select * from (with b as (select * from a) select * from union(b))"
    )
  end)

  it("ignores the case of keys, and names columns that differ only in case", function()
    assert.same({ { 10, 5 }, { 12, 8 } }, rows "select * from union(spans, CPU)")
    assert.matches(
      "'Cpu' and 'cpu'",
      data.failure(lutra.sql, "select * from t", { t = spans:with "cpu = 1" })
    )
  end)

  it("takes several keys, which in Lua must be one list", function()
    assert.matches("several keys as one list", data.failure(spans.union, spans, "Cpu", "dur"))
    assert.matches(
      "several keys as one list",
      data.failure(spans.subtract, spans, spans, "Cpu", "dur")
    )
  end)
end)

describe("the pieces of buckets", function()
  it("have a self time only where it is known", function()
    local rows = data.table(
      { "ts:instant", "dur:duration", "self:duration" },
      { { 0, 20, 20 }, { 0, 20, 5 }, { 1, 4, 3 } }
    )
    assert.same(
      { { 10 }, { 10 }, { data.NULL }, { data.NULL }, { 3 } },
      data.rows(rows:buckets(10), "self")
    )
  end)
end)
