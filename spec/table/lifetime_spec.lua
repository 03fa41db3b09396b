-- Columns are shared, copied on first use and collected. The sanitizers see what these specs miss.
local host = require "spec.support.host"
local lutra = require "lutra"

describe("views that share their columns", function()
  for seed = 1, 4 do
    it(
      "hold their values through random operations, loops and collections, seed " .. seed,
      function()
        local result = host.run(host.root .. "/spec/support/shuffle.lua", seed, 900)
        assert.same({ 0, "" }, { result.status, result.err })
        assert.is_true(tonumber(result.out) > 5000)
      end
    )
  end

  it("can be aggregated inside a loop over their rows", function()
    local builder = lutra.builder { "n:int" }
    for n = 1, 100000 do
      builder:add(n)
    end
    local rows, sum = builder:finish():where "n % 1000 == 0", 0
    builder = nil -- luacheck: no unused
    collectgarbage()
    for _, n in rows:rows "n" do
      sum = sum + n + rows:value "sum(n)"
    end
    assert.equal(101 * 5050000, sum)
  end)

  it("give an error from a loop that a finaliser has brought back", function()
    local result = host.run(host.file(
      [[
        local lutra, revived = require "lutra", nil
        do
          local keeper = setmetatable({}, { __gc = function(self) revived = self end })
          keeper.step = lutra.source_of(("a\n"):rep(100000)):match(lutra.rule "{x:rest}"):rows "x"
        end
        collectgarbage()
        collectgarbage()
        revived.step(nil, 90000)
      ]],
      "revive.lua"
    ))
    assert.equal(1, result.status)
    assert.matches("revive.lua:8: the table of this loop has been collected", result.err)
  end)
end)
