-- The NVTX ranges and marks that a program writes: its annotations, PyTorch's operators, and steps.
local database = require "lutra.formats.nsys.database"
local lutra = require "lutra"

local ranges = {}

-- The values of `eventType`. A nested range begins and ends on one thread, and an async one need not.
ranges.TYPES = { mark = 34, nested = 59, async = 60 }

-- PyTorch's emit_nvtx puts numbers after an operator's name, and perhaps the sizes of its inputs.
local OPERATOR = lutra.rule {
  { "with_sequence", "{bare}, seq = {_:int}, op_id = {_:int}{more:rest}" },
  { "plain", "{bare}, op_id = {_:int}{more:rest}" },
}
local SEQUENCE = lutra.rule "{bare}, seq = {_:int}{_:rest}"

---@param trace lutra.Trace
---@param rows lutra.Table # with `text` and `textId`
---@return lutra.Table # with `name`, `is_operator`, and any `more` that follows an operator's numbers
local function with_names(trace, rows)
  if rows:value "count(textId and not text)" > 0 then
    local registered = database.names(trace, rows:where "not text", "textId")
    rows = rows:beside(registered, "not text"):with("text = text or name"):drop "name"
  end
  rows = rows:match("text", OPERATOR):with "is_operator = bare ~= nil"
  local others = rows:where("not is_operator"):select("text"):match("text", SEQUENCE)
  if rows:value "count(#more > 0)" == 0 then -- the texts, which are most of the table, are then freed
    rows = rows:with "more = nil"
  end
  return rows
    :beside(others:select "name = bare or text or ''", "not is_operator")
    :with("name = bare or name")
    :drop("text", "bare", "rule")
end

---@param trace lutra.Trace
---@param condition string # in SQL
---@param payload? boolean # whether to read `binaryData`
---@return lutra.Table # ts, dur, name, is_operator, more, eventType, globalTid; `dur` is null if it has no end
function ranges.where(trace, condition, payload)
  local columns = {
    { "ts", "ns", key = "start", required = true },
    { "stop", "ns", key = "end" },
    { "eventType", "int", required = true },
    { "globalTid", "int" },
    { "text", "text" },
    { "textId", "int" },
    where = condition,
  }
  if payload then
    table.insert(columns, "binaryData")
  end
  local rows = database.read(trace, "NVTX_EVENTS", columns, { textId = true, binaryData = true })
  return with_names(trace, database.with_lengths(trace, rows))
end

---@type fun(trace: lutra.Trace): lutra.Table
ranges.all = lutra.cached(function(trace)
  local types = ranges.TYPES
  return ranges.where(
    trace,
    ("eventType = %d or eventType = %d or eventType = %d"):format(
      types.nested,
      types.async,
      types.mark
    )
  )
end)

---@param rows lutra.Table # some ranges
---@return lutra.Table # the `shape` of each one's inputs
function ranges.shapes(rows)
  return rows:select "shape = match(more, ', sizes = (%b[])')"
end

---SQLite chooses the ranges, since few of a large profile's are steps.
---@param trace lutra.Trace
---@param prefix string
---@return lutra.Table # the finished ranges whose names start so
local function starting_with(trace, prefix)
  local ids = database.strings(trace):where("starts(value, $prefix)", { prefix = prefix })
  local literal = "'" .. prefix:gsub("'", "''") .. "'"
  local condition = ("text between %s and %s || char(0x10ffff)"):format(literal, literal)
  if #ids > 0 then
    condition = ("%s or textId between %d and %d"):format(
      condition,
      ids:value "min(id)",
      ids:value "max(id)"
    )
  end
  return ranges.where(trace, condition):where(
    "dur and eventType in $types and starts(name, $prefix)",
    { prefix = prefix, types = { ranges.TYPES.nested, ranges.TYPES.async } }
  )
end

---A step's range has the given name, and perhaps a number. Unless those tell the steps apart, they are counted from 1.
---@param trace lutra.Trace
---@return lutra.Table # ts, dur, step, pid
function ranges.steps(trace)
  local name = trace.options.step_range or "ProfilerStep#"
  local steps = starting_with(trace, name)
    :with({ "number = match(sub(name, $after), '^[%s%p]*(%d*)$')" }, { after = #name + 1 })
    :where("number")
    :sort("ts")
    :select("ts", "dur", "pid = " .. database.pid_in "globalTid", "number")
    :map("number", "step:int", function(number)
      return math.tointeger(tonumber(number))
    end)
  if #steps == 0 and trace.options.step_range then
    local problem =
      "%s has no NVTX range called '%s', with or without a number; `lutra top` lists the names"
    lutra.fail(problem:format(trace.name, name))
  end
  if #steps:where("step"):distinct { "pid", "step" } < #steps and trace.options.step_range then
    steps = steps:over("pid", "step = count()")
  end
  return steps:where("step"):drop "number"
end

return ranges
