-- The work of devices, the host's work and the steps, as the model `devices` takes them.
local ascend = require "lutra.formats.chrome.ascend"
local collectives = require "lutra.formats.chrome.collectives"
local exported = require "lutra.formats.chrome.exported"
local kinds = require "lutra.formats.chrome.kinds"
local launches = require "lutra.formats.chrome.launches"
local lutra = require "lutra"
local names = require "lutra.formats.chrome.names"
local places = require "lutra.formats.common.place"
local reading = require "lutra.formats.chrome.reading"

local devices = {}

-- The columns of `device_work` that only some producers fill.
-- stylua: ignore
local OPTIONAL = {
  "launch_ts", "launch_dur", "launch_track", "origin_ts", "origin_track", "operator", "collective", "group",
  "group_size", "collective_id",
}

local IS_WORK = "role in {'compute', 'communication', 'copy'}"

---@param found lutra.ChromeKinds
---@param condition string # on the columns of the kinds
---@param values? table<string, any>
---@return lutra.Table # the finished spans of those kinds, with `role` and `producer`
local function spans_where(found, condition, values)
  local chosen = found.kinds:select({
    "track",
    "role",
    "producer",
    ("is_chosen = phase == 'X' and (%s)"):format(condition),
  }, values)
  if found.kinds:has "job_rank" then
    chosen = chosen:beside(found.kinds:select "job_rank")
  end
  local rows = found.events:beside(chosen:pick(found.events, "kind"))
  return rows:where("is_chosen and dur >= 0"):drop "is_chosen"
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

---A task is work if the producer's marks cover most of it. A mark that is mostly without a task is work itself.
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

---The ranks in the export of a job may give their devices the same numbers, so there a device is "0 of rank 1".
---@param trace lutra.Trace
---@param producer lutra.Producer
---@return lutra.Table # the `device` of each kind
local function devices_of_kinds(trace, producer)
  local rows = kinds.of(trace).kinds
  local is_job = rows:has "job_rank"
  if is_job then
    rows = rows:with "process = if job_rank >= 0 and os_pid then os_pid else process end"
  end
  rows = rows:with { device = producer.device or "process" }
  if producer.ascend_folder then
    rows = ascend.with_devices(trace, rows)
  end
  if is_job then
    return rows:select "device = if job_rank >= 0 then device .. ' of rank ' .. job_rank else tostring(device) end"
  end
  return rows:select "device"
end

---@param trace lutra.Trace
---@param producer lutra.Producer
---@param rows lutra.Table # spans, with their `kind`
---@return lutra.Table # with `device`
local function with_devices(trace, producer, rows)
  return rows:beside(devices_of_kinds(trace, producer):pick(rows, "kind"))
end

---@param trace lutra.Trace
---@param found lutra.ChromeKinds
---@param producer lutra.Producer
---@param tasks lutra.Table
---@return lutra.Table # those that are work
local function computing_tasks(trace, found, producer, tasks)
  local rules = assert(producer.tasks)
  trace:report {
    kind = "merged_devices",
    message = "processes of devices that have no number of their own, and are counted with another device",
    count = #tasks:group { "device", "process" } - #tasks:group "device",
  }
  tasks = tasks:match("args", lutra.json { { "type", key = rules.type } })
  local marks = with_devices(trace, producer, spans_where(found, rules.computing or "false"))
  local work
  if #marks > 0 then
    work = tasks_under(tasks, marks, rules.never or {})
  else
    work = tasks:where("type in $compute", rules)
  end
  return work:with "role = 'compute'"
end

---@param work lutra.Table # with the `message` size of each collective
---@param key? string # the member of `args` that holds a copy's size
---@return lutra.Table # with `bytes`
local function with_bytes(work, key)
  return work:defer("bytes:bytes", function(rows)
    if not key then
      return rows:select "bytes = message"
    end
    local copies =
      rows:where("role == 'copy'"):match("args", lutra.json { { "size", "int", key = key } })
    return rows:beside(copies:select "size", "role == 'copy'"):select "bytes = message or size"
  end)
end

