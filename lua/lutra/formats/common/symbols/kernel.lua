-- Names for the kernel's addresses, from a kallsyms file.
local elf = require "lutra.formats.common.symbols.elf"
local folders = require "lutra.formats.common.symbols.folders"
local lists = require "lutra.formats.common.symbols.lists"
local lutra = require "lutra"
local ranges = require "lutra.formats.common.symbols.ranges"
local report = require "lutra.formats.common.symbols.report"

---@return string? # the build id of the kernel that lutra runs on
local function running_id()
  local file <close> = io.open("/sys/kernel/notes", "rb")
  return elf.build_id_in(file and file:read(1 << 16) or "", "=")
end

---A copy that the user did not give may be of another boot, and so is of use only if it can be shifted.
---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@return lutra.Source?
local function find_kallsyms(trace, kernel)
  if trace.options.kallsyms then
    return lutra.source(trace.options.kallsyms)
  end
  local symfs, id = folders.symfs(trace), folders.padded_id(kernel.build_id)
  local given = symfs and lutra.try_source(symfs .. "/kallsyms")
  if given or not id or (kernel.text_address or 0) == 0 then
    return given
  end
  for _, spelling in ipairs(folders.spellings(kernel.build_id)) do
    local cached =
      lutra.try_source(("%s/[kernel.kallsyms]/%s/kallsyms"):format(folders.perf_cache(), spelling))
    if cached then
      return cached
    end
  end
  if id == folders.padded_id(running_id()) then
    local is_readable, source = pcall(lutra.source, "/proc/kallsyms")
    return is_readable and source or nil
  end
end

---The list has no sizes. As in perf, a symbol reaches the next one, but the last of the kernel or of a module
---reaches only the end of the next page.
---@param listed lutra.Table # as `lists.kallsyms` gives it
---@return lutra.Table # key, address, size, name
local function functions_of(listed)
  return ranges
    .filled(listed:with { "key = 0", "size = 0" })
    :over({}, "is_last = not next(address) or next(module) ~= module")
    :with("size = if is_last then min(size, 8192 - (address & 4095)) else size end")
    :where "type in {'T', 't', 'W', 'w'}"
end

---Each boot puts the kernel at another address, and each module somewhere else again.
---@param places lutra.Table # key, address
---@param listed lutra.Table
---@param kernel lutra.Kernel
---@return lutra.Table? # the names; nil if the list lacks the symbol by which to shift it
local function shifted_names(places, listed, kernel)
  local anchor = listed:where("name == $name and not module", { name = kernel.text_symbol })
  if #anchor == 0 then
    return nil
  end
  local shift = anchor:get "address" - kernel.text_address
  if shift == 0 then
    return ranges.names(places, functions_of(listed))
  end
  local moved = places:map("address", "moved:uint", function(address)
    return address + shift -- which wraps around, unlike an expression
  end)
  return ranges.names(
    moved:select("key", "address = moved"),
    functions_of(listed):where "not module"
  )
end

---@param trace lutra.Trace
---@param places lutra.Table # key, address
---@param kernel lutra.Kernel
---@return lutra.Table?
---@return string? # why there are no names
local function names_of(trace, places, kernel)
  local source = find_kallsyms(trace, kernel)
  if not source then
    return nil, "no kallsyms of that kernel was found"
  end
  local all = lists.kallsyms(source)
  local listed = all:where "address ~= 0"
  if #all == 0 then
    return nil, source.name .. " is not a kallsyms file"
  elseif #listed == 0 then
    return nil, source.name .. " hides its addresses"
  elseif not kernel.text_symbol or (kernel.text_address or 0) == 0 then
    return ranges.names(places, functions_of(listed)), nil
  end
  return shifted_names(places, listed, kernel),
    ("%s lacks %s"):format(source.name, report.few { kernel.text_symbol })
end

---@param trace lutra.Trace
---@param places lutra.Table # address
---@param kernel lutra.Kernel
---@return lutra.Table # the `name` of each
return function(trace, places, kernel)
  local nameless = places:select "name = null('')"
  if #places == 0 then
    return nameless
  end
  local names, reason = names_of(trace, places:select("key = 0", "address"), kernel)
  if names and names:value "count(name)" > 0 then
    return names
  elseif names then
    reason = "none of its addresses is in the kallsyms file"
  end
  local message = "the kernel's functions have no names, since %s; as root on the recorded machine, copy "
    .. "/proc/kallsyms, and give the copy with --kallsyms"
  report.once(trace, "missing_kernel_symbols", message:format(reason))
  return nameless
end
