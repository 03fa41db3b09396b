-- How a device spent its time. Every figure is the length of a union, so work on several streams counts once.
local usage = {}

---@type lutra.Needs
usage.NEEDS = {
  "device_work",
  what = "work of a device",
  remedy = "lutra knows the work of PyTorch, Ascend, PoCL and u_trace, if the device's activity was recorded too",
}

---A device that is idle at an edge of the window gets work of no length there, so that this time counts as idle.
---@param trace lutra.Trace
---@param work lutra.Table # rows of `device_work`
---@param keys string[]
---@param options table # with any of `from`, `to` and `where`
---@return lutra.Table # the work in the window
function usage.within(trace, work, keys, options)
  local rows = trace:narrow(work, options)
  if not (options.from or options.to) then
    return rows
  end
  local lives = trace
    :narrow(work, { where = options.where })
    :group(keys, { "first = min(ts)", "last = max(ts + dur)" })
    :with({ "ts = first", "dur = last - first" })
  lives = trace:narrow(lives, trace:window(options))
  return rows:concat(lives:with "dur = 0 * dur", lives:with { "ts = ts + dur", "dur = 0 * dur" })
end

---@param work lutra.Table # with `key`
---@param name string
---@param condition string
---@return lutra.Table # `key`, and under that name the time that such work covers
local function covered(work, name, condition)
  return work:where(condition):union("key"):group("key", { [name] = "sum(dur)" })
end

local COVERS = {
  { "busy", "true" },
  { "compute", "kind == 'compute'" },
  { "communication", "kind == 'communication'" },
  { "either", "kind in {'compute', 'communication'}" },
  { "copy", "kind == 'copy'" },
}

---@param work lutra.Table # rows of `device_work`
---@param keys string[]
---@return lutra.Table # the keys, window, busy, idle, compute, communication, overlap, copy, busy_share, overlap_share
function usage.by(work, keys)
  work = work:with("number = row()"):over(keys, "key = first(number)")
  local rows = work:group({ "key", table.unpack(keys) }, "window = max(ts + dur) - min(ts)")
  for _, cover in ipairs(COVERS) do
    local name = cover[1]
    rows =
      rows:join(covered(work, name, cover[2]), "key"):with { [name] = name .. " or 0 * window" }
  end
  return rows
    :select(keys)
    :beside(rows:select {
      "window",
      "busy",
      "idle = window - busy",
      "compute",
      "communication",
      "overlap = compute + communication - either",
      "copy",
      "busy_share = percent(100 * (busy / window))",
      "overlap_share = percent(100 * (overlap / communication))",
    })
    :sort(table.unpack(keys))
end

return usage