---@param trace lutra.Trace
---@param found lutra.ChromeKinds
---@param number integer # of the producer
---@return lutra.Table
local function work_of(trace, found, number)
  local producer = found.producers[number]
  local function spans(condition)
    return spans_where(found, "producer == $number and " .. condition, { number = number })
  end
  local work = with_devices(trace, producer, spans(IS_WORK))
  if producer.tasks then
    local tasks = with_devices(trace, producer, spans "role == 'task'")
    work = work:concat(computing_tasks(trace, found, producer, tasks))
  end
  if producer.stream then
    work = work
      :match("args", lutra.json { { "stream", key = producer.stream } })
      :with "track = stream or track"
  end
  if producer.launch_id then
    work = launches.with_calls(work, spans "role == 'launch'", producer.launch_id)
  end
  if producer.origin_flows then
    work = launches.with_origins(trace, work, producer.origin_flows)
  end
  if producer.ascend_folder then
    local is_collective = "role == 'communication'"
    local described = ascend.collectives(trace, work:where(is_collective):select("name", "args"))
    work = work:beside(described:drop "raw", is_collective)
  elseif producer.collective then
    work = collectives.added_to(trace, producer.collective, work)
  end
  work = work:ensure("message", table.unpack(OPTIONAL))
  if producer.operator_id then
    work = work:defer("operator", function(rows)
      return launches.operators(rows, spans "role == 'operator'", producer.operator_id)
    end)
  end
  return with_bytes(work, producer.bytes):select(
    "ts",
    "dur",
    "name",
    "kind = role",
    "device",
    "stream = track",
    "bytes",
    table.unpack(OPTIONAL)
  )
end

---@param rows lutra.Table
---@param id string
---@return lutra.Table # in which that column holds numbers, if all its values are numbers
local function as_numbers(rows, id)
  local numbered = rows:per(id, function(distinct)
    return names.with_number(distinct, ("tostring(%s)"):format(id), "number"):select "number"
  end)
  if numbered:value(("count(%s and not number)"):format(id)) > 0 then
    return rows
  end
  return numbered:with({ [id] = "number" }):drop "number"
end

local DISTRIBUTED = lutra.json { { "rank", "int" }, { "world_size", "int" } }

---PyTorch says it in the trace, and Ascend's profiler in the files around it.
---@param trace lutra.Trace
---@return lutra.JobPlace
function devices.place_in_job(trace)
  local place = reading.member(trace, "distributedInfo", DISTRIBUTED)
  if place.rank or exported.is(trace) or not ascend.is(trace) then
    return place
  end
  return ascend.place(trace)
end

---@param trace lutra.Trace
---@return lutra.Table
function devices.work(trace)
  local found = kinds.of(trace)
  local rows = lutra.builder({ "device:text" }):finish()
  if exported.mixes_devices(trace) then
    return rows
  end
  for number = 1, #found.producers do
    local work = work_of(trace, found, number)
    if #rows == 0 then
      rows = work
    elseif #work > 0 then
      rows = rows:concat(work)
    end
  end
  rows = as_numbers(as_numbers(rows:ensure "stream", "device"), "stream")
  return places.added_to(rows, devices.place_in_job(trace))
end

---A program writes its events in any order, so a file that is cut may lack work at any time. Where events are
---damaged, the gap runs from the work before them in the file until every stream so far has resumed.
---@param trace lutra.Trace
---@return lutra.Table # `coverage`, as the model `devices` takes it
function devices.gaps(trace)
  if kinds.check_ending(trace) then
    return trace:between():with { "recorded = false", "cause = 'cut'" }
  end
  local holes = reading.holes(trace)
  if #holes == 0 then
    return trace:between():head(0):with { "recorded = false", "cause = 'lost'" }
  end
  local work = spans_where(kinds.of(trace), IS_WORK .. " or role == 'task'")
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

---@param trace lutra.Trace # the export of a job
---@param rows lutra.Table # with `job_rank`
---@return lutra.Table # each row once for each `device` of its rank
local function on_own_devices(trace, rows)
  local found = kinds.of(trace)
  local owners = lutra.builder({ "device:text", "job_rank:int" }):finish()
  for number, producer in ipairs(found.producers) do
    local own = found.kinds:beside(devices_of_kinds(trace, producer)):where(
      ("producer == $number and (%s or role == 'task')"):format(IS_WORK),
      { number = number }
    )
    owners = owners:concat(own:group { "device", "job_rank" })
  end
  if #owners == 0 then
    return rows
  end
  return rows:join(owners, "job_rank"):where "device"
