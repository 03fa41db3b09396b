-- The arrows that say which code asked for a device's work, under the categories that PyTorch gives them.

local PLACE = { "process", "process_name", "track", "tid", "thread" }

-- A null key would match nothing.
local RANK = "job_rank = rank or -1"

---@param slices lutra.Table
---@param ends lutra.Table # ts, track, rank, id
---@return lutra.Table # with the PLACE of their threads
local function on_threads(slices, ends)
  local threads = slices:where("role == 'operator'"):distinct { "job_rank", "track" }
  return ends
    :with({ RANK, "track = tostring(track)" })
    :join(threads:select("job_rank", table.unpack(PLACE)), { "job_rank", "track" })
end

---@param slices lutra.Table
---@param work lutra.Table # with `id`
---@return lutra.Table # its starts, with the PLACE of its slices
local function at_work(slices, work)
  local key = { "job_rank", "ts", "dur", "name" }
  local rows = work:select("ts", "dur", "name", "rank", "id", RANK)
  local own = slices:semi_join(rows, key):distinct(key)
  return rows:join(own:select(key):beside(own:select(PLACE)), key):drop("dur", "name")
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
  local work = trace
    :optional("device_work", "ts", "dur", "name", "rank", "origin_ts", "origin_track", "launch_ts")
    :where "origin_ts ~= launch_ts"
  if #links + #work == 0 then
    return nil
  end
  links = links:drop("raw"):with "id = row()"
  work = work:drop("raw"):with("id = row() + $links", { links = #links })
  local slices = trace.slices
    :drop("raw")
    :ensure("rank", "role", table.unpack(PLACE))
    :with { RANK, "track = tostring(track)" }
  local backward = joined(
    on_threads(slices, links:select("ts = forward_ts", "track = forward_track", "rank", "id")),
    on_threads(slices, links:select("ts", "track", "rank", "id")),
    "fwdbwd"
  )
  local origins =
    on_threads(slices, work:select("ts = origin_ts", "track = origin_track", "rank", "id"))
  local ends = backward:concat(joined(origins, at_work(slices, work), "async_npu"))
  return trace:starting_in(ends:where "process", window)
end
