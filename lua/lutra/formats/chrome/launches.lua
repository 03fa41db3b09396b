-- What started a device's work: the host's call that launched it, and the operator around that call.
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

local CALL = { "launch_ts", "launch_dur", "launch_track" }

---The operator is the one that has the work's id, or else the innermost one that holds the whole launch.
---@param work lutra.Table
---@param operators lutra.Table
---@param keys? string[] # of the members of `args` that are equal in both
---@return lutra.Table # `operator`
function launches.operators(work, operators, keys)
  local calls = work:group(CALL)
  local around = operators
    :select("ts", "dur", "track", "operator = name")
    :drop("raw")
    :concat(calls:select("ts = launch_ts", "dur = launch_dur", "track = launch_track"))
    :nest("track")
    :select("around = operator[parent]")
  local rows = work:join(calls:beside(around:tail(#calls)), CALL)
  if not keys then
    return rows:select "operator = around"
  end
  local id = id_columns(operators)
  local named = with_ids(operators, keys):where("id > 0"):group(id, "named = last(name)")
  return with_ids(rows, keys):join(named, id):select "operator = named or around"
end

local FLOW_ID = lutra.json { "id" }

---@param work lutra.Table
---@param events lutra.Table
---@param category string # of the arrows
---@return lutra.Table # with `origin_ts`: the start of the arrow that ends where the work starts
function launches.with_origins(work, events, category)
  local ends = events
    :where("category == $category and phase in {'s', 'f'}", { category = category })
    :match("raw", FLOW_ID)
  local starts = ends:where("phase == 's'"):group("id", "origin_ts = first(ts)")
  local keys = { "ts", "process", "track" }
  local arrivals = ends:where("phase == 'f'"):join(starts, "id")
  return work:join(arrivals:group(keys, "origin_ts = first(origin_ts)"), keys)
end

return launches
