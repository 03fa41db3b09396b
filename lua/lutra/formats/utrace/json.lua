-- u_trace's JSON. A driver's own is read by line, because drivers often leave it invalid. A file that a tool such as
-- jq has reformatted is valid, but may have any layout, so it is parsed.
local lutra = require "lutra"

local LINE = lutra.rule {
  { "name", '"event": "{name:[%w_]}",' },
  { "time", '"time_ns": "{ts:ns}",' },
  { "params", '"params": \\{{payload:rest}' },
  { "batch", '"events": [' },
  { "frame", '"frame": {frame:id},' },
  { "context", '"ctx": {ctx:id},' },
  { "batches", '"batches": [', ignore = true },
  { "duration", '"duration_ns": {_:word}', ignore = true },
  { "punctuation", "{_:[%[%]{},]}", ignore = true },
}

-- Frames count from 0 in each context.
local CONTEXT = "context = ctx or count(frame <= prev(frame))"

---@param trace lutra.Trace
---@param count integer
local function report_incomplete(trace, count)
  trace:report {
    kind = "incomplete_events",
    message = "events left out because they lack their time, parameters or frame",
    count = count,
  }
end

---@param params string # a line's parameters, after the opening brace
---@return string # those in the syntax of the other forms
---@return boolean # whether their JSON is invalid
local function as_payload(params)
  local free = params:match '^"unstructured": "(.*)"}$'
  if free then
    return free, false
  end
  local before, label = params:match '^(.-)"str": "(.*)'
  local text = (before or params)
    :gsub("}$", ",")
    :gsub('"([%w_]+)": "(.-)"', "%1=%2")
    :gsub("^,$", "")
  if not label then
    return text, not params:find "}$"
  end
  local closed = label:match '^(.*)"}$'
  return ("%sstr=%s,"):format(text, closed or label), not closed or closed:find '["\\%c]' ~= nil
end

---@param trace lutra.Trace
---@return lutra.Table
local function read_by_line(trace)
  -- A last line with no ending was cut, unless it is the closing bracket.
  local _, last = trace.source:whole_lines()
  local is_closing = last ~= nil and last:get("raw"):find "^%]%s*$" ~= nil
  local rows = trace.source
    :match(LINE, { whole_lines = not is_closing })
    :over({}, { "part = count(frame)", "ctx = if frame then prev(ctx) end" })
  local frames = rows:where("frame"):over({}, CONTEXT):select("part", "frame", "context")
  local events = rows
    :over(
      "part",
      { batch = "max(count(rule == 'batch') - 1, 0)", ts = "prev(ts)", name = "prev(prev(name))" }
    )
    :where("rule == 'params'")
    :drop("frame")
    :join(frames, "part")
    :map("payload", { "payload:text", "invalid:bool" }, as_payload)
  local whole = events:where "name and ts and frame"
  trace:report {
    kind = "invalid_json",
    message = "events whose JSON is invalid, and was read by line",
    rows = whole:where "invalid",
  }
  report_incomplete(trace, math.max(rows:value "count(name)", #events) - #whole)
  -- A whole file ends by closing the batches, the frame and the list.
  local ending = trace.source:bytes(-256):gsub("%s", "")
  if not ending:find "%d}%]}%]$" and not ending:find "%[%]}%]$" then
    trace:report {
      kind = "cut_json",
      message = "the JSON is cut short, as when the application is killed",
    }
  end
  return whole
end

local FRAME = lutra.json { { "frame", "id", required = true }, { "ctx", "id" } }
local BATCH = lutra.json { within = "batches" }
local EVENT =
  lutra.json { within = "events", { "name", key = "event" }, { "ts", "ns", key = "time_ns" } }
local PARAMETER = lutra.json { within = "params", keys = "key", { "value", key = "" } }

-- In the syntax of the other forms. A label is the application's own text, and so comes last.
local ARGUMENT =
  "if key == 'unstructured' and value then value else key .. '=' .. (value or '') .. ',' end"

---@param events lutra.Table
---@return lutra.Table # with `payload`
local function with_payloads(events)
  events = events:with "number = row()"
  local payloads = events
    :select("number")
    :explode("raw", PARAMETER)
    :with({ pair = ARGUMENT })
    :sort("key == 'str'")
    :group("number", "payload = concat(pair, ' ')")
  return events:join(payloads, "number"):with "payload = payload or ''"
end

---@param trace lutra.Trace
---@return lutra.Table
local function read_reformatted(trace)
  local frames = trace.source:match(FRAME):over({}, { CONTEXT, "part = row()" })
  local batches, damaged = frames:explode("raw", BATCH)
  local events, more_damaged = batches:over("part", "batch = count() - 1"):explode("raw", EVENT)
  local unreadable = damaged:value "count(damaged)" + more_damaged:value "count(damaged)"
  report_incomplete(trace, events:value "count(not (name and ts))" + unreadable)
  return with_payloads(events:where "name and ts")
end

---A driver starts a line with each member of an event.
---@param head string
---@return boolean
local function is_reformatted(head)
  if head:find '\n"params"' then
    return false
  end
  return head:find '[^\n]"event"%s*:' ~= nil and head:find '[^\n]"time_ns"%s*:' ~= nil
end

---@param trace lutra.Trace
---@return lutra.Table # ts, name, context, frame, batch, payload
return function(trace)
  if is_reformatted(trace.source:bytes(1, 1 << 16)) then
    return read_reformatted(trace)
  end
  return read_by_line(trace)
end
