-- The report's charts, in HTML and CSS, and the sums behind them.
local html = require "lutra.layouts.report.html"
local lutra = require "lutra"

local charts = {}

local MOST_COLUMNS = 240
local GAP_KEY = '<span><i class="gap"></i>not traced</span>'

---@param labels string[] # markup, spread evenly
---@param title? string
---@return string
function charts.axis(labels, title)
  local ticks = ('<div class="axis"><span>%s</span></div>'):format(
    table.concat(labels, "</span><span>")
  )
  if title then
    return ('<div>%s<p class="title">%s</p></div>'):format(ticks, html.text(title))
  end
  return ("<div>%s</div>"):format(ticks)
end

---@param record table<string, any> # with `label`, a number for each of the series, and perhaps `is_unknown`
---@param series string[]
---@param highest number # of the chart
---@param unit? lutra.Unit
---@return string
local function column_of(record, series, highest, unit)
  local parts, tip = {}, { html.text(record.label) }
  if record.is_unknown then
    return ('<b class="gap" title="%s: not traced"></b>'):format(tip[1])
  end
  for number, name in ipairs(series) do
    local value = record[name] or 0
    if value > 0 then
      local colour, height = html.colour(name, number), html.percent(value, highest)
      table.insert(parts, ('<i class="%s" style="height:%s"></i>'):format(colour, height))
    end
    table.insert(tip, ("%s: %s"):format(html.text(name), html.text(value, unit)))
  end
  return ('<b title="%s">%s</b>'):format(table.concat(tip, "&#10;"), table.concat(parts))
end

---@param highest number
---@param unit? lutra.Unit
---@return string
local function scale_of(highest, unit)
  if unit == "percent" then
    return html.text(highest, unit)
  end
  return html.text(math.tointeger(highest) or highest, unit)
end

---Stacked columns, one for each row.
---@param rows lutra.Table # with `label`. In a single series, one that `is_unknown` is hatched
---@param series string[]
---@param labels string[] # for the axis
---@param titles? { x?: string, y?: string } # of the axes. A single series is its own `y`
---@return string
function charts.columns(rows, series, labels, titles)
  titles = titles or {}
  local records, highest, columns, unit = rows:records(), 0.0, {}, rows:unit(series[1])
  for _, record in ipairs(records) do
    highest = math.max(highest, html.stacked(record, series))
  end
  for index, record in ipairs(records) do
    columns[index] = column_of(record, series, highest, unit)
  end
  local y, legend = titles.y, html.legend(series)
  if rows:ensure("is_unknown"):value "count(is_unknown == true)" > 0 then
    legend = ('<div class="legend">%s</div>'):format(GAP_KEY)
  end
  if not y and #series == 1 then
    y = series[1]:gsub("_", " ")
  end
  return ('<div class="top"><span>%s %s</span>%s</div><div class="columns">%s</div>%s'):format(
    scale_of(highest, unit),
    html.text(y),
    legend,
    table.concat(columns),
    charts.axis(labels, titles.x)
  )
end

