-- The manual's pages as the terminal shows them. They are the one source of `help`.
local core = require "lutra.core"
local folders = require "lutra.base.folders"
local lists = require "lutra.base.lists"
local settings = require "lutra.base.settings"

local manual = {}

---@class lutra.ManualSection
---@field page string
---@field title string
---@field lines string[] # of Markdown

local PAGES = {
  "repl",
  "scripting",
  "operations",
  "text",
  "structured",
  "time",
  "mpi-matching",
  "binary",
  "bits",
  "sql",
  "format",
  "model",
  "analyses",
  "overrides",
}

---@return table<string, string> # the path of each page, by its name
local function paths()
  local found = {}
  for _, path in ipairs(folders.files(settings.home .. "/docs")) do
    found[path:match "([^/]*)%.md$" or ""] = path
  end
  found[""] = nil
  return found
end

---@param page string # such as "operations"
---@return string
function manual.path(page)
  return paths()[page]
end

---@return string[] # the names of all pages
function manual.pages()
  return lists.sorted_keys(paths())
end

---@param pages? string[] # the reference unless given
---@return lutra.ManualSection[]
function manual.sections(pages)
  local sections = {}
  for _, name in ipairs(pages or PAGES) do
    local page = manual.path(name)
    for line in io.lines(page) do
      local title = line:match "^##? (%u.*)" or #sections == 0 and line:match "^# (.*)"
      if title then
        sections[#sections + 1] = { page = page, title = title, lines = {} }
      else
        table.insert(sections[#sections].lines, line)
      end
    end
  end
  return sections
end

---@return string[]
function manual.topics()
  return lists.map(manual.sections(), function(section)
    return section.title:lower()
  end)
end

---@param text string
---@return string
local function plain(text)
  return (text:gsub("%[([^%]`]+)%]%([^)]*%)", "%1"):gsub("`", ""))
end

---@param text string
---@param indent string
---@return string
local function wrapped(text, indent)
  local room, lines = math.min(core.terminal_size(io.stdout) or 80, 100) - #indent - 1, { "" }
  for word in text:gmatch "%S+" do
    if #lines[#lines] + #word >= room then
      lines[#lines + 1] = ""
    end
    lines[#lines] = lines[#lines] .. (lines[#lines] == "" and "" or " ") .. word
  end
  return indent .. table.concat(lines, "\n" .. indent) .. "\n"
end

---@param line string
---@return string[]? # the cells of a table's row
function manual.cells(line)
  if line:find "^|" then
    local cells = {}
    for cell in line:gsub("\\|", "\0"):gmatch "|([^|]+)" do
      cells[#cells + 1] = cell:gsub("%z", "|"):match "^%s*(.-)%s*$"
    end
    return cells
  end
end

---@param cells string[]
---@return string
function manual.entry(cells)
  return wrapped(plain(cells[1]), "  ") .. wrapped(plain(table.concat(cells, "; ", 2)), "      ")
end

---@param section lutra.ManualSection
---@return string
function manual.render(section)
  local parts, paragraph, in_code = { section.title, "\n" }, {}, false
  for index, line in ipairs(lists.extend(lists.extend({}, section.lines), { "" })) do
    local cells, is_fence = not in_code and manual.cells(line), line:find "^```"
    if #paragraph > 0 and (line == "" or is_fence) then
      parts[#parts + 1], paragraph = wrapped(plain(table.concat(paragraph, " ")), ""), {}
    end
    if is_fence then
      in_code = not in_code
    elseif in_code or line == "" or line:find "^    " then
      parts[#parts + 1] = (in_code and "    " or "") .. line .. "\n"
    elseif not cells then
      paragraph[#paragraph + 1] = line
    elseif not (line:find "^|%-" or (section.lines[index + 1] or ""):find "^|%-") then
      parts[#parts + 1] = manual.entry(cells)
    end
  end
  return (table.concat(parts):gsub("%s*$", "\n", 1))
end

---The rows whose first cell has a name in code, as `t:where(...)` has "t:where" and "where".
---@param name string
---@return { cells: string[], section: lutra.ManualSection }[]
function manual.entries(name)
  local found, pattern = {}, name:gsub("%p", "%%%0") .. "[^%w_]"
  for _, section in ipairs(manual.sections()) do
    for _, line in ipairs(section.lines) do
      local cells = manual.cells(line)
      if cells and (cells[1]:find("`" .. pattern) or cells[1]:find("`%a+[.:]" .. pattern)) then
        found[#found + 1] = { cells = cells, section = section }
      end
    end
  end
  return found
end

---The rows of the page on tables that have a name in code anywhere, as those on functions do.
---@param name string
---@return { cells: string[], section: lutra.ManualSection }[]
function manual.mentions(name)
  local found = {}
  for _, section in ipairs(manual.sections { "operations" }) do
    for _, line in ipairs(section.lines) do
      local has_name = line:find("`" .. name .. "`", 1, true)
        or line:find("`x " .. name .. " ", 1, true)
      found[#found + 1] = has_name
          and line:find "^|"
          and { cells = manual.cells(line), section = section }
        or nil
    end
  end
  return found
end

return manual
