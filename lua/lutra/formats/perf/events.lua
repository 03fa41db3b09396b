-- What the recorded events are, and what they are called.
local attributes = require "lutra.formats.perf.attributes"
local bare_name = require "lutra.formats.common.perf_event_name"
local file_of = require "lutra.formats.perf.file"
local header = require "lutra.formats.tracedat.header"
local lutra = require "lutra"
local records = require "lutra.formats.perf.records"
local ring_buffer = require "lutra.formats.common.ring_buffer"

local events = {}

local TRACING_MAGIC = "\x17\x08\x44tracing"

---@class lutra.PerfTracing
---@field word integer # bytes of the kernel's long
---@field formats table<integer, string>
---@field symbols lutra.Source
---@field strings lutra.Source

---The tracing data are the start of a trace.dat.
---@type fun(trace: lutra.Trace): lutra.PerfTracing
events.tracing = lutra.cached(function(trace)
  local part, none = file_of(trace).features.tracing_data, lutra.source_of ""
  local tracing = { word = 8, formats = {}, symbols = none, strings = none }
  if not part or #part.source == 0 then
    return tracing
  elseif part:bytes(#TRACING_MAGIC) ~= TRACING_MAGIC then
    part:refuse "the formats of its tracepoints are damaged"
  end
  part:string() -- the version
  part:skip(6) -- the byte order, and the sizes of a long and a page
  tracing.word = ring_buffer.word_of(header.read_page_layout(part)) or 8
  header.read_formats(part, tracing.formats)
  header.read_systems(part, tracing.formats)
  tracing.symbols = part:blob "I4"
  tracing.strings = part:blob "I4"
  return tracing
end)

local HARDWARE, SOFTWARE = 0, 1
-- stylua: ignore
local USUAL_NAMES = {
  [HARDWARE] = { [0] = "cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses",
                 "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles" },
  [SOFTWARE] = { [0] = "cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults",
                 "major-faults", "alignment-faults", "emulation-faults", "dummy", "bpf-output" },
}

---@param trace lutra.Trace
---@param attribute lutra.PerfAttribute
---@return string
local function usual_name(trace, attribute)
  local name = (USUAL_NAMES[attribute.type] or {})[attribute.config]
  if attribute.type == attributes.TRACEPOINT then
    name = (events.tracing(trace).formats[attribute.config] or ""):match "^name: (%S+)"
  end
  return name or ("event %d:0x%x"):format(attribute.type, attribute.config)
end

local NAME_UPDATE = lutra.record {
  { "what", "i64", at = 8 },
  { "id", "i64", at = 16 },
  { "name", "string", at = 24 },
}

---@param file lutra.PerfFile
---@return table<integer, string> # by the number of the attribute
local function recorded_names(file)
  local names, listed = {}, {}
  for line in (file.meta.event_type_info or ""):gmatch "[^\n]+" do
    local name, code = line:match "^(.*),(%d+,%d+)$"
    listed[code or ""] = name
  end
  for number, attribute in ipairs(file.attributes) do
    names[number] = listed[("%d,%d"):format(attribute.type, attribute.config)]
  end
  local part = file.features.event_names
  if part and part:has(8) then
    local count, size = part:read "I4I4"
    for number = 1, math.min(count, #file.attributes) do
      part:skip(size)
      local ids = part:read "I4"
      names[number] = part:blob("I4"):bytes(1, 1000):match "^[^\0]+"
      part:skip(8 * ids)
    end
  end
  local updates = records.of_type(file.others, "event_update"):match("raw", NAME_UPDATE)
  for _, number, name in
    updates:where("what == 2"):join(file.ids, "id"):where("attribute"):rows("attribute", "name")
  do
    names[number] = name
  end
  return names
end

---A row for each attribute: its `event` without options, unless two would then be one; `fixed_period`, `max_stack`, and
---whether it `is_clock`, `is_tracepoint`, `is_switch`, `has_chain` and `omits_user_frames`.
---@type lutra.TableOf
events.listed = lutra.cached(function(trace)
  local file = file_of(trace)
  local names = recorded_names(file)
  -- stylua: ignore
  local rows = lutra.builder { "whole:text", "fixed_period:int", "max_stack:int", "is_clock:bool", "is_tracepoint:bool",
                               "has_chain:bool", "omits_user_frames:bool" }
  for number, attribute in ipairs(file.attributes) do
    rows:add(
      names[number] or usual_name(trace, attribute),
      attribute.period,
      attribute.max_stack,
      attribute.type == SOFTWARE and (attribute.config == 0 or attribute.config == 1),
      attribute.type == attributes.TRACEPOINT,
      attributes.has(attribute, "chain"),
      attribute.omits_user_frames
    )
  end
  return rows
    :finish()
    :map("whole", "short:text", bare_name)
    :over("short", "event = if whole(count()) == 1 then short else whole end")
    :over("event", "event = if count() == 1 then event else event .. ' #' .. count() end")
    :with("is_switch = is_tracepoint and ends(short, 'sched_switch')")
    :drop("whole", "short")
end)

return events
