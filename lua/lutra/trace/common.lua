-- The tables that every trace has, and those that commands for any format share.
local lists = require "lutra.base.lists"
local tables = require "lutra.table"

local common = {}

---The columns that each starts with.
common.COLUMNS = {
  slices = { "ts", "dur", "self", "depth", "name", "category", "process", "track" },
  marks = { "ts", "kind", "name", "process", "track" },
  counters = { "ts", "name", "value", "process" },
}

local SWITCHES = {
  what = "context switches from the kernel",
  remedy = "this needs its sched_switch events, which ftrace, Perfetto and LTTng can record",
}

---What to say of a trace that lacks a shared table, whatever its format.
---@type table<string, { what: string, remedy: string }>
common.SHARED = {
  slices = {
    what = "slices",
    remedy = "this needs timed spans: record the program's own markers or ranges, with a clock. "
      .. "lutra events lists what else the trace holds",
  },
  sched = SWITCHES,
  states = SWITCHES,
}

local TIMES = { ts = "instant", dur = "duration", self = "duration" }

local WHOLE = lists.set { "int", "uint", "null" }
local OF_TIME = lists.set { "instant", "duration", "ticks" }

-- The columns without which a row of the table means nothing.
local ESSENTIAL = { slices = { "ts", "dur" }, marks = {}, counters = { "value" } }

---@param rows lutra.Table
---@param column lutra.ColumnInfo # one of a common table's own
---@return string? problem
local function problem_of(rows, column)
  local name, kind = column.name, column.type:gsub("symbol", "text")
  if TIMES[name] and not WHOLE[kind] then
    return ("the column '%s' must be whole nanoseconds, not %s"):format(name, kind)
  elseif TIMES[name] and column.unit and not OF_TIME[column.unit] then
    return ("the column '%s' must be a time, not %s"):format(name, column.unit)
  elseif
    name == "dur"
    and column.unit
    and rows:unit "ts"
    and (column.unit == "ticks") ~= (rows:unit "ts" == "ticks")
  then
    return "of the columns 'ts' and 'dur', only one counts ticks"
  elseif name == "depth" and not WHOLE[kind] then
    return ("the column 'depth' must be whole numbers, not %s"):format(kind)
  elseif name == "value" and not WHOLE[kind] and kind ~= "float" then
    return ("the column 'value' must be numbers, not %s"):format(kind)
  end
end

---@param rows lutra.Table
---@param name string # of a common table
---@return string? # why the rows cannot be that table
function common.validate(rows, name)
  for _, essential in ipairs(ESSENTIAL[name]) do
    if #rows > 0 and not rows:has(essential) then
      local has = table.concat(tables.names(rows), ", ")
      return ("the table '%s' needs a column '%s', and has only %s"):format(name, essential, has)
    end
  end
  for _, column in ipairs(rows:columns()) do
    local problem = lists.has(common.COLUMNS[name], column.name) and problem_of(rows, column)
    if problem then
      return ("in the table '%s', %s"):format(name, problem)
    end
  end
end

---A rule's times are instants unless it says otherwise, so these columns get their units by name.
---@param column lutra.Column
---@param name string
---@return lutra.Column
local function as_time(column, name)
  if column:unit() == "ticks" then
    return column
  end
  return column:with_unit(TIMES[name])
end

