-- What bounds a device's step: the chain of work and waits that ends it.
local by_rank = require "lutra.analyses.devices.by_rank"
local devices = require "lutra.analyses.devices"
local host = require "lutra.analyses.devices.host"
local validate = require "lutra.analyses.common.validate"
local walk = require "lutra.analyses.critical_path.walk"

local critical_path = {}

-- The values of the option `by`.
critical_path.ROWS = { "step", "device", "name", "span" }

local IS_WORK = "part in {'compute', 'communication', 'copy', 'other'}"

---@param trace lutra.Trace # of one rank
---@param options? lutra.Selection # `where` is a condition on the result
---@return lutra.Table # ts, dur, device, step, part, rank, and the `row` of the work that it is or leads to
function critical_path.spans(trace, options)
  local work = devices.work(trace)
  local spans = walk(trace)
  return trace:narrow(
    spans:beside(work:select("rank"):drop("raw"):pick(spans, "row")),
    options or {}
  )
end

---@param trace lutra.Trace # of one rank
---@param spans lutra.Table # from `critical_path.spans`
---@return lutra.Table # with `name` and `within`: a kernel and its operator, or the host's slice and its caller
function critical_path.named(trace, spans)
  local work, waits = spans:where(IS_WORK), spans:where "part == 'host'"
  local all = trace.device_work:drop "raw"
  local origins = all:select("origin_ts", "origin_track", "launch_track"):pick(waits, "row")
  local slices = host.during(trace, waits:beside(origins)):rename { name = "host" }
  return work:beside(all:select("name = short_name", "within = operator"):pick(work, "row")):concat(
    slices:drop("origin_ts", "origin_track", "launch_track"),
    spans:where(("not (%s or part == 'host')"):format(IS_WORK))
  )
end

---@param spans lutra.Table
---@param whole string[] # the keys of what the shares are of
---@param ... string # the other keys
---@return lutra.Table
local function totals(spans, whole, ...)
  local keys = { table.unpack(whole) }
  table.move({ ... }, 1, select("#", ...), #keys + 1, keys)
  return spans
    :group(keys, "total = sum(dur)")
    :over(whole, "share = percent(100 * (total / whole(sum(total))))")
    :sort("-total")
end

---@type table<string, fun(trace: lutra.Trace, spans: lutra.Table): lutra.Table>
local LISTS = {}

function LISTS.step(_, spans)
  return totals(spans, { "device", "step" }, "part"):sort("device", "step")
end

function LISTS.device(_, spans)
  return totals(spans, { "device" }, "part"):sort "device"
end

function LISTS.name(trace, spans)
  return totals(critical_path.named(trace, spans), { "device" }, "part", "name", "within")
end

function LISTS.span(trace, spans)
  return critical_path
    .named(trace, spans)
    :select("device", "step", "ts", "dur", "part", "name", "within")
    :sort("device", "ts")
end

---@param trace lutra.Trace
---@return string? # if some waits for the host cannot be seen
local function note_on_launches(trace)
  local work = trace.device_work
  if work:value "count(step)" > 0 then
    work = work:where "step"
  end
  local lacking = #work - work:value "count(origin_ts)"
  if lacking == #work then
    return "The trace has no launches, so any wait for the host counts as queue."
  elseif lacking > 0 then
    local note = "The launch is missing for %d of %d kernels and copies. If one of those waited for the host, "
      .. "that counts as queue."
    return note:format(lacking, #work)
  end
end

---The parts of a step add up to its window.
---@param trace lutra.Trace
---@param options? lutra.Options # `by` is one of ROWS; `where` is a condition on device, step, rank and part
---@return lutra.Table # device, step, part, total, share
function critical_path.list(trace, options)
  options = options or {}
  local by = validate.choice("by", options.by, critical_path.ROWS)
  devices.work(trace)
  local rows = by_rank(trace, function(rank)
    return LISTS[by](rank, critical_path.spans(rank, options))
  end)
  if by == "name" then
    rows = rows:sort "-total"
  end
  if rows:value "count(part == 'not_traced')" > 0 then
    rows =
      rows:with_note "not_traced is time in which the device was not recorded, so the path is unknown there."
  end
  return rows:with_note(note_on_launches(trace))
end

return critical_path
