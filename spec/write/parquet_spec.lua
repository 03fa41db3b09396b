-- Parquet's frame. spec/checks/parquet.lua has other programs read the values.
local data = require "spec.support.data"
local host = require "spec.support.host"

-- Thrift's compact encoding, as lists by id.
local function varint(bytes, at)
  local value, shift = 0, 0
  repeat
    value, shift, at = value | (bytes:byte(at) & 0x7f) << shift, shift + 7, at + 1
  until bytes:byte(at - 1) < 0x80
  return value, at
end

local function read(bytes, at, kind)
  if kind == 5 or kind == 6 or kind == 8 then
    local value, after = varint(bytes, at)
    return kind == 8 and bytes:sub(after, after + value - 1) or value // 2,
      kind == 8 and after + value or after
  end
  local found, head, id = {}, bytes:byte(at), 0
  if kind == 9 then
    for index = 1, head >> 4 do
      found[index], at = read(bytes, index == 1 and at + 1 or at, head & 15)
    end
    return found, #found == 0 and at + 1 or at
  end
  while bytes:byte(at) ~= 0 do
    id = id + (bytes:byte(at) >> 4)
    found[id], at = read(bytes, at + 1, bytes:byte(at) & 15)
  end
  return found, at + 1
end

describe("a Parquet file", function()
  it("has offsets and sizes that lead to its pages", function()
    local file = data
      .table({ "n:duration", "s:text" }, { { 5, "a" }, { data.NULL, "b" }, { -2, "a" } })
      :render "parquet"
    local length = ("<I4"):unpack(file, #file - 7)
    local footer, at = read(file, #file - 7 - length, 12), 4
    assert.same({ "PAR1", "PAR1", 3 }, { file:sub(1, 4), file:sub(-4), footer[3] })
    assert.same({ { "lutra.units", '{"n":"duration"}' } }, footer[5])
    for _, chunk in ipairs(footer[4][1][1]) do
      local column = chunk[3]
      local dictionary, body = read(file, column[11] + 1, 12)
      local page, values = read(file, column[9] + 1, 12)
      assert.same(
        { at, 2, 2, column[9] + 1 },
        { column[11], dictionary[1], dictionary[7][1], body + dictionary[3] }
      )
      assert.same({ 0, 3, at + column[7] + 1 }, { page[1], page[5][1], values + page[3] })
      at = at + column[7]
    end
    assert.equal(#file - 8 - length, at)
    assert.same(
      { [3] = 1, [5] = ("<i8"):pack(5), [6] = ("<i8"):pack(-2) },
      footer[4][1][1][1][3][12]
    )
  end)
end)

describe("a name that ends in .parquet", function()
  local demo = host.quote(host.sample "demo.ftrace")

  it("chooses Parquet for a table and for an export", function()
    local commands = "lutra top %s -o t.parquet; lutra export %s -o e.parquet; lutra -e trace.sched %s -o s.parquet\n"
      .. "for file in t.parquet e.parquet/slices.parquet s.parquet; do head -c 4 $file; done"
    assert.equal("PAR1PAR1PAR1", host.with_files({}, commands:format(demo, demo, demo)).out)
  end)

  it("gets a warning if an export leaves it from before", function()
    local result = host.with_files(
      { ["e/old.parquet"] = "", ["e/notes.txt"] = "" },
      "lutra export " .. demo .. " --as parquet -o e"
    )
    assert.matches("e also holds files that are not from this export: old.parquet\n", result.err)
  end)
end)
