-- The energy that each power rail has delivered so far, in microwatt-seconds.
local clocks = require "lutra.formats.perfetto.clocks"
local contents = require "lutra.formats.perfetto.contents"
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"

local POWER_RAILS = 40

local WHOLE = lutra.protobuf { { "first", "bytes", 1 } } -- so that a damaged packet is reported once
local RAIL = lutra.protobuf { { "index", "int", "1.1" }, { "rail", "bytes", "1.2" } }
local ENERGY =
  lutra.protobuf { { "index", "int", "2.1" }, { "ms", "int", "2.2" }, { "value", "int", "2.3" } }

local MOST_MS = math.maxinteger // 1000000

---@param rail string
---@return string # its counter's
local function name_of(rail)
  local parts =
    lutra.editable("formats/perfetto/rail_names", { keys = "string", values = "string" })
  for first = 1, #rail do
    local part = parts[rail:sub(first)]
    if part then
      return "power.rails." .. part
    end
  end
  return ("power.%s_uws"):format(rail)
end

---@param trace lutra.Trace
---@return lutra.Table # ts, name, value, unit
return function(trace)
  local polls = contents.untimed(trace, POWER_RAILS):select("body", "time")
  if #polls == 0 then
    return polls:select("ts = instant(0)"):ensure("name", "value")
  end
  polls = packets.matched(trace, polls, "body", WHOLE)
  local rails = packets
    .exploded(trace, polls, "body", RAIL)
    :group("index = index or 0", "rail = last(rail)")
    :map("rail", "name:text", name_of)
    :over("name", "track = if whole(count()) > 1 then rail .. ' #' .. index end")
  local readings = packets.exploded(trace, polls, "body", ENERGY):with({
    "index = index or 0",
    "is_valid = ms >= 0 and ms <= $most",
    "time = if ms then (is_valid and ms) * 1000000 else time end",
  }, { most = MOST_MS })
  return contents.on_clock(trace, readings, clocks.BOOT):join(rails, "index"):select(
    "ts",
    "name = name or 'power.' .. index .. '_uws'",
    "value",
    "track",
    "unit = 'uWs'"
  )
end
