-- OpenCL commands, from the lines that PoCL writes as each changes status: to LTTng or to its own log.
local commands = {}

local ORDER = { queued = 1, submitted = 2, running = 3, complete = 4 }

---Ids count from 1 in each process, and a trace may hold several runs without naming the process.
---So where a status does not move on, a new command starts.
---@param trace lutra.Trace
---@param lines lutra.Table # ts, process, id, phase, label, device and payload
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
---@return lutra.Table # and each command's first `payload`
function commands.from(trace, lines)
  local rows = with_lives(trace, lines):group({ "process", "id", "life" }, {
    "name = first(label)",
    "device = first(device)",
    "payload = first(payload)",
    "raw = first(raw)",
    "seen = count()",
    "queued = first(order == 1 and ts)",
    "submitted = first(order == 2 and ts)",
    "start = first(order == 3 and ts)",
    "done = first(order == 4 and ts)",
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
    queued_dur = "submitted >= queued and submitted - queued",
    submitted_dur = "start >= submitted and start - submitted",
    running_dur = "done >= start and done - start",
  }
end

---@param rows lutra.Table # from `commands.from`, with `queue` and `bytes`
---@return lutra.Table
function commands.table(rows)
  return rows:select(
    "process",
    "id",
    "name",
    "device",
    "queue",
    "ts",
    "queued_dur",
    "submitted_dur",
    "running_dur",
    "start",
    "bytes"
  )
end

---Only running is the device's time; the waits before it are in `commands`.
---@param trace lutra.Trace
---@return lutra.Table
function commands.slices(trace)
  return trace.commands:where("running_dur"):select(
    "ts = start",
    "dur = running_dur",
    "self = dur",
    "depth = 0",
    "name",
    "category = 'running'",
    "process",
    "track = 'queue ' .. (queue .. '' or '?')"
  )
end

---@param trace lutra.Trace
---@return lutra.Table
function commands.marks(trace)
  return trace.commands:where("not running_dur"):select(
    "ts",
    "kind = start and 'unfinished' or 'untimed'",
    "name",
    "process",
    "track = 'queue ' .. (queue .. '' or '?')"
  )
end

local QUEUES_SHOWN = 8

---For how much of the trace something runs on each device or queue.
---@param trace lutra.Trace
---@param key string
---@param facts lutra.Fact[]
local function add_use(trace, key, facts)
  local span = trace:span():select("dur = last - first"):get "dur"
  local keys = key == "queue" and { "process", key } or { key }
  local busy = trace.commands
    :where("running_dur and " .. key)
    :with({ ts = "start", dur = "running_dur" })
    :own_time(keys)
    :group(keys, { busy = "sum(own)" })
  for _, row in ipairs(busy:sort("-busy"):head(QUEUES_SHOWN):records()) do
    local name = ("%s %d%s busy"):format(key, row[key], row.process and " of " .. row.process or "")
    facts[#facts + 1] = span > 0 and { name, 100 * row.busy / span, "percent" } or nil
  end
end

---@param trace lutra.Trace
---@return lutra.Fact[]
function commands.headline(trace)
  local rows = trace.commands
  if #rows == 0 then
    return {}
  end
  local facts = { { "commands", #rows } }
  facts[2] = rows:value "count(running_dur)" > 0
      and { "running time", rows:value "sum(running_dur)", "duration" }
    or nil
  add_use(trace, "device", facts)
  add_use(trace, "queue", facts)
  return facts
end

return commands
