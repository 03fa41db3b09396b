-- `--where` chooses among the rows that a command reads, and `--having` among those of its answer. A --where that
-- names a column which only the answer has is taken for --having.
local lists = require "lutra.base.lists"
local parse = require "lutra.table.expression.parse"
local settings = require "lutra.base.settings"

---@param node? lutra.Node
---@param names table<string, true> # which gains those of the columns in it
---@return table<string, true> names
local function add_columns(node, names)
  if node and node.kind == "column" then
    names[node.name] = true
  end
  for _, part in ipairs(node or {}) do
    add_columns(part, names)
  end
  return names
end

local COMPARISONS = lists.set { "<", "<=", ">", ">=" }
local DURATIONS =
  lists.set(lists.words "dur self own total mean p50 p99 running runnable sleeping blocked")

---`dur > 16` most likely lacks its unit.
---@param node? lutra.Node
local function note_bare_times(node)
  for side = 1, node and node.kind == "call" and COMPARISONS[node.name] and 2 or 0 do
    local column, number = assert(node)[side], assert(node)[3 - side]
    local is_bare = number.kind == "literal" and not number.unit and type(number.value) == "number"
    if
      column.kind == "column"
      and DURATIONS[column.name]
      and is_bare
      and number.value > 0
      and number.value < 1000
    then
      local note =
        "%s is compared with %s, which is nanoseconds, or ticks; give a time its unit, as in %sms"
      settings.log:note(note:format(column.name, number.value, number.value))
    end
  end
  for _, part in ipairs(node or {}) do
    note_bare_times(part)
  end
end

-- What a command most likely reads, unless it says. Commands give rows a thread's or process's name and id.
local USUAL_TABLES =
  { "slices", "marks", "counters", "events", "sched", "states", "threads", "device_work" }
local ADDED = lists.set { "name", "pid", "process", "raw" }

---@param command lutra.Command
---@param trace? lutra.Trace
---@param values table<string, any>
---@return fun(column: string): boolean # whether only the answer has it
local function answers_own(command, trace, values)
  local listed = command.answer_columns
  if type(listed) == "function" then
    listed = listed(values, trace)
  end
  return function(column)
    if listed then
      return lists.has(listed, column)
    end
    for _, name in ipairs(lists.extend(lists.extend({}, command.needs or {}), USUAL_TABLES)) do
      if not trace or ADDED[column] or trace:has(name) and trace[name]:has(column) then
        return false
      end
    end
    return true
  end
end

---@param command lutra.Command
---@param trace? lutra.Trace
---@param values table<string, any> # in which `where` may become `having`
return function(command, trace, values)
  for _, key in ipairs { "where", "having" } do
    note_bare_times(type(values[key]) == "string" and parse(values[key]) or nil)
  end
  if type(values.where) ~= "string" or not lists.has(command.common or {}, "sort") then
    return
  end
  local is_answers, own, others = answers_own(command, trace, values), {}, {}
  for _, column in ipairs(lists.sorted_keys(add_columns(parse(values.where), {}))) do
    table.insert(is_answers(column) and own or others, column)
  end
  if #own == 0 then
    return
  elseif #others > 0 then
    local note =
      "only the answer has %s, so all of --where chooses among the answer's rows, as --having does"
    settings.log:note(note:format(own[1]))
  end
  values.having = values.having and ("(%s) and (%s)"):format(values.having, values.where)
    or values.where
  values.where = nil
end
