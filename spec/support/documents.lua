-- Random JSON and CSV, and what other readers make of them.
local cjson = require "cjson"
local data = require "spec.support.data"
local lutra = require "lutra"

local documents = {}

local PIECES = {
  "a",
  "b c",
  "é",
  "{",
  "}",
  "[",
  "]",
  ",",
  ":",
  '\\"',
  "\\\\",
  "\\/",
  "\\n",
  "\\u00e9",
  "\\ud83d\\ude00",
  "},{",
  ("x"):rep(29),
}
local KEYS = { "a", "b", "c", "long enough to fill a block of bytes" }

local function space()
  return data.pick { "", "", " ", "\n", "\r\n\t", (" "):rep(40) }
end

local function joined(count, make, between)
  local parts = {}
  for index = 1, count do
    parts[index] = make(index)
  end
  return table.concat(parts, between)
end

local function scalar()
  local text = joined(math.random(0, 6), function()
    return data.pick(PIECES)
  end)
  return data.pick {
    '"' .. text .. '"',
    '"' .. text .. '"',
    tostring(math.random(-1e9, 1e9)),
    "-1.25e2",
    "0.5",
    "true",
    "false",
    "null",
  }
end

local function value(depth, kind)
  kind = kind or depth < 4 and data.pick { "object", "array", "scalar", "scalar" }
  if kind == "object" then
    local first = math.random(#KEYS)
    return "{"
      .. joined(math.random(0, #KEYS), function(index)
        return ('%s"%s"%s:%s'):format(space(), KEYS[(first + index) % #KEYS + 1], space(), space())
          .. value(depth + 1)
          .. space()
      end, ",")
      .. "}"
  elseif kind == "array" then
    return "["
      .. joined(math.random(0, 3), function()
        return space() .. value(depth + 1) .. space()
      end, ",")
      .. "]"
  end
  return scalar()
end

-- An array of objects.
function documents.json_array()
  return "["
    .. joined(math.random(0, 5), function()
      return space() .. value(1, "object") .. space()
    end, ",")
    .. "]"
end

local PATHS = { "a", "b", "a.b", "c.a.b", KEYS[4] }
local SPEC = {}
for index, path in ipairs(PATHS) do
  table.insert(SPEC, { "name" .. index, key = path })
  table.insert(SPEC, { "written" .. index, "written", key = path })
end
local JSON = lutra.json(SPEC)

local function at_path(object, path)
  for key in path:gmatch "[^.]+" do
    if type(object) ~= "table" then
      return nil
    end
    object = object[key]
  end
  if object ~= cjson.null then
    return object
  end
end

local function are_equal(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then
    return a == b
  end
  for _, keys in ipairs { a, b } do
    for key in pairs(keys) do
      if not are_equal(a[key], b[key]) then
        return false
      end
    end
  end
  return true
end

-- Says where lutra's reading of an array differs from the objects that another reader gives.
function documents.json_difference(text, objects)
  local rows, tally = lutra.source_of(text):match(JSON)
  if #rows ~= #objects or tally.rejected > 0 then
    return ("%d rows and %d rejected, for %d objects"):format(#rows, tally.rejected, #objects)
  end
  for row, record in ipairs(rows:records()) do
    for index, path in ipairs(PATHS) do
      local expected, written = at_path(objects[row], path), record["written" .. index]
      local is_same_text = type(expected) ~= "string" or record["name" .. index] == expected
      if not (is_same_text and are_equal(expected, written and cjson.decode(written))) then
        return ("row %d differs at %s"):format(row, path)
      end
    end
    if
      not are_equal(objects[row], cjson.decode(lutra.filter(rows:get("raw", row), "json_object")))
    then
      return ("row %d is written again as another object"):format(row)
    end
  end
end

-- Text with the columns a, b and c; and its cells.
function documents.csv()
  local ending, cells = data.pick { "\n", "\r\n" }, {}
  local lines = joined(math.random(0, 6), function(row)
    cells[row] = {}
    return joined(3, function(column)
      local cell = joined(math.random(column == 1 and 1 or 0, 4), function()
        return data.pick { "x", "é", ",", '"', "\n", " y", ("z"):rep(15) }
      end)
      cells[row][column] = cell == "" and data.NULL or cell
      local is_quoted = cell:find '[,"\n]' or math.random(4) == 1
      return is_quoted and '"' .. cell:gsub('"', '""'):gsub("\n", ending) .. '"' or cell
    end, ",") .. ending
  end)
  return "a,b,c" .. ending .. lines, cells
end

return documents
