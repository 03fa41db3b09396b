-- Names for offsets in programs and libraries, from their ELF files.
local elf = require "lutra.formats.common.symbols.elf"
local elf_symbols = require "lutra.formats.common.symbols.elf_symbols"
local folders = require "lutra.formats.common.symbols.folders"
local ranges = require "lutra.formats.common.symbols.ranges"
local report = require "lutra.formats.common.symbols.report"
local search = require "lutra.formats.common.symbols.search"

local LONGEST_PATH = 4096

---@param found lutra.FoundModule # with a binary and a table
---@param places lutra.Table # offset
---@return lutra.Table # the `name` of each
local function names_in(found, places)
  local segments =
    elf.loaded_segments(found.binary):select("key = 0", "address = offset", "size", "start")
  local addresses = places
    :select("offset")
    :beside(ranges.holding(places:select("key = 0", "address = offset"), segments))
    :select "address = offset - address + start"
  return elf_symbols.names(found.tables, addresses)
end

---@param trace lutra.Trace
---@param lacking { reason: string, [integer]: string }[] # the modules that lack names for each reason
local function report_lacking(trace, lacking)
  local parts = {}
  for index, modules in ipairs(lacking) do
    parts[index] = ("%s (%s)"):format(report.few(modules), modules.reason)
  end
  if #parts > 0 then
    local message = "functions have no names in %s; put the recorded binaries, with their symbols, in a folder "
      .. "and give it with --symfs"
    report.once(trace, "missing_symbols", message:format(table.concat(parts, "; ")))
  end
end

---@param lacking table # as for `report_lacking`, and also by reason
---@param reason string
---@param module string
local function add_lacking(lacking, reason, module)
  if not lacking[reason] then
    lacking[reason] = { reason = reason }
    table.insert(lacking, lacking[reason])
  end
  table.insert(lacking[reason], folders.base_name(module))
end

---@param trace lutra.Trace
---@param places lutra.Table # module, build_id, offset
---@return lutra.Table # the `name` of each
return function(trace, places)
  places =
    places:ensure("build_id"):select("module", "build_id", "offset", "place = row()"):drop "raw"
  local modules =
    places:where("module"):group({ "module", "build_id" }, "count = count()"):sort "-count"
  local named, lacking, unverified = {}, {}, {}
  for _, module, id in modules:rows("module", "build_id") do
    local found = search.module(trace, module:sub(1, LONGEST_PATH), id)
    if not found.binary then
      add_lacking(lacking, found.reason or "not found", module)
    elseif #found.tables == 0 then
      add_lacking(lacking, "stripped", module)
    else
      local own = places:where(
        "module == $module and (build_id or '') == $id",
        { module = module, id = id or "" }
      )
      local names = own:select("place"):beside(names_in(found, own)):where "name"
      table.insert(named, names)
      if #names < #own and not found.is_complete then
        add_lacking(lacking, "stripped", module)
      elseif #names == 0 then
        add_lacking(lacking, "no symbol at the sampled addresses", module)
      end
      if found.is_unverified and #names > 0 then
        table.insert(unverified, folders.base_name(module))
      end
    end
  end
  report_lacking(trace, lacking)
  if #unverified > 0 and not search.is_same_machine(modules) then
    local message = "no build id was recorded for %s, so the names come from this machine's files, and are "
      .. "wrong if those differ; record with --buildid-mmap, or give the right files with --symfs"
    report.once(trace, "unverified_symbols", message:format(report.few(unverified)))
  end
  local all = places:head(0):select("place", "name = ''"):concat(table.unpack(named))
  return places:select("place"):join(all, "place"):select "name"
end
