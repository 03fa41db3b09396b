-- The report's building blocks. Whatever comes from a trace goes through `html.text`, which also cuts
-- it short, so that the page stays small.
local lutra = require "lutra"

local html = {}

local LONGEST_TEXT, LONGEST_CELL, SHORT = 200, 100, 18 -- bytes

---Long names differ at their ends as often as at their starts, so the middle goes.
---@param text string
---@param bytes integer
---@return string
local function shortened(text, bytes)
  if #text <= bytes then
    return text
  end
  local head = text:sub(1, bytes // 2):gsub("[\xc0-\xff][\x80-\xbf]*$", "")
  return head .. "…" .. text:sub(-bytes // 2):gsub("^[\x80-\xbf]*", "")
end

---@param value any
---@param unit? lutra.Unit
---@return string
function html.text(value, unit)
  return lutra.filter(
    type(value) == "string" and shortened(value, LONGEST_TEXT) or value,
    "human|html",
    unit
  )
end

---@param text string
---@return string # short, and whole under the pointer
function html.name(text)
  local short = html.text(shortened(text, LONGEST_CELL))
  return #text > LONGEST_CELL and ('<span title="%s">%s</span>'):format(html.text(text), short)
    or short
end

---@param name string # of a series
---@param index integer
---@return string # its class
function html.colour(name, index)
  return name == "idle" and "s3" or "s" .. index
end

---@param part? number
---@param whole? number
---@return string # for CSS
function html.percent(part, whole)
  return ("%.2f%%"):format(part and whole and whole > 0 and 100 * (math.abs(part) / whole) or 0)
end

---@param names string[] # of the series, in the order of their colours
---@return string
function html.legend(names)
  local keys = {}
  for index, name in ipairs(#names > 1 and names or {}) do
    keys[index] = ('<span><i class="%s"></i>%s</span>'):format(
      html.colour(name, index),
      html.text((name:gsub("_", " ")))
    )
  end
  return ('<div class="legend">%s</div>'):format(table.concat(keys))
end

---@param record table
---@param series string[]
---@return number
function html.stacked(record, series)
  local sum = 0.0
  for _, name in ipairs(series) do
    sum = sum + math.abs(record[name] or 0)
  end
  return sum
end

---@param column lutra.ColumnInfo
---@return boolean
local function is_number(column)
  return column.type == "int" or column.type == "uint" or column.type == "float"
end

---@param column lutra.ColumnInfo
---@param value any
---@param filters? string
---@return string
local function cell(column, value, filters)
  local shown = filters and lutra.filter(value, filters .. "|html", column.unit)
    or html.text(value, column.unit)
  if is_number(column) then
    return ('<td class="n" data-v="%s">%s</td>'):format(lutra.filter(value, ""), shown)
  end
  local is_long = type(value) == "string" and #value > SHORT
  local is_prose = column.name == "message"
  return is_long and ('<td class="long">%s</td>'):format(is_prose and shown or html.name(value))
    or ("<td>%s</td>"):format(shown)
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
    local colour = name == "change" and direction or "s" .. index
    parts[index] = ('<i class="%s" style="width:%s"></i>'):format(
      colour,
      html.percent(value, longest)
    )
  end
  return ('<td class="bar"><div>%s</div></td>'):format(table.concat(parts))
end

---A page has no options, so a note's advice on them is left out.
---@param notes string[]
---@return string
function html.notes(notes)
  local paragraphs = {}
  for index, note in ipairs(notes) do
    paragraphs[index] = ('<p class="note">%s</p>'):format(html.text((note:gsub("; %-%-.*", "."))))
  end
  return table.concat(paragraphs)
end

---A sortable table, with its notes. Columns with no values are left out.
---@param rows lutra.Table # few enough to show
---@param series? string[] # columns to draw as one bar
---@param filters? table<string, string>
---@return string
function html.table(rows, series, filters)
  local columns, records, lines, longest = {}, rows:records(), { "" }, 0.0
  for _, column in ipairs(rows:columns()) do
    if rows:select({ x = column.name }):value "count(x ~= nil)" > 0 then
      columns[#columns + 1] = column
      local title = html.text((column.name:gsub("_", " ")))
      lines[1] = ('%s<th class="%s"><button>%s</button></th>'):format(
        lines[1],
        is_number(column) and "n" or "",
        title
      )
    end
  end
  lines[1] = ("<thead><tr>%s%s</tr></thead><tbody>"):format(
    lines[1],
    series and "<td>" .. html.legend(series) .. "</td>" or ""
  )
  for _, record in ipairs(records) do
    longest = math.max(longest, html.stacked(record, series or {}))
  end
  for _, record in ipairs(records) do
    local cells = {}
    for index, column in ipairs(columns) do
      cells[index] = cell(column, record[column.name], filters and filters[column.name])
    end
    lines[#lines + 1] = ("<tr>%s%s</tr>"):format(
      table.concat(cells),
      series and bar(record, series, longest) or ""
    )
  end
  return ('<div class="scroll"><table>%s</tbody></table></div>'):format(table.concat(lines, "\n"))
    .. html.notes(rows:notes())
end

---@param title string # markup
---@param body string
---@return string
function html.figure(title, body)
  return ("<figure><figcaption>%s</figcaption>%s</figure>"):format(title, body)
end

---@param figures string[]
---@return string
function html.grid(figures)
  return ('<div class="grid">%s</div>'):format(table.concat(figures, "\n"))
end

return html
