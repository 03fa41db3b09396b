-- The ffrt-profiler records FFRT's markers inside a program, without the kernel. Each is read as the event that
-- hitrace would have recorded for it.
local clocks = require "lutra.formats.htrace.clocks"
local lutra = require "lutra"
local messages = require "lutra.formats.htrace.messages"

local ffrt = {}

local KIND = { id = -1 } -- which no event of the kernel has

local RECORD = lutra.protobuf {
  { "seconds", "int", "1.1" },
  { "nanoseconds", "int", "1.2" },
  { "pid", "int", "1.4" },
  { "tid", "int", "1.5" },
  { "process_name", "bytes", "1.6" },
  { "thread_name", "bytes", "1.7" },
  { "cpu", "int", "1.8.1" },
  { "letter", "bytes", "1.8.2" },
}

local MARKER = lutra.protobuf {
  { "pid", "int", 4 },
  { "letter", "bytes", "8.2" },
  { "label", "bytes", "8.3" },
  { "number", "int", "8.4" },
}

local AS_HITRACE = lutra.template {
  "{letter}|{pid|or 0}|H:{label}|{number|or 0}",
  by = "letter",
  cases = { B = "B|{pid|or 0}|H:{label}", E = "E|{pid|or 0}|" },
}

---@type fun(trace: lutra.Trace): { records: lutra.Table, holes: lutra.Table }
local read = lutra.cached(function(trace)
  local rows, damaged =
    messages.items(trace, messages.of(trace, "ffrt"):select "data", "data", RECORD)
  local timed = rows:with(
    { "time = " .. clocks.TIME, "clock = $clock", "tid = tid or 0" },
    { clock = clocks.of_ffrt(trace) }
  )
  return {
    records = clocks.converted(trace, timed, "FFRT's markers"):drop("seconds", "nanoseconds"),
    holes = messages.file(trace).missing:concat(damaged),
  }
end)

---@param trace lutra.Trace
---@return lutra.Table # the markers, and the records that name a thread and its process
function ffrt.records(trace)
  return read(trace).records
end

---A process's markers may be missing between its two on either side of a hole in the file.
---@param trace lutra.Trace
---@return lutra.Table # rows for `coverage`
function ffrt.gaps(trace)
  local markers, holes = ffrt.records(trace):where "letter", read(trace).holes
  if #holes == 0 then
    markers = markers:head(0)
  end
  return messages
    .count_holes(markers, holes)
    :over("pid", "since = if holes > prev(holes) then prev(ts) end")
    :where("since < ts")
    :select(
      "dur = ts - since",
      "ts = since",
      "cpu = cpu or 0",
      "recorded = false",
      "cause = 'lost'"
    )
    :drop "raw"
end

---@type fun(trace: lutra.Trace): lutra.Table # ts, cpu, tid, kind, flags
ffrt.events = lutra.cached(function(trace)
  local markers = ffrt.records(trace):where "letter"
  return markers:select({ "ts", "cpu = cpu or 0", "tid", "kind = $id", "flags = 0" }, KIND)
end)

---@param rows lutra.Table # events
---@param columns table<string, string>
---@return lutra.Table # with their text in each of those
local function with_texts(rows, columns)
  for column in pairs(columns) do
    local parts = rows
      :select({})
      :match("raw", MARKER)
      :with({ "label = gsub(label, $nul, '')" }, { nul = "\0" })
    rows = rows:beside(AS_HITRACE:each(parts, column))
  end
  return rows
end

---@param trace lutra.Trace
---@return lutra.EventKind
function ffrt.kind(trace)
  return {
    id = KIND.id,
    name = "print",
    events = function()
      return ffrt.events(trace)
    end,
    fields = function()
      return { { name = "buf", is_text = true } }
    end,
    read = with_texts,
  }
end

return ffrt
