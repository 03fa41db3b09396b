-- Expressions are Lua's, plus durations (1.5ms) and parameters ($name).
local lpeg = require "lpeg"
local units = require "lutra.units"

local P, R, S, V = lpeg.P, lpeg.R, lpeg.S, lpeg.V
local C, Cf, Cg, Cp, Cs = lpeg.C, lpeg.Cf, lpeg.Cg, lpeg.Cp, lpeg.Cs

---A call holds its arguments, and an index its base and key. Operators are calls.
---@class lutra.Node
---@field kind "literal"|"column"|"parameter"|"call"|"index"
---@field name? string
---@field value? any
---@field unit? lutra.Unit
---@field unsigned? boolean
---@field [integer] lutra.Node

local furthest = 1

local space = S " \t\r\n" ^ 0
  * P(function(_, position)
    furthest = math.max(furthest, position)
    return true
  end)
local letter, digit = R("az", "AZ", "__"), R "09"
local word_ends = -(letter + digit)

---@param text string
---@return any pattern
local function word(text)
  return C(text) * word_ends * space
end

---@param pattern any
---@return any pattern
local function sign(pattern)
  return C(pattern) * space
end

---@param name string
---@param ... lutra.Node
---@return lutra.Node
local function call(name, ...)
  return { kind = "call", name = name, ... }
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

---Integers from 2^63 up are unsigned; Lua would wrap them or make them floats.
---@param text string
---@return lutra.Node?
local function integer(text)
  local hex = text:match "^0[xX]0*(%x*)"
  local digits = text:match "^0*(%d*)"
  if hex and #hex > 16 or #digits > 20 or #digits == 20 and digits > "18446744073709551615" then
    return nil
  end
  local value = tonumber(hex or digits, hex and 16 or 10) or 0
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
  end) * space
end

---@param quote string
---@return any pattern
local function quoted(quote)
  local escapes = { n = "\n", t = "\t", r = "\r", ["\\"] = "\\", ["'"] = "'", ['"'] = '"' }
  local escape = P "\\" / "" * (C(S "ntr\\'\"") / escapes)
  return quote * Cs((escape + (1 - S(quote .. "\\"))) ^ 0) * quote * space / literal
end

---@param left lutra.Node
---@param operator string
---@param right lutra.Node
---@return lutra.Node
local function binary(left, operator, right)
  return call(operator, left, right)
end

---@param operand any
---@param operator any
---@return any pattern
local function from_left(operand, operator)
  return Cf(operand * Cg(operator * operand) ^ 0, binary)
end

---@param operator string
---@param operand lutra.Node
---@return lutra.Node
local function unary(operator, operand)
  return call(({ ["-"] = "negative", ["~"] = "complement" })[operator] or operator, operand)
end

---@param base lutra.Node
---@param key lutra.Node
---@return lutra.Node
local function indexed(base, key)
  return { kind = "index", base, key }
end

local KEYWORDS = { ["nil"] = literal(nil), ["true"] = literal(true), ["false"] = literal(false) }

local decimal = digit ^ 1 * ("." * digit ^ 1) ^ -1 + "." * digit ^ 1
local exponent = S "eE" * S "+-" ^ -1 * digit ^ 1
local keyword = (P "and" + "or" + "not" + "nil" + "true" + "false") * word_ends
local name = -keyword * C(letter * (letter + digit) ^ 0) * space
local constant = number(decimal * (P "ns" + "us" + "µs" + "ms" + "s"), duration)
  + number("0" * S "xX" * R("09", "af", "AF") ^ 1 + digit ^ 1 * -("." * digit), integer)
  + -(digit ^ 1 * word_ends * -P ".") * C(decimal * exponent ^ -1) * word_ends * space / tonumber / literal
  + quoted "'"
  + quoted '"'
  + (word "nil" + word "true" + word "false") / KEYWORDS

-- stylua: ignore
local grammar = P {
  space * V "any" * Cp(),
  any     = from_left(V "all", word "or"),
  all     = from_left(V "compare", word "and"),
  compare = from_left(V "bit_or", sign(P "<=" + ">=" + "==" + "~=" + S "<>")),
  bit_or  = from_left(V "bit_xor", sign "|"),
  bit_xor = from_left(V "bit_and", sign("~" * -P "=")),
  bit_and = from_left(V "shift", sign "&"),
  shift   = from_left(V "join", sign(P "<<" + ">>")),
  join    = from_left(V "sum", sign ".."),
  sum     = from_left(V "product", sign(S "+-")),
  product = from_left(V "unary", sign(P "//" + S "*/%")),
  unary   = (word "not" + sign(S "-#~")) * V "unary" / unary + V "power",
  power   = Cf(V "indexed" * Cg(sign "^" * V "unary") ^ -1, binary),
  indexed = Cf(V "atom" * ("[" * space * V "any" * "]" * space) ^ 0, indexed),
  atom    = constant
          + "$" * name / named "parameter"
          + name * "(" * space * (V "any" * ("," * space * V "any") ^ 0) ^ -1 * ")" * space / call
          + name / named "column"
          + "(" * space * V "any" * ")" * space,
}

-- Each level of brackets takes some thirty entries, so this allows about sixty.
lpeg.setmaxstack(2000)

local HINTS = { ["="] = "compare with ==", ["!"] = "write ~= or not", ["&"] = "write and" }

---@param text string
---@return lutra.Node? tree
---@return string? problem
return function(text)
  furthest = 1
  local parsed, tree, stop = pcall(grammar.match, grammar, text)
  if not parsed then
    return nil, "it is nested too deeply"
  elseif stop == #text + 1 then
    return tree
  elseif furthest > #text then
    return nil, "it ends too early"
  end
  local rest = text:sub(furthest)
  local hint = HINTS[rest:sub(1, 1)]
  return nil, ("cannot read '%s'%s"):format(rest, hint and "; " .. hint or "")
end
