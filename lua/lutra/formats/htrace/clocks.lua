-- The clocks of an .htrace. Each plugin has its own, and snapshots of them all tie one to another. A trace's times
-- are on the clock of the kernel's events, or else of FFRT's markers, or else of the first poll.
local lutra = require "lutra"
local messages = require "lutra.formats.htrace.messages"

local clocks = {}

-- By the numbers that the plugins give them, which is also their order in a header.
local NAMES =
  { "boot", "realtime", "realtime_coarse", "monotonic", "monotonic_coarse", "monotonic_raw" }
local BEST_FIRST =
  { "boot", "monotonic", "monotonic_raw", "realtime", "monotonic_coarse", "realtime_coarse" }

-- By Linux's numbers, which a message uses.
local OF_LINUX = {
  [0] = "realtime",
  [1] = "monotonic",
  [4] = "monotonic_raw",
  [5] = "realtime_coarse",
  [6] = "monotonic_coarse",
  [7] = "boot",
}

local OF_FTRACE = { [""] = "boot", boot = "boot", mono = "monotonic", mono_raw = "monotonic_raw" }

---An expression for the time that `seconds` and `nanoseconds` give; null if they are damaged.
clocks.TIME = "if (seconds or 0) >> 33 == 0 and (nanoseconds or 0) >> 30 == 0 "
  .. "then (seconds or 0) * 1000000000 + (nanoseconds or 0) end"

local TRACE_CLOCK = lutra.protobuf { { "name", "bytes", "1.3" } }
local READING = lutra.protobuf {
  { "id", "int", "6.1" },
  { "seconds", "int", "6.2.1" },
  { "nanoseconds", "int", "6.2.2" },
}
local FFRT_SETTINGS = lutra.protobuf { { "id", "int", 7 } }

---@param trace lutra.Trace
---@return string # the clock of the kernel's events
local function kernel_clock(trace)
  local stats = messages.of(trace, "kernel"):select("data"):explode("data", TRACE_CLOCK)
  local name = stats:value "last(name)" or ""
  return OF_FTRACE[name] or ("ftrace_" .. name:gsub("%W", "_"))
end

---@param trace lutra.Trace
---@return string # the clock of FFRT's markers
function clocks.of_ffrt(trace)
  local settings = messages.of(trace, "ffrt settings"):match("data", FFRT_SETTINGS)
  return NAMES[settings:value "first(id)"] or "boot"
end

---@param rows lutra.Table # messages
---@return lutra.Table # with the `time` and the `clock` that each states for itself
function clocks.of_messages(rows)
  return rows:with(
    { "time = " .. clocks.TIME, "clock = $names[clock_id or 0] or 'unknown'" },
    { names = OF_LINUX }
  )
end

---@param trace lutra.Trace
---@return string # the clock that the trace's times are on
local function own_clock(trace)
  if #messages.of(trace, "kernel") > 0 then
    return kernel_clock(trace)
  elseif #messages.of(trace, "ffrt") > 0 then
    return clocks.of_ffrt(trace)
  end
  local polls = messages.of(trace, "memory"):concat(messages.of(trace, "processes"))
  return clocks.of_messages(polls):value "first(clock)" or "boot"
end

---The ftrace-plugin takes one when it starts, and the recorder one for each header.
---@param trace lutra.Trace
---@return lutra.Table # snapshot, clock, time
local function readings_of(trace)
  local rows = lutra.builder { "snapshot:int", "id:int", "time:int" }
  for index, times in ipairs(messages.file(trace).snapshots) do
    for id, time in ipairs(times) do
      rows:add(-index, id, time)
    end
  end
  return messages
    .of(trace, "kernel")
    :select("data", "snapshot = row()")
    :explode("data", READING)
    :select("snapshot", "id", "time = " .. clocks.TIME)
    :concat(rows:finish())
    :map("id", "clock:text", NAMES)
    :where "clock and time > 0"
end

---@class lutra.HtraceClocks
---@field own string
---@field offsets table<string, integer> # for each clock that is tied to that: what to add to get its times
---@field drifts table<string, integer> # by how much the snapshots differ on that

---@type fun(trace: lutra.Trace): lutra.HtraceClocks
local known_clocks = lutra.cached(function(trace)
  local own, readings = own_clock(trace), readings_of(trace)
  local known = { own = own, offsets = { [own] = 0 }, drifts = { [own] = 0 } }
  local on_own =
    readings:where("clock == $own", { own = own }):group("snapshot", "own = first(time)")
  local tied = readings
    :join(on_own, "snapshot")
    :where("own and clock ~= $own", { own = own })
    :with("offset = time - own")
    :group("clock", { "usual = first(offset)", "drift = max(offset) / 1 - min(offset)" })
  for _, clock, offset, drift in tied:rows() do
    known.offsets[clock], known.drifts[clock] = offset, drift
  end
  return known
end)

---@param trace lutra.Trace
---@param rows lutra.Table # with `time` and `clock`
---@param what string # they are
---@return lutra.Table # with `ts`; without those that cannot be put on the trace's clock
function clocks.converted(trace, rows, what)
  local timed = rows:with({
    "_offset = $offsets[clock]",
    "ts = if time / 1 - _offset < $latest and time >= _offset then instant(time - _offset) end",
  }, { offsets = known_clocks(trace).offsets, latest = 9e18 })
  trace:report {
    kind = "unknown_time",
    message = what .. " left out because they have no time that can be put on the trace's clock",
    rows = timed:where "not ts",
  }
  return timed:where("ts"):drop("time", "clock", "_offset")
end

local MOST_DRIFT = 100000 -- ns

local DRIFTS = "its snapshots show the clock %s moving by %.0f us against its own, through drift, a step or a suspend; "
  .. "the files are aligned by the first"

---@param trace lutra.Trace
---@return lutra.Tie[]
function clocks.ties(trace)
  local known = known_clocks(trace)
  local ties = { { clock = known.own } }
  for _, clock in ipairs(BEST_FIRST) do
    if known.offsets[clock] and clock ~= known.own then
      local tie = { clock = clock, offset = known.offsets[clock], by = "clock snapshots" }
      if known.drifts[clock] > MOST_DRIFT then
        tie.doubt = DRIFTS:format(clock, known.drifts[clock] / 1000)
      end
      table.insert(ties, tie)
    end
  end
  return ties
end

return clocks
