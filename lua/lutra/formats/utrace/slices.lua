-- Where each range lies: in which labels, pass and parent; and how much of the GPU's time is its own.
local arguments = require "lutra.formats.utrace.arguments"
local lutra = require "lutra"

---@type table<string, lutra.Maker>
local tables = {}

---Ranges nest in the order of their lines, whatever their times. So here a range is a span of line
---numbers; and one for which `condition` fails is a point, which holds no other.
---@param ends lutra.Table
---@param condition string
---@return lutra.Table # for each end: `outer`, the `at` of the innermost range around it; and `depth`
local function enclosing(ends, condition)
  return ends
    :select("at", "context", "ts = mate", ("dur = (%s) and at - mate or 0"):format(condition))
    :nest("context")
    :select("outer = at[parent]", "depth")
end

local LABEL = arguments:pick { "str" }

-- Each level is a pass over all labels, and lengthens their paths.
local DEEPEST_LABEL = 256

---A label's text is on its end line, so an outer one's comes after those inside it.
---@param trace lutra.Trace
---@param rows lutra.Table # with `outer`, the label around each
---@return lutra.Table
local function with_labels(trace, rows)
  local labels = rows
    :where("level == 'label' and mate")
    :match("payload", LABEL)
    :select("at", "outer", "str = str or '?'")
  local level = labels:where("not outer"):select("at", "path = str")
  local paths, depth = level, 0
  while #level > 0 do
    depth = depth + 1
    if depth > DEEPEST_LABEL then
      lutra.fail(("%s: labels are nested more than %d deep"):format(trace.name, DEEPEST_LABEL))
    end
    level = labels:join(level, "outer = at"):where("path"):select("at", "path = path .. '/' .. str")
    paths = paths:concat(level)
  end
  return rows
    :with("named = level == 'label' and at or outer")
    :join(paths, "named = at")
    :join(labels:select("at", "str"), "at")
    :with "label = path"
end

local PASS = arguments:pick {
  "width",
  "height",
  { "attachments", key = { "att_count", "attachment_count" } },
  { "samples", "int", key = { "msaa", "maxSamples" } },
  { "tiled", key = "tiledRender" },
}

---@param rows lutra.Table
---@return lutra.Table
local function with_passes(rows)
  local shapes =
    rows:where("level == 'pass' and pass_number > 0 and mate"):match("payload", PASS):with {
      "size = width .. 'x' .. height or 'unknown size'",
      "attachments = ', attachments: ' .. attachments or ''",
      "samples = samples > 1 and ', samples: ' .. samples or ''",
      "pass = size .. attachments .. samples .. (tiled == 'true' and ', tiled' or '')",
    }
  return rows:join(shapes:group("pass_number", "pass = first(pass)"), "pass_number")
end

---@param rows lutra.Table # with `outer`, the parent of each
---@return lutra.Table
local function with_self(rows)
  local spans = rows:select("ts", "dur", "at", "outer"):drop "raw"
  local holding = spans:group("at = outer"):with "holds = true"
  local parents = spans:join(holding, "at"):where "holds"
  local uncovered = parents:subtract(spans, "at = outer"):group("at", "own = sum(dur)")
  local selves = parents:join(uncovered, "at"):select("at", "self = own or 0ns")
  return rows:join(selves, "at"):with "self = self or dur"
end

local NO_SHADER = { [""] = true, ["0"] = true, ["0x0"] = true }

---Timed ranges, with their places. A frame's range holds none, as it cuts across the others.
function tables._placed(trace)
  local rows = with_labels(trace, trace._ends:beside(enclosing(trace._ends, "level == 'label'")))
  return with_passes(rows):beside(enclosing(trace._ends, "level ~= 'frame'")):where("dur"):with({
    "outer = level ~= 'frame' and outer",
    "depth = level ~= 'frame' and depth or 0",
    "fragment_shader = not $none[fs] and fs",
    "compute_shader = not $none[cs] and cs",
    "shader = fragment_shader or compute_shader",
  }, { none = NO_SHADER })
end

---@param trace lutra.Trace
---@param work lutra.Table
local function report_unknown(trace, work)
  local unknown = trace._placed:where "is_unknown"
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
    rows = unknown:join(outside:group("at"):with "is_outside = true", "at"):where "is_outside",
  }
end

---Ranges overlap, since the GPU is a pipeline. If no work was traced, the outermost ranges stand in for it.
function tables._work(trace)
  local rows = trace._placed:where "role == 'work'"
  if #rows == 0 then
    rows = trace._placed:where "not outer and level ~= 'frame'"
    trace:report {
      kind = "no_work",
      message = "no draw or dispatch was traced, so these outermost ranges are taken for the work",
      rows = rows,
      example = "",
    }
  else
    report_unknown(trace, rows)
  end
  return rows:own_time "context"
end

function tables.work(trace)
  return trace._work:select(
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

function tables.slices(trace)
  return with_self(trace._placed)
    :join(trace._work:where("role == 'work'"):select("at", "own"), "at")
    :sort("mate")
    :select(
      "ts",
      "dur",
      "self",
      "depth",
      "name = str or kind",
      "category = kind",
      "process = context",
      "track = level == 'frame' and 'frames' or 'GPU'",
      "context",
      "frame",
      "work = role == 'work' and 1 or 0",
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
function tables.frames(trace)
  local busy = trace._work:group(
    { "context", "frame" },
    { "ts = min(ts)", "busy = sum(own)", "idle = sum(idle)", "calls = count()" }
  )
  local rows = trace._paired
    :with({
      "within_frame = kind and level ~= 'frame' and level ~= 'label'",
      "sound = mate and (not opens or ts[mate] >= ts)",
      "broken = within_frame and not sound",
    })
    :group({ "context", "frame" }, { "damaged = count(broken) > 0", "first_batch = min(batch)" })
    :join(busy, { "context", "frame" })
    :over("context", {
      "interval = next(frame) == frame + 1 and next(ts) - ts",
      "stray = next(frame) < frame",
      "is_last = not next(frame)",
      "lacks_start = frame > 0 and prev(frame) ~= frame - 1 and first_batch > 0",
      "partial = damaged or stray or is_last or lacks_start",
    })
  trace:report {
    kind = "stray_frames",
    message = "frames left out because their number is out of order",
    count = rows:value "count(stray)",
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

return tables