---@param rows lutra.Table # with `label`
---@return string[] # those of the first, the middle and the last row; or of all, if there are fewer
local function axis_labels(rows)
  local labels = rows:values "label"
  if #rows > 3 then
    labels = { labels[1], labels[(#rows + 1) // 2], labels[#rows] }
  end
  for index = 1, math.min(#rows, 3) do
    labels[index] = html.text(labels[index])
  end
  return labels
end

---A long series as columns. Where there are too many rows, each column is the highest of its rows.
---@param rows lutra.Table # with `label`
---@param series string[]
---@return string
function charts.sequence(rows, series)
  local each, terms = math.max(math.ceil(#rows / MOST_COLUMNS), 1), {}
  for index, name in ipairs(series) do
    terms[index] = ("(%s or 0)"):format(name)
  end
  local highest = rows
    :with({ bin = "(row() - 1) // $each", height = table.concat(terms, " + ") }, { each = each })
    :sort("bin", "-height")
    :distinct "bin"
  local chart = charts.columns(highest, series, axis_labels(highest))
  if each > 1 then
    return chart .. ('<p class="note">Each column is the highest of %d.</p>'):format(each)
  end
  return chart
end

local MOST_TICKS = 6

---@param edges number[] # of bins that are drawn equally wide
---@param unit? lutra.Unit
---@param title string
---@return string # a label under every few edges
local function edge_axis(edges, unit, title)
  local ticks, step = {}, math.ceil(#edges / MOST_TICKS)
  for index = 1, #edges, math.max(step, 1) do
    local label = lutra.show(edges[index], unit):gsub("(%.%d-)0+ ", "%1 "):gsub("%. ", " ")
    local place = html.percent(index - 1, #edges - 1)
    ticks[#ticks + 1] = ('<span style="left:%s">%s</span>'):format(place, html.text(label))
  end
  return ('<div class="ticks">%s</div><p class="title">%s</p>'):format(table.concat(ticks), title)
end

---@param rows lutra.Table
---@param column string # of times
---@return string
function charts.histogram(rows, column)
  local bins = rows:histogram(column)
  local unit, edges = bins:unit "from", bins:values "from"
  if #bins > 0 then
    table.insert(edges, bins:get("to", #bins))
  end
  local labelled = bins:map({ "from", "to" }, "label:text", function(from, to)
    return ("%s to %s"):format(html.text(from, unit), html.text(to, unit))
  end)
  local is_even = #edges < 3 or edges[2] - edges[1] == edges[#edges] - edges[#edges - 1]
  local title = "duration, on a logarithmic scale: 1, 2, 5, 10 and so on"
  if is_even then
    title = "duration, in even steps"
  end
  local columns = charts.columns(labelled, { "count" }, {}, { y = "in the fullest bin" })
  return ('<div class="histogram">%s%s</div>'):format(columns, edge_axis(edges, unit, title))
end

---@class lutra.Heat
---@field rows lutra.Table # `y` and `x`, from 0, with `value` and `label`
---@field names string[] # of each `y`
---@field width integer
---@field full number # the value of the strongest colour
---@field axis string[] # markup
---@field title? string # of that axis
---@field totals? string[] # of each `y`, to stand at its end
---@field gaps? lutra.Table # `y` and `x` of the cells that were not traced
---@field meaning? string # of the colour, for the key

---@param heat lutra.Heat
---@return string
local function heat_key(heat)
  local full = html.text(heat.full, heat.rows:unit "value")
  local ramp = ('<span>%s 0 <i class="ramp"></i>%s</span>'):format(html.text(heat.meaning), full)
  local gap = ""
  if heat.gaps and #heat.gaps > 0 then
    gap = GAP_KEY
  end
  return ('<div class="legend">%s%s</div>'):format(ramp, gap)
end

---@param heat lutra.Heat
---@return table<integer, string> # the cells that are not blank, by `y * width + x`
local function heat_cells(heat)
  local cells, unit = {}, heat.rows:unit "value"
  if heat.gaps then
    for _, y, x in heat.gaps:rows("y", "x") do
      cells[y * heat.width + x] = '<b class="gap"></b>'
    end
  end
  for _, y, x, value, label in heat.rows:where("value > 0"):rows("y", "x", "value", "label") do
    local strength = 0.12 + 0.88 * math.min(value / heat.full, 1)
    cells[y * heat.width + x] = ('<i style="opacity:%.2f" title="%s: %s"></i>'):format(
      strength,
      html.text(label),
      html.text(value, unit)
    )
  end
  return cells
end

---@param heat lutra.Heat
---@return string
function charts.heat(heat)
  local cells, totals, lines = heat_cells(heat), heat.totals or {}, {}
  for y, name in ipairs(heat.names) do
    local line = {}
    for x = 1, heat.width do
      line[x] = cells[(y - 1) * heat.width + x - 1] or "<b></b>"
    end
    lines[y] = ("<span>%s</span><div>%s</div><span>%s</span>"):format(
      html.text(name),
      table.concat(line),
      html.text(totals[y])
    )
  end
  return ('<div class="heat">%s<span></span>%s</div>%s'):format(
    table.concat(lines, "\n"),
    charts.axis(heat.axis, heat.title),
    heat_key(heat)
  )
end

---How much of each bin the spans of each `y` cover.
---@param spans lutra.Table # with ts, dur and y
---@param bins { first: integer, step: integer, all: lutra.Table } # `all` has every `x`
---@return lutra.Table # `y`, `x` and `covered`
function charts.coverage(spans, bins)
  local covered = spans
    :select({ "y", "ts = number(ts - $first)", "dur" }, bins)
    :buckets(bins.step)
    :group({ "y", "x = bucket // $step" }, { covered = "sum(dur / $step)" }, bins)
  return spans
    :group("y")
    :cross_join(bins.all)
    :join(covered, { "y", "x" })
    :sort("y", "x")
    :select("y", "x", "covered = covered or 0.0")
end

return charts
