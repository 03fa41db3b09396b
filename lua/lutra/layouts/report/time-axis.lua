-- The one axis that all the report's charts over time share, and what a reader learns by choosing a time on it.
local html = require "lutra.layouts.report.markup"
local lutra = require "lutra"
local needs = require "lutra.layouts.needs"
local words = require "lutra.layouts.findings.words"

local time_axis = {}

local BINS, LEADERS, LONGEST_NAME = 120, 3, 60

---@class lutra.Bins
---@field first integer
---@field step integer
---@field window lutra.Window # of all bins
---@field all lutra.Table # with every `x`
---@field labels table<integer, string>
---@field axis string[]

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@return integer? # the start of the first span that any of the charts draws
---@return integer? # the end of the last
local function extent_of(trace, scope)
  local window = trace:window(scope)
  local drawn
  if needs.has_rows(trace, "sched") then
    drawn = trace:narrow(trace.sched, window)
  else
    drawn = trace:without_repeats(trace:narrow(trace.slices, scope))
  end
  local ends = { "first = min(ts)", "last = max(ts + dur)" }
  local both = drawn:group({}, ends)
  if needs.has_rows(trace, "device_work") then
    both = both:concat(trace:narrow(trace.device_work, window):group({}, ends))
  end
  return both:value "min(first)", both:value "max(last)"
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@return lutra.Bins? # nil if there is no time to draw
function time_axis.bins(trace, scope)
  local first, last = extent_of(trace, scope)
  if not last or last <= first then
    return nil
  end
  local bins = { first = first, step = (last - first + BINS - 1) // BINS, labels = {}, axis = {} }
  local all = lutra.builder { "x:int" }
  for x = 0, (last - first - 1) // bins.step do
    all:add(x)
    bins.labels[x] = words.since_start(trace, first + x * bins.step)
  end
  for index, time in ipairs { first, first + (last - first) // 2, last } do
    bins.axis[index] = words.since_start(trace, time)
  end
  bins.all, bins.window = all:finish(), { from = first, to = last }
  return bins
end

---@param spans lutra.Table
---@param key string # a column
---@param bins lutra.Bins
---@return lutra.Table # `x`, the key and its `total`, for the keys with the most time in each bin
function time_axis.leaders(spans, key, bins)
  return spans
    :select({ key, "ts = number(ts - $first)", "dur" }, bins)
    :buckets(bins.step)
    :group({ "x = bucket // $step", key }, "total = sum(dur)", bins)
    :sort("x", "-total")
    :over("x", "place = count()")
    :where("place <= $most and total > 0", { most = LEADERS })
end

local TIME = '<li data-window="--from %s --to %s">From %s to %s: %s.</li>'

---The script shows the item of the time that is chosen, and gives it the address `#ID-X`.
---@param trace lutra.Trace
---@param id string
---@param chart string
---@param bins lutra.Bins
---@param leaders lutra.Table # from `leaders`, with a `label`
---@return string
function time_axis.with_details(trace, id, chart, bins, leaders)
  local named, items, unit = {}, {}, trace:between():unit "dur"
  for _, x, label, total in leaders:rows("x", "label", "total") do
    local name = html.text(words.shortened(label or "no name", LONGEST_NAME, "…"))
    named[x] = named[x] or {}
    table.insert(named[x], ("%s for %s"):format(name, html.text(total, unit)))
  end
  for x = 0, #bins.all - 1 do
    local from = bins.first + x * bins.step
    local to = math.min(from + bins.step, bins.window.to)
    items[x + 1] = TIME:format(
      words.typed_time(trace, from),
      words.typed_time(trace, to),
      bins.labels[x],
      bins.labels[x + 1] or bins.axis[3],
      table.concat(named[x] or { "nothing that the trace shows" }, "; ")
    )
  end
  return ('<div class="times" id="%s" data-command="%s">%s<ol hidden>%s</ol></div>'):format(
    id,
    html.command(trace:command_line("export", "-o", "window.pftrace")),
    chart,
    table.concat(items, "\n")
  )
end

return time_axis
