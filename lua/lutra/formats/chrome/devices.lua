-- The work of devices, the host's work and the steps, as the model `devices` takes them.
local lutra = require "lutra"
local names = require "lutra.formats.chrome.names"
local reading = require "lutra.formats.chrome.reading"

local devices = {}

---@param trace lutra.Trace
---@param condition string # on the columns of the kinds
---@param values? table
---@return lutra.Table # the finished spans of those kinds, with `role` and `producer`
local function spans_where(trace, condition, values)
  local events, kinds = trace._track_kinds.events, trace._track_kinds.kinds
  local chosen = kinds:select({
    "process",
    "track",
    "role",
    "producer",
    ("is_chosen = phase == 'X' and (%s)"):format(condition),
  }, values)
  return events:beside(chosen:pick(events, "kind")):where("is_chosen and dur >= 0"):drop "is_chosen"
end

---@param type string
---@param patterns string[]
---@return boolean
local function fits_any(type, patterns)
  for _, pattern in ipairs(patterns) do
    if type:find(pattern) then
      return true
    end
  end
  return false
end

---The producer's own marks decide: a task is work if they cover most of it. A mark that no task is under
---stands for work itself.
---@param tasks lutra.Table # with `type` and `device`
---@param marks lutra.Table # with `device`
---@param never string[]
---@return lutra.Table
local function tasks_under(tasks, marks, never)
  local possible = tasks
    :map("type or ''", "is_never:bool", function(type)
      return fits_any(type, never)
    end)
    :where("not is_never")
    :with "number = row()"
  local covered =
    possible:select("ts", "dur", "device", "number"):intersect(marks:union "device", "device")
  local work = possible
    :join(covered:group("number", "covered = sum(dur)"), "number")
    :where "2 * covered >= dur"
  local bare = marks:with("number = row()"):with("whole = dur"):subtract(work, "device")
  return work:concat(bare:where "2 * dur > whole")
end

---@param trace lutra.Trace
---@param producer lutra.Producer
---@param rows lutra.Table # spans, with their `kind`
---@return lutra.Table # with `device`
local function with_devices(trace, producer, rows)
  return rows:beside(
    trace._track_kinds.kinds:select({ device = producer.device or "process" }):pick(rows, "kind")
  )
end

---@param trace lutra.Trace
---@param producer lutra.Producer
---@param tasks lutra.Table
---@return lutra.Table # those that are work
local function computing_tasks(trace, producer, tasks)
  local rules = assert(producer.tasks)
  trace:report {
    kind = "merged_devices",
    message = "processes of devices that have no number of their own, and are counted with another device",
    count = #tasks:group { "device", "process" } - #tasks:group "device",
  }
  tasks = tasks:match("args", lutra.json { { "type", key = rules.type } })
  local marks = with_devices(trace, producer, spans_where(trace, rules.computing or "false"))
  local work = #marks > 0 and tasks_under(tasks, marks, rules.never or {})
    or tasks:where("type in $compute", rules)
  return work:with "role = 'compute'"
end

---@param rows lutra.Table
---@param keys string[] # of the members of `args` that may hold it
---@return lutra.Table # with `id`
local function with_ids(rows, keys)
  return rows:ensure("id"):drop("id"):match("args", lutra.json { { "id", "int", key = keys } })
end

---Several pieces of work may share a launch, as those of a graph do. Of several calls with one id, the last counts.
---@param work lutra.Table
---@param launches lutra.Table
---@param keys string[]
---@return lutra.Table # with `launch_ts`, `launch_dur` and `launch_track`
local function with_launches(work, launches, keys)
  local calls = with_ids(launches, keys):where("id >= 0"):sort("ts"):group("id", {
    "launch_ts = last(ts)",
    "launch_dur = last(dur)",
    "launch_track = last(track)",
  })
  return with_ids(work, keys):join(calls, "id")
end

