-- PoCL's tables, from its LTTng tracepoints.
local commands = require "lutra.formats.pocl.commands"
local payload = require "lutra.formats.lttng.payload"
local phases = require "lutra.formats.pocl.phases"

local pocl = {}

---@type table<string, fun(trace: lutra.Trace): any, any>
local tables = {}
pocl.tables = tables

local COMMON = payload:pick {
  { "event_id", "int" },
  { "msg_id", "int" },
  { "status", "id", key = { "evt_status", "event_status", "status" } },
  { "device", "id", key = { "dev_id", "local_did" } },
  "kernel_name",
}
local OBJECT = payload:pick {
  { "object", "int", key = phases.object_keys },
  { "context", "int", key = "context_id" },
}
local WORK = payload:pick {
  { "queue", "int", key = "queue_id" },
  {
    "bytes",
    "bytes",
    key = { "size", "read_size", "write_size", "copy_size", "buffer_size", "fill_size" },
  },
  { "x", "int" },
  { "y", "int" },
  { "z", "int" },
}
-- In the server's reply, `queue_id` really holds a flag for failure.
local MESSAGE = payload:pick { { "type", "int" }, { "failure", "int", key = "queue_id" } }

local providers = {}
for name in pairs(phases.tracepoints) do
  providers[name:match "^[^:]*"] = true
end

---@param name string
---@return boolean? ours
---@return string? kind
---@return string? tracepoint
local function meaning(name)
  return providers[name:match "^[^:]*"], phases.tracepoints[name], name:match "[^:]*$"
end

---@param kind string
---@param status? integer
---@return string?
local function phase_of(kind, status)
  local statuses = phases.statuses[kind]
  return not statuses and "instant" or status and (statuses[status] or statuses.other)
end

---Each of PoCL's events with its meaning. `id` is a command's event_id, or else the msg_id.
function tables.points(trace)
  local rows =
    trace.events:map("name", { "ours:bool", "kind:text", "tracepoint:text" }, meaning):where "ours"
  local unknown = rows:where "not kind"
  trace:report {
    kind = "unknown_tracepoints",
    message = ("events of tracepoints that formats/pocl/phases.lua does not list (%s)"):format(
      unknown:group("name"):head(20):value "concat(name, ', ')"
    ),
    rows = unknown,
    example = "",
  }
  rows = rows
    :match("payload", COMMON)
    :map({ "kind", "status" }, "phase:text", function(kind, status)
      return kind and phase_of(kind, status)
    end)
  trace:report {
    kind = "unknown_status",
    message = "events left out because their status is unknown",
    rows = rows:where "kind and not phase",
  }
  return rows:select(
    "ts",
    "process",
    "tracepoint",
    "kind",
    "phase",
    "id = kind == 'command' and event_id or msg_id",
    "event_id",
    "device",
    "label = kernel_name or tracepoint",
    "payload"
  )
end

function tables.commands(trace)
  return commands.table(
    commands.from(trace, trace.points:where "kind == 'command'"):match("payload", WORK)
  )
end

---The server's calls that enqueue work. A rectangle's `x` is in bytes for a buffer, and in pixels for an image.
function tables.enqueues(trace)
  return trace.points
    :where("kind == 'enqueue'")
    :over(
      { "process", "id", "tracepoint" },
      { dur = "phase == 'begin' and next(phase) == 'end' and next(ts) - ts" }
    )
    :where("dur")
    :match("payload", WORK)
    :select(
      "ts",
      "dur",
      "name = tracepoint",
      "process",
      "id",
      "device",
      "queue",
      "bytes = bytes or contains(name, 'buffer') and bytes(x * y * z)"
    )
end

---Events that fire twice, identically, give the `dur` of the first of each two.
---@param rows lutra.Table
---@return lutra.Table
local function first_of_twins(rows)
  return rows
    :over(
      { "process", "kind", "tracepoint", "id", "object" },
      { "nth = count()", "dur = next(ts) - ts" }
    )
    :where "nth % 2 == 1"
end

function tables._objects(trace)
  return trace.points
    :where("phase == 'instant' and kind ~= 'request' and kind ~= 'reply'")
    :match("payload", OBJECT)
end

---Events of objects, with the object's and its context's id.
function tables.object_events(trace)
  return trace._objects:select("ts", "process", "tracepoint", "kind", "object", "context")
end

local SIDE = "side = starts(kind, 'server') and 'server' or 'client'"

