-- What addresses in a kernel's events stand for: its functions, and the strings that it prints with.
local lutra = require "lutra"

local addresses = {}

local SYMBOL = lutra.rule "{address:hex} {_:word} {symbol:text}{? {_:rest}?}"

-- An address as a signed integer, so that `asof` can look it up as a time. Without its top bit it keeps its order.
local ORDERED = "scale(%s & 0x7fffffffffffffff, 1, 1)"

---@param listed lutra.Table # address, symbol
---@return lutra.Table # `ts`, the address; and `symbol`
function addresses.ordered(listed)
  return listed
    :where("address ~= 0") -- all are 0 for a reader who may not see them
    :select("ts = " .. ORDERED:format "address", "symbol")
end

---Of several names for one address, the kernel lists the function's own before a section's.
---@param text lutra.Source # lines as in /proc/kallsyms
---@return lutra.Table # as `addresses.ordered` gives
function addresses.symbols(text)
  return addresses.ordered(text:match(SYMBOL, { quiet = true }):distinct "address")
end

---@param symbols lutra.Table
---@param rows lutra.Table
---@param address string # a column
---@param name string # of the column to add: the function that holds the address, or else that in hex
---@return lutra.Table
function addresses.with_functions(symbols, rows, address, name)
  return rows:per("address = " .. address, function(distinct)
    local found = distinct:with("ts = " .. ORDERED:format "address"):asof(symbols)
    return found
      :beside(lutra.template("0x{address|hex}"):each(found, "digits"))
      :select { [name] = "if address then symbol or digits end" }
  end)
end

local ESCAPES = { n = "\n", t = "\t", ['"'] = '"' }

---@param text lutra.Source # lines as in tracefs's printk_formats
---@return table<integer, string>
function addresses.strings(text)
  local strings = {}
  for address, written in text:bytes():gmatch '0x(%x+) *: *"([^\n]*)"' do
    strings[tonumber(address, 16)] = written:gsub("\\(.)", ESCAPES)
  end
  return strings
end

return addresses
