-- The arrows between the slices of a window: the trace's flows, or else one from each launch to its work.
local lutra = require "lutra"

---@param slices lutra.Table # with `slice`
---@param work lutra.Table
---@return lutra.Table # source, target
local function launches(slices, work)
  if not slices:has "rank" then -- the work of one rank's file has that column, but not its slices
    work = work:with "rank = nil"
  end
  local rows = slices:ensure("rank"):select("ts", "dur", "name", "slice", "job_rank = rank or -1")
  local calls = rows:select("job_rank", "launch_ts = ts", "launch_dur = dur", "source = slice")
  local by_call, by_work = { "job_rank", "launch_ts", "launch_dur" }, { "job_rank", "ts", "dur" }
  return work
    :with("job_rank = rank or -1")
    :join(calls:distinct(by_call), by_call)
    :join(rows:select("job_rank", "ts", "dur", "target = slice"):distinct(by_work), by_work)
    :select("source", "target")
end

---@param trace lutra.Trace
---@param slices lutra.Table # those in the window, with `slice`, their row in the trace's
---@param window lutra.Window
---@return lutra.Table # `source` and `target`, such rows; a source never starts after its target
return function(trace, slices, window)
  local links = lutra.builder({ "source:int", "target:int" }):finish()
  if trace:has "flows" then
    links = trace:in_window("flows", window):select("source", "target")
  end
  if #links == 0 or trace:has "captures" then
    local work = trace:optional("device_work", "ts", "dur", "rank", "launch_ts", "launch_dur")
    links = links:concat(launches(slices, trace:overlapping(work, window):where "launch_ts"))
  end
  return links
    :distinct({ "source", "target" })
    :join(slices:select("source = slice", "leaves = ts"), "source")
    :join(slices:select("target = slice", "arrives = ts"), "target")
    :where("leaves <= arrives and source ~= target")
    :select("source", "target")
end
