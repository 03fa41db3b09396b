-- Prints how many nanoseconds one operation takes on two made-up tables of spans.
--
-- usage: lutra time.lua sort|intersect|asof|asof-few ROWS shuffled|ordered
local lutra = require "lutra"
local now = require("lutra.core").now

local work, count, order = arg[1], math.tointeger(arg[2]), arg[3]
local KEYS, GAP = 100, 1000 -- a key's spans are KEYS * GAP apart on average, and as long

-- Squaring modulo a prime scatters numbers well enough, and is far faster than a loop in Lua.
local SCATTER = "r = (r * r + $seed) % 2147483647"

local function spans(id, seed)
  local whole = lutra.builder { "ts", "dur" }
  whole:add(0, count)
  local ts = order == "ordered" and "row() * $GAP + r % $GAP" or "r * 7 % ($count * $GAP)"
  local rows = whole:finish():buckets(1):select "r = row() * 48271 % 2147483647"
  return rows
    :with({
      SCATTER,
      SCATTER,
      "key = r % $KEYS",
      SCATTER,
      "ts = instant(" .. ts .. ")",
      SCATTER,
      "dur = duration(1 + r % (2 * $KEYS * $GAP))",
      id .. " = row()",
    }, { seed = seed, count = count, GAP = GAP, KEYS = KEYS })
    :drop "r"
end

local a, b = spans("a", 1), spans("b", 2)
local few = b:where("b % 1000 == 0"):drop "dur"

local WORK = {
  sort = function()
    return a:sort("key", "ts"):get "ts", b:sort("key", "ts"):get "ts" -- a sort waits until it is read
  end,
  intersect = function()
    return a:intersect(b, "key")
  end,
  asof = function()
    return a:asof(b:drop "dur", "key")
  end,
  ["asof-few"] = function()
    return a:asof(few, "key")
  end,
}

-- The first run gets the memory from the system, as the benchmark's untimed runs do.
WORK[work]()
collectgarbage()
local start = now()
WORK[work]()
print(now() - start)
