-- The tables of an ftrace trace.
local kernel = require "lutra.formats.ftrace.kernel"
local lines = require "lutra.formats.ftrace.lines"
local markers = require "lutra.formats.ftrace.markers"
local scheduler = require "lutra.formats.common.scheduler"
local tasks = require "lutra.formats.ftrace.tasks"

---@type table<string, fun(trace: lutra.Trace): any, any>
local tables = {}

---Takes a cut last line out of the events. Where a payload has a rule, that tells whether it is cut.
---@param events lutra.Table
---@param tally lutra.Tally
---@return lutra.Table
local function without_cut_line(events, tally)
  local last = events:tail(1)
  if #last == 0 or not kernel.is_cut(last:get "name", last:get "payload") then
    -- All that a switch that fits its rule can have lost is digits of a priority.
    tally.unterminated = #last > 0 and last:get "name" ~= "sched_switch" and tally.unterminated
      or nil
    return events
  end
  tally.used, tally.rejected, tally.unterminated = tally.used - 1, tally.rejected + 1, nil
  tally.first_rejected = tally.first_rejected or last
  return events:head(#events - 1)
end

---The events as their lines give them, and the loss lines.
function tables._scan(trace)
  local rows, tally = lines.read(trace)
  local notices = rows:where "rule ~= 'event'"
  local losses = lines.losses(trace, notices)
  rows = #losses > 0
      and rows
        :over("cpu", { epoch = "count(rule == 'lost')" })
        :over({}, { era = "count(rule == 'lost')" })
    or rows:with { "epoch = 0", "era = 0" }
  local events = without_cut_line(#notices > 0 and rows:where "rule == 'event'" or rows, tally)
  -- A header that says nothing was overwritten is a comment like any other.
  local headers = notices:value "count(rule == 'header')"
  tally.used, tally.ignored = tally.used - headers, tally.ignored + headers
  trace:count_lines(tally)
  if events:unit "ts" == "ticks" then
    trace:report {
      kind = "unknown_clock",
      message = "times are in ticks of unknown length; record with the clock 'boot' or 'mono'",
    }
  end
  return { events = events:drop("rule", "joined"), losses = losses }
end

function tables._events(trace)
  return trace._scan.events
end

function tables.losses(trace)
  return trace._scan.losses
end

---A line that is cut in its head runs into the next, whose name then seems long and padded.
---@param comm string
---@return boolean
local function holds_cut_line(comm)
  return #comm > 16 and (comm:find "%-%d+%s+[(%[]" or comm:find "  ") ~= nil
end

---`<...>` and `<7952>` mean that the name was not known when the text was printed.
---@param comm string
---@return string?
local function real_name(comm)
  return comm ~= "<...>" and not comm:find "^<%d+>$" and not holds_cut_line(comm) and comm or nil
end

-- Old systrace HTML ends with a made-up event at time 0.
local IS_REAL = "not (tid == 0 and comm == 'dummy')"

---What a line does not know of its thread is taken from the thread's other lines.
function tables.events(trace)
  trace:report {
    kind = "out_of_order",
    message = "events that are earlier than the line before; they are read in the file's order",
    rows = trace._events:over({}, { before = "prev(ts)" }):where("ts < before and " .. IS_REAL),
  }
  return trace._events
    :map("comm", "known:text", real_name)
    :join(trace.threads:select("tid", "thread_pid = pid", "thread_name = name"), "tid")
    :select(
      "ts",
      "cpu",
      "tid",
      "pid = pid or thread_pid",
      "comm = known or thread_name",
      "name",
      "payload",
      "flags"
    )
end

function tables._switches(trace)
  return scheduler.with_slices(trace, kernel.switches(trace))
end

function tables.switches(trace)
  return trace._switches:where("next_tid"):select(
    "ts",
    "cpu",
    "prev_tid",
    "prev_comm",
    "prev_state",
    "next_tid",
    "next_comm",
    "prev_prio",
    "next_prio"
  )
end

function tables.sched(trace)
  return scheduler.sched(trace._switches)
end

tables._idle = kernel.idle_tids
tables._wakeups = kernel.wakeups

function tables.wakeups(trace)
  return trace._wakeups:drop "era"
end

function tables.states(trace)
  return kernel.with_blocked_reasons(trace, scheduler.states(trace._switches, trace._wakeups))
end

---The threads that ran. A name in a switch is the one at that time; one in a line's head was looked up later, and the
---latency layout cuts it short. So the switches have the last word.
function tables.threads(trace)
  local heads = trace._events
    :group({ "tid", "comm" }, { pid = "last(pid)", seen = "last(ts)" })
    :sort("seen")
    :map("comm", "name:text", real_name)
  if heads:map("comm", "cut", holds_cut_line):value "count(cut)" > 0 then
    local rows = trace._events:map("comm", "cut", holds_cut_line):where "cut"
    trace:report {
      kind = "cut_line",
      message = "lines that are cut short and run into the next",
      rows = rows,
    }
  end
  local threads = heads
    :concat(scheduler.names(trace._switches))
    :where("tid and not $idle[tid]", { idle = trace._idle })
    :group("tid", { "pid = last(pid)", "name = last(name)" })
  if threads:value "count(not pid)" > 0 then
    local claimed = trace.markers:group("tid", { claimed = "last(pid)" })
    threads = threads:join(claimed, "tid"):select("tid", "pid = pid or claimed", "name")
  end
  return threads:map("name or ''", "worker:bool", tasks.is_worker):sort "tid"
end

tables.markers = markers.read
tables.task_steps = tasks.steps
tables.tasks = tasks.read
tables.task_spans = tasks.spans

function tables._slices(trace)
  return { markers.slices(trace) }
end

function tables.slices(trace)
  return trace._slices[1], trace._slices[2]
end

function tables.marks(trace)
  return markers.instants(trace):concat(trace._slices[2]):sort "offset(raw)"
end

function tables.counters(trace)
  return markers.counters(trace):concat(kernel.counters(trace)):sort "offset(raw)"
end

---@param trace lutra.Trace
---@return lutra.Fact[]
local function headline(trace)
  local running = trace.sched:where "tid ~= 0"
  local facts = { { "CPUs", #trace.events:group "cpu" }, { "threads", #trace.threads } }
  if #trace.switches > 0 then
    facts[#facts + 1] = { "switches", #trace.switches }
    facts[#facts + 1] = { "running time", running:value "sum(dur) or 0", running:unit "dur" }
  end
  if #trace.tasks > 0 then
    facts[#facts + 1] = { "FFRT tasks", #trace.tasks }
    facts[#facts + 1] = { "FFRT tasks done", trace.tasks:value "count(done)" }
  end
  return facts
end

return {
  tables = tables,
  headline = headline,
  span = function(trace)
    return trace._events:where(IS_REAL):group({}, { "first = min(ts)", "last = max(ts)" })
  end,
}
