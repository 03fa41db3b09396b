-- How long each value of a counter holds in a combined trace. A file's own counters keep the durations that they have
-- in that file. Those of the shared models are worked out for all files at once.
local new_builder = require "lutra.table.builder"

local counters = {}

---@param rows lutra.Table # one file's own counters
---@return lutra.Table # with `dur` put aside, since the counters of the models have none yet
function counters.put_aside(rows)
  return rows:ensure("dur"):rename({ _own_dur = "dur" }):with "_is_own = true"
end

---@param rows lutra.Table # all counters, with `dur`
---@return lutra.Table # in which those that were put aside have their own again
function counters.restored(rows)
  if not rows:has "_is_own" then
    return rows
  end
  return rows:with("dur = if _is_own then _own_dur else dur end"):drop("_is_own", "_own_dur")
end

---A last value is not known to hold once a file that may have written it has ended.
---@param parts lutra.Part[]
---@param rows lutra.Table # with `dur`
---@param values { last: integer, slack: integer } # the end of the trace, and how much earlier a file may end
---@return lutra.Table
function counters.within_files(parts, rows, values)
  local ends = new_builder { "_end:instant", "of_cpu:bool" }
  for _, part in ipairs(parts) do
    if part.has_host_ids and part.last then
      ends:add(part.last + part.offset, false)
      if part.has_switches then
        ends:add(part.last + part.offset, true)
      end
    end
  end
  local early = ends:finish():where("_end < $last - $slack", values):with "ts = -number(_end)"
  local next_ends =
    rows:ensure("cpu"):select("ts = -number(ts)", "of_cpu = cpu ~= nil"):asof(early, "of_cpu")
  return rows
    :beside(next_ends:select "_end")
    :with("dur = if _end and ts + dur == $last then _end - ts else dur end", values)
    :drop "_end"
end

return counters
