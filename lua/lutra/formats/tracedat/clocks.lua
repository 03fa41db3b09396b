-- The options of a trace.dat that move its times, applied as trace-cmd applies them, and the clock that they are on.
local header = require "lutra.formats.tracedat.header"
local lutra = require "lutra"

local clocks = {}

local DATE, CLOCK, OFFSET, GUEST_SHIFT, TSC_TO_NS = 1, 4, 7, 12, 14

local COUNT_NANOSECONDS = {}
for name in ("local global perf mono mono_raw boot tai tsc2nsec"):gmatch "%S+" do
  COUNT_NANOSECONDS[name] = true
end

---@param data lutra.Cursor
---@return integer # in its text, which may be decimal, octal or hex as in C
local function integer_in(data)
  local sign, digits = data.source:bytes(1, 64):match "^%s*([+-]?)(%w*)"
  local number = math.tointeger(tonumber(digits))
  if digits:find "^0%d" then
    number = tonumber(digits, 8) or number
  end
  if not number then
    return data:refuse "an option that shifts its times is damaged"
  elseif sign == "-" then
    return -number
  end
  return number
end

---@param data lutra.Cursor
---@param count integer
---@return integer[]
local function words(data, count)
  local list = {}
  for index = 1, count do
    list[index] = data:read "i8"
  end
  return list
end

