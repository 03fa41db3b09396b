-- The tables of `ftrace`, for a binary capture of a kernel's events: trace.dat, hitrace, .htrace or Perfetto.
local atrace = require "lutra.formats.common.atrace"
local ffrt = require "lutra.formats.common.ffrt"
local payloads = require "lutra.formats.common.binary.payloads"

---A binary capture's events, by kind.
---@class lutra.BinaryEvents
---@field kinds lutra.EventKind[] # those that occur
---@field none lutra.Table # no rows, but the columns of any event
---@field buffers string[] # their names
---@field main_buffers? lutra.Table # if there are several: for each `cpu`, the first that has its switches, as `main`

local binary = {}

-- The kernel can copy each marker to other buffers, and does so within this many nanoseconds.
local COPIED = { within = 100000 }

---@param events lutra.Table # with `buffer`
---@return lutra.Table # without those that repeat their thread's last marker in another buffer
local function without_copies(events)
  return events
    :over("tid", {
      "follows = text == prev(text) and number(ts - prev(ts)) <= $within",
      "run = count(not follows)",
    }, COPIED)
    :over({ "tid", "run" }, "is_copy = buffer ~= first(buffer)")
    :where "not is_copy"
end

---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@param recorded lutra.BinaryEvents
---@return lutra.Table # `markers`, as the models take it
function binary.markers(trace, kernel, recorded)
  local events = kernel.events.marker(trace)
  if #recorded.buffers > 1 then
    events = without_copies(events:ensure "buffer")
  end
  -- Joining makes a symbol of each text. Most repeat, and each symbol is matched only once.
  local rows = atrace.markers(trace, events:select("ts", "tid", "text = text .. ''"), ffrt.markers)
  return kernel:identified(trace, rows, "tid", "pid")
end

---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@return lutra.Table # `function_events`, as the model `function_graph` takes it
function binary.function_events(trace, kernel)
  local entries = kernel.events.function_entry(trace):with "enters = true"
  local exits = kernel.events.function_exit(trace):with "enters = false"
  local rows = entries:concat(exits):select("ts", "cpu", "tid", "enters", "name = caller", "depth")
  return kernel:identified(trace, rows:by_time(), "tid")
end

---The kernel records a call stack as an event of its own, after the one that it belongs to.
---@param kinds lutra.EventKind[]
---@param heads lutra.Table # in order of time, with `name`
---@return lutra.Table # with `stack`
local function with_stacks(kinds, heads)
  local numbered = heads:ensure("buffer"):with "_row = row()"
  local stacks = numbered
    :over({ "buffer", "cpu" }, { owner = "prev(_row)" })
    :where "name == 'kernel_stack'"
  return numbered:defer("stack", function(rows)
    local owners = rows:select "owner = _row"
    local wanted = stacks:semi_join(owners, "owner")
    local texts = wanted:select("owner"):beside(payloads.of(kinds, wanted):select "payload")
    return owners
      :join(texts, "owner")
      :select "stack = gsub(gsub(payload, '^caller=', ''), ',', '\\n')"
  end)
end

---The name and process of every thread that writes events, also of those that `threads` leaves out, such as idle.
---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@param listed lutra.Table # tid, pid, name: what the capture says of threads
---@param active lutra.Table # `tid`
---@return lutra.Table # tid, pid, comm
function binary.writers(trace, kernel, listed, active)
  local unchanged =
    listed:anti_join(kernel.reused(trace), "tid = os_tid"):anti_join(kernel:renames(trace), "tid")
  return trace.threads
    :select("tid", "pid", "name")
    :concat(unchanged:select("tid", "pid", "name"), active)
    :group("tid", { "pid = last(pid)", "comm = last(name)" })
    :with "comm = if tid == 0 then '<idle>' else comm end"
end

