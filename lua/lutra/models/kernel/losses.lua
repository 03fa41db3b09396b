-- Where events were lost. Two rows that have seen equally many losses have none between them.
local losses = {}

local IN_ORDER = { ties = "capture" }

---@param rows lutra.Table # with `ts`
---@param lost lutra.Table # with `ts`
---@param name string # of the column to add: how many rows of `lost` come before the row
---@param key? string # that both must share
---@return lutra.Table
local function with_count(rows, lost, name, key)
  if #lost == 0 then
    return rows:with { [name] = "0" }
  end
  local counted = lost:select("ts", key):over(key, { [name] = "count()" })
  return rows:asof(counted, key, IN_ORDER):with { [name] = name .. " or 0" }
end

---@param rows lutra.Table # with `ts`
---@param lost lutra.Table
---@return lutra.Table # with `losses`: how many there have been so far, on any CPU
function losses.count(rows, lost)
  return with_count(rows, lost, "losses")
end

---A loss that names no CPU may have been on any.
---@param rows lutra.Table # with `ts` and `cpu`
---@param lost lutra.Table
---@return lutra.Table # with `cpu_losses`: how many there have been so far on the row's CPU
function losses.count_on_cpus(rows, lost)
  local own = with_count(rows, lost:where "cpu", "cpu_losses", "cpu")
  local anywhere = lost:where "not cpu"
  if #anywhere == 0 then
    return own
  end
  return with_count(own, anywhere, "more"):with("cpu_losses = cpu_losses + more"):drop "more"
end

return losses
