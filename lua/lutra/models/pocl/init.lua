-- PoCL, an OpenCL runtime: its commands and objects, and a client's messages to a server. Each kind of
-- event stays in the format's order, since a command's times may come from several clocks.
local commands = require "lutra.models.pocl.commands"
local headline = require "lutra.models.pocl.headline"
local lutra = require "lutra"
local objects = require "lutra.models.pocl.objects"
local remote = require "lutra.models.pocl.remote"

-- stylua: ignore
local takes = {
  -- `phase` is queued, submitted, running or complete.
  command_events = { "ts", "id", "phase", "name", optional = { "process", "device", "queue", "bytes" },
                     required = true, as_given = true },
  -- `phase` is begin or end.
  enqueue_events = { "ts", "id", "phase", "name", optional = { "process", "device", "queue", "bytes" },
                     as_given = true },
  -- `kind` is the client's send or receive, with a `phase` of begin, step or end; or the server's request or reply.
  message_events = { "ts", "id", "kind", "phase", optional = { "process", "event_id", "type", "failed" },
                     as_given = true },
  -- `side` is client or server, and `change` is create, free or build.
  object_events  = { "ts", "side", "change", "type", "object", optional = { "process", "name" }, as_given = true },
  -- What a phase of a command is called, if not by its own word.
  phases         = { "phase", "name" },
}

-- stylua: ignore
local gives = {
  commands = { "process", "id", "name", "device", "queue", "ts", "queued_dur", "submitted_dur", "running_dur",
               "start", "bytes" },
  enqueues = { "ts", "dur", "name", "process", "id", "device", "queue", "bytes" },
  messages = { "id", "process", "event_id", "type", "ts", "dur", "send_dur", "receive_dur", "server_dur", "failed" },
  builds   = { "ts", "dur", "process", "side", "program" },
  objects  = { "process", "side", "type", "id", "name", "created", "freed", "create_dur" },
  slices   = { "ts", "dur", "self", "depth", "name", "category", "process", "track" },
  marks    = { "ts", "kind", "name", "process", "track" },
  device_work = { "ts", "dur", "name", "kind", "device", "stream", "launch_ts", "launch_dur" },
  host_work   = { "ts", "dur", "name", "track" },
}

---@type table<string, lutra.ModelMaker>
local tables = {}

function tables.commands(trace, given)
  return commands.all(trace, given.command_events)
end

function tables.enqueues(_, given)
  return remote.enqueues(given.enqueue_events)
end

function tables.messages(_, given)
  return remote.messages(given.message_events)
end

function tables.builds(_, given)
  return objects.builds(given.object_events)
end

function tables.objects(_, given)
  return objects.all(given.object_events)
end

local QUEUE_TRACK = "track = 'queue ' .. (tostring(queue) or '?')"

---Only running is the device's time; the waits before it are in `commands`.
function tables.slices(trace, given)
  local running = given.phases:value "first(phase == 'running' and name) or 'running'"
  local runs = trace.commands:where("running_dur"):select(
    { "ts = start", "dur = running_dur", "name", "category = $running", "process", QUEUE_TRACK },
    { running = running }
  )
  local builds = trace.builds:where("dur"):select {
    "ts",
    "dur",
    -- A server's build lies inside its client's, so the two must not add up under one name.
    "name = (if side == 'server' then 'server ' else '' end) .. 'build program ' .. (tostring(program) or '?')",
    "category = 'build'",
    "process",
    "track = side .. ' builds'",
  }
  local enqueues = trace.enqueues:select {
    "ts",
    "dur",
    "name = 'enqueue ' .. name",
    "category = 'enqueue'",
    "process",
    "track = 'server queue ' .. queue",
  }
  return runs:concat(builds, enqueues):with({ self = "dur", depth = "0" }):sort "ts"
end

function tables.marks(trace)
  return trace.commands
    :where("not running_dur")
    :with { "kind = if start then 'unfinished' else 'untimed' end", QUEUE_TRACK }
end

function tables.device_work(trace)
  return commands.as_work(trace.commands)
end

function tables.host_work(trace)
  return trace.slices:where "category == 'build'"
end

return lutra.model {
  summary = "PoCL: from changes of status to commands, objects and messages",
  each_file = true,
  takes = takes,
  gives = gives,
  tables = tables,
  headline = headline,
}
