-- The AI core's eight counters by name. Only a capture's sample.json says which events they counted.
local lfs = require "lfs"
local lutra = require "lutra"

local counters = {}

---The name, and then the events to add up.
---@alias lutra.AscendRatio { [1]: string, [integer]: integer, per?: integer }

---@type lutra.AscendRatio[]
local RATIOS = lutra.editable("formats/ascend/ratios", {
  list = {
    required = { 1, 2 },
    fields = { per = "integer" },
    list = "string|integer",
    check = function(ratio)
      if type(ratio[1]) ~= "string" or not ratio[1]:find "^%a[%w_]*$" then
        return "a ratio starts with its name, which is one word"
      end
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
  if trace.source then -- a file, such as an export, has none
    return paths
  end
  for _, path in ipairs(lutra.files(trace.path, DEPTH, {})) do
    if path:find "/sample%.json$" and lfs.attributes(path, "mode") == "file" then
      table.insert(paths, path)
    end
  end
  return paths
end

---@param trace lutra.Trace
---@return string? # the events, as in "0x8,0xa"; nil if no sample.json names them, or two disagree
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

---@param ratio lutra.AscendRatio
---@param sums table<integer, string> # for each event that was counted, the sum of its counter
---@return string? # an aggregate, unless an event is missing
local function aggregate_of(ratio, sums)
  local parts = {}
  for index = 2, #ratio do
    if not sums[ratio[index]] then
      return nil
    end
    table.insert(parts, sums[ratio[index]])
  end
  local whole = "sum(1.0 * number(cycles))"
  if ratio.per then
    whole = sums[ratio.per]
  end
  if whole then
    return ("%s = percent(100 * ((%s) / %s))"):format(ratio[1], table.concat(parts, " + "), whole)
  end
end

---@param trace lutra.Trace
---@return string[] # columns for a `group` of `aicore`; none unless the capture says what it counted
function counters.ratios(trace)
  local sums, place = {}, 0
  for word in (events_of(trace) or ""):gmatch "[^,%s]+" do
    place = place + 1
    local event = tonumber(word)
    if event and place <= 8 then
      sums[event] = ("sum(1.0 * number(counter%d))"):format(place)
    end
  end
  local columns, is_given = {}, {}
  for _, ratio in ipairs(RATIOS) do
    local column = aggregate_of(ratio, sums)
    if column and not is_given[ratio[1]] then
      table.insert(columns, column)
      is_given[ratio[1]] = true
    end
  end
  return columns
end

return counters
