-- The lines of ftrace text: events, and what the kernel says about its own buffers.
local joined = require "lutra.formats.ftrace.joined"
local lutra = require "lutra"
local perf_heads = require "lutra.formats.ftrace.perf_heads"

local lines = {}

local TGID = "{?({? ?}{?{pid:id}?}{?{_:[-]}?}) ?}" -- digits, or dashes if it is not known
local FLAGS = "{?{flags:[%w.]} ?}"
-- Two events may share a line. A payload then stops at the second head's "-TID", and `joined` is set.
local PAYLOAD =
  "{payload:text}{?-{joined:id} {?({_:[ %d-]}) ?}[{_:id}] {?{_:[%w.]} ?}{_:seconds}: {_:rest}?}"
local EVENT = "{name:[%w_]}: " .. PAYLOAD
local TIME_DIFF = "{? ?}(+{_:int})" -- of trace-cmd report --ts-diff
local BUFFER = "{?{_:word}: ?}" -- trace-cmd names the buffer, if it reads several

---The templates for what stands before an event's name. No column has a fixed place, and a thread's name may hold
---anything, so `{comm}` reaches to the first "-TID" after which the rest of the head fits.
---@param time string # the template for the time
---@return lutra.LineHeads
local function heads_with(time)
  local latency = "{comm}-{tid:id} {cpu:id}{flags:[%w.]} "
  local perf = "{comm} {?{pid:id}/?}{?{tid:id}?}{?-1?} " -- -1 is a thread that is exiting
  ---@class lutra.LineHeads
  local heads = {
    usual = "{comm}-{tid:id} " .. TGID .. "[{cpu:id}] " .. FLAGS .. time,
    latency = latency .. time,
    latency_us = latency .. "{ts:us}us{?{_:[+!#*@$]1}?}{? ?}",
    -- trace-cmd report -R has flags in hex, and leaves no blank before an integer of 12 digits.
    packed = "{comm}-{tid:id} [{cpu:id}]{?-0x{_:hex} ?}{? {flags:[%w.]5}?}{? ?}" .. time,
    perf = perf .. "[{cpu:id}] " .. time .. ": ",
    perf_sample = perf .. "{?[{cpu:id}] ?}" .. time .. ": {?{_:uint} ?}",
    perf_untimed = perf .. "{?[{cpu:id}] ?}{?{_:uint} ?}",
  }
  return heads
end

-- The alternatives of the rule follow, in the order in which they are tried. Each is a kind of line and its template.

local COMMENTS = {
  { "header", "# entries-in-buffer/entries-written: {payload:rest}" },
  {
    "late",
    "##### CPU {cpu:id} buffer started ####",
    samples = { "##### CPU 1 buffer started ####" },
  },
  { "comment", "#{? {_:rest}?}", ignore = true, samples = { "# tracer: nop", "#" } },
}

---@param heads lutra.LineHeads
---@return lutra.RuleSpec
local function usual_events(heads)
  return {
    {
      "event",
      heads.usual .. ": " .. EVENT,
      samples = {
        {
          "  HeapTaskDaemon-2532  ( 2519) [000] d..3 168758.662947: cpu_idle: state=1",
          pid = 2519,
        },
        { "<...>-6709    (-------) [003] ..... 5.774588: print: E", comm = "<...>", pid = false },
        { "[GT]Cold-7 [1]-502 [002]  2084.021764560: 0:      B|1|x", tid = 502, payload = "B|1|x" },
      },
    },
    {
      "event", -- trace-cmd report --ts-diff
      heads.usual .. "{?:?}" .. TIME_DIFF .. "{?:?} " .. EVENT,
      samples = {
        { "sh-7 [002] 2084.021764560: (+25260) sched_wakeup: sh:7 [120]", name = "sched_wakeup" },
      },
    },
    {
      "event", -- the latency layout
      heads.latency .. ":{?" .. TIME_DIFF .. "?} " .. EVENT,
      samples = {
        { "kworker/-2923    2d..2.  2084.021765: cpu_idle: state=1", cpu = 2, flags = "d..2." },
      },
    },
    {
      "event", -- a sample of perf's with modifiers, which would pass for a tracepoint's name
      heads.perf_sample .. "{name:[%w_./=,-]}:{_:[ukhIGHpPSDWeb]}: {payload:rest}",
      samples = { { "sh 9 [001] 5.8: 1 cycles:pppH: 4012 main (/a)", name = "cycles" } },
    },
    {
      "event", -- perf script
      heads.perf .. "{?{_:uint} ?}{_:[%w_-]}:" .. EVENT,
      samples = {
        {
          "io pool 2   501 [000]   100.000350: sched:sched_switch: x",
          comm = "io pool 2",
          tid = 501,
        },
        { "app 500/501 [001] 1.5: sched:sched_waking: x", pid = 500, name = "sched_waking" },
        { ":-1    -1 [001] 1.5: sched:sched_switch: x", tid = false },
      },
    },
  }
end

