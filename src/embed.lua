-- Run by the build: compiles lutra's private Lua modules into a C file. Parsing them at every start
-- would take longer than most commands do. What users edit is never embedded.
--
-- usage: lua5.4 embed.lua OUTPUT.c ROOT MODULE_FILE...
local output, root = ...

local modules = {}
for index, name in ipairs { "argparse", "re" } do
  modules[index] = { name, assert(package.searchpath(name, package.path)) }
end
for _, path in ipairs { select(3, ...) } do
  local name = path:sub(#root + 2):gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  modules[#modules + 1] = { name, path }
end

local arrays, entries = {}, {}
for index, module in ipairs(modules) do
  local name, path = module[1], module[2]
  local file <close> = assert(io.open(path, "rb"))
  local code = string.dump(assert(load(file:read "a", "=[" .. name .. "]")), not name:find "^lutra")
  local bytes = code:gsub(".", function(byte)
    return byte:byte() .. (byte == "\n" and ",\n" or ",")
  end)
  arrays[index] = ("static const unsigned char code%d[] = {%s};\n"):format(index, bytes)
  entries[index] = ('    {"%s", code%d, sizeof code%d},\n'):format(name, index, index)
end

local file = assert(io.open(output, "w"))
assert(file:write('#include "process/process.h"\n', table.concat(arrays)))
assert(file:write("const Module embedded_modules[] = {\n", table.concat(entries), "    {0},\n};\n"))
assert(file:close())
