-- Which programs wrote a file, and what role each slice has. Events that differ only in their times and `args` are
-- of one *kind*. A file has few kinds, so names and roles are worked out once for each.
local all_producers = require "lutra.formats.chrome.schema"
local device_kinds = require "lutra.models.devices.kinds"
local exported = require "lutra.formats.chrome.exported"
local lutra = require "lutra"
local names = require "lutra.formats.chrome.names"
local reading = require "lutra.formats.chrome.reading"

local kinds = {}

-- What each letter means on a thread, and on an async track. The capitals of the latter are the legacy variant.
kinds.ON_THREADS =
  { X = "whole", B = "begin", E = "end", i = "instant", I = "instant", R = "instant" }
kinds.ASYNC =
  { b = "begin", e = "end", n = "instant", S = "begin", F = "end", T = "instant", p = "instant" }

kinds.LETTERS = {}
for _, letters in ipairs { kinds.ON_THREADS, kinds.ASYNC } do
  for letter in pairs(letters) do
    table.insert(kinds.LETTERS, letter)
  end
end

---@class lutra.ChromeKinds
---@field events lutra.Table # the spans and instants, with the row of their `kind`
---@field kinds lutra.Table # the distinct ones, with their names, `stack`, `role` and `producer`
---@field producers lutra.Producer[]
---@field has_timeless boolean # a time of 0 stands for none

---@param rows lutra.Table # the kinds, with the columns that a condition may read
---@return lutra.Producer[]
local function producers_of(rows)
  local found = {}
  for _, producer in ipairs(all_producers) do
    if #rows:where(producer.sign) > 0 then
      table.insert(found, producer)
    end
  end
  return found
end

---@param rows lutra.Table # the kinds
---@param producers lutra.Producer[]
---@return lutra.Table # with `role`, and the number of the `producer` that gives it
local function with_roles(rows, producers)
  rows = rows:with { "role = null('')", "producer = null(0)" }
  for number, producer in ipairs(producers) do
    for _, entry in ipairs(producer.roles or {}) do
      rows = rows:with({
        ("fits = not role and (%s)"):format(entry[2]),
        "role = if fits then $role else role end",
        "producer = if fits then $number else producer end",
      }, { role = entry[1], number = number })
    end
  end
  return rows:ensure("fits"):drop "fits"
end

---When PyTorch's profiler gets no times for a kernel or a copy, it writes 0 for both.
---@param trace lutra.Trace
---@param found lutra.ChromeKinds # which loses those events
local function drop_timeless_work(trace, found)
  local at_zero = found.events:where "ts == 0 and dur == 0"
  local roles = found.kinds:select "is_work = role in {'compute', 'communication', 'copy'}"
  local timeless = at_zero:beside(roles:pick(at_zero, "kind")):where "is_work"
  found.has_timeless = #timeless > 0
  if found.has_timeless then
    trace:report {
      kind = "timeless_work",
      message = "pieces of work left out because their times are written as 0",
      rows = timeless,
    }
    found.events = found.events:anti_join(timeless, { "ts", "dur", "kind" })
  end
end

---@type fun(trace: lutra.Trace): lutra.ChromeKinds
kinds.of = lutra.cached(function(trace)
  local found = {}
  local events = exported.events(trace):where("phase in $LETTERS", kinds)
  found.events = events:per({ "phase", "process", "track", "category", "name" }, function(distinct)
    local stacked =
      distinct:with("number = row()"):over({ "process", "track" }, "stack = first(number)")
    local named = exported.with_ranks(trace, names.added_to(trace, stacked:drop "number"))
    named = exported
      .with_own_ids(trace, named)
      :map("name", "is_collective:bool", device_kinds.is_communication)
    found.producers = producers_of(named)
    found.kinds = with_roles(named, found.producers):drop "is_collective"
    return distinct:select "kind = row()"
  end)
  drop_timeless_work(trace, found)
  return found
end)

---Warns of an array that is not closed, and gives whether the file is cut short. The format lets an array lack its
---bracket, so that a program can be killed at any time; but the known producers always write it.
---@type fun(trace: lutra.Trace): boolean
kinds.check_ending = lutra.cached(function(trace)
  local producer, file = kinds.of(trace).producers[1], reading.document(trace)
  if not file.is_open then
    return file.is_cut
  elseif producer then
    local message = "the file is cut short: its array is not closed, though %s always closes it"
    trace:report { kind = "cut_json", message = message:format(producer.name) }
    return true
  end
  local message =
    "the array is not closed, so the file may be cut short, or its program may never close it"
  trace:report { kind = "open_array", severity = "info", message = message }
  return false
end)

return kinds