end

---@param trace lutra.Trace
---@return lutra.Table # ts, dur, step; and `device` in the export of a job
function devices.steps(trace)
  local found = kinds.of(trace)
  local spans = spans_where(found, "role == 'step'")
  local steps = spans:select("ts", "dur", "step = tonumber(match(name, '%d+'))")
  if spans:has "job_rank" then
    return on_own_devices(trace, steps:beside(spans:select "job_rank")):drop "job_rank"
  end
  return steps
end

---@param found lutra.ChromeKinds
---@param slices lutra.Table # with `args`
---@return lutra.Table # with the `shape` of their inputs
local function with_shapes(found, slices)
  for _, producer in ipairs(found.producers) do
    if producer.shape then
      return slices:defer("shape", function(rows)
        return rows:match("args", lutra.json { { "shape", key = producer.shape } })
      end)
    end
  end
  return slices:ensure "shape"
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `process`, as text
---@return lutra.Table # without it; in the export of a job, each row once for each `device` of its rank
local function for_own_devices(trace, rows)
  local found = kinds.of(trace)
  if not found.kinds:has "job_rank" then
    return rows:drop "process"
  end
  local ranked = rows:join(found.kinds:group("process", "job_rank = first(job_rank)"), "process")
  return on_own_devices(trace, ranked):drop("process", "job_rank")
end

local HOST_ROLES = {
  launch = "call",
  operator = "operator",
  annotation = "annotation",
  step = "annotation",
  ["function"] = "function",
}

---The host's work is every slice on a thread, unless its process is a device or holds sums of other slices.
---@param trace lutra.Trace
---@return lutra.Table # ts, dur, name, track, role, shape; and `device` in the export of a job
function devices.host_work(trace)
  local found, is_on_device =
    kinds.of(trace), IS_WORK .. " or role in {'task', 'wait', 'derived', 'sum'}"
  local slices = trace.slices
    :with("process = tostring(process)")
    :anti_join(found.kinds:where(is_on_device), "process")
    :where "not async"
  local rows = with_shapes(found, slices):select(
    { "ts", "dur", "name", "track", "role = $roles[role]", "shape", "process" },
    { roles = HOST_ROLES }
  )
  return for_own_devices(trace, rows)
end

local LINK =
  { "ts", "track", "forward_ts = start_ts", "forward_track = start_track", "process = own_process" }

---@param trace lutra.Trace
---@return lutra.Table # ts, track, forward_ts, forward_track
function devices.backward_links(trace)
  local rows =
    lutra.builder({ "ts:instant", "track", "forward_ts:instant", "forward_track" }):finish()
  for _, producer in ipairs(kinds.of(trace).producers) do
    if producer.backward_flows then
      local arrows = launches.arrows(trace, producer.backward_flows)
      rows = rows:concat(for_own_devices(trace, arrows:select(LINK)))
    end
  end
  return rows
end

---An export has the counters that were made of these, and so gives none.
---@param trace lutra.Trace
---@return lutra.Table # ts, device, allocated, reserved, track
function devices.memory(trace)
  local rows = lutra.builder({ "ts:instant", "device:int" }):finish()
  for _, producer in ipairs(kinds.of(trace).producers) do
    local members = producer.memory
    if producer.ascend_folder and not exported.is(trace) then
      rows = rows:concat(ascend.memory(trace))
    elseif members and not exported.is(trace) then
      local samples = exported.events(trace):where("name == $name", members):match(
        "args",
        lutra.json {
          { "device", "int", key = members.device },
          { "type", "int", key = members.type },
          { "allocated", "bytes", key = members.allocated },
          { "reserved", "bytes", key = members.reserved },
        }
      )
      samples = samples:where("device >= 0 and (allocated or reserved)"):where(members.is_device)
      rows = rows:concat(samples:select("ts", "device", "allocated", "reserved", "track"))
    end
  end
  return rows
end

return devices