---It is the one that has the work's id, or else the innermost one around the launch.
---@param trace lutra.Trace
---@param producer lutra.Producer
---@param work lutra.Table
---@return lutra.Table # `operator`
local function operators_of(trace, producer, work)
  local operators = spans_where(trace, "role == 'operator'")
  local calls = work:group { "launch_ts", "launch_dur", "launch_track" }
  local around = operators
    :select("ts", "dur", "track", "operator = name")
    :drop("raw")
    :concat(calls:select("ts = launch_ts", "dur = launch_dur", "track = launch_track"))
    :nest("track")
    :select("around = operator[parent]")
  local rows =
    work:join(calls:beside(around:tail(#calls)), { "launch_ts", "launch_dur", "launch_track" })
  if not producer.operator_id then
    return rows:select "operator = around"
  end
  local named =
    with_ids(operators, producer.operator_id):where("id > 0"):group("id", "named = last(name)")
  return with_ids(rows, producer.operator_id):join(named, "id"):select "operator = named or around"
end

local FLOW_ID = lutra.json { "id" }

---@param trace lutra.Trace
---@param category string
---@param work lutra.Table
---@return lutra.Table # with `origin_ts`: the start of the arrow that ends where the work starts
local function with_origins(trace, category, work)
  local ends = trace._events
    :where("category == $category and phase in {'s', 'f'}", { category = category })
    :match("raw", FLOW_ID)
  local starts = ends:where("phase == 's'"):group("id", "origin_ts = first(ts)")
  local keys = { "ts", "process", "track" }
  return work:join(
    ends:where("phase == 'f'"):join(starts, "id"):group(keys, "origin_ts = first(origin_ts)"),
    keys
  )
end

local GROUPS = lutra.json { { "group_count", "int", key = "pg_count" } }

---A job with one group of ranks need not name it.
---@param trace lutra.Trace
---@param members { op?: string, group?: string } # of `args`
---@param work lutra.Table
---@return lutra.Table # with `collective` and `group`
local function with_collectives(trace, members, work)
  local function member(column, key, otherwise)
    return work
      :defer(column, function(rows)
        local found = key and rows:match("args", lutra.json { { "found", key = key } })
          or rows:with "found = name"
        return found:select {
          [column] = ("if role == 'communication' then found or %s end"):format(otherwise),
        }
      end)
      :select(column)
  end
  local has_one_group = reading.member(trace, "distributedInfo", GROUPS).group_count == 1
  return work
    :beside(member("collective", members.op, "nil"))
    :beside(member("group", members.group, has_one_group and "'0'" or "nil"))
end

local IS_WORK = "role in {'compute', 'communication', 'copy'}"

---@param trace lutra.Trace
---@param number integer
---@param producer lutra.Producer
---@return lutra.Table
local function work_of(trace, number, producer)
  local function spans(condition)
    return spans_where(trace, ("producer == $number and %s"):format(condition), { number = number })
  end
  local work = with_devices(trace, producer, spans(IS_WORK))
  if producer.tasks then
    work = work:concat(
      computing_tasks(trace, producer, with_devices(trace, producer, spans "role == 'task'"))
    )
  end
  if producer.stream then
    work = work
      :match("args", lutra.json { { "stream", key = producer.stream } })
      :with "track = stream or track"
  end
  if producer.launch_id then
    work = with_launches(work, spans "role == 'launch'", producer.launch_id)
  end
  if producer.origin_flows then
    work = with_origins(trace, producer.origin_flows, work)
  end
  if producer.collective then
    work = with_collectives(trace, producer.collective, work)
  end
  return work
    :ensure("launch_ts", "launch_dur", "launch_track", "origin_ts", "collective", "group")
    :defer("operator", function(rows)
      return operators_of(trace, producer, rows)
    end)
    :select(
      "ts",
      "dur",
      "name",
      "kind = role",
      "device",
      "stream = track",
      "launch_ts",
      "launch_dur",
      "launch_track",
      "operator",
      "origin_ts",
      "collective",
      "group"
    )
end

---@param rows lutra.Table
---@param id string
---@return lutra.Table # in which that column is of numbers, if all its values are
local function as_numbers(rows, id)
  local numbered = rows:per(id, function(distinct)
    return names.with_number(distinct, id .. " .. ''", "number"):select "number"
  end)
  local are_all = numbered:value(("count(%s and not number)"):format(id)) == 0
  return are_all and numbered:with({ [id] = "number" }):drop "number" or rows
end

local DISTRIBUTED = lutra.json { { "rank", "int" }, { "world_size", "int" } }

---@param trace lutra.Trace
---@return { rank?: integer, world_size?: integer }
function devices.place_in_job(trace)
  return reading.member(trace, "distributedInfo", DISTRIBUTED)
end

---@param trace lutra.Trace
---@return lutra.Table
function devices.work(trace)
  local rows = lutra.builder({ "device:text" }):finish()
  for number, producer in ipairs(trace._track_kinds.producers) do
    local work = work_of(trace, number, producer)
    rows = #rows == 0 and work or #work == 0 and rows or rows:concat(work)
  end
  rows = as_numbers(as_numbers(rows:ensure "stream", "device"), "stream")
  for column, value in pairs(devices.place_in_job(trace)) do
    rows = rows:with({ [column] = "$value" }, { value = value })
  end
  return rows
end

---A program writes its events in any order, so a file that is cut may lack work of any time. Where elements are
---damaged, it may lack work on any stream, from the work before them in the file until that stream's next.
---@param trace lutra.Trace
---@return lutra.Table # `coverage`, as the model `devices` takes it
function devices.gaps(trace)
  if trace._is_cut then
    return trace:between():with { "recorded = false", "cause = 'cut'" }
  end
  local holes = trace._holes
  if #holes == 0 then
    return trace:between():head(0):with { "recorded = false", "cause = 'lost'" }
  end
  local work = spans_where(trace, IS_WORK .. " or role == 'task'")
  local last = { last = trace:span():value "number(max(last)) or 0" }
  local placed = work
    :select("start = ts", "ts = position(raw)", "process", "track")
    :over({ "process", "track" }, { "resumed = next(start) or instant($last)" }, last)
    :over({}, "all_resumed = max(resumed)")
  return holes
    :select("ts")
    :asof(placed)
    :where("start")
    :select("ts = start", "dur = all_resumed - ts", "recorded = false", "cause = 'lost'")
end

---@param trace lutra.Trace
---@return lutra.Table # ts, dur, step
function devices.steps(trace)
  return spans_where(trace, "role == 'step'"):select(
    "ts",
    "dur",
    "step = tonumber(match(name, '%d+'))"
  )
end

---It is all that is in no process of a device, and repeats no other time.
---@param trace lutra.Trace
---@return lutra.Table # ts, dur, name, track
function devices.host_work(trace)
  local is_on_device = IS_WORK .. " or role in {'task', 'wait', 'derived', 'sum'}"
  local on_devices =
    trace._track_kinds.kinds:where(is_on_device):group("process"):with "is_device = true"
  return trace.slices
    :with("process = process .. ''")
    :join(on_devices, "process")
    :where("not (is_device or async)")
    :select("ts", "dur", "name", "track")
end

return devices
