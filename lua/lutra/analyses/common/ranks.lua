-- The ranks of a job's threads, for `--by rank`.
local kernel = require "lutra.models.kernel.threads"
local lutra = require "lutra"

local ranks = {}

local NO_RANK = "The row with no rank holds the threads that no rank's file shows."

---@param trace lutra.Trace
---@param rows lutra.Table # with `tid`
---@return lutra.Table # with the thread's `rank`
function ranks.of_threads(trace, rows)
  if #trace:split_by_rank() == 0 then
    lutra.fail(
      trace.name .. " has no ranks; --by rank is for the files of a job, with a kernel's trace"
    )
  end
  return kernel.with_ranks(trace, rows)
end

---@param rows lutra.Table # one for each `rank`
---@return lutra.Table
function ranks.noted(rows)
  if #rows:where "not rank" > 0 then
    return rows:with_note(NO_RANK)
  end
  return rows
end

return ranks
