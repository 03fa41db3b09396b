-- Finds the processes of threads in their markers, as the model `markers` does, but reads only the markers that
-- matter. A long capture has millions, and nearly always a short-lived thread that its recorder has not listed.
local atrace = require "lutra.formats.common.atrace"
local claims = require "lutra.models.common.claims"
local field_map = require "lutra.formats.common.field_map"
local typed = require "lutra.formats.common.binary.typed"

local MOST_NAMES = 16 -- to search the events' bytes for

---@param recorded lutra.BinaryEvents
---@param condition string
---@param parameters lutra.Parameters
---@return lutra.BinaryEvents # with only the events that fit
local function narrowed(recorded, condition, parameters)
  local kinds = {}
  for index, kind in ipairs(recorded.kinds) do
    local function events()
      return kind.events():where(condition, parameters)
    end
    kinds[index] = setmetatable({ events = events }, { __index = kind })
  end
  return setmetatable({ kinds = kinds }, { __index = recorded })
end

---@param names string[]
---@return string # a condition with the parameters $name1 and so on
---@return lutra.Parameters
local function holding_any(names)
  local tests, parameters = {}, {}
  for index, name in ipairs(names) do
    tests[index], parameters["name" .. index] = ("contains(raw, $name%d)"):format(index), name
  end
  return table.concat(tests, " or "), parameters
end

---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@param recorded lutra.BinaryEvents
---@param threads lutra.Table # as the kernel's model takes them
---@return lutra.Table # with more pids, and `is_searched`; or as they are, if the search would not pay
return function(trace, kernel, recorded, threads)
  local unlisted = threads:where "not pid"
  if #unlisted == 0 or trace:may_read("markers", "slices", "marks", "counters") then
    return threads
  end
  local function markers_where(condition, parameters)
    local events = typed.read(narrowed(recorded, condition, parameters), field_map.groups.marker)
    local rows = atrace.parsed(events:select("ts", "tid", "text"))
    return kernel:identified(trace, rows, "tid", "pid")
  end
  local tids = unlisted:group("recorded = os_tid or tid"):values "recorded"
  local markers = markers_where("tid in $tids", { tids = tids })
  local claimed = claims.of(markers, threads)
  local counters = claimed:where("counter"):group("counter"):values "counter"
  if #counters > MOST_NAMES then
    return threads
  elseif #counters > 0 then
    markers = markers_where(holding_any(counters))
  end
  return claims.applied(threads, claimed, markers):with "is_searched = true"
end
