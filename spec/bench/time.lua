-- Prints how many nanoseconds one operation takes on two made-up tables of spans.
--
-- usage: lutra time.lua sort|intersect|asof ROWS shuffled|ordered
local lutra = require "lutra"
local now = require("lutra.core").now

local work, count, order = arg[1], math.tointeger(arg[2]), arg[3]
local KEYS, GAP = 100, 1000 -- a key's spans are KEYS * GAP apart on average, and as long

local function spans(id, seed)
  local builder = lutra.builder { "key:int", "ts:instant", "dur:duration", id .. ":int" }
  math.randomseed(seed)
  for row = 1, count do
    local ts = order == "ordered" and row * GAP + math.random(GAP) or math.random(count * GAP)
    builder:add(math.random(KEYS), ts, math.random(2 * KEYS * GAP), row)
  end
  return builder:finish()
end

local a, b = spans("a", 1), spans("b", 2)

local WORK = {
  sort = function()
    return a:sort("key", "ts"), b:sort("key", "ts")
  end,
  intersect = function()
    return a:intersect(b, "key")
  end,
  asof = function()
    return a:asof(b:drop "dur", "key")
  end,
}

-- The first run gets the memory from the system, as the benchmark's untimed runs do.
WORK[work]()
collectgarbage()
local start = now()
WORK[work]()
print(now() - start)
