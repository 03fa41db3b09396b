-- The AI core's eight counters by name. Only a capture's sample.json says which events they counted.
local lfs = require "lfs"
local lutra = require "lutra"

local counters = {}

local RATIOS = lutra.editable("formats/ascend/ratios", {
  list = {
    required = { 1, 2 },
    fields = { per = "integer" },
    list = "string|integer",
    check = function(ratio)
      local is_named = type(ratio[1]) == "string" and ratio[1]:find "^%a[%w_]*$"
      return not is_named and "a ratio starts with its name, which is one word" or nil
    end,
  },
})

local SAMPLE = lutra.json { { "events", key = "ai_core_profiling_events" } }

-- Enough for DIR/PROF_x/device_0/sample.json.
local DEPTH = 3

---@param trace lutra.Trace
---@return string[]
local function samples_of(trace)
  local paths = {}
  for _, path in ipairs(trace.source and {} or lutra.files(trace.path, DEPTH, {})) do
    paths[#paths + 1] = path:find "/sample%.json$"
        and lfs.attributes(path, "mode") == "file"
        and path
      or nil
  end
  return paths
end

---@param trace lutra.Trace
---@return string? # the events, as in "0x8,0xa"; nil unless all that the job's files say agree
local function events_of(trace)
  local said
  for _, path in ipairs(samples_of(trace)) do
    local events = lutra.source(path):text():match(SAMPLE):value "first(events ~= '' and events)"
    if said and events and events ~= said then
      trace:report {
        kind = "mixed_counters",
        message = "the devices counted different events, so their AI core counters have no names",
        file = path,
      }
      return nil
    end
    said = said or events
  end
  return said
end

---@param ratio table # an entry of RATIOS
---@param sums table<integer, string> # for each event that was counted, the sum of its counter
---@return string? # an aggregate, unless an event is missing
local function aggregate_of(ratio, sums)
  local parts = {}
  for index = 2, #ratio do
    parts[#parts + 1] = sums[ratio[index]]
  end
  local whole = ratio.per and sums[ratio.per] or not ratio.per and "sum(1.0 * number(cycles))"
  if whole and #parts == #ratio - 1 then
    return ("%s = percent(100 * ((%s) / %s))"):format(ratio[1], table.concat(parts, " + "), whole)
  end
end

---@param trace lutra.Trace
---@return string[] # columns for a `group` of `aicore`; none unless the capture says what it counted
function counters.ratios(trace)
  local sums, place = {}, 0
  for word in (events_of(trace) or ""):gmatch "[^,%s]+" do
    place = place + 1
    local event = place <= 8 and tonumber(word)
    if event then
      sums[event] = ("sum(1.0 * number(counter%d))"):format(place)
    end
  end
  local columns, is_given = {}, {}
  for _, ratio in ipairs(RATIOS) do
    local column = not is_given[ratio[1]] and aggregate_of(ratio, sums)
    if column then
      columns[#columns + 1], is_given[ratio[1]] = column, true
    end
  end
  return columns
end

return counters
