-- OpenCL commands, from the events that tell each change of their status.
local commands = {}

local ORDER = { queued = 1, submitted = 2, running = 3, complete = 4 }

---Ids count from 1 in each process, and a trace may hold several runs without naming the process.
---So where a status does not move on, a new command starts.
---@param trace lutra.Trace
---@param lines lutra.Table # command_events
---@return lutra.Table # with `order` and the command's `life`
local function with_lives(trace, lines)
  trace:report {
    kind = "anonymous_commands",
    message = "command lines left out because they have no event_id, as before PoCL 1.4",
    rows = lines:where "not id",
  }
  return lines
    :where("id and phase")
    :with({ order = "$order[phase]" }, { order = ORDER })
    :over({ "process", "id" }, { life = "count(order <= prev(order))" })
end

---A phase counts only if both its ends are there.
---@param trace lutra.Trace
---@param lines lutra.Table
---@return lutra.Table # a row for each command
function commands.all(trace, lines)
  local rows = with_lives(trace, lines:ensure "raw"):group({ "process", "id", "life" }, {
    "name = first(name)",
    "device = first(device)",
    "queue = first(queue)",
    "bytes = first(bytes)",
    "raw = first(raw)",
    "seen = count()",
    "queued = first(phase == 'queued' and ts)",
    "submitted = first(phase == 'submitted' and ts)",
    "start = first(phase == 'running' and ts)",
    "done = first(phase == 'complete' and ts)",
  })
  trace:report {
    kind = "incomplete_commands",
    message = "commands that lack a status, because they failed, were filtered or were lost",
    rows = rows:where "seen < 4",
  }
  trace:report {
    kind = "backwards_commands",
    message = "commands with a phase left out because it ends before it starts",
    rows = rows:where "submitted < queued or start < submitted or done < start",
  }
  return rows:with {
    ts = "queued or submitted or start or done",
    queued_dur = "if submitted >= queued then submitted - queued end",
    submitted_dur = "if start >= submitted then start - submitted end",
    running_dur = "if done >= start then done - start end",
  }
end

-- A command that moves memory is named with one of these verbs and one of these objects, as in `read_buffer`.
local IS_MOVE = {
  read = true,
  write = true,
  copy = true,
  fill = true,
  map = true,
  unmap = true,
  migrate = true,
  svm = true,
}
local MEMORIES = {
  "buffer",
  "buffer_rect",
  "image",
  "image_rect",
  "image2buf",
  "buf2image",
  "image_to_buffer",
  "buffer_to_image",
  "memobj",
  "mem_obj",
  "mem_object",
  "mem_objects",
  "memcpy",
  "memfill",
  "map",
  "unmap",
  "",
}
local IS_MEMORY = {}
for _, memory in ipairs(MEMORIES) do
  IS_MEMORY[memory] = true
end

---@param name string
---@return string? # nil for a command that only orders others
local function kind_of(name)
  local verb, object = name:match "^(%a+)_?(.*)"
  if name == "marker" or name == "barrier" then
    return nil
  elseif IS_MOVE[verb] and IS_MEMORY[object] then
    return "copy"
  end
  return "compute"
end

---Each process numbers its own devices. A command is launched when it is queued.
---@param all lutra.Table # the commands
---@return lutra.Table # as the model `devices` takes its work
function commands.as_work(all)
  local rows = all:where("running_dur"):map("name or ''", "kind:text", kind_of):where "kind"
  if rows:value "count_distinct(process)" > 1 then
    rows = rows:with "device = (tostring(device) or '?') .. ' of process ' .. process"
  end
  return rows:with {
    "launch_ts = if queued_dur or submitted_dur then ts end",
    "launch_dur = if launch_ts then 0ns end",
    "ts = start",
    "dur = running_dur",
    "stream = queue",
  }
end

return commands
