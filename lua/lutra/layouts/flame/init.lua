-- A flame graph as a page or as an SVG picture, which stays small on any input.
local boxes = require "lutra.layouts.flame.boxes"
local flame = require "lutra.analyses.flame"
local html = require "lutra.layouts.report.markup"
local page = require "lutra.layouts.flame.page"
local svg = require "lutra.layouts.flame.svg"

local MOST_BYTES = 4500000 -- of the frames, which leaves room for the rest in 5 MB
local MOST_NOTES = 40

local WIDTHS = "A frame is as wide as the larger of its two self times, plus the frames below it, "
  .. "so what vanished is drawn too."

---What surrounds the frames.
---@class lutra.FlameCaption
---@field title string
---@field about string # markup
---@field heading string
---@field notes string[]

---@class lutra.FlamePicture
---@field FRAMES integer # how many are worth drawing
---@field frames fun(rows: lutra.Table): string
---@field write fun(file: file*, caption: lutra.FlameCaption, rows: lutra.Table, frames: string)

---@param frames lutra.Table
---@param options lutra.FlameOptions
---@return string # what the graph is of
---@return string # what its frames count
local function subject_of(frames, options)
  if options.off_cpu then
    return "Stacks of waiting threads", "waits"
  elseif frames:get("kind", math.min(2, #frames)) == "slice" then
    return "Nested slices", "slices"
  end
  return "Sampled stacks", "samples"
end

---A picture is sent on without the warnings that lutra printed, so it has them too.
---@param frames lutra.Table
---@param traces lutra.Trace[]
---@return string[]
local function notes_of(frames, traces)
  local notes = frames:notes()
  if #traces > 1 then
    table.insert(notes, 1, WIDTHS)
  end
  for _, trace in ipairs(traces) do
    local warnings = trace:problems_so_far():where "severity ~= 'info'"
    for _, message, count in warnings:rows("message", "count") do
      if count > 1 then
        message = ("%s: %d"):format(message, count)
      end
      table.insert(notes, ("Warning on %s: %s."):format(html.file_name(trace), message))
    end
  end
  return table.move(notes, 1, math.min(#notes, MOST_NOTES), 1, {})
end

---@param picture lutra.FlamePicture
---@param frames lutra.Table
---@param noun string
---@return lutra.Table # as many of the frames as fit, as boxes with notes
---@return string # their markup
local function fitted(picture, frames, noun)
  local count = math.min(picture.FRAMES, #frames)
  while true do
    local widest = flame.widest(frames, count)
    local rows = boxes.of(widest, noun)
    local markup = picture.frames(rows)
    if #markup <= MOST_BYTES then
      return rows:with_note(widest:notes()), markup
    end
    count = math.floor(0.9 * count * MOST_BYTES / #markup)
  end
end

---@param file file*
---@param frames lutra.Table # from `flame.frames` or `flame.difference`
---@param traces lutra.Trace[] # the one or two that they are of
---@param options lutra.FlameOptions|{ output?: string } # an output that ends in .svg asks for that
return function(file, frames, traces, options)
  local picture = page
  if (options.output or ""):lower():find "%.svg$" then
    picture = svg
  end
  local heading, noun = subject_of(frames, options)
  local rows, markup = fitted(picture, frames, noun)
  local names = {}
  for index, trace in ipairs(traces) do
    names[index] = html.file_name(trace)
  end
  picture.write(file, {
    title = table.concat(names, " → "),
    about = html.subtitle(traces[#traces], options),
    heading = heading,
    notes = notes_of(rows, traces),
  }, rows, markup)
end
