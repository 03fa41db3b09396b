-- The track events of a window: slices, marks, counters' values, binder's messages, and what was not traced.
local arguments_of = require "lutra.layouts.perfetto.arguments"
local kernel = require "lutra.layouts.perfetto.kernel"
local messages = require "lutra.layouts.perfetto.messages"
local tracks = require "lutra.layouts.perfetto.tracks"

local PLACE =
  { "name", "category", "process", "process_name", "rank", "track", "thread", "tid", "async" }

-- The viewer shows these anyway.
local NOT_ARGUMENTS = {}
for name in
  ("ts dur self depth args slice role short_name parent " .. table.concat(PLACE, " ")):gmatch "%S+"
do
  NOT_ARGUMENTS[name] = true
end

---@param window lutra.ExportedWindow
---@return lutra.Table # as slices
local function not_traced(window)
  local rows = window.not_traced:select {
    "ts",
    "dur",
    "tid",
    "cause = tostring(cause)",
    "async = true",
    "process = if not tid then 'Not traced' end",
    "name = 'not traced'",
    "category = 'lutra.coverage'",
    "subject = if cpu then 'CPU ' .. cpu elseif device then 'device ' .. device end",
    "track = 'not traced' .. (': ' .. subject or '') .. (' (rank ' .. rank .. ')' or '')",
  }
  return rows:drop "subject"
end

---@param window lutra.ExportedWindow
---@return lutra.Table # with `parent`, its row; cut to the window, and with what it was before
local function cut_slices(window)
  return window.slices
    :concat(not_traced(window))
    :with({
      "parent = row()",
      "starts_before = ts < $from",
      "ends_after = ts + dur > $to",
      "cut = if starts_before then 'start' elseif ends_after then 'end' end",
      "cut = if starts_before and ends_after then 'start and end' else cut end",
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
  local value = "fraction = number(value)"
  if rows:select("value"):columns()[1].type == "int" then
    value = "whole = number(value)"
  end
  return rows:select({
    "process",
    "process_name",
    "rank",
    "tid",
    "ts = max(number(ts), $from)",
    "owner = tostring(cpu) or track",
    "track = if owner then (name or '') .. ' ' .. owner else name or 'counter' end",
    "is_counter = true",
    value,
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

---@param window lutra.ExportedWindow
---@param taken integer # numbers for `parent`
---@return lutra.Table
local function cut_marks(window, taken)
  return window.marks:with({
    "parent = $taken + row()",
    "whole_ts = if ts < $from then ts end",
    "ts = max(number(ts), $from)",
    "name = if kind and kind ~= 'instant' then (name or '') .. ' (' .. kind .. ')' else name end",
  }, { taken = taken, from = window.from })
end

---@param window lutra.ExportedWindow
---@param taken integer # numbers for `parent`
---@return lutra.Table # an instant for each end of a message
local function binder_instants(window, taken)
  return window.messages:where("tid"):select({
    "tid",
    "phase",
    "parent = $taken + row()",
    "ts = number(ts)",
    "name = 'binder ' .. phase",
    "category = 'lutra.binder'",
    "flow = 2 * id + 1",
  }, { taken = taken })
end

---@param drawn lutra.Table # with `uuid` and `iid`; only a slice has a `dur`
---@return lutra.Table # in the order in which they are written
local function events_of(drawn)
  local rows = drawn:select(
    "ts",
    "dur",
    "depth",
    "uuid",
    "iid",
    "category",
    "owner",
    "is_counter",
    "whole",
    "fraction"
  )
  local spans = with_orders(rows:where "dur")
  local begins = spans:with({ "order = begin_order", "type = $BEGIN" }, messages.TYPES)
  local ends =
    spans:select({ "ts = ts + dur", "uuid", "order = end_order", "type = $END" }, messages.TYPES)
  local instants = rows
    :where("not dur")
    :with("type = if is_counter then $COUNTER else $INSTANT end", messages.TYPES)
  return begins
    :drop("dur", "depth", "begin_order", "end_order")
    :concat(ends, instants)
    :sort("ts", "order")
end

---The ids of binder's arrows are odd, and the others even.
---@param links lutra.Table
---@param numbers lutra.Table # the `slice` and the `parent` of each slice and mark
---@param binder lutra.Table
---@return lutra.Table # parent, flow: where an arrow leaves
---@return lutra.Table # where it arrives
local function arrows_of(links, numbers, binder)
  local flows = links:with "flow = 2 * row()"
  local leaving = flows:join(numbers, "source = slice"):concat(binder:where "phase ~= 'receive'")
  local arriving = flows:join(numbers, "target = slice"):concat(binder:where "phase == 'receive'")
  return leaving:select("parent", "flow"):semi_join(arriving, "flow"),
    arriving:select("parent", "flow"):semi_join(leaving, "flow")
end

---@param file file*
---@param window lutra.ExportedWindow
---@param shift integer # to add to every time
return function(file, window, shift)
  local slices = cut_slices(window)
  local marks = cut_marks(window, #slices)
  local binder = binder_instants(window, #slices + #marks)
  local drawn = slices
    :select("ts", "dur", "depth = depth or 0", "owner = parent", table.unpack(PLACE))
    :concat(
      marks:select("ts", "owner = parent", table.unpack(PLACE)),
      binder:select("ts", "owner = parent", "tid", "name", "category"),
      counter_values(window):drop "owner"
    )
    :ensure("whole", "fraction")
  drawn = messages.intern(file, messages.event_name, tracks.write(file, drawn, window), "name")
  local events = events_of(drawn):with("ts = ts + $shift", { shift = shift })
  local arguments =
    arguments_of(slices, own_columns(slices)):concat(arguments_of(marks, { "whole_ts" }))
  arguments = messages.intern(file, messages.argument_name, arguments, "key")
  local numbers = slices:select("slice", "parent"):concat(marks:select("slice", "parent"))
  local departures, arrivals = arrows_of(window.links, numbers, binder)
  messages.track_event:write(file, events, {
    arguments = on_events(events, arguments),
    departures = on_events(events, departures),
    arrivals = on_events(events, arrivals),
  })
end
