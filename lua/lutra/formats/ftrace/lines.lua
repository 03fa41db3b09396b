-- The lines of ftrace text: events, and what the kernel says about its own buffers.
local lutra = require "lutra"

local lines = {}

local TGID = "{?({? ?}{?{pid:id}?}{?{_:[-]}?}) ?}" -- digits, or dashes if it is not known
local FLAGS = "{?{flags:[%w.]} ?}"
-- Two events may share a line. A payload then stops at the second head's "-TID", and `joined` is set.
local PAYLOAD =
  "{payload:text}{?-{joined:id} {?({_:[ %d-]}) ?}[{_:id}] {?{_:[%w.]} ?}{_:seconds}: {_:rest}?}"
local EVENT = "{name:[%w_]}: " .. PAYLOAD
local TIME_DIFF = "{? ?}(+{_:int})" -- of trace-cmd report --ts-diff
local BUFFER = "{?{_:word}: ?}" -- trace-cmd names the buffer, if it reads several

-- What else may follow a line's head.
local OTHER_BODIES = {
  { "marker", "{name:[%w_]}:{payload:text}|{_:rest}" }, -- traceconv leaves no blank for a driver's
  { "event", "{name:[%w_]}({payload:text})" }, -- a system call
  { "event", "{name:[%w_]} -> {payload:word}" }, -- and its result
  { "stack", "<{?user ?}stack trace>" },
  { "function", "{payload:word} <-{_:word}{? {_:rest}?}" },
}

