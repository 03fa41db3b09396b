-- The track events of a window: slices, marks, counters' values, binder's messages, and what was not traced.
local arguments_of = require "lutra.layouts.perfetto.arguments"
local kernel = require "lutra.layouts.perfetto.kernel"
local messages = require "lutra.layouts.perfetto.messages"
local tracks = require "lutra.layouts.perfetto.tracks"

local PLACE =
  { "name", "category", "process", "process_name", "rank", "track", "thread", "tid", "async" }

-- The viewer shows these anyway.
local NOT_ARGUMENTS = {
  ts = true,
  dur = true,
  self = true,
  depth = true,
  args = true,
  slice = true,
  role = true,
  short_name = true,
  parent = true,
}
for _, name in ipairs(PLACE) do
  NOT_ARGUMENTS[name] = true
end

---@param window lutra.ExportedWindow
---@return lutra.Table # as slices
local function not_traced(window)
  return window.not_traced:select {
    "ts",
    "dur",
    "tid",
    "cause = tostring(cause)",
    "async = true",
    "name = 'not traced'",
    "category = 'lutra.coverage'",
    "subject = if cpu then 'CPU ' .. cpu elseif device then 'device ' .. device end",
    "track = 'not traced' .. (': ' .. subject or '') .. (' (rank ' .. rank .. ')' or '')",
  }
end

---@param window lutra.ExportedWindow
---@return lutra.Table # with `parent`, its row; cut to the window, and with what it was before
local function cut_slices(window)
  local gaps = not_traced(window):drop "subject"
  return window.slices
    :concat(gaps)
    :with({
      "parent = row()",
      "starts_before = ts < $from",
      "ends_after = ts + dur > $to",
      "cut = if starts_before and ends_after then 'start and end' elseif starts_before then 'start' elseif ends_after then 'end' end",
      "whole_ts = if cut then ts end",
      "whole_dur = if cut then dur end",
      "dur = min(number(ts + dur), $to) - max(number(ts), $from)",
      "ts = max(number(ts), $from)",
    }, { from = window.from, to = window.to })
    :drop("starts_before", "ends_after")
end

---@param window lutra.ExportedWindow
---@return lutra.Table
local function counter_values(window)
  local rows = window.counters:where("not (" .. kernel.IS_POWER .. ")")
  local is_whole = rows:select("value"):columns()[1].type == "int"
  return rows:select({
    "process",
    "process_name",
    "rank",
    "tid",
    "ts = max(number(ts), $from)",
    "owner = tostring(cpu) or track",
    "track = if owner then (name or '') .. ' ' .. owner else name or 'counter' end",
    "is_counter = true",
    is_whole and "whole = number(value)" or "fraction = number(value)",
  }, { from = window.from })
end

---@param slices lutra.Table # ts, dur, depth, uuid
---@return lutra.Table # with the `begin_order` and `end_order` that keep its nesting among events of one instant
local function with_orders(slices)
  local rows = slices:sort("ts", "depth", "dur")
  -- Its times do not say whether a slice of no length lies within a neighbour, so its depth decides.
  local above = rows:select("ts", "uuid", "depth = depth - 1"):asof(
    rows:select("ts", "uuid", "depth", "row = row()", "stop = ts + dur"),
    { "uuid", "depth" }
  )
  local tree = rows
    :select("ts", "dur", "uuid")
    :nest("uuid")
    :beside(above:select("row", "stop"))
    :select("parent = if dur > 0 then parent elseif stop >= ts then row end")
    :preorder {}
  return rows:beside(tree:select("begin_order = 2 * order", "end_order = 2 * (order + size) - 1"))
end

---@param events lutra.Table # with `owner`, a number for the slice or mark that it begins
---@param rows lutra.Table # whose `parent` is such a number
---@return lutra.Table # whose `parent` is that event's row
local function on_events(events, rows)
  local begins = events:select("owner", "parent = row()"):where "owner"
  return rows:rename({ owner = "parent" }):join(begins, "owner")
end

---@param slices lutra.Table
---@return string[]
local function own_columns(slices)
  local names = {}
  for _, column in ipairs(slices:columns()) do
    if not NOT_ARGUMENTS[column.name] and column.type ~= "null" then
      table.insert(names, column.name)
    end
  end
  return names
end

---@param file file*
---@param window lutra.ExportedWindow
---@param shift integer # to add to every time
return function(file, window, shift)
  local slices = cut_slices(window)
  local marks = window.marks:with({
    "parent = $taken + row()",
    "whole_ts = if ts < $from then ts end",
    "ts = max(number(ts), $from)",
    "name = if kind and kind ~= 'instant' then (name or '') .. ' (' .. kind .. ')' else name end",
  }, { taken = #slices, from = window.from })
  local binder = window.messages:where("tid"):select({
    "tid",
    "phase",
    "parent = $taken + row()",
    "ts = number(ts)",
    "name = 'binder ' .. phase",
    "category = 'lutra.binder'",
    "flow = 2 * id + 1",
  }, { taken = #slices + #marks })
  local drawn = slices
    :select("ts", "dur", "depth = depth or 0", "owner = parent", table.unpack(PLACE))
    :concat(
      marks:select("ts", "owner = parent", table.unpack(PLACE)),
      binder:select("ts", "owner = parent", "tid", "name", "category"),
      counter_values(window):drop "owner"
    )
    :ensure("whole", "fraction")
  drawn = tracks.write(file, drawn, window)
  drawn = messages.intern(file, messages.event_name, drawn, "name")
  local spans =
    with_orders(drawn:where("dur"):select("ts", "dur", "depth", "uuid", "iid", "category", "owner"))
  local events = spans
    :select(
      { "ts", "uuid", "iid", "category", "owner", "order = begin_order", "type = $BEGIN" },
      messages
    )
    :concat(
      spans:select({ "ts = ts + dur", "uuid", "order = end_order", "type = $END" }, messages),
      drawn:where("not dur"):select({
        "ts",
        "uuid",
        "iid",
        "category",
        "owner",
        "whole",
        "fraction",
        "type = if is_counter then $COUNTER else $INSTANT end",
      }, messages)
    )
    :sort("ts", "order")
    :with("ts = ts + $shift", { shift = shift })
  local arguments =
    arguments_of(slices, own_columns(slices)):concat(arguments_of(marks, { "whole_ts" }))
  local links = window.links:with "flow = 2 * row()"
  local numbers = slices:select("slice", "parent")
  local departures = links:join(numbers, "source = slice"):concat(binder:where "phase ~= 'receive'")
  local arrivals = links:join(numbers, "target = slice"):concat(binder:where "phase == 'receive'")
  arguments = messages.intern(file, messages.argument_name, arguments, "key")
  messages.track_event:write(file, events, {
    arguments = on_events(events, arguments),
    departures = on_events(events, departures:select("parent", "flow"):semi_join(arrivals, "flow")),
    arrivals = on_events(events, arrivals:select("parent", "flow"):semi_join(departures, "flow")),
  })
end