function tables.builds(trace)
  return first_of_twins(trace._objects:where "ends(kind, 'build')"):select(
    "ts",
    "dur",
    "process",
    SIDE,
    "program = object"
  )
end

function tables.objects(trace)
  local changes = trace._objects:where "not ends(kind, 'build')"
  return changes
    :where("not starts(kind, 'server')")
    :concat(first_of_twins(changes:where "starts(kind, 'server')"))
    :sort("position(raw)")
    :with({
      SIDE,
      "creates = ends(kind, 'create')",
      "type = sub(tracepoint, creates and 8 or 6, -1)",
    })
    :over(
      { "process", "side", "type", "object" },
      { freed = "next(creates) == false and next(ts)" }
    )
    :where("creates")
    :select(
      "process",
      "side",
      "type",
      "id = object",
      "name = label ~= tracepoint and label",
      "created = ts",
      "freed",
      "create_dur = dur"
    )
end

---@param kind string
---@param phase string
---@return string
local function when(kind, phase)
  return ("first(kind == '%s' and phase == '%s' and ts)"):format(kind, phase)
end

---A message's id joins the client's side to the server's. `dur` is the round trip, and `server_dur`
---the time from request to reply, which includes the work.
function tables.messages(trace)
  local rows = trace.points
    :where(
      "phase and (kind == 'send' or kind == 'receive' or kind == 'request' or kind == 'reply')"
    )
    :match("payload", MESSAGE)
  local client = rows
    :where("kind == 'send' or kind == 'receive'")
    :over({ "process", "id" }, { life = "count(kind == 'send' and phase == 'begin')" })
    :group({ "process", "id", "life" }, {
      "event_id = first(event_id)",
      "type = first(kind == 'send' and type)",
      "ts = first(ts)",
      ("dur = %s - %s"):format(when("receive", "end"), when("send", "begin")),
      ("send_dur = %s - %s"):format(when("send", "end"), when("send", "begin")),
      ("receive_dur = %s - %s"):format(when("receive", "end"), when("receive", "begin")),
    })
  local server = rows
    :where("kind == 'request' or kind == 'reply'")
    :over({ "process", "id" }, { life = "count(kind == 'request')" })
    :group({ "process", "id", "life" }, {
      "type = first(kind == 'request' and type)",
      "ts = first(ts)",
      ("server_dur = %s - %s"):format(when("reply", "instant"), when("request", "instant")),
      "failed = first(kind == 'reply' and failure) > 0",
    })
  local firsts = {}
  for index, name in ipairs {
    "process",
    "event_id",
    "type",
    "ts",
    "dur",
    "send_dur",
    "receive_dur",
    "server_dur",
    "failed",
  } do
    firsts[index] = ("%s = first(%s)"):format(name, name)
  end
  return client
    :over("id", "nth = count()")
    :concat(server:over("id", "nth = count()"))
    :group({ "id", "nth" }, firsts)
    :drop "nth"
end

function tables.slices(trace)
  local builds = trace.builds:where("dur"):select(
    "ts",
    "dur",
    "name = 'build program ' .. program",
    "category = 'build'",
    "process",
    "track = side .. ' builds'"
  )
  local enqueues = trace.enqueues:select(
    "ts",
    "dur",
    "name = 'enqueue ' .. name",
    "category = 'enqueue'",
    "process",
    "track = 'server queue ' .. queue"
  )
  return commands
    .slices(trace)
    :concat(builds:concat(enqueues):with { self = "dur", depth = "0" })
    :sort "ts"
end

tables.marks = commands.marks

---@param trace lutra.Trace
---@return lutra.Fact[]
function pocl.headline(trace)
  local facts, trips = commands.headline(trace), trace.messages:where "dur"
  for _, build in
    ipairs(trace.builds:where("dur and side == 'client'"):sort("-dur"):head(5):records())
  do
    facts[#facts + 1] = { "build of program " .. build.program, build.dur, "duration" }
  end
  if #trips > 0 then
    facts[#facts + 1] = { "round trips", #trips }
    facts[#facts + 1] = { "their time", trips:value "sum(dur)", "duration" }
    facts[#facts + 1] = trips:value "count(server_dur)" > 0
        and { "of it in the server", trips:value "sum(server_dur)", "duration" }
      or nil
  end
  local failed = trace.messages:value "count(failed)"
  facts[#facts + 1] = failed > 0 and { "failed replies", failed } or nil
  facts[#facts + 1] = #trace.objects > 0
      and { "objects never freed", trace.objects:value "count(side == 'client' and not freed)" }
    or nil
  return facts
end

return pocl
