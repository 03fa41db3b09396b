-- Whether one set of runs lies above another by more than chance: the one-sided rank test of Mann and Whitney.
-- Its statistic is the number of inversions: pairs in which the run before is not below the run after. A tie
-- counts as one, which can only make the test more careful.
local noise = {}

-- Of all comparisons of equal sets, at most one in so many finds growth in any key.
local ODDS = 20

---@param n integer
---@param m integer
---@return number # in how many orders n runs of one set and m of another can lie
local function orders(n, m)
  local count = 1.0
  for index = 1, math.min(n, m) do
    count = count * (math.max(n, m) + index) / index
  end
  return count
end

---The orders with each number of inversions are the coefficients of a Gaussian binomial.
---@param n integer
---@param m integer
---@return fun(inversions: integer): number
local function exact_chances(n, m)
  local counts = { [0] = 1 }
  for inversions = 1, n * m do
    counts[inversions] = 0
  end
  for index = 1, n do
    for inversions = n * m, m + index, -1 do
      counts[inversions] = counts[inversions] - counts[inversions - m - index]
    end
    for inversions = index, n * m do
      counts[inversions] = counts[inversions] + counts[inversions - index]
    end
  end
  for inversions = 1, n * m do
    counts[inversions] = counts[inversions] + counts[inversions - 1]
  end
  return function(inversions)
    return counts[inversions] / counts[n * m]
  end
end

---For sets too large to count in 64 bits: a close upper bound of the normal distribution's tail.
---@param n integer
---@param m integer
---@return fun(inversions: integer): number
local function normal_chances(n, m)
  local deviation = math.sqrt(n * m * (n + m + 1) / 12)
  return function(inversions)
    local z = (n * m / 2 - inversions - 0.5) / deviation
    local distance, density = math.abs(z), math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    local tail = 2 * density / (distance + math.sqrt(z * z + 8 / math.pi))
    if z > 0 then
      return tail
    end
    return 1 - tail
  end
end

---@param n integer
---@param m integer
---@return fun(inversions: integer): number # the chance of so few, if the two sets are alike
function noise.chances(n, m)
  local fewer, more = math.min(n, m), math.max(n, m)
  if orders(n, m) < 2 ^ 62 then
    return exact_chances(fewer, more)
  end
  return normal_chances(fewer, more)
end

---Each of many keys has its own chance to look slower, so the bar is shared among them, as Bonferroni does.
---@param keys integer
---@return number # the chance up to which growth is beyond the noise
function noise.bar(keys)
  return 1 / (ODDS * math.max(keys, 1))
end

---@param n integer
---@param m integer
---@param keys integer
---@return boolean # whether any growth at all could be beyond the noise
function noise.are_enough(n, m, keys)
  return orders(n, m) + 0.5 >= ODDS * math.max(keys, 1)
end

---@param keys integer
---@return integer # on each side
function noise.runs_needed(keys)
  local runs = 1
  while not noise.are_enough(runs, runs, keys) do
    runs = runs + 1
  end
  return runs
end

return noise
