-- What both kinds of picture draw for each frame: its place, its colour and its texts.
local lutra = require "lutra"
local words = require "lutra.layouts.findings.words"

local boxes = {}

local LONGEST_NAME, LONGEST_MODULE = 1000, 200 -- bytes

---@alias lutra.FlameColour { fill: string, label?: string } # one with a label is in the legend

-- All are light, so that a frame's text is dark in either theme. Red and blue stay apart for the colour-blind.
---@type table<string, lutra.FlameColour>
boxes.COLOURS = {
  warm0 = { fill = "#f7b267" },
  warm1 = { fill = "#f9cb7d" },
  warm2 = { fill = "#f4a27e" },
  warm3 = { fill = "#f3d98b" },
  warm4 = { fill = "#f8bc94" },
  kernel = { fill = "#9cc3f0", label = "kernel" },
  jit = { fill = "#a5d9a0", label = "JIT code" },
  unnamed = { fill = "#d9cdbf", label = "no symbol" },
  group = { fill = "#d3d8e0" },
  same = { fill = "#e4e6ea", label = "no clear change" },
  up1 = { fill = "#fad3cb", label = "5% more" },
  up2 = { fill = "#f6a898", label = "20% more" },
  up3 = { fill = "#f07c68", label = "50% more" },
  new = { fill = "#f5b942", label = "new" },
  down1 = { fill = "#cfe0f7", label = "5% less" },
  down2 = { fill = "#a3c5f2", label = "20% less" },
  down3 = { fill = "#72a6ec", label = "50% less" },
  gone = { fill = "#b9a0e8", label = "vanished" },
}
local KINDS = { "kernel", "jit", "unnamed" }
local SCALE = { "gone", "down3", "down2", "down1", "same", "up1", "up2", "up3", "new" }

-- A figure that rests on n samples has a standard error of the figure over the root of n. This allows for three.
local IS_NOISE = "noun == 'samples' and "
  .. "1.0 * change * change < 9 * (before * (before / count_before) + after * (after / count_after))"

local BY_CHANGE = [[
  if before == after then 'same' elseif after == 0 then 'gone' elseif before == 0 then 'new'
  elseif is_noise then 'same'
  elseif growth >= 50 then 'up3' elseif growth >= 20 then 'up2' elseif growth >= 5 then 'up1'
  elseif growth <= -50 then 'down3' elseif growth <= -20 then 'down2' elseif growth <= -5 then 'down1'
  else 'same' end]]

---The shade only tells neighbours apart. A name has the same one everywhere.
---@param name string
---@param kind? string
---@return string
local function colour_of(name, kind)
  if kind == "merged" then
    return "group"
  elseif boxes.COLOURS[kind] then
    return kind --[[@as string]]
  end
  local middle, last = name:byte(#name // 2) or 0, name:byte(-1) or 0
  return "warm" .. (#name + 2 * middle + 3 * last) % 5
end

---@param text string
---@param bytes? integer
---@return string # short, and with escapes for what a browser would hide or XML forbids
function boxes.legible(text, bytes)
  local short = words.shortened(text, bytes or LONGEST_NAME, "…")
  if short:find "^[ -~]*$" then
    return short
  end
  return (lutra.show(short):gsub("\xef\xbf[\xbe\xbf]", "\u{fffd}"))
end

local FIGURES =
  lutra.template "total {total|human} ({share|.2}%), self {self|human}, {noun}: {count|human}"
local CHANGES = lutra.template {
  "{before|human} → {after|human} ({change|human|signed}, {growth|human|signed|or new}), "
    .. "{noun}: {count_before|human} → {count_after|human}",
}

---@param frames lutra.Table
---@return lutra.Table # with `colour` and `figures`
local function described(frames)
  if frames:has "before" then
    frames = frames:with {
      "change = after - before",
      "growth = percent(if change == 0 then 0.0 else 100 * (change / before) end)",
      "is_noise = " .. IS_NOISE,
      "colour = " .. BY_CHANGE,
    }
    return frames:beside(CHANGES:each(frames, "figures"))
  end
  frames = frames
    :with("share = 100 * (total / total[1]) or 0")
    :map({ "name", "kind" }, "colour:text", colour_of)
  return frames:beside(FIGURES:each(frames, "figures"))
end

---@param frames lutra.Table # in drawing order
---@return lutra.Table # where each one `start`s: with its parent, or after the sibling before it
local function starts_of(frames)
  local starts, next_start = lutra.builder { "start:float" }, { [0] = 0.0 }
  for _, depth, total in frames:rows("depth", "total") do
    local start = next_start[depth]
    starts:add(start)
    next_start[depth], next_start[depth + 1] = start + total, start
  end
  return starts:finish()
end

---@param frames lutra.Table # from `flame.widest`
---@param noun string # what their `count` counts
---@return lutra.Table # with `start`, `colour`, `figures`, and the name and module made legible as `label` and `place`
function boxes.of(frames, noun)
  return described(frames:with("noun = $noun", { noun = noun }))
    :beside(starts_of(frames))
    :map("name", "label:text", boxes.legible)
    :map("module", "place:text", function(module)
      return boxes.legible(module, LONGEST_MODULE)
    end)
end

---@param rows lutra.Table # from `boxes.of`
---@return string[] # the colours that need explaining: all those of a difference, or else those that are there
function boxes.legend(rows)
  if rows:has "before" then
    return SCALE
  end
  local colours = {}
  for _, colour in ipairs(KINDS) do
    if #rows:where("colour == $colour", { colour = colour }) > 0 then
      table.insert(colours, colour)
    end
  end
  return colours
end

return boxes
