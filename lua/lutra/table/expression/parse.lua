-- Expressions are Lua's, plus durations (1.5ms), parameters ($name), `x in {1, 2}` and `if ... end`.
local lpeg = require "lpeg"
local units = require "lutra.base.units"

local P, R, S, V = lpeg.P, lpeg.R, lpeg.S, lpeg.V
local C, Cf, Cp, Cs, Ct = lpeg.C, lpeg.Cf, lpeg.Cp, lpeg.Cs, lpeg.Ct

---A call holds its arguments, and an index its base and key. Operators are calls.
---@class lutra.Node
---@field kind "literal"|"column"|"parameter"|"call"|"index"|"list"
---@field name? string
---@field value? any
---@field unit? lutra.Unit
---@field unsigned? boolean
---@field [integer] lutra.Node

local letter, digit = R("az", "AZ", "__"), R "09"
local word_ends = -(letter + digit)

---@param name string
---@param ... lutra.Node
---@return lutra.Node
local function call(name, ...)
  return { kind = "call", name = name, ... }
end

---@param first lutra.Node|string # the text itself, if there are no members
---@param ... lutra.Node
---@return lutra.Node
local function list(first, ...)
  if type(first) == "string" then
    return { kind = "list" }
  end
  return { kind = "list", first, ... }
end

---@param value any
---@return lutra.Node
local function literal(value)
  return { kind = "literal", value = value }
end

---@param kind string
---@return fun(name: string): lutra.Node
local function named(kind)
  return function(name)
    return { kind = kind, name = name }
  end
end

local HIGHEST = "18446744073709551615" -- 2^64 - 1

