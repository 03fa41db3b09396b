-- The report's charts, in HTML and CSS, and the sums behind them.
local html = require "lutra.layouts.report.html"

local charts = {}

local MOST_COLUMNS = 240

---@param labels string[] # markup, spread evenly
---@return string
local function axis(labels)
  return ('<div class="axis"><span>%s</span></div>'):format(table.concat(labels, "</span><span>"))
end

---Stacked columns, one for each row.
---@param rows lutra.Table # with `label`
---@param series string[]
---@param labels? string[] # for the axis; else the first, middle and last row's
---@return string
function charts.columns(rows, series, labels)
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
  return ('<div class="top"><span>%s</span>%s</div><div class="columns">%s</div>%s'):format(
    top,
    html.legend(series),
    table.concat(columns),
    axis(labels)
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
  return charts.columns(highest, series) .. note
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
  local labels = { html.text(edges[1], unit), html.text(edges[#edges], unit) }
  if #bins % 2 == 0 then
    table.insert(labels, 2, html.text(edges[#bins // 2 + 1], unit))
  end
  return charts.columns(labelled, { "count" }, labels)
end

---@class lutra.Heat
---@field rows lutra.Table # `y` and `x`, from 0, with `value` and `label`
---@field names string[] # of each `y`
---@field width integer
---@field full number # the value of the strongest colour
---@field axis string[] # markup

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
  for y, name in ipairs(heat.names) do
    local line = {}
    for x = 1, heat.width do
      line[x] = cells[(y - 1) * heat.width + x - 1] or "<b></b>"
    end
    lines[y] = ("<span>%s</span><div>%s</div>"):format(html.text(name), table.concat(line))
  end
  return ('<div class="heat">%s<span></span>%s</div>'):format(
    table.concat(lines, "\n"),
    axis(heat.axis)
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
