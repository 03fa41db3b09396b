-- The ranks of a job: whether they are of one job and complete, and how long each waits for the others.
local coverage = require "lutra.models.common.coverage"
local matching = require "lutra.analyses.devices.matching"
local stragglers = require "lutra.analyses.devices.stragglers"
local usage = require "lutra.analyses.devices.usage"

local ranks = {}

---What is kept of one rank's trace.
---@class lutra.Rank
---@field name string # of the trace
---@field rank? integer
---@field world_size? integer
---@field largest_group? integer
---@field is_whole boolean # it lacks no collective
---@field has_steps boolean # otherwise all its work counts as step 0
---@field steps lutra.Table # step: those that are chosen
---@field all_steps lutra.Table # step, window
---@field collectives lutra.Table

---@param trace lutra.Trace
---@param work lutra.Table
---@return lutra.Table # ts, dur, step; and its `window`, which the profiler may state
local function step_windows(trace, work)
  local stated = trace.device_steps:group("step", "stated = max(window)")
  return usage.step_windows(work):join(stated, "step"):with "window = stated or dur"
end

---@param trace lutra.Trace
---@param work lutra.Table
---@param options lutra.Selection
---@return lutra.Table # the communication, and whether each `is_chosen`
local function communication_in(trace, work, options)
  local calls = work:where("kind == 'communication'"):with "_call = row()"
  local chosen = trace:overlapping(calls, options):select("_call", "is_chosen = true")
  return calls:join(chosen, "_call")
end

---@param trace lutra.Trace
---@param options lutra.Selection # which chooses steps
---@return lutra.Rank
function ranks.of(trace, options)
  local work = matching.with_operations(trace.device_work)
  local has_steps = work:value "count(step)" > 0
  if not has_steps then
    work = work:with "step = 0"
  end
  local chosen = trace:narrow(work, { where = options.where })
  local all_steps = step_windows(trace, work)
  local windows = all_steps:semi_join(chosen, "step")
  local collectives = matching.of_rank(communication_in(trace, work, options))
  return {
    name = trace.name,
    rank = work:value "first(rank)",
    world_size = work:value "first(world_size)",
    largest_group = collectives:value "max(size)",
    is_whole = #coverage.gaps(trace, "device"):where "cause ~= 'only collectives'" == 0,
    has_steps = has_steps,
    steps = trace:narrow(windows, trace:window(options)):group "step",
    all_steps = all_steps:group("step", "window = max(window)"),
    collectives = collectives,
  }
end

---@param all lutra.Rank[]
---@param part "steps"|"all_steps"|"collectives"
---@return lutra.Table # those tables end to end, with the `number` of each one's trace, and its `rank`
local function together(all, part)
  local parts = {}
  for number, rank in ipairs(all) do
    local own = { number = number, rank = rank.rank }
    parts[number] = rank[part]:with({ "number = $number" }, own)
    if rank.rank then
      parts[number] = parts[number]:with({ "rank = $rank" }, own)
    end
  end
  return parts[1]:concat(table.unpack(parts, 2)):ensure "rank"
end

---@param all lutra.Rank[]
---@return lutra.Table # step, window: those that all ranks have
local function shared_steps(all)
  return together(all, "all_steps")
    :group("step", { "ranks = count()", "window = max(window)" })
    :where("ranks == $count", { count = #all })
    :drop "ranks"
end

---@param all lutra.Rank[]
---@return string? # why they cannot be of one job
function ranks.mismatch(all)
  local first, is_given, shared = all[1], {}, shared_steps(all)
  for _, rank in ipairs(all) do
    if rank.world_size ~= first.world_size then
      return ("the files are of different jobs, with %s and %s ranks"):format(
        first.world_size or "an unknown number of",
        rank.world_size or "an unknown number of"
      )
    elseif rank.rank and is_given[rank.rank] then
      return ("rank %d is given twice"):format(rank.rank)
    elseif rank.has_steps ~= first.has_steps or #shared == 0 then
      return "the files have no step in common, so they may be of different jobs"
    end
    if rank.rank then
      is_given[rank.rank] = true
    end
  end
end

---@param all lutra.Rank[]
---@return string? # why some rank's work may be missing
---@return integer # how many ranks the job has, as far as the files say
function ranks.incomplete(all)
  local size = all[1].world_size or #all
  for _, rank in ipairs(all) do
    if not rank.rank then
      return ("%s does not say which rank it is, so others may be missing"):format(rank.name), size
    end
    size = math.max(size, rank.rank + 1, rank.largest_group or 0)
  end
  if size > #all then
    local problem = "%d of the job's %d ranks are missing"
    if size - #all == 1 then
      problem = "%d of the job's %d ranks is missing"
    end
    return problem:format(size - #all, size), size
  end
  for _, rank in ipairs(all) do
    if not rank.is_whole then
      return ("%s lacks some of its device's work"):format(rank.name), size
    end
  end
  return nil, size
end

---@param all lutra.Rank[]
---@return lutra.Table # their collectives, as `matching.matched` gives them, each with its `number` and `rank`
function ranks.matched(all)
  local calls = together(all, "collectives")
  local _, size = ranks.incomplete(all)
  if size == 2 and #all == 2 then -- two ranks can form only one group, so their collectives need not name it
    calls = calls:with { "size = if group then size else 2 end", "group = group or ''" }
  end
  -- Without steps, only an equal count on another device shows that the recording began at the same collective.
  local is_unchecked = not all[1].has_steps and #calls:group { "number", "device" } < 2
  if ranks.mismatch(all) then
    calls = calls:with "group = null('')"
  elseif is_unchecked then
    calls = calls:with "group = if collective_id then group end"
  end
  return matching.matched(calls)
end

---@param all lutra.Rank[]
---@param calls lutra.Table # from `ranks.matched`
---@param lack? string # why some rank is not among them, if that is known
---@return lutra.Table # number, step, wait, and whether it is the `straggler` there
---@return string # a note that names the straggler, or says why none is named
function ranks.compared(all, calls, lack)
  local shared = shared_steps(all):semi_join(together(all, "steps"), "step")
  local times = calls
    :semi_join(shared, "step")
    :group(
      { "number", "step" },
      { "elsewhere = sum(if not wait then dur end)", "wait = sum(wait)" }
    )
    :where "wait"
  local waits, steps = times:drop "elsewhere", stragglers.leaders(times, shared, #all)
  local straggler, reason = nil, ranks.mismatch(all) or lack or ranks.incomplete(all)
  if not reason and #shared == 0 then
    reason = "no step has work among what is chosen"
  elseif not reason then
    straggler, reason = stragglers.verdict(all, steps)
  end
  if not straggler then
    return waits:with "straggler = false", ("No straggler is named: %s."):format(reason)
  end
  local led = steps:where("is_clear and number == $straggler", { straggler = straggler })
  return waits:join(led:select("number", "step", "straggler = true"), { "number", "step" }), reason
end

return ranks
