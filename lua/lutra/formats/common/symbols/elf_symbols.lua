-- The functions in an ELF file's symbol tables. A name is read only if an address falls in its function.
local elf = require "lutra.formats.common.symbols.elf"
local lutra = require "lutra"
local ranges = require "lutra.formats.common.symbols.ranges"

local elf_symbols = {}

---@class lutra.SymbolTable
---@field file lutra.Elf
---@field entries lutra.Source
---@field strings lutra.Source

local SHT_SYMTAB, SHT_DYNSYM, EM_ARM = 2, 11, 40
local LARGEST_TABLE, LONGEST_NAME = 1 << 28, 1 << 14
local ENDIANS = { ["<"] = "little", [">"] = "big" }

-- A record reads its strings from a range of under 16 MiB, so a larger table is read in windows.
local WINDOW = 1 << 23

-- Types 2 and 10 are STT_FUNC and STT_GNU_IFUNC. Section 0 holds what other files define.
local IS_FUNCTION = "info & 15 in {2, 10} and section ~= 0 and address >> 62 == 0 and size >= 0"

---@param file lutra.Elf
---@param kind integer
---@return lutra.SymbolTable?
local function table_of_type(file, kind)
  local section = elf.section_of_type(file, kind)
  local linked = section and file.sections[section.link + 1]
  if not (section and linked) or section.size > LARGEST_TABLE then
    return nil
  end
  local entries, strings = elf.contents(file, section), elf.contents(file, linked)
  return entries and strings and { file = file, entries = entries, strings = strings }
end

---Fedora and Android keep the symbols that .dynsym lacks in another ELF file, packed with xz.
---@param file lutra.Elf
---@return lutra.SymbolTable?
local function packed_table(file)
  local section = elf.section_named(file, ".gnu_debugdata")
  local packed = section and section.size < LARGEST_TABLE and elf.contents(file, section)
  if not packed then
    return nil
  end
  local ok, plain = pcall(packed.unpack, packed, { { first = 1, size = #packed, codec = "xz" } })
  local inner = ok and elf.read(plain)
  if inner then
    return table_of_type(inner, SHT_SYMTAB)
  end
end

---@param file lutra.Elf
---@return lutra.SymbolTable[]
---@return boolean # whether they have every function, and not only the exported ones
function elf_symbols.tables(file)
  local full = table_of_type(file, SHT_SYMTAB)
  if full then
    return { full }, true
  end
  local packed = packed_table(file)
  local found = { packed }
  found[#found + 1] = table_of_type(file, SHT_DYNSYM)
  return found, packed ~= nil
end

---@param file lutra.Elf
---@return lutra.Record
local function entry_of(file)
  local endian = ENDIANS[file.order]
  -- stylua: ignore
  if file.is_64 then
    return lutra.record { size = 24, endian = endian, { "name_at", "u32", at = 0 }, { "info", "u8", at = 4 },
      { "section", "u16", at = 6 }, { "address", "i64", at = 8 }, { "size", "i64", at = 16 } }
  else
    return lutra.record { size = 16, endian = endian, { "name_at", "u32", at = 0 }, { "info", "u8", at = 12 },
      { "section", "u16", at = 14 }, { "address", "u32", at = 4 }, { "size", "u32", at = 8 } }
  end
end

---@param symbols lutra.SymbolTable
---@return lutra.Table # address, size, info, name_at, and the `room` up to the end of its section
local function functions_of(symbols)
  local file, ends = symbols.file, {}
  for index, section in ipairs(file.sections) do
    ends[index - 1] = (section.address + section.size) & ((1 << 62) - 1)
  end
  local rows = symbols.entries:match(entry_of(file), { quiet = true }):where(IS_FUNCTION)
  if file.machine == EM_ARM then
    rows = rows:with "address = address & ~1" -- that bit marks Thumb code
  end
  return rows
    :with({ "room = ($ends[section] or 0) - address" }, { ends = ends })
    :where "size > 0 or room > 0"
end

---Names may share their bytes, but in a sound file they do not add up to many times their table.
---@param rows lutra.Table # of functions
---@param symbols lutra.SymbolTable # that they are from
---@return lutra.Table # those that have a `name`
local function with_names(rows, symbols)
  local strings, named = symbols.strings, rows:head(0):with "name = ''"
  local room = 8 * #strings + (1 << 24)
  rows = rows:with("window = name_at // $size", { size = WINDOW })
  for _, window in rows:distinct("window"):rows "window" do
    local start = window * WINDOW
    local within = strings:sub(start + 1, start + WINDOW + LONGEST_NAME)
    if #within > 0 then
      local at = ("offset - %d"):format(start)
      local size = ("min(%d, %d - (%s))"):format(LONGEST_NAME, #within, at)
      local name = lutra.record {
        endian = ENDIANS[symbols.file.order],
        { "offset", "u32", at = 0 },
        { "name", "string", at = at, size = size, within = within },
      }
      local found = rows:where("window == $window", { window = window }):match("raw", name)
      room = room - found:value "sum(#name) or 0"
      if room < 0 then
        return named:head(0)
      end
      named = named:concat(found:where("name and name ~= ''"):drop("offset", "window"))
    end
  end
  return named
end

---Of several names at one address, this is the one that perf shows. Bindings 1 and 2 are global and weak.
---@param rows lutra.Table # of functions, with their names
---@return lutra.Table # address, name
local function preferred(rows)
  local aliases = rows:over("address", "aliases = whole(count())")
  local best = aliases
    :where("aliases > 1")
    :with({
      "is_unsized = size == 0",
      "is_weak = info >> 4 == 2",
      "is_local = info >> 4 ~= 1",
      "underscores = #match(sub(name, 1, 16), '^_*')",
      "length = #name",
    })
    :sort("is_unsized", "is_weak", "is_local", "underscores", "-length")
    :distinct "address"
  return aliases
    :where("aliases == 1")
    :select("address", "name")
    :concat(best:select("address", "name"))
end

---@param functions lutra.Table
---@return lutra.Table # key, address, size
local function extents(functions)
  local starts = functions:group("address", { "size = max(size)", "room = max(room)" })
  return ranges
    .filled(starts:with { "key = 0", "has_size = size > 0" })
    :select("key", "address", "size = if has_size then size else min(size, room) end")
end

---@param tables lutra.SymbolTable[] # at least one
---@param places lutra.Table # address
---@return lutra.Table # the `name` of each
function elf_symbols.names(tables, places)
  local functions = { functions_of(tables[1]) }
  local all = functions[1]:drop "raw"
  for index = 2, #tables do
    functions[index] = functions_of(tables[index])
    all = all:concat(functions[index]:drop "raw")
  end
  local starts = ranges.holding(places:with "key = 0", extents(all)):select "address"
  local hit = starts:distinct()
  local named = all:head(0):with "name = ''"
  for index, symbols in ipairs(tables) do
    named = named:concat(with_names(functions[index]:semi_join(hit, "address"), symbols):drop "raw")
  end
  return starts:join(preferred(named:with "name = demangle(name)"), "address"):select "name"
end

return elf_symbols
