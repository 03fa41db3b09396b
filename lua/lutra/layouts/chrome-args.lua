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

local MOST_ARGS, MOST_MASKS = 60, 200

---@param slices lutra.Table
---@return boolean # whether their `args` are JSON already
local function have_json(slices)
  if not slices:has "args" then
    return false
  end
  local first = slices:value "first(tostring(args))" or ""
  return first:find '^{%s*["}]' ~= nil
end

---@param slices lutra.Table
---@return string[] # the columns that have any value; false counts as none
local function own_columns(slices)
  local names = {}
  for _, column in ipairs(slices:columns()) do
    local is_own = not NOT_ARGS[column.name] and #names < MOST_ARGS
    if is_own and slices:value(("count(`%s`)"):format(column.name)) > 0 then
      table.insert(names, column.name)
    end
  end
  return names
end

---@param names string[]
---@param mask integer # bit N is set if a slice has the Nth of those
---@return string # for a template
local function members_of(names, mask)
  local members = {}
  for index, name in ipairs(names) do
    if mask & (1 << index) ~= 0 then
      local key = lutra.filter(name, "json"):gsub("{", "\\{")
      table.insert(members, ("%s:{arg%d|json}"):format(key, index))
    end
  end
  if #members == 0 then
    return ""
  end
  return ',"args":{' .. table.concat(members, ",") .. "}"
end

---@param slices lutra.Table
---@return lutra.Table # a row for each: `arg1`, `arg2` and so on, and `arg_mask`, which says which it has
---@return table<integer, string> # for each mask, how a template writes the member `args`
function args.of(slices)
  if have_json(slices) then
    local rows = slices:select("arg1 = args", "arg_mask = if args then 2 else 0 end")
    return rows, { [0] = "", [2] = ',"args":{arg1|json_object}' }
  end
  local names, columns, bits = own_columns(slices), {}, { "0" }
  for index, name in ipairs(names) do
    table.insert(columns, ("arg%d = `%s`"):format(index, name))
    table.insert(bits, ("(if `%s` then %d else 0 end)"):format(name, 1 << index))
  end
  local rows = slices:select(columns):beside(slices:select { arg_mask = table.concat(bits, " + ") })
  if #rows:group "arg_mask" > MOST_MASKS then
    rows = rows:with("arg_mask = $all", { all = (2 << #names) - 2 })
  end
  local templates = {}
  for _, mask in rows:group("arg_mask"):rows "arg_mask" do
    templates[mask] = members_of(names, mask)
  end
  return rows, templates
end

return args
