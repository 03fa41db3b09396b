-- How much of the GPU's time is each range's own, and each frame's.
local lutra = require "lutra"
local nested_ranges = require "lutra.formats.utrace.nesting"
local ranges = require "lutra.formats.utrace.ranges"

local slices = {}

---@param rows lutra.Table # with `outer`, the parent of each
---@return lutra.Table
local function with_self(rows)
  local spans = rows:select("ts", "dur", "at", "outer"):drop "raw"
  local parents = spans:semi_join(spans, "at = outer")
  local uncovered = parents:subtract(spans, "at = outer"):group("at", "own = sum(dur)")
  local selves = parents:join(uncovered, "at"):select("at", "self = own or 0ns")
  return rows:join(selves, "at"):with "self = self or dur"
end

---Warns of unknown ranges, but for those inside work.
---@param trace lutra.Trace
---@param unknown lutra.Table
---@param work lutra.Table
local function report_unknown(trace, unknown, work)
  if #unknown == 0 then
    return
  end
  -- Ranges nest by their lines, but one may hold the lines of others that ran at another time.
  local lines = { "context", "ts = mate", "dur = at - mate" }
  local outside_lines =
    unknown:select(lines):beside(unknown:select "at"):subtract(work:select(lines), "context")
  local outside_time = unknown:select("context", "ts", "dur", "at"):subtract(work, "context")
  local outside = outside_lines:select("at"):concat(outside_time:select "at")
  trace:report {
    kind = "unknown_ranges",
    message = "ranges of an unknown kind, which do not count as busy; "
      .. "to say what they are: lutra new override formats/utrace/drivers",
    rows = unknown:semi_join(outside, "at"),
  }
end

---Ranges overlap, since the GPU is a pipeline. If no work was traced, the outermost ranges stand in for it.
---@type fun(trace: lutra.Trace): lutra.Table
local work_of = lutra.cached(function(trace)
  local all = nested_ranges(trace)
  local rows = all:where "role == 'work'"
  if #rows == 0 then
    rows = all:where "not outer and level ~= 'frame'"
    trace:report {
      kind = "no_work",
      message = "no draw or dispatch was traced, so these outermost ranges are taken for the work",
      rows = rows,
      example = "",
    }
  else
    report_unknown(trace, all:where "is_unknown", rows)
  end
  return rows:own_time "context"
end)

---@param trace lutra.Trace
---@return lutra.Table
function slices.work(trace)
  return work_of(trace):select(
    "ts",
    "dur",
    "own",
    "idle",
    "name = kind",
    "context",
    "frame",
    "shader",
    "label",
    "pass",
    "op",
    "count",
    "payload"
  )
end

---@param trace lutra.Trace
---@return lutra.Table
function slices.table(trace)
  return with_self(nested_ranges(trace))
    :join(work_of(trace):where("role == 'work'"):select("at", "own"), "at")
    :sort("mate")
    :select(
      "ts",
      "dur",
      "self",
      "depth",
      "name = str or kind",
      "category = kind",
      "process = context",
      "track = if level == 'frame' then 'frames' else 'GPU' end",
      "context",
      "frame",
      "work = if role == 'work' then 1 else 0 end",
      "own",
      "shader",
      "label",
      "pass",
      "count",
      "payload",
      "process_name = 'context ' .. context"
    )
end

---A frame ends with a present, so a context's last one is partial. So is one whose first batches are
---missing, or that has a range with no time.
---@param trace lutra.Trace
---@return lutra.Table
function slices.frames(trace)
  local busy = work_of(trace):group(
    { "context", "frame" },
    { "ts = min(ts)", "busy = sum(own)", "idle = sum(idle)", "calls = count()" }
  )
  local rows = ranges
    .paired(trace)
    :with({
      "within_frame = kind and level ~= 'frame' and level ~= 'label'",
      "sound = mate and (not opens or ts[mate] >= ts)",
      "broken = within_frame and not sound",
    })
    :group({ "context", "frame" }, { "damaged = count(broken) > 0", "first_batch = min(batch)" })
    :join(busy, { "context", "frame" })
    :over("context", {
      "interval = if next(frame) == frame + 1 then next(ts) - ts end",
      "is_out_of_order = next(frame) < frame",
      "is_last = not next(frame)",
      "lacks_start = frame > 0 and prev(frame) ~= frame - 1 and first_batch > 0",
      "partial = damaged or is_out_of_order or is_last or lacks_start",
    })
  trace:report {
    kind = "stray_frames",
    message = "frames left out because their number is out of order",
    count = rows:value "count(is_out_of_order)",
  }
  return rows:select(
    "context",
    "frame",
    "ts",
    "busy = busy or 0ns",
    "idle",
    "interval",
    "calls = calls or 0",
    "partial"
  )
end

return slices
