-- Run by the build: compiles lutra's Lua into a C file. Parsing it at every start would take longer than
-- most commands do. A file that users edit is still read from disk, and its code here serves only while its
-- text is the same.
--
-- usage: lua5.4 embed.lua OUTPUT.c ROOT FILE...
local output, root = ...

local arrays, modules, editables = {}, {}, {}

---@param bytes string
---@return string # an array that holds them, and its size, in C
local function array_of(bytes)
  local numbers = bytes:gsub(".", function(byte)
    return byte:byte() .. (byte == "\n" and ",\n" or ",")
  end)
  arrays[#arrays + 1] = ("static const unsigned char bytes%d[] = {%s};\n"):format(#arrays, numbers)
  return ("bytes%d, %d"):format(#arrays - 1, #bytes)
end

---@param path string
---@return string
local function text_of(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

---@param name string
---@param path string
local function add_module(name, path)
  local code = string.dump(assert(load(text_of(path), "=[" .. name .. "]")), not name:find "^lutra")
  modules[#modules + 1] = ('    {"%s", %s},\n'):format(name, array_of(code))
end

---Compiled code starts with its file's path, which is not known yet, so only what follows is kept.
---@param path string
local function add_editable(path)
  local text, placeholder = text_of(path), "@not known yet"
  local code = string.dump(assert(load(text, placeholder)))
  local rest = code:sub(select(2, code:find(placeholder, 1, true)) + 1)
  editables[#editables + 1] = ("    {%s, %s},\n"):format(array_of(text), array_of(rest))
end

for _, name in ipairs { "argparse", "re" } do
  local missing = ("cannot find the module %s for Lua 5.4; docs/start/install.md names the packages"):format(
    name
  )
  add_module(name, package.searchpath(name, package.path) or error(missing, 0))
end
local EDITABLE = { formats = true, models = true, analyses = true, layouts = true }
for _, path in ipairs { select(3, ...) } do
  local name = path:sub(#root + 2):match "^lua/(.*)%.lua$"
  if name and not EDITABLE[name:match "^lutra/([^/]*)/"] then
    add_module(name:gsub("/init$", ""):gsub("/", "."), path)
  else
    add_editable(path)
  end
end

local file = assert(io.open(output, "w"))
assert(file:write('#include "process/process.h"\n', table.concat(arrays)))
assert(file:write("const Module embedded_modules[] = {\n", table.concat(modules), "    {0},\n};\n"))
assert(
  file:write("const Compiled compiled_files[] = {\n", table.concat(editables), "    {0},\n};\n")
)
assert(file:close())