local NOTICES = {
  {
    "lost",
    BUFFER .. "CPU:{cpu:id} [LOST {?{payload:[%d]} ?}EVENTS]",
    samples = { "CPU:2 [LOST 42 EVENTS]", "CPU:2 [LOST EVENTS]" },
  },
  {
    "lost",
    BUFFER .. "CPU:{cpu:id} [{?{payload:[%d]} ?}EVENTS DROPPED]",
    samples = { "CPU:2 [42 EVENTS DROPPED]" },
  },
  { "comment", "#{_:rest}", ignore = true },
  { "preamble", "TRACE:", ignore = true },
  {
    "preamble",
    "capturing trace...{_:rest}",
    ignore = true,
    samples = { "capturing trace... done" },
  },
  { "preamble", "version = {_:id}", ignore = true },
  { "preamble", BUFFER .. "cpus={_:id}", ignore = true },
  { "preamble", BUFFER .. "CPU {_:id} is empty", ignore = true },
}

---These come late, so that they cost the usual lines nothing.
---@param heads lutra.LineHeads
---@return lutra.RuleSpec
local function rare_lines(heads)
  return {
    { "frame", "=> {payload:rest}", samples = { "=> schedule_timeout" } },
    {
      "lost",
      heads.perf .. "PERF_RECORD_LOST{?_SAMPLES?} lost {payload:[%d]}",
      samples = { "sh 9 [001] 5.8: PERF_RECORD_LOST lost 51" },
    },
    { "event", heads.perf .. "PERF_RECORD_{name:[%u%d_]}{?:?}{payload:rest}" },
    {
      "event", -- a sample of perf's
      heads.perf_sample .. "{name:[%w_./=,-]}: {payload:rest}",
      samples = { { "sh 9 [001] 5.8: 250000 cpu-clock:", name = "cpu-clock" } },
    },
    { "event", heads.packed .. ": " .. EVENT },
  }
end

---These would fit too much in any text but perf's. The frames under a head are read only by the tables that need them.
---@param heads lutra.LineHeads
---@return lutra.RuleSpec
local function perf_lines(heads)
  return {
    { "event", heads.perf_sample .. "{?{_:[%w_-]}:?}{name:word}: {payload:rest}" },
    {
      "untimed",
      heads.perf_untimed .. "{name:word}: {payload:rest}",
      samples = { "sh 9 cycles:" },
    },
    { "frame", "{_:hex} {_} {_:block}", ignore = true, samples = { "401200 main+0x10 (/bin/sh)" } },
    { "frame", "{_:hex} {_:word}", ignore = true },
    { "source line", "{_:word}:{_:id}{? ({_})?}", ignore = true },
    { "source line", "{_:word}[{_:hex}]", ignore = true },
  }
end

---What may follow a head, other than "name: payload".
---@param head string
---@return lutra.RuleSpec
local function other_bodies(head)
  return {
    { "marker", head .. ": {name:[%w_]}:{payload:text}|{_:rest}" }, -- a driver's, from traceconv
    { "event", head .. ": {name:[%w_]}({payload:text})" }, -- a system call
    { "event", head .. ": {name:[%w_]} -> {payload:word}" }, -- and its result
    { "stack", head .. ": <{?user ?}stack trace>" },
    { "function", head .. ": {payload:word} <-{_:word}{? {_:rest}?}" },
  }
end

---@alias lutra.FtraceDialect "seconds"|"ticks"|"perf"

