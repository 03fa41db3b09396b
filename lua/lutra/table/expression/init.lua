-- Turns the text of an expression into a column.
local core = require "lutra.core"
local distinct = require "lutra.table.distinct"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local operators = require "lutra.table.expression.operators"
local parse = require "lutra.table.expression.parse"
local settings = require "lutra.base.settings"

local mistake = operators.mistake

local expression = {}

---What the names in an expression mean.
---@class lutra.Scope
---@field table lutra.Table
---@field parameters? table<string, any>
---@field aggregate? fun(call: lutra.Node): lutra.Value? # nil for a call that is not one

---@type table<string, fun(node: lutra.Node, scope: lutra.Scope): lutra.Value>
local compilers = {}

---@param node lutra.Node
---@param scope lutra.Scope
---@return lutra.Value
local function compile(node, scope)
  return compilers[node.kind](node, scope)
end

---@param node lutra.Node
---@param scope lutra.Scope
---@return lutra.Column
function expression.column_of(node, scope)
  return operators.to_column(compile(node, scope))
end

function compilers.literal(node, scope)
  local value = operators.constant(node.value, #scope.table)
  value.unit = node.unit
  if node.unsigned then
    return operators.unsigned(value)
  end
  return value
end

-- Tables of the kernel call it one, and slices the other.
local OTHER_NAME = { pid = "process", process = "pid" }

function compilers.column(node, scope)
  local name = node.name --[[@as string]]
  if scope.table._columns[name] then
    return operators.of_column(scope.table:_column(name))
  elseif scope.table:has(OTHER_NAME[name]) then
    return mistake("no column '%s'; in these rows it is called '%s'", name, OTHER_NAME[name])
  end
  return mistake("%s", errors.unknown("column", name, scope.table:_all_names()))
end

---@param node lutra.Node
---@param scope lutra.Scope
---@return any
local function parameter(node, scope)
  local value = (scope.parameters or {})[node.name]
  if value == nil then
    mistake("%s", errors.unknown("parameter", node.name, lists.sorted_keys(scope.parameters or {})))
  end
  return value
end

---`kind == copy` most likely lacks its quotes.
---@param node lutra.Node # a call
---@param scope lutra.Scope
local function refuse_bare_text(node, scope)
  local left, right = node[1], node[2]
  local is_equation = node.name == "==" or node.name == "~="
  if
    is_equation
    and left.kind == "column"
    and right.kind == "column"
    and scope.table:has(left.name)
  then
    local is_text = operators.FAMILIES[scope.table:_held(left.name):type()] == "text"
    if is_text and not scope.table:has(right.name) then
      mistake(
        "%s (text goes in quotes)",
        errors.unknown("column", right.name, scope.table:_all_names())
      )
    end
  end
end

function compilers.parameter(node, scope)
  local value = parameter(node, scope)
  if type(value) ~= "string" and type(value) ~= "number" and type(value) ~= "boolean" then
    mistake("$%s is a %s; index it, as in $%s[name]", node.name, type(value), node.name)
  end
  return operators.constant(value, #scope.table)
end

---`$list[key]` looks each distinct key up in a Lua table; `column[row]` reads another row.
function compilers.index(node, scope)
  local base, key = node[1], expression.column_of(node[2], scope)
  if base.kind == "parameter" then
    local found = distinct.mapped({ key }, #key, { "value" }, parameter(base, scope))
    return operators.of_column(found:_column "value")
  elseif key:type() ~= "int" and key:type() ~= "null" then
    mistake "a column is indexed by row numbers"
  end
  return operators.of_column(core.take({ expression.column_of(base, scope) }, key, #key)[1])
end

---@param kind string
---@param type lutra.Type
---@return boolean
local function accepts(kind, type)
  return kind == "any"
    or kind == "value"
    or type == "null"
    or kind == operators.FAMILIES[type]
    or (kind == "integer" and (type == "int" or type == "uint"))
end

local AGGREGATES = lists.set(operators.AGGREGATES)

---@param node lutra.Node
---@return any # never returns
local function not_a_function(node)
  local name = node.name --[[@as string]]
  if name == "whole" or name == "prev" or name == "next" then
    mistake("%s() belongs in over, and takes one value", name)
  elseif AGGREGATES[name] or name:find "^p%d" or name == "min" or name == "max" then
    mistake("%s() of many rows belongs in group or over, and takes one value", name)
  end
  mistake("%s", errors.unknown("function", name, operators.functions()))
end

local ON_TEXTS = lists.set { "demangle", "field", "gsub", "match", "stem", "tonumber" }

---@param node lutra.Node
---@param scope lutra.Scope
---@return lutra.Value
local function call_on_texts(node, scope)
  local called = require("lutra.table.expression.texts")[node.name]
  if #node ~= called.more + 1 then
    mistake("%s() takes %d arguments, not %d", node.name, called.more + 1, #node)
  end
  local texts, constants = expression.column_of(node[1], scope), {}
  if not accepts("text", texts:type()) then
    mistake("'%s' needs text, not %s", node.name, texts:type())
  end
  for index = 2, #node do
    if node[index].kind == "parameter" then
      constants[index - 1] = parameter(node[index], scope)
    else
      constants[index - 1] = node[index].value
    end
    if type(constants[index - 1]) ~= "string" then
      mistake("argument %d of %s() must be text in quotes, or a $parameter", index, node.name)
    end
  end
  return operators.of_column(called.make(texts, table.unpack(constants)))
end

function compilers.list()
  return mistake "a list in braces belongs after `in`"
end

---@param node lutra.Node # a list in braces, or a parameter
---@param scope lutra.Scope
---@return lutra.Node[]
local function members_of(node, scope)
  local given = node.kind == "parameter" and parameter(node, scope)
  if node.kind == "list" then
    return node
  elseif type(given) ~= "table" or getmetatable(given) or (next(given) and given[1] == nil) then
    mistake "`in` needs a list: {1, 2}, or a $parameter that is a Lua list"
  end
  return lists.map(given, function(value)
    return { kind = "literal", value = value }
  end)
end

local FEW_MEMBERS = 8 -- more are looked up, and not compared one by one

---`x in {a, b}` is `x == a or x == b`.
---@param node lutra.Node
---@param scope lutra.Scope
---@return lutra.Value
local function membership(node, scope)
  local column, members = expression.column_of(node[1], scope), members_of(node[2], scope)
  local found, many = operators.constant(false, #column), {}
  for index, member in ipairs(members) do
    local test = operators.all["=="].make(operators.of_column(column), compile(member, scope))
    if index > FEW_MEMBERS and member.kind == "literal" and member.value ~= nil then
      many[member.value] = true
    else
      found = operators.all["or"].make(found, test)
    end
  end
  if not next(many) then
    return found
  end
  local listed = distinct.mapped({ column }, #column, { "value:bool" }, many):_column "value"
  return operators.all["or"].make(operators.of_column(listed), found)
end

local COMPARISONS = lists.set { "<", "<=", ">", ">=", "==", "~=" }

---A time is whole nanoseconds, so a fraction beside one was meant in another unit.
---@param node lutra.Node # a comparison
---@param arguments lutra.Value[]
local function warn_of_fraction(node, arguments)
  for index, side in ipairs(node) do
    local is_fraction = math.type(side.value) == "float" and side.value % 1 ~= 0 and not side.unit
    local other = arguments[3 - index].unit
    if is_fraction and (other == "duration" or other == "instant") then
      local warning =
        "%s is compared with a time, and so means nanoseconds; add its unit, as in %sms"
      settings.log:warn_once(warning:format(side.value, side.value))
    end
  end
end

local UNITS = lists.set { "instant", "duration", "ticks", "bytes", "percent" }
local PLURALS = { integer = "integers", number = "numbers", text = "text" }

function compilers.call(node, scope)
  refuse_bare_text(node, scope)
  local aggregated = scope.aggregate and scope.aggregate(node)
  if aggregated then
    return aggregated
  elseif node.name == "row" and #node == 0 then
    return operators.row_number(#scope.table)
  elseif node.name == "in" and #node == 2 then
    return membership(node, scope)
  elseif ON_TEXTS[node.name] then
    return call_on_texts(node, scope)
  end
  if node.name == "sub" and #node == 2 then
    node = lists.copy(node, { [3] = { kind = "literal", value = -1 } })
  end
  local operator = operators.all[node.name]
  local is_aggregate = #node == 1 and (node.name == "min" or node.name == "max")
  if not operator or is_aggregate then
    not_a_function(node)
  elseif #node ~= #operator.takes then
    mistake("%s() takes %d arguments, not %d", node.name, #operator.takes, #node)
  end
  local arguments, has_null = {}, false
  for index, kind in ipairs(operator.takes) do
    local argument = compile(node[index], scope)
    if not accepts(kind, argument.type) then
      mistake("'%s' needs %s, not %s", node.name, PLURALS[kind], argument.type)
    end
    arguments[index] = argument
    if kind ~= "any" and argument.type == "null" then
      has_null = true
    end
  end
  if COMPARISONS[node.name] then
    warn_of_fraction(node, arguments)
  end
  if not has_null then
    return operator.make(table.unpack(arguments))
  elseif UNITS[node.name] and node[1].kind == "literal" then -- as in duration(nil)
    return operator.make(operators.all.null.make(arguments[1]))
  end
  return operators.constant(nil, #scope.table)
end

---@type table<string, lutra.Node?>
local trees = setmetatable({}, { __mode = "v" })

---@param text string
---@param scope lutra.Scope
---@return lutra.Column
local function evaluate(text, scope)
  local tree, problem = trees[text], nil
  if not tree then
    tree, problem = parse(text)
    trees[text] = tree
  end
  return expression.column_of(tree or mistake("%s", problem), scope)
end

---@param problem any
---@return any
local function keep_place(problem)
  if getmetatable(problem) == operators.Mistake then
    return problem
  end
  return errors.as_failure(problem)
end

---@param text string # an expression, or the name of a column, however odd
---@param scope lutra.Scope
---@return lutra.Column
function expression.evaluate(text, scope)
  if scope.table._columns[text] then
    return scope.table:_column(text)
  end
  errors.expect(text, "string", "an expression")
  errors.expect(scope.parameters or {}, "table", "the parameters")
  ---@type boolean, any
  local ok, result = xpcall(evaluate, keep_place, text, scope)
  if ok then
    return result
  elseif getmetatable(result) == operators.Mistake then
    errors.mistake_in(text, result.message)
  end
  error(result)
end

---Whether the whole of an expression is "-" and something, as "-a" is and "-a + b" is not.
---@param text string
---@return boolean
function expression.is_negated(text)
  if not text:find "^%-" then
    return false
  end
  local tree = parse(text)
  return tree ~= nil and tree.name == "negative"
end

---@param node lutra.Node
---@param names string[]
---@return boolean
local function depends_only_on(node, names)
  local reads_other_rows = node.kind == "index" and node[1].kind ~= "parameter"
  if reads_other_rows or (node.kind == "call" and node.name == "row") then
    return false
  elseif node.kind == "column" then
    return lists.has(names, node.name)
  end
  for _, part in ipairs(node) do
    if not depends_only_on(part, names) then
      return false
    end
  end
  return true
end

---Whether an expression gives the same value for all rows that agree in these columns.
---@param text any
---@param names string[]
---@return boolean
function expression.depends_only_on(text, names)
  local tree = type(text) == "string" and parse(text)
  if not tree then
    return false
  end
  return depends_only_on(tree, names)
end

---A column to compute.
---@class lutra.Definition
---@field name string
---@field text string
---@field sequential boolean # it sees the columns defined before it

---"name = expression" or just an expression; a list of those; or expressions by name.
---@alias lutra.Definitions string|string[]|table<string, string>

---Most operations are given the same few texts again and again.
---@type table<string, lutra.Definition?>
local listed = setmetatable({}, { __mode = "v" })

---@param entry string
---@return lutra.Definition
local function listed_definition(entry)
  errors.expect(entry, "string", "a column's definition")
  local name, text = entry:match "^%s*([%a_][%w_]*)%s*=%s*([^=].*)$"
  local definition = { name = name or entry, text = text or entry, sequential = true }
  listed[entry] = definition
  return definition
end

---Listed definitions keep their order. Keyed ones follow, in alphabetical order.
---@param given? lutra.Definitions
---@return lutra.Definition[]
function expression.definitions(given)
  if type(given) ~= "table" then
    errors.expect(given, "string|table|nil", "a list of columns")
    return { given and (listed[given] or listed_definition(given)) }
  end
  local definitions = core.table(#given, 0)
  for index = 1, #given do
    definitions[index] = listed[given[index]] or listed_definition(given[index])
  end
  for _, name in ipairs(lists.sorted_keys(given)) do
    definitions[#definitions + 1] = { name = name, text = given[name], sequential = false }
  end
  return definitions
end

---Columns of one type, so that they can be compared or put end to end.
---@param columns lutra.Column[]
---@param name string # for the message
---@return lutra.Column[]
function expression.unify(columns, name)
  local common = "null" ---@type lutra.Type
  for _, column in ipairs(columns) do
    local own = column:type()
    common = operators.common_type(common, own)
      or errors.misuse("column '%s' is %s in one table and %s in another", name, common, own)
  end
  if operators.FAMILIES[common] ~= "number" then
    return columns
  end
  return lists.map(columns, function(column)
    ---@type boolean, any
    local ok, result =
      pcall(operators.to_column, operators.convert(operators.of_column(column), common))
    if not ok then
      errors.misuse("column '%s': %s", name, result.message)
    end
    return result
  end)
end

return expression
