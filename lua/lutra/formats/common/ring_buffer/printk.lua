-- The text of trace_printk's events. The kernel stores a format's address, and its arguments one after another.
local lutra = require "lutra"

local printk = {}

local MOST_CONVERSIONS = 64

---@class lutra.Conversion
---@field flags string # with the width and precision, as printf takes them
---@field length string # such as "ll"
---@field letter string
---@field suffix string # what follows a "p", such as "S"

---@param format string
---@return string[] # the text before each conversion, and after the last
---@return lutra.Conversion[]
local function parse(format)
  local texts, conversions, at = { "" }, {}, 1
  while true do
    local text, flags, length, letter, after =
      format:match("^([^%%]*)%%([-+ #%d.*]*)([hlLzt]*)(.)()", at)
    if not text or #conversions == MOST_CONVERSIONS then
      texts[#texts] = texts[#texts] .. format:sub(at)
      return texts, conversions
    end
    texts[#texts], at = texts[#texts] .. text, after
    if letter == "%" then
      texts[#texts] = texts[#texts] .. "%"
    else
      local suffix = ""
      if letter == "p" then
        suffix = format:match("^%w*", after)
      end
      table.insert(
        conversions,
        { flags = flags, length = length, letter = letter, suffix = suffix }
      )
      table.insert(texts, "")
      at = after + #suffix
    end
  end
end

---@param conversion lutra.Conversion
---@param word integer
---@return integer? # the argument's bytes; nil if it is text
local function size_of(conversion, word)
  local letter = conversion.letter
  if letter == "s" or (letter == "p" and conversion.suffix:find "^[^sSfFxKe]") then
    return nil
  elseif letter == "p" then
    return word
  elseif letter == "c" then
    return 1
  end
  return ({ hh = 1, h = 2, l = word, z = word, t = word, ll = 8, L = 8 })[conversion.length] or 4
end

---Reads the next argument, which starts at or after the offset `at` of the event, and moves that on.
---@param machine lutra.Machine
---@param rows lutra.Table
---@param column string
---@param size? integer
---@param is_signed? boolean
---@return lutra.Table
local function with_argument(machine, rows, column, size, is_signed)
  local type, length = "string", ("#%s + 1"):format(column)
  if size and is_signed then
    type, length = "i" .. 8 * size, tostring(size)
  elseif size then
    type, length = "u" .. 8 * size, tostring(size)
  end
  return rows
    :with("at = at + (-at % $align)", { align = math.min(size or 1, 4) })
    :match("sub(raw, at + 1)", lutra.record { { column, type, at = 0 }, endian = machine.endian })
    :with("at = at + " .. length)
end

---@param conversion lutra.Conversion
---@return fun(value: any, star?: integer, other_star?: integer): string?
local function printf(conversion)
  local letter = ({ u = "d", i = "d", p = "s" })[conversion.letter] or conversion.letter
  return function(value, ...)
    if not value then
      return nil
    end
    local stars = { ... }
    local flags = conversion.flags:gsub("%*", function()
      return table.remove(stars, 1) or ""
    end)
    local is_known, text = pcall(string.format, "%" .. flags .. letter, value)
    if is_known then
      return text
    end
    return tostring(value)
  end
end

local PLAIN = { d = "", i = "", u = "", s = "", x = "|hex", p = "" }

---@param machine lutra.Machine
---@param rows lutra.Table # with `at`
---@param conversion lutra.Conversion
---@param column string
---@return lutra.Table # with that column
---@return string # the part of a template that writes it
local function with_conversion(machine, rows, conversion, column)
  local inputs, letter, size = { column }, conversion.letter, size_of(conversion, machine.word)
  for _ in conversion.flags:gmatch "%*" do
    table.insert(inputs, column .. "_" .. #inputs)
    rows = with_argument(machine, rows, inputs[#inputs], 4, true)
  end
  rows = with_argument(machine, rows, column, size, letter == "d" or letter == "i")
  if letter == "p" and size and conversion.suffix:find "^[sSfF]" then
    return machine.with_functions(rows, column, column), ("{%s}"):format(column)
  elseif letter == "p" and size then
    return rows, ("0x{%s|hex}"):format(column)
  elseif conversion.flags == "" and PLAIN[letter] then
    return rows, ("{%s%s}"):format(column, PLAIN[letter])
  end
  return rows:map(inputs, column .. ":text", printf(conversion)), ("{%s}"):format(column)
end

---@param machine lutra.Machine
---@param rows lutra.Table # with `at` and `writer`
---@param format? string
---@return lutra.Table # with `payload`
local function formatted(machine, rows, format)
  if not format then
    local unknown =
      lutra.template "{writer}: (the format at 0x{address|hex} is unknown) {arguments|hexdump}"
    return unknown:each(rows:with "arguments = sub(raw, at + 1)", "payload")
  end
  local texts, conversions = parse((format:gsub("\n$", "")))
  local parts = { "{writer}: " }
  for index, text in ipairs(texts) do
    local part = ""
    if conversions[index] then
      rows, part = with_conversion(machine, rows, conversions[index], "a" .. index)
    end
    rows = rows:with({ ["t" .. index] = "$text" }, { text = text })
    table.insert(parts, ("{t%d}%s"):format(index, part))
  end
  return lutra.template(table.concat(parts)):each(rows, "payload")
end

---@param machine lutra.Machine
---@param rows lutra.Table # events with `ip`, their format's `address`, and `at`, where their arguments start
---@return lutra.Table # with `payload`: the function that wrote, and its text
function printk.with_arguments(machine, rows)
  rows = machine.with_functions(rows, "ip", "writer"):with "_row = row()"
  rows = rows:over("address", "format = first(_row)")
  local parts = {}
  for index, format, address in rows:group({ "format", "address" }):rows() do
    local own = rows:where("format == $format", { format = format })
    parts[index] = own:select("_row"):beside(formatted(machine, own, machine.strings()[address]))
  end
  return parts[1]:concat(table.unpack(parts, 2)):sort("_row"):select "payload"
end

---@param machine lutra.Machine
---@param rows lutra.Table # events with `ip`, and their text's `address`
---@return lutra.Table # with `payload`
function printk.plain(machine, rows)
  rows = machine.with_functions(rows, "ip", "writer"):map("address", "text:text", function(address)
    local text = machine.strings()[address] or ("(the text at 0x%x is unknown)"):format(address)
    return (text:gsub("\n$", ""))
  end)
  return lutra.template("{writer}: {text}"):each(rows, "payload")
end

return printk
