-- The sections of the report that only some traces have. To add one to the list at the end:
--   lutra new override layouts/report/pictures
local charts = require "lutra.layouts.report.charts"
local gpu_frames = require "lutra.formats.utrace.frames"
local html = require "lutra.layouts.report.html"
local mpi = require "lutra.analyses.mpi"
local names = require "lutra.layouts.report.names"
local operators = require "lutra.analyses.ascend.operators"
local phase_names = require "lutra.models.pocl.names"
local tasks = require "lutra.analyses.tasks"

local MOST_SERIES, MATRIX_SIDE, MOST_LABELS = 8, 48, 16

local TASK_STATES = {
  { name = "waiting", title = "From submit to start" },
  { name = "running", title = "Runs" },
  { name = "blocked", title = "Blocks" },
}

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
local function task_waits(trace, scope, add)
  if #trace.tasks == 0 then
    return
  end
  local labels = tasks.waits(tasks.chosen(trace, trace:window(scope)))
  local spans = trace:overlapping(trace.task_spans, trace:window(scope))
  local figures = {}
  for _, state in ipairs(TASK_STATES) do
    local rows = spans:where("state == $name", state)
    if #rows > 0 then
      table.insert(figures, html.figure(state.title, charts.histogram(rows, "dur")))
    end
  end
  local list = names.of_processes(trace, labels:drop "wait_p99"):sort "-wait_max"
  add(
    "Task waits",
    "FFRT's tasks by label. A wait lasts from the submit, or the end of a delay, "
      .. "to the first start, and running is time on a worker.",
    html.grid(figures) .. html.table(list, { "wait_max" }, nil, scope)
  )
end

---@param rows lutra.Table # with `label`
---@param key string # a column
---@param title string # of a chart, before its key's value
---@param series string[]
---@return string # a chart for each of the first values of the key
local function sequences(rows, key, title, series)
  local figures = {}
  for index, value in rows:group(key):head(MOST_SERIES):rows() do
    local own = rows:where(key .. " == $value", { value = value })
    figures[index] = html.figure(title .. value, charts.sequence(own, series))
  end
  return table.concat(figures)
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
local function training_steps(trace, scope, add)
  local steps = trace:narrow(trace.steps, trace:window(scope)):with "label = 'step ' .. step"
  local later, note = steps:where "step > 1", ""
  if #later > 0 then
    steps, note = later, "The first step warms up, and is left out."
  end
  if #steps > 0 then
    local parts = { "interval", "forward_backward", "tail" }
    add("Steps", note, sequences(steps, "device", "Device ", parts))
  end
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
local function operator_types(trace, scope, add)
  if #trace.op_types > 0 then
    local left_out = {}
    if trace:has "runs" then
      left_out = operators.times(trace, { by = "type" }):notes()
    end
    add(
      "Operator types",
      "In the whole job. A type's time is the sum of its operators' mean times.",
      html.table(trace.op_types:sort "-time", { "time" }, nil, scope) .. html.notes(left_out)
    )
  end
end

---@param trace lutra.Trace
---@param add lutra.AddSection
local function added_records(trace, _, add)
  if #trace.additions > 0 then
    add("Added records", "The types and fields that an override adds.", html.table(trace.additions))
  end
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
local function command_phases(trace, scope, add)
  local totals = trace:narrow(trace.commands, trace:window(scope)):group("name", {
    "count = count()",
    "queued = sum(queued_dur)",
    "submitted = sum(submitted_dur)",
    "running = sum(running_dur)",
  })
  if #totals == 0 then
    return
  end
  local kinds = trace:optional("device_work", "name", "kind"):group("name", "kind = first(kind)")
  totals = totals:join(kinds, "name"):sort "-running"
  local rows =
    totals:select("name", "kind = if kind == 'compute' then 'kernel' else kind end", "count")
  local titles, series = phase_names(trace), {}
  for index, phase in ipairs { "running", "submitted", "queued" } do
    series[index] = titles[phase] or phase
    rows = rows:beside(totals:select { [series[index]] = phase })
  end
  add(
    "Command phases",
    "The total time of PoCL's commands in each status. A command is queued while those before it run.",
    html.table(rows, { series[1] }, nil, scope)
  )
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
local function frame_times(trace, scope, add)
  local frames =
    trace:narrow(trace.frames, trace:window(scope)):where("ts"):with "label = 'frame ' .. frame"
  local whole, note = frames:where "not partial", "The GPU's time in each frame."
  if #whole > 0 then
    frames, note = whole, note .. " Partial frames are left out."
  end
  if #frames > 0 then
    add("Frame times", note, sequences(frames, "context", "Context ", { "busy", "idle" }))
  end
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
local function shaders(trace, scope, add)
  local chosen, which = gpu_frames.chosen(trace, { from = scope.from, to = scope.to })
  local rows = gpu_frames.hot(trace, chosen, "shader", "shader")
  if rows:value "count(shader ~= '(none)')" > 0 then
    add(
      "Shaders",
      ("By own time, which leaves out what overlaps earlier work. %s."):format(which),
      html.table(rows, { "total" }, { calls_per_frame = ".1" }, scope)
    )
  end
