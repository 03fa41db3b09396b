-- Draws lanes of spans. However many spans there are, the picture has a bounded size: those that are too short to
-- see are drawn together, as a bar whose height is the share of the time that they fill.
local html = require "lutra.layouts.report.markup"
local words = require "lutra.layouts.findings.words"

local FINEST, MOST_BOXES, MOST_BYTES = 240, 500, 50000 -- bins; of one picture
local HEIGHTS, LONGEST_LABEL = 4, 90
-- A box has room for letters if it is longer than one part in this many.
local LABELLED, LABELLED_ON_PHONE = 40, 10

---@param short lutra.Table # spans
---@param step integer # the width of a bin
---@return lutra.Table # a box for each run of bins that look the same, with the `time` in it and its main `label`
local function merged(short, step)
  local parts = short:buckets(step):group({ "y", "bucket", "kind", "label" }, "time = sum(dur)")
  local bins = parts
    :group({ "y", "bucket", "kind" }, "of_kind = sum(time)")
    :sort("y", "bucket", "-of_kind")
    :group({ "y", "bucket" }, { main = "first(kind)", filled = "sum(of_kind)" })
    :with(
      "height = min(round($heights * (filled / $step)), $heights)",
      { step = step, heights = HEIGHTS }
    )
    :over(
      "y",
      "goes_on = bucket == prev(bucket) + $step and main == prev(main) and height == prev(height)",
      { step = step }
    )
    :over({}, "run = sum(if goes_on then 0 else 1 end)")
  local labels = parts
    :join(bins:select("y", "bucket", "run", "main"), { "y", "bucket" })
    :where("kind == main")
    :rank({ "run", "label" }, "time")
    :distinct "run"
  return bins
    :group({ "run", "y", "height", "kind = main" }, {
      ts = "min(bucket)",
      dur = "count() * $step",
      time = "sum(filled)",
    }, { step = step })
    :join(labels:select("run", "label"), "run")
end

---@param spans lutra.Table
---@param step integer
---@return lutra.Table # the boxes in order of time. Only those that stand for short spans have a `height`
local function boxes_of(spans, step)
  local values = { step = step }
  local long = spans:where("dur >= $step", values):with "time = dur"
  local short = spans:where("dur < $step", values)
  if #short == 0 then
    return long:ensure("height"):sort "ts"
  end
  return long:concat(merged(short, step)):sort "ts"
end

local BOX = '<i class="%s" style="left:%s;width:%s" title="%s">%s</i>'

---@param box { ts: integer, dur: integer, time: integer, kind: string, label?: string, height?: integer }
---@param length integer # of the picture
---@param unit? lutra.Unit
---@return string
local function box_of(box, length, unit)
  local label = html.text(words.shortened(box.label or "", LONGEST_LABEL, "…"))
  local class, time, text = html.colour(box.kind, 1), html.text(box.time, unit), ""
  local tip = ("%s: %s"):format(label, time)
  if box.height then
    class = ("%s h%d"):format(class, box.height)
    tip = ("%s in short spans, most in: %s"):format(time, label)
  elseif box.dur > length // LABELLED and box.kind ~= "not traced" then
    text = label
    if box.dur < length // LABELLED_ON_PHONE then
      class = class .. " narrow"
    end
  end
  local width = html.percent(math.min(box.dur, length - box.ts), length)
  return BOX:format(class, html.percent(box.ts, length), width, tip, text)
end

---@param boxes lutra.Table
---@param titles string[] # of each `y`
---@param length integer
---@param unit? lutra.Unit
---@return string
local function lanes_of(boxes, titles, length, unit)
  local drawn, lines = {}, {}
  for y in ipairs(titles) do
    drawn[y] = {}
  end
  for _, box in ipairs(boxes:records()) do
    table.insert(drawn[box.y], box_of(box, length, unit))
  end
  for y, title in ipairs(titles) do
    local name = html.text(words.shortened(title, LONGEST_LABEL, "…"))
    lines[y] = ('<span>%s</span><div class="lane">%s</div>'):format(name, table.concat(drawn[y]))
  end
  return table.concat(lines, "\n")
end

---Where a moment lies in its picture.
---@class lutra.MomentScale
---@field length integer # of the picture
---@field start integer # of the moment, from the picture's
---@field dur integer
---@field unit? lutra.Unit

---@param scale lutra.MomentScale
---@return string # which counts from the moment's start
local function axis_of(scale)
  local times, ticks = { 0, scale.dur // 2, scale.dur }, {}
  if scale.dur == 0 then
    times = { -(scale.start * 2 // 3), 0, (scale.length - scale.start) * 2 // 3 }
  end
  for index, time in ipairs(times) do
    local place, label = html.percent(scale.start + time, scale.length), "0"
    if time ~= 0 then
      label = html.text(time, scale.unit)
    end
    ticks[index] = ('<span style="left:%s;--at:%s">%s</span>'):format(place, place, label)
  end
  return ('<div class="ticks">%s</div>'):format(table.concat(ticks))
end

-- The titles of their lanes say what the others are.
local KEYED = "not (kind in {'slice', 'phase', 'frame', 'late frame'})"

---@param spans lutra.Table # y, kind, label, and ts and dur as numbers from the picture's start
---@param titles string[] # of each `y`, from 1
---@param scale lutra.MomentScale
---@return string
return function(spans, titles, scale)
  local length, bins, lanes = scale.length, FINEST, nil
  repeat
    local boxes = boxes_of(spans, (length + bins - 1) // bins)
    bins = math.min(bins * 2 // 3, bins * MOST_BOXES // math.max(#boxes, 1))
    if #boxes <= MOST_BOXES or bins == 0 then
      lanes = lanes_of(boxes, titles, length, scale.unit)
    end
  until bins == 0 or (lanes and #lanes <= MOST_BYTES)
  return ('<div class="lanes" style="--start:%s;--dur:%s">%s<span></span>%s</div>%s'):format(
    html.percent(scale.start, length),
    html.percent(scale.dur, length),
    lanes,
    axis_of(scale),
    html.legend(spans:group("kind"):where(KEYED):sort("kind"):values "kind")
  )
end
