-- Android's frames by its frame timeline, with the platform's verdict.
local timeline = {}

-- The bits of `jank`, as Perfetto's frame_timeline_event.proto has them. A frame gets the first verdict that fits.
-- stylua: ignore
local JANKS = {
  { 64,   "app",     "the app missed its deadline" },
  { 4096, "app",     "the app's timing jittered after a resync" },
  { 16,   "system",  "SurfaceFlinger missed its deadline on the CPU" },
  { 32,   "system",  "SurfaceFlinger missed its deadline on the GPU" },
  { 8,    "system",  "the display's driver was late" },
  { 2,    "system",  "SurfaceFlinger was scheduled late" },
  { 4,    "system",  "the vsync was mispredicted" },
  { 1024, "dropped", "a newer frame replaced it" },
  { 128,  "stuffed" },
  { 512,  "stuffed" },
  { 256,  "unknown" },
}
local DROPPED = 1024

---@param bits integer
---@return string verdict
---@return string? reason
local function verdict_of(bits)
  for _, jank in ipairs(JANKS) do
    if bits & jank[1] ~= 0 then
      return jank[2], jank[3]
    end
  end
  if bits == 0 then
    return "unknown"
  end
  return "on time"
end

-- A stuffed frame is shown late, but smoothly.
local IS_LATE = { app = true, system = true, dropped = true, stuffed = false, ["on time"] = false }

local KEY = { "process", "token" }

---@param layers lutra.Table # actual rows
---@return lutra.Table # process, token, and in `jank` the bits of all of its layers
local function all_bits(layers)
  local rows = layers:with(
    { "jank = (jank or 0) | (if present == 'dropped' then $dropped else 0 end)" },
    { dropped = DROPPED }
  )
  return rows
    :group(KEY, "list = concat(jank, ' ')")
    :map("list", "jank:int", function(list)
      local bits = 0
      for number in list:gmatch "%S+" do
        bits = bits | math.tointeger(number)
      end
      return bits
    end)
    :drop "list"
end

---@param trace lutra.Trace
---@return lutra.Table # the apps' rows of its frame timeline, if it has one
function timeline.app_rows(trace)
  return trace
    :optional("frame_timeline", "ts", "dur", "kind", "side", "process", "token", "present", "jank")
    :where("side == 'app' and process and token")
    :drop "raw"
end

---A frame has a row for each layer, and runs from the first start to the last end among those that finish.
---@param rows lutra.Table # from `timeline.app_rows`
---@return lutra.Table # ts, dur, process, token, jank, verdict, reason, late, overrun, delay
function timeline.frames(rows)
  local layers = rows:where "kind == 'actual' and dur"
  local expected = rows
    :where("kind == 'expected'")
    :distinct(KEY)
    :select("process", "token", "due = ts", "deadline = ts + dur")
  return layers
    :group(KEY, { "start = min(ts)", "stop = max(ts + dur)" })
    :join(all_bits(layers), KEY)
    :join(expected, KEY)
    :map("jank", { "verdict:text", "reason:text" }, verdict_of)
    :map("verdict", "late:bool", IS_LATE)
    :select({
      "ts = start",
      "dur = stop - start",
      "process",
      "token",
      "jank",
      "verdict",
      "reason",
      "late",
      "overrun = stop - deadline",
      "delay = max(start - due, 0)",
    })
end

return timeline
