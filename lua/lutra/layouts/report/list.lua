-- A list of the report. It holds as many rows as its share of the page allows, so that the browser can search,
-- filter and sort them. Its ranking column comes second, where even a narrow screen shows it.
local lutra = require "lutra"
local markup = require "lutra.layouts.report.markup"
local words = require "lutra.layouts.findings.words"

local USUAL_BYTES, MOST_ROWS = 120000, 1000
local FEW = 8 -- rows, which need no filter
local NUMBER = "_number" -- a column that holds each row's place in the list
local LEADERS = 10 -- of each column, which a list keeps even if it leaves out others
local SHORT, LONG = 18, 60 -- bytes of a text that need not wrap, and of one that gets a wider column

---@class lutra.ListLimits
---@field top? integer # rows
---@field bytes? integer # of the page

---@class lutra.ListLook
---@field series string[]
---@field filters table<string, string>
---@field limits lutra.ListLimits

---@param column lutra.ColumnInfo
---@return boolean
local function is_number(column)
  return column.type == "int" or column.type == "uint" or column.type == "float"
end

---@param column lutra.ColumnInfo
---@return string
local function quoted(column)
  return ("`%s`"):format(column.name)
end

---@param columns lutra.ColumnInfo[]
---@return lutra.ColumnInfo # the one that names a row: the first of text, or else the first
local function title_of(columns)
  for _, column in ipairs(columns) do
    if not is_number(column) and column.type ~= "bool" and column.name ~= "status" then
      return column
    end
  end
  return columns[1]
end

---@param rows lutra.Table
---@param ranking? string
---@return lutra.ColumnInfo[] # those that have any value: what names a row, the ranking, and then the rest
local function columns_of(rows, ranking)
  local columns, ranked = {}, nil
  for _, column in ipairs(rows:columns()) do
    if rows:select({ x = column.name }):value "count(x ~= nil)" > 0 then
      table.insert(columns, column)
      if column.name == ranking then
        ranked = column
      end
    end
  end
  if not ranked then
    return columns
  end
  local title = title_of(columns)
  local ordered = { title }
  if ranked ~= title then
    table.insert(ordered, ranked)
  end
  for _, column in ipairs(columns) do
    if column ~= title and column ~= ranked then
      table.insert(ordered, column)
    end
  end
  return ordered
end

---@param column lutra.ColumnInfo
---@param value any
---@param filters? string
---@return string
local function cell(column, value, filters)
  local shown
  if filters then
    shown = lutra.filter(value, filters .. "|html", column.unit)
  else
    shown = markup.text(value, column.unit)
  end
  if is_number(column) then
    return ('<td class="n" data-v="%s">%s</td>'):format(lutra.filter(value, ""), shown)
  elseif type(value) ~= "string" or #value <= SHORT then
    return ("<td>%s</td>"):format(shown)
  elseif column.name == "message" then
    return ('<td class="long">%s</td>'):format(shown)
  elseif #value > LONG then
    return ('<td class="long longer"><div>%s</div></td>'):format(markup.name(value))
  end
  return ('<td class="long"><div>%s</div></td>'):format(markup.name(value))
end

---@param name string # of a series
---@param index integer
---@param value number
---@return string # a class
local function colour_of(name, index, value)
  if name ~= "change" then
    return markup.colour(name, index)
  elseif value > 0 then
    return "up"
  end
  return "down"
end

---@param record table<string, any>
---@param series string[]
---@param longest number
---@return string
local function bar(record, series, longest)
  if #series == 0 then
    return ""
  end
  local parts = {}
  for index, name in ipairs(series) do
    local value = record[name] or 0
    local colour, width = colour_of(name, index, value), markup.percent(value, longest)
    parts[index] = ('<i class="%s" style="width:%s"></i>'):format(colour, width)
  end
  return ('<td class="bar"><div>%s</div></td>'):format(table.concat(parts))
end

