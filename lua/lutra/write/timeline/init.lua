-- Spans as lanes along a time axis, for a terminal.
local axis = require "lutra.write.timeline.axis"
local cells = require "lutra.write.cells"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local names = require "lutra.write.timeline.names"
local states = require "lutra.write.timeline.states"
local text = require "lutra.write.timeline.text"

---@class lutra.TimelineOptions
---@field state? string # an expression; the column `state` unless given
---@field name? string # an expression; the column `name` unless given
---@field label? string # an expression; the keys unless given
---@field from? integer # the start of the first span unless given
---@field to? integer # the end of the last span unless given
---@field origin? integer # the time that the axis counts from; `from` unless given
---@field width? integer # in characters; the terminal's, or else 100
---@field depth? integer # the most lines of names in a lane; 2 unless given
---@field top? integer # the most lanes, or 0 for all; 20 unless given
---@field blank? string # what the legend calls time with no span
---@field file? file* # where the text will go. A terminal gets colours

local OPTIONS = lists.words "state name label from to origin width depth top blank file"
local PIPED_WIDTH, NARROWEST, WIDEST = 100, 40, 1000

---@param options lutra.TimelineOptions
local function validate(options)
  errors.expect_keys(options, OPTIONS, "timeline")
  for _, name in ipairs { "from", "to", "origin", "width", "depth", "top" } do
    if options[name] ~= nil and math.type(options[name]) ~= "integer" then
      errors.misuse("a timeline's %s must be an integer, not %s", name, tostring(options[name]))
    end
  end
  if options.width and (options.width < NARROWEST or options.width > WIDEST) then
    errors.misuse("a timeline's width must be from %d to %d", NARROWEST, WIDEST)
  end
end

---@param options lutra.TimelineOptions
---@return integer width
---@return boolean has_colour
local function screen_of(options)
  local columns = core.terminal_size(errors.expect_file(options.file or io.stdout))
  local is_refused = (os.getenv "NO_COLOR" or "") ~= "" or os.getenv "TERM" == "dumb"
  local width = math.max(NARROWEST, math.min(columns or PIPED_WIDTH, WIDEST))
  return options.width or width, options.file ~= nil and columns ~= nil and not is_refused
end

---@param rows lutra.Table
---@param keys string[]
---@param options lutra.TimelineOptions
---@return lutra.Table spans # ts, dur, state, name, and the number of the `lane`
---@return lutra.Table lanes # the `label` of each
local function in_lanes(rows, keys, options)
  local label, state = { "''" }, "'busy'"
  if rows:has "state" then
    state = "state"
  end
  for index, key in ipairs(keys) do
    label[index] = ("(tostring(`%s`) or '')"):format(key)
  end
  local numbered = rows:over(keys, "_first = first(row())")
  local lanes = numbered:distinct "_first"
  if #keys > 0 then
    lanes = lanes:sort(table.unpack(keys))
  end
  lanes = lanes:select {
    "_first",
    lane = "row()",
    label = ("tostring(%s) or ''"):format(options.label or table.concat(label, " .. ' ' .. ")),
  }
  local spans = numbered:ensure("name"):select {
    "_first",
    "ts",
    "dur",
    state = ("tostring(%s)"):format(options.state or state),
    name = ("tostring(%s)"):format(options.name or "name"),
  }
  return spans:drop("raw"):join(lanes:select("_first", "lane"), "_first"):drop "_first", lanes
end

---What follows the start of a span of unknown length is unknown until the next span of its lane, unless an earlier
---span covers it.
---@param spans lutra.Table
---@param length integer # of the picture
---@return lutra.Table
local function with_unknown(spans, length)
  if spans:value "count(dur)" == #spans then
    return spans
  end
  local known = spans:where "dur"
  local unknown = spans:sort("ts"):over("lane", "next_start = next(ts)"):where("not dur"):select(
    { "lane", "ts", "dur = (next_start or $length) - ts", "state = 'not traced'" },
    { length = length }
  )
  return known:concat(unknown:subtract(known:where "state", "lane"))
