-- Binder calls, system calls, interrupts, disk requests and counters. Each span is timed by pairing the event that
-- starts it with the event that ends it. If events may have been lost between those two, its duration is null.
local counters = require "lutra.models.common.counters"
local coverage = require "lutra.models.common.coverage"
local losses = require "lutra.models.kernel.losses"
local lutra = require "lutra"

-- stylua: ignore
local takes = {
  -- A thread sends a `call` or a `reply`, and another has a `receive` with the same id.
  binder_events = { "ts", "tid", "phase", "id", optional = { "code", "oneway" } },
  irq_events    = { "ts", "cpu", "enters", "irq", optional = { "kind", "name" } },
  -- `phase` is issue, requeue or complete.
  block_events  = { "ts", "phase", "device", "sector", optional = { "tid", "bytes", "operation", "error" } },
  -- A value with a `tid` belongs to that thread's process.
  counter_events  = { "ts", "name", "value", optional = { "process", "tid", "track", "unit" } },
  polled_counters = { "ts", "name", "value", optional = { "process", "cpu", "track", "unit" } },
  -- An event `is_raw` if it is of raw_syscalls. An exit with no name is that of any call.
  syscall_events = { "ts", "tid", "enters", "name", optional = { "number", "is_raw", "args", "result" } },
  losses        = { "ts", optional = { "cpu" } },
}

-- stylua: ignore
local gives = {
  binder   = { "ts", "dur", "client", "server", "code", "oneway", "server_dur", "method", "delivery" },
  irqs     = { "ts", "dur", "cpu", "kind", "irq", "name" },
  counters = { "ts", "name", "value", "process", "cpu", "tid", "track", "unit", "polled" },
  block_io = { "ts", "dur", "device", "sector", "bytes", "operation", "tid", "error" },
  syscalls = { "ts", "dur", "tid", "name", "number", "args", "result" },
}

---@type table<string, lutra.ModelMaker>
local tables = {}

local IN_ORDER = { ties = "capture" }

---@param events lutra.Table
---@return lutra.Table # the calls and replies, each with its number `message`, `receiver` and time `received`
local function messages_of(events)
  local sent = events:where("phase ~= 'receive'"):with "message = row()"
  local receipts = events
    :where("phase == 'receive'")
    :asof(sent:select("ts", "id", "message"), "id", IN_ORDER)
    :group("message", { "receiver = first(tid)", "received = first(ts)" })
  return sent:join(receipts, "message")
end

---A thread that waits for a reply may be called back, and call again. So a reply answers the latest open
---call of the thread that receives it.
function tables.binder(trace, given)
  local messages = messages_of(losses.count(given.binder_events, given.losses))
  local calls = messages
    :with("client = if phase == 'call' and tid then tid else receiver end")
    :pair({
      by = { "client", "losses" },
      open = "phase == 'call' and not oneway",
      close = "phase == 'reply'",
    })
    :with({
      "server = receiver or tid[mate]",
      "is_answered = tid[mate] == server",
      "dur = if is_answered then received[mate] - ts end",
      "server_dur = if is_answered then ts[mate] - received end",
    })
    :where "phase == 'call'"
  return calls
    :beside(coverage.unseen(trace, calls:select("ts", "dur", "tid = client")))
    :with({
      "dur = if not is_unseen then dur end",
      "server_dur = if not is_unseen then server_dur end",
      "delivery = received - ts",
    })
    :defer("method", function(left)
      return require("lutra.models.system.binder").methods(trace, given, left)
    end)
end

---A handler ends before its CPU's next switch. If it seems not to, its exit and a later entry are missing.
function tables.irqs(trace, given)
  local runs = losses
    .count_on_cpus(given.irq_events, given.losses)
    :over(
      { "cpu", "kind", "irq", "cpu_losses" },
      "dur = if next(enters) == false then next(ts) - ts end"
    )
    :where "enters"
  if #runs == 0 then
    return runs
  end
  local switches = trace:optional("switches", "ts", "cpu"):with "switched = ts"
  local latest = runs:select("ts = ts + (dur or 0) - 1", "cpu"):asof(switches, "cpu")
  return runs:beside(latest:select "switched"):with "dur = if switched > ts then nil else dur end"
end

local REQUEST = { "device", "sector", "losses" }

---When a driver's queue is full, the kernel takes a request back and issues it again. It is still one request.
---@param events lutra.Table
---@return lutra.Table
local function without_requeues(events)
  return events
    :over(
      REQUEST,
      "is_again = phase == 'issue' and prev(phase) == 'requeue' and prev(prev(phase)) == 'issue'"
    )
    :where "phase ~= 'requeue' and not is_again"
end

---A request is known by its device and its first sector.
function tables.block_io(trace, given)
  local requests = without_requeues(losses.count(given.block_events, given.losses))
    :over(REQUEST, {
      "is_completed = next(phase) == 'complete'",
      "dur = if is_completed then next(ts) - ts end",
      "outcome = if is_completed then next(error) end",
    })
    :where("phase == 'issue'")
    :over({ "device", "sector" }, "is_repeated = whole(count()) > 1")
  return requests
    :beside(coverage.unseen(trace, requests:select("ts", "dur = if is_repeated then dur end")))
    :with { "dur = if not is_unseen then dur end", "error = if not is_unseen then outcome end" }
end

---A value keeps its `tid` only if the trace does not know that thread's process.
---@param trace lutra.Trace
---@param rows lutra.Table
---@param polled lutra.Table # which may know of more processes
---@return lutra.Table
local function with_processes(trace, rows, polled)
  if rows:value "count(tid)" == 0 then
    return rows
  end
  local main_threads = trace
    :optional("processes", "pid")
    :concat(polled:group "pid = process")
    :select("tid = pid", "pid")
  local owners = main_threads:concat(trace:optional("threads", "tid", "pid"))
  return rows
    :join(owners:group("tid", "pid = last(pid)"), "tid")
    :with { "process = process or pid", "tid = if not process then tid end" }
end

function tables.counters(trace, given)
  local polled = given.polled_counters:with "polled = true"
  return counters
    .concat(trace, with_processes(trace, given.counter_events, polled), polled)
    :by_time()
end

function tables.syscalls(trace, given)
  return require "lutra.models.system.syscalls"(trace, given)
end

return lutra.model {
  summary = "The kernel's services: binder calls, system calls, interrupts, disk requests and counters",
  takes = takes,
  gives = gives,
  tables = tables,
  unchecked = { "counters", "counter_events", "syscalls", "syscall_events" },
}
