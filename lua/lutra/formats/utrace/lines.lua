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

local HEAD_BYTES = 1 << 16

-- A driver ends every line, so one with no ending was cut, perhaps inside a number.
local WHOLE = { whole_lines = true }

---Each context prints a header. Newer drivers also name the context on every line.
---@param trace lutra.Trace
---@return lutra.Table
local function read_csv(trace)
  local head = trace.source:bytes(1, HEAD_BYTES)
  if head:find(",ctx=", 1, true) and head:find "%d,[%w_]+,ctx=%d+%s*\n" then
    return trace.source
      :match(CSV_WITH_CONTEXTS, WHOLE)
      :where("name")
      :over({}, { context = "last(ctx) or 0" })
  end
  local rows = trace.source:match(CSV, WHOLE)
  local events = rows:where "name"
  local headers_on_top = rows:head(1):value "count(not name)"
  if #rows - #events == headers_on_top then
    return events:with "context = 0"
  end
  return rows
    :over({}, { context = "count(name and prev(rule) == 'header' and count(name) > 1)" })
    :where "name"
end

---A frame's number follows its events, so that of a cut last frame is worked out. Frames count from 0 in each context.
---@param trace lutra.Trace
---@return lutra.Table
local function read_text(trace)
  local rows = trace.source:match(TEXT, WHOLE):over({}, { part = "count(frame)" })
  local ends = rows
    :where("frame")
    :over({}, { context = "ctx or count(frame <= prev(frame))" })
    :select("part = part - 1", "frame", "context")
  local last = { frame = -1, context = 0 }
  if #ends > 0 then
    last = ends:record(#ends)
  end
  return rows
    :over("part", { batch = "max(count(rule == 'batch') - 1, 0)" })
    :where("name")
    :drop("frame")
    :join(ends, "part")
    :with({ "frame = frame or $frame + 1", "context = context or $context" }, last)
end

---Loaded late, since this file is read to tell the format of any trace.
---@param trace lutra.Trace
---@return lutra.Table
local function read_json(trace)
  return require "lutra.formats.utrace.json"(trace)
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
  if spreadsheet.has_header(source:bytes(1, HEAD_BYTES)) then
    return read_csv
  end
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
  return read(trace):select(
    "ts = if ts > 0 then ts end",
    "name",
    "context",
    "frame",
    "batch",
    "payload"
  )
end

return lines