---@param rows lutra.Table # with the column NUMBER
---@param columns lutra.ColumnInfo[]
---@return lutra.Table # the rows that matter most come first: the leaders of each column, and then the rest in order,
---those with a name before those with only a number
local function by_priority(rows, columns)
  if #rows <= LEADERS then
    return rows
  end
  local leaders = rows:head(LEADERS)
  for _, column in ipairs(columns) do
    if is_number(column) then
      leaders = leaders:concat(rows:sort("-" .. quoted(column)):head(LEADERS))
    end
  end
  rows = rows:sort(("match(tostring(%s), '^task %%d+$') ~= nil"):format(quoted(title_of(columns))))
  return leaders:concat(rows:head(MOST_ROWS)):distinct(NUMBER):head(MOST_ROWS)
end

---@param rows lutra.Table
---@param columns lutra.ColumnInfo[]
---@param look lutra.ListLook
---@return string[] # in the rows' order
local function lines_of(rows, columns, look)
  local records, longest = by_priority(rows:with(NUMBER .. " = row()"), columns):records(), 0.0
  for _, record in ipairs(records) do
    longest = math.max(longest, markup.stacked(record, look.series))
  end
  local kept, room = {}, look.limits.bytes or USUAL_BYTES
  for _, record in ipairs(records) do
    local cells = {}
    for index, column in ipairs(columns) do
      cells[index] = cell(column, record[column.name], look.filters[column.name])
    end
    local line = ("<tr>%s%s</tr>"):format(table.concat(cells), bar(record, look.series, longest))
    room = room - #line
    if room < 0 and #kept > 0 then
      break
    end
    kept[#kept + 1] = { number = record[NUMBER], line = line }
  end
  table.sort(kept, function(a, b)
    return a.number < b.number
  end)
  local lines = {}
  for index, row in ipairs(kept) do
    lines[index] = row.line
  end
  return lines
end

---@param rows lutra.Table
---@param column lutra.ColumnInfo
---@return string # an attribute that says how the rows are ordered by it, if they are
local function order_of(rows, column)
  local values = rows:select { x = column.name }
  local steps = values:over({}, { "rises = x > prev(x)", "grows = abs(x) > prev(abs(x))" })
  if steps:value "count(rises)" == 0 then
    return ' aria-sort="descending"'
  elseif steps:value "count(grows)" == 0 then
    return ' aria-sort="other"'
  end
  return ""
end

---@param rows lutra.Table
---@param columns lutra.ColumnInfo[]
---@param series string[]
---@return string
local function head_of(rows, columns, series)
  local titles = {}
  for index, column in ipairs(columns) do
    local class, order = "", ""
    if is_number(column) and column.name == series[1] then
      class, order = "n ranking", order_of(rows, column)
    elseif is_number(column) then
      class = "n"
    end
    local title = markup.text((column.name:gsub("_", " ")))
    titles[index] = ('<th class="%s"%s><button>%s</button></th>'):format(class, order, title)
  end
  local key = ""
  if #series > 0 then
    key = "<td>" .. markup.legend(series) .. "</td>"
  end
  return ("<thead><tr>%s%s</tr></thead>"):format(table.concat(titles), key)
end

local LIST = [[
<div class="%s"><div class="tools"><input type="search" placeholder="Filter" aria-label="Filter this list">
<output>%s</output><span class="hint" hidden>Scroll sideways for more columns →</span></div>
<div class="scroll" tabindex="0"><table>%s<tbody>
%s</tbody></table></div></div>]]

local FIRST = "These are the first %d of %d rows. Sorting and filtering apply only to these."
local PART = "These are %d of %d rows: the first ones, and those with the largest values in each column. "
  .. "Sorting and filtering apply only to these."

---@param all lutra.Table
---@param look lutra.ListLook
---@return string
return function(all, look)
  local rows, notes = all:head(look.limits.top or #all), all:notes()
  local columns = columns_of(rows, look.series[1])
  local lines = lines_of(rows, columns, look)
  if #lines < #rows then
    table.insert(notes, PART:format(#lines, #all))
  elseif #lines < #all then
    table.insert(notes, FIRST:format(#lines, #all))
  end
  local count, class = words.count(#lines, "row"), "list"
  if #lines <= FEW then
    class = "list few"
  end
  return LIST:format(class, count, head_of(rows, columns, look.series), table.concat(lines, "\n"))
    .. markup.notes(notes)
end
