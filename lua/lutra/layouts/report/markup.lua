-- The report's texts, colours and figures. Whatever comes from a trace goes through `markup.text`, which also cuts
-- it short, so that the page stays small.
local lutra = require "lutra"
local words = require "lutra.layouts.findings.words"

local markup = {}

local LONGEST_TEXT, LONGEST_NAME, LONGEST_OPEN = 600, 4000, 240 -- bytes

---@param text string
---@param bytes integer
---@return string
local function shortened(text, bytes)
  return words.shortened(text, bytes, "…")
end

---@param value any
---@param unit? lutra.Unit
---@return string
function markup.text(value, unit)
  if type(value) == "string" then
    value = shortened(value, LONGEST_TEXT)
  end
  return lutra.filter(value, "human|html", unit)
end

---A command that is cut short would not run, and a part of a path would not be hidden.
---@param line string
---@return string
function markup.command(line)
  return lutra.filter(line, "human|html")
end

---A browser's search opens a folded name, and so do the keyboard and a touch.
---@param text string
---@return string # a long one is folded
function markup.name(text)
  if #text <= LONGEST_OPEN then
    return markup.text(text)
  end
  local whole = lutra.filter(shortened(text, LONGEST_NAME), "human|html")
  return ("<details><summary>%s</summary>%s</details>"):format(
    markup.text(shortened(text, LONGEST_OPEN // 2)),
    whole
  )
end

-- What means the same has the same colour in every picture.
local COLOURS = {
  idle = "s3",
  running = "s1",
  runnable = "s2",
  sleeping = "s3",
  blocked = "s4",
  ["not traced"] = "gap",
  ["other thread"] = "s6",
  slice = "s5",
  phase = "s6",
  frame = "s6",
  ["late frame"] = "up",
  compute = "s1",
  other = "s3",
  communication = "s4",
  copy = "s2",
}

---@param name string # of a series
---@param index integer
---@return string # its class
function markup.colour(name, index)
  return COLOURS[name] or ("s%d"):format(index)
end

---@param part? number
---@param whole? number
---@return string # for CSS
function markup.percent(part, whole)
  if part and whole and whole > 0 then
    return ("%.2f%%"):format(100 * (math.abs(part) / whole))
  end
  return "0.00%"
end

---@param names string[] # of the series, in the order of their colours. A single one needs no key
---@return string
function markup.legend(names)
  if #names == 1 then
    return '<div class="legend"></div>'
  end
  local keys = {}
  for index, name in ipairs(names) do
    keys[index] = ('<span><i class="%s"></i>%s</span>'):format(
      markup.colour(name, index),
      markup.text((name:gsub("_", " ")))
    )
  end
  return ('<div class="legend">%s</div>'):format(table.concat(keys))
end

---@param record table<string, any>
---@param series string[]
---@return number
function markup.stacked(record, series)
  local sum = 0.0
  for _, name in ipairs(series) do
    sum = sum + math.abs(record[name] or 0)
  end
  return sum
end

---A page has no options, so advice on them is left out: from a clause that names one to the end of its sentence.
---@param text string
---@return string
function markup.without_advice(text)
  local sentences = (text .. " "):gsub("(.-[^%s])%. ", "%1.\0")
  sentences = sentences:gsub("[^\0]+", function(sentence)
    local flag = (" " .. sentence):find " %-%-%a"
    if flag then
      return (sentence:sub(1, flag):gsub("[^;]*$", "", 1):gsub(";$", sentence:match "(%.?) *$"))
    end
  end)
  return (sentences:gsub("\0+", " "):match "^%s*(.-)%s*$")
end

---@param lines string[]
---@return string # a paragraph for each
function markup.lines(lines)
  local paragraphs = {}
  for index, line in ipairs(lines) do
    paragraphs[index] = ('<p class="note">%s</p>'):format(markup.text(line))
  end
  return table.concat(paragraphs)
end

---@param notes string[] # of a table
---@return string
function markup.notes(notes)
  local lines = {}
  for _, note in ipairs(notes) do
    local line = markup.without_advice(note):gsub("not_traced", "not traced") -- as a column's title has it
    if line ~= "" then
      table.insert(lines, line)
    end
  end
  return markup.lines(lines)
end

---@param trace lutra.Trace
---@return string # its name without its folder; not yet markup
function markup.file_name(trace)
  return trace.name:match "([^/]+)/*$" or trace.name
end

local SHOWN_OPTIONS = { "from", "to", "where", "per", "process", "thread", "slice", "event" }

---@param trace lutra.Trace
---@param options table<string, any>
---@return string # the format, and the options that were given
function markup.subtitle(trace, options)
  local parts = { trace.format }
  for _, key in ipairs(SHOWN_OPTIONS) do
    if options[key] then
      table.insert(parts, ("%s %s"):format(key, markup.text(options[key])))
    end
  end
  return table.concat(parts, " · ")
end

---@param title string # markup
---@param body string
---@return string
function markup.figure(title, body)
  return ("<figure><figcaption>%s</figcaption>%s</figure>"):format(title, body)
end

---@param figures string[]
---@return string
function markup.grid(figures)
  return ('<div class="grid">%s</div>'):format(table.concat(figures, "\n"))
end

return markup
