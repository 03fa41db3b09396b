-- Tells a change between two sampled runs from the chance of where their samples fell.
local functions = require "lutra.analyses.functions"
local lutra = require "lutra"

local sampling = {}

-- The risk that any key is called changed by chance alone.
local RISK = 0.05

-- What a sample adds to each metric.
local AMOUNTS =
  { self = "amount", total = "amount", self_samples = "count", total_samples = "count" }

---Samples fall at random, so the variance of a sum of them is the sum of their squares.
---@param trace lutra.Trace
---@param options lutra.Measurement
---@return lutra.Table? # the keys and `_variance`; nil for other metrics, or if the counts are not whole samples
---@return lutra.Table? # one row, with the `_value` that a sample adds on average
---@return string? # the event
function sampling.of(trace, options)
  local chosen, amount = functions.chosen(trace, options), AMOUNTS[options.metric]
  local event = chosen:ensure("event"):value "first(event)"
  if not amount or chosen:value "count(count ~= floor(count))" > 0 then
    return nil, nil, event
  end
  local amounts = chosen:with(("amount = 1.0 * number(%s)"):format(amount))
  local squares =
    functions.of(trace, amounts:where("count > 0"):with "amount = amount * amount / count")
  local variance = ("_variance = sum(%s)"):format(options.metric:match "^%a+")
  return squares:group(options.by, variance),
    amounts:group({}, "_value = sum(amount) / sum(count)"),
    event
end

---@param runs lutra.RunValues[]
function sampling.refuse_other_events(runs)
  for _, run in ipairs(runs) do
    if run.event and runs[1].event and run.event ~= runs[1].event then
      local problem =
        "the runs sample different events, %s and %s; choose one that both have with --event"
      lutra.fail(problem:format(lutra.show(runs[1].event), lutra.show(run.event)))
    elseif
      #run.rows > 0
      and #runs[1].rows > 0
      and run.rows:unit "_value" ~= runs[1].rows:unit "_value"
    then
      lutra.fail "only one of the runs states the time that its samples stand for; compare --metric self_samples"
    end
  end
end

---The more keys there are, the more of them stray far by chance, so the bar rises with their number.
---@param changes lutra.Table # of the two runs
---@param before lutra.RunValues
---@param after lutra.RunValues
---@return lutra.Table # with `beyond_noise`, in either direction
function sampling.with_noise(changes, before, after)
  local keys = {}
  for index, column in ipairs(before.variances:drop("_variance"):columns()) do
    keys[index] = column.name
  end
  local squares = 2 * math.log(math.max(#changes, 1) / RISK) -- of the number of standard deviations
  -- The keys may be null, so they are grouped and not joined.
  local sums = changes
    :select(keys)
    :concat(before.variances, after.variances)
    :group(keys, "variance = sum(_variance)")
  local constants =
    { squares = squares, first = before.sample:get "_value", second = after.sample:get "_value" }
  -- A run with few samples may have none in a function, which hides its variance. So it is also estimated from both.
  local from_both =
    "number(before or zero(after)) * $second + number(after or zero(before)) * $first"
  if not (constants.first and constants.second) then
    from_both = "0"
  end
  return changes
    :beside(sums:head(#changes):select "variance")
    :with({
      "square = 1.0 * number(change) * number(change) / $squares",
      ("beyond_noise = (square > variance and square > %s) == true"):format(from_both),
    }, constants)
    :drop("variance", "square")
end

return sampling
