-- The three forms that u_trace prints, each read into the same events.
local lutra = require "lutra"
local spreadsheet = require "lutra.formats.utrace.spreadsheet"

local lines = {}

local HEADER = { "header", "frame,batch,time_ns,event,{?ctx{_:rest}?}" }
local ROW = "{frame:id},{batch:id},{ts:ns},{name:[%w_]},"
local CSV = lutra.rule { { "event", ROW .. "{payload:rest}" }, HEADER }
local CSV_WITH_CONTEXTS = lutra.rule {
  { "event", ROW .. "{payload:text}{?, ?}ctx={ctx:id}" },
  { "event", ROW .. "{payload:rest}" },
  HEADER,
}

local TEXT = lutra.rule {
  { "event", "{ts:ns} {_:[+-]}{_:[%d]}: {name:[%w_]}{?:?}{? {payload:rest}?}" },
  { "batch", "+----- NS -----+{_:rest}" },
  { "elapsed", "ELAPSED: {_:word} ns", ignore = true },
  { "frame", "END OF FRAME {frame:id}{? (ctx {ctx:id})?}" },
}

-- A driver's own JSON is read by line, because drivers often leave it invalid.
local JSON = lutra.rule {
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

local HEAD_BYTES = 1 << 16

---A driver ends every line, so one with no ending was cut, perhaps inside a number.
---@param trace lutra.Trace
---@param rule lutra.Rule
---@return lutra.Table
local function whole_lines(trace, rule)
  local _, last = trace.source:whole_lines()
  local ends_json = last and rule == JSON and last:get("raw"):find "^%]%s*$"
  return (trace.source:match(rule, { whole_lines = not ends_json }))
end

---Each context prints a header. Newer drivers also name the context on every line.
---@param trace lutra.Trace
---@return lutra.Table
local function read_csv(trace)
  local head = trace.source:bytes(1, HEAD_BYTES)
  local named = head:find(",ctx=", 1, true) and head:find "%d,[%w_]+,ctx=%d+%s*\n"
  local rows = whole_lines(trace, named and CSV_WITH_CONTEXTS or CSV)
  local events = rows:where "name"
  if named then
    return events:over({}, { context = "last(ctx) or 0" })
  elseif #rows - #events == rows:head(1):value "count(not name)" then
    return events:with "context = 0"
  end
  return rows
    :over({}, { context = "count(name and prev(rule) == 'header' and count(name) > 1)" })
    :where "name"
end

---Frames count from 0 in each context.
---@param marks lutra.Table # the lines that give a frame's number
---@return lutra.Table
local function with_contexts(marks)
  return marks:over({}, { context = "ctx or count(frame <= prev(frame))" })
end

---A frame's number follows its events, so that of a cut last frame is worked out.
---@param trace lutra.Trace
---@return lutra.Table
local function read_text(trace)
  local rows = whole_lines(trace, TEXT):over({}, { part = "count(frame)" })
  local ends = with_contexts(rows:where "frame"):select("part = part - 1", "frame", "context")
  local last = #ends > 0 and ends:record(#ends) or { frame = -1, context = 0 }
  return rows
    :over("part", { batch = "max(count(rule == 'batch') - 1, 0)" })
    :where("name")
    :drop("frame")
    :join(ends, "part")
    :with({ "frame = frame or $frame + 1", "context = context or $context" }, last)
end

---Spells JSON's parameters as the other forms do.
---@param params string # after the opening brace
---@return string
---@return boolean invalid
local function respelled(params)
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

---A driver starts a line with each member of an event.
---@param head string
---@return boolean
local function is_reformatted(head)
  return head:find '[^\n]"event"%s*:'
      and head:find '[^\n]"time_ns"%s*:'
      and not head:find '\n"params"'
    or false
end

---@param trace lutra.Trace
---@return lutra.Table
local function read_json(trace)
  local head = trace.source:bytes(1, HEAD_BYTES)
  if is_reformatted(head) then
    return require "lutra.formats.utrace.reformatted"(trace)
  end
  local rows = whole_lines(trace, JSON):over(
    {},
    { part = "count(frame)", ctx = "frame and prev(ctx)" }
  )
  local events = rows
    :over(
      "part",
      { batch = "max(count(rule == 'batch') - 1, 0)", ts = "prev(ts)", name = "prev(prev(name))" }
    )
    :where("rule == 'params'")
    :drop("frame")
    :join(with_contexts(rows:where "frame"):select("part", "frame", "context"), "part")
    :map("payload", { "payload:text", "invalid:bool" }, respelled)
  local whole = events:where "name and ts and frame"
  trace:report {
    kind = "invalid_json",
    message = "events whose JSON is invalid, and was read by line",
    rows = whole:where "invalid",
  }
  trace:report {
    kind = "incomplete_events",
    message = "events left out because they lack their time, parameters or frame",
    count = math.max(rows:value "count(name)", #events) - #whole,
  }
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

---@param trace lutra.Trace
---@return lutra.Table
local function refuse_intel_measure(trace)
  return lutra.fail(
    trace.name
      .. " is INTEL_MEASURE's table, not a u_trace log; capture with MESA_GPU_TRACES=print_csv"
  )
end

-- The driver's header, and under it a line whose time no spreadsheet has rounded.
local PLAIN_CSV = "\nframe,batch,time_ns,event,%s*\n%d+,%d+,%d+,"

-- A Lua pattern that only that form has, near the top.
local FORMS = {
  { sign = "\nframe,batch,time_ns,event,", read = read_csv },
  { sign = "\n%+%-+ NS %-+%+", read = read_text },
  { sign = '"event": ?"[%w_]+",%s*"time_ns"', read = read_json },
  { sign = '"event"%s*:%s*"[%w_]+",%s*"params"%s*:%s*{', read = read_json },
  { sign = "\ndraw_start,draw_end,frame,", read = refuse_intel_measure },
  { sign = "\n%d+,%d+,%d+,[%w_]*end_[%w_]+,", read = read_csv },
  { sign = "\n%d+ +[+-]%d+: +[%w_]*end_", read = read_text },
}

---@param source lutra.Source
---@return (fun(trace: lutra.Trace): lutra.Table)?
function lines.reader_of(source)
  for _, bytes in ipairs { 64, HEAD_BYTES } do
    local head = "\n" .. source:bytes(1, bytes)
    for _, form in ipairs(FORMS) do
      if head:find(form.sign) then
        return form.read
      end
    end
  end
  return spreadsheet.has_header(source:bytes(1, HEAD_BYTES)) and read_csv or nil
end

---@param trace lutra.Trace
---@return lutra.Source # as the driver wrote it
function lines.open(trace)
  local head = "\n" .. trace.source:bytes(1, HEAD_BYTES)
  local is_plain = head:find(PLAIN_CSV) or head:find "\nframe,batch,time_ns,event,ctx"
  if is_plain or not spreadsheet.has_header(head) then
    return trace.source
  end
  return spreadsheet.restored(trace.source)
end

---A time of 0 was not recorded.
---@param trace lutra.Trace
---@return lutra.Table
function lines.events(trace)
  local read = lines.reader_of(trace.source) or read_csv
  return read(trace):select("ts = ts > 0 and ts", "name", "context", "frame", "batch", "payload")
end

return lines
