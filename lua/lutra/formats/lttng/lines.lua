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

local LOST = "Tracer discarded {count:int} {lost:word} between {_:rest}"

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
          .. "{title}: {?{ cpu_id = {cpu:id} }, ?}{?{context:block}, {?{_:block}, ?}?}{payload:block}",
      },
      {
        "event", -- --names=all
        named_head
          .. "{title}, {?stream.packet.context = { cpu_id = {cpu:id} }, ?}{?stream.event.context = {context:block}, ?}"
          .. "{?event.context = {_:block}, ?}event.fields = {payload:block}",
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
      { "loss", "WARNING: Tracer may have discarded {lost:word} between {_:rest}" },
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

---With 2>&1, babeltrace2's warning lands inside an event's line, with its newline. Each such warning
---is moved to after the line, which keeps the numbers of all other lines.
---@param source lutra.Source
---@return lutra.Source? # nil if there is none
local function rejoined(source)
  local pieces, waiting, from, at = {}, "", 1, source:find "WARNING: Tracer "
  while at do
    local stop = source:find("\n", at) or #source
    local inside = at > 1 and source:bytes(at - 1, at - 1) ~= "\n"
    if inside or waiting ~= "" then
      pieces[#pieces + 1], waiting, from =
        source:bytes(from, at - 1), waiting .. source:bytes(at, stop), stop + 1
    end
    at = source:find("WARNING: Tracer ", stop)
    local line_end = source:find("\n", from) or #source
    if waiting ~= "" and (not at or at > line_end) then
      pieces[#pieces + 1], waiting, from =
        source:bytes(from, line_end):gsub("\n?$", "\n", 1) .. waiting, "", line_end + 1
    end
  end
  return #pieces > 0 and source:rewrite(table.concat(pieces) .. source:bytes(from)) or nil
end

---@param date string # YYYY-MM-DD
---@return integer # days since 1970
local function day_number(date)
  local yyyy, mm, day = date:match "^(%d+)%-(%d+)%-(%d+)$"
  local year, month = tonumber(yyyy or "1970", 10) % 10000, tonumber(mm or "1", 10) % 100
  year, month = month <= 2 and year - 1 or year, (month + 9) % 12 -- a year that starts in March
  return year * 365
    + year // 4
    - year // 100
    + year // 400
    + (153 * month + 2) // 5
    + tonumber(day or "1", 10) % 100
    - 719469
end

---Makes local times run evenly. Time zones differ by quarters of an hour, so where the step from the
---line before differs from the delta by such a multiple, the delta is right. It is not if lines were
---filtered out, and may be absent: then a step far back is midnight, or else the end of summer time.
---@param trace lutra.Trace
---@param events lutra.Table
---@return lutra.Table
local function with_even_time(trace, events)
  events = events:has "day" and events:map("day", "day:int", day_number) or events:with "day = 0"
  local rows = events:with("shown = second + ((day * 24 + hour) * 60 + minute) * 60s"):over({}, {
    "step = shown - prev(shown)",
    "by_delta = delta and (step - delta) % 900s == 0",
    "guessed = not by_delta and step < -900s and step >= -7200s",
    "step = by_delta and number(delta) or guessed and step + 3600s or step < -7200s and step + 86400s or step",
    "ts = first(shown) + (sum(step) or 0)",
  })
  trace:report {
    kind = "clock_change",
    message = "steps back in local time, taken for the end of summer time; print with --clock-seconds",
    rows = rows:where "guessed",
  }
  return rows
end

local CLOCK_WARNINGS = {
  cycles = {
    kind = "assumed_clock",
    message = "cycles are taken for nanoseconds, as LTTng's are; print with --clock-seconds",
  },
  none = { kind = "no_clock", message = "the trace has no clock, so nothing is timed" },
}

---The events, and the warnings of loss, which know how many came before them as `era`.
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
  tally.unterminated = tally.unterminated
      and not tally.unterminated:get "cpu"
      and tally.unterminated
    or nil
  trace:count_lines(tally)
  local losses = rows:where "rule == 'loss'"
  local events = #losses > 0
      and rows:over({}, { era = "count(rule == 'loss')" }):where "rule == 'event'"
    or rows:with "era = 0"
  if #events > 0 and CLOCK_WARNINGS[clock.name or "none"] then
    trace:report(CLOCK_WARNINGS[clock.name or "none"])
  end
  events = events:has "hour" and with_even_time(trace, events) or events:having "ts"
  return {
    events = events:select("ts", "title", "cpu", "context", "payload", "era"),
    losses = losses,
  }
end

---The warnings of loss in what babeltrace2 printed to standard error.
---@param source lutra.Source
---@return lutra.Table
function lines.losses(source)
  return source:match(rule_for(NO_CLOCK), { quiet = true }):where "rule == 'loss'"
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
  local host = not (process and prefix:find "^[^:]*:%(?%d+%)?$") and prefix:match "^[^:]+" or nil
  return name or title, host, math.tointeger(tonumber(process or ""))
end

return lines
