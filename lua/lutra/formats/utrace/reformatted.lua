-- u_trace's JSON in any layout, as a tool such as jq leaves it. Such a file is valid, unlike many a driver's.
local lutra = require "lutra"

local FRAME = lutra.json { { "frame", "id", required = true }, { "ctx", "id" } }
local BATCH = lutra.json { within = "batches" }
local EVENT =
  lutra.json { within = "events", { "name", key = "event" }, { "ts", "ns", key = "time_ns" } }
local PARAMETER = lutra.json { within = "params", keys = "key", { "value", key = "" } }

-- As the other forms spell them. A label is the application's own text, and so comes last.
local SPELLED = "key == 'unstructured' and value or key .. '=' .. (value or '') .. ','"

---@param events lutra.Table
---@return lutra.Table # with `payload`
local function with_payloads(events)
  events = events:with "number = row()"
  local payloads = events
    :select("number")
    :explode("raw", PARAMETER)
    :with({ pair = SPELLED })
    :sort("key == 'str'")
    :group("number", "payload = concat(pair, ' ')")
  return events:join(payloads, "number"):with "payload = payload or ''"
end

---@param trace lutra.Trace
---@return lutra.Table # ts, name, context, frame, batch, payload
return function(trace)
  local frames = trace.source:match(FRAME):over({}, {
    "context = ctx or count(frame <= prev(frame))",
    "part = row()",
  })
  local batches, damaged = frames:explode("raw", BATCH)
  local events, more_damaged = batches:over("part", "batch = count() - 1"):explode("raw", EVENT)
  trace:report {
    kind = "incomplete_events",
    message = "events left out because they lack their time, parameters or frame",
    count = events:value "count(not (name and ts))"
      + damaged:value "count(damaged)"
      + more_damaged:value "count(damaged)",
  }
  return with_payloads(events:where "name and ts")
end
