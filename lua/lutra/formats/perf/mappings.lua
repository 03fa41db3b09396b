-- Which file is mapped at an address of a process, at the time of a sample. Each change to a process's mappings makes
-- a new `version` of them, and the versions are numbered in order of time.
local fields = require "lutra.formats.perf.fields"
local file_of = require "lutra.formats.perf.file"
local lutra = require "lutra"
local records = require "lutra.formats.perf.records"
local tasks = require "lutra.formats.perf.tasks"

local mappings = { KERNEL = "[kernel.kallsyms]" }

-- Where code runs, as the low bits of `misc` say.
mappings.MODES = { kernel = 1, user = 2 }

local MISC = { is_data = 1 << 13, has_build_id = 1 << 14, has_id_size = 1 << 15 }

local MAPPING = lutra.record {
  { "type", "u32", at = 0 },
  { "pid", "i32", at = 8 },
  { "address", "u64", at = 16 },
  { "size", "u64", at = 24 },
  { "file_offset", "u64", at = 32 },
  by = "type",
  cases = {
    [records.TYPES.mmap] = { { "path", "string", at = 40 } },
    [records.TYPES.mmap2] = { { "id_size", "u8", at = 40 }, { "path", "string", at = 72 } },
  },
}
local BUILD_ID = lutra.record {
  size = "size",
  { "misc", "u16", at = 4 },
  { "size", "u16", at = 6 },
  { "id_size", "u8", at = 32 },
  { "path", "string", at = 36 },
}
local HEX = lutra.template "{id|hexdump}"

---@param rows lutra.Table # with the bytes of an `id`
---@return lutra.Table # with that as `build_id`, unless it is all zeros
local function with_hex(rows)
  return rows
    :beside(HEX:each(rows, "build_id"))
    :with "build_id = if match(build_id, '[^0]') then build_id end"
end

---@param id string
---@param is_sized boolean
---@return string # without a size, an id of 16 bytes is padded with zeros to 20
local function unpadded(id, is_sized)
  if id and not is_sized then
    return (id:gsub("00000000$", ""))
  end
  return id
end

---path, listed_id
---@type lutra.TableOf
local listed_ids = lutra.cached(function(trace)
  local file = file_of(trace)
  local rows = records.of_type(file.others, "build_id"):select({}):match("raw", BUILD_ID)
  if file.features.build_ids then
    rows = file.features.build_ids.source:match(BUILD_ID, { quiet = true })
  end
  rows = rows:with({
    "is_sized = misc & $has_id_size > 0",
    "id = sub(raw, 13, 12 + (if is_sized then min(id_size, 20) else 20 end))",
  }, MISC)
  return with_hex(rows)
    :map({ "build_id", "is_sized" }, "whole:text", unpadded)
    :group("path", "listed_id = last(whole)")
end)

-- The starts of the names of memory that no file backs, where JIT compilers put code.
local ANONYMOUS = {
  "//anon",
  "/dev/zero",
  "/anon_hugepage",
  "[anon:",
  "[heap]",
  "[stack",
  "/SYSV",
  "/memfd:doublemapper",
}

