-- Values as the prompt prints them.
local tables = require "lutra.table"
local api = require "lutra.base.api"
local cells = require "lutra.write.cells"
local core = require "lutra.core"
local lists = require "lutra.base.lists"

local show = {}

local MOST_ROWS, LEAST_ROWS, LEAST_TEXT, GAP = 20, 5, 16, 2
local MOST_ENTRIES, MOST_DEPTH, LINE_BYTES = 50, 3, 80

---@param text string
---@param width integer # terminal cells
---@return string
local function cut(text, width)
  text = cells.show(text:sub(1, 4 * width + 4))
  if core.width(text) <= width then
    return text
  end
  while core.width(text) >= width do
    text = text:sub(1, utf8.offset(text, -1) - 1)
  end
  return text .. "…"
end

---@param rows lutra.Table
---@return { name: string, width: integer, least: integer }[]
local function measured(rows)
  return lists.map(rows:columns(), function(column)
    local width = 0
    for line in rows:select({ column.name }):render():gmatch "[^\n]+" do
      width = math.max(width, core.width(line))
    end
    local is_text = column.type == "symbol" or column.type == "text"
    local least = is_text and math.min(width, math.max(LEAST_TEXT, core.width(column.name)))
      or width
    return { name = column.name, width = width, least = least }
  end)
end

---The first columns that fit when text is cut short. The room that is left goes to text, evenly.
---@param columns { width: integer, least: integer }[]
---@param room integer
---@return integer[] widths
local function widths_within(columns, room)
  local widths = {}
  for index, column in ipairs(columns) do
    if index > 1 and column.least > room then
      break
    end
    widths[index], room = column.least, room - column.least - GAP
  end
  room = room + GAP
  repeat
    local before = room
    for index, width in ipairs(widths) do
      if room > 0 and width < columns[index].width then
        widths[index], room = width + 1, room - 1
      end
    end
  until room == before
  return widths
end

---Columns with no values are the first to go.
---@param rows lutra.Table
---@param room integer
---@return lutra.Table
---@return string[] # the columns that are left out
local function narrowed(rows, room)
  local columns, left_out = measured(rows), {}
  local widths = widths_within(columns, room)
  local empty = lists.map(widths[#columns] and {} or columns, function(column)
    return #rows > 0
        and rows:select({ x = column.name }):value "count(x ~= nil)" == 0
        and column.name
      or nil
  end)
  if #empty > 0 and #empty < #columns then
    rows, left_out = narrowed(rows:drop(table.unpack(empty)), room)
    return rows, lists.extend(left_out, empty)
  end
  for index, column in ipairs(columns) do
    if not widths[index] then
      left_out[#left_out + 1] = column.name
    elseif widths[index] < column.width then
      rows = rows:map(column.name, column.name .. ":text", function(text)
        return cut(text, widths[index])
      end)
    end
  end
  return rows:drop(table.unpack(left_out)), left_out
end

---@param rows lutra.Table
---@param width? integer # of the terminal
---@param height? integer
---@return string
local function fitted(rows, width, height)
  -- A table that fits the screen is shown whole, even if it is longer than others are cut to.
  local room = height and math.max(height - 4, LEAST_ROWS) or MOST_ROWS
  local shown, left_out = rows:head(#rows <= room and room or math.min(room, MOST_ROWS)), {}
  if width then
    shown, left_out = narrowed(shown, width)
  end
  local more = #left_out > 0 and "; also " .. table.concat(left_out, ", ") or ""
  local count = cells.row_count(#rows, #shown) .. more
  return ("%s(%s)"):format(shown:render(), width and cut(count, math.max(width - 2, 1)) or count)
end

---@param value any
---@param depth integer
---@return string
local function literal(value, depth)
  if type(value) == "string" then
    return '"' .. cells.show((value:gsub('[\\"]', "\\%0"))) .. '"'
  elseif tables.is(value) then
    return ("a table of %s"):format(cells.row_count(#value, #value))
  elseif type(value) == "function" and api.titles[value] then
    return "function " .. api.titles[value]
  elseif type(value) ~= "table" or (getmetatable(value) or {}).__tostring then
    return cells.show(tostring(value))
  elseif depth > MOST_DEPTH then
    return "{...}"
  end
  local entries = {}
  for index = 1, math.min(#value, MOST_ENTRIES + 1) do
    entries[index] = literal(value[index], depth + 1)
  end
  local keyed = {}
  for key, entry in pairs(value) do
    local is_listed = math.type(key) == "integer" and key >= 1 and key <= #value
    if not is_listed and #keyed <= MOST_ENTRIES and not tostring(key):find "^_" then
      local name = type(key) == "string" and key:match "^%a[%w_]*$"
      keyed[#keyed + 1] = (name or ("[%s]"):format(literal(key, MOST_DEPTH + 1)))
        .. " = "
        .. literal(entry, depth + 1)
    end
  end
  table.sort(keyed)
  lists.extend(entries, keyed)
  if #entries > MOST_ENTRIES then
    entries = lists.extend(table.move(entries, 1, MOST_ENTRIES, 1, {}), { "..." })
  end
  local line = #entries > 0 and "{ " .. table.concat(entries, ", ") .. " }" or "{}"
  local indent = ("  "):rep(depth)
  return #line <= LINE_BYTES and line
    or ("{\n%s%s,\n%s}"):format(indent, table.concat(entries, ",\n" .. indent), indent:sub(3))
end

---@param value any
---@return string
function show.value(value)
  if tables.is(value) then
    return fitted(value, core.terminal_size(io.stdout))
  elseif type(value) == "string" then
    return (value:gsub("[^\n]+", function(line)
      return cells.show(line)
    end))
  end
  return literal(value, 1)
end

---@param values { n: integer, [integer]: any }
function show.all(values)
  local shown, has_table = {}, false
  for index = 1, values.n do
    shown[index], has_table = show.value(values[index]), has_table or tables.is(values[index])
  end
  if values.n > 0 then
    io.stdout:write(table.concat(shown, has_table and "\n" or "\t"), "\n")
  end
end

return show
