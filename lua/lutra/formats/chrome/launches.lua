-- What started a device's work: the host's call that launched it, and the operator around that call.
local exported = require "lutra.formats.chrome.exported"
local lutra = require "lutra"

local launches = {}

---@param rows lutra.Table
---@param keys string[] # of the members of `args` that may hold it
---@return lutra.Table # with `id`
local function with_ids(rows, keys)
  return rows:ensure("id"):drop("id"):match("args", lutra.json { { "id", "int", key = keys } })
end

---In the export of a job, each rank counts its own ids.
---@param rows lutra.Table
---@return string[] # the columns that make an id unique
local function id_columns(rows)
  if rows:has "job_rank" then
    return { "job_rank", "id" }
  end
  return { "id" }
end

---Several kernels may share a launch, as those of a graph do. Of several calls with one id, the last counts.
---@param work lutra.Table
---@param calls lutra.Table
---@param keys string[] # of the members of `args` that are equal in both
---@return lutra.Table # with `launch_ts`, `launch_dur` and `launch_track`
function launches.with_calls(work, calls, keys)
  local by_id = with_ids(calls, keys):where("id >= 0"):sort("ts"):group(id_columns(calls), {
    "launch_ts = last(ts)",
    "launch_dur = last(dur)",
    "launch_track = last(track)",
  })
  return with_ids(work, keys):join(by_id, id_columns(calls))
end

---The model finds an operator by the time of the launch, so this is for work whose launch is missing.
---@param work lutra.Table
---@param operators lutra.Table
---@param keys string[] # of the members of `args` that are equal in both
---@return lutra.Table # `operator`
function launches.operators(work, operators, keys)
  local unlaunched = work:where "not (launch_ts or origin_ts)"
  if #unlaunched == 0 then
    return work:select "operator = null('')"
  end
  local id = id_columns(operators)
  local named = with_ids(operators, keys):where("id > 0"):group(id, "operator = last(name)")
  local found = with_ids(unlaunched:drop "operator", keys):join(named, id):select "operator"
  return work:select("launch_ts", "origin_ts"):beside(found, "not (launch_ts or origin_ts)")
end

local FLOW_ID = lutra.json { "id" }

---@param trace lutra.Trace
---@param category string
---@return lutra.Table # the ends of those arrows, each with the `start_ts` and `start_track` of its start
function launches.arrows(trace, category)
  local ends = exported
    .events(trace)
    :where("category == $category and phase in {'s', 'f'}", { category = category })
    :match("raw", FLOW_ID)
  ends = ends:beside(exported.with_own_ids(trace, ends):select("track", "own_process = process"))
  local starts =
    ends:where("phase == 's'"):group("id", { "start_ts = first(ts)", "start_track = first(track)" })
  return ends:where("phase == 'f'"):join(starts, "id"):where "start_ts"
end

---@param trace lutra.Trace
---@param work lutra.Table
---@param category string # of the arrows
---@return lutra.Table # with `origin_ts` and `origin_track`: the start of the arrow that ends where the work starts
function launches.with_origins(trace, work, category)
  local keys = { "ts", "process", "track" }
  local origins = launches.arrows(trace, category):group(
    keys,
    { "origin_ts = first(start_ts)", "origin_track = first(start_track)" }
  )
  return work:join(origins, keys)
end

return launches
