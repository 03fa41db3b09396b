-- How `lutra top` looks as text.
local lutra = require "lutra"
local with_short_names = require "lutra.layouts.kernel-names"

local BAR_WIDTH = 12

---@param options lutra.Options
---@return string # the first key of `sort`, without its direction; "total" unless given
local function sort_column(options)
  local key = options.sort or "total"
  if type(key) == "table" then
    key = key[1]
  end
  return (key:gsub("^[+-]", ""))
end

---@param rows lutra.Table
---@param leader string # the column that they are sorted by
---@return lutra.Table # with a bar for that, if it is a figure
local function with_bars(rows, leader)
  if rows:has(leader) and (leader == "count" or rows:unit(leader) == "duration") then
    return rows:bars(leader, BAR_WIDTH)
  elseif rows:has "total" then
    return rows:bars("total", BAR_WIDTH)
  end
  return rows:bars("dur", BAR_WIDTH)
end

---The states take the place of the percentiles, so that a row fits a screen.
---@param rows lutra.Table
---@param leader string
---@return lutra.Table
local function without_spread(rows, leader)
  for _, name in ipairs { "mean", "p50", "p99", "max" } do
    if name ~= leader then
      rows = rows:drop(name)
    end
  end
  return rows
end

---@param file file*
---@param trace lutra.Trace
---@param rows lutra.Table # a hot list, or single slices
---@param options? lutra.HotOptions
return function(file, trace, rows, options)
  options = options or {}
  local leader = sort_column(options)
  local shown, source = rows, "slices"
  if options.kernels then
    source = "device_work"
  end
  if lutra.is_terminal(file) then
    shown = with_bars(shown, leader)
  end
  if options.states and rows:has "p50" then
    shown = without_spread(shown, leader)
  end
  if shown ~= rows then
    shown = shown:with_note(rows:notes())
  end
  trace:with_recorded_ids(with_short_names(shown, trace[source])):write(file)
end
