-- How much of a device's work has no operator, module or other context, and why.
local context = require "lutra.models.devices.context"
local lutra = require "lutra"

local attribution = {}

-- For each column of `device_work`: its name in a sentence, the slices that give it, and how to record those.
local CONTEXTS = {
  operator = {
    "operator",
    is_source = "role == 'operator'",
    remedy = "record the CPU's activity too, or under Nsight Systems use torch.autograd.profiler.emit_nvtx",
  },
  module = {
    "module",
    is_source = "role == 'module'",
    remedy = "record with with_stack=True in PyTorch's own profiler",
  },
  annotation = {
    "annotation",
    is_source = "role == 'annotation'",
    remedy = "name ranges with record_function, NVTX or MSTX",
  },
  python_function = {
    "Python function",
    is_source = "role == 'function'",
    remedy = "record with with_stack=True in PyTorch's own profiler",
  },
  shape = {
    "shape",
    source = "operator that states its shape",
    is_source = "shape and shape ~= ''",
    remedy = "record with record_shapes=True in PyTorch",
  },
}

---@param trace lutra.Trace
---@param outside lutra.Table # work that was launched outside every slice of the kind
---@param about table # an entry of CONTEXTS
---@return string # where it was launched
local function outside_of(trace, outside, about)
  local place = "outside every " .. (about.source or about[1])
  if #outside == 0 then
    return place
  end
  local launches = outside:select("ts = launch_ts", "track = launch_track", "device"):drop "raw"
  local graphs = trace.host_work:where "contains(name, 'Graph')"
  local calls = context.around(launches, graphs, "call"):beside(outside:select "dur"):where "found"
  if #calls > 0 and 2 * calls:value "sum(dur)" > outside:value "sum(dur)" then
    return place .. " (mostly in graphs, whose kernels the trace does not tie to their code)"
  end
  local sources = trace.host_work:where(about.is_source):group "origin_track = track"
  if
    2 * (outside:anti_join(sources, "origin_track"):value "sum(dur)" or 0)
    > outside:value "sum(dur)"
  then
    return place .. " (mostly by a thread that has none, such as that of the backward pass)"
  end
  return place
end

---@param trace lutra.Trace
---@param work lutra.Table
---@param column string
---@return string?
local function note_on(trace, work, column)
  local about, lacking = CONTEXTS[column], work:where("not " .. column)
  if #lacking == 0 then
    return nil
  end
  local function amount(rows)
    return lutra.show(rows:value "sum(dur)", rows:unit "dur")
  end
  local head = ("Work with no %s: %d of %d kernels and copies, which take %s of %s."):format(
    about[1],
    #lacking,
    #work,
    amount(lacking),
    amount(work)
  )
  local unlaunched, outside = lacking:where "not origin_ts", lacking:where "origin_ts"
  if trace.device_work:value "count(origin_ts)" == 0 then
    return head .. " The trace does not have the calls that launched the work."
  elseif #lacking == #work and #trace.host_work:where(about.is_source) == 0 then
    return ("%s The trace has no %ss; %s."):format(head, about[1], about.remedy)
  end
  local early, late =
    "before the recording, or by a call that was not recorded", outside_of(trace, outside, about)
  if #outside == 0 then
    return ("%s It was launched %s."):format(head, early)
  elseif #unlaunched == 0 then
    return ("%s It was launched %s."):format(head, late)
  end
  local note = "%s Of that, %s was launched %s, and %s %s."
  return note:format(head, amount(outside), late, amount(unlaunched), early)
end

---@param trace lutra.Trace
---@param work lutra.Table # rows of its `device_work`
---@param keys string[] # by which they are grouped
---@return string[] # for each key that is a context: how much of the work has none, and why
function attribution.notes(trace, work, keys)
  local notes = {}
  for _, key in ipairs(keys) do
    if CONTEXTS[key] then
      notes[#notes + 1] = note_on(trace, work, key)
    end
  end
  return notes
end

return attribution