---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@param recorded lutra.BinaryEvents
---@param heads lutra.Table # events in order of time, with `name`
---@param writers lutra.Table # from `binary.writers`
---@return lutra.Table # with the columns of `events`
local function described(trace, kernel, recorded, heads, writers)
  local threads = kernel:identified(trace, heads:select("ts", "tid"), "tid"):select "thread = tid"
  local rows = heads
    :beside(threads)
    :defer("payload", function(events)
      return payloads.of(recorded.kinds, events)
    end)
    :defer("letters", function(events)
      return events:map({ "flags", "preempt" }, "letters:text", payloads.flag_letters)
    end)
    :join(writers, "thread = tid")
  -- stylua: ignore
  local columns = { "ts", "cpu", "tid = thread", "pid", "comm", "name", "payload", "flags = letters", "stack",
                    "more = nil" }
  if #recorded.buffers > 1 then
    table.insert(columns, "buffer = $buffers[buffer]")
  end
  return rows:select(columns, { buffers = recorded.buffers })
end

---@param parts lutra.Table[]
---@param make fun(part: lutra.Table): lutra.Table
---@return lutra.Table # all the results, end to end
local function from_each(parts, make)
  local results = {}
  for index, part in ipairs(parts) do
    results[index] = make(part)
  end
  return results[1]:concat(table.unpack(results, 2))
end

---@param events lutra.Table
---@param kinds lutra.Table
---@return lutra.Table
local function of_kinds(events, kinds)
  return events:where("kind in $kinds", { kinds = kinds:values "kind" })
end

---Most questions want only the number of events, or those of one name.
---@param trace lutra.Trace
---@param kernel lutra.Kernel # whose `times` are every event, with tid, kind, flags, and perhaps preempt and buffer
---@param recorded lutra.BinaryEvents
---@param writers lutra.Table # from `binary.writers`
---@param parts? lutra.Table[] # that hold every event, in place of those `times`
---@return lutra.Table # `events`
function binary.events(trace, kernel, recorded, writers, parts)
  local names = {}
  for _, kind in ipairs(recorded.kinds) do
    names[kind.id] = kind.name
  end
  parts = parts or { kernel.reader.times(trace) }
  local counts = from_each(parts, function(part)
    return part:group("kind", "count = count()")
  end)
  local kinds = counts:group("kind", "count = sum(count)"):map("kind", "name:text", names)
  local function in_order(wanted)
    local rows = from_each(parts, function(part)
      return of_kinds(part, wanted)
    end)
    return rows:by_time():ensure("preempt"):map("kind", "name:text", names)
  end
  local has_stacks = kinds:value "count(name == 'kernel_stack')" > 0
  return kinds:defer_rows("name", function(wanted)
    local heads
    if has_stacks then
      heads = of_kinds(with_stacks(recorded.kinds, in_order(kinds)), wanted)
    else
      heads = in_order(wanted):ensure "stack"
    end
    return described(trace, kernel, recorded, heads, writers)
  end)
end

---@param events lutra.Table
---@param places lutra.Table # `_place`
---@return boolean # whether those are just these events, in their order
local function are_at(events, places)
  return #events == #places
    and events:beside(places):value "count(position(raw) == _place)" == #places
end

---Several kinds may have one name. An event's place in the file tells which of them it is.
---@param kinds lutra.EventKind[]
---@param events lutra.Table # rows of `events`, all of one name
---@return lutra.Table? # as `trace:fields_of` gives
---@return boolean?
function binary.fields(kinds, events)
  local name = events:value "first(name)"
  local places = events:select("_place = position(raw)"):drop "raw"
  local parts = {}
  for _, kind in ipairs(kinds) do
    if kind.name == name then
      local own = kind.events():by_time()
      if are_at(own, places) then
        local fields = payloads.fields(kind, own)
        return fields and fields:drop "raw", fields and true
      end
      own = own:with("_place = position(raw)"):semi_join(places, "_place")
      local fields = payloads.fields(kind, own)
      if not fields then
        return nil
      end
      table.insert(parts, fields:beside(own:select "_place"):drop "raw")
    end
  end
  if #parts > 0 then
    places = places:join(parts[1]:concat(table.unpack(parts, 2)), "_place")
  elseif #events > 0 then
    return nil
  end
  return places:drop "_place", true
end

return binary
