-- Whether a comparison fails, as --fail-over and --floor decide.
local lutra = require "lutra"
local noise = require "lutra.analyses.diff.noise"

local gate = {}

---A key fails only if it passes both.
---@class lutra.Threshold
---@field percent? number
---@field amount? number
---@field is_time boolean # the amount has a unit
---@field text string

local USAGE =
  "--fail-over must be a share, an amount or both, such as 10%%, 1ms or 10%%,1ms, not '%s'"

---A bare number is a share if it comes first, and otherwise an amount.
---@param given string|number
---@return lutra.Threshold
function gate.threshold(given)
  local values, texts, is_time = {}, {}, false
  for part in (tostring(given) .. ","):gmatch "%s*(.-)%s*," do
    local digits, sign = part:match "^([%d.]+)(%%?)$"
    local value = tonumber(digits or "") or lutra.duration(part)
    local kind, text = "amount", part
    if value and digits and (sign == "%" or #texts == 0) then
      kind, text = "percent", ("%g%%"):format(value)
    end
    if not value or values[kind] then
      lutra.fail(USAGE:format(given), 2)
    elseif not digits then
      is_time = true
    end
    values[kind] = value
    table.insert(texts, text)
  end
  return {
    percent = values.percent,
    amount = values.amount,
    is_time = is_time,
    text = table.concat(texts, " and "),
  }
end

---@param rows lutra.Table # changes
---@param given? string|number # a share of the sum before, or an amount
---@return number
function gate.floor(rows, given)
  local text = tostring(given or "0.1%")
  local share = tonumber(text:match "^(.*)%%$" or "")
  if share then
    return math.abs(rows:value "sum(before) or 0") * share / 100
  end
  return tonumber(text)
    or lutra.duration(text)
    or lutra.fail(("--floor must be a share, a time or a number, not '%s'"):format(text), 2)
end

---Only the keys that reach the floor in some run are tested, so only they share the risk of a false alarm.
---@param rows lutra.Table # the changes of sets
---@param floor number
---@return lutra.Table # with `beyond_noise`, of growth, and without `_greatest`
---@return integer # how many keys are tested
function gate.with_noise(rows, floor)
  local tested = rows:value("count(_greatest >= $floor)", { floor = floor })
  local values = { floor = floor, bar = noise.bar(tested) }
  return rows
    :with(
      "beyond_noise = if _greatest >= $floor and chance <= $bar then true else false end",
      values
    )
    :drop "_greatest",
    tested
end

---@param before integer
---@param after integer
---@param keys integer
---@return string? # why so many runs cannot tell growth from noise
function gate.too_few(before, after, keys)
  if not noise.are_enough(before, after, keys) then
    local counted = keys .. " keys"
    if keys == 1 then
      counted = "1 key"
    end
    local problem =
      "too few runs to tell growth from noise in %s (%d before, %d after); record %d on each side"
    return problem:format(counted, before, after, noise.runs_needed(keys))
  end
end

---@param rows lutra.Table # changes
---@param threshold lutra.Threshold
---@param floor number
---@return lutra.Table # those that grew past it
function gate.past(rows, threshold, floor)
  local is_of_times = rows:unit "change" == "duration"
  if threshold.amount and #rows > 0 and threshold.is_time ~= is_of_times then
    local remedy = "not a time, so give a percentage and then a plain number, such as 0%,5"
    if is_of_times then
      remedy = "a time, so give the amount with its unit, such as 1ms"
    end
    lutra.fail("--fail-over: the metric is " .. remedy, 2)
  end
  local limits = { percent = threshold.percent or 0, amount = threshold.amount or 0, floor = floor }
  return rows:where(
    "change > $amount and after >= $floor and (percent > $percent or not percent)",
    limits
  )
end

---@param rows lutra.Table # changes
---@param grown lutra.Table # those that fail
---@param threshold lutra.Threshold
---@return string?
function gate.verdict(rows, grown, threshold)
  local gone = rows:value "100 * (sum(if status == 'gone' then abs(before) end) / sum(abs(before)))"
    or 0
  if #grown > 0 then
    local key, limit, growth = grown:get(grown:columns()[1].name), threshold.text, "new"
    if key == nil then
      key = "the one with no name"
    end
    if rows:has "beyond_noise" then
      limit = limit .. ", beyond the noise"
    end
    if grown:get "percent" then
      growth = "+" .. lutra.show(grown:get "percent", "percent")
    end
    return ("keys that grew by more than %s: %d; the largest growth is in %s (%s)"):format(
      limit,
      #grown,
      key,
      growth
    )
  elseif rows:value "count(not status)" == 0 then
    return "no key is in both traces, so nothing was compared"
  elseif gone > 50 then
    return ("the keys that are gone made up %s of the earlier total, so most of it was not compared"):format(
      lutra.show(gone, "percent")
    )
  end
end

---@param rows lutra.Table # changes
---@param given string|number # a time, a percentage or a number, as the metric is
---@return number
local function limit_of(rows, given)
  local text, unit = tostring(given), rows:unit "after"
  local limit, example = tonumber(text), "a plain number"
  if unit == "duration" then
    limit, example = lutra.duration(text), "a time with its unit, such as 500ms"
  elseif unit == "percent" then
    limit, example = tonumber(text:match "^(.*)%%$" or text), "a share, such as 5%"
  end
  return limit
    or lutra.fail(("--fail-above must be %s, like the metric, not '%s'"):format(example, text), 2)
end

---@param rows lutra.Table # changes
---@param given string|number # the limit
---@return string? # why the values after fail it, whatever they were before
function gate.limit_verdict(rows, given)
  if rows:value "count(after)" == 0 then
    return "nothing was measured after, so nothing was held to the limit"
  end
  local above = rows:where("after > $limit", { limit = limit_of(rows, given) }):sort "-after"
  if #above > 0 then
    return ("keys above the limit of %s: %d; the highest is %s (%s)"):format(
      given,
      #above,
      lutra.show(above:get(above:columns()[1].name) or "the one with no name"),
      lutra.show(above:get "after", above:unit "after")
    )
  end
end

return gate
