-- The typed events of an ftrace trace, from which its models work out the rest.
local atrace = require "lutra.formats.common.atrace"
local call_stacks = require "lutra.formats.common.call_stacks"
local extras = require "lutra.formats.ftrace.extras"
local ffrt = require "lutra.formats.common.ffrt"
local heads = require "lutra.formats.ftrace.heads"
local kernel_headline = require "lutra.formats.common.headline"
local kernel_tables = require "lutra.formats.common.kernel_tables"
local lutra = require "lutra"
local new_kernel = require("lutra.formats.common.kernel").new
local payloads = require "lutra.formats.ftrace.payloads"
local rules = require "lutra.formats.ftrace.rules"
local scan = require "lutra.formats.ftrace.scan"
local sieves = require "lutra.formats.ftrace.sieves"
local with_syscall_names = require "lutra.formats.ftrace.syscalls"
local wrappers = require "lutra.formats.ftrace.wrappers"

---The pass over the text. It is filtered, if the trace knows which tables will be read.
local first_pass = lutra.cached(function(trace)
  return scan.read(trace, sieves.for_trace(trace))
end)

---A pass that has every event.
local full_pass = lutra.cached(function(trace)
  if first_pass(trace).sifted then
    return scan.read_again(trace)
  end
  return first_pass(trace)
end)

---@type fun(trace: lutra.Trace): table<string, true>
local event_names = lutra.cached(function(trace)
  local names = {}
  for _, name in full_pass(trace).events:group("name"):where("name"):rows() do
    names[name] = true
  end
  return names
end)

---A trace has few of the kinds of event that lutra knows, so its rows are searched only for those.
---@type lutra.SiftedEvents
local function sifted(trace, sieve)
  local taken = first_pass(trace).sifted or {}
  if taken[sieve] then
    return taken[sieve]
  end
  local events = full_pass(trace).events
  for _, name in
    ipairs(sieve.when --[[@as string[] ]])
  do
    if event_names(trace)[name] then
      return sieves.apply(sieve, events)
    end
  end
  return sieves.apply(sieve, events:head(0))
end

local kernel = new_kernel {
  events = function(trace, group)
    return payloads.read(trace, group, sifted, first_pass(trace).events:head(0))
  end,
  times = lutra.cached(function(trace)
    return first_pass(trace).events:where(heads.IS_REAL)
  end),
  capture = function(trace)
    return first_pass(trace).capture
  end,
}

local tables = kernel_tables(kernel)

---What a line does not know of its thread is taken from the thread's other lines.
function tables.events(trace)
  local pass = full_pass(trace)
  local rows = extras.added_to(with_syscall_names(pass.events), pass.owned)
  if pass.is_perf then
    rows = rows:defer("stack", require("lutra.formats.ftrace.perf_frames").texts)
  end
  return kernel
    :identified(trace, rows, "tid", "pid")
    :map("comm", "known:text", heads.real_name)
    :join(trace.threads:select("tid", "thread_pid = pid", "thread_name = name"), "tid")
    :with({ pid = "pid or thread_pid", comm = "known or thread_name" })
    :select("ts", "cpu", "tid", "pid", "comm", "name", "payload", "flags", "stack", "more")
end

-- Most traces have no stacks, which the first pass shows even if it is filtered.
call_stacks.add_tables(tables, function(trace)
  if first_pass(trace).is_perf then
    local pass = full_pass(trace)
    return require "lutra.formats.ftrace.perf_samples"(
      trace,
      kernel,
      pass.events:concat(pass.untimed)
    )
  elseif first_pass(trace).owned:value "count(rule == 'frame')" > 0 then
    return require "lutra.formats.ftrace.kernel_stacks"(
      trace,
      kernel,
      with_syscall_names(full_pass(trace).lines)
    )
  end
end)

function tables.losses(trace)
  return first_pass(trace).losses
end

function tables.threads(trace)
  local seen = heads.threads(first_pass(trace).heads, kernel.reused(trace))
  local dumped = wrappers.dumped_threads(trace.source):select("tid", "pid")
  local active = seen
  if #dumped > 0 or #kernel.events.new_thread(trace) > 0 then
    active = seen:concat(kernel:switched_threads(trace))
  end
  return kernel:threads(trace, dumped:concat(seen), active)
end

function tables.processes(trace)
  return kernel:processes(trace, wrappers.dumped_processes(trace.source))
end

function tables.markers(trace)
  local written = kernel.events.marker(trace):select("ts", "tid", "text")
  local rows = atrace.markers(trace, written, ffrt.markers)
  if #rules.ADDED > 0 then
    rows = rows:concat(payloads.instants(trace, sifted):with "phase = 'I'"):by_time()
  end
  return kernel:identified(trace, rows, "tid", "pid")
end

-- Each event that the user has added gets a table. These names are taken too, by the models and by lutra.
local TAKEN = " sched states slices marks counters tasks task_steps task_spans task_phases problems "
  .. "binder irqs block_io syscalls samples stacks waits "

for _, name in ipairs(rules.ADDED) do
  if tables[name] or TAKEN:find(" " .. name .. " ", 1, true) then
    local problem = "in formats/ftrace/events, no event can be called '%s': a table has that name"
    lutra.fail(problem:format(name))
  end
  tables[name] = function(trace)
    return payloads.added(trace, name)
  end
end

---@param trace lutra.Trace
---@param of_models lutra.Fact[]
---@return lutra.Fact[]
local function headline(trace, of_models)
  local facts = kernel_headline(trace, #first_pass(trace).events:group "cpu", of_models)
  for _, name in ipairs(rules.ADDED) do
    table.insert(facts, { name .. " events", #trace[name] })
  end
  return facts
end

return {
  models = { "kernel", "markers", ffrt.model, "system", "stacks" },
  tables = tables,
  fields = payloads.fields,
  headline = headline,
  as_read = function(trace)
    return first_pass(trace).text
  end,
  span = function(trace)
    return kernel:span(trace)
  end,
}
