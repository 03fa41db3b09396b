-- Filters say how a cell is written. Each sets fields of the part that the core is given.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local settings = require "lutra.base.settings"
local units = require "lutra.base.units"

local cells = {}

---An instant keeps every digit, in seconds.
---@type table<lutra.Unit, lutra.TemplatePart>
local TEXT_OUTPUT = {
  duration = { style = "duration" },
  instant = { style = "decimal", scale = 9, least = 6, most = 9, suffix = " s" },
  ticks = { suffix = " ticks" },
  bytes = { style = "size" },
  percent = { style = "decimal", least = 1, most = 1, suffix = "%" },
}

local KNOWN = {
  "json",
  "json_object",
  "csv",
  "html",
  "terminal",
  "human",
  "signed",
  "hex",
  "hexdump",
  "base64",
  "binary",
  "object",
  "suffix",
  "or",
  "s",
  "ms",
  "us",
  "ns",
}

local ESCAPES = { "csv", "html", "terminal", "hexdump", "base64" }

---Ticks have no known length, so a time unit leaves them as they are.
---@param filter string
---@param unit? lutra.Unit
---@return lutra.TemplatePart?
local function number_filter(filter, unit)
  local base, places, more = filter:match "^(%a*)%.?(%d*)(%+?)$"
  local least = tonumber(places or "", 10)
  local scale = units.TIME_SCALES[base]
  if base == "" and least then
    scale = 0
  end
  if not base or (least or 0) > 64 then
    return nil
  elseif base == "hex" or base == "binary" then
    return { style = base, least = least }
  elseif units.TIME_SCALES[base] and unit == "ticks" then
    return {}
  elseif scale then
    local most = least
    if more == "+" or not least then
      most = math.max(scale, least or 0)
    end
    return { style = "decimal", scale = scale, least = least, most = most }
  end
end

---@param filter string
---@param column lutra.Column
---@return lutra.TemplatePart
local function settings_of(filter, column)
  local side, width = filter:match "^([<>])(%d%d?%d?%d?%d?%d?%d?%d?)$"
  if side == "<" then
    return { width = -tonumber(width, 10) }
  elseif side == ">" then
    return { width = tonumber(width, 10) }
  elseif filter:find "^or " then
    return { null = filter:sub(4) }
  elseif filter:find "^suffix " then
    return { suffix = filter:sub(8) }
  elseif (filter .. " "):find "^object " then
    local renames = {}
    for old, new in filter:gmatch "(%S+)=(%S+)" do
      table.move({ old, new }, 1, 2, #renames + 1, renames)
    end
    return { renames = renames, null = "{}" }
  elseif filter == "signed" then
    return { plus = true }
  elseif filter == "json" then
    return { escape = "json", null = "null" }
  elseif filter == "json_object" then
    return { escape = filter, null = "{}" }
  elseif filter == "csv" and settings.exact then
    return { escape = "csv_exact" }
  elseif lists.has(ESCAPES, filter) then
    return { escape = filter }
  elseif filter == "human" then
    return TEXT_OUTPUT[column:unit()] or { style = "brief" }
  end
  return number_filter(filter, column:unit())
    or errors.misuse("%s", errors.unknown("filter", filter, KNOWN))
end

---@param column lutra.Column
---@param filters string # such as "us|>8"
---@return lutra.TemplatePart
function cells.part(column, filters)
  local part = { column = column }
  for filter in filters:gmatch "[^|]+" do
    for key, value in pairs(settings_of(filter, column)) do
      part[key] = value
    end
  end
  return part
end

---A terminal obeys the control characters that CSV leaves as they are.
---@param layout lutra.Layout
---@param file file*
---@return lutra.Layout
function cells.made_safe_for(layout, file)
  if not core.terminal_size(file) then
    return layout
  end
  for _, parts in ipairs(layout) do
    for _, part in ipairs(parts) do
      if part.escape == "csv" or part.escape == "csv_exact" then
        part.escape = "csv_terminal"
      end
    end
  end
  return layout
end

local UNITS = { "instant", "duration", "ticks", "bytes", "percent" }

-- A report writes tens of thousands of values with a handful of filters, so each is parsed once for each unit.
---@type table<string, table<string, lutra.TemplatePart>>
local parsed = { [""] = {} }
for _, unit in ipairs(UNITS) do
  parsed[unit] = {}
end

---One Lua value, written as a template's field would be, but for padding.
---@param value any
---@param filters string # such as "us.3"
---@param unit? lutra.Unit
---@return string
function cells.format(value, filters, unit)
  local parts, kind = parsed[unit or ""], type(value)
  if kind ~= "number" and kind ~= "string" then
    errors.expect(value, "number|string|boolean|nil", "the value")
  end
  if not parts or unit == "" then
    errors.misuse("%s", errors.unknown("unit", tostring(unit), UNITS))
  end
  local column = core.constant(value, 1)
  if unit then
    column = column:with_unit(unit)
  end
  local part = parts[filters]
  if not part then
    errors.expect(filters, "string", "the filters")
    part = cells.part(column, filters)
    if not filters:find "csv" then -- which depends on --exact
      parts[filters] = part
    end
  end
  part.column = column
  local text = core.format_cell(part)
  part.column = nil
  return text
end

---A value as text output shows it: a number with its unit, or text that is safe on a terminal.
---@param value any
---@param unit? lutra.Unit
---@return string
function cells.show(value, unit)
  return cells.format(value, "human|terminal", unit)
end

---"3 rows", or "30 rows, the first 20 shown".
---@param count integer
---@param shown integer
---@return string
function cells.row_count(count, shown)
  local text = count == 1 and "1 row" or count .. " rows"
  if count > shown then
    return ("%s, the first %d shown"):format(text, shown)
  end
  return text
end

return cells
