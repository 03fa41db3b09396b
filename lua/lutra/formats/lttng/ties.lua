-- What ties the times of a CTF trace to other clocks. They are its clock's values, plus that clock's offset.
local lines = require "lutra.formats.lttng.lines"

-- Times past this, which is in 2001, count from 1970. A tracer that does not know the date gives the offset 0.
local RECENT = 1000000000000000000

-- Each of a session's tracers measures the offset anew. Those that differ by more are of other hosts or boots.
local MOST_APART = 100000 -- ns

local LOCAL_DATES = "its dates are in a time zone that it does not name, and are taken for UTC; "
  .. "print with --clock-seconds"

---@param clock lutra.CtfClock
---@return integer # ns
local function offset_of(clock)
  local seconds, cycles = clock.seconds + clock.cycles // clock.hertz, clock.cycles % clock.hertz
  return seconds * 1000000000 + math.floor(cycles * (1e9 / clock.hertz))
end

---LTTng gives this name to CLOCK_MONOTONIC, and another to a plugin's clock. To other tracers a name is only a label.
---@param decoder lutra.CtfDecoder
---@return boolean
local function is_monotonic(decoder)
  local tracer = tostring(decoder.metadata.env.tracer_name)
  return decoder.stream.clock.name == "monotonic" and tracer:find "^lttng%-" ~= nil
end

---@param session lutra.CtfSession
---@return lutra.Tie[]
local function of_folder(session)
  local least, most, are_monotonic = math.maxinteger, math.mininteger, true
  for _, decoder in ipairs(session.decoders) do
    local offset = offset_of(assert(decoder.stream.clock))
    least, most = math.min(least, offset), math.max(most, offset)
    are_monotonic = are_monotonic and is_monotonic(decoder)
  end
  local ties, by = {}, "the offset in CTF's metadata"
  if #session.decoders == 0 then
    return ties
  end
  if are_monotonic and most - least <= MOST_APART then
    table.insert(ties, { clock = "monotonic", offset = -least, by = by })
  end
  if least > RECENT then
    table.insert(ties, { clock = "realtime", by = by })
  end
  return ties
end

---The text names no clock, and a time of day or a count of cycles has no known origin.
---@param trace lutra.Trace
---@return lutra.Tie[]
local function of_text(trace)
  local printed = lines.clock_name(trace.source)
  if printed == "date" then
    return { { clock = "realtime", by = "babeltrace's dates", doubt = LOCAL_DATES } }
  elseif printed == "seconds" and (trace:span():get "first" or 0) > RECENT then
    return { { clock = "realtime" } }
  end
  return {}
end

---@param trace lutra.Trace
---@return lutra.Tie[]
return function(trace)
  if trace:is_binary() then
    return of_folder(require("lutra.formats.lttng.folder").session(trace))
  end
  return of_text(trace)
end
