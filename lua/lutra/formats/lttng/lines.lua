-- The lines that babeltrace prints, under any of its options that keep the names of fields.
local lutra = require "lutra"

local lines = {}

---How one of babeltrace's clock options prints the time.
---@class lutra.PrintedClock
---@field name string
---@field time? string # a part of a rule
---@field looks? string # a Lua pattern that tells it from the others

---@type lutra.PrintedClock[]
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

---@type table<lutra.PrintedClock, lutra.Rule>
local rules = {}

---@param clock lutra.PrintedClock
---@return string # a rule for a line's time and delta
---@return string # the same, under --names=all
local function heads_for(clock)
  if not clock.time then
    return "", ""
  end
  -- Only a local time needs the delta, which does not jump at midnight or when the clock is changed.
  local delta = "{_:[%d?.]}"
  if clock.name == "date" or clock.name == "local" then
    delta = "{?{delta:seconds}?}{?{_:[?.]}?}"
  end
  return ("[%s] {?(+%s) ?}"):format(clock.time, delta),
    ("timestamp = %s, {?delta = +%s, ?}"):format(clock.time, delta)
end

---A line is a time, a delta, a title, and blocks: the packet's context, added contexts, the payload.
---The title is the event's name with a prefix, and is taken apart later, once for each distinct one.
---@param clock lutra.PrintedClock
---@return lutra.Rule
local function rule_for(clock)
  if rules[clock] then
    return rules[clock]
  end
  local head, named_head = heads_for(clock)
  rules[clock] = lutra.rule {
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

local NO_CLOCK = { name = "none" }

---@param source lutra.Source
---@return lutra.PrintedClock
local function clock_of(source)
  local head = ("\n" .. source:bytes(1, 1 << 14)):gsub("\ntimestamp = ", "\n[")
  for time in head:gmatch "\n%[([-%d][^\n]*)" do
    for _, clock in ipairs(CLOCKS) do
      if time:find(clock.looks) then
        return clock
      end
    end
  end
  return NO_CLOCK
end

---@param source lutra.Source
---@return string # how its times are printed: "seconds", "date", "local", "cycles" or "none"
function lines.clock_name(source)
  return clock_of(source).name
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
  local chunks = {}
  local copied = 0 -- bytes of the source
  local held = "" -- warnings that wait for the end of the line that they cut
  local warning = source:find(WARNING)
  while warning do
    local warning_end = source:find("\n", warning) or #source
    local cuts_a_line = warning > 1 and source:bytes(warning - 1, warning - 1) ~= "\n"
    if cuts_a_line or held ~= "" then
      table.insert(chunks, source:bytes(copied + 1, warning - 1))
      held = held .. source:bytes(warning, warning_end)
      copied = warning_end
    end
    warning = source:find(WARNING, warning_end)
    local line_end = source:find("\n", copied + 1) or #source
    if held ~= "" and not (warning and warning <= line_end) then
      table.insert(chunks, source:bytes(copied + 1, line_end):gsub("\n?$", "\n", 1) .. held)
      held, copied = "", line_end
    end
  end
  if #chunks > 0 then
    return source:rewrite(table.concat(chunks) .. source:bytes(copied + 1))
  end
end

local CLOCK_WARNINGS = {
  cycles = {
    kind = "assumed_clock",
    message = "cycles are taken for nanoseconds, as LTTng's are; print with --clock-seconds",
  },
  none = { kind = "no_clock", message = "the trace has no clock, so nothing is timed" },
}

---The events, with ts, title, cpu, context and payload; and the warnings of loss, with count and lost.
---@type fun(trace: lutra.Trace): { events: lutra.Table, losses: lutra.Table }
lines.read = lutra.cached(function(trace)
  local clock = clock_of(trace.source)
  local rule = rule_for(clock)
  local rows, tally = trace.source:match(rule, { quiet = true })
  local fixed = tally.rejected > 0 and rejoined(trace.source)
  if fixed then
    rows, tally = fixed:match(rule, { quiet = true })
  end
  -- A line that ends its last block is whole, unless that block is only the packet's context.
  trace:count_lines(
    tally,
    { ends_whole = tally.unterminated and tally.unterminated:get "cpu" ~= nil }
  )
  local events, losses = rows, rows:where "rule == 'loss'"
  if #losses > 0 then
    events = rows:where "rule == 'event'"
  end
  if #events > 0 and CLOCK_WARNINGS[clock.name] then
    trace:report(CLOCK_WARNINGS[clock.name])
  end
  if events:has "hour" then
    events = require "lutra.formats.lttng.local_time"(trace, events)
  end
  return {
    events = events:ensure("ts"):select("ts", "title", "cpu", "context", "own_context", "payload"),
    losses = losses,
  }
end)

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
  local host
  if not names_only_process then
    host = prefix:match "^[^:]+"
  end
  return name or title, host, math.tointeger(tonumber(process or ""))
end

return lines
