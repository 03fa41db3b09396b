-- A trace as Chrome's JSON, which Perfetto, speedscope and DevTools load. Viewers know processes and
-- threads, so each track is drawn as a thread; and they need the slices of a thread to nest, so those
-- that overlap go on further lanes.
local lutra = require "lutra"

local chrome = {}

---@class lutra.Timeline
---@field format string
---@field slices lutra.Table # `process_name` and `thread`, if it has them, name the process and the track
---@field marks lutra.Table # likewise
---@field counters lutra.Table
---@field sched? lutra.Table # without idle
---@field task_runs? lutra.Table
---@field threads? lutra.Table

-- Made-up pids and tids count from here, above any that a kernel gives.
local MADE_UP = 1 << 23

local PLACE = '"pid":{pid},"tid":{tid},"ts":{time|us}'
local SLICE = '{"ph":"X",' .. PLACE .. ',"dur":{dur|us},"name":{name|json},"cat":{category|json}'

local EVENTS = lutra.template {
  by = "kind",
  between = ",\n",
  cases = {
    process = '{"ph":"M","pid":{pid},"name":"process_name","args":{"name":{name|json}}}',
    track = '{"ph":"M","pid":{pid},"tid":{tid},"name":"thread_name","args":{"name":{name|json}}}',
    slice = SLICE .. "}",
    cpu = SLICE .. ',"args":{"tid":{id}}}',
    run = SLICE .. ',"args":{"gid":{id}}}',
    linked_run = SLICE
      .. ',"bind_id":{task},"flow_in":{resumes},"flow_out":{goes_on},"args":{"gid":{id}}}',
    mark = '{"ph":"i","s":"t",' .. PLACE .. ',"name":{name|json},"cat":"lutra.mark"}',
    counter = '{"ph":"C","pid":{pid},"ts":{time|us},"name":{name|json},"args":{"value":{value}}}',
  },
}

---Text, whatever the column's type.
local function as_text(name)
  return ("%s = %s .. ''"):format(name, name)
end

---@param rows lutra.Table # slices or marks
---@return lutra.Table # with `thread`: the tid, if the row is drawn on a real thread
local function placed(rows)
  return rows:ensure("tid", "process_name", "thread"):with {
    "track_name = thread .. ''",
    "thread = track .. '' == tid .. '' and tid",
    as_text "process",
    as_text "track",
    "name = name .. '' or ''",
  }
end

---@param timeline lutra.Timeline
---@return lutra.Table
local function common_rows(timeline)
  local slices =
    placed(timeline.slices):with { "kind = 'slice'", "category = category .. '' or 'slice'" }
  local marks = placed(timeline.marks):with {
    "name = kind ~= 'instant' and name .. ' (' .. kind .. ')' or name",
    "kind = 'mark'",
  }
  local counters = placed(timeline.counters:ensure "track"):with "kind = 'counter'"
  local place = { "process", "process_name", "track", "track_name", "thread" }
  return slices
    :select("kind", "ts", "dur", "depth", "name", "category", table.unpack(place))
    :concat(
      marks:select("kind", "ts", "name", table.unpack(place)),
      counters:select("kind", "ts", "name", "value", "process")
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
      "kind = (resumes or goes_on) and 'linked_run' or 'run'",
      "ts",
      "dur",
      "depth = 0",
      "name = label or 'task ' .. gid",
      "category = 'lutra.task'",
      "process = (thread_pid or pid) .. ''",
      "track = 'tasks on ' .. (thread_name or 'thread') .. ' ' .. tid",
      "id = gid",
      "task",
      "resumes",
      "goes_on",
      "order = tid"
    )
end

---Everything that is drawn, with `kind`, `process` and `track`.
---@param timeline lutra.Timeline
---@param threads lutra.Table
---@return lutra.Table
local function drawn(timeline, threads)
  local rows = common_rows(timeline)
  rows = timeline.sched and rows:concat(cpu_rows(timeline.sched, threads)) or rows
  rows = timeline.task_runs and rows:concat(task_rows(timeline.task_runs, threads)) or rows
  return rows:ensure("order", "id", "task", "resumes", "goes_on")
end

---@param text string
---@return integer?
local function as_id(text)
  local number = text:find "^[1-9]%d*$" and math.tointeger(tonumber(text))
  return number and number < MADE_UP and number or nil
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
    :group({ "process_key", "process" }, { given_name = "first(process_name) .. ''" })
    :map("process", "thread:int", as_id)
    :map("process", "numbered:bool", is_number)
    :join(threads, "thread")
    :with("numbered_name = numbered and 'process ' .. process")
    :select({
      "process_key",
      "kind = 'process'",
      "pid = thread or $made_up + row()",
      "name = given_name or thread_name or numbered_name or process or 'trace'",
    }, { made_up = MADE_UP })
end

---A real thread keeps its tid, in the first process and on the first lane that it is seen in.
---@param rows lutra.Table
---@param threads lutra.Table
---@return lutra.Table # a row for each `track_key`
local function tracks_of(rows, threads)
  return rows
    :where("kind ~= 'counter'")
    :group(
      { "track_key", "pid", "track", "thread", "lane" },
      { order = "first(order)", given_name = "first(track_name)" }
    )
    :sort("pid", "order", "thread", "track", "lane")
    :over("thread", { is_first = "count() == 1" })
    :map("track", "numbered:bool", is_number)
    :join(threads, "thread")
    :with("numbered_name = numbered and 'track ' .. track")
    :select({
      "track_key",
      "kind = 'track'",
      "pid",
      "tid = is_first and thread or 2 * $made_up + row()",
      "name = thread_name or given_name or numbered_name or track or 'slices'",
      "name = lane > 1 and name .. ' (' .. lane .. ')' or name",
    }, { made_up = MADE_UP })
end

---@param file file*
---@param timeline lutra.Timeline
function chrome.write(file, timeline)
  local threads = (timeline.threads or lutra.builder({}):finish())
    :ensure("tid", "name", "pid")
    :select("thread = tid", "thread_name = name", "thread_pid = pid")
  local rows = drawn(timeline, threads)
    :lanes({ "process", "track", "thread" })
    :with("lane = lane or 1")
    :over("process", { process_key = "first(row())" })
    :over({ "process", "track", "thread", "lane" }, { track_key = "first(row())" })
  local processes = processes_of(rows, threads)
  rows = rows:join(processes:select("process_key", "pid"), "process_key")
  local tracks = tracks_of(rows, threads)
  local origin = rows:value "min(ts) or 0"
  rows = rows
    :join(tracks:select("track_key", "tid"), "track_key")
    :with({ time = "ts - $origin" }, { origin = origin })
  file:write(
    ('{"otherData":{"origin":"%d"},"displayTimeUnit":"ns","traceEvents":[\n'):format(origin)
  )
  EVENTS:write(file, processes:concat(tracks, rows:sort("ts", "-dur", "depth")))
  file:write "\n]}\n"
end

return chrome
