local data = require "spec.support.data"

-- A random forest, and each row's path of keys as text.
local function forest(count, keys)
  local rows, paths = {}, {}
  for row = 1, count do
    local parent, key = math.random(math.max(row - 6, 0), row - 1), math.random(keys)
    if math.random(20) == 1 then
      parent = 0
    end
    rows[row], paths[row] = { parent, key }, (paths[parent] or "") .. "/" .. key
  end
  return data.table({ "parent:int", "key:int" }, rows), rows, paths
end

describe("t:paths", function()
  it("numbers equal paths alike, in order of first appearance", function()
    math.randomseed(1)
    for _, keys in ipairs { 1, 2, 50 } do
      local rows, _, paths = forest(2000, keys)
      local numbers, count, expected = {}, 0, {}
      for row, path in ipairs(paths) do
        if not numbers[path] then
          count = count + 1
          numbers[path] = count
        end
        expected[row] = numbers[path]
      end
      assert.same(expected, rows:paths("key"):values "node")
    end
  end)

  it("takes a row for a root unless its parent is earlier", function()
    local rows = data.table(
      { "parent:int" },
      { { 1 }, { 3 }, { -4 }, { data.NULL }, { 1 << 40 }, { 1 } }
    )
    assert.same({ 1, 1, 1, 1, 1, 2 }, rows:paths():values "node")
    assert.equal(0, #rows:head(0):paths():preorder())
    assert.matches("numbers of rows", data.failure(rows.paths, rows:with "parent = 'x'"))
  end)
end)

describe("t:preorder", function()
  it("agrees with a recursive walk", function()
    math.randomseed(2)
    local rows, list = forest(2000, 9)
    local children, expected, visited, open = {}, {}, 0, {}
    for row = 0, #list do
      children[row] = {}
    end
    for row, entry in ipairs(list) do
      table.insert(children[entry[1]], row)
    end
    local function visit(row, depth)
      local key, first = list[row][2], visited + 1
      local is_repeated = open[key] == true
      visited, open[key] = first, true
      for _, child in ipairs(children[row]) do
        visit(child, depth + 1)
      end
      expected[row], open[key] = { depth, first, visited - first + 1, is_repeated }, is_repeated
    end
    for _, root in ipairs(children[0]) do
      visit(root, 0)
    end
    assert.same(expected, data.rows(rows:preorder "key", "depth", "order", "size", "is_repeated"))
  end)
end)
