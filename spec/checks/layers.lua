-- Holds the code to its layers, and what users edit to the public API. Prints each breach.
--
-- usage: lutra layers.lua ROOT
local lutra = require "lutra"

local root, breaches = arg[1], 0

local function breach(path, format, ...)
  print(path .. ": " .. format:format(...))
  breaches = breaches + 1
end

local function set_of(words)
  local set = {}
  for word in words:gmatch "%S+" do
    set[word] = true
  end
  return set
end

local function sources(folder, ending)
  local found = {}
  for _, path in ipairs(lutra.files(root .. "/" .. folder)) do
    if path:find(ending) then
      found[#found + 1] = { path = path:sub(#root + 2), text = lutra.source(path):bytes() }
    end
  end
  return found
end

-- `uses` has a list of nodes for each node.
local function refuse_circles(uses)
  local done, names = {}, {}
  local function visit(node, trail)
    if trail:find(" " .. node .. " ", 1, true) then
      breach(node, "a circle:%s%s", trail:sub((trail:find(" " .. node .. " ", 1, true))), node)
    elseif not done[node] then
      for _, used in ipairs(uses[node] or {}) do
        visit(used, trail .. node .. " ")
      end
      done[node] = true
    end
  end
  for node in pairs(uses) do
    names[#names + 1] = node
  end
  table.sort(names)
  for _, node in ipairs(names) do
    visit(node, " ")
  end
end

-- What each folder of Lua may require, besides itself. "lutra" is the public API.
local MAY_USE = {
  lutra = set_of "cli trace read write table base core",
  cli = set_of "lutra trace read write table base core",
  trace = set_of "read write table base core",
  read = set_of "write table base core",
  write = set_of "table base core",
  table = set_of "base core",
  base = set_of "core",
  scripts = set_of "lutra layouts analyses formats models",
  layouts = set_of "lutra analyses formats models",
  analyses = set_of "lutra formats models",
  formats = set_of "lutra models",
  models = set_of "lutra",
}
local EDITABLE = set_of "scripts layouts analyses formats models"
local TRACE_INTERNALS =
  set_of "_format _problems _lines _building _undo _span _current _rejecting _loose _reads _title _has_built"
local TABLE_INTERNALS =
  set_of "_count _names _columns _column _list _take _extended _evaluate _all_names _new"

local function layer_of(module)
  return module:match "^lutra%.([^.]+)" or module:match "^[^.]+"
end

-- A format or model may have private tables of its own, and may read nothing else that is private.
local function check_editable(file, layer, code)
  local has_own_tables = layer == "formats" or layer == "models"
  for owner, name in code:gmatch "([%w_]*)[.:](_[%w_]+)" do
    local is_own = name == "__index" or owner == "tables" or owner == "given" or owner == "trace"
    if not (has_own_tables and is_own) or TRACE_INTERNALS[name] then
      breach(file.path, "%s is private", name)
    end
  end
  for _, owner in ipairs { "trace", "tally" } do
    for field in code:gmatch("\n%s*(" .. owner .. "%.[%w_]+)[%w_., ]*%s=%s") do
      breach(file.path, "it sets %s", field)
    end
  end
  if code:find '%f[%w_]formats%s*=%s*{%s*"' or code:find "%.format%s*[=~]=" then
    breach(file.path, "it asks for a format by name, and should declare what it needs")
  end
end

local function check_library(file, layer, code)
  for owner, name in code:gmatch "([%w_]*)[.:](_[%w_]+)" do
    if layer ~= "table" and owner ~= "self" and TABLE_INTERNALS[name] then
      breach(file.path, "%s is private to table/", name)
    end
  end
end

local documented = dofile(arg[0]:match "^(.*)checks/" .. "support/documented.lua")(root)

local COPIED_MODELS = set_of "lutra.models.system lutra.models.markers lutra.models.tracks"

-- A user's copy must keep working, so it uses only what the manual names, apart from the modules under `own`.
local function check_uses(file, code, own)
  local function check_member(used, member)
    if not documented[used][member] then
      breach(file.path, "the manual does not name %s of %s", member, used)
    end
  end
  local function check_module(used)
    local quoted = '"' .. used:gsub("%p", "%%%0") .. '"'
    local name = code:match("local ([%w_]+) =%s+require " .. quoted)
    local member = code:match("require%(" .. quoted .. "%)%.([%w_]+)")
    if not documented[used] then
      breach(file.path, "the manual does not name %s", used)
    elseif name then
      for found in code:gsub('"[^"\n]*"', '""'):gmatch("%f[%w_.]" .. name .. "%s*[.:]([%w_]+)") do
        check_member(used, found)
      end
    elseif member then
      check_member(used, member)
    else
      breach(file.path, "it must keep %s in a local, so that its uses can be checked", used)
    end
  end
  for used in code:gmatch 'require[ (]"(lutra%.[%w._-]*)"' do
    if not own or (used .. "."):sub(1, #own + 1) ~= own .. "." then
      check_module(used)
    end
  end
end

-- The modules that some code loads: by `require`, as an editable table, or as a command that it runs.
local function loaded_by(code)
  local found = {}
  for module in code:gmatch 'require[ (]"(lutra[%w._-]*[%w_])"' do
    table.insert(found, { module = module })
  end
  for title in code:gmatch 'lutra%.editable%(%s*"([%w/_-]*%w)"' do
    table.insert(found, { module = "lutra." .. title:gsub("/", "."), is_data = true })
  end
  for command in code:gmatch ':run[ (]%s*"([%w-]+)"' do
    table.insert(found, { module = "scripts." .. command })
  end
  return found
end

local modules, folders = {}, {}

local function check_lua(file)
  local module = file.path:gsub("^lua/", ""):gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  local layer, code = layer_of(module), file.text:gsub("%-%-[^\n]*", "")
  if not MAY_USE[layer] or file.path:find "^lua/lutra/[^/]*$" and module ~= "lutra" then
    return breach(file.path, "it is in no layer")
  end
  local folder = module:match "^lutra%.formats%.[^.]+"
  modules[module] = {}
  local model = module:match "^lutra%.models%.[^.]+"
  if layer == "scripts" then
    check_uses(file, code)
  elseif COPIED_MODELS[model] then
    check_uses(file, code, model)
  elseif layer == "analyses" then
    check_uses(file, code, module:match "^lutra%.analyses%.[^.]+")
  end
  for _, load in ipairs(loaded_by(code)) do
    local used = load.module
    if layer_of(used) ~= layer and not MAY_USE[layer][layer_of(used)] then
      breach(file.path, "%s/ may not use %s", layer, used)
    end
    table.insert(modules[module], used)
    local other = used:match "^lutra%.formats%.[^.]+"
    if folder and other and other ~= folder and not load.is_data then
      folders[folder] = folders[folder] or {}
      table.insert(folders[folder], other)
    end
  end
  (EDITABLE[layer] and check_editable or check_library)(file, layer, (code:gsub('"[^"\n]*"', '""')))
end

for _, folder in ipairs { "lua/lutra", "scripts" } do
  for _, file in ipairs(sources(folder, "%.lua$")) do
    check_lua(file)
  end
end
refuse_circles(modules)
refuse_circles(folders)

-- The folders of C, each with its headers. Each may include only its own and those before it. A header that
-- lies among the sources is private to its folder, and to those inside that.
local C_LAYERS = {
  {
    "core/base",
    "digits error list memory notice parallel sanitizer simd size symbol temporary text varint",
  },
  { "core/source", "archive source unpack" },
  { "core/table", "builder column" },
  { "core/scan", "items" },
  { "core/scan/fields", "fields" },
  { "core/scan/text", "filtered_scan rule split" },
  { "core/scan/binary", "bit_decoder paged record" },
  { "core/scan/protobuf", "protobuf" },
  { "core/scan/structured", "json structured typed" },
  { "core/ops", "demangle expr ops sweep" },
  { "core/mpi", "mpi_matching" },
  { "core/write", "pack encoder parquet write" },
  { "core/sql", "sql" },
  { "core/database", "database" },
  { "bind", "bind" },
  { "process", "process" },
}
local level_of_folder, level_of_header = {}, {}
for level, layer in ipairs(C_LAYERS) do
  level_of_folder[layer[1]] = level
  for header in layer[2]:gmatch "%S+" do
    level_of_header[header] = level
  end
end

local function check_c(file)
  local level = level_of_header[file.path:match "^include/lutra/(.*)%.h$"]
    or level_of_folder[file.path:match "^src/(.*)/"]
  if not level then
    return file.path ~= "src/main.c" and breach(file.path, "it is in no layer")
  end
  for header in file.text:gmatch '#include "%a+/([%w_]+)%.h"' do
    if (level_of_header[header] or math.huge) > level then
      breach(file.path, "%s/ may not include %s.h", C_LAYERS[level][1], header)
    end
  end
  for path in file.text:gmatch '#include "(%.%./[^"]*/[^"]*)"' do
    breach(file.path, "%s is private to its folder", path)
  end
  if level < level_of_folder.bind and file.text:find "#include <l[au][ua]" then
    breach(file.path, "the core may not know Lua")
  end
end

for _, folder in ipairs { "include", "src" } do
  for _, file in ipairs(sources(folder, "%.[ch]$")) do
    check_c(file)
  end
end

if breaches > 0 then
  lutra.fail(("breaches of the layers: %d"):format(breaches))
end
