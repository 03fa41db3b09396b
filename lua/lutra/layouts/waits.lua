-- Waits for a CPU as text, for `why` and `latency`.
local priorities = require "lutra.models.kernel.priorities"

local waits = {}

---@param trace lutra.Trace
---@param rows lutra.Table # with the waiting thread's `prio`, and the `other_prio` of the one that had the CPU
---@return lutra.Table # with `priorities`: the two in words, or null if one is unknown
function waits.with_priorities(trace, rows)
  local own = priorities.in_words(trace, rows, "prio", "own_words")
  return priorities
    .in_words(trace, own, "other_prio", "other_words")
    :with([[priorities =
      if prio == other_prio then 'both at ' .. own_words
      else 'that thread has ' .. other_words .. ', the waiting one ' .. own_words end]])
    :drop("own_words", "other_words")
end

---@param file file*
---@param trace lutra.Trace
---@param rows lutra.Table # of `latency.waits`
function waits.write(file, trace, rows)
  waits
    .with_priorities(trace, trace:with_recorded_ids(rows))
    :with("cause = cause .. '; ' .. priorities or cause")
    :select("ts", "dur", "tid", "name", "woken_by", "cause_dur", "cause")
    :with_note(rows:notes())
    :write(file, "table", { cause = "or unknown" })
end

return waits
