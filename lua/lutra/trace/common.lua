-- The tables that every trace has, and those that commands for any format share.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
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
  what = "context switches",
  remedy = "this needs the kernel's sched_switch events, which ftrace and LTTng can record",
}

---What to say of a trace that lacks a shared table, whatever its format.
---@type table<string, { what: string, remedy: string }>
common.SHARED = {
  slices = {
    what = "slices",
    remedy = "this needs timed spans: record the program's own markers or ranges, with a clock",
  },
  sched = SWITCHES,
  states = SWITCHES,
}

local TIMES = { ts = "instant", dur = "duration", self = "duration" }

---A rule's times are instants unless it says otherwise, so these columns get their units by name.
---@param column lutra.Column
---@param name string
---@return lutra.Column
local function as_time(column, name)
  if not lists.has({ "int", "uint", "null" }, column:type()) then
    errors.misuse("the column '%s' must be whole nanoseconds, not %s", name, column:type())
  end
  return column:unit() == "ticks" and column or column:with_unit(TIMES[name])
end

---@param rows lutra.Table # with `ts`
---@return lutra.Table # in which that is an instant, or ticks
function common.with_instants(rows)
  return rows:beside(tables.new(#rows, { "ts" }, { as_time(tables.column(rows, "ts"), "ts") }))
end

---@param rows lutra.Table
---@param name string # of a common table
---@return lutra.Table # with that table's columns first
function common.conformed(rows, name)
  local names = common.COLUMNS[name]
  local columns = lists.map(names, function(own)
    local column = rows:has(own) and tables.column(rows, own) or core.constant(nil, #rows)
    return TIMES[own] and as_time(column, own) or column
  end)
  local first =
    tables.new(#rows, names, columns, rows:has "raw" and tables.column(rows, "raw") or nil)
  return first:beside(rows:ensure(table.unpack(names)):drop(table.unpack(names)))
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
  return trace.slices and trace._loose or tables.NOTHING
end

---@return lutra.Table
function common.nothing()
  return tables.NOTHING
end

---The definitions that hold unless a format has its own.
---@type table<string, lutra.Maker>
common.DEFAULTS = { slices = common.nothing, counters = common.nothing, marks = common.loose_ends }

return common
