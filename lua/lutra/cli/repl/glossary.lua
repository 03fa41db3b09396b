-- What the manual says of a trace's format, tables and columns.
local lists = require "lutra.base.lists"
local manual = require "lutra.cli.repl.manual"

local glossary = {}

---@param cell string
---@param name string
---@return boolean # whether it has the name in code
local function names(cell, name)
  for code in cell:gmatch "`([^`]*)`" do
    if lists.has(lists.words((code:gsub(",", " "))), name) then
      return true
    end
  end
  return false
end

---@param page string
---@param heading string # of the first column of one of its tables
---@return string[][] # the cells of the rows of all such tables
local function rows_under(page, heading)
  local rows, is_under = {}, false
  for line in io.lines(manual.path(page)) do
    local cells = manual.cells(line)
    if not cells or cells[1] == heading then
      is_under = cells ~= nil
    elseif is_under then
      rows[#rows + 1] = cells
    end
  end
  return rows
end

---@param format string
---@return string? # the page that starts by saying that it reads the format
function glossary.page_of(format)
  for _, page in ipairs(manual.pages()) do
    local file <close> = assert(io.open(manual.path(page), "rb"))
    if file:read(400):gsub("%s+", " "):find(("he format `%s` reads"):format(format), 1, true) then
      return page
    end
  end
end

---@param format? string # whose own page comes first
---@param name string
---@return string? # what a row of the table is
function glossary.table(format, name)
  local pages = lists.extend(
    { format and glossary.page_of(format) or nil },
    { "commands", table.unpack(manual.pages()) }
  )
  for _, page in ipairs(pages) do
    for _, cells in ipairs(rows_under(page, "Table")) do
      if names(cells[1], name) and cells[3] and cells[3] ~= "" and not cells[4] then
        return cells[3]
      end
    end
  end
end

---@param table_name? string
---@param column string
---@return string? # what it holds: in that table if the manual says, and otherwise in any
function glossary.column(table_name, column)
  local usual
  for _, cells in ipairs(rows_under("tables", "Column")) do
    if names(cells[1], (column:gsub("^counter%d$", "counter1"))) then
      if table_name and names(cells[2], table_name) then
        return cells[3]
      end
      usual = usual or (cells[2] == "Any" or not table_name) and cells[3] or nil
    end
  end
  return usual
end

return glossary
