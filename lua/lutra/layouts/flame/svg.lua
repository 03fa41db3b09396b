-- A flame graph as an SVG picture. It has no script, and shows a frame's figures as its tooltip.
local boxes = require "lutra.layouts.flame.boxes"
local lutra = require "lutra"

local svg = { FRAMES = 8000 }

local WIDTH, MARGIN, ROW, LETTER = 1200, 10, 17, 7.25 -- pixels
local LETTERS_IN_LINE = math.floor(WIDTH / LETTER)

local HEAD = [[
<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="%d 0 %d %d"
  font-family="monospace" font-size="12" fill="#12151b">
<rect x="%d" width="100%%" height="100%%" fill="#fff"/>
]]

-- An inner picture clips its label.
local FRAME = lutra.template(
  '<svg x="{x|.2}" y="{y}" width="{width|.2}" height="16"><title>{label|html}\n{tip|html}</title>'
    .. '<rect width="100%" height="16" fill="{fill}" stroke="#fff" stroke-width=".5"/>'
    .. '<text x="3" y="12">{fitting|html}</text></svg>\n'
)

---@param label string
---@param letters integer # for which there is room
---@return string
local function fitting(label, letters)
  if utf8.len(label) <= letters then
    return label
  elseif letters < 3 then
    return ""
  end
  return label:sub(1, utf8.offset(label, letters) - 1) .. "…"
end

---@param rows lutra.Table # from `boxes.of`
---@return string
function svg.frames(rows)
  local placed = rows:with({
    "x = $width * (start / total[1]) or 0",
    "width = $width * (total / total[1]) or $width",
    "y = depth * $row",
    "letters = floor((width - 4) / $letter)",
    "tip = (place .. '\\n' or '') .. figures",
  }, { width = WIDTH, row = ROW, letter = LETTER })
  return FRAME:render(
    placed
      :map({ "label", "letters" }, "fitting:text", fitting)
      :map("colour", "fill:text", function(colour)
        return boxes.COLOURS[colour].fill
      end)
  )
end

---@param text string
---@return string # markup
local function escaped(text)
  return lutra.filter(boxes.legible(text), "html")
end

---@param notes string[]
---@return string[] # markup: their lines, broken between words
local function wrapped(notes)
  local lines = {}
  for _, note in ipairs(notes) do
    local line = ""
    for word in boxes.legible(note):gmatch "%S+ *" do
      if #line + #word > LETTERS_IN_LINE then
        table.insert(lines, escaped(line))
        line = ""
      end
      line = line .. word
    end
    table.insert(lines, escaped(line))
  end
  return lines
end

---@param rows lutra.Table
---@param y integer
---@return string # markup
local function legend_of(rows, y)
  local KEY =
    '<rect x="%d" y="%d" width="10" height="10" fill="%s"/><text x="%d" y="%d">%s</text>\n'
  local keys = {}
  for index, name in ipairs(boxes.legend(rows)) do
    local x, colour = 132 * (index - 1), boxes.COLOURS[name]
    keys[index] = KEY:format(x, y - 9, colour.fill, x + 14, y, colour.label)
  end
  return table.concat(keys)
end

---@param file file*
---@param caption lutra.FlameCaption
---@param rows lutra.Table
---@param frames string # from `svg.frames`
function svg.write(file, caption, rows, frames)
  local lines = wrapped(caption.notes)
  table.insert(lines, 1, caption.about)
  local legend = legend_of(rows, (#lines + 3) * ROW)
  local top = (#lines + 3) * ROW
  if legend ~= "" then
    top = top + ROW // 2
  end
  local width, height = WIDTH + 2 * MARGIN, top + (rows:value "max(depth)" + 1) * ROW + MARGIN
  file:write(HEAD:format(width, height, -MARGIN, width, height, -MARGIN))
  local title = escaped(caption.heading .. " of " .. caption.title)
  file:write('<text y="26" font-size="17" font-weight="bold">', title, "</text>\n")
  for index, line in ipairs(lines) do
    file:write(('<text y="%d" fill="#5d6778">%s</text>\n'):format((index + 2) * ROW - 4, line))
  end
  file:write(legend, ('<g transform="translate(0 %d)">\n'):format(top), frames, "</g>\n</svg>\n")
end

return svg
