-- The worst frames or slices, each as a small timeline: of its chain of wakers, or else of the slices inside it.
local app_frames = require "lutra.analyses.frames"
local chain = require "lutra.analyses.why.chain"
local charts = require "lutra.layouts.report.charts"
local html = require "lutra.layouts.report.html"
local needs = require "lutra.layouts.needs"
local overlaps = require "lutra.models.common.overlaps"
local slices = require "lutra.analyses.slices"
local threads = require "lutra.models.kernel.threads"
local words = require "lutra.layouts.findings.words"

local WORST, MOST_LANES, MOST_BOXES, LONGEST_LABEL = 3, 6, 100, 60

local BOX = '<i class="%s" style="left:%s;width:%s" title="%s">%s</i>'

---@param boxes lutra.Table # of one lane: ts, dur, colour, label
---@param whole lutra.Slice
---@return string
local function lane_of(boxes, whole)
  local parts = {}
  for row, ts, dur, colour, label in boxes:rows("ts", "dur", "colour", "label") do
    local text = html.text(words.shortened(label, LONGEST_LABEL, "..."))
    local tip = text .. ": " .. html.text(dur, boxes:unit "dur")
    if dur <= whole.dur // 12 then
      text = "" -- the box is too narrow for it
    end
    parts[row] = BOX:format(
      html.colour(colour, 1),
      html.percent(ts - whole.ts, whole.dur),
      html.percent(dur, whole.dur),
      tip,
      text
    )
  end
  return ('<div class="lane">%s</div>'):format(table.concat(parts))
end

---@param all lutra.Table # ts, dur, lane, order, colour, label
---@param whole lutra.Slice
---@return string
local function timeline(all, whole)
  local lanes = all:rank("lane", "dur", { "order = min(order)" }):head(MOST_LANES):sort "order"
  local boxes = all:semi_join(lanes, "lane"):sort("-dur"):head(MOST_BOXES)
  local parts, unit = {}, all:unit "dur"
  for row, lane in lanes:rows "lane" do
    parts[row] = ("<span>%s</span>%s"):format(
      html.text(lane),
      lane_of(boxes:where("lane == $lane", { lane = lane }), whole)
    )
  end
  local axis = charts.axis { "0", html.text(whole.dur // 2, unit), html.text(whole.dur, unit) }
  local chart = ('<div class="lanes">%s<span></span>%s</div>'):format(table.concat(parts), axis)
  if #boxes < #all then
    return chart .. html.notes { ("These are the %d longest of %d pieces."):format(#boxes, #all) }
  end
  return chart
end

---@param trace lutra.Trace
---@param slice lutra.Table # one row
---@return lutra.Table
local function chain_of(trace, slice)
  local span = slice:select("ts", "dur", "tid")
  local own = threads
    .with_names(trace, span:intersect(trace.states:select("ts", "dur", "tid", "state"), "tid"))
    :map("state", "doing:text", threads.doing)
    :select("ts", "dur", "tid", "thread = name", "depth = 0", "state = doing")
  local steps = own:concat(chain.of(trace, span):where "depth > 0")
  return steps:beside(threads.labels(trace, steps)):select(
    "ts",
    "dur",
    "lane = label",
    "order = depth",
    "colour = state",
    "label = if slice then state .. ' in ' .. slice else state end"
  )
end

---@param all lutra.Table # slices
---@param whole lutra.Slice
---@return lutra.Table
local function parts_of(all, whole)
  return overlaps
    .inside(all, whole)
    :with("order = (depth or 0) - $depth", { depth = whole.depth or 0 })
    :where("order >= 0")
    :select(
      "ts",
      "dur",
      "lane = 'level ' .. order",
      "order",
      "colour = 'running'",
      "label = tostring(name) or ''"
    )
end

---@param trace lutra.Trace
---@param slice lutra.Table # one row
---@param boxes lutra.Table
---@return string
local function figure_of(trace, slice, boxes)
  local whole = slice:record()
  local title = ("%s: %s from %s"):format(
    words.name(whole.name),
    words.first(slice, "dur"),
    words.since_start(trace, whole.ts)
  )
  return html.figure(html.text(title), timeline(boxes, whole))
end

---@param trace lutra.Trace
---@param candidates lutra.Table # slices
---@param boxes_of fun(slice: lutra.Table): lutra.Table? # gets one row, and gives nil if there is nothing to draw
---@return string[] # the figures of the longest
local function figures_of(trace, candidates, boxes_of)
  local worst, figures = candidates:where("dur > 0"):sort("-dur"):head(WORST), {}
  for row = 1, #worst do
    local slice = worst:head(row):tail(1)
    local boxes = boxes_of(slice)
    if boxes then
      table.insert(figures, figure_of(trace, slice, boxes))
    end
  end
  return figures
end

---@param trace lutra.Trace
---@param candidates lutra.Table # slices on threads
---@param title string
---@param add lutra.AddSection
local function add_chains(trace, candidates, title, add)
  local figures = figures_of(trace, candidates, function(slice)
    local boxes = chain_of(trace, slice)
    if #boxes > 0 then
      return boxes
    end
  end)
  if #figures > 0 then
    local note =
      "The first line is its own thread. Under each sleep is the thread that ended it, and so on. "
    local key = html.legend { "running", "runnable", "sleeping", "blocked", "not traced" }
    add(title, note .. (threads.caveat(trace) or ""), key .. table.concat(figures))
  end
end

---@param trace lutra.Trace
---@param candidates lutra.Table
---@param all lutra.Table # the slices that may lie inside those
---@param title string
---@param add lutra.AddSection
local function add_parts(trace, candidates, all, title, add)
  local figures = figures_of(trace, candidates, function(slice)
    local boxes = parts_of(all, slice:record())
    if #boxes > 1 then -- the first is the slice itself
      return boxes
    end
  end)
  if #figures > 0 then
    add(title, "Each with the slices inside it.", table.concat(figures))
  end
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
return function(trace, scope, add)
  local all, title = trace.slices, "Worst frames"
  local candidates = trace:overlapping(
    app_frames.of(trace):where("ui_ts"):with { "ts = ui_ts", "dur = ui_dur" },
    scope
  )
  if #candidates == 0 then
    all, title = trace:without_repeats(trace.slices), "Worst slices"
    candidates = trace:overlapping(all, scope):where "not (depth > 0)"
  end
  local on_threads = slices.on_threads(candidates)
  if needs.has_rows(trace, "states") and trace:has "wakeups" and #on_threads > 0 then
    add_chains(trace, on_threads, title, add)
  else
    add_parts(trace, candidates, all, title, add)
  end
end
