-- What passes between a client and a server that runs its commands.
local remote = {}

---The server's calls that enqueue work.
---@param events lutra.Table # enqueue_events
---@return lutra.Table # the begins, with `dur`
function remote.enqueues(events)
  return events
    :over({ "process", "id", "name" }, { ended = "if next(phase) == 'end' then next(ts) end" })
    :where("phase == 'begin' and ended")
    :with "dur = ended - ts"
end

---`dur` is the round trip.
---@param events lutra.Table # message_events
---@return lutra.Table # a row for each message, as the client saw it
local function on_client(events)
  return events
    :where("kind == 'send' or kind == 'receive'")
    :over({ "process", "id" }, { life = "count(kind == 'send' and phase == 'begin')" })
    :group({ "process", "id", "life" }, {
      "event_id = first(event_id)",
      "type = first(kind == 'send' and type)",
      "ts = first(ts)",
      "sending = first(kind == 'send' and phase == 'begin' and ts)",
      "sent = first(kind == 'send' and phase == 'end' and ts)",
      "receiving = first(kind == 'receive' and phase == 'begin' and ts)",
      "received = first(kind == 'receive' and phase == 'end' and ts)",
    })
    :with {
      dur = "received - sending",
      send_dur = "sent - sending",
      receive_dur = "received - receiving",
    }
end

---`server_dur` is the time from request to reply, which includes the work.
---@param events lutra.Table # message_events
---@return lutra.Table # a row for each message, as the server saw it
local function on_server(events)
  return events
    :where("kind == 'request' or kind == 'reply'")
    :over({ "process", "id" }, { life = "count(kind == 'request')" })
    :group({ "process", "id", "life" }, {
      "type = first(kind == 'request' and type)",
      "ts = first(ts)",
      "server_dur = first(kind == 'reply' and ts) - first(kind == 'request' and ts)",
      "failed = first(failed)",
    })
end

local FROM_EITHER_SIDE = {}
for name in ("process event_id type ts dur send_dur receive_dur server_dur failed"):gmatch "%S+" do
  FROM_EITHER_SIDE[name] = ("first(%s)"):format(name)
end

---The client's n-th message of an id is the server's n-th.
---@param events lutra.Table # message_events
---@return lutra.Table
function remote.messages(events)
  return on_client(events)
    :over("id", "nth = count()")
    :concat(on_server(events):over("id", "nth = count()"))
    :group({ "id", "nth" }, FROM_EITHER_SIDE)
end

return remote