---@param dialect lutra.FtraceDialect
---@return lutra.RuleSpec
local function alternatives(dialect)
  local all, heads = {}, heads_with "{ts:decimal_seconds}"
  if dialect == "ticks" then
    heads = heads_with "{ts:ticks}"
  end
  local function add(more)
    table.move(more, 1, #more, #all + 1, all)
  end
  add(COMMENTS)
  add(usual_events(heads))
  add(NOTICES)
  add(rare_lines(heads))
  if dialect == "perf" then
    add(perf_lines(heads))
    all.ignore_tabbed = true
  elseif dialect == "ticks" then
    add(other_bodies(heads.usual))
    add(other_bodies(heads.latency))
    for index, line in ipairs(all) do -- the samples are in seconds
      all[index] = { line[1], line[2], ignore = line.ignore }
    end
  else
    add { { "event", heads.latency_us .. ": " .. EVENT } }
    add(other_bodies(heads.usual))
    add(other_bodies(heads.latency))
    add(other_bodies(heads.latency_us))
  end
  return all
end

---@param source lutra.Source
---@param bytes integer
---@return lutra.Source # its first lines, of at least so many bytes
local function start_of(source, bytes)
  return source:sub(1, source:find("\n", bytes))
end

local in_seconds ---@type lutra.Rule? # made on first use, since a folder never needs it

---The clocks `counter`, `uptime` and `x86-tsc` print bare integers, in ticks of unknown length.
---@param source lutra.Source
---@return lutra.Rule
---@return lutra.FtraceDialect
local function rule_for(source)
  if perf_heads.are_in(source) then
    return lutra.rule(alternatives "perf"), "perf"
  end
  in_seconds = in_seconds or lutra.rule(alternatives "seconds")
  local sample = start_of(source, 1 << 13)
  local rows, tally = sample:match(in_seconds, { quiet = true })
  if tally.rejected > 0 and sample:find ":" and rows:value "count(ts)" == 0 then
    local in_ticks = lutra.rule(alternatives "ticks")
    if sample:match(in_ticks, { quiet = true }):value "count(ts)" > 0 then
      return in_ticks, "ticks"
    end
  end
  return in_seconds, "seconds"
end

---How much of the start of a source is ftrace text, from 0 to 1.
---@param source lutra.Source
---@return number
function lines.share(source)
  local rule, dialect = rule_for(source)
  if dialect == "perf" then
    local _, tally =
      start_of(perf_heads.after_comments(source), 1 << 16):match(rule, { quiet = true })
    return tally.used / math.max(tally.used + tally.rejected, 1)
  end
  local share = rule:share(source)
  if share == 0 then
    return 0
  end
  -- Other programs print lines that look like the frames of a call stack.
  local sample = start_of(source, 1 << 16):match(rule, { quiet = true })
  if sample:value "count(rule ~= 'frame')" == 0 then
    return 0
  end
  return share
end

---Whether the lines say when an event came in an interrupt.
---@param source lutra.Source
---@return boolean
function lines.have_flags(source)
  local sample = start_of(source, 1 << 13):match(rule_for(source), { quiet = true })
  return sample:value "count(flags)" > 0
end

local REST_OF_LINE = lutra.rule(PAYLOAD)

-- What a filtered scan keeps besides the events that are wanted: enough to check the lines by. That is every line
-- around a loss, a stack, a damaged line or one that is out of order.
local OUTLINE = { keys = { "cpu", "tid", "pid", "comm" }, ascending = "ts", odd = "joined" }

---@param text lutra.Source
---@param rule lutra.Rule
---@param sieves? lutra.Sieves
---@return lutra.Table
---@return lutra.Tally
---@return lutra.Source text
---@return lutra.Table[]? sifted
local function matched(text, rule, sieves)
  if not sieves then
    local rows, tally = text:match(rule, { quiet = true })
    return rows, tally, text
  end
  local sifted, tally, outline = text:sift(rule, {
    by = "name",
    only = "event",
    outline = OUTLINE,
    keeps_text = sieves.keeps_text,
    quiet = true,
    table.unpack(sieves),
  })
  return outline, tally, text, sifted
end

---Where two events share a line, the text is split there and read again.
---@param trace lutra.Trace
---@param sieves? lutra.Sieves # the only events that are wanted
---@return lutra.Table # each line that says something; or with sieves, the outline
---@return lutra.Tally
---@return lutra.Source # the text, with one event on each line
---@return lutra.Table[]? # what each sieve has taken
function lines.read(trace, sieves)
  local rule = rule_for(trace.source)
  local rows, tally, text, sifted = matched(trace.source, rule, sieves)
  local offsets = joined.offsets(rows, REST_OF_LINE)
  if #offsets == 0 then
    return rows, tally, text, sifted
  end
  trace:report {
    kind = "joined",
    severity = "info",
    message = "events that share a line with another",
    count = #offsets,
    rows = rows:where("offset(raw) + #raw > $first", { first = offsets[1] }),
  }
  return matched(trace.source:split(offsets), rule, sieves)
end

---As `lines.read` gives, but a line that fits no alternative is a row too, with the rule "other".
---@param text lutra.Source
---@return lutra.Table
---@return lutra.Tally
function lines.read_all(text)
  local _, dialect = rule_for(text)
  local spec = alternatives(dialect)
  table.insert(spec, { "other", "{payload:rest}" })
  return text:match(lutra.rule(spec), { quiet = true })
end

local NUMBERS = lutra.rule "{count:int}{?/{written:int}?}{_:rest}"

---Warns of the events that the kernel lost, and returns the lines that announce a loss.
---@param trace lutra.Trace
---@param notices lutra.Table # the lines that are not events
---@return lutra.Table # cpu and count
function lines.losses(trace, notices)
  notices = notices:match("payload", NUMBERS)
  local lost, overwritten = notices:where "rule == 'lost'", notices:where "written > count"
  local message = "events that the kernel lost"
  if lost:value "count(not count)" > 0 then
    message = message .. " (a lower bound, since it did not count every loss)"
  end
  trace:report {
    kind = "lost_events",
    message = message,
    count = lost:value "sum(count or 1)",
    rows = lost,
  }
  trace:report {
    kind = "overwritten",
    message = "oldest events that were overwritten in the kernel's buffer",
    count = overwritten:value "sum(written - count)",
    rows = overwritten,
  }
  trace:report {
    kind = "late_cpu",
    message = "CPUs whose events start late, and which are missing from the totals before then",
    rows = notices:where "rule == 'late'",
  }
  return lost:select("cpu", "count")
end

---@param notices lutra.Table # the lines that are not events
---@return lutra.Capture
function lines.capture(notices)
  local headers = notices:where("rule == 'header'"):match("payload", NUMBERS)
  return {
    cpus = headers:value "max(tonumber(match(payload, '#P:(%d%d?%d?%d?)')))",
    is_overwritten = headers:value "count(written > count)" > 0
      or notices:value "count(rule == 'late')" > 0,
  }
end

return lines
