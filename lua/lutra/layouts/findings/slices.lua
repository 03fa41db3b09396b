-- The slowest slice, and where its time went.
local lutra = require "lutra"
local overlaps = require "lutra.models.common.overlaps"
local slices = require "lutra.models.kernel.slices"
local threads = require "lutra.models.kernel.threads"
local words = require "lutra.layouts.findings.words"

local DOING = {
  running = "ran",
  runnable = "waited for a CPU",
  sleeping = "was asleep",
  blocked = "was blocked",
}

---@param trace lutra.Trace
---@param slice lutra.Table # one row
---@return string? # what its thread did for most of it, if the trace tells
local function by_states(trace, slice)
  if not trace:has "states" or #trace.states == 0 or #slices.on_threads(slice) == 0 then
    return nil
  end
  local times, most = slices.with_states(trace, slice), "running"
  for _, doing in ipairs(threads.DOINGS) do
    most = times:get(doing) > times:get(most) and doing or most
  end
  local doing = most == "sleeping" and threads.caveat(trace) and "was asleep or waited for a CPU"
    or DOING[most]
  return times:get(most) > 0
      and (" Its thread %s for %s of that."):format(doing, words.first(times, most))
    or nil
end

---@param all lutra.Table
---@param slice lutra.Table # one row
---@return string # which of the slices inside it take the most time
local function by_parts(all, slice)
  local own = slice:record()
  if not own.depth or own.self == own.dur then
    return ""
  end
  local parts = overlaps.inside(all, own):where("depth > $depth", own):rank("name", "self")
  if #parts == 0 or (own.self or 0) >= (parts:get "total" or 0) then
    return own.self
        and (" Of that, %s is in no slice inside it."):format(words.first(slice, "self"))
      or ""
  end
  return (" Its largest part is %s, with %s."):format(
    words.name(parts:get "name"),
    words.first(parts, "total")
  )
end

---@param what string
---@param name any
---@return string # a bare number says what it is a number of
local function labelled(what, name)
  return tonumber(name) and what .. " " .. name or words.name(name)
end

---@param trace lutra.Trace
---@param slice table
---@return string
local function place_of(trace, slice)
  if slice.tid and not slice.async and trace:has "threads" and #trace.threads > 0 then
    return " on " .. words.thread(trace, slice.tid)
  end
  local track = slice.thread ~= "" and slice.thread or slice.track
  local process = slice.process_name ~= "" and slice.process_name or slice.process
  return (track and " on " .. labelled("track", track) or "")
    .. (process and " in " .. labelled("process", process) or "")
end

return {
  needs = { slices = { "ts", "dur" } },
  find = function(trace, scope, say)
    local all = trace:without_repeats(trace:narrow(trace.slices, scope))
    -- A GPU frame's range spans the gaps in its work.
    all = trace:has "frames" and all:where "track .. '' ~= 'frames'" or all
    local slowest = all:where("dur == $most", { most = all:value "max(dur)" or -1 }):head(1)
    if #slowest == 0 then
      return
    end
    local slice, states = slowest:record(), by_states(trace, slowest)
    local at = words.typed_time(trace, slice.ts)
    say {
      ("The slowest slice is %s%s: %s from %s.%s"):format(
        words.name(slice.short_name or slice.name),
        place_of(trace, slice),
        lutra.show(slice.dur, slowest:unit "dur"),
        words.since_start(trace, slice.ts),
        states or by_parts(all, slowest)
      ),
      command = states and {
        "why",
        slice.tid,
        "--from",
        at,
        "--to",
        words.typed_time(trace, slice.ts + slice.dur),
      } or { "top", "--longest" },
      is_of_whole = states ~= nil,
    }
  end,
}
