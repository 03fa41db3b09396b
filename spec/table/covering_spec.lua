local data = require "spec.support.data"
local lutra = require "lutra"

local function built(columns, rows)
  local builder = lutra.builder(columns)
  for _, row in ipairs(rows) do
    builder:add(table.unpack(row, 1, #columns))
  end
  return builder:finish()
end

local POINT, RANGE =
  { "key:int", "ts:int", "address:uint" }, { "key:int", "ts:int", "address:uint", "size:uint" }

local function found(points, ranges)
  return data.rows(
    built(POINT, points):covering(built(RANGE, ranges):with "found = row()", "key"),
    "found"
  )
end

describe("t:covering", function()
  it("agrees with a search of every range, around any address", function()
    for seed, base in ipairs { 0, math.maxinteger - 20, -40 } do
      math.randomseed(seed)
      local points, ranges, expected = {}, {}, {}
      for index = 1, 50 + seed do
        ranges[index] =
          { math.random(3), math.random(30), base + math.random(0, 39), math.random(0, 12) }
      end
      for index = 1, 600 do
        local key, ts, address, best =
          math.random(4), math.random(0, 30), base + math.random(0, 39), nil
        for row, range in ipairs(ranges) do
          local holds = not math.ult(address, range[3]) and address - range[3] < range[4]
          if
            range[1] == key
            and range[2] <= ts
            and holds
            and (not best or range[2] >= ranges[best][2])
          then
            best = row
          end
        end
        points[index], expected[index] = { key, ts, address }, { best or data.NULL }
      end
      assert.same(expected, found(points, ranges))
    end
  end)

  it("gives nulls for nulls, and where there are no ranges", function()
    local NULL = { data.NULL }
    local points = { { 1, 5, 7 }, { nil, 5, 7 }, { 1, nil, 7 }, { 1, 5, nil } }
    assert.same(
      { { 1 }, NULL, NULL, NULL },
      found(points, { { 1, 0, 0, -1 }, { 1, 1, nil, 9 }, { 1, 1, 0, nil } })
    )
    assert.same({ NULL, NULL, NULL, NULL }, found(points, {}))
  end)

  it("refuses addresses that are not integers", function()
    local rows = lutra.sql "select 1 as ts, 'a' as address, 1 as size"
    assert.matches(
      "'address' must hold integers",
      data.failure(rows.covering, rows:drop "size", rows)
    )
  end)
end)
