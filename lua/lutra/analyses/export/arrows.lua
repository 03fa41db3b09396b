-- The arrows that say which code asked for a device's work, under the categories that PyTorch gives them.
local work = require "lutra.analyses.export.work"

local PLACE = { "process", "process_name", "track", "tid", "thread" }
local OF_WORK =
  { "ts", "dur", "name", "device", "stream", "rank", "origin_ts", "origin_track", "launch_ts" }

---@param slices lutra.Table
---@param ends lutra.Table # ts, track, rank, id
---@return lutra.Table # with the PLACE of their threads
local function on_threads(slices, ends)
  local threads = slices:where("role == 'operator'"):distinct { "job_rank", "track" }
  return work
    .with_job_rank(slices, ends)
    :with("track = tostring(track)")
    :join(threads:select("job_rank", table.unpack(PLACE)), { "job_rank", "track" })
end

---@param slices lutra.Table
---@param rows lutra.Table # work, with `id`
---@return lutra.Table # its starts, with the PLACE of its slices
local function at_work(slices, rows)
  local found = work.slices(slices, work.with_job_rank(slices, rows))
  local starts = rows:select("ts", "rank", "id"):join(found, "id")
  return starts:drop("slice"):beside(slices:select(PLACE):pick(starts, "slice"))
end

---@param starts lutra.Table
---@param ends lutra.Table
---@param category string
---@return lutra.Table
local function joined(starts, ends, category)
  return starts
    :with("kind = 'arrow_start'")
    :concat(ends:with "kind = 'arrow_end'")
    :with({ "category = $category", "name = category" }, { category = category })
end

---@param trace lutra.Trace
---@param window lutra.Window
---@return lutra.Table? # a row for each end: kind, ts, id, name, category, rank, and its PLACE
return function(trace, window)
  local links =
    trace:optional("backward_links", "ts", "track", "forward_ts", "forward_track", "rank")
  local asked = trace:optional("device_work", table.unpack(OF_WORK)):where "origin_ts ~= launch_ts"
  if #links + #asked == 0 then
    return nil
  end
  links = links:drop("raw"):with "id = row()"
  asked = asked:drop("raw"):with("id = row() + $links", { links = #links })
  local slices = trace.slices
    :drop("raw")
    :ensure("rank", "role", table.unpack(PLACE))
    :with { "slice = row()", "job_rank = rank or -1", "track = tostring(track)" }
  local backward = joined(
    on_threads(slices, links:select("ts = forward_ts", "track = forward_track", "rank", "id")),
    on_threads(slices, links:select("ts", "track", "rank", "id")),
    "fwdbwd"
  )
  local origins =
    on_threads(slices, asked:select("ts = origin_ts", "track = origin_track", "rank", "id"))
  local ends = backward:concat(joined(origins, at_work(slices, asked), "async_npu"))
  return trace:starting_in(ends:where "process", window)
end