---Integers from 2^63 up are unsigned; Lua would wrap them or make them floats.
---@param text string
---@return lutra.Node?
local function integer(text)
  local hex, digits = text:match "^0[xX]0*(%x*)", text:match "^0*(%d*)"
  local value
  if hex and #hex <= 16 then
    value = tonumber("0" .. hex, 16)
  elseif not hex and (#digits < #HIGHEST or (#digits == #HIGHEST and digits <= HIGHEST)) then
    value = tonumber("0" .. digits, 10)
  else
    return nil
  end
  return { kind = "literal", value = value, unsigned = value < 0 }
end

---@param text string
---@return lutra.Node?
local function duration(text)
  local value = units.duration(text)
  return value and { kind = "literal", value = value, unit = "duration" }
end

---Fails to match where `read` gives nothing.
---@param pattern any
---@param read fun(text: string): lutra.Node?
---@return any pattern
local function number(pattern, read)
  return lpeg.Cmt(C(pattern) * word_ends, function(_, _, text)
    local node = read(text)
    return node ~= nil, node
  end)
end

---@param quote string
---@return any pattern
local function quoted(quote)
  local escapes = { n = "\n", t = "\t", r = "\r", ["\\"] = "\\", ["'"] = "'", ['"'] = '"' }
  local escape = P "\\" / "" * (C(S "ntr\\'\"") / escapes)
  return quote * Cs((escape + (1 - S(quote .. "\\"))) ^ 0) * quote / literal
end

-- How tightly each operator binds, as in Lua. All but ^ group from the left.
local BINDINGS = {}
for level, operators in ipairs {
  "or",
  "and",
  "< > <= >= == ~= in",
  "|",
  "~",
  "&",
  "<< >>",
  "..",
  "+ -",
  "* / // %",
  "",
  "^",
} do
  for operator in operators:gmatch "%S+" do
    BINDINGS[operator] = level
  end
end
local UNARY_BINDING = BINDINGS["^"] - 1
local UNARY = { ["-"] = "negative", ["~"] = "complement", ["#"] = "#", ["not"] = "not" }

---Makes a tree of operands and operators, for as long as these bind more tightly than `limit`.
---@param items (lutra.Node|string)[]
---@param at integer
---@param limit integer
---@return lutra.Node
---@return integer # the first item that is left
local function climb(items, at, limit)
  local tree = items[at] --[[@as lutra.Node]]
  at = at + 1
  if UNARY[tree] then
    local operator = UNARY[tree]
    tree, at = climb(items, at, UNARY_BINDING)
    tree = call(operator, tree)
  end
  while (BINDINGS[items[at]] or 0) > limit do
    local operator = items[at] --[[@as string]]
    local binding = BINDINGS[operator]
    if operator == "^" then
      binding = UNARY_BINDING
    end
    local right, after = climb(items, at + 1, binding)
    tree, at = call(operator, tree, right), after
  end
  return tree, at
end

-- Compiling recurses once for each, and must not overflow Lua's stack before the core refuses the depth.
local MOST_ITEMS = 10000

---@param items (lutra.Node|string)[]
---@return lutra.Node
local function tree_of(items)
  assert(#items < MOST_ITEMS)
  return (climb(items, 1, 0))
end

---@param base lutra.Node
---@param key lutra.Node
---@return lutra.Node
local function indexed(base, key)
  return { kind = "index", base, key }
end

---@param condition lutra.Node
---@param value lutra.Node
---@param ... lutra.Node # more conditions and values in turn, and perhaps a last value
---@return lutra.Node
local function branches(condition, value, ...)
  local otherwise = ... or literal(nil)
  if select("#", ...) > 1 then
    otherwise = branches(...)
  end
  return call("if", condition, value, otherwise)
end

local KEYWORDS = { ["nil"] = literal(nil), ["true"] = literal(true), ["false"] = literal(false) }

local decimal = digit ^ 1 * ("." * digit ^ 1) ^ -1 + "." * digit ^ 1
local exponent = S "eE" * S "+-" ^ -1 * digit ^ 1
local keyword = (P "and" + "or" + "not" + "nil" + "true" + "false") * word_ends
local numeral = number(decimal * (P "ns" + "us" + "µs" + "ms" + "s"), duration)
  + number("0" * S "xX" * R("09", "af", "AF") ^ 1 + digit ^ 1 * -("." * digit), integer)
  + -(digit ^ 1 * word_ends * -P ".")
    * C(decimal * exponent ^ -1)
    * word_ends
    / tonumber
    / literal
local constant = #(digit + ".") * numeral
  + quoted "'"
  + quoted '"'
  + (P "nil" + "true" + "false") * word_ends / KEYWORDS
local prefix = C("not" * word_ends + S "-#~")
local infix = C(
  (P "and" + "or" + "in") * word_ends
    + "<="
    + ">="
    + "=="
    + "~="
    + "<<"
    + ">>"
    + ".."
    + "//"
    + S "<>|~&+-*/%^"
)

---@param space any # the pattern for what follows each token
---@return any pattern
local function grammar_with(space)
  local function word(text)
    return P(text) * word_ends * space
  end
  -- stylua: ignore
  return P {
    space * V "any" * Cp(),
    any     = Ct(V "operand" * (infix * space * V "operand") ^ 0) / tree_of,
    operand = (prefix * space) ^ 0 * Cf(V "atom" * ("[" * space * V "any" * "]" * space) ^ 0, indexed),
    name    = -keyword * C(letter * (letter + digit) ^ 0) * space,
    branch  = V "any" * word "then" * V "any",
    atom    = constant * space
            + word "if" * V "branch" * (word "elseif" * V "branch") ^ 0 * (word "else" * V "any") ^ -1
              * word "end" / branches
            + "$" * V "name" / named "parameter"
            + V "name" * "(" * space * (V "any" * ("," * space * V "any") ^ 0) ^ -1 * ")" * space / call
            + V "name" / named "column"
            + "`" * C((1 - P "`") ^ 1) * "`" * space / named "column"
            + "{" * space * (V "any" * ("," * space * V "any") ^ 0) ^ -1 * "}" * space / list
            + "(" * space * V "any" * ")" * space,
  }
end

local BLANKS = S " \t\r\n" ^ 0
local grammar = grammar_with(BLANKS)

local furthest, tracing

---@param text string
---@return integer # where the last token that can be read ends
local function furthest_in(text)
  furthest = 1
  tracing = tracing
    or grammar_with(BLANKS * function(_, position)
      furthest = math.max(furthest, position)
      return true
    end)
  tracing:match(text)
  return furthest
end

-- This allows more than sixty levels of brackets.
lpeg.setmaxstack(2000)

local HINTS = {
  ["="] = "compare with ==",
  ["!"] = "write ~= or not",
  ["&"] = "write and",
  desc = "to descend, put - before it",
}

---@param text string
---@return lutra.Node? tree
---@return string? problem
return function(text)
  local parsed, tree, stop = pcall(grammar.match, grammar, text)
  if not parsed and tostring(tree):find "memory" then
    error(tree, 0)
  elseif not parsed then
    return nil, "it is too long, or nested too deeply"
  elseif stop == #text + 1 then
    return tree
  end
  stop = furthest_in(text)
  if stop > #text then
    return nil, "it ends too early"
  end
  local rest = text:sub(stop)
  local hint = HINTS[rest:sub(1, 1)] or HINTS[rest:lower()]
  if rest:find "^not%s+in%f[%W]" or text:find "%f[%w]in%s*%(" then
    hint = "write x in {1, 2}, or not (x in {1, 2})"
  end
  if hint then
    return nil, ("cannot read '%s'; %s"):format(rest, hint)
  end
  return nil, ("cannot read '%s'"):format(rest)
end
