-- A list of the report. It holds as many rows as its share of the page allows, so that the browser can search,
-- filter and sort them. Its ranking column comes second, where even a narrow screen shows it.
local lutra = require "lutra"
local markup = require "lutra.layouts.report.markup"

local USUAL_BYTES, MOST_ROWS = 120000, 1000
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

---@param rows lutra.Table
---@param ranking? string
---@return lutra.ColumnInfo[] # those that have any value: what names a row, the ranking, and then the rest
local function columns_of(rows, ranking)
  local columns, title, ranked = {}, nil, nil
  for _, column in ipairs(rows:columns()) do
    if rows:select({ x = column.name }):value "count(x ~= nil)" > 0 then
      columns[#columns + 1] = column
      title = title
        or not is_number(column) and column.type ~= "bool" and column.name ~= "status" and column
      ranked = column.name == ranking and column or ranked
    end
  end
  if not ranked then
    return columns
  end
  local ordered = { title or columns[1] }
  ordered[2] = ranked ~= ordered[1] and ranked or nil
  for _, column in ipairs(columns) do
    ordered[#ordered + 1] = column ~= ordered[1] and column ~= ranked and column or nil
  end
  return ordered
end

---@param column lutra.ColumnInfo
---@param value any
---@param filters? string
---@return string
local function cell(column, value, filters)
  local shown = filters and lutra.filter(value, filters .. "|html", column.unit)
    or markup.text(value, column.unit)
  if is_number(column) then
    return ('<td class="n" data-v="%s">%s</td>'):format(lutra.filter(value, ""), shown)
  elseif type(value) ~= "string" or #value <= SHORT then
    return ("<td>%s</td>"):format(shown)
  end
  if column.name == "message" then
    return ('<td class="long">%s</td>'):format(shown)
  end
  return ('<td class="long%s">%s</td>'):format(
    #value > LONG and " longer" or "",
    markup.name(value)
  )
end

---@param record table
---@param series string[]
---@param longest number
---@return string
local function bar(record, series, longest)
  local parts = {}
  for index, name in ipairs(series) do
    local value = record[name] or 0
    local direction = value > 0 and "up" or "down"
    local colour = name == "change" and direction or markup.colour(name, index)
    parts[index] = ('<i class="%s" style="width:%s"></i>'):format(
      colour,
      markup.percent(value, longest)
    )
  end
  return #series > 0 and ('<td class="bar"><div>%s</div></td>'):format(table.concat(parts)) or ""
end

---@param rows lutra.Table # with the column NUMBER
---@param columns lutra.ColumnInfo[]
---@return lutra.Table # the rows that matter most come first: the leaders of each column, and then the rest in order
local function by_priority(rows, columns)
  local leaders = rows:head(LEADERS)
  for _, column in ipairs(#rows > LEADERS and columns or {}) do
    if is_number(column) then
      leaders = leaders:concat(rows:sort("-" .. quoted(column)):head(LEADERS))
    end
  end
  local places = leaders:concat(rows:head(MOST_ROWS)):group(NUMBER)
  return rows:pick(places:head(MOST_ROWS), NUMBER)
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
  local order = steps:value "count(rises)" == 0 and "descending"
    or steps:value "count(grows)" == 0 and "other"
  return order and (' aria-sort="%s"'):format(order) or ""
end

---@param rows lutra.Table
---@param columns lutra.ColumnInfo[]
---@param series string[]
---@return string
local function head_of(rows, columns, series)
  local titles = {}
  for index, column in ipairs(columns) do
    local is_ranking = column.name == series[1] and is_number(column)
    titles[index] = ('<th class="%s"%s><button>%s</button></th>'):format(
      (is_number(column) and "n" or "") .. (is_ranking and " ranking" or ""),
      is_ranking and order_of(rows, column) or "",
      markup.text((column.name:gsub("_", " ")))
    )
  end
  local key = #series > 0 and "<td>" .. markup.legend(series) .. "</td>" or ""
  return ("<thead><tr>%s%s</tr></thead>"):format(table.concat(titles), key)
end

local LIST = [[
<div class="list"><div class="tools"><input type="search" placeholder="Filter" aria-label="Filter this list">
<output>%s</output><span class="hint" hidden>Scroll sideways for more columns →</span></div>
<div class="scroll" tabindex="0"><table>%s<tbody>
%s</tbody></table></div></div>]]

local FIRST = "These are the first %d of %d rows. Sorting and the filter see only these."
local PART =
  "These are %d of %d rows: the first, and those that lead in each column. Sorting and the filter see only these."

---@param all lutra.Table
---@param look lutra.ListLook
---@return string
return function(all, look)
  local rows, notes = all:head(look.limits.top or #all), all:notes()
  local columns = columns_of(rows, look.series[1])
  local lines = lines_of(rows, columns, look)
  if #lines < #all then
    notes[#notes + 1] = (#lines == #rows and FIRST or PART):format(#lines, #all)
  end
  local count = ("%d row%s"):format(#lines, #lines == 1 and "" or "s")
  return LIST:format(count, head_of(rows, columns, look.series), table.concat(lines, "\n"))
    .. markup.notes(notes)
end