end

---@param count integer # of ranks
---@param each integer # of those that share a row and a column
---@return string[] # such as "3" or "8-11"
---@return string[] # the same for the axis, with "" where there is no room
local function rank_titles(count, each)
  local side, titles, labels = math.ceil(count / each), {}, {}
  local step = math.ceil(side / MOST_LABELS)
  if each > 1 then
    step = 3 * step -- a range of ranks is wider than one
  end
  for index = 1, side do
    local first, last = (index - 1) * each, math.min(index * each, count) - 1
    titles[index], labels[index] = tostring(first), ""
    if last > first then
      titles[index] = ("%d-%d"):format(first, last)
    end
    if (index - 1) % step == 0 then
      labels[index] = titles[index]
    end
  end
  return titles, labels
end

local MEASURE_TITLES = { bytes = "Bytes", messages = "Messages" }

---@param trace lutra.Trace
---@param pairs_of_ranks lutra.Table # src, dst, messages and bytes
---@return string
local function matrix(trace, pairs_of_ranks)
  local each, measure = math.ceil(#trace.ranks / MATRIX_SIDE), mpi.measure_of(pairs_of_ranks)
  local titles, labels = rank_titles(#trace.ranks, each)
  local cells = pairs_of_ranks
    :group(
      { "y = src // $each", "x = dst // $each" },
      { value = ("sum(%s)"):format(measure) },
      { each = each }
    )
    :with({ label = "$names[y + 1] .. ' to ' .. $names[x + 1]" }, { names = titles })
  return html.figure(
    MEASURE_TITLES[measure] .. " from each row's rank to each column's",
    charts.heat {
      rows = cells,
      names = titles,
      width = #titles,
      full = cells:value "max(value)",
      axis = labels,
      title = "the rank that receives",
      meaning = MEASURE_TITLES[measure],
    }
  )
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
local function communication(trace, scope, add)
  local pairs_of_ranks = mpi.matrix(trace)
  if #pairs_of_ranks == 0 then
    return
  end
  local figures = { '<div class="square">' .. matrix(trace, pairs_of_ranks) .. "</div>" }
  local sizes = mpi.sizes(trace)
  if #sizes > 0 then
    table.insert(figures, html.figure("Message sizes", html.table(sizes, { "messages" })))
  end
  local named = pairs_of_ranks
    :select("pair = 'rank ' .. src .. ' to rank ' .. dst", "bytes", "messages")
    :sort("-bytes", "-messages")
  add(
    "Communication",
    "Point-to-point messages, and the parts of each alltoallv. "
      .. (pairs_of_ranks:notes()[1] or ""),
    html.grid(figures) .. html.figure("Pairs of ranks", html.table(named, { "bytes" }, nil, scope))
  )
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
local function messages(trace, scope, add)
  if #trace.findings > 0 then
    local rows = trace.findings:with "file = match(tostring(file), '[^/]*$')"
    add("Replay", "What would stop or spoil a replay.", html.table(rows, nil, nil, scope))
  end
  communication(trace, scope, add)
  local ranks = trace.ranks:with {
    "label = 'rank ' .. rank",
    "flops = if flops < 9e18 then round(flops) end", -- more would overflow an integer
  }
  add(
    "Load",
    "The flops of each rank's compute lines.",
    charts.sequence(ranks, { "flops" })
      .. html.table(trace.ranks:sort "-flops", { "flops" }, { flops = ".0" }, scope)
  )
  local collectives = mpi.collectives(trace)
  if #collectives > 0 then
    add(
      "Collectives",
      "The calls of all ranks, and what they put in.",
      html.table(collectives, { "calls" }, { flops = ".0" })
    )
  end
end

-- stylua: ignore
---@type lutra.Picture[]
return {
  { draw = task_waits,     needs = { tasks = { "gid", "submit", "done" }, task_spans = { "state", "dur" } } },
  { draw = training_steps, needs = { steps = { "device", "step", "interval", "forward_backward", "tail" } } },
  { draw = operator_types, needs = { op_types = { "time" } } },
  { draw = added_records,  needs = { additions = { "kind", "type", "field" } } },
  { draw = command_phases, needs = { commands = { "name", "queued_dur", "submitted_dur", "running_dur" } } },
  { draw = frame_times,    needs = { frames = { "ts", "context", "frame", "busy", "idle", "partial" } } },
  { draw = shaders,        needs = { work = { "shader", "own" }, frames = { "frame", "partial" } } },
  { draw = messages,       needs = { ranks = { "rank", "flops" }, messages = { "src", "dst", "bytes" },
                                     collectives = { "action" }, findings = { "file" } } },
}
