-- What a summary says first of an Ascend job.
local lutra = require "lutra"
local schema = require "lutra.formats.ascend.schema"

---@param trace lutra.Trace
---@return lutra.Fact[]
return function(trace)
  local facts, has_several = {}, trace.files:value "min(device) < max(device)"
  local function add(name, value, unit)
    table.insert(facts, { name, value, unit })
  end
  local function add_for(device, name, value, unit)
    if has_several then
      name = ("device %d: %s"):format(device, name)
    end
    add(name, value, unit)
  end

  local types, runs, means = trace.op_types, trace.runs, trace.step_means
  for _, top in ipairs(types:distinct("device"):records()) do
    add_for(
      top.device,
      "costliest type",
      ("%s (%s%%)"):format(top.op_type, lutra.filter(top.share, ".2"))
    )
    add_for(top.device, "one run of each of its operators", top.time, types:unit "time")
  end
  local unnamed_share = runs:value "100 * (sum(not op and dur) / sum(dur))"
  if unnamed_share and runs:value "count(op)" > 0 then
    add("run time with no operator", unnamed_share, "percent")
  end
  for _, device, total in means:rows("device", "total") do
    add_for(device, "mean step", total, means:unit "total")
  end
  add("steps", #trace.steps)
  add("runs", #runs)
  add("time in runs", runs:value "sum(dur) or 0", runs:unit "dur")
  for _, kind in ipairs(schema.KINDS) do
    if #trace[kind] > 0 then
      add(kind .. " records", #trace[kind])
    end
  end
  return facts
end
