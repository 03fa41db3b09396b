-- Undoing what `lutra export` does for viewers, so that its file gives the slices that it was made from.
local lutra = require "lutra"
local reading = require "lutra.formats.chrome.reading"

local exported = {}

local OTHER_DATA = lutra.json { { "origin", "int" }, "format", "unit", "adds_up", "devices" }

---A file has a header only if lutra wrote it.
---@param trace lutra.Trace
---@return { origin: integer, format?: string, unit?: string, adds_up?: string, devices?: string }?
local function header_of(trace)
  local header = reading.member(trace, "otherData", OTHER_DATA)
  if header.origin and math.abs(header.origin) < 1 << 62 then
    return header
  end
end

---The events, on the clock of the trace that they came from. An export counts its times from an origin, since
---viewers keep too few digits.
---@type fun(trace: lutra.Trace): lutra.Table
exported.events = lutra.cached(function(trace)
  local header, events = header_of(trace), reading.document(trace).events
  if not header then
    return events
  end
  if header.unit ~= "ticks" then
    return events:with("ts = ts + $origin", header)
  end
  trace:report {
    kind = "unknown_clock",
    message = "the trace that this was exported from has no clock rate, so times are in ticks",
  }
  -- A tick is written as a microsecond.
  return events:with(
    { "ts = ticks(number(ts) // 1000 + $origin)", "dur = ticks(number(dur) // 1000)" },
    header
  )
end)

-- An export draws other tables as slices too.
local IS_DRAWN = "category in {'lutra.cpu', 'lutra.task', 'lutra.step', 'lutra.collective'}"

local OWN_IDS = lutra.json { { "own_process", key = "process" }, { "own_track", key = "track" } }
local OWN_NESTING = lutra.json {
  { "depth", "int", key = "lutra_depth" },
  { "self", "ns", key = "lutra_self" },
  units = { self = "duration" },
}

---@param trace lutra.Trace
---@param rows lutra.Table # with `process` and `track`, as viewers were given them
---@return lutra.Table # with the ids of the trace that was exported
function exported.with_own_ids(trace, rows)
  local header = header_of(trace)
  if not (header and header.format) then
    return rows
  end
  local named = reading.document(trace).events:where("phase == 'M'"):match("args", OWN_IDS)
  local processes =
    named:where("name == 'process_name'"):group("process", "own_process = last(own_process)")
  local tracks = named
    :where("name == 'thread_name'")
    :group({ "process", "track" }, "own_track = last(own_track)")
  return rows
    :join(tracks, { "process", "track" })
    :join(processes, "process")
    :with({ "process = own_process", "track = own_track" })
    :drop("own_process", "own_track")
end

local OF_RANK = lutra.json {
  { "job_rank", "int", key = "rank" },
  "own_name",
  { "own_label", key = "label" },
  "os_pid",
}

---The export of a job puts its rank in the name of each process.
---@param trace lutra.Trace
---@param rows lutra.Table # with `process`, `process_name` and `label`, as viewers were given them
---@return lutra.Table # for a job, with those names as its ranks had them, `job_rank` and `os_pid`
function exported.with_ranks(trace, rows)
  if not header_of(trace) then
    return rows
  end
  local ranked = reading
    .document(trace).events
    :where("phase == 'M' and name == 'process_name'")
    :match("args", OF_RANK)
    :where "job_rank"
  if #ranked == 0 then
    return rows
  end
  return rows
    :join(ranked:select("process", "job_rank", "own_name", "own_label", "os_pid"), "process")
    :with({
      "process_name = if job_rank then own_name else process_name end",
      "label = own_label or label",
      "job_rank = job_rank or -1", -- a null would match nothing in a join
    })
    :drop("own_name", "own_label")
end

---The export of several files with devices does not say which launch belongs to which of them.
---@param trace lutra.Trace
---@return boolean
function exported.mixes_devices(trace)
  local header = header_of(trace)
  if not header or header.devices ~= "mixed" then
    return false
  end
  trace:report {
    kind = "mixed_devices",
    severity = "info",
    message = "this is the export of several files with devices; to ask about the devices, open those files",
  }
  return true
end

local OWN_TIME = lutra.json { { "own", "int" } }

---@param trace lutra.Trace
---@return table<string, string> # the format's `adds_up`
function exported.measures(trace)
  local header = header_of(trace)
  if header and header.adds_up == "own" then
    return { slices = "min(own or dur, dur)" }
  end
  return {}
end

---@param trace lutra.Trace
---@param rows lutra.Table # track events
---@return lutra.Table # only those of slices and marks, with `depth` and `self` where times alone do not give them
function exported.track_events(trace, rows)
  if not header_of(trace) then
    return rows
  end
  trace:report {
    kind = "drawn_for_viewers",
    severity = "info",
    message = "spans of CPUs, tasks, steps and collectives, which are in events but not in slices",
    rows = rows:where(IS_DRAWN),
  }
  rows = rows:where(("not (%s)"):format(IS_DRAWN)):match("raw", OWN_NESTING)
  if rows:unit "ts" == "ticks" then
    rows = rows:with "self = ticks(number(self))"
  end
  if exported.measures(trace).slices then
    rows = rows:match("args", OWN_TIME):with "own = if dur then zero(dur) + own end"
  end
  return rows:with "category = if category ~= 'slice' then category end"
end

---@param trace lutra.Trace
---@return boolean
function exported.is(trace)
  return header_of(trace) ~= nil
end

return exported
