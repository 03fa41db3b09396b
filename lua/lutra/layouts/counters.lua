-- Counters as text. Each row has a unit of its own, so the figures are written one by one.
local counters = require "lutra.analyses.counters"
local lutra = require "lutra"
local words = require "lutra.layouts.findings.words"

local layout = {}

local UNITS = { ns = "duration", bytes = "bytes" }

---@param value? number
---@param unit? string
---@return string? # with all the digits of a whole number, though another counter may have made it a float
local function figure(value, unit)
  if not value then
    return nil
  end
  local whole = math.tointeger(value)
  if not whole and (UNITS[unit] or math.abs(value) >= 100000) then
    whole = math.tointeger(math.floor(value + 0.5))
  end
  local text = lutra.show(whole or value, whole and UNITS[unit])
  if unit and not UNITS[unit] then
    return text .. " " .. unit
  end
  return text
end

---@param rows lutra.Table
---@param column string
---@return lutra.Table # in which that is text, aligned to the right
local function with_figures(rows, column)
  rows = rows:map({ column, "unit" }, column .. ":text", figure)
  local width = rows:value(("max(#%s)"):format(column)) or 0
  return rows:map(column, column .. ":text", function(text)
    return (" "):rep(width - #text) .. text
  end)
end

local LONGEST_NAME = 60 -- bytes
local FIGURES = { "value", "min", "mean", "max", "last" }
local OWNERS = { "process", "process_name", "cpu", "tid", "track", "rank" }

---@param file file*
---@param trace lutra.Trace
---@param rows lutra.Table # series, or values
function layout.table(file, trace, rows)
  local shown = trace:with_recorded_ids(rows)
  for _, column in ipairs(FIGURES) do
    if shown:has(column) then
      shown = with_figures(shown, column)
    end
  end
  if shown:has "name" then
    shown = shown:map("tostring(name)", "name:text", function(name)
      return words.shortened(name, LONGEST_NAME, "...")
    end)
  end
  for _, column in ipairs(OWNERS) do
    if shown:has(column) and shown:value(("count(%s)"):format(column)) == 0 then
      shown = shown:drop(column)
    end
  end
  shown:drop("unit"):with_note(rows:notes()):write(file, "table")
end

local TITLE = {
  { "process_name", " of %s" },
  { "process", " (%s)" },
  { "tid", " of thread %s" },
  { "cpu", " on CPU %s" },
  { "track", ", %s" },
  { "rank", ", rank %s" },
}

---@param series table<string, any>
---@return string
local function title_of(series)
  local title = tostring(series.name)
  for _, part in ipairs(TITLE) do
    if series[part[1]] then
      title = title .. part[2]:format(series[part[1]])
    end
  end
  local range = { figure(series.min, series.unit), figure(series.max, series.unit) }
  return lutra.show(("%s: %s"):format(title, table.concat(range, " to ")))
end

local MOST_PLOTS = 8

---@param file file*
---@param trace lutra.Trace
---@param series lutra.Table
---@param values lutra.Table # of all those series
function layout.plots(file, trace, series, values)
  local plotted = series:head(MOST_PLOTS)
  local titles = trace:with_recorded_ids(plotted):records()
  for row, one in ipairs(plotted:records()) do
    local own, value = counters.of_series(values, one), "value"
    if UNITS[one.unit] then
      value = ("%s(round(value))"):format(UNITS[one.unit])
    end
    file:write(title_of(titles[row]), "\n", own:plot(value), "\n")
  end
  if #series == 0 then
    file:write "There is nothing to plot.\n"
  elseif #series > MOST_PLOTS then
    local note =
      "These are the first %d of %d series; choose others by a name, --process or --where.\n"
    file:write(note:format(MOST_PLOTS, #series))
  end
end

return layout
