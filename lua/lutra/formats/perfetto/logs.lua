-- Android's log.
local contents = require "lutra.formats.perfetto.contents"
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"

local ANDROID_LOG, REAL_TIME, INFO = 39, 1, 4

local BUFFERS =
  { [0] = "main", "radio", "events", "system", "crash", "stats", "security", "kernel" }

local ENTRY = lutra.protobuf {
  { "entry", "bytes", 1 },
  { "buffer", "int", "1.1" },
  { "pid", "int", "1.2" },
  { "tid", "int", "1.3" },
  { "time", "int", "1.5" },
  { "tag", "bytes", "1.6" },
  { "priority", "int", "1.7" },
  { "text", "bytes", "1.8" },
}

local ARGUMENT = lutra.protobuf {
  { "key", "bytes", "9.1" },
  { "whole", "int", "9.2" },
  { "fraction", "float", "9.3" },
  { "words", "bytes", "9.4" },
}

---An entry of the buffer `events` has arguments in the place of a text.
---@param trace lutra.Trace
---@param entries lutra.Table # with their `number`
---@return lutra.Table # number, and `arguments` as in: name="battery" time=6
local function arguments_of(trace, entries)
  return packets
    .exploded(trace, entries:select("number", "entry"), "entry", ARGUMENT)
    :with({
      "value = if words then '\"' .. words .. '\"' else tostring(whole) or tostring(fraction) or '' end",
      "pair = if key then key .. '=' .. value else value end",
    })
    :group("number", "arguments = concat(pair, ' ')")
end

local COLUMNS = { "ts", "pid", "tid", "buffer", "priority", "tag", "message" }

---@param trace lutra.Trace
---@return lutra.Table # `logs`, with the ids as they were recorded
return function(trace)
  local batches = contents.untimed(trace, ANDROID_LOG):select "body"
  if #batches == 0 then
    return batches:select("ts = instant(0)"):ensure(table.unpack(COLUMNS))
  end
  local entries = packets.exploded(trace, batches, "body", ENTRY):with "number = row()"
  return contents
    .on_clock(trace, entries, REAL_TIME)
    :join(arguments_of(trace, entries), "number")
    :with({
      "buffer = $buffers[buffer or 0] or tostring(buffer)",
      "priority = if priority > 0 then priority else $info end",
      "message = arguments or text",
    }, { buffers = BUFFERS, info = INFO })
    :select(COLUMNS)
    :by_time()
end
