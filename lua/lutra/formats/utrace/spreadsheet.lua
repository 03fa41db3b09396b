-- A CSV log that a spreadsheet has saved, spelled again as the driver wrote it. Its separator may have
-- changed, its cells may be quoted, and columns may have been added or moved.
local lpeg = require "lpeg"
local lutra = require "lutra"

local spreadsheet = {}

local NAMED = { "frame", "batch", "time_ns", "event" }

---@param separator string
---@return any # a pattern that gives the cells of a line, as a list
local function cells_between(separator)
  local quoted = '"' * lpeg.Cs((lpeg.P '""' / '"' + (1 - lpeg.P '"')) ^ 0) * '"'
  local cell = quoted * #(lpeg.P(separator) + -1) + lpeg.C((1 - lpeg.P(separator)) ^ 0)
  return lpeg.Ct(cell * (separator * cell) ^ 0)
end

---How the lines under a header are laid out.
---@class lutra.Sheet
---@field cells any # from `cells_between`
---@field titles string[]
---@field places table<string, integer> # of the titles

---@param line string
---@return lutra.Sheet? # nil unless the line is a header
local function sheet_under(line)
  for _, separator in ipairs(line:lower():find "time_ns" and { ",", ";", "\t" } or {}) do
    local sheet = { cells = cells_between(separator), places = {} }
    sheet.titles = sheet.cells:match(line)
    for place, title in ipairs(sheet.titles) do
      local name = title:lower():match "^%s*(.-)%s*$"
      sheet.titles[place], sheet.places[name] = name, sheet.places[name] or place
    end
    if
      sheet.places.frame
      and sheet.places.batch
      and sheet.places.time_ns
      and sheet.places.event
    then
      return sheet
    end
  end
end

---Whether some line of the text names the log's columns.
---@param text string
---@return boolean
function spreadsheet.has_header(text)
  for line in (text:lower():find "time_ns" and text or ""):gmatch "[^\r\n]+" do
    if sheet_under(line) then
      return true
    end
  end
  return false
end

---The arguments spill into cells with no title. One under a title is the user's, unless it has a key.
---@param sheet lutra.Sheet
---@param cells string[]
---@return string
local function arguments_of(sheet, cells)
  local kept = {}
  for place = 1, #cells do
    local is_untitled = place > sheet.places.event and (sheet.titles[place] or "") == ""
    local in_label = kept[1] and table.concat(kept, ","):find "%f[%w_]str="
    if cells[place]:find "^%s*%+?[%w_]+=" and not in_label then
      kept[#kept + 1] = cells[place]:gsub("^%s*", " ", 1) -- the blank may have been trimmed
    elseif is_untitled and (in_label or kept[1] == nil) then
      kept[#kept + 1] = cells[place]
    end
  end
  local text = table.concat(kept, ","):gsub("^[,%s]+", ""):gsub("[,%s]+$", "")
  if text == "" or text:find "%f[%w]ctx=%d+$" then
    return text
  end
  return text .. ","
end

---A whole number may be shown with its thousands apart, or with a fraction of one or two zeros.
---@param cell string
---@return string
local function as_plain_number(cell)
  cell = cell:match "^%s*(.-)%s*$"
  local whole = cell:gsub("[.,]00?$", ""):gsub("\u{a0}", " "):gsub("\u{202f}", " ")
  local ungrouped = whole:gsub("[,. '](%d%d%d)%f[%D]", "%1")
  return ungrouped:find "^%d+$" and ungrouped or cell
end

local KEPT_DIGITS = 15 -- of a spreadsheet's number

---@param sheet lutra.Sheet
---@param line string
---@return string # as it is, if it is no event
---@return string? time
local function respelled(sheet, line)
  local cells, own = sheet.cells:match(line), {}
  for index, title in ipairs(NAMED) do
    own[index] = as_plain_number(cells[sheet.places[title]] or "")
  end
  if not (own[1]:find "^%d+$" and own[3]:find "^%d+$" and own[4]:find "^[%a_][%w_]*$") then
    return line:find '^[",;%s]*$' and "" or line, own[3]
  end
  return table.concat(own, ",") .. "," .. arguments_of(sheet, cells), own[3]
end

---@param source lutra.Source
---@return lutra.Source # with the same numbers of lines
function spreadsheet.restored(source)
  local sheet, any_rounded, long_times, exact_long_times = nil, false, 0, 0
  local text = source:bytes():gsub("[^\r\n]+", function(line)
    local header = sheet_under(line)
    if header or not sheet then
      sheet = header
      return header and table.concat(NAMED, ",") .. "," or line
    end
    local restored, time = respelled(sheet, line)
    any_rounded = any_rounded or time ~= nil and time:find "^%d[.,%d]*[eE][+]?%d+$" ~= nil
    if time and #time > KEPT_DIGITS and time:find "^%d+$" then
      long_times = long_times + 1
      exact_long_times = exact_long_times + (time:find("[1-9]", KEPT_DIGITS + 1) and 1 or 0)
    end
    return restored
  end)
  if any_rounded or long_times > 0 and exact_long_times == 0 then
    local problem = "%s was saved from a spreadsheet, which has rounded its times; "
      .. "give the file as the driver wrote it"
    lutra.fail(problem:format(source.name))
  end
  return source:rewrite(text)
end

return spreadsheet
