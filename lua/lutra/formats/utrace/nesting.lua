-- Where each range lies: in which labels, pass and parent.
local arguments = require "lutra.formats.utrace.arguments"
local lutra = require "lutra"
local ranges = require "lutra.formats.utrace.ranges"

---Ranges nest in the order of their lines, whatever their times. So here a range is a span of line numbers. One for
---which `condition` fails has no length, so that it holds no other.
---@param ends lutra.Table
---@param condition string
---@return lutra.Table # for each end: `outer`, the `at` of the innermost range around it; and `depth`
local function nested(ends, condition)
  return ends
    :select(
      "at",
      "context",
      "ts = mate",
      ("dur = if mate and (%s) then at - mate else 0 end"):format(condition)
    )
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
    :with("named = if level == 'label' then at else outer end")
    :join(paths, "named = at")
    :join(labels:select("at", "str"), "at")
    :rename { label = "path" }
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
  local passes =
    rows:where("level == 'pass' and pass_number > 0 and mate"):match("payload", PASS):with {
      "size = if width and height then width .. 'x' .. height else 'unknown size' end",
      "attachments = if attachments then ', attachments: ' .. attachments else '' end",
      "samples = if samples > 1 then ', samples: ' .. samples else '' end",
      "tiled = if tiled == 'true' then ', tiled' else '' end",
      "pass = size .. attachments .. samples .. tiled",
    }
  return rows:join(passes:distinct("pass_number"):select("pass_number", "pass"), "pass_number")
end

local NO_SHADER = { [""] = true, ["0"] = true, ["0x0"] = true }

---The timed ranges, with `label`, `pass`, `shader`, `depth`, and their parent's `at` as `outer`. A frame's range
---holds none, as it cuts across the others.
---@type fun(trace: lutra.Trace): lutra.Table
local nested_ranges = lutra.cached(function(trace)
  local ends = ranges.ends(trace)
  local rows = with_labels(trace, ends:beside(nested(ends, "level == 'label'")))
  return with_passes(rows):beside(nested(ends, "level ~= 'frame'")):where("dur"):with({
    "outer = if level ~= 'frame' then outer end",
    "depth = if level ~= 'frame' then depth or 0 else 0 end",
    "shader = if fs and not $none[fs] then fs elseif not $none[cs] then cs end",
  }, { none = NO_SHADER })
end)

return nested_ranges