end

---@param scale lutra.TimelineScale
---@param instant? lutra.Unit # of times
---@return string # for `text.paragraph`
local function scale_in_words(scale, instant)
  local function shown(time, unit)
    return (cells.show(time, unit):gsub(" ", "_"))
  end
  return ("A cell is %s, and the axis counts from %s."):format(
    shown(scale.cell, scale.unit),
    shown(scale.origin, instant)
  )
end

---@param spans lutra.Table # counted from the start of the scale
---@param lanes lutra.Table
---@param scale lutra.TimelineScale
---@param look { margin: integer, has_colour: boolean, depth: integer, blank: string }
---@return string[] lines
---@return lutra.TimelinePhrase[] legend
local function drawn(spans, lanes, scale, look)
  local clipped = spans:where("state"):with(
    { "stop = min(ts + dur, $to - $from)", "ts = max(ts, 0)", "dur = stop - ts" },
    scale
  )
  local state_lines, legend = states.draw(clipped, scale, look.has_colour)
  local name_lines, name_legend = names.draw(spans:where "name", scale, look.depth)
  local labels, rule = axis(scale)
  local indent, has_blank = (" "):rep(look.margin + 1), false
  local lines = { indent .. labels, indent .. rule }
  for lane, label in lanes:rows "label" do
    local line = state_lines[lane] or " "
    has_blank = has_blank or line:find " " ~= nil
    table.insert(lines, text.fitted(label, look.margin, look.margin // 2) .. " " .. line)
    for _, named in ipairs(name_lines[lane] or {}) do
      table.insert(lines, indent .. named.text)
    end
  end
  if has_blank then
    local blank = cells.show("blank: " .. look.blank)
    table.insert(legend, { text = blank, width = core.width(blank) })
  end
  return lines, lists.extend(legend, name_legend)
end

---@param rows lutra.Table
---@param keys string[]
---@param options lutra.TimelineOptions
---@return string
return function(rows, keys, options)
  validate(options)
  if not (rows:has "ts" and rows:has "dur") then
    errors.misuse "a timeline needs the columns ts and dur"
  end
  local spans, lanes = in_lanes(rows:where "ts", keys, options)
  local from = options.from or spans:value "min(ts)"
  local to = options.to or spans:value "max(ts + (dur or 0))"
  if #spans == 0 or to <= from then
    return "There is nothing to draw."
  elseif to - from < 0 then
    errors.fail "overflow: the length of the timeline does not fit in 64 bits"
  end
  local shown = lanes
  if options.top ~= 0 then
    shown = lanes:head(options.top or 20)
  end
  local width, has_colour = screen_of(options)
  local margin = 1
  for _, label in shown:rows "label" do
    margin = math.max(margin, math.min(text.width(label), width * 3 // 10, 40))
  end
  local scale = { from = from, to = to, origin = options.origin or from, unit = rows:unit "dur" }
  scale.cell = (to - from - 1) // (width - margin - 1) + 1
  scale.count = (to - from - 1) // scale.cell + 1
  spans = spans
    :where("lane <= $count", { count = #shown })
    :with({ "ts = number(ts) - $from", "dur = number(dur)" }, scale)
  spans =
    with_unknown(spans, to - from):where("dur > 0 and ts + dur > 0 and ts < $to - $from", scale)
  local lines, legend = drawn(spans, shown, scale, {
    margin = margin,
    has_colour = has_colour,
    depth = options.depth or 2,
    blank = options.blank or "no span",
  })
  table.insert(lines, "")
  lists.extend(lines, text.wrapped(legend, "   ", width))
  local notes = scale_in_words(scale, rows:unit "ts")
  if #shown < #lanes then
    notes = notes
      .. (" These are the first %d of %d lanes; top_=_0 shows all."):format(#shown, #lanes)
  end
  lists.extend(lines, text.paragraph(notes, width))
  return (table.concat(lines, "\n"):gsub(" +\n", "\n"))
end
