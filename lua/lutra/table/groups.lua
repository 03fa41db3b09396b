-- Operations on the rows that share a key: `group` gives a row for each key, `over` keeps every
-- row, and `pair` matches openings with closings.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local expression = require "lutra.table.expression"
local lists = require "lutra.base.lists"
local operators = require "lutra.table.expression.operators"

---@class lutra.Table
local Table = require "lutra.table.class"

local ONE_ROW = Table._new(1, {}, {})

local BY_GROUP = lists.set { "count", "sum", "min", "max", "mean", "first", "last", "percentile" }
local COMPOSED = lists.set { "concat", "count_distinct", "stddev" } -- of several folds
local RUNNING = lists.set { "count", "sum", "min", "max", "first", "last", "prev", "next" }

---@param rows lutra.Table
---@param keys? lutra.Definitions
---@param parameters? lutra.Parameters
---@return lutra.Column groups # each row's
---@return lutra.Column firsts # each group's first row
---@return lutra.Table # the key columns
local function grouped(rows, keys, parameters)
  local columns = rows:select(lists.of(keys), parameters)
  local list = columns:_list(columns._names)
  local groups, firsts = core.group(list, #rows)
  return groups, firsts, Table._new(#rows, columns._names, list)
end

---@param keys? lutra.Definitions
---@return lutra.Column groups # each row's
---@return lutra.Table # the key columns
function Table:_groups(keys)
  local groups, _, columns = grouped(self, keys)
  return groups, columns
end

---A result would otherwise take the key's place, and the rows could not be told apart.
---@param keys? lutra.Definitions
---@param results string[] # names
function Table._spare_keys(keys, results)
  for _, key in ipairs(expression.definitions(keys)) do
    if lists.has(results, key.name) then
      local advice = "the result has a column '%s' of its own; name the key, as in 'key = %s'"
      errors.mistake_in(key.text, advice:format(key.name, key.text))
    end
  end
end

---p50 and median are the same; p99_9 is the 99.9th.
---@param name string
---@return string fold
---@return integer? per_million
local function fold_named(name)
  if name == "median" then
    name = "p50"
  end
  local whole, fraction = name:match "^p(%d%d?%d?)_?(%d?%d?%d?%d?)$"
  local per_million = whole and tonumber(whole .. (fraction .. "0000"):sub(1, 4), 10)
  if per_million and per_million <= 1000000 and (fraction == "" or name:find "_") then
    return "percentile", per_million
  end
  return name
end

---@param fold string
---@param call lutra.Node
---@param scope lutra.Scope
---@return lutra.Column
local function argument_of(fold, call, scope)
  local values
  if call[1] then
    values = expression.column_of(call[1], scope)
  else
    values = core.constant(true, #scope.table)
  end
  local numeric = values:type() == "null" or operators.FAMILIES[values:type()] == "number"
  if not numeric and (fold == "sum" or fold == "mean" or fold == "stddev") then
    operators.mistake("%s() needs numbers; count() counts what is true", fold)
  end
  return values
end

---@param fold string
---@param values lutra.Column
---@param result? lutra.Column
---@param problem? string
---@return lutra.Value
local function folded(fold, values, result, problem)
  local value = operators.of_column(result or operators.mistake("%s", problem))
  value.unit = values:unit()
  if fold == "count" then
    value.unit = nil
  end
  return value
end

---@param call lutra.Node
---@param fold string
---@return boolean
local function has_one_argument(call, fold)
  return #call == 1 or #call == 0 and fold == "count"
end

---`concat(x, separator)`: a group's values as one text.
---@param call lutra.Node
---@param scope lutra.Scope
---@param groups lutra.Column
---@return lutra.Value
local function concatenated(call, scope, groups)
  local separator = call[2].value
  if type(separator) ~= "string" then
    operators.mistake "concat() needs a separator in quotes"
  end
  local as_text = { kind = "call", name = "..", call[1], { kind = "literal", value = "" } }
  return operators.of_column(
    core.concat_groups(expression.column_of(as_text, scope), groups, separator)
  )
end

---`count_distinct(x)`: the first row of each value in a group is counted.
---@param values lutra.Column
---@param groups lutra.Column
---@return lutra.Value
local function distinct_count(values, groups)
  local pair_numbers, firsts = core.group({ groups, values }, #values)
  local rows = Table._new(
    #values,
    { "x", "first" },
    { values, core.take({ firsts }, pair_numbers, #firsts)[1] }
  )
  return folded(
    "count",
    values,
    core.fold("count", rows:_evaluate "x ~= nil and first == row()", groups)
  )
end

---`stddev(x)`: of a sample, so it is null for one value. Sums of squares are taken around the mean, and
---that from the group's first value, so that large times lose no digits.
---@param values lutra.Column
---@param groups lutra.Column
---@return lutra.Value
local function deviation(values, groups)
  local rows = Table._new(#values, { "x" }, { values })
  local function of_groups(fold, text)
    local column, problem = core.fold(fold, rows:_evaluate(text), groups)
    return column or operators.mistake("%s", problem)
  end
  local function spread(column)
    return core.take({ column }, groups, #column)[1]
  end
  rows = rows
    :_extended({ "first" }, { spread(of_groups("first", "x")) })
    :with "x = number(x - first) / 1"
  rows = rows:_extended({ "mean" }, { spread(of_groups("mean", "x")) })
  local sums = { of_groups("sum", "(x - mean) ^ 2"), of_groups("count", "x") }
  local unit = values:unit() or "number"
  if unit == "instant" then
    unit = "duration"
  end
  local text = ("%s((squares / (count - 1)) ^ 0.5)"):format(unit)
  return operators.of_column(Table._new(#sums[1], { "squares", "count" }, sums):_evaluate(text))
end

---@param call lutra.Node
---@param scope lutra.Scope # of the rows
---@param groups? lutra.Column # without these, all rows are one group
---@return lutra.Value? # for each group; nil if the call is no aggregate
local function aggregated(call, scope, groups)
  local fold, per_million = fold_named(call.name --[[@as string]])
  if BY_GROUP[fold] and has_one_argument(call, fold) then
    local values = argument_of(fold, call, scope)
    return folded(fold, values, core.fold(fold, values, groups, per_million))
  elseif not COMPOSED[fold] then
    return nil
  end
  groups = groups or core.group({}, #scope.table)
  if fold == "concat" and #call == 2 then
    return concatenated(call, scope, groups)
  elseif not has_one_argument(call, fold) then
    return nil
  elseif fold == "count_distinct" then
    return distinct_count(argument_of(fold, call, scope), groups)
  elseif fold == "stddev" then
    return deviation(argument_of(fold, call, scope), groups)
  end
end

---A row for each distinct key, in order of first appearance, with aggregates of its rows. With no
---keys there is one row.
---@param keys? lutra.Definitions
---@param aggregates? lutra.Definitions
---@param parameters? lutra.Parameters
---@return lutra.Table
function Table:group(keys, aggregates, parameters)
  local result, groups = ONE_ROW, nil
  if keys and next(lists.of(keys)) then
    local numbers, firsts, key_columns = grouped(self, keys, parameters)
    result, groups = key_columns:_take(firsts), numbers
  end
  local inner = { table = self, parameters = parameters }
  local outer = { table = result, parameters = parameters }
  function outer.aggregate(call)
    return aggregated(call, inner, groups)
  end
  local rows, names = result:_define(aggregates, outer)
  Table._spare_keys(keys, names)
  return rows
end

local MOST_PIVOTED = 250 -- columns

---A row for each key, and a column for each value of `across`, in order of first appearance. Its cells
---hold the aggregate of the rows that have both. The column of a null is called `none`.
---@param keys lutra.Definitions
---@param across string # a column, or an expression
---@param aggregate string
---@param parameters? lutra.Parameters
---@return lutra.Table
function Table:pivot(keys, across, aggregate, parameters)
  errors.expect(across, "string", "what to spread across the columns")
  errors.expect(aggregate, "string", "the aggregate")
  if self:has(aggregate) then
    errors.misuse("pivot needs an aggregate, such as sum(%s)", aggregate)
  end
  local names = self:select(lists.of(keys), parameters)._names
  local cells = self
    :with(lists.of(keys), parameters)
    :with({ _title = ("tostring(%s) or 'none'"):format(across) }, parameters)
    :group(lists.extend({ "_title" }, names), { _cell = aggregate }, parameters)
  local titles, result = cells:group("_title"):values "_title", cells:group(names)
  if #titles > MOST_PIVOTED then
    errors.misuse("pivot would give %d columns, and %d is the most", #titles, MOST_PIVOTED)
  end
  for _, title in ipairs(titles) do
    if result:has(title) then
      errors.misuse("pivot would give two columns '%s'; rename the key", title)
    end
    local own = cells:with({ _cell = "if _title == $title then _cell end" }, { title = title })
    result = result:_extended(
      { title },
      { own:group(names, { _cell = "first(_cell)" }):_column "_cell" }
    )
  end
  return result
end

---One aggregate of all rows, as a Lua value: `slices:value "sum(dur)"`.
---@param aggregate string
---@param parameters? lutra.Parameters
---@return any
function Table:value(aggregate, parameters)
  return self:group({}, { value = aggregate }, parameters):get "value"
end

---@param call lutra.Node # `whole(sum(x))`, or an aggregate that has no running value
---@param scope lutra.Scope
---@param groups lutra.Column
---@return lutra.Value? # for each row, the aggregate of all the rows of its key
local function of_whole_key(call, scope, groups)
  local is_whole = call.name == "whole" and #call == 1
  local inner = call
  if is_whole then
    inner = call[1]
  end
  local value = inner.kind == "call" and aggregated(inner, scope, groups)
  if not value and is_whole then
    operators.mistake "whole() needs an aggregate, as in whole(sum(dur))"
  end
  if not value then
    return nil
  end
  local column = operators.to_column(value)
  return operators.of_column(core.take({ column }, groups, #column)[1])
end

---Adds columns that look along the rows of each key: `prev`, `next`, aggregates of the rows up to and
---including this one, and those of all its rows.
---@param keys? lutra.Definitions
---@param columns lutra.Definitions
---@param parameters? lutra.Parameters
---@return lutra.Table
function Table:over(keys, columns, parameters)
  local groups = grouped(self, keys, parameters)
  local scope, neighbours = { table = self, parameters = parameters }, {}
  function scope.aggregate(call)
    local fold = call.name --[[@as string]]
    if not RUNNING[fold] then
      return of_whole_key(call, scope, groups)
    end
    local values = has_one_argument(call, fold) and argument_of(fold, call, scope)
    if values and (fold == "prev" or fold == "next") then
      neighbours[fold] = neighbours[fold] or core.neighbours(groups, fold == "next")
      return folded(fold, values, core.take({ values }, neighbours[fold], #self)[1])
    elseif values then
      return folded(fold, values, core.running(fold, values, groups))
    end
  end
  return (self:_define(columns, scope))
end

---@class lutra.Pairing
---@field by? lutra.Definitions # rows pair only within one key
---@field open string # the condition for an opening row
---@field close string

---Matches each closing row with the latest open one of its key. Every row stays, and gains `mate`
---(the other row's number), `parent` (the opening row around it) and `depth` (from 0).
---@param options lutra.Pairing
---@param parameters? lutra.Parameters
---@return lutra.Table
function Table:pair(options, parameters)
  errors.expect_keys(options, { "by", "open", "close" }, "pair")
  errors.expect(options.open, "string", "the condition `open`")
  errors.expect(options.close, "string", "the condition `close`")
  local opens, closes =
    self:_evaluate(options.open, parameters), self:_evaluate(options.close, parameters)
  local groups = grouped(self, options.by, parameters)
  return self:_extended({ "mate", "parent", "depth" }, { core.pair(groups, opens, closes) })
end

---Adds `lane`, from 1, such that the spans of one key and lane nest, as viewers need them to.
---@param keys? lutra.Definitions
---@return lutra.Table
function Table:lanes(keys)
  local spans = self:ensure("depth"):select("ts", "stop = ts + dur", "depth")
  local lanes = core.lanes(grouped(self, keys), table.unpack(spans:_list(spans._names)))
  return self:_extended({ "lane" }, { lanes })
end

---A hot list: a row for each key with its `count`, its `total`, any more aggregates, and its `share`
---of all totals; the largest total first.
---@param keys lutra.Definitions
---@param measure string # what to add up
---@param more? lutra.Definitions
---@return lutra.Table
function Table:rank(keys, measure, more)
  errors.expect(measure, "string", "what to add up")
  errors.expect(more, "string|table|nil", "the other columns")
  Table._spare_keys(keys, { "share" })
  local aggregates = { "count = count()", ("total = sum(%s)"):format(measure) }
  local rows =
    self:group(keys, lists.copy(lists.of(more), lists.extend(aggregates, lists.of(more))))
  return rows
    :with({ share = "percent(100 * (total / $all))" }, { all = rows:value "sum(total) or 0" })
    :sort "-total"
end