---@param rows lutra.Table # with `ts`
---@return lutra.Table # in which that is an instant, or ticks
function common.with_instants(rows)
  return rows:beside(tables.new(#rows, { "ts" }, { as_time(tables.column(rows, "ts"), "ts") }))
end

---@param rows lutra.Table
---@param name string # of a common table
---@return lutra.Table # with that table's columns first
local function with_common_columns(rows, name)
  local names = common.COLUMNS[name]
  local columns = lists.map(names, function(own)
    if TIMES[own] then
      return as_time(tables.column(rows:ensure(own), own), own)
    end
    return tables.held(rows:ensure(own), own)
  end)
  local raw
  if rows:has "raw" then
    raw = tables.column(rows, "raw")
  end
  local first = tables.new(#rows, names, columns, raw)
  return first:beside(rows:ensure(table.unpack(names)):drop(table.unpack(names)))
end

---@param trace lutra.Trace
---@param slices lutra.Table
---@return lutra.Table
local function without_negative(trace, slices)
  if slices:value "count(ts and dur >= 0)" == #slices then
    return slices
  end
  trace:report {
    kind = "negative_duration",
    message = "slices left out because they end before they start",
    rows = slices:where "dur < 0",
  }
  trace:report {
    kind = "timeless_slices",
    message = "slices with no start or no duration, which totals leave out",
    rows = slices:where "not (ts and dur)",
  }
  return slices:where "not (dur < 0)"
end

---A format may work its span out from its counters, which then cannot ask for it.
---@param trace lutra.Trace
---@return integer?
local function end_of(trace)
  local circles = trace._circles
  local ok, span = pcall(trace.span, trace)
  if ok then
    return span:get "last"
  elseif trace._circles == circles then
    error(span, 0)
  end
end

---A new value may be among events that are missing. Only a CPU itself writes its idle states.
---@param trace lutra.Trace
---@param counters lutra.Table # with `dur`
---@return lutra.Table # in which that is null across such events
local function without_unknown_durations(trace, counters)
  if not trace:has "sched" then
    return counters
  end
  local gaps = tables.NOTHING
  if trace:has "coverage" then
    gaps = trace.coverage:where "cpu and not recorded"
  end
  if #gaps > 0 then
    local spans = counters
      :ensure("cpu")
      :select("ts", "dur", "_row = row()", "own = if name == 'cpu_idle' then cpu end")
    local unseen = spans:where("own"):intersect(gaps:select("ts", "dur", "own = cpu"), "own")
    unseen = unseen:concat(spans:where("not own"):intersect(gaps:union()))
    local found = spans:join(unseen:group("_row", "_is_unseen = true"), "_row"):select "_is_unseen"
    counters = counters:beside(found):with("dur = if not _is_unseen then dur end"):drop "_is_unseen"
  end
  local losses = trace:has "losses" and trace.losses
  if not losses or #losses == 0 or not losses:has "ts" then
    return counters
  end
  local latest = counters:select("ts = ts + dur"):asof(losses:select("ts", "_lost = ts"))
  return counters
    :beside(latest:select "_lost")
    :with("dur = if not (_lost > ts) then dur end")
    :drop "_lost"
end

---Recorders are started and stopped one after another, so files that end this close together end alike.
common.SLACK = 10000000

---A value holds until the next of its counter, or else until the trace ends.
---@param trace lutra.Trace
---@param counters lutra.Table
---@return lutra.Table # with `dur`
function common.with_durations(trace, counters)
  if counters:has "dur" then
    return counters
  elseif counters:value "count(ts)" == 0 then
    return counters:with "dur = ts - ts"
  end
  local series = lists.filter({ "name", "process", "cpu", "tid", "track" }, function(key)
    return counters:has(key)
  end)
  -- Polls may go on after the events have ended, and say nothing of the other counters then.
  local last = math.max(
    end_of(trace) or counters:value "max(ts)",
    counters:ensure("polled"):value "max(if not polled then ts end)" or math.mininteger
  )
  local rows = counters:with "_row = row()"
  local ordered = rows:by_time()
  local timed = ordered:over(
    series,
    "dur = (next(ts) or if ts > $last then ts else $last end) - ts",
    { last = last }
  )
  if trace._parts then
    local values = { last = last, slack = common.SLACK }
    timed = require("lutra.trace.combined.counters").within_files(trace._parts, timed, values)
  end
  if ordered ~= rows then
    timed = timed:sort "_row"
  end
  timed = timed:drop "_row"
  local known = without_unknown_durations(trace, timed)
  if known == timed or not timed:has "polled" then
    return known
  end
  -- Polls are not lost with the kernel's events. So a value holds until the next poll, unless events set it too.
  return known
    :beside(timed:select "_dur = dur")
    :over("name", "_has_events = whole(count(not polled)) > 0")
    :over(series, "dur = if not _has_events and ts < whole(max(ts)) then _dur else dur end")
    :drop("_dur", "_has_events")
end

---What slices on tracks lack of `depth` and `self` follows from their times.
---@param trace lutra.Trace
---@param rows lutra.Table # that fit the table
---@param name string # of a common table
---@return lutra.Table # with that table's columns first
function common.conformed(trace, rows, name)
  local whole = with_common_columns(rows, name)
  if name == "counters" and trace._parts then
    return require("lutra.trace.combined.counters").restored(common.with_durations(trace, whole))
  elseif name == "counters" then
    return common.with_durations(trace, whole)
  elseif name ~= "slices" then
    return whole
  end
  whole = without_negative(trace, whole)
  local lacking = lists.filter({ "depth", "self" }, function(column)
    return rows:has "track" and not rows:has(column)
  end)
  if #lacking == 0 then
    return whole
  end
  local nested = whole:select("ts", "dur", "process", "track"):nest { "process", "track" }
  return whole:beside(nested:select(lacking))
end

local LOOSE_ENDS = {
  { kind = "unfinished", message = "slices that begin and never end" },
  { kind = "untimed", message = "slices that end with no begin, or have no usable time" },
}

---@param loose lutra.Table # the second result of `spans`
---@return lutra.Problem[]
function common.problems_of(loose)
  return lists.map(LOOSE_ENDS, function(problem)
    return lists.copy(problem, { severity = "info", rows = loose:where("kind == $kind", problem) })
  end)
end

---@param trace lutra.Trace
---@return lutra.Table # the loose ends of its slices
function common.loose_ends(trace)
  local _ = trace.slices -- building them finds the loose ends
  return trace._loose or tables.NOTHING
end

---@return lutra.Table
function common.nothing()
  return tables.NOTHING
end

---From the events; or without those, from the slices, the marks and what the models take.
---@param trace lutra.Trace
---@return lutra.Table # `first` and `last`
function common.default_span(trace)
  local times
  if trace:has "events" and trace.events:has "ts" then
    times = trace.events
  else
    local slices = trace.slices
    times = slices:select("ts"):concat(slices:select "ts = ts + dur", trace.marks:select "ts")
    for _, name in ipairs(trace._format.timed) do
      times = times:concat(trace[name]:select "ts")
    end
  end
  return times:group({}, { "first = min(ts)", "last = max(ts)" })
end

---The definitions that hold unless a format has its own.
---@type table<string, lutra.Maker>
common.DEFAULTS = { slices = common.nothing, counters = common.nothing, marks = common.loose_ends }

return common