---No column has a fixed place, and a thread's name may hold anything, so `{comm}` reaches to the
---first "-TID" after which the rest of the head fits.
---@param clock "decimal_seconds"|"ticks"
---@param last? table # one more alternative
---@return lutra.Rule
local function line_rule(clock, last)
  local time = "{ts:" .. clock .. "}"
  local head = "{comm}-{tid:id} " .. TGID .. "[{cpu:id}] " .. FLAGS .. time
  local latency_head = "{comm}-{tid:id} {cpu:id}{flags:[%w.]} "
  local in_microseconds = latency_head .. "{ts:us}us{?{_:[+!#*@$]1}?}{? ?}"
  -- trace-cmd report -R has flags in hex, and leaves no blank before an integer of 12 digits.
  local packed_head = "{comm}-{tid:id} [{cpu:id}]{?-0x{_:hex} ?}{? {flags:[%w.]5}?}{? ?}" .. time
  local perf_thread = "{comm} {?{pid:id}/?}{?{tid:id}?}{?-1?} " -- -1 is a thread that is exiting
  local perf_head = perf_thread .. "[{cpu:id}] " .. time .. ": "
  local sample_head = perf_thread .. "{?[{cpu:id}] ?}" .. time .. ": {_:uint} "
  ---@param samples (string|table)[]
  local function with_seconds(samples)
    return clock ~= "ticks" and samples or nil
  end
  local spec = {
    { "header", "# entries-in-buffer/entries-written: {payload:rest}" },
    {
      "late",
      "##### CPU {cpu:id} buffer started ####",
      samples = { "##### CPU 1 buffer started ####" },
    },
    { "comment", "#{? {_:rest}?}", ignore = true, samples = { "# tracer: nop", "#" } },
    {
      "event",
      head .. ": " .. EVENT,
      samples = with_seconds {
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
      head .. "{?:?}" .. TIME_DIFF .. "{?:?} " .. EVENT,
      samples = with_seconds {
        { "sh-7 [002] 2084.021764560: (+25260) sched_wakeup: sh:7 [120]", name = "sched_wakeup" },
      },
    },
    {
      "event", -- the latency layout
      latency_head .. time .. ":{?" .. TIME_DIFF .. "?} " .. EVENT,
      samples = with_seconds {
        { "kworker/-2923    2d..2.  2084.021765: cpu_idle: state=1", cpu = 2, flags = "d..2." },
      },
    },
    {
      "event", -- a sample of perf's with modifiers, which would pass for a tracepoint's name
      sample_head .. "{name:[%w_./=,-]}:{_:[ukhIGHpPSDWeb]}: {payload:rest}",
      samples = with_seconds { { "sh 9 [001] 5.8: 1 cycles:pppH: 4012 main (/a)", name = "cycles" } },
    },
    {
      "event", -- perf script
      perf_head .. "{?{_:uint} ?}{_:[%w_-]}:" .. EVENT,
      samples = with_seconds {
        {
          "io pool 2   501 [000]   100.000350: sched:sched_switch: x",
          comm = "io pool 2",
          tid = 501,
        },
        { "app 500/501 [001] 1.5: sched:sched_waking: x", pid = 500, name = "sched_waking" },
        { ":-1    -1 [001] 1.5: sched:sched_switch: x", tid = false },
      },
    },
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
    -- Rarer shapes come last, where they cost the common ones nothing.
    { "frame", "=> {payload:rest}", samples = { "=> schedule_timeout" } },
    {
      "lost",
      perf_head .. "PERF_RECORD_LOST{?_SAMPLES?} lost {payload:[%d]}",
      samples = with_seconds { "sh 9 [001] 5.8: PERF_RECORD_LOST lost 51" },
    },
    { "event", perf_head .. "PERF_RECORD_{name:[%u%d_]}{?:?}{payload:rest}" },
    {
      "event", -- a sample of perf's
      sample_head .. "{name:[%w_./=,-]}: {payload:rest}",
      samples = with_seconds { { "sh 9 [001] 5.8: 250000 cpu-clock:", name = "cpu-clock" } },
    },
    { "event", packed_head .. ": " .. EVENT },
    { "frame", "{_:hex} {payload:text} ({_})", samples = { "401200 main+0x10 (/bin/sh)" } },
  }
  local heads = { head, latency_head .. time }
  if clock ~= "ticks" then
    heads[#heads + 1] = in_microseconds
    spec[#spec + 1] = { "event", in_microseconds .. ": " .. EVENT }
  end
  for _, start in ipairs(heads) do
    for _, body in ipairs(OTHER_BODIES) do
      spec[#spec + 1] = { body[1], start .. ": " .. body[2] }
    end
  end
  spec[#spec + 1] = last
  return lutra.rule(spec)
end

local in_seconds ---@type lutra.Rule? # made on first use, since a folder never needs it

---The clocks `counter`, `uptime` and `x86-tsc` print bare integers, in ticks of unknown length.
---@param source lutra.Source
---@return lutra.Rule
---@return "decimal_seconds"|"ticks" clock
local function rule_for(source)
  in_seconds = in_seconds or line_rule "decimal_seconds"
  local sample = source:sub(1, source:find("\n", 1 << 13))
  local rows, tally = sample:match(in_seconds, { quiet = true })
  if tally.rejected == 0 or not sample:find ":" or rows:value "count(ts)" > 0 then
    return in_seconds, "decimal_seconds"
  end
  local in_ticks = line_rule "ticks"
  if sample:match(in_ticks, { quiet = true }):value "count(ts)" > 0 then
    return in_ticks, "ticks"
  end
  return in_seconds, "decimal_seconds"
end

---How much of the start of a source is ftrace text, from 0 to 1.
---@param source lutra.Source
---@return number
function lines.share(source)
  local rule = rule_for(source)
  local share = rule:share(source)
  if share == 0 then
    return 0
  end
  -- Other programs print lines that look like the frames of a call stack.
  local sample = source:sub(1, source:find("\n", 1 << 16)):match(rule, { quiet = true })
  return sample:value "count(rule ~= 'frame')" > 0 and share or 0
end

---Whether the lines say when an event came in an interrupt.
---@param source lutra.Source
---@return boolean
function lines.have_flags(source)
  local sample = source:sub(1, source:find("\n", 1 << 13)):match(rule_for(source), { quiet = true })
  return sample:value "count(flags)" > 0
end

local REST_OF_LINE = lutra.rule(PAYLOAD)

---How many bytes at the end of `text` are a thread's name. The kernel pads a name to 16 columns.
---@param text string
---@param known? string # the thread's name on other lines
---@return integer
local function name_length(text, known)
  if known and text:sub(-#known) == known then
    local blanks = #text:sub(1, -#known - 1):reverse():match "^ *"
    return #known + math.min(blanks, math.max(16 - #known, 0))
  end
  return text:sub(-16, -16) == " " and 16 or #text:reverse():match "^[^ |]*"
end

---Where an event starts inside the payload of another, because two share a line.
---@param rows lutra.Table
---@return integer[] offsets
local function starts_inside_lines(rows)
  local offsets, found = {}, rows:where "joined"
  local names = #found > 0 and rows:group("joined = tid", { known = "last(comm)" })
  while names and #found > 0 do
    local heads = found:with "stop = offset(payload) + #payload"
    for _, before, known, stop in heads:join(names, "joined"):rows("payload", "known", "stop") do
      offsets[#offsets + 1] = stop - name_length(before, known)
    end
    found = heads
      :match("sub(raw, stop - offset(raw) + 2, -1)", REST_OF_LINE, { replace = true })
      :where "joined"
  end
  table.sort(offsets)
  return offsets
end

-- All that lutra checks of the lines themselves can be told from this outline: around a loss, a stack, a line
-- that is damaged or one that is out of order, it has every line.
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

---@param trace lutra.Trace
---@param sieves? lutra.Sieves # the only events that are wanted
---@return lutra.Table # each line that says something; or with sieves, the outline
---@return lutra.Tally
---@return lutra.Source # the text, with one event on each line
---@return lutra.Table[]? # what each sieve has taken
function lines.read(trace, sieves)
  local rule = rule_for(trace.source)
  local rows, tally, text, sifted = matched(trace.source, rule, sieves)
  local offsets = starts_inside_lines(rows)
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

---As `lines.read` gives, but a line that fits no shape is a row too, with the rule "other".
---@param text lutra.Source
---@return lutra.Table
---@return lutra.Tally
function lines.read_all(text)
  local _, clock = rule_for(text)
  return text:match(line_rule(clock, { "other", "{payload:rest}" }), { quiet = true })
end

local NUMBERS = lutra.rule "{count:int}{?/{written:int}?}{_:rest}"

---Reports what the kernel lost, and gives its loss lines.
---@param trace lutra.Trace
---@param notices lutra.Table # the lines that are not events
---@return lutra.Table # cpu and count
function lines.losses(trace, notices)
  notices = notices:match("payload", NUMBERS)
  local lost, overwritten = notices:where "rule == 'lost'", notices:where "written > count"
  trace:report {
    kind = "lost_events",
    message = lost:value "count(not count)" > 0 and "events that the kernel lost, at least"
      or "events that the kernel lost",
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
    message = "CPUs whose events start late, so that earlier totals lack them",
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
    is_overwritten = #headers:where "written > count" + #notices:where "rule == 'late'" > 0,
  }
end

return lines
