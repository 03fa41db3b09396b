-- A trace as Chrome's JSON, which Perfetto, speedscope and DevTools load. Viewers know processes and
-- threads, so each track is drawn as a thread; and they need the slices of a thread to nest, so those
-- that overlap go on further lanes.
local args = require "lutra.layouts.chrome-args"
local lutra = require "lutra"

local chrome = {}

---@class lutra.Timeline
---@field format string
---@field adds_up_own? boolean # slices overlap, and so add up by their `own` time
---@field slices lutra.Table # `process_name` and `thread`, if it has them, name the process and the track
---@field marks lutra.Table # likewise
---@field counters lutra.Table
---@field arrows? lutra.Table # the ends of arrows, placed as slices are, with `kind`, `id` and `category`
---@field sched? lutra.Table # without idle
---@field task_runs? lutra.Table
---@field steps? lutra.Table # ts, dur, step, device
---@field collectives? lutra.Table # ts, dur, step, device, stream, number
---@field threads? lutra.Table
---@field mixes_devices? boolean # of several files, which a reader of the export cannot tell apart
---@field is_combined? boolean # of several files, whose `threads` may take streams with one number for one thread
---@field job_processes? lutra.Table # pid, os_pid, label; only for a job of several ranks, whose rows have `rank`

-- Made-up pids and tids count from here, above any that a kernel gives.
local MADE_UP = 1 << 23

local PLACE = '"pid":{pid},"tid":{tid},"ts":{time|us}'
local SLICE = '{"ph":"X",' .. PLACE .. ',"dur":{dur|us},"name":{name|json},"cat":{category|json}'
local ARROW = PLACE .. ',"id":{id},"name":{name|json},"cat":{category|json}'

-- Viewers ignore the members `process`, `track`, `lutra_depth` and `lutra_self`. With those, lutra reads the
-- file back as the slices that it was made from.
local NESTING = ',"lutra_depth":{depth|json},"lutra_self":{self|json}'

-- These members tell lutra what a rank's own file said of a process.
local OF_RANK =
  '"rank":{rank},"own_name":{given_name|json},"label":{label|json},"os_pid":{os_pid|json}'

local CASES = {
  process_of_rank = '{"ph":"M","pid":{pid},"name":"process_name","args":{"name":{name|json},'
    .. '"process":{process|json},'
    .. OF_RANK
    .. "}}",
  process = '{"ph":"M","pid":{pid},"name":"process_name","args":{"name":{name|json},"process":{process|json}}}',
  track = '{"ph":"M","pid":{pid},"tid":{tid},"name":"thread_name","args":{"name":{name|json},"track":{track|json}}}',
  cpu = SLICE .. ',"args":{"tid":{id}}}',
  run = SLICE .. ',"args":{"gid":{id}}}',
  linked_run = SLICE
    .. ',"bind_id":{task},"flow_in":{resumes},"flow_out":{goes_on},"args":{"gid":{id}}}',
  in_step = SLICE .. ',"args":{"step":{id|json}}}',
  mark = '{"ph":"i","s":"t",' .. PLACE .. ',"name":{name|json},"cat":"lutra.mark"}',
  arrow_start = '{"ph":"s",' .. ARROW .. "}",
  arrow_end = '{"ph":"f","bp":"e",' .. ARROW .. "}",
  counter = '{"ph":"C","pid":{pid},"ts":{time|us},"name":{name|json},"args":{"value":{value}}}',
}

---A slice's `kind` is "slice" and its `arg_mask`, with a "!" if its nesting must be written too.
---@param written_args table<integer, string> # how the args of each mask are written
---@return lutra.Template
local function template_for(written_args)
  local cases = {}
  for kind, case in pairs(CASES) do
    cases[kind] = case
  end
  for mask, written in pairs(written_args) do
    cases["slice" .. mask] = SLICE .. written .. "}"
    cases["slice" .. mask .. "!"] = SLICE .. NESTING .. written .. "}"
  end
  return lutra.template { by = "kind", between = ",\n", cases = cases }
end

---@param rows lutra.Table # slices or marks
---@return lutra.Table # with `thread`: the tid, if the row is drawn on a real thread
local function placed(rows)
  return rows:ensure("tid", "process_name", "thread"):with {
    "track_name = tostring(thread)",
    "process = tostring(process)",
    "track = tostring(track)",
    "thread = if track == tostring(tid) then tid end",
    "name = tostring(name) or ''",
  }
end

