-- Tells a change between two sampled runs from the chance of where their samples fell.
local lutra = require "lutra"

local sampling = {}

-- The risk that any key is called changed by chance alone.
local RISK = 0.05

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
  return changes
    :beside(sums:head(#changes):select "variance")
    :with(
      { "beyond_noise = (1.0 * number(change) * number(change) > $squares * variance) == true" },
      { squares = squares }
    )
    :drop "variance"
end

return sampling
