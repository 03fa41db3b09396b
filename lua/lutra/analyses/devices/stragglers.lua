-- Which of a job's ranks the others wait for, if the evidence is clear.
local lutra = require "lutra"

local stragglers = {}

-- A straggler waits less than any other rank by this share of the step's longest window, in this share of the steps.
local LEAD, MOST_STEPS = 1 / 10, 3 / 4

---A stage of a pipeline comes late to an all-reduce because it has waited in a receive. So the time that a rank spends
---in other communication, beyond the least that any rank does, is taken off its lead.
---@param times lutra.Table # number, step, wait; and the time `elsewhere`, in communication that has no `wait`
---@param shared lutra.Table # step, window
---@param count integer # of ranks
---@return lutra.Table # for each step in which all have a wait: the `number` of the rank with the least, its `lead`,
---whether that `is_ahead` far enough, and whether it `is_clear` even so
function stragglers.leaders(times, shared, count)
  return times
    :with("elsewhere = elsewhere or zero(wait)")
    :sort("step", "wait")
    :over("step", "lead = next(wait) - wait")
    :group("step", {
      "number = first(number)",
      "lead = first(lead)",
      "excuse = first(elsewhere) - min(elsewhere)",
      "ranks = count()",
    })
    :where("ranks == $count", { count = count })
    :join(shared, "step")
    :with({
      "is_ahead = lead > 0 and lead >= $share * window",
      "is_clear = is_ahead and lead - excuse >= $share * window",
    }, { share = LEAD })
end

local ELSEWHERE = "rank %d waits least in collectives, but spends that time in sends, receives or other "
  .. "communication, where it may itself be waiting, as a stage of a pipeline does"

---@param all lutra.Rank[]
---@param steps lutra.Table # from `leaders`
---@return integer? # the number of the straggler
---@return string # the evidence, or why there is none
function stragglers.verdict(all, steps)
  if #steps == 0 then
    return nil, "no step has an all-reduce or the like that can be matched on every rank"
  end
  local most = steps
    :where("is_clear")
    :group("number", { "steps = count()", "lead = median(lead)" })
    :sort "-steps"
  local best = most:records()[1] or { steps = 0 }
  local excused = steps:where "is_ahead and not is_clear"
  if best.steps < MOST_STEPS * #steps and #excused > 0 then
    return nil, ELSEWHERE:format(all[excused:get "number"].rank)
  elseif best.steps < MOST_STEPS * #steps then
    local rule = "a straggler waits less than every other rank by a tenth of a step"
    if #steps == 1 then
      return nil, rule .. ", and no rank does so"
    elseif best.steps == 0 then
      return nil, ("%s, and no rank does so in any of the %d steps"):format(rule, #steps)
    end
    local cause =
      "%s, in three quarters of the steps, and no rank does so in more than %d of the %d"
    return nil, cause:format(rule, best.steps, #steps)
  end
  local rank = all[best.number]
  local lead = lutra.show(best.lead, most:unit "lead")
  local evidence = ("it waits %s less than any of them"):format(lead)
  if #steps > 1 then
    evidence = ("it waits about %s less in each step than any of them. That holds in %d of %d steps"):format(
      lead,
      best.steps,
      #steps
    )
  elseif rank.has_steps then
    evidence = evidence .. ", in the one step that can be compared"
  end
  local text = ("The straggler is rank %d (%s). The others wait for it in collectives: %s"):format(
    rank.rank,
    rank.name,
    evidence
  )
  if not rank.world_size then
    text = text .. ". The files do not say whether the job has more ranks"
  end
  return best.number, text .. "."
end

return stragglers
