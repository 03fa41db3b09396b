-- What ties the times of a Perfetto trace to the clocks of other files.

-- By their keys in formats/perfetto/clocks, and in the order in which to try them.
local NAMED = {
  { key = 6, name = "boot" },
  { key = 3, name = "monotonic" },
  { key = 5, name = "monotonic_raw" },
  { key = 1, name = "realtime" },
  { key = -2, name = "ftrace_global" },
  { key = -3, name = "ftrace_local" },
  { key = 4, name = "monotonic_coarse" },
  { key = 2, name = "realtime_coarse" },
}

local MOST_DRIFT = 100000 -- ns

local DRIFTS = "its snapshots show the clock %s moving by %d us against its own, through drift, a step or a suspend; "
  .. "the files are aligned at its middle"

---@param known lutra.Clocks
---@param key integer
---@param time integer # on the trace's clock
---@return integer? # that moment on the clock `key`, by the snapshots nearest to it; nil if none lead there
---@return integer # by how much other snapshots differ
local function time_on(known, key, time)
  if key == known.target then
    return time, 0
  end
  local links = known.links:where("key == $key", { key = key })
  if #links == 0 then
    return nil, 0
  end
  local next_time, drift = time_on(known, links:get "next_key", time)
  local nearest =
    links:with("distance = abs(value + shift - $time)", { time = next_time }):sort "distance"
  return next_time - nearest:get "shift", drift + links:value "max(shift) - min(shift)"
end

---With no snapshot, only the kernel's events are on a known clock. A converter writes whatever times it has.
---@param file lutra.PerfettoFile
---@return integer? # the key of the clock that the trace's times are on
local function own_key(file)
  if #file.clocks.readings > 0 then
    return file.clocks.target
  end
  local keys = file.bundles:group "key"
  if #keys == 1 then
    return keys:get "key"
  end
end

---@param trace lutra.Trace
---@param file lutra.PerfettoFile
---@return lutra.Tie[]
return function(trace, file)
  local own, ties = own_key(file), {}
  local middle = trace:span():value "first(number(first) + number(last - first) // 2)" or 0
  for _, clock in ipairs(NAMED) do
    local time, drift = time_on(file.clocks, clock.key, middle)
    if clock.key == own then
      table.insert(ties, 1, { clock = clock.name })
    elseif time and own == file.clocks.target then
      local tie = { clock = clock.name, offset = time - middle, by = "clock snapshots" }
      if drift > MOST_DRIFT then
        tie.doubt = DRIFTS:format(clock.name, drift // 1000)
      end
      table.insert(ties, tie)
    end
  end
  return ties
end
