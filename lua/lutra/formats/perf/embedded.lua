-- The symbols that simpleperf and hiperf put into their recordings.
local file_of = require "lutra.formats.perf.file"
local lutra = require "lutra"
local mappings = require "lutra.formats.perf.mappings"

---@class lutra.EmbeddedSymbols
---@field files lutra.Table # module, base (absolute, file or text), text_address, text_offset
---@field symbols lutra.Table # key (the module), address, size, name

-- What a symbol's address counts from, for each of simpleperf's kinds of file: the kernel, one of its modules,
-- ELF, dex, and a map file.
local BASES = { [0] = "absolute", "text", "text", "file", "absolute" }
local KERNEL_MODULE, ELF = 1, 2

---@return lutra.Builder files
---@return lutra.Builder symbols
local function builders()
  return lutra.builder { "module:text", "base:text", "text_address:uint", "text_offset:uint" },
    lutra.builder { "key:text", "address:uint", "size:int", "name:text" }
end

---@param part lutra.Cursor
---@return string
local function sized_string(part)
  return part:bytes(part:read "I4"):match "^[^\0]*"
end

---@param part lutra.Cursor
---@return lutra.EmbeddedSymbols
local function of_hiperf(part)
  local files, symbols = builders()
  for _ = 1, part:read "I4" do
    local path = sized_string(part)
    local _, text_address, text_offset = part:read "I4i8i8"
    sized_string(part) -- the build id
    files:add(path, path == mappings.KERNEL and "absolute" or "text", text_address, text_offset)
    for _ = 1, part:read "I4" do
      local address, size = part:read "i8I4"
      symbols:add(path, address, size, sized_string(part))
    end
  end
  return { files = files:finish(), symbols = symbols:finish() }
end

---@param part lutra.Cursor
---@return lutra.EmbeddedSymbols
local function of_old_simpleperf(part)
  local files, symbols = builders()
  while part:has(4) do
    local entry = part:within(part:blob "I4")
    local path = entry:string()
    local kind, text_address, count = entry:read "I4i8I4"
    for _ = 1, count do
      local address, size = entry:read "i8I4"
      local stop = entry.source:find("\0", entry.at + 1) or math.maxinteger
      symbols:add(path, address, size, entry:bytes(stop - entry.at):sub(1, -2))
    end
    local text_offset
    if (kind == ELF or kind == KERNEL_MODULE) and entry:has(8) then
      text_offset = entry:read "i8"
    end
    files:add(path, BASES[kind], text_address, text_offset)
  end
  return { files = files:finish(), symbols = symbols:finish() }
end

local MESSAGE = lutra.record { size = "size + 4", { "size", "u32", at = 0 } }
local FILE = lutra.protobuf {
  { "module", "bytes", 1 },
  { "kind", "int", 2 },
  { "text_address", "uint", 3 },
  { "elf", "bytes", 6 },
  { "elf_offset", "uint", "6.1" },
  { "module_offset", "uint", "7.1" },
}
local SYMBOLS = lutra.protobuf { { "symbol", "bytes", 4 } }
local SYMBOL =
  lutra.protobuf { { "address", "uint", 1 }, { "size", "int", 2 }, { "name", "bytes", 3 } }

---A protobuf leaves out a number that is 0.
---@param part lutra.Cursor
---@return lutra.EmbeddedSymbols
local function of_simpleperf(part)
  local files = part.source
    :match(MESSAGE, { quiet = true })
    :select("message = sub(raw, 5)")
    :match("message", FILE)
  local symbols =
    files:select("key = module", "message"):explode("message", SYMBOLS):match("symbol", SYMBOL)
  return {
    files = files
      :select({
        "module",
        "base = $bases[kind or 0]",
        "text_address = text_address or 0",
        "text_offset = elf_offset or module_offset or 0",
      }, { bases = BASES })
      :drop "raw",
    symbols = symbols
      :select("key", "address = address or 0", "size = size or 0", "name")
      :drop "raw",
  }
end

local KALLSYM = lutra.rule "{address:hex} {type:word} {name:word}{? {_:rest}?}"

---@param found lutra.EmbeddedSymbols
---@param text lutra.Source # as in /proc/kallsyms
---@return lutra.EmbeddedSymbols # with those, unless it has symbols of the kernel
local function with_kallsyms(found, text)
  local kernel = { kernel = mappings.KERNEL }
  if found.symbols:value("count(key == $kernel)", kernel) > 0 then
    return found
  end
  local symbols = text
    :match(KALLSYM, { quiet = true })
    :where("address > 0 and type in {'t', 'T', 'w', 'W'}")
    :select({ "key = $kernel", "address", "size = 0", "name" }, kernel)
    :drop "raw"
  local file = symbols:head(1):select("module = key", "base = 'absolute'")
  return { files = file:concat(found.files), symbols = found.symbols:concat(symbols) }
end

---@param trace lutra.Trace
---@return lutra.EmbeddedSymbols # only of the files that have any
return function(trace)
  local features = file_of(trace).features
  local found
  if features.simpleperf_messages then
    found = of_simpleperf(features.simpleperf_messages)
  elseif features.simpleperf_files then
    found = of_old_simpleperf(features.simpleperf_files)
  elseif features.hiperf_files then
    found = of_hiperf(features.hiperf_files)
  else
    local files, symbols = builders()
    found = { files = files:finish(), symbols = symbols:finish() }
  end
  if features.kallsyms then
    found = with_kallsyms(found, features.kallsyms.source)
  end
  found.files = found.files:semi_join(found.symbols, "module = key"):distinct "module"
  return found
end
