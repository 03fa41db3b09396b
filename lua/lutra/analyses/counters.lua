-- Counters by series. A value holds until the next of its series.
local counters = {}

---@class lutra.CounterOptions: lutra.Options
---@field name? string # a counter's name; or if none has it, a part of some names
---@field power? boolean # in the place of the counters, the power of the rails

---The columns that tell one series from another.
local SERIES = { "name", "process", "cpu", "tid", "track", "rank" }

---@param trace lutra.Trace
---@return lutra.Table
local function all_values(trace)
  local remedy = "record memory, clocks, the battery or a program's own counters"
  return trace:need(trace.counters, "counters", remedy):ensure("unit", table.unpack(SERIES))
end

---The power between two readings of a rail is their difference in energy over their difference in time.
---@param trace lutra.Trace
---@return lutra.Table # as `counters`, with values in mW; none across a reading that is lower than the one before
function counters.power(trace)
  local energy = trace.counters:ensure("unit", table.unpack(SERIES)):where "unit == 'uWs'"
  return trace
    :need(energy, "power rails", "record android.power with collect_power_rails")
    :over(SERIES, "is_replaced = next(ts) == ts")
    :where("not is_replaced")
    :over(SERIES, { "dur = next(ts) - ts", "used = next(value) - value" })
    :where("used >= 0")
    :with({ "value = used / dur * 1000000", "unit = 'mW'" })
    :drop("is_replaced", "used")
end

---@param rows lutra.Table
---@param name string
---@return lutra.Table
local function named(rows, name)
  local exact = rows:where("tostring(name) == $name", { name = name })
  if #exact > 0 then
    return exact
  end
  return rows
    :map("name", "_is_named:bool", function(own)
      return tostring(own):lower():find(name:lower(), 1, true) ~= nil
    end)
    :where("_is_named")
    :drop "_is_named"
end

---@param trace lutra.Trace
---@param options? lutra.CounterOptions
---@return lutra.Table # the chosen rows of `counters`. The value in force at the window's start is cut to begin there
function counters.values(trace, options)
  options = options or {}
  local rows
  if options.power then
    rows = counters.power(trace)
  else
    rows = all_values(trace)
  end
  if options.name then
    local what = ("counter named '%s'"):format(options.name)
    rows = trace:need(named(rows, options.name), what, "leave out the name to list them all")
  end
  return trace:narrow(trace:owned_by(rows, options), options)
end

-- Values that hold for no time, such as the last of a trace, count alike if the series has no others.
-- So do values that are all equal.
local PLAIN_MEAN =
  "(if count(dur) == count() or count(ts) == 0 or min(value) == max(value) then mean(number(value)) end)"

local FIGURES = {
  "count = count()",
  "min = min(value)",
  "mean = sum(value / 1 * (dur / 1)) / number(sum(dur)) or " .. PLAIN_MEAN,
  "max = max(value)",
  "last = last(value)",
  "unit = last(unit)",
}

---@param trace lutra.Trace
---@param rows lutra.Table # with `process`
---@return lutra.Table # with `process_name`
local function with_process_names(trace, rows)
  local names = trace
    :optional("processes", "pid", "name")
    :group("_pid = tostring(pid)", "process_name = last(name)")
  return rows:with("_pid = tostring(process)"):join(names, "_pid"):drop "_pid"
end

---@param trace lutra.Trace
---@param values lutra.Table # from `counters.values`
---@return lutra.Table # a row for each series, by name and then with the highest first
function counters.series(trace, values)
  local rows = with_process_names(trace, values:by_time():group(SERIES, FIGURES))
    :sort("name", "-max", "process", "cpu")
    :select(
      "name",
      "process",
      "count",
      "min",
      "mean",
      "max",
      "last",
      "unit",
      "process_name",
      "cpu",
      "tid",
      "track",
      "rank"
    )
  if values:value "count(ts and not dur)" > 0 then
    return rows:with_note "A mean leaves out the values that hold for an unknown time, because events may be missing."
  end
  return rows
end

---@param values lutra.Table # from `counters.values`
---@param series table<string, any> # a row of `counters.series`
---@return lutra.Table # its values
function counters.of_series(values, series)
  for _, key in ipairs(SERIES) do
    if series[key] == nil then
      values = values:where(key .. " == nil")
    else
      values = values:where(key .. " == $own", { own = series[key] })
    end
  end
  return values
end

return counters
