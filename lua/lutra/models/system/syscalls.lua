-- The table `syscalls` of the model `system`.
local coverage = require "lutra.models.common.coverage"
local losses = require "lutra.models.kernel.losses"

---A call that was recorded both by its name and by raw_syscalls has two entries in a row, and two exits.
---@param events lutra.Table
---@return lutra.Table # without the raw entries of such calls
local function without_repeats(events)
  if events:value "count(is_raw) == 0 or count(not is_raw) == 0" then
    return events
  end
  return events
    :over("tid", {
      "is_named_entry = enters and not is_raw",
      "is_repeat = enters and is_raw and (prev(is_named_entry) or next(is_named_entry))",
    })
    :where "not is_repeat"
end

---A thread is in one call at a time, so an entry is closed by its thread's next event or by none.
---@param trace lutra.Trace
---@param given lutra.Given
---@return lutra.Table
return function(trace, given)
  local events = without_repeats(losses.count(given.syscall_events, given.losses))
    :with("event = row()")
    :over({ "tid", "is_raw", "losses" }, {
      "is_closed = tid and next(enters) == false and (next(name) or name) == name",
      "exit = if is_closed then next(event) end",
      "dur = ts[exit] - ts",
    })
  local calls = events:where "enters"
  return calls
    :beside(coverage.unseen(trace, calls:select("ts", "dur", "tid")))
    :with("dur = if not is_unseen then dur end")
    :defer("result:int", function(left)
      return events:pick(left, "if dur then exit end")
    end)
end
