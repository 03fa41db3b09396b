-- Steps on spans that several analyses share.
local spans = {}

---@param rows lutra.Table # with `ts` and `dur`
---@param keys string|string[]
---@return lutra.Table # the keys, and the `ts` and `dur` from the start of their first span to the end of their last
function spans.extents(rows, keys)
  return rows
    :group(keys, { "start = min(ts)", "length = max(ts + dur) - start" })
    :rename { ts = "start", dur = "length" }
end

return spans