---@param timeline lutra.Timeline
---@param own lutra.Table # the slices' args
---@return lutra.Table
local function common_rows(timeline, own)
  local slices = placed(timeline.slices):with "category = tostring(category) or 'slice'"
  local marks = placed(timeline.marks):with {
    "name = if kind and kind ~= 'instant' then name .. ' (' .. kind .. ')' else name end",
    "kind = 'mark'",
  }
  local counters = placed(timeline.counters:ensure "track"):with "kind = 'counter'"
  local place = { "process", "process_name", "track", "track_name", "thread" }
  local owner = { "process" }
  if timeline.job_processes then
    slices, marks, counters = slices:ensure "rank", marks:ensure "rank", counters:ensure "rank"
    table.insert(place, "rank")
    table.insert(owner, "rank")
  end
  local arrows = timeline.arrows
    and placed(timeline.arrows):select("kind", "ts", "name", "category", "id", table.unpack(place))
  return slices
    :select("ts", "dur", "depth", "self", "name", "category", table.unpack(place))
    :beside(own:with "kind = 'slice' .. arg_mask")
    :concat(
      marks:select("kind", "ts", "name", table.unpack(place)),
      counters:select("kind", "ts", "name", "value", table.unpack(owner)),
      arrows
    )
end

---@param sched lutra.Table
---@param threads lutra.Table
---@return lutra.Table
local function cpu_rows(sched, threads)
  return sched:with("thread = tid"):join(threads, "thread"):select(
    "kind = 'cpu'",
    "ts",
    "dur",
    "depth = 0",
    "name = thread_name or 'thread ' .. tid",
    "category = 'lutra.cpu'",
    "process = 'CPUs'",
    "track = 'CPU ' .. cpu",
    "id = tid",
    "order = cpu"
  )
end

---@param runs lutra.Table
---@param threads lutra.Table
---@return lutra.Table
local function task_rows(runs, threads)
  return runs
    :over("task", { resumes = "count() > 1", goes_on = "next(ts) ~= nil" })
    :with("thread = tid")
    :join(threads, "thread")
    :select(
      "kind = if resumes or goes_on then 'linked_run' else 'run' end",
      "ts",
      "dur",
      "depth = 0",
      "name = label or 'task ' .. gid",
      "category = 'lutra.task'",
      "process = tostring(thread_pid or pid)",
      "track = 'tasks on ' .. (thread_name or 'thread') .. ' ' .. tid",
      "id = gid",
      "task",
      "resumes",
      "goes_on",
      "order = tid"
    )
end

---@param rows lutra.Table # with ts, dur, step and device
---@param columns string[] # name, category and track
---@param is_job boolean # whose ranks may give their devices the same numbers
---@return lutra.Table
local function step_rows(rows, columns, is_job)
  local shared =
    { "kind = 'in_step'", "ts", "dur", "depth = 0", "id = step", "process = tostring(device)" }
  local steps =
    rows:select(shared):beside(rows:select(columns)):with "process_name = 'device ' .. process"
  if not is_job then
    return steps
  end
  return steps
    :beside(rows:ensure("rank"):select "rank")
    :with "process = if rank then process_name .. ' (rank ' .. rank .. ')' else process end"
end

local STEP = { "name = 'step ' .. step", "category = 'lutra.step'", "track = 'steps'" }
local COLLECTIVE = {
  "name = 'collective ' .. number",
  "category = 'lutra.collective'",
  "track = 'collectives on stream ' .. stream",
}

---Everything that is drawn, with `kind`, `process` and `track`.
---@param timeline lutra.Timeline
---@param own lutra.Table # the slices' args
---@param threads lutra.Table
---@return lutra.Table
local function drawn(timeline, own, threads)
  local parts, is_job = {}, timeline.job_processes ~= nil
  if timeline.sched then
    table.insert(parts, cpu_rows(timeline.sched, threads))
  end
  if timeline.task_runs then
    table.insert(parts, task_rows(timeline.task_runs, threads))
  end
  if timeline.steps then
    table.insert(parts, step_rows(timeline.steps, STEP, is_job))
  end
  if timeline.collectives then
    table.insert(parts, step_rows(timeline.collectives, COLLECTIVE, is_job))
  end
  return common_rows(timeline, own)
    :concat(table.unpack(parts))
    :ensure("order", "id", "task", "resumes", "goes_on")
end

---@param text string
---@return integer? # if it may be an id that a kernel gave
local function as_id(text)
  local number = math.tointeger(tonumber(text))
  if text:find "^[1-9]%d*$" and number and number < MADE_UP then
    return number
  end
end

---@param text string
---@return boolean
local function is_number(text)
  return text:find "^%-?%d+$" ~= nil
end

---@param rows lutra.Table
---@param threads lutra.Table
---@return lutra.Table # a row for each `process_key`
local function processes_of(rows, threads)
  return rows
    :group({ "process_key", "process" }, { given_name = "tostring(first(process_name))" })
    :map("process", "thread:int", as_id)
    :map("process", "numbered:bool", is_number)
    :join(threads, "thread")
    :with("numbered_name = if numbered then 'process ' .. process end")
    :select({
      "process_key",
      "kind = 'process'",
      "given_name",
      "process",
      "pid = thread or $made_up + row()",
      "name = given_name or thread_name or numbered_name or process or 'trace'",
    }, { made_up = MADE_UP })
