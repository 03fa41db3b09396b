-- The report's charts, in HTML and CSS, and the sums behind them.
local html = require "lutra.layouts.report.html"
local lutra = require "lutra"

local charts = {}

local MOST_COLUMNS = 240

---@param labels string[] # markup, spread evenly
---@param title? string
---@return string
function charts.axis(labels, title)
  local ticks = ('<div class="axis"><span>%s</span></div>'):format(
    table.concat(labels, "</span><span>")
  )
  return ("<div>%s%s</div>"):format(
    ticks,
    title and ('<p class="title">%s</p>'):format(html.text(title)) or ""
  )
end

---Stacked columns, one for each row.
---@param rows lutra.Table # with `label`
---@param series string[]
---@param labels? string[] # for the axis; else the first, middle and last row's
---@param titles? { x?: string, y?: string } # of the axes
---@return string
function charts.columns(rows, series, labels, titles)
  local records, highest, columns, unit = rows:records(), 0.0, {}, rows:unit(series[1])
  for _, record in ipairs(records) do
    highest = math.max(highest, html.stacked(record, series))
  end
  for index, record in ipairs(records) do
    local parts, tip = {}, { html.text(record.label) }
    for number, name in ipairs(series) do
      parts[number] = ('<i class="%s" style="height:%s"></i>'):format(
        html.colour(name, number),
        html.percent(record[name], highest)
      )
      parts[number] = (record[name] or 0) > 0 and parts[number] or ""
      tip[number + 1] = ("%s: %s"):format(html.text(name), html.text(record[name] or 0, unit))
    end
    columns[index] = ('<b title="%s">%s</b>'):format(
      table.concat(tip, "&#10;"),
      table.concat(parts)
    )
  end
  labels = labels
    or #records > 0 and { html.text(records[1].label), html.text(records[#records].label) }
    or {}
  local top = html.text(unit ~= "percent" and math.tointeger(highest) or highest, unit)
  local y = titles and titles.y or #series == 1 and series[1]:gsub("_", " ") or ""
  return ('<div class="top"><span>%s %s</span>%s</div><div class="columns">%s</div>%s'):format(
    top,
    html.text(y),
    html.legend(series),
    table.concat(columns),
    charts.axis(labels, titles and titles.x)
  )
end

---A long series as columns. Where there are too many rows, each column is the highest of its rows.
---@param rows lutra.Table # with `label`
---@param series string[]
---@return string
function charts.sequence(rows, series)
  local values = { each = math.max((#rows + MOST_COLUMNS - 1) // MOST_COLUMNS, 1) }
  local highest = rows
    :with({
      "bin = (row() - 1) // $each",
      ("height = (%s or 0)"):format(table.concat(series, " or 0) + (")),
    }, values)
    :sort("bin", "-height")
    :over("bin", { is_highest = "count() == 1" })
    :where "is_highest"
  local note = values.each > 1
      and ('<p class="note">Each column is the highest of %d.</p>'):format(values.each)
    or ""
  local labels = {}
  for part = 0, #highest > 0 and math.min(#highest - 1, 2) or -1 do
    labels[part + 1] = html.text(
      highest:get("label", 1 + part * (#highest - 1) // math.max(math.min(#highest - 1, 2), 1))
    )
  end
  return charts.columns(highest, series, labels) .. note
end

local MOST_TICKS = 6

---@param edges number[] # of bins that are drawn equally wide
---@param unit? lutra.Unit
---@param title string
---@return string # a label under every few edges
local function edge_axis(edges, unit, title)
  local ticks, step = {}, (#edges + MOST_TICKS - 1) // MOST_TICKS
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
  edges[#edges + 1] = #bins > 0 and bins:get("to", #bins) or nil
  local labelled = bins:map({ "from", "to" }, "label:text", function(from, to)
    return ("%s to %s"):format(html.text(from, unit), html.text(to, unit))
  end)
  local is_even = #edges < 3 or edges[2] - edges[1] == edges[#edges] - edges[#edges - 1]
  local title = is_even and "duration, in even steps"
    or "duration, on a logarithmic scale: 1, 2, 5, 10 and so on"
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
  local gap = heat.gaps and #heat.gaps > 0 and '<span><i class="gap"></i>not traced</span>' or ""
  return ('<div class="legend">%s%s</div>'):format(ramp, gap)
end

---@param heat lutra.Heat
---@return string
function charts.heat(heat)
  local cells, lines, unit = {}, {}, heat.rows:unit "value"
  for _, y, x, value, label in heat.rows:where("value > 0"):rows("y", "x", "value", "label") do
    local strength = 0.12 + 0.88 * math.min(value / heat.full, 1)
    cells[y * heat.width + x] = ('<i style="opacity:%.2f" title="%s: %s"></i>'):format(
      strength,
      html.text(label),
      html.text(value, unit)
    )
  end
  for _, y, x in (heat.gaps or heat.rows:head(0)):rows("y", "x") do
    cells[y * heat.width + x] = cells[y * heat.width + x] or '<b class="gap"></b>'
  end
  for y, name in ipairs(heat.names) do
    local line = {}
    for x = 1, heat.width do
      line[x] = cells[(y - 1) * heat.width + x - 1] or "<b></b>"
    end
    local total = html.text(heat.totals and heat.totals[y])
    lines[y] = ("<span>%s</span><div>%s</div><span>%s</span>"):format(
      html.text(name),
      table.concat(line),
      total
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
    :with("one = 1")
    :join(bins.all:with "one = 1", "one")
    :join(covered, { "y", "x" })
    :sort("y", "x")
    :select("y", "x", "covered = covered or 0.0")
end

return charts
