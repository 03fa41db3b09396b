-- Which slices show a device's work and its launch. The two tables share no id, so times, names and places decide.
local work = {}

---A null key would match nothing. The work of one rank's file has a rank, but its slices have none.
---@param slices lutra.Table
---@param rows lutra.Table # with `rank`
---@return lutra.Table # the rows, with the `job_rank` that their slices have
function work.with_job_rank(slices, rows)
  if slices:has "rank" and slices:value "count(rank)" > 0 then
    return rows:with "job_rank = rank or -1"
  end
  return rows:with "job_rank = -1"
end

---@param slices lutra.Table
---@param times lutra.Table # ts, dur
---@return lutra.Table # those with such times, with the columns that are compared
local function candidates(slices, times)
  return slices:semi_join(times, { "ts", "dur" }):ensure("rank", "role", "tid"):select(
    "ts",
    "dur",
    "slice",
    "role",
    "tid",
    "process",
    "track",
    "name",
    "job_rank = rank or -1"
  )
end

-- A stream's track ends in its number, as in `7`, `stream 7` and `GPU 0 stream 7`. Its device's number is the first
-- of two there, or else ends the process, as in `0` and `NPU 0`.
local FIT = {
  "on_stream = match(tostring(track), '(%d+)$') == match(tostring(stream), '(%d+)$')",
  "shown_device = match(tostring(track), '(%d+) stream') or match(tostring(process), '(%d+)$')",
  "on_device = shown_device == match(tostring(device), '%d+')",
  "fit = (if on_stream then 2 else 0 end) + (if on_device then 1 else 0 end)",
}

---@param slices lutra.Table # with `slice`, a number for each
---@param rows lutra.Table # ts, dur, name, device, stream, job_rank, and an `id`
---@return lutra.Table # id, slice; nothing for work that slices on several tracks fit equally well
function work.slices(slices, rows)
  local key = { "job_rank", "ts", "dur", "name" }
  return rows
    :select("id", "device", "stream", table.unpack(key))
    :join(candidates(slices, rows), key)
    :where("slice")
    :with(FIT)
    :over("id", "best = whole(max(fit))")
    :where("fit == best")
    :distinct({ "id", "process", "track" })
    :group("id", { "slice = first(slice)", "tracks = count()" })
    :where("tracks == 1")
    :drop "tracks"
end

---@param slices lutra.Table # with `slice`, a number for each
---@param rows lutra.Table # launch_ts, launch_dur, launch_track, launch_tid, job_rank, and an `id`
---@return lutra.Table # id, slice: the call on the launching thread
function work.launches(slices, rows)
  local calls = rows:select(
    "id",
    "job_rank",
    "ts = launch_ts",
    "dur = launch_dur",
    "launch_track",
    "launch_tid"
  )
  return calls
    :join(candidates(slices, calls), { "job_rank", "ts", "dur" })
    :where("tid == launch_tid or tostring(track) == tostring(launch_track)")
    :with("is_other = tostring(role) ~= 'launch'")
    :sort("is_other")
    :distinct("id")
    :select("id", "slice")
end

return work
