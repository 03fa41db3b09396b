-- Names for the addresses in sampled stacks. Each function gives the column `name`, with a row for each of its
-- `places`, and null where there is no symbol. The parts load on first use, since every command reads OPTIONS.
local symbols = {}

symbols.OPTIONS = {
  {
    "--symfs",
    value = "DIR",
    help = "a root under which, or a folder in which, to find the recorded programs and libraries",
  },
  { "--kallsyms", value = "FILE", help = "a copy of the recorded kernel's /proc/kallsyms" },
}

---@class lutra.Kernel
---@field build_id? string
---@field text_symbol? string # such as _text
---@field text_address? integer # where that symbol was during the recording

---@param trace lutra.Trace
---@param places lutra.Table # `module`, its `build_id` in hex or null, and the `offset` in that file
---@return lutra.Table
function symbols.in_files(trace, places)
  return require "lutra.formats.common.symbols.binaries"(trace, places)
end

---@param trace lutra.Trace
---@param places lutra.Table # address
---@param kernel lutra.Kernel
---@return lutra.Table
function symbols.in_kernel(trace, places, kernel)
  return require "lutra.formats.common.symbols.kernel"(trace, places, kernel)
end

---@param trace lutra.Trace
---@param places lutra.Table # pid, address
---@return lutra.Table
function symbols.in_jit_maps(trace, places)
  return require "lutra.formats.common.symbols.jit"(trace, places)
end

---@param places lutra.Table # key, address
---@param list lutra.Table # key, address, size, name; a size of 0 reaches the next symbol
---@return lutra.Table
function symbols.in_list(places, list)
  return require("lutra.formats.common.symbols.ranges").names(places, list)
end

return symbols
