-- What the small files in a rank's folder say of it: its rank, its job's size, and its clock.
local lutra = require "lutra"

local profile = {}

---These numbers may be quoted, and may pass 2^53, so they are not read as JSON's floats.
---@param source? lutra.Source
---@param key string
---@return integer?
local function integer_at(source, key)
  local digits = source and source:text():bytes():match('"' .. key .. '"%s*:%s*"?(%d+)')
  return digits and math.tointeger(tonumber(digits))
end

---@param trace lutra.Trace
---@param name string
---@return lutra.Source? # that file beside the trace's, which may be compressed
function profile.beside(trace, name)
  return trace:neighbour(name)
    or trace:neighbour(name .. ".gz")
    or trace:neighbour(name .. ".zst")
    or trace:neighbour(name .. ".xz")
end

---@param trace lutra.Trace
---@param name string
---@return lutra.Source? # that file of the rank's folder
function profile.file(trace, name)
  local found = profile.beside(trace, name) or profile.beside(trace, "../" .. name)
  if not found and trace.name:find "mindstudio_profiler_output/[^/]*$" then
    return profile.beside(trace, "../../" .. name)
  end
  return found
end

local MOST_DEVICES = 32 -- of a host

---msprof's folder has a subfolder for each device.
---@type fun(trace: lutra.Trace): { device?: integer, rank?: integer }
profile.of_msprof = lutra.cached(function(trace)
  local found = {}
  if trace.name:find "msprof_[^/]*$" then
    for device = 0, MOST_DEVICES - 1 do
      local name = ("device_%d/info.json.%d"):format(device, device)
      local info = trace:neighbour(name) or trace:neighbour("../" .. name)
      if info then
        table.insert(found, { device = device, rank = integer_at(info, "rank_id") })
      end
    end
  end
  if #found ~= 1 then
    return {}
  end
  return found[1]
end)

---@param trace lutra.Trace
---@return integer?
function profile.rank(trace)
  return integer_at(profile.file(trace, "profiler_info*.json"), "rank_id")
    or profile.of_msprof(trace).rank
end

---@param trace lutra.Trace
---@return integer? # if the folder states it
function profile.world_size(trace)
  return integer_at(profile.file(trace, "profiler_metadata.json"), "world_size")
end

local DRIFTS = "there is no start_info, so the clocks are tied by profiler_info, through CLOCK_MONOTONIC; "
  .. "a capture on the clock mono_raw drifts from that"

---The profiler makes its dates from CLOCK_MONOTONIC_RAW, and notes the difference in `start_info`.
---@param trace lutra.Trace
---@param start integer # the date of its time 0
---@return lutra.Tie?
function profile.tie(trace, start)
  local info = trace:neighbour "start_info"
    or trace:neighbour "host/start_info"
    or trace:neighbour "../host/start_info"
    or trace:neighbour "../PROF_*/host/start_info"
  if info then
    local date, raw = integer_at(info, "collectionTimeBegin"), integer_at(info, "clockMonotonicRaw")
    if date and raw then
      return { clock = "monotonic_raw", offset = start - (1000 * date - raw), by = "start_info" }
    end
    trace:report {
      kind = "unread_start_info",
      message = info.name .. " lacks collectionTimeBegin or clockMonotonicRaw",
    }
  end
  info = profile.file(trace, "profiler_info*.json")
  local date, since_boot =
    integer_at(info, "collectionTimeEnd"), integer_at(info, "MonotonicTimeEnd")
  if date and since_boot then
    return {
      clock = "monotonic",
      offset = start - (date - since_boot),
      by = "profiler_info",
      doubt = DRIFTS,
    }
  end
end

return profile
