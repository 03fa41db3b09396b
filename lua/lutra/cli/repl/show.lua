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
    local least = width
    if column.type == "symbol" or column.type == "text" then
      least = math.min(width, math.max(LEAST_TEXT, core.width(column.name)))
    end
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

---@param rows lutra.Table
---@return string[] # the names of the columns that hold only nulls
local function empty_columns(rows)
  return lists.map(rows:columns(), function(column)
    if rows:select({ x = column.name }):value "count(x ~= nil)" == 0 then
      return column.name
    end
  end)
end

---Columns with no values are the first to go.
---@param rows lutra.Table
---@param room integer
---@return lutra.Table
---@return string[] # the columns that are left out
local function narrowed(rows, room)
  local columns, left_out = measured(rows), {}
  local widths = widths_within(columns, room)
  local empty = {}
  if #widths < #columns and #rows > 0 then
    empty = empty_columns(rows)
  end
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
  local room = MOST_ROWS
  if height then
    room = math.max(height - 4, LEAST_ROWS)
  end
  if #rows > room then
    room = math.min(room, MOST_ROWS)
  end
  local shown, left_out = rows:head(room), {}
  if width then
    shown, left_out = narrowed(shown, width)
  end
  local footer = cells.row_count(#rows, #shown)
  if #left_out > 0 then
    footer = footer .. "; also " .. table.concat(left_out, ", ")
  end
  if width then
    footer = cut(footer, math.max(width - 2, 1))
  end
  return ("%s(%s)"):format(shown:render(), footer)
end

---@param entries string[]
---@param depth integer
---@return string # on one line if that is short, and otherwise with a line for each
local function braced(entries, depth)
  local line, indent = "{ " .. table.concat(entries, ", ") .. " }", ("  "):rep(depth)
  if #entries == 0 then
    return "{}"
  elseif #line <= LINE_BYTES then
    return line
  end
  return ("{\n%s%s,\n%s}"):format(indent, table.concat(entries, ",\n" .. indent), indent:sub(3))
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
  return braced(entries, depth)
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
