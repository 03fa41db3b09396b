-- Prints how many nanoseconds an expression takes on a made-up table: the least of several runs.
--
-- usage: lutra branches.lua EXPRESSION
local lutra = require "lutra"
local now = require("lutra.core").now

local ROWS, RUNS = 2000000, 15

local whole = lutra.builder { "ts", "dur" }
whole:add(0, ROWS)
local rows = whole:finish():buckets(1):select({
  "r = row() * 48271 % 2147483647",
  "r = r * r % 2147483647",
  "n = r % 5",
  "c = n < 2",
  "narrow = r % 1000",
  "other_narrow = r % 999",
  "wide = r << 20",
  "other_wide = r << 21",
  "symbol = $words[n + 1]",
  "other_symbol = $words[r % 3 + 1]",
}, { words = { "R", "S", "D", "T", "Z" } })

local least = math.maxinteger
for _ = 1, RUNS do
  collectgarbage()
  local start = now()
  rows:select { value = arg[1] }
  least = math.min(least, now() - start)
end
print(least)
