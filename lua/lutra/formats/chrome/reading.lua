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

---@class lutra.Trace
---@field _document lutra.ChromeFile
---@field _is_cut boolean
---@field _system { trace?: lutra.Trace }

local NO_TRACE =
  "%s is JSON, but not a trace: %s. To read a log of your own, write a format with lutra.json"

---@param trace lutra.Trace
---@param file lutra.ChromeFile
---@param tally lutra.Tally
local function refuse_other_json(trace, file, tally)
  local has_system_text = file.members.systemTraceEvents ~= nil
  local has_no_others = tally.is_array and tally.ignored == 0
  local is_named = has_no_others and (trace.source:find '"traceEvents"' or trace.source:find '"ph"')
  if #file.events > 0 or has_system_text or has_no_others and (is_named or tally.rejected == 0) then
    return
  end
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
  local is_unsound = "phase ~= 'M' and not (ts > -$latest and ts < $latest) or dur >= $latest"
  local unsound = events:where(is_unsound, limit)
  trace:reject(unsound, {
    kind = "timeless_events",
    message = "events left out because they have no ts, or a time that is too large",
  })
  return #unsound > 0 and events:where(("not (%s)"):format(is_unsound), limit) or events
end

local ENDING = 4096 -- bytes, in which the closing bracket is looked for

---@param trace lutra.Trace
---@return lutra.ChromeFile
function reading.file(trace)
  local first = start.of(trace.source) or 1
  local events, tally = trace.source:sub(first):match(EVENT, { quiet = true })
  local file = { events = events, members = {}, names = {} }
  for index, member in ipairs(tally.members) do
    file.members[member.name], file.names[index] = member.value, member.name
  end
  refuse_other_json(trace, file, tally)
  if #events > 0 or tally.rejected > 0 or not file.members.systemTraceEvents then
    trace:count_lines(tally)
  end
  trace:report {
    kind = "before_json",
    message = "bytes before the JSON, which are not read",
    count = trace.source:bytes(1, first - 1):find "%S" and first - 1 or 0,
  }
  local ending = trace.source:bytes(math.max(#trace.source - ENDING, 1), #trace.source)
  file.is_cut = tally.unclosed ~= nil or tally.cut ~= nil
  file.is_open = not file.is_cut
    and trace.source:bytes(first, first) == "["
    and not ending:find "%][^{}]*$"
  file.has_holes = tally.rejected > 0
  file.events = with_sound_times(trace, events)
  return file
end

---An array may lack its bracket, so that a program can be killed at any time. But some programs always write it.
---@param trace lutra.Trace
---@param producers lutra.Producer[]
---@return boolean
function reading.is_cut(trace, producers)
  local file = trace._document
  if file.is_open and producers[1] then
    local message = "the file is cut short: its array is not closed, though %s always closes it"
    trace:report { kind = "cut_json", message = message:format(producers[1].name) }
  elseif file.is_open then
    local message =
      "the array is not closed, so the file may be cut short, or its program may never close it"
    trace:report { kind = "open_array", severity = "info", message = message }
  end
  return file.is_cut or file.is_open and producers[1] ~= nil
end

local LONGEST_SEPARATOR = 16 -- bytes between two elements, but for blanks

---@param trace lutra.Trace
---@return lutra.Table # `ts`: each position at which elements cannot be read; and how many `bytes` they have
function reading.holes(trace)
  local file = trace._document
  local events = file.events:head(file.has_holes and #file.events or 0)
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
end

---Reads members of one of the outer object's own.
---@param trace lutra.Trace
---@param name string
---@param members lutra.Json
---@return table<string, any> # empty if the file has no such object
function reading.member(trace, name, members)
  local value = trace._document.members[name]
  local rows = value and value:match(members, { quiet = true })
  return rows and rows:records()[1] or {}
end

local LONGEST_KEPT = 1 << 20

---@param trace lutra.Trace
---@return lutra.Table # name, value, bytes
function reading.metadata(trace)
  local rows = lutra.builder { "name:text", "value:text", "bytes:bytes" }
  for _, name in ipairs(trace._document.names) do
    local value = trace._document.members[name]
    local text = #value <= LONGEST_KEPT and (value:unquote(name) or value):bytes() or nil
    rows:add(name, text, #value)
  end
  return rows:finish()
end

---@param trace lutra.Trace
---@return { trace?: lutra.Trace } # the kernel's events, if the file has any
function reading.include_system_text(trace)
  local value = trace._document.members.systemTraceEvents
  local text = value and value:unquote(trace.name .. " (systemTraceEvents)")
  if text and text:bytes(1, 1 << 16):find "%S" then
    return { trace = trace:include("ftrace", text) }
  elseif value and not text then
    trace:report {
      kind = "unread_system_events",
      message = "systemTraceEvents is not ftrace text, and is not read",
    }
  end
  return {}
end

return reading
