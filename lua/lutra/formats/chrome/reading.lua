-- From the file to its elements: the events as they are written, and the members beside their array.
local lutra = require "lutra"
local start = require "lutra.formats.chrome.start"

local reading = {}

-- An id may be a number or a text, and 7 is the same id as "7".
local EVENT = lutra.json {
  within = "traceEvents",
  { "phase", key = "ph", required = true },
  "name",
  { "category", key = "cat" },
  { "process", key = "pid" },
  { "track", key = "tid" },
  { "ts", "us" },
  { "dur", "us" },
  { "args", "written" },
}

---@class lutra.ChromeFile
---@field events lutra.Table # the columns of EVENT, in the file's order
---@field members table<string, lutra.Source> # the values of the outer object's other members
---@field names string[] # of those, in the file's order
---@field is_cut boolean
---@field is_open boolean # it is an array that lacks its bracket, which the format allows
---@field has_holes boolean

local NO_TRACE =
  "%s is JSON, but not a trace: %s. To read a log of your own, write a format with lutra.json"

---@param source lutra.Source
---@param file lutra.ChromeFile
---@param tally lutra.Tally
---@return boolean
local function is_trace(source, file, tally)
  if #file.events > 0 or file.members.systemTraceEvents then
    return true
  elseif not tally.is_array or tally.ignored > 0 then
    return false
  end
  -- The array is empty, or all that it holds is damaged.
  return tally.rejected == 0 or source:find '"traceEvents"' ~= nil or source:find '"ph"' ~= nil
end

---@param trace lutra.Trace
---@param file lutra.ChromeFile
---@param tally lutra.Tally
local function refuse_other_json(trace, file, tally)
  if tally.unclosed and not tally.is_array then
    lutra.fail(trace.name .. " is JSON that is cut short before any event")
  end
  local cause = "none of its objects has the member ph"
  if #file.names > 0 and not tally.is_array then
    local shown = table.concat(file.names, ", ", 1, math.min(#file.names, 5))
    cause = ("it has no array traceEvents, and its first members are %s"):format(shown:sub(1, 200))
  end
  lutra.fail(NO_TRACE:format(trace.name, cause))
end

-- In nanoseconds. The difference and the sum of any two times below this fit in 64 bits.
local LATEST = 1 << 62

---@param trace lutra.Trace
---@param events lutra.Table
---@return lutra.Table # without those that have no place in time
local function with_sound_times(trace, events)
  local limit = { latest = LATEST }
  local is_unsound = "(phase ~= 'M' and not (ts > -$latest and ts < $latest)) or dur >= $latest"
  local unsound = events:where(is_unsound, limit)
  trace:reject(unsound, {
    kind = "timeless_events",
    message = "events left out because they have no ts, or a time that is too large",
  })
  if #unsound == 0 then
    return events
  end
  return events:where(("not (%s)"):format(is_unsound), limit)
end

local ENDING = 4096 -- bytes, in which the closing bracket is looked for

---@type fun(trace: lutra.Trace): lutra.ChromeFile
reading.document = lutra.cached(function(trace)
  local first = start.of(trace.source) or 1
  local events, tally = trace.source:sub(first):match(EVENT, { quiet = true })
  local file = { events = events, members = {}, names = {} }
  for index, member in ipairs(tally.members) do
    file.members[member.name], file.names[index] = member.value, member.name
  end
  if not is_trace(trace.source, file, tally) then
    refuse_other_json(trace, file, tally)
  end
  if #events > 0 or tally.rejected > 0 or not file.members.systemTraceEvents then
    trace:count_lines(tally)
  end
  if trace.source:bytes(1, first - 1):find "%S" then
    trace:report {
      kind = "before_json",
      message = "bytes before the JSON, which are not read",
      count = first - 1,
    }
  end
  local ending = trace.source:bytes(math.max(#trace.source - ENDING, 1), #trace.source)
  file.is_cut = tally.unclosed ~= nil or tally.cut ~= nil
  file.is_open = not file.is_cut
    and trace.source:bytes(first, first) == "["
    and not ending:find "%][^{}]*$"
  file.has_holes = tally.rejected > 0
  file.events = with_sound_times(trace, events)
  return file
end)

local LONGEST_SEPARATOR = 16 -- bytes between two elements, but for blanks

---Each place between two events that cannot be read: its position, as `ts`, and its `bytes`.
---@type fun(trace: lutra.Trace): lutra.Table
reading.holes = lutra.cached(function(trace)
  local file = reading.document(trace)
  local events = file.events
  if not file.has_holes then
    events = events:head(0)
  end
  local between = events
    :select("ts = position(raw) + #raw", "start = position(raw)")
    :over({}, "bytes = next(start) - ts")
    :where("bytes > $longest", { longest = LONGEST_SEPARATOR })
  return between
    :map({ "ts", "bytes" }, "is_blank:bool", function(position, bytes)
      return not trace.source:bytes(position + 1, position + math.min(bytes, 256)):find "[^%s,]"
    end)
    :where("not is_blank")
    :select("ts", "bytes")
    :drop "raw"
end)

---Reads an object that stands beside the array of events, such as `otherData`.
---@param trace lutra.Trace
---@param name string
---@param members lutra.Json
---@return table<string, any> # empty if the file has no such object
function reading.member(trace, name, members)
  local value = reading.document(trace).members[name]
  if not value then
    return {}
  end
  return value:match(members, { quiet = true }):records()[1] or {}
end

local LONGEST_KEPT = 1 << 20

---@param trace lutra.Trace
---@return lutra.Table # name, value, bytes
function reading.metadata(trace)
  local rows = lutra.builder { "name:text", "value:text", "bytes:bytes" }
  local file = reading.document(trace)
  for _, name in ipairs(file.names) do
    local value, text = file.members[name], nil
    if #value <= LONGEST_KEPT then
      text = (value:unquote(name) or value):bytes()
    end
    rows:add(name, text, #value)
  end
  return rows:finish()
end

---Adds the kernel's events to the trace, if the file has any, and gives a trace of those alone.
---@type fun(trace: lutra.Trace): lutra.Trace?
reading.include_system_text = lutra.cached(function(trace)
  local value = reading.document(trace).members.systemTraceEvents
  if not value then
    return nil
  end
  local text = value:unquote(trace.name .. " (systemTraceEvents)")
  if not text then
    trace:report {
      kind = "unread_system_events",
      message = "systemTraceEvents is not ftrace text, and is not read",
    }
  elseif text:bytes(1, 1 << 16):find "%S" then
    return trace:include("ftrace", text)
  end
end)

return reading
