-- Which of several ranks the others wait for. The rows here are those of `usage.by`, with the `number` of their
-- trace, its `rank`, and its name as `trace`.
local lutra = require "lutra"

local ranks = {}

local TOTALS = {
  "rank = first(rank)",
  "trace = first(trace)",
  "communication = sum(communication)",
  "busy = sum(busy)",
  "window = max(window)",
}

---The others wait for the slowest rank inside each collective, so that rank spends the least time in them.
---Where some rank does not communicate, the busiest is taken.
---@param totals lutra.Table # a row for each rank, and perhaps step
---@param keys string[] # of the rows that are compared
---@return lutra.Table # with `straggler`
local function compared(totals, keys)
  return totals:over(keys, {
    "lateness = whole(min(communication)) > 0 and -communication or busy",
    "is_latest = lateness == whole(max(lateness))",
    "straggler = is_latest and whole(count(is_latest)) == 1 and whole(count()) > 1",
  })
end

---@param row table
---@return string
local function name_of(row)
  return row.rank and ("rank %d (%s)"):format(row.rank, row.trace) or row.trace
end

---@param totals lutra.Table # from `compared`
---@param scope string # what the figures cover, if not all
---@return string
local function verdict(totals, scope)
  local late = totals:where("straggler"):records()[1]
  if not late then
    return "No rank is slower than all the others."
  end
  local measure = totals:value "min(communication)" > 0 and "communication" or "busy"
  local usual = totals:where("not straggler"):value(("median(%s)"):format(measure))
  return ("The straggler is %s. It %s%s: %s, against a median of %s for the others."):format(
    name_of(late),
    measure == "busy" and "is busy the longest" or "spends the least time in communication",
    scope,
    lutra.show(late[measure], totals:unit "busy"),
    lutra.show(usual, totals:unit "busy")
  )
end

local UNLIKE =
  "No straggler is named: the traces share no step, and one is over a quarter longer than another."

---Ranks are compared over the same work: the steps that all have, or else whole traces of about one length.
---@param rows lutra.Table # by device
---@param steps lutra.Table # by device and step
---@return lutra.Table # the rows, with `straggler`
---@return string # a note
function ranks.with_straggler(rows, steps)
  local totals, scope = rows:group("number", TOTALS), ""
  local numbered = steps:where("step"):over("step", "ranks = count_distinct(number)")
  local shared = numbered:where("ranks == $count", { count = #totals })
  if #shared > 0 and #shared < #numbered then
    totals, scope = shared:group("number", TOTALS), ", in the steps that all ranks have"
  elseif #shared == 0 and totals:value "max(window) / min(window) > 1.25" then
    return rows:with "straggler = false", UNLIKE
  end
  totals = compared(totals, {})
  return rows:join(totals:select("number", "straggler"), "number"), verdict(totals, scope)
end

---@param rows lutra.Table # by device and step
---@return lutra.Table # with `straggler`
---@return string? # a note
function ranks.with_stragglers_by_step(rows)
  local totals = compared(rows:where("step"):group({ "step", "number" }, TOTALS), { "step" })
  local most = totals
    :where("straggler")
    :group({ "rank", "trace" }, "steps = count()")
    :sort("-steps")
    :records()[1]
  local note = "The straggler is %s in %d of %d steps."
  return rows:join(totals:select("step", "number", "straggler"), { "step", "number" }),
    most and note:format(name_of(most), most.steps, #totals:group "step")
end

return ranks
