-- The manual's pages as the terminal shows them. They are the one source of `help`.
local core = require "lutra.core"
local lists = require "lutra.base.lists"
local settings = require "lutra.base.settings"

local manual = {}

---The text under a heading.
---@class lutra.ManualPart
---@field title string
---@field lines string[] # of Markdown, up to the next heading
---@field parts lutra.ManualPart[] # those under a section's "###" headings

---@class lutra.ManualEntry
---@field text string # as the terminal shows it
---@field topic string # the title of its section
---@field has_example? boolean

local TOPIC_PAGES = {
  "guides/repl",
  "reference/lua",
  "reference/expressions",
  "reference/descriptions",
  "reference/analyses",
  "guides/sql",
  "internals/filtered-scan",
  "internals/bits",
  "internals/mpi-matching",
}

---A heading such as "t:where" or "lutra.rule".
local FUNCTION_TITLE = "^%a+[.:]([%w_]+)$"
local INDENT = "      "

---@param page string # such as "reference/lua"
---@return string
function manual.path(page)
  return ("%s/docs/%s.md"):format(settings.home, page)
end

---@type table<string, lutra.ManualPart[]>
local parsed = {}

---@param page string
---@return lutra.ManualPart[] # the first has the page's title and its opening text
function manual.sections(page)
  if parsed[page] then
    return parsed[page]
  end
  local sections, current, in_code = {}, nil, false
  for line in io.lines(manual.path(page)) do
    local level, title = line:match "^(#+) (.*)"
    if line:find "^```" then
      in_code = not in_code
    end
    if in_code or not level then
      table.insert(assert(current).lines, line)
    else
      local siblings = sections
      if #level > 2 then
        siblings = sections[#sections].parts
      end
      current = { title = title, lines = {}, parts = {} }
      table.insert(siblings, current)
    end
  end
  parsed[page] = sections
  return sections
end

---@return lutra.ManualPart[]
local function topic_sections()
  local sections = {}
  for _, page in ipairs(TOPIC_PAGES) do
    lists.extend(sections, manual.sections(page))
  end
  return sections
end

---@return string[]
function manual.topics()
  return lists.map(topic_sections(), function(section)
    return section.title:lower()
  end)
end

---@param text string # Markdown
---@return string # without its links and the marks of code
local function plain(text)
  local unlinked = text
    :gsub("%[(`[^`]+`)%]%([^)]*%)", "%1")
    :gsub("%[([^%]`]+)%]%([^)]*%)", "%1")
    :gsub("%[([^%[%]]+)%]%([^)]*%.md[^)]*%)", "%1") -- a link whose text mixes words and code
  return (unlinked:gsub("`", ""))
end

---@param text string # Markdown
---@param indent string
---@return string
local function wrapped(text, indent)
  local room, lines = math.min(core.terminal_size(io.stdout) or 80, 100) - #indent - 1, {}
  for word in plain(text):gmatch "%S+" do
    if #lines == 0 or #lines[#lines] + #word >= room then
      lines[#lines + 1] = word
    else
      lines[#lines] = lines[#lines] .. " " .. word
    end
  end
  return indent .. table.concat(lines, "\n" .. indent) .. "\n"
end

---@param lines string[]
---@param index integer
---@return string[]? # the line's cells, if it is a row in the body of a table
local function cells_at(lines, index)
  local line, next_line = lines[index], lines[index + 1] or ""
  if not line:find "^| " or next_line:find "^|%-" then
    return nil
  end
  local cells = {}
  for cell in line:gsub("\\|", "\0"):gmatch "|([^|]+)" do
    cells[#cells + 1] = cell:gsub("%z", "|"):match "^%s*(.-)%s*$"
  end
  return cells
end

---@param part lutra.ManualPart
---@return string[][] # the cells of each row of its tables
function manual.rows(part)
  local rows = {}
  for index in ipairs(part.lines) do
    rows[#rows + 1] = cells_at(part.lines, index)
  end
  return rows
end

---@param part lutra.ManualPart
---@return string # its first paragraph
function manual.opening(part)
  local text = table.concat(part.lines, "\n"):gsub("^%s+", "") .. "\n\n"
  return (text:match("^(.-)\n\n"):gsub("\n", " "))
end

---@param cells string[] # a term, and what there is to say of it
---@return string
function manual.entry(cells)
  return wrapped(cells[1], "  ") .. wrapped(table.concat(cells, "; ", 2), INDENT)
end

---@param lines string[] # of Markdown
---@param indent string
---@return string
local function rendered(lines, indent)
  local parts, paragraph, fence = {}, {}, nil
  for index, line in ipairs(lists.extend(lists.extend({}, lines), { "" })) do
    local ends_paragraph = line == "" or line:find "^```" or line:find "^%- "
    if #paragraph > 0 and ends_paragraph then
      parts[#parts + 1], paragraph = wrapped(table.concat(paragraph, " "), indent), {}
    end
    if line:find "^```" then
      fence = line:match "^```(%a+)"
    elseif line == "" then
      parts[#parts + 1] = "\n"
    elseif fence == "output" then
      parts[#parts + 1] = ("%s    --> %s\n"):format(indent, line)
    elseif fence or line:find "^    " then
      parts[#parts + 1] = ("%s    %s\n"):format(indent, line)
    elseif not line:find "^|" then
      paragraph[#paragraph + 1] = line
    elseif cells_at(lines, index) then
      parts[#parts + 1] = manual.entry(assert(cells_at(lines, index)))
    end
  end
  return (table.concat(parts):gsub("^\n+", ""):gsub("%s*$", "\n", 1))
end

---@param part lutra.ManualPart # a function's
---@return string # what it does, without the example
local function brief(part)
  return manual.entry { part.title, manual.opening(part) }
end

---@param section lutra.ManualPart
---@return string # its text, with only the descriptions of its functions
function manual.render(section)
  local texts = { section.title, "\n\n", rendered(section.lines, "") }
  for _, part in ipairs(section.parts) do
    if part.title:find(FUNCTION_TITLE) then
      texts[#texts + 1] = "\n" .. brief(part)
    else
      texts[#texts + 1] = ("\n%s\n\n%s"):format(part.title, rendered(part.lines, ""))
    end
  end
  return table.concat(texts)
end

---@param title string # in either case; "expressions" is short enough to be shown as a whole page
---@return string?
function manual.topic(title)
  if title:lower() == "expressions" then
    return table.concat(lists.map(manual.sections "reference/expressions", manual.render), "\n")
  end
  for _, section in ipairs(topic_sections()) do
    if section.title:lower() == title:lower() then
      return manual.render(section)
    end
  end
end

---@param title string # such as "t:where"
---@return lutra.ManualPart?
function manual.function_called(title)
  for _, section in ipairs(manual.sections "reference/lua") do
    for _, part in ipairs(section.parts) do
      if part.title == title then
        return part
      end
    end
  end
end

---@param titles string[] # of functions
---@return string # what each does
function manual.briefs(titles)
  return table.concat(lists.map(lists.map(titles, manual.function_called), brief))
end

---@param cell string
---@param name string
---@return boolean # whether it defines the name, as `threads.times(trace)` does "threads.times" and "times"
local function defines(cell, name)
  local pattern = name:gsub("%p", "%%%0") .. "[^%w_.:]"
  for _, before in ipairs { "`", "`[%a_]+[.:]", "`x " } do
    if cell:find(before .. pattern) then
      return true
    end
  end
  return false
end

---The functions of that name with their examples, and then the rows of tables that define it.
---@param name string # such as "t:where", "where" or "threads.times"
---@return lutra.ManualEntry[]
function manual.entries(name)
  local functions, rows = {}, {}
  for _, section in ipairs(topic_sections()) do
    local topic = section.title:lower()
    for _, part in ipairs(section.parts) do
      if part.title == name or part.title:match(FUNCTION_TITLE) == name then
        local text = wrapped(part.title, "  ") .. rendered(part.lines, INDENT)
        table.insert(functions, { text = text, topic = topic, has_example = true })
      end
    end
    for _, cells in ipairs(manual.rows(section)) do
      if defines(cells[1], name) then
        table.insert(rows, { text = manual.entry(cells), topic = topic })
      end
    end
  end
  return lists.extend(functions, rows)
end

---The rows of the page Analyses that follow the module's name, or that start with it.
---@param module string # such as "lutra.analyses.threads"
---@param member? string # gives only this one's row
---@return string?
function manual.module(module, member)
  local texts = {}
  for _, section in ipairs(manual.sections "reference/analyses") do
    local current
    for index, line in ipairs(section.lines) do
      local named, cells =
        line:match "^|? ?`(lutra%.%a+%.[%w_.-]+)`", cells_at(section.lines, index)
      current = named or current
      if current == module and cells and (named or not member or defines(cells[1], member)) then
        table.insert(texts, manual.entry(cells))
      elseif named == module and not member then
        table.insert(texts, wrapped(line, ""))
      end
    end
  end
  if #texts > 0 then
    return table.concat(texts)
  end
end

return manual
