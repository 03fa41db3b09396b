-- For each piece of a device's work, what it waited for last: other work, or the host.
local BETWEEN_KERNELS = require("lutra.analyses.gaps").BETWEEN_KERNELS

local causes = {}

-- The functions here pass `work` by device, and then in order of time. A row has its `number`, its
-- `stop`, and the time at which it was `asked` for.

---@param work lutra.Table
---@return lutra.Table # ts, device, other, other_origin: the instant at which each ends, in that order
local function endings_of(work)
  return work:select("ts = stop", "device", "other = number", "other_origin = origin_ts"):sort "ts"
end

local MAY_CAUSE = "other < number and not (other_origin > origin_ts)"

---Work that starts long after it was ready waited for another stream. The trace does not say for what, so the guess is
---the last work to end in between that was not asked for later.
---@param late lutra.Table # with the time at which each was `ready`, or null
---@param endings lutra.Table
---@return lutra.Table # number, other
local function awaited_on_other_streams(late, endings)
  local latest =
    late:asof(endings:with "other_stop = ts", "device"):where "other and not (other_stop <= ready)"
  local found = latest:where(MAY_CAUSE):select("number", "other")
  local doubtful = latest:where(("not (%s)"):format(MAY_CAUSE))
  if #doubtful == 0 then
    return found
  end
  local first = { first = endings:get "ts" }
  local spans = doubtful:select({
    "began = ts",
    "ts = ready + 1 or zero(ts) + $first",
    "dur = began - ts + 1",
    "device",
    "number",
    "origin_ts",
  }, first)
  local between = spans:intersect(endings:with "dur = 1", "device"):where(MAY_CAUSE)
  return found:concat(between:group("number", "other = last(other)"))
end

---@param work lutra.Table
---@param endings lutra.Table
---@return lutra.Table # with `cause`: the number of the work that it waited for, unless it waited for the host
local function with_work_before(work, endings)
  local short = BETWEEN_KERNELS
  if work:unit "dur" == "ticks" then
    short = 0
  end
  local rows = work:over({ "device", "stream" }, "cause = prev(number)")
  local late = rows
    :with("ready = max(asked, stop[cause]) or asked or stop[cause]")
    :where("not (ts - ready <= $short)", { short = short })
    :select("ts", "device", "number", "origin_ts", "ready")
  return rows
    :join(awaited_on_other_streams(late, endings), "number")
    :with({ "cause = other or cause", "cause = if not (stop[cause] < asked) then cause end" })
    :drop "other"
end

---@param trace lutra.Trace
---@return lutra.Table # start, ts, track: the calls that synchronize, each with its end as `ts`
local function synchronizing_calls(trace)
  return trace.host_work
    :where("contains(name, 'Synchronize')")
    :where("role == 'call'")
    :select("start = ts", "ts = ts + dur", "track")
    :drop "raw"
end

---A call waits for the device if it synchronizes and some work ends during it, or if its own copy does.
---@param calls lutra.Table # from `synchronizing_calls`
---@param work lutra.Table
---@param endings lutra.Table
---@return lutra.Table # ts, device, awaited: the end of each such call, and the number of that work
local function waits_of_host(calls, work, endings)
  local copies = work:where "kind == 'copy' and launch_dur"
  local waits =
    copies:select("start = launch_ts", "ts = launch_ts + launch_dur", "device", "other = number")
  if #calls > 0 then
    local askers = work
      :group({ "device", "track = origin_track" })
      :concat(work:group { "device", "track = launch_track" })
      :distinct()
    waits = waits:concat(calls:join(askers, "track"):asof(endings, "device"))
  end
  return waits
    :beside(work:pick(waits, "other"):select("began = ts", "stop"))
    :where("start < stop and stop <= ts and began < ts")
    :select("ts", "device", "awaited = other")
    :sort "ts"
end

---@param trace lutra.Trace # of one rank
---@param all lutra.Table # its `device_work`
---@return lutra.Table # its work; with the `cause` that it waited for, or else the instant at which the host last
---`woke` from waiting for the `awaited` work. `row` is its row in `device_work`
---@return lutra.Table # ts, device, other: the instant at which each ends, and its number
function causes.of(trace, all)
  local calls = synchronizing_calls(trace)
  local work = all
    :drop("raw")
    :select({
      "ts",
      "dur",
      "stop = ts + dur",
      "kind",
      "device",
      "stream",
      "launch_ts",
      "launch_dur",
      "launch_track",
      "origin_ts",
      "origin_track",
      "asked = min(launch_ts or origin_ts, ts)",
      "row = row()",
    })
    :sort("device", "ts", "stop")
    :with "number = row()"
  local endings = endings_of(work)
  local rows = with_work_before(work, endings)
  local IS_ASKED_LATE = "asked and not cause"
  local wakes = rows:where(IS_ASKED_LATE):select("ts = asked", "device")
  if #wakes == 0 then
    return rows:with { "woke = null(ts)", "awaited = null(0)" }, endings
  end
  wakes = wakes:asof(waits_of_host(calls, work, endings):with "woke = ts", "device")
  return rows:beside(wakes:select("woke", "awaited"), IS_ASKED_LATE), endings
end

return causes
