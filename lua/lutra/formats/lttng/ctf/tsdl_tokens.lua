-- The words, numbers and strings of TSDL, and its types that hold no others.
local lpeg = require "lpeg"
local types = require "lutra.formats.lttng.ctf.types"

local P, R, S, C, Cs, Ct = lpeg.P, lpeg.R, lpeg.S, lpeg.C, lpeg.Cs, lpeg.Ct

local tokens = {}

local comment = "/*" * (1 - P "*/") ^ 0 * "*/" + "//" * (1 - P "\n") ^ 0
local blanks = S " \t\r\n\f\v\0" ^ 0
local space = blanks * (comment * blanks) ^ 0
local letter = R("az", "AZ", "__")
local in_word = letter + R "09"

---Each token takes the space after it.
---@param text string
---@return any
function tokens.mark(text)
  if text:find "%w$" then -- a keyword is not the start of a longer word
    return text * -in_word * space
  end
  return P(text) * space
end

---Digits past 63 bits wrap, and so give the same 64 bits.
---@param sign string
---@param digits string
---@return integer
local function as_integer(sign, digits)
  local value
  if digits:find "^0[xX]" then
    value = tonumber(digits)
  elseif digits:find "^0" then
    value = tonumber(digits, 8)
  else
    value = tonumber(digits, 10)
  end
  local whole = math.tointeger(value) or types.damaged("has the number " .. digits)
  if sign == "-" then
    return -whole
  end
  return whole
end

local ESCAPES = { n = "\n", t = "\t", r = "\r" }
local escape = "\\"
  * C(1)
  / function(letter_after)
    return ESCAPES[letter_after] or letter_after
  end

local digits = "0" * S "xX" * R("09", "af", "AF") ^ 1 + R "09" ^ 1

tokens.space = space
tokens.word = C(letter * in_word ^ 0) * space
tokens.integer = C(S "+-" ^ -1) * space * C(digits) * S "uUlL" ^ 0 * space / as_integer
tokens.string = '"' * Cs(((1 - S '"\\') ^ 1 + escape) ^ 0) * '"' * space
tokens.path = C(letter * in_word ^ 0 * ("." * letter * in_word ^ 0) ^ 0) * space
tokens.value = tokens.integer + tokens.string + tokens.path

local mark = tokens.mark
local ATTRIBUTES = space * Ct((tokens.path * mark "=" * tokens.value * mark ";") ^ 0) * -1

---@param list any[] # each key, and then its value
---@return table<string, any>
function tokens.by_key(list)
  local values = {}
  for index = 1, #list, 2 do
    values[list[index]] = list[index + 1]
  end
  return values
end

local IS_BIG = { be = true, network = true, le = false }
local IS_TRUE = { [1] = true, ["true"] = true, TRUE = true }

-- stylua: ignore
local BASES = {
  [2] = 2, binary = 2, b = 2, [8] = 8, octal = 8, oct = 8, o = 8,
  [16] = 16, hexadecimal = 16, hex = 16, x = 16, X = 16, p = 16,
}

tokens.IS_BIG = IS_BIG

local SCALARS = {}

---@param given table<string, any>
---@return lutra.CtfType
function SCALARS.integer(given)
  local bits = types.number(given.size, 1, math.maxinteger, "an integer's size")
  if bits > 64 then
    return types.other(("an integer of %d bits"):format(bits))
  end
  local default_align = 1
  if bits % 8 == 0 then
    default_align = 8
  end
  return {
    kind = "integer",
    bits = bits,
    align = types.alignment(given.align or default_align),
    signed = IS_TRUE[given.signed],
    big = IS_BIG[given.byte_order],
    base = BASES[given.base],
    is_char = bits == 8 and tostring(given.encoding or "none"):lower() ~= "none",
    clock = given.map and tostring(given.map):match "^clock%.([^.]*)",
  }
end

local FLOAT_BITS = { ["8 24"] = 32, ["11 53"] = 64 }

---@param given table<string, any>
---@return lutra.CtfType
function SCALARS.floating_point(given)
  local bits = FLOAT_BITS[("%s %s"):format(given.exp_dig, given.mant_dig)]
  if not bits then
    return types.other "a floating-point number that is not of 32 or 64 bits"
  end
  return {
    kind = "float",
    bits = bits,
    align = types.alignment(given.align or 8),
    big = IS_BIG[given.byte_order],
  }
end

tokens.STRING = { kind = "string", align = 8 }

---@return lutra.CtfType
function SCALARS.string()
  return tokens.STRING
end

---Each distinct text is parsed once.
---@type table<string, lutra.CtfType>
local known = setmetatable({}, {
  __mode = "v",
  __index = function(read, text)
    local kind, inside = text:match "^([%a_]+).-{(.*)}$"
    local attributes = ATTRIBUTES:match(inside)
      or types.damaged("has a type that cannot be read: " .. text:sub(1, 80))
    local scalar = SCALARS[kind](tokens.by_key(attributes))
    read[text] = scalar
    return scalar
  end,
})

local quoted = '"' * ((1 - S '"\\') ^ 1 + "\\" * P(1)) ^ 0 * '"'

-- From a brace to the one that closes it.
tokens.braces = P { "{" * ((1 - S '{}/"') ^ 1 + comment + "/" + quoted + lpeg.V(1)) ^ 0 * "}" }

tokens.scalar = C((P "integer" + "floating_point" + "string") * space * tokens.braces)
  / known
  * space

return tokens