end

---@param processes lutra.Table
---@param rows lutra.Table # with `rank`
---@param known lutra.Table # pid, os_pid, label
---@return lutra.Table # in which the name of a rank's process ends in that rank
local function with_ranks(processes, rows, known)
  return processes
    :join(rows:where("rank"):group("process_key", "rank = first(rank)"), "process_key")
    :join(known:select("process = tostring(pid)", "os_pid", "label"), "process")
    :with {
      "ending = ' (rank ' .. rank .. ')'",
      "name = if rank and not contains(name, ending) then name .. ending else name end",
      "kind = if rank then 'process_of_rank' else kind end",
    }
end

---A real thread keeps its tid, in the first process and on the first lane that it is seen in.
---@param rows lutra.Table
---@param threads lutra.Table
---@param is_combined boolean
---@return lutra.Table # a row for each `track_key`
local function tracks_of(rows, threads, is_combined)
  return rows
    :where("kind ~= 'counter'")
    :group(
      { "track_key", "pid", "track", "thread", "lane" },
      { order = "first(order)", given_name = "first(track_name)", owner = "first(process)" }
    )
    :sort("pid", "order", "thread", "track", "lane")
    :over("thread", { is_first = "count() == 1" })
    :map("track", "numbered:bool", is_number)
    :join(threads, "thread")
    :with("numbered_name = if numbered then 'track ' .. track end")
    :with(
      "is_elsewhere = $is_combined and tostring(thread_pid) ~= owner",
      { is_combined = is_combined }
    )
    :select({
      "track_key",
      "kind = 'track'",
      "track",
      "pid",
      "tid = if is_first and thread then thread else 2 * $made_up + row() end",
      "name = if is_elsewhere then given_name or thread_name else thread_name or given_name end",
      "name = name or numbered_name or track or 'slices'",
      "name = if lane > 1 then name .. ' (' .. lane .. ')' else name end",
    }, { made_up = MADE_UP })
end

---@param rows lutra.Table # in the order in which they are written
---@return lutra.Table # in which a slice's `kind` says whether its times alone would give another depth or self time
local function with_odd_nesting(rows)
  local by_time = rows:select("ts", "dur", "track_key"):nest "track_key"
  return rows:beside(by_time:select("depth_by_time = depth", "self_by_time = self")):with {
    "has_odd_depth = depth ~= nil and depth ~= depth_by_time",
    "has_odd_self = self ~= nil and self ~= self_by_time",
    "is_slice = arg_mask ~= nil",
    "kind = if is_slice and (has_odd_depth or has_odd_self) then kind .. '!' else kind end",
  }
end

---@param timeline lutra.Timeline
---@param origin integer
---@param unit? lutra.Unit # of the times
---@return string
local function opening(timeline, origin, unit)
  local about = ('"origin":"%d","format":%s'):format(origin, lutra.filter(timeline.format, "json"))
  if timeline.mixes_devices then
    about = about .. ',"devices":"mixed"'
  end
  if timeline.adds_up_own then
    about = about .. ',"adds_up":"own"'
  end
  if unit == "ticks" then
    about = about .. ',"unit":"ticks"'
  end
  return ('{"otherData":{%s},"displayTimeUnit":"ns","traceEvents":[\n'):format(about)
end

---@param file file*
---@param timeline lutra.Timeline
function chrome.write(file, timeline)
  local threads = (timeline.threads or lutra.builder({}):finish())
    :ensure("tid", "name", "pid")
    :select("thread = tid", "thread_name = name", "thread_pid = pid")
  local own, written_args = args.of(timeline.slices)
  local rows = drawn(timeline, own, threads)
    :lanes({ "process", "track", "thread" })
    :with("lane = lane or 1")
    :over("process", { process_key = "first(row())" })
    :over({ "process", "track", "thread", "lane" }, { track_key = "first(row())" })
  local processes = processes_of(rows, threads)
  if timeline.job_processes then
    processes = with_ranks(processes, rows, timeline.job_processes)
  else
    processes = processes:ensure("rank", "label", "os_pid")
  end
  rows = rows:join(processes:select("process_key", "pid"), "process_key")
  local tracks = tracks_of(rows, threads, timeline.is_combined == true)
  local origin = rows:value "min(ts) or 0"
  rows = rows
    :join(tracks:select("track_key", "tid"), "track_key")
    :with({ time = "ts - $origin" }, { origin = origin })
  file:write(opening(timeline, origin, rows:unit "ts"))
  rows = with_odd_nesting(rows:sort("ts", "-dur", "depth"))
  template_for(written_args):write(file, processes:concat(tracks, rows))
  file:write "\n]}\n"
end

return chrome
