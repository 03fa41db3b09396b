-- The report's pictures over time: the CPUs, the devices, or else the slices.
local by_rank = require "lutra.analyses.devices.by_rank"
local charts = require "lutra.layouts.report.charts"
local coverage = require "lutra.analyses.coverage"
local device_analysis = require "lutra.analyses.devices"
local html = require "lutra.layouts.report.html"
local interrupts = require "lutra.analyses.interrupts"
local lutra = require "lutra"
local needs = require "lutra.layouts.needs"
local spans = require "lutra.analyses.common.spans"
local threads = require "lutra.models.kernel.threads"
local time_axis = require "lutra.layouts.report.time-axis"

local use = {}

local MOST_LINES, WORK_BYTES = 32, 200000
local TIME = "time since the trace began"

---Where there are too many for a line each, neighbours share one.
---@param owners lutra.Table # with a column called `key`, in order
---@param key string
---@param title string
---@return lutra.Table # with the `y` of each
---@return lutra.Table # each `y`, with its `name` and the `count` of its owners
local function lines_for(owners, key, title)
  local values = { each = math.ceil(#owners / MOST_LINES), title = title }
  local placed = owners:with("y = (row() - 1) // $each", values)
  local lines = placed
    :group(
      "y",
      { count = "count()", first = ("first(%s)"):format(key), last = ("last(%s)"):format(key) }
    )
    :select({
      "y",
      "count",
      "name = if count > 1 then $title .. first .. '-' .. last else $title .. first end",
    }, values)
  return placed, lines
end

---@param busy lutra.Table # spans, with `y`
---@param lines lutra.Table
---@param bins lutra.Bins
---@return lutra.Heat
local function heat_of(busy, lines, bins)
  local cells = charts.coverage(busy, bins):join(lines, "y")
  local totals, shown = lines:join(busy:group("y", "total = sum(dur)"), "y"), {}
  for row, total in totals:rows "total" do
    shown[row] = lutra.show(total or 0, busy:unit "dur")
  end
  return {
    rows = cells:with({ label = "$labels[x]", value = "percent(100 * covered / count)" }, bins),
    names = lines:values "name",
    totals = shown,
    width = #bins.all,
    full = 100,
    meaning = "Busy:",
    axis = bins.axis,
    title = TIME,
  }
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
local function of_cpus(trace, scope, add)
  local cpus, lines = lines_for(trace.sched:group("cpu"):sort "cpu", "cpu", "CPU ")
  local sched = trace
    :narrow(trace.sched, trace:window(scope))
    :select("ts", "dur", "tid", "cpu")
    :join(cpus, "cpu")
  local bins = time_axis.bins(trace, scope)
  if not bins or #sched == 0 then
    return
  end
  local busy, handled = sched:where "tid ~= 0", interrupts.times(trace, scope)
  local note = "How busy the CPUs are, together and each. At the right is each one's busy time."
  if #handled > 0 then
    local drawn = handled:intersect(spans.extents(sched, {})):semi_join(cpus, "cpu")
    busy = busy:concat(drawn):union("cpu"):join(cpus, "cpu")
    note = note .. " Interrupt handlers count as busy."
  end
  local heat = heat_of(busy, lines, bins)
  local traced = charts.coverage(sched:concat(cpus:select "y"), bins):join(lines, "y")
  heat.gaps = traced:where "covered < count / 2"
  local total = heat.rows
    :group({ "x", "label" }, { busy = "percent(100 * sum(covered) / $cpus)" }, { cpus = #cpus })
    :join(traced:group("x", "traced = sum(covered)"), "x")
    :with "is_unknown = traced == 0 and busy == 0"
  local together = charts.columns(total, { "busy" }, {}, { y = "of all CPUs busy" })
  local chart = ('<div class="indented">%s</div>%s'):format(together, charts.heat(heat))
  local leaders = time_axis.leaders(sched:where "tid ~= 0", "tid", bins)
  leaders = leaders:beside(threads.labels(trace, leaders))
  add(
    "Use over time",
    note .. " Choose a time to see which threads ran.",
    time_axis.with_details(trace, "use", chart, bins, leaders)
  )
end

---@param trace lutra.Trace
---@param compute fun(rank: lutra.Trace): lutra.Table # rows with `device`
---@return lutra.Table # in which that is text, and in a job such as 2:0, with the rank first
local function of_named_devices(trace, compute)
  local rows = by_rank(trace, compute):with "device = tostring(device) or ''"
  if #trace:split_by_rank() > 0 then
    return rows:with "device = rank .. ':' .. device"
  end
  return rows
end

---@param trace lutra.Trace
---@param bins lutra.Bins
---@return lutra.Table # the spans in which a `device` was not recorded
local function device_gaps(trace, bins)
  return of_named_devices(trace, function(rank)
    return rank:narrow(coverage.gaps(rank, "device"), bins.window)
  end)
end

---@param trace lutra.Trace
---@param rows lutra.Table # `x`, and how much of it slices have `covered`
---@param bins lutra.Bins
---@return lutra.Table # in which a time with no slices `is_unknown` if a device was not recorded for most of it
local function with_unknown(trace, rows, bins)
  local gaps = device_gaps(trace, bins)
  if #gaps == 0 then
    return rows
  end
  local unknown = charts.coverage(gaps:union():with "y = 0", bins):select("x", "unknown = covered")
  return rows:join(unknown, "x"):with "is_unknown = covered == 0 and unknown >= 0.5"
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
function use.over_time(trace, scope, add)
  if needs.has_rows(trace, "sched") then
    return of_cpus(trace, scope, add)
  end
  local slices = trace:without_repeats(trace:narrow(trace.slices, scope))
  local bins = time_axis.bins(trace, scope)
  if bins and #slices > 0 then
    -- A GPU frame's range spans the gaps in its work.
    local outermost = slices:where("not (depth > 0) and tostring(track) ~= 'frames'"):with "y = 0"
    local rows = charts
      .coverage(outermost, bins)
      :with({ label = "$labels[x]", slices = "round(100 * covered) / 100" }, bins)
    local chart = charts.columns(
      with_unknown(trace, rows, bins),
      { "slices" },
      bins.axis,
      { x = TIME }
    )
    chart = ('<div class="indented">%s</div>'):format(chart)
    local leaders = time_axis.leaders(outermost, "name", bins):with "label = tostring(name)"
    add(
      "Use over time",
      "How many outermost slices are under way, on average. Choose a time to see which.",
      time_axis.with_details(trace, "use", chart, bins, leaders)
    )
  end
end

local KINDS = { "compute", "communication", "copy" }
local SHORT_KINDS = { communication = "comms" }

---@param work lutra.Table # of one device
---@return lutra.Table # the spans in which it is busy, with `y`
---@return lutra.Table # a line for all of its work, and one for each kind
local function by_kind(work)
  local lines, busy = lutra.builder { "y:int", "name:text", "count:int" }, work:union():with "y = 0"
  lines:add(0, "any", 1)
  local y = 0
  for _, kind in ipairs(KINDS) do
    local own = work:where("kind == $kind", { kind = kind })
    if #own > 0 and #own < #work then
      y = y + 1
      lines:add(y, SHORT_KINDS[kind] or kind, 1)
      busy = busy:concat(own:union():with("y = $y", { y = y }))
    end
  end
  return busy, lines:finish()
end

---@param trace lutra.Trace
---@param work lutra.Table # in the window, with `device` as text
---@param bins lutra.Bins
---@return lutra.Heat # a line for each device; or for a single device, for each kind of its work
local function heat_of_devices(trace, work, bins)
  local owners = work:ensure("rank"):group({ "rank", "device" }):sort("rank", "device")
  local key, title = "device", "device "
  if #trace:split_by_rank() > 0 then
    title = "rank "
    if owners:value "count_distinct(rank)" == #owners then
      key = "rank"
    end
  end
  local devices, lines = lines_for(owners, key, title)
  devices = devices:drop "rank"
  local gaps = device_gaps(trace, bins):semi_join(devices, "device")
  local busy
  if #devices == 1 then
    busy, lines = by_kind(work)
    gaps = gaps:cross_join(lines:select "y")
  else
    busy, gaps = work:union("device"):join(devices, "device"), gaps:join(devices, "device")
  end
  local heat = heat_of(busy, lines, bins)
  if #gaps > 0 then
    heat.gaps = charts.coverage(gaps, bins):join(lines, "y"):where "covered >= count / 2"
  end
  return heat
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
function use.of_devices(trace, scope, add)
  local window = trace:window(scope)
  local work = of_named_devices(trace, function(rank)
    return rank:narrow(rank.device_work:with "_length = dur", window)
  end)
  local bins = time_axis.bins(trace, scope)
  if not bins or #work == 0 then
    return
  end
  local chart = charts.heat(heat_of_devices(trace, work, bins))
  local leaders = time_axis.leaders(work, "short_name", bins):with "label = tostring(short_name)"
  chart = time_axis.with_details(trace, "devices", chart, bins, leaders)
  local usage = device_analysis.use(trace, window)
  if usage:has "trace" and usage:has "rank" then
    usage = usage:with("rank = 'rank ' .. rank"):drop("trace"):with_note(usage:notes())
  end
  add(
    "Devices",
    "When each device has work. At the right is its busy time. A share is of the time from its first work to its last.",
    chart .. html.table(usage, { "busy", "idle" })
  )
  local figures = { "mean = mean(_length)", "p99 = p99(_length)", "max = max(_length)" }
  local kernels = work:rank({ "name = short_name", "kind" }, trace:measure "device_work", figures)
  add(
    "Work of the devices",
    "By total time. Kernels are of the kind compute.",
    html.table(kernels, { "total" }, nil, { top = scope.top, bytes = WORK_BYTES })
  )
end

return use
