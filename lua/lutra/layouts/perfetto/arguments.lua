-- The arguments of slices and marks as Perfetto's debug annotations: their `args`, and any other columns.
local lutra = require "lutra"

local AS_OBJECT = lutra.template "{args|json_object}"
local IS_JSON = [[starts(args, '{"') or starts(args, '{ "') or starts(args, '{\n')]]
local KEY = "([%w_.%[%]]+)=()"

-- How each type of column fills an annotation. Any other is text.
local VALUES =
  { bool = "boolean = value", int = "whole = number(value)", float = "fraction = value" }

---@param builder lutra.Builder
---@param number integer
---@param key string
---@param text string
local function add_pair(builder, number, key, text)
  local whole = math.tointeger(tonumber(text))
  if whole and tostring(whole) == text then
    builder:add(number, key, whole, nil)
  else
    builder:add(number, key, nil, text)
  end
end

---Text such as `a=1, b=two` gives an annotation for each key. Any other text is one annotation.
---@param rows lutra.Table # parent, args
---@return lutra.Table
local function of_text(rows)
  local texts = rows:group("args"):with "number = row()"
  local builder = lutra.builder { "number:int", "key:text", "whole:int", "text:text" }
  for number, args in texts:rows "args" do
    local key, start = args:match("^" .. KEY)
    if not key then
      builder:add(number, "args", nil, args)
    end
    while key do
      local stop, next_key, next_start = args:match("(), " .. KEY, start)
      add_pair(builder, number, key, args:sub(start, (stop or 0) - 1))
      key, start = next_key, next_start
    end
  end
  return rows:join(texts, "args"):join(builder:finish(), "number"):drop("args", "number")
end

---@param rows lutra.Table # with `parent`
---@return lutra.Table
local function of_args(rows)
  local given = rows
    :select("parent", "args = tostring(args)")
    :where("args and args ~= '' and args ~= '{}'")
    :with { is_json = IS_JSON }
  local objects = given:where "is_json"
  return objects
    :select("parent", "key = 'args'")
    :beside(AS_OBJECT:each(objects, "json"))
    :concat(of_text(given:where("not is_json"):drop "is_json"))
end

---@param rows lutra.Table # with `parent`
---@param name string
---@return lutra.Table
local function of_column(rows, name)
  local values = rows:select("parent", ("value = `%s`"):format(name)):where "value"
  local value = VALUES[values:columns()[2].type] or "text = tostring(value)"
  return values:select({ "parent", "key = $name", value }, { name = name })
end

---@param rows lutra.Table # slices or marks, with `parent`
---@param names string[] # the columns to add to their `args`
---@return lutra.Table # parent, key; and one of boolean, whole, fraction, text and json
return function(rows, names)
  local parts = {}
  for index, name in ipairs(names) do
    parts[index] = of_column(rows, name)
  end
  return of_args(rows):concat(table.unpack(parts)):ensure("boolean", "fraction")
end
