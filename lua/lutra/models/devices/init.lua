-- An accelerator's work: what kind it is, which call launched it, and which step it belongs to.
local lutra = require "lutra"
local short_name = require "lutra.models.devices.short_name"

-- stylua: ignore
local takes = {
  -- `kind` is compute, communication, copy, or other for work whose kind the trace does not tell. The launch
  -- is the host's call that asked for the work.
  device_work  = { "ts", "dur", "name", "kind", "device", required = true, as_given = true,
                   optional = { "stream", "launch_ts", "launch_dur", "launch_track", "operator", "step", "rank" } },
  -- A step with no `device` is of them all.
  device_steps = { "ts", "dur", "step", optional = { "device" }, as_given = true },
  host_work    = { "ts", "dur", "name", optional = { "track" }, as_given = true },
}

-- stylua: ignore
local gives = {
  device_work  = { "ts", "dur", "name", "short_name", "kind", "device", "stream", "step", "operator", "launch_ts",
                   "launch_dur", "launch_track", "delay", "rank", more = true },
  device_steps = { "ts", "dur", "step", "device" },
  host_work    = { "ts", "dur", "name", "track" },
}

---@type table<string, lutra.ModelMaker>
local tables = {}

---A device runs behind its host, so work belongs to the step in which it was launched. Without a launch, it
---belongs to the step in which it starts.
---@param work lutra.Table
---@param steps lutra.Table
---@return lutra.Table
local function in_steps(work, steps)
  if #steps == 0 then
    return work
  end
  local keys = steps:value "count(device)" > 0 and { "device" } or {}
  local spans = steps:select("ts", "stop = ts + dur", "step", table.unpack(keys))
  local found = work:select("ts = launch_ts or ts", table.unpack(keys)):asof(spans, keys)
  return work:beside(found:select "step = ts < stop and step")
end

---@param work lutra.Table
---@return lutra.Table # with `short_name`; a copy's name says what it copies, so it stays whole
local function with_short_names(work)
  return work
    :map("name", "short:text", short_name)
    :with "short_name = kind ~= 'copy' and short or name"
end

function tables.device_work(_, given)
  local work = given.device_work:where("ts and dur >= 0"):sort "ts"
  return in_steps(work, given.device_steps)
    :with("delay = max(ts - launch_ts - (launch_dur or 0), 0)")
    :defer("short_name", with_short_names)
end

function tables.device_steps(_, given)
  return given.device_steps:sort "ts"
end

function tables.host_work(_, given)
  return given.host_work
end

return lutra.model {
  summary = "Accelerators: their work, its launches, and steps",
  takes = takes,
  gives = gives,
  tables = tables,
  unchecked = { "device_work", "device_steps", "host_work" },
}
