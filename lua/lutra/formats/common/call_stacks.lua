-- What the formats with the kernel's events share in giving their call stacks to the model `stacks`.
local lutra = require "lutra"

local call_stacks = {}

---The tables that the model takes.
---@class lutra.RecordedStacks
---@field stack_frames lutra.Table
---@field sample_events lutra.Table
---@field wait_events lutra.Table

---@param tables table<string, lutra.Maker> # a format's, which gain those of lutra.RecordedStacks
---@param read fun(trace: lutra.Trace): lutra.RecordedStacks? # nil if the trace has none
function call_stacks.add_tables(tables, read)
  local stacks_of = lutra.cached(read)
  for name, key in pairs { stack_frames = "parent", sample_events = "frame", wait_events = "frame" } do
    tables[name] = function(trace)
      local stacks = stacks_of(trace)
      if not stacks then
        return lutra.builder({ key .. ":int" }):finish()
      end
      return stacks[name]
    end
  end
end

---A stack at a switch is a wait of the thread that leaves. Any other is a sample of its event.
---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@param frames lutra.Table # `stack_frames`
---@param events lutra.Table # with `raw`; ts, cpu, tid, event, frame, and perhaps pid, period, weight and flaw
---@return lutra.RecordedStacks
function call_stacks.of_events(trace, kernel, frames, events)
  events = events
    :ensure("pid", "period", "weight", "flaw")
    :with "is_switch = event in {'sched_switch', 'sched:sched_switch'}"
  local samples = kernel
    :identified(trace, events:where "not is_switch", "tid", "pid")
    :with("tid = if tid in $idle then 0 else tid end", { idle = kernel.idle(trace) })
    :join(trace.threads:select("tid", "thread_pid = pid"), "tid")
    :with "pid = pid or thread_pid"
  -- In a container, only the payload has the id that the switches go by.
  local waits =
    events:where("is_switch and frame"):select("ts", "frame", "flaw", "place = position(raw)")
  local switches = trace.switches:select("place = position(raw)", "tid = prev_tid"):drop "raw"
  return {
    stack_frames = frames,
    sample_events = samples:select(
      "ts",
      "tid",
      "pid",
      "cpu",
      "event",
      "period",
      "weight",
      "frame",
      "flaw"
    ),
    wait_events = waits:join(switches, "place"):where("tid > 0"):drop "place",
  }
end

---The kernel records a stack as an entry of its own, right after its event. Only an interrupt's events can come
---between the two, so each `context` of a CPU is taken alone.
---@param entries lutra.Table # in the order of each CPU: ts, cpu, tid, name, buffer, context, `losses` so far
---@return lutra.Table # with `owner`: for a stack, the row of its event; null if that is missing
function call_stacks.with_owners(entries)
  return entries
    :with({ "entry = row()", "is_stack = name in {'kernel_stack', 'user_stack'}" })
    :over({ "buffer", "cpu", "context", "losses" }, "latest = last(not is_stack and entry)")
    :with("owner = if is_stack and tid == tid[latest] then latest end")
    :over({ "owner", "name" }, "owner = if count() == 1 then owner end")
end

---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@param entries lutra.Table # from `call_stacks.with_owners`
---@param frames lutra.Table # in the file's order, which has the leaf first: `entry`, name, module, kind
---@return lutra.RecordedStacks
function call_stacks.of_entries(trace, kernel, entries, frames)
  trace:report {
    kind = "stack_without_event",
    severity = "info",
    message = "call stacks left out because their event is missing",
    rows = entries:where "is_stack and not owner",
  }
  local chained = frames
    :drop("raw")
    :beside(entries:select("owner"):drop("raw"):pick(frames, "entry"))
    :where("owner")
    :sort("owner", "-row()")
    :with "parent = if owner == owner[row() - 1] then row() - 1 end"
  local leaves = chained:group("owner", "frame = last(row())")
  local events =
    entries:pick(leaves, "owner"):beside(leaves:select "frame"):rename { event = "name" }
  return call_stacks.of_events(
    trace,
    kernel,
    chained:select("parent", "name", "module", "kind"),
    events
  )
end

return call_stacks
