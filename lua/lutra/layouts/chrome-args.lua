-- What an exported slice carries besides its times and its name: the format's own columns, as `args`.
local lutra = require "lutra"

local args = {}

-- Viewers show these anyway, or reading the file gives them again.
local NOT_ARGS = {}
for name in
  ("ts dur self depth name category process track tid thread process_name role short_name"):gmatch "%S+"
do
  NOT_ARGS[name] = true
end

local MOST_ARGS, MOST_SHAPES = 60, 200

---@param slices lutra.Table
---@return boolean # whether their `args` are JSON already
local function have_json(slices)
  local first = slices:has "args" and slices:value "first(args .. '')"
  return first and first:find '^{%s*["}]' ~= nil
end

---@param slices lutra.Table
---@return string[] # the columns that have any value; false counts as none
local function own_columns(slices)
  local names = {}
  for _, column in ipairs(slices:columns()) do
    local is_own = not NOT_ARGS[column.name] and #names < MOST_ARGS
    if is_own and slices:value(("count(`%s`)"):format(column.name)) > 0 then
      names[#names + 1] = column.name
    end
  end
  return names
end

---@param names string[]
---@param shape integer # a bit for each of those that a slice has
---@return string # for a template
local function members_of(names, shape)
  local members = {}
  for index, name in ipairs(names) do
    local key = lutra.filter(name, "json"):gsub("{", "\\{")
    members[#members + 1] = shape >> index & 1 == 1 and ("%s:{arg%d|json}"):format(key, index)
      or nil
  end
  return #members > 0 and ',"args":{' .. table.concat(members, ",") .. "}" or ""
end

---@param slices lutra.Table
---@return lutra.Table # a row for each: `arg1`, `arg2` and so on, and its `shape`, which says which it has
---@return table<integer, string> # for each shape, how a template writes the member `args`
function args.of(slices)
  if have_json(slices) then
    local rows = slices:select("arg1 = args", "shape = args and 2 or 0")
    return rows, { [0] = "", [2] = ',"args":{arg1|json_object}' }
  end
  local names, columns, bits = own_columns(slices), {}, { "0" }
  for index, name in ipairs(names) do
    columns[index] = ("arg%d = `%s`"):format(index, name)
    bits[index + 1] = ("(`%s` and %d or 0)"):format(name, 1 << index)
  end
  local rows = slices:select(columns):beside(slices:select { shape = table.concat(bits, " + ") })
  if #rows:group "shape" > MOST_SHAPES then
    rows = rows:with("shape = $all", { all = (2 << #names) - 2 })
  end
  local templates = {}
  for _, shape in rows:group("shape"):rows "shape" do
    templates[shape] = members_of(names, shape)
  end
  return rows, templates
end

return args
