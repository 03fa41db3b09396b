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
---@param column lutra.Node # one side of a comparison
---@param number lutra.Node # the other
local function note_if_bare(column, number)
  local is_duration = column.kind == "column" and DURATIONS[column.name]
  local is_bare = number.kind == "literal" and not number.unit and type(number.value) == "number"
  if is_duration and is_bare and number.value > 0 and number.value < 1000 then
    local note =
      "%s is compared with %s, which is nanoseconds, or ticks; give a time its unit, as in %sms"
    settings.log:note(note:format(column.name, number.value, number.value))
  end
end

---@param node? lutra.Node
local function note_bare_times(node)
  if node and node.kind == "call" and COMPARISONS[node.name] then
    note_if_bare(node[1], node[2])
    note_if_bare(node[2], node[1])
  end
  for _, part in ipairs(node or {}) do
    note_bare_times(part)
  end
end

---@param values lutra.Options # in which `where` becomes `having`
---@param own string[] # the columns in it that only the answer has
---@param count integer # of all its columns
local function move_to_answer(values, own, count)
  if #own < count then
    local note = "only the answer has %s, so all of --where chooses among the answer's rows; "
      .. "to choose among both, give --where and --having"
    settings.log:note(note:format(own[1]))
  end
  local condition = ("(%s)"):format(values.where)
  if values.having then
    condition = ("(%s) and %s"):format(values.having, condition)
  end
  values.having, values.where = condition, nil
end

---@param command lutra.Command
---@param values lutra.Options
---@return table<string, true> # with the names that --by gives to its keys
local function answer_columns(command, values)
  local listed = command.answer_columns
  if type(listed) == "function" then
    listed = listed(values)
  end
  local own = lists.set(listed or {})
  for _, key in ipairs(lists.of(values.by)) do
    local name = key:match "^%s*([%w_]+)%s*=[^=]"
    if name then
      own[name] = true
    end
  end
  return own
end

---@param values lutra.Options # in which `where` may become `having`
---@param columns string[] # that `where` names
---@param is_of_answer fun(column: string): boolean? # whether only the answer has it
---@return boolean # whether it stays `where`
local function place(values, columns, is_of_answer)
  local own = {}
  for _, column in ipairs(columns) do
    if is_of_answer(column) then
      table.insert(own, column)
    end
  end
  if #own > 0 then
    move_to_answer(values, own, #columns)
  end
  return #own == 0
end

---@param command lutra.Command
---@param values lutra.Options # in which `where` may become `having`
---@return lutra.OptionalCondition? # if that is not known yet
return function(command, values)
  for _, key in ipairs { "where", "having" } do
    if type(values[key]) == "string" then
      note_bare_times(parse(values[key]))
    end
  end
  if type(values.where) ~= "string" or not lists.has(command.common or {}, "sort") then
    return nil
  end
  local columns = lists.sorted_keys(add_columns(parse(values.where), {}))
  if command.answer_columns then
    local listed = answer_columns(command, values)
    place(values, columns, function(column)
      return listed[column]
    end)
    return nil
  end
  return {
    text = values.where,
    fits = function(rows)
      return place(values, columns, function(column)
        return not rows:has(column)
      end)
    end,
  }
end