---@param path string
---@return boolean
local function is_anonymous(path)
  for _, start in ipairs(ANONYMOUS) do
    if path:sub(1, #start) == start then
      return true
    end
  end
  return path == ""
end

---@param trace lutra.Trace
---@return lutra.Table # ts, pid, address, size, file_offset, module, build_id, is_jit, text_symbol. The kernel's have
---no pid.
local function read_mappings(trace)
  -- Java's code in a dex file is mapped as data, and only simpleperf has frames in it.
  local skipped = { misc = MISC.is_data }
  if file_of(trace).features.simpleperf_meta then
    skipped.misc = 0
  end
  local rows = fields
    .others(trace, "mmap", "mmap2")
    :where("misc & $misc == 0", skipped)
    :select("ts", "misc")
    :match("raw", MAPPING)
    :where("path")
    :with("id = if misc & $has_build_id > 0 then sub(raw, 45, 44 + min(id_size, 20)) end", MISC)
  return with_hex(rows)
    :with({
      "pid = if misc & 7 ~= $mode then pid end",
      "text_symbol = if starts(path, $kernel) then sub(path, #$kernel + 1) end",
      "path = if text_symbol then $kernel else path end",
    }, { kernel = mappings.KERNEL, mode = mappings.MODES.kernel })
    :join(listed_ids(trace), "path")
    :map("path", "is_jit:bool", is_anonymous)
    :select {
      "ts",
      "pid",
      "address",
      "size",
      "file_offset",
      "module = path",
      "build_id = build_id or listed_id",
      "is_jit",
      "text_symbol",
    }
end

local KERNEL_SYMBOL = lutra.record {
  { "address", "u64", at = 8 },
  { "size", "u32", at = 16 },
  { "symbol", "string", at = 24 },
}

---The kernel announces the code that it makes while it runs, such as BPF programs.
---@param trace lutra.Trace
---@return lutra.Table # ts, address, size, module, symbol
local function read_kernel_symbols(trace)
  return fields
    .others(trace, "kernel_symbol")
    :select("ts")
    :match("raw", KERNEL_SYMBOL)
    :with "module = '[bpf]'"
end

---Every change, with its `version`. An exec or a fork starts a new address `space`. After a fork, an address that
---the space itself does not map is found in the parent's version that it `inherits`.
---@type lutra.TableOf
mappings.changes = lutra.cached(function(trace)
  local execs = tasks.renames(trace):where("is_exec"):select("ts", "pid", "starts_anew = true")
  local forks =
    tasks
      .forks(trace)
      :where("pid == tid and pid ~= parent_pid")
      :select("ts", "pid", "starts_anew = true", "parent = if not is_listed then parent_pid end")
  local rows = read_mappings(trace)
    :concat(read_kernel_symbols(trace), execs, forks)
    :by_time()
    :with("version = row()")
    :over("pid", "space = last(if starts_anew or count() == 1 then version end)")
  local parents = rows
    :select("ts = version", "pid = parent")
    :asof(rows:select("ts = version", "pid", "found = version"), "pid")
  return rows:beside(parents:select "found"):over("space", "inherits = first(found)")
end)

---@param trace lutra.Trace
---@param samples lutra.Table # in order of time, with `pid`
---@return lutra.Table # with the `version` of its process's mappings, or 0
function mappings.with_versions(trace, samples)
  local versions = mappings.changes(trace):select("ts", "pid", "version")
  return samples:asof(versions, "pid", { ties = "capture" }):with "version = version or 0"
end

-- A process may get its mappings through so many forks in a row.
local MOST_FORKS = 100

---@param changes lutra.Table
---@param ranges lutra.Table # ts, space, address, size, mapping
---@param places lutra.Table # version, address
---@param forks integer # how many have been followed
---@return lutra.Table # for each, the row of `changes` that is its `mapping`
local function found_in(changes, ranges, places, forks)
  local found = places
    :select("ts = version", "address")
    :beside(changes:select("space", "inherits"):pick(places, "version"))
  found = found:covering(ranges:semi_join(found, "space"), "space")
  local is_open = "inherits and not mapping"
  local rest = found:where(is_open):select("version = inherits", "address")
  if #rest == 0 or forks == MOST_FORKS then
    return found:select "mapping"
  end
  local inherited = found_in(changes, ranges, rest, forks + 1):select "inherited = mapping"
  return found:beside(inherited, is_open):select "mapping = mapping or inherited"
end

---The kernel's mappings serve every process, at any time.
---@param trace lutra.Trace
---@param places lutra.Table # version, mode, address
---@return lutra.Table # with the module, build_id, is_jit, pid, start, file_offset and symbol of its mapping, or nulls
function mappings.with_modules(trace, places)
  local changes = mappings.changes(trace):drop "raw"
  local ranges =
    changes:where("module"):select("ts = version", "space", "address", "size", "mapping = version")
  local versions = places:select({
    "version = if mode == $modes['kernel'] then $last elseif mode == $modes['user'] then version end",
    "address",
  }, { modes = mappings.MODES, last = changes:value "max(if not pid then version end)" or 0 })
  local columns = changes:select(
    "module",
    "build_id",
    "is_jit",
    "pid",
    "start = address",
    "file_offset",
    "symbol"
  )
  return places:beside(columns:pick(found_in(changes, ranges, versions, 0), "mapping"))
end

---@param trace lutra.Trace
---@return { build_id?: string, text_symbol?: string, text_address?: integer }
function mappings.kernel(trace)
  local text = mappings.changes(trace):where("text_symbol"):tail(1):records()[1] or {}
  local listed =
    listed_ids(trace):value("last(if path == $path then listed_id end)", { path = mappings.KERNEL })
  local kernel = { build_id = text.build_id or listed }
  if text.text_symbol ~= "" and text.file_offset ~= 0 then
    kernel.text_symbol, kernel.text_address = text.text_symbol, text.file_offset
  end
  return kernel
end

return mappings
