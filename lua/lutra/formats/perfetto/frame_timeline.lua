-- Android's frame timeline: when each frame was expected, when it happened, and the platform's verdict on it.
local contents = require "lutra.formats.perfetto.contents"
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"

local PACKET = 76

local MESSAGES = lutra.protobuf {
  { "expected_display", "bytes", 1 },
  { "actual_display", "bytes", 2 },
  { "expected_app", "bytes", 3 },
  { "actual_app", "bytes", 4 },
  { "ending", "bytes", 5 },
}

local COOKIE, TOKEN = { "cookie", "int", 1 }, { "token", "int", 2 }

local OF_DISPLAY = lutra.protobuf {
  COOKIE,
  TOKEN,
  { "process", "int", 3 },
  { "present", "int", 4 },
  { "jank", "int", 7 },
}

local OF_APP = lutra.protobuf {
  COOKIE,
  TOKEN,
  { "display_token", "int", 3 },
  { "process", "int", 4 },
  { "layer", "bytes", 5 },
  { "present", "int", 6 },
  { "jank", "int", 9 },
}

-- stylua: ignore
local STARTS = {
  { "expected_display", OF_DISPLAY, kind = "expected", side = "display" },
  { "actual_display",   OF_DISPLAY, kind = "actual",   side = "display" },
  { "expected_app",     OF_APP,     kind = "expected", side = "app" },
  { "actual_app",       OF_APP,     kind = "actual",   side = "app" },
}

local PRESENT = { "on time", "late", "early", "dropped", "unknown" }

-- stylua: ignore
local COLUMNS = {
  "ts", "dur = if stop >= ts then stop - ts end", "kind", "side", "process", "token", "display_token", "layer",
  "present = $present[present]", "jank",
}

---Rows overlap, so a start and its end share a cookie. Joined recordings may use a cookie again.
---@param trace lutra.Trace
---@return lutra.Table
return function(trace)
  local events =
    packets.matched(trace, contents.timed(trace, PACKET):select("ts", "body"), "body", MESSAGES)
  local starts = lutra.builder({ "ts:instant", "present:int" }):finish()
  for _, start in ipairs(STARTS) do
    local rows = packets.matched(trace, events:select("ts", start[1]), start[1], start[2])
    starts = starts:concat(rows:with({ "kind = $kind", "side = $side" }, start))
  end
  local ends = packets
    .matched(trace, events:select("ts", "ending"), "ending", lutra.protobuf { COOKIE })
    :over("cookie", "nth = count()")
    :select("cookie", "nth", "stop = ts")
  return starts
    :by_time()
    :over("cookie", "nth = count()")
    :join(ends:drop "raw", { "cookie", "nth" })
    :select(COLUMNS, { present = PRESENT })
end
