-- What the host's threads did: PyTorch's operators and Python, CANN's calls, and MSTX's ranges.
local lutra = require "lutra"
local reading = require "lutra.formats.ascend-db.reading"

local host = {}

-- Expressions for the halves of a `thread`, which is pid * 2^32 + tid.
host.TID, host.PID = "thread & 0xffffffff", "thread >> 32"

-- By the `type` in PYTORCH_API. The queue passes operators to the thread that launches them.
local ROLES = { [50001] = "operator", [50003] = "function", [50004] = "annotation" }
local CATEGORIES =
  { [50001] = "cpu_op", [50002] = "queue", [50003] = "python_function", [50004] = "mstx" }

---Some versions swap the shapes and the types of the inputs. Shapes have no letters.
---@param trace lutra.Trace
---@param rows lutra.Table # with the ids `shapes` and `types`
---@return lutra.Table # `shape`
local function shapes_of(trace, rows)
  return rows:select("shapes", "types"):per({ "shapes", "types" }, function(inputs)
    return reading
      .with_texts(trace, reading.with_texts(trace, inputs, "shapes"), "types")
      :select "shape = if shapes and not match(shapes, '%a') then shapes elseif not match(types, '%a') then types end"
  end)
end

---@param trace lutra.Trace
---@return lutra.Table # the ranges and marks of MSTX; a mark has no `dur`
function host.ranges(trace)
  return reading.named(trace, reading.rows(trace, "ranges")):select(
    "ts",
    "dur = if stop > ts then stop - ts end",
    "name",
    "thread",
    "category = 'mstx'",
    "role = if not (end_thread > 0 and end_thread ~= thread) then 'annotation' end"
  )
end

---ts, dur, name, category, role, shape, pid, track.
---@type fun(trace: lutra.Trace): lutra.Table
host.spans = lutra.cached(function(trace)
  local of_pytorch = reading.named(trace, reading.rows(trace, "host")):with(
    { "role = $roles[type]", "category = $categories[type]" },
    { roles = ROLES, categories = CATEGORIES }
  )
  local calls =
    reading.named(trace, reading.rows(trace, "calls")):with { "role = 'call'", "category = 'cann'" }
  return of_pytorch
    :concat(calls)
    :with("dur = stop - ts")
    :concat(host.ranges(trace):where "dur")
    :defer("shape", function(rows)
      return shapes_of(trace, rows)
    end)
    :select(
      "ts",
      "dur",
      "name",
      "category",
      "role",
      "shape",
      "pid = " .. host.PID,
      "track = " .. host.TID
    )
end)

---The operators that are tied to a `connection`, each with its `ts` and `track`. One may have many.
---@type fun(trace: lutra.Trace): lutra.Table
host.linked = lutra.cached(function(trace)
  local operators = reading.rows(trace, "linked"):select("link", "ts", "track = " .. host.TID)
  return operators:join(reading.rows(trace, "links"), "link")
end)

---Two operators with a connection that no launch has are forward and backward.
---@param trace lutra.Trace
---@return lutra.Table # `backward_links`
function host.backward_links(trace)
  return host
    .linked(trace)
    :where("connection")
    :anti_join(reading.rows(trace, "calls"), "connection")
    :sort("ts")
    :group("connection", {
      "count = count()",
      "forward_ts = first(ts)",
      "forward_track = first(track)",
      "backward_ts = last(ts)",
      "backward_track = last(track)",
    })
    :where("count == 2")
    :select("ts = backward_ts", "track = backward_track", "forward_ts", "forward_track")
end

---@param trace lutra.Trace
---@return lutra.Table # ts, dur, step: by PyTorch's own ranges
function host.steps(trace)
  return host
    .spans(trace)
    :select("ts", "dur", "step = tonumber(match(name, '^ProfilerStep#(%d+)$'))")
    :where "step"
end

return host
