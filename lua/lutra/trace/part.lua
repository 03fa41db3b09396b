-- What one file of a combined trace notes as its models are laid over it. Most models run again on all files at
-- once, so the combined trace needs the file's tables as they are without those.
local lists = require "lutra.base.lists"
local traces = require "lutra.trace"

local part = {}

---@param make lutra.Maker
---@return lutra.Maker # which runs once for each trace, though a file's own tables and the combined ones both call it
local function once(make)
  local results = traces.cached(function(trace)
    local rows, loose = make(trace)
    return { rows = rows, loose = loose }
  end)
  return function(trace)
    local made = results(trace)
    return made.rows, made.loose
  end
end

---Notes a definition that runs on this file alone.
---@param reading lutra.Reading
---@param name string
---@param make lutra.Maker
---@return lutra.Maker # to use in its place
function part.add_unshared(reading, name, make)
  local cached = once(make)
  reading.unshared[name] = lists.extend(reading.unshared[name] or {}, { cached })
  return cached
end

---Makes a format ready to be one file of a combined trace, before its models are laid over it.
---@param reading lutra.Reading
function part.prepare(reading)
  reading.shared_models, reading.is_shared, reading.unshared, reading.is_muted = {}, {}, {}, {}
  for name, make in pairs(reading.own_tables) do
    reading.tables[name] = part.add_unshared(reading, name, make)
  end
end

---Notes a model that runs on all files at once, and so which tables the combined trace must make again.
---@param layer lutra.Layer
---@param hidden fun(layer: lutra.Layer, name: string): string # the trace's name for a private table of the model
function part.add_shared(layer, hidden)
  local reading = layer.reading
  table.insert(reading.shared_models, layer.entry)
  for name in pairs(layer.model.takes) do
    reading.is_shared[name] = true
  end
  for name in pairs(layer.model.tables) do
    reading.is_shared[name] = true
    reading.is_muted[name] = true
    reading.is_muted[hidden(layer, name)] = true
  end
end

return part
