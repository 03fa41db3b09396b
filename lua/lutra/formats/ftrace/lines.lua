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

---No column has a fixed place, and a thread's name may hold anything, so `{comm}` reaches to the
---first "-TID" after which the rest of the head fits.
---@param clock "decimal_seconds"|"ticks"
---@return lutra.Rule
local function line_rule(clock)
  local time = "{ts:" .. clock .. "}"
  local head = "{comm}-{tid:id} " .. TGID .. "[{cpu:id}] " .. FLAGS .. time
  ---@param samples table[]
  local function with_seconds(samples)
    return clock ~= "ticks" and samples or nil
  end
  return lutra.rule {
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
      "{comm}-{tid:id} {cpu:id}{flags:[%w.]} " .. time .. ":{?" .. TIME_DIFF .. "?} " .. EVENT,
      samples = with_seconds {
        { "kworker/-2923    2d..2.  2084.021765: cpu_idle: state=1", cpu = 2, flags = "d..2." },
      },
    },
    {
      "event", -- perf script, which prints -1 for a thread that is exiting
      "{comm} {?{pid:id}/?}{?{tid:id}?}{?-1?} [{cpu:id}] " .. time .. ": {_:[%w_]}:" .. EVENT,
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
      "CPU:{cpu:id} [LOST {?{payload:[%d]} ?}EVENTS]",
      samples = { "CPU:2 [LOST 42 EVENTS]", "CPU:2 [LOST EVENTS]" },
    },
    {
      "lost",
      "CPU:{cpu:id} [{?{payload:[%d]} ?}EVENTS DROPPED]",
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
    { "preamble", "cpus={_:id}", ignore = true },
    { "preamble", "CPU {_:id} is empty", ignore = true },
  }
end

local IN_SECONDS = line_rule "decimal_seconds"

---The clocks `counter`, `uptime` and `x86-tsc` print bare integers, in ticks of unknown length.
---@param source lutra.Source
---@return lutra.Rule
local function rule_for(source)
  local sample = source:sub(1, source:find("\n", 1 << 13))
  local rows, tally = sample:match(IN_SECONDS, { quiet = true })
  if tally.rejected == 0 or rows:value "count(ts)" > 0 then
    return IN_SECONDS
  end
  local in_ticks = line_rule "ticks"
  return sample:match(in_ticks, { quiet = true }):value "count(ts)" > 0 and in_ticks or IN_SECONDS
end

---How much of the start of a source is ftrace text, from 0 to 1.
---@param source lutra.Source
---@return number
function lines.share(source)
  return rule_for(source):share(source)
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
    found = heads:match("sub(raw, stop - offset(raw) + 2, -1)", REST_OF_LINE):where "joined"
  end
  table.sort(offsets)
  return offsets
end

---A row for each line that says something, and how all the lines were spent.
---@param trace lutra.Trace
---@return lutra.Table
---@return lutra.Tally
---@return lutra.Source # the text, with one event on each line
function lines.read(trace)
  local rule = rule_for(trace.source)
  local rows, tally = trace.source:match(rule, { quiet = true })
  local offsets = starts_inside_lines(rows)
  if #offsets == 0 then
    return rows, tally, trace.source
  end
  trace:report {
    kind = "joined",
    severity = "info",
    message = "events that share a line with another",
    count = #offsets,
    rows = rows:where("offset(raw) + #raw > $first", { first = offsets[1] }),
  }
  local text = trace.source:split(offsets)
  rows, tally = text:match(rule, { quiet = true })
  return rows, tally, text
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

return lines
