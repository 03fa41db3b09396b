-- The first pass over a session's packets: each event's time, class and thread, and where it lies.
local find_packets = require "lutra.formats.lttng.ctf.packets"
local find_zeros = require "lutra.formats.lttng.ctf.zeros"
local lutra = require "lutra"
local decoders = require "lutra.formats.lttng.ctf.decoders"
local sessions = require "lutra.formats.lttng.ctf.session"
local types = require "lutra.formats.lttng.ctf.types"

---@class lutra.CtfEvents
---@field events lutra.Table # by time: ts, name, cpu, host, process, thread, class, and its packet's row as `stretch`
---@field packets lutra.Table # as `source:walk` leaves them, with their decoder's clock and the `first` and `last` time
---@field classes lutra.CtfEventClass[] # by their numbers

---@alias lutra.CtfEventClass { decoder: lutra.CtfDecoder, class: lutra.CtfClass }

local CONTEXTS = { vpid = "vpid", pid = "vpid", vtid = "thread", tid = "thread" }

---@param trace lutra.Trace
---@param session lutra.CtfSession
---@param classes lutra.CtfEventClass[] # which gains them all
---@return lutra.Steps
---@return table<integer, string>[] # for each decoder, why some of its classes cannot be read
local function first_pass_steps(trace, session, classes)
  local spec, refusals, wanted = {}, {}, {}
  local request = { timed = true, contexts = {} }
  function request.contexts.among(member)
    local column = CONTEXTS[member.name]
    if column and member.type.kind == "integer" then
      wanted[column] = true
      return { column = column }
    end
  end
  for number, decoder in ipairs(session.decoders) do
    request.classes = decoder.stream.classes
    function request.before(class)
      table.insert(classes, { decoder = decoder, class = class })
      return { "set", #classes, column = "class" }
    end
    local _, refusal = types.try(function()
      spec[number], refusals[number] = decoders.event(decoder, request)
      return true
    end)
    if refusal then
      sessions.refuse(trace, refusal.cause)
    end
  end
  spec.columns = { "clock", { "class", "id" } }
  for _, column in ipairs { "vpid", "thread" } do
    if wanted[column] then
      table.insert(spec.columns, { column, "id" })
    end
  end
  return lutra.steps(spec), refusals
end

---@param bits? integer
---@return integer? # the number at which a counter of so many bits wraps, unless it never does
local function wrap_of(bits)
  if bits and bits < 63 then
    return 1 << bits
  end
end

---@param value any
---@param wanted "string"|"integer"
---@return any # the value, if it is of that type
local function if_typed(value, wanted)
  if (math.type(value) or type(value)) == wanted then
    return value
  end
end

---@param session lutra.CtfSession
---@return lutra.Table # a row for each decoder
local function decoders_table(session)
  local rows = lutra.builder {
    "hertz:int",
    "seconds:int",
    "cycles:int",
    "clock_wrap:int",
    "discarded_wrap:int",
    "host:text",
    "domain:text",
    "own_pid:int",
  }
  for _, decoder in ipairs(session.decoders) do
    local clock, widths, env = assert(decoder.stream.clock), decoder.widths, decoder.metadata.env
    local clock_bits = widths.timestamp and math.max(widths.timestamp, widths.timestamp_begin or 0)
    rows:add(
      clock.hertz,
      clock.seconds,
      clock.cycles,
      wrap_of(clock_bits),
      wrap_of(widths.events_discarded),
      if_typed(env.hostname, "string"),
      if_typed(env.domain, "string"),
      (if_typed(env.vpid, "integer"))
    )
  end
  return rows:finish()
end

---@param trace lutra.Trace
---@param packets lutra.Table
---@param refusals table<integer, string>[]
local function check_faults(trace, packets, refusals)
  local unknown_ids = packets:where("fault == 'no_case'"):group { "routine", "fault_value" }
  for _, decoder, id in unknown_ids:rows() do
    if refusals[decoder][id] then
      sessions.refuse(trace, refusals[decoder][id])
    end
  end
  trace:report {
    kind = "damaged_packets",
    message = "packets that are damaged, and are read only up to the damage",
    rows = packets:where "fault and not (is_cut and fault == 'overrun')",
  }
  trace:report {
    kind = "backwards_time",
    message = "packets in which time steps back, so that their events may be out of order",
    rows = packets:over("stream", "back = first < prev(last(last))"):where "back or steps_back > 0",
  }
end

-- Nanoseconds since 1970 of a clock's value. One that is far in the future is damage, and gives null.
local NANOSECONDS = "instant(if %s < 1 << 62 and (1.0 * %s + cycles) / hertz < 4.6e9 then "
  .. "seconds * 1000000000 + scale_down(%s + cycles, 1000000000, hertz) end)"

---@param value string
---@return string
local function nanoseconds(value)
  return NANOSECONDS:format(value, value, value)
end

---A clock that is narrower than 64 bits in every field wraps unseen between two packets.
---@param packets lutra.Table
---@return lutra.Table # with `first` and `last`, and such wraps in `cycles`
local function with_times(packets)
  return packets
    :over("stream", {
      "behind = if clock_wrap then prev(last(last_time)) - first_time end",
      "wraps = if behind > 0 then (behind + clock_wrap - 1) // clock_wrap end",
      "cycles = cycles + (sum(wraps * clock_wrap) or 0)",
    })
    :with {
      first = nanoseconds "first_time",
      last = nanoseconds "last_time",
      start = nanoseconds "clock",
    }
end

---@param events lutra.Table
---@param packets lutra.Table
---@return lutra.Table # `ts`
local function times_of(events, packets)
  local clocks = packets:group { "hertz", "seconds", "cycles" }
  if #clocks == 1 and clocks:get "hertz" == 1000000000 then -- the usual case, which needs no division
    local only = clocks:record()
    local offset = only.seconds * only.hertz + only.cycles
    local values = { offset = offset, latest = math.maxinteger - math.max(offset, 1 << 62) }
    return events:select({ "ts = instant(if clock < $latest then clock + $offset end)" }, values)
  end
  local own = packets:select("hertz", "seconds", "cycles"):drop("raw"):pick(events, "stretch")
  return events:beside(own):select { ts = nanoseconds "clock" }
end

---@param trace lutra.Trace
---@param events lutra.Table
---@return lutra.Table # without those that are on a clock and yet have no time
local function with_times_checked(trace, events)
  if events:value "count(ts)" == #events then
    return events
  elseif events:value "count(ts)" == 0 then
    trace:report { kind = "no_clock", message = "the trace has no clock, so nothing is timed" }
    return events
  end
  trace:report {
    kind = "timeless_events",
    message = "events left out because they have no time, or one that is too large",
    rows = events:where "not ts",
  }
  return events:where "ts"
end

---@param events lutra.Table
---@param packets lutra.Table
---@return string # an expression: an event's context tells its process, or else its trace may be one process's own
local function process_of(events, packets)
  if not events:has "vpid" then
    return "own_pid"
  elseif packets:value "count(own_pid)" > 0 then
    return "vpid or own_pid"
  end
  return "vpid"
end

---@param session lutra.CtfSession
---@param steps lutra.Steps
---@param found lutra.Table # packets
---@return lutra.Table events
---@return lutra.Table # the packets, with what the walk adds
local function walk(session, steps, found)
  local events, packets = session.source:walk(steps, found)
  local is_timed = {}
  for number, decoder in ipairs(session.decoders) do
    is_timed[number] = decoder.widths.timestamp ~= nil
  end
  local values = { ends = find_zeros(events, packets, is_timed) }
  if not values.ends then
    return events, packets
  end
  events, packets = session.source:walk(steps, found:with("to = $ends[origin] or to", values))
  return events, packets:with("fault = if $ends[origin] then 'zeros' else fault end", values)
end

---@type fun(trace: lutra.Trace): lutra.CtfEvents
local first_pass = lutra.cached(function(trace)
  local session, classes = sessions.of(trace), {}
  local steps, refusals = first_pass_steps(trace, session, classes)
  local events, packets = walk(session, steps, find_packets(trace, session))
  packets = with_times(packets:beside(decoders_table(session):pick(packets, "routine")))
  check_faults(trace, packets, refusals)
  if #events == 0 then
    trace:report { kind = "empty", message = "the trace holds 0 events" }
  end
  local names = lutra.builder { "name:text" }
  for _, entry in ipairs(classes) do
    names:add(entry.class.name)
  end
  events = events:drop("clock"):beside(times_of(events, packets))
  events =
    events:beside(packets:select("cpu", "host", "own_pid"):drop("raw"):pick(events, "stretch"))
  events = events:beside(names:finish():pick(events, "class")):ensure "thread"
  events = events:select(
    "ts",
    "name",
    "cpu",
    "host",
    "process = " .. process_of(events, packets),
    "thread",
    "class",
    "stretch"
  )
  return {
    events = with_times_checked(trace, events):by_time(),
    packets = packets,
    classes = classes,
  }
end)

return first_pass
