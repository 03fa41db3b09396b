-- The lines that babeltrace prints, under any of its options that keep the names of fields.
local lutra = require "lutra"

local lines = {}

-- How each clock option prints the time, and a Lua pattern that tells it.
local CLOCKS = {
  { name = "seconds", time = "{ts:decimal_seconds}", looks = "^%-?%d+%.%d+" },
  {
    name = "date",
    time = "{day:[%d-]} {hour:id}:{minute:id}:{second:seconds}",
    looks = "^%d+%-%d+%-%d+ ",
  },
  { name = "local", time = "{hour:id}:{minute:id}:{second:seconds}", looks = "^%d+:%d+:" },
  { name = "cycles", time = "{ts:ns}", looks = "^%d+[%],]" },
}

local LOST = "Tracer discarded {count:int} {lost:word} {_:rest}" -- a time range, or none

---@type table<table, lutra.Rule>
local rules = {}

---A line is a time, a delta, a title, and blocks: the packet's context, added contexts, the payload.
---The title is the event's name with a prefix, and is taken apart later, once for each distinct one.
---@param clock { name?: string, time?: string }
---@return lutra.Rule
local function rule_for(clock)
  -- Only a local time needs the delta, which does not jump at midnight or when the clock is changed.
  local delta = (clock.name == "date" or clock.name == "local")
      and "{?{delta:seconds}?}{?{_:[?.]}?}"
    or "{_:[%d?.]}"
  local head = clock.time and ("[%s] {?(+%s) ?}"):format(clock.time, delta) or ""
  local named_head = clock.time and ("timestamp = %s, {?delta = +%s, ?}"):format(clock.time, delta)
    or ""
  rules[clock] = rules[clock]
    or lutra.rule {
      { "event", head .. "{title}: { cpu_id = {cpu:id} }, {payload:block}" },
      {
        "event",
        head
          .. "{title}: {?{ cpu_id = {cpu:id} }, ?}{?{context:block}, {?{own_context:block}, ?}?}{payload:block}",
      },
      {
        "event", -- --names=all
        named_head
          .. "{title}, {?stream.packet.context = { cpu_id = {cpu:id} }, ?}{?stream.event.context = {context:block}, ?}"
          .. "{?event.context = {own_context:block}, ?}event.fields = {payload:block}",
      },
      {
        "loss",
        "WARNING: " .. LOST,
        samples = { { "WARNING: Tracer discarded 2 packets between [1] and [2]", count = 2 } },
      },
      {
        "loss",
        "[warning] " .. LOST,
        samples = { "[warning] Tracer discarded 203 events between [1] and [2]" },
      },
      { "loss", "WARNING: Tracer may have discarded {lost:word} {_:rest}" },
      {
        "loss",
        "[warning] Tracer lost {count:int} trace {lost:word} {_:rest}",
        samples = {
          { "[warning] Tracer lost 3 trace packets between [1] and [2]", lost = "packets" },
        },
      },
    }
  return rules[clock]
end

local NO_CLOCK = {}

---@param source lutra.Source
---@return table
local function clock_of(source)
  for time in
    ("\n" .. source:bytes(1, 1 << 14)):gsub("\ntimestamp = ", "\n["):gmatch "\n%[([-%d][^\n]*)"
  do
    for _, clock in ipairs(CLOCKS) do
      if time:find(clock.looks) then
        return clock
      end
    end
  end
  return NO_CLOCK
end

---@param source lutra.Source
---@return number
function lines.share(source)
  local head = source:bytes(1, 1 << 14)
  if not (head:find(": { ", 1, true) or head:find("event.fields = ", 1, true)) then
    return 0
  end
  return rule_for(clock_of(source)):share(source)
end

local WARNING = "WARNING: Tracer "

---With 2>&1, babeltrace2's warning lands inside an event's line, with its newline. Each such warning
---is moved to after the line, which keeps the numbers of all other lines.
---@param source lutra.Source
---@return lutra.Source? # nil if there is none
local function rejoined(source)
  local pieces = {}
  local copied = 0 -- bytes of the source
  local held = "" -- warnings that wait for the end of the line that they cut
  local warning = source:find(WARNING)
  while warning do
    local warning_end = source:find("\n", warning) or #source
    local cuts_a_line = warning > 1 and source:bytes(warning - 1, warning - 1) ~= "\n"
    if cuts_a_line or held ~= "" then
      pieces[#pieces + 1] = source:bytes(copied + 1, warning - 1)
      held = held .. source:bytes(warning, warning_end)
      copied = warning_end
    end
    warning = source:find(WARNING, warning_end)
    local line_end = source:find("\n", copied + 1) or #source
    if held ~= "" and not (warning and warning <= line_end) then
      pieces[#pieces + 1] = source:bytes(copied + 1, line_end):gsub("\n?$", "\n", 1) .. held
      held, copied = "", line_end
    end
  end
  return #pieces > 0 and source:rewrite(table.concat(pieces) .. source:bytes(copied + 1)) or nil
end

local CLOCK_WARNINGS = {
  cycles = {
    kind = "assumed_clock",
    message = "cycles are taken for nanoseconds, as LTTng's are; print with --clock-seconds",
  },
  none = { kind = "no_clock", message = "the trace has no clock, so nothing is timed" },
}

---The events, with ts, title, cpu, context and payload; and the warnings of loss, with count and lost.
---@param trace lutra.Trace
---@return { events: lutra.Table, losses: lutra.Table }
function lines.read(trace)
  local clock = clock_of(trace.source)
  local rule = rule_for(clock)
  local rows, tally = trace.source:match(rule, { quiet = true })
  local mended = tally.rejected > 0 and rejoined(trace.source)
  if mended then
    rows, tally = mended:match(rule, { quiet = true })
  end
  -- A line that ends its last block is whole, unless that block is only the packet's context.
  trace:count_lines(
    tally,
    { ends_whole = tally.unterminated and tally.unterminated:get "cpu" ~= nil }
  )
  local losses = rows:where "rule == 'loss'"
  local events = #losses > 0 and rows:where "rule == 'event'" or rows
  if #events > 0 and CLOCK_WARNINGS[clock.name or "none"] then
    trace:report(CLOCK_WARNINGS[clock.name or "none"])
  end
  if events:has "hour" then
    events = require "lutra.formats.lttng.local_time"(trace, events)
  end
  return {
    events = events:ensure("ts"):select("ts", "title", "cpu", "context", "own_context", "payload"),
    losses = losses,
  }
end

---Takes a title apart. A name may hold a space, and so may the prefix: a process's name, or a level.
---@param title string
---@return string name
---@return string? host
---@return integer? process
function lines.split_title(title)
  local named = (", " .. title):match ".*, name = (.*)"
  if named then
    return named,
      title:match "hostname = ([^,]*)",
      math.tointeger(tonumber(title:match "vpid = %(?(%d+)" or ""))
  end
  local prefix, name = title:match "^(.*) (%S+:%S+)$"
  if not prefix then
    prefix, name = title:match "^(.*%(%d+%)) (.*)$"
  end
  if not prefix then
    prefix, name = title:match "^(%S+) (.*)$"
  end
  prefix = prefix or ""
  local process = prefix:match ":%((%d+)%)" or prefix:match ":(%d+)$"
  local names_only_process = process and prefix:find "^[^:]*:%(?%d+%)?$"
  local host = not names_only_process and prefix:match "^[^:]+" or nil
  return name or title, host, math.tointeger(tonumber(process or ""))
end

return lines
