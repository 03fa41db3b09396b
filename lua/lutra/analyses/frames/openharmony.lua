-- OpenHarmony's frames: those of apps, and those of the render service that shows them.
local lutra = require "lutra"
local names = require "lutra.analyses.frames.names"

local NAMES = names.OPENHARMONY

---@param name string
---@return integer?, integer?, integer? # the vsync's time, the deadline, and the token
local function numbers_in(name)
  local now, deadline, token = name:match(NAMES.frame)
  return math.tointeger(now), math.tointeger(deadline), math.tointeger(token)
end

local FAR_APART = 1000000000 -- ns

---A frame starts just after its vsync, which gives the distance of the clocks where the file does not.
---@param trace lutra.Trace
---@param frames lutra.Table
---@return integer # what to add to a monotonic time
local function clock_distance(trace, frames)
  local stated = trace:clock_offset "monotonic"
  if stated then
    return -stated
  end
  local usual = frames:value "median(number(ts) - now)"
  if math.abs(usual) > FAR_APART then
    return usual
  end
  return 0
end

---@param trace lutra.Trace
---@param frames lutra.Table # with the number of each `frame`
---@param pattern string
---@param key "track"|"process" # on which a part must start inside its frame
---@return lutra.Table # the slices that fit the pattern, with their `frame`
local function parts_of(trace, frames, pattern, key)
  local spans = frames:select("ts", "dur", key, "frame"):drop "raw"
  return names
    .fitting(trace.slices, pattern)
    :select("ts", "dur", key, "captured")
    :enclosing(spans, key)
    :where "frame"
end

---@param shows lutra.Table # slices that list transactions, with their `frame`
---@return lutra.Table # transaction, and the number of the frame that it is `shown_by`
local function shown_transactions(shows)
  local rows = lutra.builder { "transaction:text", "shown_by:int" }
  for _, list, frame in shows:rows("captured", "frame") do
    for transaction in list:gmatch "%[([%d, ]+)%]" do
      rows:add((transaction:gsub(" ", "")), frame)
    end
  end
  return rows:finish():distinct "transaction"
end

---@param trace lutra.Trace
---@param frames lutra.Table
---@return lutra.Table # `frame` of each app's frame, and the frame that it is `shown_by`
local function of_apps(trace, frames)
  return parts_of(trace, frames, NAMES.app, "track")
    :select("frame", "transaction = gsub(captured, ' ', '')")
    :join(shown_transactions(parts_of(trace, frames, NAMES.shows, "track")), "transaction")
    :group("frame", { "is_of_app = true", "shown_by = max(shown_by)" })
end

---A frame is late if it ends after its deadline. One with no part of an app or of the render service drew nothing,
---unless the trace has no such parts at all.
---@param trace lutra.Trace
---@param slices lutra.Table # of frames, of any system
---@return lutra.Table # OpenHarmony's among them, with their verdicts, the render service's part, and `is_drawn`
return function(trace, slices)
  local frames = names.fitting(slices, NAMES.frame):drop "captured"
  if #frames == 0 then
    return frames
  end
  frames =
    frames:map("name", { "now:int", "deadline:int", "token:int" }, numbers_in):with "frame = row()"
  local renders = parts_of(trace, frames, NAMES.render, "track"):group("frame", "is_render = true")
  local apps = of_apps(trace, frames)
  local on_gpu = parts_of(trace, frames:semi_join(renders, "frame"), NAMES.gpu, "process")
  local values = { distance = clock_distance(trace, frames), has_none = #renders + #apps == 0 }
  return frames
    :join(renders, "frame")
    :join(apps, "frame")
    :join(on_gpu:group("frame", "gpu_end = max(ts + dur)"), "frame")
    :with({
      "dur = max(dur, gpu_end - ts) or dur",
      "overrun = duration(number(ts + dur) - (deadline + $distance))",
      "delay = duration(max(number(ts) - (now + $distance), 0))",
      "late = overrun > 0",
      "verdict = if not overrun then nil elseif not late then 'on time' elseif is_render then 'system' else 'app' end",
      "reason = if verdict == 'system' then 'the render service missed its deadline' end",
      "is_drawn = is_render == true or is_of_app == true or $has_none",
      "render_tid = tid[shown_by]",
      "render_ts = ts[shown_by]",
      "render_dur = dur[shown_by]",
    }, values)
    :drop("now", "deadline", "frame", "is_render", "is_of_app", "shown_by", "gpu_end")
end
