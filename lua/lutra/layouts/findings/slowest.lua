-- Which slice counts as the slowest, for the finding and for the report's pictures.
local app_frames = require "lutra.analyses.frames"
local needs = require "lutra.layouts.needs"
local slices = require "lutra.analyses.slices"

local FIRST_BATCH, GROWTH = 64, 16

---A harness or a server's loop sleeps for most of its slice, and nobody waits for it. A frame is slow even asleep.
---The longest slices are tried first, since few are needed.
---@param trace lutra.Trace
---@param candidates lutra.Table # slices of threads
---@return lutra.Table # the longest of the others, with its thread's times; or no row
local function longest_awake(trace, candidates)
  local count, tried = FIRST_BATCH, 0
  candidates = candidates:sort "-dur"
  repeat
    local batch = candidates:head(count):tail(math.min(count, #candidates) - tried)
    local awake = slices
      .with_states(trace, batch)
      :map("name", "frame_kind:int", app_frames.kind_of)
      :where "frame_kind or 2 * (sleeping + not_traced) <= dur"
    if #awake > 0 then
      return awake:head(1)
    end
    count, tried = count * GROWTH, count
  until tried >= #candidates
  return candidates:head(0)
end

---A profiler of accelerators also records Python's functions and idle threads, whose slices last as long as the run.
---@param trace lutra.Trace
---@param all lutra.Table # slices
---@return lutra.Table # the one to speak of, or no row
---@return string # what it is the slowest of
---@return string? # the condition for those
return function(trace, all)
  local what, condition = "slice", nil
  local longest = all:value "max(dur)" or -1
  local on_threads = needs.has_rows(trace, "states") and slices.on_threads(all)
  if on_threads and #on_threads > 0 then
    local awake = longest_awake(trace, on_threads)
    if #awake > 0 and awake:get "dur" < longest then
      return awake, "slice whose thread is not mostly asleep"
    elseif #awake > 0 then
      return awake, what
    end
  elseif all:has "role" and all:value "count(role == 'operator')" > 0 then
    all, what = all:where "role == 'operator'", "operator"
    longest, condition = all:value "max(dur)", 'role == "operator"'
  end
  local slowest = all:where("dur == $longest", { longest = longest }):head(1)
  if #slices.on_threads(slowest) > 0 and needs.has_rows(trace, "states") then
    slowest = slices.with_states(trace, slowest)
  end
  return slowest, what, condition
end
