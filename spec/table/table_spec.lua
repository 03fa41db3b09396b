-- Each operation against a few lines of plain Lua, on random tables.
local data = require "spec.support.data"
local lutra = require "lutra"

local NULL = data.NULL

local function maybe(value)
  return math.random(8) > 1 and value or nil
end

local LINE =
  lutra.rule "{id:id};{?{key:id}?};{?{wide:int}?};{?={word:word}?};{?={text:text}?};{?{x:float}?}"

-- A random table and its rows in Lua. It is a view half of the time, and has each kind of storage.
local function random_table(size)
  local records, lines, spread = {}, {}, data.pick { 3, 40, 5000 }
  for id = 1, size do
    local row = {
      id = id,
      key = maybe(math.random(0, spread)),
      wide = maybe(math.random(-spread, spread) * data.pick { 1, 1 << 40 }),
      word = maybe(data.pick { "a", "B", "ab", "é", "a-name-longer-than-twenty-four-bytes" }),
      text = maybe("t" .. math.random(spread)),
      x = maybe(math.random(-8, 8) / 4),
    }
    records[id] = row
    lines[id] = ("%d;%s;%s;%s;%s;%s\n"):format(
      id,
      row.key or "",
      row.wide or "",
      row.word and "=" .. row.word or "",
      row.text and "=" .. row.text or "",
      row.x or ""
    )
  end
  local rows, every = lutra.source_of(table.concat(lines)):match(LINE), data.pick { 1, 1, 2, 5 }
  local kept = {}
  for _, row in ipairs(records) do
    kept[#kept + 1] = row.id % every == 0 and row or nil
  end
  return rows:where("id % $every == 0", { every = every }), kept
end

local function same_records(expected, rows)
  local records = rows:records()
  assert.equal(#expected, #records)
  for index, record in ipairs(records) do
    for _, column in ipairs(rows:columns()) do
      local want, got = expected[index][column.name], record[column.name]
      if
        want ~= got
        or math.type(tonumber(tostring(want)) and want)
          ~= math.type(tonumber(tostring(want)) and got)
      then
        error(("row %d, %s: %s, not %s"):format(index, column.name, got, want))
      end
    end
  end
end

local function property(name, check)
  it(name, function()
    math.randomseed(#name)
    for _, size in ipairs { 0, 1, 2, 7, 30, 30, 30, 100, 100, 513, 1100, 9000 } do
      check(random_table(size))
    end
  end)
end

local KEYS = { "key", "wide", "word", "text", "x" }

local function random_keys()
  local first = math.random(#KEYS)
  return table.move(
    { table.unpack(KEYS, first) },
    1,
    math.random(0, math.min(3, #KEYS - first + 1)),
    1,
    {}
  )
end

local function key_of(row, keys)
  local parts = {}
  for index, key in ipairs(keys) do
    parts[index] = tostring(row[key])
  end
  return table.concat(parts, "|")
end

local function groups_of(records, keys)
  local groups, by_key = {}, {}
  for _, row in ipairs(records) do
    local key = key_of(row, keys)
    if not by_key[key] then
      by_key[key] = {}
      groups[#groups + 1] = by_key[key]
    end
    table.insert(by_key[key], row)
  end
  return groups
end

local function copy(row, more)
  return setmetatable(more, { __index = row })
end

describe("the operation", function()
  property("where", function(rows, records)
    local expected = {}
    for _, row in ipairs(records) do
      expected[#expected + 1] = (row.wide and row.wide > 0 or row.word == "ab")
          and row.text ~= "t1"
          and row
        or nil
    end
    same_records(expected, rows:where "(wide > 0 or word == 'ab') and text ~= 't1'")
  end)

  property("with and select", function(rows, records)
    local expected = {}
    for index, row in ipairs(records) do
      local sum = row.key and row.wide and row.key + row.wide
      expected[index] =
        copy(row, { sum = sum, twice = sum and 2 * sum, label = row.text or row.word, n = index })
    end
    local result =
      rows:with({ "sum = key + wide", "twice = 2 * sum", label = "text or word", n = "row()" })
    same_records(expected, result)
    same_records(expected, result:select("twice", "id"))
  end)

  property("head and tail", function(rows, records)
    local count = math.random(0, #records + 2)
    same_records(table.move(records, 1, math.min(count, #records), 1, {}), rows:head(count))
    same_records(
      table.move(records, math.max(#records - count + 1, 1), #records, 1, {}),
      rows:tail(count)
    )
  end)

  property("concat", function(rows, records)
    local others, more = random_table(20)
    local expected = table.move(records, 1, #records, 1, {})
    for _, row in ipairs(more) do
      expected[#expected + 1] = { text = row.text, key = row.wide, extra = row.x }
    end
    same_records(expected, rows:concat(others:select("text", "key = wide", "extra = x")))
  end)

  property("sort", function(rows, records)
    local keys, given = random_keys(), {}
    for index, key in ipairs(keys) do
      given[index] = data.pick { "", "-" } .. key
    end
    table.sort(records, function(a, b)
      for index, key in ipairs(keys) do
        if a[key] ~= b[key] then
          return b[key] == nil or a[key] ~= nil and (a[key] < b[key]) == (given[index] == key)
        end
      end
      return a.id < b.id
    end)
    same_records(records, rows:sort(given))
  end)

  property("join", function(rows, records)
    local others, more = random_table(40)
    local left, right = table.unpack(
      data.pick { { "key", "key" }, { "key", "wide" }, { "text", "text" }, { "word", "text" } }
    )
    local expected = {}
    for _, row in ipairs(records) do
      local before = #expected
      for _, other in ipairs(more) do
        expected[#expected + 1] = row[left]
            and row[left] == other[right]
            and copy(row, { other = other.id })
          or nil
      end
      expected[before + 1] = expected[before + 1] or row
    end
    same_records(expected, rows:join(others:select(right, "other = id"), left .. " = " .. right))
  end)

  property("group", function(rows, records)
    local keys, expected = random_keys(), {}
    local groups = groups_of(records, keys)
    groups[1] = groups[1] or #keys == 0 and {} or nil
    for index, group in ipairs(groups) do
      local values, words, sum = {}, {}, 0
      for _, row in ipairs(group) do
        values[#values + 1], words[#words + 1], sum = row.wide, row.word, sum + (row.wide or 0)
      end
      local result = { n = #group, present = #values, first = values[1], last = values[#values] }
      result.sum, result.mean = values[1] and sum, values[1] and sum / #values
      result.words = words[1] and table.concat(words, "+")
      table.sort(values)
      table.sort(words)
      result.low, result.high, result.top = values[1], values[#values], words[#words]
      result.p50, result.p99_9 = values[(#values + 1) // 2], values[(#values * 999 + 999) // 1000]
      expected[index] = copy(group[1], result)
    end
    same_records(
      expected,
      rows:group(keys, {
        n = "count()",
        present = "count(wide)",
        sum = "sum(wide)",
        mean = "mean(wide)",
        first = "first(wide)",
        last = "last(wide)",
        low = "min(wide)",
        high = "max(wide)",
        top = "max(word)",
        p50 = "p50(wide)",
        p99_9 = "p99_9(wide)",
        words = "concat(word, '+')",
      })
    )
  end)

  property("over", function(rows, records)
    local keys = random_keys()
    for _, group in ipairs(groups_of(records, keys)) do
      for index, row in ipairs(group) do
        local before, wide = group[index - 1] or { n = 0 }, row.wide
        row.before, row.after = before.text, (group[index + 1] or {}).wide
        row.n, row.seen = before.n + (wide and wide > 0 and 1 or 0), wide or before.seen
        row.sum = wide and wide + (before.sum or 0) or before.sum
        row.low = wide and math.min(wide, before.low or wide) or before.low
        row.high = wide and math.max(wide, before.high or wide) or before.high
      end
    end
    same_records(
      records,
      rows:over(keys, {
        before = "prev(text)",
        after = "next(wide)",
        n = "count(wide > 0)",
        seen = "last(wide)",
        sum = "sum(wide)",
        low = "min(wide)",
        high = "max(wide)",
      })
    )
  end)

  property("pair", function(rows, records)
    local stacks = {}
    for index, row in ipairs(records) do
      local stack = stacks[row.word or NULL] or {}
      stacks[row.word or NULL] = stack
      if row.x and row.x < 0 and #stack > 0 then
        row.mate = table.remove(stack)
        records[row.mate].mate = index
      end
      row.parent, row.depth = stack[#stack], #stack
      stack[#stack + 1] = row.x and row.x > 0 and index or nil
    end
    same_records(records, rows:pair { by = "word", open = "x > 0", close = "x < 0" })
  end)

  property("map", function(rows, records)
    local calls, distinct = 0, {}
    for _, row in ipairs(records) do
      row.size, row.upper = row.text and #row.text, row.text and row.text:upper()
      distinct[row.text or NULL] = row.text
    end
    same_records(
      records,
      rows:map("text", { "size", "upper" }, function(text)
        calls, distinct[text] = calls + 1, assert(distinct[text]) and nil
        return #text, text:upper()
      end)
    )
    assert.is_nil(next(distinct))
    assert.is_true(calls <= #records)
  end)

  it("where, group and over, on enough rows for several cores", function()
    local count = 100000
    local rows = lutra.source_of(("x\n"):rep(count)):match(lutra.rule "x"):with {
      "key = row() * 7919 % 11",
      "n = row() % 5 > 0 and row()",
    }
    local totals, latest, before, after, kept = {}, {}, {}, {}, {}
    for row = 1, count do
      local key, n = row * 7919 % 11, row % 5 > 0 and row or nil
      local total = totals[key] or { key = key, sum = 0, count = 0 }
      total.sum, total.count = total.sum + (n or 0), total.count + (n and 1 or 0)
      total.first, total.last, totals[key] = total.first or n, n or total.last, total
      before[row], after[latest[key] or 0], latest[key] = latest[key] or 0, row, row
      kept[#kept + 1] = key == 3 and n or nil
    end
    local folds = { "sum = sum(n)", "count = count(n)", "first = first(n)", "last = last(n)" }
    assert.same({ table.unpack(totals, 0, 10) }, rows:group("key", folds):sort("key"):records())
    local linked = rows:over("key", { "before = prev(row()) or 0", "after = next(row()) or 0" })
    local wrong = "count(before ~= $before[row()] or after ~= ($after[row()] or 0))"
    assert.equal(0, linked:value(wrong, { before = before, after = after }))
    assert.equal(table.concat(kept, " "), rows:where("key == 3 and n"):value "concat(n, ' ')")
  end)

  it("spans, against counting each instant", function()
    math.randomseed(9)
    for _ = 1, 200 do
      local events, stack, slices = {}, {}, {}
      for index = 1, math.random(0, 14) do
        local ts, opens = math.random(0, 30), math.random(2) == 1
        events[index] = { ts, opens }
        if opens then
          stack[#stack + 1] = { ts = ts, depth = #stack, parent = stack[#stack], covered = {} }
          slices[#slices + 1] = stack[#stack]
        elseif #stack > 0 then
          local slice = table.remove(stack)
          slice.stop = ts
          for instant = slice.ts, slice.parent and ts - 1 or -1 do
            slice.parent.covered[instant] = true
          end
        end
      end
      local expected = {}
      for _, slice in ipairs(slices) do
        slice.self = 0
        for instant = slice.ts, (slice.stop or 0) - 1 do
          slice.self = slice.self + (slice.covered[instant] and 0 or 1)
        end
        local timed = slice.stop and slice.stop >= slice.ts
        expected[#expected + 1] = timed
            and { slice.ts, slice.stop - slice.ts, slice.self, slice.depth }
          or nil
      end
      local rows, marks = data
        .table({ "ts:instant", "opens:bool" }, events)
        :spans { open = "opens", close = "not opens" }
      assert.same(expected, data.rows(rows, "ts", "dur", "self", "depth"))
      assert.equal(#stack, marks:value "count(kind == 'unfinished')")
      assert.equal(#slices - #expected, marks:value "count(opens)")
    end
  end)
end)
