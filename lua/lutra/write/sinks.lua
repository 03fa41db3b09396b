-- A table as aligned text, CSV or JSON. Each puts a layout together for the core to run.
local cells = require "lutra.write.cells"
local core = require "lutra.core"
local files = require "lutra.write.files"
local tables = require "lutra.table"

---@type table<string, fun(file: file*, rows: lutra.Table, filters?: table<string, string>)>
local sinks = {}

---@param file file*
---@param rows lutra.Table
---@param parts lutra.TemplatePart[]
---@param options { before?: string, ending: string, between?: string, after?: string, trim?: boolean }
local function write(file, rows, parts, options)
  parts[#parts + 1] = { literal = options.ending }
  parts[1].starts_item = true
  files.check(file, file:write(options.before or ""))
  files.check(
    file,
    core.write(
      file,
      cells.made_safe_for(
        { parts, rows = #rows, between = options.between, trim = options.trim },
        file
      )
    )
  )
  files.check(file, file:write(options.after or ""))
end

---Instants in one column line up: all get nine decimals if any needs them.
---@param rows lutra.Table
---@param name string
---@param filters? string # in place of the usual ones
---@return lutra.TemplatePart
local function readable(rows, name, filters)
  local column = tables.column(rows, name)
  local part = cells.part(column, (filters or "human") .. "|terminal")
  if
    not filters
    and column:unit() == "instant"
    and #rows:select({ ts = name }):where "ts % 1000 > 0" > 0
  then
    part.least = 9
  end
  return part
end

-- A longer text is printed whole, but the other rows are not padded to it.
local WIDEST_COLUMN = 400

function sinks.table(file, rows, filters)
  local parts, titles = {}, {}
  for index, column in ipairs(rows:columns()) do
    local part, title =
      readable(rows, column.name, filters and filters[column.name]), cells.show(column.name)
    local widest = math.min(core.measure { { part }, rows = #rows }, WIDEST_COLUMN)
    local width = math.max(widest, core.width(title))
    local padding = (" "):rep(width - core.width(title))
    if index > 1 then
      part.literal = "  "
    end
    if column.type == "int" or column.type == "uint" or column.type == "float" then
      part.width, title = width, padding .. title
    elseif index < #tables.names(rows) then
      part.width, title = -width, title .. padding
    else
      -- Padding the last column only to trim it again costs much where one line is very long.
      part.width = 0
    end
    parts[index], titles[index] = part, title
  end
  local header = table.concat(titles, "  "):match "^(.*%S)" or ""
  write(file, rows, parts, { before = header .. "\n", ending = "\n", trim = true })
  for _, note in ipairs(rows:notes()) do
    files.check(file, file:write(cells.show(note), "\n"))
  end
end

function sinks.csv(file, rows)
  local parts, titles, filters = {}, {}, "csv"
  if #tables.names(rows) == 1 then
    -- Readers skip an empty line, so a lone null is written as an empty quoted cell.
    filters = 'csv|or ""'
  end
  for index, name in ipairs(tables.names(rows)) do
    parts[index], titles[index] =
      cells.part(tables.column(rows, name), filters), cells.format(name, "csv")
    if index > 1 then
      parts[index].literal = ","
    end
  end
  write(file, rows, parts, { before = table.concat(titles, ",") .. "\n", ending = "\n" })
end

---@param rows lutra.Table
---@return lutra.TemplatePart[] # an object, without its closing brace
local function members(rows)
  local parts = { { literal = "{" } }
  for index, name in ipairs(tables.names(rows)) do
    local part = cells.part(tables.column(rows, name), "json")
    part.literal = cells.format(name, "json") .. ":"
    if index > 1 then
      part.literal = "," .. part.literal
    end
    parts[#parts + 1] = part
  end
  return parts
end

function sinks.json(file, rows)
  local gap = #rows > 0 and "\n" or ""
  write(
    file,
    rows,
    members(rows),
    { before = "[" .. gap, ending = "}", between = ",\n", after = gap .. "]\n" }
  )
end

function sinks.jsonl(file, rows)
  write(file, rows, members(rows), { ending = "}\n" })
end

return sinks
