-- The worst frames or slices, each as a small timeline: of its chain of wakers, or else of the slices inside it.
local app_frames = require "lutra.models.kernel.frames"
local chain = require "lutra.models.kernel.chain"
local charts = require "lutra.layouts.report.charts"
local html = require "lutra.layouts.report.html"
local lutra = require "lutra"
local slices = require "lutra.models.kernel.slices"
local threads = require "lutra.models.kernel.threads"
local windows = require "lutra.models.common.windows"
local words = require "lutra.layouts.findings.words"

local WORST, MOST_LANES, MOST_BOXES, LONGEST_LABEL = 3, 6, 100, 60

local BOX = '<i class="%s" style="left:%s;width:%s" title="%s">%s</i>'

---@param boxes lutra.Table # of one lane: ts, dur, colour, label
---@param whole table # the slice
---@return string
local function lane_of(boxes, whole)
  local parts = {}
  for row, ts, dur, colour, label in boxes:rows("ts", "dur", "colour", "label") do
    local text = html.text(label:sub(1, LONGEST_LABEL):gsub("[\xc0-\xff][\x80-\xbf]*$", "") .. "")
    parts[row] = BOX:format(
      html.colour(colour, 1),
      html.percent(ts - whole.ts, whole.dur),
      html.percent(dur, whole.dur),
      text .. ": " .. html.text(dur, boxes:unit "dur"),
      dur > whole.dur // 12 and text or ""
    )
  end
  return ('<div class="lane">%s</div>'):format(table.concat(parts))
end

---@param all lutra.Table # ts, dur, lane, order, colour, label
---@param whole table # the slice
---@return string
local function timeline(all, whole)
  local lanes = all:rank("lane", "dur", { "order = min(order)" }):head(MOST_LANES):sort "order"
  local boxes = all
    :join(lanes:select("lane", "is_shown = true"), "lane")
    :where("is_shown")
    :sort("-dur")
    :head(MOST_BOXES)
  local parts, unit = {}, all:unit "dur"
  for row, lane in lanes:rows "lane" do
    parts[row] = ("<span>%s</span>%s"):format(
      html.text(lane),
      lane_of(boxes:where("lane == $lane", { lane = lane }), whole)
    )
  end
  local axis = charts.axis { "0", html.text(whole.dur // 2, unit), html.text(whole.dur, unit) }
  local cut = ("These are the %d longest of %d pieces."):format(#boxes, #all)
  return ('<div class="lanes">%s<span></span>%s</div>%s'):format(
    table.concat(parts),
    axis,
    html.notes { #boxes < #all and cut or nil }
  )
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
  return own:concat(chain.of(trace, span):where "depth > 0"):select(
    "ts",
    "dur",
    "lane = (thread or 'thread') .. ' (' .. tid .. ')'",
    "order = depth",
    "colour = state",
    "label = state .. (' in ' .. slice or '')"
  )
end

---@param all lutra.Table # slices
---@param whole table
---@return lutra.Table
local function parts_of(all, whole)
  local place = { process = tostring(whole.process or ""), track = tostring(whole.track or "") }
  return all
    :where("ts >= $ts and ts + dur <= $ts + $dur", whole)
    :where("(process .. '' or '') == $process and (track .. '' or '') == $track", place)
    :with("order = (depth or 0) - $depth", { depth = whole.depth or 0 })
    :where("order >= 0")
    :select(
      "ts",
      "dur",
      "lane = 'level ' .. order",
      "order",
      "colour = 'running'",
      "label = name .. '' or ''"
    )
end

---@param trace lutra.Trace
---@param scope table
---@param add lutra.AddSection
return function(trace, scope, add)
  local all = trace:without_repeats(trace:narrow(trace.slices, scope))
  local frames =
    windows.starting_in(trace, app_frames.of(trace):where(scope.where or "true"), scope)
  local has_states = trace:has "states" and #trace.states > 0 and trace:has "wakeups"
  local candidates = #frames > 0 and frames or all:where "not (depth > 0)"
  has_states = has_states and #slices.on_threads(candidates) > 0
  local worst = (has_states and slices.on_threads(candidates) or candidates)
    :where("dur > 0")
    :sort("-dur")
    :head(WORST)
  local figures = {}
  for row, whole in ipairs(worst:records()) do
    local boxes = has_states and chain_of(trace, worst:head(row):tail(1))
      or parts_of(#frames > 0 and trace.slices or all, whole)
    local title = ("%s: %s from %s"):format(
      words.name(whole.name),
      lutra.show(whole.dur, worst:unit "dur"),
      words.since_start(trace, whole.ts)
    )
    figures[#figures + 1] = #boxes > (has_states and 0 or 1)
        and html.figure(html.text(title), timeline(boxes, whole))
      or nil
  end
  if #figures > 0 and has_states then
    local note =
      "The first line is its own thread. Under each sleep is the thread that ended it, and so on. "
    local key = html.legend { "running", "runnable", "sleeping", "blocked", "not traced" }
    add(
      #frames > 0 and "Worst frames" or "Worst slices",
      note .. (threads.caveat(trace) or ""),
      key .. table.concat(figures)
    )
  elseif #figures > 0 then
    add(
      #frames > 0 and "Worst frames" or "Worst slices",
      "Each with the slices inside it.",
      table.concat(figures)
    )
  end
end
