-- The peak of each device's memory, and the operator that reached it.
local memory = {}

---@type lutra.Needs
memory.NEEDS = {
  "device_memory",
  what = "records of a device's memory",
  remedy = "record with profile_memory=True in PyTorch, or with --cuda-memory-usage=true in Nsight Systems",
}

---@param trace lutra.Trace
---@param keys string[]
---@param options lutra.Selection
---@return lutra.Table # the samples in the window, and for each device the one that holds at its start
local function samples_in(trace, keys, options)
  local all = trace:need("device_memory", memory.NEEDS.what, memory.NEEDS.remedy)
  local last = { last = trace:span():get "last" }
  local held = all:over(keys, "dur = max((next(ts) or $last) - ts, 1)", last)
  return trace:overlapping(held, options)
end

---@param trace lutra.Trace
---@param options? lutra.Selection
---@return lutra.Table # device; the most that was `allocated` and `reserved`; the `ts` and `operator` of the former
function memory.peaks(trace, options)
  local keys = { "device" }
  if #trace:split_by_rank() > 0 then
    keys = { "rank", "device" }
  end
  local peaks = samples_in(trace, keys, options or {})
    :over(keys, {
      "is_peak = allocated == whole(max(allocated))",
      "most_reserved = whole(max(reserved))",
    })
    :where("is_peak")
    :distinct(keys)
  local from = { from = trace:window(options or {}).from or math.mininteger }
  local figures = peaks
    :with({ "operator = if ts >= $from then operator end", "ts = max(ts, $from)" }, from)
    :select("allocated", "reserved = most_reserved", "ts", "operator")
  return peaks:select(keys):beside(figures):sort(table.unpack(keys))
end

return memory
