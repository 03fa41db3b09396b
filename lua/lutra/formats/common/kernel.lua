-- The kernel's typed events, checked, and what they say of threads and CPUs. A format tells `kernel.new` how to read
-- them. formats/common/kernel_tables makes the models' tables of the result.
local field_map = require "lutra.formats.common.field_map"
local identity = require "lutra.formats.common.identity"
local lutra = require "lutra"

---@alias lutra.TableOf fun(trace: lutra.Trace): lutra.Table

---How a format reads the kernel's events.
---@class lutra.KernelReader
---@field events lutra.EventReader
---@field times lutra.TableOf # `ts` and `cpu` of events: at least each CPU's first and last, and those next to a loss
---@field capture fun(trace: lutra.Trace): lutra.Capture
---@field cpu_spans? lutra.TableOf # as `kernel.cpu_spans` gives, if there is a faster way than from `times`
---@field machine? fun(trace: lutra.Trace): string? # the architecture, as `uname -m` prints it
---@field names? lutra.TableOf # `tid` and `name` of threads, if events lack the `comm` of the one that ran

---The kernel's events in one format. Each function does its work once for each trace.
---@class lutra.Kernel
---@field reader lutra.KernelReader
---@field events table<string, lutra.TableOf> # by group: those that can be read, with the ids as they were recorded
---@field reused lutra.TableOf # as `identity.reused` gives
---@field idle fun(trace: lutra.Trace): integer[] # the tids that stand for idle
---@field cpu_spans lutra.TableOf
local Kernel = {}
Kernel.__index = Kernel

local kernel = {}

---@param events lutra.Table
---@return lutra.Table # the times of each `cpu`'s `first` and `last` event
function kernel.cpu_spans(events)
  return events:group("cpu", { "first = min(ts)", "last = max(ts)" })
end

---@param trace lutra.Trace
---@param group lutra.EventGroup
---@param rows lutra.Table # its events
---@return boolean # whether any lack a field
local function report_unreadable(trace, group, rows)
  if #rows == 0 or rows:value(("count(%s)"):format(field_map.readable(group))) == #rows then
    return false
  end
  local unreadable = rows:where(("not (%s)"):format(field_map.readable(group)))
  local unexplained = unreadable:ensure("is_partial"):where "not is_partial"
  for _, event in unexplained:group("event"):rows() do
    trace:report {
      kind = "unreadable_" .. event,
      message = ("%s events left out because they lack a field"):format(event),
      rows = unexplained:where("event == $event", { event = event }),
    }
  end
  return true
end

---@param trace lutra.Trace
---@param group lutra.EventGroup
---@param rows lutra.Table # its events
---@return lutra.Table
local function usable_events(trace, group, rows)
  if report_unreadable(trace, group, rows) then
    return rows:where(field_map.readable(group))
  end
  return rows
end

---A switch that cannot be read is kept, with null threads, so that no sched slice reaches across it.
---@param trace lutra.Trace
---@param group lutra.EventGroup
---@param rows lutra.Table # its events
---@return lutra.Table
local function usable_switches(trace, group, rows)
  local has_unreadable = report_unreadable(trace, group, rows)
  if rows:value "count(cpu)" < #rows then
    trace:report {
      kind = "unreadable_sched_switch",
      message = "switches left out because they name no CPU",
      rows = rows:where "not cpu",
    }
    rows = rows:where "cpu"
  end
  if not has_unreadable then
    return rows
  end
  return rows:ensure("is_partial"):with {
    ("is_usable = %s or is_partial"):format(field_map.readable(group)),
    "prev_tid = if is_usable then prev_tid end",
    "next_tid = if is_usable then next_tid end",
  }
end

---@param reader lutra.KernelReader
---@return lutra.Kernel
function kernel.new(reader)
  local events = {}
  for name, group in pairs(field_map.groups) do
    events[name] = lutra.cached(function(trace)
      local rows = reader.events(trace, group)
      if name == "switch" then
        return usable_switches(trace, group, rows)
      end
      return usable_events(trace, group, rows)
    end)
  end
  return setmetatable({
    reader = reader,
    events = events,
    reused = lutra.cached(function(trace)
      return identity.reused(events.switch(trace), events.new_thread(trace))
    end),
    idle = lutra.cached(function(trace)
      return identity.idle_tids(events.switch(trace), reader.names and reader.names(trace))
    end),
    cpu_spans = lutra.cached(reader.cpu_spans or function(trace)
      return kernel.cpu_spans(reader.times(trace))
    end),
  }, Kernel)
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `ts`
---@param ... string # columns of threads' or processes' ids, as they were recorded
---@return lutra.Table # in which each is the id of whoever had that number at the time
function Kernel:identified(trace, rows, ...)
  return identity.renumbered(self.reused(trace), rows, ...)
end

---@param trace lutra.Trace
---@return lutra.Table # ts, tid, name: each time that a thread got a new name
function Kernel:renames(trace)
  -- From Linux 6.14 on, the event does not name a thread, and is about the one that runs.
  local rows = self.events.rename(trace):select("ts", "tid = renamed or tid", "name = new_comm")
  return self:identified(trace, rows:where "tid and name", "tid")
end

---@param trace lutra.Trace
---@return lutra.Table # `tid`: the recorded ids of the threads that were switched, some of them twice
function Kernel:switched_threads(trace)
  local switches = self.events.switch(trace)
  return switches:group("tid = prev_tid"):concat(switches:group "tid = next_tid")
end

---@param trace lutra.Trace
---@param listed lutra.Table # tid, pid, name and perhaps `ts`: what the capture says of threads, the latest last
---@param active lutra.Table # `tid`: the recorded ids of the threads that ran or were switched
---@return lutra.Table # `threads`, as the kernel's model takes it
function Kernel:threads(trace, listed, active)
  return identity.threads(listed, active, {
    switches = self.events.switch(trace),
    new_threads = self.events.new_thread(trace),
    reused = self.reused(trace),
    renames = self:renames(trace),
    idle = self.idle(trace),
  })
end

---@param trace lutra.Trace
---@param listed lutra.Table # pid, name and perhaps `ts`: what the capture says of processes, the latest last
---@return lutra.Table # `processes`, as the kernel's model takes it
function Kernel:processes(trace, listed)
  return identity.processes(listed, self.reused(trace), self:renames(trace))
end

---@param trace lutra.Trace
---@return lutra.Table # the times of the `first` and `last` event
function Kernel:span(trace)
  return self.cpu_spans(trace):group({}, { "first = min(first)", "last = max(last)" })
end

return kernel
