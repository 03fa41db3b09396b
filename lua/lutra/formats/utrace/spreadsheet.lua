-- A CSV log that a spreadsheet has saved, restored to the driver's syntax. Its separator may have changed, its cells
-- may be quoted, and columns may have been added or moved. `lutra.csv` cannot read it, because the arguments spill
-- into more cells than the header has.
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
  if not line:lower():find "time_ns" then
    return nil
  end
  for _, separator in ipairs { ",", ";", "\t" } do
    local sheet = { cells = cells_between(separator), places = {} }
    sheet.titles = sheet.cells:match(line)
    for place, title in ipairs(sheet.titles) do
      local name = title:lower():match "^%s*(.-)%s*$"
      sheet.titles[place], sheet.places[name] = name, sheet.places[name] or place
    end
    local places = sheet.places
    if places.frame and places.batch and places.time_ns and places.event then
      return sheet
    end
  end
end

---Whether some line of the text names the log's columns.
---@param text string
---@return boolean
function spreadsheet.has_header(text)
  if not text:lower():find "time_ns" then
    return false
  end
  for line in text:gmatch "[^\r\n]+" do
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
  if ungrouped:find "^%d+$" then
    return ungrouped
  end
  return cell
end

---@param sheet lutra.Sheet
---@param line string
---@return string # as it is, if it is no event
---@return string time
local function restored_line(sheet, line)
  local cells, own = sheet.cells:match(line), {}
  for index, title in ipairs(NAMED) do
    own[index] = as_plain_number(cells[sheet.places[title]] or "")
  end
  local frame, _, time, event = table.unpack(own)
  if frame:find "^%d+$" and time:find "^%d+$" and event:find "^[%a_][%w_]*$" then
    return table.concat(own, ",") .. "," .. arguments_of(sheet, cells), time
  elseif line:find '^[",;%s]*$' then
    return "", time
  end
  return line, time
end

local KEPT_DIGITS = 15 -- of a spreadsheet's number

---@param time string
---@return "rounded"|"padded"|"exact"|"short" # "padded" has only zeros after the digits that a spreadsheet keeps
local function precision_of(time)
  if time:find "^%d[.,%d]*[eE][+]?%d+$" then
    return "rounded"
  elseif #time <= KEPT_DIGITS or not time:find "^%d+$" then
    return "short"
  elseif time:find("[1-9]", KEPT_DIGITS + 1) then
    return "exact"
  end
  return "padded"
end

---@param source lutra.Source
---@return lutra.Source # with the same numbers of lines
function spreadsheet.restored(source)
  local sheet, seen = nil, {}
  local text = source:bytes():gsub("[^\r\n]+", function(line)
    local header = sheet_under(line)
    if header then
      sheet = header
      return table.concat(NAMED, ",") .. ","
    elseif not sheet then
      return line
    end
    local restored, time = restored_line(sheet, line)
    seen[precision_of(time)] = true
    return restored
  end)
  if seen.rounded or (seen.padded and not seen.exact) then
    local problem = "%s was saved from a spreadsheet, which has rounded its times; "
      .. "give the file as the driver wrote it"
    lutra.fail(problem:format(source.name))
  end
  return source:rewrite(text)
end

return spreadsheet
