-- A lane for each stream or each rank's device: which kind of work it ran, and the names of that.
local devices = require "lutra.analyses.devices"

-- Where work overlaps, an earlier kind hides a later one. So communication shows where no compute hides it.
local KINDS = { "compute", "communication", "copy", "other" }

---@param rows lutra.Table
---@param ids string[] # the columns that tell the lanes apart
---@return lutra.Table # with `key`, such as "device 0 stream 7"
local function with_key(rows, ids)
  local words = {}
  for index, id in ipairs(ids) do
    words[index] = ("(' %s ' .. %s or '')"):format(id, id)
  end
  return rows:per(ids, function(distinct)
    return distinct:select { key = ("sub(%s, 2, -1)"):format(table.concat(words, " .. ")) }
  end)
end

---@param trace lutra.Trace
---@param lanes lutra.Table # key, rank, device
---@return lutra.Table # ts, dur, key: when each one's device was recorded
local function recorded_times(trace, lanes)
  local recorded = trace:optional("coverage", "ts", "dur", "rank", "device", "recorded")
  return recorded
    :where("device and recorded")
    :cross_join(lanes:select("key", "own_rank = rank", "own_device = device"))
    :where("tostring(device) == tostring(own_device) and (not rank or rank == own_rank)")
    :union "key"
end

---@param trace lutra.Trace
---@param options lutra.Options
---@param ids string[]
---@return lutra.LaneSource
return function(trace, options, ids)
  local window = trace:window(options)
  local work = with_key(devices.work(trace):ensure("rank", "launch_tid", "launch_track"), ids)
  local launched = work:with { "tid = launch_tid", "track = launch_track" }
  local chosen = trace:narrow(trace:owned_by(launched, options), { where = options.where })
  local lanes = chosen:group({ "key", table.unpack(ids) }):sort(table.unpack(ids))
  chosen = trace:overlapping(chosen, window)
  local layers = {}
  for index, kind in ipairs(KINDS) do
    local of_kind = chosen:where("kind == $kind", { kind = kind })
    layers[index] = of_kind:union("key"):with("state = $kind", { kind = kind })
  end
  if options.where or options.thread or options.process then
    table.insert(layers, work:union("key"):with "state = 'not chosen'")
  end
  table.insert(layers, recorded_times(trace, lanes):with "state = 'idle'")
  local weights =
    trace:narrow(chosen:select("ts", "dur", "key"), window):group("key", "weight = sum(dur)")
  return {
    lanes = lanes:with("label = key"):join(weights, "key"),
    layers = layers,
    names = chosen:with "name = short_name or name",
    is_complete = true,
    extent = work,
  }
end
