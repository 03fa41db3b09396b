-- PoCL's LTTng tracepoints, as its model takes them.
local fields = require "lutra.formats.lttng.fields"
local schema = require "lutra.formats.pocl.schema"

---@type table<string, lutra.Maker>
local tables = {}

local with_identity = fields {
  { "event_id", "int" },
  { "msg_id", "int" },
  { "status", "int", key = { "evt_status", "event_status", "status" } },
  { "device", "id", key = { "dev_id", "local_did" } },
  "kernel_name",
}
local with_object = fields {
  { "object", "int", key = schema.object_keys },
  { "context", "int", key = "context_id" },
}
local with_work = fields {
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
local with_message = fields { { "type", "int" }, { "failure", "int", key = "queue_id" } }

local providers = {}
for name in pairs(schema.tracepoints) do
  providers[name:match "^[^:]*"] = true
end

---@param name string
---@return boolean? ours
---@return string? kind
---@return string? tracepoint
local function classify(name)
  return providers[name:match "^[^:]*"], schema.tracepoints[name], name:match "[^:]*$"
end

tables.phases = schema.phases

---Each of PoCL's events, with its kind and phase. `id` is a command's event_id, or else the msg_id.
function tables.points(trace)
  local rows =
    trace.events:map("name", { "ours:bool", "kind:text", "tracepoint:text" }, classify):where "ours"
  local unknown = rows:where "not kind"
  trace:report {
    kind = "unknown_tracepoints",
    message = ("events of tracepoints that formats/pocl/phases.lua does not list (%s)"):format(
      unknown:group("name"):head(20):value "concat(name, ', ')"
    ),
    rows = unknown,
    example = "",
  }
  rows = with_identity(trace, rows):map({ "kind", "status" }, "phase:text", schema.phase_of)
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
    "id = if kind == 'command' and event_id then event_id else msg_id end",
    "event_id",
    "device",
    "label = kernel_name or tracepoint",
    "payload"
  )
end

function tables.command_events(trace)
  local rows = trace.points:where("kind == 'command'")
  return with_work(trace, rows):select(
    "ts",
    "process",
    "id",
    "phase",
    "name = label",
    "device",
    "queue",
    "bytes"
  )
end

---A rectangle's `x` is in bytes for a buffer, and in pixels for an image.
function tables.enqueue_events(trace)
  local rows = trace.points:where("kind == 'enqueue'")
  return with_work(trace, rows)
    :with(
      "bytes = if not bytes and contains(tracepoint, 'buffer') then bytes(x * y * z) else bytes end"
    )
    :select("ts", "process", "id", "phase", "name = tracepoint", "device", "queue", "bytes")
end

function tables.message_events(trace)
  local rows = trace.points:where "phase and kind in {'send', 'receive', 'request', 'reply'}"
  return with_message(trace, rows):select(
    "ts",
    "process",
    "id",
    "kind",
    "phase",
    "event_id",
    "type",
    "failed = if kind == 'reply' then failure > 0 end"
  )
end

---@param kind string
---@param tracepoint string
---@return string side
---@return string change
---@return string type
local function change_of(kind, tracepoint)
  local side = "client"
  if kind:find "^server" then
    side = "server"
  end
  return side, kind:match "[^_]*$", tracepoint:match "^[^_]*_(.*)" or tracepoint
end

function tables.object_events(trace)
  local rows = trace.points:where("phase == 'instant' and kind ~= 'request' and kind ~= 'reply'")
  return with_object(trace, rows)
    :map({ "kind", "tracepoint" }, { "side:text", "change:text", "type:text" }, change_of)
    :with("name = if label ~= tracepoint then label end")
    :select(
      "ts",
      "process",
      "tracepoint",
      "kind",
      "object",
      "context",
      "side",
      "change",
      "type",
      "name"
    )
end

return tables