---@param data lutra.Cursor
---@return lutra.Table # cpu, ts, shift, factor, fraction: samples of how a guest's clock differs from its host's
---@return boolean # whether to interpolate between them
local function guest_samples(data)
  local flags, count = data:read "xxxxxxxxI4I4"
  local cpus = {}
  for cpu = 1, header.limited(data, count, header.MOST_CPUS, "CPUs") do
    local size = data:read "I4"
    cpus[cpu] =
      { times = words(data, size), shifts = words(data, size), factors = words(data, size) }
  end
  local samples = lutra.builder { "cpu:int", "ts:int", "shift:int", "factor:int", "fraction:int" }
  for cpu, own in ipairs(cpus) do
    local fractions = {}
    if data:has(1) then -- older files have none
      fractions = words(data, #own.times)
    end
    for index, time in ipairs(own.times) do
      local fraction = fractions[index] or 0
      if fraction < 0 or fraction > 62 then
        data:refuse "the option that ties its clock to its host's is damaged"
      end
      samples:add(cpu - 1, time, own.shifts[index], own.factors[index], fraction)
    end
  end
  return samples:finish(), flags & 1 == 1
end

---A sample holds from its time up to the next one's. The first also holds before its time. The last of several only
---ends the segment before it, which then goes on for ever.
---@param samples lutra.Table
---@return lutra.Table # with `since`, its own time; and `width` and `rise`, up to the next
local function as_segments(samples)
  return samples
    :distinct({ "cpu", "ts" })
    :sort("cpu", "ts")
    :over(
      "cpu",
      { "since = ts", "width = next(ts) - ts", "rise = next(shift) - shift", "place = count()" }
    )
    :where("width or place == 1")
    :with("ts = if place == 1 then -1 else ts end")
    :drop "place"
end

---@param records lutra.Table
---@param data lutra.Cursor
---@param main integer # the only buffer whose times move
---@return lutra.Table
local function on_host_clock(records, data, main)
  local samples, interpolates = guest_samples(data)
  local moved = records
    :select("ts = number(ts)", "cpu", "buffer")
    :asof(as_segments(samples), "cpu")
    :with({
      "scaled = if width then scale_down(ts, factor, 1 << fraction) else ts end",
      "drift = if $interpolates and width then scale_down((ts - since) * rise + width // 2, 1, width) else 0 end",
      "ts = if buffer == $main and shift then scaled + shift + drift else ts end",
    }, { interpolates = interpolates, main = main })
  return records:beside(moved:select "ts = instant(ts)")
end

---@param records lutra.Table
---@param data lutra.Cursor
---@return lutra.Table
local function in_nanoseconds(records, data)
  local factor, shift = data:read "I4I4"
  if shift > 62 or factor == 0 then
    data:refuse "the option that gives its clock's rate is damaged"
  end
  return records:with(
    "ts = scale_down(ts, $factor, 1 << $shift)",
    { factor = factor, shift = shift }
  )
end

---@param head lutra.DatHeader
---@return table<integer, lutra.Cursor> # the last option of each id, at its start
---@return integer # ns to add to every time, to make it a date
---@return integer # and more, which the user asked for
local function options_of(head)
  local by_id, to_date, offset = {}, 0, 0
  for _, option in ipairs(head.options) do
    by_id[option.id], option.data.at = option.data, 0
    if option.id == DATE then
      to_date = to_date + integer_in(option.data) * 1000 -- from microseconds
    elseif option.id == OFFSET then
      offset = offset + integer_in(option.data)
    end
  end
  return by_id, to_date, offset
end

---@param head lutra.DatHeader
---@param options table<integer, lutra.Cursor>
---@param default string # for a buffer of which the file does not say
---@return string[] # the clocks of the buffers that hold anything
local function clocks_of(head, options, default)
  local listed = options[CLOCK] and header.chosen_clock(options[CLOCK].source:bytes(1, 4096))
  local names, seen = {}, {}
  for _, buffer in ipairs(head.buffers) do
    local name = buffer.clock
    if not name or name == "" then
      name = listed or default
    end
    if #buffer > 0 and not seen[name] then
      table.insert(names, name)
      seen[name] = true
    end
  end
  return names
end

---@param trace lutra.Trace
---@param head lutra.DatHeader
---@param records lutra.Table # ts, buffer, cpu
---@return lutra.Table
function clocks.corrected(trace, head, records)
  local options, to_date, offset = options_of(head)
  for number, buffer in ipairs(head.buffers) do
    if options[GUEST_SHIFT] and buffer.name == "" then
      records = on_host_clock(records, options[GUEST_SHIFT], number)
      break
    end
  end
  if options[TSC_TO_NS] then
    records = in_nanoseconds(records, options[TSC_TO_NS])
  end
  if to_date + offset ~= 0 then
    records = records:with("ts = ts + $offset", { offset = to_date + offset })
  end
  local names = clocks_of(head, options, "local")
  if #names > 1 then
    local message =
      "its buffers have different clocks (%s), so the times of one do not compare with another's"
    trace:report { kind = "several_clocks", message = message:format(table.concat(names, ", ")) }
  end
  for _, clock in ipairs(names) do
    if not COUNT_NANOSECONDS[clock] and not options[TSC_TO_NS] then
      local message =
        "times are in ticks of the clock '%s', whose length is unknown; record with -C boot or -C mono"
      trace:report { kind = "unknown_clock", message = message:format(clock) }
      return records:with "ts = ticks(ts)"
    end
  end
  return records
end

-- The clocks that programs can read too. The others are ftrace's own.
local OF_PROGRAMS = { mono = "monotonic", mono_raw = "monotonic_raw", boot = "boot", tai = "tai" }

---@param head lutra.DatHeader
---@return lutra.Tie[]
function clocks.ties(head)
  local options, to_date, offset = options_of(head)
  local names, ties = clocks_of(head, options, ""), {}
  if #names ~= 1 then
    return ties
  end
  local clock = OF_PROGRAMS[names[1]] or ("ftrace_" .. names[1])
  -- A guest's times have been moved to its host's clock, which none of its own programs reads.
  if options[GUEST_SHIFT] then
    return { { clock = "host_" .. clock, offset = -(to_date + offset) } }
  elseif options[TSC_TO_NS] then
    return { { clock = "ftrace_tsc2nsec", offset = -(to_date + offset) } }
  end
  if names[1] ~= "" then
    table.insert(ties, { clock = clock, offset = -(to_date + offset) })
  end
  if options[DATE] then
    table.insert(ties, { clock = "realtime", offset = -offset, by = "trace-cmd's --date" })
  end
  return ties
end

return clocks
