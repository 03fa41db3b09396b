-- The type and unit that each operator and function gives, and what the core runs for it.
local core = require "lutra.core"
local lists = require "lutra.base.lists"

---A typed expression: a column, or an operator with its arguments as the list.
---@class lutra.Value
---@field type lutra.Type
---@field unit? lutra.Unit
---@field rows integer
---@field column? lutra.Column
---@field operator? string
---@field [integer] lutra.Value

local operators = {}

---Raised with a message that still lacks the expression's text.
operators.Mistake = {}

---@param format string
---@param ... any
---@return any # never returns
function operators.mistake(format, ...)
  error(setmetatable({ message = format:format(...) }, operators.Mistake))
end

local mistake = operators.mistake

---@param column lutra.Column
---@return lutra.Value
function operators.of_column(column)
  return { type = column:type(), unit = column:unit(), rows = #column, column = column }
end

---@param value any
---@param rows integer
---@return lutra.Value
function operators.constant(value, rows)
  return operators.of_column(core.constant(value, rows))
end

local constant = operators.constant

---@param value lutra.Value
---@return lutra.Column
function operators.to_column(value)
  local column, problem = value.column, nil
  if not column then
    column, problem = core.evaluate(value, value.rows)
  end
  column = column or mistake("%s", problem)
  if column:unit() == value.unit then
    return column
  end
  return column:with_unit(value.unit)
end

---@param operator string
---@param type lutra.Type
---@param unit? lutra.Unit
---@param ... lutra.Value
---@return lutra.Value
local function apply(operator, type, unit, ...)
  return { type = type, unit = unit, rows = (...).rows, operator = operator, ... }
end

---@param bits lutra.Value # a signed integer
---@return lutra.Value # the same bits, unsigned
function operators.unsigned(bits)
  return apply("|", "uint", nil, bits, constant(0, bits.rows))
end

---@param rows integer
---@return lutra.Value
function operators.row_number(rows)
  return { type = "int", rows = rows, operator = "row" }
end

local FAMILIES = {
  int = "number",
  uint = "number",
  float = "number",
  symbol = "text",
  text = "text",
  bool = "boolean",
}
operators.FAMILIES = FAMILIES

---@param value lutra.Value
---@param type lutra.Type
---@return lutra.Value
function operators.convert(value, type)
  if value.type == type or value.type == "null" then
    return value
  elseif type == "symbol" then
    return apply("intern", type, value.unit, value)
  end
  return apply("convert", type, value.unit, value)
end

local convert = operators.convert

---The type that holds values of both.
---@param a lutra.Type
---@param b lutra.Type
---@return lutra.Type?
function operators.common_type(a, b)
  if a == b or b == "null" then
    return a
  elseif a == "null" then
    return b
  elseif FAMILIES[a] ~= FAMILIES[b] then
    return nil
  elseif FAMILIES[a] == "text" then
    return "symbol"
  elseif a == "float" or b == "float" then
    return "float"
  end
  return "uint"
end

local IN_NANOSECONDS = { instant = true, duration = true }

---Ticks have no known length, so they must not meet nanoseconds.
---@param a lutra.Value
---@param b lutra.Value
local function check_clocks(a, b)
  local has_ticks = a.unit == "ticks" or b.unit == "ticks"
  if has_ticks and (IN_NANOSECONDS[a.unit] or IN_NANOSECONDS[b.unit]) then
    mistake "this trace counts ticks of unknown length, which cannot be mixed with times"
  end
end

---Floats if either is one. The core works on any mix of integers.
---@param a lutra.Value
---@param b lutra.Value
---@return lutra.Value
---@return lutra.Value
local function alike(a, b)
  if a.type == "float" or b.type == "float" then
    return convert(a, "float"), convert(b, "float")
  end
  return a, b
end

---@alias lutra.UnitRule fun(a?: lutra.Unit, b?: lutra.Unit): lutra.Unit?

---@type table<string, lutra.UnitRule>
local UNITS = {}

UNITS["+"] = function(a, b)
  if b == "instant" then
    return b
  end
  return a or b
end
UNITS["-"] = function(a, b)
  if b == "instant" then
    return "duration"
  end
  return a or b
end
UNITS["*"] = function(a, b)
  if a and b then
    return nil
  end
  return a or b
end
UNITS["//"] = function(a, b)
  if b then
    return nil
  end
  return a
end
UNITS["%"] = function(a)
  if a == "instant" then
    return "duration"
  end
  return a
end
UNITS.min, UNITS.max = UNITS["+"], UNITS["+"]

---@param operator string
---@return fun(a: lutra.Value, b: lutra.Value): lutra.Value
local function arithmetic(operator)
  return function(a, b)
    check_clocks(a, b)
    a, b = alike(a, b)
    local type = assert(operators.common_type(a.type, b.type))
    local may_be_negative = (operator == "-" and b.type == "uint")
      or (operator == "min" and a.type ~= b.type)
    if type == "uint" and may_be_negative then
      type = "int"
    end
    local unit = UNITS[operator](a.unit, b.unit)
    -- A time is whole nanoseconds, so a fraction is a plain number.
    if type == "float" and unit ~= "percent" and unit ~= "bytes" then
      unit = nil
    end
    return apply(operator, type, unit, a, b)
  end
end

---@param operator string
---@return fun(a: lutra.Value, b: lutra.Value): lutra.Value
local function fractional(operator)
  return function(a, b)
    check_clocks(a, b)
    return apply(operator, "float", nil, convert(a, "float"), convert(b, "float"))
  end
end

---@param operator string
---@return fun(a: lutra.Value, b: lutra.Value): lutra.Value
local function bitwise(operator)
  return function(a, b)
    if operator == "<<" or operator == ">>" then
      return apply(operator, a.type, nil, a, b)
    end
    return apply(operator, assert(operators.common_type(a.type, b.type)), nil, a, b)
  end
end

---@param operator string
---@param a lutra.Value
---@param b lutra.Value
---@return lutra.Value
local function comparison(operator, a, b)
  if not operators.common_type(a.type, b.type) then
    mistake("cannot compare a %s with a %s", FAMILIES[a.type], FAMILIES[b.type])
  end
  check_clocks(a, b)
  return apply(operator, "bool", nil, alike(a, b))
end

---@param a lutra.Value
---@return lutra.Value
local function negation(a)
  return apply("not", "bool", nil, a)
end

---@param a lutra.Value
---@param b lutra.Value
---@return lutra.Value
local function equal(a, b)
  if a.type == "null" then
    return comparison("==", b, a)
  end
  return comparison("==", a, b)
end

---One column cannot hold booleans beside other values, so then both count only as conditions.
---@param a lutra.Value
---@param b lutra.Value
---@return lutra.Value
local function either(a, b)
  local type = operators.common_type(a.type, b.type)
  if not type and (a.type == "bool" or b.type == "bool") then
    return apply("or", "bool", nil, negation(negation(a)), negation(negation(b)))
  end
  check_clocks(a, b)
  type = type or mistake("'or' cannot mix a %s with a %s", FAMILIES[a.type], FAMILIES[b.type])
  if a.type == "text" and b.type == "text" then
    type = "symbol" -- two spans may be of different inputs
  end
  return apply("or", type, a.unit or b.unit, convert(a, type), convert(b, type))
end

---@param condition lutra.Value
---@param yes lutra.Value
---@param no lutra.Value
---@return lutra.Value
local function branch(condition, yes, no)
  local type = operators.common_type(yes.type, no.type)
    or mistake("'if' cannot mix a %s with a %s", FAMILIES[yes.type], FAMILIES[no.type])
  check_clocks(yes, no)
  if type == "null" then
    local nothing = constant(nil, condition.rows)
    nothing.unit = yes.unit or no.unit
    return nothing
  elseif yes.type == "text" and no.type == "text" then
    type = "symbol" -- two spans may be of different inputs
  end
  local unit = yes.unit or no.unit
  -- `and` reads one column less, and gives null where its condition fails, unless the value is a boolean.
  if no.type == "null" and type ~= "bool" then
    return apply("and", type, unit, condition, yes)
  elseif yes.type == "null" and type ~= "bool" then
    return apply("and", type, unit, negation(condition), no)
  end
  return apply("if", type, unit, condition, convert(yes, type), convert(no, type))
end

---@param operator string
---@return fun(a: lutra.Value): lutra.Value
local function rounding(operator)
  return function(a)
    if a.type ~= "float" then
      return a
    end
    return apply(operator, "int", a.unit, a)
  end
end

---@param operator string
---@return fun(a: lutra.Value, b: lutra.Value): lutra.Value
local function text_test(operator)
  return function(a, b)
    return apply(operator, "bool", nil, a, b)
  end
end

---@param place string
---@return fun(a: lutra.Value): lutra.Value
local function locating(place)
  return function(a)
    if a.type ~= "text" then
      mistake("%s() needs text that lies in the input, such as raw", place)
    end
    return operators.of_column(operators.to_column(a):locate(place))
  end
end

-- What `zero` gives for each type.
local ZEROS = { null = 0, int = 0, uint = 0, float = 0.0, bool = false, symbol = "", text = "" }

---@param a lutra.Value
---@return lutra.Value # 0 in every row, with the type and unit of `a`
local function zero(a)
  local value = constant(ZEROS[a.type], a.rows)
  if a.type == "uint" then
    value = operators.unsigned(value)
  end
  value.unit = a.unit
  return value
end

---@param a lutra.Value
---@return lutra.Value # null in every row, with the type and unit of `a`
local function null(a)
  return branch(constant(false, a.rows), zero(a), constant(nil, a.rows))
end

local TIME_UNITS = lists.set { "instant", "duration", "ticks" }

---@param unit? lutra.Unit
---@return fun(a: lutra.Value): lutra.Value
local function labelling(unit)
  return function(a)
    if TIME_UNITS[unit] then
      a = rounding "round"(a)
    end
    local labelled = lists.copy(a)
    labelled.unit = unit
    return labelled
  end
end

local subtract, maximum = arithmetic "-", arithmetic "max"

---@param a lutra.Value
---@return lutra.Value
local function negative(a)
  return subtract(constant(0, a.rows), a)
end

---Each entry lists what its arguments must be, and then the function. Unless the kind is "any",
---an argument that is all null makes the result so.
---@type table<string, { takes: string[], make: fun(...: lutra.Value): lutra.Value }>
operators.all = {}

---What only `group` and `over` know, besides `min` and `max` of one value and the other percentiles.
operators.AGGREGATES = {
  "concat",
  "count",
  "count_distinct",
  "first",
  "last",
  "mean",
  "median",
  "next",
  "p50",
  "p90",
  "p99",
  "prev",
  "stddev",
  "sum",
  "whole",
}

---@param name string
---@param takes string
---@param make fun(...: lutra.Value): lutra.Value
local function define(name, takes, make)
  operators.all[name] = { takes = {}, make = make }
  for kind in takes:gmatch "%a+" do
    table.insert(operators.all[name].takes, kind)
  end
end

for name in pairs(UNITS) do
  define(name, "number number", arithmetic(name))
end
for _, name in ipairs { "&", "|", "~", "<<", ">>" } do
  define(name, "integer integer", bitwise(name))
end
for _, name in ipairs { "contains", "starts", "ends" } do
  define(name, "text text", text_test(name))
end
for _, name in ipairs { "file", "line", "offset", "position" } do
  define(name, "text", locating(name))
end
for _, name in ipairs { "instant", "duration", "ticks", "bytes", "percent" } do
  define(name, "number", labelling(name))
end
for name, swapped in pairs { ["<"] = ">", ["<="] = ">=" } do
  define(name, "value value", function(a, b)
    return comparison(name, a, b)
  end)
  define(swapped, "value value", function(a, b)
    return comparison(name, b, a)
  end)
end

define("number", "number", labelling(nil))
define("/", "number number", fractional "/")
define("^", "number number", fractional "^")
define("floor", "number", rounding "floor")
define("round", "number", rounding "round")
define("negative", "number", negative)
define("zero", "any", zero)
define("null", "any", null)
define("not", "any", negation)
define("==", "any any", equal)
define("or", "any any", either)
define("if", "any any any", branch)

define("~=", "any any", function(a, b)
  return negation(equal(a, b))
end)
define("and", "any any", function(a, b)
  return apply("and", b.type, b.unit, a, b)
end)
define("log", "number", function(a)
  return apply("log", "float", nil, convert(a, "float"))
end)
define("abs", "number", function(a)
  if a.type == "uint" then
    return a
  end
  return maximum(a, negative(a))
end)
define("complement", "integer", function(a)
  return apply("~", a.type, nil, a, constant(-1, a.rows))
end)
for _, name in ipairs { "scale", "scale_down" } do
  define(name, "integer integer integer", function(x, num, den)
    local unit = x.unit
    if num.unit or den.unit then
      unit = nil
    end
    return apply(name, "int", unit, x, num, den)
  end)
end
-- A chain is joined in one step, since every text that is made is kept.
define("..", "value value", function(a, b)
  if a.operator ~= ".." then
    return apply("..", "symbol", nil, a, b)
  end
  table.insert(a, b)
  return a
end)
define("tostring", "value", function(a)
  if FAMILIES[a.type] == "text" then
    return a
  end
  return apply("..", "symbol", nil, a, constant("", a.rows))
end)
define("#", "text", function(a)
  return apply("#", "int", nil, a)
end)
define("sub", "text integer integer", function(text, first, last)
  return apply("sub", text.type, nil, text, first, last)
end)
define("indented", "text", function(line)
  if line.type == "symbol" then
    mistake "indented needs a line of the input, such as raw"
  end
  return apply("indented", line.type, nil, line)
end)

local OPERATORS_BY_NAME = lists.set { "and", "complement", "if", "negative", "not", "or" }

---@return string[] # the functions that users may call, in alphabetical order
function operators.functions()
  local names = lists.set(
    lists.extend(
      { "row", "demangle", "field", "gsub", "match", "stem", "tonumber" },
      operators.AGGREGATES
    )
  )
  for name in pairs(operators.all) do
    if name:find "^%a+$" and not OPERATORS_BY_NAME[name] then
      names[name] = true
    end
  end
  return lists.sorted_keys(names)
end

return operators
