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
  for _, state in ipairs {
    { "waiting", "From submit to start" },
    { "running", "Runs" },
    { "blocked", "Blocks" },
  } do
    local rows = spans:where("state == $state", { state = state[1] })
    figures[#figures + 1] = #rows > 0 and html.figure(state[2], charts.histogram(rows, "dur"))
      or nil
  end
  add(
    "Task waits",
    "FFRT's tasks by label. A wait lasts from the submit, or the end of a delay, "
      .. "to the first start, and running is time on a worker.",
    html.grid(figures)
      .. html.table(
        names.of_processes(trace, labels:drop "wait_p99"):sort "-wait_max",
        { "wait_max" },
        nil,
        scope
      )
  )
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
local function training_steps(trace, scope, add)
  local parts, figures = { "interval", "forward_backward", "tail" }, {}
  local steps = trace:narrow(trace.steps, trace:window(scope)):with "label = 'step ' .. step"
  local later = steps:where "step > 1"
  steps = #later > 0 and later or steps
  for _, device in steps:group("device"):head(MOST_SERIES):rows() do
    local rows = steps:where("device == $device", { device = device })
    figures[#figures + 1] = html.figure("Device " .. device, charts.sequence(rows, parts))
  end
  if #figures > 0 then
    add(
      "Steps",
      #later > 0 and "The first step warms up, and is left out." or "",
      table.concat(figures)
    )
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
  local rows, titles, series =
    totals:select("name", "kind = kind == 'compute' and 'kernel' or kind", "count"),
    phase_names(trace),
    {}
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
  local frames, figures = trace:narrow(trace.frames, trace:window(scope)):where "ts", {}
  local whole = frames:where "not partial"
  frames = (#whole > 0 and whole or frames):with "label = 'frame ' .. frame"
  for _, context in frames:group("context"):head(MOST_SERIES):rows() do
    local rows = frames:where("context == $context", { context = context })
    figures[#figures + 1] =
      html.figure("Context " .. context, charts.sequence(rows, { "busy", "idle" }))
  end
  if #figures > 0 then
    add(
      "Frame times",
      "The GPU's time in each frame." .. (#whole > 0 and " Partial frames are left out." or ""),
      table.concat(figures)
    )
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

---@param trace lutra.Trace
---@param pairs_of_ranks lutra.Table # src, dst, messages and bytes
---@return string
local function matrix(trace, pairs_of_ranks)
  local count = #trace.ranks
  local each = (count + MATRIX_SIDE - 1) // MATRIX_SIDE
  local side, titles = (count + each - 1) // each, {}
  for index = 1, side do
    local first, last = (index - 1) * each, math.min(index * each, count) - 1
    titles[index] = last > first and ("%d-%d"):format(first, last) or tostring(first)
  end
  local measure = pairs_of_ranks:value "count(not bytes) == 0 and sum(bytes) > 0" and "sum(bytes)"
    or "sum(messages)"
  local cells = pairs_of_ranks
    :group({ "y = src // $each", "x = dst // $each" }, { value = measure }, { each = each })
    :with({ label = "$names[y + 1] .. ' to ' .. $names[x + 1]" }, { names = titles })
  local full = cells:value "max(value)"
  local labels, step = {}, (side + MOST_LABELS - 1) // MOST_LABELS * (each > 1 and 3 or 1)
  for index, title in ipairs(titles) do
    labels[index] = (index - 1) % step == 0 and title or ""
  end
  local what = measure == "sum(bytes)" and "Bytes" or "Messages"
  return html.figure(
    what .. " from each row's rank to each column's",
    charts.heat {
      rows = cells,
      names = titles,
      width = side,
      full = full,
      axis = labels,
      title = "the rank that receives",
      meaning = what,
    }
  )
end

---@param trace lutra.Trace
---@param scope lutra.ReportScope
---@param add lutra.AddSection
local function messages(trace, scope, add)
  if #trace.findings > 0 then
    add("Replay", "What would stop or spoil a replay.", html.table(trace.findings, nil, nil, scope))
  end
  local pairs_of_ranks = mpi.matrix(trace)
  if #pairs_of_ranks > 0 then
    local sizes = mpi.sizes(trace)
    local named =
      pairs_of_ranks:select("pair = 'rank ' .. src .. ' to rank ' .. dst", "bytes", "messages")
    add(
      "Communication",
      "Point-to-point messages, and the parts of each alltoallv. "
        .. (pairs_of_ranks:notes()[1] or ""),
      html.grid {
        '<div class="square">' .. matrix(trace, pairs_of_ranks) .. "</div>",
        #sizes > 0 and html.figure("Message sizes", html.table(sizes, { "messages" })) or nil,
      }
        .. html.figure(
          "Pairs of ranks",
          html.table(named:sort("-bytes", "-messages"), { "bytes" }, nil, scope)
        )
    )
  end
  local ranks =
    trace.ranks:with { "label = 'rank ' .. rank", "flops = flops < 9e18 and round(flops)" }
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
                                     collectives = { "action" }, findings = {} } },
}
